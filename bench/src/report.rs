//! The table of times, and the leads.

use crate::suite::family;
use crate::timing::{Outcome, Timing};
use crate::{Options, Result, results};

/// An engine's name, and its outcome of each query. Sinter comes first.
pub type Engine<'a> = (&'a str, Vec<Outcome>);

fn first(timing: &Timing) -> f64 {
    timing.seconds[0]
}

pub fn best(timing: &Timing) -> f64 {
    timing.seconds.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The least of Sinter's leads over each peer: geometric means, over those of `queries` that both engines ran.
pub fn least_lead<'a>(engines: &[Engine<'a>], queries: &[usize], time: fn(&Timing) -> f64) -> Option<(f64, &'a str)> {
    let over = |(peer, theirs): &Engine<'a>| {
        let ratio =
            |query: &usize| Some(time(theirs[*query].as_ref().ok()?) / time(engines[0].1[*query].as_ref().ok()?));
        let logs: Vec<_> = queries.iter().filter_map(ratio).map(f64::ln).collect();
        (!logs.is_empty()).then(|| ((logs.iter().sum::<f64>() / logs.len() as f64).exp(), *peer))
    };
    engines[1..].iter().filter_map(over).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn lead(engines: &[Engine<'_>], queries: &[usize], time: fn(&Timing) -> f64) -> String {
    least_lead(engines, queries, time).map_or("none".into(), |(lead, _)| format!("{lead:.2}x"))
}

/// With at least this many significant digits.
pub fn digits(number: f64, count: i32) -> String {
    format!("{number:.*}", (f64::from(count - 1) - number.log10().floor()).clamp(0.0, 6.0) as usize)
}

/// Prints the table, and stores it if the answers were right, which is what it returns.
pub fn conclude(options: &Options, queries: &[&str], engines: &[Engine<'_>], all_right: bool) -> Result<bool> {
    print(queries, engines);
    if all_right {
        results::store(options, queries, engines)?;
    }
    Ok(all_right)
}

fn print(queries: &[&str], engines: &[Engine<'_>]) {
    if queries.is_empty() {
        return;
    }
    let line = |name: &str, cells: Vec<String>, lead: &str| {
        println!("{name:28}{}{lead:>9}", cells.iter().map(|cell| format!("{cell:>19}")).collect::<String>());
    };
    line("ms: best (first run)", engines.iter().map(|(name, _)| name.to_string()).collect(), "lead");
    for (index, query) in queries.iter().enumerate() {
        let cell = |(_, outcomes): &Engine<'_>| match &outcomes[index] {
            Ok(timing) => format!("{} ({})", digits(1e3 * best(timing), 3), digits(1e3 * first(timing), 3)),
            Err(_) => "failed".into(),
        };
        line(query, engines.iter().map(cell).collect(), &lead(engines, &[index], best));
    }
    let all: Vec<_> = (0..queries.len()).collect();
    for members in all.chunk_by(|a, b| family(queries[*a]) == family(queries[*b])) {
        if let Some(family) = family(queries[members[0]]) {
            println!("lead in {family}: {}", lead(engines, members, best));
        }
    }
    let mean = |(name, outcomes): &Engine<'_>| {
        let logs: Vec<_> = outcomes.iter().flatten().map(|timing| best(timing).ln()).collect();
        format!("{name} {}", digits(1e3 * (logs.iter().sum::<f64>() / logs.len() as f64).exp(), 3))
    };
    println!("geometric mean, ms: {}", engines.iter().map(mean).collect::<Vec<_>>().join(", "));
    println!("lead on first runs: {}", lead(engines, &all, first));
    println!("lead: {}", lead(engines, &all, best));
}
