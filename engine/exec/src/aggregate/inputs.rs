//! The distinct expressions that a set of accumulators reads.

use sinter_core::HashMap;
use sinter_functions::Expr;
use sinter_functions::accumulator::Accumulator;

#[derive(Default)]
pub(crate) struct Inputs {
    pub exprs: Vec<Expr>,
    pub(super) calls: Vec<Call>,
    positions: HashMap<Expr, usize>,
}

/// Its numbers are positions in [`Inputs::exprs`].
pub(super) struct Call {
    pub accumulator: Accumulator,
    pub args: Vec<usize>,
    /// The rows in which this is NULL do not count.
    pub gate: Option<usize>,
}

impl Inputs {
    /// From each accumulator with its arguments and filter. A filter turns the arguments into NULL.
    pub fn new<'a>(calls: impl Iterator<Item = (Accumulator, &'a [Expr], Option<&'a Expr>)>) -> Self {
        let mut inputs = Self::default();
        for (accumulator, args, filter) in calls {
            let only_if = |condition: Option<&Expr>, expr: &Expr| match condition {
                Some(condition) => {
                    Expr::case([(condition.clone(), expr.clone())], Expr::null(expr.data_type().clone()))
                }
                None => expr.clone(),
            };
            // A row that does not count, for a NULL in one argument, raises no error in another.
            let deciding = match accumulator {
                Accumulator::Count | Accumulator::Fold(_) => args,
                Accumulator::MinBy | Accumulator::MaxBy => &args[1..],
                _ => &[],
            };
            let harmless = deciding.iter().filter(|arg| arg.nullable() && !arg.can_fail() && arg.is_deterministic());
            let counts = harmless.cloned().map(Expr::is_not_null).reduce(|a, b| Expr::and([a, b]));
            let guarded = |arg: &Expr| only_if(filter, &only_if(counts.as_ref().filter(|_| arg.can_fail()), arg));
            let args: Vec<_> = args.iter().map(guarded).collect();
            let passes = || filter.map(|filter| only_if(Some(filter), &Expr::boolean(true)));
            let gate = match (accumulator, &args[..]) {
                (Accumulator::Count, []) => passes(),
                (Accumulator::Count | Accumulator::Fold(_), [_, _, ..]) => {
                    let all_present = Expr::and(args.iter().cloned().map(Expr::is_not_null));
                    Some(only_if(Some(&all_present), &Expr::boolean(true)))
                }
                (Accumulator::First { ignore_nulls: false } | Accumulator::Last { ignore_nulls: false }, _) => passes(),
                (Accumulator::Any, _) => passes(),
                _ => args.last().cloned(),
            };
            let call = Call {
                accumulator,
                args: args.into_iter().map(|arg| inputs.position(arg)).collect(),
                gate: gate.map(|gate| inputs.position(gate)),
            };
            inputs.calls.push(call);
        }
        inputs
    }

    fn position(&mut self, expr: Expr) -> usize {
        if !expr.is_deterministic() || !self.positions.contains_key(&expr) {
            self.positions.insert(expr.clone(), self.exprs.len());
            self.exprs.push(expr.clone());
        }
        self.positions[&expr]
    }
}
