//! Moves a join's build rows to their slots.

use sinter_core::Result;
use sinter_core::memory::Buffer;

use crate::execution::Execution;
use crate::rows::{Keyed, Segment, copy_row};

/// Replaces keys with their slots.
type FindSlots<'a> = dyn Fn(&mut [i64]) + Sync + 'a;

const MOST_PARTITIONS: usize = 256;

/// Copies the first `size` bytes of each row to its slot in `target`, which is its own.
pub(super) fn scatter(
    execution: &Execution<'_>,
    input: &Keyed<'_>,
    find_slots: &FindSlots<'_>,
    target: &Buffer,
    size: usize,
) -> Result<()> {
    execution.parallel().run(input.parts.len(), &|part, _| {
        place(input, &input.parts[part], find_slots, target, size, |slot| slot);
        Ok(())
    })
}

/// Copies the first `size` bytes of each row to `target`, in the order of their slots and otherwise in their own.
/// Returns where each slot starts and the last ends, and the most rows in one.
pub(super) fn group(
    execution: &Execution<'_>,
    input: &Keyed<'_>,
    find_slots: &FindSlots<'_>,
    slots: usize,
    target: &Buffer,
    size: usize,
) -> Result<(Buffer, u64)> {
    let mut offsets = Buffer::new(execution.budget(), 4 * (slots + 1))?;
    let (zero, ends) = offsets.items_mut::<u32>().split_at_mut(1);
    zero[0] = 0;
    // Sorts rows whose slots start at `first_slot`, and whose places at `first_row`.
    let sort = |rows: &[Segment], first_slot: usize, mut first_row: u32, ends: &mut [u32]| {
        ends.fill(0);
        count(input, rows, find_slots, |slot| ends[slot - first_slot] += 1);
        let longest = ends.iter().copied().max().unwrap_or(0);
        ends.iter_mut().for_each(|end| first_row += std::mem::replace(end, first_row));
        place(input, rows, find_slots, target, size, |slot| take(&mut ends[slot - first_slot]));
        u64::from(longest)
    };
    if input.parts.len() <= 1 {
        let longest = sort(input.parts.first().map_or(&[], |part| part), 0, 0, ends);
        return Ok((offsets, longest));
    }
    // Many rows are first split by the upper bits of their slots, so that each piece is sorted in the cache.
    let shift = slots.div_ceil(MOST_PARTITIONS).next_power_of_two().ilog2();
    let mut cursors = execution.parallel().map(input.parts, |part| {
        let mut counts = vec![0u32; MOST_PARTITIONS];
        count(input, part, find_slots, |slot| counts[slot >> shift] += 1);
        Ok(counts)
    })?;
    let (mut starts, mut next) = (vec![0], 0);
    for partition in 0..MOST_PARTITIONS {
        cursors.iter_mut().for_each(|cursors| next += std::mem::replace(&mut cursors[partition], next));
        starts.push(next);
    }
    let split = Buffer::new(execution.budget(), next as usize * input.stride)?;
    execution.parallel().map(input.parts.iter().zip(cursors), |(part, mut cursors)| {
        place(input, part, find_slots, &split, input.stride, |slot| take(&mut cursors[slot >> shift]));
        Ok(())
    })?;
    let longest = execution.parallel().map(ends.chunks_mut(1 << shift).enumerate(), |(partition, ends)| {
        let (start, end) = (starts[partition], starts[partition + 1]);
        let rows = Segment::new(split.address(), next as usize).slice(start as usize..end as usize, input.stride);
        Ok(sort(&[rows], partition << shift, start, ends))
    })?;
    Ok((offsets, longest.into_iter().max().unwrap_or(0)))
}

fn take(cursor: &mut u32) -> usize {
    *cursor += 1;
    *cursor as usize - 1
}

fn count(input: &Keyed<'_>, rows: &[Segment], find_slots: &FindSlots<'_>, mut add: impl FnMut(usize)) {
    input.for_each_block(rows, |_, keys| {
        find_slots(keys);
        keys.iter().for_each(|slot| add(*slot as usize));
    });
}

/// `position_of` must give each row of all parts a position of its own.
fn place(
    input: &Keyed<'_>,
    rows: &[Segment],
    find_slots: &FindSlots<'_>,
    target: &Buffer,
    size: usize,
    mut position_of: impl FnMut(usize) -> usize,
) {
    let (start, room) = (target.address() as usize, target.len());
    input.for_each_block(rows, |block, keys| {
        find_slots(keys);
        for (row, slot) in block.addresses(input.stride).zip(keys) {
            let offset = position_of(*slot as usize) * size;
            assert!(offset + size <= room);
            // SAFETY: the row is at least `size` long, and no other row goes to this place.
            unsafe { copy_row(row, start + offset, size) };
        }
    });
}
