//! What one accumulator keeps in a row, and the code that updates, merges and reads it. Each starts as zeros.

use sinter_core::{Format, Range};
use sinter_functions::Comparison;
use sinter_functions::accumulator::Fold;
use sinter_functions::emit::{Emitter, Value};
use sinter_jit::{Arithmetic, Bitwise, Bool, Builder, Float, FloatBinary, Int, Ptr};

use super::list::List;
use super::pick::Pick;
use crate::pipeline::Pipeline;
use crate::rows::{Layout, value_of};

pub(super) type FindRow = fn(&mut Builder) -> Ptr;

/// An integer with no base, in a range that holds zero.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    offset: usize,
    width: usize,
    range: Range,
}

impl Tally {
    pub fn new(layout: &mut Layout, range: Range) -> Self {
        let width = [4, 8].into_iter().find(|width| range.is_within(Range::signed(8 * width))).unwrap_or(16) as usize;
        Self { offset: layout.reserve(width), width, range }
    }

    pub fn load(self, e: &mut Emitter, row: Ptr) -> Int {
        e.load_int(row, self.offset, self.width).assume(self.range)
    }

    fn change(self, e: &mut Emitter, row: Ptr, new: impl FnOnce(&mut Emitter, Int) -> Int) {
        let old = self.load(e, row);
        let new = new(e, old);
        e.store_int(row, self.offset, self.width, new);
    }

    pub fn add(self, e: &mut Emitter, row: Ptr, amount: Int) {
        self.change(e, row, |e, old| e.arithmetic_within(Arithmetic::Add, old, amount, self.range));
    }

    pub fn words(self) -> usize {
        self.width.div_ceil(8)
    }

    /// As [`Self::add`], in a register, where the row is always the one that `find_row` gives.
    pub fn add_held(self, pipeline: &mut Pipeline, find_row: FindRow, amount: Int) {
        let load = |b: &mut Builder| {
            let row = find_row(b);
            let value = b.load_int(row, self.offset, self.width).assume(self.range);
            b.int_variable(self.range, value)
        };
        let store = |b: &mut Builder, value| {
            let row = find_row(b);
            b.store_int(row, self.offset, self.width, value)
        };
        let (held, e) = (pipeline.hold(load, store), &mut pipeline.e);
        let old = e.get(held);
        let new = e.arithmetic_within(Arithmetic::Add, old, amount, self.range);
        e.set(held, new);
    }
}

pub(super) enum State {
    Count(Tally),
    /// With the offset of a flag, if the sum could overflow 128 bits.
    Sum(Tally, Option<usize>),
    FloatSum(usize),
    /// The greatest distance from the far end of `range`, which holds the integers or codes of `format`.
    Extreme {
        tally: Tally,
        range: Range,
        is_max: bool,
        format: Format,
    },
    Bits {
        tally: Tally,
        op: Bitwise,
        is_inverted: bool,
    },
    Pick(Pick),
    List(List),
    Fold {
        fold: &'static Fold,
        offset: usize,
    },
}

impl State {
    pub fn sum(layout: &mut Layout, format: &Format, max_rows: i128) -> Self {
        match format.range().map(|range| range.times(Range::new(0, max_rows))) {
            None => Self::FloatSum(layout.reserve(8)),
            Some(range) if range.is_exact() => Self::Sum(Tally::new(layout, range), None),
            Some(_) => Self::Sum(Tally::new(layout, Range::ALL), Some(layout.reserve(1))),
        }
    }

    pub fn is_null_when_empty(&self) -> bool {
        matches!(self, Self::Sum(..) | Self::FloatSum(_) | Self::Extreme { .. } | Self::Bits { .. })
    }

    /// Changes nothing where `absent` holds.
    pub fn update(&self, e: &mut Emitter, row: Ptr, args: &[Value], absent: Bool, ordinal: Int) {
        let contribution = match self {
            Self::Count(_) => 1.into(),
            Self::Sum(..) => args[0].int(),
            Self::Extreme { tally, range, is_max, .. } => {
                let (low, high) =
                    if *is_max { (range.min.into(), args[0].int()) } else { (args[0].int(), range.max.into()) };
                e.arithmetic_within(Arithmetic::Subtract, high, low, tally.range)
            }
            Self::Bits { is_inverted, .. } => e.bitwise(Bitwise::Xor, args[0].int(), -i64::from(*is_inverted)),
            Self::FloatSum(offset) => {
                return add_float(e, row, *offset, args[0].float(), absent);
            }
            Self::Pick(pick) => return unless(e, absent, |e| pick.update(e, row, args, ordinal)),
            Self::List(list) => return unless(e, absent, |e| list.push(e, row, &args[0], ordinal)),
            Self::Fold { fold, offset } => {
                let args: Vec<_> = args.iter().map(Value::float).collect();
                return unless(e, absent, |e| refold(e, row, *offset, fold, fold.update, &args));
            }
        };
        let contribution = e.select(absent, 0.into(), contribution);
        self.combine(e, row, contribution);
    }

