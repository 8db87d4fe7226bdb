//! Settings by name, as `SET` and `RESET` see them.

use std::time::Duration;

use super::{Settings, SimdLevel, parse_time_zone};
use crate::{Result, bail, error, nearest_names};

pub(super) const TIME_ZONE: &str = "spark.sql.session.timeZone";
pub(super) const THREADS: &str = "sinter.threads";
pub(super) const MEMORY_LIMIT: &str = "sinter.memory.limit";
pub(super) const SIMD: &str = "sinter.simd";
const MAX_THREADS: usize = 1024;
const SIMD_LEVELS: [(&str, SimdLevel); 3] =
    [("portable", SimdLevel::Portable), ("avx2", SimdLevel::Avx2), ("avx512", SimdLevel::Avx512)];

/// A setting that has a field.
pub(super) struct Key {
    pub name: &'static str,
    /// For the manual.
    pub meaning: &'static str,
    pub expected: &'static str,
    get: fn(&Settings) -> String,
    /// Changes nothing if the text is not valid.
    set: fn(&mut Settings, &str) -> Option<()>,
}

pub(super) const KEYS: &[Key] = &[
    Key {
        name: "spark.sql.ansi.enabled",
        meaning: "Whether overflow, a bad cast or a bad index is an error, rather than NULL or a wrapped value.",
        expected: "true or false",
        get: |settings| settings.ansi.to_string(),
        set: |settings, text| parse_bool(text).map(|value| settings.ansi = value),
    },
    Key {
        name: "spark.sql.caseSensitive",
        meaning: "Whether names that differ in case are different names.",
        expected: "true or false",
        get: |settings| settings.case_sensitive.to_string(),
        set: |settings, text| parse_bool(text).map(|value| settings.case_sensitive = value),
    },
    Key {
        name: TIME_ZONE,
        meaning: "The zone in which timestamps are read, shown and cut into fields.",
        expected: "a region such as America/Los_Angeles, or an offset such as +08:00",
        get: |settings| settings.time_zone_name.clone(),
        set: |settings, text| {
            parse_time_zone(text).map(|zone| (settings.time_zone, settings.time_zone_name) = (zone, text.into()))
        },
    },
    Key {
        name: "spark.task.maxFailures",
        meaning: "How often a task of an RDD may fail before its job does.",
        expected: "a number above zero",
        get: |settings| settings.task_max_failures.to_string(),
        set: |settings, text| {
            text.parse().ok().filter(|count| *count > 0).map(|count| settings.task_max_failures = count)
        },
    },
    Key {
        name: "spark.speculation",
        meaning: "Whether an idle thread races a straggling task of an RDD.",
        expected: "true or false",
        get: |settings| settings.speculation.to_string(),
        set: |settings, text| parse_bool(text).map(|value| settings.speculation = value),
    },
    Key {
        name: THREADS,
        meaning: "How many threads run a job, with the caller's.",
        expected: "a number from 1 to 1024",
        get: |settings| settings.threads.to_string(),
        set: |settings, text| {
            text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).map(|count| settings.threads = count)
        },
    },
    Key {
        name: MEMORY_LIMIT,
        meaning: "What cached tables and running queries may hold. Past it, queries spill to disk.",
        expected: "a size above zero, such as 256m or 4g",
        get: |settings| settings.memory_limit.to_string(),
        set: |settings, text| parse_size(text).filter(|bytes| *bytes > 0).map(|bytes| settings.memory_limit = bytes),
    },
    Key {
        name: "sinter.query.timeout",
        meaning: "How long a query may run before it fails.",
        expected: "a time such as 500ms, 30s, 5min or 1h, or 0 for none",
        get: |settings| settings.timeout.map_or("0".into(), |timeout| format!("{}ms", timeout.as_millis())),
        set: |settings, text| parse_duration(text).map(|time| settings.timeout = (!time.is_zero()).then_some(time)),
    },
    Key {
        name: "sinter.profile",
        meaning: "Where to write a [page that shows what ran](shell.md#profiles).",
        expected: "a path, or nothing",
        get: |settings| settings.profile.clone(),
        set: |settings, text| {
            settings.profile = text.trim_matches(['\'', '"']).into();
            Some(())
        },
    },
    Key {
        name: SIMD,
        meaning: "The widest vector instructions to use.",
        expected: "portable, avx2 or avx512",
        get: |settings| SIMD_LEVELS[settings.simd.supported() as usize].0.into(),
        set: |settings, text| {
            let level = SIMD_LEVELS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            level.map(|(_, level)| settings.simd = *level)
        },
    },
    Key {
        name: "sinter.debug.fold",
        meaning: "Whether constants are computed while planning. If not, they go through kernels as columns do.",
        expected: "true or false",
        get: |settings| settings.fold_constants.to_string(),
        set: |settings, text| parse_bool(text).map(|value| settings.fold_constants = value),
    },
    Key {
        name: "sinter.debug.disable",
        meaning: "The [optimizations to leave out](architecture.md#switching-things-off).",
        expected: "names of optimizations with commas between them",
        get: |settings| settings.disabled.join(","),
        set: |settings, text| {
            let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
            let known = names.map(|name| Settings::OPTIMIZATIONS.contains(&name).then(|| name.into()));
            known.collect::<Option<_>>().map(|names| settings.disabled = names)
        },
    },
];

