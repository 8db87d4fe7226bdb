//! Spark SQL and DataFrames, compiled to machine code, in one process.
//!
//! ```
//! use sinter::Session;
//! use sinter::functions::{col, sum};
//!
//! let session = Session::new()?;
//! let totals = session.range(0..10)?.group_by([(col("id") % 2).alias("odd")]).agg([sum("id")]).sort(["odd"]);
//! assert_eq!(totals.collect()?[1].get::<i64>("sum(id)")?, 25);
//!
//! totals.create_temp_view("totals")?;
//! assert_eq!(session.sql("SELECT * FROM totals WHERE odd = 0")?.count()?, 1);
//! # Ok::<(), sinter::Error>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
#[doc = include_str!("../../../docs/rdd.md")]
#[doc = include_str!("../../../docs/streaming.md")]
#[doc = include_str!("../../../docs/shell.md")]
mod manual {}

mod catalog;
mod column;
mod commands;
mod frame;
pub mod functions;
#[doc(hidden)]
pub mod host;
mod literal;
mod profile;
mod query;
mod row;
mod session;
pub mod streaming;
mod typed;
mod window;

pub use column::{Column, IntoColumn, IntoCondition};
pub use frame::{ArrowBatches, DataFrame, DataFrameReader, DataFrameWriter, GroupedData, Rows, parse_schema};
pub use row::{Decimal, FromValue, Row, RowIndex, Value};
pub use session::Session;
pub use sinter_catalyst::ast::{ExplainMode, JoinKind};
pub use sinter_catalyst::parser::{Lexeme, lexemes, parse_data_type, split_script};
pub use sinter_core::{DataType, Datum, Error, Field, Result, Schema, Settings};
pub use sinter_derive::Encoder;
pub use sinter_rdd::{Progress, collection as rdd};
pub use sinter_storage::SaveMode;
pub use sinter_storage::arrow::to_arrow_schema;
#[doc(hidden)]
pub use typed::derived;
pub use typed::{Arguments, Dataset, Encoder, KeyedDataset, Udf, UdfBody, UdfResult};
pub use window::Window;
pub use {arrow_array, arrow_schema, jiff};
