//! From the tape to Cranelift's IR.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self, AbiParam, Function, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};

use crate::kernel::Effort;
use crate::machine::{PREFETCH, isa};
use crate::tape::{Access, Binary, Bitwise, FloatBinary, FloatUnary, Id, Op, Tape, Type, Unary};

/// More would not fit in registers, and the allocator's spills cost more than loads where they are needed.
const MOST_HOISTED: usize = 7;
/// To put variables in registers takes memory for each of them in each block. Past this product they live on the stack.
const MOST_TRACKED: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Home {
    Register(Variable),
    Stack(ir::StackSlot),
}

fn machine_type(of: Type) -> ir::Type {
    [types::I8, types::I64, types::I128, types::F64][of as usize]
}

fn int_type(width: u8) -> ir::Type {
    ir::Type::int_with_byte_size(width.into()).expect("a power of two")
}

fn signature(words: usize, preserving: bool) -> Signature {
    let mut signature =
        Signature::new(if preserving { CallConv::PreserveAll } else { isa(Effort::Quick).default_call_conv() });
    signature.params.resize(words, AbiParam::new(types::I64));
    signature.returns.resize(usize::from(!preserving), AbiParam::new(types::I64));
    signature
}

fn untrapping() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

fn build(signature: Signature, body: impl FnOnce(&mut FunctionBuilder<'_>, ir::Block, &[Value])) -> Function {
    let mut function = Function::with_name_signature(ir::UserFuncName::default(), signature);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let arguments = builder.block_params(entry).to_vec();
    body(&mut builder, entry, &arguments);
    builder.seal_all_blocks();
    builder.finalize(isa(Effort::Quick).frontend_config());
    function
}

pub(crate) fn preserving_trampoline() -> Function {
    build(signature(5, true), |f, _, arguments| {
        let callee = f.import_signature(signature(3, false));
        let call = f.ins().call_indirect(callee, arguments[3], &arguments[..3]);
        let result = f.inst_results(call)[0];
        f.ins().store(untrapping(), result, arguments[4], 0);
        f.ins().return_(&[]);
    })
}

pub(crate) fn lower(tape: &Tape) -> Function {
    build(signature(3, false), |f, entry, arguments| {
        let mut blocks = vec![entry];
        blocks.extend(tape.blocks[1..].iter().map(|_| f.create_block()));
        let slot = |size: &u32| StackSlotData::new(StackSlotKind::ExplicitSlot, *size, 4);
        let is_huge = tape.variables.len() * tape.blocks.len() > MOST_TRACKED;
        let home = |of: &Type| {
            let of = machine_type(*of);
            if is_huge {
                Home::Stack(f.create_sized_stack_slot(slot(&of.bytes())))
            } else {
                Home::Register(f.declare_var(of))
            }
        };
        let variables = tape.variables.iter().map(home).collect();
        let slots = tape.stack_slots.iter().map(|size| f.create_sized_stack_slot(slot(size))).collect();
        let values = vec![arguments[0]; tape.instructions.len()];
        let mut lowering = Lowering { f, tape, arguments, blocks, variables, slots, values, hoisted: Vec::new() };
        let mut current = 0;
        for id in reachable_in_layout_order(tape) {
            let instruction = tape.instructions[id];
            if instruction.block != current {
                current = instruction.block;
                let block = lowering.blocks[current as usize];
                lowering.f.switch_to_block(block);
                if tape.blocks[current as usize].cold {
                    lowering.f.set_cold_block(block);
                }
            }
            if let Some(value) = lowering.instruction(
                instruction.op,
                machine_type(instruction.result),
                tape.blocks[current as usize].cold,
            ) {
                lowering.values[id] = value;
            }
        }
    })
}

fn reachable_in_layout_order(tape: &Tape) -> Vec<usize> {
    let mut successors = vec![[0; 2]; tape.blocks.len()];
    for instruction in &tape.instructions {
        match instruction.op {
            Op::Jump(target) => successors[instruction.block as usize] = [target; 2],
            Op::Branch(_, then, otherwise) => successors[instruction.block as usize] = [then, otherwise],
            _ => {}
        }
    }
    let mut reached = vec![false; tape.blocks.len()];
    let mut pending = vec![0];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block as usize], true) {
            pending.extend(successors[block as usize]);
        }
    }
    let block_of = |id: usize| tape.instructions[id].block as usize;
    let mut order: Vec<_> =
        (0..tape.instructions.len()).filter(|id| reached.get(block_of(*id)) == Some(&true)).collect();
    order.sort_by_key(|id| tape.blocks[block_of(*id)].position);
    order
}

