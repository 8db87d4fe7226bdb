//! Windows of time: `window`, `session_window` and `window_time`.
//!
//! The analyzer puts a window's column under the `SELECT` that calls for it, since a row may fall in several or none.

use sinter_core::nested::{CalendarInterval, array_in, struct_in};
use sinter_core::{DataType as T, Datum, Error, Field, Result, Scalar, Schema, bail, error};

use super::calendar::DAY;
use super::interval_text::parse_units;
use crate::collection::{make_struct, struct_field};
use crate::registry::{Call, Definition, Expected};
use crate::{Expr, Function};

/// The call that gives a window's start from a time. Its detail begins with the window's length.
pub const WINDOW_START: &str = "window_start";
/// The call that gives a window from its start.
pub const WINDOW: &str = "window";
/// The call that gives the session of one row, before any are merged.
pub const SESSION_WINDOW: &str = "session_window";
pub const WINDOW_TIME: &str = "window_time";

const MOST_OVERLAPPING: i64 = 1 << 20;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &[WINDOW],
        2..=4,
        "time, length[, slide[, offset]]",
        "Each tumbling or sliding window that holds the time, as a struct of `start` and `end`.",
        |_| Err(Error::unsupported("`window` outside a select list or GROUP BY")),
    ),
    Definition::scalar(
        &[SESSION_WINDOW],
        2..=2,
        "time, gap",
        "A key that groups rows until a gap passes without one, as a struct of `start` and `end`.",
        session,
    ),
    Definition::scalar(&[WINDOW_TIME], 1..=1, "window", "The last microsecond of a window.", |call| {
        last_instant(&call.args[0]).ok_or_else(|| call.wrong_type(0, "a window"))
    }),
];

/// The microseconds in a text such as `10 minutes`. A day has 24 hours, and months are refused.
pub fn parse_length(text: &str) -> Result<i64> {
    let invalid = |cause| error!("CANNOT_PARSE_INTERVAL", "Unable to parse '{text}' as a length of time: {cause}.");
    let (CalendarInterval { months, days, micros }, _) =
        parse_units(text.as_bytes()).map_err(|_| invalid("write it as in '10 minutes'"))?;
    if months != 0 {
        return Err(invalid("months and years vary in length"));
    }
    i64::from(days).checked_mul(DAY).and_then(|days| days.checked_add(micros)).ok_or_else(|| invalid("it is too long"))
}

/// A call of `window`, checked.
pub struct TimeWindow {
    pub time: Expr,
    length: i64,
    slide: i64,
    offset: i64,
}

