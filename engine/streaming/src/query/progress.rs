//! What a query reports. The JSON is Spark's.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use sinter_core::Error;

/// One batch, or one epoch of a continuous query.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub id: String,
    pub run_id: String,
    pub name: Option<String>,
    /// When it began, as in `2024-05-01T12:35:00.000Z`.
    pub timestamp: String,
    pub batch_id: u64,
    /// In milliseconds.
    pub batch_duration: u64,
    pub num_input_rows: u64,
    pub input_rows_per_second: f64,
    pub processed_rows_per_second: f64,
    pub duration_ms: BTreeMap<&'static str, u64>,
    /// The `min`, `max` and `avg` of the batch's event times, and its `watermark`.
    pub event_time: BTreeMap<&'static str, String>,
    /// From the query's root to its sources.
    pub state_operators: Vec<OperatorProgress>,
    pub sources: Vec<SourceProgress>,
    pub sink: SinkProgress,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OperatorProgress {
    pub operator_name: &'static str,
    pub num_rows_total: u64,
    pub num_rows_updated: u64,
    pub num_rows_removed: u64,
    /// The size of the state, whether it is in memory or on disk.
    pub memory_used_bytes: u64,
    /// For an aggregation, the late groups.
    pub num_rows_dropped_by_watermark: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceProgress {
    pub description: String,
    pub start_offset: Value,
    pub end_offset: Value,
    pub num_input_rows: u64,
    pub input_rows_per_second: f64,
    pub processed_rows_per_second: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SinkProgress {
    pub description: String,
    pub num_output_rows: u64,
}

/// What a query is doing.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub message: &'static str,
    pub is_data_available: bool,
    pub is_trigger_active: bool,
}

/// What a listener is told.
#[derive(Clone, Debug)]
pub enum QueryEvent {
    Started { id: String, run_id: String, name: Option<String>, timestamp: String },
    Progress(Box<Progress>),
    Terminated { id: String, run_id: String, exception: Option<Error> },
}

impl Progress {
    pub fn json(&self) -> String {
        json!(self).to_string()
    }
}

impl Status {
    pub(super) const STARTING: Self = Self::idle("Initializing sources");
    pub(super) const WORKING: Self =
        Self { message: "Processing new data", is_data_available: true, is_trigger_active: true };
    pub(super) const WAITING_FOR_DATA: Self = Self::idle("Waiting for data to arrive");
    pub(super) const WAITING_FOR_TRIGGER: Self = Self::idle("Waiting for next trigger");
    pub(super) const STOPPED: Self = Self::idle("Stopped");
    pub(super) const FAILED: Self = Self::idle("Terminated with exception");

    const fn idle(message: &'static str) -> Self {
        Self { message, is_data_available: false, is_trigger_active: false }
    }

    pub fn json(&self) -> String {
        json!(self).to_string()
    }
}

impl QueryEvent {
    pub fn json(&self) -> String {
        match self {
            Self::Started { id, run_id, name, timestamp } => {
                json!({ "id": id, "runId": run_id, "name": name, "timestamp": timestamp })
            }
            Self::Progress(progress) => json!({ "progress": progress }),
            Self::Terminated { id, run_id, exception } => json!({
                "id": id,
                "runId": run_id,
                "exception": exception.as_ref().map(Error::to_string),
                "errorClassOnException": exception.as_ref().map(Error::condition),
            }),
        }
        .to_string()
    }
}

pub(super) fn time_text(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).map_or_else(|_| millis.to_string(), |time| format!("{time:.3}"))
}
