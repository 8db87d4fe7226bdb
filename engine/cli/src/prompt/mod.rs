//! The prompt, and its commands that start with a dot.

mod completion;
mod editing;
mod keywords;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use console::style;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use crate::Result;
use crate::screen::print_error;
use crate::shell::Shell;
use editing::Assistant;

const HISTORY_LENGTH: usize = 5000;

/// Each command's name, argument and meaning.
const COMMANDS: [(&str, &str, &str); 7] = [
    (".tables", "", "list the tables and views"),
    (".schema", "TABLE", "list a table's columns"),
    (".read", "FILE", "run the statements in a file"),
    (".format", "FORMAT", "print results as table, record, csv or json"),
    (".rows", "COUNT", "show up to this many rows of a result, or `all`"),
    (".help", "", "print this text"),
    (".quit", "", "leave, as Ctrl-D does"),
];
const KEYS: &str = "\
Tab completes, Up and Ctrl-R search the history, and Ctrl-C stops a query.";

pub fn run(shell: &mut Shell) -> Result<()> {
    let interrupted = shell.session.clone();
    ctrlc::set_handler(move || interrupted.interrupt())?;
    let config = Config::builder().max_history_size(HISTORY_LENGTH)?.history_ignore_space(true);
    let mut editor = Editor::<_, FileHistory>::with_config(config.completion_type(CompletionType::List).build())?;
    editor.set_helper(Some(Assistant(shell.session.clone())));
    // The prompt works without a history file, so a missing or unwritable one is no error.
    let history = history_file();
    history.iter().for_each(|path| drop(editor.load_history(path)));
    eprintln!("Sinter {}. End a statement with `;`. Enter .help for more.", env!("CARGO_PKG_VERSION"));
    loop {
        let entry = match editor.readline("sinter> ") {
            Ok(entry) if is_farewell(&entry) => return Ok(()),
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(entry.trim_end())?;
        history.iter().for_each(|path| drop(editor.append_history(path)));
        let outcome = if is_command(&entry) { run_command(shell, entry.trim()) } else { run_timed(shell, &entry) };
        if let Err(error) = outcome.and(shell.session.save_profile().map_err(Into::into)) {
            print_error(&error.to_string());
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let chosen = env::var_os("SINTER_HISTORY").map(PathBuf::from);
    chosen.or_else(|| Some(env::home_dir()?.join(".sinter_history"))).filter(|path| !path.as_os_str().is_empty())
}

fn is_farewell(entry: &str) -> bool {
    let word = entry.trim().trim_start_matches('.').trim_end_matches(';');
    ["exit", "quit"].iter().any(|farewell| farewell.eq_ignore_ascii_case(word))
}

fn is_command(entry: &str) -> bool {
    entry.trim_start().starts_with('.') || entry.trim() == "help"
}

fn run_timed(shell: &Shell, script: &str) -> Result<()> {
    for statement in sinter::split_script(script) {
        let start = Instant::now();
        shell.run_statement(statement)?;
        eprintln!("{}", style(format!("Time: {:.1?}", start.elapsed())).for_stderr().dim());
    }
    Ok(())
}

fn run_command(shell: &mut Shell, command: &str) -> Result<()> {
    let command = command.trim_end_matches(';');
    let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    match (name, argument.trim()) {
        (".tables", "") => shell.run_statement("SHOW TABLES")?,
        (".schema", table) if !table.is_empty() => shell.run_statement(&format!("DESCRIBE {table}"))?,
        (".read", path) if !path.is_empty() => shell.run_file(Path::new(path.trim_matches(['\'', '"'])))?,
        (".format", format) => shell.format = format.parse().map_err(|known| format!("Not a format: {known}."))?,
        (".rows", "all") => shell.most_rows = usize::MAX,
        (".rows", count) => shell.most_rows = count.parse().map_err(|_| "Expected a number of rows, or `all`.")?,
        (".help" | "help", _) => {
            let lines =
                COMMANDS.map(|(name, argument, meaning)| format!("  {:16}{meaning}", format!("{name} {argument}")));
            eprintln!("{KEYS}\n\n{}", lines.join("\n"));
        }
        _ => match COMMANDS.iter().find(|(known, ..)| *known == name) {
            Some((_, argument, _)) => Err(format!("Usage: {name} {argument}"))?,
            None => Err(format!("There is no command {name}. Enter .help for the list."))?,
        },
    }
    Ok(())
}
