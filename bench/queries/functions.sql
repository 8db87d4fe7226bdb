-- Each family of functions over tables/functions.sql. `{{a => b}}` is `a` in Spark's dialect and `b` in DuckDB's.

-- name: math.arithmetic
SELECT sum(n * 3 + m % 7 - abs(m)) FROM t;
-- name: math.decimal
SELECT sum(price * price + price) FROM t;
-- name: math.round
SELECT sum(round(x, 2)) FROM t;
-- name: math.round_decimal
SELECT sum(round(price, 1)) FROM t;
-- name: math.floor
SELECT sum(floor(x)) FROM t;
-- name: math.sqrt
SELECT sum(sqrt(x)) FROM t;
-- name: math.ln_exp
SELECT sum(ln(x + 1) + exp(x / 1000)) FROM t;
-- name: math.pow
SELECT sum(pow(x, 1.5)) FROM t;
-- name: math.trigonometry
SELECT sum(sin(x) + atan2(x, n)) FROM t;

-- name: conditional.case
SELECT sum(CASE WHEN n < 1000 THEN 1 WHEN m > 0 THEN 2 ELSE 3 END) FROM t;
-- name: conditional.coalesce
SELECT sum(coalesce(m, nullif(n, 5), 0)) FROM t;
-- name: conditional.greatest
SELECT sum(greatest(n, m, 100)) FROM t;
-- name: conditional.in
SELECT count_if(n IN (3, 50, 700, 9000, 11111, 45678)) FROM t;

-- name: bitwise.logic
SELECT sum((n & m) | (n >> 3)) FROM t;
-- name: bitwise.bit_count
SELECT sum(bit_count(n)) FROM t;

-- name: cast.integer_to_text
SELECT max(CAST(n AS STRING)) FROM t;
-- name: cast.double_to_text
SELECT max(CAST(x + 1 AS STRING)) FROM t;
-- name: cast.decimal_to_text
SELECT max(CAST(price AS STRING)) FROM t;
-- name: cast.text_to_integer
SELECT sum(CAST(digits AS BIGINT)) FROM t;
-- name: cast.text_to_double
SELECT sum(CAST(digits AS DOUBLE)) FROM t;
-- name: cast.text_to_timestamp
SELECT max(year(CAST(stamp AS TIMESTAMP))) FROM t;
-- name: cast.date_to_text
SELECT max(CAST(day AS STRING)) FROM t;

-- name: string.length
SELECT sum(length(sentence)) FROM t;
-- name: string.upper
SELECT max(upper(sentence)) FROM t;
-- name: string.substring
SELECT max(substring(sentence, 5, 10)) FROM t;
-- name: string.concat
SELECT max(concat(digits, '-', sentence)) FROM t;
-- name: string.trim
SELECT max(trim(sentence)) FROM t;
-- name: string.pad
SELECT max(lpad(digits, 12, '0')) FROM t;
-- name: string.replace
SELECT max(replace(sentence, 'a', 'xy')) FROM t;
-- name: string.instr
SELECT sum(instr(sentence, 'ab')) FROM t;
-- name: string.like
SELECT count_if(sentence LIKE '%a1%b%') FROM t;
-- name: string.split_part
SELECT max(split_part(sentence, ' ', 2)) FROM t;
-- name: string.reverse
SELECT max(reverse(sentence)) FROM t;
-- name: string.translate
SELECT max(translate(sentence, 'abc', 'xyz')) FROM t;
-- name: string.levenshtein
SELECT sum(levenshtein(digits, '1234567')) FROM t;
-- name: string.base64
SELECT max(base64(CAST(digits AS BINARY))) FROM t;

-- name: regex.match
SELECT count_if({{regexp_like => regexp_matches}}(sentence, '[a-c]{3}[0-9]')) FROM t;
-- name: regex.extract
SELECT max(regexp_extract(sentence, '([0-9]+)f', 1)) FROM t;
-- name: regex.replace
SELECT max(regexp_replace(sentence, '[0-9]+', '#'{{ => , 'g'}})) FROM t;

