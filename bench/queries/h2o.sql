-- The ten grouping questions and the five joins. An outer aggregate reads every result, to keep transfer off the clock.

-- name: group.sum_by_label
WITH g AS (SELECT sum(v1) AS a FROM samples GROUP BY id1) SELECT count(*) AS n, max(a) AS a FROM g;

-- name: group.sum_by_two_labels
WITH g AS (SELECT sum(v1) AS a FROM samples GROUP BY id1, id2) SELECT count(*) AS n, max(a) AS a FROM g;

-- name: group.sum_mean_by_rare_label
WITH g AS (SELECT sum(v1) AS a, avg(v3) AS b FROM samples GROUP BY id3)
SELECT count(*) AS n, max(a) AS a, max(b) AS b FROM g;

-- name: group.means_by_number
WITH g AS (SELECT avg(v1) AS a, avg(v2) AS b, avg(v3) AS c FROM samples GROUP BY id4)
SELECT count(*) AS n, max(a) AS a, max(b) AS b, max(c) AS c FROM g;

-- name: group.sums_by_rare_number
WITH g AS (SELECT sum(v1) AS a, sum(v2) AS b, sum(v3) AS c FROM samples GROUP BY id6)
SELECT count(*) AS n, max(a) AS a, max(b) AS b, max(c) AS c FROM g;

-- name: group.median_deviation
WITH g AS (
  SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY v3) AS a, stddev_samp(v3) AS b FROM samples GROUP BY id4, id5
)
SELECT count(*) AS n, max(a) AS a, max(b) AS b FROM g;

-- name: group.spread
WITH g AS (SELECT max(v1) - min(v2) AS a FROM samples GROUP BY id3) SELECT count(*) AS n, sum(a) AS a FROM g;

-- name: group.top_two
WITH g AS (SELECT v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS place FROM samples)
SELECT count(*) AS n, sum(v3) AS a FROM g WHERE place < 3;

-- name: group.regression
WITH g AS (SELECT corr(v1, v2) AS r FROM samples GROUP BY id2, id4) SELECT count(*) AS n, max(r * r) AS a FROM g;

-- name: group.six_keys
WITH g AS (SELECT sum(v3) AS a, count(*) AS b FROM samples GROUP BY id1, id2, id3, id4, id5, id6)
SELECT count(*) AS n, max(a) AS a, max(b) AS b FROM g;

-- name: join.small
SELECT count(*) AS n, sum(v1) AS a, sum(v2) AS b FROM probes JOIN small USING (id1);

-- name: join.medium
SELECT count(*) AS n, sum(v1) AS a, sum(v2) AS b FROM probes JOIN medium USING (id2);

-- name: join.medium_outer
SELECT count(*) AS n, sum(v1) AS a, sum(v2) AS b FROM probes LEFT JOIN medium USING (id2);

-- name: join.medium_on_text
SELECT count(*) AS n, sum(v1) AS a, sum(v2) AS b FROM probes JOIN medium USING (id5);

-- name: join.big
SELECT count(*) AS n, sum(v1) AS a, sum(v2) AS b FROM probes JOIN big USING (id3);
