//! Makes one plan of several that differ only in their filters and in what they compute.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::Arc;

use sinter_core::{HashMap, HashSet, with_stack};
use sinter_functions::{Attribute, Expr};

use crate::logical::{AggregateCall, JoinKind, Named, Operator, Plan};
use crate::optimizer::simplify::equalities_as_list;
use crate::optimizer::tree::{LARGE_EXPR, Replacements, deduplicated, renewed, replace};

pub(super) struct Fuser {
    /// The fused plan's column for each of the members'.
    renames: Replacements,
    /// What each member has yet to test of the fused rows.
    pub tests: Vec<Vec<Expr>>,
}

impl Fuser {
    pub fn new(members: usize) -> Self {
        Self { renames: Replacements::default(), tests: vec![Vec::new(); members] }
    }

    pub fn rename(&self, expr: &Expr) -> Expr {
        replace(expr, &self.renames)
    }

    fn has_tests(&self) -> bool {
        self.tests.iter().any(|tests| !tests.is_empty())
    }

    pub fn fuse(&mut self, members: &[Plan]) -> Option<Plan> {
        // Each member is any number of filters and projections over a base.
        let (mut bases, mut chains) = (Vec::new(), Vec::new());
        for mut base in members {
            let mut chain = Vec::new();
            while let Operator::Project(_) | Operator::Filter(_) = base.operator() {
                chain.push(base.operator());
                base = base.input();
            }
            bases.push(base.clone());
            chains.push(chain);
        }
        let base = with_stack(|| self.base(&bases))?;
        let mut filters = vec![Vec::new(); members.len()];
        for (chain, filter) in chains.iter().zip(&mut filters) {
            for operator in chain.iter().rev() {
                match operator {
                    Operator::Project(columns) => {
                        for column in columns.iter().filter(|column| !column.is_passed()) {
                            self.renames.insert(
                                column.attribute.id,
                                Some(self.rename(&column.expr)).filter(|expr| expr.size() <= LARGE_EXPR)?,
                            );
                        }
                    }
                    _ => {
                        operator.for_each_expr(|predicate| filter.extend_from_slice(self.rename(predicate).conjuncts()))
                    }
                }
            }
        }
        Some(base.filter(self.any_of(filters)?))
    }

    fn any_of(&mut self, mut filters: Vec<Vec<Expr>>) -> Option<Expr> {
        let is_uniform = filters.iter().all(|filter| *filter == filters[0]);
        if filters.iter().flatten().any(Expr::can_fail) && (!is_uniform || self.has_tests()) {
            return None;
        }
        let mut common = filters[0].clone();
        for filter in &filters[1..] {
            let terms: HashSet<&Expr> = filter.iter().collect();
            common.retain(|term| terms.contains(term));
        }
        let terms: HashSet<&Expr> = common.iter().collect();
        for (filter, tests) in filters.iter_mut().zip(&mut self.tests) {
            filter.retain(|term| !terms.contains(term));
            tests.extend_from_slice(filter);
        }
        if filters.iter().all(|filter| !filter.is_empty()) {
            let branches = deduplicated(filters.into_iter().map(Expr::and).collect());
            common.push(equalities_as_list(&branches).unwrap_or_else(|| Expr::or(branches)));
        }
        Some(Expr::and(common))
    }

    fn base(&mut self, members: &[Plan]) -> Option<Plan> {
        let first = members[0].operator();
        if members.iter().any(|member| discriminant(member.operator()) != discriminant(first)) {
            return None;
        }
        // Tests that come from this node's inputs are kept apart from those of its siblings.
        let outer_tests = std::mem::replace(&mut self.tests, vec![Vec::new(); members.len()]);
        let mut inputs = Vec::new();
        for index in 0..members[0].inputs().len() {
            inputs.push(self.fuse(&members.iter().map(|member| member.inputs()[index].clone()).collect::<Vec<_>>())?);
        }
        let operator = match first {
            Operator::Scan { table, .. } => {
                let columns = self.columns(members, |other| match other {
                    Operator::Scan { table: other, columns } if Arc::ptr_eq(table, other) => Some(columns),
                    _ => None,
                })?;
                Operator::Scan { table: table.clone(), columns }
            }
            Operator::Shared { index, .. } => {
                let columns = self.columns(members, |other| match other {
                    Operator::Shared { index: other, columns } if other == index => Some(columns),
                    _ => None,
                })?;
                Operator::Shared { index: *index, columns }
            }
            Operator::Join { kind, condition, .. } => {
                let condition = self.rename(condition);
                let is_same = |member: &Plan| matches!(member.operator(), Operator::Join { kind: other, condition: on, .. } if other == kind && self.rename(on) == condition);
                // An inlined projection would not be padded.
                let is_sound = *kind == JoinKind::Inner && !condition.can_fail()
                    || !self.has_tests()
                        && members
                            .iter()
                            .flat_map(Plan::output)
                            .all(|column| self.renames[&column.id].as_column().is_some());
                (is_sound && members.iter().all(is_same)).then_some(Operator::Join {
                    kind: kind.clone(),
                    condition,
                    dependent: false,
                })?
            }
            _ => self.aggregate(members)?,
        };
        self.tests.iter_mut().zip(outer_tests).for_each(|(tests, outer)| tests.extend(outer));
        Some(Plan::new(operator, inputs))
    }

    fn columns<'a>(
        &mut self,
        members: &'a [Plan],
        columns_of: impl Fn(&'a Operator) -> Option<&'a Vec<(usize, Attribute)>>,
    ) -> Option<Vec<(usize, Attribute)>> {
        let mut fused = BTreeMap::new();
        for member in members {
            for (position, column) in columns_of(member.operator())? {
                self.renames.insert(column.id, fused.entry(*position).or_insert_with(|| renewed(column)).expr());
            }
        }
        Some(fused.into_iter().collect())
    }

    fn aggregate(&mut self, members: &[Plan]) -> Option<Operator> {
        let (mut fused_keys, mut fused_calls, mut known) = (None::<Vec<Named>>, Vec::new(), HashMap::default());
        for (index, member) in members.iter().enumerate() {
            let Operator::Aggregate { keys, calls } = member.operator().map_exprs(|expr| self.rename(expr)) else {
                return None;
            };
            let tests = std::mem::take(&mut self.tests[index]);
            let fused_keys = fused_keys.get_or_insert_with(|| {
                keys.iter().map(|key| Named::new(&renewed(&key.attribute), key.expr.clone())).collect()
            });
            if !keys.iter().map(|key| &key.expr).eq(fused_keys.iter().map(|key| &key.expr))
                || !keys.is_empty() && !tests.is_empty()
            {
                return None;
            }
            self.renames
                .extend(keys.iter().zip(fused_keys).map(|(key, fused)| (key.attribute.id, fused.attribute.expr())));
            for call in calls {
                let filter = Some(Expr::and(tests.iter().cloned().chain(call.filter)))
                    .filter(|filter| !filter.conjuncts().is_empty());
                let bare = AggregateCall { filter, outputs: Vec::new(), ..call };
                let outputs = known.entry(bare).or_insert_with_key(|bare| {
                    let outputs: Vec<Attribute> = call.outputs.iter().map(renewed).collect();
                    fused_calls.push(AggregateCall { outputs: outputs.clone(), ..bare.clone() });
                    outputs
                });
                self.renames.extend(call.outputs.iter().zip(outputs).map(|(old, new)| (old.id, new.expr())));
            }
        }
        Some(Operator::Aggregate { keys: fused_keys?, calls: fused_calls })
    }
}
