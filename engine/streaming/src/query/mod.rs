//! A running query: its thread, and the handle by which others watch and stop it.

mod bell;
mod continuous;
mod execution;
mod manager;
mod micro_batch;
mod progress;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub(crate) use bell::Bell;
pub use manager::StreamingQueryManager;
pub(crate) use manager::wait_for;
use parking_lot::{Condvar, Mutex};
pub use progress::{OperatorProgress, Progress, QueryEvent, SinkProgress, SourceProgress, Status};
use sinter_core::{Error, Result, bail, error};
use sinter_exec::Runtime;
use sinter_functions::Context;
use sinter_rdd::Cancellation;

use self::execution::Execution;
use crate::sink::Sink;
use crate::{Analysis, OutputMode, Trigger};

const RECENT_PROGRESS: usize = 100;
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// All that defines a query.
pub struct Job {
    pub analysis: Analysis,
    pub context: Context,
    pub runtime: Runtime,
    pub mode: OutputMode,
    pub trigger: Trigger,
    pub sink: Box<dyn Sink>,
    pub name: Option<String>,
    /// Without one, nothing outlives the run.
    pub checkpoint: Option<PathBuf>,
}

/// Clones are the same query. It runs until it is stopped, fails or ends, whether or not a handle is kept.
#[derive(Clone)]
pub struct StreamingQuery(Arc<Shared>);

struct Shared {
    id: String,
    run_id: String,
    name: Option<String>,
    plan: String,
    bell: Arc<Bell>,
    stopping: Cancellation,
    state: Mutex<State>,
    changed: Condvar,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct State {
    status: Status,
    recent: VecDeque<Progress>,
    /// How often `process_all_available` was called, and how many of those calls may return.
    asked: u64,
    answered: u64,
    outcome: Option<Result<()>>,
}

/// The query as its own thread sees it.
struct Control {
    query: StreamingQuery,
    manager: StreamingQueryManager,
}

/// A random UUID.
pub fn new_id() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}

impl Job {
    /// Checks the query, recovers its checkpoint, and starts its thread.
    pub fn start(mut self, manager: &StreamingQueryManager) -> Result<StreamingQuery> {
        manager.check_name(self.name.as_deref())?;
        let (bell, stopping, name) = (Arc::<Bell>::default(), Cancellation::default(), self.name.clone());
        self.runtime.scheduler = self.runtime.scheduler.with_cancellation(stopping.clone());
        let execution = Error::catch(|| Execution::open(self, &bell))?;
        let state = State { status: Status::STARTING, recent: VecDeque::new(), asked: 0, answered: 0, outcome: None };
        let query = StreamingQuery(Arc::new(Shared {
            id: execution.id.clone(),
            run_id: new_id()?,
            name,
            plan: execution.dataflow.explain(),
            bell,
            stopping,
            state: Mutex::new(state),
            changed: Condvar::new(),
            thread: Mutex::default(),
        }));
        manager.add(&query)?;
        let control = Control { query: query.clone(), manager: manager.clone() };
        let builder = thread::Builder::new().name("sinter-stream".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || control.run(execution)).map_err(|cause| {
            let error = error!("STREAM_FAILED", "The query's thread could not start: {cause}.");
            query.0.state.lock().outcome = Some(Err(error.clone()));
            manager.remove(&query, Err(error.clone()));
            error
        })?;
        *query.0.thread.lock() = Some(thread);
        Ok(query)
    }
}

