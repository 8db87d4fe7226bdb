//! Partitions, dependencies and the DAG scheduler.
