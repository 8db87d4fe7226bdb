//! The progress bar of a long statement.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sinter::Session;

const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{spinner:.cyan} {elapsed:>3} {bar:24.cyan/dim} {pos}/{len} tasks, {msg}";

/// Draws on standard error, and wipes its line when it is dropped.
pub struct Watcher(Option<(Sender<()>, JoinHandle<()>)>);

impl Watcher {
    pub fn start(session: Session) -> Self {
        let (alive, dropped) = mpsc::channel();
        let watch = move || {
            if dropped.recv_timeout(PATIENCE) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let style = ProgressStyle::with_template(TEMPLATE).expect("a valid template").progress_chars("━╸─");
            let bar = ProgressBar::new(1).with_style(style).with_elapsed(PATIENCE);
            while dropped.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                let progress = session.progress();
                if progress.tasks > 0 {
                    bar.update(|state| {
                        state.set_len(progress.tasks as u64);
                        state.set_pos(progress.finished_tasks as u64);
                    });
                }
                bar.set_message(format!("{} MB", session.memory_used() / 1_000_000));
                bar.tick();
            }
            bar.finish_and_clear();
        };
        Self(thread::Builder::new().spawn(watch).ok().map(|thread| (alive, thread)))
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some((alive, thread)) = self.0.take() {
            drop(alive);
            thread.join().ok();
        }
    }
}
