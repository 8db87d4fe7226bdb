//! `spark.sql.caseSensitive`.

use crate::Settings;

/// How names are compared.
#[derive(Clone, Copy)]
pub struct Case {
    sensitive: bool,
}

impl Case {
    pub fn new(sensitive: bool) -> Self {
        Self { sensitive }
    }

    pub fn of(settings: &Settings) -> Self {
        Self::new(settings.case_sensitive)
    }

    #[inline]
    pub fn same(self, a: &str, b: &str) -> bool {
        if self.sensitive {
            return a == b;
        }
        let is_ascii = |name: &str| name.is_ascii();
        a.eq_ignore_ascii_case(b) || (!is_ascii(a) && !is_ascii(b) && a.to_lowercase() == b.to_lowercase())
    }

    /// A key that is equal for names that are the same.
    pub fn fold(self, name: &str) -> String {
        if self.sensitive { name.into() } else { name.to_lowercase() }
    }
}
