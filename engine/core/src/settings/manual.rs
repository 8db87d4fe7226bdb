//! Keeps `docs/settings.md` current.

use std::{env, fs};

use super::Settings;
use super::keys::{FIXED, FREE, KEYS, LEGACY_PREFIX, MEMORY_LIMIT, SIMD, THREADS, TIME_ZONE};

const NOTICE: &str = "Generated from the settings' definitions. To update it, run `SINTER_UPDATE=1 tests/run`.";

fn default_of(name: &str) -> String {
    match (name, Settings::default().get(name).unwrap_or_default()) {
        (TIME_ZONE, _) => "the machine's".into(),
        (THREADS, _) => "`$SINTER_THREADS`, or the cores".into(),
        (MEMORY_LIMIT, _) => "`$SINTER_MEMORY_LIMIT`, or 80% of the machine's or container's".into(),
        (SIMD, _) => "`$SINTER_SIMD`, or the best that there is".into(),
        (_, text) if text.is_empty() => "none".into(),
        (_, text) => format!("`{text}`"),
    }
}

fn manual() -> String {
    let typed = KEYS.iter().map(|key| (key.name, format!("{} It takes {}.", key.meaning, key.expected)));
    let mut all: Vec<_> = typed.chain(FREE.iter().map(|(name, _, meaning)| (*name, meaning.to_string()))).collect();
    all.sort();
    let table = |is_own: bool| -> String {
        let listed = all.iter().filter(|(name, _)| name.starts_with("sinter.") == is_own);
        listed.map(|(name, meaning)| format!("| `{name}` | {} | {meaning} |\n", default_of(name))).collect()
    };
    let fixed: String = FIXED.iter().map(|(name, value)| format!("| `{name}` | `{value}` |\n")).collect();
    format!(
        "<!-- {NOTICE} -->

# Settings

`SET key = value` changes a setting, `SET key` shows it, and `RESET key` gives it the value that the session started
with. Each interface can also start a session with settings; the shell takes `-c key=value`. A running query keeps the
settings that it started with. In a statement, `${{key}}` stands for a setting's value.

A misspelled key under `sinter.` is an error. As in Spark, any other key is kept as text.

## Sinter's own

| Key | Default | Meaning |
|---|---|---|
{}
## Spark's

| Key | Default | Meaning |
|---|---|---|
{}
## Spark's, at their defaults only

These would change answers, so any other value is refused. So is any value but `false` for another key under
`{LEGACY_PREFIX}`.

| Key | Value |
|---|---|
{fixed}",
        table(true),
        table(false),
    )
}

#[test]
fn the_manual_is_current() {
    let path = "../../docs/settings.md";
    if env::var_os("SINTER_UPDATE").is_some() {
        fs::write(path, manual()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == manual(), "docs/settings.md is stale. {NOTICE}");
}
