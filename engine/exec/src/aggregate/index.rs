//! An open-addressing index of groups' rows, by a hash of their keys.

use std::mem::offset_of;

use sinter_core::Result;
use sinter_core::memory::{Budget, Buffer};
use sinter_functions::Comparison;
use sinter_functions::emit::Emitter;
use sinter_jit::{Bitwise, Int, Label, Ptr};

const ADDRESS_BITS: i32 = 48;
/// A tag is the bits of a hash after this many, which no index uses.
const BITS_BEFORE_TAG: i32 = 28;
const TAG_MASK: i64 = -1 << ADDRESS_BITS;

/// A slot holds the address of a row under a tag, which spares visits to other keys' rows, or else zero.
/// Some slot is always empty.
#[repr(C)]
pub(super) struct Index {
    first_slot: usize,
    shift: usize,
    mask: usize,
    slots: Buffer,
}

impl Index {
    /// `slots` is a power of two, and at least two.
    pub fn new(budget: &Budget, slots: usize) -> Result<Self> {
        let (shift, mask, slots) = (64 - slots.ilog2() as usize, slots - 1, Buffer::zeroed(budget, 8 * slots)?);
        Ok(Self { first_slot: slots.address() as usize, shift, mask, slots })
    }

    pub fn slots(&self) -> usize {
        self.mask + 1
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
    }

    /// For a row whose key is not in the index yet.
    pub fn insert(&mut self, hash: u64, row: usize) {
        let (slots, mut at) = (self.slots.items_mut::<usize>(), (hash >> self.shift) as usize);
        while slots[at] != 0 {
            at = (at + 1) & self.mask;
        }
        slots[at] = row | (hash << BITS_BEFORE_TAG & TAG_MASK as u64) as usize;
    }

    fn emit_start(e: &mut Emitter, index: Ptr, hash: Int) -> (Ptr, Int) {
        let (first, shift) =
            (e.load_ptr(index, offset_of!(Index, first_slot)), e.load_int(index, offset_of!(Index, shift), 8));
        (first, e.bitwise(Bitwise::ShiftRightUnsigned, hash, shift))
    }

    /// Where the search for `hash` starts.
    pub fn emit_first_slot(e: &mut Emitter, index: Ptr, hash: Int) -> Ptr {
        let (first, start) = Self::emit_start(e, index, hash);
        e.element(first, start, 8)
    }

    fn emit_tag(e: &mut Emitter, hash: Int) -> Int {
        let rest = e.bitwise(Bitwise::ShiftRightUnsigned, hash, ADDRESS_BITS - BITS_BEFORE_TAG);
        e.bitwise(Bitwise::ShiftLeft, rest, ADDRESS_BITS)
    }

    /// What a slot holds for a row.
    pub fn emit_entry(e: &mut Emitter, row: Ptr, hash: Int) -> Int {
        let (address, tag) = (e.address(row), Self::emit_tag(e, hash));
        e.bitwise(Bitwise::Or, address, tag)
    }

    /// Goes on with the row that `verify` accepts, which jumps to its label otherwise. If there is none, jumps to
    /// `missing`. Also returns the slot, which is then the empty one.
    pub fn emit_search(
        e: &mut Emitter,
        index: Ptr,
        hash: Int,
        missing: Label,
        verify: impl FnOnce(&mut Emitter, Ptr, Label),
    ) -> (Ptr, Ptr) {
        let (first, start) = Self::emit_start(e, index, hash);
        let (position, probe, collision) = (e.int_variable(sinter_core::Range::I64, start), e.label(), e.label());
        e.bind(probe);
        let at = e.get(position);
        let slot = e.element(first, at, 8);
        let (entry, tag) = (e.load_int(slot, 0, 8), Self::emit_tag(e, hash));
        let is_empty = e.compare(Comparison::Equal, entry, 0);
        e.jump_if(is_empty, missing);
        let address = e.bitwise(Bitwise::Xor, entry, tag);
        let difference = e.bitwise(Bitwise::ShiftRightUnsigned, address, ADDRESS_BITS);
        let (has_tag, row) = (e.compare(Comparison::Equal, difference, 0), e.pointer(address));
        e.jump_unless(has_tag, collision);
        verify(e, row, collision);
        let found = e.suspend();
        e.bind(collision);
        let (next, mask) = (e.bitwise(Bitwise::Add, at, 1), e.load_int(index, offset_of!(Index, mask), 8));
        let next = e.bitwise(Bitwise::And, next, mask);
        e.set(position, next);
        e.jump(probe);
        e.resume(found);
        (row, slot)
    }
}
