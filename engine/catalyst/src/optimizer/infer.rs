//! Predicates that follow from others. None of them can fail, so they may be tested anywhere.

use sinter_core::{HashMap, with_stack};
use sinter_functions::{Attribute, ColumnId, Expr, Kind};

use super::simplify::{disjuncts, equalities_as_list};
use super::tree::{LARGE_EXPR, as_equality, attribute, deduplicated, replace_columns};

/// A column with more tests than this hands only the first on to its equals.
const MOST_COPIED_TESTS: usize = 8;

/// The sets of columns that `predicates` make equal.
pub(crate) fn equal_columns<'a>(predicates: impl IntoIterator<Item = &'a Expr>) -> Vec<Vec<Attribute>> {
    let (mut classes, mut class_of) = (Vec::<Vec<Attribute>>::new(), HashMap::<ColumnId, usize>::default());
    for (a, b) in predicates.into_iter().filter_map(as_column_equality) {
        let mut pair = [a, b].map(|column| {
            let column = attribute(column);
            *class_of.entry(column.id).or_insert_with(|| {
                classes.push(vec![column]);
                classes.len() - 1
            })
        });
        pair.sort_by_key(|class| std::cmp::Reverse(classes[*class].len()));
        if pair[0] != pair[1] {
            let moved = std::mem::take(&mut classes[pair[1]]);
            class_of.extend(moved.iter().map(|column| (column.id, pair[0])));
            classes[pair[0]].extend(moved);
        }
    }
    classes.retain(|class| !class.is_empty());
    classes
}

pub(crate) fn as_column_equality(predicate: &Expr) -> Option<(&Expr, &Expr)> {
    as_equality(predicate).filter(|(a, b)| a.as_column().is_some() && b.as_column().is_some() && a != b)
}

/// From `a = b` among `equalities` and `a < 5` among `tests`, `b < 5`.
pub(crate) fn across_equalities<'a>(equalities: &[Expr], tests: impl IntoIterator<Item = &'a Expr>) -> Vec<Expr> {
    let mut tests_of = HashMap::<ColumnId, Vec<&Expr>>::default();
    for test in tests.into_iter().filter(|test| !test.can_fail() && !test.is_costly() && test.is_deterministic()) {
        if let Some(Some(id)) = sole_group(test, Some).filter(|_| !is_null_test(test)) {
            tests_of.entry(id).or_default().push(test);
        }
    }
    if tests_of.is_empty() {
        return Vec::new();
    }
    let mut inferred = Vec::new();
    for class in equal_columns(equalities) {
        let tests =
            class.iter().flat_map(|from| tests_of.get(&from.id).into_iter().flatten().map(move |test| (from, test)));
        for (from, test) in tests.take(MOST_COPIED_TESTS) {
            let is_alike =
                |to: &&Attribute| to.data_type == from.data_type && !to.data_type.any(&|part| part.is_floating());
            let equals = class.iter().filter(|to| to.id != from.id).filter(is_alike);
            inferred.extend(equals.map(|to| replace_columns(test, |_, _| Some(to.expr()))));
        }
    }
    inferred
}

fn is_null_test(test: &Expr) -> bool {
    *test.kind() == Kind::IsNull || *test.kind() == Kind::Not && is_null_test(&test.args()[0])
}

/// The one group that holds all the columns of `expr`, if it has any. The outer `None` is for several groups.
pub(crate) fn sole_group<G: PartialEq + Copy>(
    expr: &Expr,
    group_of: impl Fn(ColumnId) -> Option<G>,
) -> Option<Option<G>> {
    let mut sole = Some(None);
    expr.for_each_column(|id| {
        sole = match (sole, group_of(id)) {
            (Some(known), Some(group)) if known.is_none_or(|known| known == group) => Some(Some(group)),
            _ => None,
        }
    });
    sole
}

/// From `(a AND x) OR (b AND y)`, `a OR b` for each group of columns that every branch tests.
pub(crate) fn out_of_disjunction(predicate: &Expr, group_of: &dyn Fn(ColumnId) -> Option<usize>) -> Vec<(usize, Expr)> {
    let mut groups: Vec<(usize, Vec<Expr>)> = Vec::new();
    if *predicate.kind() != Kind::Or || predicate.size() > LARGE_EXPR {
        return Vec::new();
    }
    for (index, branch) in disjuncts(predicate).iter().enumerate() {
        let mut tests = HashMap::<usize, Vec<Expr>>::default();
        for term in branch.conjuncts().iter().filter(|term| term.is_deterministic()) {
            match sole_group(term, group_of) {
                Some(Some(group)) if !term.can_fail() => tests.entry(group).or_default().push(term.clone()),
                _ => {
                    for (group, test) in with_stack(|| out_of_disjunction(term, group_of)) {
                        tests.entry(group).or_default().push(test);
                    }
                }
            }
        }
        if index == 0 {
            groups.extend(tests.keys().map(|group| (*group, Vec::new())));
            groups.sort_by_key(|(group, _)| *group);
        }
        groups
            .retain_mut(|(group, branches)| tests.remove(group).map(|tests| branches.push(Expr::and(tests))).is_some());
        if groups.is_empty() {
            break;
        }
    }
    let any_of = |branches| {
        let branches = deduplicated(branches);
        equalities_as_list(&branches).unwrap_or_else(|| Expr::or(branches))
    };
    groups.into_iter().map(|(group, branches)| (group, any_of(branches))).collect()
}
