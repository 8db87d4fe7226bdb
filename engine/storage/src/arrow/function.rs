//! A host's function of many rows at once.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use sinter_core::memory::Budget;
use sinter_core::table::Layout;
use sinter_core::{Datum, Field, Result, Scalar, Schema, SimdLevel, bail};

use super::export::record_batch;
use super::lent::Lent;
use super::{to_array, to_arrow_schema};
use crate::cursor::Cells;
use crate::{ColumnBuilder, MemoryTable};

type OfArrow = dyn Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync;
type OfValues = dyn Fn(usize, &[Vec<Datum<'_>>], &mut ColumnBuilder) -> Result<()> + Send + Sync;

pub struct BatchFunction {
    parameters: Schema,
    pub(super) result: Field,
    body: Body,
}

enum Body {
    Arrow(SchemaRef, Box<OfArrow>),
    Values(Box<OfValues>),
}

pub(super) enum Argument<'a> {
    Cells(Cells<'a>),
    Array(ArrayRef),
}

impl BatchFunction {
    /// `body` returns a value for each row.
    pub fn of_arrow(
        parameters: Schema,
        result: Field,
        body: impl Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { body: Body::Arrow(to_arrow_schema(&parameters), Box::new(body)), parameters, result }
    }

    /// `body` is given the number of rows and each argument's values, and pushes a value for each row.
    pub fn of_values(
        parameters: Schema,
        result: Field,
        body: impl Fn(usize, &[Vec<Datum<'_>>], &mut ColumnBuilder) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { parameters, result, body: Body::Values(Box::new(body)) }
    }

    /// Whether an argument that is this array already may be given as it is.
    pub(super) fn takes(&self, position: usize, array: &ArrayRef) -> bool {
        matches!(&self.body, Body::Arrow(schema, _) if schema.field(position).data_type() == array.data_type())
    }

    pub(super) fn call(
        &self,
        rows: usize,
        arguments: Vec<Argument<'_>>,
        simd: SimdLevel,
        budget: &Budget,
    ) -> Result<Lent> {
        let arguments = arguments.into_iter().zip(self.parameters.iter());
        let (count, result) = match &self.body {
            Body::Arrow(schema, body) => {
                let arrays = arguments.zip(schema.fields()).map(|((argument, field), arrow)| match argument {
                    Argument::Cells(cells) => to_array(cells, &field.data_type, arrow.data_type()),
                    Argument::Array(array) => Ok(array),
                });
                let values = body(&record_batch(rows, schema, arrays)?)?;
                (values.len(), Lent::new(&values, &self.result, Layout::Cells, simd, budget)?)
            }
            Body::Values(body) => {
                let columns = arguments.map(|(argument, field): (_, &Field)| match argument {
                    Argument::Cells(cells) => cells.datums(field.data_type.repr()),
                    Argument::Array(_) => unreachable!("an array that is not taken"),
                });
                let mut values = ColumnBuilder::with_capacity(&self.result.data_type, rows, budget)?;
                body(rows, &columns.collect::<Vec<_>>(), &mut values)?;
                (values.rows(), Lent::of_column(values.finish()?))
            }
        };
        if count != rows {
            bail!("RESULT_ROWS_MISMATCH", "`{}` gave {count} values for {rows} rows.", self.result.name);
        }
        Ok(result)
    }

    /// For where there is no batch to be had.
    pub fn call_on_row(&self, arguments: &[Datum<'_>]) -> Result<Scalar> {
        let (row, budget) = (arguments.iter().map(|value| value.to_scalar()).collect(), Budget::unlimited());
        let table = MemoryTable::from_rows(self.parameters.clone(), &[row], &budget)?;
        let cells: Vec<_> =
            table.batches()[0].columns.iter().map(|column| Argument::Cells(Cells::of(column, 1))).collect();
        self.call(1, cells, SimdLevel::Portable, &budget)?.first(&self.result.data_type, &budget)
    }
}