struct Lowering<'a, 'f> {
    f: &'a mut FunctionBuilder<'f>,
    tape: &'a Tape,
    arguments: &'a [Value],
    blocks: Vec<ir::Block>,
    variables: Vec<Home>,
    slots: Vec<ir::StackSlot>,
    values: Vec<Value>,
    /// The invariant loads that may leave their loops, by address and offset.
    hoisted: Vec<(Value, i32)>,
}

impl Lowering<'_, '_> {
    fn instruction(&mut self, op: Op, result: ir::Type, is_cold: bool) -> Option<Value> {
        let (f, values) = (&mut *self.f, &self.values);
        let value = |id: Id| values[id as usize];
        let mut invariant_flags = |address: Value, offset: i32| {
            if !is_cold && self.hoisted.len() < MOST_HOISTED && !self.hoisted.contains(&(address, offset)) {
                self.hoisted.push((address, offset));
            }
            if self.hoisted.contains(&(address, offset)) {
                untrapping().with_readonly().with_can_move()
            } else {
                untrapping()
            }
        };
        Some(match op {
            Op::Constant(bits) if result == types::F64 => f.ins().f64const(f64::from_bits(bits as u64)),
            Op::Constant(constant) => f.ins().iconst(result, constant),
            Op::Parameter(index) => {
                let (address, offset) = (self.arguments[0], 8 * index as i32);
                f.ins().load(types::I64, invariant_flags(address, offset), address, offset)
            }
            Op::Frame => self.arguments[1],
            Op::State => self.arguments[2],
            Op::Stack(slot) => f.ins().stack_addr(types::I64, self.slots[slot as usize], 0),
            Op::Unary(op, a) => unary(f, op, value(a), result),
            Op::Binary(op, a, b) => binary(f, op, value(a), value(b)),
            Op::Select(condition, a, b) => select(f, value(condition), value(a), value(b), result),
            Op::Load { access, address, offset, invariant } => load(
                f,
                access,
                if invariant { invariant_flags(value(address), offset) } else { untrapping() },
                value(address),
                offset,
            ),
            Op::Get(variable) => match self.variables[variable as usize] {
                Home::Register(variable) => f.use_var(variable),
                Home::Stack(slot) => f.ins().stack_load(types::I64, result, slot, 0),
            },
            Op::Call { first, count, preserving } => {
                let operands: Vec<_> =
                    self.tape.operands[first as usize..][..count.into()].iter().map(|id| value(*id)).collect();
                let callee = f.import_signature(signature(operands.len() - 1, preserving));
                let call = f.ins().call_indirect(callee, operands[0], &operands[1..]);
                return f.inst_results(call).first().copied();
            }
            effect => {
                self.effect(effect);
                return None;
            }
        })
    }

