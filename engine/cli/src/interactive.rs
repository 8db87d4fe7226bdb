//! The prompt.

use std::time::Instant;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use sinter::Session;

use crate::output::Format;
use crate::{Result, run_script};

pub fn run(session: &Session, format: Format) -> Result<()> {
    let interrupted = session.clone();
    ctrlc::set_handler(move || interrupted.interrupt())?;
    let (mut editor, mut script) = (DefaultEditor::new()?, String::new());
    eprintln!(
        "Sinter {}. End a statement with `;`. Ctrl-C stops a query, and Ctrl-D leaves.",
        env!("CARGO_PKG_VERSION")
    );
    loop {
        match editor.readline(if script.is_empty() { "sinter> " } else { "      > " }) {
            Ok(line) if script.is_empty() && matches!(line.trim().trim_end_matches(';'), "exit" | "quit") => {
                return Ok(());
            }
            Ok(line) => script += &(line + "\n"),
            Err(ReadlineError::Interrupted) => script.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        if !is_complete(&script) {
            continue;
        }
        if !sinter::split_script(&script).is_empty() {
            editor.add_history_entry(script.trim_end())?;
            let start = Instant::now();
            match run_script(session, &script, format) {
                Ok(()) => eprintln!("Time: {:.1?}", start.elapsed()),
                Err(error) => eprintln!("{error}"),
            }
        }
        script.clear();
    }
}

/// Whether a word after the script would start a statement, rather than go on with a statement, string or comment.
fn is_complete(script: &str) -> bool {
    sinter::split_script(&format!("{script}next")).last() == Some(&"next")
}
