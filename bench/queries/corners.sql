-- Statements that the other suites lack, over tables/corners.sql. Most are wrapped in an aggregate, so that the answer is
-- small. `{{a => b}}` is `a` in Spark's dialect and `b` in DuckDB's.

-- name: group.string_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM logs GROUP BY trace);
-- name: group.long_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM logs GROUP BY message);
-- name: group.computed_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM logs
  GROUP BY upper(substr(trace, 1, 4)), date_trunc('month', logged));
-- name: group.double_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM logs GROUP BY seconds);
-- name: group.struct_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM carts GROUP BY address);
-- name: group.array_key
SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM carts GROUP BY labels);
-- name: group.cube
SELECT count(*), sum(n) FROM (SELECT max(size) AS n FROM logs GROUP BY CUBE (node, severity, cached));
-- name: group.several_distincts
SELECT severity, count(DISTINCT login), count(DISTINCT size), sum(seconds) FROM logs GROUP BY severity;
-- name: group.filtered
SELECT node, count(*) FILTER (WHERE cached), sum(size) FILTER (WHERE severity = 'WARN'),
  avg(seconds) FILTER (WHERE size > 9) FROM logs GROUP BY node;
-- name: group.distinct_rows
SELECT count(*), max(message) FROM (SELECT DISTINCT login, node, size, message FROM logs);
-- name: group.distinct_limit
SELECT count(*) FROM (SELECT DISTINCT login, size FROM logs LIMIT 100);
-- name: group.regrouped
SELECT count(*), max(last) FROM (SELECT (SELECT max(began) FROM outages o
  WHERE o.node = l.node AND began <= logged) AS last FROM logs l);

-- name: aggregate.string_extremes
SELECT count(*), max(a), min(b) FROM (SELECT min(message) AS a, max(trace) AS b FROM logs GROUP BY login);
-- name: aggregate.max_by
SELECT count(*), max(m) FROM (SELECT max_by(message, id) AS m FROM logs GROUP BY login);
-- name: aggregate.collect_numbers
SELECT max({{size => len}}(l)) FROM (SELECT {{collect_list => list}}(id) AS l FROM logs GROUP BY login);
-- name: aggregate.collect_strings
SELECT max({{size => len}}(l)) FROM (SELECT {{collect_list => list}}(trace) AS l FROM logs GROUP BY node);
-- name: aggregate.collect_structs
SELECT max({{size => len}}(l)) FROM (SELECT {{collect_list(struct(id, node)) => list((id, node))}} AS l FROM logs
  GROUP BY login);
-- name: aggregate.collect_set
SELECT max({{size => len}}(l)) FROM (SELECT {{collect_set(node) => list(DISTINCT node)}} AS l FROM logs GROUP BY login);
-- name: aggregate.listagg
SELECT max(length(l)) FROM (SELECT string_agg(node, ',') AS l FROM logs GROUP BY login);
-- name: aggregate.median
SELECT median(seconds) FROM logs;
-- name: aggregate.percentiles
SELECT node, {{percentile => quantile_cont}}(size, 0.9), median(seconds) FROM logs GROUP BY node;
-- name: aggregate.small_medians
SELECT sum(m) FROM (SELECT median(seconds) AS m FROM logs GROUP BY login);
-- name: aggregate.approximate_percentile
SELECT count(*) FROM (SELECT {{percentile_approx => approx_quantile}}(seconds, 0.5) AS m FROM logs GROUP BY severity)
  WHERE m > 1;
-- name: aggregate.approximate_distinct
SELECT count(*) FROM (SELECT approx_count_distinct(trace) AS m FROM logs GROUP BY node) WHERE m > 0;
-- name: aggregate.mode
SELECT count(*) FROM (SELECT mode(login) AS m FROM logs GROUP BY node) WHERE m > '';
-- name: aggregate.statistics
SELECT node, stddev(seconds), corr(seconds, size), regr_slope(seconds, id) FROM logs GROUP BY node;
-- name: aggregate.wide_decimals
SELECT severity, sum(huge), min(huge), CAST(avg(huge) AS DOUBLE) FROM logs GROUP BY severity;
-- name: aggregate.pivot
SELECT sum(a), sum(b) FROM (SELECT login, severity, size FROM logs)
  PIVOT (sum(size) FOR severity IN ('WARN' AS a, 'INFO' AS b));

