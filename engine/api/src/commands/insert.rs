//! Writing rows to tables and folders.

use std::sync::Arc;

use sinter_catalyst::ast::{Expr, ExprKind, Insert, Name, Options, Plan, PlanKind};
use sinter_catalyst::parser;
use sinter_core::{DataType, Datum, Error, Field, Repr, Result, Scalar, Settings, bail, error};
use sinter_storage::{Destination, MemoryTable, SaveMode, Waves};

use super::Runner;
use crate::catalog::{Key, Resolver, TableDefinition};
use crate::query::Environment;

impl Runner<'_> {
    pub(super) fn insert(&self, insert: &Insert) -> Result<()> {
        let (key, table) = self.stored_table(&insert.table, "INSERT")?;
        let mut fixed: Vec<(&Field, Expr)> = Vec::new();
        for (name, value) in &insert.partition {
            if !table.partitioned_by.iter().any(|column| self.same_name(column, name)) {
                bail!("NON_PARTITION_COLUMN", "`{name}` is not a partition column of {key}.");
            }
            if let Some(value) = value {
                fixed.push((self.column(&key, &table, name)?, value.clone()));
            }
        }
        let (rows, targets) = self.rows_to_insert(&key, &table, insert, &fixed)?;
        let value_of = |field: &Field| {
            let position = targets.iter().position(|target| target.name == field.name);
            match (position, fixed.iter().find(|(other, _)| other.name == field.name)) {
                (Some(position), None) => Ok(column_at(position)),
                (None, Some((_, value))) => Ok(value.clone()),
                (None, None) => default_value(&table, field),
                _ => bail!("STATIC_PARTITION_COLUMN_IN_INSERT_COLUMN_LIST", "`{}` is given twice.", field.name),
            }
        };
        let values = table.columns.iter().map(value_of).collect::<Result<_>>()?;
        let rows = self.store_all_as(&key, &table.columns, rows, values)?;
        if insert.overwrite {
            self.write_table(&key, &table, rows, SaveMode::Overwrite, self.partition_values(&key, fixed)?)
        } else {
            self.write_table(&key, &table, rows, SaveMode::Append, Vec::new())
        }
    }

    fn partition_values(&self, key: &Key, fixed: Vec<(&Field, Expr)>) -> Result<Vec<(String, Scalar)>> {
        let value = |(field, value): (&Field, Expr)| {
            let one_row = MemoryTable::from_rows([].into(), &[Vec::new()], &self.environment.budget)?;
            let row = self.store_as(key, std::slice::from_ref(field), one_row, vec![value])?;
            Ok((field.name.to_string(), row.batches()[0].get(0, 0, field.data_type.repr()).to_scalar()))
        };
        fixed.into_iter().map(value).collect()
    }

    /// The query's rows, and the table's column that each of its columns goes to.
    fn rows_to_insert<'t>(
        &self,
        key: &Key,
        table: &'t TableDefinition,
        insert: &Insert,
        fixed: &[(&Field, Expr)],
    ) -> Result<(Waves<'static>, Vec<&'t Field>)> {
        let named = |names: &[Name]| -> Result<Vec<_>> {
            self.check_distinct(names)?;
            names.iter().map(|name| self.column(key, table, name)).collect()
        };
        let mut targets = named(&insert.columns)?;
        if targets.is_empty() {
            targets
                .extend(table.columns.iter().filter(|field| fixed.iter().all(|(other, _)| other.name != field.name)));
        }
        let analyzed = self.resolver().analyze(&with_defaults(&insert.query, table, &targets)?)?;
        let schema = &analyzed.schema;
        if insert.by_name {
            targets = named(&schema.iter().map(|field| field.name.clone()).collect::<Vec<_>>())?;
        }
        if targets.len() != schema.len() {
            let condition = if targets.len() < schema.len() {
                "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
            } else {
                "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS"
            };
            bail!(condition, "{key} takes {} columns, but the data has {}.", targets.len(), schema.len());
        }
        for (from, to) in schema.iter().zip(&targets) {
            if !sinter_functions::coercion::can_store(&from.data_type, &to.data_type) {
                bail!(
                    "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                    "Cannot write to {key}: `{}` is {}, and {} cannot safely be cast to it.",
                    to.name,
                    to.data_type,
                    from.data_type
                );
            }
        }
        Ok((self.environment.waves(&analyzed)?, targets))
    }

    fn column<'t>(&self, key: &Key, table: &'t TableDefinition, name: &str) -> Result<&'t Field> {
        let field = table.columns.iter().find(|field| self.same_name(&field.name, name));
        field.ok_or_else(|| error!("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", "The table {key} has no column `{name}`."))
    }

    /// As [`Self::store_as`]. Columns that already have their type pass through untouched.
    fn store_all_as<'w>(
        &'w self,
        key: &'w Key,
        columns: &'w [Field],
        rows: Waves<'w>,
        values: Vec<Expr>,
    ) -> Result<Waves<'w>> {
        let source = |(value, field): (&Expr, &Field)| match value.kind() {
            ExprKind::Position(position) => Some(*position as usize - 1).filter(|at| {
                rows.schema()[*at].data_type == field.data_type && !field.data_type.any(&DataType::has_length)
            }),
            _ => None,
        };
        match values.iter().zip(columns).map(source).collect() {
            Some(positions) => Ok(rows.select(positions, columns.into())),
            None => rows.map(move |wave| self.store_as(key, columns, wave, values.clone())),
        }
    }

    /// `values` for each row, as the types of `columns`. Storing follows ANSI rules whatever the session's setting.
    fn store_as(&self, key: &Key, columns: &[Field], rows: MemoryTable, values: Vec<Expr>) -> Result<MemoryTable> {
        let settings = Arc::new(Settings { ansi: true, ..Settings::clone(&self.environment.settings) });
        let strict = Environment { settings, ..Environment::clone(&self.environment) };
        let project = |rows: MemoryTable, values: Vec<Expr>| {
            let items = values.into_iter().zip(columns).map(|(value, field)| value.alias(field.name.clone())).collect();
            let plan = Plan::from(PlanKind::Table(Arc::new(rows))).select(items);
            strict.materialize(&Resolver::new(self.catalog, &strict).analyze(&plan)?)
        };
        let casts = values.into_iter().zip(columns).map(|(value, field)| cast(value, &field.data_type)).collect();
        let rows = project(rows, casts).map_err(|error| match error.condition() {
            "CAST_OVERFLOW" | "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION" => {
                error!("CAST_OVERFLOW_IN_TABLE_INSERT", "Cannot write to {key}: {}", error.message())
            }
            _ => error,
        })?;
        if !columns.iter().any(|field| field.data_type.has_length()) {
            return Ok(rows);
        }
        let fitted = columns.iter().enumerate().map(|(column, field)| {
            let (function, length) = match field.data_type {
                DataType::Char(length) => ("rpad", length),
                DataType::Varchar(length) => ("left", length),
                _ => return Ok(column_at(column)),
            };
            check_length(&rows, column, length as usize)?;
            Ok(Expr::call(function, vec![column_at(column), Expr::int(length.try_into().unwrap_or(i32::MAX))]))
        });
        let fitted = fitted.collect::<Result<_>>()?;
        project(rows, fitted)
    }

    pub(super) fn write_table(
        &self,
        key: &Key,
        table: &TableDefinition,
        rows: Waves<'_>,
        mode: SaveMode,
        overwrite_only: Vec<(String, Scalar)>,
    ) -> Result<()> {
        let destination = Destination {
            format: table.format.clone(),
            path: self.warehouse.location(key, table).to_string_lossy().into(),
            options: table.options.iter().cloned().collect(),
            mode,
            partition_by: table.partitioned_by.iter().map(Name::to_string).collect(),
            overwrite_only,
        };
        let written = self.environment.write(rows, &destination);
        self.catalog.refresh(key);
        written.map_err(|error| match error.condition() {
            "UNSUPPORTED_OVERWRITE.PATH" => overwrites_input(key),
            _ => error,
        })
    }

    pub(super) fn truncate(&self, name: &[Name]) -> Result<()> {
        let (key, table) = self.stored_table(name, "TRUNCATE TABLE")?;
        if table.location.is_some() {
            bail!("UNSUPPORTED_FEATURE.TABLE_OPERATION", "The external table {key} cannot be truncated.");
        }
        let cleared = self.warehouse.clear(&key, &table);
        self.catalog.refresh(&key);
        cleared
    }

    pub(super) fn insert_directory(&self, format: String, mut options: Options, query: &Plan) -> Result<()> {
        let Some(path) = take_path(&mut options) else {
            bail!("INVALID_EMPTY_LOCATION", "INSERT OVERWRITE DIRECTORY needs a path.")
        };
        let destination = Destination {
            format,
            path,
            options: options.into_iter().collect(),
            mode: SaveMode::Overwrite,
            partition_by: Vec::new(),
            overwrite_only: Vec::new(),
        };
        self.environment.write(self.waves_of(query)?, &destination)
    }
}