    /// For the states that are one integer, to which zero adds nothing.
    fn combine(&self, e: &mut Emitter, row: Ptr, contribution: Int) {
        match *self {
            Self::Count(tally) | Self::Sum(tally, None) => tally.add(e, row, contribution),
            Self::Sum(tally, Some(flag)) => tally.change(e, row, |e, old| {
                let (sum, wrapped) = e.checked(Arithmetic::Add, old, contribution, Range::ALL);
                e.rarely(wrapped, |b| b.store_int(row, flag, 1, 1));
                sum
            }),
            Self::Extreme { tally, .. } => tally.change(e, row, |e, old| e.max(old, contribution)),
            Self::Bits { tally, op, .. } => tally.change(e, row, |e, old| e.bitwise(op, old, contribution)),
            _ => unreachable!("not an integer"),
        }
    }

    pub fn merge(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        match self {
            Self::Count(tally) | Self::Sum(tally, _) | Self::Extreme { tally, .. } | Self::Bits { tally, .. } => {
                let contribution = tally.load(e, other);
                self.combine(e, row, contribution);
                if let Self::Sum(_, Some(flag)) = *self {
                    let has_wrapped = is_set(e, other, flag);
                    e.rarely(has_wrapped, |b| b.store_int(row, flag, 1, 1));
                }
            }
            Self::FloatSum(offset) => {
                let amount = e.load_float(other, *offset, 8);
                add_float(e, row, *offset, amount, Bool::FALSE);
            }
            Self::Pick(pick) => pick.merge(e, row, other),
            Self::List(list) => list.merge(e, row, other),
            Self::Fold { fold, offset } => {
                let theirs = load_floats(e, other, *offset, fold.width);
                refold(e, row, *offset, fold, fold.merge, &theirs);
            }
        }
    }

    pub fn result(&self, e: &mut Emitter, row: Ptr, position: usize) -> Value {
        match self {
            Self::Count(tally) | Self::Sum(tally, None) => tally.load(e, row).into(),
            Self::Sum(tally, Some(flag)) => {
                let (sum, has_wrapped) = (tally.load(e, row), is_set(e, row, *flag));
                // Well inside 128 bits, where a nullable cell can hold it and sums of it overflow again.
                let too_large = Range::digits(38).max + 1;
                let fits = e.is_within(sum, Range::digits(38));
                let fits = e.and_not(fits, has_wrapped);
                e.select(fits, sum.assume(Range::digits(38)), too_large.into()).into()
            }
            Self::FloatSum(offset) => e.load_float(row, *offset, 8).into(),
            Self::Extreme { tally, range, is_max, format } => {
                let distance = tally.load(e, row);
                let int = if *is_max { e.add(distance, range.min) } else { e.subtract(range.max, distance) };
                value_of(int, format)
            }
            Self::Bits { tally, is_inverted, .. } => {
                let bits = tally.load(e, row);
                e.bitwise(Bitwise::Xor, bits, -i64::from(*is_inverted)).assume(tally.range).into()
            }
            Self::Pick(pick) => pick.result(e, row),
            Self::List(list) => list.result(e, row),
            Self::Fold { offset, .. } => e.load_float(row, offset + 8 * position, 8).into(),
        }
    }
}

pub(super) fn unless(e: &mut Emitter, condition: Bool, body: impl FnOnce(&mut Emitter)) {
    let after = e.label();
    e.jump_if(condition, after);
    body(e);
    e.bind(after);
}

pub(super) fn is_set(e: &mut Emitter, row: Ptr, flag: usize) -> Bool {
    let byte = e.load_unsigned(row, flag, 1);
    e.compare(Comparison::NotEqual, byte, 0)
}

fn plus_unless(e: &mut Emitter, sum: Float, amount: Float, absent: Bool) -> Float {
    let amount = e.select(absent, 0.0.into(), amount);
    e.float(FloatBinary::Add, sum, amount)
}

/// As [`Tally::add_held`], for the double at `offset`.
pub(super) fn add_held_float(pipeline: &mut Pipeline, find_row: FindRow, offset: usize, amount: Float, absent: Bool) {
    let load = |b: &mut Builder| {
        let row = find_row(b);
        let value = b.load_float(row, offset, 8);
        b.variable(value)
    };
    let store = |b: &mut Builder, value| {
        let row = find_row(b);
        b.store_float(row, offset, 8, value)
    };
    let (held, e) = (pipeline.hold(load, store), &mut pipeline.e);
    let old = e.get(held);
    let new = plus_unless(e, old, amount, absent);
    e.set(held, new);
}

fn add_float(e: &mut Emitter, row: Ptr, offset: usize, amount: Float, absent: Bool) {
    let old = e.load_float(row, offset, 8);
    let new = plus_unless(e, old, amount, absent);
    e.store_float(row, offset, 8, new);
}

fn load_floats(e: &mut Emitter, row: Ptr, offset: usize, count: usize) -> Vec<Float> {
    (0..count).map(|at| e.load_float(row, offset + 8 * at, 8)).collect()
}

type Step = fn(&mut Builder, &[Float], &[Float]) -> Vec<Float>;

fn refold(e: &mut Emitter, row: Ptr, offset: usize, fold: &Fold, step: Step, operands: &[Float]) {
    let old = load_floats(e, row, offset, fold.width);
    for (at, new) in step(e, &old, operands).into_iter().enumerate() {
        e.store_float(row, offset + 8 * at, 8, new);
    }
}
