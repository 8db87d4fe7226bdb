//! Proofs that some columns determine others, or a whole row. NULL counts as equal to NULL, as it does in grouping.

use sinter_core::{HashMap, with_stack};
use sinter_functions::{ColumnId, Expr, Kind};

use super::tree::{Columns, as_equality, is_within, mentions};
use crate::logical::{JoinKind, Named, Operator, Plan};

/// Rules over a plan's columns, and over ids that stand for the identity of a row at some node.
pub(crate) struct Dependencies {
    /// Rows that agree on the first ids agree on the second.
    rules: Vec<(Vec<ColumnId>, Vec<ColumnId>)>,
    rules_by_premise: HashMap<ColumnId, Vec<usize>>,
    /// Together they identify a row of the output.
    row: Vec<ColumnId>,
}

impl Dependencies {
    pub fn of(plan: &Plan, shared: &[Plan]) -> Self {
        let mut dependencies = Self { rules: Vec::new(), rules_by_premise: HashMap::default(), row: Vec::new() };
        dependencies.row = dependencies.collect(plan, shared);
        dependencies
    }

    /// `columns` and all that they determine.
    pub fn closure(&self, columns: impl IntoIterator<Item = ColumnId>) -> Columns {
        let mut missing: Vec<usize> = self.rules.iter().map(|(premises, _)| premises.len()).collect();
        let constants = self.rules.iter().filter(|(premises, _)| premises.is_empty()).flat_map(|(_, ids)| ids);
        let mut pending: Vec<ColumnId> = columns.into_iter().chain(constants.copied()).collect();
        let mut known = Columns::default();
        while let Some(id) = pending.pop() {
            if known.insert(id) {
                for rule in self.rules_by_premise.get(&id).into_iter().flatten() {
                    missing[*rule] -= 1;
                    if missing[*rule] == 0 {
                        pending.extend(&self.rules[*rule].1);
                    }
                }
            }
        }
        known
    }

    /// Whether no two rows agree on `columns`.
    pub fn is_key(&self, columns: impl IntoIterator<Item = ColumnId>) -> bool {
        let known = self.closure(columns);
        self.row.iter().all(|id| known.contains(id))
    }

    fn add(&mut self, premises: Vec<ColumnId>, conclusions: Vec<ColumnId>) {
        for id in &premises {
            self.rules_by_premise.entry(*id).or_default().push(self.rules.len());
        }
        self.rules.push((premises, conclusions));
    }

    /// A new identity for the rows of `plan`.
    fn new_row(&mut self, plan: &Plan) -> Vec<ColumnId> {
        let row = vec![ColumnId::fresh()];
        self.add(row.clone(), ids_of(plan));
        row
    }

    fn add_definition(&mut self, id: ColumnId, expr: &Expr) {
        let (mut premises, mut is_exact) = (Vec::new(), expr.is_deterministic());
        expr.walk(&mut |node| {
            premises.extend(node.as_column());
            // The two zeros are equal, yet a function can tell them apart.
            is_exact &= node.as_column().is_none() || !node.data_type().any(&|part| part.is_floating());
            node.has_columns()
        });
        if is_exact {
            self.add(premises, vec![id]);
        }
    }

    fn add_definitions(&mut self, columns: &[Named]) {
        for column in columns.iter().filter(|column| !column.is_passed()) {
            self.add_definition(column.attribute.id, &column.expr);
            if let Some(source) = column.expr.without_widening().as_column() {
                self.add(vec![column.attribute.id], vec![source]);
            }
        }
    }

    fn add_equalities(&mut self, predicate: &Expr) {
        for (a, b) in predicate.conjuncts().iter().filter_map(as_equality) {
            for (column, value) in [(a, b), (b, a)] {
                if let Some(id) = column.as_column() {
                    self.add_definition(id, value);
                }
            }
        }
    }

    fn collect(&mut self, plan: &Plan, shared: &[Plan]) -> Vec<ColumnId> {
        let mut input = |index: usize| with_stack(|| self.collect(&plan.inputs()[index], shared));
        match plan.operator() {
            Operator::Scan { table, columns } => {
                let row = self.new_row(plan);
                for (position, column) in columns {
                    let statistics = table.statistics(*position);
                    if statistics.unique && statistics.never_null {
                        self.add(vec![column.id], row.clone());
                    }
                }
                row
            }
            Operator::Values { rows, .. } if rows.len() <= 1 => {
                self.add(Vec::new(), ids_of(plan));
                Vec::new()
            }
            Operator::Shared { index, columns } => {
                let (row, source) = (self.new_row(plan), &shared[*index]);
                let local = |id| columns.iter().find(|(at, _)| source.output()[*at].id == id).map(|(_, new)| new.id);
                if let Some(key) = grouping_key(source).and_then(|key| key.into_iter().map(local).collect()) {
                    self.add(key, row.clone());
                }
                row
            }
            Operator::Project(columns) => {
                let row = input(0);
                self.add_definitions(columns);
                row
            }
            Operator::Filter(predicate) => {
                let row = input(0);
                self.add_equalities(predicate);
                row
            }
            Operator::Sort { .. } | Operator::Limit { .. } | Operator::Window { .. } => input(0),
            Operator::Aggregate { keys, .. } => {
                if !keys.is_empty() {
                    input(0);
                    self.add_definitions(keys);
                }
                let row: Vec<_> = keys.iter().map(|key| key.attribute.id).collect();
                self.add(row.clone(), ids_of(plan));
                row
            }
            Operator::Join { kind: JoinKind::Inner, condition, dependent: false } => {
                let row = [input(0), input(1)].concat();
                self.add_equalities(condition);
                row
            }
            Operator::Join {
                kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. } | JoinKind::Single, ..
            } => input(0),
            // Padding breaks the right input's own rules.
            Operator::Join { kind: JoinKind::Left, condition, dependent: false } => {
                let row = input(0);
                if with_stack(|| has_one_match_at_most(plan.right(), condition, shared)) {
                    self.add(row.clone(), ids_of(plan.right()));
                    return row;
                }
                [row, self.new_row(plan.right())].concat()
            }
            _ => self.new_row(plan),
        }
    }
}

fn ids_of(plan: &Plan) -> Vec<ColumnId> {
    plan.output().iter().map(|column| column.id).collect()
}

/// The keys of the aggregate that gives `plan` its rows.
fn grouping_key(mut plan: &Plan) -> Option<Vec<ColumnId>> {
    loop {
        match plan.operator() {
            Operator::Aggregate { keys, .. } => return Some(keys.iter().map(|key| key.attribute.id).collect()),
            Operator::Project(_) | Operator::Filter(_) | Operator::Window { .. } => plan = plan.input(),
            _ => return None,
        }
    }
}

/// Whether no row of a join's other side can meet `condition` with two rows of `side`.
pub(crate) fn has_one_match_at_most(side: &Plan, condition: &Expr, shared: &[Plan]) -> bool {
    let own = side.ids();
    let is_equality = |term: &&Expr| as_equality(term).is_some() || *term.kind() == Kind::NullSafeEqual;
    let equalities = condition.conjuncts().iter().filter(is_equality).filter(|term| term.is_deterministic());
    let fixed = equalities.flat_map(|term| [0, 1].map(|at| (term.args()[at].without_widening(), &term.args()[1 - at])));
    let fixed = fixed.filter(|(column, value)| is_within(column, &own) && !mentions(value, &own));
    Dependencies::of(side, shared).is_key(fixed.filter_map(|(column, _)| column.as_column()))
}
