//! What becomes of a row that an operation has no result for.

use bumpalo::Bump;
use sinter_core::{Datum, Error, Repr};
use sinter_jit::Bool;

use crate::emit::{Emitter, Value};
use crate::{Context, Function};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// An error.
    Ansi,
    /// NULL, or for integers the low bits.
    Legacy,
    /// NULL.
    Try,
}

impl Mode {
    pub fn of(context: &Context) -> Self {
        if context.settings.ansi { Self::Ansi } else { Self::Legacy }
    }

    /// `Try` for a function whose name begins with `try_`.
    pub fn of_call(call: &crate::registry::Call<'_>) -> Self {
        if call.name.starts_with("try_") { Self::Try } else { Self::of(call.context) }
    }

    /// For operations that are checked outside ANSI mode too.
    pub fn strict(self) -> Self {
        if self == Self::Legacy { Self::Ansi } else { self }
    }

    /// `result`, unless `invalid` holds. The error is given the values of `args`.
    pub fn check(
        self,
        e: &mut Emitter,
        result: impl Into<Value>,
        invalid: Bool,
        args: &[(Value, Repr)],
        error: impl Fn(&[Datum<'_>]) -> Error + Send + Sync + 'static,
    ) -> Value {
        let mut result: Value = result.into();
        if self == Self::Ansi {
            e.fail_if(invalid, args, error);
        } else {
            result.is_null = e.or(result.is_null, invalid);
        }
        result
    }

    /// Declares how a function ends whose body [checks](Self::check) something that `may_be_invalid`.
    pub fn declare(self, function: Function, may_be_invalid: bool) -> Function {
        let fails = self == Self::Ansi;
        function.can_fail(may_be_invalid && fails).may_be_null(may_be_invalid && !fails)
    }

    /// A native function whose `body` gives `None` for an invalid row, which `error` then describes.
    pub fn native(
        self,
        name: &'static str,
        body: impl for<'a> Fn(&'a Bump, &[Datum<'a>]) -> Option<Datum<'a>> + Send + Sync + 'static,
        error: impl Fn(&[Datum<'_>]) -> Error + Send + Sync + 'static,
    ) -> Function {
        let function = Function::native(name, move |arena, args| match body(arena, args) {
            Some(result) => Ok(result),
            None if self == Self::Ansi => Err(error(args)),
            None => Ok(Datum::Null),
        });
        self.declare(function, true)
    }
}
