//! Dates, timestamps and intervals.

pub mod calendar;
mod civil;
pub(crate) mod convert;
pub(crate) mod fields;
pub mod interval_text;
pub(crate) mod make;
mod pattern;
pub(crate) mod shift;
pub(crate) mod span;
pub mod text;
pub mod window;
pub mod zone;

pub use pattern::{Parsed, Pattern};
pub use shift::add_interval;

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
