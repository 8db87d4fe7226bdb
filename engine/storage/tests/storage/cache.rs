use std::sync::Arc;

use sinter_core::table::{Layout, Table};
use sinter_core::{DataType, Domain, Scalar, Schema, SimdLevel};
use sinter_storage::{MemoryTable, RangeTable};

use crate::support::*;

/// In three partitions, the second of them empty.
fn cache(schema: &Schema, rows: &[Vec<Scalar>]) -> Arc<dyn Table> {
    let (first, last) = rows.split_at(rows.len() / 3);
    let parts = [first, &[], last].map(|rows| in_memory(schema, rows).batches().to_vec());
    Arc::new(cached(Arc::new(MemoryTable::partitioned(schema.clone(), parts.into()))))
}

#[test]
fn every_type_comes_back() {
    let schema = schema(&[flat_types(), nested_types()].concat());
    for (count, distinct, nulls) in
        [(0, 1, 0), (5, 1, 100), (300, 256, 0), (300, 256, 9), (5000, 1 << 20, 0), (5000, 1 << 20, 30)]
    {
        let rows = Random(1).rows(&schema, count, distinct, nulls);
        let table = cache(&schema, &rows);
        assert_rows(&read(&table).unwrap(), &rows);
        assert_eq!(scan(&table, SimdLevel::Portable).unwrap().partitions().len(), 3);
    }
}

#[test]
fn blocks_of_different_ranges_share_one_format() {
    let table: Arc<dyn Table> = Arc::new(cached(Arc::new(RangeTable::new(-7, 300_000, 2, 2).unwrap())));
    assert_rows(&read(&table).unwrap(), &(-7..300_000).step_by(2).map(|id| vec![Scalar::Int(id)]).collect::<Vec<_>>());
    let column = scan(&table, SimdLevel::Portable).unwrap().columns()[0].clone();
    assert!(column.sorted && column.unique && column.format.cell().width == 4);
}

#[test]
fn strings_are_coded_unless_they_are_long_and_many() {
    let text = |text: String| Scalar::Bytes(text.as_bytes().into());
    let row = |id: usize| {
        let remark =
            if id.is_multiple_of(11) { Scalar::Null } else { text(format!("{id} is a remark that no other row has")) };
        vec![text(format!("kind {}", id % 200)), text(format!("K{id}")), remark]
    };
    let rows: Rows = (0..250_000).map(row).collect();
    let table = cache(&schema(&[DataType::String, DataType::String, DataType::String]), &rows);
    assert_rows(&read(&table).unwrap(), &rows);
    let columns = scan(&table, SimdLevel::Portable).unwrap().columns().to_vec();
    assert!(matches!(&columns[0].format.domain, Domain::Coded(dictionary) if dictionary.len() == 200));
    assert_eq!(
        (columns[0].format.cell().width, columns[1].format.cell().width, columns[2].layout),
        (1, 4, Layout::Offsets)
    );
    assert_eq!(columns.iter().map(|column| column.unique).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn one_odd_row_disproves_a_fact() {
    const ROWS: i64 = 150_000;
    let facts = |value: &dyn Fn(i64) -> Scalar| {
        let table = cache(&schema(&[DataType::Long]), &(0..ROWS).map(|id| vec![value(id)]).collect::<Vec<_>>());
        let statistics = table.statistics(0);
        assert_eq!(statistics.sample.len(), 1024);
        assert!((statistics.distinct.unwrap() / ROWS as f64 - 1.0).abs() < 0.05);
        (statistics.ascending, statistics.unique, statistics.never_null)
    };
    let scattered = |id: i64| Scalar::Int(id.wrapping_mul(0x1234_5678_9abc_def1));
    // The first partition ends after a third of the rows.
    assert_eq!(facts(&|id| Scalar::Int(id - i64::from(id == ROWS / 3))), (true, false, true));
    assert_eq!(facts(&|id| Scalar::Int(if id == ROWS / 3 { -1 } else { id })), (false, true, true));
    assert_eq!(facts(&|id| Scalar::Int(id % (ROWS - 1))), (false, false, true));
    assert_eq!(facts(&|id| if id < 2 { Scalar::Null } else { Scalar::Int(id) }), (false, true, false));
    assert_eq!(facts(&scattered), (false, true, true));
    assert_eq!(facts(&|id| scattered(id % (ROWS - 1))), (false, false, true));
}

#[test]
fn the_two_zeros_are_not_unique() {
    assert!(
        !cache(&schema(&[DataType::Double]), &[vec![Scalar::Float(0.0)], vec![Scalar::Float(-0.0)]])
            .statistics(0)
            .unique
    );
}