pub(super) fn overwrites_input(key: &Key) -> Error {
    error!("UNSUPPORTED_OVERWRITE.TABLE", "Cannot overwrite the table {key}, which the query reads.")
}

pub(super) fn take_path(options: &mut Options) -> Option<String> {
    let position = options.iter().position(|(key, _)| key.eq_ignore_ascii_case("path"))?;
    Some(options.remove(position).1)
}

pub(super) fn default_value(table: &TableDefinition, field: &Field) -> Result<Expr> {
    Ok(cast(parser::parse_expression(table.default_of(&field.name).unwrap_or("NULL"))?, &field.data_type))
}

/// Replaces the word `DEFAULT` where it stands for a whole value.
fn with_defaults(query: &Plan, table: &TableDefinition, targets: &[&Field]) -> Result<Plan> {
    let is_default = |value: &Expr| matches!(value.kind(), ExprKind::Column(path) if path.len() == 1 && path[0].eq_ignore_ascii_case("default"));
    let fill = |row: &Vec<Expr>| -> Result<Vec<Expr>> {
        let value = |(position, value): (usize, &Expr)| match targets.get(position) {
            Some(field) if is_default(value) => default_value(table, field),
            _ => Ok(value.clone()),
        };
        row.iter().enumerate().map(value).collect()
    };
    let kind = match query.kind() {
        PlanKind::Values(rows) => PlanKind::Values(rows.iter().map(fill).collect::<Result<_>>()?),
        PlanKind::Select(select) if matches!(select.input.kind(), PlanKind::OneRow) => {
            let mut select = select.clone();
            select.items = fill(&select.items)?;
            PlanKind::Select(select)
        }
        _ => return Ok(query.clone()),
    };
    Ok(Plan::new(kind, query.span()))
}

/// Only spaces may lie beyond a `CHAR` or `VARCHAR` column's length.
fn check_length(rows: &MemoryTable, column: usize, length: usize) -> Result<()> {
    for batch in rows.batches() {
        for row in 0..batch.rows {
            if let Datum::Bytes(bytes) = batch.get(row, column, Repr::Bytes)
                && String::from_utf8_lossy(bytes).trim_end_matches(' ').chars().count() > length
            {
                bail!("EXCEED_LIMIT_LENGTH", "Exceeds char/varchar type length limitation: {length}.");
            }
        }
    }
    Ok(())
}

fn column_at(position: usize) -> Expr {
    ExprKind::Position(position as i64 + 1).into()
}

fn cast(value: Expr, to: &DataType) -> Expr {
    ExprKind::Cast { value, to: to.clone(), is_try: false }.into()
}