/// Spark's settings that are kept as text and may take any value, with their defaults and meanings.
pub(super) const FREE: &[(&str, &str, &str)] = &[
    ("spark.local.dir", "", "The folder for what spills, in place of the system's temporary folder."),
    ("spark.sql.cteRecursionLevelLimit", "100", "How many steps a recursive query may take, or -1 for any number."),
    ("spark.sql.cteRecursionRowLimit", "1000000", "How many rows a recursive query may give, or -1 for any number."),
    ("spark.sql.files.maxRecordsPerFile", "0", "The most rows in a file that is written, or 0 for any number."),
    ("spark.sql.mapKeyDedupPolicy", "EXCEPTION", "With `LAST_WIN`, a repeated key of a map takes its last value."),
    ("spark.sql.parquet.compression.codec", "snappy", "The compression of Parquet files that are written."),
    ("spark.sql.parquet.mergeSchema", "false", "Whether a Parquet table has the columns of all its files."),
    ("spark.sql.shuffle.partitions", "200", "Kept for programs that read it. A query chooses its own partitions."),
    ("spark.sql.sources.default", "parquet", "The format of a table or file for which none is named."),
    (
        "spark.sql.sources.partitionOverwriteMode",
        "STATIC",
        "With `DYNAMIC`, an overwrite replaces only the partitions that get rows.",
    ),
    (
        "spark.sql.streaming.checkpointLocation",
        "",
        "The folder under which a streaming query that names no checkpoint keeps one.",
    ),
    (
        "spark.sql.streaming.multipleWatermarkPolicy",
        "min",
        "Whether a query's watermark is the `min` or the `max` of its inputs'.",
    ),
    (
        "spark.sql.streaming.noDataMicroBatches.enabled",
        "true",
        "Whether a batch runs without new rows when state is due.",
    ),
    ("spark.sql.streaming.schemaInference", "false", "Whether a stream of files may go without a schema."),
    (
        "spark.sql.streaming.statefulOperator.checkCorrectness.enabled",
        "true",
        "Whether a chain of stateful operators that could drop rows is refused.",
    ),
    ("spark.sql.variable.substitute", "true", "Whether `${key}` in a statement is replaced."),
    ("spark.sql.warehouse.dir", "spark-warehouse", "The folder of stored tables. It is fixed when a session starts."),
];

