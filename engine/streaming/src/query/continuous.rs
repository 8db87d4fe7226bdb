//! Continuous processing: one long task takes rows from the source through a standing kernel to the sink.
//!
//! The task has a thread of its own, so it holds no worker of the session's. An epoch ends between two runs of the
//! kernel, when the sink has all that was read. Another thread then logs the source's position while rows flow on.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use sinter_core::{Error, Result};
use sinter_exec::Standing;

use super::execution::Execution;
use super::{Control, Progress, Status};
use crate::checkpoint::Commit;
use crate::rows::row_count;
use crate::source::Step;

/// After rows have come, more are waited for this long without sleeping, since waking takes longer than their work.
const SPIN: Duration = Duration::from_micros(100);

struct Epoch {
    position: Step,
    commit: Commit,
    progress: Progress,
}

/// The task's ends of the channels to the thread that logs. One epoch at most is on its way.
struct Logger {
    requests: SyncSender<Epoch>,
    logged: Receiver<Result<Epoch>>,
    is_busy: bool,
}

impl Execution {
    pub fn run_continuously(&mut self, control: &Control, interval: Duration) -> Result<()> {
        self.finish_earlier_batch(control)?;
        let ((requests, pending), (done, logged)) = (mpsc::sync_channel::<Epoch>(1), mpsc::sync_channel(1));
        let mut checkpoint = self.checkpoint.take();
        let log = move || {
            for epoch in pending {
                let write = || {
                    checkpoint
                        .as_mut()
                        .map_or(Ok(()), |log| log.snapshot(vec![epoch.position.clone()], None, &epoch.commit))
                };
                done.send(Error::catch(write).map(|()| epoch)).ok();
                control.bell().ring();
            }
        };
        thread::scope(|scope| {
            thread::Builder::new().name("sinter-epochs".into()).spawn_scoped(scope, log).map_err(Error::internal)?;
            self.run_task(control, interval, Logger { requests, logged, is_busy: false })
        })
    }

    fn run_task(&mut self, control: &Control, interval: Duration, mut logger: Logger) -> Result<()> {
        let mut kernel = Standing::new(&self.dataflow.root.query, &self.job.runtime)?;
        let (mut start, mut written, mut has_read, mut last_read) = (self.start(), 0, false, Instant::now());
        loop {
            let (is_stopping, asked) = (control.is_stopping(), control.asked());
            self.hear_from(&mut logger, control, is_stopping)?;
            let left = interval.saturating_sub(start.instant.elapsed());
            if has_read && !logger.is_busy && (left.is_zero() || is_stopping) {
                let epoch = self.commit.next_batch;
                self.job.sink.commit(epoch)?;
                self.commit.next_batch += 1;
                let began = std::mem::replace(&mut start, self.start());
                let progress = self.progress(began, epoch, written);
                let epoch = Epoch { position: self.sources[0].position()?, commit: self.commit.clone(), progress };
                logger.requests.send(epoch).map_err(|_| Error::internal("the thread that logs epochs is gone"))?;
                (logger.is_busy, written, has_read) = (true, 0, false);
            }
            if is_stopping {
                return self.hear_from(&mut logger, control, true);
            }
            let Some(step) = self.sources[0].next(true)? else {
                control.answer(asked);
                let epoch_end = if has_read && !logger.is_busy { left } else { Duration::MAX };
                // The bell may have rung for rows that are read already, which must not use up the spin.
                let spin = SPIN.saturating_sub(last_read.elapsed());
                control.bell().wait(spin, self.sources[0].patience().min(epoch_end));
                continue;
            };
            self.dataflow.inputs[0].slot.fill(self.sources[0].read(&step)?);
            let rows = match kernel.run() {
                // The epoch so far is still logged.
                Err(_) if control.is_stopping() => continue,
                rows => rows?,
            };
            written += row_count(&rows);
            if !rows.is_empty() {
                self.job.sink.write(self.commit.next_batch, rows)?;
            }
            self.sources[0].advance(&step)?;
            control.set_status(Status::WORKING);
            (has_read, last_read) = (true, Instant::now());
        }
    }

    fn hear_from(&mut self, logger: &mut Logger, control: &Control, waits: bool) -> Result<()> {
        let answer = if waits && logger.is_busy { logger.logged.recv().ok() } else { logger.logged.try_recv().ok() };
        if let Some(epoch) = answer.transpose()? {
            logger.is_busy = false;
            self.sources[0].logged(&epoch.position)?;
            control.report(epoch.progress);
        }
        Ok(())
    }
}
