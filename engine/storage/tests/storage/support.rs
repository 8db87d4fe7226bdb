//! Seeded rows, and reading a table back as a kernel would.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use sinter_core::memory::Budget;
use sinter_core::nested::{map_in, write_array, write_struct};
use sinter_core::table::{Layout, NULL_OFFSET_FLAG, Scan, ScanRequest, Table};
use sinter_core::{DataType, Datum, Field, Parallel, Range, Repr, Result, Scalar, Schema, Settings, SimdLevel};
use sinter_rdd::BlockManager;
use sinter_storage::{CachedTable, Context, MemoryTable, Source};

pub type Rows = Vec<Vec<Scalar>>;

pub fn cached(table: Arc<dyn Table>) -> CachedTable {
    CachedTable::build(table, &BlockManager::new(context().budget.clone()), &context()).unwrap()
}

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 27
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() >> 8) as usize % limit
    }

    /// One of `distinct` values, or NULL `null_percent` times in a hundred.
    pub fn value(&mut self, data_type: &DataType, distinct: usize, null_percent: usize) -> Scalar {
        if self.below(100) < null_percent {
            return Scalar::Null;
        }
        let (number, mut bytes) = (self.below(distinct), Vec::new());
        let mut values =
            |data_type, count, nulls| (0..count).map(|_| self.value(data_type, distinct, nulls)).collect::<Vec<_>>();
        match (data_type, data_type.range()) {
            (DataType::Date | DataType::Timestamp | DataType::TimestampNtz, _) => {
                return Scalar::Int(number as i64 % 99_991 - 999);
            }
            (_, Some(range)) => {
                // Many values reach both ends of the type.
                let spread = if distinct > 1000 { (range.count() - 1) / (distinct as u128 - 1) } else { 1 };
                let value = range.min.wrapping_add_unsigned(number as u128 * spread.max(1) % range.count());
                return if data_type.repr() == Repr::Decimal {
                    Scalar::Decimal(value)
                } else {
                    Scalar::Int(value as i64)
                };
            }
            (DataType::Float | DataType::Double, _) => return Scalar::Float(number as f64 / 4.0 - 2.0),
            (DataType::Array(element, _), _) => {
                write_array(&mut bytes, element, datums(&values(element, number % 4, null_percent)))
            }
            (DataType::Map(key, value, _), _) => {
                let (keys, entries) = (values(key, number % 2, 0), values(value, number % 2, null_percent));
                bytes.extend(map_in(&bumpalo::Bump::new(), key, datums(&keys), value, datums(&entries)))
            }
            (DataType::Struct(fields), _) => {
                let parts: Vec<_> = fields.iter().flat_map(|field| values(&field.data_type, 1, null_percent)).collect();
                write_struct(&mut bytes, fields, &datums(&parts))
            }
            _ => bytes = format!("{number}{}", ["", "é", ", \"quoted\" and of some length"][number % 3]).into(),
        }
        Scalar::Bytes(bytes.into())
    }

    pub fn rows(&mut self, schema: &Schema, count: usize, distinct: usize, null_percent: usize) -> Rows {
        (0..count)
            .map(|_| schema.iter().map(|field| self.value(&field.data_type, distinct, null_percent)).collect())
            .collect()
    }
}

fn datums(values: &[Scalar]) -> Vec<Datum<'_>> {
    values.iter().map(Scalar::datum).collect()
}

pub fn schema(types: &[DataType]) -> Schema {
    types
        .iter()
        .enumerate()
        .map(|(index, data_type)| Field::new(format!("c{index}"), data_type.clone(), true))
        .collect()
}

pub fn flat_types() -> Vec<DataType> {
    use DataType::*;
    vec![
        Boolean,
        Byte,
        Short,
        Int,
        Long,
        Float,
        Double,
        Decimal(7, 2),
        Decimal(18, 3),
        Decimal(38, 10),
        String,
        Binary,
        Date,
        Timestamp,
        TimestampNtz,
    ]
}

pub fn nested_types() -> Vec<DataType> {
    let record = DataType::Struct(schema(&[DataType::Decimal(30, 1), DataType::array(DataType::String, true)]));
    let grid = DataType::array(DataType::array(DataType::Int, true), true);
    vec![grid, DataType::map(DataType::String, record.clone(), true), record]
}

