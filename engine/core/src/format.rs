//! What is known of a column's values, and the cell that follows from it.
//!
//! Columns and rows are both made of cells. A cell marks NULL by a value of its own, so there are no validity bitmaps.

use std::sync::Arc;

use crate::{DataType, Datum, Dictionary, Range, Repr, View};

/// The NaN that stands for NULL in a nullable double cell. A value with these bits is stored as the usual NaN.
pub const NULL_DOUBLE_BITS: u64 = 0x7ff8_5a5a_4000_0000;
/// The same NaN as a float.
pub const NULL_FLOAT_BITS: u32 = 0x7fc2_d2d2;

/// Facts that hold for every value. Kernels rely on them for memory safety.
#[derive(Clone, Debug)]
pub struct Format {
    pub domain: Domain,
    pub nullable: bool,
}

#[derive(Clone, Debug)]
pub enum Domain {
    /// Booleans, integers, dates, timestamps, intervals and unscaled decimals. Never empty.
    Int(Range),
    Float,
    Double,
    /// [`View`]s. `stable` bytes live until the query ends; others only until the next batch.
    Bytes {
        stable: bool,
    },
    /// Strings or binary as codes into a dictionary that is not empty.
    Coded(Arc<Dictionary>),
}

/// How one value is stored. An integer cell is signed and little-endian, and holds the value minus `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// 1, 2, 4, 8 or 16 bytes.
    pub width: usize,
    pub base: i64,
}

impl Cell {
    /// What a nullable integer cell holds for NULL: its lowest value, so NULL sorts first and fails any range test.
    pub fn null(self) -> i128 {
        Range::signed(8 * self.width as u32).min
    }

    fn for_range(range: Range, nullable: bool) -> Cell {
        let needed = Range::new(range.min.saturating_sub(nullable.into()), range.max);
        if !needed.is_within(Range::I64) {
            return Cell { width: 16, base: 0 };
        }
        for width in [1, 2, 4] {
            let room = Range::signed(8 * width as u32);
            if needed.is_within(room) {
                return Cell { width, base: 0 };
            }
            if let (true, Ok(base)) = (needed.count() <= room.count(), i64::try_from(needed.min - room.min)) {
                return Cell { width, base };
            }
        }
        Cell { width: 8, base: 0 }
    }
}

impl Format {
    pub fn int(range: Range, nullable: bool) -> Self {
        Self { domain: Domain::Int(range), nullable }
    }

    /// The format of a column of which only the type is known.
    pub fn of_type(data_type: &DataType, nullable: bool) -> Self {
        let domain = match (data_type, data_type.range()) {
            (_, Some(range)) => Domain::Int(range),
            (DataType::Float, _) => Domain::Float,
            (DataType::Double, _) => Domain::Double,
            _ => Domain::Bytes { stable: false },
        };
        Self { domain, nullable: nullable || *data_type == DataType::Null }
    }

    /// The range of the integers or codes.
    pub fn range(&self) -> Option<Range> {
        match &self.domain {
            Domain::Int(range) => Some(*range),
            Domain::Coded(dictionary) => Some(Range::new(0, dictionary.len() as i128 - 1)),
            _ => None,
        }
    }

    pub fn cell(&self) -> Cell {
        match (self.range(), &self.domain) {
            (Some(range), _) => Cell::for_range(range, self.nullable),
            (_, Domain::Float) => Cell { width: 4, base: 0 },
            (_, Domain::Double) => Cell { width: 8, base: 0 },
            _ => Cell { width: size_of::<View>(), base: 0 },
        }
    }

    pub fn with_nullable(&self, nullable: bool) -> Self {
        Self { domain: self.domain.clone(), nullable }
    }

    /// The narrowest format that holds the values of both, which are of one type.
    pub fn union(&self, other: &Format) -> Format {
        let domain = match (&self.domain, &other.domain) {
            (Domain::Int(a), Domain::Int(b)) => Domain::Int(a.hull(*b)),
            (Domain::Coded(a), Domain::Coded(b)) if Arc::ptr_eq(a, b) => self.domain.clone(),
            (Domain::Float, Domain::Float) => Domain::Float,
            (Domain::Float | Domain::Double, _) => Domain::Double,
            _ => Domain::Bytes { stable: self.is_stable() && other.is_stable() },
        };
        Format { domain, nullable: self.nullable || other.nullable }
    }

    /// Whether a cell stays valid after its batch.
    pub fn is_stable(&self) -> bool {
        !matches!(self.domain, Domain::Bytes { stable: false })
    }

