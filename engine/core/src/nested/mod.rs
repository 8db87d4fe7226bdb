//! Arrays, maps and structs as runs of bytes, in the layouts of Spark's UnsafeArrayData, UnsafeMapData and UnsafeRow.
//!
//! The builders write one canonical form, so equal values have equal bytes, apart from the two zeros of a float. The
//! readers assume no alignment, and panic on bytes that are malformed.
//!
//! ```
//! use sinter_core::nested::{Array, array_in};
//! use sinter_core::{DataType, Datum};
//!
//! let arena = bumpalo::Bump::new();
//! let bytes = array_in(&arena, &DataType::Int, [Datum::Int(7), Datum::Null]);
//! let array = Array::new(bytes, &DataType::Int);
//! assert_eq!((array.len(), array.get(0), array.get(1)), (2, Datum::Int(7), Datum::Null));
//! ```

mod columnar;
mod order;
mod read;
mod write;

pub use columnar::Level;
pub use order::{compare, write_sort_key};
pub use read::{Array, Elements, Map, Struct, read_wide_decimal};
pub use write::{array_in, decimal_size, map_in, map_of_arrays_in, splice_in, struct_in, write_array, write_struct};

use crate::DataType;

const WORD: usize = 8;

/// How a type's values lie in an array or a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// A decimal of up to 18 digits.
    Compact,
    /// A longer decimal, as the fewest big-endian bytes that hold it.
    Wide,
    Interval,
    Bytes,
}

impl Slot {
    #[inline]
    pub fn of(data_type: &DataType) -> Self {
        use DataType as T;
        match data_type {
            T::Boolean | T::Byte => Self::Byte,
            T::Short => Self::Short,
            T::Int | T::Date | T::YearMonthInterval(..) => Self::Int,
            T::Null | T::Long | T::Timestamp | T::TimestampNtz | T::DayTimeInterval(..) => Self::Long,
            T::Float => Self::Float,
            T::Double => Self::Double,
            T::Decimal(..=18, _) => Self::Compact,
            T::Decimal(..) => Self::Wide,
            T::CalendarInterval => Self::Interval,
            T::String | T::Char(_) | T::Varchar(_) | T::Binary | T::Array(..) | T::Map(..) | T::Struct(_) => {
                Self::Bytes
            }
        }
    }

    /// In an array. In a struct every slot is a word.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Short => 2,
            Self::Int | Self::Float => 4,
            _ => WORD,
        }
    }
}

/// The bytes that each element of this type takes in an array, without what it points to.
pub fn element_width(element: &DataType) -> usize {
    Slot::of(element).width()
}

/// The size of the bitmap that marks which of `count` values are NULL.
#[inline]
pub fn null_bitmap_size(count: usize) -> usize {
    count.div_ceil(64) * WORD
}

/// A value of [`DataType::CalendarInterval`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CalendarInterval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl CalendarInterval {
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let bits = i128::from_le_bytes(chunk(bytes, 0));
        Self { months: bits as i32, days: (bits >> 32) as i32, micros: (bits >> 64) as i64 }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 16] {
        (i128::from(self.micros) << 64 | i128::from(self.days as u32) << 32 | i128::from(self.months as u32))
            .to_le_bytes()
    }
}

#[inline]
fn chunk<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    *bytes[at..].first_chunk().expect("a well-formed nested value")
}

#[cfg(test)]
mod tests {
    use bumpalo::Bump;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Datum, Field};

    fn words(bytes: &[u8]) -> Vec<u64> {
        bytes.chunks(WORD).map(|word| u64::from_le_bytes(chunk(word, 0))).collect()
    }

    #[test]
    fn layouts_are_sparks() {
        let arena = Bump::new();
        let ints = array_in(&arena, &DataType::Int, [Datum::Int(-1), Datum::Null, Datum::Int(3)]);
        assert_eq!(words(ints), [3, 0b10, 0xffff_ffff, 3]);

        let types = [DataType::Short, DataType::String, DataType::Decimal(20, 0), DataType::Decimal(20, 0)];
        let fields = types.map(|data_type| Field::new("", data_type, true));
        let row = struct_in(&arena, &fields, &[Datum::Int(-1), Datum::Bytes(b"ab"), Datum::Null, Datum::Decimal(128)]);
        assert_eq!(words(row), [0b100, 0xffff, 40 << 32 | 2, 48 << 32, 64 << 32 | 2, 0x6261, 0, 0, 0x8000, 0]);

        let map = map_in(&arena, &DataType::Long, [Datum::Int(5)], &DataType::Boolean, [Datum::Int(1)]);
        assert_eq!(words(map), [24, 1, 0, 5, 1, 0, 1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn decimals_survive(values: Vec<Option<i128>>, shift in 2u32..128) {
            let values: Vec<_> = values.iter().map(|v| v.map_or(Datum::Null, |v| Datum::Decimal(v >> shift))).collect();
            let (mut bytes, element) = (vec![1], DataType::Decimal(38, 0));
            write_array(&mut bytes, &element, values.iter().copied());
            prop_assert_eq!(Array::new(&bytes[1..], &element).iter().collect::<Vec<_>>(), values);
        }

        #[test]
        fn sort_keys_order_as_values_do(
            rows in prop::array::uniform2((
                prop::collection::vec(prop::option::of(prop::collection::vec(0u8..3, 0..3)), 0..3),
                prop::sample::select(vec![f64::NAN, -f64::NAN, f64::INFINITY, -1.0, -0.0, 0.0, 1.5]),
            )),
        ) {
            let arena = Bump::new();
            let fields = [DataType::array(DataType::Binary, true), DataType::Double].map(|t| Field::new("", t, true));
            let data_type = DataType::Struct(fields.clone().into());
            let [a, b] = rows.each_ref().map(|(list, number)| {
                let items = list.iter().map(|item| item.as_deref().map_or(Datum::Null, Datum::Bytes));
                let list = Datum::Bytes(array_in(&arena, &DataType::Binary, items));
                Datum::Bytes(struct_in(&arena, &fields, &[list, Datum::Float(*number)]))
            });
            let [a_key, b_key] = [a, b].map(|value| {
                let mut key = Vec::new();
                write_sort_key(&mut key, value, &data_type);
                key
            });
            let expected = rows[0].0.cmp(&rows[1].0).then(Datum::Float(rows[0].1).compare(Datum::Float(rows[1].1)));
            prop_assert_eq!((compare(a, b, &data_type), a_key.cmp(&b_key)), (expected, expected));
        }
    }
}
