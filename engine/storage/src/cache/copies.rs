//! Second copies of parts of columns, which spare kernels from reading much more than they need.

use sinter_core::nested::Struct;
use sinter_core::table::Layout;
use sinter_core::{Datum, Domain, Field, Format, Range, Repr, Result};

use super::disk::Disk;
use super::slabs::Slabs;
use super::strings::StringHeap;
use super::{Segment, Stored};
use crate::Context;
use crate::cells::EMPTY_RANGE;

/// Looking strings up in a larger dictionary means waiting for memory.
const MOST_LOOKED_UP_BYTES: usize = 4 << 20;

/// In the order of the rows, the strings of a large dictionary that seldom repeat.
pub(super) fn texts(column: &Stored, disk: &Disk, context: &Context<'_>) -> Result<Option<Stored>> {
    let rows: usize = column.segments.iter().map(|segment| segment.rows).sum();
    match &column.format.domain {
        Domain::Coded(dictionary)
            if dictionary.size_in_bytes() > MOST_LOOKED_UP_BYTES && 2 * dictionary.len() > rows =>
        {
            copy_text(column, &Slabs::new(rows as u64, context.budget, disk), context).map(Some)
        }
        _ => Ok(None),
    }
}

fn copy_text(coded: &Stored, slabs: &Slabs<'_>, context: &Context<'_>) -> Result<Stored> {
    let cell = coded.format.cell();
    let segments = context.parallel.map(&coded.segments, |segment| {
        let cells = segment.run.bytes().chunks_exact(cell.width).take(segment.rows);
        // SAFETY: the cells are codes, not views. Looking all of them up first lets the cache misses overlap.
        let texts: Vec<_> = cells.map(|code| unsafe { coded.format.read_in(cell, code, Repr::Bytes) }).collect();
        let mut strings = StringHeap::default();
        for text in texts {
            strings.push((!text.is_null()).then(|| text.bytes()));
        }
        segment.run.release();
        strings.seal(slabs)
    })?;
    let format = Format { domain: Domain::Bytes { stable: true }, nullable: coded.format.nullable };
    Ok(Stored { format, layout: Layout::Offsets, segments, dictionary_charge: context.budget.reserve(0)?.into() })
}

/// The field at `index` of `structs`, as a column of cells.
pub(super) fn field(
    structs: &Stored,
    (fields, index): (&[Field], usize),
    disk: &Disk,
    context: &Context<'_>,
) -> Result<Stored> {
    fn values<'a>(segment: &'a Segment, fields: &'a [Field], index: usize) -> impl Iterator<Item = Datum<'a>> {
        (0..segment.rows)
            .map(move |row| segment.string(row).map_or(Datum::Null, |row| Struct::new(row, fields).get(index)))
    }
    let summaries = context.parallel.map(&structs.segments, |segment| {
        let summary = values(segment, fields, index).fold((EMPTY_RANGE, 0), |(range, nulls), value| match value {
            Datum::Null => (range, nulls + 1),
            Datum::Float(_) => (range, nulls),
            exact => (range.hull(Range::point(exact.exact())), nulls),
        });
        segment.run.release();
        Ok(summary)
    })?;
    let mut format = Format::of_type(&fields[index].data_type, summaries.iter().any(|(_, nulls)| *nulls > 0));
    if let Domain::Int(range) = &mut format.domain {
        let found = summaries.iter().map(|(range, _)| *range).fold(EMPTY_RANGE, Range::hull);
        *range = if found.is_empty() { Range::point(0) } else { found };
    }
    let rows = structs.segments.iter().map(|segment| segment.rows as u64).sum();
    let (slabs, width) = (Slabs::new(rows, context.budget, disk), format.cell().width);
    let segments = context.parallel.map(structs.segments.iter().zip(summaries), |(segment, (range, nulls))| {
        let run = slabs.store(segment.rows, segment.rows * width, |room| {
            values(segment, fields, index)
                .zip(room.chunks_exact_mut(width))
                .for_each(|(value, cell)| format.write(value, cell));
        })?;
        segment.run.release();
        Ok(Segment { run, rows: segment.rows, nulls, range })
    })?;
    Ok(Stored { format, layout: Layout::Cells, segments, dictionary_charge: context.budget.reserve(0)?.into() })
}
