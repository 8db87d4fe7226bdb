//! Java functions in queries. Each takes a block of rows of its arguments, and gives a block of rows of its results.

use std::sync::Arc;

use engine::host;
use sinter_catalyst::analyzer::UserFunction;
use sinter_core::nested::Struct;
use sinter_core::{DataType, Field, Result, Schema};
use sinter_functions::{Context, Expr};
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
    aggregates: bool,
    binder: Global,
}

pub fn read(args: &mut Reader<'_>) -> Result<Arc<dyn UserFunction>> {
    args.tuple(|parts| -> Result<Arc<dyn UserFunction>> {
        let (label, result) = (parts.name()?, Field::new("", parts.data_type()?, parts.flag()?));
        let (is_deterministic, aggregates, binder) = (parts.flag()?, parts.flag()?, parts.object()?);
        Ok(Arc::new(JavaFunction { label, result, is_deterministic, aggregates, binder }))
    })
}

impl UserFunction for JavaFunction {
    fn aggregates(&self) -> bool {
        self.aggregates
    }

    fn apply(&self, _: &Context, args: Vec<Expr>) -> Result<Expr> {
        let parameters: Schema = args.iter().map(|arg| Field::new("", arg.data_type().clone(), true)).collect();
        let types = DataType::Struct(parameters.clone()).encoded();
        let body = self.binder.call(Action::Bind, Some(&types))?.ok_or_else(malformed)?;
        let (results, fields) = ([self.result.clone()], parameters.clone());
        let batched = BatchFunction::of_values(parameters, self.result.clone(), move |rows, columns, out| {
            let mut block = Vec::new();
            for start in (0..rows).step_by(ROWS_PER_CALL) {
                write_rows(&mut block, &fields, columns, start..rows.min(start + ROWS_PER_CALL));
                let reply = body.call_for_bytes(Action::Apply, Some(&block))?;
                each_row(&reply).try_for_each(|row| out.push(Struct::new(row, &results).get(0)))?;
            }
            Ok(())
        });
        let function = host::batched_function("udf", batched);
        let function = function.detail(&self.label).may_be_null(self.result.nullable);
        let function = if self.is_deterministic { function } else { function.nondeterministic() };
        Ok(function.apply(args, self.result.data_type.clone()))
    }
}