/// Spark's settings that change answers, and that Sinter has at their defaults only. So is any other key under
/// [`LEGACY_PREFIX`], with the default `false`.
pub(super) const FIXED: &[(&str, &str)] = &[
    ("spark.sql.ansi.doubleQuotedIdentifiers", "false"),
    ("spark.sql.ansi.enforceReservedKeywords", "false"),
    ("spark.sql.ansi.relationPrecedence", "false"),
    ("spark.sql.charAsVarchar", "false"),
    ("spark.sql.columnNameOfCorruptRecord", "_corrupt_record"),
    ("spark.sql.crossJoin.enabled", "true"),
    ("spark.sql.decimalOperations.allowPrecisionLoss", "true"),
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    ("spark.sql.function.concatBinaryAsString", "false"),
    ("spark.sql.function.eltOutputAsString", "false"),
    ("spark.sql.globalTempDatabase", "global_temp"),
    ("spark.sql.groupByAliases", "true"),
    ("spark.sql.groupByOrdinal", "true"),
    ("spark.sql.jsonGenerator.ignoreNullFields", "true"),
    ("spark.sql.lateralColumnAlias.enableImplicitResolution", "true"),
    ("spark.sql.legacy.ctePrecedencePolicy", "CORRECTED"),
    ("spark.sql.legacy.sizeOfNull", "true"),
    ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
    ("spark.sql.orderByOrdinal", "true"),
    ("spark.sql.parquet.binaryAsString", "false"),
    ("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"),
    ("spark.sql.parquet.fieldId.read.enabled", "false"),
    ("spark.sql.parquet.inferTimestampNTZ.enabled", "true"),
    ("spark.sql.parquet.int96AsTimestamp", "true"),
    ("spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED"),
    ("spark.sql.parquet.int96TimestampConversion", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.preserveCharVarcharTypeInfo", "false"),
    ("spark.sql.readSideCharPadding", "true"),
    ("spark.sql.retainGroupColumns", "true"),
    ("spark.sql.sources.partitionColumnTypeInference.enabled", "true"),
    ("spark.sql.storeAssignmentPolicy", "ANSI"),
    ("spark.sql.timestampType", "TIMESTAMP_LTZ"),
];
pub(super) const LEGACY_PREFIX: &str = "spark.sql.legacy.";

impl Settings {
    /// Changes nothing on an error. As in Spark, a key that means nothing here is kept as text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let text = value.trim();
        if let Some(known) = KEYS.iter().find(|known| known.name == key) {
            (known.set)(self, text).ok_or_else(|| {
                let condition =
                    if key == TIME_ZONE { "INVALID_CONF_VALUE.TIME_ZONE" } else { "INVALID_CONF_VALUE.TYPE_MISMATCH" };
                error!(
                    condition,
                    "The value '{value}' in the config \"{key}\" is invalid. It should be {}.", known.expected
                )
            })?;
        } else if key.starts_with("sinter.") {
            let nearest = nearest_names(key, KEYS.iter().map(|known| known.name))[0];
            bail!("SQL_CONF_NOT_FOUND", "The SQL config \"{key}\" cannot be found. Did you mean \"{nearest}\"?");
        } else if let Some(default) = fixed_value(key).filter(|default| !default.eq_ignore_ascii_case(text)) {
            bail!("UNSUPPORTED_FEATURE", "Sinter does not support \"{key}\" at any value but {default}.");
        }
        self.entries.insert(key.into(), value.into());
        Ok(())
    }

    /// The keys that may be changed, each with what it means.
    pub fn definitions() -> impl Iterator<Item = (&'static str, &'static str)> {
        KEYS.iter().map(|key| (key.name, key.meaning)).chain(FREE.iter().map(|(name, _, meaning)| (*name, *meaning)))
    }

    /// The text that a key was set to, or else its default.
    pub fn get(&self, key: &str) -> Option<String> {
        let field = || KEYS.iter().find(|known| known.name == key).map(|known| (known.get)(self));
        let free = FREE.iter().find(|(name, default, _)| *name == key && !default.is_empty());
        let default = || free.map(|(_, default, _)| *default).or_else(|| fixed_value(key)).map(String::from);
        self.entries.get(key).cloned().or_else(field).or_else(default)
    }

    /// A switch that is kept as text. Anything but true or false stands for its default.
    pub fn is_on(&self, key: &str) -> bool {
        let default = || FREE.iter().any(|(name, default, _)| *name == key && *default == "true");
        self.entries.get(key).and_then(|text| parse_bool(text)).unwrap_or_else(default)
    }

    /// Gives `key` the value that it has in `initial`, from which these settings must have come.
    pub fn reset(&mut self, key: &str, initial: &Settings) -> Result<()> {
        let mut settings = initial.clone();
        for (other, value) in self.entries.iter().filter(|(other, _)| *other != key) {
            settings.set(other, value)?;
        }
        *self = settings;
        Ok(())
    }
}

