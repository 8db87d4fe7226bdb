//! Stored values as cells of the type that the query reads.

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use jiff::tz::TimeZone;
use sinter_core::table::FALSE_STATISTICS;
use sinter_core::{DataType, Domain, Error, Format, NULL_DOUBLE_BITS, NULL_FLOAT_BITS, Range, Result, error};

use super::calendar::{Calendars, FIRST_AGREED_MICROS, MICROS_PER_DAY, rebase_days, rebase_micros};
use super::footer::{Chunk, Extremes};
use super::schema::{Annotation, Leaf, Physical, TimeUnit};
use crate::cells::{EMPTY_RANGE, Lane, with_lane};
use crate::simd::Simd;
use crate::source::damaged;

/// Values that need more than narrowing are converted this many at a time.
const BLOCK: usize = 256;
const JULIAN_DAY_OF_EPOCH: i128 = 2_440_588;

/// How one leaf of one file becomes values of the requested type.
#[derive(Clone)]
pub(super) struct Conversion {
    pub leaf: Leaf,
    /// The values of the requested type, if it is held as an integer.
    range: Option<Range>,
    /// Applied in this order.
    hybrid_days: bool,
    from_nanos: bool,
    factor: i128,
    hybrid_zone: Option<TimeZone>,
}

impl Conversion {
    /// `None` unless Spark reads such a leaf as `target`.
    pub fn new(leaf: Leaf, target: &DataType, calendars: &Calendars, session_zone: &TimeZone) -> Option<Self> {
        use {DataType as T, Physical as P};
        let stored = leaf.data_type().ok();
        let is_integer = matches!(leaf.annotation, Annotation::None | Annotation::Integer { .. });
        let unit = if let Annotation::Timestamp { unit, .. } = leaf.annotation { Some(unit) } else { None };
        let rescale = |from_precision: u8, from_scale: u8, precision: u8, scale: u8| {
            (scale >= from_scale && precision - scale >= from_precision - from_scale)
                .then(|| 10i128.pow((scale - from_scale).into()))
        };
        let factor = match (leaf.physical, &stored, target) {
            (_, Some(T::Decimal(from_precision, from_scale)), T::Decimal(precision, scale)) => {
                rescale(*from_precision, *from_scale, *precision, *scale)?
            }
            (P::Int32, _, T::Decimal(precision, scale)) if is_integer => rescale(10, 0, *precision, *scale)?,
            (P::Int64, _, T::Decimal(precision, scale)) if is_integer => rescale(20, 0, *precision, *scale)?,
            (P::Int32, Some(T::Date), T::TimestampNtz) => MICROS_PER_DAY,
            (P::Int64, _, T::Timestamp | T::TimestampNtz) if unit? == TimeUnit::Millis => 1000,
            (P::Int64 | P::Int96, _, T::Timestamp | T::TimestampNtz)
            | (P::Int32, _, T::Byte | T::Short | T::Int | T::Long | T::Date | T::YearMonthInterval(..))
            | (P::Int64, _, T::Long | T::DayTimeInterval(..))
            | (P::Boolean, _, T::Boolean)
            | (P::Float, _, T::Float | T::Double)
            | (P::Double, _, T::Double)
            | (P::Bytes, _, T::String | T::Char(_) | T::Varchar(_) | T::Binary)
            | (P::Fixed(_), _, T::Binary) => 1,
            (P::Int32, _, T::Double) if is_integer => 1,
            _ => return None,
        };
        let hybrid_instants = if leaf.physical == P::Int96 { calendars.hybrid_int96 } else { calendars.hybrid };
        let zone = || calendars.zone.as_ref().unwrap_or(session_zone).clone();
        Some(Self {
            leaf,
            range: target.range(),
            hybrid_days: calendars.hybrid && leaf.physical == P::Int32 && matches!(target, T::Date | T::TimestampNtz),
            from_nanos: unit == Some(TimeUnit::Nanos) && *target != T::Long,
            factor,
            hybrid_zone: (hybrid_instants && *target == T::Timestamp).then(zone),
        })
    }

