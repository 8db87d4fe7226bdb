//! The values that a group collects: the address and length of a list that doubles in the worker's heap.

use sinter_core::memory::Arena;
use sinter_core::nested::array_in;
use sinter_core::{DataType, Datum, Format, Repr};
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{Comparison, Function};
use sinter_jit::{Bitwise, Frame, Int, Ptr};

use crate::pipeline::{INDEXES, state_pointer, word};
use crate::rows::{Field, Layout, WRITTEN_AHEAD};

const FEWEST_ITEMS: usize = 4;

#[derive(Clone)]
pub(super) struct List {
    offset: usize,
    /// At the start of an item. If the list is ordered, the row's ordinal follows it.
    item: Field,
    is_ordered: bool,
    data_type: DataType,
}

/// Has room for its length rounded up to a power of two.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Header {
    items: *mut u8,
    len: usize,
}

impl List {
    pub fn new(layout: &mut Layout, format: &Format, data_type: &DataType, is_ordered: bool) -> Self {
        let (offset, item) = (layout.reserve(size_of::<Header>()), Layout::default().add(&format.with_nullable(false)));
        Self { offset, item, is_ordered, data_type: data_type.clone() }
    }

    fn stride(&self) -> usize {
        self.item.format.cell().width + 8 * usize::from(self.is_ordered)
    }

    pub fn push(&self, e: &mut Emitter, row: Ptr, value: &Value, ordinal: Int) {
        let len = e.load_int(row, self.offset + 8, 8).assume(INDEXES);
        let lower_bits = e.bitwise(Bitwise::Subtract, len, 1);
        let lower_bits = e.bitwise(Bitwise::Or, lower_bits, FEWEST_ITEMS - 1);
        let common = e.bitwise(Bitwise::And, len, lower_bits);
        let (is_full, full, ready) = (e.compare(Comparison::Equal, common, 0), e.cold_label(), e.label());
        e.fork(is_full, full, ready);
        e.bind(full);
        self.extend(e, row, Ptr::NULL);
        e.bind(ready);
        let items = e.load_ptr(row, self.offset);
        let (item, longer) = (e.element(items, len, self.stride()), e.add(len, 1));
        self.item.store(e, item, &Value { is_null: sinter_jit::Bool::FALSE, ..value.clone() });
        let later = e.offset(item, WRITTEN_AHEAD);
        e.prefetch(later);
        if self.is_ordered {
            e.store_int(item, self.stride() - 8, 8, ordinal);
        }
        e.store_int(row, self.offset + 8, 8, longer);
    }

    pub fn merge(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        let other = e.offset(other, self.offset);
        self.extend(e, row, other);
    }

    fn extend(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        let (list, heap, frame) = (e.offset(row, self.offset), state_pointer(e, word::HEAP), e.frame());
        let arguments = [list.into(), other.into(), Int::from(self.stride()).into(), heap.into(), frame.into()];
        let status = e.call(extend as _, &arguments);
        let (failed, failure) = (e.compare(Comparison::Equal, status, 0), e.failure());
        e.jump_if(failed, failure);
    }

    pub fn result(&self, e: &mut Emitter, row: Ptr) -> Value {
        let (list, cell, stride, repr) = (self.clone(), self.item.format.cell(), self.stride(), self.data_type.repr());
        let to_array = Function::native("collected", move |arena, args| {
            let len = args[1].int() as usize;
            let bytes = if len == 0 {
                &[]
            } else {
                // SAFETY: the arguments are a header, whose items last as long as the query.
                unsafe { std::slice::from_raw_parts(args[0].int() as *const u8, len * stride) }
            };
            // SAFETY: so do the bytes that the items view.
            let read = |item: &[u8]| unsafe { list.item.format.read_in(cell, item, repr) };
            let ordinal = |item: &[u8]| item.last_chunk().copied().map(u64::from_le_bytes);
            if !list.is_ordered || bytes.chunks_exact(stride).is_sorted_by_key(ordinal) {
                return Ok(Datum::Bytes(array_in(arena, &list.data_type, bytes.chunks_exact(stride).map(read))));
            }
            let mut items: Vec<_> = bytes.chunks_exact(stride).collect();
            items.sort_by_key(|item| ordinal(item));
            Ok(Datum::Bytes(array_in(arena, &list.data_type, items.iter().copied().map(read))))
        });
        let header = [0, 8].map(|word| (Value::from(e.load_int(row, self.offset + word, 8)), Repr::Int));
        e.call_native(&to_array.total(), &header, &DataType::array(self.data_type.clone(), false))
    }
}

/// Appends the items of `other`, or without it makes room for one more.
extern "C" fn extend(
    list: &mut Header,
    other: Option<&Header>,
    stride: usize,
    heap: &mut Arena,
    frame: &mut Frame,
) -> i64 {
    let room_for = |len: usize| if len == 0 { 0 } else { len.next_power_of_two().max(FEWEST_ITEMS) };
    let wanted = room_for(list.len + other.map_or(1, |other| other.len));
    if wanted > room_for(list.len) {
        let Some(larger) = frame.guard(|| heap.allocate(wanted * stride)) else { return 0 };
        if list.len > 0 {
            // SAFETY: the new items have room for the old.
            unsafe { larger.as_ptr().copy_from_nonoverlapping(list.items, list.len * stride) };
        }
        list.items = larger.as_ptr();
    }
    if let Some(other) = other.filter(|other| other.len > 0) {
        // SAFETY: there is room for both lists, and they are apart.
        unsafe { list.items.add(list.len * stride).copy_from_nonoverlapping(other.items, other.len * stride) };
        list.len += other.len;
    }
    1
}