fn fixed_value(key: &str) -> Option<&'static str> {
    FIXED
        .iter()
        .find(|(name, _)| *name == key)
        .map(|(_, value)| *value)
        .or(key.starts_with(LEGACY_PREFIX).then_some("false"))
}

fn parse_bool(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

/// In Spark's units, or else in seconds.
fn parse_duration(text: &str) -> Option<Duration> {
    let (count, unit) = count_and_unit(text)?;
    let units = [("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("min", 60_000), ("h", 3_600_000)];
    let (_, milliseconds) = units.into_iter().find(|(name, _)| *name == unit)?;
    u64::try_from(count).ok()?.checked_mul(milliseconds).map(Duration::from_millis)
}

fn count_and_unit(text: &str) -> Option<(usize, String)> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, unit.to_ascii_lowercase()))
}

/// Whole bytes, or Spark's binary units from `k` to `p`, with or without a `b`.
fn parse_size(text: &str) -> Option<usize> {
    let (count, unit) = count_and_unit(text)?;
    let power =
        ["", "k", "m", "g", "t", "p"].iter().position(|name| *name == unit.strip_suffix('b').unwrap_or(&unit))?;
    count.checked_mul(1024usize.checked_pow(power as u32)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_units() {
        let sizes = ["17", "17b", "2K", "256m", "1gb", "", "m", "1.5g", "-1", "1x", "99999999999p"].map(parse_size);
        assert_eq!(sizes[..5], [17, 17, 2048, 256 << 20, 1 << 30].map(Some));
        assert_eq!(sizes[5..], [None; 6]);
    }

    #[test]
    fn a_refused_value_changes_nothing() {
        let mut settings = Settings::default();
        for (key, value, condition) in [
            ("spark.sql.ansi.enabled", "maybe", "INVALID_CONF_VALUE.TYPE_MISMATCH"),
            (THREADS, "0", "INVALID_CONF_VALUE.TYPE_MISMATCH"),
            (TIME_ZONE, "Mars/Olympus", "INVALID_CONF_VALUE.TIME_ZONE"),
            ("sinter.thread", "1", "SQL_CONF_NOT_FOUND"),
            ("spark.sql.groupByOrdinal", "false", "UNSUPPORTED_FEATURE"),
            ("spark.sql.legacy.anything", "true", "UNSUPPORTED_FEATURE"),
        ] {
            assert_eq!(settings.set(key, value).unwrap_err().condition(), condition);
        }
        assert_eq!(format!("{settings:?}"), format!("{:?}", Settings::default()));
    }

    #[test]
    fn reset_restores_one_key() {
        let initial = Settings::default();
        let mut settings = initial.clone();
        for (key, value) in [("spark.sql.ansi.enabled", "FALSE"), (MEMORY_LIMIT, "1m"), ("my.key", "x")] {
            settings.set(key, value).unwrap();
        }
        settings.reset("spark.sql.ansi.enabled", &initial).unwrap();
        assert_eq!((settings.ansi, settings.memory_limit), (true, 1 << 20));
        assert_eq!(settings.get("spark.sql.ansi.enabled").as_deref(), Some("true"));
        assert_eq!(settings.get("my.key").as_deref(), Some("x"));
    }
}
