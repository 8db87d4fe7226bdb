//! A host's function of many rows at once.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Datum, Dictionary, Error, Field, Repr, Result, Scalar, Schema, SimdLevel, bail};
use sinter_functions::Function;
use sinter_functions::emit::Tabulated;

use super::export::record_batch;
use super::lent::Lent;
use super::{to_array, to_arrow_schema};
use crate::cursor::Cells;
use crate::{ColumnBuilder, MemoryTable, unsafe_rows};

/// Few enough that a block of rows and its objects stay in the cache.
const ROWS_PER_BLOCK: usize = 1024;

type OfArrow = dyn Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync;
type OfRows = dyn Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync;

pub struct BatchFunction {
    parameters: Schema,
    pub(super) result: Field,
    body: Body,
    /// Whether nothing shows how often it is called, or on what.
    is_pure: bool,
}

enum Body {
    Arrow(SchemaRef, Box<OfArrow>),
    Rows(Box<OfRows>),
    Guarded(Arc<BatchFunction>),
}

pub(super) enum Argument<'a> {
    Cells(Cells<'a>),
    Array(ArrayRef),
}

impl<'a> Argument<'a> {
    fn cells(&self) -> Cells<'a> {
        let Self::Cells(cells) = self else { unreachable!("an array that is not taken") };
        *cells
    }
}

impl BatchFunction {
    /// `body` returns a value for each row.
    pub fn of_arrow(
        parameters: Schema,
        result: Field,
        body: impl Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { body: Body::Arrow(to_arrow_schema(&parameters), Box::new(body)), parameters, result, is_pure: false }
    }

    /// `body` takes a block of [`unsafe_rows`], and returns one that has a row of one field for each.
    pub fn of_rows(
        parameters: Schema,
        result: Field,
        body: impl Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        Self { parameters, result, body: Body::Rows(Box::new(body)), is_pure: false }
    }

    /// A pure function of one string may be called for each entry of a dictionary, in place of each row.
    pub fn pure(self, is_pure: bool) -> Self {
        Self { is_pure, ..self }
    }

    /// Takes a boolean first, and is NULL without a call in the rows where that is not true.
    pub fn guarded(self: Arc<Self>) -> Self {
        let parameters = [Field::new("", DataType::Boolean, true)].into_iter().chain(self.parameters.iter().cloned());
        let result = Field { nullable: true, ..self.result.clone() };
        Self { parameters: parameters.collect(), result, is_pure: false, body: Body::Guarded(self) }
    }

    pub fn is_guarded(&self) -> bool {
        matches!(self.body, Body::Guarded(_))
    }

    /// The executor calls it on whole batches where it can, and elsewhere on one row at a time.
    pub fn into_function(self) -> Function {
        let body = Arc::new(self);
        let own = Arc::clone(&body);
        let on_row = Function::native("udf", move |arena, arguments| {
            let row = arguments.iter().map(|value| value.to_scalar()).collect();
            Ok(match Error::catch(|| own.call_on_scalars(&[row]))?.swap_remove(0) {
                Scalar::Null => Datum::Null,
                Scalar::Int(value) => Datum::Int(value),
                Scalar::Decimal(value) => Datum::Decimal(value),
                Scalar::Float(value) => Datum::Float(value),
                Scalar::Bytes(bytes) => Datum::Bytes(arena.alloc_slice_copy(&bytes)),
            })
        });
        on_row.sees_nulls().batched(body)
    }

    /// Whether an argument that is this array already may be given as it is.
    pub(super) fn takes(&self, position: usize, array: &ArrayRef) -> bool {
        matches!(&self.body, Body::Arrow(schema, _) if schema.field(position).data_type() == array.data_type())
    }

