//! Requests that make, transform and use frames.

use std::sync::Arc;

use engine::{DataFrame, ExplainMode, JoinKind, SaveMode, Session, host};
use sinter_catalyst::ast::{
    Command, Grouping, GroupingItem, IfExists, Join, JoinConstraint, Lifetime, PlanKind, Select,
};
use sinter_catalyst::parser;
use sinter_core::Result;

use super::cache::LazyCache;
use super::wire::{Reader, malformed};
use super::{Reply, rows};

pub fn source(session: &Session, operation: &str, args: &mut Reader<'_>) -> Result<DataFrame> {
    match operation {
        "sql" => session.sql_with(args.text()?, args.columns()?),
        "sqlNamed" => session
            .sql_with_named(args.text()?, args.list(|pairs| pairs.tuple(|pair| Ok((pair.text()?, pair.column()?))))?),
        "table" => session.table(args.text()?),
        "function" => host::bind(session, PlanKind::TableFunction(args.name()?, args.exprs()?).into()),
        "read" => {
            let mut reader = session.read().format(args.text()?);
            reader = args.options()?.into_iter().fold(reader, |reader, (key, value)| reader.option(key, value));
            reader = args.optional(Reader::text)?.into_iter().fold(reader, |reader, schema| reader.schema(schema));
            reader.load(args.list(Reader::text)?)
        }
        "local" => Ok(host::of_rows(session, rows::table(args.schema()?, args)?)),
        "deferred" => Ok(host::of_table(session, Arc::new(rows::Deferred::new(args.schema()?, args.object()?)))),
        _ => Err(malformed()),
    }
}

pub fn transform(operation: &str, frame: &DataFrame, args: &mut Reader<'_>) -> Result<DataFrame> {
    Ok(match operation {
        "select" => frame.select(args.columns()?),
        "filter" => frame.filter(args.column()?),
        "withColumns" => frame.with_columns(args.list(|pairs| pairs.tuple(|pair| Ok((pair.text()?, pair.column()?))))?),
        "rename" => frame.with_column_renamed(args.text()?, args.text()?),
        "drop" => frame.drop(args.columns()?),
        "toDF" => frame.to_df(args.list(Reader::text)?),
        "alias" => frame.alias(args.text()?),
        "join" => host::then(frame, |left| {
            let (right, kind, lateral) = (args.plan()?, join_kind(args.text()?)?, args.flag()?);
            let constraint = match (args.optional(Reader::expr)?, args.list(Reader::name)?) {
                (Some(condition), _) => JoinConstraint::On(condition),
                (None, names) if names.is_empty() => JoinConstraint::None,
                (None, names) => JoinConstraint::Using(names),
            };
            Ok(PlanKind::Join(Box::new(Join { left, right, kind, constraint, lateral })))
        }),
        "groupBy" => frame.group_by(args.columns()?).agg(args.columns()?),
        "rollup" => frame.rollup(args.columns()?).agg(args.columns()?),
        "cube" => frame.cube(args.columns()?).agg(args.columns()?),
        "pivot" => frame.group_by(args.columns()?).pivot(args.column()?, args.columns()?).agg(args.columns()?),
        "groupingSets" => host::then(frame, |input| {
            let (sets, keys) = (args.list(|sets| sets.exprs().map(GroupingItem::Set))?, args.exprs()?);
            let select = Select::new(input, [keys.clone(), args.exprs()?].concat());
            Ok(Select { grouping: Some(Grouping::By(vec![GroupingItem::SetsOver(keys, sets)])), ..select })
        }),
        "unpivot" => frame.unpivot(args.columns()?, args.columns()?, args.text()?, args.text()?),
        "sort" => {
            host::then(frame, |input| Ok(PlanKind::Sort { input, keys: args.sort_keys()?, global: args.flag()? }))
        }
        "limit" => host::then(frame, |input| Ok(PlanKind::Limit { input, count: args.expr()? })),
        "offset" => host::then(frame, |input| Ok(PlanKind::Offset { input, count: args.expr()? })),
        "distinct" => frame.drop_duplicates(args.list(Reader::text)?),
        "distinctWithinWatermark" => frame.drop_duplicates_within_watermark(args.list(Reader::text)?),
        "watermark" => frame.with_watermark(args.text()?, args.text()?),
        "withState" => super::streaming::with_state(frame, args)?,
        "union" => frame.union(&*args.handle()?),
        "unionByName" => frame.union_by_name(&*args.handle()?, args.flag()?),
        "intersect" => frame.intersect(&*args.handle()?),
        "intersectAll" => frame.intersect_all(&*args.handle()?),
        "except" => frame.except(&*args.handle()?),
        "exceptAll" => frame.except_all(&*args.handle()?),
        "sample" => host::then(frame, |input| {
            let (lower, upper, seed) = (args.float()?, args.float()?, Some(args.int()?));
            Ok(PlanKind::Sample { input, lower, upper, seed })
        }),
        "repartition" => frame.repartition(args.count()?),
        "repartitionBy" => frame.repartition_by(args.count()?, args.columns()?),
        "coalesce" => frame.coalesce(args.count()?),
        "hint" => frame.hint(args.text()?, args.columns()?),
        "deferred" => host::then(frame, |input| {
            Ok(PlanKind::Stored { input, table: Arc::new(rows::Deferred::new(frame.schema()?, args.object()?)) })
        }),
        "checkpoint" => host::of_table(frame.session(), host::cache(frame)?),
        "stored" => host::then(frame, |input| Ok(PlanKind::Stored { input, table: args.handle::<LazyCache>()? })),
        _ => return Err(malformed()),
    })
}

