//! Cuts a source's morsels further, when they are too few for the work that their rows cause.

use std::ops::Range;
use std::sync::Arc;

use sinter_core::Result;

use super::{Feed, Source};

const SHARES_PER_WORKER: usize = 4;
/// In instructions of a kernel. Less is not worth a task.
const LEAST_WORK: u64 = 400_000;

struct Shares {
    source: Arc<dyn Source>,
    count: usize,
    rows: usize,
}

struct ShareFeed {
    shares: Arc<Shares>,
    feed: Box<dyn Feed>,
}

/// `work` is a guess for each row.
pub(super) fn shared_out(source: Arc<dyn Source>, work: u64, workers: usize) -> Arc<dyn Source> {
    let Some(rows) = source.divisible_rows().filter(|rows| workers > 1 && rows.saturating_mul(work) >= 2 * LEAST_WORK)
    else {
        return source;
    };
    let morsels = source.partitions().last().map_or(0, |last| last.end).max(1);
    let rows = rows.div_ceil(morsels as u64);
    let count =
        (SHARES_PER_WORKER * workers / morsels).min((rows.saturating_mul(work) / LEAST_WORK).min(rows) as usize);
    if count > 1 { Arc::new(Shares { source, count, rows: (rows as usize).div_ceil(count) }) } else { source }
}

impl Source for Shares {
    fn partitions(&self) -> Vec<Range<usize>> {
        self.source
            .partitions()
            .into_iter()
            .map(|morsels| morsels.start * self.count..morsels.end * self.count)
            .collect()
    }

    fn morsel_at(&self, turn: usize) -> usize {
        self.source.morsel_at(turn / self.count) * self.count + turn % self.count
    }

    fn feed(self: Arc<Self>) -> Result<Box<dyn Feed>> {
        Ok(Box::new(ShareFeed { feed: Arc::clone(&self.source).feed()?, shares: self }))
    }
}

impl Feed for ShareFeed {
    fn open(&mut self, share: usize, _: Range<usize>) -> Result<()> {
        let Shares { count, rows, .. } = *self.shares;
        let end = if share % count + 1 == count { usize::MAX } else { (share % count + 1) * rows };
        self.feed.open(share / count, share % count * rows..end)
    }

    fn next(&mut self, state: &mut [usize]) -> Result<bool> {
        self.feed.next(state)
    }
}
