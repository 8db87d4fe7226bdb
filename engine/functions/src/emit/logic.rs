//! `AND`, `OR`, `CASE` and `COALESCE`.

use std::sync::Arc;

use sinter_core::{DataType, Dictionary, Scalar};
use sinter_jit::Bool;

use super::{Data, Emitter, Value};
use crate::Expr;

impl Emitter {
    /// `decisive` is the value that settles the answer: false for `AND`, true for `OR`.
    pub(super) fn connective(&mut self, operands: &[Expr], decisive: bool) -> Value {
        let (mut open, mut saw_null) = (Bool::TRUE, Bool::FALSE);
        for operand in operands {
            let value = self.evaluate_if(open, operand);
            let neutral = if decisive { self.not(value.bool()) } else { value.bool() };
            let stays_open = self.select(value.is_null, Bool::TRUE, neutral);
            open = self.and(open, stays_open);
            saw_null = self.or(saw_null, value.is_null);
            if open.known() == Some(false) {
                break;
            }
        }
        let result = if decisive { self.not(open) } else { open };
        Value::from(result).or_null(self.and(open, saw_null))
    }

    pub(super) fn case(&mut self, args: &[Expr], data_type: &DataType) -> Value {
        let dictionary = self.dictionary_of_literals(args.chunks(2).map(|branch| &branch[branch.len() - 1]), data_type);
        let (mut open, mut result) = (Bool::TRUE, Value::null(data_type.repr()));
        let mut is_first = true;
        for branch in args.chunks(2) {
            let holds = match branch {
                [condition, _] => {
                    let verdict = self.evaluate_if(open, condition);
                    self.is_true(&verdict)
                }
                _ => Bool::TRUE,
            };
            let taken = self.and(open, holds);
            if taken.known() == Some(false) {
                continue;
            }
            let mut value = self.evaluate_if(taken, &branch[branch.len() - 1]);
            if let (Some(dictionary), false) = (&dictionary, value.is_always_null()) {
                value.data = Data::Coded(self.recoded(&value, dictionary), Arc::clone(dictionary));
            }
            result = if std::mem::take(&mut is_first) { value } else { self.choose(open, &value, &result) };
            open = self.and_not(open, holds);
        }
        result
    }

    /// Strings that are all literals stay codes, which group and compare faster than bytes.
    fn dictionary_of_literals<'a>(
        &self,
        results: impl Iterator<Item = &'a Expr>,
        data_type: &DataType,
    ) -> Option<Arc<Dictionary>> {
        if *data_type != DataType::String || !self.fold_constants {
            return None;
        }
        let literals: Vec<&Scalar> = results.map(Expr::as_literal).collect::<Option<_>>()?;
        let dictionary =
            Dictionary::new(literals.iter().filter(|value| !value.is_null()).map(|value| value.datum().bytes()));
        (!dictionary.is_empty()).then(|| Arc::new(dictionary))
    }

    pub(super) fn coalesce(&mut self, args: &[Expr], data_type: &DataType) -> Value {
        let mut result = Value::null(data_type.repr());
        for arg in args {
            if !result.is_nullable() {
                break;
            }
            let value = self.evaluate_if(result.is_null, arg);
            let is_null = self.and(result.is_null, value.is_null);
            result = Value { is_null, ..self.choose(result.is_null, &value, &result) };
        }
        result
    }
}
