//! Page decompression.

use std::io::Read;

use sinter_core::{Error, Result};

use super::snappy;
use crate::simd::Simd;
use crate::source::damaged;

pub(super) const UNCOMPRESSED: u8 = 0;
const SNAPPY: u8 = 1;
const GZIP: u8 = 2;
const LZO: u8 = 3;
const BROTLI: u8 = 4;
const LZ4: u8 = 5;
const ZSTD: u8 = 6;
const LZ4_RAW: u8 = 7;

/// Keeps what is costly to set up from page to page.
#[derive(Default)]
pub(super) struct Decompressor {
    zstd: Option<zstd::bulk::Decompressor<'static>>,
}

impl Decompressor {
    /// Fills exactly `len` bytes of `output`, and may overwrite its slack.
    pub fn decompress(&mut self, codec: u8, input: &[u8], output: &mut [u8], len: usize, simd: Simd) -> Result<()> {
        let exact = &mut output[..len];
        let is_whole = match codec {
            _ if len == 0 => true,
            UNCOMPRESSED => input.get(..len).map(|input| exact.copy_from_slice(input)).is_some(),
            SNAPPY => snappy::decompress(input, output, len, simd).is_some(),
            GZIP => flate2::bufread::MultiGzDecoder::new(input).read_exact(exact).is_ok(),
            BROTLI => brotli::Decompressor::new(input, 1 << 15).read_exact(exact).is_ok(),
            ZSTD => {
                self.zstd.get_or_insert_default().decompress_to_buffer(input, exact).is_ok_and(|written| written == len)
            }
            LZ4_RAW => lz4_block(input, exact) == Some(len),
            // Writers have meant three things by this codec.
            LZ4 => {
                hadoop_lz4(input, exact).is_some()
                    || lz4_block(input, exact) == Some(len)
                    || lz4_flex::frame::FrameDecoder::new(input).read_exact(exact).is_ok()
            }
            LZO => return Err(Error::unsupported("Parquet pages compressed with LZO")),
            _ => return Err(damaged("a column has an unknown codec")),
        };
        if is_whole { Ok(()) } else { Err(damaged("a page does not decompress")) }
    }
}

fn lz4_block(input: &[u8], output: &mut [u8]) -> Option<usize> {
    lz4_flex::block::decompress_into(input, output).ok()
}

/// Frames of a decompressed size and then one or more blocks, each after its stored size.
fn hadoop_lz4(mut input: &[u8], mut output: &mut [u8]) -> Option<()> {
    fn size(input: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    }
    while !output.is_empty() {
        let mut frame = output.split_off_mut(..size(&mut input)?)?;
        while !frame.is_empty() {
            let stored = size(&mut input)?;
            let written = lz4_block(input.split_off(..stored)?, frame)?;
            frame = &mut frame[written..];
        }
    }
    Some(())
}
