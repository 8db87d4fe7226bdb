//! The options of a reader or writer.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::str::FromStr;

use crate::{Error, Result, error};

/// Names are compared without regard to case, and the last value given wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_lowercase(), value.into());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_lowercase()).map(String::as_str)
    }

    /// The names are in lower case.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        self.get(name).map_or(Ok(default), |text| {
            text.trim().to_lowercase().parse().map_err(|_| self.invalid(name, "true or false"))
        })
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| error!("INVALID_OPTIONS", "The option `{name}` must be given."))
    }

    pub fn number<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        self.get(name).map(|text| text.trim().parse().map_err(|_| self.invalid(name, expected))).transpose()
    }

    pub fn positive(&self, name: &str) -> Result<Option<u64>> {
        Ok(self.number::<NonZeroU64>(name, "a whole number above zero")?.map(u64::from))
    }

    pub fn invalid(&self, name: &str, expected: &str) -> Error {
        error!(
            "INVALID_OPTIONS",
            "The option `{name}` must be {expected}, but is '{}'.",
            self.get(name).unwrap_or_default()
        )
    }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut options = Self::default();
        pairs.into_iter().for_each(|(name, value)| options.set(name.as_ref(), value));
        options
    }
}
