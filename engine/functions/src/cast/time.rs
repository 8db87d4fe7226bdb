//! Casts to and from dates, timestamps and intervals, other than of strings.

use ethnum::I256;
use sinter_core::{DataType as T, Datum, Range, Result};
use sinter_jit::{Arithmetic, Bool, Int};

use super::{Cast, convert};
use crate::checked::Mode;
use crate::coercion::is_ansi_interval;
use crate::datetime::calendar::{DAY, SECOND};
use crate::datetime::interval_text::last_unit;
use crate::datetime::zone::{instant, local_time};
use crate::emit::Emitter;
use crate::exact::{clamp, floor_divide, narrow, power_of_ten};
use crate::{Context, Expr, Function};

impl Cast {
    /// From an integer to an integer and whether it overflowed.
    fn step(
        &self,
        value: Expr,
        may_overflow: bool,
        body: impl Fn(&mut Emitter, Int) -> (Int, Bool) + Send + Sync + 'static,
    ) -> Expr {
        let cast = self.clone();
        let function = Function::inline(self.name(), move |e, args| {
            let (result, overflowed) = body(e, args[0].int());
            let (cast, operand) = (cast.clone(), [(args[0].clone(), cast.from.repr())]);
            cast.mode.check(e, result, overflowed, &operand, move |args| cast.overflow(args[0]))
        });
        self.mode.declare(function, may_overflow).apply(vec![value], self.to.clone())
    }

    fn strictly(&self) -> Self {
        Self { mode: self.mode.strict(), ..self.clone() }
    }

    pub(super) fn of_datetime(&self, context: &Context, value: Expr) -> Result<Expr> {
        let through = |middle: &T, value: Expr| {
            convert(context, convert(context, value, middle, self.mode)?, &self.to, self.mode)
        };
        let range = self.to.range().unwrap_or(Range::ALL);
        Ok(match (&self.from, &self.to) {
            (T::Date, T::Timestamp) | (T::Timestamp, T::Date) => through(&T::TimestampNtz, value)?,
            (T::Timestamp, T::TimestampNtz) => local_time(context, self.name(), value),
            (T::TimestampNtz, T::Timestamp) => instant(context, self.name(), value, self.mode.strict()),
            (T::TimestampNtz, _) => self.step(value, false, |e, local| (floor_divide(e, local, DAY), Bool::FALSE)),
            (T::Date, T::TimestampNtz) => self
                .strictly()
                .step(value, true, |e, days| e.checked(Arithmetic::Multiply, days, DAY.into(), Range::I64)),
            (T::Date, _) => self.to_null(value),
            (T::Timestamp, T::Boolean) => self.of_number().apply(vec![value], T::Boolean),
            (T::Timestamp, to) if to.is_integral() => self.step(value, *to != T::Long, move |e, micros| {
                let seconds = floor_divide(e, micros, SECOND);
                narrow(e, seconds, range)
            }),
            (T::Timestamp, _) => {
                let seconds = Function::inline(self.name(), |e, args| {
                    let micros = e.int_to_double(args[0].int());
                    e.float(sinter_jit::FloatBinary::Divide, micros, SECOND as f64).into()
                });
                through(&T::Double, seconds.total().apply(vec![value], T::Double))?
            }
            (T::Boolean, _) => self.step(value, false, |_, flag| (flag, Bool::FALSE)),
            (T::Float | T::Double, _) => {
                let (cast, saturates) = (self.clone(), self.mode == Mode::Legacy);
                let micros = move |seconds: f64| {
                    let micros = seconds * SECOND as f64;
                    (seconds.is_finite() && (saturates || micros.abs() <= i64::MAX as f64))
                        .then_some(Datum::Int(micros as i64))
                };
                let error = move |args: &[Datum<'_>]| {
                    if args[0].float().is_finite() { cast.overflow(args[0]) } else { cast.malformed(args[0]) }
                };
                self.mode
                    .native(self.name(), move |_, args| micros(args[0].float()), error)
                    .apply(vec![value], T::Timestamp)
            }
            (&T::Decimal(_, scale), _) => self.step(value, false, move |e, unscaled| {
                let micros = match scale.checked_sub(6) {
                    Some(excess) => e.divide(unscaled, power_of_ten(excess)),
                    None => e.multiply(unscaled, power_of_ten(6 - scale)),
                };
                (e.wrap(micros, 8), Bool::FALSE)
            }),
            _ => self.step(value, false, |e, seconds| {
                let micros = e.multiply(seconds, SECOND);
                (clamp(e, micros, Range::I64), Bool::FALSE)
            }),
        })
    }

    pub(super) fn of_interval(&self, context: &Context, value: Expr) -> Result<Expr> {
        let (cast, range) = (self.strictly(), self.to.range().unwrap_or(Range::ALL));
        let (from_unit, to_unit) = (last_unit(&self.from), last_unit(&self.to));
        Ok(match (&self.from, &self.to) {
            (from, to) if is_ansi_interval(from) && is_ansi_interval(to) => {
                cast.step(value, false, move |e, length| {
                    let excess = e.remainder(length, if to_unit == SECOND { 1 } else { to_unit });
                    (e.arithmetic_within(Arithmetic::Subtract, length, excess, range), Bool::FALSE)
                })
            }
            (_, T::Decimal(..)) => {
                let (scale, unit) = if from_unit == SECOND { (6, 1) } else { (0, from_unit) };
                let count = Cast { to: T::Decimal(19, scale), ..cast.clone() };
                convert(
                    context,
                    count.step(value, false, move |e, length| (e.divide(length, unit), Bool::FALSE)),
                    &self.to,
                    cast.mode,
                )?
            }
            (_, to) if to.is_integral() => cast.step(value, true, move |e, length| {
                let count = e.divide(length, from_unit);
                narrow(e, count, range)
            }),
            (&T::Decimal(_, scale), _) => {
                let length = move |count: i128| {
                    let (exact, divisor) = (I256::from(count) * I256::from(to_unit), I256::from(power_of_ten(scale)));
                    let rounded = i128::try_from((exact + exact.signum() * (divisor / 2)) / divisor).ok()?;
                    range.contains(rounded).then_some(Datum::Int(rounded as i64))
                };
                let function = cast.mode.native(
                    self.name(),
                    move |_, args| length(args[0].exact()),
                    move |args| cast.overflow(args[0]),
                );
                function.apply(vec![value], self.to.clone())
            }
            _ => cast.step(value, true, move |e, count| e.checked(Arithmetic::Multiply, count, to_unit.into(), range)),
        })
    }
}
