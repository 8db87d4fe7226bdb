//! Readers.

use super::{Slot, WORD, chunk, null_bitmap_size};
use crate::{DataType, Datum, Field};

impl Slot {
    #[inline(always)]
    fn read(self, bytes: &[u8], at: usize) -> Datum<'_> {
        match self {
            Self::Byte => Datum::Int((bytes[at] as i8).into()),
            Self::Short => Datum::Int(i16::from_le_bytes(chunk(bytes, at)).into()),
            Self::Int => Datum::Int(i32::from_le_bytes(chunk(bytes, at)).into()),
            Self::Long => Datum::Int(i64::from_le_bytes(chunk(bytes, at))),
            Self::Float => Datum::Float(f32::from_le_bytes(chunk(bytes, at)).into()),
            Self::Double => Datum::Float(f64::from_le_bytes(chunk(bytes, at))),
            Self::Compact => Datum::Decimal(i64::from_le_bytes(chunk(bytes, at)).into()),
            Self::Wide => Datum::Decimal(read_wide_decimal(pointed_to(bytes, chunk(bytes, at)))),
            Self::Interval | Self::Bytes => Datum::Bytes(pointed_to(bytes, chunk(bytes, at))),
        }
    }
}

#[inline(always)]
fn pointed_to(bytes: &[u8], slot: [u8; WORD]) -> &[u8] {
    let word = u64::from_le_bytes(slot);
    &bytes[(word >> 32) as usize..][..word as u32 as usize]
}

/// The decimal whose big-endian bytes a [wide](Slot::Wide) slot points to.
pub fn read_wide_decimal(digits: &[u8]) -> i128 {
    let mut full = [(digits[0] as i8 >> 7) as u8; 16];
    full[16 - digits.len()..].copy_from_slice(digits);
    i128::from_be_bytes(full)
}

#[inline]
fn is_set(bitmap: &[u8], index: usize) -> bool {
    bitmap[index / 8] >> (index % 8) & 1 != 0
}

/// A word that counts the elements, a bitmap of NULLs, a slot for each element, and then what the slots point to.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    bytes: &'a [u8],
    len: usize,
    slots: usize,
    slot: Slot,
}

impl<'a> Array<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], element: &DataType) -> Self {
        let len = u64::from_le_bytes(chunk(bytes, 0)) as usize;
        Self { bytes, len, slots: WORD + null_bitmap_size(len), slot: Slot::of(element) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn has_null(&self) -> bool {
        self.bytes[WORD..self.slots].as_chunks::<WORD>().0.iter().any(|bits| *bits != [0; WORD])
    }

    /// The slots, if they are of this kind and none is NULL.
    #[inline(always)]
    fn dense<const N: usize>(&self, slot: Slot) -> Option<std::slice::Iter<'a, [u8; N]>> {
        (self.slot == slot && !self.has_null()).then(|| self.bytes[self.slots..].as_chunks().0[..self.len].iter())
    }

    /// The elements, if they have 32 bits and none is NULL.
    #[inline(always)]
    pub fn ints(&self) -> Option<impl ExactSizeIterator<Item = i32> + use<'a>> {
        Some(self.dense(Slot::Int)?.map(|slot| i32::from_le_bytes(*slot)))
    }

    /// The elements, if they are integers of 64 bits and none is NULL.
    #[inline(always)]
    pub fn longs(&self) -> Option<impl ExactSizeIterator<Item = i64> + use<'a>> {
        Some(self.dense(Slot::Long)?.map(|slot| i64::from_le_bytes(*slot)))
    }

    /// The elements, if they are doubles and none is NULL.
    #[inline(always)]
    pub fn doubles(&self) -> Option<impl ExactSizeIterator<Item = f64> + use<'a>> {
        Some(self.dense(Slot::Double)?.map(|slot| f64::from_le_bytes(*slot)))
    }

    /// The elements, if they are bytes and none is NULL.
    #[inline(always)]
    pub fn texts(&self) -> Option<impl ExactSizeIterator<Item = &'a [u8]> + use<'a>> {
        let bytes = self.bytes;
        Some(self.dense(Slot::Bytes)?.map(move |slot| pointed_to(bytes, *slot)))
    }

    /// For an array whose slots point to nothing and hold no NULL: the width of a slot, and all of them.
    #[inline(always)]
    pub(super) fn plain_slots(&self) -> Option<(usize, &'a [u8])> {
        let width = self.slot.width();
        (!self.slot.points_away() && !self.has_null()).then(|| (width, &self.bytes[self.slots..][..self.len * width]))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Datum<'a> {
        assert!(index < self.len, "an index within the array");
        if is_set(&self.bytes[WORD..], index) {
            Datum::Null
        } else {
            self.slot.read(self.bytes, self.slots + index * self.slot.width())
        }
    }

    #[inline]
    pub fn iter(&self) -> Elements<'a> {
        self.range(0..self.len)
    }

    #[inline]
    pub fn range(&self, indexes: std::ops::Range<usize>) -> Elements<'a> {
        Elements { array: *self, indexes }
    }
}

impl<'a> IntoIterator for Array<'a> {
    type Item = Datum<'a>;
    type IntoIter = Elements<'a>;

    #[inline]
    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}

#[derive(Clone)]
pub struct Elements<'a> {
    pub(super) array: Array<'a>,
    pub(super) indexes: std::ops::Range<usize>,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Datum<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Datum<'a>> {
        Some(self.array.get(self.indexes.next()?))
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Datum<'a>> {
        Some(self.array.get(self.indexes.nth(skipped)?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indexes.size_hint()
    }
}

impl DoubleEndedIterator for Elements<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        Some(self.array.get(self.indexes.next_back()?))
    }
}

impl ExactSizeIterator for Elements<'_> {}

/// A word that holds the size of the array of keys, that array, and the array of values.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    pub keys: Array<'a>,
    pub values: Array<'a>,
}

impl<'a> Map<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], key: &DataType, value: &DataType) -> Self {
        let (keys, values) = bytes[WORD..].split_at(u64::from_le_bytes(chunk(bytes, 0)) as usize);
        Self { keys: Array::new(keys, key), values: Array::new(values, value) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    #[inline]
    pub fn iter(&self) -> std::iter::Zip<Elements<'a>, Elements<'a>> {
        self.keys.iter().zip(self.values)
    }
}

/// A bitmap of NULLs, a word for each field, and then what the words point to.
#[derive(Clone, Copy)]
pub struct Struct<'a, 'f> {
    bytes: &'a [u8],
    fields: &'f [Field],
}

impl<'a, 'f> Struct<'a, 'f> {
    #[inline]
    pub fn new(bytes: &'a [u8], fields: &'f [Field]) -> Self {
        Self { bytes, fields }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Datum<'a> {
        let slot = Slot::of(&self.fields[index].data_type);
        if is_set(self.bytes, index) {
            Datum::Null
        } else {
            slot.read(self.bytes, null_bitmap_size(self.fields.len()) + index * WORD)
        }
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Datum<'a>> + Clone + use<'a, 'f> {
        let row = *self;
        (0..self.fields.len()).map(move |index| row.get(index))
    }
}
