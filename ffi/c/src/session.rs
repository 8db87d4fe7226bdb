//! Configurations, sessions and SQL.

use std::mem::MaybeUninit;

use engine::{Result, Session, Settings};

use crate::argument::{self, Text, Texts, hand_over, invalid, required, store};
use crate::error::{SinterError, guard};
use crate::frame::SinterDataFrame;
use crate::value::{SinterValue, Values};

/// The settings that a session starts with.
pub struct SinterConfig(Settings);

/// Settings, a catalog, a memory budget and threads.
pub struct SinterSession(pub(crate) Session);

pub fn usable(session: Option<&SinterSession>) -> Result<&Session> {
    let session = &required(session, "session")?.0;
    session.check_process().map(|()| session)
}

/// Makes a configuration with the defaults.
#[unsafe(no_mangle)]
extern "C" fn sinter_config_new(out: Option<&mut MaybeUninit<Option<Box<SinterConfig>>>>) -> Option<Box<SinterError>> {
    guard(|| hand_over(out, || Settings::from_environment().map(SinterConfig)))
}

/// Sets a key, as `SET key = value` does.
#[unsafe(no_mangle)]
extern "C" fn sinter_config_set(config: Option<&mut SinterConfig>, key: Text, value: Text) -> Option<Box<SinterError>> {
    guard(|| required(config, "config")?.0.set(key.get("key")?, value.get("value")?))
}

#[unsafe(no_mangle)]
extern "C" fn sinter_config_free(config: Option<Box<SinterConfig>>) {
    argument::free(config);
}

/// Opens a session, with the defaults if `config` is NULL. It starts no thread until a query can use one.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_new(
    config: Option<&SinterConfig>,
    out: Option<&mut MaybeUninit<Option<Box<SinterSession>>>>,
) -> Option<Box<SinterError>> {
    let open = || config.map_or_else(Session::new, |config| Ok(Session::with_settings(config.0.clone())));
    guard(|| hand_over(out, || open().map(SinterSession)))
}

/// Sets a key for the queries that start afterwards, as `SET key = value` does.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_set(session: Option<&SinterSession>, key: Text, value: Text) -> Option<Box<SinterError>> {
    guard(|| usable(session)?.set(key.get("key")?, value.get("value")?))
}

/// Makes the session's running queries and open results fail with SPARK_JOB_CANCELLED. Later ones run as usual.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_interrupt(session: Option<&SinterSession>) -> Option<Box<SinterError>> {
    guard(|| usable(session).map(Session::interrupt))
}

/// How far the stages that are running have come. A query has many, and each is known only when it starts.
#[repr(C)]
#[derive(Default)]
pub struct SinterProgress {
    finished_tasks: u64,
    tasks: u64,
}

/// Both counts are 0 while nothing runs.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_progress(
    session: Option<&SinterSession>,
    out: Option<&mut MaybeUninit<SinterProgress>>,
) -> Option<Box<SinterError>> {
    let count =
        |own: engine::Progress| SinterProgress { finished_tasks: own.finished_tasks as u64, tasks: own.tasks as u64 };
    guard(|| store(out, SinterProgress::default(), || Ok(count(usable(session)?.progress()))))
}

/// The session's threads and memory are returned once its frames and results are freed too.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_free(session: Option<Box<SinterSession>>) {
    argument::free_unless_inherited(session, |session| &session.0);
}

/// Runs a command at once, or analyses a query.
#[unsafe(no_mangle)]
extern "C" fn sinter_sql(
    session: Option<&SinterSession>,
    sql: Text,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    guard(|| hand_over(out, || usable(session)?.sql(sql.get("sql")?).map(SinterDataFrame)))
}

/// As `sinter_sql`, with `count` values. They fill the `?` markers in order, or the `:name` markers if the list `names`
/// names each of them.
#[unsafe(no_mangle)]
extern "C" fn sinter_sql_with(
    session: Option<&SinterSession>,
    sql: Text,
    values: Values,
    count: usize,
    names: Texts,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    let run = || {
        let (session, sql, names) = (usable(session)?, sql.get("sql")?, names.get("names")?);
        // SAFETY: the header says that there are `count` of them.
        let values = unsafe { values.get(count) }?.iter().map(SinterValue::to_column).collect::<Result<Vec<_>>>()?;
        match names.len() {
            0 => session.sql_with(sql, values),
            named if named == count => session.sql_with_named(sql, names.into_iter().zip(values)),
            named => Err(invalid(format!("There are {named} names for {count} values."))),
        }
    };
    guard(|| hand_over(out, || run().map(SinterDataFrame)))
}
