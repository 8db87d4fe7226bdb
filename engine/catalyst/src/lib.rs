//! Spark SQL parser, analyzer, optimizer and physical planner.

pub mod analyzer;
pub mod ast;
mod explain;
pub mod logical;
pub mod optimizer;
pub mod parser;
pub mod planner;
