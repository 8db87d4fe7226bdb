use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use sinter::functions::*;
use sinter::{DataFrame, Decimal, ExplainMode, JoinKind, Result, Row, SaveMode, Session, Window};

use crate::{condition, lines, run, session};

fn sales(session: &Session) -> DataFrame {
    let rows = "('north', 2020, 5), ('north', 2021, 7), ('south', 2020, 1), ('south', 2020, NULL)";
    session.sql(&format!("SELECT * FROM VALUES {rows} AS t(region, year, units)")).unwrap()
}

#[test]
fn people_by_department_and_gender() -> Result<()> {
    let (session, folder) = session();
    run(&session, include_str!("../departments.sql"))?;
    let people = session.read().parquet(folder.path().join("people"))?;
    let departments = session.read().parquet(folder.path().join("departments"))?;
    let summary = people
        .filter("age > 30")
        .join(&departments, people.col("dept_id").eq(departments.col("id")), JoinKind::Inner)
        .group_by([departments.col("name"), col("gender")])
        .agg([avg("salary"), max("age")])
        .sort(["name", "gender"]);
    assert_eq!(summary.columns()?, ["name", "gender", "avg(salary)", "max(age)"]);
    let expected = ["Research F 5650.0 45", "Research M 5900.0 51", "Sales F NULL 38", "Sales M 3875.25 62"];
    assert_eq!(lines(&summary), expected);
    Ok(())
}

#[test]
fn columns_are_added_renamed_and_dropped() -> Result<()> {
    let (session, _folder) = session();
    let size = when(col("units").gt(5), "big").otherwise("small");
    let frame = sales(&session).with_column("size", size).with_column("units", col("units") * 2);
    let frame = frame.with_column_renamed("region", "area").drop(["year", "absent"]).limit(2);
    assert_eq!(frame.columns()?, ["area", "units", "size"]);
    assert_eq!(lines(&frame), ["north 10 small", "north 14 big"]);
    Ok(())
}

#[test]
fn rollups_pivots_and_windows() {
    let (session, _folder) = session();
    let sales = sales(&session);
    assert_eq!(
        lines(&sales.rollup(["region"]).agg([sum("units")]).sort(["region"])),
        ["NULL 13", "north 12", "south 1"]
    );
    let by_year = sales.group_by(["region"]).pivot("year", [2020, 2021]).agg([sum("units")]);
    assert_eq!(lines(&by_year.sort(["region"])), ["north 5 7", "south 1 NULL"]);
    let window = Window::new().partition_by(["region"]).order_by([col("units").desc()]);
    let best = sales.with_column("place", row_number().over(&window)).filter("place = 1").sort(["region"]);
    assert_eq!(lines(&best), ["north 2021 7 1", "south 2020 1 1"]);
}

#[test]
fn set_operations_and_joins_by_name() -> Result<()> {
    let (session, _folder) = session();
    let (low, high) = (session.range(0..4)?, session.range(2..6)?);
    assert_eq!(low.union(&high).count()?, 8);
    assert_eq!(lines(&low.intersect(&high).sort(["id"])), ["2", "3"]);
    assert_eq!(lines(&low.except(&high).sort(["id"])), ["0", "1"]);
    assert_eq!(lines(&low.join_using(&high, ["id"], JoinKind::FullOuter).agg([count("id"), max("id")])), ["6 5"]);
    assert_eq!(sales(&session).drop_duplicates(["region", "year"]).count()?, 3);
    let named = low.limit(1).union_by_name(&high.limit(1).to_df(["other"]), true);
    assert_eq!(lines(&named), ["0 NULL", "NULL 2"]);
    Ok(())
}

#[test]
fn higher_order_functions_take_closures() -> Result<()> {
    let (session, _folder) = session();
    let doubled = transform(array([col("id"), lit(5)]), lambda(|[x]| x * 2 + col("id")));
    assert_eq!(lines(&session.range(1..2)?.select([doubled])), ["[3, 11]"]);
    Ok(())
}

#[test]
fn a_mistake_is_reported_by_the_first_action() {
    let (session, _folder) = session();
    let sales = sales(&session);
    assert_eq!(condition(sales.select(["unit"]).limit(1).count()), "UNRESOLVED_COLUMN.WITH_SUGGESTION");
    assert_eq!(condition(sales.filter("units >").schema()), "PARSE_SYNTAX_ERROR");
    assert_eq!(condition(sales.select([col("units") / 0]).collect()), "DIVIDE_BY_ZERO");
    assert_eq!(sales.count().unwrap(), 4);
}

#[test]
fn values_are_read_as_rust_types() -> Result<()> {
    let (session, _folder) = session();
    let sql = "SELECT 1Y AS tiny, NULL, 1.50, array(1, NULL), map('a', 2D), named_struct('x', 'y'), DATE '2024-02-29'";
    let row = session.sql(sql)?.first()?.unwrap();
    assert_eq!((row.get::<i64>("tiny")?, row.get::<Option<String>>(1)?), (1, None));
    assert_eq!(row.get::<Decimal>(2)?, Decimal { unscaled: 150, scale: 2 });
    assert_eq!(row.get::<Vec<Option<i32>>>(3)?, [Some(1), None]);
    assert_eq!(row.get::<BTreeMap<String, f64>>(4)?, [("a".into(), 2.0)].into());
    assert_eq!(row.get::<Row>(5)?.get::<String>("x")?, "y");
    assert_eq!(row.get::<sinter::jiff::civil::Date>(6)?.to_string(), "2024-02-29");
    assert_eq!(condition(row.get::<i64>(1)), "NOT_NULL_ASSERT_VIOLATION");
    assert_eq!(condition(row.get::<i64>(2)), "CANNOT_UP_CAST_DATATYPE");
    assert_eq!(condition(row.get::<i64>("huge")), "FIELD_NOT_FOUND");
    Ok(())
}

