//! Calls of functions and operators.

use sinter_core::{DataType, Result, bail};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::registry::{self, Accumulate, Definition, Generator, Order, Resolver as Kind};
use sinter_functions::{Expr, collection};

use super::expression::{Clause, Resolver, Within};
use super::grouping::Aggregates;
use crate::ast::{self, Call, ExprKind};
use crate::logical::Operator;

/// A function with the name by which it was called.
pub(super) type Function = (&'static str, &'static Definition);

impl<'a> Resolver<'_, 'a> {
    pub fn call(&mut self, source: &ast::Expr, call: &Call) -> Result<Expr> {
        let name = &*call.name;
        if let Some(function) = call.user.clone().or_else(|| self.analyzer.catalog().function(name)) {
            return self.user_call(source, call, &*function);
        }
        let function = registry::lookup(name);
        match function.map(|function| (function, function.1.resolver)) {
            Some((function, Kind::Aggregate(_) | Kind::Window(_))) => {
                check_clauses(call, function.1.resolver)?;
                return match &call.over {
                    Some(window) => self.window(source, call, function, window),
                    None => self.aggregate(source, call, function),
                };
            }
            Some((_, kind)) => check_clauses(call, kind)?,
            None => {}
        }
        match name {
            "struct" => return Ok(collection::make_struct(self.fields(&call.args)?)),
            "when" => {
                let args = self.case_arguments(&call.args)?;
                return self.analyzer.apply(name, args);
            }
            "grouping" | "grouping_id" if call.over.is_none() => return self.grouping(call),
            "likeany" | "likeall" | "notlikeany" | "notlikeall" => return self.quantified_like(call),
            _ => {}
        }
        let function = function.ok_or_else(|| registry::unknown_function(name))?;
        match function.1.resolver {
            Kind::Scalar(resolve) => {
                let mut typed = self.typed_call(source, call, function)?;
                self.spell_overload(source, call, &typed.args);
                self.analyzer.pad_operands(name, &mut typed.args)?;
                registry::resolve_call(resolve, typed)
            }
            Kind::HigherOrder(resolve) => {
                function.1.check_arity(name, call.args.len())?;
                resolve(self.analyzer.context, function.0, &mut self.lambda_arguments(&call.args))
            }
            _ if matches!(self.clause, Clause::Select | Clause::Pipe) => {
                bail!("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", "The generator \"{source}\" is in an expression.")
            }
            _ => bail!("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "The generator \"{source}\" is outside a select list."),
        }
    }

    /// The call with its arguments resolved.
    pub fn typed_call(&mut self, source: &ast::Expr, call: &Call, function: Function) -> Result<registry::Call<'a>> {
        let args = match &call.args[..] {
            [only] if function.0 == "count" && !call.distinct && is_whole_row(only)? => {
                self.spell(only, || "1".into());
                vec![Expr::int(1)]
            }
            args if args.iter().any(|arg| matches!(arg.kind(), ExprKind::NamedArgument(..))) => {
                let args = super::named_arguments::in_order(function.0, args)?;
                let values = self.exprs(&args)?;
                if let Some(spellings) = &mut self.spellings {
                    spellings.insert(source.identity(), ExprKind::Call(Box::new(Call { args, ..call.clone() })).into());
                }
                values
            }
            args if function.0.starts_with(char::is_alphabetic) => self.arguments(args)?,
            operands => self.exprs(operands)?,
        };
        let mut typed = function.1.call(function.0, args, self.analyzer.context)?;
        (typed.ignore_nulls, typed.seed) = (call.ignore_nulls, Some(self.analyzer.seed(Some(source))));
        for key in &call.within_group {
            let expr = self.expr(&key.expr)?;
            typed.order.push(Order { expr, descending: key.descending, nulls_first: key.nulls_first });
        }
        if call.distinct && !typed.order.iter().all(|key| typed.args.first() == Some(&key.expr)) {
            let condition = "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT";
            bail!(condition, "With DISTINCT, `{}` can be ordered only by its argument.", function.0);
        }
        Ok(typed)
    }

    /// The operand of `CASE x WHEN` stands in each test, but is resolved once.
    fn case_arguments(&mut self, args: &[ast::Expr]) -> Result<Vec<Expr>> {
        let mut operand: Option<(usize, Expr)> = None;
        let mut resolve = |(place, arg): (usize, &ast::Expr)| match arg.kind() {
            ExprKind::Call(test) if place % 2 == 0 && &*test.name == "=" && test.args.len() == 2 => {
                let left = match operand.take() {
                    Some((identity, value)) if identity == test.args[0].identity() => value,
                    _ => self.expr(&test.args[0])?,
                };
                operand = Some((test.args[0].identity(), left.clone()));
                let mut operands = vec![left, self.expr(&test.args[1])?];
                self.analyzer.pad_operands("=", &mut operands)?;
                self.analyzer.apply("=", operands).map_err(|error| error.at(arg.span()))
            }
            _ => self.expr(arg),
        };
        args.iter().enumerate().map(&mut resolve).collect()
    }

    fn quantified_like(&mut self, call: &Call) -> Result<Expr> {
        let args = self.exprs(&call.args)?;
        let tests = args.iter().skip(1).map(|pattern| {
            let test = self.analyzer.apply("like", vec![args[0].clone(), pattern.clone()])?;
            Ok(if call.name.starts_with("not") { test.negate() } else { test })
        });
        let tests = tests.collect::<Result<Vec<_>>>()?;
        Ok(if call.name.ends_with("all") { Expr::and(tests) } else { Expr::or(tests) })
    }

    fn grouping(&mut self, call: &Call) -> Result<Expr> {
        if !self.takes_aggregates() || !matches!(self.within, Within::Nothing | Within::Window) {
            return Err(super::grouping::needs_sets());
        }
        let mut args = self.inside(Within::Aggregate, |this| this.exprs(&call.args))?;
        match (&*call.name, args.len()) {
            ("grouping_id", _) => Ok(self.aggregates.grouping_id(args)),
            (_, 1) => Ok(self.aggregates.grouping(args.remove(0))),
            (_, count) => bail!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`grouping` takes 1 argument, not {count}."),
        }
    }

    pub fn takes_aggregates(&self) -> bool {
        matches!(self.clause, Clause::Select | Clause::Having | Clause::Qualify | Clause::OrderBy)
    }

    /// The condition after `FILTER`.
    pub fn aggregate_filter(&mut self, call: &Call) -> Result<Option<Expr>> {
        let Some(filter) = &call.filter else { return Ok(None) };
        let value = self.inside(Within::AggregateFilter, |this| this.expr(filter))?;
        if *value.data_type() != DataType::Boolean {
            bail!("INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", "The FILTER condition \"{filter}\" is not a boolean.");
        } else if !value.is_deterministic() {
            bail!("INVALID_AGGREGATE_FILTER.NON_DETERMINISTIC", "The FILTER condition \"{filter}\" varies by chance.");
        }
        Ok(Some(value))
    }

    /// An aggregate of outer columns alone belongs to the outer query.
    fn aggregate(&mut self, source: &ast::Expr, call: &Call, function: Function) -> Result<Expr> {
        let Kind::Aggregate(resolve) = function.1.resolver else {
            bail!("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "The window function \"{source}\" needs an OVER clause.");
        };
        match self.within {
            Within::Aggregate => {
                bail!("NESTED_AGGREGATE_FUNCTION", "\"{source}\" is inside another aggregate. Use a subquery.")
            }
            Within::AggregateFilter => {
                bail!("INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "A FILTER condition holds \"{source}\".")
            }
            Within::Nothing | Within::Window => {}
        }
        let before = self.seen;
        let earlier_references = self.analyzer.outer_references();
        let typed = self.inside(Within::Aggregate, |this| this.typed_call(source, call, function))?;
        let filter = self.aggregate_filter(call)?;
        if typed.args.iter().any(|arg| !arg.is_deterministic()) {
            let condition = "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION";
            bail!(condition, "The arguments of \"{source}\" must be deterministic.");
        }
        if self.seen.outer_columns > before.outer_columns {
            if self.seen.local_columns > before.local_columns {
                let condition =
                    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES";
                bail!(condition, "\"{source}\" mixes columns of the subquery with columns of the outer query.");
            }
            let outer = self.analyzer.surroundings.outer.as_mut();
            let Some((aggregates, references)) = outer.and_then(|o| Some((o.aggregates.as_mut()?, &mut o.references)))
            else {
                let condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE";
                bail!(condition, "\"{source}\" aggregates the outer query's rows, which only its HAVING may do.");
            };
            let mut accumulators = Accumulators { aggregates, distinct: call.distinct, filter, outputs: Vec::new() };
            let value = resolve(typed, &mut accumulators)?;
            references.splice(earlier_references.., accumulators.outputs);
            return Ok(value);
        }
        match self.clause {
            Clause::Qualify if self.within == Within::Nothing => {
                bail!("QUALIFY_AGGREGATE_NOT_ALLOWED", "QUALIFY cannot hold the aggregate \"{source}\". Use HAVING.")
            }
            _ if self.takes_aggregates() => {}
            Clause::Where => bail!("INVALID_WHERE_CONDITION", "WHERE cannot hold \"{source}\". Use HAVING."),
            Clause::GroupBy => bail!("GROUP_BY_AGGREGATE", "GROUP BY cannot hold the aggregate \"{source}\"."),
            Clause::Pipe => {
                bail!("PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", "\"{source}\" needs the operator |> AGGREGATE.")
            }
            _ => return Err(self.misplaced(source)),
        }
        self.seen.aggregates += 1;
        let aggregates = &mut self.aggregates;
        resolve(typed, &mut Accumulators { aggregates, distinct: call.distinct, filter, outputs: Vec::new() })
    }

    /// If `expr` calls a generator, its named outputs. With `outer`, an empty input still gives a row.
    pub fn generator(&mut self, expr: &ast::Expr, outer: bool) -> Result<Option<Generated>> {
        let ExprKind::Call(call) = expr.kind() else { return Ok(None) };
        let Some(function) = registry::lookup(&call.name) else { return Ok(None) };
        let Kind::Generator(resolve) = function.1.resolver else { return Ok(None) };
        check_clauses(call, function.1.resolver)?;
        let generator = self.typed_call(expr, call, function).and_then(resolve).map_err(|e| e.at(expr.span()))?;
        let Generator { array, mut position, mut element, mut outputs, outer: is_outer } = generator;
        if outer && !is_outer {
            (position.nullable, element.nullable) = (true, true);
            let padded = |part: &Expr| [&position, &element].into_iter().find(|own| part.as_column() == Some(own.id));
            for (_, value) in &mut outputs {
                let own = value.substitute(&mut |part| padded(part).map(|own| own.expr()));
                *value = if own.as_column().is_some() { own } else { super::star::null_if_null(position.expr(), own) };
            }
        }
        let anchor = position.expr();
        self.analyzer.deferred.add(Operator::Generate { array, position, element, outer: outer || is_outer });
        Ok(Some(Generated { anchor, outputs }))
    }
}

