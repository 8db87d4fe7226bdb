//! Cranelift's settings, and executable memory.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Function, TrapCode};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, MachTrap};
use memmap2::{Mmap, MmapMut};
use sinter_core::memory::OUT_OF_MEMORY;
use sinter_core::{Error, Result, error};

use crate::kernel::Effort;

/// Marks the loads that stand for prefetches, which Cranelift lacks.
pub(crate) const PREFETCH: TrapCode = TrapCode::unwrap_user(1);

pub(crate) fn isa(effort: Effort) -> &'static dyn TargetIsa {
    static QUICK: LazyLock<OwnedTargetIsa> = LazyLock::new(|| configure("none", "single_pass"));
    static FULL: LazyLock<OwnedTargetIsa> = LazyLock::new(|| configure("speed", "backtracking"));
    if effort == Effort::Quick { &**QUICK } else { &**FULL }
}

fn configure(optimization: &str, allocator: &str) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", optimization),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("a Cranelift setting");
    }
    let builder = cranelift_native::builder().expect("a processor that Cranelift supports");
    builder.finish(settings::Flags::new(flags)).expect("consistent Cranelift settings")
}

pub(crate) struct Code {
    memory: Mmap,
    pub frame_bytes: usize,
}

thread_local! {
    /// Kept for its allocations.
    static CONTEXT: RefCell<Option<Box<Context>>> = const { RefCell::new(None) };
}

impl Code {
    pub fn compile(function: Function, effort: Effort) -> Result<Self> {
        let mut context = CONTEXT.take().unwrap_or_else(|| Box::new(Context::new()));
        context.func = function;
        let compiled = sinter_core::with_stack(|| {
            context.compile(isa(effort), &mut ControlPlane::default()).map(|_| ()).map_err(|failure| failure.inner)
        });
        compiled.map_err(|failure| Error::internal(format_args!("Cranelift failed: {failure:?}")))?;
        let compiled = context.take_compiled_code().expect("just compiled");
        context.clear();
        CONTEXT.set(Some(context));
        if !compiled.buffer.relocs().is_empty() {
            return Err(Error::unsupported("processors without SSE4.1"));
        }
        let refused = |cause| error!(OUT_OF_MEMORY, "The system refused memory for generated code: {cause}");
        let mut memory = MmapMut::map_anon(compiled.code_buffer().len()).map_err(refused)?;
        memory.copy_from_slice(compiled.code_buffer());
        if cfg!(target_arch = "x86_64") {
            patch_prefetches(&mut memory, compiled.buffer.traps());
        }
        let frame_bytes = compiled.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset as usize);
        Ok(Self { memory: memory.make_exec().map_err(refused)?, frame_bytes })
    }

    /// Compiles on a thread of its own, which is left to finish in vain if `check` fails meanwhile.
    pub fn compile_apart(function: Function, effort: Effort, check: &dyn Fn() -> Result<()>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let compile = move || drop(sender.send(Error::catch(|| Self::compile(function, effort))));
        let compiler = thread::Builder::new().name("sinter-compiler".into()).spawn(compile);
        let compiler = compiler.map_err(|cause| error!(OUT_OF_MEMORY, "The system refused a thread: {cause}"))?;
        loop {
            match receiver.recv_timeout(Duration::from_millis(2)) {
                Err(RecvTimeoutError::Timeout) => check()?,
                outcome => {
                    compiler.join().ok();
                    return outcome.map_err(Error::internal)?;
                }
            }
        }
    }

    pub fn entry(&self) -> *const () {
        self.memory.as_ptr().cast()
    }
}

/// Turns each marked `movzx reg, byte [address]`, whose result is unused, into `prefetcht0 [address]`.
/// The two differ only in their second opcode byte and the register field.
fn patch_prefetches(code: &mut [u8], traps: &[MachTrap]) {
    for trap in traps.iter().filter(|trap| trap.code == PREFETCH) {
        let has_rex = code[trap.offset as usize] & 0xf0 == 0x40;
        if let [0x0f, opcode @ 0xb6, operands, ..] = &mut code[trap.offset as usize + usize::from(has_rex)..] {
            *opcode = 0x18;
            *operands = *operands & 0b1100_0111 | 0b0000_1000;
        }
    }
}

/// `fn(a, b, c, function, result)`, which stores `function(a, b, c)` at `result` and changes no register.
pub(crate) fn preserving_trampoline() -> *const () {
    static TRAMPOLINE: LazyLock<Code> = LazyLock::new(|| {
        Code::compile(crate::lower::preserving_trampoline(), Effort::Quick).expect("memory for generated code")
    });
    TRAMPOLINE.entry()
}
