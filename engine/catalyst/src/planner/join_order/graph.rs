//! The relations of a tree of joins, what ties them, and how many rows any part of them gives.

use sinter_core::HashMap;
use sinter_functions::{Attribute, ColumnId, Expr, Kind};

use super::search::Tree;
use crate::logical::{JoinKind, Plan};
use crate::optimizer::infer::{as_column_equality, equal_columns};
use crate::optimizer::tree::{as_equality, equal};
use crate::planner::cost::width;
use crate::planner::estimate::{Estimator, Key, Matches, clamp_rows};

/// A bit for each relation.
pub(super) type Set = u64;

/// Beyond this many, pairs of relations with several equalities are estimated as if those were independent.
const MOST_COMPOSITE_KEYS: usize = 32;

pub(super) struct Relation {
    pub plan: Plan,
    /// The kind and condition of the join whose right input this is, unless that is an inner join.
    pub attachment: Option<(JoinKind, Expr)>,
}

/// What the search needs to know of a relation.
pub(super) struct Vertex {
    pub rows: f64,
    /// What it costs to copy a row into a hash table.
    pub width: f64,
    /// Those that it can be joined with by hashing.
    pub equal_to: Set,
    /// Those that any predicate ties it to.
    pub tied_to: Set,
    /// For an attached relation, those that its condition mentions.
    pub requires: Set,
    pub matches: Option<Matches>,
}

struct Member {
    relation: usize,
    column: Expr,
    key: Key,
}

/// Several classes that two relations have in common.
struct CompositeKey {
    relations: Set,
    classes: Vec<usize>,
    selectivity: f64,
}

struct Predicate {
    expr: Expr,
    relations: Set,
    selectivity: f64,
}

pub(super) struct Graph {
    relations: Vec<Relation>,
    pub vertices: Vec<Vertex>,
    /// Sets of equal columns, each from the smallest domain to the largest, with the relations that they touch.
    classes: Vec<(Set, Vec<Member>)>,
    composite_keys: Vec<CompositeKey>,
    predicates: Vec<Predicate>,
    /// Predicates that can fail see only the rows that pass all the others.
    last: Vec<Expr>,
    pub attached: Set,
}

pub(super) fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

