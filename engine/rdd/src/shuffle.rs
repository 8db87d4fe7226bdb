//! Wide dependencies. In one process they hand over their output as it is.

use std::sync::OnceLock;

use parking_lot::Mutex;
use sinter_core::{Result, with_stack};

use crate::{Rdd, Scheduler, Stage};

type Gather<'a, P, T> = dyn Fn(&P, Vec<<P as Rdd>::Output>, &Scheduler) -> Result<T> + Send + Sync + 'a;

/// Computes all of an RDD once, and keeps what `gather` makes of it: buckets, sorted runs or one broadcast table.
pub struct Shuffle<'a, P: Rdd, T> {
    parent: P,
    gather: Box<Gather<'a, P, T>>,
    output: OnceLock<T>,
    running: Mutex<()>,
}

impl<'a, P: Rdd, T> Shuffle<'a, P, T> {
    /// `gather` gets the outputs of the parent's splits in order, and may run jobs of its own.
    pub fn new(parent: P, gather: impl Fn(&P, Vec<P::Output>, &Scheduler) -> Result<T> + Send + Sync + 'a) -> Self {
        Self { parent, gather: Box::new(gather), output: OnceLock::new(), running: Mutex::new(()) }
    }

    pub fn parent(&self) -> &P {
        &self.parent
    }

    /// `None` until the shuffle has been materialized.
    pub fn output(&self) -> Option<&T> {
        self.output.get()
    }

    pub fn into_output(self) -> Option<T> {
        self.output.into_inner()
    }

    pub(crate) fn output_or_run(&self, scheduler: &Scheduler) -> Result<&T> {
        let _running = self.running.lock();
        if let Some(output) = self.output() {
            return Ok(output);
        }
        let outputs = with_stack(|| scheduler.run_all(&self.parent))?;
        let output = (self.gather)(&self.parent, outputs, scheduler)?;
        Ok(self.output.get_or_init(|| output))
    }
}

impl<P: Rdd, T: Send + Sync> Stage for Shuffle<'_, P, T> {
    fn materialize(&self, scheduler: &Scheduler) -> Result<()> {
        self.output_or_run(scheduler).map(drop)
    }
}
