//! `format_number`, with the patterns of Java's `DecimalFormat`.

use sinter_core::{DataType as T, Datum, Result, error};

use super::{Numeral, Ties};
use crate::cast::written_in;
use crate::output::Room;
use crate::prepared::Prepared;
use crate::registry::{Call, Definition, Expected};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[Definition::scalar(
    &["format_number"],
    2..=2,
    "expr, places | pattern",
    "A number with commas and so many decimal places, or in a pattern such as `#,##0.00`.",
    format_number,
)];

#[derive(Default)]
struct Layout {
    /// What stands before and after a number, and a negative one if the pattern says.
    affixes: [String; 2],
    negative_affixes: Option<[String; 2]>,
    least_whole: usize,
    most_whole: usize,
    group: usize,
    least_places: usize,
    most_places: usize,
    always_has_point: bool,
    /// The power of ten of a percent or per mille sign.
    shift: i64,
    exponent_digits: usize,
}

impl Layout {
    fn with_places(places: usize) -> Self {
        Self { least_whole: 1, group: 3, least_places: places, most_places: places, ..Self::default() }
    }

    fn new(pattern: &str) -> Option<Self> {
        if pattern.is_empty() {
            return Some(Self::with_places(0));
        }
        let (mut layout, mut rest) = (Self::default(), pattern);
        layout.affixes = layout.read(&mut rest)?;
        if let Some(mut negative) = rest.strip_prefix(';').filter(|negative| !negative.is_empty()) {
            layout.negative_affixes = Some(Self::default().read(&mut negative)?).filter(|own| *own != layout.affixes);
        }
        Some(layout)
    }

    /// Reads up to any `;`, and gives the affixes.
    fn read(&mut self, rest: &mut &str) -> Option<[String; 2]> {
        let prefix = self.affix(rest, "#0,.;")?;
        let number;
        (number, *rest) = rest.split_at(rest.find(|next| !"#0,.".contains(next)).unwrap_or(rest.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = whole.replace(',', "");
        if digits.contains("0#") || fraction.contains("#0") || fraction.contains([',', '.']) || whole.ends_with(',') {
            return None;
        }
        (self.least_whole, self.most_whole) = (digits.matches('0').count(), digits.len());
        (self.least_places, self.most_places) = (fraction.matches('0').count(), fraction.len());
        if number.contains('.') && !number.contains('0') {
            // Java makes a digit beside the point compulsory.
            *(if digits.is_empty() { &mut self.least_places } else { &mut self.least_whole }) = 1;
        }
        self.group = whole.rsplit_once(',').map_or(0, |(_, last)| last.len());
        self.always_has_point = number.ends_with('.');
        if let Some(exponent) = rest.strip_prefix('E') {
            *rest = exponent.trim_start_matches('0');
            self.exponent_digits = Some(exponent.len() - rest.len()).filter(|digits| *digits > 0)?;
        }
        Some([prefix, self.affix(rest, ";")?])
    }

    fn affix(&mut self, rest: &mut &str, ends: &str) -> Option<String> {
        let (mut affix, mut is_quoted) = (String::new(), false);
        while let Some(next) = rest.chars().next().filter(|next| is_quoted || !ends.contains(*next)) {
            *rest = &rest[next.len_utf8()..];
            match next {
                '\'' if let Some(after) = rest.strip_prefix('\'') => *rest = after,
                '\'' => {
                    is_quoted = !is_quoted;
                    continue;
                }
                '%' | '‰' if !is_quoted => self.shift = if next == '%' { 2 } else { 3 },
                _ => {}
            }
            affix.push(if next == '¤' && !is_quoted { '$' } else { next });
        }
        (!is_quoted).then_some(affix)
    }

    fn write(&self, out: &mut Vec<u8>, value: Datum<'_>, data_type: &T) {
        let (numeral, is_negative) = match value {
            Datum::Float(value) if value.is_nan() => return out.extend_from_slice(b"NaN"),
            Datum::Float(value) => {
                let scaled = value * 10f64.powi(self.shift as i32);
                (scaled.is_finite().then(|| Numeral::new(Datum::Float(scaled), data_type)), value.is_sign_negative())
            }
            _ => {
                let mut numeral = Numeral::new(value, data_type);
                numeral.point += if numeral.digits.is_empty() { 0 } else { self.shift };
                (Some(numeral), value.exact() < 0)
            }
        };
        let own = self.negative_affixes.as_ref().filter(|_| is_negative);
        let [prefix, suffix] = own.unwrap_or(&self.affixes);
        out.extend((is_negative && own.is_none()).then_some(b'-').into_iter().chain(prefix.bytes()));
        match numeral {
            None => out.extend("∞".bytes()),
            Some(numeral) if self.exponent_digits > 0 => self.write_scientific(out, numeral),
            Some(mut numeral) => {
                numeral.round(self.most_places as i64, Ties::Even);
                self.write_digits(out, &numeral, self.group);
            }
        }
        out.extend_from_slice(suffix.as_bytes());
    }

    fn write_digits(&self, out: &mut Vec<u8>, numeral: &Numeral, group: usize) {
        let places = numeral.fraction_length().max(self.least_places);
        numeral.write_whole(out, self.least_whole.max((places == 0).into()), group);
        out.extend((places > 0 || self.always_has_point).then_some(b'.'));
        numeral.write_fraction(out, places);
    }

    fn write_scientific(&self, out: &mut Vec<u8>, mut numeral: Numeral) {
        numeral.round((self.most_whole + self.most_places) as i64 - numeral.point, Ties::Even);
        let exponent = match self.most_whole as i64 {
            _ if numeral.digits.is_empty() => 0,
            step @ 2.. if self.most_whole > self.least_whole => (numeral.point - 1).div_euclid(step) * step,
            _ => numeral.point - self.least_whole as i64,
        };
        numeral.point -= exponent;
        self.write_digits(out, &numeral, 0);
        out.extend_from_slice(if exponent < 0 { b"E-" } else { b"E" });
        out.extend_from_slice(format!("{:0width$}", exponent.abs(), width = self.exponent_digits).as_bytes());
    }
}

fn format_number(call: Call<'_>) -> Result<Expr> {
    if !call.data_type(0).is_numeric() && *call.data_type(0) != T::Null {
        return Err(call.wrong_type(0, Expected::Numeric));
    }
    let format = call.exact_arg(1, if *call.data_type(1) == T::String { &T::String } else { &T::Int })?;
    let (data_type, room, has_pattern) =
        (call.data_type(0).clone(), Room::new(call.context), *format.data_type() == T::String);
    let patterns = Prepared::new(&format, |pattern| {
        let pattern = String::from_utf8_lossy(pattern);
        Layout::new(&pattern)
            .ok_or_else(|| error!("INVALID_FORMAT.UNEXPECTED_TOKEN", "The pattern '{pattern}' is not valid."))
    });
    let function = Function::native("format_number", move |arena, args| {
        let write = |layout: &Layout| Ok(Datum::Bytes(written_in(arena, |out| layout.write(out, args[0], &data_type))));
        match args[1] {
            Datum::Bytes(pattern) => patterns.with(pattern, write),
            Datum::Int(places @ 0..) => {
                // Java has no more places for a double.
                let places = if let Datum::Float(_) = args[0] { places.min(340) } else { places } as usize;
                room.check(arena, places).and_then(|()| write(&Layout::with_places(places)))
            }
            _ => Ok(Datum::Null),
        }
    });
    Ok(function.can_fail(has_pattern).apply(vec![call.args[0].clone(), format], T::String))
}
