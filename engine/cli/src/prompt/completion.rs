//! What Tab offers.

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use sinter::{Lexeme, Session, Settings, lexemes};

use super::editing::Assistant;
use super::keywords::{is_keyword, keywords};
use super::{COMMANDS, is_command};
use crate::screen::is_unsafe;

/// Before a statement names its tables, the columns of this many are offered.
const MOST_TABLES: usize = 50;
const BEFORE_A_TABLE: [&str; 9] = ["FROM", "JOIN", "TABLE", "VIEW", "INTO", "DESCRIBE", "DESC", "OVERWRITE", "SCHEMA"];

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, entry: &str, at: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, mut words) = candidates(&self.0, entry, at)?;
        words.retain(|word| !word.contains(is_unsafe));
        Ok((start, words.into_iter().map(|word| Pair { display: word.clone(), replacement: word }).collect()))
    }
}

/// Where the word before `at` starts, and what may take its place.
fn candidates(session: &Session, entry: &str, at: usize) -> rustyline::Result<(usize, Vec<String>)> {
    let (before, pieces) = (&entry[..at], lexemes(&entry[..at]));
    let quoted = pieces.last().filter(|(lexeme, _)| *lexeme == Lexeme::Unclosed).map(|(_, bytes)| bytes.start + 1);
    if let Some(start) = quoted.or(before.starts_with(".read ").then_some(".read ".len())) {
        // Within double quotes, the completer escapes no blanks.
        let path = format!("\"{}", &before[start..]);
        let (skipped, paths) = FilenameCompleter::new().complete_path(&path, path.len())?;
        return Ok((start + skipped.max(1) - 1, paths.into_iter().map(|path| path.replacement).collect()));
    }
    let start_of = |is_part: fn(char) -> bool| before.trim_end_matches(is_part).len();
    let (word, path) =
        (start_of(|c| c.is_alphanumeric() || c == '_'), start_of(|c| c.is_alphanumeric() || "_.".contains(c)));
    let previous =
        pieces.iter().rfind(|(_, bytes)| bytes.end <= path).map(|(_, bytes)| before[bytes.clone()].to_uppercase());
    let is_lower_case = before[word..].contains(char::is_lowercase);
    let keywords = || keywords().map(|word| if is_lower_case { word.to_lowercase() } else { word.into() }).collect();
    let offered = |start: usize, mut words: Vec<String>| {
        let typed = before[start..].to_lowercase();
        words.retain(|word| word.trim_start_matches('`').to_lowercase().starts_with(&typed));
        words.sort();
        words.dedup();
        (start, words)
    };
    Ok(match previous.as_deref() {
        None if is_command(entry) => offered(path, COMMANDS.iter().map(|(name, ..)| name.to_string()).collect()),
        None | Some(";") => offered(word, keywords()),
        Some("SET" | "RESET") => offered(path, Settings::definitions().map(|(name, _)| name.into()).collect()),
        Some(previous) if BEFORE_A_TABLE.contains(&previous) => offered(path, tables(session)),
        _ if path < word => offered(word, columns(session, entry)),
        // A column comes before the hundreds of words that are built in.
        _ => match offered(word, columns(session, entry)) {
            (_, own) if own.is_empty() => offered(word, [keywords(), listed(session, "SHOW FUNCTIONS", 0)].concat()),
            own => own,
        },
    })
}

fn listed(session: &Session, command: &str, column: usize) -> Vec<String> {
    let rows = session.sql(command).and_then(|frame| frame.collect()).unwrap_or_default();
    rows.iter().filter_map(|row| row.get(column).ok()).collect()
}

fn tables(session: &Session) -> Vec<String> {
    listed(session, "SHOW TABLES", 1).into_iter().map(quoted).collect()
}

/// Those of the tables that `entry` mentions.
fn columns(session: &Session, entry: &str) -> Vec<String> {
    let (mut tables, words) = (tables(session), lexemes(entry));
    let is_mentioned = |table: &String| words.iter().any(|(_, bytes)| entry[bytes.clone()].eq_ignore_ascii_case(table));
    if tables.iter().any(is_mentioned) {
        tables.retain(is_mentioned);
    }
    let columns = tables.iter().take(MOST_TABLES).filter_map(|table| session.table(table).ok()?.columns().ok());
    columns.flatten().map(quoted).collect()
}

fn quoted(name: String) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && name.parse::<f64>().is_err();
    if is_plain && !is_keyword(&name) { name } else { format!("`{}`", name.replace('`', "``")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_offered_depends_on_the_place() {
        let session = Session::with_settings(Settings::default());
        for view in ["planets AS SELECT 1 mass, 2 `mean radius`", "plants AS SELECT 1 maturity"] {
            session.sql(&format!("CREATE TEMPORARY VIEW {view}")).unwrap().collect().unwrap();
        }
        for (entry, expected) in [
            ("sel|", "select"),
            ("SELECT 1; EXPL|", "EXPLAIN"),
            ("SELECT * FROM pla|", "planets plants"),
            ("SELECT mas|", "mass"),
            ("SELECT p.m| FROM planets p", "`mean radius` mass"),
            ("SELECT levens|", "levenshtein"),
            ("SET sinter.thr|", "sinter.threads"),
            (".ta|", ".tables"),
            (".schema plane|", "planets"),
            ("SELECT * FROM csv.`src/mai|", "src/main.rs"),
        ] {
            let (_, words) = candidates(&session, &entry.replace('|', ""), entry.find('|').unwrap()).unwrap();
            assert_eq!(words.join(" "), expected, "{entry}");
        }
    }
}
