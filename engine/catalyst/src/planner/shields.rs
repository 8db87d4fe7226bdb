//! Keeps a row from what can fail, if it follows from a later filter or join that the row will be dropped.
//!
//! Spark infers `IS NOT NULL` from each condition, and copies what it knows of one join key to the other. It tests both
//! as early as it can, so such a row raises no error there.

use sinter_core::{HashSet, with_stack};
use sinter_functions::coercion::tightest_type;
use sinter_functions::{Attribute, Expr, Function};

use crate::logical::{JoinKind, Operator, Plan, Query};
use crate::optimizer::nulls::{is_never_null, rejects_nulls};
use crate::optimizer::tree::{
    Columns, Replacements, by_position, deduplicated, definitions, equal, is_within, mentioned, replace, split_equality,
};

/// Bounds on what is handed down a plan, in tests and in the nodes of each.
const MOST_TESTS: usize = 64;
const LARGEST_TEST: usize = 64;
/// How many operators down to look for what is known of a column.
const DEEPEST_SEARCH: usize = 32;

pub(super) fn add_shields(mut query: Query) -> Query {
    let shared = query.shared.clone();
    let mut shielder =
        Shielder { shared: &shared, readers: vec![Vec::new(); shared.len()], exposed: HashSet::default() };
    for plan in shared.iter().chain(&query.scalars).chain([&query.root]) {
        shielder.find_exposed(plan);
    }
    let mut reader_counts = vec![0; shared.len()];
    query.for_each_node(|plan| {
        if let Operator::Shared { index, .. } = plan.operator() {
            reader_counts[*index] += 1;
        }
    });
    for plan in query.scalars.iter_mut().chain([&mut query.root]) {
        *plan = shielder.shield(plan, Vec::new());
    }
    for (index, plan) in query.shared.iter_mut().enumerate().rev() {
        let readers = &shielder.readers[index];
        let is_common = |test: &Expr| readers.iter().filter(|own| own.contains(test)).count() == reader_counts[index];
        let common = readers.first().into_iter().flatten().filter(|test| is_common(test)).cloned().collect();
        *plan = shielder.shield(plan, common);
    }
    query
}

struct Shielder<'a> {
    shared: &'a [Plan],
    /// For each shared plan, the tests of each of its readers so far.
    readers: Vec<Vec<Vec<Expr>>>,
    /// The identities of the plans within which something can fail, or a shared plan is read.
    exposed: HashSet<usize>,
}

impl Shielder<'_> {
    fn find_exposed(&mut self, plan: &Plan) -> bool {
        let mut is_exposed = plan.operator().can_fail() || matches!(plan.operator(), Operator::Shared { .. });
        plan.inputs().iter().for_each(|input| is_exposed |= with_stack(|| self.find_exposed(input)));
        self.exposed.extend(is_exposed.then(|| plan.identity()));
        is_exposed
    }

    /// Nothing above wants a row that does not pass `tests`, none of which can fail.
    fn shield(&mut self, plan: &Plan, tests: Vec<Expr>) -> Plan {
        if !self.exposed.contains(&plan.identity()) {
            return plan.clone();
        }
        let operator = plan.operator();
        if let Operator::Shared { index, columns } = operator {
            let tests = renamed(&tests, &self.sources(*index, columns));
            self.readers[*index].push(tests);
        }
        let (can_fail, mut sides) = (operator.can_fail(), 0..);
        let shielded = plan.map_inputs(|input| {
            let side = sides.next().unwrap_or_default();
            if !operator.is_deterministic() || !can_fail && !self.exposed.contains(&input.identity()) {
                return self.shield(input, Vec::new());
            }
            let inherited = inherited(plan, side, &tests);
            let mut below = deduplicated([inherited.clone(), self.implied(plan, side)].concat());
            below.truncate(MOST_TESTS);
            let input = self.shield(input, below.clone());
            // A filter's own order says what comes first.
            let mut first = if matches!(operator, Operator::Filter(_)) { inherited } else { below };
            first.retain(|test| can_fail && !self.holds(test, &input));
            if first.is_empty() { input } else { as_one_filter(input.filter(Expr::and(first))) }
        });
        if shielded.identity() == plan.identity() { shielded } else { as_one_filter(shielded) }
    }

    /// What the operator's own condition demands of one of its inputs.
    fn implied(&self, plan: &Plan, side: usize) -> Vec<Expr> {
        let condition = match plan.operator() {
            Operator::Filter(predicate) => return null_tests(predicate),
            Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => return Vec::new(),
            Operator::Join { kind: JoinKind::Inner | JoinKind::Semi, condition, .. } => condition,
            Operator::Join { condition, .. } if side == 1 => condition,
            _ => return Vec::new(),
        };
        let (own, other) = (plan.inputs()[side].ids(), &plan.inputs()[1 - side]);
        let mut tests = null_tests(condition);
        for (key, theirs) in condition.conjuncts().iter().filter_map(|term| split_equality(term, &own)) {
            tests.extend(in_place_of(key, theirs).into_iter().flat_map(|key| self.known(theirs, other, &key)));
        }
        tests.retain(|test| is_within(test, &own) && test.is_deterministic() && !test.can_fail());
        tests
    }

    fn holds(&self, test: &Expr, plan: &Plan) -> bool {
        let [column] = &mentioned([test])[..] else { return false };
        match *test == column.expr().is_not_null() {
            true => is_never_null(&column.expr(), plan, self.shared),
            false => self.known(&column.expr(), plan, &column.expr()).contains(test),
        }
    }

    /// The tests of `value` alone that every row of `plan` passes, each as a test of `subject`.
    fn known(&self, value: &Expr, plan: &Plan, subject: &Expr) -> Vec<Expr> {
        let (mut value, mut plan, mut known) = (value.clone(), plan, Vec::new());
        let only = mentioned([subject]).iter().map(|column| column.id).collect();
        for _ in 0..DEEPEST_SEARCH {
            if !value.is_deterministic() || value.size() > LARGEST_TEST || !is_within(&value, &plan.ids()) {
                break;
            }
            if !value.has_columns() {
                known.extend(
                    value.as_literal().filter(|value| !value.is_null()).map(|_| equal(subject.clone(), value.clone())),
                );
                break;
            }
            plan = match plan.operator() {
                Operator::Shared { index, columns } => {
                    value = replace(&value, &self.sources(*index, columns));
                    &self.shared[*index]
                }
                Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
                    value = replace(&value, &definitions(columns));
                    plan.input()
                }
                Operator::Filter(predicate) => {
                    let restate = |term: &Expr| term.substitute(&mut |part| (*part == value).then(|| subject.clone()));
                    let terms = predicate.conjuncts().iter().map(restate);
                    known.extend(terms.filter(|term| term.has_columns() && is_within(term, &only)));
                    plan.input()
                }
                Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => break,
                Operator::Join { kind: JoinKind::Inner, .. } if is_within(&value, &plan.right().ids()) => plan.right(),
                Operator::Join { .. }
                | Operator::Sort { .. }
                | Operator::Limit { .. }
                | Operator::Window { .. }
                | Operator::Generate { .. } => plan.input(),
                _ => break,
            };
        }
        known
    }

    /// The shared plan's own column for each of a reader's.
    fn sources(&self, index: usize, columns: &[(usize, Attribute)]) -> Replacements {
        columns.iter().map(|(position, column)| (column.id, self.shared[index].output()[*position].expr())).collect()
    }
}

