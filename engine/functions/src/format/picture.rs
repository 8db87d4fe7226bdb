//! `to_number` and `to_char`, whose formats picture the number: `S$999,990.00`.

use sinter_core::{DataType as T, Datum, MAX_PRECISION, Result, bail};

use super::Numeral;
use crate::cast::parse::Scanner;
use crate::cast::written_in;
use crate::coercion::is_datetime;
use crate::registry::{Call, Definition, Expected};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["to_number"], 2..=2, "expr, fmt", "The decimal in a format such as `$9,999.00`.", to_number),
    Definition::scalar(&["try_to_number"], 2..=2, "expr, fmt", "As `to_number`, but NULL where that fails.", to_number),
    Definition::scalar(
        &["to_char", "to_varchar"],
        2..=2,
        "expr, format",
        "A number in a format of `to_number`, a date or time in a pattern, or bytes in `hex`, `base64` or `utf-8`.",
        to_char,
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `S`
    Either,
    /// `MI`
    Minus,
    /// `PR`
    Brackets,
}

#[derive(Default)]
struct Picture {
    /// Before the number and after it.
    signs: [Option<Sign>; 2],
    has_dollar: bool,
    /// The digits between commas: how many, and whether the first is `0`, which makes them compulsory.
    groups: Vec<(usize, bool)>,
    has_point: bool,
    scale: usize,
}

impl Picture {
    fn new(format: &str) -> Result<Self> {
        let upper = format.to_uppercase();
        let (mut text, mut picture) = (Scanner(upper.as_bytes()), Self::default());
        let sign = |text: &mut Scanner<'_>, choices: &[(&str, Sign)]| {
            let (name, sign) = choices.iter().find(|(name, _)| text.0.starts_with(name.as_bytes()))?;
            text.0 = &text.0[name.len()..];
            Some(*sign)
        };
        let signs = [("S", Sign::Either), ("MI", Sign::Minus), ("PR", Sign::Brackets)];
        picture.signs[0] = sign(&mut text, &signs[..2]);
        picture.has_dollar = text.eat(b'$');
        let whole = text.take_while(|byte| b"09,G".contains(byte));
        if !whole.is_empty() {
            picture.groups =
                whole.split(|byte| b",G".contains(byte)).map(|group| (group.len(), group.starts_with(b"0"))).collect();
        }
        picture.has_point = text.eat(b'.') || text.eat(b'D');
        picture.scale = text.take_while(|byte| b"09".contains(byte)).len();
        picture.signs[1] = sign(&mut text, &signs);
        if !text.is_done() || picture.signs[0].is_some() && picture.signs[0] == picture.signs[1] {
            bail!(
                "INVALID_FORMAT.UNEXPECTED_TOKEN",
                "The number format '{format}' has a character that is out of place."
            );
        }
        if picture.groups.iter().any(|(count, _)| *count == 0) {
            bail!(
                "INVALID_FORMAT.CONT_THOUSANDS_SEPS",
                "In the number format '{format}', a comma lacks a digit beside it."
            );
        }
        if picture.whole_digits() + picture.scale == 0 {
            bail!("INVALID_FORMAT.WRONG_NUM_DIGIT", "The number format '{format}' has no digit.");
        }
        Ok(picture)
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|(count, _)| count).sum()
    }

    fn parse(&self, text: &[u8]) -> Option<i128> {
        let mut text = Scanner(text);
        let is_minus = |text: &mut Scanner<'_>, sign| match sign {
            Some(Sign::Either) => text.sign() < 0,
            Some(Sign::Minus) => text.eat(b'-'),
            _ => false,
        };
        let is_bracketed = self.signs[1] == Some(Sign::Brackets) && text.eat(b'<');
        let mut is_negative = is_bracketed ^ is_minus(&mut text, self.signs[0]);
        (!self.has_dollar || text.eat(b'$')).then_some(())?;
        let is_member = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_whitespace() || *byte == b',';
        let count = |group: &[u8]| group.iter().filter(|byte| byte.is_ascii_digit()).count();
        let whole = if self.groups.is_empty() { &[] } else { text.take_while(is_member) };
        let mut given = whole.rsplit(|byte| *byte == b',').map(count);
        for (most, is_exact) in self.groups.iter().rev() {
            Some(given.next().unwrap_or(0)).filter(|found| found == most || found < most && !is_exact)?;
        }
        let has_point = self.has_point && text.eat(b'.');
        let fraction = if has_point { text.take_while(|byte| is_member(byte) && *byte != b',') } else { &[] };
        is_negative ^= is_minus(&mut text, self.signs[1]);
        let is_closed = !is_bracketed || text.eat(b'>');
        let has_digits = count(whole) + count(fraction) > 0;
        (is_closed && text.is_done() && has_digits && (whole.is_empty() || given.next().is_none())).then_some(())?;
        let zeros = std::iter::repeat_n(&b'0', self.scale.checked_sub(count(fraction))?);
        let digits = whole.iter().chain(fraction).chain(zeros).filter(|byte| byte.is_ascii_digit());
        let unscaled = digits.fold(0, |value, digit| value * 10 + i128::from(digit - b'0'));
        Some(if is_negative { -unscaled } else { unscaled })
    }

    fn write(&self, out: &mut Vec<u8>, numeral: &Numeral) {
        let overflows = numeral.whole_length() > self.whole_digits() || numeral.fraction_length() > self.scale;
        let sign = |sign| match (sign, numeral.is_negative) {
            (Sign::Brackets, true) => b'>',
            (_, true) => b'-',
            (Sign::Either, false) => b'+',
            _ => b' ',
        };
        let is_bracketed = self.signs[1] == Some(Sign::Brackets);
        out.extend((is_bracketed && numeral.is_negative).then_some(b'<'));
        out.extend(self.signs[0].map(sign).into_iter().chain(self.has_dollar.then_some(b'$')));
        // Signs stay beside the first digit.
        let blank = |out: &mut Vec<u8>| {
            let signs = out.iter().rev().take_while(|byte| b"+-<".contains(byte)).count();
            out.insert(out.len() - signs, b' ');
        };
        let mut left = self.whole_digits();
        for (index, (count, is_exact)) in self.groups.iter().enumerate() {
            match out.last() {
                _ if index == 0 => {}
                Some(b'0'..=b'9') => out.push(b','),
                _ => blank(out),
            }
            for _ in 0..*count {
                left -= 1;
                match left < numeral.whole_length() || *is_exact {
                    _ if overflows => out.push(b'#'),
                    true => out.push(numeral.digit(numeral.point - 1 - left as i64)),
                    false => blank(out),
                }
            }
        }
        if self.has_point {
            if let Some(last @ b' ') = out.last_mut() {
                *last = b'0';
            }
            out.push(if self.scale == 0 { b' ' } else { b'.' });
            if overflows { out.resize(out.len() + self.scale, b'#') } else { numeral.write_fraction(out, self.scale) }
        }
        if let Some(last) = self.signs[1].map(sign) {
            out.insert(out.trim_ascii_end().len(), last);
            out.extend((is_bracketed && !numeral.is_negative).then_some(b' '));
        }
    }
}

