//! Resolves the plugin's terms with the registry that SQL uses.

use std::cmp::Ordering;

use sinter_catalyst::logical::{AggregateCall, Bound, WindowCall};
use sinter_core::{DataType, Datum, Error, Result, Scalar, error, nested, with_stack};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::collection::{all_nullable, extract, struct_field};
use sinter_functions::registry::{self, Accumulate, Call, Lambda, LambdaArguments, Over, Resolver as Kind};
use sinter_functions::{Attribute, Context, Expr, Function, cast, fold, stepwise};

use super::term::{Direction, Operation, Term};
use crate::jni::wire::malformed;

/// Functions whose patterns may need what Sinter lacks, which it finds out only as they run, too late for Spark to
/// take over. Each has the position of its pattern, and a test for the patterns that are safe.
const PATTERNS: &[(&[&str], usize, IsSafe)] = &[
    (&["date_format", "from_unixtime", "to_char", "to_varchar"], 1, |pattern| !pattern.contains(&b'z')),
    (&["format_string", "printf"], 0, |pattern| {
        let conversion = |part: &[u8]| part.iter().copied().find(u8::is_ascii_alphabetic);
        pattern.split(|byte| *byte == b'%').skip(1).filter_map(conversion).all(|letter| b"sdf".contains(&letter))
    }),
];

type IsSafe = fn(&[u8]) -> bool;

pub struct Resolver<'a> {
    /// Outside ANSI mode, and in it.
    contexts: &'a [Context; 2],
    columns: &'a [Attribute],
    variables: Vec<(i64, Attribute)>,
    filter: Option<Expr>,
    /// While this is set, aggregates are window functions over it.
    pub frame: Option<[Bound; 2]>,
    pub aggregates: Vec<AggregateCall>,
    pub windows: Vec<WindowCall>,
}

fn fresh(outputs: Vec<(DataType, bool)>) -> Vec<Attribute> {
    outputs.into_iter().map(|(data_type, nullable)| Attribute::fresh("state", data_type, nullable)).collect()
}

impl<'a> Resolver<'a> {
    pub fn new(contexts: &'a [Context; 2], columns: &'a [Attribute]) -> Self {
        let (variables, aggregates, windows) = Default::default();
        Self { contexts, columns, variables, filter: None, frame: None, aggregates, windows }
    }

    pub fn all(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.expr(term)).collect()
    }

    pub fn expr(&mut self, term: &Term) -> Result<Expr> {
        with_stack(|| match term {
            Term::Column(position) => self.columns.get(*position).map(Attribute::expr).ok_or_else(malformed),
            Term::Literal(data_type, value) => Ok(Expr::literal(value.clone(), data_type.clone())),
            Term::Variable(id) => self
                .variables
                .iter()
                .rfind(|(own, _)| own == id)
                .map(|(_, variable)| variable.expr())
                .ok_or_else(malformed),
            Term::Lambda(..) => Err(Error::unsupported("a lambda as a value")),
            Term::Call { name, ansi, args } => {
                let (name, definition) = registry::lookup(name).ok_or_else(|| lacks(name))?;
                match definition.resolver {
                    Kind::HigherOrder(resolve) => {
                        definition.check_arity(name, args.len())?;
                        resolve(&self.contexts[usize::from(*ansi)], name, &mut Arguments { resolver: self, args })
                    }
                    Kind::Scalar(resolve) => resolve(self.call(name, *ansi, args)?),
                    Kind::Aggregate(resolve) => resolve(self.call(name, *ansi, args)?, self),
                    Kind::Window(resolve) if self.frame.is_some() => resolve(self.call(name, *ansi, args)?, self),
                    Kind::Window(_) | Kind::Generator(_) => Err(lacks(name)),
                }
            }
            Term::Operation(Operation::Filtered, args) => {
                let [aggregate, condition] = &args[..] else { return Err(malformed()) };
                self.filter = Some(self.expr(condition)?);
                let resolved = self.expr(aggregate);
                self.filter = None;
                resolved
            }
            Term::Operation(operation, args) => {
                let args = self.all(args)?;
                self.operation(operation, args)
            }
        })
    }

    pub fn call(&mut self, name: &str, ansi: bool, args: &[Term]) -> Result<Call<'a>> {
        let ((name, definition), args) = (registry::lookup(name).ok_or_else(|| lacks(name))?, self.all(args)?);
        for (_, at, is_safe) in PATTERNS.iter().filter(|(names, ..)| names.contains(&name)) {
            match args.get(*at).and_then(fold) {
                Some(Scalar::Bytes(pattern)) if is_safe(&pattern) => {}
                _ => return Err(Error::unsupported(format_args!("this pattern of `{name}`"))),
            }
        }
        definition.call(name, args, &self.contexts[usize::from(ansi)])
    }

    fn operation(&mut self, operation: &Operation, mut args: Vec<Expr>) -> Result<Expr> {
        let context = |ansi: &bool| &self.contexts[usize::from(*ansi)];
        match (operation, &mut args[..]) {
            (Operation::Expect(wanted), [value]) if all_nullable(wanted) == all_nullable(value.data_type()) => {
                Ok(value.clone())
            }
            (Operation::Expect(wanted), [value]) => {
                Err(Error::unsupported(format_args!("{value} as {wanted}, since it makes it {}", value.data_type())))
            }
            (Operation::Cast { to, ansi }, [value]) => cast::cast(context(ansi), value.clone(), to),
            (Operation::TryCast(to), [value]) => cast::try_cast(context(&true), value.clone(), to),
            (Operation::Field(index), [base]) if matches!(base.data_type(), DataType::Struct(fields) if *index < fields.len()) => {
                Ok(struct_field(base.clone(), *index))
            }
            (Operation::Extract { ansi }, [base, key]) => extract(base.clone(), key.clone(), context(ansi)),
            (Operation::Reinterpret(to), [value])
                if value.data_type().range().zip(to.range()).is_some_and(|(from, to)| from.is_within(to)) =>
            {
                Ok(Function::inline("reinterpret", |_, args| args[0].int().into()).total().apply(args, to.clone()))
            }
            (Operation::DecimalMean { result, ansi }, [sum, count]) => {
                stepwise::decimal_mean(context(ansi), sum.clone(), count.clone(), result)
            }
            (Operation::Overflow(data_type), [_]) => {
                let raise = Function::native("overflow", |_, _| {
                    Err(error!("ARITHMETIC_OVERFLOW", "Overflow in sum of decimals."))
                });
                Ok(raise.sees_nulls().apply(args, data_type.clone()))
            }
            (Operation::Moment { width, merges, index }, values)
                if index < width && values.iter().all(|value| *value.data_type() == DataType::Double) =>
            {
                let moments = stepwise::moments(*width, *merges).ok_or_else(malformed)?;
                Ok(self.accumulate(Accumulator::Fold(moments), args).swap_remove(*index))
            }
            (Operation::MightContain, [filter, item])
                if (filter.data_type(), item.data_type()) == (&DataType::Binary, &DataType::Long) =>
            {
                Ok(super::bloom::might_contain(args))
            }
            (Operation::RangeOf { directions, bounds }, _) => Ok(range_of(args, directions.clone(), bounds.clone())),
            _ => Err(Error::unsupported("an operation on arguments of these types")),
        }
    }
}

