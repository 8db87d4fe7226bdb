//! Wakes a query's thread.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

#[derive(Default)]
pub(crate) struct Bell {
    has_rung: AtomicBool,
    listener: OnceLock<Thread>,
}

impl Bell {
    /// Makes the calling thread the one that waits.
    pub fn listen(&self) {
        self.listener.get_or_init(thread::current);
    }

    pub fn is_own(&self) -> bool {
        self.listener.get().is_some_and(|listener| listener.id() == thread::current().id())
    }

    pub fn ring(&self) {
        self.has_rung.store(true, SeqCst);
        self.listener.get().into_iter().for_each(Thread::unpark);
    }

    /// Returns when the bell has rung since the last wait, or after `timeout`, or sooner. It sleeps only after `spin`.
    pub fn wait(&self, spin: Duration, timeout: Duration) {
        let started = Instant::now();
        while !self.has_rung.load(SeqCst) {
            if started.elapsed() >= spin.min(timeout) {
                thread::park_timeout(timeout.saturating_sub(spin).min(Duration::from_secs(3600)));
                break;
            }
            std::hint::spin_loop();
        }
        self.has_rung.store(false, SeqCst);
    }
}
