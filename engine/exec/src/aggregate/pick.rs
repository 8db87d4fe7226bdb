//! The state that keeps one row's value: the least, the first, or that of the best key.

use sinter_core::Format;
use sinter_core::memory::Arena;
use sinter_functions::Comparison;
use sinter_functions::emit::{Bytes, Data, Emitter, Value};
use sinter_jit::{Bitwise, Bool, Frame, Int, Ptr};

use super::state::{is_set, unless};
use crate::pipeline::{state_pointer, word};
use crate::rows::{Field, Layout, Order, text_word};

/// The flags of a pick. A field that owns its bytes may write the next ones over them.
const SEEN: i64 = 1;
const OWNS_VALUE: i64 = 2;
const OWNS_KEY: i64 = 4;

pub(super) struct Pick {
    seen: usize,
    value: Field,
    key: Option<Field>,
    /// The offset of the first word of a key that is a string, which spares most visits to its bytes.
    lead: Option<usize>,
    by_ordinal: bool,
    /// How a key compares with the one that it replaces.
    op: Comparison,
    /// Whether some row is sure to be offered.
    is_never_empty: bool,
}

pub(super) enum PickKey {
    /// Any row will do.
    None,
    Itself,
    Second(Format),
    Ordinal(Format),
}

impl Pick {
    pub fn new(layout: &mut Layout, format: &Format, key: PickKey, op: Comparison, is_never_empty: bool) -> Self {
        let (seen, value) = (layout.reserve(1), layout.add(format));
        let field = match &key {
            PickKey::None => None,
            PickKey::Itself => Some(value.clone()),
            PickKey::Second(format) | PickKey::Ordinal(format) => Some(layout.add(format)),
        };
        let lead = field.as_ref().filter(|field| field.is_view()).map(|_| layout.reserve(8));
        Self { seen, value, key: field, lead, by_ordinal: matches!(key, PickKey::Ordinal(_)), op, is_never_empty }
    }

    pub fn update(&self, e: &mut Emitter, row: Ptr, args: &[Value], ordinal: Int) {
        let key = if self.by_ordinal { ordinal.into() } else { args[args.len() - 1].clone() };
        self.offer(e, row, &args[0], &key);
    }

    pub fn merge(&self, e: &mut Emitter, row: Ptr, other: Ptr) {
        let has_value = is_set(e, other, self.seen);
        let is_empty = e.not(has_value);
        unless(e, is_empty, |e| {
            let (value, key) = (self.value.load(e, other), self.key.as_ref().unwrap_or(&self.value).load(e, other));
            self.offer(e, row, &value, &key);
        });
    }

    fn offer(&self, e: &mut Emitter, row: Ptr, value: &Value, key: &Value) {
        let (take, after, present) = (e.label(), e.label(), |value: Value| Value { is_null: Bool::FALSE, ..value });
        let must_copy = matches!(value.data, Data::Bytes(bytes) if !bytes.stable);
        let lead = self.lead.map(|offset| (offset, text_word(e, &present(key.clone()), Order::default())));
        // Storing again is cheaper than a branch that cannot be predicted.
        if self.key.is_some() || must_copy {
            let has_value = is_set(e, row, self.seen);
            e.jump_unless(has_value, take);
            if let Some((offset, lead)) = lead {
                let (old, is_least) =
                    (e.load_int(row, offset, 8), self.op == Comparison::Less || self.op == Comparison::LessOrEqual);
                let [worse, better] = if is_least { [(old, lead), (lead, old)] } else { [(lead, old), (old, lead)] };
                for ((a, b), target) in [(worse, after), (better, take)] {
                    let is_settled = e.compare(Comparison::Less, a, b);
                    e.jump_if(is_settled, target);
                }
            }
            let is_better = self.key.as_ref().map_or(Bool::FALSE, |field| {
                let old = present(field.load(e, row));
                e.compare_values(self.op, &present(key.clone()), &old)
            });
            e.fork(is_better, take, after);
        }
        e.bind(take);
        let mut flags = SEEN | self.store(e, row, &self.value, value, OWNS_VALUE);
        if let Some(field) = self.key.as_ref().filter(|field| field.offset != self.value.offset) {
            flags |= self.store(e, row, field, key, OWNS_KEY);
        }
        lead.into_iter().for_each(|(offset, lead)| e.store_int(row, offset, 8, lead));
        e.store_int(row, self.seen, 1, flags);
        e.bind(after);
    }

    /// Returns the flag `owns` if the field now does.
    fn store(&self, e: &mut Emitter, row: Ptr, field: &Field, value: &Value, owns: i64) -> i64 {
        let Data::Bytes(bytes @ Bytes { stable: false, .. }) = value.data else {
            field.store(e, row, value);
            return 0;
        };
        let (flags, old) = (e.load_unsigned(row, self.seen, 1), e.load_ptr(row, field.offset));
        let flag = e.bitwise(Bitwise::And, flags, owns);
        let is_owned = e.compare(Comparison::NotEqual, flag, 0);
        let (old, len) = (e.select(is_owned, old, Ptr::NULL), e.select(value.is_null, 0.into(), bytes.len));
        let (heap, frame, failure) = (state_pointer(e, word::HEAP), e.frame(), e.failure());
        let copy =
            e.call(replace_bytes as _, &[heap.into(), old.into(), bytes.address.into(), len.into(), frame.into()]);
        let address = e.pointer(copy);
        let failed = e.is_null_pointer(address);
        e.jump_if(failed, failure);
        field.store(
            e,
            row,
            &Value { data: Data::Bytes(Bytes { address, stable: true, ..bytes }), is_null: value.is_null },
        );
        owns
    }

    pub fn result(&self, e: &mut Emitter, row: Ptr) -> Value {
        let (value, has_value) = (self.value.load(e, row), is_set(e, row, self.seen));
        let is_empty = if self.is_never_empty { Bool::FALSE } else { e.not(has_value) };
        Value { is_null: e.or(value.is_null, is_empty), ..value }
    }
}

/// Copies bytes over the `old` ones if there are any and they have room, which stands in the word before them.
unsafe extern "C" fn replace_bytes(
    heap: &mut Arena,
    old: *mut u8,
    address: *const u8,
    len: usize,
    frame: &mut Frame,
) -> *mut u8 {
    // SAFETY: a kernel passes null or what this function returned, and then the bytes of a value.
    unsafe {
        let mut target = old;
        if old.is_null() || old.cast::<usize>().sub(1).read() < len {
            let room = (if old.is_null() { len } else { 2 * len }).next_multiple_of(8);
            let Some(block) = frame.guard(|| heap.allocate(8 + room)) else { return std::ptr::null_mut() };
            block.cast::<usize>().write(room);
            target = block.as_ptr().add(8);
        }
        if len > 0 {
            target.copy_from_nonoverlapping(address, len);
        }
        target
    }
}
