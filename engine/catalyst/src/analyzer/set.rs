//! `UNION`, `INTERSECT`, `EXCEPT` and `DISTINCT`.

use sinter_core::{DataType, HashSet, Result, bail, error};
use sinter_functions::accumulator::{Accumulator, WindowFunction};
use sinter_functions::{Attribute, Expr, coercion, collection};

use super::Analyzer;
use super::grouping::aggregate_call;
use super::scope::{Column, Relation, Scope};
use super::star::{fields_of, null_if_null};
use super::window::window_call;
use crate::ast::print::SqlType;
use crate::ast::{self, Name, PlanKind, SetOperator};
use crate::logical::{Bound, JoinKind, Named, Operator, Plan};

/// A union that may take more inputs.
struct Union {
    inputs: Vec<Plan>,
    types: Vec<DataType>,
    distinct: bool,
}

impl Union {
    fn of(plan: Plan) -> Self {
        Self { types: types_of(&plan), inputs: vec![plan], distinct: false }
    }

    fn into_plan(mut self) -> Result<Plan> {
        if self.inputs.len() == 1 {
            return Ok(self.inputs.remove(0));
        }
        let column = |(place, data_type): (usize, DataType)| {
            let nullable = self.inputs.iter().any(|input| input.output()[place].nullable);
            Attribute::fresh(self.inputs[0].output()[place].name.clone(), data_type, nullable)
        };
        let columns = self.types.into_iter().enumerate().map(column).collect();
        let plan = Plan::new(Operator::Union { columns }, self.inputs);
        if self.distinct { distinct_rows(plan) } else { Ok(plan) }
    }
}

