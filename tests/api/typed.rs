use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sinter::functions::{col, sum};
use sinter::jiff::Timestamp;
use sinter::jiff::civil::{Date, date};
use sinter::{Dataset, Decimal, Encoder, Result, Session, Udf};

use crate::{condition, lines, session};

#[derive(Clone, Debug, PartialEq, Encoder)]
struct Sale {
    product: String,
    units: i32,
    discount: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Encoder)]
struct Order<T> {
    r#type: T,
    sales: Vec<Sale>,
    best: Option<Sale>,
    notes: BTreeMap<i16, Option<Box<[u8]>>>,
    when: (Date, Timestamp),
    total: Decimal,
}

fn sale(product: &str, units: i32, discount: Option<f64>) -> Sale {
    Sale { product: product.into(), units, discount }
}

fn sales(session: &Session) -> Dataset<Sale> {
    session.create_dataset([sale("tea", 2, None), sale("jam", 1, Some(0.5)), sale("tea", 5, Some(0.1))]).unwrap()
}

#[test]
fn nested_values_survive_kernels() -> Result<()> {
    let (session, _folder) = session();
    let order = Order {
        r#type: true,
        sales: vec![sale("tea", 2, None), sale("", -1, Some(0.0))],
        best: None,
        notes: [(1, None), (2, Some([0, 255].into()))].into(),
        when: (date(1969, 12, 31), Timestamp::from_microsecond(-1).unwrap()),
        total: Decimal { unscaled: 15 * 10i128.pow(17), scale: 18 },
    };
    let orders = session.create_dataset([order.clone()])?;
    assert_eq!(orders.map(|order| order).collect()?, [order]);
    let parts = orders.select_expr(["type", "sales[1].units", "notes[2]", "when._1", "total = 1.5"]);
    assert_eq!(lines(&parts), ["true -1 [00 FF] 1969-12-31 true"]);
    Ok(())
}

#[test]
fn closures_mix_with_relational_calls() -> Result<()> {
    let (session, _folder) = session();
    let doubled = sales(&session).filter(|sale| sale.units > 1).map(|sale| Sale { units: 2 * sale.units, ..sale });
    let totals = doubled.group_by(["product"]).agg([sum("units")]).as_dataset::<(String, i64)>()?;
    assert_eq!(totals.collect()?, [("tea".into(), 14)]);
    assert_eq!(sales(&session).flat_map(|sale| 0..sale.units).reduce(|a, b| a + b)?, 11);
    assert_eq!(sales(&session).map(|sale| sale.discount).take(2)?, [None, Some(0.5)]);
    Ok(())
}

#[test]
fn groups_reach_closures_whole() -> Result<()> {
    let (session, _folder) = session();
    let by_product = sales(&session).group_by_key(|sale| sale.product.clone());
    assert_eq!(lines(&by_product.count().sort(["key"])), ["jam 1", "tea 2"]);
    let largest = by_product.reduce_groups(|a, b| if a.units > b.units { a } else { b });
    assert_eq!(lines(&largest.sort(["_1"])), ["jam {jam, 1, 0.5}", "tea {tea, 5, 0.1}"]);
    let discounts = sales(&session).map(|sale| sale.discount).group_by_key(|_| 0);
    assert_eq!(discounts.map_groups(|_, values| values.len() as i64).collect()?, [3]);
    Ok(())
}

#[test]
fn an_encoder_that_does_not_fit_names_its_field() -> Result<()> {
    let (session, _folder) = session();
    let read = |columns: &str| session.sql(&format!("SELECT {columns}"))?.as_dataset::<Sale>();
    assert_eq!(read("NULL AS discount, 1Y AS UNITS, 0 AS other, 'x' AS product")?.collect()?, [sale("x", 1, None)]);
    let error = read("'x' AS product, 1L AS units, 0D AS discount").err().unwrap();
    assert_eq!(error.to_string(), "[CANNOT_UP_CAST_DATATYPE] In `units`: bigint cannot be read as i32.");
    assert!(read("'x' AS product, 1 AS units").err().unwrap().message().contains("`discount`"));
    let error = read("'x' AS product, int(NULL) AS units, 0D AS discount")?.collect().unwrap_err();
    assert!(error.to_string().starts_with("[NOT_NULL_ASSERT_VIOLATION] In `units`"), "{error}");
    Ok(())
}

#[test]
fn frames_and_rdds_convert_both_ways() -> Result<()> {
    let (session, _folder) = session();
    let numbers = session.range(0..10_000)?;
    assert_eq!(numbers.as_dataset::<i64>()?.rdd()?.collect()?, Vec::from_iter(0..10_000));
    let sums = numbers.rdd()?.map(|row| row.get::<i64>("id").unwrap()).map(|n| (n % 2, n)).reduce_by_key(|a, b| a + b);
    session.dataset_of_rdd(&sums).to_df(["odd", "total"]).create_temp_view("sums")?;
    assert_eq!(lines(&session.sql("SELECT * FROM sums ORDER BY odd")?), ["0 24995000", "1 25000000"]);
    let counts = numbers.as_dataset::<i64>()?.map_partitions(|values| [values.count() as i64])?;
    assert_eq!(counts.collect()?, [3333, 3333, 3334]);
    Ok(())
}