-- name: sort.top_strings
SELECT trace FROM logs ORDER BY trace LIMIT 100;
-- name: sort.top_long_strings
SELECT message FROM logs ORDER BY message DESC LIMIT 100;
-- name: sort.top_computed
SELECT id FROM logs ORDER BY reverse(trace), id LIMIT 1000;
-- name: sort.deep_offset
SELECT id, message FROM logs ORDER BY seconds, id LIMIT 10 OFFSET 500000;
-- name: sort.long_strings
SELECT sum(r * (id % 7)) FROM (SELECT id, rank() OVER (ORDER BY message) AS r FROM logs);
-- name: sort.several_keys
SELECT sum(r * (id % 7)) FROM (SELECT id, row_number() OVER (ORDER BY severity, node DESC, size, id) AS r FROM logs);
-- name: sort.arrays
SELECT sum(r * (id % 7)) FROM (SELECT id, rank() OVER (ORDER BY labels) AS r FROM carts);

-- name: window.sessions
SELECT sum(CASE WHEN logged > earlier + INTERVAL 30 DAY THEN 1 ELSE 0 END)
  FROM (SELECT logged, lag(logged) OVER (PARTITION BY login ORDER BY logged) AS earlier FROM logs);
-- name: window.latest
SELECT max(message) FROM (SELECT message, row_number() OVER (PARTITION BY login ORDER BY id DESC) AS r FROM logs)
  WHERE r = 1;
-- name: window.moving_extremes
SELECT sum(m) FROM (SELECT max(size) OVER (PARTITION BY node ORDER BY id ROWS 1000 PRECEDING) AS m FROM logs);
-- name: window.moving_deviation
SELECT sum(m) FROM (SELECT stddev(seconds) OVER (ORDER BY id ROWS BETWEEN 50 PRECEDING AND 50 FOLLOWING) AS m
  FROM logs);
-- name: window.moving_median
SELECT sum(m) FROM (SELECT median(size) OVER (PARTITION BY login) AS m FROM logs);
-- name: window.time_range
SELECT sum(m) FROM (SELECT count(*) OVER (PARTITION BY node ORDER BY logged RANGE INTERVAL 1 DAY PRECEDING) AS m
  FROM logs);
-- name: window.share_of_total
SELECT max(m) FROM (SELECT seconds / sum(seconds) OVER (PARTITION BY node) AS m FROM logs);
-- name: window.forward_fill
SELECT sum(m)
  FROM (SELECT {{last(size) IGNORE NULLS => last_value(size IGNORE NULLS)}} OVER (PARTITION BY node ORDER BY id) AS m
  FROM logs);
-- name: window.several
SELECT sum(a + b + c) FROM (SELECT rank() OVER (PARTITION BY node ORDER BY size) AS a,
  ntile(4) OVER (PARTITION BY node ORDER BY id) AS b, cume_dist() OVER (ORDER BY seconds) AS c FROM logs);
-- name: window.collected
SELECT sum({{size => len}}(m))
  FROM (SELECT {{collect_list => list}}(id) OVER (PARTITION BY login ORDER BY id ROWS 3 PRECEDING) AS m FROM logs);

-- name: join.strings
SELECT count(*), max(b.seconds) FROM logs a JOIN logs b ON a.trace = b.trace WHERE a.cached;
-- name: join.two_dictionaries
SELECT city, sum(size) FROM logs JOIN people USING (login) GROUP BY city;
-- name: join.computed_keys
SELECT count(*), max(age) FROM logs l JOIN people p ON upper(l.login) = upper(p.login);
-- name: join.full_outer
SELECT count(a.id), count(b.id), count(*) FROM logs a FULL JOIN (SELECT * FROM logs
  WHERE cached) b ON a.id = b.size * 3;
-- name: join.null_safe
SELECT count(*), sum(age) FROM logs JOIN people ON size IS NOT DISTINCT FROM person;
-- name: join.between
SELECT count(*), sum(size) FROM logs JOIN outages ON logged BETWEEN began AND ended;
-- name: join.key_and_between
SELECT count(outage), sum(size) FROM logs l LEFT JOIN outages o ON l.node = o.node AND logged BETWEEN began AND ended;
-- name: join.either_key
SELECT count(*) FROM people a JOIN (SELECT * FROM people WHERE age = 30) b ON a.person = b.boss OR a.login = b.login;
-- name: join.containing
SELECT count(*) FROM (SELECT * FROM logs WHERE id % 20 = 0) l JOIN (SELECT DISTINCT node
  FROM outages) o ON contains(message, o.node);
