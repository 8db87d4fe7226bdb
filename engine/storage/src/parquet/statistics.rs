//! Estimates for the optimizer, from footers and at most two dictionary pages.

use std::hash::BuildHasher;
use std::sync::Arc;

use bytemuck::cast_slice;
use foldhash::quality::FixedState;
use sinter_core::table::ColumnStatistics;
use sinter_core::{DataType, Domain, Format, HashSet, Range, Result, Scalar};

use super::convert::Conversion;
use super::decoder::Decoder;
use super::footer::{Chunk, Extremes};
use super::header::PageKind;
use super::pages::{Io, Pages};
use super::scan::format_of;
use super::{Binding, ParquetFiles};
use crate::cells::{cell_view, scalar_bounds};

/// Two dictionaries are compared on about this many of their entries.
const COMPARED_ENTRIES: u64 = 16 << 10;

#[derive(Clone, Copy)]
struct Part<'a> {
    file: usize,
    chunk: &'a Chunk,
    conversion: &'a Arc<Conversion>,
}

impl Part<'_> {
    fn present(&self) -> f64 {
        self.chunk.values.saturating_sub(self.chunk.nulls.unwrap_or(0)) as f64
    }
}

pub(super) fn estimate(files: &ParquetFiles, bindings: &[Binding], data_type: &DataType) -> ColumnStatistics {
    if data_type.is_nested() {
        return ColumnStatistics::default();
    }
    let part = |id: &super::GroupId| {
        files.chunk(bindings, *id).map(|(chunk, conversion)| Part { file: id.file, chunk, conversion })
    };
    let parts: Vec<Part<'_>> = files.groups.iter().filter_map(part).filter(|part| part.present() > 0.0).collect();
    let rows = files.groups.iter().map(|id| files.group(*id).rows as f64).sum::<f64>();
    let present = parts.iter().map(Part::present).sum::<f64>();
    let ranges: Option<Vec<Range>> = parts.iter().map(|part| part.conversion.bounds(part.chunk)).collect();
    let range = ranges.as_ref().and_then(|ranges| ranges.iter().copied().reduce(Range::hull));
    let ascending =
        ranges.is_some_and(|ranges| ranges.len() > 1 && ranges.windows(2).all(|pair| pair[0].max <= pair[1].min));
    let possible = range.or(data_type.range()).map_or(present, |range| present.min(range.count() as f64));
    let mut estimator = Estimator { files, data_type, io: Io::new(&files.budget, files.simd) };
    // The scan reports a page that cannot be read.
    let distinct = estimator.distinct(&parts, present, possible, ascending).ok().flatten();
    ColumnStatistics {
        never_null: !format_of(files, bindings, data_type, false).nullable,
        ascending,
        distinct: Some(distinct.unwrap_or(possible).min(possible)),
        null_fraction: 1.0 - present.max(1.0) / rows.max(1.0),
        bounds: range.and_then(|range| scalar_bounds(range, data_type)).or_else(|| float_bounds(&parts)),
        ..ColumnStatistics::default()
    }
}

fn float_bounds(parts: &[Part<'_>]) -> Option<(Scalar, Scalar)> {
    let (min, max) = parts.iter().try_fold((f64::INFINITY, f64::NEG_INFINITY), |(least, greatest), part| {
        let Extremes::Float(min, max) = part.chunk.extremes else { return None };
        Some((least.min(min), greatest.max(max)))
    })?;
    (min <= max).then_some((Scalar::Float(min), Scalar::Float(max)))
}

struct Estimator<'a> {
    files: &'a ParquetFiles,
    data_type: &'a DataType,
    io: Io,
}

impl Estimator<'_> {
    /// `None` if the values seem to be as many as is `possible`.
    fn distinct(&mut self, parts: &[Part<'_>], present: f64, possible: f64, ascending: bool) -> Result<Option<f64>> {
        let Some(&first) = parts.first().filter(|part| part.chunk.dictionary_len > 0) else { return Ok(None) };
        let entries = self.count_entries(first)?;
        // What there would be if no two chunks shared a value.
        let unshared = if first.chunk.all_coded { entries * present / first.present() } else { present };
        let overflows = !first.chunk.all_coded && (possible < present || self.data_type.range().is_none());
        if parts.len() == 1 || ascending || overflows {
            return Ok(Some(unshared));
        }
        if 1.25 * entries >= possible {
            return Ok(None);
        }
        // As in counting fish: the share of a second catch that was in the first tells how many there are in all.
        let second = parts[parts.len() / 2];
        let one_in = (entries as u64 / COMPARED_ENTRIES).next_power_of_two();
        let marked: HashSet<u64> = self.sample_entries(first, one_in)?.into_iter().collect();
        let caught = self.sample_entries(second, one_in)?;
        let shared = caught.iter().filter(|hash| marked.contains(hash)).count();
        Ok(Some(if shared == 0 { unshared } else { unshared.min(entries * caught.len() as f64 / shared as f64) }))
    }

    fn count_entries(&mut self, part: Part<'_>) -> Result<f64> {
        self.io.open(&self.files.files, part.file)?;
        let header = Pages::new(part.chunk).next_header(&mut self.io)?;
        Ok(if matches!(header.kind, PageKind::Dictionary) { header.values as f64 } else { part.present() })
    }

    /// The hashes of the dictionary entries that are multiples of `one_in`, a power of two.
    fn sample_entries(&mut self, part: Part<'_>, one_in: u64) -> Result<Vec<u64>> {
        let format = Format::of_type(self.data_type, false);
        let mut decoder = Decoder::new(part.conversion.clone(), format.clone());
        self.io.open(&self.files.files, part.file)?;
        decoder.start(&self.io, part.chunk, part.conversion, &[])?;
        let (cells, hasher) = (decoder.read_dictionary(&mut self.io)?, FixedState::default());
        let is_sampled = |hash: &u64| hash & (one_in - 1) == 0;
        Ok(if let Domain::Bytes { .. } = format.domain {
            // SAFETY: the decoder holds the dictionary page.
            let entries = cast_slice::<u8, i128>(cells).iter().map(|cell| unsafe { cell_view(*cell).get() });
            entries.map(|entry| hasher.hash_one(entry)).filter(is_sampled).collect()
        } else {
            cells.chunks_exact(format.cell().width).map(|cell| hasher.hash_one(cell)).filter(is_sampled).collect()
        })
    }
}
