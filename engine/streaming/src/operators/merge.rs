//! Adds what one batch accumulated for a group to what the earlier ones did.

use bumpalo::Bump;
use sinter_catalyst::logical::AggregateCall;
use sinter_core::nested::{Array, array_in};
use sinter_core::{DataType, Datum, Field, MAX_PRECISION, Range, Result, bail};
use sinter_functions::accumulator::{Accumulator, Fold};
use sinter_functions::emit::Value;
use sinter_functions::{Attribute, Function, Routine};

use crate::refused;

/// The calls that a batch computes, whose outputs are what is stored, and how two rows of those become one.
#[derive(Default)]
pub(super) struct Merger {
    pub calls: Vec<AggregateCall>,
    /// One for each call.
    rules: Vec<Rule>,
}

enum Rule {
    /// By the accumulator alone.
    Own,
    /// By the next call, which counts the rows that this one saw, or has the key of the value that it chose.
    ByNext,
    Set,
    /// One routine for each output.
    Fold(Vec<Routine>),
}

impl Merger {
    pub fn new(calls: &[AggregateCall]) -> Result<Self> {
        use Accumulator::*;
        let mut merger = Self::default();
        for call in calls {
            // `approx_count_distinct` keeps such a set.
            let is_set = call.distinct
                && matches!(call.accumulator, Collect { ordered: false, .. })
                && !call.args[0].data_type().is_nested();
            if call.distinct && !is_set {
                return Err(refused("A stream has no distinct aggregations. Consider `approx_count_distinct`"));
            }
            let (rule, witness) = match call.accumulator {
                _ if is_set => (Rule::Set, None),
                MinBy => (Rule::ByNext, Some(sibling(call, Min, &call.args[1..]))),
                MaxBy => (Rule::ByNext, Some(sibling(call, Max, &call.args[1..]))),
                First { ignore_nulls: false } | Last { ignore_nulls: false } => {
                    (Rule::ByNext, Some(sibling(call, Count, &[])))
                }
                Fold(fold) => (Rule::Fold((0..fold.width).map(|at| merge_routine(fold, at)).collect()), None),
                _ => (Rule::Own, None),
            };
            merger.rules.extend([rule].into_iter().chain(witness.as_ref().map(|_| Rule::Own)));
            merger.calls.extend([call.clone()].into_iter().chain(witness));
        }
        Ok(merger)
    }

    pub fn signature(&self) -> String {
        let describe = |call: &AggregateCall| match call.accumulator {
            Accumulator::Fold(fold) => fold.name.into(),
            accumulator => format!("{accumulator:?} {}", call.outputs[0].data_type).to_lowercase(),
        };
        format!("({})", self.calls.iter().map(describe).collect::<Vec<_>>().join(", "))
    }

    /// Makes `new` the merger of `old` and itself. All three slices begin at the first call's output.
    pub fn merge<'a>(&self, arena: &'a Bump, fields: &[Field], old: &[Datum<'a>], new: &mut [Datum<'a>]) -> Result<()> {
        let mut at = 0;
        for (call, rule) in self.calls.iter().zip(&self.rules) {
            let (accumulator, data_type) = (call.accumulator, &fields[at].data_type);
            match rule {
                Rule::Own => new[at] = merged(arena, accumulator, data_type, old[at], new[at])?,
                Rule::Set => {
                    let element = call.args[0].data_type();
                    let mut values: Vec<_> =
                        [old[at], new[at]].into_iter().flat_map(|set| Array::new(set.bytes(), element)).collect();
                    values.sort_by(|a, b| a.compare(*b));
                    values.dedup_by(|a, b| a.compare(*b).is_eq());
                    new[at] = Datum::Bytes(array_in(arena, element, values));
                }
                Rule::ByNext if keeps_old(accumulator, old[at + 1], new[at + 1]) => new[at] = old[at],
                Rule::ByNext => {}
                Rule::Fold(routines) => {
                    let both = [&old[at..][..routines.len()], &new[at..][..routines.len()]].concat();
                    for (value, routine) in new[at..].iter_mut().zip(routines) {
                        *value = routine.call(arena, &both)?;
                    }
                }
            }
            at += call.outputs.len();
        }
        Ok(())
    }
}

/// Fails if a sum has outgrown every decimal type.
pub(super) fn check_sums(row: &[Datum<'_>]) -> Result<()> {
    if row.iter().any(|value| matches!(value, Datum::Decimal(sum) if !Range::digits(MAX_PRECISION).contains(*sum))) {
        bail!("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "A running sum has more than 38 digits.");
    }
    Ok(())
}

/// Another accumulator over the rows that `call` sees.
fn sibling(call: &AggregateCall, accumulator: Accumulator, args: &[sinter_functions::Expr]) -> AggregateCall {
    let outputs = accumulator.outputs(args).into_iter().map(|(own, nullable)| Attribute::fresh("state", own, nullable));
    AggregateCall {
        accumulator,
        args: args.to_vec(),
        distinct: false,
        filter: call.filter.clone(),
        outputs: outputs.collect(),
    }
}

fn merge_routine(fold: &'static Fold, output: usize) -> Routine {
    let parameters: Vec<_> = (0..2 * fold.width).map(|_| Attribute::fresh("state", DataType::Double, false)).collect();
    let function = Function::inline(fold.name, move |e, args| {
        let states: Vec<_> = args.iter().map(Value::float).collect();
        (fold.merge)(e, &states[..fold.width], &states[fold.width..])[output].into()
    });
    let body =
        function.detail(output).total().apply(parameters.iter().map(Attribute::expr).collect(), DataType::Double);
    Routine::new(parameters, body)
}

fn keeps_old(accumulator: Accumulator, old: Datum<'_>, new: Datum<'_>) -> bool {
    match accumulator {
        Accumulator::First { .. } => old.int() > 0,
        Accumulator::Last { .. } => new.int() == 0,
        _ if old.is_null() || new.is_null() => new.is_null(),
        Accumulator::MinBy => old.compare(new).is_lt(),
        _ => old.compare(new).is_gt(),
    }
}

fn merged<'a>(
    arena: &'a Bump,
    accumulator: Accumulator,
    data_type: &DataType,
    old: Datum<'a>,
    new: Datum<'a>,
) -> Result<Datum<'a>> {
    use Accumulator::*;
    Ok(match (accumulator, old, new) {
        (_, Datum::Null, only) | (_, only, Datum::Null) => only,
        (Count, ..) => Datum::Int(old.int() + new.int()),
        (Sum, Datum::Float(old), _) => Datum::Float(old + new.float()),
        (Sum, ..) => Datum::Decimal(old.exact().saturating_add(new.exact())),
        (Min, ..) => std::cmp::min_by(old, new, |a, b| a.compare(*b)),
        (Max, ..) => std::cmp::max_by(new, old, |a, b| a.compare(*b)),
        (First { .. } | Any, ..) => old,
        (Last { .. }, ..) => new,
        (BitAnd, ..) => Datum::Int(old.int() & new.int()),
        (BitOr, ..) => Datum::Int(old.int() | new.int()),
        (BitXor, ..) => Datum::Int(old.int() ^ new.int()),
        (Collect { .. }, ..) => {
            let DataType::Array(element, _) = data_type else { unreachable!("{data_type} was collected") };
            let [old, new] = [old, new].map(|array| Array::new(array.bytes(), element).iter());
            Datum::Bytes(array_in(arena, element, old.chain(new)))
        }
        (MinBy | MaxBy | Fold(_), ..) => return Err(sinter_core::Error::internal("an accumulator without its rule")),
    })
}
