//! The states of a set of accumulators, laid out in a row. Groups and window frames both use them.

use std::rc::Rc;

use sinter_core::{DataType, Format, HashMap, Range};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{Attribute, Comparison};
use sinter_jit::{Bitwise, Bool, Int, Ptr};

use super::inputs::{Call, Inputs};
use super::list::List;
use super::pick::{Pick, PickKey};
use super::state::{FindRow, State, Tally, add_held_float};
use crate::pipeline::{INDEXES, Pipeline};
use crate::rows::{Layout, emit_zeros};

const MOST_HELD_FLOATS: usize = 8;
const MOST_HELD_WORDS: usize = 4;

/// A row of zeros stands for no rows.
pub(crate) struct States {
    pub size: usize,
    slots: Vec<Slot>,
    /// For each call, its slot and the count that says whether it has seen a value, if it may not have.
    calls: Vec<(usize, Option<Tally>)>,
    counts: HashMap<Option<usize>, (usize, Tally)>,
    max_rows: i128,
    may_be_empty: bool,
}

struct Slot {
    state: State,
    args: Vec<usize>,
    gate: Option<usize>,
}

impl Slot {
    fn is_absent(&self, inputs: &[Value]) -> Bool {
        self.gate.map_or(Bool::FALSE, |gate| inputs[gate].is_null)
    }

    fn update(&self, e: &mut Emitter, row: Ptr, inputs: &[Value], ordinal: Int) {
        let args: Vec<_> = self.args.iter().map(|arg| inputs[*arg].clone()).collect();
        self.state.update(e, row, &args, self.is_absent(inputs), ordinal);
    }
}

impl States {
    /// `formats` are those of the inputs. A row of states is updated at least once, unless it `may_be_empty`.
    pub fn new(inputs: &Inputs, formats: &[Format], max_rows: u64, may_be_empty: bool) -> Self {
        let max_rows = max_rows.clamp(1, 1 << 62).into();
        let mut states =
            Self { size: 0, slots: Vec::new(), calls: Vec::new(), counts: HashMap::default(), max_rows, may_be_empty };
        let mut known = HashMap::default();
        for call in &inputs.calls {
            let gate = call.gate.filter(|gate| formats[*gate].nullable);
            let slot = *known.entry((call.accumulator, &call.args, gate)).or_insert_with(|| {
                let argument_type = call.args.first().map(|arg| inputs.exprs[*arg].data_type());
                states.add(call, gate, formats, argument_type)
            });
            let needs_count = states.slots[slot].state.is_null_when_empty() && (may_be_empty || gate.is_some());
            let count = needs_count.then(|| states.count(gate).1);
            states.calls.push((slot, count));
        }
        states
    }

    fn add(&mut self, call: &Call, gate: Option<usize>, formats: &[Format], argument_type: Option<&DataType>) -> usize {
        if call.accumulator == Accumulator::Count {
            return self.count(gate).0;
        }
        let (layout, format) = (&mut Layout { size: self.size }, &formats[call.args[0]]);
        let mut pick = |key, op| State::Pick(Pick::new(layout, format, key, op, gate.is_none() && !self.may_be_empty));
        let by_second = || PickKey::Second(formats[call.args[1]].clone());
        let ordinal = PickKey::Ordinal(Format::int(INDEXES, false));
        let narrow = format.range().filter(|range| range.count() < 1 << 62 && range.is_within(Range::I64));
        let state = match (call.accumulator, narrow) {
            (Accumulator::Min | Accumulator::Max, Some(range)) => {
                let tally = Tally::new(layout, Range::new(0, range.count() as i128 - 1));
                State::Extreme { tally, range, is_max: call.accumulator == Accumulator::Max, format: format.clone() }
            }
            (Accumulator::Min, _) => pick(PickKey::Itself, Comparison::Less),
            (Accumulator::Max, _) => pick(PickKey::Itself, Comparison::Greater),
            (Accumulator::MinBy, _) => pick(by_second(), Comparison::LessOrEqual),
            (Accumulator::MaxBy, _) => pick(by_second(), Comparison::GreaterOrEqual),
            (Accumulator::First { .. }, _) => pick(ordinal, Comparison::Less),
            (Accumulator::Last { .. }, _) => pick(ordinal, Comparison::GreaterOrEqual),
            (Accumulator::Any | Accumulator::Count, _) => pick(PickKey::None, Comparison::Less),
            (Accumulator::Sum, _) => State::sum(layout, format, self.max_rows),
            (Accumulator::BitAnd | Accumulator::BitOr | Accumulator::BitXor, _) => State::Bits {
                tally: Tally::new(layout, argument_type.and_then(DataType::range).unwrap_or(Range::I64)),
                op: if call.accumulator == Accumulator::BitXor { Bitwise::Xor } else { Bitwise::Or },
                is_inverted: call.accumulator == Accumulator::BitAnd,
            },
            (Accumulator::Collect { ordered, keeps_repeats }, _) => {
                State::List(List::new(layout, format, argument_type.expect("an argument"), ordered, keeps_repeats))
            }
            (Accumulator::Fold(fold), _) => State::Fold { fold, offset: layout.reserve(8 * fold.width) },
        };
        self.size = layout.size;
        self.slots.push(Slot { state, args: call.args.clone(), gate });
        self.slots.len() - 1
    }