/// `key` in the type of the key that it equals, if no function could tell the two apart, as one can the two zeros.
fn in_place_of(key: &Expr, theirs: &Expr) -> Option<Expr> {
    let (from, to) = (key.data_type(), theirs.data_type());
    if from == to {
        return (!to.any(&|part| part.is_floating())).then(|| key.clone());
    }
    let widens = from.is_integral() && to.is_integral() && tightest_type(from, to, true).as_ref() == Some(to);
    widens.then(|| Function::identity("cast").apply(vec![key.clone()], to.clone()))
}

/// Only the lowest filter goes to a scan.
fn as_one_filter(plan: Plan) -> Plan {
    match (plan.operator(), plan.inputs().first().map(Plan::operator)) {
        (Operator::Filter(second), Some(Operator::Filter(first))) if second.is_deterministic() => {
            plan.input().input().clone().filter(Expr::and([first.clone(), second.clone()])).with_rows_of(&plan)
        }
        _ => plan,
    }
}

/// What the tests of an operator's rows demand of one of its inputs.
fn inherited(plan: &Plan, side: usize, tests: &[Expr]) -> Vec<Expr> {
    if tests.is_empty() {
        return Vec::new();
    }
    let input = &plan.inputs()[side];
    let within = |columns: Columns| tests.iter().filter(move |test| is_within(test, &columns));
    match plan.operator() {
        Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
            let (given, definitions) =
                (columns.iter().map(|column| column.attribute.id).collect(), definitions(columns));
            let below = |test: &Expr| {
                let inlined = replace(test, &definitions);
                let is_light =
                    !inlined.can_fail() && inlined.is_costly() == test.is_costly() && inlined.size() <= LARGEST_TEST;
                if is_light && inlined.has_columns() { vec![inlined] } else { null_tests(&inlined) }
            };
            within(given).flat_map(below).collect()
        }
        Operator::Window { partition, .. } => {
            within(partition.iter().filter_map(Expr::as_column).collect()).cloned().collect()
        }
        Operator::Union { columns } => renamed(tests, &by_position(columns, input.output())),
        Operator::Join { kind: JoinKind::Right | JoinKind::Full, .. } => Vec::new(),
        Operator::Join { kind, .. } if side == 1 && *kind != JoinKind::Inner => Vec::new(),
        Operator::Join { .. }
        | Operator::Filter(_)
        | Operator::Generate { .. }
        | Operator::Sort { limit: None, .. } => within(input.ids()).cloned().collect(),
        _ => Vec::new(),
    }
}

fn renamed(tests: &[Expr], renames: &Replacements) -> Vec<Expr> {
    tests.iter().map(|test| replace(test, renames)).collect()
}

/// `IS NOT NULL` of each column without which `predicate` cannot be true.
fn null_tests(predicate: &Expr) -> Vec<Expr> {
    let columns = predicate.conjuncts().iter().flat_map(|term| {
        let columns = mentioned([term]).into_iter().take(MOST_TESTS);
        columns.filter(move |column| column.nullable && rejects_nulls(term, &|id| id == column.id))
    });
    columns.map(|column| column.expr().is_not_null()).collect()
}
