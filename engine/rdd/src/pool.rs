//! A fair queue of jobs over rayon's threads.
//!
//! The thread that submits a job is its worker 0, and runs its tasks until none is left. The pool's threads only help,
//! so a job finishes even if they are all busy, could not be started, or were lost in a fork.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::job::Job;

/// Longer than the usual gap between a query's stages, so that no thread has to be woken for the next.
const SPIN: Duration = Duration::from_micros(60);
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Pool {
    workers: usize,
    queue: Arc<Queue>,
    helpers: OnceLock<Helpers>,
}

struct Helpers {
    rayon: Option<rayon::ThreadPool>,
    threads: Vec<JoinHandle<()>>,
    process: u32,
}

#[derive(Default)]
struct Queue {
    state: Mutex<QueueState>,
    /// Counts submissions, so that an idle helper can watch for one without taking the lock.
    submitted: AtomicUsize,
}

#[derive(Default)]
struct QueueState {
    /// Each lives on its submitter's stack; see [`Submission`].
    offers: VecDeque<&'static Offer<'static>>,
    awake_helpers: usize,
}

struct Offer<'a> {
    job: &'a Job<'a>,
    /// Rises only under the queue's lock, while the offer is queued.
    helping: AtomicUsize,
    submitter: Thread,
}

/// Keeps an offer queued. Dropping it withdraws the offer and waits until no helper refers to it.
struct Submission<'a> {
    queue: &'a Queue,
    offer: &'a Offer<'a>,
}

impl Pool {
    pub fn new(workers: usize) -> Self {
        Self { workers: workers.max(1), queue: Arc::default(), helpers: OnceLock::new() }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn run(&self, job: &Job<'_>) {
        let wanted = job.waiting().min(self.workers).saturating_sub(1);
        let helpers = (wanted > 0).then(|| self.helpers.get_or_init(|| Helpers::start(self.workers - 1)));
        let Some(rayon) = helpers.and_then(|helpers| helpers.rayon.as_ref()) else {
            while job.run_next(0) {}
            return;
        };
        let offer = Offer { job, helping: 0.into(), submitter: thread::current() };
        let _submission = Submission { queue: &self.queue, offer: &offer };
        let mut state = self.queue.state.lock();
        // SAFETY: the submission, dropped before the offer even in a panic, ends every use of this reference.
        state.offers.push_front(unsafe { std::mem::transmute::<&Offer<'_>, &'static Offer<'static>>(&offer) });
        let busy: usize = state.offers.iter().map(|offer| offer.helping.load(Ordering::Relaxed)).sum();
        let to_wake = (wanted + busy).min(self.workers - 1).saturating_sub(state.awake_helpers);
        state.awake_helpers += to_wake;
        drop(state);
        self.queue.submitted.fetch_add(1, Ordering::Release);
        for _ in 0..to_wake {
            let queue = Arc::clone(&self.queue);
            rayon.spawn(move || queue.help(1 + rayon::current_thread_index().unwrap_or_default()));
        }
        while job.run_next(0) {}
    }
}

impl Queue {
    fn help(&self, worker: usize) {
        let mut idle = false;
        loop {
            let seen = self.submitted.load(Ordering::Acquire);
            let mut state = self.state.lock();
            let Some(position) = state.offers.iter().position(|offer| offer.job.waiting() > 0) else {
                if idle {
                    state.awake_helpers -= 1;
                    return;
                }
                drop(state);
                idle = !spin_until(|| self.submitted.load(Ordering::Relaxed) != seen);
                continue;
            };
            let offer = state.offers[position];
            state.offers.rotate_left(position + 1);
            let takes_turns = state.offers.len() > 1;
            offer.helping.fetch_add(1, Ordering::Relaxed);
            drop(state);
            while offer.job.run_next(worker) && !takes_turns && self.submitted.load(Ordering::Relaxed) == seen {}
            // The offer may be gone as soon as the count falls.
            let submitter = offer.submitter.clone();
            offer.helping.fetch_sub(1, Ordering::Release);
            submitter.unpark();
            idle = false;
        }
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        self.queue.state.lock().offers.retain(|offer| !std::ptr::addr_eq(*offer, self.offer));
        let done = || self.offer.helping.load(Ordering::Acquire) == 0;
        spin_until(done);
        while !done() {
            thread::park();
        }
    }
}

/// Returns false if time ran out first.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let mut deadline = None;
    loop {
        for _ in 0..32 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        let now = Instant::now();
        if now > *deadline.get_or_insert(now + SPIN) {
            return false;
        }
    }
}

impl Helpers {
    fn start(count: usize) -> Self {
        let mut threads = Vec::new();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count).spawn_handler(|helper| {
            let builder = thread::Builder::new().name(format!("sinter-{}", helper.index() + 1));
            threads.push(builder.stack_size(STACK_BYTES).spawn(|| helper.run())?);
            Ok(())
        });
        let rayon = builder.build().ok();
        Self { rayon, threads, process: std::process::id() }
    }
}

/// Joins the threads, so that a host may unload the library once its sessions are closed.
impl Drop for Helpers {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // A forked child has none of the threads, and their locks may be held for good.
            std::mem::forget((self.rayon.take(), std::mem::take(&mut self.threads)));
            return;
        }
        drop(self.rayon.take());
        let current = thread::current().id();
        for helper in self.threads.drain(..).filter(|helper| helper.thread().id() != current) {
            // Tasks' panics are caught where they run, so there is none to pass on.
            helper.join().ok();
        }
    }
}
