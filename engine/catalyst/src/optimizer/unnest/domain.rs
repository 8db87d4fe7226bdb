//! General unnesting: the subquery is evaluated for all the distinct values of its outer columns at once.

use sinter_core::{HashSet, Result, bail, with_stack};
use sinter_functions::{Attribute, Expr};

use super::{limit_each, with_empty_values};
use crate::logical::{JoinKind, Named, Operator, Plan};
use crate::optimizer::sharing::Source;
use crate::optimizer::tree::{Columns, Replacements, nullable, renewed, replace};

/// The left and right inputs of a plain join, and the predicates that tie them.
pub(super) fn decorrelate(
    left: &Plan,
    right: &Plan,
    outer: &[Attribute],
    shared: &mut Vec<Plan>,
) -> Result<(Plan, (Plan, Vec<Expr>))> {
    let ids: Columns = outer.iter().map(|column| column.id).collect();
    let (left, values) = outer_values(left, outer, &ids, shared)?;
    let mut correlated = HashSet::default();
    find_correlated(right, &ids, &mut correlated);
    let (right, domain) = Domain { outer, values: Source::new(&values, shared), correlated }.push(right)?;
    Ok((left, (right, same_values(outer, &domain).collect())))
}

/// A plan to use in place of `left`, and the distinct values of its `outer` columns.
fn outer_values(left: &Plan, outer: &[Attribute], ids: &Columns, shared: &mut Vec<Plan>) -> Result<(Plan, Plan)> {
    // Earlier subqueries keep every row, so they need not be read twice.
    let keeps_rows = matches!(
        left.operator(),
        Operator::Project(_) | Operator::Join { kind: JoinKind::Left | JoinKind::Single | JoinKind::Mark { .. }, .. }
    );
    if keeps_rows && ids.is_subset(&left.input().ids()) {
        let (input, values) = with_stack(|| outer_values(left.input(), outer, ids, shared))?;
        return Ok((left.with_inputs([input].into_iter().chain(left.inputs()[1..].iter().cloned()).collect()), values));
    }
    if !left.is_closed() && !left.is_deterministic() {
        bail!(
            "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE",
            "A nested subquery cannot refer to a correlated query that calls a non-deterministic function."
        );
    }
    let source = Source::new(left, shared);
    let rows = source.read();
    let keys = outer.iter().filter_map(|column| left.position(column.id)).map(|at| Named::pass(&rows.output()[at]));
    let distinct = Operator::Aggregate { keys: keys.collect(), calls: Vec::new() };
    Ok((source.read_as_original(), rows.then(distinct)))
}

fn find_correlated(plan: &Plan, outer: &Columns, found: &mut HashSet<usize>) -> bool {
    let mut is_correlated = plan.operator().mentions(outer);
    for input in plan.inputs() {
        is_correlated |= with_stack(|| find_correlated(input, outer, found));
    }
    found.extend(is_correlated.then(|| plan.identity()));
    is_correlated
}

fn same_values<'a>(left: &'a [Attribute], right: &'a [Attribute]) -> impl Iterator<Item = Expr> + 'a {
    left.iter().zip(right).map(|(left, right)| Expr::null_safe_equal(left.expr(), right.expr()))
}

struct Domain<'a> {
    outer: &'a [Attribute],
    values: Source,
    /// The identities of the nodes at or under which an outer column is mentioned.
    correlated: HashSet<usize>,
}

