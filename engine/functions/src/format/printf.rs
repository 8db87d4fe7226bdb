//! `format_string`, with the conversions of `java.util.Formatter`.

use std::io::Write;

use sinter_core::{DataType as T, Datum, Error, Result, bail, error};

use super::{Numeral, Ties, held_as, write_as_held};
use crate::cast::parse::Scanner;
use crate::cast::text::write_padded;
use crate::output::{Room, written};
use crate::prepared::Prepared;
use crate::registry::{ANY, Call, Definition};
use crate::text::utf8;
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[Definition::scalar(
    &["format_string", "printf"],
    1..=ANY,
    "format, obj, …",
    "The values in a format such as `%5d %.2f %s`.",
    format_string,
)];

enum Piece {
    Text(Box<[u8]>),
    Conversion(Conversion),
}

struct Conversion {
    argument: usize,
    flags: Box<[u8]>,
    width: usize,
    precision: Option<usize>,
    /// In lower case.
    letter: u8,
    is_upper: bool,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    error!("INVALID_FORMAT.UNEXPECTED_TOKEN", "The format of `format_string` does not fit: {cause}.")
}

fn parse(format: &[u8]) -> Result<Vec<Piece>> {
    let (mut text, mut pieces, mut next, mut last) = (Scanner(format), Vec::new(), 0, None);
    loop {
        pieces.push(Piece::Text(text.take_while(|byte| *byte != b'%').into()));
        if !text.eat(b'%') {
            return Ok(pieces);
        }
        let before = text.0;
        let position = text.number(1..=9).filter(|_| text.eat(b'$'));
        match position {
            Some(0) => bail!("INVALID_PARAMETER_VALUE.ZERO_INDEX", "The arguments of `format_string` start at %1$."),
            Some(_) => {}
            None => text.0 = before,
        }
        let flags: Box<[u8]> = text.take_while(|byte| b"-#+ 0,(<".contains(byte)).into();
        let width = text.number(1..=9).unwrap_or(0) as usize;
        let precision =
            text.eat(b'.').then(|| text.number(1..=9).ok_or_else(|| invalid("a precision is missing"))).transpose()?;
        let letter = *text.0.split_off_first().ok_or_else(|| invalid("it ends with %"))?;
        let (allowed, takes_precision): (&[u8], _) = match letter {
            b's' | b'S' | b'b' | b'B' => (b"-<", true),
            b'c' | b'C' | b'%' | b'n' => (b"-<", false),
            b'd' => (b"-+ 0,(<", false),
            b'x' | b'X' | b'o' => (b"-#0<", false),
            b'e' | b'E' => (b"-#+ 0(<", true),
            b'f' | b'g' | b'G' => (b"-#+ 0,(<", true),
            b'a' | b'A' | b'h' | b'H' | b't' | b'T' => {
                return Err(Error::unsupported(format_args!(
                    "the conversion %{} in `format_string`",
                    char::from(letter)
                )));
            }
            _ => return Err(invalid(format_args!("%{} is not a conversion", letter.escape_ascii()))),
        };
        let count = |among: &[u8]| flags.iter().filter(|flag| among.contains(flag)).count();
        let pads_well = count(b"-0") <= width.min(1) && count(b"+ ") <= 1;
        if count(allowed) < flags.len() || !pads_well || precision.is_some() && !takes_precision {
            return Err(invalid(format_args!("%{} cannot have these flags, width and precision", char::from(letter))));
        }
        if !b"%n".contains(&letter) && !flags.contains(&b'<') {
            next += usize::from(position.is_none());
            last = Some(position.map_or(next, |position| position as usize));
        }
        let argument = if b"%n".contains(&letter) { 0 } else { last.ok_or_else(|| invalid("%< comes first"))? };
        let (precision, is_upper) = (precision.map(|precision| precision as usize), letter.is_ascii_uppercase());
        pieces.push(Piece::Conversion(Conversion {
            argument,
            flags,
            width,
            precision,
            letter: letter.to_ascii_lowercase(),
            is_upper,
        }));
    }
}