#[test]
fn functions_run_in_sql_and_in_frames() -> Result<()> {
    let (session, _folder) = session();
    let label = Udf::new(|name: String, units: i64, discount: Option<f64>| format!("{units} {name} {discount:?}"));
    let labels = sales(&session).select([label.call(["product", "units", "discount"])]).limit(2);
    assert_eq!(lines(&labels), ["2 tea None", "1 jam Some(0.5)"]);
    session.register("Label", &label)?;
    assert_eq!(lines(&session.sql("SELECT label(1, '2', 3), LABEL('a', NULL, 1)")?), ["2 1 Some(3.0) NULL"]);
    assert_eq!(condition(session.sql("SELECT label('a')")), "WRONG_NUM_ARGS.WITHOUT_SUGGESTION");
    assert_eq!(condition(session.sql("SELECT label('a', array(), 1)")), "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE");
    assert_eq!(condition(session.register("upper", &label)), "ROUTINE_ALREADY_EXISTS");
    Ok(())
}

#[test]
fn functions_of_one_name_and_type_stay_apart() -> Result<()> {
    let (session, _folder) = session();
    let plus = |step: i64| Udf::new(move |n: i64| n + step).call(["id"]);
    assert_eq!(lines(&session.range(0..2)?.select([plus(1), plus(2)])), ["1 2", "2 3"]);
    assert_eq!(lines(&session.range(0..2)?.select([plus(3), plus(4)])), ["3 4", "4 5"]);
    Ok(())
}

#[test]
fn aggregates_take_groups_filters_and_windows() -> Result<()> {
    let (session, _folder) = session();
    session.register("product", &Udf::aggregate(|values: Vec<i64>| values.into_iter().product::<i64>()))?;
    let sql = "SELECT product(nullif(id, 0)), product(id) FILTER (WHERE id > 2) FROM range(5)";
    assert_eq!(lines(&session.sql(sql)?), ["24 12"]);
    assert_eq!(
        lines(&session.sql("SELECT product(id) OVER (ORDER BY id) FROM range(2, 5) ORDER BY id")?),
        ["2", "6", "24"]
    );
    Ok(())
}

#[test]
fn a_function_that_fails_fails_only_its_query() -> Result<()> {
    let (session, _folder) = session();
    let numbers = session.range(0..100_000)?;
    let panics = Udf::new(|n: i64| if n == 70_000 { panic!("too far") } else { n });
    let error = numbers.agg([sum(panics.call(["id"]))]).collect().unwrap_err();
    assert_eq!(error.to_string(), "[FAILED_EXECUTE_UDF] `udf` failed: panic: too far");
    let narrows = Udf::new(|n: i64| i16::try_from(n));
    assert_eq!(condition(numbers.agg([sum(narrows.call(["id"]))]).collect()), "FAILED_EXECUTE_UDF");
    assert_eq!(lines(&numbers.filter(col("id").lt(4)).agg([sum(narrows.call(["id"]))])), ["6"]);
    Ok(())
}

#[test]
fn more_rows_than_memory_pass_to_an_rdd_and_back() -> Result<()> {
    const ROWS: i64 = 200_000;
    let (session, _folder) = session();
    session.set("sinter.threads", "2")?;
    session.set("sinter.memory.limit", "24m")?;
    let frame = session.range(0..ROWS)?.select_expr(["id", "IF(id % 7 = 0, NULL, lpad(id, 300, 'x'))"]);
    let rdd = frame.as_dataset::<(i64, Option<String>)>()?.rdd()?;
    let expected = |id: i64| (id % 7 != 0).then(|| format!("{id:x>300}"));
    assert_eq!(
        rdd.zip_with_index().filter(move |((id, text), at)| *id == *at as i64 && *text == expected(*id)).count()?,
        200_000
    );
    let back = session.dataset_of_rdd(&rdd);
    assert_eq!(lines(&back.select_expr(["sum(_1)", "count(_2)", "max(length(_2))"])), ["19999900000 171428 300"]);
    assert_eq!(lines(&back.frame().filter("_1 % 50000 = 0").select(["_1"])), ["0", "50000", "100000", "150000"]);
    Ok(())
}

#[test]
fn filters_before_a_map_run_once_for_each_row() -> Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let (session, _folder) = session();
    let some = sales(&session).filter(|sale| CALLS.fetch_add(1, Relaxed) < 9 && sale.units > 1);
    let kept = some.filter(|sale| 10 / (sale.units - 1) > 2);
    assert_eq!(kept.map(|sale| (sale.product, sale.units)).collect()?, [("tea".into(), 2)]);
    assert_eq!(CALLS.swap(0, Relaxed), 3);
    assert_eq!(kept.map(|sale| sale.discount).collect()?, [None]);
    assert_eq!(some.map(|sale| sale.units).collect()?, [2, 5]);
    Ok(())
}
