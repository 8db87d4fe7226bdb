//! Computes grouping sets from the finest grouping, instead of repeating each input row for every set.

use sinter_core::HashMap;
use sinter_functions::{Attribute, Expr};

use super::estimate::Estimator;
use super::partial::{is_mergeable, merge, partials, results};
use crate::logical::{AggregateCall, Named, Operator, Plan};
use crate::optimizer::sharing::reader;
use crate::optimizer::tree::{Replacements, any_column, deduplicated, replace};

/// With more groups than this, each set is computed from the next larger one, in a stage of its own.
const MANY_GROUPS: f64 = 50_000.0;
const MOST_STAGES: usize = 16;

/// An aggregate over an `Expand`, in terms of the latter's input.
pub(super) struct GroupingSets {
    input: Plan,
    keys: Vec<Attribute>,
    /// For each set, a value for each key.
    sets: Vec<Vec<Expr>>,
    calls: Vec<AggregateCall>,
}

impl GroupingSets {
    pub fn of(plan: &Plan) -> Option<Self> {
        let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
        let Operator::Expand { columns, projections } = plan.input().operator() else { return None };
        if keys.is_empty()
            || !calls.iter().all(is_mergeable)
            || ![plan, plan.input()].iter().all(|node| node.operator().is_deterministic())
        {
            return None;
        }
        let values =
            |row: &[Expr]| columns.iter().map(|column| column.id).zip(row.iter().cloned()).collect::<Replacements>();
        let mut uniform = values(projections.first()?);
        for (column, value) in projections.iter().flat_map(|row| columns.iter().zip(row)) {
            if uniform.get(&column.id) != Some(value) {
                uniform.remove(&column.id);
            }
        }
        let mut calls = calls.clone();
        for expr in calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.filter)) {
            if any_column(expr, |id| !uniform.contains_key(&id)) {
                return None;
            }
            *expr = replace(expr, &uniform);
        }
        let sets: Vec<Vec<Expr>> = projections
            .iter()
            .map(|row| values(row))
            .map(|row| keys.iter().map(|key| replace(&key.expr, &row)).collect())
            .collect();
        let keys = keys.iter().map(|key| key.attribute.clone()).collect();
        Some(Self { input: plan.input().input().clone(), keys, sets, calls })
    }

    /// The aggregate by the keys of all the sets. A constant stands in for none, so that no rows give no groups.
    pub fn finest(&self) -> Plan {
        let mut keys: Vec<Named> = self.finest_values().iter().map(|value| Named::of("key", value)).collect();
        keys.extend(keys.is_empty().then(constant_key));
        self.input.clone().then(Operator::Aggregate { keys, calls: partials(&self.calls) })
    }

    fn finest_values(&self) -> Vec<Expr> {
        deduplicated(self.sets.iter().flatten().filter(|value| value.has_columns()).cloned().collect())
    }

    /// `finest` has the columns of [`Self::finest`].
    pub fn compute(&self, finest: Plan, shared: &mut Vec<Plan>) -> Plan {
        let values = self.finest_values();
        if (Estimator { shared }).rows(&finest) > MANY_GROUPS && self.sets.len() <= MOST_STAGES && self.are_apart() {
            return self.cascade(Level::new(values, finest, shared), shared);
        }
        let first_result = finest.output().len() - self.calls.len();
        let columns: HashMap<&Expr, Expr> = values.iter().zip(finest.output().iter().map(Attribute::expr)).collect();
        let row = |set: &Vec<Expr>| {
            let keys = set.iter().map(|value| columns.get(value).unwrap_or(value).clone());
            keys.chain(finest.output()[first_result..].iter().map(Attribute::expr)).collect()
        };
        let projections = self.sets.iter().map(row).collect();
        let expanded = results(&partials(&self.calls));
        let (calls, outputs) = merge(&self.calls, &expanded);
        finest
            .then(Operator::Expand { columns: [&self.keys[..], &expanded].concat(), projections })
            .then(Operator::Aggregate { keys: self.keys.iter().map(Named::pass).collect(), calls })
            .extend(outputs)
    }

    /// Whether any two sets differ in a literal, so that no group has rows of both.
    fn are_apart(&self) -> bool {
        let differ = |(a, b): (&Expr, &Expr)| {
            a.as_literal().zip(b.as_literal()).is_some_and(|(a, b)| a.datum().compare(b.datum()).is_ne())
        };
        self.sets.iter().enumerate().all(|(at, a)| self.sets[..at].iter().all(|b| a.iter().zip(b).any(differ)))
    }

    fn cascade(&self, finest: Level, shared: &mut Vec<Plan>) -> Plan {
        let values_of = |set: &[Expr]| deduplicated(set.iter().filter(|value| value.has_columns()).cloned().collect());
        let mut sets: Vec<_> = self.sets.iter().map(|set| (values_of(set), set)).collect();
        sets.sort_by_key(|(values, _)| std::cmp::Reverse(values.len()));
        let (mut levels, mut branches) = (vec![finest], Vec::new());
        for (values, set) in sets {
            let mut at =
                levels.iter().rposition(|level| values.iter().all(|value| level.values.contains(value))).unwrap_or(0);
            if levels[at].values.len() > values.len() {
                let (rows, mut keys, partial) = levels[at].read(&values, self.calls.len(), shared);
                keys.extend(keys.is_empty().then(constant_key));
                let merged = partials(&self.calls);
                let columns: Vec<Attribute> =
                    keys.iter().map(|key| key.attribute.clone()).chain(results(&merged)).collect();
                let (calls, outputs) = merge(&merged, &partial);
                let plan = rows.then(Operator::Aggregate { keys, calls }).extend(outputs).select(&columns);
                at = levels.len();
                levels.push(Level::new(values, plan, shared));
            }
            let (rows, keys, partial) = levels[at].read(set, self.calls.len(), shared);
            branches.push(rows.project(keys.into_iter().chain(partial.iter().map(Named::pass)).collect()));
        }
        Plan::new(Operator::Union { columns: [&self.keys[..], &results(&self.calls)].concat() }, branches)
    }
}

fn constant_key() -> Named {
    Named::fresh("all", Expr::int(0))
}

/// A shared aggregate, whose first columns hold `values` and whose last hold the calls' results.
struct Level {
    values: Vec<Expr>,
    index: usize,
}

impl Level {
    fn new(values: Vec<Expr>, plan: Plan, shared: &mut Vec<Plan>) -> Self {
        let plan = Estimator { shared }.annotate(plan);
        shared.push(plan);
        Self { values, index: shared.len() - 1 }
    }

    /// A reader, with its columns for `wanted` and for the results.
    fn read(&self, wanted: &[Expr], calls: usize, shared: &[Plan]) -> (Plan, Vec<Named>, Vec<Attribute>) {
        let rows = reader(self.index, &shared[self.index]);
        let column = |value: &Expr| self.values.iter().position(|own| own == value).map(|at| rows.output()[at].expr());
        let keys =
            wanted.iter().map(|value| Named::of("key", &column(value).unwrap_or_else(|| value.clone()))).collect();
        let results = rows.output()[rows.output().len() - calls..].to_vec();
        (rows, keys, results)
    }
}
