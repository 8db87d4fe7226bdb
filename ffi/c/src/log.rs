//! Sinter's log, for a host that asks for it.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, PoisonError, RwLock};

use ::log::{LevelFilter, Log, Metadata, Record};

use crate::argument::{self, HostData};
use crate::error::c_string;

/// Something went wrong, and was made up for: a task is tried again.
pub const SINTER_LOG_WARNING: i32 = 2;
/// A statement begins, or an operator spills to disk.
pub const SINTER_LOG_INFO: i32 = 3;

/// Takes one line of the log, which lasts for the call.
pub type SinterLogFunction = Option<extern "C" fn(data: *mut c_void, level: i32, message: *const c_char)>;

struct Logger(RwLock<Option<Arc<(SinterLogFunction, HostData)>>>);

static LOGGER: Logger = Logger(RwLock::new(None));

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("sinter")
    }

    fn log(&self, record: &Record<'_>) {
        let sink = self.0.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some((Some(function), data)) = sink.as_deref().filter(|_| self.enabled(record.metadata())) {
            let level = if record.level() <= LevelFilter::Warn { SINTER_LOG_WARNING } else { SINTER_LOG_INFO };
            function(data.pointer, level, c_string(&record.args().to_string()).as_ptr());
        }
    }

    fn flush(&self) {}
}

/// Sends the log of every session to `function`, in place of any before it, or nowhere if it is NULL, as at the start.
#[unsafe(no_mangle)]
extern "C" fn sinter_set_logger(
    function: SinterLogFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
) {
    let sink = Arc::new((function, HostData { pointer: data, release }));
    // This fails only because the logger is set already.
    ::log::set_logger(&LOGGER).ok();
    let before =
        std::mem::replace(&mut *LOGGER.0.write().unwrap_or_else(PoisonError::into_inner), function.map(|_| sink));
    ::log::set_max_level(function.map_or(LevelFilter::Off, |_| LevelFilter::Info));
    argument::free(before);
}