impl StreamingQuery {
    /// The same in every run from one checkpoint.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn run_id(&self) -> &str {
        &self.0.run_id
    }

    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    pub fn is_active(&self) -> bool {
        self.0.state.lock().outcome.is_none()
    }

    /// Why the query failed, if it did.
    pub fn exception(&self) -> Option<Error> {
        self.0.state.lock().outcome.clone()?.err()
    }

    pub fn status(&self) -> Status {
        self.0.state.lock().status
    }

    pub fn last_progress(&self) -> Option<Progress> {
        self.0.state.lock().recent.back().cloned()
    }

    /// That of the last hundred batches, the oldest first.
    pub fn recent_progress(&self) -> Vec<Progress> {
        self.0.state.lock().recent.iter().cloned().collect()
    }

    /// The physical plans that each batch runs.
    pub fn explain(&self) -> String {
        self.0.plan.clone()
    }

    /// Cancels the batch that is running, and waits for the query to end, unless the query itself is the caller.
    pub fn stop(&self) {
        self.0.stopping.cancel();
        self.0.bell.ring();
        self.await_termination(None).ok();
    }

    /// Whether the query has ended within `timeout`. If it failed, its error.
    pub fn await_termination(&self, timeout: Option<Duration>) -> Result<bool> {
        self.check_caller()?;
        let mut state = self.0.state.lock();
        if !wait_for(&self.0.changed, &mut state, timeout, |state| state.outcome.is_some()) {
            return Ok(false);
        }
        let outcome = state.outcome.clone();
        drop(state);
        let thread = self.0.thread.lock().take_if(|_| !self.0.bell.is_own());
        // Its panics are caught where they happen, so there is none to pass on.
        thread.map(JoinHandle::join);
        outcome.transpose().map(|_| true)
    }

    /// Waits until the query finds nothing new in its sources, which is never if rows keep coming.
    pub fn process_all_available(&self) -> Result<()> {
        self.check_caller()?;
        let mut state = self.0.state.lock();
        state.asked += 1;
        let turn = state.asked;
        self.0.bell.ring();
        wait_for(&self.0.changed, &mut state, None, |state| state.answered >= turn || state.outcome.is_some());
        state.outcome.clone().unwrap_or(Ok(()))
    }

    fn check_caller(&self) -> Result<()> {
        if self.0.bell.is_own() && self.is_active() {
            bail!("UNSUPPORTED_CALL", "A query's sink or listener cannot wait for that query.");
        }
        Ok(())
    }
}

impl Control {
    fn run(self, mut execution: Execution) {
        let shared = &*self.query.0;
        let (id, run_id, name) = (shared.id.clone(), shared.run_id.clone(), shared.name.clone());
        shared.bell.listen();
        let timestamp = progress::time_text(crate::now());
        self.manager.tell(|| QueryEvent::Started { id: id.clone(), run_id: run_id.clone(), name, timestamp });
        let outcome = Error::catch(|| match execution.job.trigger {
            Trigger::Continuous(interval) => execution.run_continuously(&self, interval),
            _ => execution.run_batches(&self),
        });
        // The checkpoint's lock and the sources are free before anyone learns of the end.
        let closed = Error::catch(|| {
            outcome.as_ref().err().into_iter().for_each(|cause| execution.job.sink.abort(cause));
            drop(execution);
            Ok(())
        });
        let outcome = match outcome.and(closed) {
            Err(cause) if self.is_stopping() && cause.condition() == "SPARK_JOB_CANCELLED" => Ok(()),
            outcome => outcome.map_err(|cause| {
                error!("STREAM_FAILED", "The query {} failed: {cause}", self.query.name().unwrap_or(&id))
            }),
        };
        let mut state = shared.state.lock();
        state.status = if outcome.is_ok() { Status::STOPPED } else { Status::FAILED };
        state.outcome = Some(outcome.clone());
        self.manager.remove(&self.query, outcome.clone());
        drop(state);
        shared.changed.notify_all();
        self.manager.tell(|| QueryEvent::Terminated { id, run_id, exception: outcome.err() });
    }

    fn is_stopping(&self) -> bool {
        self.query.0.stopping.is_cancelled()
    }

    fn bell(&self) -> &Bell {
        &self.query.0.bell
    }

    fn set_status(&self, status: Status) {
        self.query.0.state.lock().status = status;
    }

    /// To be read before the sources are, and given to `answer` if they have nothing.
    fn asked(&self) -> u64 {
        self.query.0.state.lock().asked
    }

    fn answer(&self, asked: u64) {
        let mut state = self.query.0.state.lock();
        state.status = Status::WAITING_FOR_DATA;
        if std::mem::replace(&mut state.answered, asked) < asked {
            self.query.0.changed.notify_all();
        }
    }

    fn report(&self, progress: Progress) {
        let Shared { id, run_id, name, state, .. } = &*self.query.0;
        let progress = Progress { id: id.clone(), run_id: run_id.clone(), name: name.clone(), ..progress };
        let mut state = state.lock();
        if state.recent.len() == RECENT_PROGRESS {
            state.recent.pop_front();
        }
        state.recent.push_back(progress.clone());
        drop(state);
        self.manager.tell(|| QueryEvent::Progress(Box::new(progress)));
    }
}
