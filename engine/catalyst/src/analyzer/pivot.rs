//! `PIVOT` and `UNPIVOT`.

use std::rc::Rc;

use sinter_core::{DataType, HashMap, HashSet, Result, Scalar, bail, error};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::{Attribute, Expr, cast, coercion, evaluate};

use super::Analyzer;
use super::expression::Clause;
use super::grouping::{Aggregates, aggregate_call};
use super::scope::{Column, Relation, Scope};
use crate::ast::print::SqlType;
use crate::ast::{self, ExprKind, Name, Pivot, Unpivot};
use crate::logical::{AggregateCall, Named, Operator};

impl Analyzer<'_> {
    pub(super) fn pivot(&mut self, pivot: &Pivot) -> Result<Relation> {
        let input = self.relation(&pivot.input)?;
        let mut resolver = self.resolver(&input.scope, Clause::Other("PIVOT"));
        let column = resolver.expr(&pivot.column)?;
        let written = pivot.group_by.iter().flatten().map(|key| resolver.named(key)).collect::<Result<Vec<_>>>()?;
        if !column.data_type().is_orderable() {
            bail!(
                "INCOMPARABLE_PIVOT_COLUMN",
                "The values of the pivot column \"{}\" cannot be compared.",
                pivot.column
            );
        }
        resolver.clause = Clause::Select;
        let measures = pivot.aggregates.iter().map(|source| resolver.named(source)).collect::<Result<Vec<_>>>()?;
        let aggregates = resolver.aggregates;
        check_measures(&measures, &aggregates)?;
        let calls = aggregates.into_calls();
        let args = || calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        let mut keys: Vec<_> = written.into_iter().map(|(value, name)| Named::fresh(name, value)).collect();
        if pivot.group_by.is_none() {
            keys = unused(&input.scope, args().chain([&column])).map(|column| Named::pass(&column.attribute)).collect();
        }
        let plan = self.deferred.place(input.plan, args());
        let mut outputs: Vec<_> = keys.iter().map(|key| Named::pass(&key.attribute)).collect();
        // Where all measures are numbers, Spark gives NULL for a cell without rows, even for a count.
        let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == DataType::Boolean;
        let null_if_empty = measures.iter().all(|(value, _)| is_number(value.data_type()));
        let mut all_calls = Vec::new();
        for source in &pivot.values {
            let (value, label) = self.pivot_value(&input.scope, source, column.data_type())?;
            let test = self.apply("<=>", vec![column.clone(), value])?;
            let mut renamed = HashMap::default();
            for call in &calls {
                let filter = Some(Expr::and([test.clone()].into_iter().chain(call.filter.clone())));
                let own = AggregateCall {
                    distinct: call.distinct,
                    filter,
                    ..aggregate_call(call.accumulator, call.args.clone())
                };
                renamed.extend(call.outputs.iter().zip(&own.outputs).map(|(old, new)| (old.id, new.expr())));
                all_calls.push(own);
            }
            let rows = AggregateCall { filter: Some(test), ..aggregate_call(Accumulator::Count, Vec::new()) };
            let is_empty = self.apply("=", vec![rows.outputs[0].expr(), Expr::long(0)])?;
            all_calls.push(rows);
            for (measure, name) in &measures {
                let mut cell = measure.substitute(&mut |part| renamed.get(&part.as_column()?).cloned());
                if null_if_empty {
                    cell = Expr::case([(is_empty.clone(), Expr::null(cell.data_type().clone()))], cell);
                }
                outputs.push(Named::fresh(
                    if measures.len() == 1 { label.clone() } else { format!("{label}_{name}") },
                    cell,
                ));
            }
        }
        let plan = plan.then(Operator::Aggregate { keys, calls: all_calls });
        let plan = self.deferred.place(plan, outputs.iter().map(|output| &output.expr));
        let column =
            |output: &Named| input.scope.by_id(output.attribute.id).cloned().unwrap_or(output.attribute.clone().into());
        let scope = outputs.iter().map(column).collect();
        Ok(Relation::new(plan.project(outputs), scope))
    }

    /// The value in the pivot column's type, and its label.
    fn pivot_value(&mut self, scope: &Rc<Scope>, source: &ast::Expr, to: &DataType) -> Result<(Expr, String)> {
        let value = self.resolver(scope, Clause::Other("PIVOT")).expr(source)?;
        if !value.is_constant() {
            bail!("NON_LITERAL_PIVOT_VALUES", "The pivot value \"{source}\" is not a constant.");
        }
        let typed = cast::cast(self.context, value.clone(), to).map_err(|_| {
            error!("PIVOT_VALUE_DATA_TYPE_MISMATCH", "The pivot value \"{source}\" is not of type \"{}\".", SqlType(to))
        })?;
        let label = match (source.kind(), evaluate(&cast::cast(self.context, value, &DataType::String)?)?) {
            (ExprKind::Alias(_, names), _) => names[0].to_string(),
            (_, Scalar::Bytes(text)) => String::from_utf8_lossy(&text).into_owned(),
            _ => "null".into(),
        };
        Ok((typed, label))
    }

    pub(super) fn unpivot(&mut self, unpivot: &Unpivot) -> Result<Relation> {
        let Relation { plan, scope } = self.relation(&unpivot.input)?;
        let mut resolver = self.resolver(&scope, Clause::Other("UNPIVOT"));
        let mut named =
            |sources: &[ast::Expr]| sources.iter().map(|source| resolver.named(source)).collect::<Result<Vec<_>>>();
        let mut ids = named(unpivot.ids.as_deref().unwrap_or_default())?;
        let mut groups: Vec<(Name, Vec<Expr>)> = Vec::new();
        for (sources, label) in &unpivot.groups {
            let (values, names): (Vec<_>, Vec<_>) = named(sources)?.into_iter().unzip();
            groups.push((label.clone().unwrap_or_else(|| names.join("_").into()), values));
        }
        if unpivot.ids.is_none() {
            let kept = unused(&scope, groups.iter().flat_map(|(_, values)| values));
            ids = kept.map(|column| (column.attribute.expr(), column.attribute.name.clone())).collect();
        } else if groups.is_empty() {
            let rest = unused(&scope, ids.iter().map(|(value, _)| value));
            groups = rest.map(|column| (column.attribute.name.clone(), vec![column.attribute.expr()])).collect();
        }
        let width = unpivot.value_columns.len();
        if groups.is_empty() {
            bail!("UNPIVOT_REQUIRES_VALUE_COLUMNS", "UNPIVOT needs at least one column of values.");
        } else if groups.iter().any(|(_, values)| values.len() != width) {
            bail!("UNPIVOT_VALUE_SIZE_MISMATCH", "Each group of UNPIVOT must have {width} columns.");
        }
        let mut columns: Vec<_> =
            ids.iter().map(|(id, name)| Named::fresh(name.clone(), id.clone()).attribute).collect();
        columns.push(Attribute::fresh(unpivot.name_column.clone(), DataType::String, false));
        for (place, name) in unpivot.value_columns.iter().enumerate() {
            let mut values = groups.iter().map(|(_, values)| &values[place]);
            let nullable = values.clone().any(Expr::nullable);
            let widen = |common, value: &Expr| coercion::wider_without_strings(&common, value.data_type(), self.ansi());
            let Some(common) = values.try_fold(DataType::Null, widen) else {
                bail!("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "The columns that go into `{name}` have no type in common.");
            };
            columns.push(Attribute::fresh(name.clone(), common, nullable));
        }
        let value_columns = &columns[ids.len() + 1..];
        let projection = |(label, values): (Name, Vec<Expr>)| {
            let values =
                values.into_iter().zip(value_columns).map(|(value, column)| self.coerce(value, &column.data_type));
            ids.iter().map(|(id, _)| id.clone()).chain([Expr::string(&label)]).map(Ok).chain(values).collect()
        };
        let projections = groups.into_iter().map(projection).collect::<Result<_>>()?;
        let has_value = Expr::or(value_columns.iter().map(|column| column.expr().is_not_null()));
        let mut visible: Vec<Column> = columns.iter().cloned().map(Column::from).collect();
        for (column, (id, _)) in visible.iter_mut().zip(&ids) {
            column.qualifier = id.as_column().and_then(|id| scope.by_id(id)?.qualifier.clone());
        }
        let plan = plan.then(Operator::Expand { columns, projections });
        Ok(Relation::new(
            if unpivot.include_nulls { plan } else { plan.filter(has_value) },
            visible.into_iter().collect(),
        ))
    }
}

fn check_measures(measures: &[(Expr, Name)], aggregates: &Aggregates) -> Result<()> {
    for (measure, name) in measures {
        let mut is_aggregated = true;
        measure.for_each_column(|column| is_aggregated &= aggregates.defines(column));
        if !is_aggregated {
            bail!("_LEGACY_ERROR_TEMP_1006", "PIVOT needs an aggregate, but `{name}` has a column outside of one.");
        }
    }
    Ok(())
}

/// The columns that none of `exprs` mentions, once each.
fn unused<'s, 'e>(scope: &'s Scope, exprs: impl Iterator<Item = &'e Expr>) -> std::vec::IntoIter<&'s Column> {
    let mut used = HashSet::default();
    exprs.for_each(|expr| expr.for_each_column(|column| used.extend([column])));
    scope.columns().iter().filter(|column| used.insert(column.attribute.id)).collect::<Vec<_>>().into_iter()
}
