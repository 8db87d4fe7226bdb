//! Operators that keep nothing from row to row.

use sinter_catalyst::logical::{Named, Plan};
use sinter_core::{HashMap, Range, Result};
use sinter_functions::emit::{Merge, Value};
use sinter_functions::{Attribute, Comparison, Expr};
use sinter_jit::Bool;

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::Flow;

/// An expression that is larger is computed at once if it is mentioned twice, since two guards would each emit it.
const LARGEST_REPEATED: usize = 12;

impl Execution<'_> {
    pub fn open_project(&mut self, plan: &Plan, columns: &[Named], demand: Demand) -> Result<Flow> {
        let needed: Vec<_> = columns.iter().filter(|column| demand.needs(&column.attribute)).collect();
        let mut below = Demand::default().reading(needed.iter().map(|column| &column.expr));
        below.enough_rows = demand.enough_rows;
        // Dropping rows early would change what a random function gives the others.
        if needed.iter().all(|column| column.expr.is_deterministic()) {
            below.hints =
                needed.iter().flat_map(|column| demand.hints_through(column.attribute.id, &column.expr)).collect();
            below.threshold = demand.threshold.as_ref().and_then(|threshold| {
                threshold.moved_to(&needed.iter().find(|column| column.attribute.id == threshold.column)?.expr)
            });
        }
        let mut flow = self.open(plan.input(), below)?;
        for pipeline in &mut flow.pipelines {
            let mut mentions = HashMap::default();
            for column in &needed {
                column.expr.for_each_column(|id| *mentions.entry(id).or_insert(0) += 1);
            }
            for column in plan.input().output() {
                let is_deep = |expr: &Expr| {
                    let mut nests = false;
                    expr.for_each_column(|id| nests |= pipeline.e.definition(id).is_some());
                    nests || expr.size() > LARGEST_REPEATED
                };
                if mentions.get(&column.id) > Some(&1) && pipeline.e.definition(column.id).is_some_and(is_deep) {
                    let value = pipeline.e.column(column.id);
                    pipeline.e.bind_value(column.id, value);
                }
            }
            for column in &needed {
                pipeline.e.bind_expr(column.attribute.id, &column.expr);
                if pipeline.is_sorted_by(&column.expr) {
                    pipeline.sorted.push(column.attribute.id);
                }
            }
        }
        Ok(flow)
    }

    pub fn open_filter(&mut self, plan: &Plan, predicate: &Expr, mut demand: Demand) -> Result<Flow> {
        if !predicate.is_deterministic() {
            (demand.hints, demand.threshold) = Default::default();
        } else if plan.input().inputs().is_empty() {
            return self.open_leaf(plan.input(), predicate.conjuncts(), demand);
        }
        let mut flow = self.open(plan.input(), demand.reading([predicate]))?;
        for pipeline in &mut flow.pipelines {
            pipeline.e.filter(predicate, pipeline.skip);
            pipeline.step(|| "Filter".into());
        }
        Ok(flow)
    }

    pub fn open_union(&mut self, plan: &Plan, columns: &[Attribute], demand: Demand) -> Result<Flow> {
        let mut pipelines = Vec::new();
        for input in plan.inputs() {
            let pairs = columns.iter().zip(input.output()).filter(|(column, _)| demand.needs(column));
            let pairs: Vec<_> = pairs.map(|(column, source)| (column.id, source.expr())).collect();
            let hints = pairs.iter().flat_map(|(column, source)| demand.hints_through(*column, source));
            let below = Demand::default().reading(pairs.iter().map(|(_, source)| source)).with_hints(hints);
            for mut pipeline in self.open(input, below)?.pipelines {
                pairs.iter().for_each(|(column, source)| pipeline.e.bind_expr(*column, source));
                pipelines.push(pipeline);
            }
        }
        Ok(Flow { pipelines })
    }

    pub fn open_expand(
        &mut self,
        plan: &Plan,
        columns: &[Attribute],
        projections: &[Vec<Expr>],
        demand: Demand,
    ) -> Result<Flow> {
        let needed: Vec<_> = (0..columns.len()).filter(|at| demand.needs(&columns[*at])).collect();
        let exprs = || projections.iter().flat_map(|projection| needed.iter().map(|at| &projection[*at]));
        let mut flow = self.open(plan.input(), Demand::default().reading(exprs()))?;
        for pipeline in &mut flow.pipelines {
            exprs().filter_map(Expr::as_column).for_each(|column| drop(pipeline.e.column(column)));
            let index = pipeline.repeat(0.into(), projections.len().into(), projections.len() as u64);
            let (e, mut merge) = (&mut pipeline.e, Merge::default());
            for (at, projection) in projections.iter().enumerate() {
                let other = e.label();
                if at + 1 < projections.len() {
                    let is_this = e.compare(Comparison::Equal, index, at);
                    e.jump_unless(is_this, other);
                }
                let values = e.scoped(|e| needed.iter().map(|at| e.evaluate(&projection[*at])).collect());
                merge.arrive(e, values);
                if at + 1 < projections.len() {
                    e.bind(other);
                }
            }
            needed.iter().zip(merge.finish(e)).for_each(|(at, value)| e.bind_value(columns[*at].id, value));
            pipeline.step(|| "Expand".into());
        }
        Ok(flow)
    }

    pub fn open_generate(
        &mut self,
        plan: &Plan,
        array: &Expr,
        [position, element]: [&Attribute; 2],
        outer: bool,
        mut demand: Demand,
    ) -> Result<Flow> {
        if !array.is_deterministic() {
            (demand.hints, demand.threshold) = Default::default();
        }
        let mut flow = self.open(plan.input(), demand.reading([array]))?;
        for pipeline in &mut flow.pipelines {
            let e = &mut pipeline.e;
            let array = e.evaluate(array);
            let (array, present) = (e.decoded(array.clone()).bytes(), e.not(array.is_null));
            let size = e.if_present(present, |e| e.array_len(array).into());
            let size = e.select(size.is_null, 0.into(), size.int());
            let rows = if outer { e.max(size, 1) } else { size };
            let index = pipeline.repeat(0.into(), rows, i32::MAX as u64).assume(Range::new(0, i32::MAX.into()));
            let e = &mut pipeline.e;
            let is_padding = if outer { e.compare(Comparison::Equal, size, 0) } else { Bool::FALSE };
            e.bind_value(position.id, Value::from(index).or_null(is_padding));
            let (present, data_type) = (e.not(is_padding), element.data_type.clone());
            e.bind_load(element.id, move |e| e.if_present(present, |e| e.array_element(array, index, &data_type)));
            pipeline.step(|| "Generate".into());
        }
        Ok(flow)
    }
}
