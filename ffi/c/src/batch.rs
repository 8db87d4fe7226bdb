//! A prepared statement with many rows of parameters, as JDBC and ADBC have them.

use engine::{DataFrame, Result, host};
use sinter_catalyst::ast::{Command, Expr, ExprKind, Insert, PlanKind, Statement};
use sinter_catalyst::parser::{self, Parameters};

/// If `sql` appends one row of `?` markers and literals to a table, appends it for all `parameters` in one write, where
/// a run for each would write a file for each. Otherwise does nothing, and returns false.
pub fn insert_all(sql: &str, parameters: &DataFrame) -> Result<bool> {
    let Some((insert, values)) = plain_insert(sql, parameters.schema()?.len()) else { return Ok(false) };
    let query = host::plan(parameters)?.select(values);
    host::run(parameters.session(), Command::Insert(Insert { query, ..insert })).map(|_| true)
}

/// The command and its row, in which each marker has become the column at its position.
fn plain_insert(sql: &str, markers: usize) -> Option<(Insert, Vec<Expr>)> {
    let positional = (1..=markers as i64).map(|position| ExprKind::Position(position).into()).collect();
    let statement = parser::parse_statement(sql, &Parameters { positional, ..Parameters::default() }).ok()?;
    let Statement::Command(command) = statement else { return None };
    let Command::Insert(insert) = *command else { return None };
    let PlanKind::Values(rows) = insert.query.kind() else { return None };
    let [row] = &rows[..] else { return None };
    let is_plain = row.iter().all(|value| matches!(value.kind(), ExprKind::Position(_) | ExprKind::Literal(..)));
    let (row, has_variable) = (row.clone(), sql.contains("${"));
    let only_appends = !insert.overwrite && !insert.by_name && insert.partition.is_empty();
    (is_plain && only_appends && !has_variable).then_some((insert, row))
}
