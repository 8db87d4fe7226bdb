//! The clock that runs DStreams, and their checkpoint.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use sinter_core::{Error, Result, bail, error};
use sinter_exec::Runtime;
use sinter_rdd::collection::Context;

use crate::checkpoint::{Checkpoint, Commit, Header, Offsets};
use crate::query::{STACK_BYTES, wait_for};
use crate::state::Store;

type Step = Box<dyn FnMut(&mut Tick<'_>) -> Result<()> + Send>;

/// Runs a batch of its streams at each multiple of an interval. Clones are the same context.
#[derive(Clone)]
pub struct StreamingContext(Arc<Shared>);

struct Shared {
    rdds: Context,
    runtime: Runtime,
    /// In milliseconds.
    interval: u64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    /// Describes each step that keeps something in the checkpoint.
    keepers: Vec<String>,
    has_output: bool,
    checkpoint: Option<std::path::PathBuf>,
    runner: Option<ThreadId>,
    thread: Option<JoinHandle<()>>,
    /// Whether to stop, and if so, whether after one more batch.
    stop: Option<bool>,
    outcome: Option<Result<()>>,
}

/// What a step sees of a batch.
pub(super) struct Tick<'a> {
    pub rdds: &'a Context,
    /// Counted from one, over all runs.
    pub batch: u64,
    /// In milliseconds since the epoch.
    pub time: i64,
    /// What the checkpoint keeps, if there is one.
    pub store: Option<&'a mut Store>,
}

struct Runner {
    shared: Arc<Shared>,
    steps: Vec<Step>,
    durable: Option<(Checkpoint, Store)>,
    commit: Commit,
}

impl StreamingContext {
    pub fn new(rdds: &Context, runtime: Runtime, interval: Duration) -> Result<Self> {
        let Ok(interval @ 1..) = u32::try_from(interval.as_millis()).map(u64::from) else {
            bail!("INVALID_PARAMETER_VALUE", "A batch interval must be from a millisecond to 49 days.")
        };
        Ok(Self(Arc::new(Shared {
            rdds: rdds.clone(),
            runtime,
            interval,
            state: Mutex::default(),
            changed: Condvar::new(),
        })))
    }

    /// Saves windows, states and the names of the files that were read after each batch. If the folder holds these
    /// already, the context goes on from there, and must have the same streams.
    pub fn checkpoint(&self, folder: impl AsRef<Path>) -> Result<()> {
        let mut state = self.0.state.lock();
        state.check_unstarted()?;
        state.checkpoint = Some(sinter_storage::local_path(&folder.as_ref().to_string_lossy())?);
        Ok(())
    }

