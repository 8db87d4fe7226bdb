//! Statements. The session runs commands; the analyzer sees only the queries inside them.

use sinter_core::Field;

use super::{Expr, Name, Options, Path, Plan};

#[derive(Clone)]
pub enum Statement {
    Query(Plan),
    Command(Box<Command>),
}

#[derive(Clone)]
pub enum Command {
    /// `CREATE [OR REPLACE] [[GLOBAL] TEMPORARY] VIEW name [(columns)] AS query`
    CreateView {
        name: Path,
        lifetime: Lifetime,
        existing: IfExists,
        columns: Vec<Name>,
        query: Plan,
        text: String,
    },
    /// `CREATE [OR REPLACE] [GLOBAL] TEMPORARY VIEW name [(schema)] USING format [OPTIONS (…)]`
    CreateViewUsing {
        name: Path,
        lifetime: Lifetime,
        existing: IfExists,
        schema: Option<Vec<Field>>,
        format: String,
        options: Options,
    },
    CreateTable(CreateTable),
    CreateDatabase {
        name: Path,
        if_not_exists: bool,
    },
    Insert(Insert),
    /// The inserts of `FROM input INSERT … INSERT …`, to run in turn.
    Sequence(Vec<Command>),
    /// `INSERT OVERWRITE DIRECTORY ['path'] USING format [OPTIONS (…)] query`. The path is among the options.
    InsertDirectory {
        format: String,
        options: Options,
        query: Plan,
    },
    Truncate {
        table: Path,
    },
    Drop {
        object: Object,
        name: Path,
        if_exists: bool,
        cascade: bool,
    },
    Rename {
        object: Object,
        from: Path,
        to: Path,
    },
    /// `CACHE [LAZY] TABLE name [AS query]`
    Cache {
        name: Path,
        lazy: bool,
        query: Option<Plan>,
    },
    Uncache {
        name: Path,
        if_exists: bool,
    },
    ClearCache,
    Refresh {
        table: Path,
    },
    /// `ANALYZE TABLE name COMPUTE STATISTICS …`
    Analyze {
        table: Path,
    },
    /// `SET`, `SET key` or `SET key = value`. `SET TIME ZONE` sets `spark.sql.session.timeZone`.
    Set {
        key: Option<String>,
        value: Option<String>,
    },
    /// `SET TIME ZONE LOCAL`
    SetLocalTimeZone,
    /// `SET TIME ZONE INTERVAL …`
    SetTimeZoneOffset(Expr),
    Reset {
        key: Option<String>,
    },
    Use {
        database: Path,
    },
    /// Patterns are Spark's: `*` for any text, and `|` between alternatives.
    ShowTables {
        database: Option<Path>,
        pattern: Option<String>,
    },
    ShowViews {
        database: Option<Path>,
        pattern: Option<String>,
    },
    ShowDatabases {
        pattern: Option<String>,
    },
    ShowFunctions {
        pattern: Option<String>,
    },
    ShowColumns {
        table: Path,
    },
    ShowPartitions {
        table: Path,
    },
    ShowCreateTable {
        table: Path,
    },
    DescribeTable {
        table: Path,
        extended: bool,
        column: Option<Path>,
    },
    DescribeQuery(Plan),
    DescribeFunction {
        name: Name,
    },
    Explain {
        mode: ExplainMode,
        statement: Statement,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Permanent,
    Temporary,
    GlobalTemporary,
}

/// What to do when the name is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Ignore,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Table,
    View,
    Database,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainMode {
    Simple,
    Extended,
    Codegen,
    Cost,
    Formatted,
    Analyze,
}

#[derive(Clone)]
pub struct CreateTable {
    pub name: Path,
    pub existing: IfExists,
    /// With the partition columns that were declared with a type at the end. Types may hold `CHAR` and `VARCHAR`.
    pub columns: Vec<Field>,
    /// Each `DEFAULT` clause, by its column's name.
    pub defaults: Vec<(Name, Expr)>,
    /// In lower case.
    pub format: Option<String>,
    pub options: Options,
    pub partitioned_by: Vec<Name>,
    pub location: Option<String>,
    /// The table whose schema to copy.
    pub like: Option<Path>,
    pub query: Option<Plan>,
}

#[derive(Clone)]
pub struct Insert {
    pub table: Path,
    pub overwrite: bool,
    /// The `PARTITION` clause. A column without a value takes its values from the query.
    pub partition: Vec<(Name, Option<Expr>)>,
    /// Empty if none are listed.
    pub columns: Vec<Name>,
    pub by_name: bool,
    pub query: Plan,
}