impl Analyzer<'_> {
    /// Types widen a pair at a time, as in Spark, but a chain of unions becomes one operator where they allow it.
    pub(super) fn set_operation(&mut self, plan: &ast::Plan) -> Result<Relation> {
        let (mut first, mut chain) = (plan, Vec::new());
        while let PlanKind::SetOperation { operator, all, left, right } = first.kind() {
            if first.is_shared() && !chain.is_empty() {
                break;
            }
            chain.push((*operator, *all, right, first.span()));
            first = left;
        }
        let first = self.relation(first)?;
        let mut union = Union::of(first.clone().into_plan());
        for (operator, all, right, span) in chain.into_iter().rev() {
            let right = self.relation(right)?.into_plan();
            union = self.combine(union, operator, all, right).map_err(|error| error.at(span))?;
        }
        let plan = union.into_plan()?;
        self.inherit_lengths(plan.output(), first.scope.attributes());
        Ok(Relation::named_like(plan, &first.scope))
    }

    pub(super) fn union(&self, left: Plan, right: Plan, all: bool) -> Result<Plan> {
        self.combine(Union::of(left), SetOperator::Union, all, right)?.into_plan()
    }

    fn combine(&self, mut left: Union, operator: SetOperator, all: bool, right: Plan) -> Result<Union> {
        let types = self.widen(&left.types, &right, operator)?;
        let right = self.cast_columns(right, &types)?;
        if operator != SetOperator::Union || types != left.types || (left.distinct && all) {
            left = Union::of(self.cast_columns(left.into_plan()?, &types)?);
        }
        if operator == SetOperator::Union {
            left.inputs.push(right);
            return Ok(Union { distinct: !all, ..left });
        }
        let left = left.into_plan()?;
        require_comparable(left.output())?;
        let kept = left.output().iter().map(Named::pass).collect();
        // With ALL, the nth copy of a row on one side pairs with the nth on the other.
        let sides = [left, right].map(|side| if all { number_copies(side) } else { side });
        let pairs = sides[0].output().iter().zip(sides[1].output());
        let tests = pairs.map(|(left, right)| self.apply("<=>", vec![left.expr(), right.expr()]));
        let condition = Expr::and(tests.collect::<Result<Vec<_>>>()?);
        let kind = if operator == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };
        let plan = Plan::new(Operator::Join { kind, condition, dependent: false }, sides.into());
        Ok(Union::of(if all { plan.project(kept) } else { distinct_rows(plan)? }))
    }

    pub(super) fn widen(&self, left: &[DataType], right: &Plan, operator: SetOperator) -> Result<Vec<DataType>> {
        let name = || format!("{operator:?}").to_uppercase();
        let (wanted, found) = (left.len(), right.output().len());
        if wanted != found {
            bail!("NUM_COLUMNS_MISMATCH", "The inputs of {} have {wanted} and {found} columns.", name());
        }
        let wider = |(place, (own, other)): (usize, (&DataType, &Attribute))| {
            let other = &other.data_type;
            let by_position = || coercion::same_structure(own, other).then(|| collection::all_nullable(own));
            coercion::wider_type(own, other, self.ansi()).or_else(by_position).ok_or_else(|| {
                let (place, own, other) = (place + 1, SqlType(own), SqlType(other));
                error!("INCOMPATIBLE_COLUMN_TYPE", "Column {place} of {} is both \"{own}\" and \"{other}\".", name())
            })
        };
        left.iter().zip(right.output()).enumerate().map(wider).collect()
    }

    pub(super) fn cast_columns(&self, plan: Plan, types: &[DataType]) -> Result<Plan> {
        if plan.output().iter().map(|column| &column.data_type).eq(types) {
            return Ok(plan);
        }
        let cast = |(column, data_type): (&Attribute, &DataType)| match column.data_type == *data_type {
            true => Ok(Named::pass(column)),
            false => Ok(Named::fresh(column.name.clone(), self.coerce(column.expr(), data_type)?)),
        };
        let columns = plan.output().iter().zip(types).map(cast).collect::<Result<_>>()?;
        Ok(plan.project(columns))
    }

    pub(super) fn union_by_name(
        &mut self,
        left: &ast::Plan,
        right: &ast::Plan,
        allow_missing: bool,
    ) -> Result<Relation> {
        let sides = [self.relation(left)?.into_plan(), self.relation(right)?.into_plan()];
        let fields =
            sides.each_ref().map(|side| side.output().iter().map(|own| (own.name.clone(), own.expr())).collect());
        let aligned = self.align(fields, allow_missing)?;
        let [left, right] = [0, 1].map(|side| {
            let columns = aligned[side].iter().map(|(name, value)| Named::fresh(name.clone(), value.clone()));
            sides[side].clone().project(columns.collect())
        });
        Ok(self.union(left, right, true)?.into())
    }

    /// Puts the right side's fields in the order of the left's, in nested structs too.
    fn align(&self, [left, right]: [Vec<(Name, Expr)>; 2], allow_missing: bool) -> Result<[Vec<(Name, Expr)>; 2]> {
        let key = |name: &Name| self.case.fold(name);
        for side in [&left, &right] {
            let mut seen = HashSet::default();
            if let Some((name, _)) = side.iter().find(|(name, _)| !seen.insert(key(name))) {
                bail!("COLUMN_ALREADY_EXISTS", "A union by name has two columns named `{name}` on one side.");
            }
        }
        let mut unmatched: sinter_core::HashMap<_, _> = right.iter().map(|(name, value)| (key(name), value)).collect();
        let mut aligned = [Vec::new(), Vec::new()];
        for (name, own) in left {
            let other = match unmatched.remove(&key(&name)) {
                Some(other) => other.clone(),
                None if allow_missing => Expr::null(own.data_type().clone()),
                None => bail!("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", "The right side has no column `{name}`."),
            };
            let mut pair = [own, other];
            if let [Some(own), Some(other)] = pair.each_ref().map(fields_of) {
                let mut fields = self.align([own, other], allow_missing)?.into_iter();
                pair = pair.map(|base| null_if_null(base, collection::make_struct(fields.next().unwrap_or_default())));
            }
            aligned.iter_mut().zip(pair).for_each(|(side, value)| side.push((name.clone(), value)));
        }
        for (name, value) in right.iter().filter(|(name, _)| unmatched.contains_key(&key(name))) {
            aligned[0].extend(allow_missing.then(|| (name.clone(), Expr::null(value.data_type().clone()))));
            aligned[1].push((name.clone(), value.clone()));
        }
        Ok(aligned)
    }

    /// One row for each value of the columns named in `on`, or of all.
    pub(super) fn distinct(&self, input: Relation, on: &[Name]) -> Result<Relation> {
        let mut columns = input.scope.columns().to_vec();
        let mut key_ids: HashSet<_> = input.scope.attributes().map(|own| own.id).filter(|_| on.is_empty()).collect();
        for name in on {
            if input.scope.named(name, self.case).map(|column| key_ids.insert(column.attribute.id)).count() == 0 {
                bail!("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", "There is no column `{name}` to find duplicates by.");
            }
        }
        let (mut keys, mut calls, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        for Column { attribute, .. } in &mut columns {
            if !key_ids.contains(&attribute.id) {
                calls.push(aggregate_call(Accumulator::First { ignore_nulls: false }, vec![attribute.expr()]));
                *attribute = Attribute { name: attribute.name.clone(), ..calls[calls.len() - 1].outputs[0].clone() };
            } else if seen.insert(attribute.id) {
                require_comparable(std::slice::from_ref(attribute))?;
                keys.push(Named::pass(attribute));
            }
        }
        Ok(Relation::new(group(input.plan, keys, calls), Scope::new(columns, Vec::new())))
    }
}

/// Gives no row for no input, even without keys.
fn group(plan: Plan, keys: Vec<Named>, calls: Vec<crate::logical::AggregateCall>) -> Plan {
    if keys.is_empty() && calls.is_empty() {
        return plan.project(Vec::new()).then(Operator::Limit { offset: 0, limit: Some(1) });
    }
    plan.then(Operator::Aggregate { keys, calls })
}

fn distinct_rows(plan: Plan) -> Result<Plan> {
    require_comparable(plan.output())?;
    let keys = plan.output().iter().map(Named::pass).collect();
    Ok(group(plan, keys, Vec::new()))
}

fn number_copies(plan: Plan) -> Plan {
    let calls = vec![window_call(WindowFunction::RowNumber, Vec::new(), &Bound::Unbounded, &Bound::Rows(0))];
    let partition = plan.output().iter().map(Attribute::expr).collect();
    plan.then(Operator::Window { partition, order: Vec::new(), calls, limit: None })
}

fn require_comparable(columns: &[Attribute]) -> Result<()> {
    if let Some(column) = columns.iter().find(|column| column.data_type.any(&|part| matches!(part, DataType::Map(..))))
    {
        let condition = "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE";
        bail!(condition, "Rows cannot be compared, because the column `{}` holds a map.", column.name);
    }
    Ok(())
}

pub(super) fn types_of(plan: &Plan) -> Vec<DataType> {
    plan.output().iter().map(|column| column.data_type.clone()).collect()
}
