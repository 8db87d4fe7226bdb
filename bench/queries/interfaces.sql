-- Each feature's statements, over tables/interfaces.sql. `{{a => b}}` is `a` in Spark's dialect and `b` in DuckDB's.
-- The last statement of an entry gives its answer, and `$OUT` is a path to write to. A statement may have a mark:
--
--   /* untimed */   It does not count.
--   /* insert */    Its rows are fetched, and what is timed is to append them to the table `copied`.
--   /* stream */    `feed` is a stream of four batches, each of all `visits`. Its updates are read, with a checkpoint.

-- name: aggregate.filtered
SELECT region, count(*) AS n, CAST(sum(quantity) AS BIGINT) AS units,
  CAST(4 * sum(weight) AS BIGINT) AS quarters, max(price) AS dearest
FROM sales WHERE due >= DATE '2017-03-01' AND weight < 40000 GROUP BY region;

-- name: join.totals
SELECT segment, count(*) AS n, CAST(sum(quantity * rating) AS BIGINT) AS score
FROM sales s JOIN customers c ON s.customer = c.customer WHERE rating > 0 GROUP BY segment;

-- name: sort.rows
SELECT id, placed, note FROM sales ORDER BY placed DESC, id;
-- name: sort.window
SELECT place, count(*) AS n, max(price) AS dearest
FROM (SELECT price, row_number() OVER (PARTITION BY customer ORDER BY placed, id) AS place FROM sales) GROUP BY place;

-- name: nested.rows
SELECT * FROM baskets;

-- name: strings.rows
SELECT * FROM articles;
-- name: strings.search
SELECT id, upper(substr(body, instr(body, ' ab'), 200)) AS excerpt FROM articles WHERE body LIKE '% ab%';

-- name: wide.rows
SELECT * FROM readings;

-- name: result.rows
SELECT * FROM sales;

-- name: write.parquet
{{INSERT OVERWRITE DIRECTORY '$OUT' USING parquet => COPY (}} SELECT * FROM sales {{ => ) TO '$OUT' (FORMAT parquet)}};
/* untimed */ SELECT count(*) AS n, max(price) AS dearest, max(note) AS note, CAST(sum(id) AS BIGINT) AS ids
FROM {{parquet.`$OUT` => read_parquet('$OUT')}};

-- name: insert.rows
/* untimed */ DROP TABLE IF EXISTS copied;
/* untimed */ CREATE TABLE copied (id BIGINT, region STRING, quantity INT, weight DOUBLE, note STRING)
{{USING parquet => }};
/* insert */ SELECT id, region, quantity, weight, note FROM sales;
/* untimed */ SELECT count(quantity) AS n, sum(weight) AS weight, max(note) AS note, min(region) AS region FROM copied;

-- name: stream.state
/* stream */ SELECT visitor, count(*) AS n, sum(seconds) AS seconds FROM feed GROUP BY visitor;
