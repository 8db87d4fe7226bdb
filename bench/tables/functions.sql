-- One table whose values seldom repeat, in DuckDB's dialect. Each is a hash of the row's number.

-- name: t
SELECT (hash(i, 1) % 100000)::INT AS n,
  CASE WHEN hash(i, 2) % 10 > 0 THEN (hash(i, 3) % 2000001)::BIGINT - 1000000 END AS m,
  (hash(i, 4) >> 11) / 9e12 AS x,
  ((hash(i, 5) % 10000000)::INT * 0.01)::DECIMAL(9, 2) AS price,
  (hash(i, 6) % 1000000000)::TEXT AS digits,
  concat_ws(' ', md5(i::TEXT)[:9], md5(digits)[:4 + n % 12], 'and', md5(n::TEXT)[:7]) AS sentence,
  DATE '1970-01-01' + (hash(i, 7) % 25000)::INT AS day,
  make_timestamp((hash(i, 8) % 2000000000)::BIGINT * 1000000) AS moment,
  moment::TEXT AS stamp,
  list_transform(range(1 + n % 8), lambda j: (hash(i, j) % 50)::INT) AS numbers,
  map(['a', 'b', 'c'], [n, n % 7, n // 3]) AS tags,
  struct_pack(x := n % 1000, y := n // 100) AS point,
  printf('{"id": %d, "tags": ["x", "y"], "user": {"age": %d, "name": "%s"} }', i, n % 90, digits) AS document
FROM range($ROWS) t(i);