pub(super) struct Generated {
    /// A column that calls for the generator, whatever its outputs mention.
    pub anchor: Expr,
    pub outputs: Vec<(ast::Name, Expr)>,
}

impl Generated {
    /// Gives the outputs `names`, unless there are none.
    pub fn renamed(mut self, names: &[ast::Name]) -> Result<Self> {
        let (wanted, given) = (self.outputs.len(), names.len());
        if given != wanted && given > 0 {
            bail!("UDTF_ALIAS_NUMBER_MISMATCH", "The generator gives {wanted} columns, but there are {given} aliases.");
        }
        self.outputs.iter_mut().zip(names).for_each(|(output, name)| output.0 = name.clone());
        Ok(self)
    }
}

struct Accumulators<'a> {
    aggregates: &'a mut Aggregates,
    distinct: bool,
    filter: Option<Expr>,
    outputs: Vec<Expr>,
}

impl Accumulate for Accumulators<'_> {
    fn accumulate(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr> {
        let outputs = self.aggregates.add(accumulator, args, self.distinct, self.filter.clone());
        self.outputs.extend_from_slice(&outputs);
        outputs
    }

    fn accumulate_distinct(&mut self, accumulator: Accumulator, args: Vec<Expr>) -> Vec<Expr> {
        self.distinct = true;
        self.accumulate(accumulator, args)
    }
}