fn lacks(name: &str) -> Error {
    Error::unsupported(format_args!("the function `{name}`"))
}

fn range_of(keys: Vec<Expr>, directions: Vec<Direction>, bounds: Vec<Vec<Scalar>>) -> Expr {
    let order: Vec<_> = keys.iter().map(|key| key.data_type().clone()).zip(directions).collect();
    let function = Function::native("range_of", move |_, keys| {
        let is_before = |bound: &Vec<Scalar>| {
            let mut orders =
                bound.iter().map(Scalar::datum).zip(keys).zip(&order).map(|((a, &b), (data_type, direction))| {
                    let is_reversed =
                        if a.is_null() || b.is_null() { !direction.nulls_first } else { direction.descending };
                    if is_reversed { nested::compare(b, a, data_type) } else { nested::compare(a, b, data_type) }
                });
            orders.find(|order| order.is_ne()) == Some(Ordering::Less)
        };
        Ok(Datum::Int(bounds.partition_point(is_before) as i64))
    });
    function.total().sees_nulls().apply(keys, DataType::Int)
}

impl Accumulate for Resolver<'_> {
    fn accumulate(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr> {
        if self.frame.is_some() {
            return self.add_window(WindowFunction::Accumulate(accumulator), args);
        }
        let is_same =
            |call: &AggregateCall| call.accumulator == accumulator && call.args == args && call.filter == self.filter;
        let position = self.aggregates.iter().position(is_same).unwrap_or_else(|| {
            let outputs = fresh(accumulator.outputs(&args));
            self.aggregates.push(AggregateCall {
                accumulator,
                args,
                distinct: false,
                filter: self.filter.clone(),
                outputs,
            });
            self.aggregates.len() - 1
        });
        self.aggregates[position].outputs.iter().map(Attribute::expr).collect()
    }
}

impl Resolver<'_> {
    fn add_window(&mut self, function: WindowFunction, args: Vec<Expr>) -> Vec<Expr> {
        let ([start, end], outputs) =
            (self.frame.clone().unwrap_or([Bound::Unbounded, Bound::Unbounded]), fresh(function.outputs(&args)));
        let columns = outputs.iter().map(Attribute::expr).collect();
        self.windows.push(WindowCall { function, args, filter: self.filter.clone(), start, end, outputs });
        columns
    }
}

impl Over for Resolver<'_> {
    fn over(&mut self, function: WindowFunction, args: Vec<Expr>) -> Expr {
        self.add_window(function, args).remove(0)
    }
}

struct Arguments<'s, 'a> {
    resolver: &'s mut Resolver<'a>,
    args: &'s [Term],
}

impl LambdaArguments for Arguments<'_, '_> {
    fn count(&self) -> usize {
        self.args.len()
    }

    fn parameter_count(&self, index: usize) -> Option<usize> {
        if let Term::Lambda(ids, _) = &self.args[index] { Some(ids.len()) } else { None }
    }

    fn value(&mut self, index: usize) -> Result<Expr> {
        self.resolver.expr(&self.args[index])
    }

    fn lambda(&mut self, index: usize, types: &[(DataType, bool)]) -> Result<Lambda> {
        let (ids, body) = match &self.args[index] {
            Term::Lambda(ids, body) if ids.len() == types.len() => (ids, body),
            _ => return Err(Error::unsupported("a lambda with these parameters")),
        };
        let (parameters, enclosing) = (fresh(types.to_vec()), self.resolver.variables.len());
        self.resolver.variables.extend(ids.iter().copied().zip(parameters.iter().cloned()));
        let body = self.resolver.expr(body);
        self.resolver.variables.truncate(enclosing);
        Ok(Lambda { parameters, body: body? })
    }
}
