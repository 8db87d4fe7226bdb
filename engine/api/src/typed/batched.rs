//! Functions of the user's own that take many rows at once.

use std::sync::Arc;

use sinter_core::{Datum, Error, Scalar};
use sinter_functions::Function;
use sinter_storage::arrow::BatchFunction;

/// The executor calls it on whole batches where every row reaches it, and elsewhere on one row at a time.
pub fn batched_function(name: &'static str, body: BatchFunction) -> Function {
    let body = Arc::new(body);
    let own = Arc::clone(&body);
    let on_row = Function::native(name, move |arena, arguments| {
        Ok(match Error::catch(|| own.call_on_row(arguments))? {
            Scalar::Null => Datum::Null,
            Scalar::Int(value) => Datum::Int(value),
            Scalar::Decimal(value) => Datum::Decimal(value),
            Scalar::Float(value) => Datum::Float(value),
            Scalar::Bytes(bytes) => Datum::Bytes(arena.alloc_slice_copy(&bytes)),
        })
    });
    on_row.sees_nulls().batched(body)
}
