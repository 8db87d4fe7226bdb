//! Generated code that reads nested values. None of the values may be NULL.

use sinter_core::nested::{Array, Slot, Struct, null_bitmap_size, read_wide_decimal};
use sinter_core::{DataType, Datum, Field, Range, Repr};
use sinter_jit::{Bitwise, Bool, Int, Ptr};

use crate::Function;
use crate::emit::{Bytes, Emitter, Value};

const WORD: usize = 8;

impl Emitter {
    pub fn array_len(&mut self, array: Bytes) -> Int {
        match self.known_bytes(&array.into()) {
            // Code that no row reaches may be given what stands for NULL.
            Some([]) => 0.into(),
            Some(known) => Array::new(known, &DataType::Null).len().into(),
            None => self.load_int(array.address, 0, WORD).assume(Bytes::LENGTHS),
        }
    }

    /// `index` must be within the array.
    pub fn array_element(&mut self, array: Bytes, index: Int, element: &DataType) -> Value {
        if let (Some(known), Some(index)) =
            (self.known_bytes(&array.into()).filter(|known| !known.is_empty()), index.known())
        {
            let known = Array::new(known, element);
            let value = known.iter().nth(index as usize).unwrap_or(Datum::Null).to_scalar();
            return self.constant(&value, element.repr());
        }
        let slots = self.array_slots(array);
        self.element_among(array, slots, index, element)
    }

    /// A word before the array's first slot.
    pub(super) fn array_slots(&mut self, array: Bytes) -> Ptr {
        let len = self.array_len(array);
        let rounded = self.add(len, 63);
        let bitmap_words = self.bitwise(Bitwise::ShiftRight, rounded, 6);
        self.element(array.address, bitmap_words, WORD)
    }

    /// As [`Self::array_element`], for a loop that has found the array's [slots](Self::array_slots) already.
    pub(super) fn element_among(&mut self, array: Bytes, slots: Ptr, index: Int, element: &DataType) -> Value {
        let slot = self.element(slots, index, Slot::of(element).width());
        let is_null = self.bit(array.address, WORD, index);
        self.load_slot(array, slot, WORD, element, is_null)
    }

    /// NULL unless `is_inside` holds.
    pub(super) fn element_if(&mut self, is_inside: Bool, array: Bytes, index: Int, element: &DataType) -> Value {
        if is_inside.known() == Some(false) {
            return Value::null(element.repr());
        }
        self.if_present(is_inside, |e| e.array_element(array, index.assume(Bytes::LENGTHS), element))
    }

    pub fn struct_field(&mut self, row: Bytes, fields: &[Field], index: usize) -> Value {
        let data_type = &fields[index].data_type;
        if let Some(known) = self.known_bytes(&row.into()).filter(|known| !known.is_empty()) {
            let value = Struct::new(known, fields).get(index).to_scalar();
            return self.constant(&value, data_type.repr());
        }
        let is_null = self.bit(row.address, 0, index.into());
        self.load_slot(row, row.address, null_bitmap_size(fields.len()) + index * WORD, data_type, is_null)
    }

    /// The arrays of keys and of values.
    pub fn map_arrays(&mut self, map: Bytes) -> [Bytes; 2] {
        // The size of the keys lies where an array's length does.
        let keys_size = self.array_len(map);
        let values_start = self.add(keys_size, WORD);
        let values_size = self.subtract(map.len, values_start);
        [self.part(map, WORD.into(), keys_size), self.part(map, values_start, values_size)]
    }

    fn part(&mut self, whole: Bytes, start: Int, len: Int) -> Bytes {
        Bytes { address: self.offset(whole.address, start), len: len.assume(Bytes::LENGTHS), stable: whole.stable }
    }

    fn bit(&mut self, base: Ptr, offset: usize, index: Int) -> Bool {
        let word_index = self.bitwise(Bitwise::ShiftRight, index, 6);
        let address = self.element(base, word_index, WORD);
        let (word, position) = (self.load_int(address, offset, WORD), self.bitwise(Bitwise::And, index, 63));
        let shifted = self.bitwise(Bitwise::ShiftRightUnsigned, word, position);
        self.bitwise(Bitwise::And, shifted, 1).assume(Range::new(0, 1)).as_bool()
    }

    fn load_slot(&mut self, whole: Bytes, base: Ptr, offset: usize, data_type: &DataType, is_null: Bool) -> Value {
        let slot = Slot::of(data_type);
        let value: Value = match (slot, data_type.range()) {
            _ if *data_type == DataType::Null => return Value::null(Repr::Int),
            (Slot::Float | Slot::Double, _) => self.load_float(base, offset, slot.width()).into(),
            (Slot::Wide, _) | (_, None) => {
                let (len, start) = (self.load_unsigned(base, offset, 4), self.load_unsigned(base, offset + 4, 4));
                self.part(whole, start, len).into()
            }
            (_, Some(range)) => self.load_int(base, offset, slot.width()).assume(range).into(),
        };
        if slot != Slot::Wide {
            return value.or_null(is_null);
        }
        let read = Function::native("decimal", |_, args| Ok(Datum::Decimal(read_wide_decimal(args[0].bytes()))));
        self.call_native(&read.total(), &[(value.or_null(is_null), Repr::Bytes)], data_type)
    }
}
