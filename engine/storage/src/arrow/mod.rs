//! Arrow, the format at the boundary.

mod computed;
mod export;
mod files;
mod function;
mod import;
mod lent;
mod recycler;
mod table;
mod types;

pub use computed::{Computation, ComputedTable};
pub(crate) use export::{cells_to_record_batch, to_array};
pub use export::{pieces, to_record_batch, to_record_batch_in};
pub(crate) use files::ArrowFiles;
pub use function::BatchFunction;
pub use import::from_record_batch;
pub use recycler::Recycler;
pub use table::ArrowTable;
pub use types::{from_arrow_schema, to_arrow_schema};

use sinter_core::Error;

fn invalid(error: arrow_schema::ArrowError) -> Error {
    Error::internal(format_args!("invalid Arrow data: {error}"))
}
