//! Rewrites an analyzed query into a cheaper one with the same rows.

use sinter_core::Result;
use sinter_functions::Context;

use crate::logical::Query;

pub fn optimize(query: Query, _context: &Context) -> Result<Query> {
    Ok(query)
}
