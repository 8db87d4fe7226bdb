//! The unresolved plan: what SQL text and DataFrame calls both build, with names and no types.
//!
//! Plans and expressions are immutable handles that clone in constant time.
//!
//! ```
//! use sinter_catalyst::ast::{Expr, Plan};
//!
//! let adults = Plan::named(["people"]).filter(Expr::call(">", vec![Expr::column("age"), Expr::int(17)]));
//! assert_eq!(adults.to_string(), "'Filter (age > 17)\n+- 'UnresolvedRelation people\n");
//! ```

mod command;
mod expr;
mod plan;
pub(crate) mod print;
mod tree;

use std::sync::Arc;

pub use command::*;
pub use expr::*;
pub use plan::*;

/// An identifier as the user spelled it, without quotes.
pub type Name = Arc<str>;

/// The parts of a dotted name.
pub type Path = Vec<Name>;

/// Keys and values of an `OPTIONS` or `TBLPROPERTIES` list, in the order given.
pub type Options = Vec<(String, String)>;

/// A dotted name as messages show it, such as `` `db`.`t` ``.
pub fn quote_path(path: &[Name]) -> String {
    path.iter().map(|part| format!("`{}`", part.replace('`', "``"))).collect::<Vec<_>>().join(".")
}
