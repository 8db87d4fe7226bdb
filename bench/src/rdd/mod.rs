//! RDDs and typed Datasets beside Spark's Java API, and the scheduler's own costs.

mod limits;
mod workloads;

use sinter::Session;
pub use workloads::{random, row_digest};

use crate::{Options, Result, programs};

pub fn run(options: &Options) -> Result<bool> {
    let all = limits::ALL.iter().map(|(name, _)| *name).chain(workloads::ALL.iter().map(|(name, _)| *name));
    let chosen = options.choose(all)?;
    for (name, measure) in limits::ALL.iter().filter(|(name, _)| chosen.contains(name)) {
        println!("{name}: {}", measure(options)?);
    }
    let (session, folder) = (Session::new()?, tempfile::tempdir()?);
    let (mut names, mut ours) = (Vec::new(), Vec::new());
    for (name, prepare) in workloads::ALL.iter().filter(|(name, _)| chosen.contains(name)) {
        names.push(*name);
        ours.push(programs::time(options.runs, prepare(&session, folder.path())?));
    }
    programs::compare_with_spark(options, &names, ours)
}
