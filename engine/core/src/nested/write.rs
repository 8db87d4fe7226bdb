//! Builders. Each measures its values and then fills zeroed bytes, so it goes over its input twice.
//!
//! Offsets have 32 bits: callers refuse a value of 2 GiB or more.

use bumpalo::Bump;

use super::{Elements, Slot, WORD, null_bitmap_size};
use crate::{DataType, Datum, Field, copy_short};

/// What a struct sets aside for a long decimal or an interval, even a NULL one.
pub(super) const RESERVED: usize = 16;
const SHORT_STRUCT: usize = 64;

/// The length of Java's `BigInteger.toByteArray`.
pub fn decimal_size(value: i128) -> usize {
    (128 - (value ^ value >> 127).leading_zeros()) as usize / 8 + 1
}

impl Slot {
    #[inline]
    pub(super) fn is_reserved(self) -> bool {
        matches!(self, Self::Wide | Self::Interval)
    }

    /// What a struct's slot holds for NULL, if the struct has set room aside at `tail`.
    #[inline]
    pub(super) fn null_pointer(self, tail: usize) -> [u8; WORD] {
        pointer(tail, if self == Self::Wide { 0 } else { RESERVED })
    }

    #[inline]
    pub(super) fn points_away(self) -> bool {
        self.is_reserved() || self == Self::Bytes
    }

    #[inline]
    fn tail_size(self, value: Datum<'_>) -> usize {
        match value {
            Datum::Bytes(bytes) => bytes.len().next_multiple_of(WORD),
            Datum::Decimal(value) if self == Self::Wide => decimal_size(value).next_multiple_of(WORD),
            _ => 0,
        }
    }

    #[inline]
    fn field_tail_size(self, value: Datum<'_>) -> usize {
        if self.is_reserved() { RESERVED } else { self.tail_size(value) }
    }

    /// Fills the slot `at`, and puts what it points to at `tail`.
    #[inline(always)]
    pub(super) fn write(self, out: &mut [u8], at: usize, tail: usize, value: Datum<'_>) {
        let mut put = |at: usize, bytes: &[u8]| out[at..at + bytes.len()].copy_from_slice(bytes);
        match self {
            Self::Byte => put(at, &[value.int() as u8]),
            Self::Short => put(at, &(value.int() as i16).to_le_bytes()),
            Self::Int => put(at, &(value.int() as i32).to_le_bytes()),
            Self::Long | Self::Compact => put(at, &(value.exact() as i64).to_le_bytes()),
            Self::Float if value.float().is_nan() => put(at, &f32::NAN.to_le_bytes()),
            Self::Float => put(at, &(value.float() as f32).to_le_bytes()),
            Self::Double if value.float().is_nan() => put(at, &f64::NAN.to_le_bytes()),
            Self::Double => put(at, &value.float().to_le_bytes()),
            Self::Wide => {
                let size = decimal_size(value.exact());
                put(at, &pointer(tail, size));
                put(tail, &value.exact().to_be_bytes()[16 - size..]);
            }
            Self::Interval | Self::Bytes => {
                put(at, &pointer(tail, value.bytes().len()));
                copy_short(value.bytes(), &mut out[tail..][..value.bytes().len()]);
            }
        }
    }
}

/// The size of an array without what its slots point to.
#[inline]
pub(super) fn array_head(len: usize, slot: Slot) -> usize {
    WORD + null_bitmap_size(len) + (len * slot.width()).next_multiple_of(WORD)
}

#[inline]
pub(super) fn pointer(offset: usize, size: usize) -> [u8; WORD] {
    ((offset as u64) << 32 | size as u64).to_le_bytes()
}

struct MeasuredArray<I> {
    slot: Slot,
    elements: I,
    len: usize,
    tail: usize,
    size: usize,
}

impl<'v, I: Iterator<Item = Datum<'v>> + Clone> MeasuredArray<I> {
    #[inline]
    fn new(element: &DataType, elements: I) -> Self {
        let slot = Slot::of(element);
        let (len, tails) = match elements.size_hint() {
            (low, Some(high)) if low == high && !slot.points_away() => (low, 0),
            _ => elements.clone().fold((0, 0), |(len, tails), value| (len + 1, tails + slot.tail_size(value))),
        };
        let tail = array_head(len, slot);
        Self { slot, elements, len, tail, size: tail + tails }
    }

    #[inline]
    fn fill(self, out: &mut [u8]) {
        out[..WORD].copy_from_slice(&(self.len as u64).to_le_bytes());
        // The commonest slots each get a loop that asks nothing of the type.
        match self.slot {
            Slot::Int => self.fill_as(Slot::Int, out),
            Slot::Long => self.fill_as(Slot::Long, out),
            Slot::Double => self.fill_as(Slot::Double, out),
            Slot::Bytes => self.fill_as(Slot::Bytes, out),
            other => self.fill_as(other, out),
        }
    }

    #[inline(always)]
    fn fill_as(self, slot: Slot, out: &mut [u8]) {
        let (slots, mut tail) = (WORD + null_bitmap_size(self.len), self.tail);
        for (index, value) in self.elements.enumerate() {
            if value.is_null() {
                out[WORD + index / 8] |= 1 << (index % 8);
            } else {
                slot.write(out, slots + index * slot.width(), tail, value);
                tail += slot.tail_size(value);
            }
        }
    }
}

