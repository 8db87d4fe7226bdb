//! What the scheduler and the block manager cost.

use std::hint::black_box;

use rayon::prelude::*;
use sinter::Session;

use super::workloads::random;
use crate::{Options, Result, memory, programs, report};

type Measure = fn(&Options) -> Result<String>;

/// The sort comes first, while the allocator holds nothing from other work.
pub const ALL: [(&str, Measure); 3] =
    [("large-sort", large_sort), ("narrow-chain", narrow_chain), ("empty-job", empty_job)];

fn best_millis(runs: usize, workload: impl FnMut() -> Result<i64>) -> Result<f64> {
    Ok(1e3 * report::best(&programs::time(runs, workload)?))
}

fn narrow_chain(options: &Options) -> Result<String> {
    let (session, count) = (Session::new()?, black_box(200_000_000));
    let (keep, shrink) = (|n: &i64| n % 3 != 0, |n: i64| n >> 40);
    let chain = session.context().range(0..count, 64).map(random).filter(keep).map(shrink);
    let on_rayon = || (0..count).into_par_iter().map(random).filter(keep).map(shrink).sum();
    let expected: i64 = on_rayon();
    let checked = |sum: i64| if sum == expected { Ok(sum) } else { Err("The chain's sum is wrong.".into()) };
    let ours = best_millis(options.runs, || checked(chain.fold(0, |a, b| a + b)?))?;
    let theirs = best_millis(options.runs, || checked(on_rayon()))?;
    Ok(format!("{ours:.1} ms, and {theirs:.1} ms on plain rayon: {:.2} times as long", ours / theirs))
}

fn empty_job(options: &Options) -> Result<String> {
    let nothing = Session::new()?.context().range(0..0, 1000);
    Ok(format!("{:.3} ms for 1,000 tasks", best_millis(10 * options.runs, || Ok(nothing.count()? as i64))?))
}

fn large_sort(options: &Options) -> Result<String> {
    let (session, limit) = (Session::new()?, (options.scale * f64::from(64 << 20)) as usize);
    session.set("sinter.memory.limit", &limit.to_string())?;
    let (count, before) = (10 * limit / size_of::<(i64, i64)>(), memory::resident()?);
    let sort = || {
        let keys = session.context().range(0..count as i64, 8).map(|n| (random(n), n)).sort_by_key(true, 8).keys();
        let parts = keys.run_job(|_, mut keys| {
            let first = keys.next().unwrap_or_default();
            Ok((first, keys.try_fold((first, 1), |(last, seen), key| (last <= key).then_some((key, seen + 1)))))
        })?;
        let follow = |(before, total), (first, end): (i64, Option<(i64, usize)>)| {
            end.filter(|_| before <= first).map(|(last, seen)| (last, total + seen))
        };
        match parts.into_iter().try_fold((0, 0), follow) {
            Some((last, total)) if total == count => Ok(last),
            _ => Err("The sort's result is wrong.".into()),
        }
    };
    let millis = best_millis(1, sort)?;
    let [data, limit, grown] = [10 * limit, limit, memory::peak()? - before].map(|bytes| bytes >> 20);
    Ok(format!("{data} MiB under a limit of {limit} MiB in {millis:.0} ms; resident memory grew by {grown} MiB"))
}
