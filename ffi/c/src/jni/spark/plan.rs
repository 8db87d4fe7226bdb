//! Builds a physical plan from the operators that the plugin sends. Spark has optimized them already.

use std::sync::Arc;

use sinter_catalyst::logical::{Bound, JoinKey, JoinKind, Named, Operator, Plan, Query, Side, SortKey};
use sinter_catalyst::{parser, planner};
use sinter_core::table::Table;
use sinter_core::{DataType, Error, HashMap, HashSet, Result, Schema, Settings};
use sinter_functions::coercion::sort_key;
use sinter_functions::registry::{self, Resolver as Kind};
use sinter_functions::{Attribute, Context, Expr};

use super::expression::Resolver;
use super::term::{Direction, Term};
use crate::jni::wire::{Reader, malformed};

/// The share of rows that a filter or a grouping is taken to keep. It only weighs the sides of a join.
const KEPT_SHARE: f64 = 0.5;

/// Gives the source that has a number and a schema.
type Sources<'a> = &'a dyn Fn(usize, Schema) -> Result<Arc<dyn Table>>;

pub struct Planner<'a> {
    contexts: [Context; 2],
    sources: Sources<'a>,
    /// The operators whose rows are counted, children first.
    pub metered: Vec<Plan>,
}

/// A plan, and its columns in Spark's order. One may stand there twice.
struct Relation {
    plan: Plan,
    columns: Vec<Attribute>,
}

impl Relation {
    fn rows(&self) -> f64 {
        self.plan.rows().unwrap_or(1.0)
    }

    /// For an operator that keeps its input's columns, and gives `share` as many rows.
    fn then(self, operator: Operator, share: f64) -> Self {
        let rows = (self.rows() * share).max(1.0);
        Self { plan: planner::with_flat_keys(self.plan.then(operator), rows).with_rows(rows), columns: self.columns }
    }

    fn project(self, exprs: Vec<Expr>) -> Self {
        let own: HashMap<_, _> = self.plan.output().iter().map(|column| (column.id, column)).collect();
        let named = |expr: Expr| {
            expr.as_column()
                .and_then(|id| own.get(&id))
                .map_or_else(|| Named::fresh("value", expr.clone()), |own| Named::pass(own))
        };
        let mut named: Vec<_> = exprs.into_iter().map(named).collect();
        let (columns, mut seen) = (named.iter().map(|column| column.attribute.clone()).collect(), HashSet::default());
        named.retain(|column| seen.insert(column.attribute.id));
        let rows = self.rows();
        Self { plan: self.plan.project(named).with_rows(rows), columns }
    }

    fn exprs(&self) -> impl Iterator<Item = Expr> {
        self.columns.iter().map(Attribute::expr)
    }
}

fn terms(resolver: &mut Resolver<'_>, args: &mut Reader<'_>) -> Result<Vec<Expr>> {
    resolver.all(&args.list(Term::read)?)
}

fn sort_keys(resolver: &mut Resolver<'_>, args: &mut Reader<'_>) -> Result<Vec<SortKey>> {
    args.list(|keys| {
        keys.tuple(|key| {
            let (expr, Direction { descending, nulls_first }) =
                (resolver.expr(&Term::read(key)?)?, Direction::read(key)?);
            Ok(SortKey { expr, descending, nulls_first })
        })
    })
}

fn bound(resolver: &mut Resolver<'_>, args: &mut Reader<'_>) -> Result<Bound> {
    args.tuple(|parts| match parts.text()? {
        "unbounded" => Ok(Bound::Unbounded),
        "peers" => Ok(Bound::Peers),
        "rows" => parts.int().map(Bound::Rows),
        "value" => resolver.expr(&Term::read(parts)?).map(Bound::Value),
        _ => Err(malformed()),
    })
}

fn limit(args: &mut Reader<'_>) -> Result<Option<u64>> {
    args.optional(|limit| limit.count().map(|limit| limit as u64))
}

