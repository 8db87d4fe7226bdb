//! The values that a group collects, in a list that doubles in the worker's heap.

use std::mem::offset_of;
use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::memory::Arena;
use sinter_core::nested::array_in;
use sinter_core::{Cell, DataType, Datum, Domain, Format, HashMap, Repr, Result, bail};
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{Comparison, Function};
use sinter_jit::{Frame, Int, Ptr};

use crate::pipeline::{state_pointer, word};
use crate::rows::{Field, Layout, WRITTEN_AHEAD, prefetch};

const FEWEST_ITEMS: usize = 4;
/// A shorter list is not searched for repeats.
const FEWEST_THINNED: usize = 32;
/// How many items ahead the bytes of a string are asked for.
const LEAD: usize = 16;

#[derive(Clone)]
pub(super) struct List {
    offset: usize,
    items: Arc<Items>,
}

struct Items {
    /// At the start of an item. If the list is ordered, the row's ordinal follows it.
    value: Field,
    cell: Cell,
    stride: usize,
    is_ordered: bool,
    keeps_repeats: bool,
    data_type: DataType,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Header {
    items: *mut u8,
    len: u32,
    room: u32,
}

impl List {
    pub fn new(
        layout: &mut Layout,
        format: &Format,
        data_type: &DataType,
        is_ordered: bool,
        keeps_repeats: bool,
    ) -> Self {
        let value = Layout::default().add(&format.with_nullable(false));
        let (cell, data_type) = (value.format.cell(), data_type.clone());
        let stride = cell.width + 8 * usize::from(is_ordered);
        let items = Items { value, cell, stride, is_ordered, keeps_repeats, data_type };
        Self { offset: layout.reserve(size_of::<Header>()), items: Arc::new(items) }
    }

    fn len(&self, e: &mut Emitter, row: Ptr) -> Int {
        e.load_unsigned(row, self.offset + offset_of!(Header, len), 4)
    }

    pub fn push(&self, e: &mut Emitter, row: Ptr, value: &Value, ordinal: Int) {
        let (len, room) = (self.len(e, row), e.load_unsigned(row, self.offset + offset_of!(Header, room), 4));
        let (is_full, full, ready) = (e.compare(Comparison::Equal, len, room), e.cold_label(), e.label());
        e.fork(is_full, full, ready);
        e.bind(full);
        self.extend(e, row, Ptr::NULL);
        e.bind(ready);
        let (items, len) = (e.load_ptr(row, self.offset), self.len(e, row));
        let (item, longer) = (e.element(items, len, self.items.stride), e.add(len, 1));
        self.items.value.store(e, item, &Value { is_null: sinter_jit::Bool::FALSE, ..value.clone() });
        let later = e.offset(item, WRITTEN_AHEAD);
        e.prefetch(later);
        if self.items.is_ordered {
            e.store_int(item, self.items.cell.width, 8, ordinal);
        }
        e.store_int(row, self.offset + offset_of!(Header, len), 4, longer);
    }

    pub fn merge(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        let other = e.offset(other, self.offset);
        self.extend(e, row, other);
    }

    fn extend(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        let (list, heap, frame) = (e.offset(row, self.offset), state_pointer(e, word::HEAP), e.frame());
        let items = e.keep(Arc::clone(&self.items));
        let status = e.call(extend as _, &[list.into(), other.into(), items.into(), heap.into(), frame.into()]);
        let (failed, failure) = (e.compare(Comparison::Equal, status, 0), e.failure());
        e.jump_if(failed, failure);
    }

    pub fn result(&self, e: &mut Emitter, row: Ptr) -> Value {
        let items = Arc::clone(&self.items);
        let to_array = Function::native("collected", move |arena, args| {
            let header = Header { items: args[0].int() as *mut u8, len: args[1].int() as u32, room: 0 };
            // SAFETY: the arguments are of a header, whose items last as long as the query.
            Ok(Datum::Bytes(items.to_array(arena, unsafe { header.bytes(items.stride) })))
        });
        let header = [e.load_int(row, self.offset, 8), self.len(e, row)].map(|word| (Value::from(word), Repr::Int));
        e.call_native(&to_array.total(), &header, &DataType::array(self.items.data_type.clone(), false))
    }
}

impl Header {
    /// # Safety
    /// The header must be a list's, whose items have this `stride`.
    unsafe fn bytes<'a>(self, stride: usize) -> &'a [u8] {
        // SAFETY: the caller's word.
        if self.len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.items, self.len as usize * stride) } }
    }
}

