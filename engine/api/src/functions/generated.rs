//! Generated from the registry of functions. To update it, run `SINTER_UPDATE=1 tests/run`.

use super::function;

function!(sum = "sum" (expr) "The sum of the values.");
function!(coalesce = "coalesce" [..] "The first argument that is not NULL.");
