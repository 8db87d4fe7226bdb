-- Everyday queries over tables/general.sql.

-- name: scan.nullable_filters
SELECT count(*) AS n, sum(amount) AS a FROM events WHERE latency < 400 AND (kind = 'buy' OR amount > 5000000);

-- name: scan.sparse_keys
SELECT count(*) AS n, min(event) AS a FROM events WHERE account % 7 = 3 AND product > event;

-- name: scan.substring
SELECT count(*) AS n FROM events WHERE url LIKE '%abc%';

-- name: scan.string_equality
SELECT count(*) AS n FROM events WHERE url = 'https://shop.example.org/catalog/c4ca4238a0b923820dcc509a6f75849b/details';

-- name: group.few_with_nulls
SELECT kind, count(latency) AS n, avg(latency) AS a, sum(amount) AS b, max(event) AS c FROM events GROUP BY kind;

-- name: group.sparse
WITH g AS (SELECT sum(amount) AS a, count(*) AS b FROM events GROUP BY account)
SELECT count(*) AS n, max(a) AS a, max(b) AS b FROM g;

-- name: group.skewed
SELECT product, count(*) AS n, avg(latency) AS a FROM events GROUP BY product ORDER BY n DESC, product LIMIT 10;

-- name: group.unique
WITH g AS (SELECT max(latency) AS a FROM events GROUP BY event) SELECT count(*) AS n, sum(a) AS a FROM g;

-- name: group.long_strings
SELECT url, count(*) AS n FROM events GROUP BY url ORDER BY n DESC, url LIMIT 10;

-- name: group.mixed_keys
WITH g AS (SELECT count(*) AS a FROM events GROUP BY account, kind, CAST(happened AS DATE))
SELECT count(*) AS n, max(a) AS a FROM g;

-- name: group.two_distinct_counts
SELECT kind, count(DISTINCT account) AS a, count(DISTINCT product) AS b FROM events GROUP BY kind;

-- name: join.sparse
SELECT region, count(*) AS n, sum(amount) AS a FROM events JOIN accounts USING (account) GROUP BY region;

-- name: join.selective
SELECT count(*) AS n, avg(latency) AS a FROM events JOIN accounts USING (account) WHERE score < 2;

-- name: join.skewed
SELECT maker, sum(amount) AS a FROM events JOIN products USING (product) GROUP BY maker ORDER BY a DESC LIMIT 10;

-- name: join.three_tables
SELECT region, count(DISTINCT maker) AS n
FROM events JOIN accounts USING (account) JOIN products USING (product)
WHERE kind = 'buy' AND description LIKE '%ff%' GROUP BY region;

-- name: join.outer
SELECT count(*) AS n, count(email) AS a, max(email) AS b FROM events LEFT JOIN accounts USING (account);

-- name: join.anti
SELECT count(*) AS n FROM products p WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.product = p.product);

-- name: join.long_strings
SELECT count(*) AS n, sum(b.amount) AS a FROM events a JOIN events b ON a.url = b.url
WHERE a.kind = 'refund' AND b.kind = 'buy';

-- name: join.many_to_many
SELECT count(*) AS n FROM events a JOIN events b ON a.account = b.account
WHERE a.kind = 'cart' AND b.kind = 'buy' AND a.happened < b.happened;

-- name: join.correlated
SELECT count(*) AS n FROM events e WHERE latency > (SELECT 1.5 * avg(latency) FROM events o WHERE o.account = e.account);

-- name: order.top_k
SELECT event, url FROM events ORDER BY latency DESC NULLS LAST, event LIMIT 100;

-- name: order.deep_offset
SELECT event FROM events ORDER BY happened, event LIMIT 10 OFFSET 5000000;

-- name: order.strings
WITH r AS (SELECT score, rank() OVER (ORDER BY email) AS place FROM accounts) SELECT sum(place * score) AS a FROM r;

-- name: order.running_sum
WITH r AS (
  SELECT sum(amount) OVER (PARTITION BY account ORDER BY happened, event ROWS UNBOUNDED PRECEDING) AS a FROM events
)
SELECT count(a) AS n, max(a) AS a FROM r;

-- name: order.lag_with_skew
WITH r AS (SELECT latency - lag(latency) OVER (PARTITION BY product ORDER BY event) AS a FROM events)
SELECT count(a) AS n, max(a) AS a FROM r;

-- name: set.except
WITH s AS (SELECT account FROM events WHERE kind = 'view' EXCEPT SELECT account FROM events WHERE kind = 'buy')
SELECT count(*) AS n FROM s;

-- name: set.union
WITH s AS (SELECT url AS a FROM events WHERE kind = 'click' UNION SELECT email FROM accounts) SELECT count(*) AS n FROM s;
