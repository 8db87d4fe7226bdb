//! `SET`.

use sinter_catalyst::ast::{Expr, Plan, PlanKind};
use sinter_core::table::Table;
use sinter_core::{DataType, Repr, Result, bail};

use super::{Answer, Runner, text};

const MICROS_PER_SECOND: i64 = 1_000_000;
const MAX_OFFSET_SECONDS: i64 = 18 * 3600;

impl Runner<'_> {
    pub(super) fn set(&self, key: Option<&str>, value: Option<&str>) -> Result<Answer> {
        let entries = match (key, value) {
            (Some(key), Some(value)) => self.session.set(key, value).map(|()| vec![[text(key), text(value)]])?,
            (Some(key), None) => vec![[text(key), text(self.session.get(key).as_deref().unwrap_or("<undefined>"))]],
            (None, _) => self.environment.settings.entries.iter().map(|(key, value)| [key, value].map(text)).collect(),
        };
        Ok(Answer::texts(["key", "value"], entries))
    }

    pub(super) fn set_time_zone(&self, zone: &str) -> Result<Answer> {
        self.set(Some("spark.sql.session.timeZone"), Some(zone))
    }

    /// The interval as Java prints a `ZoneOffset`.
    pub(super) fn zone_offset(&self, interval: Expr) -> Result<String> {
        let table = self.rows_of(&Plan::from(PlanKind::OneRow).select(vec![interval]))?;
        let is_day_time = matches!(table.schema()[0].data_type, DataType::DayTimeInterval(..));
        let micros = table.batches().first().filter(|_| is_day_time).map(|batch| batch.get(0, 0, Repr::Int).int());
        let seconds = micros.filter(|micros| micros % MICROS_PER_SECOND == 0).map(|micros| micros / MICROS_PER_SECOND);
        let Some(seconds) = seconds.filter(|seconds| seconds.abs() <= MAX_OFFSET_SECONDS) else {
            bail!(
                "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE",
                "A time zone's offset must be whole seconds from -18 to +18 hours."
            )
        };
        let (sign, seconds) = (if seconds < 0 { '-' } else { '+' }, seconds.abs());
        Ok(match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (0, 0, 0) => "Z".into(),
            (hours, minutes, 0) => format!("{sign}{hours:02}:{minutes:02}"),
            (hours, minutes, seconds) => format!("{sign}{hours:02}:{minutes:02}:{seconds:02}"),
        })
    }
}
