//! Casts to and from strings.

use bumpalo::Bump;
use sinter_core::{DataType as T, Datum, Error, MAX_PRECISION, Range, Scalar, error};

use super::digits::{decimal_text, integer_text, text_in};
use super::parse::{self, Digits};
use super::text::{write_decimal_with_exponent, write_text, written_in};
use super::{Cast, out_of_range, shown};
use crate::checked::Mode;
use crate::coercion::is_datetime;
use crate::datetime::interval_text::{self, parse_ansi, parse_units};
use crate::datetime::text::{
    date_text, local_time_text, parse_date, parse_timestamp, parse_timestamp_ntz, special_value,
};
use crate::datetime::zone::{Clock, local_time};
use crate::{Context, Expr, Function, fold};

impl Cast {
    fn same_bytes(&self) -> Function {
        Function::inline(self.name(), |_, args| args[0].clone())
    }

    pub(super) fn to_text(&self, context: &Context, value: Expr) -> Expr {
        let (from, zone, name) = (self.from.clone(), context.settings.time_zone.clone(), self.name());
        let function = match from {
            T::Binary => self.same_bytes(),
            T::Byte | T::Short | T::Int | T::Long => {
                Function::native(name, |arena, args| Ok(text_in(arena, |buffer| integer_text(buffer, args[0].int()))))
            }
            T::Decimal(_, scale @ 7..) if self.mode == Mode::Legacy => Function::native(name, move |arena, args| {
                Ok(Datum::Bytes(written_in(arena, |out| write_decimal_with_exponent(out, args[0].exact(), scale))))
            })
            .detail("exponent"),
            T::Decimal(_, scale) => Function::native(name, move |arena, args| {
                Ok(text_in(arena, |buffer| decimal_text(buffer, args[0].exact(), scale)))
            }),
            T::Date => {
                Function::native(name, |arena, args| Ok(text_in(arena, |buffer| date_text(buffer, args[0].int()))))
            }
            T::Timestamp => {
                return Cast { from: T::TimestampNtz, ..self.clone() }
                    .to_text(context, local_time(context, name, value));
            }
            T::TimestampNtz => Function::native(name, |arena, args| {
                Ok(text_in(arena, |buffer| local_time_text(buffer, args[0].int())))
            }),
            _ => Function::native(name, move |arena, args| {
                Ok(Datum::Bytes(written_in(arena, |out| write_text(out, args[0], &from, &zone))))
            })
            .detail(&context.settings.time_zone_name),
        };
        function.total().apply(vec![value], T::String)
    }

    pub(super) fn of_text(&self, context: &Context, value: Expr) -> Expr {
        if is_datetime(&self.to)
            && let Some(Scalar::Bytes(text)) = fold(&value)
            && let Some(special) = special_value(context, &text, &self.to)
        {
            return Expr::literal(Scalar::Int(special), self.to.clone());
        }
        let to = self.to.clone();
        let range = to.range().unwrap_or(Range::ALL);
        let within = move |value: Option<i64>| value.filter(|value| range.contains((*value).into())).map(Datum::Int);
        let function = match to {
            T::Binary => self.same_bytes().total(),
            T::Boolean => self.reading(|_, text| parse::boolean(text).map(Datum::from)),
            T::Float => self.reading(|_, text| parse::float(text).map(|value| Datum::Float(value.into()))),
            T::Double => self.reading(|_, text| parse::double(text).map(Datum::Float)),
            T::Decimal(precision, scale) => {
                self.reading(move |_, text| parse::decimal(text, precision, scale).map(Datum::Decimal))
            }
            T::Date => self.reading(|_, text| parse_date(text).map(|days| Datum::Int(days.into()))),
            T::Timestamp => {
                let zone = Clock::of(context);
                self.reading(move |_, text| parse_timestamp(text, &zone).map(Datum::Int))
                    .detail(&context.settings.time_zone_name)
            }
            T::TimestampNtz => self.reading(|_, text| parse_timestamp_ntz(text).map(Datum::Int)),
            T::CalendarInterval => Cast { mode: Mode::Legacy, ..self.clone() }
                .reading(|arena, text| Some(Datum::Bytes(arena.alloc(parse_units(text).ok()?.0.to_bytes())))),
            T::YearMonthInterval(..) | T::DayTimeInterval(..) => Cast { mode: self.mode.strict(), ..self.clone() }
                .reading(move |_, text| parse_ansi(text, &to).map(Datum::Int)),
            _ if self.mode == Mode::Legacy => self.reading(move |_, text| within(parse::truncated_integer(text))),
            _ => self.reading(move |_, text| within(parse::integer(text))),
        };
        function.apply(vec![value], self.to.clone())
    }

    fn reading(&self, read: impl for<'a> Fn(&'a Bump, &[u8]) -> Option<Datum<'a>> + Send + Sync + 'static) -> Function {
        let cast = self.clone();
        self.mode.native(
            self.name(),
            move |arena, args| read(arena, args[0].bytes()),
            move |args| cast.unreadable(args[0]),
        )
    }

    fn unreadable(&self, text: Datum<'_>) -> Error {
        match (&self.to, Digits::parse(text.bytes())) {
            (T::Decimal(..), Some(number)) if number.significant().1 > MAX_PRECISION.into() => {
                error!(
                    "NUMERIC_OUT_OF_SUPPORTED_RANGE",
                    "The value {} has more than 38 digits.",
                    shown(text, &self.from)
                )
            }
            (T::Decimal(..), Some(_)) => out_of_range(shown(text, &self.from), &self.to),
            (T::YearMonthInterval(..) | T::DayTimeInterval(..), _) => interval_text::invalid(text.bytes(), &self.to),
            _ => self.malformed(text),
        }
    }
}
