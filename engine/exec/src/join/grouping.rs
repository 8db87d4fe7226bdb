//! Moves a join's build rows to their slots.

use bytemuck::Pod;
use sinter_core::Result;
use sinter_core::memory::Buffer;

use crate::execution::Execution;
use crate::rows::{Keyed, Segment, WRITTEN_AHEAD, copy_row, prefetch, row_count};

const MOST_PARTITIONS: usize = 256;
const SLOT_BITS: i64 = u32::MAX as i64;

/// What a table keeps for a slot that has a run of rows.
pub(super) trait Offset: Pod + Send {
    const IS_HASHED: bool = false;

    fn position(&mut self) -> &mut u32;

    /// Notes a row that comes before those so far.
    fn add_first(&mut self, _tag: u8) {}
}

impl Offset for u32 {
    fn position(&mut self) -> &mut u32 {
        self
    }
}

/// Copies the first `size` bytes of each row of `input` to `target`.
pub(super) struct Grouping<'a> {
    pub input: &'a Keyed<'a>,
    /// Replaces keys with their slots, and any tag in the upper byte.
    pub find_slots: &'a (dyn Fn(&mut [i64]) + Sync),
    pub target: &'a Buffer,
    pub size: usize,
}

impl Grouping<'_> {
    /// For rows that each have a slot of their own.
    pub fn scatter(&self, execution: &Execution<'_>) -> Result<()> {
        execution.parallel().run(self.input.parts.len(), &|part, _| {
            self.input.for_each_block(&self.input.parts[part], |block, slots| {
                (self.find_slots)(slots);
                slots.iter().for_each(|slot| prefetch(self.target.address() as usize + *slot as usize * self.size));
                block.addresses(self.input.stride).zip(slots).for_each(|(row, slot)| self.copy(row, *slot as usize));
            });
            Ok(())
        })
    }

    /// Puts the rows in the order of their slots, and otherwise in their own. Returns where each slot starts and the
    /// last ends, and the most rows in one.
    pub fn group<T: Offset>(&self, execution: &Execution<'_>, slots: usize) -> Result<(Buffer, u64)> {
        let mut buffer = Buffer::new(execution.budget(), size_of::<T>() * (slots + 1))?;
        let (offsets, end) = buffer.items_mut::<T>().split_at_mut(slots);
        let parts = self.input.parts;
        *end[0].position() = parts.iter().flatten().map(|segment| segment.rows as u32).sum();
        if parts.len() <= 1 {
            let longest = self.sort(parts.first().map_or(&[], |part| part), 0, 0, offsets);
            return Ok((buffer, longest));
        }

        if !T::IS_HASHED
            && let Some(last_slots) = self.last_slots_if_ascending(execution)?
        {
            let longest = self.keep_order(execution, &last_slots, offsets)?;
            return Ok((buffer, longest));
        }

        // Many rows are first split by the upper bits of their slots, so that each piece is sorted in the cache.
        let shift = slots.div_ceil(MOST_PARTITIONS).next_power_of_two().ilog2();
        let mut cursors = execution.parallel().map(parts, |part| {
            let mut counts = vec![0u32; MOST_PARTITIONS];
            self.count(part, |slot| counts[slot >> shift] += 1);
            Ok(counts)
        })?;
        let (mut starts, mut next) = (vec![0], 0);
        for partition in 0..MOST_PARTITIONS {
            cursors.iter_mut().for_each(|cursors| next += std::mem::replace(&mut cursors[partition], next));
            starts.push(next);
        }
        let stride = self.input.stride;
        let split = Buffer::new(execution.budget(), next as usize * stride)?;
        execution.parallel().map(parts.iter().zip(cursors), |(part, mut cursors)| {
            Grouping { target: &split, size: stride, ..*self }.place(part, |slot| {
                let cursor = &mut cursors[slot >> shift];
                *cursor += 1;
                prefetch(split.address() as usize + *cursor as usize * stride + WRITTEN_AHEAD);
                *cursor as usize - 1
            });
            Ok(())
        })?;
        let longest =
            execution.parallel().map(offsets.chunks_mut(1 << shift).enumerate(), |(partition, offsets)| {
                let (start, end) = (starts[partition], starts[partition + 1]);
                let rows = Segment::new(split.address(), next as usize).slice(start as usize..end as usize, stride);
                Ok(self.sort(&[rows], partition << shift, start, offsets))
            })?;
        Ok((buffer, longest.into_iter().max().unwrap_or(0)))
    }

    /// Each part's last slot, if the rows are in the order of their slots already.
    fn last_slots_if_ascending(&self, execution: &Execution<'_>) -> Result<Option<Vec<usize>>> {
        let ends = execution.parallel().map(self.input.parts, |part| {
            let (mut ends, mut keys) = (None, Vec::new());
            for block in Keyed::blocks(part, self.input.stride) {
                block.read_ints(self.input.key, self.input.stride, &mut keys);
                let (first, last) = ends.unwrap_or((keys[0], keys[0]));
                if last > keys[0] || !keys.is_sorted() {
                    return Ok(None);
                }
                ends = Some((first, keys[keys.len() - 1]));
            }
            Ok(ends)
        })?;
        let Some(ends) = ends.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        let mut lasts: Vec<_> = ends.iter().map(|(_, last)| *last).collect();
        let ascends = ends[1..].iter().zip(&lasts).all(|((first, _), last)| first >= last);
        (self.find_slots)(&mut lasts);
        Ok(ascends.then(|| lasts.into_iter().map(|slot| slot as usize).collect()))
    }

    /// Sorts rows whose slots start at `first_slot`, and whose places at `first_row`. It fills each run from its end,
    /// which leaves each offset at the start.
    fn sort<T: Offset>(&self, rows: &[Segment], first_slot: usize, first_row: u32, offsets: &mut [T]) -> u64 {
        offsets.fill(T::zeroed());
        self.count(rows, |slot| *offsets[slot - first_slot].position() += 1);
        let (mut end, mut longest) = (first_row, 0);
        for position in offsets.iter_mut().map(T::position) {
            (end, longest) = (end + *position, longest.max(*position));
            *position = end;
        }
        let mut blocks: Vec<_> = Keyed::blocks(rows, self.input.stride).collect();
        blocks.reverse();
        self.input.for_each_block(&blocks, |block, keys| {
            (self.find_slots)(keys);
            for (row, key) in block.addresses(self.input.stride).zip(&*keys).rev() {
                let offset = &mut offsets[(key & SLOT_BITS) as usize - first_slot];
                *offset.position() -= 1;
                offset.add_first((key >> 56) as u8);
                self.copy(row, *offset.position() as usize);
            }
        });
        longest.into()
    }

    /// For ascending rows. Each part sets the offsets of the slots after the last of the part before.
    fn keep_order<T: Offset>(&self, execution: &Execution<'_>, last_slots: &[usize], offsets: &mut [T]) -> Result<u64> {
        let (mut rest, mut slot, mut row) = (&mut *offsets, 0, 0);
        let pieces = self.input.parts.iter().zip(last_slots).map(|(part, last)| {
            let (first_slot, first_row) = (std::mem::replace(&mut slot, last + 1), row);
            row += row_count(part);
            (part, first_slot, first_row, rest.split_off_mut(..slot - first_slot).unwrap_or_default())
        });
        execution.parallel().map(pieces, |(part, first_slot, first_row, offsets)| {
            // Each slot first gets the end of its run, and then that of the slot before.
            let (mut end, mut start) = (first_row, first_row);
            offsets.fill(T::zeroed());
            self.place(part, |slot| {
                end += 1;
                match slot.checked_sub(first_slot) {
                    Some(at) => *offsets[at].position() = end as u32,
                    None => start = end,
                }
                end - 1
            });
            offsets
                .iter_mut()
                .fold(start as u32, |start, offset| start.max(std::mem::replace(offset.position(), start)));
            Ok(())
        })?;
        let starts = offsets.iter_mut().map(|offset| *offset.position()).chain([row as u32]);
        Ok(starts.fold((0, 0), |(longest, earlier), start| (longest.max(start - earlier), start)).0.into())
    }

    fn count(&self, rows: &[Segment], mut add: impl FnMut(usize)) {
        self.input.for_each_block(rows, |_, keys| {
            (self.find_slots)(keys);
            keys.iter().for_each(|key| add((key & SLOT_BITS) as usize));
        });
    }

    fn place(&self, rows: &[Segment], mut position_of: impl FnMut(usize) -> usize) {
        self.input.for_each_block(rows, |block, keys| {
            (self.find_slots)(keys);
            for (row, key) in block.addresses(self.input.stride).zip(&*keys) {
                self.copy(row, position_of((key & SLOT_BITS) as usize));
            }
        });
    }

    /// No other row of any part may go to `position`.
    #[inline(always)]
    fn copy(&self, row: usize, position: usize) {
        let offset = position * self.size;
        assert!(offset + self.size <= self.target.len());
        // SAFETY: the row is at least `size` long, and no other row goes to this place.
        unsafe { copy_row(row, self.target.address() as usize + offset, self.size) };
    }
}