fn join_kind(name: &str) -> Result<JoinKind> {
    Ok(match name.to_lowercase().replace('_', "").as_str() {
        "inner" => JoinKind::Inner,
        "cross" => JoinKind::Cross,
        "left" | "leftouter" => JoinKind::LeftOuter,
        "right" | "rightouter" => JoinKind::RightOuter,
        "outer" | "full" | "fullouter" => JoinKind::FullOuter,
        "semi" | "leftsemi" => JoinKind::LeftSemi,
        "anti" | "leftanti" => JoinKind::LeftAnti,
        _ => sinter_core::bail!(
            "UNSUPPORTED_JOIN_TYPE",
            "There is no join type '{name}', only inner, cross, left, right, full, semi and anti."
        ),
    })
}

pub fn act(session: &Session, operation: &str, frame: &DataFrame, args: &mut Reader<'_>) -> Result<Reply> {
    Ok(match operation {
        "show" => Reply::of(frame.show_string(args.count()?, args.count()?)?),
        "showVertical" => Reply::of(frame.show_vertical_string(args.count()?, args.count()?)?),
        "explain" => Reply::of(frame.explain(match args.text()? {
            "simple" => ExplainMode::Simple,
            "extended" => ExplainMode::Extended,
            "codegen" => ExplainMode::Codegen,
            "cost" => ExplainMode::Cost,
            "formatted" => ExplainMode::Formatted,
            other => sinter_core::bail!(
                "INVALID_PARAMETER_VALUE",
                "There is no explain mode '{other}', only simple, extended, codegen, cost and formatted."
            ),
        })?),
        "isStreaming" => Reply::of(frame.is_streaming()),
        "isLocal" => Reply::of(host::is_local(frame)),
        "discard" => {
            let mut waves = host::Waves::of(frame)?;
            while !waves.advance()?.is_empty() {}
            Reply::Nothing
        }
        "view" => {
            let (name, query, text) = (parser::parse_path(args.text()?)?, host::plan(frame)?, String::new());
            let existing = if args.flag()? { IfExists::Replace } else { IfExists::Fail };
            let lifetime = if args.flag()? { Lifetime::GlobalTemporary } else { Lifetime::Temporary };
            let command = Command::CreateView { name, lifetime, existing, columns: Vec::new(), query, text };
            host::run(session, command).map(drop)?.into()
        }
        "save" => writer(frame, args)?.save(args.text()?)?.into(),
        "insertAll" => Reply::of(crate::batch::insert_all(args.text()?, frame)?),
        "saveAsTable" => writer(frame, args)?.save_as_table(args.text()?)?.into(),
        "insertInto" => writer(frame, args)?.insert_into(args.text()?)?.into(),
        _ => return Err(malformed()),
    })
}

fn writer(frame: &DataFrame, args: &mut Reader<'_>) -> Result<engine::DataFrameWriter> {
    let modes = [SaveMode::Append, SaveMode::Overwrite, SaveMode::ErrorIfExists, SaveMode::Ignore];
    let writer = frame.write().format(args.text()?).mode(*modes.get(args.count()?).ok_or_else(malformed)?);
    let writer = args.options()?.into_iter().fold(writer, |writer, (key, value)| writer.option(key, value));
    Ok(writer.partition_by(args.list(Reader::text)?))
}
