//! Builds a batch of nested values from its columns, as Parquet and Arrow hold them.
//!
//! Sizes go up from the leaves, and then places go down to them, so each byte is written once.

use std::ops::Range;

use super::write::{RESERVED, array_head, pointer};
use super::{Slot, WORD, decimal_size, null_bitmap_size};
use crate::memory::Arena;
use crate::{DataType, Datum, Result, View, bail, copy_short, with_stack};

/// The place of a value that is NULL, or part of one that nobody wants.
const NOWHERE: usize = usize::MAX;
const LARGEST_VALUE: usize = i32::MAX as usize;

/// All of a batch's values at one level of a nested type.
pub struct Level<'a> {
    slot: Slot,
    nulls: Vec<bool>,
    has_null: bool,
    /// Of what each slot points to, if the slots point.
    sizes: Vec<usize>,
    content: Content<'a>,
}

enum Content<'a> {
    /// The slots themselves.
    Words(Vec<u64>),
    Decimals(Vec<i128>),
    Bytes(Vec<&'a [u8]>),
    /// Where each array starts among the elements, and where the last one ends.
    Arrays(Vec<usize>, Box<Level<'a>>),
    Maps(Box<[Level<'a>; 2]>),
    Structs(Vec<Level<'a>>),
}

/// One item for each of `nulls`: the next of `present`, or a blank.
#[inline(always)]
fn spread<T: Default>(nulls: &[bool], mut present: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    if present.len() == nulls.len() {
        return present.collect();
    }
    let mut all = Vec::with_capacity(nulls.len());
    for is_null in nulls {
        all.push(if *is_null { None } else { present.next() }.unwrap_or_default());
    }
    all
}

impl<'a> Level<'a> {
    fn new(slot: Slot, nulls: Vec<bool>, sizes: Vec<usize>, content: Content<'a>) -> Self {
        Self { slot, has_null: nulls.iter().fold(false, |any, is_null| any | is_null), nulls, sizes, content }
    }

    /// `present` has a value for each of `nulls` that is false.
    #[inline(always)]
    pub fn of_values(
        data_type: &DataType,
        nulls: Vec<bool>,
        present: impl ExactSizeIterator<Item = Datum<'a>>,
    ) -> Self {
        macro_rules! words {
            ($slot:expr) => {{
                let word = |value| {
                    let mut word = [0; WORD];
                    $slot.write(&mut word, 0, 0, value);
                    u64::from_le_bytes(word)
                };
                (Vec::new(), Content::Words(spread(&nulls, present.map(word))))
            }};
        }
        let slot = Slot::of(data_type);
        let (sizes, content) = match slot {
            Slot::Wide => {
                let values = spread(&nulls, present.map(Datum::exact));
                let size = |(value, is_null): (&i128, &bool)| if *is_null { 0 } else { decimal_size(*value) };
                (values.iter().zip(&nulls).map(size).collect(), Content::Decimals(values))
            }
            Slot::Interval | Slot::Bytes => {
                let values = spread(&nulls, present.map(Datum::bytes));
                (values.iter().map(|value| value.len()).collect(), Content::Bytes(values))
            }
            Slot::Int => words!(Slot::Int),
            Slot::Long => words!(Slot::Long),
            Slot::Double => words!(Slot::Double),
            other => words!(other),
        };
        Self::new(slot, nulls, sizes, content)
    }

    /// `offsets` ascend, and are one more than `nulls`. `None` unless they end with the elements.
    pub fn of_arrays(nulls: Vec<bool>, offsets: Vec<usize>, elements: Self) -> Option<Self> {
        (offsets.get(nulls.len()) == Some(&elements.nulls.len())).then_some(())?;
        let size = |(ends, is_null): (&[usize], &bool)| {
            let tails = elements.sizes.get(ends[0]..ends[1]).unwrap_or_default().iter();
            let tails: usize = tails.map(|size| size.next_multiple_of(WORD)).sum();
            if *is_null { 0 } else { array_head(ends[1] - ends[0], elements.slot) + tails }
        };
        let sizes = offsets.windows(2).zip(&nulls).map(size).collect();
        Some(Self::new(Slot::Bytes, nulls, sizes, Content::Arrays(offsets, elements.into())))
    }

    /// As [`Self::of_arrays`].
    pub fn of_maps(nulls: Vec<bool>, offsets: Vec<usize>, keys: Self, values: Self) -> Option<Self> {
        let keys = Self::of_arrays(nulls.clone(), offsets.clone(), keys)?;
        let values = Self::of_arrays(nulls.clone(), offsets, values)?;
        let size = |row: usize| if nulls[row] { 0 } else { WORD + keys.sizes[row] + values.sizes[row] };
        let sizes = (0..nulls.len()).map(size).collect();
        Some(Self::new(Slot::Bytes, nulls, sizes, Content::Maps([keys, values].into())))
    }

    /// `None` unless each field has a value for each of `nulls`.
    pub fn of_structs(nulls: Vec<bool>, fields: Vec<Self>) -> Option<Self> {
        fields.iter().all(|field| field.nulls.len() == nulls.len()).then_some(())?;
        let mut sizes = vec![null_bitmap_size(fields.len()) + WORD * fields.len(); nulls.len()];
        for field in &fields {
            sizes.iter_mut().zip(&field.sizes).for_each(|(size, own)| *size += field.room_in_struct(*own));
        }
        sizes.iter_mut().zip(&nulls).for_each(|(size, is_null)| *size *= usize::from(!is_null));
        Some(Self::new(Slot::Bytes, nulls, sizes, Content::Structs(fields)))
    }

    pub fn has_null(&self) -> bool {
        self.has_null
    }

    #[inline]
    fn room_in_struct(&self, size: usize) -> usize {
        if self.slot.is_reserved() { RESERVED } else { size.next_multiple_of(WORD) }
    }

    /// Builds the nested values of `rows` in `arena`, and gives each to `deliver`.
    pub fn assemble(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        arena: &mut Arena,
        mut deliver: impl FnMut(usize, View),
    ) -> Result<()> {
        let (mut places, mut total) = (vec![NOWHERE; self.nulls.len()], 0);
        for row in rows.clone().filter(|row| !self.nulls[*row]) {
            if self.sizes[row] > LARGEST_VALUE {
                bail!("EXCEED_LIMIT_LENGTH", "One row's nested value is over the limit of 2 GiB.");
            }
            (places[row], total) = (total, total + self.sizes[row]);
        }
        let out = arena.zeroed(total)?;
        self.write(out, &places);
        for row in rows {
            deliver(row, if self.nulls[row] { View::NULL } else { View::of(&out[places[row]..][..self.sizes[row]]) });
        }
        Ok(())
    }

    /// Writes what each slot points to at its place in `out`, which holds zeros.
    fn write(&self, out: &mut [u8], places: &[usize]) {
        let placed = places.iter().copied().enumerate().filter(|(_, place)| *place != NOWHERE);
        with_stack(|| match &self.content {
            Content::Words(_) => {}
            Content::Decimals(values) => placed.for_each(|(row, place)| {
                out[place..][..self.sizes[row]].copy_from_slice(&values[row].to_be_bytes()[16 - self.sizes[row]..])
            }),
            Content::Bytes(values) => {
                placed.for_each(|(row, place)| copy_short(values[row], &mut out[place..][..values[row].len()]))
            }
            Content::Arrays(offsets, elements) => {
                let mut inner = vec![NOWHERE; elements.sizes.len()];
                placed.for_each(|(row, place)| {
                    elements.fill_array(out, place, offsets[row]..offsets[row + 1], &mut inner)
                });
                elements.write(out, &inner);
            }
            Content::Maps(arrays) => {
                let (mut keys, mut values) = (places.to_vec(), places.to_vec());
                for (row, place) in placed {
                    put(out, place, (arrays[0].sizes[row] as u64).to_le_bytes());
                    (keys[row], values[row]) = (place + WORD, place + WORD + arrays[0].sizes[row]);
                }
                arrays.iter().zip([keys, values]).for_each(|(arrays, places)| arrays.write(out, &places));
            }
            Content::Structs(fields) => {
                let slots = null_bitmap_size(fields.len());
                let mut tails = vec![slots + WORD * fields.len(); places.len()];
                for (index, field) in fields.iter().enumerate() {
                    field.fill_field(out, placed.clone(), (index, slots + WORD * index), &mut tails);
                }
            }
        })
    }

    /// Writes the head of the array of these `elements`, and notes their own `places`.
    #[inline(always)]
    fn fill_array(&self, out: &mut [u8], place: usize, elements: Range<usize>, places: &mut [usize]) {
        #[inline(always)]
        fn narrowed<const N: usize>(slots: &mut [u8], words: &[u64]) {
            for (slot, word) in slots.as_chunks_mut::<N>().0.iter_mut().zip(words) {
                slot.copy_from_slice(&word.to_le_bytes()[..N]);
            }
        }
        let mut tail = array_head(elements.len(), self.slot);
        let (head, slots) = out[place..][..tail].split_at_mut(WORD + null_bitmap_size(elements.len()));
        put(head, 0, (elements.len() as u64).to_le_bytes());
        if self.has_null {
            for (index, is_null) in self.nulls[elements.clone()].iter().enumerate() {
                head[WORD + index / 8] |= u8::from(*is_null) << (index % 8);
            }
        }
        match (&self.content, self.slot.width()) {
            (Content::Words(words), 1) => narrowed::<1>(slots, &words[elements]),
            (Content::Words(words), 2) => narrowed::<2>(slots, &words[elements]),
            (Content::Words(words), 4) => narrowed::<4>(slots, &words[elements]),
            (Content::Words(words), _) => narrowed::<8>(slots, &words[elements]),
            _ => {
                for (slot, element) in slots.as_chunks_mut().0.iter_mut().zip(elements) {
                    if !self.nulls[element] {
                        (*slot, places[element]) = (pointer(tail, self.sizes[element]), place + tail);
                        tail += self.sizes[element].next_multiple_of(WORD);
                    }
                }
            }
        }
    }

    /// Writes this level as the field `index` of `structs`, whose slot is at `slot`. Each struct's tail moves on.
    fn fill_field(
        &self,
        out: &mut [u8],
        structs: impl Iterator<Item = (usize, usize)> + Clone,
        (index, slot): (usize, usize),
        tails: &mut [usize],
    ) {
        if self.has_null {
            structs.clone().for_each(|(row, place)| out[place + index / 8] |= u8::from(self.nulls[row]) << (index % 8));
        }
        if let Content::Words(words) = &self.content {
            return structs.for_each(|(row, place)| put(out, place + slot, words[row].to_le_bytes()));
        }
        let mut places = vec![NOWHERE; tails.len()];
        for (row, place) in structs {
            if !self.nulls[row] {
                places[row] = place + tails[row];
                put(out, place + slot, pointer(tails[row], self.sizes[row]));
            } else if self.slot.is_reserved() {
                put(out, place + slot, self.slot.null_pointer(tails[row]));
            }
            tails[row] += self.room_in_struct(self.sizes[row]);
        }
        self.write(out, &places);
    }
}

#[inline(always)]
fn put(out: &mut [u8], at: usize, word: [u8; WORD]) {
    out[at..at + WORD].copy_from_slice(&word);
}
