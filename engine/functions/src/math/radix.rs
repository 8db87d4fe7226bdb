//! Integers in other bases.

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Result, bail};

use crate::registry::Call;
use crate::{Expr, Function};

#[inline]
fn digits_in(arena: &Bump, mut value: u64, base: u64, negative: bool) -> Datum<'_> {
    let (mut text, mut start) = ([b'-'; 65], 65);
    while value > 0 || start == text.len() {
        start -= 1;
        text[start] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(value % base) as usize];
        value /= base;
    }
    Datum::Bytes(arena.alloc_slice_copy(&text[start - usize::from(negative)..]))
}

pub(super) fn binary(call: Call<'_>) -> Result<Expr> {
    let function = Function::native("bin", |arena, args| Ok(digits_in(arena, args[0].int() as u64, 2, false)));
    Ok(function.total().apply(call.args_as(&[T::Long])?, T::String))
}

/// Reads digits up to the first that the base lacks, as 64 bits without a sign.
pub(super) fn convert(call: Call<'_>) -> Result<Expr> {
    let ansi = call.ansi();
    let function = Function::native("conv", move |arena, args| {
        let (text, from, to) = (args[0].bytes(), args[1].int(), args[2].int());
        let text = &text[text.iter().take_while(|byte| **byte == b' ').count()..];
        if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
            return Ok(Datum::Null);
        }
        let negative = text[0] == b'-';
        let mut digits =
            text[usize::from(negative)..].iter().map_while(|digit| char::from(*digit).to_digit(from as u32));
        let value =
            match digits.try_fold(0u64, |value, digit| value.checked_mul(from as u64)?.checked_add(digit.into())) {
                None if ansi => bail!("ARITHMETIC_OVERFLOW", "The digits given to `conv` overflow 64 bits."),
                value => value.unwrap_or(u64::MAX) as i64,
            };
        Ok(match (negative, to > 0) {
            (true, true) => digits_in(arena, if value < 0 { u64::MAX } else { -value as u64 }, to as u64, false),
            (false, true) => digits_in(arena, value as u64, to as u64, false),
            _ => digits_in(arena, value.unsigned_abs(), to.unsigned_abs(), negative || value < 0),
        })
    });
    Ok(function.can_fail(ansi).apply(call.args_as(&[T::String, T::Int])?, T::String))
}
