-- Data that suits no fast path: rows in no order, keys spread over 63 bits, NULLs, skew, and long strings that seldom
-- repeat. In DuckDB's dialect. Each value is a hash of the row's number.

-- name: accounts
SELECT (hash(i, 'account') >> 1)::BIGINT AS account,
  CASE WHEN hash(i, 1) % 20 > 0 THEN 'region-' || hash(i, 2) % 50 END AS region,
  md5(i::TEXT)[:14] || '@mail' || hash(i, 3) % 5000 || '.example.org' AS email,
  DATE '2015-01-01' + (hash(i, 4) % 3000)::INT AS opened,
  CASE WHEN hash(i, 5) % 10 > 0 THEN (hash(i, 6) % 1000000) / 1e4 END AS score
FROM range($ROWS // 10) t(i);

-- name: events
SELECT (hash(i, 'event') >> 1)::BIGINT AS event,
  CASE WHEN hash(i, 1) % 25 > 0 THEN (hash((hash(i, 2) % ($ROWS // 9))::BIGINT, 'account') >> 1)::BIGINT END AS account,
  (hash(floor(pow($ROWS // 10, (hash(i, 3) % 1000003) / 1000003))::BIGINT, 'product') >> 1)::BIGINT AS product,
  CASE WHEN hash(i, 4) % 12 > 0 THEN ['view', 'click', 'cart', 'buy', 'refund'][1 + (hash(i, 5) % 5)::INT] END AS kind,
  'https://shop.example.org/catalog/' || md5((hash(i, 6) % ($ROWS // 5))::TEXT) || '/details' AS url,
  make_timestamp(1700000000000000 + (hash(i, 7) % 31536000000000)::BIGINT) AS happened,
  CASE WHEN hash(i, 8) % 8 > 0 THEN (hash(i, 9) % 100000000000)::DECIMAL(14, 0) * 0.0001 END AS amount,
  CASE WHEN hash(i, 10) % 5 > 0 THEN (hash(i, 11) >> 11) / 9e12 END AS latency
FROM range($ROWS) t(i);

-- name: products
SELECT (hash(i, 'product') >> 1)::BIGINT AS product, (hash(hash(i, 1) % 3000, 'maker') >> 1)::BIGINT AS maker,
  repeat(md5(i::TEXT) || ' ', 1 + (hash(i, 2) % 5)::INT) AS description
FROM range($ROWS // 10) t(i) ORDER BY hash(i);
