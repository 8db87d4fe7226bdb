//! Java functions in queries. Each takes a block of rows of its arguments, and gives a block of rows of its results.

use std::sync::Arc;

use engine::host;
use sinter_catalyst::analyzer::UserFunction;
use sinter_core::nested::Struct;
use sinter_core::{DataType, Datum, Field, HashMap, Result, Schema};
use sinter_functions::{Context, Expr};
use sinter_storage::ColumnBuilder;
use sinter_storage::arrow::BatchFunction;

use super::rows::{each_row, write_rows};
use super::vm::{Action, Global};
use super::wire::{Reader, Write, malformed};

/// Few enough that a block and its objects stay in the cache.
const ROWS_PER_CALL: usize = 1024;

struct JavaFunction {
    /// Tells this function from others.
    label: Arc<str>,
    result: Field,
    is_deterministic: bool,
    /// Whether it captures nothing, such as an accumulator, that would show how often it is called.
    is_stateless: bool,
    aggregates: bool,
    binder: Global,
}

pub fn read(args: &mut Reader<'_>) -> Result<Arc<dyn UserFunction>> {
    args.tuple(|parts| -> Result<Arc<dyn UserFunction>> {
        let (label, result) = (parts.name()?, Field::new("", parts.data_type()?, parts.flag()?));
        let (is_deterministic, is_stateless) = (parts.flag()?, parts.flag()?);
        let (aggregates, binder) = (parts.flag()?, parts.object()?);
        Ok(Arc::new(JavaFunction { label, result, is_deterministic, is_stateless, aggregates, binder }))
    })
}

impl UserFunction for JavaFunction {
    fn aggregates(&self) -> bool {
        self.aggregates
    }

    fn apply(&self, _: &Context, args: Vec<Expr>) -> Result<Expr> {
        let parameters: Schema = args.iter().map(|arg| Field::new("", arg.data_type().clone(), true)).collect();
        let types = DataType::Struct(parameters.clone()).encoded();
        let callback = self.binder.call(Action::Bind, Some(&types))?.ok_or_else(malformed)?;
        let body = Body { callback, parameters: parameters.clone(), result: [self.result.clone()] };
        let shares = self.is_deterministic && self.is_stateless;
        let batched =
            BatchFunction::of_values(parameters, self.result.clone(), move |rows, columns, out| match columns {
                [texts] if shares && seem_to_share_bytes(texts) => body.call_for_each_entry(texts, out),
                _ => body.call(rows, columns, |reply| body.results(&reply).try_for_each(|value| out.push(value))),
            });
        let function = host::batched_function("udf", batched);
        let function = function.detail(&self.label).may_be_null(self.result.nullable);
        let function = if self.is_deterministic { function } else { function.nondeterministic() };
        Ok(function.apply(args, self.result.data_type.clone()))
    }
}

/// A function that has been told the types of its arguments.
struct Body {
    callback: Global,
    parameters: Schema,
    result: [Field; 1],
}

impl Body {
    fn call(&self, rows: usize, columns: &[Vec<Datum<'_>>], mut take: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let mut block = Vec::new();
        (0..rows).step_by(ROWS_PER_CALL).try_for_each(|start| {
            write_rows(&mut block, &self.parameters, columns, start..rows.min(start + ROWS_PER_CALL));
            take(self.callback.call_for_bytes(Action::Apply, Some(&block))?)
        })
    }

    fn results<'a>(&'a self, reply: &'a [u8]) -> impl Iterator<Item = Datum<'a>> {
        each_row(reply).map(|row| Struct::new(row, &self.result).get(0))
    }

    /// Calls the function once for all values that are the same entry of a dictionary.
    fn call_for_each_entry(&self, values: &[Datum<'_>], out: &mut ColumnBuilder) -> Result<()> {
        let (mut known, mut entries, mut replies) = (HashMap::default(), Vec::new(), Vec::new());
        known.reserve(values.len());
        let mut codes = Vec::with_capacity(values.len());
        for value in values {
            codes.push(*known.entry(place(value)).or_insert_with(|| {
                entries.push(*value);
                entries.len() - 1
            }));
        }
        self.call(entries.len(), &[entries], |reply| {
            replies.push(reply);
            Ok(())
        })?;
        let results: Vec<_> = replies.iter().flat_map(|reply| self.results(reply)).collect();
        codes.into_iter().try_for_each(|code| out.push(results[code]))
    }
}

/// The address and length of a value's bytes.
fn place(value: &Datum<'_>) -> Option<(usize, usize)> {
    if let Datum::Bytes(bytes) = value { Some((bytes.as_ptr().addr(), bytes.len())) } else { None }
}

/// Values with bytes of their own lie one after another, and those of a dictionary do not.
fn seem_to_share_bytes(values: &[Datum<'_>]) -> bool {
    values.len() >= ROWS_PER_CALL
        && !values.iter().rev().take(16).filter_map(place).is_sorted_by(|later, earlier| later > earlier)
}
