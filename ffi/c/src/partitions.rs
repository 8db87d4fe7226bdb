//! The host's code on each partition of a frame.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrow_array::RecordBatch;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use engine::rdd::{Elements, Task};
use engine::{Error, Result};

use crate::argument::{Columns, HostData, Text, required};
use crate::error::{SinterError, outcome};
use crate::frame::{SinterDataFrame, derive};
use crate::stream;

/// Reads one partition's rows from `input`, and stores a stream of new rows in `output`, or leaves it released for
/// none. It may move `input` into `output`; Sinter releases what is left in either. If it fails, it is tried again, up
/// to `spark.task.maxFailures` times.
pub type SinterPartitionFunction = Option<
    extern "C" fn(
        data: *mut c_void,
        partition: usize,
        input: &mut FFI_ArrowArrayStream,
        output: &mut FFI_ArrowArrayStream,
    ) -> Option<Box<SinterError>>,
>;

/// Spark's `repartition` and `mapInArrow`: cuts the rows into `partitions` parts, by the hash of the list `keys`, or in
/// their order if it is empty, and has `function` turn each part into rows of `schema`, such as "id BIGINT, x DOUBLE".
/// Each query that reads the new frame calls it anew, unless that frame is cached. The input is computed once, and
/// stays in memory as long as the new frame does.
#[unsafe(no_mangle)]
extern "C" fn sinter_dataframe_map_partitions(
    frame: Option<&SinterDataFrame>,
    partitions: usize,
    keys: Columns,
    schema: Text,
    function: SinterPartitionFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
    out: Option<&mut MaybeUninit<Option<Box<SinterDataFrame>>>>,
) -> Option<Box<SinterError>> {
    let data = HostData { pointer: data, release };
    derive(frame, out, move |frame| {
        let (function, input_schema) = (required(function, "function")?, frame.arrow_schema()?);
        let call = move |partition: usize, batches: Elements<RecordBatch>| -> Result<Vec<RecordBatch>> {
            // Collected, because the host may hand the stream to another thread.
            let (batches, data) = (batches.map(Ok::<_, Error>).collect::<Vec<_>>(), &data);
            let (mut input, mut output) =
                (stream::export(input_schema.clone(), batches.into_iter()), FFI_ArrowArrayStream::empty());
            outcome(function(data.pointer, partition, &mut input, &mut output))?;
            if output.get_next().is_none() { Ok(Vec::new()) } else { stream::read_all(stream::import(output)?) }
        };
        let mapped = frame.arrow_rdd(partitions, &keys.get())?.map_partitions_with_index(move |partition, batches| {
            call(partition, batches).unwrap_or_else(|error| {
                Task::current().inspect(|task| task.fail(error));
                Vec::new()
            })
        });
        Ok(frame.session().frame_of_arrow_rdd(engine::parse_schema(schema.get("schema")?)?, &mapped))
    })
}
