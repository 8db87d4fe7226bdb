//! The `sinter` shell.

mod demo;
mod lines;
mod output;
mod progress;
mod prompt;
mod screen;
mod shell;
mod table;

use std::error::Error;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;
use output::Format;
use shell::Shell;
use sinter::{Session, Settings};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
Usage: sinter [OPTIONS]    run statements; with neither -e nor -f, read them from standard input
       sinter demo         generate a small TPC-H database and query it

Options:
  -e SQL                   run these statements
  -f FILE                  run the statements in a file
  -i, --interactive        go on to the prompt afterwards
      --format FORMAT      table (the default), record, csv, or json with one object a line
      --profile FILE       write a page of HTML that shows what ran
  -c, --conf KEY=VALUE     start with this setting
  -h, --help               print this text
  -V, --version            print the version";

const PROFILE: &str = "sinter.profile";

enum Action {
    Run(String),
    RunFile(PathBuf),
    RunInput,
    Prompt,
    Demo,
    Print(&'static str),
}

#[derive(Default)]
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
    screen::print_error(&error);
    ExitCode::from(status)
}

fn parse_arguments() -> Result<Arguments> {
    let (mut parser, mut parsed, mut is_interactive) = (lexopt::Parser::from_env(), Arguments::default(), false);
    let Arguments { actions, format, settings } = &mut parsed;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('e') => actions.push(Action::Run(parser.value()?.string()?)),
            Short('f') => actions.push(Action::RunFile(parser.value()?.into())),
            Short('i') | Long("interactive") => is_interactive = true,
            Long("format") => *format = parser.value()?.parse()?,
            Long("profile") => settings.push((PROFILE.into(), parser.value()?.string()?)),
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
    if actions.is_empty() || is_interactive {
        actions.push(if io::stdin().is_terminal() { Action::Prompt } else { Action::RunInput });
    }
    Ok(parsed)
}

fn run(Arguments { actions, format, settings: entries }: Arguments) -> Result<()> {
    let mut settings = Settings::from_environment()?;
    entries.iter().try_for_each(|(key, value)| settings.set(key, value))?;
    let mut shell = Shell::new(Session::with_settings(settings), format);
    shell.session.save_profile()?;
    let outcome = actions.into_iter().try_for_each(|action| match action {
        Action::Run(script) => shell.run_script(&script),
        Action::RunFile(path) => shell.run_file(&path),
        Action::RunInput => shell.run_input(),
        Action::Prompt => prompt::run(&mut shell),
        Action::Demo => demo::run(&shell.session),
        Action::Print(text) => Ok(writeln!(io::stdout(), "{text}")?),
    });
    outcome.and(shell.session.set(PROFILE, "").map_err(Into::into))
}
