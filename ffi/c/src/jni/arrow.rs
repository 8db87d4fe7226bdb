//! Arrow streams, through the C structs that Arrow Java allocates.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use engine::DataFrame;
use sinter_core::Result;

use super::wire::{Reader, malformed};
use super::{Caller, Reply};
use crate::stream;

pub fn serve(caller: &Caller, operation: &str, args: &mut Reader<'_>) -> Result<Reply> {
    let place = std::ptr::with_exposed_provenance_mut::<FFI_ArrowArrayStream>(args.count()?);
    match operation {
        "export" => {
            let batches = args.handle::<DataFrame>()?.to_arrow()?;
            // SAFETY: `SinterArrow` has allocated the struct for this call.
            unsafe { place.write(stream::export(batches.schema().clone(), batches)) };
            Ok(Reply::Nothing)
        }
        "import" => {
            // SAFETY: `SinterArrow` has exported a stream into the struct for this call.
            let reader = stream::import(unsafe { FFI_ArrowArrayStream::from_raw(place) })?;
            caller.frame(stream::copy(&caller.session, reader)?)
        }
        _ => Err(malformed()),
    }
}
