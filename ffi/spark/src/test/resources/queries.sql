-- Each must run wholly in the engine, and give Spark's answer.

-- name: scan
SELECT * FROM sales WHERE id % 29 = 1 AND note LIKE '%é1%'

-- name: expressions
SELECT id, price * 3 / 7, substr(note, 3, 5), year(day), date_trunc('hour', at), box.kind, extras['1'], try_element_at(tags, 2),
  CASE WHEN item IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) THEN 'few' ELSE upper(note) END, transform(tags, x -> x + id),
  try_cast(note AS INT), try_divide(id, item), round(weight, 1)
FROM sales WHERE day < DATE '2023-12-20' AND region <> 2

-- name: global_aggregates
SELECT count(*), count(item), sum(id), sum(price), avg(price), sum(big), avg(big), avg(item), min(note), max(day), max(weight),
  stddev(item), skewness(buyer), corr(id, item), covar_pop(id, buyer), bit_xor(id), max_by(note, id), sum(id) FILTER (WHERE region = 1)
FROM sales

-- name: no_rows
SELECT count(*), sum(price), sum(big), avg(big), avg(id), first(note), variance(id) FROM sales WHERE id * 2 = -1

-- name: groups
SELECT weight, box, count(*), sum(price), avg(price), min(note), max(tags), first(id % 1 + 3, true) FROM sales GROUP BY weight, box

-- name: distinct_aggregates
SELECT region, count(DISTINCT item), sum(DISTINCT price), count(*) FROM sales GROUP BY region ORDER BY region

-- name: rollup
SELECT family, city, sum(price), count(DISTINCT note)
FROM sales JOIN items USING (item) JOIN buyers USING (buyer) GROUP BY ROLLUP (family, city)

-- name: outer_joins
SELECT s.id, i.name, b.city
FROM (SELECT * FROM sales WHERE id < 900) s FULL JOIN items i ON s.item = i.item AND s.id > i.item
  RIGHT JOIN buyers b ON b.buyer = s.buyer LEFT JOIN items j ON j.item = b.buyer

-- name: subqueries
SELECT id FROM sales s
WHERE price > (SELECT avg(price) FROM sales) AND NOT EXISTS (SELECT 1 FROM buyers b WHERE b.buyer = s.buyer AND is_member)
  AND (item IN (SELECT item FROM items WHERE family = '3') OR id < 99)

-- name: not_in
SELECT count(*) FROM sales WHERE item NOT IN (SELECT item FROM items WHERE family = '3')
UNION ALL SELECT count(*) FROM sales WHERE note NOT IN (SELECT family FROM items)
UNION ALL SELECT count(*) FROM sales WHERE item NOT IN (SELECT item FROM items WHERE item * 2 = -1)

-- name: nested_loop
SELECT a.item, count(*) FROM items a JOIN (SELECT /*+ BROADCAST */ * FROM buyers WHERE buyer < 200) b ON a.item > b.buyer * 9 GROUP BY 1

-- name: dynamic_pruning
SELECT name, sum(price) FROM sales JOIN items USING (region) WHERE name = 'item 7' GROUP BY name

-- name: sort
SELECT note, weight, id FROM sales WHERE id % 7 = 0 ORDER BY weight DESC, note NULLS LAST, id

-- name: top
SELECT id, price FROM sales ORDER BY price DESC, id LIMIT 20 OFFSET 5

-- name: windows
SELECT id, rank() OVER (PARTITION BY region ORDER BY day), lag(note, 2, '-') OVER (PARTITION BY item ORDER BY id),
  sum(price) OVER (PARTITION BY item ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), avg(big) OVER (PARTITION BY item),
  count(*) OVER (PARTITION BY buyer ORDER BY day DESC RANGE BETWEEN 30 PRECEDING AND CURRENT ROW), ntile(7) OVER (ORDER BY id)
FROM sales WHERE id % 5 = 0

-- name: best_of_each
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY buyer % 9 ORDER BY price DESC) AS place FROM sales) WHERE place <= 3

-- name: generators
SELECT id, position, tag FROM sales LATERAL VIEW OUTER posexplode(tags) AS position, tag WHERE id < 500

-- name: sets
(SELECT item FROM sales WHERE id < 700 UNION SELECT id FROM range(-5, 5)) INTERSECT SELECT INT(buyer) FROM buyers

-- name: reuse
WITH totals AS (SELECT item, sum(price) AS total FROM sales GROUP BY item)
SELECT count(*) FROM totals a JOIN totals b ON a.item = b.item + 1 WHERE a.total > b.total
