//! Streaming queries beside Spark's, both with durable checkpoints, and what continuous and long-running ones cost.

mod limits;
mod workloads;

use sinter::Session;

use crate::{Options, Result, programs};

pub fn run(options: &Options) -> Result<bool> {
    let all = limits::ALL.iter().map(|(name, _)| *name).chain(workloads::ALL.iter().map(|(name, _)| *name));
    let chosen = options.choose(all)?;
    for (name, measure) in limits::ALL.iter().filter(|(name, _)| chosen.contains(name)) {
        println!("{name}: {}", measure(options)?);
    }
    let (session, mut names, mut ours) = (Session::new()?, Vec::new(), Vec::new());
    session.set("spark.sql.session.timeZone", "UTC")?;
    for (name, time) in workloads::ALL.iter().filter(|(name, _)| chosen.contains(name)) {
        names.push(*name);
        ours.push(time(&session, options.runs)?);
    }
    programs::compare_with_spark(options, &names, ours)
}
