//! Configurations and sessions.

use std::ffi::c_char;

use engine::{Session, Settings};

use crate::argument;
use crate::error::{SinterError, guard};
use crate::frame::SinterDataFrame;

/// The settings that a session starts with. One thread at a time may change it.
pub struct SinterConfig(Settings);

/// Settings, a catalog, a memory budget and threads. Any number of threads may use it at once.
pub struct SinterSession(Session);

/// Makes a configuration with the defaults, to release with `sinter_config_free`.
///
/// # Safety
/// `out` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_config_new(out: *mut *mut SinterConfig) -> *mut SinterError {
    // SAFETY: by the caller's word.
    guard(|| unsafe { argument::hand_over(out, || Settings::from_environment().map(SinterConfig)) })
}

/// Sets a key, as `SET key = value` does.
///
/// # Safety
/// `config` must be valid, and both texts must end in NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_config_set(
    config: *mut SinterConfig,
    key: *const c_char,
    value: *const c_char,
) -> *mut SinterError {
    // SAFETY: by the caller's word.
    guard(|| unsafe {
        let config = config.as_mut().ok_or_else(|| argument::null("config"))?;
        config.0.set(argument::text(key, "key")?, argument::text(value, "value")?)
    })
}

/// Frees a configuration. Sessions that were made from it are not affected.
///
/// # Safety
/// `config` must be valid or NULL, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_config_free(config: *mut SinterConfig) {
    // SAFETY: by the caller's word.
    unsafe { argument::free(config) }
}

/// Opens a session, to release with `sinter_session_free`. It starts no thread until a query can use one.
///
/// # Safety
/// `config` must be valid, or NULL for the defaults. `out` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_session_new(
    config: *const SinterConfig,
    out: *mut *mut SinterSession,
) -> *mut SinterError {
    let open = |config: Option<&SinterConfig>| {
        config.map_or_else(Session::new, |config| Ok(Session::with_settings(config.0.clone()))).map(SinterSession)
    };
    // SAFETY: by the caller's word.
    guard(|| unsafe { argument::hand_over(out, || open(config.as_ref())) })
}

/// Makes the session's running queries and open streams fail with SPARK_JOB_CANCELLED. Later ones run as usual.
///
/// # Safety
/// `session` must be valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_session_interrupt(session: *const SinterSession) -> *mut SinterError {
    // SAFETY: by the caller's word.
    guard(|| unsafe { argument::shared(session, "session") }.map(|session| session.0.interrupt()))
}

/// Frees the handle. The session itself lasts until its frames and streams are released too.
///
/// # Safety
/// `session` must be valid or NULL, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_session_free(session: *mut SinterSession) {
    // SAFETY: by the caller's word.
    unsafe { argument::free(session) }
}

/// Runs a command at once, or analyses a query. Release the frame with `sinter_dataframe_free`.
///
/// # Safety
/// `session` must be valid, `sql` must end in NUL, and `out` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinter_sql(
    session: *const SinterSession,
    sql: *const c_char,
    out: *mut *mut SinterDataFrame,
) -> *mut SinterError {
    // SAFETY: by the caller's word.
    guard(|| unsafe {
        argument::hand_over(out, || {
            argument::shared(session, "session")?.0.sql(argument::text(sql, "sql")?).map(SinterDataFrame)
        })
    })
}
