//! Resolved plans as text.

use std::fmt::{self, Display, Write};

use sinter_core::{HashMap, with_stack};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::{Attribute, Expr};

use crate::logical::{AggregateCall, Bound, JoinKind, Named, Operator, Plan, Query, Side, SortKey, WindowCall};

/// Longer lists are cut short.
const MOST_ITEMS_SHOWN: usize = 100;
/// Deeper operators are indented no further, so that the text stays linear in the plan.
const DEEPEST_INDENT: usize = 300;

/// Column ids are numbered afresh from 1. In a physical plan, operators that are fused into one kernel share a mark
/// such as `*(1)`. The alternate form, `{:#}`, adds the estimated rows.
impl Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { text: String::new(), stages: 0, with_rows: f.alternate() };
        printer.tree(&self.root)?;
        for (title, plans) in [("Shared", &self.shared), ("Subquery", &self.scalars)] {
            for (index, plan) in plans.iter().enumerate() {
                writeln!(printer.text, "\n{title} {index}:")?;
                printer.tree(plan)?;
            }
        }
        f.write_str(&renumbered(&printer.text))
    }
}

struct Printer {
    text: String,
    stages: usize,
    with_rows: bool,
}

impl Printer {
    fn tree(&mut self, plan: &Plan) -> fmt::Result {
        self.node(plan, "", "", None)
    }

    /// `stage` is that of the parent, if this node's rows flow straight into it.
    fn node(&mut self, plan: &Plan, lead: &str, indent: &str, stage: Option<usize>) -> fmt::Result {
        let is_breaker = matches!(
            plan.operator(),
            Operator::Aggregate { .. }
                | Operator::Sort { .. }
                | Operator::Window { .. }
                | Operator::Limit { .. }
                | Operator::Recursive { .. }
        );
        let stage = stage.filter(|_| !is_breaker).unwrap_or_else(|| {
            self.stages += 1;
            self.stages
        });
        self.text.push_str(lead);
        if plan.rows().is_some() {
            write!(self.text, "*({stage}) ")?;
        }
        write!(self.text, "{}", plan.operator())?;
        if let Some(rows) = plan.rows().filter(|_| self.with_rows) {
            write!(self.text, "  ~{rows:.0} rows")?;
        }
        self.text.push('\n');
        let indent = &indent[..indent.len().min(DEEPEST_INDENT)];
        for (index, input) in plan.inputs().iter().enumerate() {
            let is_fused = match plan.operator() {
                Operator::HashJoin { build, .. } => (index == 0) != (*build == Side::Left),
                _ => index == 0,
            };
            let (branch, trunk) = if index + 1 == plan.inputs().len() { ("+- ", "   ") } else { (":- ", ":  ") };
            let (lead, indent) = (format!("{indent}{branch}"), format!("{indent}{trunk}"));
            with_stack(|| self.node(input, &lead, &indent, is_fused.then_some(stage)))?;
        }
        Ok(())
    }
}

