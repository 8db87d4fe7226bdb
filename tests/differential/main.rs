//! Runs random queries over random tables in several ways that must agree, and shrinks what does not to a SQL test.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `SINTER_SEED` | The first seed. Each makes one set of tables and [`QUERIES_A_SEED`] queries. | 0 |
//! | `SINTER_SEEDS` | How many seeds to run. | 8 |
//! | `SINTER_ROWS` | The most rows in a table. | 600 |
//! | `SINTER_PYSPARK` | A Python that has `pyspark`. With it, Apache Spark gives the expected answers. | |
//! | `SINTER_SHRINK_SECONDS` | How long to work on each failure. | 20 |
//! | `SINTER_SOAK_SECONDS` | How long the soak runs. | 2 |

mod choices;
mod data;
mod engines;
mod expressions;
mod queries;
mod soak;
mod spark;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use choices::{Choices, shrink};
use data::Table;
use engines::{Answer, Engines, Storage, Variant, is_avoidable};
use queries::Query;
use sinter::Result;
use spark::Spark;

const QUERIES_A_SEED: u64 = 25;
const MOST_ROWS_SHOWN: usize = 20;

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The tables of a seed, and the choices that make them.
struct Case {
    seed: u64,
    most_rows: usize,
    tables: Vec<Table>,
    made: Vec<u32>,
}

impl Case {
    fn new(seed: u64) -> Self {
        let (mut choices, most_rows) = (Choices::seeded(seed << 32), variable("SINTER_ROWS", 600) as usize);
        Self { seed, most_rows, tables: data::tables(&mut choices, most_rows), made: choices.into_made() }
    }

    fn query_choices(&self) -> impl Iterator<Item = Choices> {
        (1..=QUERIES_A_SEED).map(|number| Choices::seeded(self.seed << 32 | number))
    }
}

enum Failure {
    Error(sinter::Error),
    Rows { expected: Answer, found: Answer },
}

/// An error may be left out, but none may be added to what Spark raises.
fn compare(reference: &Variant, expected: &Result<Answer>, found: Result<Answer>) -> Option<Failure> {
    match (expected, found) {
        // Spark refuses some correlated subqueries, and has bugs of its own.
        (Err(error), _)
            if reference.storage == Storage::Spark
                && ["UNSUPPORTED_SUBQUERY", "INTERNAL_ERROR"].iter().any(|name| error.to_string().contains(name)) =>
        {
            None
        }
        (Err(error), _) if !is_avoidable(error) => Some(Failure::Error(error.clone())),
        (_, Err(error)) => {
            let is_excused = is_avoidable(&error) && (expected.is_err() || reference.storage != Storage::Spark);
            (!is_excused && error.condition() != "UNABLE_TO_ACQUIRE_MEMORY").then_some(Failure::Error(error))
        }
        (Ok(expected), Ok(found)) if *expected != found => Some(Failure::Rows { expected: expected.clone(), found }),
        _ => None,
    }
}

