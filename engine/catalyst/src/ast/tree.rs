//! An unresolved plan as the tree that `EXPLAIN EXTENDED` shows.

use std::fmt;

use super::print::{Printed, Spellings};
use super::{Expr, Grouping, GroupingItem, JoinConstraint, Partitioning, Plan, PlanKind, Select};

/// Deeper operators are indented no further, which keeps the text linear in the plan.
const MAX_INDENT: usize = 300;

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pending = vec![(self, String::new(), "")];
        while let Some((plan, mut indent, branch)) = pending.pop() {
            if let PlanKind::Bound { input, .. } | PlanKind::Piped(input) = plan.kind() {
                pending.push((input, indent, branch));
                continue;
            }
            writeln!(f, "{indent}{branch}'{}", heading(plan))?;
            if !branch.is_empty() && indent.len() < MAX_INDENT {
                indent += if branch == "+- " { "   " } else { ":  " };
            }
            let inputs = plan.inputs().into_iter().rev().enumerate();
            pending
                .extend(inputs.map(|(index, input)| (input, indent.clone(), if index == 0 { "+- " } else { ":- " })));
        }
        Ok(())
    }
}

fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

fn heading(plan: &Plan) -> String {
    let plain = Spellings::default();
    match plan.kind() {
        PlanKind::OneRow => "OneRowRelation".into(),
        PlanKind::Table(table) => format!("Relation {}", table.describe()),
        PlanKind::Named(path, _) => format!("UnresolvedRelation {}", path.join(".")),
        PlanKind::Bound { input, .. } | PlanKind::Piped(input) => heading(input),
        PlanKind::Stored { .. } => "Cached".into(),
        PlanKind::Values(rows) => format!("UnresolvedInlineTable {} rows", rows.len()),
        PlanKind::TableFunction(name, args) => format!("UnresolvedTableValuedFunction {name} {}", list(args)),
        PlanKind::Alias { qualifier, columns, .. } => {
            let columns = if columns.is_empty() { String::new() } else { format!(" {}", list(columns)) };
            format!("SubqueryAlias {}{columns}", qualifier.as_deref().unwrap_or(""))
        }
        PlanKind::With { tables, .. } => format!("With {}", list(tables.iter().map(|table| &table.name))),
        PlanKind::WithWindows { windows, .. } => {
            format!(
                "WithWindows {}",
                list(windows.iter().map(|(name, spec)| format!("{name} AS ({})", Printed(&**spec, &plain))))
            )
        }
        PlanKind::Select(select) => select_heading(select),
        PlanKind::Filter { condition, .. } => format!("Filter {condition}"),
        PlanKind::Join(join) => {
            let constraint = match &join.constraint {
                JoinConstraint::None => String::new(),
                JoinConstraint::On(condition) => format!(", {condition}"),
                JoinConstraint::Using(names) => format!(", using {}", list(names)),
                JoinConstraint::Natural => ", natural".into(),
            };
            format!("{}Join {:?}{constraint}", if join.lateral { "Lateral" } else { "" }, join.kind)
        }
        PlanKind::LateralView { generator, columns, .. } => format!("Generate {generator} {}", list(columns)),
        PlanKind::SetOperation { operator, all, .. } => format!("{operator:?}{}", if *all { " All" } else { "" }),
        PlanKind::UnionByName { .. } => "Union by name".into(),
        PlanKind::Distinct { on, .. } => format!("Deduplicate {}", list(on)),
        PlanKind::Sort { keys, global, .. } => format!("Sort [{}], {global}", Printed(&keys[..], &plain)),
        PlanKind::Limit { count, .. } => format!("Limit {count}"),
        PlanKind::LimitAll(_) => "Limit all".into(),
        PlanKind::Offset { count, .. } => format!("Offset {count}"),
        PlanKind::Sample { lower, upper, .. } => format!("Sample {lower}, {upper}"),
        PlanKind::Repartition { partitions, how, .. } => {
            let how = match how {
                Partitioning::Coalesce => "Coalesce".into(),
                Partitioning::RoundRobin => "Repartition".into(),
                Partitioning::Hash(keys) => format!("RepartitionByExpression {}", list(keys)),
                Partitioning::Range(keys) => format!("RepartitionByRange [{}]", Printed(&keys[..], &plain)),
            };
            partitions.map_or(how.clone(), |count| format!("{how} {count}"))
        }
        PlanKind::Hint { name, args, .. } => format!("UnresolvedHint {name} {}", list(args)),
        PlanKind::Pivot(pivot) => {
            format!("Pivot {}, {}, {}", pivot.column, list(&pivot.values), list(&pivot.aggregates))
        }
        PlanKind::Unpivot(unpivot) => format!("Unpivot {}, {}", unpivot.name_column, list(&unpivot.value_columns)),
        PlanKind::WithColumns { columns, .. } => {
            format!("WithColumns {}", list(columns.iter().map(|(name, value)| format!("{value} AS {name}"))))
        }
        PlanKind::Rename { names, .. } => {
            format!("Rename {}", list(names.iter().map(|(old, new)| format!("{old} AS {new}"))))
        }
        PlanKind::Drop { columns, .. } => format!("Drop {}", list(columns)),
    }
}

fn select_heading(select: &Select) -> String {
    let mut heading = match &select.grouping {
        None => "Project ".into(),
        Some(Grouping::All) => "Aggregate [all], ".into(),
        Some(Grouping::By(items)) => format!("Aggregate {}, ", list(items.iter().map(grouping_item))),
    };
    heading += &list(&select.items);
    heading += if select.distinct { ", distinct" } else { "" };
    heading.extend(select.having.iter().map(|condition| format!(", having {condition}")));
    heading.extend(select.qualify.iter().map(|condition| format!(", qualify {condition}")));
    heading
}

fn grouping_item(item: &GroupingItem) -> String {
    let sets = |sets: &[Vec<Expr>]| list(sets.iter().map(list));
    match item {
        GroupingItem::Key(key) => key.to_string(),
        GroupingItem::Rollup(parts) => format!("rollup {}", sets(parts)),
        GroupingItem::Cube(parts) => format!("cube {}", sets(parts)),
        GroupingItem::Set(keys) => list(keys),
        GroupingItem::Sets(items) | GroupingItem::SetsOver(_, items) => {
            format!("grouping sets {}", sinter_core::with_stack(|| list(items.iter().map(grouping_item))))
        }
    }
}
