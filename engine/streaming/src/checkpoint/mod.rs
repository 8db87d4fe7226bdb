//! What a query keeps so that it can go on after a crash.
//!
//! The log begins with a header and a snapshot, which has the shape of a batch that changed everything. Each batch then
//! adds its offsets before it runs, and its changes to the state and a commit after the sink has taken its rows.

mod log;

use std::fmt::Display;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sinter_core::{Error, Result, bail, error};

use self::log::{Log, Writer};
use crate::source::{Source, Step};
use crate::state::Store;

const HEADER: u8 = b'H';
const OFFSETS: u8 = b'O';
const CHANGES: u8 = b'S';
const COMMIT: u8 = b'C';
const DAMAGED: &str = "CANNOT_LOAD_STATE_STORE.UNCATEGORIZED";

/// What must be the same of a query that resumes a checkpoint.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub id: String,
    pub sources: Vec<String>,
    pub operators: Vec<String>,
}

/// All that decides what a batch holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offsets {
    /// In milliseconds since the epoch.
    pub time: i64,
    /// For each source, unless it has nothing new.
    pub steps: Vec<Option<Step>>,
}

/// Where the query stands between two batches. Watermarks are in milliseconds since the epoch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub next_batch: u64,
    /// The last batch's, by which the next one tells late rows.
    pub last_watermark: i64,
    /// The one by which the next batch evicts.
    pub watermark: i64,
    /// That of each watermarked column, which together give the query's.
    pub watermarks: Vec<i64>,
}

pub(crate) struct Checkpoint {
    log: Log,
    header: Header,
}

pub(crate) fn damaged(cause: impl Display) -> Error {
    error!(DAMAGED, "The checkpoint is damaged: {cause}.")
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(|cause| error!("NOT_SERIALIZABLE", "A value cannot be stored: {cause}."))
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(damaged)
}

impl Header {
    pub fn check(&self, stored: &Header) -> Result<()> {
        let parts = [
            ("STREAMING_SOURCES_NOT_MATCH_CHECKPOINT", "source", &self.sources, &stored.sources),
            ("STATE_STORE_SCHEMA_NOT_COMPATIBLE", "stateful operator", &self.operators, &stored.operators),
        ];
        for (condition, what, own, stored) in parts {
            if let Some(at) = (0..own.len().max(stored.len())).find(|at| own.get(*at) != stored.get(*at)) {
                let [old, new] = [stored, own].map(|all| all.get(at).map_or("absent", String::as_str));
                bail!(
                    condition,
                    "The query has changed since its checkpoint: {what} {} was {old}, but is {new}.",
                    at + 1
                );
            }
        }
        Ok(())
    }
}

impl Checkpoint {
    pub fn lock(folder: PathBuf, header: Header) -> Result<Self> {
        Ok(Self { log: Log::lock(folder)?, header })
    }

    pub fn id(&self) -> &str {
        &self.header.id
    }

    /// Brings the sources and the store to the last commit, and returns it with the batch that was begun after it.
    /// Returns nothing for a new checkpoint.
    pub fn recover(
        &mut self,
        sources: &mut [Box<dyn Source>],
        store: &mut Store,
    ) -> Result<Option<(Commit, Option<Offsets>)>> {
        let (mut commit, mut begun, mut changes) = (None, None::<Offsets>, Vec::new());
        let (mut kept_bytes, mut snapshot_bytes) = (0, None);
        let exists = self.log.read(|record| {
            match record.kind {
                HEADER => {
                    let stored = decode(&record.body)?;
                    self.header.check(&stored)?;
                    self.header = stored;
                }
                OFFSETS => begun = Some(decode(&record.body)?),
                // A snapshot is whole, and may be larger than memory.
                CHANGES if commit.is_none() => return store.replay(&record.body),
                CHANGES => {
                    changes.push(record.body);
                    return Ok(());
                }
                COMMIT => {
                    changes.drain(..).try_for_each(|chunk| store.replay(&chunk))?;
                    let offsets = begun.take().ok_or_else(|| damaged("a commit has no offsets"))?;
                    for (source, step) in sources.iter_mut().zip(&offsets.steps) {
                        step.iter().try_for_each(|step| source.logged(step).and_then(|()| source.advance(step)))?;
                    }
                    commit = Some(decode(&record.body)?);
                    snapshot_bytes.get_or_insert(record.end);
                }
                _ => return Err(damaged("a record is of an unknown kind")),
            }
            kept_bytes = record.end;
            Ok(())
        });
        let locate = |error: Error| match error.condition() {
            DAMAGED => error!(DAMAGED, "{} It is in {}.", error.message(), self.log.folder().display()),
            _ => error,
        };
        if !exists.map_err(locate)? {
            return Ok(None);
        }
        let (commit, snapshot_bytes) = commit.zip(snapshot_bytes).ok_or_else(|| locate(damaged("it was cut short")))?;
        self.log.resume(kept_bytes, snapshot_bytes)?;
        Ok(Some((commit, begun)))
    }

    pub fn begin(&mut self, offsets: &Offsets) -> Result<()> {
        self.log.append(|log| log.add(OFFSETS, &encode(offsets)?))
    }

    pub fn commit(&mut self, changes: &[Vec<u8>], commit: &Commit) -> Result<()> {
        self.log.append(|log| {
            changes.iter().try_for_each(|chunk| log.add(CHANGES, chunk))?;
            log.add(COMMIT, &encode(commit)?)
        })
    }

    pub fn wants_snapshot(&self) -> bool {
        self.log.is_overgrown()
    }

    /// Replaces all that was logged. `positions` are the sources'.
    pub fn snapshot(&mut self, positions: Vec<Step>, store: Option<&Store>, commit: &Commit) -> Result<()> {
        let offsets = Offsets { time: 0, steps: positions.into_iter().map(Some).collect() };
        self.log.replace(|log: &mut Writer| {
            log.add(HEADER, &encode(&self.header)?)?;
            log.add(OFFSETS, &encode(&offsets)?)?;
            store.iter().try_for_each(|store| store.snapshot(|chunk| log.add(CHANGES, chunk)))?;
            log.add(COMMIT, &encode(commit)?)
        })
    }
}