fn to_number(call: Call<'_>) -> Result<Expr> {
    let (text, fails) = (call.arg(0, &T::String)?, call.name == "to_number");
    let Some(format) = call.constant_text(1)? else { return Ok(Expr::null(T::Decimal(10, 0))) };
    let picture = Picture::new(&format)?;
    let precision = picture.whole_digits() + picture.scale;
    if precision > MAX_PRECISION.into() {
        bail!(
            "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            "A decimal has at most 38 digits, and the format has {precision}."
        );
    }
    let (result, detail) = (T::Decimal(precision as u8, picture.scale as u8), format.clone());
    let function = Function::native(call.name, move |_, args| match picture.parse(args[0].bytes()) {
        None if fails => {
            let text = String::from_utf8_lossy(args[0].bytes());
            bail!("INVALID_FORMAT.MISMATCH_INPUT", "The text '{text}' does not match the number format '{format}'.")
        }
        number => Ok(number.map_or(Datum::Null, Datum::Decimal)),
    });
    Ok(function.detail(detail).can_fail(fails).may_be_null(!fails).apply(vec![text], result))
}

fn to_char(call: Call<'_>) -> Result<Expr> {
    if is_datetime(call.data_type(0)) {
        return call.resolve("date_format", call.args.clone());
    }
    if *call.data_type(0) == T::Binary {
        return binary_to_char(&call);
    }
    let number = call.arg_in(0, &[Expected::Decimal])?;
    let Some(format) = call.constant_text(1)? else { return Ok(Expr::null(T::String)) };
    let (picture, data_type) = (Picture::new(&format)?, number.data_type().clone());
    let function = Function::native("to_char", move |arena, args| {
        Ok(Datum::Bytes(written_in(arena, |out| picture.write(out, &Numeral::new(args[0], &data_type)))))
    });
    Ok(function.detail(format).total().apply(vec![number], T::String))
}

fn binary_to_char(call: &Call<'_>) -> Result<Expr> {
    if !call.args[1].is_constant() {
        bail!("NON_FOLDABLE_ARGUMENT", "The format of `{}` must be a constant.", call.name);
    }
    match call.constant_text(1)?.unwrap_or_default().trim().to_lowercase().as_str() {
        name @ ("hex" | "base64") => call.resolve(name, call.args[..1].to_vec()),
        "utf-8" => call.resolve("decode", vec![call.args[0].clone(), Expr::string("utf-8")]),
        other => bail!(
            "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
            "Bytes are shown in 'hex', 'base64' or 'utf-8', not '{other}'."
        ),
    }
}
