//! Turns an optimized query into one that the executor runs.

use sinter_core::Result;
use sinter_functions::Context;

use crate::logical::Query;

pub fn plan(query: Query, _context: &Context) -> Result<Query> {
    Ok(query)
}
