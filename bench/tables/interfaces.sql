-- In DuckDB's dialect. Each value is a hash of the row's number. Doubles are whole quarters, so that sums are exact.

-- name: sales
SELECT i AS id, (hash(i, 1) % greatest($ROWS // 10, 100))::BIGINT AS customer, 'region ' || hash(i, 2) % 24 AS region,
  CASE WHEN hash(i, 3) % 12 > 0 THEN (1 + hash(i, 4) % 40)::INT END AS quantity,
  (hash(i, 5) % 200000) / 4 AS weight, ((hash(i, 6) % 10000000)::INT * 0.01)::DECIMAL(12, 2) AS price,
  DATE '2015-01-01' + (hash(i, 7) % 3650)::INT AS due,
  make_timestamp((1400000000 + hash(i, 8) % 300000000)::BIGINT * 1000000) AS placed,
  md5(i::TEXT)[:6 + (hash(i, 9) % 20)::INT] AS note
FROM range($ROWS) t(i);

-- name: customers
SELECT i AS customer, 'segment ' || hash(i, 1) % 50 AS segment, (hash(i, 2) % 5)::INT AS rating
FROM range(greatest($ROWS // 10, 100)) t(i);

-- name: baskets
SELECT i AS id, list_transform(range((hash(i, 1) % 6)::INT), lambda j: 'tag ' || hash(i, j, 1) % 900) AS tags,
  list_transform(range(1 + (hash(i, 2) % 4)::INT), lambda j: struct_pack(item := (hash(i, j, 2) % 90000)::INT,
    weight := (hash(i, j, 3) % 4000) / 4)) AS lines,
  struct_pack(street := md5(i::TEXT)[:14], zip := (hash(i, 3) % 99999)::INT) AS address,
  map(['seen', 'added'], [(hash(i, 4) % 90)::INT, (hash(i, 5) % 9)::INT]) AS counts
FROM range(greatest($ROWS // 4, 100)) t(i);

-- name: articles
SELECT i AS id,
  list_aggr(list_transform(range(100 + (hash(i) % 900)::INT), lambda j: md5((hash(i, j) % 50000)::TEXT)[:2 + j % 9]),
    'string_agg', ' ') AS body
FROM range(greatest($ROWS // 50, 100)) t(i);

-- name: readings
WITH cells AS (FROM range(greatest($ROWS // 50, 100)) t(id), range(100) u(j))
FROM (PIVOT cells ON 'count' || j USING first((hash(id, j, 1) % 100000)::INT) GROUP BY id)
JOIN (PIVOT cells ON 'level' || j USING first((hash(id, j, 2) % 40000) / 4) GROUP BY id) USING (id)
JOIN (PIVOT cells ON 'state' || j USING first('state ' || hash(id, j, 3) % (2 + j * j)::UBIGINT) GROUP BY id) USING (id)
ORDER BY id;

-- name: visits
SELECT 'visitor ' || hash(i, 1) % $ROWS AS visitor, (hash(i, 2) % 1000)::BIGINT AS seconds
FROM range(greatest($ROWS // 4, 100)) t(i);
