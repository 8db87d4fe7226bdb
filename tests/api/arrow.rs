//! A host's Arrow arrays, as tables and through functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Decimal128Array, Int64Array, RecordBatch, StringArray};
use sinter::functions::{col, lit, pmod};
use sinter::{DataType, Result, Udf};

use crate::{condition, lines, session};

#[test]
fn a_view_of_arrow_has_the_rows_of_a_copy() -> Result<()> {
    let (session, _folder) = session();
    let columns = [
        "tinyint(id % 256 - 128)",
        "int(id * 14000 - 1000000000)",
        "if(id % 2 = 0, 9223372036854775807 - id, id - 9223372036854775807 - 1)",
        "float(id) / 3",
        "if(id = 5, double('NaN'), id / 7)",
        "CAST(id / 8 AS DECIMAL(20, 3))",
        "date_from_unix_date(int(id))",
        "timestamp_micros(id)",
        "repeat('é', int(id % 5))",
        "if(id < 3, 'early', '')",
        "binary(string(id))",
        "id % 3 = 0",
        "array(id)",
    ];
    let with_nulls = columns.map(|column| format!("if(id % 11 = 3 AND id > 4000, NULL, {column})"));
    let all = session.range(0..70_000)?.select_expr(columns.map(String::from).into_iter().chain(with_nulls));
    let all = all.to_df((0..2 * columns.len()).map(|at| format!("c{at}")));
    let mut batches = all.to_arrow()?.collect::<Result<Vec<_>>>()?;
    batches.extend([batches[0].slice(7, 300), batches[0].slice(0, 0)]);
    let schema = batches[0].schema();
    let (view, copy) = (session.view_arrow(&schema, &batches)?, session.from_arrow(&schema, &batches)?);
    for filter in ["true", "c1 > -900000000 AND c21 LIKE '%éé%'", "c22 LIKE '%ear%' OR c15 IS NULL"] {
        let digest = ["count(*)", "bit_xor(xxhash64(*))", "count(c15)", "max(c21)"];
        assert_eq!(lines(&view.filter(filter).select_expr(digest)), lines(&copy.filter(filter).select_expr(digest)));
    }
    assert_eq!(session.view_arrow(&schema, &[])?.count()?, 0);
    Ok(())
}

#[test]
fn a_view_of_arrow_copies_no_numbers_and_checks_them() -> Result<()> {
    let (session, _folder) = session();
    let view = |array: ArrayRef| {
        let batch = RecordBatch::try_from_iter([("n", array)]).unwrap();
        session.view_arrow(&batch.schema(), &[batch])
    };
    let numbers = view(Arc::new(Int64Array::from_iter_values(0..200_000)))?;
    assert_eq!(session.memory_used(), 0);
    assert_eq!(lines(&numbers.select_expr(["sum(n)"])), ["19999900000"]);
    let too_long = Decimal128Array::from(vec![1000]).with_precision_and_scale(3, 0).unwrap();
    assert_eq!(condition(view(Arc::new(too_long))), "NUMERIC_VALUE_OUT_OF_RANGE");
    Ok(())
}