#[test]
fn show_lays_rows_out_as_spark_does() -> Result<()> {
    let (session, _folder) = session();
    let frame = session.sql("SELECT id, concat('日本\n', repeat('x', id * 9)) AS text FROM range(3)")?;
    let expected = "\
+---+----------+
| id|      text|
+---+----------+
|  0|    日本\\n|
|  1|日本\\nx...|
+---+----------+
only showing top 2 rows
";
    assert_eq!(frame.show_string(2, 8)?, expected);
    assert_eq!(frame.select(["id"]).schema_string()?, "root\n |-- id: long (nullable = false)\n");
    Ok(())
}

#[test]
fn computed_columns_are_nullable_where_they_are_in_spark() -> Result<()> {
    let (session, _folder) = session();
    let nullable = ["id / 2", "id % 2", "sqrt(id)", "floor(id * 1.5)", "int(string(id))", "year('2020-01-02')"];
    let never_null = ["id + 2", "abs(id)", "int(id)", "string(id)", "year(DATE'2020-01-02')", "nvl(id / 2, 0)"];
    for (expressions, expected) in [(nullable, "nullable = true"), (never_null, "nullable = false")] {
        for expression in expressions {
            let schema = session.sql(&format!("SELECT {expression} FROM range(3)"))?.schema_string()?;
            assert!(schema.contains(expected), "{schema}");
        }
    }
    Ok(())
}

#[test]
fn arrow_goes_in_and_comes_out() -> Result<()> {
    let (session, _folder) = session();
    let keys: ArrayRef = Arc::new(StringArray::from(vec![Some("a"), None, Some("a")]));
    let batch = RecordBatch::try_from_iter([("k", keys), ("v", Arc::new(Int32Array::from(vec![1, 2, 3])))]).unwrap();
    let frame = session.from_arrow(&batch.schema(), &[batch.clone(), batch])?;
    let batches = frame.group_by(["k"]).agg([sum("v")]).sort(["k"]).to_arrow()?.collect::<Result<Vec<_>>>()?;
    assert_eq!(batches[0].column(1).as_primitive::<Int64Type>().values(), &[4, 8]);
    Ok(())
}

#[test]
fn files_are_written_and_read_back() -> Result<()> {
    let (session, folder) = session();
    let (sales, path) = (sales(&session), folder.path().join("it's here"));
    sales.write().partition_by(["year"]).parquet(&path)?;
    assert_eq!(condition(sales.write().parquet(&path)), "PATH_ALREADY_EXISTS");
    sales.write().mode(SaveMode::Append).partition_by(["year"]).parquet(&path)?;
    let read = session.read().parquet(&path)?.cache()?;
    assert_eq!(lines(&read.group_by(["year"]).agg([sum("units")]).sort(["year"])), ["2020 12", "2021 14"]);
    sales.write().save_as_table("sales")?;
    sales.select(["units", "year", "region"]).write().mode(SaveMode::Append).save_as_table("sales")?;
    assert_eq!(lines(&session.table("sales")?.agg([sum("units")])), ["26"]);
    Ok(())
}

#[test]
fn frames_of_windows_count_rows_or_keys() -> Result<()> {
    let (session, _folder) = session();
    let known = sales(&session).drop_nulls(["units"]).repartition_by_range(2, ["year"]);
    let window = Window::new().order_by(["units"]);
    let frames = [window.clone().rows_between(-1, 0), window.range_between(-2, 0)];
    let sums = known.select(frames.map(|frame| sum("units").over(&frame).cast("int"))).to_df(["rows", "keys"]);
    assert_eq!(lines(&sums.sort_within_partitions(["rows"])), ["1 1", "6 5", "12 12"]);
    Ok(())
}

#[test]
fn fields_of_structs_are_set_and_dropped() -> Result<()> {
    let (session, _folder) = session();
    let sale = expr("struct(region, year)").with_field("units", col("units")).drop_field("region");
    assert_eq!(lines(&sales(&session).filter(col("units").isin([1, 2])).select([sale])), ["{2020, 1}"]);
    Ok(())
}

#[test]
fn explain_has_a_section_for_each_step() -> Result<()> {
    let (session, _folder) = session();
    let frame = session.range(0..100)?.filter("id % 3 = 0").agg([sum("id")]);
    let sections = |mode| -> Result<Vec<String>> {
        let text = frame.explain(mode)?;
        Ok(text.lines().filter_map(|line| Some(line.strip_prefix("== ")?.strip_suffix(" ==")?.into())).collect())
    };
    let all = ["Parsed Logical Plan", "Analyzed Logical Plan", "Optimized Logical Plan", "Physical Plan"];
    assert_eq!(sections(ExplainMode::Extended)?, all);
    assert_eq!(sections(ExplainMode::Simple)?, all[3..]);
    assert_eq!(sections(ExplainMode::Analyze)?, ["Physical Plan", "Pipelines"]);
    assert!(frame.explain(ExplainMode::Codegen)?.contains("block0"));
    Ok(())
}