/// Replaces each `#id` outside string literals by its rank of first appearance.
fn renumbered(text: &str) -> String {
    let (mut result, mut ranks) = (String::with_capacity(text.len()), HashMap::default());
    let (mut rest, mut in_string) = (text, false);
    while let Some(at) = rest.find(['#', '\'', '\\', '\n']) {
        let (before, after) = rest.split_at(at + 1);
        result.push_str(before);
        rest = after;
        match before.as_bytes()[at] {
            b'\'' => in_string = !in_string,
            b'\n' => in_string = false,
            b'\\' if rest.starts_with(['\'', '\\']) => {
                result.push_str(&rest[..1]);
                rest = &rest[1..];
            }
            b'#' if !in_string && rest.starts_with(|c: char| c.is_ascii_digit()) => {
                let (id, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                let next = ranks.len() + 1;
                result.push_str(&ranks.entry(id).or_insert(next).to_string());
                rest = after;
            }
            _ => {}
        }
    }
    result + rest
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(MOST_ITEMS_SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        hidden => shown.push(format!("… {hidden} more")),
    }
    shown.join(", ")
}

fn attributes(columns: &[(usize, Attribute)]) -> String {
    list(columns.iter().map(|(_, column)| column))
}

/// `, name=value` if there is a value.
fn option(name: &str, value: Option<impl Display>) -> String {
    value.map(|value| format!(", {name}={value}")).unwrap_or_default()
}

fn unless_true(condition: &Expr) -> Option<&Expr> {
    Some(condition).filter(|condition| !condition.conjuncts().is_empty())
}

/// One line, without the inputs.
impl Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scan { table, columns } => write!(f, "Scan {} [{}]", table.describe(), attributes(columns)),
            Self::Values { columns, rows } => write!(f, "Values [{}], rows={}", list(columns), rows.len()),
            Self::Shared { index, columns } => write!(f, "Shared {index} [{}]", attributes(columns)),
            Self::Project(columns) => write!(f, "Project [{}]", list(columns)),
            Self::Filter(predicate) => write!(f, "Filter {predicate}"),
            Self::Join { kind, condition, dependent } => {
                let name = if *dependent { "DependentJoin" } else { "Join" };
                write!(f, "{name} {kind}{}", option("on", unless_true(condition)))
            }
            Self::HashJoin { kind, build, keys, residual } => {
                let name = if keys.is_empty() { "NestedLoopJoin" } else { "HashJoin" };
                let pairs = keys
                    .iter()
                    .map(|key| format!("{} {} {}", key.left, if key.nulls_equal { "<=>" } else { "=" }, key.right));
                let keys = option("keys", (!keys.is_empty()).then(|| format!("[{}]", list(pairs))));
                write!(f, "{name} {kind}, Build{build:?}{keys}{}", option("residual", unless_true(residual)))
            }
            Self::Aggregate { keys, calls } => write!(f, "Aggregate [{}], [{}]", list(keys), list(calls)),
            Self::Expand { columns, projections } => {
                let rows = projections.iter().map(|row| format!("[{}]", list(row)));
                write!(f, "Expand [{}], [{}]", list(columns), list(rows))
            }
            Self::Window { partition, order, calls, limit } => {
                let (calls, limit) = (list(calls), option("limit", *limit));
                write!(f, "Window [{calls}], partition=[{}], order=[{}]{limit}", list(partition), list(order))
            }
            Self::Generate { array, position, element, outer } => {
                write!(f, "Generate {array} AS [{position}, {element}]{}", if *outer { ", outer" } else { "" })
            }
            Self::Sort { keys, limit } => write!(f, "Sort [{}]{}", list(keys), option("limit", *limit)),
            Self::Limit { offset, limit } => {
                let limit = limit.map_or("ALL".into(), |limit| limit.to_string());
                write!(f, "Limit {limit}{}", option("offset", Some(offset).filter(|offset| **offset > 0)))
            }
            Self::Union { columns } => write!(f, "Union [{}]", list(columns)),
            Self::Recursive { id, columns, .. } => write!(f, "Recursive {id} [{}]", list(columns)),
            Self::Previous { id, columns } => write!(f, "Previous {id} [{}]", attributes(columns)),
        }
    }
}

impl Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.expr.as_column() != Some(self.attribute.id) {
            write!(f, "{} AS ", self.expr)?;
        }
        self.attribute.fmt(f)
    }
}

impl Display for JoinKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark { column, test } => write!(f, "Mark {column}{}", option("test", test.as_ref())),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match (self.descending, self.nulls_first) {
            (false, true) => "ASC",
            (false, false) => "ASC NULLS LAST",
            (true, false) => "DESC",
            (true, true) => "DESC NULLS FIRST",
        };
        write!(f, "{} {order}", self.expr)
    }
}

fn accumulator_name(accumulator: Accumulator) -> String {
    match accumulator {
        Accumulator::Fold(fold) => fold.name.into(),
        Accumulator::First { ignore_nulls: true } => "first_not_null".into(),
        Accumulator::Last { ignore_nulls: true } => "last_not_null".into(),
        other => variant_name(other),
    }
}

/// The name of an enum's variant, in snake case.
fn variant_name(variant: impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphabetic) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn filter_clause(filter: &Option<Expr>) -> String {
    filter.as_ref().map(|filter| format!(" FILTER {filter}")).unwrap_or_default()
}

impl Display for AggregateCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, distinct) = (accumulator_name(self.accumulator), if self.distinct { "DISTINCT " } else { "" });
        write!(f, "{name}({distinct}{}){} AS {}", list(&self.args), filter_clause(&self.filter), list(&self.outputs))
    }
}

impl Display for WindowCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (args, frame) = (list(&self.args), format!("FROM {} TO {}", self.start, self.end));
        match self.function {
            WindowFunction::Accumulate(accumulator) => {
                write!(f, "{}({args}){} {frame}", accumulator_name(accumulator), filter_clause(&self.filter))
            }
            WindowFunction::Nth { position, .. } => write!(f, "nth({args}, {position}) {frame}"),
            WindowFunction::Shift { rows, .. } => write!(f, "shift({args}) BY {rows}"),
            other => write!(f, "{}()", variant_name(other)),
        }?;
        write!(f, " AS {}", list(&self.outputs))
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unbounded => f.write_str("edge"),
            Self::Rows(rows) => write!(f, "row {rows:+}"),
            Self::Peers => f.write_str("peers"),
            Self::Value(value) => value.fmt(f),
        }
    }
}
