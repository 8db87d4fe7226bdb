//! Dates, timestamps and intervals from their fields.

use sinter_core::nested::CalendarInterval;
use sinter_core::{DataType, DataType as T, Datum, Error, Range, Repr, Result, error};
use sinter_jit::{Bool, Comparison, Int};

use super::calendar::{DAY, Date, HOUR, MINUTE, SECOND};
use super::civil::{month_end, month_number, month_start};
use super::convert::in_zone;
use crate::checked::Mode;
use crate::emit::Emitter;
use crate::exact::narrow;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

const FIELDS: &str = "year, month, day, hour, minute, second[, zone]";
const INTERVAL_FIELDS: &str = "[years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]]";

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["make_date"], 3..=3, "year, month, day", "The date that has these fields.", make_date),
    Definition::scalar(
        &["make_timestamp", "make_timestamp_ltz"],
        1..=7,
        FIELDS,
        "The timestamp that has these fields.",
        make_timestamp,
    ),
    Definition::scalar(
        &["try_make_timestamp", "try_make_timestamp_ltz"],
        1..=7,
        FIELDS,
        "As `make_timestamp`, but NULL if a field is out of bounds.",
        make_timestamp,
    ),
    Definition::scalar(
        &["make_timestamp_ntz"],
        2..=6,
        "year, month, day, hour, minute, second",
        "The timestamp without a time zone that has these fields.",
        make_timestamp,
    ),
    Definition::scalar(
        &["try_make_timestamp_ntz"],
        2..=6,
        "year, month, day, hour, minute, second",
        "As `make_timestamp_ntz`, but NULL if a field is out of bounds.",
        make_timestamp,
    ),
    Definition::scalar(&["make_ym_interval"], 0..=2, "[years[, months]]", "A year-month interval.", |call| {
        Ok(weighted_sum(call.name, call.args_as(&[T::Int])?, &[12, 1], T::YEAR_TO_MONTH))
    }),
    Definition::scalar(
        &["make_dt_interval"],
        0..=4,
        "[days[, hours[, minutes[, seconds]]]]",
        "A day-time interval.",
        |call| {
            let fields = call.args_as(&[T::Int, T::Int, T::Int, T::Decimal(18, 6)])?;
            Ok(weighted_sum(call.name, fields, &[DAY, HOUR, MINUTE, 1], T::DAY_TO_SECOND))
        },
    ),
    Definition::scalar(&["make_interval"], 0..=7, INTERVAL_FIELDS, "A calendar interval.", make_interval),
    Definition::scalar(
        &["try_make_interval"],
        1..=7,
        INTERVAL_FIELDS,
        "As `make_interval`, but NULL on overflow.",
        make_interval,
    ),
];

/// The days since 1970, and whether the fields name no date or one out of reach.
fn days(e: &mut Emitter, [year, month, day]: [Int; 3]) -> (Int, Bool) {
    let [(year, bad_year), (month, bad_month), (day, bad_day)] =
        [(year, Range::digits(9)), (month, Range::new(1, 12)), (day, Range::new(1, 31))]
            .map(|(field, range)| narrow(e, field, range));
    let number = month_number(e, year, month);
    let (first, last, later) = (month_start(e, number), month_end(e, number), e.subtract(day, 1));
    let days = e.add(first, later);
    let (past_end, (days, too_far)) = (e.compare(Comparison::Greater, days, last), narrow(e, days, Range::signed(32)));
    (days, [bad_year, bad_month, bad_day, past_end].into_iter().fold(too_far, |any, next| e.or(any, next)))
}

