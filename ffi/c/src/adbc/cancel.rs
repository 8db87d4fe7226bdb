//! Cancelling one statement, or those of one connection.

use std::sync::{Arc, Weak};

use adbc_core::CancelHandle;
use adbc_core::error::Result;
use parking_lot::Mutex;
use sinter_rdd::Cancellation;

/// Fails what a statement has started. What it starts later runs as usual.
#[derive(Clone)]
pub struct Switch(Arc<Mutex<Cancellation>>);

/// Those of a connection's statements.
#[derive(Clone, Default)]
pub struct Switches(Arc<Mutex<Vec<Weak<Mutex<Cancellation>>>>>);

impl Switch {
    pub fn current(&self) -> Cancellation {
        self.0.lock().clone()
    }
}

impl Switches {
    pub fn add(&self) -> Switch {
        let (mut all, own) = (self.0.lock(), Arc::default());
        all.retain(|switch| switch.strong_count() > 0);
        all.push(Arc::downgrade(&own));
        Switch(own)
    }
}

impl CancelHandle for Switch {
    fn try_cancel(&self) -> Result<()> {
        std::mem::take(&mut *self.0.lock()).cancel();
        Ok(())
    }
}

impl CancelHandle for Switches {
    fn try_cancel(&self) -> Result<()> {
        self.0.lock().iter().filter_map(Weak::upgrade).try_for_each(|switch| Switch(switch).try_cancel())
    }
}
