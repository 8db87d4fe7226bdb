//! Spark SQL parser, analyzer, optimizer and physical planner.

pub mod analyzer;
pub mod ast;
pub mod logical;
pub mod parser;
