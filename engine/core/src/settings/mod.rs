//! A session's settings. Those that Spark has keep its names and defaults.

mod environment;
mod keys;
#[cfg(test)]
mod manual;
mod variables;
mod zone;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;

use crate::SimdLevel;
pub use zone::parse_time_zone;

/// A query reads one snapshot of these from start to end.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `spark.sql.ansi.enabled`
    pub ansi: bool,
    /// `spark.sql.caseSensitive`
    pub case_sensitive: bool,
    /// `spark.sql.session.timeZone`
    pub time_zone: TimeZone,
    /// The time zone as the user spelled it.
    pub time_zone_name: String,
    /// `spark.task.maxFailures`: how often a task of an RDD may fail before its job does.
    pub task_max_failures: usize,
    /// `spark.speculation`
    pub speculation: bool,
    /// `sinter.threads`
    pub threads: usize,
    /// `sinter.memory.limit`, in bytes.
    pub memory_limit: usize,
    /// `sinter.query.timeout`
    pub timeout: Option<Duration>,
    /// `sinter.profile`: a path, or nothing.
    pub profile: String,
    /// `sinter.simd`
    pub simd: SimdLevel,
    /// `sinter.debug.fold`: when false, constants go through kernels as columns do.
    pub fold_constants: bool,
    /// `sinter.debug.disable`: names of optimizer rules and specializations to leave out.
    pub disabled: Vec<String>,
    /// Every key that was set, with its text.
    pub entries: BTreeMap<String, String>,
}

impl Settings {
    /// Where what spills is written.
    pub fn local_folder(&self) -> PathBuf {
        self.entries.get("spark.local.dir").map_or_else(std::env::temp_dir, PathBuf::from)
    }

    /// What `sinter.debug.disable` can name. The differential tests turn each of them off.
    pub const OPTIMIZATIONS: &[&str] = &[
        "dense_keys",
        "determined_keys",
        "eager_aggregation",
        "filter_shared",
        "fuse_aggregates",
        "grouping_sets",
        "join_order",
        "lift_correlations",
        "members",
        "push_predicates",
        "range_joins",
        "reading_again",
        "relax",
        "sideways_filters",
        "sorted_runs",
        "staying_in_memory",
        "stopping_early",
        "swapping_sides",
        "vector_filters",
    ];

    pub fn is_enabled(&self, optimization: &str) -> bool {
        debug_assert!(Self::OPTIMIZATIONS.contains(&optimization), "add {optimization} to Settings::OPTIMIZATIONS");
        !self.disabled.iter().any(|name| name == optimization)
    }
}

/// The same on every machine, the thread count aside. Sessions start from [`Settings::from_environment`].
impl Default for Settings {
    fn default() -> Self {
        Self {
            ansi: true,
            case_sensitive: false,
            time_zone: TimeZone::UTC,
            time_zone_name: "UTC".into(),
            task_max_failures: 4,
            speculation: false,
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            memory_limit: usize::MAX,
            timeout: None,
            profile: String::new(),
            simd: SimdLevel::Avx512,
            fold_constants: true,
            disabled: Vec::new(),
            entries: BTreeMap::new(),
        }
    }
}
