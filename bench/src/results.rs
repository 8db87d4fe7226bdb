//! What each whole run of a suite measured, kept in the cache.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::peers::cache_folder;
use crate::report::{self, Engine};
use crate::{Options, Result};

fn path(suite: &str, scale: f64, cached: bool, subject: &str) -> PathBuf {
    let mode = if cached { "cached" } else { "parquet" };
    cache_folder().join("results").join(format!("{suite}-{scale}-{mode}-{subject}.json"))
}

/// Keeps the times and the lead, in place of those before, unless the run was of some other work or had no peer.
pub fn store(options: &Options, queries: &[&str], engines: &[Engine<'_>]) -> Result<()> {
    let all: Vec<_> = (0..queries.len()).collect();
    let Some((lead, peer)) = report::least_lead(engines, &all, report::best) else { return Ok(()) };
    if !options.is_standard() {
        return Ok(());
    }
    let times = |(name, outcomes): &Engine<'_>| {
        let seconds: Vec<_> = outcomes.iter().map(|outcome| outcome.as_ref().ok().map(|run| &run.seconds)).collect();
        json!({ "engine": name, "seconds": seconds })
    };
    let engines_times: Vec<_> = engines.iter().map(times).collect();
    let result = json!({ "lead": lead, "peer": peer, "queries": queries, "engines": engines_times });
    let path = path(&options.suite, options.scale, options.cached, engines[0].0);
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, result.to_string())?)
}

/// The stored lead of a suite, and the peer that came nearest.
pub fn lead(suite: &str, scale: f64, cached: bool) -> Option<(f64, String)> {
    let result: Value = serde_json::from_slice(&fs::read(path(suite, scale, cached, "sinter")).ok()?).ok()?;
    Some((result["lead"].as_f64()?, result["peer"].as_str()?.into()))
}