fn extend_zeroed(out: &mut Vec<u8>, size: usize) -> &mut [u8] {
    let start = out.len();
    out.resize(start + size, 0);
    &mut out[start..]
}

pub fn array_in<'a, 'v>(
    arena: &'a Bump,
    element: &DataType,
    elements: impl IntoIterator<Item = Datum<'v>, IntoIter: Clone>,
) -> &'a [u8] {
    let array = MeasuredArray::new(element, elements.into_iter());
    let out = arena.alloc_slice_fill_copy(array.size, 0);
    array.fill(out);
    out
}

/// An array of runs of the elements of other arrays.
#[inline]
pub fn splice_in<'a, 'v>(
    arena: &'a Bump,
    element: &DataType,
    runs: impl Iterator<Item = Elements<'v>> + Clone,
) -> &'a [u8] {
    if runs.clone().any(|run| run.array.plain_slots().is_none()) {
        return array_in(arena, element, runs.flatten());
    }
    let len = runs.clone().map(|run| run.len()).sum();
    let mut at = WORD + null_bitmap_size(len);
    let out = arena.alloc_slice_fill_copy(array_head(len, Slot::of(element)), 0);
    out[..WORD].copy_from_slice(&(len as u64).to_le_bytes());
    for Elements { array, indexes } in runs.filter(|run| run.len() > 0) {
        let (width, slots) = array.plain_slots().unwrap_or_default();
        out[at..][..indexes.len() * width].copy_from_slice(&slots[indexes.start * width..indexes.end * width]);
        at += indexes.len() * width;
    }
    out
}

/// Appends an array to `out`.
pub fn write_array<'v>(
    out: &mut Vec<u8>,
    element: &DataType,
    elements: impl IntoIterator<Item = Datum<'v>, IntoIter: Clone>,
) {
    let array = MeasuredArray::new(element, elements.into_iter());
    let out = extend_zeroed(out, array.size);
    array.fill(out);
}

/// The keys must be as many as the values. They are not checked for NULLs or duplicates.
pub fn map_in<'a, 'v>(
    arena: &'a Bump,
    key: &DataType,
    keys: impl IntoIterator<Item = Datum<'v>, IntoIter: Clone>,
    value: &DataType,
    values: impl IntoIterator<Item = Datum<'v>, IntoIter: Clone>,
) -> &'a [u8] {
    let (keys, values) = (MeasuredArray::new(key, keys.into_iter()), MeasuredArray::new(value, values.into_iter()));
    let (middle, out) = (WORD + keys.size, arena.alloc_slice_fill_copy(WORD + keys.size + values.size, 0));
    out[..WORD].copy_from_slice(&(keys.size as u64).to_le_bytes());
    keys.fill(&mut out[WORD..middle]);
    values.fill(&mut out[middle..]);
    out
}

/// A map of two arrays of one length that are already built.
pub fn map_of_arrays_in<'a>(arena: &'a Bump, keys: &[u8], values: &[u8]) -> &'a [u8] {
    let (middle, out) = (WORD + keys.len(), arena.alloc_slice_fill_copy(WORD + keys.len() + values.len(), 0));
    out[..WORD].copy_from_slice(&(keys.len() as u64).to_le_bytes());
    out[WORD..middle].copy_from_slice(keys);
    out[middle..].copy_from_slice(values);
    out
}

#[inline(always)]
fn struct_size(fields: &[Field], values: &[Datum<'_>]) -> usize {
    assert_eq!(fields.len(), values.len(), "a value for each field");
    let sizes = fields.iter().zip(values).map(|(field, value)| Slot::of(&field.data_type).field_tail_size(*value));
    null_bitmap_size(fields.len()) + fields.len() * WORD + sizes.sum::<usize>()
}

#[inline(always)]
fn fill_struct(out: &mut [u8], fields: &[Field], values: &[Datum<'_>]) {
    let slots = null_bitmap_size(fields.len());
    let mut tail = slots + fields.len() * WORD;
    for (index, (field, value)) in fields.iter().zip(values).enumerate() {
        let (slot, at) = (Slot::of(&field.data_type), slots + index * WORD);
        if value.is_null() {
            out[index / 8] |= 1 << (index % 8);
            if slot.is_reserved() {
                out[at..at + WORD].copy_from_slice(&slot.null_pointer(tail));
            }
        } else {
            slot.write(out, at, tail, *value);
        }
        tail += slot.field_tail_size(*value);
    }
}

#[inline(always)]
pub fn struct_in<'a>(arena: &'a Bump, fields: &[Field], values: &[Datum<'_>]) -> &'a [u8] {
    let size = struct_size(fields, values);
    // Zeroing a fixed length needs no call.
    let out = if size <= SHORT_STRUCT {
        &mut arena.alloc([0; SHORT_STRUCT])[..size]
    } else {
        arena.alloc_slice_fill_copy(size, 0)
    };
    fill_struct(out, fields, values);
    out
}

/// Appends a struct to `out`. It is also an UnsafeRow of these fields.
pub fn write_struct(out: &mut Vec<u8>, fields: &[Field], values: &[Datum<'_>]) {
    fill_struct(extend_zeroed(out, struct_size(fields, values)), fields, values);
}