    /// Whether the cells are views of the stored bytes.
    pub fn gives_views(&self) -> bool {
        self.range.is_none() && matches!(self.leaf.physical, Physical::Bytes | Physical::Fixed(_))
    }

    /// The bytes of a plain value. Decimals of varying length are widened to sixteen before they are converted.
    pub fn plain_width(&self) -> usize {
        match self.leaf.physical {
            Physical::Boolean | Physical::Int32 | Physical::Float => 4,
            Physical::Int64 | Physical::Double => 8,
            Physical::Int96 => 12,
            Physical::Bytes => 16,
            Physical::Fixed(len) => len,
        }
    }

    /// What the footer says of a chunk's converted integers.
    pub fn bounds(&self, chunk: &Chunk) -> Option<Range> {
        let range = self.range?;
        let Extremes::Exact(stored) = chunk.extremes else { return chunk.is_all_null().then_some(EMPTY_RANGE) };
        let bounds = Range::new(self.adjust(stored.min).ok()?, self.adjust(stored.max).ok()?);
        // Rebasing does not keep the order of instants.
        let is_ordered = self.hybrid_zone.is_none() || bounds.min >= FIRST_AGREED_MICROS + MICROS_PER_DAY;
        (is_ordered && bounds.is_within(range)).then_some(bounds)
    }

    fn is_verbatim(&self) -> bool {
        !self.hybrid_days && !self.from_nanos && self.factor == 1 && self.hybrid_zone.is_none()
    }

    fn adjust(&self, mut value: i128) -> Result<i128> {
        if self.hybrid_days {
            value = rebase_days(value);
        }
        if self.from_nanos {
            if value % 1000 != 0 {
                return Err(Error::unsupported("timestamps finer than a microsecond; declare the column as BIGINT"));
            }
            value /= 1000;
        }
        value = value.saturating_mul(self.factor);
        Ok(self.hybrid_zone.as_ref().map_or(value, |zone| rebase_micros(value, zone)))
    }

    /// Fills `cells` from the plain values of fixed width at the start of `plain`, and checks each against `format`.
    pub fn convert(&self, plain: &[u8], format: &Format, cells: &mut [u8], simd: Simd) -> Result<()> {
        let (cell, width) = (format.cell(), self.plain_width());
        let Domain::Int(range) = format.domain else {
            simd.run(
                #[inline(always)]
                || self.convert_floats(plain, format, cells),
            );
            return Ok(());
        };
        let base = i128::from(cell.base);
        let narrow_longs = |plain: &[u8], cells: &mut [u8]| with_lane!(cell.width, T => narrow::<i64, T>(plain, cast_slice_mut(cells), range, base, simd));
        let is_simple = self.is_verbatim() && !self.leaf.unsigned;
        let all_fit = match self.leaf.physical {
            Physical::Int32 | Physical::Boolean if is_simple => {
                with_lane!(cell.width, T => narrow::<i32, T>(plain, cast_slice_mut(cells), range, base, simd))
            }
            Physical::Int64 if is_simple => narrow_longs(plain, cells),
            Physical::Fixed(..=8) if is_simple => {
                cells.chunks_mut(BLOCK * cell.width).enumerate().all(|(block, cells)| {
                    let (mut longs, plain) = ([0i64; BLOCK], &plain[block * BLOCK * width..]);
                    // Pages are followed by slack, so a whole word may be read at the last value.
                    for (row, long) in longs[..cells.len() / cell.width].iter_mut().enumerate() {
                        *long = pod_read_unaligned::<i64>(&plain[row * width..][..8]).swap_bytes() >> (64 - 8 * width);
                    }
                    narrow_longs(cast_slice(&longs), cells)
                })
            }
            _ => with_lane!(cell.width, T => {
                let mut all_fit = true;
                for (slot, stored) in cast_slice_mut::<u8, T>(cells).iter_mut().zip(plain.chunks_exact(width)) {
                    let value = self.read(stored).ok_or_else(|| damaged("a decimal is too large"))?;
                    let value = if self.is_verbatim() { value } else { self.adjust(value)? };
                    all_fit &= range.contains(value);
                    *slot = T::wrap(value.wrapping_sub(base));
                }
                all_fit
            }),
        };
        match all_fit {
            true => Ok(()),
            false if Some(range) == self.range => Err(damaged("a value is out of the range of its column's type")),
            false => Err(false_statistics()),
        }
    }

