//! Each feature through each interface, on a tiny input and a large one, beside the peer that a user would pick.

mod driver;
mod runner;
mod rust;
mod shell;
pub mod sides;

use std::collections::BTreeMap;

pub use runner::Runner;
use sides::{INTERFACES, Interface, SPARK, Side};

use crate::peers::Python;
use crate::report::{self, best};
use crate::suite::{self, Query, Suite};
use crate::timing::Outcome;
use crate::{Options, Result, programs};

/// The scale at which each table has 100 rows.
const TINY: f64 = 1e-4;
const SIZES: [&str; 2] = ["tiny", "large"];

/// By the side's name and the query's, for each size.
type Outcomes<'a> = BTreeMap<(&'a str, &'a str), Vec<Outcome>>;

pub fn run(options: &Options) -> Result<bool> {
    let (suite, python) = ("interfaces".parse::<Suite>()?, Python::install()?);
    let (interfaces, queries) = choose(options, suite.queries(options.queries.as_deref(), options.scale)?)?;
    let inputs = [suite.tables(TINY, &python)?, suite.tables(options.scale, &python)?];

    // A peer that stands beside several interfaces runs once.
    let mut work: Vec<(Side, Vec<&Query>)> = Vec::new();
    for (interface, query) in
        interfaces.iter().flat_map(|interface| queries.iter().map(move |query| (interface, query)))
    {
        let Some(peer) = interface.peer_in(query) else { continue };
        let is_wanted = options.wants_peer(peer.name.split(' ').next().unwrap_or_default());
        for side in [interface.ours].into_iter().chain(is_wanted.then_some(peer)) {
            match work.iter_mut().find(|(other, _)| other.name == side.name) {
                Some((_, queries)) if queries.iter().any(|other| other.name == query.name) => {}
                Some((_, queries)) => queries.push(query),
                None => work.push((side, vec![query])),
            }
        }
    }
    let mut outcomes = Outcomes::new();
    for (side, queries) in work {
        let mut runner = Runner::start(side)?;
        for tables in &inputs {
            runner.load(tables, &queries)?;
            for query in &queries {
                let outcome = runner.time(query, options.runs).map_err(|error| error.to_string());
                outcomes.entry((side.name, &query.name)).or_default().push(outcome);
            }
        }
    }
    let mut all_right = true;
    for interface in &interfaces {
        all_right &= print_times(options, interface, &queries, &outcomes)?;
    }
    print_leads(&interfaces, &queries, &outcomes);
    Ok(all_right)
}

/// `--only` may list interfaces, features or both.
fn choose(options: &Options, queries: Vec<Query>) -> Result<(Vec<&'static Interface>, Vec<Query>)> {
    let is_interface = |name: &&str| INTERFACES.iter().any(|interface| interface.ours.name == *name);
    let (named, features): (Vec<_>, Vec<_>) =
        options.only.iter().flat_map(|only| only.split(',')).partition(is_interface);
    let interfaces = INTERFACES.iter().filter(|interface| named.is_empty() || named.contains(&interface.ours.name));
    Ok((interfaces.collect(), if features.is_empty() { queries } else { suite::select(queries, &features.join(","))? }))
}

impl Interface {
    /// `None` if the interface lacks the query's feature.
    fn peer_in(&self, query: &Query) -> Option<Side> {
        match suite::family(&query.name) {
            Some("insert") => self.inserts.then_some(self.peer),
            Some("stream") => self.streams.then_some(SPARK),
            _ => Some(self.peer),
        }
    }

    /// Sinter's outcomes, and then the peer's if it ran.
    fn outcomes<'a>(&self, query: &Query, all: &'a Outcomes<'_>) -> Vec<&'a [Outcome]> {
        let sides = self.peer_in(query).into_iter().flat_map(|peer| [self.ours, peer]);
        let find = |side: Side| all.iter().find(|(key, _)| **key == (side.name, &query.name));
        sides.filter_map(find).map(|(_, outcomes)| &outcomes[..]).collect()
    }
}

/// Returns whether the answers agree.
fn print_times(options: &Options, interface: &Interface, queries: &[Query], all: &Outcomes<'_>) -> Result<bool> {
    let rows =
        queries.iter().map(|query| (query, interface.outcomes(query, all))).filter(|(_, sides)| !sides.is_empty());
    let rows: Vec<_> = rows.collect();
    let (mut names, mut engines) = (Vec::new(), vec![(interface.ours.name, Vec::new()), ("peer", Vec::new())]);
    engines.truncate(rows.iter().map(|(_, sides)| sides.len()).min().unwrap_or(1));
    for (at, size) in SIZES.iter().enumerate() {
        for (query, sides) in &rows {
            names.push(format!("{size}.{}", query.name));
            engines.iter_mut().zip(sides).for_each(|((_, outcomes), side)| outcomes.push(side[at].clone()));
        }
    }
    println!();
    programs::compare(options, &names.iter().map(String::as_str).collect::<Vec<_>>(), &engines)
}

fn print_leads(interfaces: &[&Interface], queries: &[Query], all: &Outcomes<'_>) {
    let line = |name: &str, cells: Vec<String>| {
        println!("{name:20}{}", cells.iter().map(|cell| format!("{cell:>14}")).collect::<String>());
    };
    println!();
    line("lead: tiny / large", interfaces.iter().map(|interface| interface.ours.name.into()).collect());
    for query in queries {
        let cell = |interface: &&Interface| {
            let [ours, theirs] = interface.outcomes(query, all)[..] else { return "-".into() };
            let lead = |pair: (&Outcome, &Outcome)| match pair {
                (Ok(ours), Ok(theirs)) if ours.rows == theirs.rows => report::digits(best(theirs) / best(ours), 2),
                _ => "wrong".into(),
            };
            ours.iter().zip(theirs).map(lead).collect::<Vec<_>>().join(" / ")
        };
        line(&query.name, interfaces.iter().map(cell).collect());
    }
}