impl Domain<'_> {
    fn is_correlated(&self, plan: &Plan) -> bool {
        self.correlated.contains(&plan.identity())
    }

    /// `plan`'s operator, reading `domain` in place of the outer columns.
    fn bound(&self, plan: &Plan, domain: &[Attribute]) -> Operator {
        let inner: Replacements =
            self.outer.iter().zip(domain).map(|(outer, inner)| (outer.id, inner.expr())).collect();
        plan.operator().map_exprs(|expr| replace(expr, &inner))
    }

    /// The rows of `plan` for each value of the domain, and the columns that hold that value.
    fn push(&self, plan: &Plan) -> Result<(Plan, Vec<Attribute>)> {
        if !self.is_correlated(plan) {
            let values = self.values.read();
            let domain = values.output().to_vec();
            return Ok((values.join(JoinKind::Inner, plan.clone(), Expr::boolean(true)), domain));
        }
        with_stack(|| match plan.operator() {
            Operator::Join { kind, .. } => self.join(plan, kind),
            Operator::Union { columns } => self.union(plan, columns),
            Operator::Recursive { .. } => bail!(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED",
                "A recursive query cannot refer to a column of an outer query."
            ),
            _ => self.unary(plan),
        })
    }

    fn unary(&self, plan: &Plan) -> Result<(Plan, Vec<Attribute>)> {
        let (input, mut domain) = self.push(plan.input())?;
        let values: Vec<Expr> = domain.iter().map(Attribute::expr).collect();
        let mut operator = self.bound(plan, &domain);
        match &mut operator {
            Operator::Limit { offset, limit } => return Ok((limit_each(&input, values, *offset, *limit), domain)),
            Operator::Aggregate { keys, calls } if keys.is_empty() => {
                let (calls, outputs) = with_empty_values(calls);
                let grouped = input.then(Operator::Aggregate { keys: domain.iter().map(Named::pass).collect(), calls });
                let all = self.values.read();
                let (condition, domain) = (Expr::and(same_values(all.output(), &domain)), all.output().to_vec());
                return Ok((all.join(JoinKind::Left, grouped, condition).extend(outputs), domain));
            }
            Operator::Project(columns) | Operator::Aggregate { keys: columns, .. } => {
                columns.extend(domain.iter().map(Named::pass))
            }
            Operator::Window { partition, .. } => partition.extend(values),
            Operator::Expand { columns, projections } => {
                domain = domain.iter().map(renewed).collect();
                columns.extend_from_slice(&domain);
                projections.iter_mut().for_each(|row| row.extend_from_slice(&values));
            }
            _ => {}
        }
        Ok((input.then(operator), domain))
    }

    fn union(&self, plan: &Plan, columns: &[Attribute]) -> Result<(Plan, Vec<Attribute>)> {
        let mut inputs = Vec::new();
        for input in plan.inputs() {
            let (pushed, domain) = self.push(input)?;
            inputs.push(pushed.select(&[input.output(), &domain].concat()));
        }
        let domain: Vec<Attribute> = self.outer.iter().map(renewed).collect();
        Ok((Plan::new(Operator::Union { columns: [columns, &domain].concat() }, inputs), domain))
    }

    fn join(&self, plan: &Plan, kind: &JoinKind) -> Result<(Plan, Vec<Attribute>)> {
        let (left, right) = (plan.input(), plan.right());
        if *kind != JoinKind::Full && !self.is_correlated(right) {
            let (left, domain) = self.push(left)?;
            return Ok((Plan::new(self.bound(plan, &domain), vec![left, right.clone()]), domain));
        }
        if *kind == JoinKind::Inner && !self.is_correlated(left) {
            let (right, domain) = self.push(right)?;
            return Ok((Plan::new(self.bound(plan, &domain), vec![left.clone(), right]), domain));
        }
        let ((left, left_domain), (right, right_domain)) = (self.push(left)?, self.push(right)?);
        let mut operator = self.bound(plan, &left_domain);
        if let Operator::Join { condition, .. } = &mut operator {
            *condition = Expr::and(same_values(&left_domain, &right_domain).chain([condition.clone()]));
        }
        let joined = Plan::new(operator, vec![left, right]);
        if *kind != JoinKind::Full {
            return Ok((joined, left_domain));
        }
        let either = |(left, right): (&Attribute, &Attribute)| {
            Named::fresh(left.name.clone(), Expr::coalesce(vec![nullable(left).expr(), nullable(right).expr()]))
        };
        let merged: Vec<Named> = left_domain.iter().zip(&right_domain).map(either).collect();
        let domain = merged.iter().map(|column| column.attribute.clone()).collect();
        Ok((joined.extend(merged), domain))
    }
}
