//! Dates, timestamps and intervals.

pub mod calendar;
pub mod interval_text;
pub mod text;
pub mod zone;
