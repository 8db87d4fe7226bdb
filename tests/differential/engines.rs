//! The ways to run a query that must agree.

use std::cell::RefCell;

use sinter::{Error, Result, Session, Settings};
use tempfile::TempDir;

use crate::Case;
use crate::choices::Choices;
use crate::data::Table;
use crate::queries::Query;
use crate::spark::Spark;

/// Whether a row raised it, so that a plan that does not reach the row avoids it.
pub fn is_avoidable(error: &Error) -> bool {
    ["ARITHMETIC_OVERFLOW", "CAST_OVERFLOW", "NUMERIC_VALUE_OUT_OF_RANGE"]
        .iter()
        .any(|name| error.to_string().contains(name))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Computed from a range, so that facts come from expressions.
    View,
    Parquet,
    Cached,
    Spark,
}

impl Storage {
    pub fn statements(self, tables: &[Table]) -> Vec<String> {
        let create = |Table { name, query, .. }: &Table| match self {
            Self::View => vec![format!("CREATE TEMPORARY VIEW {name} AS {query}")],
            Self::Parquet => vec![format!("CREATE TABLE {name} USING parquet AS {query}")],
            Self::Cached => vec![format!("CACHE TABLE {name} AS {query}")],
            Self::Spark => {
                vec![format!("DROP TABLE IF EXISTS {name}"), format!("CREATE TABLE {name} USING parquet AS {query}")]
            }
        };
        tables.iter().flat_map(create).collect()
    }

    /// A session that has the tables, and its warehouse.
    pub fn session(self, tables: &[Table]) -> Result<(Session, TempDir)> {
        let (folder, mut settings) = (tempfile::tempdir().map_err(Error::internal)?, Settings::default());
        settings.set("spark.sql.warehouse.dir", &folder.path().to_string_lossy())?;
        let session = Session::with_settings(settings);
        self.statements(tables).iter().try_for_each(|statement| session.sql(statement).map(drop))?;
        Ok((session, folder))
    }
}

#[derive(Clone)]
pub struct Variant {
    pub storage: Storage,
    ansi: bool,
    threads: usize,
    simd: &'static str,
    fold: bool,
    memory: &'static str,
    disabled: Vec<&'static str>,
}

impl Variant {
    /// First the plainest way, which the others are compared with.
    pub fn all(choices: &mut Choices, case: &Case) -> [Self; 4] {
        let ansi = case.seed.is_multiple_of(2);
        // Without these, a correlated subquery pairs every row with every other.
        let is_needed = |name| case.most_rows > 1000 && matches!(name, "push_predicates" | "lift_correlations");
        let optional = || Settings::OPTIMIZATIONS.iter().copied().filter(|name| !is_needed(*name));
        let usual = |storage| Self {
            storage,
            ansi,
            threads: 3,
            simd: "avx512",
            fold: true,
            memory: "2g",
            disabled: Vec::new(),
        };
        // To spill is less plain than not to.
        let disabled = optional().filter(|name| *name != "staying_in_memory").collect();
        let plain = Self { threads: 1, simd: "portable", fold: false, disabled, ..usual(Storage::Cached) };
        let mixed = Self {
            threads: 1 + choices.below(4),
            simd: choices.pick(&["portable", "avx2", "avx512"]),
            memory: choices.pick(&["2g", "2g", "32m", "8m"]),
            disabled: optional().filter(|_| choices.one_in(4)).collect(),
            ..usual(choices.pick(&[Storage::View, Storage::Parquet, Storage::Cached]))
        };
        [plain, usual(Storage::Cached), usual(Storage::Parquet), mixed]
    }

    pub fn in_spark(&self) -> Self {
        Self { storage: Storage::Spark, ..self.clone() }
    }

    pub fn settings(&self) -> [String; 7] {
        [
            format!("SET spark.sql.ansi.enabled = {}", self.ansi),
            format!("SET sinter.threads = {}", self.threads),
            format!("SET sinter.simd = {}", self.simd),
            format!("SET sinter.debug.fold = {}", self.fold),
            format!("SET sinter.memory.limit = {}", self.memory),
            format!("SET sinter.debug.disable = {}", self.disabled.join(",")),
            "SET sinter.query.timeout = 2min".into(),
        ]
    }
}

/// A line of the columns' types, and then one for each row.
pub type Answer = Vec<String>;

pub fn answer(session: &Session, query: &Query) -> Result<Answer> {
    let frame = session.sql(&query.text)?;
    let types = frame.schema()?.iter().map(|field| field.data_type.to_string()).collect();
    let rows = frame.rows()?.map(|row| row.map(|row| row.texts()));
    Ok(lines([Ok(types)].into_iter().chain(rows).collect::<Result<_>>()?, query))
}

fn lines(rows: Vec<Vec<String>>, query: &Query) -> Answer {
    // Either zero may stand for a group, or be its least value.
    let cell = |text: String| match text.as_str() {
        "-0.0" => "0.0".into(),
        "" => "(empty)".into(),
        _ => text,
    };
    let mut lines: Answer =
        rows.into_iter().map(|row| row.into_iter().map(cell).collect::<Vec<_>>().join(" ")).collect();
    if !query.is_ordered {
        lines[1..].sort_unstable();
    }
    lines
}

/// Each storage gets the tables when it is first needed.
pub struct Engines<'a> {
    tables: &'a [Table],
    sessions: [Option<(Session, TempDir)>; 3],
    spark: Option<&'a RefCell<Spark>>,
    spark_has_tables: bool,
}

impl<'a> Engines<'a> {
    /// Replaces the tables that any other had in Spark.
    pub fn new(tables: &'a [Table], spark: Option<&'a RefCell<Spark>>) -> Self {
        Self { tables, sessions: Default::default(), spark, spark_has_tables: false }
    }

    pub fn run(&mut self, variant: &Variant, query: &Query) -> Result<Answer> {
        if let Some(mut spark) = self.spark.filter(|_| variant.storage == Storage::Spark).map(RefCell::borrow_mut) {
            if !std::mem::replace(&mut self.spark_has_tables, true) {
                spark.run("SET spark.sql.ansi.enabled = true")?;
                Storage::Spark
                    .statements(self.tables)
                    .iter()
                    .try_for_each(|statement| spark.run(statement).map(drop))?;
                spark.run(&variant.settings()[0])?;
            }
            return Ok(lines(spark.run(&query.text)?, query));
        }
        let (session, _) = match &mut self.sessions[variant.storage as usize] {
            Some(made) => made,
            absent => absent.insert(variant.storage.session(self.tables)?),
        };
        variant.settings().iter().try_for_each(|statement| session.sql(statement).map(drop))?;
        answer(session, query)
    }
}
