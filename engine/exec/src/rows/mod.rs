//! Binary rows: how they are laid out, stored and read again.

mod key;
mod segments;
mod store;

use sinter_core::memory::Arena;
use sinter_core::{Domain, Format, View};
use sinter_functions::Attribute;
use sinter_functions::emit::{Bytes, Data, Emitter, Value, covering_words};
use sinter_jit::{Bool, Frame, Ptr};

use crate::pipeline::{state_pointer, word};
pub(crate) use key::{
    CHUNK, CONTINUES, GOLDEN, Order, Piece, ROOT_THREE, ROOT_TWO, chunk_word, key_word, ordered_word, pieces, span,
    text_word, unpack, value_of,
};
pub(crate) use segments::{Keyed, Segment, WRITTEN_AHEAD, copy_row, cut, row_count};
pub(crate) use sinter_core::prefetch;
pub(crate) use store::RowStore;

/// Places cells end to end, with no padding.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    pub size: usize,
}

#[derive(Clone)]
pub(crate) struct Field {
    pub format: Format,
    pub offset: usize,
}

impl Layout {
    pub fn reserve(&mut self, bytes: usize) -> usize {
        self.size += bytes;
        self.size - bytes
    }

    pub fn add(&mut self, format: &Format) -> Field {
        Field { format: format.clone(), offset: self.reserve(format.cell().width) }
    }

    pub fn add_all(&mut self, formats: &[Format]) -> Vec<Field> {
        formats.iter().map(|format| self.add(format)).collect()
    }

    /// The distance between rows, which is never zero.
    pub fn stride(&self) -> usize {
        self.size.max(1)
    }
}

impl Field {
    pub fn load(&self, e: &mut Emitter, row: Ptr) -> Value {
        e.load_cell(&self.format, row, self.offset)
    }

    pub fn is_view(&self) -> bool {
        matches!(self.format.domain, Domain::Bytes { .. })
    }

    /// Asks for the first and last of the bytes that the field views, if it views any.
    pub fn prefetch_bytes(&self, e: &mut Emitter, row: Ptr) {
        if self.is_view() {
            let bytes = self.load(e, row).bytes();
            let end = e.offset(bytes.address, bytes.len);
            [bytes.address, end].into_iter().for_each(|address| e.prefetch(address));
        }
    }

    /// Copies bytes that would not outlive the batch.
    pub fn store(&self, e: &mut Emitter, row: Ptr, value: &Value) {
        let heap = state_pointer(e, word::HEAP);
        let value = retained(e, heap, value);
        e.store_cell(&self.format, row, self.offset, &value);
    }
}

pub(crate) fn store_all(e: &mut Emitter, fields: &[Field], row: Ptr, values: &[Value]) {
    fields.iter().zip(values).for_each(|(field, value)| field.store(e, row, value));
}

/// Makes `columns` read `fields` of `row` when they are needed. Where `absent` holds they are NULL.
pub(crate) fn bind_all(e: &mut Emitter, columns: &[Attribute], fields: &[Field], row: Ptr, absent: Bool) {
    for (column, field) in columns.iter().zip(fields.iter().cloned()) {
        e.bind_load(column.id, move |e| {
            let value = field.load(e, row);
            Value { is_null: e.or(value.is_null, absent), ..value }
        });
    }
}

pub(crate) fn bind_nulls(e: &mut Emitter, columns: &[Attribute]) {
    columns.iter().for_each(|column| e.bind_value(column.id, Value::null(column.data_type.repr())));
}

pub(crate) fn emit_zeros(e: &mut Emitter, row: Ptr, start: usize, size: usize) {
    covering_words(size).for_each(|(offset, width)| e.store_int(row, start + offset, width, 0));
}

/// Asks for both ends of a row, which may lie in two lines of the cache.
pub(crate) fn emit_prefetch(e: &mut Emitter, row: Ptr, size: usize) {
    e.prefetch(row);
    if size > 8 {
        let last = e.offset(row, size - 1);
        e.prefetch(last);
    }
}

pub(crate) fn emit_copy(e: &mut Emitter, from: Ptr, to: Ptr, size: usize) {
    for (offset, width) in covering_words(size) {
        let word = e.load_int(from, offset, width);
        e.store_int(to, offset, width, word);
    }
}

/// The same value, with its bytes copied into the arena at `heap` unless they are stable.
pub(crate) fn retained(e: &mut Emitter, heap: Ptr, value: &Value) -> Value {
    let Data::Bytes(bytes @ Bytes { stable: false, .. }) = value.data else { return value.clone() };
    let (len, frame, failure) = (e.select(value.is_null, 0.into(), bytes.len), e.frame(), e.failure());
    let copy = e.call(copy_bytes as _, &[heap.into(), bytes.address.into(), len.into(), frame.into()]);
    let address = e.pointer(copy);
    let failed = e.is_null_pointer(address);
    e.jump_if(failed, failure);
    Value { data: Data::Bytes(Bytes { address, stable: true, ..bytes }), is_null: value.is_null }
}

unsafe extern "C" fn copy_bytes(heap: &mut Arena, address: *const u8, len: usize, frame: &mut Frame) -> *const u8 {
    if len == 0 {
        return View::NULL.address;
    }
    // SAFETY: a kernel passes the bytes of a value that is not NULL.
    let bytes = unsafe { std::slice::from_raw_parts(address, len) };
    frame.guard(|| heap.copy(bytes)).map_or(std::ptr::null(), |view| view.address)
}