    pub(super) fn call(
        &self,
        rows: usize,
        arguments: &[Argument<'_>],
        simd: SimdLevel,
        budget: &Budget,
    ) -> Result<Lent> {
        let (count, result) = match &self.body {
            Body::Arrow(schema, body) => {
                let array =
                    |((argument, field), arrow): ((&Argument<'_>, &Field), &Arc<arrow_schema::Field>)| match argument {
                        Argument::Cells(cells) => to_array(*cells, &field.data_type, arrow.data_type()),
                        Argument::Array(array) => Ok(array.clone()),
                    };
                let arrays = arguments.iter().zip(self.parameters.iter()).zip(schema.fields()).map(array);
                let values = body(&record_batch(rows, schema, arrays)?)?;
                (values.len(), Lent::unmeasured(&values, &self.result, simd, budget)?)
            }
            Body::Rows(body) => {
                let call = |start: usize| {
                    let own = start..rows.min(start + ROWS_PER_BLOCK);
                    let columns: Vec<_> =
                        arguments.iter().map(|argument| argument.cells().slice(own.clone())).collect();
                    body(&unsafe_rows::encode_cells(own.len(), &columns, &self.parameters))
                };
                let replies = (0..rows).step_by(ROWS_PER_BLOCK).map(call).collect::<Result<_>>()?;
                let (count, values) = unsafe_rows::only_column(replies, &self.result, budget)?;
                (count, Lent::of_column(values))
            }
            Body::Guarded(inner) => return inner.call_where(arguments[0].cells(), &arguments[1..], simd, budget),
        };
        if count != rows {
            bail!("RESULT_ROWS_MISMATCH", "`{}` gave {count} values for {rows} rows.", self.result.name);
        }
        Ok(result)
    }

    fn call_where(
        &self,
        guard: Cells<'_>,
        arguments: &[Argument<'_>],
        simd: SimdLevel,
        budget: &Budget,
    ) -> Result<Lent> {
        let (verdicts, mut all) =
            (guard.datums(Repr::Int), ColumnBuilder::with_capacity(&self.result.data_type, guard.rows(), budget)?);
        let reached: Vec<u32> =
            (0..).zip(verdicts).filter(|(_, is)| *is == Datum::from(true)).map(|(row, _)| row).collect();
        if !reached.is_empty() {
            let room =
                |argument: &Argument<'_>| Buffer::new(budget, reached.len() * argument.cells().format().cell().width);
            let mut rooms = arguments.iter().map(room).collect::<Result<Vec<_>>>()?;
            let gathered =
                arguments.iter().zip(&mut rooms).map(|(all, room)| Argument::Cells(all.cells().gather(&reached, room)));
            let results = self.call(reached.len(), &gathered.collect::<Vec<_>>(), simd, budget)?;
            results.with_values(reached.len(), self.result.data_type.repr(), budget, |values| {
                reached.iter().zip(values).try_for_each(|(row, value)| {
                    (all.rows()..*row as usize).try_for_each(|_| all.push(Datum::Null))?;
                    all.push(value)
                })
            })??;
        }
        (all.rows()..guard.rows()).try_for_each(|_| all.push(Datum::Null))?;
        all.finish().map(Lent::of_column)
    }

    /// There may be up to a batch of rows.
    fn call_on_scalars(&self, rows: &[Vec<Scalar>]) -> Result<Vec<Scalar>> {
        let budget = &Budget::unlimited();
        let table = MemoryTable::from_rows(self.parameters.clone(), rows, budget)?;
        let columns = table.batches()[0].columns.iter().map(|column| Argument::Cells(Cells::of(column, rows.len())));
        let results = self.call(rows.len(), &columns.collect::<Vec<_>>(), SimdLevel::Portable, budget)?;
        results.with_values(rows.len(), self.result.data_type.repr(), budget, |values| {
            values.into_iter().map(Datum::to_scalar).collect()
        })
    }

    /// `None` unless that pays over `rows`, or if any entry fails: it may be one that no row has.
    pub(super) fn tabulate(&self, dictionary: &Dictionary, nullable: bool, rows: u64) -> Option<Tabulated> {
        (self.is_pure && Tabulated::pays(dictionary.len() as u128, rows)).then_some(())?;
        let first = if nullable { Datum::Null } else { Datum::Bytes(dictionary.iter().next()?) };
        let entries = std::iter::once(first).chain(dictionary.iter().map(Datum::Bytes));
        let entries: Vec<_> = entries.map(|entry| vec![entry.to_scalar()]).collect();
        let results = entries.chunks(BATCH_ROWS).map(|entries| self.call_on_scalars(entries).ok());
        Some(Tabulated(results.collect::<Option<Vec<_>>>()?.concat()))
    }
}