    pub fn start(&self) -> Result<()> {
        let mut state = self.0.state.lock();
        state.check_unstarted()?;
        if !state.has_output {
            bail!("INVALID_PARAMETER_VALUE", "No stream has an output, so there is nothing to run.");
        } else if state.keepers.len() > usize::from(u8::MAX) {
            return Err(Error::unsupported("more than 255 windows, states and folders in a streaming context"));
        }
        let (mut durable, mut commit) = (None, Commit::default());
        if let Some(folder) = state.checkpoint.clone() {
            let sources = vec![format!("DStreams at {} ms", self.0.interval)];
            let mut checkpoint =
                Checkpoint::lock(folder, Header { id: crate::new_id()?, sources, operators: state.keepers.clone() })?;
            let mut store = Store::new(&self.0.runtime, state.keepers.len());
            match checkpoint.recover(&mut [], &mut store)? {
                Some((last, _)) => commit = last,
                None => checkpoint.snapshot(Vec::new(), None, &commit)?,
            }
            store.note_changes();
            durable = Some((checkpoint, store));
        }
        let runner = Runner { shared: Arc::clone(&self.0), steps: std::mem::take(&mut state.steps), durable, commit };
        let builder = thread::Builder::new().name("sinter-dstream".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(|| runner.run()).map_err(Error::internal)?;
        (state.runner, state.thread) = (Some(thread.thread().id()), Some(thread));
        Ok(())
    }

    /// Waits for the batch that is running. If `gracefully`, one more takes what the inputs have received.
    pub fn stop(&self, gracefully: bool) {
        let mut state = self.0.state.lock();
        state.stop.get_or_insert(gracefully);
        if state.runner.is_none() {
            state.outcome = Some(Ok(()));
        }
        drop(state);
        self.0.changed.notify_all();
        self.await_termination(None).ok();
    }

    /// Whether the context has ended within `timeout`. If a batch failed, its error.
    pub fn await_termination(&self, timeout: Option<Duration>) -> Result<bool> {
        let mut state = self.0.state.lock();
        if state.runner == Some(thread::current().id()) {
            bail!("UNSUPPORTED_CALL", "A batch cannot wait for its own context.");
        } else if !wait_for(&self.0.changed, &mut state, timeout, |state| state.outcome.is_some()) {
            return Ok(false);
        }
        let (thread, outcome) = (state.thread.take(), state.outcome.clone());
        drop(state);
        // Its panics are caught where they happen, so there is none to pass on.
        thread.map(JoinHandle::join);
        outcome.transpose().map(|_| true)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// After the start, a step can lead to no output, and is dropped.
    pub(super) fn add_step(&self, step: Step) {
        let mut state = self.0.state.lock();
        if state.check_unstarted().is_ok() {
            state.steps.push(step);
        }
    }

    pub(super) fn add_output(&self, step: Step) -> Result<()> {
        let mut state = self.0.state.lock();
        state.check_unstarted()?;
        state.steps.push(step);
        state.has_output = true;
        Ok(())
    }

    /// The first byte of the keys under which a step keeps what `description` says.
    pub(super) fn add_keeper(&self, description: String) -> u8 {
        let keepers = &mut self.0.state.lock().keepers;
        keepers.push(description);
        (keepers.len() - 1) as u8
    }

    /// How many batches a length of time is, which must be a multiple of `slide` of them.
    pub(super) fn batches_in(&self, length: Duration, slide: u64) -> Result<u64> {
        let unit = self.0.interval.saturating_mul(slide);
        let millis = u64::try_from(length.as_millis()).ok().filter(|millis| *millis > 0 && millis % unit == 0);
        let invalid = || error!("INVALID_PARAMETER_VALUE", "{length:?} is no multiple of the stream's {unit} ms.");
        millis.map(|millis| millis / self.0.interval).ok_or_else(invalid)
    }
}

impl State {
    fn check_unstarted(&self) -> Result<()> {
        if self.runner.is_some() || self.stop.is_some() {
            bail!("UNSUPPORTED_CALL", "The streaming context has been started or stopped already.");
        }
        Ok(())
    }
}

impl Runner {
    fn run(mut self) {
        let shared = Arc::clone(&self.shared);
        let outcome = Error::catch(move || {
            let interval = self.shared.interval as i64;
            let mut time = crate::now() / interval * interval;
            loop {
                time += interval;
                let wait = Duration::from_millis((time - crate::now()).max(0) as u64);
                let mut state = self.shared.state.lock();
                wait_for(&self.shared.changed, &mut state, Some(wait), |state| state.stop.is_some());
                let stop = state.stop;
                drop(state);
                match stop {
                    None => self.run_batch(time)?,
                    Some(true) => return self.run_batch(time),
                    Some(false) => return Ok(()),
                }
            }
        });
        shared.state.lock().outcome = Some(outcome);
        shared.changed.notify_all();
    }

    fn run_batch(&mut self, time: i64) -> Result<()> {
        self.commit.next_batch += 1;
        let store = self.durable.as_mut().map(|(_, store)| store);
        let mut tick = Tick { rdds: &self.shared.rdds, batch: self.commit.next_batch, time, store };
        self.steps.iter_mut().try_for_each(|step| step(&mut tick))?;
        let Some((checkpoint, store)) = &mut self.durable else { return Ok(()) };
        let changes = store.take_changes();
        if checkpoint.wants_snapshot() {
            return checkpoint.snapshot(Vec::new(), Some(store), &self.commit);
        }
        checkpoint.begin(&Offsets { time, steps: Vec::new() })?;
        checkpoint.commit(&changes, &self.commit)
    }
}
