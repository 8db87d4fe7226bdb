//! Compiled kernels and their cache.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use sinter_core::memory::Temporaries;
use sinter_core::{Error, HashMap, KeepAlive, Result, with_stack_for};

use crate::builder::Builder;
use crate::machine::Code;
use crate::tape::Tape;

pub(crate) const FAILED: i64 = -1;
/// The cache keeps between this many instructions' worth of kernels and twice as many.
const CACHED_INSTRUCTIONS: usize = 1 << 18;
/// Beyond this many instructions, optimizing takes more time than it could save.
const MOST_OPTIMIZED: usize = 20_000;
/// Up to this many, a compilation takes only a few milliseconds.
const MOST_COMPILED_IN_PLACE: usize = 3000;
/// A kernel with a larger frame may not fit on the host's stack.
const LARGEST_UNCHECKED_FRAME: usize = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// For few rows: compiles several times faster.
    Quick,
    Full,
}

/// What a running kernel and the functions that it calls share. One worker uses it at a time.
#[derive(Default)]
pub struct Frame {
    /// The caller resets it between batches.
    pub arena: Temporaries,
    /// Set before jumping to [`Builder::failure`].
    pub error: Option<Error>,
    pub partition: usize,
    /// What functions such as `rand` keep from row to row within a partition.
    pub states: Vec<(usize, Box<dyn Any + Send>)>,
}

impl Frame {
    /// Runs `body` on behalf of a kernel, which no panic may cross. On `None`, the error is in the frame.
    #[inline]
    pub fn guard<T>(&mut self, body: impl FnOnce() -> Result<T>) -> Option<T> {
        Error::catch(body).map_err(|error| self.error = Some(error)).ok()
    }
}

/// Machine code with its parameters. The code is freed when neither a kernel nor the cache holds it.
pub struct Kernel {
    code: Arc<Code>,
    parameters: Vec<i64>,
    _kept: Vec<KeepAlive>,
}

impl Kernel {
    /// Returns the status given to [`Builder::leave`], or zero.
    ///
    /// # Safety
    /// All memory that the kernel was built to touch, through `state` or known addresses, must be as it expects.
    #[inline]
    pub unsafe fn run(&self, frame: &mut Frame, state: *mut u8) -> Result<i64> {
        type Entry = unsafe extern "C" fn(*const i64, *mut Frame, *mut u8) -> i64;
        // SAFETY: every kernel is compiled with this signature; the caller vouches for the rest.
        let mut call = || unsafe {
            std::mem::transmute::<*const (), Entry>(self.code.entry())(self.parameters.as_ptr(), frame, state)
        };
        let bytes = self.code.frame_bytes;
        match if bytes <= LARGEST_UNCHECKED_FRAME { call() } else { with_stack_for(bytes, call) } {
            FAILED => Err(frame.error.take().unwrap_or_else(|| Error::internal("a kernel failed without an error"))),
            status => Ok(status),
        }
    }
}

/// Two generations: a hit moves a kernel to the young one, and the old one is dropped when the young one is full.
#[derive(Default)]
struct Cache {
    young: HashMap<Tape, (Effort, Arc<Code>)>,
    old: HashMap<Tape, (Effort, Arc<Code>)>,
    young_instructions: usize,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

impl Cache {
    fn get(&mut self, tape: &Tape, effort: Effort) -> Option<Arc<Code>> {
        let found = self.young.get(tape).cloned().or_else(|| {
            let (tape, entry) = self.old.remove_entry(tape)?;
            self.insert(tape, entry.clone());
            Some(entry)
        });
        found.filter(|(spent, _)| *spent >= effort).map(|(_, code)| code)
    }

    fn insert(&mut self, tape: Tape, entry: (Effort, Arc<Code>)) {
        if self.young_instructions > CACHED_INSTRUCTIONS {
            self.old = std::mem::take(&mut self.young);
            self.young_instructions = 0;
        }
        // Even the smallest kernel takes a page.
        self.young_instructions += tape.instructions.len().max(100);
        self.young.insert(tape, entry);
    }
}

impl Builder {
    /// Compiles the kernel, unless one of the same shape is cached.
    pub fn finish(self, effort: Effort) -> Result<Kernel> {
        self.finish_unless(effort, &|| Ok(()))
    }

    /// As [`Self::finish`], but abandons a long compilation once `check` fails.
    pub fn finish_unless(mut self, effort: Effort, check: &dyn Fn() -> Result<()>) -> Result<Kernel> {
        self.end_all_paths();
        let effort = if self.size() > MOST_OPTIMIZED { Effort::Quick } else { effort };
        let cached = CACHE.lock().get(&self.tape, effort);
        let code = match cached {
            Some(code) => code,
            None => {
                let function = crate::lower::lower(&self.tape);
                let is_long = self.size() > MOST_COMPILED_IN_PLACE;
                let code = Arc::new(if is_long {
                    Code::compile_apart(function, effort, check)
                } else {
                    Code::compile(function, effort)
                }?);
                CACHE.lock().insert(self.tape, (effort, Arc::clone(&code)));
                code
            }
        };
        Ok(Kernel { code, parameters: self.parameters, _kept: self.kept })
    }

    /// The Cranelift IR of what has been recorded.
    pub fn listing(&self) -> String {
        let mut copy = Builder { tape: self.tape.clone(), parameters: Vec::new(), kept: Vec::new(), ..*self };
        copy.end_all_paths();
        crate::lower::lower(&copy.tape).display().to_string()
    }
}
