//! Frames from and to files, Arrow and text.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use engine::{DataFrame, ExplainMode, Result, SaveMode};

use crate::argument::{Text, Texts, hand_over, required, store};
use crate::error::{SinterError, c_string, guard};
use crate::frame::{SinterDataFrame, usable_frame};
use crate::session::{SinterSession, usable};
use crate::stream;

const SAVE_MODES: [(&str, SaveMode); 4] = [
    ("error", SaveMode::ErrorIfExists),
    ("append", SaveMode::Append),
    ("overwrite", SaveMode::Overwrite),
    ("ignore", SaveMode::Ignore),
];

const EXPLAIN_MODES: [(&str, ExplainMode); 5] = [
    ("simple", ExplainMode::Simple),
    ("extended", ExplainMode::Extended),
    ("cost", ExplainMode::Cost),
    ("codegen", ExplainMode::Codegen),
    ("analyze", ExplainMode::Analyze),
];

/// NULL, or text that Sinter handed out.
#[repr(transparent)]
pub struct OwnedText(*mut c_char);

impl OwnedText {
    pub fn store(
        out: Option<&mut MaybeUninit<Self>>,
        text: impl FnOnce() -> Result<String>,
    ) -> Option<Box<SinterError>> {
        guard(|| store(out, Self(ptr::null_mut()), || Ok(Self(c_string(&text()?).into_raw()))))
    }
}

/// Opens a file, folder or glob of the `format` "parquet", "csv" or "json". `schema` is NULL, or columns as in
/// "id INT, name STRING". The list `options` has Spark's keys and values in turn.
#[unsafe(no_mangle)]
extern "C" fn sinter_read(
    session: Option<&SinterSession>,
    format: Text,
    path: Text,
    schema: Text,
    options: Texts,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    let read = || {
        let reader = usable(session)?.read().format(format.get("format")?);
        let reader = schema.optional("schema")?.into_iter().fold(reader, |reader, schema| reader.schema(schema));
        let reader =
            options.pairs("options")?.into_iter().fold(reader, |reader, [key, value]| reader.option(key, value));
        reader.load([path.get("path")?])
    };
    guard(|| hand_over(out, || read().map(SinterDataFrame)))
}

/// Runs the query, and writes files into the folder `path`. `mode` says what happens if it exists: "error", "append",
/// "overwrite" or "ignore". `format` and `options` are as for `sinter_read`.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_write(
    frame: Option<&SinterDataFrame>,
    format: Text,
    path: Text,
    mode: Text,
    options: Texts,
    partition_by: Texts,
) -> Option<Box<SinterError>> {
    guard(|| {
        let writer =
            usable_frame(frame, "frame")?.write().format(format.get("format")?).mode(mode.choose("mode", &SAVE_MODES)?);
        let writer =
            options.pairs("options")?.into_iter().fold(writer, |writer, [key, value]| writer.option(key, value));
        writer.partition_by(partition_by.get("partition_by")?).save(path.get("path")?)
    })
}

/// Reads and checks all of the stream's arrays, and releases the stream, even if the call fails. Numbers, dates,
/// timestamps and strings are not copied: the arrays are released, on any thread, when no frame, view or result needs
/// them. For a copy, use `sinter_dataframe_cache`.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_from_arrow(
    session: Option<&SinterSession>,
    stream: Option<&mut FFI_ArrowArrayStream>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    let stream = stream::take(stream);
    let view = || stream::view(usable(session)?, stream::import(required(stream, "stream")?)?);
    guard(|| hand_over(out, || view().map(SinterDataFrame)))
}

/// Starts the query and streams its rows. Each call runs it anew.
///
/// Errors that arise while rows are computed come from the stream's `get_next`, with their message in
/// `get_last_error`. One thread at a time may use the stream. It outlives the frame, and its arrays outlive it.
/// If this call fails, `out` is marked as released.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_to_arrow(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<FFI_ArrowArrayStream>>,
) -> Option<Box<SinterError>> {
    guard(|| {
        store(out, FFI_ArrowArrayStream::empty(), || {
            let batches = usable_frame(frame, "frame")?.to_arrow()?;
            Ok(stream::export(batches.schema().clone(), batches))
        })
    })
}

/// The columns, without running the query. The caller releases `out`.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_schema(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<FFI_ArrowSchema>>,
) -> Option<Box<SinterError>> {
    guard(|| {
        store(out, FFI_ArrowSchema::empty(), || stream::export_schema(&*usable_frame(frame, "frame")?.arrow_schema()?))
    })
}

fn describe(
    frame: Option<&SinterDataFrame>,
    out: Option<&mut MaybeUninit<OwnedText>>,
    text: impl FnOnce(&DataFrame) -> Result<String>,
) -> Option<Box<SinterError>> {
    OwnedText::store(out, || text(usable_frame(frame, "frame")?))
}

/// The plan, as text for `sinter_text_free`. `mode` is "simple", "extended", "cost", or "codegen" or "analyze", which
/// run the query.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_explain(
    frame: Option<&SinterDataFrame>,
    mode: Text,
    out: Option<&mut MaybeUninit<OwnedText>>,
) -> Option<Box<SinterError>> {
    describe(frame, out, |frame| frame.explain(mode.choose("mode", &EXPLAIN_MODES)?))
}

/// Up to `rows` rows as a table, in text for `sinter_text_free`. Values are cut to `truncate` characters, unless it is 0.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_show(
    frame: Option<&SinterDataFrame>,
    rows: usize,
    truncate: usize,
    out: Option<&mut MaybeUninit<OwnedText>>,
) -> Option<Box<SinterError>> {
    describe(frame, out, |frame| frame.show_string(rows, truncate))
}

/// The text must have kept its length.
#[unsafe(no_mangle)]
extern "C" fn sinter_text_free(text: OwnedText) {
    if !text.0.is_null() {
        // SAFETY: it came from `CString::into_raw`, by its type's contract.
        drop(unsafe { CString::from_raw(text.0) });
    }
}