    #[inline]
    fn read(&self, stored: &[u8]) -> Option<i128> {
        Some(match (self.leaf.physical, self.leaf.unsigned) {
            (Physical::Int32 | Physical::Boolean, false) => pod_read_unaligned::<i32>(stored).into(),
            (Physical::Int32, true) => pod_read_unaligned::<u32>(stored).into(),
            (Physical::Int64, false) => pod_read_unaligned::<i64>(stored).into(),
            (Physical::Int64, true) => pod_read_unaligned::<u64>(stored).into(),
            (Physical::Int96, _) => {
                let (nanos, day) = (pod_read_unaligned::<i64>(&stored[..8]), pod_read_unaligned::<i32>(&stored[8..]));
                // Spark's writer wraps around for the greatest instants, and its reader wraps back.
                (((i128::from(day) - JULIAN_DAY_OF_EPOCH) * MICROS_PER_DAY + i128::from(nanos / 1000)) as i64).into()
            }
            _ => big_endian(stored)?,
        })
    }

    #[inline(always)]
    fn convert_floats(&self, plain: &[u8], format: &Format, cells: &mut [u8]) {
        let double = |bits: u64| if bits == NULL_DOUBLE_BITS { f64::NAN.to_bits() } else { bits };
        match (self.leaf.physical, &format.domain) {
            (Physical::Double, _) => map_plain(plain, cast_slice_mut(cells), double),
            (Physical::Float, Domain::Double) => {
                map_plain(plain, cast_slice_mut(cells), |value: f32| double(f64::from(value).to_bits()))
            }
            (Physical::Float, _) => {
                map_plain(
                    plain,
                    cast_slice_mut(cells),
                    |bits| if bits == NULL_FLOAT_BITS { f32::NAN.to_bits() } else { bits },
                )
            }
            _ if self.leaf.unsigned => map_plain(plain, cast_slice_mut(cells), |value: u32| f64::from(value)),
            _ => map_plain(plain, cast_slice_mut(cells), |value: i32| f64::from(value)),
        }
    }
}

#[inline(always)]
fn map_plain<S: bytemuck::Pod, T>(plain: &[u8], cells: &mut [T], mut convert: impl FnMut(S) -> T) {
    for (cell, stored) in cells.iter_mut().zip(plain.chunks_exact(size_of::<S>())) {
        *cell = convert(pod_read_unaligned(stored));
    }
}

/// Whether every value was within `range`.
fn narrow<S: Lane, T: Lane>(plain: &[u8], cells: &mut [T], range: Range, base: i128, simd: Simd) -> bool {
    let is_empty = cells.is_empty();
    let (least, greatest) = simd.run(
        #[inline(always)]
        move || {
            let (mut least, mut greatest) = (S::MAX, S::MIN);
            map_plain(plain, cells, |value: S| {
                (least, greatest) = (least.min(value), greatest.max(value));
                T::wrap(value.wide().wrapping_sub(base))
            });
            (least, greatest)
        },
    );
    is_empty || Range::new(least.wide(), greatest.wide()).is_within(range)
}

/// A two's-complement number of any length, if it fits.
#[inline]
pub(super) fn big_endian(bytes: &[u8]) -> Option<i128> {
    if let Ok(whole) = bytes.try_into() {
        return Some(i128::from_be_bytes(whole));
    }
    let sign = bytes.first().map_or(0, |first| i128::from(*first as i8 >> 7));
    bytes.iter().try_fold(sign, |value, byte| (value << 8 >> 8 == value).then_some(value << 8 | i128::from(*byte)))
}

pub(super) fn false_statistics() -> Error {
    error!(FALSE_STATISTICS, "The footer's statistics contradict the data.")
}
