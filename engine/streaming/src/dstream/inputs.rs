//! Where DStreams come from.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::{HashSet, Options, Result};
use sinter_rdd::collection::{Context, Rdd};
use sinter_storage::list_files;

use super::{DStream, StreamingContext};
use crate::source::lines::Lines;
use crate::state::PREFIX;

/// A batch takes no more lines from a socket than this and one read's. TCP holds the rest back.
const MOST_LINES: usize = 1 << 22;

/// The RDDs that a stream will give. Clones are the same queue.
pub struct RddQueue<T>(Arc<Mutex<VecDeque<Rdd<T>>>>);

impl<T> Default for RddQueue<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for RddQueue<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> RddQueue<T> {
    pub fn push(&self, rdd: Rdd<T>) {
        self.0.lock().push_back(rdd);
    }
}

/// Halves keep the lineage shallow.
pub(super) fn union_all<T: 'static>(context: &Context, rdds: &[Rdd<T>]) -> Rdd<T> {
    match rdds {
        [] => context.parallelize::<()>([], 1).flat_map(|()| None).boxed(),
        [only] => only.clone(),
        _ => union_all(context, &rdds[..rdds.len() / 2]).union(&union_all(context, &rdds[rdds.len() / 2..])),
    }
}

impl StreamingContext {
    /// Each batch takes one RDD, or all that are waiting.
    pub fn queue_stream<T: 'static>(&self, queue: &RddQueue<T>, one_at_a_time: bool) -> DStream<T> {
        let queue = queue.clone();
        DStream::new(self, 1, move |tick| {
            let mut queue = queue.0.lock();
            let count = queue.len().min(if one_at_a_time { 1 } else { usize::MAX });
            Ok(Some(union_all(tick.rdds, &queue.drain(..count).collect::<Vec<_>>())))
        })
    }

    /// The lines that a TCP server sends. It connects at once.
    pub fn socket_text_stream(&self, host: &str, port: u16) -> Result<DStream<String>> {
        let mut socket = Lines::connect(host, port)?;
        Ok(DStream::new(self, 1, move |tick| {
            let mut lines = Vec::new();
            while let Some(more) = Some(socket.take()?).filter(|more| !more.is_empty()) {
                lines.extend(more);
                if lines.len() >= MOST_LINES {
                    break;
                }
            }
            Ok(Some(tick.rdds.parallelize(lines, tick.rdds.default_parallelism())))
        }))
    }

    /// The lines of the files that appear in a folder from this call on, or since the checkpoint's last batch.
    pub fn text_file_stream(&self, folder: &str) -> Result<DStream<String>> {
        let (space, folder) = ([self.add_keeper("a folder of text files".into()), 0], folder.to_string());
        let list = move || Ok(list_files(&folder, &Options::default())?.into_iter().map(|(path, _)| path).collect());
        let (mut seen, mut is_first): (HashSet<PathBuf>, _) = (list()?, true);
        let key = move |path: &PathBuf| [&space[..], path.as_os_str().as_encoded_bytes()].concat();
        Ok(DStream::new(self, 1, move |tick| {
            if let Some(store) = tick.store.as_mut().filter(|_| std::mem::take(&mut is_first)) {
                if tick.batch == 1 {
                    seen.iter().try_for_each(|path| store.put(&key(path), &[]))?;
                }
                seen.clear();
                store.with_prefix(&space, |key, _| {
                    seen.insert(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&key[PREFIX..]).into());
                    Ok(())
                })?;
            }
            let listed: Result<HashSet<PathBuf>> = list();
            let before = std::mem::replace(&mut seen, listed?);
            let mut new: Vec<_> = seen.difference(&before).collect();
            new.sort_unstable();
            if let Some(store) = &mut tick.store {
                new.iter().try_for_each(|path| store.put(&key(path), &[]))?;
                before.difference(&seen).try_for_each(|path| store.delete(&key(path)))?;
            }
            let files = new.into_iter().map(|path| tick.rdds.text_file(path, 1)).collect::<Result<Vec<_>>>()?;
            Ok(Some(union_all(tick.rdds, &files)))
        }))
    }
}