impl Graph {
    pub fn new(relations: Vec<Relation>, predicates: Vec<Expr>, estimator: Estimator<'_>) -> Self {
        let plans: Vec<&Plan> = relations.iter().map(|relation| &relation.plan).collect();
        let mut relation_of = HashMap::<ColumnId, usize>::default();
        let (mut attached, mut vertices) = (0, Vec::new());
        for (at, Relation { plan, attachment }) in relations.iter().enumerate() {
            relation_of.extend(plan.output().iter().map(|column| (column.id, at)));
            if let Some((JoinKind::Mark { column, .. }, _)) = attachment {
                relation_of.insert(column.id, at);
            }
            attached |= Set::from(attachment.is_some()) << at;
            vertices.push(Vertex {
                rows: estimator.rows(plan),
                width: width(plan),
                equal_to: 0,
                tied_to: 0,
                requires: 0,
                matches: None,
            });
        }
        let set_of = |expr: &Expr| {
            let mut set: Set = 0;
            expr.for_each_column(|id| set |= relation_of.get(&id).map_or(0, |at| 1 << at));
            set
        };
        let is_key = |expr: &Expr| {
            let is_equality = as_equality(expr).is_some() || *expr.kind() == Kind::NullSafeEqual;
            is_equality
                && expr.args().iter().all(Expr::has_columns)
                && set_of(&expr.args()[0]) & set_of(&expr.args()[1]) == 0
        };
        let tie = |vertices: &mut [Vertex], set: Set, is_key: bool| {
            for at in members(set) {
                vertices[at].tied_to |= set;
                vertices[at].equal_to |= if is_key { set } else { 0 };
            }
        };
        for (at, relation) in relations.iter().enumerate() {
            let Some((_, condition)) = &relation.attachment else { continue };
            let mentioned = set_of(condition) & !(1 << at);
            vertices[at].requires = if mentioned == 0 { 1 } else { mentioned };
            vertices[at].matches = Some(estimator.matches(&plans[..at], &relation.plan, condition));
            let set = vertices[at].requires | 1 << at;
            tie(&mut vertices, set, false);
            vertices[at].equal_to = if condition.conjuncts().iter().any(is_key) { set } else { 0 };
        }
        let (equalities, others): (Vec<_>, Vec<_>) = predicates
            .into_iter()
            .partition(|expr| as_column_equality(expr).is_some() && set_of(expr) & attached == 0 && is_key(expr));
        let mut classes = Vec::new();
        for class in equal_columns(&equalities) {
            let member = |column: &Attribute| {
                let (relation, column) = (relation_of[&column.id], column.expr());
                Member { relation, key: estimator.key(&[plans[relation]], &column), column }
            };
            let mut class: Vec<Member> = class.iter().map(member).collect();
            class.sort_by(|a, b| a.key.domain.total_cmp(&b.key.domain));
            let set = class.iter().fold(0, |set, member| set | 1 << member.relation);
            tie(&mut vertices, set, true);
            classes.push((set, class));
        }
        let (mut predicates, mut last) = (Vec::new(), Vec::new());
        for expr in others {
            let (set, is_key) = (set_of(&expr), is_key(&expr));
            let is_between = set.count_ones() > 1 || set & attached != 0;
            if !is_between || expr.can_fail() && !is_key && relations.len() > 2 {
                last.push(expr);
                continue;
            }
            if set & attached == 0 || is_key {
                tie(&mut vertices, set, is_key);
            }
            // Each relation has been filtered by its part of a disjunction, which leaves only the pairing to test.
            let least = if *expr.kind() == Kind::Or { 1.0 / expr.args().len() as f64 } else { 0.0 };
            predicates.push(Predicate {
                selectivity: estimator.selectivity(&expr, &plans).max(least),
                expr,
                relations: set,
            });
        }
        let composite_keys = composite_keys(&classes, relations.len());
        Self { relations, vertices, classes, composite_keys, predicates, last, attached }
    }

    pub fn kind(&self, relation: usize) -> &JoinKind {
        self.relations[relation].attachment.as_ref().map_or(&JoinKind::Inner, |(kind, _)| kind)
    }

    /// The relation that `set` is, if it is one and has yet to be attached.
    pub fn lone_attached(&self, set: Set) -> Option<usize> {
        (set.is_power_of_two() && set & self.attached != 0).then(|| set.trailing_zeros() as usize)
    }

    /// Those that the join of two parts is the first to be able to test.
    fn new_predicates(&self, left: Set, right: Set) -> impl Iterator<Item = &Predicate> {
        let tested_on_right = if self.lone_attached(right).is_some() { 0 } else { right };
        self.predicates.iter().filter(move |predicate| {
            let lies_in = |set: Set| predicate.relations & !set == 0;
            lies_in(left | right) && !lies_in(left) && !lies_in(tested_on_right)
        })
    }

    /// The rows of the join of two parts. Only the right one may be a lone attached relation.
    pub fn joined_rows(&self, (left, left_rows): (Set, f64), (right, right_rows): (Set, f64)) -> f64 {
        let attached = self.lone_attached(right).and_then(|at| Some(self.vertices[at].matches?.growth(self.kind(at))));
        let growth = attached.unwrap_or_else(|| right_rows * self.key_selectivity(left, right));
        let filtered: f64 = self.new_predicates(left, right).map(|predicate| predicate.selectivity).product();
        clamp_rows(left_rows * growth * filtered)
    }

