//! Generated code that writes arrays of numbers.

use sinter_core::nested::{Slot, null_bitmap_size};
use sinter_core::{DataType, Error};
use sinter_jit::{Bitwise, Bool, Comparison, Frame, Int, Ptr, Var};

use crate::emit::{Bytes, Data, Emitter, Value};

const WORD: usize = 8;

/// An array in the batch's arena, with room for a known number of elements.
pub(super) struct ArrayWriter {
    array: Ptr,
    slots: Ptr,
    count: Var<Int>,
    width: usize,
}

fn size_of_array(count: usize, width: usize) -> usize {
    WORD + null_bitmap_size(count) + (count * width).next_multiple_of(WORD)
}

/// `size` bytes of zeros aligned for any value, or null with the error in the frame.
extern "C" fn allocate(frame: &mut Frame, size: usize) -> *mut u8 {
    let room =
        (size <= i32::MAX as usize).then(|| frame.arena.try_alloc_slice_fill_copy(size.div_ceil(16), 0u128).ok());
    let address = room.flatten().map_or(std::ptr::null_mut(), |room| room.as_mut_ptr().cast::<u8>());
    if address.is_null() {
        frame.error =
            Some(Error::new("UNABLE_TO_ACQUIRE_MEMORY", format!("There is no room for an array of {size} bytes.")));
    }
    address
}

/// Moves the elements of an array that came out shorter than its room up to the end of its own bitmap.
unsafe extern "C" fn close_gap(array: *mut u8, slots: *const u8, count: usize, width: usize) {
    let start = WORD + null_bitmap_size(count);
    // SAFETY: both runs lie within the array's room.
    unsafe { array.add(start).copy_from(slots, size_of_array(count, width) - start) };
}

impl Emitter {
    /// Zeros that last as long as the batch.
    pub(super) fn allocate(&mut self, size: Int) -> Ptr {
        let (frame, failure) = (self.frame(), self.failure());
        let address = self.call(allocate as _, &[frame.into(), size.into()]);
        let room = self.pointer(address);
        let is_missing = self.is_null_pointer(room);
        self.jump_if(is_missing, failure);
        room
    }

    /// Where the slots of an array of `count` elements start, and where they end.
    fn extent(&mut self, count: Int, width: usize) -> (Int, Int) {
        let [header, slots] = [(1, 127, 6), (width, WORD - 1, 3)].map(|(factor, addend, shift)| {
            let scaled = self.multiply(count, factor);
            let rounded = self.add(scaled, addend);
            let words = self.bitwise(Bitwise::ShiftRight, rounded, shift);
            self.multiply(words, WORD)
        });
        (header, self.add(header, slots))
    }
}

impl ArrayWriter {
    pub fn takes(element: &DataType) -> bool {
        !matches!(Slot::of(element), Slot::Wide | Slot::Interval | Slot::Bytes)
    }

    pub fn new(e: &mut Emitter, element: &DataType, most: Int) -> Self {
        let width = Slot::of(element).width();
        let (header, size) = e.extent(most, width);
        let array = e.allocate(size);
        Self { array, slots: e.offset(array, header), count: e.int_variable(Bytes::LENGTHS, 0), width }
    }

    /// Appends `value` where `is_kept` holds. Elsewhere it writes zeros in the next slot, which saves a branch.
    pub fn push(&self, e: &mut Emitter, value: &Value, is_kept: Bool) {
        let (count, is_stored) = (e.get(self.count), e.and_not(is_kept, value.is_null));
        let slot = e.element(self.slots, count, self.width);
        if let Data::Float(number) = value.data {
            let is_nan = e.is_nan(number);
            let number = e.select(is_nan, f64::NAN.into(), number);
            let bits = e.float_to_bits(number);
            let bits = e.select(is_stored, bits, 0.into());
            let number = e.bits_to_float(bits);
            e.store_float(slot, 0, self.width, number);
        } else {
            let number = e.select(is_stored, value.int(), 0.into());
            e.store_int(slot, 0, self.width, number);
        }
        let is_marked = e.and(is_kept, value.is_null);
        e.when(is_marked, |b| {
            let (byte, place) = (b.bitwise(Bitwise::ShiftRight, count, 3), b.bitwise(Bitwise::And, count, 7));
            let (address, bit) = (b.offset(self.array, byte), b.bitwise(Bitwise::ShiftLeft, 1, place));
            let marks = b.load_unsigned(address, WORD, 1);
            let marks = b.bitwise(Bitwise::Or, marks, bit);
            b.store_int(address, WORD, 1, marks);
        });
        let count = e.add(count, is_kept.as_int());
        e.set(self.count, count.assume(Bytes::LENGTHS));
    }

    pub fn finish(self, e: &mut Emitter) -> Value {
        let count = e.get(self.count);
        e.store_int(self.array, 0, WORD, count);
        let (header, size) = e.extent(count, self.width);
        let wanted = e.offset(self.array, header);
        let (has_gap, has_any) =
            (e.compare_pointers(Comparison::NotEqual, wanted, self.slots), e.compare(Comparison::Greater, count, 0));
        let must_move = e.and(has_gap, has_any);
        e.rarely(must_move, |b| {
            b.call(close_gap as _, &[self.array.into(), self.slots.into(), count.into(), Int::from(self.width).into()]);
        });
        Bytes { address: self.array, len: size.assume(Bytes::LENGTHS), stable: false }.into()
    }
}
