//! Computes aggregates over the same rows once.
//!
//! Those with keys must have equal inputs. Those without may differ in their filters: the fused input keeps the rows
//! that any of them wants, and each call tests what was particular to it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;
use std::sync::Arc;

use sinter_core::{HashMap, HashSet, with_stack};
use sinter_functions::{Attribute, Expr, Kind};

use super::sharing::reader;
use super::simplify::equalities_as_list;
use super::tree::{LARGE_EXPR, Replacements, deduplicated, renewed, replace};
use crate::logical::{AggregateCall, JoinKind, Named, Operator, Plan, Query};

const MOST_FUSED: usize = 32;

/// Leaves the shared plans out of order. Gives `None` if there is nothing to fuse.
pub(crate) fn fuse_aggregates(query: &Query) -> Option<Query> {
    let mut aggregates = 0;
    query.for_each_node(|plan| aggregates += usize::from(matches!(plan.operator(), Operator::Aggregate { .. })));
    if aggregates < 2 {
        return None;
    }
    let mut groups = Groups::default();
    query.shared.iter().chain(&query.scalars).chain([&query.root]).for_each(|plan| _ = groups.shape(plan));
    let (mut shared, mut scalars, mut replacements) = (Vec::new(), Vec::new(), HashMap::default());
    let mut covered = HashSet::default();
    for group in groups.members.iter_mut().rev() {
        group.retain(|member| !covered.contains(&member.identity()));
        for members in group.chunks(MOST_FUSED).filter(|members| members.len() > 1) {
            let mut fuser = Fuser { renames: Replacements::default(), tests: vec![Vec::new(); members.len()] };
            let Some(fused) = fuser.fuse(members) else { continue };
            for member in members {
                member.for_each_node(|node| _ = covered.insert(node.identity()));
                let source =
                    if is_global(member) { Plan::one_row() } else { reader(query.shared.len() + shared.len(), &fused) };
                let value = |column: &Attribute| {
                    let at = fused.position(fuser.renames[&column.id].as_column()?)?;
                    let value =
                        source.output().get(at).map_or_else(|| Expr::parameter(&fused.output()[at]), Attribute::expr);
                    Some(Named::new(column, value))
                };
                let columns = member.output().iter().map(value).collect::<Option<_>>()?;
                replacements.insert(member.identity(), source.project(columns));
            }
            if is_global(&fused) { &mut scalars } else { &mut shared }.push(fused);
        }
    }
    (!replacements.is_empty()).then(|| {
        let mut fused = query.clone().map_plans(|plan, _| substituted(plan, &replacements));
        fused.shared.extend(shared);
        fused.scalars.splice(..0, scalars);
        fused
    })
}

fn substituted(plan: &Plan, replacements: &HashMap<usize, Plan>) -> Plan {
    replacements
        .get(&plan.identity())
        .cloned()
        .unwrap_or_else(|| plan.map_inputs(|input| substituted(input, replacements)))
}

fn is_global(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Aggregate { keys, .. } if keys.is_empty())
}

/// Hashes that are equal for plans that may be fused. They ignore what the plans compute for their parents.
#[derive(Clone, Copy)]
struct Shape {
    with_filters: u64,
    without_filters: u64,
}

#[derive(Default)]
struct Groups {
    /// An aggregate's group comes after the groups of those under it.
    members: Vec<Vec<Plan>>,
    by_shape: HashMap<u64, usize>,
}

impl Groups {
    fn hash(&self, value: impl Hash) -> u64 {
        self.by_shape.hasher().hash_one(value)
    }

    fn shape(&mut self, plan: &Plan) -> Option<Shape> {
        let inputs: Vec<_> = plan.inputs().iter().map(|input| with_stack(|| self.shape(input))).collect();
        let inputs: Vec<Shape> = inputs.into_iter().collect::<Option<_>>()?;
        let mut is_fixed = true;
        // A parameter could be the result of another member.
        plan.operator().for_each_expr(|expr| is_fixed &= expr.is_deterministic() && !expr.has_parameters());
        let own = match plan.operator() {
            _ if !is_fixed => return None,
            Operator::Project(_) => return Some(inputs[0]),
            Operator::Filter(predicate) => {
                let with_filters = self.hash((inputs[0].with_filters, self.expr_shape(predicate)));
                return Some(Shape {
                    with_filters,
                    without_filters: if predicate.can_fail() { with_filters } else { inputs[0].without_filters },
                });
            }
            Operator::Scan { table, .. } => Arc::as_ptr(table).cast::<()>() as u64,
            Operator::Shared { index, .. } => *index as u64,
            Operator::Join { kind: JoinKind::Mark { .. }, .. } => return None,
            Operator::Join { kind, condition, .. } => self.hash((kind, self.expr_shape(condition))),
            Operator::Aggregate { keys, .. } => {
                keys.iter().fold(0, |hash, key| self.hash((hash, self.expr_shape(&key.expr))))
            }
            _ => return None,
        };
        let over = |part: fn(&Shape) -> u64| {
            inputs
                .iter()
                .fold(self.hash((discriminant(plan.operator()), own)), |hash, input| self.hash((hash, part(input))))
        };
        let (exact, loose) = (over(|shape| shape.with_filters), over(|shape| shape.without_filters));
        if let Operator::Aggregate { calls, .. } = plan.operator() {
            // Distinct values of different rows gain nothing from one pass.
            let is_loose = is_global(plan) && !calls.iter().any(|call| call.distinct);
            let group = *self.by_shape.entry(if is_loose { !loose } else { exact }).or_insert(self.members.len());
            self.members.resize_with(self.members.len().max(group + 1), Vec::new);
            self.members[group].push(plan.clone());
        }
        let passes_tests =
            matches!(plan.operator(), Operator::Join { kind: JoinKind::Inner, condition, .. } if !condition.can_fail());
        Some(Shape { with_filters: exact, without_filters: if passes_tests { loose } else { exact } })
    }

    fn expr_shape(&self, expr: &Expr) -> u64 {
        let mut hash = 0;
        expr.walk(&mut |node| {
            hash = match node.kind() {
                Kind::Column(_, name) => self.hash((hash, name)),
                kind => self.hash((hash, kind)),
            };
            true
        });
        hash
    }
}

struct Fuser {
    /// The fused plan's column for each of the members'.
    renames: Replacements,
    /// What each member has yet to test of the fused rows.
    tests: Vec<Vec<Expr>>,
}

impl Fuser {
    fn rename(&self, expr: &Expr) -> Expr {
        replace(expr, &self.renames)
    }

    fn has_tests(&self) -> bool {
        self.tests.iter().any(|tests| !tests.is_empty())
    }

    fn fuse(&mut self, members: &[Plan]) -> Option<Plan> {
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