#[test]
fn a_batched_function_agrees_with_sql_in_few_calls() -> Result<()> {
    let ((session, _folder), calls) = (session(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&calls);
    let label = Udf::batched(&[DataType::Long], DataType::String, move |batch| {
        counter.fetch_add(1, Relaxed);
        let numbers = batch.column(0).as_primitive::<Int64Type>();
        Ok(Arc::new(numbers.iter().map(|n| Some(format!("{}", n? % 1000))).collect::<StringArray>()))
    });
    session.register("label", &label)?;
    session
        .sql("SELECT id, nullif(id, 7) AS n, 'text ' || id AS s FROM range(50000)")?
        .cache()?
        .create_temp_view("t")?;
    for query in [
        "SELECT max(F[n]), count(F[n]) FROM t",
        "SELECT s, F[n + 1], F[bigint(F[id]) * 3] FROM t ORDER BY 2, 1 LIMIT 5",
        "SELECT F[id] AS k, max(s) FROM t WHERE id % 3 = 0 AND F[n] LIKE '9%' GROUP BY k ORDER BY k",
        "SELECT count(*), max(F[a.id + b.id]) FROM t a FULL JOIN t b ON a.id = b.n + 100",
        "SELECT min(F[id]), max(F[id]) FROM (SELECT id FROM t WHERE id < 5 UNION ALL SELECT id FROM range(990, 995))",
        "SELECT max(CASE WHEN n < 9 THEN 'a' WHEN F[n] > '5' THEN F[n + 5] WHEN n < 900 THEN 'b' ELSE F[id] END) FROM t",
        "SELECT count(*), min(coalesce(nullif(F[n], '5'), F[id + 1])) FROM t WHERE n % 2 = 0 OR F[id] LIKE '1%' AND F[n * 2] > '3'",
        "SELECT id, IF(id % 9 = 0, NULL, F[90 DIV (id % 9)]) FROM t WHERE F[id] < '11' AND F[n * 7] < '2' ORDER BY id LIMIT 9",
        "SELECT max(CASE WHEN id < 3 THEN F[id] END), transform(array(1, 2), x -> F[x]) FROM t",
    ] {
        let ours = lines(&session.sql(&query.replace("F[", "label((").replace(']', "))"))?);
        assert_eq!(ours, lines(&session.sql(&query.replace("F[", "string((").replace(']', ") % 1000)"))?), "{query}");
        assert!((1..300).contains(&calls.swap(0, Relaxed)), "{query}");
    }
    Ok(())
}

#[test]
fn a_batched_function_must_return_its_type_for_each_row() -> Result<()> {
    let (session, _folder) = session();
    let run = |result: ArrayRef| {
        let function = Udf::batched(&[DataType::Long], DataType::Long, move |_| Ok(Arc::clone(&result)));
        condition(session.range(0..30).and_then(|ids| ids.select([function.call(["id"])]).collect()))
    };
    assert_eq!(run(Arc::new(Int64Array::from(vec![1]))), "RESULT_ROWS_MISMATCH");
    assert_eq!(run(Arc::new(StringArray::from(vec!["a"; 10]))), "ARROW_TYPE_MISMATCH");
    Ok(())
}

#[test]
fn keyed_partitions_are_sparks() -> Result<()> {
    let (session, _folder) = session();
    let numbers = session.range(0..20_000)?;
    let sizes = numbers
        .arrow_rdd(3, &[col("id")])?
        .run_job(|_, batches| Ok(batches.map(|batch| batch.num_rows()).sum::<usize>()))?;
    let partition = pmod(sinter::functions::expr("hash(id)"), lit(3)).alias("p");
    let expected = lines(&numbers.group_by([partition]).count().sort(["p"]).select(["count"]));
    assert_eq!(sizes.iter().map(usize::to_string).collect::<Vec<_>>(), expected);
    Ok(())
}

#[test]
fn a_batched_function_keeps_null_apart_from_the_least_value() -> Result<()> {
    let (session, _folder) = session();
    session.register("same", &Udf::batched(&[DataType::Long], DataType::Long, |batch| Ok(batch.column(0).clone())))?;
    let values = [Some(i64::MIN), None, Some(i64::MAX)].into_iter().cycle().take(10_001);
    let batch = RecordBatch::try_from_iter([("x", Arc::new(Int64Array::from_iter(values)) as ArrayRef)]).unwrap();
    let lent = session.view_arrow(&batch.schema(), &[batch.slice(2, 9_999)])?;
    for frame in [lent.cache()?, lent] {
        let totals = frame.select_expr(["count_if(same(x) <=> x)", "count(same(x))", "min(same(x))", "max(same(x))"]);
        assert_eq!(lines(&totals), [format!("9999 6666 {} {}", i64::MIN, i64::MAX)]);
    }
    Ok(())
}

#[test]
fn a_batched_function_fails_only_for_rows_that_reach_it() -> Result<()> {
    let (session, _folder) = session();
    let number = Udf::batched(&[DataType::String], DataType::Long, |batch| {
        let texts = batch.column(0).as_string::<i32>();
        Ok(Arc::new(texts.iter().map(|text| Some(text?.parse().expect("digits"))).collect::<Int64Array>()))
    });
    session.register("number", &number)?;
    let texts =
        "SELECT id, string(nullif(id % 10, 3)) AS s, IF(id % 10 = 9, 'x', string(id % 10)) AS bad FROM range(9000)";
    session.sql(texts)?.cache()?.create_temp_view("t")?;
    let answer = |query: &str| session.sql(query).map(|frame| lines(&frame));
    assert_eq!(answer("SELECT sum(number(s)), count(number(s)) FROM t")?, ["37800 8100"]);
    assert_eq!(answer("SELECT sum(number(bad)) FROM t WHERE id % 10 < 9")?, ["32400"]);
    assert_eq!(answer("SELECT sum(IF(bad = 'x', 100, number(bad))) FROM t")?, ["122400"]);
    assert_eq!(condition(session.sql("SELECT sum(number(bad)) FROM t")?.collect()), "FAILED_EXECUTE_UDF");
    Ok(())
}

#[test]
fn long_strings_leave_in_batches_of_a_few_megabytes() -> Result<()> {
    let (session, _folder) = session();
    let texts =
        session.sql("SELECT id, if(id % 9 = 0, NULL, repeat(md5(string(id)), 2000)) AS text FROM range(300)")?;
    let mut next = 0;
    for batch in texts.cache()?.to_arrow()? {
        let batch = batch?;
        assert!(batch.column(1).as_string::<i32>().value_data().len() < 4 << 20);
        for (id, text) in
            batch.column(0).as_primitive::<Int64Type>().values().iter().zip(batch.column(1).as_string::<i32>())
        {
            assert_eq!((*id, text.map(str::len)), (next, (next % 9 != 0).then_some(64_000)));
            next += 1;
        }
    }
    assert_eq!(next, 300);
    Ok(())
}
