//! Requests about the library and its sessions.

use engine::{Session, Settings, host};
use sinter_catalyst::parser;
use sinter_core::Result;
use sinter_functions::registry::{FAMILIES, Resolver};
use sinter_rdd::Cancellation;

use super::wire::{Reader, malformed};
use super::{Caller, Reply, function, handles};

pub fn serve_library(operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    Ok(match operation {
        "version" => Reply::of(env!("CARGO_PKG_VERSION")),
        "session" => {
            let mut settings = Settings::from_environment()?;
            args.options()?.into_iter().try_for_each(|(key, value)| settings.set(key, value))?;
            Reply::of(handles::insert(None, Session::with_settings(settings))?)
        }
        "free" => args.int().map(handles::remove)?.into(),
        "closeReader" => args.int().map(super::rdd::close_reader)?.into(),
        "cancel" => Reply::after(|| args.handle::<Cancellation>().iter().for_each(|unfinished| unfinished.cancel())),
        "parseType" => Reply::of(parser::parse_schema(args.text()?)?),
        "parseDuration" => Reply::of(engine::streaming::parse_duration(args.text()?)?.as_millis() as i64),
        "parsePath" => Reply::of(parser::parse_path(args.text()?)?.iter().map(|part| &**part).collect::<Vec<_>>()),
        "functions" => {
            let definitions = FAMILIES.iter().flat_map(|(_, definitions)| *definitions).map(|definition| {
                let arity = (*definition.arity.start() as i64, *definition.arity.end() as i64);
                let takes_lambda = matches!(definition.resolver, Resolver::HigherOrder(_));
                (definition.names, arity, definition.parameters, definition.summary, takes_lambda)
            });
            Reply::of(definitions.collect::<Vec<_>>())
        }
        _ => return Err(malformed()),
    })
}

pub fn serve(caller: &Caller, operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    let session = &*caller.session;
    Ok(match operation {
        "switch" => caller.keep(Cancellation::default())?,
        "get" => Reply::of(session.get(args.text()?)),
        "set" => session.set(args.text()?, args.text()?)?.into(),
        "reset" => session.reset(Some(args.text()?))?.into(),
        "register" => {
            host::register(session, args.text()?, function::read(args)?);
            Reply::Nothing
        }
        "hasFunction" => Reply::of(host::has_function(session, args.text()?)),
        "table" => Reply::of(host::table_facts(session, args.text()?)?),
        "memoryUsed" => Reply::of(session.memory_used() as i64),
        "memoryLimit" => Reply::of(i64::try_from(host::budget(session).limit()).unwrap_or(i64::MAX)),
        _ => return Err(malformed()),
    })
}
