//! One small query for each kind of kernel, on one thread, and the fixed cost of a query.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sinter::{Session, Settings};

const ROWS: u64 = 1 << 20;

const KERNELS: [(&str, &str); 11] = [
    ("filter", "SELECT count(*) FROM t WHERE dense < 1000 AND few > 2"),
    ("arithmetic", "SELECT sum(price * (1 - few) + dense) FROM t"),
    ("substring search", "SELECT count(*) FROM t WHERE text LIKE '%123%'"),
    ("group into an array", "SELECT few, sum(price) FROM t GROUP BY few"),
    ("group into a hash table", "SELECT max(n) FROM (SELECT count(*) AS n FROM t GROUP BY sparse)"),
    ("group by text", "SELECT max(n) FROM (SELECT count(*) AS n FROM t GROUP BY text)"),
    ("join on dense keys", "SELECT sum(b.few) FROM t a JOIN t b ON a.dense = b.id WHERE b.id < 65536"),
    ("join on sparse keys", "SELECT sum(b.few) FROM t a JOIN t b ON a.sparse = b.sparse WHERE b.id < 65536"),
    ("top k", "SELECT id FROM t ORDER BY sparse LIMIT 10"),
    ("sort", "SELECT id FROM t ORDER BY sparse"),
    ("export to Arrow", "SELECT * FROM t"),
];

const SMALL_QUERIES: [(&str, &str); 3] = [
    ("constant", "SELECT 1"),
    ("filter", "SELECT id, text FROM small WHERE id = 500"),
    ("aggregate", "SELECT few, sum(price) FROM small GROUP BY few"),
];

fn run(session: &Session, sql: &str) -> usize {
    session.sql(sql).unwrap().to_arrow().unwrap().map(|batch| batch.unwrap().num_rows()).sum()
}

fn benchmarks(criterion: &mut Criterion) {
    let session = Session::with_settings(Settings { threads: 1, ..Settings::default() });
    let columns = "id, pmod(hash(id), 7) AS few, pmod(hash(id, 1), 65536) AS dense, xxhash64(dense) AS sparse, \
        CAST(dense / 100 AS DECIMAL(9, 2)) AS price, concat('item number ', xxhash64(id)) AS text";
    run(&session, &format!("CACHE TABLE t AS SELECT {columns} FROM range({ROWS})"));
    run(&session, "CACHE TABLE small AS SELECT * FROM t WHERE id < 1000");
    for (name, queries, elements) in [("kernel", &KERNELS[..], ROWS), ("small query", &SMALL_QUERIES[..], 1)] {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(elements));
        for (name, sql) in queries {
            group.bench_function(*name, |bencher| bencher.iter(|| run(&session, sql)));
        }
    }
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);