-- name: join.prefixes
SELECT count(*) FROM (SELECT * FROM logs WHERE id % 20 = 0) l JOIN (SELECT DISTINCT node
  FROM outages) o ON upper(l.node || message) LIKE upper(o.node) || '%';
-- name: join.many_to_many
SELECT count(*), sum(a.age * b.age) FROM people a JOIN people b ON a.city = b.city AND a.age < b.age;
-- name: join.cross
SELECT sum(age * outage % 11) FROM (SELECT * FROM people WHERE age < 25), outages;
-- name: join.not_in
SELECT count(*) FROM logs WHERE size NOT IN (SELECT person * 3 FROM people);
-- name: join.exists_or
SELECT count(*) FROM logs l WHERE cached OR EXISTS (SELECT 1 FROM people p
  WHERE p.login = l.login AND age > l.size % 100);
-- name: join.scalar_subquery
SELECT count(*) FROM logs a WHERE seconds > (SELECT avg(seconds) FROM logs b WHERE a.login = b.login);
-- name: join.lateral_top
SELECT sum(id) FROM people p, LATERAL (SELECT id FROM logs l WHERE l.login = p.login ORDER BY seconds LIMIT 2)
  WHERE age < 40;
-- name: join.recursive
WITH RECURSIVE chain(person, depth) AS (SELECT person, 0 FROM people WHERE person = 1
  UNION ALL SELECT p.person, depth + 1 FROM people p JOIN chain c ON p.boss = c.person) SELECT count(*), max(depth)
  FROM chain;

-- name: set.union
SELECT count(*), max(trace) FROM (SELECT trace FROM logs WHERE cached UNION SELECT login FROM logs);
-- name: set.intersect_all
SELECT count(*) FROM (SELECT size FROM logs INTERSECT ALL SELECT person FROM people);
-- name: set.except
SELECT count(*) FROM (SELECT login, node FROM logs EXCEPT SELECT login, node FROM logs WHERE cached);
-- name: set.unpivot
SELECT k, sum(v) FROM (SELECT id, CAST(size AS BIGINT) AS a, id * 2 AS b FROM logs) UNPIVOT (v FOR k IN (a, b))
  GROUP BY k;

-- name: text.length
SELECT sum(length(message)) FROM logs;
-- name: text.equality
SELECT count(*) FROM logs WHERE trace = 'c4ca4238a0b923820dcc509a6f75849b' OR login = 'user_c4ca4238a0b9';
-- name: text.case_blind
SELECT count(*) FROM logs WHERE message ILIKE '%TOOK 12%';
-- name: text.lower
SELECT max(lower(message)) FROM logs;
-- name: text.patterns
SELECT count(*) FROM logs WHERE message LIKE '%node1_.%' OR message LIKE 'Call%retried%for%' OR message LIKE '%99 ms%';
-- name: text.extract
SELECT sum(CAST(regexp_extract(message, 'took ([0-9]+) ms', 1) AS INT)) FROM logs;
-- name: text.mask
SELECT max(regexp_replace(message, '[0-9]+', '#'{{ => , 'g'}})) FROM logs;
-- name: text.field
SELECT max(split_part(message, ' ', 4)), max({{split(message, ' ')[1] => string_split(message, ' ')[2]}}) FROM logs;
-- name: text.translate
SELECT max(translate(message, 'aeiê', 'AEIE')) FROM logs;
-- name: text.distance
SELECT sum(levenshtein(login, node)) FROM logs;
-- name: text.printf
SELECT max(printf('%s:%08d', node, id)) FROM logs;
-- name: text.base64
SELECT max(base64({{CAST(trace AS BINARY) => encode(trace)}})), max(hex(trace)) FROM logs;
-- name: text.digest
SELECT max({{sha2(message, 256) => sha256(message)}}) FROM logs;