    /// Reads the cell at the start of `bytes`. For single values: hot loops work on whole columns.
    ///
    /// # Safety
    /// If the cell is a view, the viewed bytes must live as long as `self`.
    pub unsafe fn read(&self, bytes: &[u8], repr: Repr) -> Datum<'_> {
        // SAFETY: the caller's word.
        unsafe { self.read_in(self.cell(), bytes, repr) }
    }

    /// As [`Self::read`], for a loop that has found the format's [cell](Self::cell) already.
    ///
    /// # Safety
    /// As for [`Self::read`], and `cell` must be this format's.
    #[inline(always)]
    pub unsafe fn read_in(&self, cell: Cell, bytes: &[u8], repr: Repr) -> Datum<'_> {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("a whole cell")
        }
        let raw = match cell.width {
            1 => i8::from_le_bytes(first(bytes)).into(),
            2 => i16::from_le_bytes(first(bytes)).into(),
            4 => i32::from_le_bytes(first(bytes)).into(),
            8 => i64::from_le_bytes(first(bytes)).into(),
            _ => i128::from_le_bytes(first(bytes)),
        };
        match &self.domain {
            Domain::Int(_) | Domain::Coded(_) if self.nullable && raw == cell.null() => Datum::Null,
            Domain::Int(_) if repr == Repr::Decimal => Datum::Decimal(raw + i128::from(cell.base)),
            Domain::Int(_) => Datum::Int(raw as i64 + cell.base),
            Domain::Coded(dictionary) => Datum::Bytes(dictionary.get((raw as i64 + cell.base) as usize)),
            Domain::Float if self.nullable && raw as u32 == NULL_FLOAT_BITS => Datum::Null,
            Domain::Float => Datum::Float(f32::from_bits(raw as u32).into()),
            Domain::Double if self.nullable && raw as u64 == NULL_DOUBLE_BITS => Datum::Null,
            Domain::Double => Datum::Float(f64::from_bits(raw as u64)),
            Domain::Bytes { .. } => {
                let view = View { address: raw as usize as *const u8, len: (raw >> 64) as i64 };
                // SAFETY: the caller vouches for the bytes.
                unsafe { view.get() }.map_or(Datum::Null, Datum::Bytes)
            }
        }
    }

    /// Writes `value`, which must fit the format, as the cell at the start of `bytes`. A view borrows from `value`.
    pub fn write(&self, value: Datum<'_>, bytes: &mut [u8]) {
        let cell = self.cell();
        let view_bits = |view: View| i128::from(view.len) << 64 | view.address as i128;
        let raw = match (&self.domain, value) {
            (Domain::Int(_) | Domain::Coded(_), Datum::Null) => cell.null(),
            (Domain::Int(_), _) => value.exact() - i128::from(cell.base),
            (Domain::Coded(dictionary), _) => {
                dictionary.find(value.bytes()).expect("a value in the dictionary") as i128 - i128::from(cell.base)
            }
            (Domain::Float, Datum::Null) => NULL_FLOAT_BITS.into(),
            (Domain::Double, Datum::Null) => NULL_DOUBLE_BITS.into(),
            (Domain::Float, _) if value.float().is_nan() => f32::NAN.to_bits().into(),
            (Domain::Double, _) if value.float().is_nan() => f64::NAN.to_bits().into(),
            (Domain::Float, _) => (value.float() as f32).to_bits().into(),
            (Domain::Double, _) => value.float().to_bits().into(),
            (Domain::Bytes { .. }, Datum::Null) => view_bits(View::NULL),
            (Domain::Bytes { .. }, _) => view_bits(View::of(value.bytes())),
        };
        bytes[..cell.width].copy_from_slice(&raw.to_le_bytes()[..cell.width]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_edges_of_a_range_survive_its_cell(start: i64, bits in 0u32..70, less in 0i128..3, nullable: bool) {
            let range = Range::new(start.into(), i128::from(start) + ((1i128 << bits) - less).max(0));
            let format = Format::int(range, nullable);
            let mut values = vec![Datum::Decimal(range.min), Datum::Decimal(range.max)];
            values.extend(nullable.then_some(Datum::Null));
            for value in values {
                let mut bytes = [0; 16];
                format.write(value, &mut bytes);
                // SAFETY: integer cells view nothing.
                prop_assert_eq!(unsafe { format.read(&bytes, Repr::Decimal) }, value);
            }
        }
    }

    #[test]
    fn the_two_null_nans_are_one_value() {
        assert_eq!(f64::from(std::hint::black_box(f32::from_bits(NULL_FLOAT_BITS))).to_bits(), NULL_DOUBLE_BITS);
    }
}