    fn count(&mut self, gate: Option<usize>) -> (usize, Tally) {
        *self.counts.entry(gate).or_insert_with(|| {
            let layout = &mut Layout { size: self.size };
            let tally = Tally::new(layout, Range::new(0, self.max_rows));
            self.size = layout.size;
            self.slots.push(Slot { state: State::Count(tally), args: Vec::new(), gate });
            (self.slots.len() - 1, tally)
        })
    }

    /// Whether the work of giving a result grows with the rows that it is of.
    pub(super) fn collects(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.state, State::List(_)))
    }

    /// Makes the row count its updates.
    pub(super) fn row_count(&mut self) -> Tally {
        self.count(None).1
    }

    pub fn clear(&self, e: &mut Emitter, row: Ptr) {
        emit_zeros(e, row, 0, self.size);
    }

    /// `ordinal` orders the rows. Those that have the same one must come in their order.
    pub fn update(&self, e: &mut Emitter, row: Ptr, inputs: &[Value], ordinal: Int) {
        self.slots.iter().for_each(|slot| slot.update(e, row, inputs, ordinal));
    }

    /// As [`Self::update`], where `row` is always what `find_row` gives. Sums then stay in registers,
    /// since each addition would wait for the store before it.
    pub(super) fn update_only_row(
        &self,
        pipeline: &mut Pipeline,
        find_row: FindRow,
        row: Ptr,
        inputs: &[Value],
        ordinal: Int,
    ) {
        if let [Slot { state: State::Count(tally), gate: None, .. }] = self.slots[..]
            && let Some(rows) = pipeline.take_all_rows()
        {
            return tally.add(&mut pipeline.e, row, rows);
        }
        let (mut floats, mut words) = (0..MOST_HELD_FLOATS, 0..MOST_HELD_WORDS);
        for slot in &self.slots {
            let absent = slot.is_absent(inputs);
            match slot.state {
                State::FloatSum(offset) if floats.next().is_some() => {
                    add_held_float(pipeline, find_row, offset, inputs[slot.args[0]].float(), absent)
                }
                State::Count(tally) | State::Sum(tally, None) if words.nth(tally.words() - 1).is_some() => {
                    let amount = slot.args.first().map_or(1.into(), |arg| inputs[*arg].int());
                    let amount = pipeline.e.select(absent, 0.into(), amount);
                    tally.add_held(pipeline, find_row, amount)
                }
                _ => slot.update(&mut pipeline.e, row, inputs, ordinal),
            }
        }
    }

    /// Adds to `row` what `other` has seen.
    pub fn merge(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        self.slots.iter().for_each(|slot| slot.state.merge(e, row, other));
    }

    /// Makes `outputs` read the results of a call from `row` when they are needed.
    pub fn bind(self: &Rc<Self>, e: &mut Emitter, row: Ptr, call: usize, outputs: &[Attribute]) {
        for (position, output) in outputs.iter().enumerate() {
            let states = Rc::clone(self);
            e.bind_load(output.id, move |e| {
                let (slot, count) = states.calls[call];
                let mut value = states.slots[slot].state.result(e, row, position);
                if let Some(count) = count {
                    let count = count.load(e, row);
                    value.is_null = e.compare(Comparison::Equal, count, 0);
                }
                value
            });
        }
    }
}