    fn effect(&mut self, op: Op) {
        let (f, values) = (&mut *self.f, &self.values);
        let value = |id: Id| values[id as usize];
        match op {
            Op::Store { access, address, offset, value: stored } => {
                let stored = match access {
                    Access::Float(4) => f.ins().fdemote(types::F32, value(stored)),
                    Access::Float(_) => value(stored),
                    Access::Signed(width) | Access::Unsigned(width) => {
                        unary(f, Unary::Resize, value(stored), int_type(width))
                    }
                };
                f.ins().store(untrapping(), stored, value(address), offset);
            }
            // An atomic load is neither dropped nor merged with another.
            Op::Prefetch(address) => {
                f.ins().atomic_load(types::I8, MemFlagsData::new().with_trap_code(Some(PREFETCH)), value(address));
            }
            Op::Set(variable, new) => match self.variables[variable as usize] {
                Home::Register(variable) => f.def_var(variable, value(new)),
                Home::Stack(slot) => {
                    f.ins().stack_store(types::I64, value(new), slot, 0);
                }
            },
            Op::Jump(target) => {
                f.ins().jump(self.blocks[target as usize], &[]);
            }
            Op::Branch(condition, then, otherwise) => {
                f.ins().brif(value(condition), self.blocks[then as usize], &[], self.blocks[otherwise as usize], &[]);
            }
            Op::Return(status) => {
                f.ins().return_(&[value(status)]);
            }
            _ => unreachable!("{op:?} has a result"),
        }
    }
}

fn load(f: &mut FunctionBuilder<'_>, access: Access, flags: MemFlagsData, address: Value, offset: i32) -> Value {
    match access {
        Access::Signed(1) => f.ins().sload8(types::I64, flags, address, offset),
        Access::Signed(2) => f.ins().sload16(types::I64, flags, address, offset),
        Access::Signed(4) => f.ins().sload32(flags, address, offset),
        Access::Unsigned(1) => f.ins().uload8(types::I64, flags, address, offset),
        Access::Unsigned(2) => f.ins().uload16(types::I64, flags, address, offset),
        Access::Unsigned(4) => f.ins().uload32(flags, address, offset),
        Access::Signed(width) | Access::Unsigned(width) => f.ins().load(int_type(width), flags, address, offset),
        Access::Float(4) => {
            let single = f.ins().load(types::F32, flags, address, offset);
            f.ins().fpromote(types::F64, single)
        }
        Access::Float(_) => f.ins().load(types::F64, flags, address, offset),
    }
}

fn select(f: &mut FunctionBuilder<'_>, condition: Value, a: Value, b: Value, result: ir::Type) -> Value {
    match result {
        // The optimizer would turn a whole select into a minimum or maximum that cannot be lowered.
        types::I128 => {
            let (a, b) = (f.ins().isplit(a), f.ins().isplit(b));
            let (low, high) = (f.ins().select(condition, a.0, b.0), f.ins().select(condition, a.1, b.1));
            f.ins().iconcat(low, high)
        }
        // A float select would become a branch.
        types::F64 => {
            let [a, b] = [a, b].map(|side| unary(f, Unary::Reinterpret, side, types::I64));
            let bits = f.ins().select(condition, a, b);
            unary(f, Unary::Reinterpret, bits, types::F64)
        }
        _ => f.ins().select(condition, a, b),
    }
}