/// The smallest test found that fails as the query of `made` does between two variants.
fn minimal_test(
    case: &Case,
    made: Vec<u32>,
    variants: [&Variant; 2],
    spark: Option<&RefCell<Spark>>,
    mut failure: Failure,
) -> String {
    let kind = |failure: &Failure| if let Failure::Error(error) = failure { error.condition() } else { "rows" };
    let mut fails = |engines: &mut Engines, query: &Query| {
        let again = compare(variants[0], &engines.run(variants[0], query), engines.run(variants[1], query));
        again.filter(|again| kind(again) == kind(&failure)).map(|again| failure = again).is_some()
    };
    let deadline = || Instant::now() + Duration::from_secs(variable("SINTER_SHRINK_SECONDS", 20)) / 2;
    let mut query = queries::query(&mut Choices::replay(&made), &case.tables);
    let mut engines = Engines::new(&case.tables, spark);
    shrink(made, deadline(), |made| {
        let candidate = queries::query(&mut Choices::replay(made), &case.tables);
        (candidate.text.len() < query.text.len() && fails(&mut engines, &candidate))
            .then(|| query = candidate)
            .is_some()
    });
    let used = |made: &[u32]| {
        let mut tables = data::tables(&mut Choices::replay(made), case.most_rows);
        tables.retain(|table| query.text.contains(&table.name));
        tables.iter().map(|table| table.narrowed_for(&query.text)).collect::<Vec<_>>()
    };
    let size = |tables: &[Table]| tables.iter().map(|table| table.rows * 1000 + table.query.len()).sum::<usize>();
    let mut tables = used(&case.made);
    shrink(case.made.clone(), deadline(), |made| {
        let candidate = used(made);
        let is_better = size(&candidate) < size(&tables) && fails(&mut Engines::new(&candidate, spark), &query);
        is_better.then(|| tables = candidate).is_some()
    });
    let statements = variants[1].storage.statements(&tables).into_iter().chain(variants[1].settings());
    let setup: String = statements.map(|statement| format!("statement ok\n{statement}\n\n")).collect();
    let shown = |rows: &[String], separator| rows[1..rows.len().min(MOST_ROWS_SHOWN)].join(separator);
    let (remark, expected) = match &failure {
        Failure::Error(error) => (error.to_string().replace('\n', " "), String::new()),
        Failure::Rows { expected, found } => {
            let (counts, at) =
                ([found, expected].map(|lines| lines.len() - 1), found.iter().zip(expected).find(|(a, b)| a != b));
            (
                format!("{} rows for {}, first apart at {at:?}: {}", counts[0], counts[1], shown(found, " | ")),
                shown(expected, "\n"),
            )
        }
    };
    let order = if query.is_ordered { "" } else { " rowsort" };
    format!("# Seed {} gave {remark}\n{setup}query T{order}\n{}\n----\n{expected}\n", case.seed, query.text)
}

#[test]
fn every_way_of_running_a_query_agrees() {
    let (first, seeds) = (variable("SINTER_SEED", 0), variable("SINTER_SEEDS", 8));
    let spark = std::env::var("SINTER_PYSPARK").ok().map(|python| RefCell::new(Spark::start(&python)));
    let (mut failures, mut with_rows, mut answered, mut by_spark) = (0, 0, 0, 0);
    for case in (first..first + seeds).map(Case::new) {
        println!("# Seed {}", case.seed);
        let mut engines = Engines::new(&case.tables, spark.as_ref());
        for mut choices in case.query_choices() {
            let query = queries::query(&mut choices, &case.tables);
            let [plain, others @ ..] = &Variant::all(&mut choices, &case);
            // Where a query fails as it is written, it is chance whether Spark's plan gets around the row.
            let asks_spark = spark.is_some()
                && !query.misleads_spark
                && !engines.run(plain, &query).is_err_and(|error| is_avoidable(&error));
            let reference = &if asks_spark { plain.in_spark() } else { plain.clone() };
            let expected = engines.run(reference, &query);
            answered += u64::from(expected.is_ok());
            by_spark += u64::from(asks_spark);
            with_rows += u64::from(expected.as_ref().is_ok_and(|lines| lines.len() > 1));
            let differs = |other| Some((other, compare(reference, &expected, engines.run(other, &query))?));
            if let Some((other, failure)) = others.iter().find_map(differs) {
                let variant =
                    if expected.as_ref().is_err_and(|error| !is_avoidable(error)) { reference } else { other };
                println!("{}", minimal_test(&case, choices.into_made(), [reference, variant], spark.as_ref(), failure));
                (engines, failures) = (Engines::new(&case.tables, spark.as_ref()), failures + 1);
            }
        }
    }
    let count = seeds * QUERIES_A_SEED;
    println!(
        "# {count} queries: {answered} had an answer to compare, {with_rows} of them with rows; {by_spark} went to Spark; {failures} failed"
    );
    assert_eq!(failures, 0, "queries that failed; each is printed as a SQL test");
    assert!(with_rows * 4 > count, "too few queries gave rows to compare");
}