fn is_whole_row(arg: &ast::Expr) -> Result<bool> {
    match arg.kind() {
        ExprKind::Star(star) if !star.target.is_empty() => bail!(
            "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
            "count({arg}) is not allowed. Use count(*), or list the columns."
        ),
        ExprKind::Star(star) => Ok(star.except.is_empty()),
        _ => Ok(false),
    }
}

/// Refuses the clauses of a call that its function does not take.
fn check_clauses(call: &Call, kind: Kind) -> Result<()> {
    let (name, aggregates) = (&*call.name, matches!(kind, Kind::Aggregate(_)));
    let clause = if call.distinct && !aggregates {
        "DISTINCT"
    } else if call.filter.is_some() && !aggregates {
        "FILTER"
    } else if !call.within_group.is_empty() && !registry::takes_order(name) {
        "WITHIN GROUP"
    } else if call.ignore_nulls.is_some() && !registry::takes_ignore_nulls(name) {
        "IGNORE NULLS or RESPECT NULLS"
    } else if call.over.is_some() && !aggregates && !matches!(kind, Kind::Window(_)) {
        bail!("UNSUPPORTED_EXPR_FOR_WINDOW", "`{name}` is neither a window function nor an aggregate.");
    } else if call.distinct && matches!(name, "mode" | "percentile_cont" | "percentile_disc") {
        bail!("INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED", "`{name}` does not take DISTINCT.");
    } else {
        return Ok(());
    };
    bail!("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "The function `{name}` does not support {clause}.")
}
