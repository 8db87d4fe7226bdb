//! Groups whose state is the user's: Spark's `flatMapGroupsWithState`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sinter_core::{Result, Schema, bail};

use super::{Stateful, Turn};
use crate::checkpoint::{decode, encode};
use crate::plan::Piece;
use crate::rows::{TableBuilder, describe_types, encode_row, write_key};
use crate::state::{TIMERS, timed_entry, timer};
use crate::{OutputMode, refused};

/// The clock by which a group that gets no rows times out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupStateTimeout {
    NoTimeout,
    ProcessingTime,
    /// The watermark. Late rows are dropped.
    EventTime,
}

/// What is called for each group that has new rows or has timed out.
///
/// # Safety
/// Each row given to `output` must be an UnsafeRow of the declared output, since kernels read its nested values.
pub unsafe trait GroupFunction: Send + Sync {
    /// `key` is an UnsafeRow of the key columns, and each of `rows` one of the other columns.
    fn call(
        &self,
        key: &[u8],
        rows: &[&[u8]],
        state: &mut GroupState<Vec<u8>>,
        output: &mut dyn FnMut(&[u8]),
    ) -> Result<()>;
}

#[derive(Clone)]
pub struct GroupStateSpec {
    /// How many of the input's first columns are the key.
    pub keys: usize,
    pub output: Schema,
    /// It must be the query's.
    pub mode: OutputMode,
    pub timeout: GroupStateTimeout,
    /// Whether the function gives one row a call, as in Spark's `mapGroupsWithState`, whose mode is update.
    pub is_map: bool,
    pub function: Arc<dyn GroupFunction>,
}

/// One group's state during a call. Times are in milliseconds since the epoch. Each call must set the timeout anew.
pub struct GroupState<S> {
    value: Option<S>,
    timeout: Option<i64>,
    kind: GroupStateTimeout,
    has_timed_out: bool,
    processing_time: i64,
    watermark: Option<i64>,
}

impl<S> GroupState<S> {
    /// What a group of a batch query starts with.
    pub fn empty(kind: GroupStateTimeout) -> Self {
        Self { value: None, timeout: None, kind, has_timed_out: false, processing_time: crate::now(), watermark: None }
    }

    pub fn get(&self) -> Option<&S> {
        self.value.as_ref()
    }

    pub fn update(&mut self, value: S) {
        self.value = Some(value);
    }

    pub fn remove(&mut self) -> Option<S> {
        self.value.take()
    }

    /// Whether this call is for the timeout. It then has no rows.
    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out
    }

    pub fn set_timeout_duration(&mut self, duration: Duration) -> Result<()> {
        if self.kind != GroupStateTimeout::ProcessingTime {
            bail!("UNSUPPORTED_CALL", "A timeout's duration needs groups that time out by processing time.");
        } else if duration.as_millis() == 0 {
            bail!("INVALID_PARAMETER_VALUE", "A timeout must be at least a millisecond.");
        }
        self.timeout = Some(self.processing_time.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)));
        Ok(())
    }

    pub fn set_timeout_timestamp(&mut self, time: i64) -> Result<()> {
        if self.kind != GroupStateTimeout::EventTime {
            bail!("UNSUPPORTED_CALL", "A timeout's timestamp needs groups that time out by event time.");
        } else if time <= 0 || Some(time) < self.watermark {
            bail!("INVALID_PARAMETER_VALUE", "The timeout {time} is not positive, or is before the watermark.");
        }
        self.timeout = Some(time);
        Ok(())
    }

    /// The same throughout a batch, and in its replay.
    pub fn processing_time(&self) -> i64 {
        self.processing_time
    }

    /// `None` if the input has no watermark.
    pub fn watermark(&self) -> Option<i64> {
        self.watermark
    }
}