-- name: datetime.parts
SELECT sum(year(day) + month(day) + dayofmonth(day)) FROM t;
-- name: datetime.hour
SELECT sum(hour(moment) + minute(moment)) FROM t;
-- name: datetime.week
SELECT sum(weekofyear(day)) FROM t;
-- name: datetime.add_months
SELECT max({{add_months(day, 7) => CAST(day + INTERVAL 7 MONTH AS DATE)}}) FROM t;
-- name: datetime.difference
SELECT sum({{datediff(day, DATE '2000-01-01') => day - DATE '2000-01-01'}}) FROM t;
-- name: datetime.truncate
SELECT sum(dayofyear(date_trunc('week', moment))) FROM t;
-- name: datetime.last_day
SELECT max(last_day(day)) FROM t;
-- name: datetime.format
SELECT max({{date_format(moment, 'dd/MM/yyyy HH:mm') => strftime(moment, '%d/%m/%Y %H:%M')}}) FROM t;
-- name: datetime.parse
SELECT sum(hour({{to_timestamp(stamp, 'yyyy-MM-dd HH:mm:ss') => strptime(stamp, '%Y-%m-%d %H:%M:%S')}})) FROM t;

-- name: hash.md5
SELECT max(md5(sentence)) FROM t;
-- name: hash.sha1
SELECT max(sha1(sentence)) FROM t;
-- name: hash.sha256
SELECT max({{sha2(sentence, 256) => sha256(sentence)}}) FROM t;
-- name: hash.fast
SELECT sign(max({{xxhash64 => hash}}(sentence, n))) FROM t;

-- name: array.element
SELECT sum({{try_element_at(numbers, 2) => numbers[2]}}) FROM t;
-- name: array.contains
SELECT count_if(array_contains(numbers, 7)) FROM t;
-- name: array.max
SELECT sum({{array_max => list_max}}(numbers)) FROM t;
-- name: array.sort
SELECT sum({{sort_array(numbers)[0] => list_sort(numbers)[1]}}) FROM t;
-- name: array.distinct
SELECT sum({{size(array_distinct => len(list_distinct}}(numbers))) FROM t;
-- name: array.split
SELECT max({{split(sentence, ' ')[1] => split(sentence, ' ')[2]}}) FROM t;
-- name: array.join
SELECT max({{array_join => array_to_string}}(numbers, ',')) FROM t;

-- name: map.lookup
SELECT sum(tags['b']) FROM t;
-- name: map.keys
SELECT sum({{size => len}}(map_keys(tags))) FROM t;
-- name: map.build
SELECT sum({{map('a', n, 'b', m) => map(['a', 'b'], [n, m])}}['b']) FROM t;

-- name: struct.field
SELECT sum(point.x * point.y) FROM t;
-- name: struct.compare
SELECT count_if(point > {{named_struct('x', 500, 'y', 500) => struct_pack(x := 500, y := 500)}}) FROM t;

-- name: lambda.transform
SELECT sum({{array_max(transform(numbers, v -> => list_max(list_transform(numbers, lambda v:}} v * 2 + n))) FROM t;
-- name: lambda.filter
SELECT sum({{size(filter(numbers, v -> => len(list_filter(numbers, lambda v:}} v > 20))) FROM t;
-- name: lambda.reduce
SELECT sum({{aggregate(numbers, 0, (a, v) -> => list_reduce(numbers, lambda a, v:}} a + v)) FROM t;

-- name: json.path
SELECT max({{get_json_object => json_extract_string}}(document, '$.user.name')) FROM t;
-- name: json.parse
SELECT sum({{from_json(document, 'id BIGINT') => from_json(document, '{"id": "BIGINT"}')}}.id) FROM t;
-- name: json.print
SELECT max(to_json(point)) FROM t;

-- name: url.encode
SELECT max({{url_encode(stamp) => replace(url_encode(stamp), '%20', '+')}}) FROM t;

-- name: aggregate.moments
SELECT stddev(x) + covar_pop(x, n) FROM t;
-- name: aggregate.extremes
SELECT max_by(n, sentence) + min_by(n, sentence) FROM t;
-- name: aggregate.median
SELECT median(x) FROM t;
-- name: aggregate.distinct
SELECT count(DISTINCT digits) FROM t;
-- name: aggregate.collect
SELECT {{size(collect_list => len(list}}(n)) FROM t;

-- name: generator.explode
SELECT sum(v * n) FROM (SELECT n, {{explode => unnest}}(numbers) AS v FROM t);

-- name: window.rank
SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY n % 1000 ORDER BY x) AS r FROM t);
-- name: window.lead
SELECT sum(r) FROM (SELECT lead(n) OVER (PARTITION BY n % 1000 ORDER BY x, sentence) AS r FROM t);
-- name: window.sliding_sum
SELECT sum(r) FROM (SELECT sum(n) OVER (ORDER BY x, sentence ROWS 20 PRECEDING) AS r FROM t);
