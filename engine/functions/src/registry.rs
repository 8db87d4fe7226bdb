//! Spark's functions and operators by name.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use sinter_core::{DataType, Error, HashMap, HashSet, Result, Settings, bail, error, nearest_names};

use crate::accumulator::{Accumulator, WindowFunction};
pub use crate::call::{Call, Order};
pub use crate::coercion::Expected;
use crate::{Attribute, Expr};

/// The upper end of an arity that has none.
pub const ANY: usize = usize::MAX;

/// What is fixed for the whole of one query.
#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    /// When the query began, in microseconds since the epoch.
    pub now: i64,
    /// Whether random functions draw new seeds, even in place of given ones, as in each batch of a stream.
    pub ignores_seeds: bool,
    /// The name of the database in use.
    pub database: Arc<str>,
    /// Parses a data type, or a DDL list of fields as a struct. The parser lives in a crate above this one.
    pub parse_type: fn(&str) -> Result<DataType>,
}

/// Implemented by the analyzer, which adds the call's `DISTINCT`, `FILTER` or `OVER` to each accumulator.
pub trait Accumulate {
    /// The columns that will hold the accumulator's [outputs](Accumulator::outputs).
    fn accumulate(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr>;

    /// For a result that repeated values do not change: leaves them out, where that can be done.
    fn accumulate_distinct(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr> {
        self.accumulate(accumulator, args)
    }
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

macro_rules! constructors {
    ($($constructor:ident => $variant:ident($resolver:ty)),*) => {$(
        pub const fn $constructor(
            names: &'static [&'static str],
            arity: RangeInclusive<usize>,
            parameters: &'static str,
            summary: &'static str,
            resolver: $resolver,
        ) -> Self {
            Self { names, arity, parameters, summary, resolver: Resolver::$variant(resolver) }
        }
    )*};
}

impl Definition {
    constructors!(
        scalar => Scalar(fn(Call<'_>) -> Result<Expr>),
        higher_order => HigherOrder(fn(&Context, &'static str, &mut dyn LambdaArguments) -> Result<Expr>),
        aggregate => Aggregate(fn(Call<'_>, &mut dyn Accumulate) -> Result<Expr>),
        window => Window(fn(Call<'_>, &mut dyn Over) -> Result<Expr>),
        generator => Generator(fn(Call<'_>) -> Result<Generator>)
    );

    pub fn check_arity(&self, name: &str, count: usize) -> Result<()> {
        let wanted = match (*self.arity.start(), *self.arity.end()) {
            _ if self.arity.contains(&count) => return Ok(()),
            (least, ANY) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        let parameters = self.parameters;
        bail!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{name}({parameters})` takes {wanted} arguments, not {count}.")
    }

    /// A call for this definition's resolver, if the number of arguments is right.
    pub fn call<'a>(&self, name: &'static str, args: Vec<Expr>, context: &'a Context) -> Result<Call<'a>> {
        self.check_arity(name, args.len())?;
        Ok(Call::new(name, args, context))
    }
}

/// Each family's name and definitions.
pub static FAMILIES: &[(&str, &[Definition])] = &[
    ("Arithmetic", crate::arithmetic::DEFINITIONS),
    ("Predicate", crate::predicate::DEFINITIONS),
    ("Conditional", crate::conditional::DEFINITIONS),
    ("Mathematical", crate::math::DEFINITIONS),
    ("Bitwise", crate::bitwise::DEFINITIONS),
    ("Date and time", crate::datetime::fields::DEFINITIONS),
    ("Date and time", crate::datetime::span::DEFINITIONS),
    ("Date and time", crate::datetime::make::DEFINITIONS),
    ("Date and time", crate::datetime::convert::DEFINITIONS),
    ("Date and time", crate::datetime::window::DEFINITIONS),
    ("Random", crate::random::DEFINITIONS),
    ("Aggregate", crate::aggregate::DEFINITIONS),
    ("Aggregate", crate::aggregate::collected::DEFINITIONS),
    ("Aggregate", crate::aggregate::percentile::DEFINITIONS),
    ("Aggregate", crate::aggregate::statistics::DEFINITIONS),
    ("Aggregate", crate::aggregate::combined::DEFINITIONS),
    ("Window", crate::window::DEFINITIONS),
    ("Conversion", crate::cast::DEFINITIONS),
    ("String", crate::text::case::DEFINITIONS),
    ("String", crate::text::edit::DEFINITIONS),
    ("String", crate::text::like::DEFINITIONS),
    ("String", crate::text::search::DEFINITIONS),
    ("String", crate::text::slice::DEFINITIONS),
    ("Collection", crate::collection::access::DEFINITIONS),
    ("Collection", crate::collection::construct::DEFINITIONS),
    ("Collection", crate::collection::array::DEFINITIONS),
    ("Collection", crate::collection::set::DEFINITIONS),
    ("Collection", crate::collection::map::DEFINITIONS),
    ("Higher-order", crate::collection::lambda::DEFINITIONS),
    ("Generator", crate::collection::generator::DEFINITIONS),
    ("JSON", crate::json::DEFINITIONS),
    ("CSV", crate::csv::DEFINITIONS),
    ("String", crate::text::distance::DEFINITIONS),
    ("String", crate::text::encoding::DEFINITIONS),
    ("String", crate::text::letters::DEFINITIONS),
    ("Regular expression", crate::regexp::DEFINITIONS),
    ("Hash", crate::hash::DEFINITIONS),
    ("Hash", crate::hash::digest::DEFINITIONS),
    ("Hash", crate::hash::cipher::DEFINITIONS),
    ("URL", crate::url::DEFINITIONS),
    ("Formatting", crate::format::grouped::DEFINITIONS),
    ("Formatting", crate::format::picture::DEFINITIONS),
    ("Formatting", crate::format::printf::DEFINITIONS),
    ("Collection", crate::collection::sequence::DEFINITIONS),
    ("Collection", crate::collection::vector::DEFINITIONS),
    ("Miscellaneous", crate::misc::DEFINITIONS),
];

/// The definition that has `name`, in lower case, and that name.
pub fn lookup(name: &str) -> Option<(&'static str, &'static Definition)> {
    static BY_NAME: LazyLock<HashMap<&str, &Definition>> = LazyLock::new(|| {
        let definitions = FAMILIES.iter().flat_map(|(_, definitions)| definitions.iter());
        definitions.flat_map(|definition| definition.names.iter().map(move |name| (*name, definition))).collect()
    });
    BY_NAME.get_key_value(name).map(|(name, definition)| (*name, *definition))
}

/// Applies the scalar function or operator that has `name`, in lower case.
pub fn resolve(context: &Context, name: &str, args: Vec<Expr>) -> Result<Expr> {
    let (name, definition) = lookup(name).ok_or_else(|| unknown_function(name))?;
    let Resolver::Scalar(resolver) = definition.resolver else {
        return Err(Error::internal(format_args!("`{name}` is not a scalar function")));
    };
    resolve_call(resolver, definition.call(name, args, context)?)
}

/// Runs a scalar function's resolver, and gives the result the nullability that it has in Spark's schemas.
pub fn resolve_call(resolver: fn(Call<'_>) -> Result<Expr>, call: Call<'_>) -> Result<Expr> {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| ALWAYS_NULLABLE.split(' ').collect());
    let is_nullable_in_spark = call.name.starts_with("try_") || NAMES.contains(call.name);
    let result = resolver(call)?;
    Ok(if is_nullable_in_spark { result.declared_nullable() } else { result })
}

/// Spark declares these nullable whatever their arguments are, even where they can make no NULL.
const ALWAYS_NULLABLE: &str = "% / acos acosh asin asinh atan atanh bround cbrt ceil ceiling cos cosh cot csc \
    date_trunc degrees div encode exp expm1 floor from_unixtime hmac is_valid_utf8 \
    jaro_winkler_similarity luhn_check make_valid_utf8 mask mod next_day pmod quote \
    radians right rint round sec sentences sign signum sin sinh split_part sqrt tan tanh \
    to_binary to_json trunc url_decode url_encode";

/// Spark's functions that Sinter lacks, by what they are for. `*` stands for any end of a name.
const UNSUPPORTED: [(&str, &str); 11] = [
    ("the file that a row came from", "input_file_*"),
    ("collations", "collate collation collations"),
    (
        "the VARIANT type",
        "variant_* try_variant_* is_variant_null is_valid_variant schema_of_variant* to_variant_object",
    ),
    ("the VARIANT type", "parse_json try_parse_json"),
    ("XML", "from_xml to_xml schema_of_xml xpath*"),
    ("Avro and Protobuf", "from_avro to_avro schema_of_avro from_protobuf to_protobuf"),
    ("sketches", "approx_top_k* count_min_sketch hll_* kll_* theta_* tuple_*"),
    ("geospatial types", "st_*"),
    (
        "the TIME type",
        "current_time localtime make_time time time_diff time_from_* time_to_* time_trunc to_time try_to_time",
    ),
    ("nanosecond timestamps", "timestamp_nanos unix_nanos"),
    ("calls into the JVM", "java_method reflect try_reflect"),
];

pub fn unknown_function(name: &str) -> Error {
    let fits = |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start));
    if let Some((feature, _)) = UNSUPPORTED.iter().find(|(_, patterns)| patterns.split(' ').any(fits)) {
        return Error::unsupported(format_args!("{feature}, which `{name}` needs"));
    }
    let names = FAMILIES.iter().flat_map(|(_, definitions)| definitions.iter()).flat_map(|definition| definition.names);
    let nearest: Vec<_> = nearest_names(name, names).iter().take(3).map(|name| format!("`{name}`")).collect();
    error!("UNRESOLVED_ROUTINE", "Cannot resolve the function `{name}`. The nearest are {}.", nearest.join(", "))
}

/// Whether `IGNORE NULLS` may follow a call.
pub fn takes_ignore_nulls(name: &str) -> bool {
    matches!(name, "first" | "first_value" | "last" | "last_value" | "any_value" | "nth_value" | "lead" | "lag")
        || matches!(name, "collect_list" | "collect_set" | "array_agg")
}

/// Whether `WITHIN GROUP` may follow a call.
pub fn takes_order(name: &str) -> bool {
    matches!(name, "percentile_cont" | "percentile_disc" | "mode" | "listagg" | "string_agg")
}
