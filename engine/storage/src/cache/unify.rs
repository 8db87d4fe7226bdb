//! The second pass of caching: the blocks of a column are brought to one format.

use std::sync::Arc;

use bytemuck::cast_slice;
use sinter_core::table::Layout;
use sinter_core::{Dictionary, Domain, Format, Range, Result};

use super::disk::Disk;
use super::load::{Draft, LoadedColumn, NULL_NUMBER, suits_dictionary};
use super::slabs::{Run, Slabs};
use super::strings::StringHeap;
use super::{Segment, Stored};
use crate::Context;
use crate::cells::{EMPTY_RANGE, Lane, map, recode, same_cells, summarize, with_lane};
use crate::interner::Interner;
use crate::simd::Simd;

impl Draft {
    fn segment(&self) -> &Segment {
        let (Self::Cells(segment, _) | Self::Numbers(segment, _) | Self::Strings(segment)) = self;
        segment
    }
}

pub(super) fn unify(column: LoadedColumn, rows: u64, disk: &Disk, context: &Context<'_>) -> Result<Stored> {
    let LoadedColumn { format: source, drafts, interners } = column;
    let (segments, budget) = (|| drafts.iter().map(Draft::segment), context.budget);
    let merged = match drafts.iter().all(|draft| matches!(draft, Draft::Numbers(..))) {
        true => merge(&interners, rows, context)?,
        false => None,
    };
    let (dictionary, codes) = merged.unzip();
    let domain = match (source.domain, dictionary) {
        (Domain::Int(_), _) => {
            let range = segments().map(|segment| segment.range).fold(EMPTY_RANGE, Range::hull);
            Domain::Int(if range.is_empty() { Range::point(0) } else { range })
        }
        (Domain::Bytes { .. }, Some(dictionary)) => Domain::Coded(Arc::new(dictionary)),
        (Domain::Bytes { .. }, None) => Domain::Bytes { stable: true },
        (other, _) => other,
    };
    let format = Format { domain, nullable: segments().any(|segment| segment.nulls > 0) };
    // Without NULLs, a float's cells mean the same whether or not they are nullable.
    let is_final = |own: &Format| same_cells(own, &format) || format.range().is_none();
    let is_rewritten = |draft: &&Draft| match draft {
        Draft::Cells(_, own) => !is_final(own),
        other => matches!(other, Draft::Numbers(..)),
    };
    let rewritten_rows = drafts.iter().filter(is_rewritten).map(|draft| draft.segment().rows as u64).sum();
    let (slabs, width) = (Slabs::new(rewritten_rows, budget, disk), format.cell().width);
    let segments = context.parallel.map(drafts, |draft| match (draft, &codes) {
        (Draft::Cells(old, own), _) if !is_final(&own) => {
            let run = slabs.store(old.rows, old.rows * width, |room| recode(&own, old.run.bytes(), &format, room))?;
            old.run.release();
            Ok(Segment { run, ..old })
        }
        (Draft::Numbers(old, worker), Some(codes)) => {
            let run = slabs
                .store(old.rows, old.rows * width, |room| encode(old.run.bytes(), &codes[worker], &format, room))?;
            let (range, _) = summarize(&format, run.bytes(), Simd::new(context.settings.simd));
            [&old.run, &run].into_iter().for_each(Run::release);
            Ok(Segment { run, range, ..old })
        }
        (Draft::Numbers(old, worker), None) => {
            let mut strings = StringHeap::default();
            for &number in cast_slice::<u8, i32>(old.run.bytes()) {
                strings.push((number != NULL_NUMBER).then(|| interners[worker].get(number as u32)));
            }
            old.run.release();
            strings.seal(&slabs)
        }
        (Draft::Cells(segment, _) | Draft::Strings(segment), _) => Ok(segment),
    })?;
    let (layout, dictionary_size) = match &format.domain {
        Domain::Bytes { .. } => (Layout::Offsets, 0),
        Domain::Coded(dictionary) => (Layout::Cells, dictionary.size_in_bytes()),
        _ => (Layout::Cells, 0),
    };
    Ok(Stored { format, layout, segments, dictionary_charge: Arc::new(budget.reserve(dictionary_size)?) })
}

/// The table's dictionary and each worker's codes, if there should be one.
fn merge(interners: &[Interner], rows: u64, context: &Context<'_>) -> Result<Option<(Dictionary, Vec<Vec<u32>>)>> {
    let suits = |part: &Interner| suits_dictionary(part.len(), part.total_len(), rows);
    if !interners.iter().all(suits) {
        return Ok(None);
    }
    let (all, numbers) = Interner::union(interners, context.budget)?;
    Ok((all.len() > 0 && suits(&all)).then(|| all.into_dictionary(numbers)))
}

fn encode(numbers: &[u8], codes: &[u32], format: &Format, cells: &mut [u8]) {
    let base = i128::from(format.cell().base);
    with_lane!(format.cell().width, T => map(numbers, cells, |number: i32| match number {
        NULL_NUMBER => T::MIN,
        _ => T::wrap(i128::from(codes[number as usize]) - base),
    }))
}