    fn key_selectivity(&self, left: Set, right: Set) -> f64 {
        let crosses = |set: Set| set & left != 0 && set & right != 0;
        let composite = self.composite_keys.iter().find(|key| crosses(key.relations));
        let mut selectivity = composite.map_or(1.0, |key| key.selectivity);
        for (index, (set, class)) in self.classes.iter().enumerate() {
            if crosses(*set) && !composite.is_some_and(|key| key.classes.contains(&index)) {
                let smallest =
                    |side: Set| class.iter().find(|member| side >> member.relation & 1 == 1).map(|member| member.key);
                selectivity *= smallest(left).zip(smallest(right)).map_or(1.0, |(left, right)| left.selectivity(right));
            }
        }
        selectivity
    }

    pub fn build(&self, tree: &Tree) -> Plan {
        self.subtree(tree).filter(Expr::and(self.last.iter().cloned()))
    }

    fn subtree(&self, tree: &Tree) -> Plan {
        let Some(inputs) = &tree.inputs else { return self.relations[tree.set.trailing_zeros() as usize].plan.clone() };
        let (left, right) = (self.subtree(&inputs.0), self.subtree(&inputs.1));
        let predicates = self.new_predicates(inputs.0.set, inputs.1.set).map(|predicate| predicate.expr.clone());
        let attached = self.lone_attached(inputs.1.set);
        let joined = match attached.and_then(|at| self.relations[at].attachment.clone().zip(self.vertices[at].matches))
        {
            Some(((kind, condition), matches)) => {
                let rows = clamp_rows(inputs.0.rows * matches.growth(&kind));
                left.join(kind, right, condition).with_rows(rows).filter(Expr::and(predicates))
            }
            None => {
                let equalities = self.equalities(inputs.0.set, inputs.1.set);
                left.join(JoinKind::Inner, right, Expr::and(equalities.into_iter().chain(predicates)))
            }
        };
        joined.with_rows(tree.rows)
    }

    fn equalities(&self, left: Set, right: Set) -> Vec<Expr> {
        let mut equalities = Vec::new();
        for (set, class) in self.classes.iter().filter(|(set, _)| set & left != 0 && set & right != 0) {
            // Within a side, they are equal already if they lie in several relations. The column of the largest one
            // is the best to filter sideways.
            let representatives = |side: Set| {
                let mut own: Vec<&Member> = class.iter().filter(|member| side >> member.relation & 1 == 1).collect();
                own.sort_by(|a, b| self.vertices[b.relation].rows.total_cmp(&self.vertices[a.relation].rows));
                own.truncate(if (set & side).is_power_of_two() { own.len() } else { 1 });
                own
            };
            let (lefts, rights) = (representatives(left), representatives(right));
            let pairs =
                rights.iter().map(|right| (lefts[0], *right)).chain(lefts[1..].iter().map(|left| (*left, rights[0])));
            equalities.extend(pairs.map(|(left, right)| equal(left.column.clone(), right.column.clone())));
        }
        equalities
    }
}

/// Those of more columns come first.
fn composite_keys(classes: &[(Set, Vec<Member>)], relations: usize) -> Vec<CompositeKey> {
    let mut keys = Vec::new();
    for (a, b) in (0..relations).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let relations: Set = 1 << a | 1 << b;
        let common: Vec<usize> =
            (0..classes.len()).filter(|index| classes[*index].0 & relations == relations).collect();
        if common.len() > 1 && keys.len() < MOST_COMPOSITE_KEYS {
            let key = |index: usize, at| {
                classes[index].1.iter().find(|member| member.relation == at).map(|member| member.key)
            };
            let pairs: Vec<_> = common.iter().filter_map(|index| key(*index, a).zip(key(*index, b))).collect();
            keys.push(CompositeKey { relations, classes: common, selectivity: Key::joint_selectivity(&pairs) });
        }
    }
    keys.sort_by(|a, b| b.classes.len().cmp(&a.classes.len()).then(b.selectivity.total_cmp(&a.selectivity)));
    keys
}
