//! Loads, stores and addresses. Nothing needs to be aligned.

use sinter_core::Range;

use crate::builder::{Bool, Builder, Float, Int, Ptr, Register};
use crate::tape::{Access, Bitwise, Comparison, Id, Op, Type};

impl Builder {
    /// Scratch bytes in the kernel's frame, aligned to 16.
    pub fn stack(&mut self, size: usize) -> Ptr {
        self.tape.stack_slots.push(size as u32);
        Ptr::Computed(self.push(Op::Stack(self.tape.stack_slots.len() as u32 - 1), Type::I64))
    }

    /// As [`Self::stack`], but the same bytes each time.
    pub fn scratch(&mut self, size: usize) -> Ptr {
        let slot = *self.scratch_slot.get_or_insert_with(|| {
            self.tape.stack_slots.push(0);
            self.tape.stack_slots.len() - 1
        });
        self.tape.stack_slots[slot] = self.tape.stack_slots[slot].max(size as u32);
        Ptr::Computed(self.push(Op::Stack(slot as u32), Type::I64))
    }

    /// `base + index * stride`.
    pub fn element(&mut self, base: Ptr, index: impl Into<Int>, stride: usize) -> Ptr {
        let index = index.into();
        let distance = match stride {
            _ if stride.is_power_of_two() => self.bitwise(Bitwise::ShiftLeft, index, stride.ilog2() as i32),
            _ => self.bitwise(Bitwise::Multiply, index, stride),
        };
        match (base, distance.known()) {
            (_, Some(0)) => base,
            (Ptr::Known(base), Some(distance)) => Ptr::Known(base.wrapping_add(distance as usize)),
            _ => {
                let base = self.address(base);
                let sum = self.bitwise(Bitwise::Add, base, distance);
                self.pointer(sum)
            }
        }
    }

    pub fn offset(&mut self, base: Ptr, bytes: impl Into<Int>) -> Ptr {
        self.element(base, bytes, 1)
    }

    pub fn address(&mut self, pointer: Ptr) -> Int {
        Int { id: pointer.materialize(self, Type::I64), range: Range::I64 }
    }

    pub fn pointer(&mut self, address: Int) -> Ptr {
        Ptr::Computed(address.materialize(self, Type::I64))
    }

    pub fn compare_pointers(&mut self, op: Comparison, a: Ptr, b: Ptr) -> Bool {
        let [a, b] = [a, b].map(|pointer| self.address(pointer));
        self.compare(op, a, b)
    }

    pub fn is_null_pointer(&mut self, pointer: Ptr) -> Bool {
        self.compare_pointers(Comparison::Equal, pointer, Ptr::NULL)
    }

    /// A signed integer of 1, 2, 4, 8 or 16 bytes.
    pub fn load_int(&mut self, base: Ptr, offset: usize, width: usize) -> Int {
        let result = if width == 16 { Type::I128 } else { Type::I64 };
        let id = self.load(Access::Signed(width as u8), base, offset, result, false);
        Int { id, range: Range::signed(8 * width as u32) }
    }

    /// An unsigned integer of 1, 2 or 4 bytes.
    pub fn load_unsigned(&mut self, base: Ptr, offset: usize, width: usize) -> Int {
        let id = self.load(Access::Unsigned(width as u8), base, offset, Type::I64, false);
        Int { id, range: Range::new(0, (1 << (8 * width)) - 1) }
    }

    /// A float of 4 or 8 bytes.
    pub fn load_float(&mut self, base: Ptr, offset: usize, width: usize) -> Float {
        Float::Computed(self.load(Access::Float(width as u8), base, offset, Type::F64, false))
    }

    pub fn load_ptr(&mut self, base: Ptr, offset: usize) -> Ptr {
        Ptr::Computed(self.load(Access::Signed(8), base, offset, Type::I64, false))
    }

    /// A pointer that is readable and unchanged for the kernel's whole run, so that the load may leave its loop.
    pub fn load_invariant_ptr(&mut self, base: Ptr, offset: usize) -> Ptr {
        Ptr::Computed(self.load(Access::Signed(8), base, offset, Type::I64, true))
    }

    /// Stores the low `width` bytes.
    pub fn store_int(&mut self, base: Ptr, offset: usize, width: usize, value: impl Into<Int>) {
        let value = value.into().materialize(self, if width == 16 { Type::I128 } else { Type::I64 });
        self.store(Access::Signed(width as u8), base, offset, value);
    }

    pub fn store_float(&mut self, base: Ptr, offset: usize, width: usize, value: Float) {
        let value = value.materialize(self, Type::F64);
        self.store(Access::Float(width as u8), base, offset, value);
    }

    pub fn store_ptr(&mut self, base: Ptr, offset: usize, value: Ptr) {
        let value = value.materialize(self, Type::I64);
        self.store(Access::Signed(8), base, offset, value);
    }

    /// Only a hint, so any address will do.
    pub fn prefetch(&mut self, address: Ptr) {
        if cfg!(target_arch = "x86_64") {
            let address = address.materialize(self, Type::I64);
            self.push(Op::Prefetch(address), Type::I8);
        }
    }

    fn load(&mut self, access: Access, base: Ptr, offset: usize, result: Type, invariant: bool) -> Id {
        let address = base.materialize(self, Type::I64);
        self.push(Op::Load { access, address, offset: offset as i32, invariant }, result)
    }

    fn store(&mut self, access: Access, base: Ptr, offset: usize, value: Id) {
        let address = base.materialize(self, Type::I64);
        self.push(Op::Store { access, address, offset: offset as i32, value }, Type::I8);
    }
}
