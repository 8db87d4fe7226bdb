//! The JVM binding. Java has one native method, which takes a request by name.

mod arrow;
mod cache;
mod expression;
mod frame;
mod function;
mod handles;
mod rdd;
mod rows;
mod session;
mod spark;
mod streaming;
mod vm;
mod wire;

use std::any::Any;
use std::sync::Arc;

use engine::{DataFrame, Session, host};
use sinter_core::{DataType, Result};
use sinter_rdd::Cancellation;
use vm::{Env, Global, Local};
use wire::{Reader, Write};

enum Reply {
    Nothing,
    Bytes(Vec<u8>),
    Object(Arc<Global>),
}

/// The session that a request is for.
struct Caller {
    id: i64,
    session: Arc<Session>,
}

impl Reply {
    fn of(value: impl Write) -> Self {
        Self::Bytes(value.encoded())
    }

    fn after(action: impl FnOnce()) -> Self {
        action();
        Self::Nothing
    }

    fn into_java(self, env: Env) -> Result<Option<Local>> {
        match self {
            Self::Nothing => Ok(None),
            Self::Bytes(bytes) => env.bytes(&bytes).map(Some),
            Self::Object(object) => object.local().map(Some),
        }
    }
}

impl From<()> for Reply {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl Caller {
    fn keep(&self, object: impl Any + Send + Sync) -> Result<Reply> {
        handles::insert(Some(self.id), object).map(Reply::of)
    }

    /// The frame's number and its schema. As in Spark, a mistake in a frame is reported when it is made.
    fn frame(&self, frame: DataFrame) -> Result<Reply> {
        let schema = DataType::Struct(frame.schema()?);
        Ok(Reply::of((handles::insert(Some(self.id), frame)?, schema)))
    }
}

/// A request is its session or null, its switch or null, `area.operation`, and the operation's arguments.
fn serve(request: &[u8], objects: &dyn Fn(usize) -> Result<Global>) -> Result<Reply> {
    let args = &mut Reader::new(request, objects);
    let (id, switch) = (args.optional(Reader::int)?, args.optional(Reader::handle::<Cancellation>)?);
    let (area, operation) = args.text()?.split_once('.').ok_or_else(wire::malformed)?;
    if area == "spark" {
        return spark::serve(operation, args);
    }
    let Some(id) = id else { return session::serve_library(operation, args) };
    let caller = &Caller { id, session: handles::get(id)? };
    host::cancellable(switch.as_deref().cloned(), || match area {
        "session" => session::serve(caller, operation, args),
        "source" => caller.frame(frame::source(&caller.session, operation, args)?),
        "transform" => caller.frame(frame::transform(operation, &*args.handle()?, args)?),
        // A subquery that mentions outer columns cannot be analysed alone.
        "correlated" => caller.keep(frame::transform(operation, &*args.handle()?, args)?),
        "action" => frame::act(&caller.session, operation, &*args.handle()?, args),
        "arrow" => arrow::serve(caller, operation, args),
        "stream" => streaming::serve(caller, operation, args),
        "rows" => rows::serve(caller, operation, args),
        "rdd" => rdd::serve(caller, operation, args),
        _ => Err(wire::malformed()),
    })
}
