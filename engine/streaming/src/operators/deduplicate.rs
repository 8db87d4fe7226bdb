//! Drops the rows whose keys were seen before.

use sinter_core::Result;

use super::{Stateful, Turn, micros};
use crate::plan::Piece;
use crate::refused;
use crate::rows::{TableBuilder, describe_types, write_key};
use crate::state::{time_bytes, timer};

pub(crate) struct Deduplicate {
    /// Gives the keys first.
    input: Piece,
    keys: usize,
    time: Option<usize>,
    /// If there is one, a key is forgotten so many milliseconds after its first row's event time.
    lifetime: Option<i64>,
}

impl Deduplicate {
    /// `time` is the event time's position and delay.
    pub fn new(input: Piece, keys: usize, time: Option<(usize, i64)>, is_within_watermark: bool) -> Result<Self> {
        if is_within_watermark && time.is_none() {
            return Err(refused("Dropping duplicates within a watermark needs a watermark"));
        }
        let (time, delay) = time.unzip();
        Ok(Self { input, keys, time, lifetime: delay.filter(|_| is_within_watermark) })
    }

    /// Whether a key is forgotten when the watermark passes the event time that is part of it.
    fn has_time_in_key(&self) -> bool {
        self.lifetime.is_none() && self.time.is_some_and(|time| time < self.keys)
    }
}

impl Stateful for Deduplicate {
    fn name(&self) -> &'static str {
        if self.lifetime.is_some() { "dedupeWithinWatermark" } else { "dedupe" }
    }

    fn signature(&self) -> String {
        let how = match self.lifetime {
            Some(_) => " within a watermark",
            None if self.has_time_in_key() => " with event time",
            None => "",
        };
        format!("a deduplication by {}{how}", describe_types(&self.input.schema[..self.keys]))
    }

    fn inputs(&self) -> Vec<&Piece> {
        vec![&self.input]
    }

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let (space, mut key, mut stored) = ([turn.operator, 0], Vec::new(), Vec::new());
        turn.for_each_timely(&self.input, self.time, |turn, row, time| {
            key.clear();
            key.extend(space);
            if self.has_time_in_key() {
                key.extend(time_bytes(time.unwrap_or(i64::MAX)));
            }
            write_key(&mut key, &self.input.schema[..self.keys], row);
            if turn.store.get(&key, &mut stored)? {
                return Ok(());
            }
            turn.store.put(&key, &[])?;
            if let Some(lifetime) = self.lifetime {
                turn.store.put(&timer(&key, time.unwrap_or(0).saturating_add(micros(lifetime))), &[])?;
            }
            turn.progress.num_rows_updated += 1;
            output.push(row.iter().copied())
        })?;
        turn.progress.num_rows_removed = match self.has_time_in_key() {
            true => turn.store.remove_until(space, micros(turn.watermark), |_, _| Ok(()))?,
            false => turn.store.expire(space, micros(turn.watermark), |_| Ok(()))?,
        };
        Ok(())
    }
}
