//! Streaming queries and DStreams, as a user runs them.

mod checkpoints;
mod continuous;
mod crashes;
mod dstreams;
mod kafka;
mod queries;
mod spark;
mod support;
