//! The `sinter` shell.

mod demo;
mod interactive;
mod output;

use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;
use output::Format;
use sinter::{Session, Settings};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
Usage: sinter [OPTIONS]    run statements; with neither -e nor -f, read them from standard input
       sinter demo         generate a small TPC-H database and query it

Options:
  -e SQL                   run these statements
  -f FILE                  run the statements in a file
      --format FORMAT      table (the default), csv, or json with one object a line
  -c, --conf KEY=VALUE     start with this setting
  -h, --help               print this text
  -V, --version            print the version";

enum Action {
    Run(String),
    RunFile(PathBuf),
    Demo,
    Print(&'static str),
}

struct Arguments {
    actions: Vec<Action>,
    format: Format,
    settings: Vec<(String, String)>,
}

fn main() -> ExitCode {
    let (error, status) = match parse_arguments().map(run) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        // The reader has seen enough, as with `sinter … | head`.
        Ok(Err(error)) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            return ExitCode::SUCCESS;
        }
        Ok(Err(error)) => (error.to_string(), 1),
        Err(error) => (format!("{error}\nTry `sinter --help`."), 2),
    };
    writeln!(io::stderr(), "{error}").ok();
    ExitCode::from(status)
}

fn parse_arguments() -> Result<Arguments> {
    let (mut actions, mut format, mut settings) = (Vec::new(), Format::Table, Vec::new());
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('e') => actions.push(Action::Run(parser.value()?.string()?)),
            Short('f') => actions.push(Action::RunFile(parser.value()?.into())),
            Long("format") => format = parser.value()?.parse()?,
            Short('c') | Long("conf") => {
                let setting = parser.value()?.string()?;
                let (key, value) = setting.split_once('=').ok_or(format!("expected KEY=VALUE, not '{setting}'"))?;
                settings.push((key.into(), value.into()));
            }
            Short('h') | Long("help") => actions.push(Action::Print(USAGE)),
            Short('V') | Long("version") => actions.push(Action::Print(concat!("sinter ", env!("CARGO_PKG_VERSION")))),
            Value(command) if command == "demo" => actions.push(Action::Demo),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(Arguments { actions, format, settings })
}

fn run(Arguments { mut actions, format, settings: entries }: Arguments) -> Result<()> {
    let mut settings = Settings::from_environment()?;
    entries.iter().try_for_each(|(key, value)| settings.set(key, value))?;
    let session = Session::with_settings(settings);
    if actions.is_empty() {
        if io::stdin().is_terminal() {
            return interactive::run(&session, format);
        }
        actions.push(Action::Run(read_script(Ok(io::stdin()), "standard input")?));
    }
    for action in actions {
        match action {
            Action::Run(script) => run_script(&session, &script, format)?,
            Action::RunFile(path) => run_script(&session, &read_script(File::open(&path), path.display())?, format)?,
            Action::Demo => demo::run(&session)?,
            Action::Print(text) => writeln!(io::stdout(), "{text}")?,
        }
    }
    Ok(())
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

/// Stops at the first error.
fn run_script(session: &Session, script: &str, format: Format) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    for statement in sinter::split_script(script) {
        format.write(statement, &session.sql(statement)?, &mut out)?;
        out.flush()?;
    }
    Ok(())
}
