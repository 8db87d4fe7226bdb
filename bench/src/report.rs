//! The table of times, and the leads.

use crate::suite::family;
use crate::timing::{Outcome, Timing};

/// An engine's name, and its outcome of each query. Sinter comes first.
pub type Engine<'a> = (&'a str, Vec<Outcome>);

fn first(timing: &Timing) -> f64 {
    timing.seconds[0]
}

pub fn best(timing: &Timing) -> f64 {
    timing.seconds.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The least of Sinter's leads over each peer: geometric means, over those of `queries` that both engines ran.
fn lead(engines: &[Engine<'_>], queries: &[usize], time: fn(&Timing) -> f64) -> String {
    let over = |(_, theirs): &Engine<'_>| {
        let ratio =
            |query: &usize| Some(time(theirs[*query].as_ref().ok()?) / time(engines[0].1[*query].as_ref().ok()?));
        let logs: Vec<_> = queries.iter().filter_map(ratio).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    };
    engines[1..].iter().filter_map(over).reduce(f64::min).map_or("none".into(), |lead| format!("{lead:.2}x"))
}

pub fn print(queries: &[&str], engines: &[Engine<'_>]) {
    let line = |name: &str, cells: Vec<String>, lead: &str| {
        println!("{name:28}{}{lead:>9}", cells.iter().map(|cell| format!("{cell:>19}")).collect::<String>());
    };
    line("ms: best (first run)", engines.iter().map(|(name, _)| name.to_string()).collect(), "lead");
    for (index, query) in queries.iter().enumerate() {
        let cell = |(_, outcomes): &Engine<'_>| match &outcomes[index] {
            Ok(timing) => format!("{:.1} ({:.1})", 1e3 * best(timing), 1e3 * first(timing)),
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
    println!("lead on first runs: {}", lead(engines, &all, first));
    println!("lead: {}", lead(engines, &all, best));
}
