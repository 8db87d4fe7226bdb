//! The first rows of a stream.

use sinter_core::Result;

use super::{Stateful, Turn};
use crate::checkpoint::{decode, encode};
use crate::plan::Piece;
use crate::rows::TableBuilder;

pub(crate) struct Limit {
    pub input: Piece,
    pub most: u64,
}

impl Stateful for Limit {
    fn name(&self) -> &'static str {
        "globalLimit"
    }

    fn signature(&self) -> String {
        "a limit".into()
    }

    fn inputs(&self) -> Vec<&Piece> {
        vec![&self.input]
    }

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let (key, mut stored) = ([turn.operator, 0], Vec::new());
        let mut given: u64 = if turn.store.get(&key, &mut stored)? { decode(&stored)? } else { 0 };
        turn.for_each_timely(&self.input, None, |turn, row, _| {
            if given >= self.most {
                return Ok(());
            }
            (given, turn.progress.num_rows_updated) = (given + 1, 1);
            output.push(row.iter().copied())
        })?;
        turn.store.put(&key, &encode(&given)?)
    }

    fn is_due(&self, _: &Turn<'_>) -> Result<bool> {
        Ok(false)
    }
}