impl<'a> Planner<'a> {
    pub fn new(settings: &Settings, sources: Sources<'a>) -> Self {
        let context = |ansi| Context {
            settings: Arc::new(Settings { ansi, ..settings.clone() }),
            // Spark's optimizer has replaced the functions that read these two.
            now: 0,
            database: "".into(),
            ignores_seeds: false,
            parse_type: parser::parse_schema,
        };
        Self { contexts: [false, true].map(context), sources, metered: Vec::new() }
    }

    pub fn query(&mut self, args: &mut Reader<'_>) -> Result<Query> {
        let root = self.relation(args)?;
        let (columns, rows) = (root.exprs().map(|column| Named::fresh("output", column)).collect(), root.rows());
        Ok(Query { root: root.plan.project(columns).with_rows(rows), shared: Vec::new(), scalars: Vec::new() })
    }

    fn relation(&mut self, args: &mut Reader<'_>) -> Result<Relation> {
        args.tuple(|args| {
            let name = args.text()?;
            if name == "source" {
                return self.source(args);
            }
            let input = self.relation(args)?;
            match name {
                "join" => {
                    let right = self.relation(args)?;
                    self.join(input, right, args)
                }
                "meter" => {
                    self.metered.push(input.plan.clone());
                    Ok(input)
                }
                _ => self.unary(name, input, args),
            }
        })
    }

    fn source(&self, args: &mut Reader<'_>) -> Result<Relation> {
        let table = (self.sources)(args.count()?, args.schema()?)?;
        let column =
            |field: &sinter_core::Field| Attribute::fresh(Arc::clone(&field.name), field.data_type.clone(), true);
        let (columns, rows): (Vec<_>, _) = (table.schema().iter().map(column).collect(), table.rows().max(1) as f64);
        let scan = Operator::Scan { table, columns: columns.iter().cloned().enumerate().collect() };
        Ok(Relation { plan: Plan::new(scan, Vec::new()).with_rows(rows), columns })
    }

    fn unary(&self, name: &str, input: Relation, args: &mut Reader<'_>) -> Result<Relation> {
        let columns = input.columns.clone();
        let resolver = &mut Resolver::new(&self.contexts, &columns);
        let relation = match name {
            "project" => input.project(terms(resolver, args)?),
            "filter" => input.then(Operator::Filter(resolver.expr(&Term::read(args)?)?), KEPT_SHARE),
            "sort" => input.then(Operator::Sort { keys: sort_keys(resolver, args)?, limit: limit(args)? }, 1.0),
            "limit" => input.then(Operator::Limit { offset: args.count()? as u64, limit: limit(args)? }, 1.0),
            "aggregate" => {
                let keys: Vec<_> = terms(resolver, args)?.into_iter().map(|key| Named::fresh("key", key)).collect();
                let outputs = keys.iter().map(|key| key.attribute.expr()).chain(terms(resolver, args)?).collect();
                let (share, calls) =
                    (if keys.is_empty() { 0.0 } else { KEPT_SHARE }, std::mem::take(&mut resolver.aggregates));
                input.then(Operator::Aggregate { keys, calls }, share).project(outputs)
            }
            "window" => {
                let (partition, order, limit) = (terms(resolver, args)?, sort_keys(resolver, args)?, limit(args)?);
                let added = args.list(|functions| {
                    functions.tuple(|function| {
                        resolver.frame = Some([bound(resolver, function)?, bound(resolver, function)?]);
                        resolver.expr(&Term::read(function)?)
                    })
                })?;
                let (outputs, calls) = (input.exprs().chain(added).collect(), std::mem::take(&mut resolver.windows));
                input.then(Operator::Window { partition, order, calls, limit }, 1.0).project(outputs)
            }
            "expand" => {
                let projections = args.list(|projection| terms(resolver, projection))?;
                let column = |value: &Expr| {
                    Attribute::fresh("value", sinter_functions::collection::all_nullable(value.data_type()), true)
                };
                let (columns, share): (Vec<_>, _) =
                    (projections.first().ok_or_else(malformed)?.iter().map(column).collect(), projections.len() as f64);
                Relation { columns: columns.clone(), ..input.then(Operator::Expand { columns, projections }, share) }
            }
            "generate" => {
                let Term::Call { name, ansi, args: values } = Term::read(args)? else { return Err(malformed()) };
                let Some(Kind::Generator(resolve)) = registry::lookup(&name).map(|(_, definition)| definition.resolver)
                else {
                    return Err(Error::unsupported(format_args!("the generator `{name}`")));
                };
                let (generator, outer) = (resolve(resolver.call(&name, ansi, &values)?)?, args.flag()?);
                let [position, element] =
                    [generator.position, generator.element].map(|column| Attribute { nullable: true, ..column });
                let nullable = |output: Expr| {
                    let own = |id| [&position, &element].into_iter().find(|column| column.id == id);
                    output.substitute(&mut |part| part.as_column().and_then(own).map(Attribute::expr))
                };
                let outputs =
                    input.exprs().chain(generator.outputs.into_iter().map(|(_, output)| nullable(output))).collect();
                input
                    .then(Operator::Generate { array: generator.array, position, element, outer }, 1.0)
                    .project(outputs)
            }
            _ => return Err(malformed()),
        };
        let is_complete = resolver.aggregates.is_empty() && resolver.windows.is_empty();
        if is_complete { Ok(relation) } else { Err(Error::unsupported(format_args!("an aggregate in `{name}`"))) }
    }

