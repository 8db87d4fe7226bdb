//! How a worker runs its kernel, as timing shows to be best: on how many rows at once, and whether with scouts.

use std::time::{Duration, Instant};

use sinter_core::table::BATCH_ROWS;

/// Between slices a task notices a cancellation and frees its temporaries.
const LONGEST_SLICE: Duration = Duration::from_millis(2);
const MOST_TEMPORARIES: usize = 4 << 20;
const FIRST_ROWS: usize = 64;
/// What scouts fetch for this many rows stays in the cache until it is used.
const MOST_SCOUTED_ROWS: usize = 512;
const ROWS_IN_LAP: usize = 4096;
/// One lap in this many goes the way that seems slower, since tables grow and data changes.
const LAPS_PER_TRIAL: usize = 24;
/// At full speed, one slice in this many is timed.
const SLICES_PER_TIMING: usize = 16;

pub(super) struct Pace {
    rows: usize,
    slices: usize,
    has_scouts: bool,
    pub is_scouting: bool,
    laps: usize,
    lap: (Duration, usize),
    /// Seconds for a row, without scouts and with them.
    costs: [f32; 2],
}

impl Pace {
    pub fn new(has_scouts: bool) -> Self {
        let lap = Default::default();
        Self { rows: FIRST_ROWS, slices: 0, has_scouts, is_scouting: false, laps: 0, lap, costs: [0.0; 2] }
    }

    pub fn rows(&self) -> usize {
        if self.is_scouting { self.rows.min(MOST_SCOUTED_ROWS) } else { self.rows }
    }

    /// The start of a slice, if it is to be timed.
    pub fn start(&mut self) -> Option<Instant> {
        self.slices += 1;
        (self.has_scouts || self.rows < BATCH_ROWS || self.slices.is_multiple_of(SLICES_PER_TIMING)).then(Instant::now)
    }

    /// `temporaries` is in bytes.
    pub fn record(&mut self, rows: usize, time: Duration, temporaries: usize) {
        if time > LONGEST_SLICE || temporaries > MOST_TEMPORARIES {
            self.rows = (rows / 2).max(1);
        } else if 8 * time < LONGEST_SLICE && 8 * temporaries < MOST_TEMPORARIES {
            self.rows = (8 * self.rows).min(BATCH_ROWS);
        }
        self.lap = (self.lap.0 + time, self.lap.1 + rows);
        if self.has_scouts && self.lap.1 >= ROWS_IN_LAP {
            let (time, rows) = std::mem::take(&mut self.lap);
            let (cost, latest) = (&mut self.costs[usize::from(self.is_scouting)], time.as_secs_f32() / rows as f32);
            // Interruptions make laps slower and never faster, so a slow one counts for little.
            *cost = if *cost == 0.0 { latest } else { latest.min(1.25 * *cost) };
            self.laps += 1;
            self.is_scouting = (self.costs[1] < self.costs[0]) != (self.laps % LAPS_PER_TRIAL == 3);
        }
    }
}
