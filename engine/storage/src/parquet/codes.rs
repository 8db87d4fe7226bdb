//! One sorted dictionary for a whole scan, merged from those of a string column's chunks.

use std::ops;
use std::sync::Arc;

use bytemuck::cast_slice;
use sinter_core::table::ScanRequest;
use sinter_core::{DataType, Dictionary, Format, Range, Result};

use super::decoder::Decoder;
use super::pages::Io;
use super::{Binding, GroupId, ParquetFiles};
use crate::cells::{EMPTY_RANGE, cell_view};
use crate::interner::Interner;
use crate::simd::Simd;

/// Dictionary pages are worth merging if they take no more than this, and a byte for each row.
const FREE_BYTES: u64 = 16 << 10;
const MOST_BYTES: u64 = 64 << 20;
/// Fewer row groups than this are not worth another thread.
const GROUPS_PER_TASK: usize = 64;

pub(super) struct Codes {
    pub dictionary: Arc<Dictionary>,
    /// For each row group, the code of each entry of its own dictionary.
    pub by_group: Vec<Vec<u32>>,
}

impl Codes {
    /// `None` unless the footers say that small dictionaries hold every value.
    pub fn read(files: &ParquetFiles, bindings: &[Binding], request: &ScanRequest<'_>) -> Result<Option<Self>> {
        let (mut bytes, mut rows) = (0, 0);
        for (chunk, _) in files.groups.iter().filter_map(|id| files.chunk(bindings, *id)) {
            if !chunk.all_coded && !chunk.is_all_null() {
                return Ok(None);
            }
            (bytes, rows) = (bytes + chunk.dictionary_len, rows + chunk.values);
        }
        if bytes == 0 || bytes > MOST_BYTES.min(FREE_BYTES + rows) {
            return Ok(None);
        }
        let (count, workers) = (files.groups.len(), request.parallel.workers());
        let per_task = if bytes > 256 << 10 { 1 } else { GROUPS_PER_TASK }.max(count.div_ceil(workers));
        let read = |start: usize| read_groups(files, bindings, start..count.min(start + per_task), request);
        let parts = if per_task >= count {
            vec![read(0)?]
        } else {
            request.parallel.map((0..count).step_by(per_task), read)?
        };
        let (all, numbers) = Interner::union(parts.iter().map(|part| &part.0), request.budget)?;
        let (dictionary, codes) = all.into_dictionary(numbers);
        let recode = |((_, groups), codes): ((Interner, Vec<Vec<u32>>), Vec<u32>)| {
            groups.into_iter().map(move |entries| entries.into_iter().map(|entry| codes[entry as usize]).collect())
        };
        let by_group = parts.into_iter().zip(codes).flat_map(recode).collect();
        Ok((!dictionary.is_empty()).then(|| Self { dictionary: Arc::new(dictionary), by_group }))
    }

    pub fn bounds(&self, group: usize) -> Range {
        let codes = self.by_group[group].iter();
        codes.clone().min().zip(codes.max()).map_or(EMPTY_RANGE, |(min, max)| Range::new((*min).into(), (*max).into()))
    }
}

fn read_groups(
    files: &ParquetFiles,
    bindings: &[Binding],
    groups: ops::Range<usize>,
    request: &ScanRequest<'_>,
) -> Result<(Interner, Vec<Vec<u32>>)> {
    let mut interner = Interner::new(request.budget);
    let (mut io, mut decoder) = (Io::new(request.budget, Simd::new(request.simd)), None);
    let mut read = |id: GroupId| {
        let Some((chunk, conversion)) = files.chunk(bindings, id).filter(|(chunk, _)| chunk.all_coded) else {
            return Ok(Vec::new());
        };
        io.open(&files.files, id.file)?;
        let decoder =
            decoder.get_or_insert_with(|| Decoder::new(conversion.clone(), Format::of_type(&DataType::Binary, false)));
        decoder.start(&io, chunk, conversion, &[])?;
        let views = cast_slice::<u8, i128>(decoder.read_dictionary(&mut io)?);
        // SAFETY: the decoder holds the dictionary page until it starts another chunk.
        views.iter().map(|view| interner.intern(unsafe { cell_view(*view).get() }.unwrap_or_default())).collect()
    };
    let entries = files.groups[groups].iter().map(|&id| read(id).map_err(|error| files.files[id.file].blame(error)));
    let entries = entries.collect::<Result<_>>()?;
    Ok((interner, entries))
}
