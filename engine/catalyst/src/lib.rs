//! Spark SQL parser, analyzer, optimizer and physical planner.