fn unary(f: &mut FunctionBuilder<'_>, op: Unary, a: Value, result: ir::Type) -> Value {
    let from = f.func.dfg.value_type(a);
    match op {
        Unary::Resize if from == result => a,
        Unary::Resize if from == types::I128 => {
            let low = f.ins().isplit(a).0;
            unary(f, op, low, result)
        }
        Unary::Resize if from.bits() > result.bits() => f.ins().ireduce(result, a),
        Unary::Resize if from == types::I8 => f.ins().uextend(result, a),
        Unary::Resize => f.ins().sextend(result, a),
        Unary::Wrap(width) => {
            let low = f.ins().ireduce(int_type(width), a);
            f.ins().sextend(result, low)
        }
        Unary::CountOnes => f.ins().popcnt(a),
        Unary::LeadingZeros => f.ins().clz(a),
        Unary::TrailingZeros => f.ins().ctz(a),
        Unary::SwapBytes => f.ins().bswap(a),
        Unary::UpperHalf => f.ins().isplit(a).1,
        Unary::Reinterpret => f.ins().bitcast(result, MemFlagsData::new(), a),
        Unary::IntToDouble => f.ins().fcvt_from_sint(types::F64, a),
        Unary::IntToSingle => {
            let single = f.ins().fcvt_from_sint(types::F32, a);
            f.ins().fpromote(types::F64, single)
        }
        Unary::FloatToInt => f.ins().fcvt_to_sint_sat(types::I64, a),
        Unary::Float(FloatUnary::Negate) => f.ins().fneg(a),
        Unary::Float(FloatUnary::Abs) => f.ins().fabs(a),
        Unary::Float(FloatUnary::Sqrt) => f.ins().sqrt(a),
        Unary::Float(FloatUnary::Floor) => f.ins().floor(a),
        Unary::Float(FloatUnary::Ceil) => f.ins().ceil(a),
        Unary::Float(FloatUnary::Truncate) => f.ins().trunc(a),
        Unary::Float(FloatUnary::Nearest) => f.ins().nearest(a),
        Unary::Float(FloatUnary::ToSingle) => {
            let single = f.ins().fdemote(types::F32, a);
            f.ins().fpromote(types::F64, single)
        }
    }
}

fn binary(f: &mut FunctionBuilder<'_>, op: Binary, a: Value, b: Value) -> Value {
    const INTS: [IntCC; 6] = [
        IntCC::Equal,
        IntCC::NotEqual,
        IntCC::SignedLessThan,
        IntCC::SignedLessThanOrEqual,
        IntCC::SignedGreaterThan,
        IntCC::SignedGreaterThanOrEqual,
    ];
    const FLOATS: [FloatCC; 6] = [
        FloatCC::Equal,
        FloatCC::NotEqual,
        FloatCC::LessThan,
        FloatCC::LessThanOrEqual,
        FloatCC::GreaterThan,
        FloatCC::GreaterThanOrEqual,
    ];
    let ins = f.ins();
    match op {
        Binary::Bits(Bitwise::Add) => ins.iadd(a, b),
        Binary::Bits(Bitwise::Subtract) => ins.isub(a, b),
        Binary::Bits(Bitwise::Multiply) => ins.imul(a, b),
        Binary::Bits(Bitwise::MultiplyHigh) => ins.umulhi(a, b),
        Binary::Bits(Bitwise::And) => ins.band(a, b),
        Binary::Bits(Bitwise::Or) => ins.bor(a, b),
        Binary::Bits(Bitwise::Xor) => ins.bxor(a, b),
        Binary::Bits(Bitwise::ShiftLeft) => ins.ishl(a, b),
        Binary::Bits(Bitwise::ShiftRight) => ins.sshr(a, b),
        Binary::Bits(Bitwise::ShiftRightUnsigned) => ins.ushr(a, b),
        Binary::Divide { signed: true } => ins.sdiv(a, b),
        Binary::Divide { signed: false } => ins.udiv(a, b),
        Binary::Remainder { signed: true } => ins.srem(a, b),
        Binary::Remainder { signed: false } => ins.urem(a, b),
        Binary::MultiplyHighSigned => ins.smulhi(a, b),
        Binary::Concatenate => ins.iconcat(a, b),
        Binary::Compare(comparison) => ins.icmp(INTS[comparison as usize], a, b),
        Binary::BelowUnsigned => ins.icmp(IntCC::UnsignedLessThan, a, b),
        Binary::Float(FloatBinary::Add) => ins.fadd(a, b),
        Binary::Float(FloatBinary::Subtract) => ins.fsub(a, b),
        Binary::Float(FloatBinary::Multiply) => ins.fmul(a, b),
        Binary::Float(FloatBinary::Divide) => ins.fdiv(a, b),
        Binary::CompareFloats(comparison) => ins.fcmp(FLOATS[comparison as usize], a, b),
    }
}
