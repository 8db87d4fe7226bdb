//! Tables against the rows that they were made from.

mod cache;
mod parquet;
mod support;
mod text;
mod write;
