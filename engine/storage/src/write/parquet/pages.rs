//! A column chunk's values as compressed pages.

use std::io::{self, Write};

use bytemuck::pod_read_unaligned;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::hybrid;
use super::values::Values;

const PAGE_ROWS: usize = 1 << 15;
const PAGE_BYTES: usize = 1 << 19;

/// Puts the chunk in place of what `out` holds.
pub(super) fn encode(
    values: &Values,
    statistics: Statistics,
    column: ColumnDescPtr,
    codec: Compression,
    out: &mut Vec<u8>,
) -> Result<ColumnCloseResult> {
    let Values { levels, plain, entries: dictionary, indices, .. } = values;
    out.clear();
    let (mut chunk, mut uncompressed) = (TrackedWrite::new(out), 0);
    let mut put = |body: &[u8], page: &dyn Fn(Bytes) -> Page| -> Result<u64> {
        let page = CompressedPage::new(page(compress(body, codec)?.into()), body.len());
        let written = SerializedPageWriter::new(&mut chunk).write_page(page)?;
        uncompressed += written.uncompressed_size;
        Ok(written.bytes_written)
    };
    let (mut data_start, mut encoding, mut kinds) = (0, Encoding::PLAIN, Vec::new());
    if let Some(entries) = *dictionary {
        data_start =
            put(plain, &|buf| Page::DictionaryPage { buf, num_values: entries as u32, encoding, is_sorted: false })?;
        kinds.push(PageEncodingStats { page_type: PageType::DICTIONARY_PAGE, encoding, count: 1 });
        encoding = Encoding::RLE_DICTIONARY;
    }
    let (mut rest, mut taken, mut pages, mut body) = (&levels[..], 0, 0, Vec::new());
    while !rest.is_empty() {
        let (rows, len) = match (dictionary, column.physical_type()) {
            (Some(_), _) => page_of_fixed(rest, 1),
            (_, Type::BYTE_ARRAY) => page_of_strings(rest, &plain[taken..]),
            (_, Type::INT32 | Type::FLOAT) => page_of_fixed(rest, 4),
            _ => page_of_fixed(rest, 8),
        };
        body.clear();
        body.extend([0; 4]);
        hybrid::encode(&rest[..rows], 1, &mut body);
        let levels_len = body.len() as u32 - 4;
        body[..4].copy_from_slice(&levels_len.to_le_bytes());
        match dictionary {
            Some(entries) => {
                let width = entries.next_power_of_two().ilog2().max(1);
                body.push(width as u8);
                hybrid::encode(&indices[taken..taken + len], width as usize, &mut body);
            }
            None => body.extend_from_slice(&plain[taken..taken + len]),
        }
        let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
        put(&body, &|buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding,
            rep_level_encoding,
            statistics: None,
        })?;
        (rest, taken, pages) = (&rest[rows..], taken + len, pages + 1);
    }
    kinds.push(PageEncodingStats { page_type: PageType::DATA_PAGE, encoding, count: pages });
    let (bytes, rows) = (chunk.into_inner()?, levels.len() as u64);
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(codec)
        .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
        .set_page_encoding_stats(kinds)
        .set_num_values(rows as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(uncompressed as i64)
        .set_dictionary_page_offset(dictionary.map(|_| 0))
        .set_data_page_offset(data_start as i64)
        .set_statistics(statistics)
        .build()?;
    let bytes_written = bytes.len() as u64;
    Ok(ColumnCloseResult {
        bytes_written,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    })
}

/// The rows of the next page, and the length of its values.
fn page_of_fixed(levels: &[u8], width: usize) -> (usize, usize) {
    let rows = levels.len().min(PAGE_ROWS);
    (rows, width * levels[..rows].iter().map(|level| usize::from(*level)).sum::<usize>())
}

fn page_of_strings(levels: &[u8], plain: &[u8]) -> (usize, usize) {
    let (mut rows, mut len) = (0, 0);
    while rows < levels.len().min(PAGE_ROWS) && len < PAGE_BYTES {
        if levels[rows] != 0 {
            len += 4 + pod_read_unaligned::<u32>(&plain[len..len + 4]) as usize;
        }
        rows += 1;
    }
    (rows, len)
}

fn compress(body: &[u8], codec: Compression) -> io::Result<Vec<u8>> {
    if body.len() > i32::MAX as usize {
        return Err(io::Error::other("a value is too long for a page"));
    }
    Ok(match codec {
        Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(body)?,
        Compression::ZSTD(level) => zstd::bulk::compress(body, level.compression_level())?,
        Compression::LZ4_RAW => lz4_flex::block::compress(body),
        Compression::GZIP(_) => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(body)?;
            encoder.finish()?
        }
        Compression::BROTLI(level) => {
            let mut encoder = brotli::CompressorWriter::new(Vec::new(), 1 << 12, level.compression_level(), 22);
            encoder.write_all(body)?;
            encoder.into_inner()
        }
        _ => body.to_vec(),
    })
}