/// Hands tasks to two workers in turn.
struct Alternating;

impl Parallel for Alternating {
    fn workers(&self) -> usize {
        2
    }

    fn run(&self, count: usize, task: &(dyn Fn(usize, usize) -> Result<()> + Sync)) -> Result<()> {
        (0..count).try_for_each(|index| task(index, index % 2))
    }
}

pub fn context() -> Context<'static> {
    static SHARED: LazyLock<(Settings, Budget)> = LazyLock::new(|| (Settings::default(), Budget::new(1 << 30)));
    Context { settings: &SHARED.0, budget: &SHARED.1, parallel: &Alternating }
}

pub fn in_memory(schema: &Schema, rows: &[Vec<Scalar>]) -> Arc<MemoryTable> {
    Arc::new(MemoryTable::from_rows(schema.clone(), rows, context().budget).unwrap())
}

pub fn open(format: &str, path: &Path, options: &[(&str, &str)], schema: Option<&Schema>) -> Result<Arc<dyn Table>> {
    let (paths, options) = (vec![path.display().to_string()], options.iter().copied().collect());
    sinter_storage::open(&Source { format: format.into(), paths, options, schema: schema.cloned() }, &context())
}

pub fn scan(table: &Arc<dyn Table>, simd: SimdLevel) -> Result<Arc<dyn Scan>> {
    let (columns, Context { budget, parallel, .. }) = ((0..table.schema().len()).collect::<Vec<_>>(), context());
    table.clone().scan(&ScanRequest { columns: &columns, trust_statistics: true, budget, simd, parallel })
}

pub fn read(table: &Arc<dyn Table>) -> Result<Rows> {
    read_some(table, SimdLevel::Avx512, |_| true)
}

/// Reads the rows whose number passes `is_wanted`. Each cell must obey its format, and ends up within its bounds.
pub fn read_some(table: &Arc<dyn Table>, simd: SimdLevel, is_wanted: impl Fn(usize) -> bool) -> Result<Rows> {
    let scan = scan(table, simd)?;
    let (mut reader, mut rows, mut first) = (scan.clone().reader()?, Rows::new(), 0);
    for morsel in scan.partitions().into_iter().flatten() {
        reader.open(morsel)?;
        while let count @ 1.. = reader.advance()? {
            let wanted: Vec<u16> = (0..count as u16).filter(|row| is_wanted(first + usize::from(*row))).collect();
            let start = rows.len();
            rows.resize(start + wanted.len(), Vec::new());
            for (index, column) in scan.columns().iter().enumerate().filter(|_| !wanted.is_empty()) {
                let (data, width) =
                    (reader.column(index, (wanted.len() < count).then_some(&wanted))?, column.format.cell().width);
                for (row, values) in wanted.iter().map(|row| usize::from(*row)).zip(&mut rows[start..]) {
                    // SAFETY: the reader keeps a cell or an offset for each wanted row, and what they point to.
                    let value = unsafe {
                        if column.layout == Layout::Offsets {
                            let [start, end] = *data.cells.cast::<u32>().add(row).cast::<[u32; 2]>();
                            let start = start & !NULL_OFFSET_FLAG;
                            let bytes =
                                || std::slice::from_raw_parts(data.heap.add(start as usize), (end - start) as usize);
                            if end & NULL_OFFSET_FLAG == 0 { Datum::Bytes(bytes()) } else { Datum::Null }
                        } else {
                            let cell = std::slice::from_raw_parts(data.cells.add(row * width), width);
                            column.format.read(cell, table.schema()[index].data_type.repr())
                        }
                    };
                    if let Datum::Int(_) | Datum::Decimal(_) = value {
                        assert!(column.format.range().unwrap().contains(value.exact()));
                        let is_trusted = !table.describe().contains("damaged");
                        assert!(
                            !is_trusted || scan.bounds(morsel, index).unwrap_or(Range::ALL).contains(value.exact())
                        );
                    }
                    values.push(value.to_scalar());
                }
            }
            first += count;
        }
    }
    assert!(first as u64 <= scan.max_rows());
    Ok(rows)
}

/// Names the first row that differs.
#[track_caller]
pub fn assert_rows(found: &[Vec<Scalar>], expected: &[Vec<Scalar>]) {
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "row {row}");
    }
    assert_eq!(found.len(), expected.len());
}
