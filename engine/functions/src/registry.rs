//! Spark's functions and operators by name.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use sinter_core::{DataType, HashMap, Result, Settings};

use crate::accumulator::{Accumulator, WindowFunction};
use crate::{Attribute, Expr};

/// What is fixed for the whole of one query.
#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    /// When the query began, in microseconds since the epoch.
    pub now: i64,
    /// Parses a data type, or a DDL list of fields as a struct. The parser lives in a crate above this one.
    pub parse_type: fn(&str) -> Result<DataType>,
}

/// A call to resolve, with as many arguments as its definition allows.
pub struct Call<'a> {
    /// The definition's name that was called.
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub context: &'a Context,
}

/// Implemented by the analyzer, which adds the call's `DISTINCT`, `FILTER` or `OVER` to each accumulator.
pub trait Accumulate {
    /// The columns that will hold the accumulator's [outputs](Accumulator::outputs).
    fn accumulate(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr>;
}

/// Implemented by the analyzer, for the call's `OVER`.
pub trait Over {
    /// The column that will hold the function's result.
    fn over(&mut self, function: WindowFunction, args: Vec<Expr>) -> Expr;
}

/// A lambda's body may also mention columns from outside it.
#[derive(Clone)]
pub struct Lambda {
    pub parameters: Vec<Attribute>,
    pub body: Expr,
}

/// Implemented by the analyzer. A lambda can be resolved only when the types of its parameters are known.
pub trait LambdaArguments {
    fn count(&self) -> usize;

    /// How many parameters the argument has, or `None` if it is not a lambda.
    fn parameter_count(&self, index: usize) -> Option<usize>;

    fn value(&mut self, index: usize) -> Result<Expr>;

    /// Resolves a lambda for parameters of these types and nullabilities, or a plain expression as a lambda that
    /// ignores them. May be called again with other types.
    fn lambda(&mut self, index: usize, parameters: &[(DataType, bool)]) -> Result<Lambda>;
}

/// A generator is an array to unnest, and named expressions over each element and its position.
pub struct Generator {
    pub array: Expr,
    /// An INT counted from 0. It and `element` are NULL in the row that `outer` adds.
    pub position: Attribute,
    pub element: Attribute,
    pub outputs: Vec<(Arc<str>, Expr)>,
    /// Whether a NULL or empty array still gives one row.
    pub outer: bool,
}

/// Coerces a call's arguments, checks them, and builds its expression.
#[derive(Clone, Copy)]
pub enum Resolver {
    Scalar(fn(Call<'_>) -> Result<Expr>),
    HigherOrder(fn(&Context, &'static str, &mut dyn LambdaArguments) -> Result<Expr>),
    Aggregate(fn(Call<'_>, &mut dyn Accumulate) -> Result<Expr>),
    Window(fn(Call<'_>, &mut dyn Over) -> Result<Expr>),
    Generator(fn(Call<'_>) -> Result<Generator>),
}

pub struct Definition {
    /// In lower case. Operators go by their symbols.
    pub names: &'static [&'static str],
    pub arity: RangeInclusive<usize>,
    /// The parameters, such as `str, pos[, len]`.
    pub parameters: &'static str,
    /// One sentence for the manual.
    pub summary: &'static str,
    pub resolver: Resolver,
}

/// Each family's name and definitions.
pub static FAMILIES: &[(&str, &[Definition])] = &[];

/// The definition that has `name`, in lower case, and that name.
pub fn lookup(name: &str) -> Option<(&'static str, &'static Definition)> {
    static BY_NAME: LazyLock<HashMap<&str, &Definition>> = LazyLock::new(|| {
        let definitions = FAMILIES.iter().flat_map(|(_, definitions)| definitions.iter());
        definitions.flat_map(|definition| definition.names.iter().map(move |name| (*name, definition))).collect()
    });
    BY_NAME.get_key_value(name).map(|(name, definition)| (*name, *definition))
}