fn invalid(fields: &[Datum<'_>]) -> Error {
    let [year, month, day] = [0, 1, 2].map(|at| fields[at].int());
    let out_of_bounds = |what: String| error!("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", "There is no {what}.");
    match fields[3..] {
        _ if Date::new(year, month, day).is_none() => out_of_bounds(format!("date {year}-{month}-{day}")),
        [_, _, Datum::Decimal(60_000_001..61_000_000)] => {
            error!("INVALID_FRACTION_OF_SECOND", "A leap second cannot have a fraction.")
        }
        [Datum::Int(0..24), Datum::Int(0..60), Datum::Decimal(0..=60_000_000)] | [] => super::shift::too_far(),
        _ => out_of_bounds(format!("time {}:{}:{}", fields[3].int(), fields[4].int(), fields[5].exact() as f64 / 1e6)),
    }
}

fn make_date(call: Call<'_>) -> Result<Expr> {
    let mode = Mode::of(call.context);
    let function = Function::inline("make_date", move |e, args| {
        let (days, is_invalid) = days(e, [0, 1, 2].map(|at| args[at].int()));
        mode.check(e, days, is_invalid, &[0, 1, 2].map(|at| (args[at].clone(), Repr::Int)), invalid)
    });
    Ok(mode.declare(function, true).apply(call.args_as(&[T::Int])?, T::Date))
}

fn make_timestamp(call: Call<'_>) -> Result<Expr> {
    let data_type = if call.name.ends_with("ntz") { T::TimestampNtz } else { T::Timestamp };
    match call.args.len() {
        1 => return call.cast(super::convert::exactly(&call, T::Date)?, &data_type),
        2 | 3 if *call.data_type(1) == T::Null => return call.arg(0, &T::Date).map(|_| Expr::null(data_type)),
        2 | 3 => return Err(call.wrong_type(1, "\"TIME\"")),
        4 | 5 => {
            return Err(error!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` takes the arguments {FIELDS}.", call.name));
        }
        _ => {}
    }
    let mode = Mode::of_call(&call);
    let mut fields = call.args_as(&[T::Int, T::Int, T::Int, T::Int, T::Int, T::Decimal(16, 6), T::String])?;
    let zone = fields.split_off(6).pop();
    let operands: Vec<_> = fields.iter().map(|field| field.data_type().repr()).collect();
    let function = Function::inline("make_timestamp", move |e, args| {
        let (days, mut is_invalid) = days(e, [0, 1, 2].map(|at| args[at].int()));
        let mut local = e.multiply(days, DAY);
        for (field, (unit, most)) in args[3..].iter().zip([(HOUR, 23), (MINUTE, 59), (1, 60 * SECOND)]) {
            let (field, outside) = narrow(e, field.int(), Range::new(0, most.into()));
            let micros = e.multiply(field, unit);
            (local, is_invalid) = (e.add(local, micros), e.or(is_invalid, outside));
        }
        let (local, too_far) = narrow(e, local, Range::I64);
        let is_invalid = e.or(is_invalid, too_far);
        mode.check(
            e,
            local,
            is_invalid,
            &args.iter().cloned().zip(operands.iter().copied()).collect::<Vec<_>>(),
            invalid,
        )
    });
    let function = mode.declare(function, true);
    match zone {
        Some(zone) => Ok(in_zone("to_utc_timestamp", function.apply(fields, data_type), zone, true)),
        None => call.cast(function.apply(fields, T::TimestampNtz), &data_type),
    }
}

fn weighted_sum(name: &'static str, fields: Vec<Expr>, units: &'static [i64], data_type: DataType) -> Expr {
    let range = data_type.range().unwrap_or(Range::I64);
    let function = Function::inline(name, move |e, args| {
        let total = args.iter().zip(units).fold(Int::from(0), |total, (field, unit)| {
            let part = e.multiply(field.int(), *unit);
            e.add(total, part)
        });
        let (total, overflowed) = narrow(e, total, range);
        Mode::Ansi.check(e, total, overflowed, &[], move |_| {
            error!("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The result of `{name}` is too long an interval.")
        })
    });
    function.may_be_null(false).apply(fields, data_type)
}

fn make_interval(call: Call<'_>) -> Result<Expr> {
    let fields = call.args_as(&[T::Int, T::Int, T::Int, T::Int, T::Int, T::Int, T::Decimal(18, 6)])?;
    let function = Mode::of_call(&call).native(
        call.name,
        |arena, args| {
            let field = |at: usize| args.get(at).map_or(0, |field| field.exact());
            let interval = CalendarInterval {
                months: (12 * field(0) + field(1)).try_into().ok()?,
                days: (7 * field(2) + field(3)).try_into().ok()?,
                micros: (i128::from(HOUR) * field(4) + i128::from(MINUTE) * field(5) + field(6)).try_into().ok()?,
            };
            Some(Datum::Bytes(arena.alloc(interval.to_bytes())))
        },
        |_| error!("ARITHMETIC_OVERFLOW", "The result of `make_interval` is too long an interval."),
    );
    Ok(function.apply(fields, T::CalendarInterval))
}
