//! The queries of one session, and those who listen to them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use sinter_core::{Error, Result, bail};

use super::{QueryEvent, StreamingQuery};

type Listener = Arc<dyn Fn(&QueryEvent) + Send + Sync>;

/// Clones are the same manager.
#[derive(Clone, Default)]
pub struct StreamingQueryManager(Arc<(Mutex<Queries>, Condvar)>);

#[derive(Default)]
struct Queries {
    active: Vec<StreamingQuery>,
    /// How a query ended since the last reset. A failure outweighs the others.
    ended: Option<Result<()>>,
    listeners: Vec<(u64, Listener)>,
    listeners_added: u64,
}

/// Waits until `is_done` holds, and returns false if `timeout` comes first.
pub(crate) fn wait_for<T>(
    changed: &Condvar,
    guard: &mut MutexGuard<'_, T>,
    timeout: Option<Duration>,
    is_done: impl Fn(&T) -> bool,
) -> bool {
    match timeout.and_then(|timeout| Instant::now().checked_add(timeout)) {
        Some(deadline) => _ = changed.wait_while_until(guard, |state| !is_done(state), deadline),
        None => changed.wait_while(guard, |state| !is_done(state)),
    }
    is_done(guard)
}

impl StreamingQueryManager {
    pub fn active(&self) -> Vec<StreamingQuery> {
        self.0.0.lock().active.clone()
    }

    pub fn get(&self, id: &str) -> Option<StreamingQuery> {
        self.active().into_iter().find(|query| query.id() == id)
    }

    /// Whether a query has ended since [`Self::reset_terminated`], or does within `timeout`. If one failed, its error.
    pub fn await_any_termination(&self, timeout: Option<Duration>) -> Result<bool> {
        let mut queries = self.0.0.lock();
        wait_for(&self.0.1, &mut queries, timeout, |queries| queries.ended.is_some());
        queries.ended.clone().transpose().map(|ended| ended.is_some())
    }

    pub fn reset_terminated(&self) {
        self.0.0.lock().ended = None;
    }

    /// A listener runs on the thread of the query that it hears of. Returns the number by which to remove it.
    pub fn add_listener(&self, listener: impl Fn(&QueryEvent) + Send + Sync + 'static) -> u64 {
        let mut queries = self.0.0.lock();
        queries.listeners_added += 1;
        let number = queries.listeners_added;
        queries.listeners.push((number, Arc::new(listener)));
        number
    }

    pub fn remove_listener(&self, number: u64) {
        // Outlives the lock, because dropping a listener runs the user's code.
        let _removed: Vec<_> = self.0.0.lock().listeners.extract_if(.., |(own, _)| *own == number).collect();
    }

    pub fn stop_all(&self) {
        self.active().iter().for_each(StreamingQuery::stop);
    }

    pub(super) fn check_name(&self, name: Option<&str>) -> Result<()> {
        self.0.0.lock().check_name(name)
    }

    pub(super) fn add(&self, query: &StreamingQuery) -> Result<()> {
        let mut queries = self.0.0.lock();
        queries.check_name(query.name()).map(|()| queries.active.push(query.clone()))
    }

    pub(super) fn remove(&self, query: &StreamingQuery, outcome: Result<()>) {
        let mut queries = self.0.0.lock();
        queries.active.retain(|other| other.run_id() != query.run_id());
        if queries.ended.is_none() || outcome.is_err() {
            queries.ended = Some(outcome);
        }
        self.0.1.notify_all();
    }

    /// As in Spark, a listener that fails does not stop the query.
    pub(super) fn tell(&self, event: impl FnOnce() -> QueryEvent) {
        let listeners = self.0.0.lock().listeners.clone();
        if let Some(event) = (!listeners.is_empty()).then(event) {
            for (_, listener) in listeners {
                let hear = || {
                    listener(&event);
                    Ok(())
                };
                Error::catch(hear).ok();
            }
        }
    }
}

impl Queries {
    fn check_name(&self, name: Option<&str>) -> Result<()> {
        if let Some(name) = name.filter(|name| self.active.iter().any(|query| query.name() == Some(name))) {
            bail!("STREAMING_QUERY_NAME_IN_USE", "A query named `{name}` is active already.");
        }
        Ok(())
    }
}
