-- Logs, their users, long texts and nested orders, in DuckDB's dialect. Each value is a hash of the row's number.

-- name: logs
SELECT i AS id, make_timestamp(1600000000000000 + i * 7000000 + (hash(i, 1) % 90000000)::BIGINT) AS logged,
  'user_' || md5((hash(i, 2) % ($ROWS // 10))::TEXT)[:12] AS login, 'node' || hash(i, 3) % 300 || '.internal' AS node,
  ['DEBUG', 'INFO', 'INFO', 'INFO', 'WARN', 'ERROR'][1 + (hash(i, 4) % 6)::INT] AS severity,
  md5(i::TEXT) AS trace,
  concat_ws(' ', ['Requête', 'Request', 'Anfrage', 'Call'][1 + (hash(i, 5) % 4)::INT], md5(trace)[:8], 'took',
    hash(i, 6) % 5000, 'ms on', node, repeat('and was retried ', (hash(i, 7) % 5)::INT) || 'for', login) AS message,
  CASE WHEN hash(i, 8) % 9 > 0 THEN (hash(i, 9) % 1000000)::INT END AS size,
  (hash(i, 10) >> 11) / 9e13 AS seconds,
  ((hash(i, 11) >> 2)::DECIMAL(28, 0) * 1234.0000000001)::DECIMAL(38, 10) AS huge,
  hash(i, 12) % 3 = 0 AS cached
FROM range($ROWS) t(i);

-- name: people
SELECT 'user_' || md5(i::TEXT)[:12] AS login, 'city ' || hash(i, 1) % 2000 AS city, (hash(i, 2) % 70 + 18)::INT AS age,
  CASE WHEN i > 0 THEN (i // (2 + hash(i, 3) % 3))::BIGINT END AS boss, i AS person
FROM range($ROWS // 10) t(i);

-- name: outages
SELECT i AS outage, make_timestamp(1600000000000000 + (hash(i, 1) % ($ROWS::BIGINT * 7))::BIGINT * 1000000) AS began,
  began + to_seconds(60 + (hash(i, 2) % 3000)::INT) AS ended, 'node' || hash(i, 3) % 300 || '.internal' AS node
FROM range($ROWS // 1000 + 1) t(i);

-- name: texts
SELECT i AS id,
  list_aggr(list_transform(range(200 + (hash(i) % 1200)::INT), lambda j: md5((hash(i, j) % 30000)::TEXT)[:3 + j % 6]),
    'string_agg', ' ') AS body
FROM range($ROWS // 200 + 1) t(i);

-- name: carts
SELECT i AS id,
  list_transform(range(1 + (hash(i, 1) % 6)::INT), lambda j: struct_pack(sku := 'sku-' || hash(i, j, 1) % 50000,
    quantity := (1 + hash(i, j, 2) % 9)::INT, price := (hash(i, j, 3) % 10000) / 100)) AS items,
  list_transform(range((hash(i, 2) % 7)::INT), lambda j: 'label' || hash(i, j, 4) % 200) AS labels,
  map(['agent', 'locale', 'ref'], ['browser ' || hash(i, 3) % 40, 'l' || hash(i, 4) % 30, md5(i::TEXT)]) AS headers,
  struct_pack(city := 'city ' || hash(i, 5) % 2000, geo := struct_pack(lat := hash(i, 6) % 180 / 2,
    lon := hash(i, 7) % 360 / 2)) AS address,
  list_transform(range(32), lambda j: (hash(i, j, 5) % 1000) / 1000) AS embedding,
  to_json(struct_pack(id := i, items := items, address := address))::TEXT AS document
FROM range($ROWS // 4) t(i);
