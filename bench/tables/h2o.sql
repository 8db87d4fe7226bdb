-- Tables shaped like those of the H2O.ai database-like operations benchmark, in DuckDB's dialect.

-- name: samples
CREATE MACRO draw(n) AS 1 + floor(random() * n)::INT;
CREATE TYPE few AS ENUM (SELECT printf('id%03d', i) FROM range(1, 101) t(i));
CREATE TYPE many AS ENUM (SELECT printf('id%010d', i) FROM range(1, $ROWS // 100 + 1) t(i));
SELECT printf('id%03d', draw(100))::few AS id1, printf('id%03d', draw(100))::few AS id2,
  printf('id%010d', draw($ROWS // 100))::many AS id3, draw(100) AS id4, draw(100) AS id5, draw($ROWS // 100) AS id6,
  draw(5) AS v1, draw(15) AS v2, round(100 * random(), 6) AS v3
FROM range($ROWS);

-- name: probes
SELECT *, 'id' || id2 AS id5
FROM (
  SELECT (1 + floor(random() * 10))::INT AS id1, (1 + floor(random() * ($ROWS // 1000)))::INT AS id2, i::INT + 1 AS id3,
    round(100 * random(), 6) AS v1
  FROM range($ROWS) t(i) ORDER BY random()
);

-- name: small
SELECT i::INT + 2 AS id1, round(100 * random(), 6) AS v2 FROM range(10) t(i) ORDER BY random();

-- name: medium
SELECT (i + 1 + $ROWS // 10000)::INT AS id2, 'id' || id2 AS id5, round(100 * random(), 6) AS v2
FROM range($ROWS // 1000) t(i) ORDER BY random();

-- name: big
SELECT (i + 1 + $ROWS // 10)::INT AS id3, round(100 * random(), 6) AS v2 FROM range($ROWS) t(i) ORDER BY random();
