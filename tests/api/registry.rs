//! Every function gives on columns, plain or coded and with NULLs, what it gives on constants.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sinter::{Result, Session};
use sinter_functions::registry::{Definition, FAMILIES, Resolver};

use crate::{run, session};

/// Each kind of argument: its type, and its values other than NULL.
#[rustfmt::skip]
const KINDS: [(&str, [&str; 4]); 19] = [
    ("INT", ["2", "10", "-3", "0"]),
    ("STRING", ["'a'", "'Straße, ab 12 and a longer tail'", "''", "'12'"]),
    ("DOUBLE", ["0.25", "'-0.0'", "'NaN'", "-1234.895"]),
    ("DECIMAL(9, 2)", ["1.25", "-9999999.99", "0", "0.05"]),
    ("DECIMAL(38, 10)", ["2.5", "-1234567890123456789012345678.0123456789", "0", "0.0000000001"]),
    ("BIGINT", ["1", "9223372036854775807", "-9223372036854775808", "-700"]),
    ("BOOLEAN", ["true", "false", "false", "true"]),
    ("DATE", ["'2020-01-31'", "'1969-12-31'", "'1900-03-01'", "'2024-02-29'"]),
    ("TIMESTAMP", ["'2019-03-10 02:30'", "'1969-12-31 23:59:59.5'", "'2019-11-03 01:30:00-08:00'", "'2038-12-31'"]),
    ("INTERVAL DAY TO SECOND", ["'1 02:03:04.5'", "'-0 00:00:00.000001'", "'0 00:00:00'", "'400 00:00:00'"]),
    ("BINARY", ["X'61'", "X''", "X'00FF80'", "'a text of more than twelve bytes'"]),
    ("STRING", ["'year'", "'MO'", "'DAY'", "'yyyy-MM'"]),
    ("STRING", ["'UTC'", "'Asia/Tokyo'", "'utf-8'", "'2020-02-03'"]),
    ("STRING", [r#"'{"a":1}'"#, "'[1,2]'", "'$.a'", "'https://example.org/a?b=c'"]),
    ("ARRAY<INT>", ["array(3, 1, 2)", "array()", "array(NULL, 2, 2)", "array(10)"]),
    ("ARRAY<STRING>", ["array('b', 'a', 'c')", "array()", "array(NULL, 'a')", "array('')"]),
    ("ARRAY<FLOAT>", ["array(1, 2)", "array(0, 0)", "array(NULL, 2)", "array(-0.5, 3)"]),
    ("MAP<STRING, INT>", ["map('a', 1)", "map()", "map('12', NULL, 'b', 2)", "map('', 0)"]),
    ("STRUCT<a: INT, b: STRING>", ["(1, 'a')", "(NULL, '')", "(2, NULL)", "(-1, 'b')"]),
];
/// Arguments that cannot be columns.
const LAMBDAS: [&str; 5] = ["x -> x", "x -> x > 1", "(x, y) -> x", "(x, y) -> y > 1", "(x, y, z) -> y"];
const FIXED: [&str; 9] =
    ["'a INT'", "'99'", "'HOST'", "'$.a'", "'utf-8'", "'YEAR'", "256", "array(array(1))", "array((1, 2))"];
/// Those that vary by chance, and those in which any constant argument may spare the others and their errors.
const SKIPPED: [&str; 9] = ["and", "or", "rand", "randn", "randstr", "uniform", "uuid", "shuffle", "aes_encrypt"];

const ROWS: usize = 10;
/// A table has so many columns of each kind, with the values in different orders.
const ORDERS: usize = 3;
const ATTEMPTS: usize = 400;

#[derive(Clone, Copy)]
enum Argument {
    Column { kind: usize, order: usize },
    Constant { kind: usize },
    Text(&'static str),
}

/// The first row holds the first value of each kind.
fn value(kind: usize, order: usize, row: usize) -> String {
    let (data_type, values) = KINDS[kind];
    format!("CAST({} AS {data_type})", values.get((row + order * (row / 5) + order * row) % 5).unwrap_or(&"NULL"))
}

/// A call on the values of one row, or else on columns.
fn call(name: &str, arguments: &[Argument], row: Option<usize>) -> String {
    let text = |argument: &Argument| match *argument {
        Argument::Column { kind, order } => row.map_or(format!("c{kind}_{order}"), |row| value(kind, order, row)),
        Argument::Constant { kind } => value(kind, 0, 0),
        Argument::Text(text) => text.into(),
    };
    format!("`{name}`({})", arguments.iter().map(text).collect::<Vec<_>>().join(", "))
}

fn guess(definition: &Definition, attempt: usize) -> Vec<Argument> {
    let draw = |salt: (u8, usize), limit: usize| {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((definition.names, attempt, salt)) as usize % limit
    };
    let least = (*definition.arity.start()).max(1);
    let count = least + draw((0, 0), (*definition.arity.end()).min(least + 2) - least + 1);
    let argument = |position: usize| {
        // Most functions take several arguments of one kind, or integers and strings after the first.
        let kind = [draw((1, 0), KINDS.len()), draw((2, position), 2), draw((1, position), KINDS.len())];
        let kind = kind[if position == 0 { 0 } else { draw((3, position), 3) }];
        match (draw((4, position), 8), definition.resolver) {
            (..5, Resolver::HigherOrder(_)) if position > 0 => Argument::Text(LAMBDAS[draw((5, position), 5)]),
            (0, _) => Argument::Text(FIXED[draw((5, position), FIXED.len())]),
            (1, _) => Argument::Constant { kind },
            _ => Argument::Column { kind, order: position % ORDERS },
        }
    };
    (0..count).map(argument).collect()
}

fn answer(session: &Session, sql: &str) -> Result<Vec<String>> {
    let rows = session.sql(sql)?.collect()?;
    let mut lines: Vec<_> = rows.iter().map(|row| row.texts().join(" ")).collect();
    lines.sort();
    lines.dedup();
    Ok(lines)
}

fn tables() -> String {
    let columns = || (0..KINDS.len()).flat_map(|kind| (0..ORDERS).map(move |order| (kind, order)));
    let row = |row| {
        format!("({row}, {})", columns().map(|(kind, order)| value(kind, order, row)).collect::<Vec<_>>().join(", "))
    };
    let names: Vec<_> = columns().map(|(kind, order)| format!("c{kind}_{order}")).collect();
    format!(
        "SET TIME ZONE 'America/Los_Angeles';
         SET sinter.memory.limit = 64m;
         CACHE TABLE once AS SELECT * FROM VALUES {} t(k, {});
         CACHE TABLE repeated AS SELECT once.* FROM once, range(30)",
        (0..ROWS).map(row).collect::<Vec<_>>().join(", "),
        names.join(", ")
    )
}

/// `None` if the function does not take these arguments, and otherwise what differs.
fn compare(session: &Session, name: &str, arguments: &[Argument]) -> Option<Vec<String>> {
    arguments.iter().find(|argument| matches!(argument, Argument::Column { .. }))?;
    let on_columns = call(name, arguments, None);
    session.sql(&format!("SELECT {on_columns} FROM once")).and_then(|frame| frame.schema()).ok()?;
    println!("{on_columns}");
    let on_constants = |row| answer(session, &format!("SELECT {row}, {}", call(name, arguments, Some(row))));
    let outcomes: Vec<_> = (0..ROWS).map(on_constants).collect();
    let lines =
        |rows: &[usize]| rows.iter().flat_map(|row| outcomes[*row].iter().flatten().cloned()).collect::<Vec<_>>();
    let (valid, failing): (Vec<_>, Vec<_>) = (0..ROWS).partition(|row| outcomes[*row].is_ok());
    lines(&valid).iter().find(|line| !line.ends_with(" NULL"))?;
    let difference = |table: &str, rows: &[usize], wanted: std::result::Result<Vec<String>, &str>| {
        let sql = format!(
            "SELECT k, {on_columns} FROM {table} WHERE array_contains(array(-1{}), k)",
            rows.iter().map(|row| format!(", {row}")).collect::<String>()
        );
        let found = answer(session, &sql).map_err(|error| error.condition());
        (found != wanted)
            .then(|| (found.is_err(), format!("{sql}\n  on constants {wanted:?}\n  on columns   {found:?}")))
    };
    let in_table = |table: &str| match difference(table, &valid, Ok(lines(&valid)))? {
        // As in Spark, a constant NULL spares the arguments before it, and their errors. One in a column does not.
        (true, _) => {
            let rows: Vec<_> = valid.iter().copied().filter(|row| !has_late_null(arguments, *row)).collect();
            difference(table, &rows, Ok(lines(&rows)))
        }
        other => Some(other),
    };
    let error = failing
        .first()
        .and_then(|row| difference("repeated", &[*row], outcomes[*row].clone().map_err(|error| error.condition())));
    Some([in_table("once"), in_table("repeated"), error].into_iter().flatten().map(|(_, text)| text).collect())
}

fn has_late_null(arguments: &[Argument], row: usize) -> bool {
    let is_null = |argument: &Argument| matches!(*argument, Argument::Column { kind, order } if value(kind, order, row).starts_with("CAST(NULL"));
    !is_null(&arguments[0]) && arguments.iter().any(is_null)
}

/// `SINTER_SIGNATURES` is how many lists of arguments to try on each function, with ANSI mode on and off in turn.
#[test]
fn functions_agree_on_columns_and_constants() {
    let signatures = std::env::var("SINTER_SIGNATURES").map_or(1, |count| count.parse().unwrap());
    let (session, _folder) = session();
    run(&session, &tables()).unwrap();
    let definitions = FAMILIES.iter().flat_map(|(_, definitions)| *definitions).filter(|definition| {
        let is_scalar = matches!(definition.resolver, Resolver::Scalar(_) | Resolver::HigherOrder(_));
        is_scalar && *definition.arity.end() > 0 && !SKIPPED.contains(&definition.names[0])
    });
    let (mut differences, mut unreached, mut total) = (Vec::new(), Vec::new(), 0);
    for definition in definitions {
        let mut attempts = 0..ATTEMPTS;
        for signature in 0..signatures {
            run(&session, &format!("SET spark.sql.ansi.enabled = {}", signature % 2 == 0)).unwrap();
            let name = definition.names[signature % definition.names.len()];
            match attempts.find_map(|attempt| compare(&session, name, &guess(definition, attempt))) {
                Some(found) => differences.extend(found),
                None => unreached.extend((signature == 0).then_some(name)),
            }
        }
        total += 1;
    }
    println!("No arguments were found for {} of {total} functions: {unreached:?}", unreached.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(10 * unreached.len() < total, "too many functions were not reached");
}
