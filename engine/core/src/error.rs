//! Errors that carry Spark's error conditions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Builds an [`Error`] from a condition and a format string.
#[macro_export]
macro_rules! error {
    ($condition:expr, $($message:tt)+) => { $crate::Error::new($condition, format!($($message)+)) };
}

/// Returns early with an [`Error`].
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)+) => { return Err($crate::error!($($arguments)+)) };
}

/// A range of bytes in a SQL text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// Displays as `[CONDITION] message`.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    condition: &'static str,
    message: String,
    span: Option<Span>,
}

impl Error {
    /// `condition` is Spark's, with its subclass after a dot where it has one.
    #[cold]
    pub fn new(condition: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new(Details { condition, message: message.into(), span: None }))
    }

    /// A bug in Sinter, as opposed to bad input.
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new("INTERNAL_ERROR", message.to_string())
    }

    /// Valid Spark that Sinter does not run.
    pub fn unsupported(feature: impl fmt::Display) -> Self {
        Self::new("UNSUPPORTED_FEATURE", format!("Sinter does not support {feature}."))
    }

    pub fn of_spill(folder: &Path, cause: impl fmt::Display) -> Self {
        error!("SPILL_FAILED", "Could not spill to {}: {cause}. `spark.local.dir` names the folder.", folder.display())
    }

    /// `action` is a verb, such as `read`.
    pub fn of_file(action: &str, path: &Path, cause: io::Error) -> Self {
        error!("FAILED_FILE_OPERATION", "Cannot {action} {}: {cause}.", path.display())
    }

    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::internal(format_args!("panic: {}", text.unwrap_or("no message")))
    }

    /// Runs `body`, turning a panic into an error. Shared state must change only after an operation succeeds.
    #[inline(always)]
    pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(Self::from_panic(payload)))
    }

    pub fn condition(&self) -> &'static str {
        self.0.condition
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    /// Records where the error arose, unless a narrower place is already known or the span is empty and unset.
    pub fn at(mut self, span: Span) -> Self {
        if span != Span::default() {
            self.0.span.get_or_insert(span);
        }
        self
    }

    /// Appends the line of `sql` that the span points at, underlined.
    pub fn quoting(mut self, sql: &str) -> Self {
        const CONTEXT: usize = 60;
        let Some(span) = self.0.span else { return self };
        let Some((before, rest)) = sql.split_at_checked(span.start as usize) else { return self };
        let lead: Vec<char> = before.rsplit('\n').next().unwrap_or("").chars().collect();
        let shown: String = lead[lead.len().saturating_sub(CONTEXT)..].iter().collect();
        let tail: String = rest.lines().next().unwrap_or("").chars().take(CONTEXT).collect();
        let length = span.end.saturating_sub(span.start) as usize;
        let marked = tail.char_indices().take_while(|(at, _)| *at < length).count().max(1);
        self.0.message += &format!(
            " (line {}, pos {})\n{}\n{}{}",
            before.matches('\n').count() + 1,
            lead.len(),
            format!("{shown}{tail}").replace(char::is_control, " "),
            " ".repeat(shown.chars().count()),
            "^".repeat(marked),
        );
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.0.condition, self.0.message)
    }
}

impl std::error::Error for Error {}

/// Up to five of `candidates`, the most like `name` first.
pub fn nearest_names<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Vec<S> {
    let name = name.to_lowercase();
    let mut candidates: Vec<S> = candidates.into_iter().collect();
    candidates.sort_by_cached_key(|candidate| strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()));
    candidates.truncate(5);
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_underlines_the_span() {
        let error = error!("PARSE_SYNTAX_ERROR", "Bad.").at(Span { start: 12, end: 15 }).quoting("SELECT é\n, foo bar");
        assert_eq!(error.to_string(), "[PARSE_SYNTAX_ERROR] Bad. (line 2, pos 2)\n, foo bar\n  ^^^");
    }
}
