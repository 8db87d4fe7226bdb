//! A tour on a small TPC-H database.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Date32Array, Decimal128Array, Int64Array, RecordBatch, StringArray};
use sinter::{ExplainMode, Session};
use tpchgen::dates::TPCHDate;
use tpchgen::distribution::Distributions;
use tpchgen::generators::{CustomerGenerator, LineItemGenerator, OrderGenerator};
use tpchgen::text::TextPool;

use crate::Result;

const SCALE: f64 = 0.1;
/// The demo loads no comment column, so the 300 MB of text that the specification asks for would go unread.
const TEXT_BYTES: i32 = 1 << 16;

const QUERIES: [(&str, &str); 3] = [
    (
        "Sales by return flag",
        "SELECT l_returnflag AS flag, count(*) AS items, sum(l_extendedprice * (1 - l_discount)) AS sales
FROM lineitem GROUP BY flag ORDER BY flag",
    ),
    (
        "Orders a year",
        "SELECT year(o_orderdate) AS year, count(*) AS orders, max(o_totalprice) AS largest
FROM orders GROUP BY year ORDER BY year",
    ),
    (
        "The best customers for machinery in 1995",
        "SELECT c_name AS customer, sum(l_extendedprice * (1 - l_discount)) AS sales
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey
WHERE c_mktsegment = 'MACHINERY' AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1995-12-31'
GROUP BY c_name ORDER BY sales DESC LIMIT 5",
    ),
];

pub fn run(session: &Session) -> Result<()> {
    let (mut out, start) = (io::stdout(), Instant::now());
    for (name, columns) in tables()? {
        let batch = RecordBatch::try_from_iter(columns)?;
        session.from_arrow(&batch.schema(), std::slice::from_ref(&batch))?.create_or_replace_temp_view(name)?;
        let _cached = session.sql(&format!("CACHE TABLE {name}"))?;
        writeln!(out, "{name}: {} rows", batch.num_rows())?;
    }
    writeln!(out, "Generated and cached TPC-H at scale {SCALE} in {:.1?}.", start.elapsed())?;
    for (title, sql) in QUERIES {
        let timed = || -> Result<_> {
            let start = Instant::now();
            Ok((session.sql(sql)?.show_string(20, 30)?, start.elapsed()))
        };
        let ((table, first), (_, second)) = (timed()?, timed()?);
        writeln!(out, "\n-- {title}\n{sql}\n{table}{first:.1?} with compilation, then {second:.1?}")?;
    }
    let [.., (_, last)] = QUERIES;
    writeln!(out, "\n-- The plan of that query\n{}", session.sql(last)?.explain(ExplainMode::Simple)?)?;
    Ok(())
}

type Columns = Vec<(&'static str, ArrayRef)>;

fn tables() -> Result<[(&'static str, Columns); 3]> {
    let words = Distributions::static_default();
    let text = TextPool::new(TEXT_BYTES, words);
    let customers = CustomerGenerator::new_with_distributions_and_text_pool(SCALE, 1, 1, words, &text);
    let orders = OrderGenerator::new_with_distributions_and_text_pool(SCALE, 1, 1, words, &text);
    let items = LineItemGenerator::new_with_distributions_and_text_pool(SCALE, 1, 1, words, &text);
    let (customers, orders, items): (Vec<_>, Vec<_>, Vec<_>) =
        (customers.iter().collect(), orders.iter().collect(), items.iter().collect());
    let customer = vec![
        ("c_custkey", keys(customers.iter().map(|row| row.c_custkey))),
        ("c_name", texts(customers.iter().map(|row| row.c_name.to_string()))),
        ("c_mktsegment", texts(customers.iter().map(|row| row.c_mktsegment))),
    ];
    let orders = vec![
        ("o_orderkey", keys(orders.iter().map(|row| row.o_orderkey))),
        ("o_custkey", keys(orders.iter().map(|row| row.o_custkey))),
        ("o_totalprice", cents(orders.iter().map(|row| row.o_totalprice.0))?),
        ("o_orderdate", dates(orders.iter().map(|row| row.o_orderdate))),
    ];
    let lineitem = vec![
        ("l_orderkey", keys(items.iter().map(|row| row.l_orderkey))),
        ("l_extendedprice", cents(items.iter().map(|row| row.l_extendedprice.0))?),
        ("l_discount", cents(items.iter().map(|row| row.l_discount.0))?),
        ("l_returnflag", texts(items.iter().map(|row| row.l_returnflag))),
        ("l_shipdate", dates(items.iter().map(|row| row.l_shipdate))),
    ];
    Ok([("customer", customer), ("orders", orders), ("lineitem", lineitem)])
}

fn keys(values: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn texts(values: impl Iterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

fn dates(values: impl Iterator<Item = TPCHDate>) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(values.map(|date| date.to_unix_epoch())))
}

fn cents(values: impl Iterator<Item = i64>) -> Result<ArrayRef> {
    Ok(Arc::new(Decimal128Array::from_iter_values(values.map(i128::from)).with_precision_and_scale(15, 2)?))
}
