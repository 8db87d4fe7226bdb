//! Runs scripts, and prints what they give.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use sinter::Session;

use crate::Result;
use crate::output::Format;
use crate::screen::Screen;

const ROWS_ON_A_TERMINAL: usize = 40;

pub struct Shell {
    pub session: Session,
    pub format: Format,
    /// How many rows of a table a terminal gets.
    pub most_rows: usize,
}

impl Shell {
    pub fn new(session: Session, format: Format) -> Self {
        Self { session, format, most_rows: ROWS_ON_A_TERMINAL }
    }

    pub fn run_statement(&self, statement: &str) -> Result<()> {
        let screen = Screen::new(&self.session);
        let room = screen.columns().map(|columns| (columns, self.most_rows));
        let mut out = BufWriter::new(screen);
        self.format.write(statement, &self.session.sql(statement)?, room, &mut out)?;
        Ok(out.flush()?)
    }

    /// Stops at the first error.
    pub fn run_script(&self, script: &str) -> Result<()> {
        sinter::split_script(script).into_iter().try_for_each(|statement| self.run_statement(statement))
    }

    pub fn run_input(&self) -> Result<()> {
        self.run_script(&read_script(Ok(io::stdin()), "standard input")?)
    }

    pub fn run_file(&self, path: &Path) -> Result<()> {
        let script = read_script(File::open(path), path.display())?;
        for statement in sinter::split_script(&script) {
            self.run_statement(statement).map_err(|error| {
                let before = &script[..statement.as_ptr().addr() - script.as_ptr().addr()];
                let line = before.matches('\n').count() + 1;
                let placed = || format!("{error}\nIn the statement at line {line} of {}.", path.display());
                if error.is::<io::Error>() { error } else { placed().into() }
            })?;
        }
        Ok(())
    }
}

/// UTF-8, or what a byte order mark says.
fn read_script(source: io::Result<impl Read>, name: impl Display) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .and_then(|mut source| source.read_to_end(&mut bytes))
        .map_err(|error| format!("Cannot read {name}: {error}"))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, encoding, true) => Err(format!("Cannot read {name}: it is not valid {}.", encoding.name()).into()),
        (script, ..) => Ok(script.into()),
    }
}
