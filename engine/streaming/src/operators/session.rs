//! Session windows. A session is stored under its other keys and its start, with a timer at its end.

use std::collections::BTreeMap;

use bumpalo::Bump;
use sinter_core::nested::Struct;
use sinter_core::{Datum, Result};

use super::{Aggregate, Turn, micros};
use crate::rows::{TableBuilder, encode_row, write_key};
use crate::state::{time_bytes, timer};

/// A row, and whether it is as it was stored.
type Session<'a> = (Vec<Datum<'a>>, bool);

impl Aggregate {
    pub(super) fn update_sessions(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let (fields, space) = (&self.input.schema, [turn.operator, 0]);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        turn.for_each_timely(&self.input, self.watermarked_key(), |_, row, _| {
            let mut key = space.to_vec();
            write_key(&mut key, &fields[..self.keys - 2], row);
            groups.entry(key).or_default().push(encode_row(fields, row));
            Ok(())
        })?;
        groups.into_iter().try_for_each(|(key, rows)| self.merge_sessions(turn, &key, &rows))?;
        if self.watermarked_key().is_some() {
            turn.progress.num_rows_removed =
                turn.store.expire(space, micros(turn.watermark), |row| output.push_row(row))?;
        }
        Ok(())
    }

    fn merge_sessions(&self, turn: &mut Turn<'_>, group: &[u8], new: &[Vec<u8>]) -> Result<()> {
        let (fields, start, end) = (&self.input.schema, self.keys - 2, self.keys - 1);
        let (arena, mut stored) = (Bump::new(), Vec::new());
        turn.store.with_prefix(group, |_, row| {
            stored.push(row.to_vec());
            Ok(())
        })?;
        let rows = stored.iter().map(|row| (row, true)).chain(new.iter().map(|row| (row, false)));
        let mut sessions: Vec<Session<'_>> =
            rows.map(|(row, is_stored)| (Struct::new(row, fields).iter().collect(), is_stored)).collect();
        sessions.sort_by_key(|(row, _)| row[start].int());
        let key_of = |row: &[Datum<'_>]| [group, &time_bytes(row[start].int())].concat();
        let mut merged: Vec<Session<'_>> = Vec::new();
        for (mut row, is_stored) in sessions {
            let Some((earlier, was_stored)) = merged.pop_if(|(last, _)| row[start].int() <= last[end].int()) else {
                self.merge(&arena, None, &mut row)?;
                merged.push((row, is_stored));
                continue;
            };
            for (replaced, _) in
                [(&earlier, was_stored), (&row, is_stored)].into_iter().filter(|(_, is_stored)| *is_stored)
            {
                turn.store.delete(&key_of(replaced))?;
                turn.store.delete(&timer(&key_of(replaced), replaced[end].int()))?;
            }
            self.merge(&arena, Some(&earlier), &mut row)?;
            (row[start], row[end]) = (earlier[start], Datum::Int(row[end].int().max(earlier[end].int())));
            merged.push((row, false));
        }
        for (row, _) in merged.iter().filter(|(_, is_stored)| !is_stored) {
            turn.store.put(&key_of(row), &encode_row(fields, row))?;
            turn.store.put(&timer(&key_of(row), row[end].int()), &[])?;
            turn.progress.num_rows_updated += 1;
        }
        Ok(())
    }
}
