//! Java functions in queries. Each takes a block of rows of its arguments, and gives a block of rows of its results.

use std::sync::Arc;

use sinter_catalyst::analyzer::UserFunction;

use sinter_core::{DataType, Field, Result, Schema};
use sinter_functions::{Context, Expr};

use sinter_storage::arrow::BatchFunction;

use super::vm::{Action, Global};
use super::wire::{Reader, Write, malformed};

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
        let call = move |rows: &[u8]| callback.call_for_bytes(Action::Apply, Some(rows));
        let body = BatchFunction::of_rows(parameters, self.result.clone(), call);
        let function = body.pure(self.is_deterministic && self.is_stateless).into_function();
        let function = function.detail(&self.label).may_be_null(self.result.nullable);
        let function = if self.is_deterministic { function } else { function.nondeterministic() };
        Ok(function.apply(args, self.result.data_type.clone()))
    }
}