    fn join(&self, left: Relation, right: Relation, args: &mut Reader<'_>) -> Result<Relation> {
        let kind = match args.text()? {
            "inner" => JoinKind::Inner,
            "left" => JoinKind::Left,
            "right" => JoinKind::Right,
            "full" => JoinKind::Full,
            "semi" => JoinKind::Semi,
            "anti" => JoinKind::Anti,
            "exists" => JoinKind::Mark { column: Attribute::fresh("exists", DataType::Boolean, false), test: None },
            "single" => JoinKind::Single,
            _ => return Err(malformed()),
        };
        let builds_left =
            args.optional(Reader::flag)?.unwrap_or(left.rows() < right.rows() && kind != JoinKind::Single);
        let flat = |key: Expr| if key.data_type().is_nested() { sort_key(key) } else { key };
        let left_keys = terms(&mut Resolver::new(&self.contexts, &left.columns), args)?;
        let right_keys = terms(&mut Resolver::new(&self.contexts, &right.columns), args)?;
        let key = |(left, right)| JoinKey { left: flat(left), right: flat(right), nulls_equal: false };
        let both = [&left.columns[..], &right.columns].concat();
        let residual = Expr::and(terms(&mut Resolver::new(&self.contexts, &both), args)?);
        let shown = match &kind {
            JoinKind::Semi | JoinKind::Anti => left.columns.clone(),
            JoinKind::Mark { column, .. } => [&left.columns[..], std::slice::from_ref(column)].concat(),
            _ => both,
        };
        let rows = if shown.len() > left.columns.len() { left.rows().max(right.rows()) } else { left.rows() };
        let (kind, builds_left, keys, inputs) = match kind {
            JoinKind::Right => {
                (JoinKind::Left, !builds_left, right_keys.into_iter().zip(left_keys), [right.plan, left.plan])
            }
            kind => (kind, builds_left, left_keys.into_iter().zip(right_keys), [left.plan, right.plan]),
        };
        let build = if builds_left { Side::Left } else { Side::Right };
        let plan =
            Plan::new(Operator::HashJoin { kind, build, keys: keys.map(key).collect(), residual }, inputs.into())
                .with_rows(rows);
        // An outer join has made some of them nullable.
        let joined: HashMap<_, _> = plan.output().iter().map(|column| (column.id, column)).collect();
        Ok(Relation { columns: shown.iter().map(|column| joined[&column.id].clone()).collect(), plan })
    }
}