impl TimeWindow {
    pub fn new(call: &Call<'_>) -> Result<Self> {
        let micros = |index: usize, default: i64| match call.args.get(index).map(Expr::data_type) {
            None => Ok(default),
            Some(T::Int | T::Long) => {
                Ok(if let Scalar::Int(micros) = call.constant(index, &T::Long)? { micros } else { 0 })
            }
            Some(_) => parse_length(&call.constant_text(index)?.unwrap_or_default()),
        };
        let length = micros(1, 0)?;
        let (slide, offset) = (micros(2, length)?, micros(3, 0)?);
        if length <= 0 || slide <= 0 {
            bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "A window's length and slide must be above zero.");
        } else if slide > length || offset.unsigned_abs() >= slide.unsigned_abs() {
            let condition = "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION";
            bail!(condition, "A window's slide must be at most its length, and its offset less than its slide.");
        } else if length / slide > MOST_OVERLAPPING {
            return Err(Error::unsupported(format_args!("more than {MOST_OVERLAPPING} overlapping windows")));
        }
        Ok(Self { time: time(call)?, length, slide, offset })
    }

    /// If windows overlap, an array of how far each that may hold a time starts before the latest one.
    pub fn steps_back(&self) -> Option<Expr> {
        let steps: Vec<_> = (0..self.length).step_by(self.slide as usize).map(Datum::Int).collect();
        (steps.len() > 1).then(|| {
            let bytes = array_in(&bumpalo::Bump::new(), &T::Long, steps).into();
            Expr::literal(Scalar::Bytes(bytes), T::array(T::Long, false))
        })
    }

    /// The start of the window that is `step_back` before the latest one for `time`, or NULL if it ends too early.
    pub fn start(&self, time: Expr, step_back: Expr) -> Expr {
        let (&Self { length, slide, offset, .. }, data_type) = (self, time.data_type().clone());
        let function = Function::inline(WINDOW_START, move |e, args| {
            // Adding whole slides keeps the remainder from being negative.
            let within = e.remainder(args[0].int(), slide);
            let within = e.add(within, slide);
            let within = e.add(within, (-offset).rem_euclid(slide));
            let within = e.remainder(within, slide);
            let age = e.add(within, args[1].int());
            let start = e.subtract(args[0].int(), age);
            let start = crate::emit::Value::from(e.wrap(start, 8));
            if length % slide == 0 {
                return start;
            }
            start.or_null(e.compare(crate::Comparison::GreaterOrEqual, age, length))
        });
        let function = function.detail(format_args!("{length} {slide} {offset}")).can_fail(false);
        function.apply(vec![time, step_back], data_type)
    }

    pub fn window(&self, start: Expr) -> Expr {
        let (length, fields) = (self.length, bounds(start.data_type()));
        let data_type = T::Struct(fields.clone());
        let function = Function::native(WINDOW, move |arena, args| {
            let end = Datum::Int(args[0].int().wrapping_add(length));
            Ok(Datum::Bytes(struct_in(arena, &fields, &[args[0], end])))
        });
        function.detail(length).total().apply(vec![start], data_type)
    }
}

fn bounds(time: &T) -> Schema {
    ["start", "end"].map(|name| Field::new(name, time.clone(), true)).into()
}

/// Whether values of this type are windows.
pub fn is_window(data_type: &T) -> bool {
    let T::Struct(fields) = data_type else { return false };
    let is_bound = |field: &Field| matches!(field.data_type, T::Timestamp | T::TimestampNtz);
    fields.iter().map(|field| &*field.name).eq(["start", "end"]) && fields.iter().all(is_bound)
}

fn last_instant(window: &Expr) -> Option<Expr> {
    let end = is_window(window.data_type()).then(|| struct_field(window.clone(), 1))?;
    let data_type = end.data_type().clone();
    let function = Function::inline(WINDOW_TIME, |e, args| {
        let before = e.subtract(args[0].int(), 1);
        e.wrap(before, 8).into()
    });
    Some(function.total().apply(vec![end], data_type))
}

fn time(call: &Call<'_>) -> Result<Expr> {
    last_instant(&call.args[0]).map_or_else(|| call.arg_in(0, &[Expected::Timestamp]), Ok)
}

/// NULL for a row whose gap is not above zero.
fn session(call: Call<'_>) -> Result<Expr> {
    let gap = match call.data_type(1) {
        T::String if call.args[1].is_constant() => call.cast(call.args[1].clone(), &T::CalendarInterval)?,
        T::String => crate::cast::try_cast(call.context, call.args[1].clone(), &T::CalendarInterval)?,
        T::CalendarInterval | T::DayTimeInterval(..) => call.args[1].clone(),
        _ => return Err(call.wrong_type(1, "an interval")),
    };
    let start = time(&call)?;
    let (end, fields) = (call.resolve("+", vec![start.clone(), gap])?, bounds(start.data_type()));
    let data_type = T::Struct(fields.clone());
    let function = Function::native(SESSION_WINDOW, move |arena, args| {
        Ok(if args[0].int() < args[1].int() { Datum::Bytes(struct_in(arena, &fields, args)) } else { Datum::Null })
    });
    Ok(function.can_fail(false).apply(vec![start, end], data_type))
}

/// A window of type `like` from its bounds.
pub fn window_of(start: Expr, end: Expr, like: &T) -> Expr {
    let bounds = make_struct(vec![("start".into(), start), ("end".into(), end)]);
    Function::inline("session", |_, args| args[0].clone()).total().apply(vec![bounds], like.clone())
}
