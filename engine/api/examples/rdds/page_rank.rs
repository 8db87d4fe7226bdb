use std::collections::HashMap;

use sinter::Result;
use sinter::rdd::Rdd;

const DAMPING: f64 = 0.85;

/// The rank of each page that a link leads to. The links are shuffled once, and then joined where they are.
pub fn ranks(links: &Rdd<(u32, u32)>, rounds: usize) -> Result<HashMap<u32, f64>> {
    let targets = links.group_by_key().cache();
    let mut ranks = targets.map_values(|_| 1.0).boxed();
    for _ in 0..rounds {
        let shares = targets.join(&ranks).flat_map(|(_, (targets, rank))| {
            let share = rank / targets.len() as f64;
            targets.into_iter().map(move |target| (target, share))
        });
        ranks = shares.reduce_by_key(|a, b| a + b).map_values(|sum| 1.0 - DAMPING + DAMPING * sum).boxed();
    }
    ranks.collect_as_map()
}
