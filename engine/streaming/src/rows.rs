//! Between the executor's batches and the single rows that state is made of.

use sinter_core::memory::Budget;
use sinter_core::nested::{Struct, write_sort_key, write_struct};
use sinter_core::{Batch, DataType, Datum, Field, Result, Schema};
use sinter_storage::{ColumnBuilder, MemoryTable};

const ROWS_PER_BATCH: usize = 1 << 16;

/// Builds a table row by row.
pub(crate) struct TableBuilder {
    schema: Schema,
    budget: Budget,
    /// Empty between batches.
    columns: Vec<ColumnBuilder>,
    rows: usize,
    batches: Vec<Batch>,
}

impl TableBuilder {
    pub fn new(schema: &Schema, budget: &Budget) -> Self {
        Self { schema: schema.clone(), budget: budget.clone(), columns: Vec::new(), rows: 0, batches: Vec::new() }
    }

    /// Takes a value for each column, and ignores any more.
    pub fn push<'a>(&mut self, values: impl IntoIterator<Item = Datum<'a>>) -> Result<()> {
        if self.rows == 0 {
            let columns = self.schema.iter().map(|field| ColumnBuilder::new(&field.data_type, &self.budget));
            self.columns = columns.collect::<Result<_>>()?;
        }
        self.columns.iter_mut().zip(values).try_for_each(|(column, value)| column.push(value))?;
        self.rows += 1;
        if self.rows == ROWS_PER_BATCH { self.seal() } else { Ok(()) }
    }

    /// `row` is an UnsafeRow of the table's schema.
    pub fn push_row(&mut self, row: &[u8]) -> Result<()> {
        let schema = self.schema.clone();
        self.push(Struct::new(row, &schema).iter())
    }

    fn seal(&mut self) -> Result<()> {
        if self.rows > 0 {
            let columns = self.columns.drain(..).map(ColumnBuilder::finish).collect::<Result<_>>()?;
            self.batches.push(Batch { rows: std::mem::take(&mut self.rows), columns });
        }
        Ok(())
    }

    pub fn into_batches(mut self) -> Result<Vec<Batch>> {
        self.seal().map(|()| self.batches)
    }

    pub fn finish(self) -> Result<MemoryTable> {
        let schema = self.schema.clone();
        Ok(MemoryTable::new(schema, self.into_batches()?).with_widest_formats())
    }
}

pub(crate) fn for_each_row<'a>(
    batches: &'a [Batch],
    fields: &[Field],
    mut visit: impl FnMut(&[Datum<'a>]) -> Result<()>,
) -> Result<()> {
    batches.iter().try_for_each(|batch| batch.for_each_row(0..batch.rows, fields, &mut visit))
}

pub(crate) fn row_count(batches: &[Batch]) -> u64 {
    batches.iter().map(|batch| batch.rows as u64).sum()
}

pub(crate) fn encode_row(fields: &[Field], values: &[Datum<'_>]) -> Vec<u8> {
    let mut row = Vec::new();
    write_struct(&mut row, fields, values);
    row
}

/// Appends bytes that are equal for equal values, and that are no prefix of those for other values.
pub(crate) fn write_key(key: &mut Vec<u8>, fields: &[Field], values: &[Datum<'_>]) {
    fields.iter().zip(values).for_each(|(field, value)| write_sort_key(key, *value, &field.data_type));
}

/// In microseconds. A window's is its end.
pub(crate) fn event_time(value: Datum<'_>, data_type: &DataType) -> Option<i64> {
    match (value, data_type) {
        (Datum::Bytes(window), DataType::Struct(bounds)) => {
            event_time(Struct::new(window, bounds).get(1), &bounds[1].data_type)
        }
        (Datum::Int(micros), _) => Some(micros),
        _ => None,
    }
}

/// Such as `(string, bigint)`.
pub(crate) fn describe_types(fields: &[Field]) -> String {
    format!("({})", fields.iter().map(|field| field.data_type.to_string()).collect::<Vec<_>>().join(", "))
}
