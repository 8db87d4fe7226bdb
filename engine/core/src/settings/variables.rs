//! `${key}` in a statement.

use std::borrow::Cow;

use super::Settings;

/// Any other prefix, such as `env:`, leaves a reference as it is.
const PREFIXES: [&str; 4] = ["spark", "sparkconf", "hivevar", "hiveconf"];

impl Settings {
    /// `sql` with each `${key}` replaced by that setting, or by nothing. As in Spark, quotes do not shield one.
    pub fn substitute<'a>(&self, sql: &'a str) -> Cow<'a, str> {
        if !sql.contains("${") || !self.is_on("spark.sql.variable.substitute") {
            return sql.into();
        }
        let mut parts = sql.split("${");
        let mut out = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let reference =
                part.split_once('}').filter(|(name, _)| !name.is_empty() && !name.contains(char::is_whitespace));
            let key = reference.and_then(|(name, rest)| match name.split_once(':') {
                Some((prefix, key)) => PREFIXES.contains(&prefix).then_some((key, rest)),
                None => Some((name, rest)),
            });
            match key {
                Some((key, rest)) => out.extend([&self.get(key).unwrap_or_default(), rest]),
                None => out.extend(["${", part]),
            }
        }
        out.into()
    }
}