-- name: long.search
SELECT count(*) FROM texts WHERE body LIKE '%abc12%' OR instr(body, 'ffff0') > 9;
-- name: long.word_count
SELECT max(n), count(*) FROM (SELECT count(*) AS n
  FROM (SELECT {{explode(split => unnest(string_split}}(body, ' ')) AS word FROM texts) GROUP BY word);
-- name: long.replace
SELECT sum(length(replace(body, 'a', 'xyz'))) FROM texts;
-- name: long.upper
SELECT max(substr(upper(body), 900, 20)) FROM texts;
-- name: long.regex
SELECT count(*) FROM texts WHERE {{rlike => regexp_matches}}(body, '[a-c]{3}[0-9]{4} [d-f]{3} ');
-- name: long.all_matches
SELECT sum({{size => len}}(regexp_extract_all(body, '[a-f]{4,}', 0))) FROM texts;
-- name: long.hash
SELECT count(DISTINCT {{xxhash64 => hash}}(body)) FROM texts;
-- name: long.distinct
SELECT count(DISTINCT body) FROM texts;
-- name: long.reverse
SELECT max(substr(reverse(body), 1, 9)) FROM texts;

-- name: nested.explode
SELECT max(n) FROM (SELECT sum(item.quantity * item.price) AS n FROM (SELECT {{explode => unnest}}(items) AS item
  FROM carts) GROUP BY item.sku);
-- name: nested.fields
SELECT address.city, avg(address.geo.lat) FROM carts GROUP BY 1;
-- name: nested.map_lookup
SELECT headers['agent'], count(*) FROM carts GROUP BY 1;
-- name: nested.map_entries
SELECT sum(length(v)) FROM (SELECT {{explode => unnest}}(map_values(headers)) AS v FROM carts);
-- name: nested.contains
SELECT count(*) FROM carts WHERE array_contains(labels, 'label7');
-- name: nested.overlap
SELECT sum({{size => len}}(array_intersect(labels, {{array => list_value}}('label1', 'label22', 'label133'))))
  FROM carts;
-- name: nested.sort_and_join
SELECT max({{array_join => array_to_string}}(array_sort(array_distinct(labels)), ',')) FROM carts;
-- name: nested.total
SELECT sum({{aggregate(items, 0D, (s, i) -> s + i.quantity * i.price) => list_sum(list_transform(items, lambda i: i.quantity * i.price))}})
  FROM carts;
-- name: nested.filter
SELECT sum({{size(filter(items, i -> => len(list_filter(items, lambda i:}} i.price > 50))) FROM carts;
-- name: nested.dot_product
SELECT max({{aggregate(zip_with(embedding, embedding, (a, b) -> a * b), 0D, (s, x) -> s + x) => list_dot_product(embedding, embedding)}})
  FROM carts;
-- name: nested.carried_by_join
SELECT max({{items[0] => items[1]}}.sku), max(headers['ref']) FROM carts JOIN logs ON carts.id = size;
-- name: nested.to_json
SELECT count(*) FROM carts WHERE length(to_json(items)) > 0;
-- name: nested.json_path
SELECT max({{get_json_object => json_extract_string}}(document, '$.address.city')) FROM carts;
-- name: nested.from_json
SELECT sum({{size(from_json(document, 'items ARRAY<STRUCT<sku: STRING, quantity: INT>>') => len(from_json(document, '{"items": [{"sku": "TEXT", "quantity": "INT"}]}')}}.items))
  FROM carts;
-- name: nested.series
SELECT sum(k) FROM (SELECT {{explode(sequence => unnest(generate_series}}(0, age)) AS k FROM people);

-- name: number.wide_products
SELECT max(CAST(huge AS DECIMAL(28, 4)) * 3.5 - size) FROM logs;
-- name: number.wide_quotients
SELECT max(CAST(huge / (size + 1) AS DOUBLE)) FROM logs;
-- name: number.to_double
SELECT sum(CAST(huge AS DOUBLE)) FROM logs;
-- name: number.to_text
SELECT max(CAST(huge AS STRING)), sum(CAST(CAST(seconds AS STRING) AS DOUBLE)) FROM logs;
-- name: number.powers
SELECT sum(pow(seconds, 2) + pow(1.01, seconds) + log10(seconds + 1)) FROM logs;
-- name: number.buckets
SELECT floor(ln(seconds + 1) * 4), count(*) FROM logs GROUP BY 1;

-- name: time.format
SELECT {{date_format(logged, 'yyyy-MM-dd HH') => strftime(logged, '%Y-%m-%d %H')}}, count(*) FROM logs GROUP BY 1;
-- name: time.zones
SELECT hour({{from_utc_timestamp(logged, 'Europe/Paris') => timezone('Europe/Paris', timezone('UTC', logged))}}), count(*)
  FROM logs GROUP BY 1;
-- name: time.weeks
SELECT weekofyear(logged), quarter(logged + INTERVAL 1 MONTH), count(*) FROM logs GROUP BY 1, 2;
-- name: time.buckets
SELECT max(n) FROM (SELECT count(*) AS n FROM logs
  GROUP BY {{window(logged, '5 minutes') => time_bucket(INTERVAL 5 MINUTE, logged)}});
