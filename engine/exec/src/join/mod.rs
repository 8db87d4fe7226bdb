//! Hash joins. The build side runs first, and the probe is emitted for the table that came out.

mod bounds;
mod broadcast;
mod build;
mod grouping;
mod probe;
mod table;
mod tags;

use std::time::Instant;

use sinter_catalyst::logical::{JoinKey, JoinKind, Plan, Side};
use sinter_core::Result;
use sinter_core::memory::OUT_OF_MEMORY;
use sinter_functions::emit::Value;
use sinter_functions::{Attribute, Comparison, Expr};
use sinter_jit::Bool;

use crate::demand::{Demand, Hint};
use crate::execution::Execution;
use crate::pipeline::{Flow, Pipeline};
use crate::rows::{bind_all, bind_nulls};
use bounds::Bound;
pub use broadcast::Broadcast;
use build::Built;

/// A join, seen from its build and probe sides.
struct Join<'a> {
    kind: &'a JoinKind,
    build: Input<'a>,
    probe: Input<'a>,
    nulls_equal: Vec<bool>,
    residual: &'a Expr,
    /// Whether the build rows are marked when they match, and gone through afterwards.
    marks_build: bool,
}

struct Input<'a> {
    plan: &'a Plan,
    keys: Vec<Expr>,
    /// Whether rows with no match count.
    keeps_unmatched: bool,
    hints: Vec<Hint>,
}

impl<'a> Join<'a> {
    fn new(
        plan: &'a Plan,
        kind: &'a JoinKind,
        build: Side,
        keys: &[JoinKey],
        residual: &'a Expr,
        demand: &Demand,
    ) -> Self {
        let input = |index: usize, keeps_unmatched: bool, is_padded: bool| {
            let plan = &plan.inputs()[index];
            let is_own = |hint: &&Hint| !is_padded && plan.output().iter().any(|column| column.id == hint.column);
            let keys = keys.iter().map(|key| [&key.left, &key.right][index].clone()).collect();
            Input { plan, keys, keeps_unmatched, hints: demand.hints.iter().filter(is_own).cloned().collect() }
        };
        let (is_full, only_matches) = (*kind == JoinKind::Full, matches!(kind, JoinKind::Inner | JoinKind::Semi));
        let (mut left, mut right) = (input(0, !only_matches, is_full), input(1, is_full, !only_matches));
        if only_matches {
            let (for_right, for_left) = (left.hints_for(&right), right.hints_for(&left));
            left.hints.extend(for_left);
            right.hints.extend(for_right);
        }
        if !residual.is_deterministic() {
            (left.hints, right.hints) = Default::default();
        }
        let marks_build = is_full || build == Side::Left && *kind != JoinKind::Inner;
        let (build, probe) = if build == Side::Left { (left, right) } else { (right, left) };
        Self {
            kind,
            build,
            probe,
            nulls_equal: keys.iter().map(|key| key.nulls_equal).collect(),
            residual,
            marks_build,
        }
    }

    /// With more, the build side is so far past its estimate that the other is likely the smaller.
    fn most_build_rows(&self) -> usize {
        const FEWEST_WORTH_SWAPPING: f64 = 250_000.0;
        let [build, probe] = [&self.build, &self.probe].map(|input| input.plan.rows().unwrap_or(f64::INFINITY));
        (4.0 * build.max(probe)).max(FEWEST_WORTH_SWAPPING) as usize
    }

    fn gives_pairs(&self) -> bool {
        !matches!(self.kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. })
    }

    /// Whether it matters which rows have a key, and how many.
    fn needs_rows(&self) -> bool {
        self.gives_pairs() || self.marks_build || !self.residual.conjuncts().is_empty()
    }

    fn name(&self) -> &'static str {
        match self.kind {
            JoinKind::Inner => "Inner",
            JoinKind::Left | JoinKind::Right | JoinKind::Full => "Outer",
            JoinKind::Semi => "Semi",
            JoinKind::Anti => "Anti",
            JoinKind::Single => "Single",
            JoinKind::Mark { .. } => "Mark",
        }
    }
}

impl Input<'_> {
    /// The hints on this side's keys, for the other side's.
    fn hints_for(&self, other: &Input<'_>) -> Vec<Hint> {
        let pairs = self.keys.iter().zip(&other.keys);
        let moved = pairs.flat_map(|(own, theirs)| {
            let is_on_key = |hint: &&Hint| own.without_widening().as_column() == Some(hint.column);
            self.hints.iter().filter(is_on_key).filter_map(|hint| hint.moved_to(theirs))
        });
        moved.collect()
    }

    fn demand(&self, above: &Demand) -> Demand {
        Demand::of(&above.columns_of(self.plan)).reading(&self.keys).with_hints(self.hints.iter().cloned())
    }
}

