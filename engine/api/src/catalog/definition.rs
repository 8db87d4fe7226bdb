//! Stored tables and views, and the SQL text in which the warehouse keeps them.

use std::path::Path;

use sinter_catalyst::ast::{Command, CreateTable, Name, Options, Plan, PlanKind, Statement, quote_path};
use sinter_catalyst::parser::{self, Parameters};
use sinter_core::{Error, Field, Result};
use sinter_storage::Source;

pub(crate) enum Definition {
    Table(TableDefinition),
    View(ViewDefinition),
}

#[derive(Clone)]
pub(crate) struct TableDefinition {
    /// The partition columns come last.
    pub columns: Vec<Field>,
    /// The text of each `DEFAULT` clause, by its column's name.
    pub defaults: Vec<(Name, String)>,
    pub format: String,
    pub options: Options,
    pub partitioned_by: Vec<Name>,
    /// Only an external table has one. Its files stay when it is dropped.
    pub location: Option<String>,
}

pub(crate) struct ViewDefinition {
    /// Where its unqualified names are looked up.
    pub database: Name,
    pub columns: Vec<Name>,
    pub text: String,
}

impl Definition {
    /// `name` is used as it is, so it must be quoted already.
    pub fn to_sql(&self, name: &str) -> String {
        match self {
            Self::Table(table) => table.to_sql(name),
            Self::View(view) => {
                format!("CREATE VIEW {name} (\n  {})\nAS {}\n", quote_names(&view.columns, ",\n  "), view.text)
            }
        }
    }

    /// The inverse of [`Self::to_sql`]. A view's unqualified names belong to `database`.
    pub fn from_sql(sql: &str, database: &str) -> Result<Self> {
        if let Statement::Command(command) = parser::parse_statement(sql, &Parameters::default())? {
            match *command {
                Command::CreateTable(create) => return Ok(Self::Table(TableDefinition::declared(&create, sql))),
                Command::CreateView { columns, text, .. } => {
                    return Ok(Self::View(ViewDefinition { database: database.into(), columns, text }));
                }
                _ => {}
            }
        }
        Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", "Expected CREATE TABLE or CREATE VIEW."))
    }
}

impl TableDefinition {
    /// The table just as the statement `sql` declares it.
    pub fn declared(create: &CreateTable, sql: &str) -> Self {
        let defaults = create.defaults.iter().map(|(name, value)| {
            (name.clone(), sql.get(value.span().start as usize..value.span().end as usize).unwrap_or_default().into())
        });
        Self {
            columns: create.columns.clone(),
            defaults: defaults.collect(),
            format: create.format.clone().unwrap_or_default(),
            options: create.options.clone(),
            partitioned_by: create.partitioned_by.clone(),
            location: create.location.clone(),
        }
    }

    pub fn default_of(&self, column: &str) -> Option<&str> {
        self.defaults.iter().find(|(name, _)| **name == *column).map(|(_, text)| text.as_str())
    }

    pub fn source(&self, location: &Path, more_options: &Options) -> Source {
        Source {
            format: self.format.clone(),
            paths: vec![location.to_string_lossy().into()],
            options: self.options.iter().chain(more_options).cloned().collect(),
            schema: Some(self.columns.as_slice().into()),
        }
    }

    fn to_sql(&self, name: &str) -> String {
        let column = |field: &Field| {
            let default = self.default_of(&field.name).map(|text| format!(" DEFAULT {text}")).unwrap_or_default();
            format!("{} {}{default}", quote_name(&field.name), field.data_type.to_sql(quote_name))
        };
        let columns: Vec<_> = self.columns.iter().map(column).collect();
        let mut sql =
            format!("CREATE TABLE {name} (\n  {})\nUSING {}\n", columns.join(",\n  "), quote_name(&self.format));
        if !self.options.is_empty() {
            let option = |(key, value): &(String, String)| format!("{} = {}", quote_text(key), quote_text(value));
            sql += &format!("OPTIONS (\n  {})\n", self.options.iter().map(option).collect::<Vec<_>>().join(",\n  "));
        }
        if !self.partitioned_by.is_empty() {
            sql += &format!("PARTITIONED BY ({})\n", quote_names(&self.partitioned_by, ", "));
        }
        if let Some(location) = &self.location {
            sql += &format!("LOCATION {}\n", quote_text(location));
        }
        sql
    }
}

impl ViewDefinition {
    pub fn plan(&self) -> Result<Plan> {
        let Statement::Query(input) = parser::parse_statement(&self.text, &Parameters::default())? else {
            return Err(Error::new("INVALID_VIEW_TEXT", "A view's text must be a query."));
        };
        Ok(PlanKind::Alias { input, qualifier: None, columns: self.columns.clone() }.into())
    }
}

/// In backquotes only if it needs them.
pub(crate) fn quote_name(name: &str) -> String {
    /// After the parenthesis of `CREATE TABLE`, these would start a query or a constraint.
    const OPENERS: [&str; 12] = [
        "select",
        "from",
        "with",
        "values",
        "table",
        "map",
        "reduce",
        "constraint",
        "primary",
        "unique",
        "check",
        "foreign",
    ];
    let is_plain = !OPENERS.iter().any(|word| word.eq_ignore_ascii_case(name))
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.into() } else { quote_path(&[name.into()]) }
}

fn quote_names(names: &[Name], separator: &str) -> String {
    names.iter().map(|name| quote_name(name)).collect::<Vec<_>>().join(separator)
}

fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