impl Items {
    #[inline(always)]
    fn read(&self, item: &[u8]) -> Datum<'_> {
        // SAFETY: the bytes that items view last as long as the query.
        unsafe { self.value.format.read_in(self.cell, item, self.data_type.repr()) }
    }

    fn to_array<'a>(&self, arena: &'a Bump, bytes: &[u8]) -> &'a [u8] {
        let ordinal = |item: &[u8]| item.last_chunk().copied().map(u64::from_le_bytes);
        let items = bytes.chunks_exact(self.stride);
        if !self.is_ordered || items.clone().is_sorted_by_key(ordinal) {
            return self.array_of(arena, items);
        }
        // Rows that have one ordinal come together, and are moved together.
        let mut runs: Vec<&[u8]> = Vec::new();
        let mut rest = bytes;
        while let Some(first) = rest.get(..self.stride) {
            let count = rest.chunks_exact(self.stride).take_while(|item| ordinal(item) == ordinal(first)).count();
            runs.extend(rest.split_off(..count * self.stride));
        }
        runs.sort_by_key(|run| ordinal(run));
        self.array_of(arena, runs.concat().chunks_exact(self.stride))
    }

    fn array_of<'a>(&self, arena: &'a Bump, items: std::slice::ChunksExact<'_, u8>) -> &'a [u8] {
        fn first<const N: usize>(item: &[u8]) -> [u8; N] {
            *item.first_chunk().expect("a whole cell")
        }
        let (element, base) = (&self.data_type, self.cell.base);
        match (&self.value.format.domain, self.cell.width) {
            (Domain::Double, _) => {
                array_in(arena, element, items.map(|item| Datum::Float(f64::from_le_bytes(first(item)))))
            }
            (Domain::Int(_), 4) if element.repr() == Repr::Int => array_in(
                arena,
                element,
                items.map(|item| Datum::Int(i64::from(i32::from_le_bytes(first(item))) + base)),
            ),
            (Domain::Bytes { .. } | Domain::Coded(_), _) if items.len() > LEAD => {
                let ahead = items.clone().skip(LEAD).map(Some).chain(std::iter::repeat(None));
                let values = items.zip(ahead).map(|(item, later)| {
                    later.inspect(|later| prefetch(self.read(later).bytes().as_ptr() as usize));
                    self.read(item)
                });
                array_in(arena, element, values)
            }
            _ => array_in(arena, element, items.map(|item| self.read(item))),
        }
    }

    /// Keeps the first of the items that have one value, and tells how many are left.
    fn drop_repeats(&self, bytes: &mut [u8]) -> usize {
        let (mut cells, mut texts, mut kept) = (HashMap::default(), HashMap::default(), 0);
        for at in (0..bytes.len()).step_by(self.stride) {
            let (cell, ordinal) = bytes[at..at + self.stride].split_at(self.cell.width);
            let earliest = match self.value.is_view() {
                true => texts.entry(self.read(cell).bytes()).or_insert(u64::MAX),
                false => {
                    cells.entry(cell.iter().fold(0u128, |all, byte| all << 8 | u128::from(*byte))).or_insert(u64::MAX)
                }
            };
            let ordinal = ordinal.first_chunk().copied().map_or(0, u64::from_le_bytes);
            let is_new = ordinal < *earliest;
            *earliest = ordinal.min(*earliest);
            bytes.copy_within(at..at + self.stride, kept * self.stride);
            kept += usize::from(is_new);
        }
        kept
    }

    fn make_room(&self, list: &mut Header, needed: usize, heap: &mut Arena) -> Result<()> {
        if needed <= list.room as usize {
            return Ok(());
        }
        let Ok(room) = u32::try_from(needed.next_power_of_two().max(FEWEST_ITEMS)) else {
            bail!("EXCEED_LIMIT_LENGTH", "A group has collected more values than an array can hold.");
        };
        // SAFETY: a kernel passes a header of this list, and the new items have room for the old.
        unsafe {
            let (larger, old) = (heap.allocate(room as usize * self.stride)?.as_ptr(), list.bytes(self.stride));
            larger.copy_from_nonoverlapping(old.as_ptr(), old.len());
            (list.items, list.room) = (larger, room);
        }
        Ok(())
    }
}

/// Appends the items of `other`, or without it makes room for one more.
extern "C" fn extend(
    list: &mut Header,
    other: Option<&Header>,
    items: &Items,
    heap: &mut Arena,
    frame: &mut Frame,
) -> i64 {
    let outcome = frame.guard(|| {
        let len = list.len as usize;
        match other {
            Some(other) if other.len > 0 => {
                items.make_room(list, len + other.len as usize, heap)?;
                // SAFETY: there is room for both lists, and they are apart.
                unsafe {
                    let added = other.bytes(items.stride);
                    list.items.add(len * items.stride).copy_from_nonoverlapping(added.as_ptr(), added.len());
                }
                list.len += other.len;
                Ok(())
            }
            Some(_) => Ok(()),
            None if items.keeps_repeats || len < FEWEST_THINNED => items.make_room(list, len + 1, heap),
            None => {
                // SAFETY: these are the list's items. Only a list that is merged into shares them with another.
                let kept =
                    items.drop_repeats(unsafe { std::slice::from_raw_parts_mut(list.items, len * items.stride) });
                list.len = kept as u32;
                items.make_room(list, 2 * kept, heap)
            }
        }
    });
    outcome.is_some().into()
}