impl GroupState<Vec<u8>> {
    /// Runs `body` on the state as an `S`.
    pub fn decoded<S: Serialize + for<'a> Deserialize<'a>, R>(
        &mut self,
        body: impl FnOnce(&mut GroupState<S>) -> Result<R>,
    ) -> Result<R> {
        let value = self.value.as_deref().map(postcard::from_bytes).transpose().map_err(|cause| {
            let name = std::any::type_name::<S>();
            sinter_core::error!("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE", "A group's state is not a {name}: {cause}.")
        })?;
        let Self { timeout, kind, has_timed_out, processing_time, watermark, .. } = *self;
        let mut state = GroupState { value, timeout, kind, has_timed_out, processing_time, watermark };
        let result = body(&mut state)?;
        (self.value, self.timeout) = (state.value.as_ref().map(encode).transpose()?, state.timeout);
        Ok(result)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    key: Vec<u8>,
    value: Option<Vec<u8>>,
    timeout: Option<i64>,
}

pub(crate) struct Groups {
    input: Piece,
    spec: GroupStateSpec,
    time: Option<usize>,
}

impl Groups {
    pub fn new(input: Piece, spec: GroupStateSpec, time: Option<usize>) -> Result<Self> {
        if spec.timeout == GroupStateTimeout::EventTime && time.is_none() {
            return Err(refused("Groups that time out by event time need a watermark"));
        } else if spec.is_map && spec.mode != OutputMode::Update {
            return Err(refused("Mapping groups with state needs the update mode"));
        } else if spec.keys > input.schema.len() {
            bail!("INVALID_PARAMETER_VALUE", "There are fewer columns than the {} keys.", spec.keys);
        }
        Ok(Self { input, spec, time })
    }

    /// The latest timeout that is up.
    fn deadline(&self, turn: &Turn<'_>) -> i64 {
        (if self.spec.timeout == GroupStateTimeout::EventTime { turn.watermark } else { turn.time }) - 1
    }

    /// Without a key's row, the call is for the timeout.
    fn call(
        &self,
        turn: &mut Turn<'_>,
        key: &[u8],
        key_row: Option<Vec<u8>>,
        rows: &[Vec<u8>],
        output: &mut TableBuilder,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        let old: Stored = if turn.store.get(key, &mut bytes)? { decode(&bytes)? } else { Stored::default() };
        let mut state = GroupState {
            value: old.value.clone(),
            timeout: None,
            kind: self.spec.timeout,
            has_timed_out: key_row.is_none(),
            processing_time: turn.time,
            watermark: self.time.map(|_| turn.watermark),
        };
        let (key_row, mut pushed) = (key_row.unwrap_or_else(|| old.key.clone()), Ok(()));
        let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
        self.spec.function.call(&key_row, &rows, &mut state, &mut |row| {
            pushed = pushed.clone().and_then(|()| output.push_row(row))
        })?;
        pushed?;
        let new = Stored { key: key_row, value: state.value, timeout: state.timeout };
        if new.timeout != old.timeout {
            old.timeout.iter().try_for_each(|time| turn.store.delete(&timer(key, *time)))?;
            new.timeout.iter().try_for_each(|time| turn.store.put(&timer(key, *time), &[]))?;
        }
        if new.value.is_some() || new.timeout.is_some() {
            turn.progress.num_rows_updated += u64::from(new != old);
            return if new == old { Ok(()) } else { turn.store.put(key, &encode(&new)?) };
        }
        turn.progress.num_rows_removed += u64::from(!bytes.is_empty());
        if bytes.is_empty() { Ok(()) } else { turn.store.delete(key) }
    }
}

impl Stateful for Groups {
    fn name(&self) -> &'static str {
        "flatMapGroupsWithState"
    }

    fn signature(&self) -> String {
        format!(
            "groups with state by {} with {:?}",
            describe_types(&self.input.schema[..self.spec.keys]),
            self.spec.timeout
        )
    }

    fn inputs(&self) -> Vec<&Piece> {
        vec![&self.input]
    }

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let ((key_fields, fields), mut groups) = (self.input.schema.split_at(self.spec.keys), BTreeMap::new());
        let time = self.time.filter(|_| self.spec.timeout == GroupStateTimeout::EventTime);
        turn.for_each_timely(&self.input, time, |turn, row, _| {
            let ((keys, values), mut key) = (row.split_at(self.spec.keys), vec![turn.operator, 0]);
            write_key(&mut key, key_fields, keys);
            let (_, rows) = groups.entry(key).or_insert_with(|| (encode_row(key_fields, keys), Vec::new()));
            rows.push(encode_row(fields, values));
            Ok(())
        })?;
        groups
            .into_iter()
            .try_for_each(|(key, (key_row, rows))| self.call(turn, &key, Some(key_row), &rows, output))?;
        let due = turn.store.until([turn.operator, TIMERS], self.deadline(turn), usize::MAX)?;
        due.iter().try_for_each(|(timer, _)| self.call(turn, &timed_entry(timer), None, &[], output))
    }

    fn is_due(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(match self.spec.timeout {
            GroupStateTimeout::EventTime => turn.watermark > turn.last_watermark,
            _ => !turn.store.until([turn.operator, TIMERS], self.deadline(turn), 1)?.is_empty(),
        })
    }
}