impl Execution<'_> {
    pub fn open_join(
        &mut self,
        [original, plan]: [&Plan; 2],
        kind: &JoinKind,
        build: Side,
        keys: &[JoinKey],
        residual: &Expr,
        demand: Demand,
    ) -> Result<Flow> {
        let is_swapped = self.revised.contains_key(&original.identity());
        let side = if is_swapped == (build == Side::Left) { Side::Right } else { Side::Left };
        let mut join = Join::new(plan, kind, side, keys, residual, &demand);
        let demand = demand.reading([residual]);
        let may_swap = !is_swapped && *kind != JoinKind::Single && self.is_enabled("swapping_sides");
        let most_rows = if may_swap { join.most_build_rows() } else { usize::MAX };
        let bounds = if self.is_enabled("range_joins") { Bound::all_of(&join) } else { Vec::new() };
        let shared = if bounds.is_empty() { self.broadcast_build(&mut join, &demand)? } else { None };
        let mut build_with =
            |bounds: &[Bound]| self.attempt(|execution| Built::new(execution, &join, &demand, bounds, most_rows));
        let built = match shared.map_or_else(|| build_with(&bounds), Ok) {
            // No pair may get to the bound that failed.
            Err(error)
                if bounds.iter().any(|bound| bound.build.can_fail())
                    && ![build::OUTGROWN, OUT_OF_MEMORY].contains(&error.condition()) =>
            {
                build_with(&[])
            }
            built => built,
        };
        let built = match built {
            Err(error) if error.condition() == build::OUTGROWN => {
                self.note_phase(Instant::now(), false, || format!("Swap sides: the build passed {most_rows} rows"));
                self.revised.insert(original.identity(), original.clone());
                return self.open_join([original, plan], kind, build, keys, residual, demand);
            }
            built => built?,
        };
        if built.is_empty() && !join.probe.keeps_unmatched {
            return Ok(self.open_nothing(plan));
        }
        if !join.probe.keeps_unmatched && residual.is_deterministic() && self.is_enabled("sideways_filters") {
            let hints = built.hints(self, &join)?;
            join.probe.hints.extend(hints);
        }
        let mut below = join.probe.demand(&demand);
        below.threshold = demand.threshold.filter(|_| !join.marks_build && residual.is_deterministic());
        let mut flow = self.open(join.probe.plan, below)?;
        flow.pipelines.iter_mut().for_each(|pipeline| probe::emit(pipeline, &join, &built));
        if !join.marks_build {
            return Ok(flow);
        }
        let marked = self.open_marked(&join, &built);
        if join.gives_pairs() {
            flow.pipelines.push(marked);
            return Ok(flow);
        }
        self.run(flow, || Ok(()))?;
        Ok(marked.into())
    }

    /// The build rows that the join gives once the probe has marked those that match.
    fn open_marked(&self, join: &Join<'_>, built: &Built) -> Pipeline {
        let (mut pipeline, row) = self.open_rows(&built.all_rows(), built.table.stride, built.owner());
        let e = &mut pipeline.e;
        let mark = e.load_unsigned(row, build::MARK, 1);
        let is_marked = e.compare(Comparison::NotEqual, mark, 0);
        match join.kind {
            JoinKind::Semi => e.jump_unless(is_marked, pipeline.skip),
            JoinKind::Mark { column, .. } => e.bind_value(column.id, Value::from(is_marked)),
            _ => e.jump_if(is_marked, pipeline.skip),
        }
        bind_all(e, &built.columns, &built.fields, row, Bool::FALSE);
        bind_nulls(e, join.probe.plan.output());
        pipeline.step(|| format!("{} join, its build rows", join.name()));
        pipeline
    }
}

/// Drops the rows that `hints` let scans drop. Those may have dropped only some of a group's, and nothing should see
/// what was made of the rest.
pub(crate) fn enforce_hints(pipeline: &mut Pipeline, columns: &[Attribute], demand: &Demand) {
    for column in columns {
        for hint in demand.hints_on(column.id) {
            let value = pipeline.e.column(column.id);
            let (key, is_possible) = probe::as_key(&mut pipeline.e, &value, &hint.format());
            pipeline.e.jump_unless(is_possible, pipeline.skip);
            hint.keys.emit_test(&mut pipeline.e, key.int(), pipeline.skip);
            pipeline.resources.push(hint.keys.clone());
        }
    }
}