impl Conversion {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn write(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T) -> Result<()> {
        let start = out.len();
        match (self.letter, value) {
            (b'%', _) => out.push(b'%'),
            (b'n', _) => out.push(b'\n'),
            (b'b', _) => {
                let is_false = value.is_null() || *data_type == T::Boolean && !value.bool();
                out.extend_from_slice(if is_false { b"false" } else { b"true" });
            }
            (b's', _) | (_, Datum::Null) => write_as_held(out, value, data_type),
            (b'c', Datum::Int(code)) if data_type.is_integral() && *data_type != T::Long => {
                utf8::push(
                    out,
                    u32::try_from(code).ok().and_then(char::from_u32).ok_or_else(|| invalid("%c has no character"))?,
                );
            }
            (b'd', Datum::Int(_)) if data_type.is_integral() => self.write_number(out, Numeral::new(value, data_type)),
            (b'x' | b'o', Datum::Int(number))
                if let Some(range) = data_type.range().filter(|_| data_type.is_integral()) =>
            {
                let bits = number as u64 & (range.max - range.min) as u64;
                out.extend_from_slice(if !self.has(b'#') {
                    b""
                } else if self.letter == b'x' {
                    b"0x"
                } else {
                    b"0"
                });
                let digits = out.len();
                let _ = if self.letter == b'x' { write!(out, "{bits:x}") } else { write!(out, "{bits:o}") };
                self.pad_with_zeros(out, start, digits);
            }
            (b'e' | b'f' | b'g', Datum::Float(number)) if number.is_nan() => out.extend_from_slice(b"NaN"),
            (b'e' | b'f' | b'g', Datum::Float(number)) if number.is_infinite() => {
                let (before, after) = self.signs(number < 0.0);
                out.extend([before, "Infinity", after].concat().bytes());
            }
            (b'e' | b'f' | b'g', Datum::Float(_)) => self.write_number(out, Numeral::new(value, data_type)),
            _ => {
                return Err(invalid(format_args!(
                    "%{} cannot take a value of the type {data_type}",
                    char::from(self.letter)
                )));
            }
        }
        if let Some(precision) = self.precision.filter(|_| value.is_null() || b"sb".contains(&self.letter)) {
            let units: Vec<_> = String::from_utf8_lossy(&out[start..]).encode_utf16().take(precision).collect();
            let kept: String = char::decode_utf16(units).map(|character| character.unwrap_or('?')).collect();
            out.splice(start.., kept.bytes());
        }
        if self.is_upper {
            let upper = String::from_utf8_lossy(&out[start..]).to_uppercase();
            out.splice(start.., upper.bytes());
        }
        if self.width > 0 {
            // Java counts in UTF-16, where a character of four bytes is two units.
            let units = utf8::count(&out[start..]) + out[start..].iter().filter(|byte| **byte >= 0xf0).count();
            let (at, missing) = (if self.has(b'-') { out.len() } else { start }, self.width.saturating_sub(units));
            out.splice(at..at, std::iter::repeat_n(b' ', missing));
        }
        Ok(())
    }

    fn signs(&self, is_negative: bool) -> (&'static str, &'static str) {
        match is_negative {
            true if self.has(b'(') => ("(", ")"),
            true => ("-", ""),
            false if self.has(b'+') => ("+", ""),
            false => (if self.has(b' ') { " " } else { "" }, ""),
        }
    }

    fn pad_with_zeros(&self, out: &mut Vec<u8>, start: usize, digits: usize) {
        if self.has(b'0') {
            let missing = self.width.saturating_sub(out.len() - start);
            out.splice(digits..digits, std::iter::repeat_n(b'0', missing));
        }
    }

    fn write_number(&self, out: &mut Vec<u8>, mut numeral: Numeral) {
        let (start, (before, after)) = (out.len(), self.signs(numeral.is_negative));
        let mut places = if self.letter == b'd' { 0 } else { self.precision.unwrap_or(6) as i64 };
        let mut exponent = None;
        if let b'e' | b'g' = self.letter {
            places = if self.letter == b'g' { places.max(1) - 1 } else { places };
            numeral.round(places + 1 - numeral.point, Ties::Away);
            let own = if numeral.digits.is_empty() { 0 } else { numeral.point - 1 };
            if self.letter == b'g' && (-4..=places).contains(&own) {
                places -= own;
            } else {
                (exponent, numeral.point) = (Some(own), 1);
            }
        }
        numeral.round(places, Ties::Away);
        out.extend_from_slice(before.as_bytes());
        numeral.write_whole(out, 1, if self.has(b',') { 3 } else { 0 });
        out.extend((places > 0 || self.has(b'#')).then_some(b'.'));
        numeral.write_fraction(out, places as usize);
        if let Some(exponent) = exponent {
            out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
            write_padded(out, exponent.unsigned_abs(), 2);
        }
        out.extend_from_slice(after.as_bytes());
        self.pad_with_zeros(out, start, start + before.len());
    }
}

fn format_string(call: Call<'_>) -> Result<Expr> {
    let args: Vec<_> = std::iter::once(call.arg(0, &T::String)?).chain(call.args[1..].iter().cloned()).collect();
    let types: Vec<_> = args.iter().map(|arg| held_as(arg.data_type()).clone()).collect();
    let (formats, room) = (Prepared::new(&args[0], parse), Room::new(call.context));
    let function = Function::native("format_string", move |arena, args| {
        let Datum::Bytes(format) = args[0] else { return Ok(Datum::Null) };
        let write = |out: &mut Vec<u8>, piece: &Piece| match piece {
            Piece::Text(text) => {
                out.extend_from_slice(text);
                Ok(())
            }
            Piece::Conversion(conversion @ Conversion { argument, width, precision, .. }) => {
                let value =
                    args.get(*argument).ok_or_else(|| invalid(format_args!("there is no argument {argument}")))?;
                room.check(arena, out.len() + width + precision.unwrap_or(0))?;
                conversion.write(out, *value, &types[*argument])
            }
        };
        formats.with(format, |pieces| written(arena, |out| pieces.iter().try_for_each(|piece| write(out, piece))))
    });
    Ok(function.sees_nulls().may_be_null(args[0].nullable()).apply(args, T::String))
}
