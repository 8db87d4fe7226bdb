//! Aggregation: the calls that a query's clauses collect, its keys, and expressions over the groups.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sinter_core::{DataType, Error, HashMap, HashSet, Result, bail, with_stack};
use sinter_functions::accumulator::Accumulator;
use sinter_functions::collection::sort_maps;
use sinter_functions::{Attribute, ColumnId, Expr, Kind, cast};

use super::Analyzer;
use super::deferred::{Step, substitute};
use crate::logical::{AggregateCall, Named, Operator, Plan};

/// `grouping_id()` has a bit for each key.
const MOST_KEYS_OF_SETS: usize = 64;

type Signature = (Accumulator, Vec<Expr>, bool, Option<Expr>);

#[derive(Default)]
pub(super) struct Aggregates {
    calls: Vec<AggregateCall>,
    places: HashMap<Signature, usize>,
    outputs: HashSet<ColumnId>,
    /// Stand-ins for calls that cannot be resolved until the keys are.
    groupings: HashMap<ColumnId, GroupingCall>,
}

enum GroupingCall {
    Bit(Expr),
    Id(Vec<Expr>),
}

impl Aggregates {
    pub fn add(
        &mut self,
        accumulator: Accumulator,
        args: Vec<Expr>,
        distinct: bool,
        filter: Option<Expr>,
    ) -> Vec<Expr> {
        let args = if distinct { args.into_iter().map(sort_maps).collect() } else { args };
        let signature = (accumulator, args.clone(), distinct, filter.clone());
        let place = *self.places.entry(signature).or_insert(self.calls.len());
        if place == self.calls.len() {
            self.calls.push(AggregateCall { distinct, filter, ..aggregate_call(accumulator, args) });
            self.outputs.extend(self.calls[place].outputs.iter().map(|output| output.id));
        }
        self.calls[place].outputs.iter().map(Attribute::expr).collect()
    }

    pub fn grouping(&mut self, key: Expr) -> Expr {
        self.stand_in(GroupingCall::Bit(key), DataType::Byte)
    }

    pub fn grouping_id(&mut self, keys: Vec<Expr>) -> Expr {
        self.stand_in(GroupingCall::Id(keys), DataType::Long)
    }

    fn stand_in(&mut self, call: GroupingCall, data_type: DataType) -> Expr {
        let column = Attribute::fresh("grouping", data_type, false);
        self.groupings.insert(column.id, call);
        column.expr()
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.groupings.is_empty()
    }

    pub fn defines(&self, column: ColumnId) -> bool {
        self.outputs.contains(&column) || self.groupings.contains_key(&column)
    }

    pub fn into_calls(self) -> Vec<AggregateCall> {
        self.calls
    }
}

pub(super) fn aggregate_call(accumulator: Accumulator, args: Vec<Expr>) -> AggregateCall {
    let name = match accumulator {
        Accumulator::Count => "count",
        Accumulator::Sum => "sum",
        Accumulator::Min => "min",
        Accumulator::Max => "max",
        _ => "aggregate",
    };
    let output = |(data_type, nullable)| Attribute::fresh(name, data_type, nullable);
    let outputs = accumulator.outputs(&args).into_iter().map(output).collect();
    AggregateCall { accumulator, args, distinct: false, filter: None, outputs }
}

/// An aggregation whose keys are known, and whose calls are still being collected.
pub(super) struct Groups {
    input: Plan,
    pub keys: Vec<Named>,
    places: HashMap<Expr, usize>,
    /// Each set's keys, and the column that tells a row's set.
    sets: Option<(Vec<HashSet<usize>>, Attribute)>,
    /// The columns that were found to be valid over the groups, or what replaces them.
    lifted: HashMap<ColumnId, Expr>,
}

/// Why an expression has no value for a group.
pub(super) enum Unlifted {
    Column(Expr),
    /// A subquery mentions the column.
    Reference(Expr),
    Invalid(Error),
}

impl Groups {
    /// `input` must give every column that `keys` mention. Each of `sets` lists some of `keys`.
    pub fn new(input: Plan, keys: &[Expr], sets: Option<Vec<Vec<Expr>>>) -> Result<Self> {
        let mut groups =
            Self { input, keys: Vec::new(), places: HashMap::default(), sets: None, lifted: HashMap::default() };
        let inputs: HashSet<_> = groups.input.output().iter().map(|column| column.id).collect();
        for key in keys {
            if *groups.places.entry(canonical(key)).or_insert(groups.keys.len()) < groups.keys.len() {
                continue;
            }
            let name = if let Kind::Column(_, name) = key.kind() { name.clone() } else { "key".into() };
            let mut attribute = Attribute::fresh(name, key.data_type().clone(), key.nullable() || sets.is_some());
            let expr = sort_maps(key.clone());
            attribute.id = expr.as_column().filter(|id| sets.is_none() && inputs.contains(id)).unwrap_or(attribute.id);
            groups.keys.push(Named { attribute, expr });
        }
        for (place, key) in groups.keys.iter().enumerate() {
            groups.places.entry(key.expr.clone()).or_insert(place);
        }
        let Some(sets) = sets else { return Ok(groups) };
        if groups.keys.len() > MOST_KEYS_OF_SETS {
            bail!("GROUPING_SIZE_LIMIT_EXCEEDED", "Grouping sets can have at most {MOST_KEYS_OF_SETS} keys.");
        }
        let sets = sets.iter().map(|set| set.iter().filter_map(|key| groups.place(key)).collect()).collect();
        groups.sets = Some((sets, Attribute::fresh("grouping_id", DataType::Long, false)));
        Ok(groups)
    }

    pub fn defines(&self, column: ColumnId) -> bool {
        let set = self.sets.iter().map(|(_, id)| id);
        self.keys.iter().map(|key| &key.attribute).chain(set).any(|own| own.id == column)
    }

    /// What a column that was lifted before became.
    pub fn lifted_column(&self, column: &Expr) -> Expr {
        let key = self.places.get(column).map(|place| self.keys[*place].attribute.expr());
        key.or_else(|| self.lifted.get(&column.as_column()?).cloned()).unwrap_or_else(|| column.clone())
    }

    fn place(&self, expr: &Expr) -> Option<usize> {
        self.places.get(expr).or_else(|| self.places.get(&canonical(expr))).copied()
    }

    /// `expr`, which is over the input's rows and the outputs of `aggregates`, as an expression over the groups.
    pub fn lift(&mut self, analyzer: &mut Analyzer, aggregates: &Aggregates, expr: &Expr) -> Result<Expr, Unlifted> {
        if let Some(place) = self.places.get(expr).filter(|_| self.sets.is_some()) {
            return Ok(self.keys[*place].attribute.expr());
        }
        match self.lift_exactly(analyzer, aggregates, expr) {
            Err(Unlifted::Column(_)) if !self.keys.is_empty() => {
                let mut forms = HashMap::default();
                let respelled = expr.substitute(&mut |part| {
                    let form = canonical_in(part, &mut forms);
                    self.places
                        .get(&form)
                        .map(|place| self.keys[*place].attribute.expr())
                        .or_else(|| self.among_operands(part))
                });
                self.lift_exactly(analyzer, aggregates, &respelled)
            }
            lifted => lifted,
        }
    }

    /// `AND` and `OR` take any number of operands, so a key may be only some of them.
    fn among_operands(&self, expr: &Expr) -> Option<Expr> {
        let is_part = |key: &&Named| {
            key.expr.kind() == expr.kind() && key.expr.args().iter().all(|own| expr.args().contains(own))
        };
        let key = matches!(expr.kind(), Kind::And | Kind::Or).then(|| self.keys.iter().find(is_part))??;
        let others = expr.args().iter().filter(|operand| !key.expr.args().contains(operand)).cloned();
        let rest = expr.with_args([key.attribute.expr()].into_iter().chain(others).collect());
        Some(self.among_operands(&rest).unwrap_or(rest))
    }

    fn lift_exactly(
        &mut self,
        analyzer: &mut Analyzer,
        aggregates: &Aggregates,
        expr: &Expr,
    ) -> Result<Expr, Unlifted> {
        let mut failure = None;
        let lifted = expr.substitute(&mut |part| {
            if part.is_constant() || failure.is_some() {
                return Some(part.clone());
            } else if let Some(place) = self.places.get(part) {
                return Some(self.keys[*place].attribute.expr());
            }
            let column = part.as_column()?;
            if !aggregates.outputs.contains(&column) && !self.lifted.contains_key(&column) {
                match with_stack(|| self.lift_column(analyzer, aggregates, column, part)) {
                    Ok(lifted) => drop(self.lifted.insert(column, lifted)),
                    Err(why) => failure = Some(why),
                }
            }
            self.lifted.get(&column).cloned()
        });
        failure.map_or(Ok(lifted), Err)
    }

    fn lift_column(
        &mut self,
        analyzer: &mut Analyzer,
        aggregates: &Aggregates,
        column: ColumnId,
        expr: &Expr,
    ) -> Result<Expr, Unlifted> {
        if let Some(call) = aggregates.groupings.get(&column) {
            return self.grouping(analyzer, call).map_err(Unlifted::Invalid);
        }
        let Some(Step { operator, mut subquery, mut references }) = analyzer.deferred.take(column) else {
            let is_input = self.input.output().iter().any(|input| input.id == column);
            return if is_input { Err(Unlifted::Column(expr.clone())) } else { Ok(expr.clone()) };
        };
        let mut failure = None;
        let mut lift = |expr: &Expr| {
            self.lift(analyzer, aggregates, expr).unwrap_or_else(|why| {
                failure.get_or_insert(why);
                expr.clone()
            })
        };
        let mut operator = operator.map_exprs(&mut lift);
        let mut changes = HashMap::default();
        for reference in &mut references {
            let lifted = self.lift(analyzer, aggregates, reference).unwrap_or_else(|_| {
                failure.get_or_insert(Unlifted::Reference(reference.clone()));
                reference.clone()
            });
            if lifted != *reference {
                changes.insert(std::mem::replace(reference, lifted.clone()), lifted);
            }
        }
        if !changes.is_empty() {
            subquery = subquery.map(|plan| substitute(&plan, &changes));
        }
        let mut lifted = expr.clone();
        if let Operator::Project(columns) = &mut operator {
            columns[0].attribute.nullable = columns[0].expr.nullable();
            lifted = columns[0].attribute.expr();
        }
        let step = Step { operator, subquery, references };
        self.lifted.extend(step.siblings(column).into_iter().map(|sibling| (sibling.id, sibling.expr())));
        analyzer.deferred.add(step);
        failure.map_or(Ok(lifted), Err)
    }

    fn grouping(&self, analyzer: &Analyzer, call: &GroupingCall) -> Result<Expr> {
        let (_, id) = self.sets.as_ref().ok_or_else(needs_sets)?;
        let id = if self.is_one_group() { Expr::long(0) } else { id.expr() };
        let place = |key: &Expr| self.place(&analyzer.deferred.inlined(key));
        match call {
            GroupingCall::Id(keys) if keys.is_empty() || keys.iter().map(place).eq((0..self.keys.len()).map(Some)) => {
                Ok(id)
            }
            GroupingCall::Id(_) => {
                bail!(
                    "GROUPING_ID_COLUMN_MISMATCH",
                    "The arguments of grouping_id must be the grouping keys, in order."
                )
            }
            GroupingCall::Bit(key) => {
                let Some(place) = place(key) else {
                    bail!("GROUPING_COLUMN_MISMATCH", "The argument of grouping is not one of the grouping keys.");
                };
                let shifted =
                    analyzer.apply("shiftright", vec![id, Expr::int((self.keys.len() - 1 - place) as i32)])?;
                cast::cast(analyzer.context, analyzer.apply("&", vec![shifted, Expr::long(1)])?, &DataType::Byte)
            }
        }
    }

    fn is_one_group(&self) -> bool {
        self.keys.is_empty() && self.sets.as_ref().is_none_or(|(sets, _)| sets.len() == 1)
    }

    pub fn build(self, analyzer: &mut Analyzer, aggregates: Aggregates) -> Result<Plan> {
        let is_one_group = self.is_one_group();
        let Self { input, keys, sets, .. } = self;
        let args = || aggregates.calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        let mut has_alias = false;
        args().for_each(|arg| arg.for_each_column(|column| has_alias |= analyzer.deferred.value(column).is_some()));
        if has_alias {
            let condition = "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT";
            bail!(condition, "An aggregate function cannot take an alias of the select list.");
        }
        let input = analyzer.deferred.place(input, args());
        let aggregate = Operator::Aggregate { keys: Vec::new(), calls: aggregates.calls };
        Ok(match sets.filter(|_| !is_one_group) {
            Some((sets, id)) => expand(input, keys, &sets, id, &aggregate),
            None => input.then(with_keys(aggregate, keys)),
        })
    }
}

pub(super) fn needs_sets() -> Error {
    Error::new("UNSUPPORTED_GROUPING_EXPRESSION", "grouping() and grouping_id() need GROUPING SETS, CUBE or ROLLUP.")
}

fn with_keys(mut aggregate: Operator, keys: Vec<Named>) -> Operator {
    if let Operator::Aggregate { keys: own, .. } = &mut aggregate {
        *own = keys;
    }
    aggregate
}

/// Aggregates a copy of each row for each set, with NULL for the keys that the set lacks.
fn expand(input: Plan, keys: Vec<Named>, sets: &[HashSet<usize>], id: Attribute, aggregate: &Operator) -> Plan {
    let (mut carried, mut copies) = (Vec::new(), HashMap::default());
    let aggregate = aggregate.map_exprs(|arg| {
        arg.substitute(&mut |part| {
            let Kind::Column(column, name) = part.kind() else { return None };
            let place = *copies.entry(*column).or_insert_with(|| {
                carried.push(Named::fresh(name.clone(), part.clone()));
                carried.len() - 1
            });
            Some(carried[place].attribute.expr())
        })
    });
    let computed = |key: &Named| key.expr.as_column().is_none().then(|| Named::fresh("key", key.expr.clone()));
    let computed: Vec<_> = keys.iter().map(computed).collect();
    let mut columns: Vec<_> = keys.iter().map(|key| key.attribute.clone()).chain([id]).collect();
    let has_repeats = sets.iter().map(|set| bits(set, keys.len())).collect::<HashSet<_>>().len() < sets.len();
    columns.extend(has_repeats.then(|| Attribute::fresh("set", DataType::Int, false)));
    let grouped = columns.iter().map(Named::pass).collect();
    columns.extend(carried.iter().map(|column| column.attribute.clone()));
    let projection = |(number, set): (usize, &HashSet<usize>)| {
        let values = keys.iter().zip(&computed).enumerate().map(|(place, (key, computed))| match computed {
            _ if !set.contains(&place) => Expr::null(key.attribute.data_type.clone()),
            Some(computed) => computed.attribute.expr(),
            None => key.expr.clone(),
        });
        let tags = [Expr::long(bits(set, keys.len()))].into_iter().chain(has_repeats.then(|| Expr::int(number as i32)));
        values.chain(tags).chain(carried.iter().map(|column| column.expr.clone())).collect()
    };
    let projections = sets.iter().enumerate().map(projection).collect();
    let computed: Vec<_> = computed.into_iter().flatten().collect();
    let input = if computed.is_empty() { input } else { super::deferred::extend(input, computed) };
    input.then(Operator::Expand { columns, projections }).then(with_keys(aggregate, grouped))
}

/// A one for each key that `set` lacks, the first key highest.
fn bits(set: &HashSet<usize>, keys: usize) -> i64 {
    (0..keys).fold(0, |bits, place| bits << 1 | i64::from(!set.contains(&place)))
}

/// The same for expressions that differ only in the order of a commutative operator's operands. It is only a key to
/// compare by, and cannot be evaluated.
fn canonical(expr: &Expr) -> Expr {
    canonical_in(expr, &mut HashMap::default())
}

fn canonical_in(expr: &Expr, forms: &mut HashMap<Expr, Expr>) -> Expr {
    /// Keeps the time for a long sum linear.
    const MOST_CHAINED: usize = 16;
    let hash = |expr: &Expr| BuildHasherDefault::<DefaultHasher>::default().hash_one(expr);
    if expr.args().is_empty() {
        return expr.clone();
    } else if let Some(form) = forms.get(expr) {
        return form.clone();
    }
    let mut form = expr.map_args(|arg| canonical_in(arg, forms));
    let mut operands = form.args().to_vec();
    match *form.kind() {
        Kind::Compare(op) if hash(&operands[0]) > hash(&operands[1]) => {
            form = Expr::compare(op.swapped(), operands.remove(1), operands.remove(0));
        }
        Kind::And | Kind::Or | Kind::NullSafeEqual => {
            operands.sort_by_cached_key(hash);
            form = form.with_args(operands);
        }
        Kind::Call(ref function) if matches!(function.name(), "+" | "*" | "&" | "|" | "^" | "greatest" | "least") => {
            let is_chained = |operand: &Expr| operand.kind() == form.kind() && operand.args().len() < MOST_CHAINED;
            let chained =
                operands.iter().flat_map(|own| if is_chained(own) { own.args() } else { std::slice::from_ref(own) });
            let mut chained: Vec<_> = chained.cloned().collect();
            chained.sort_by_cached_key(hash);
            form = form.with_args(chained);
        }
        _ => {}
    }
    forms.insert(expr.clone(), form.clone());
    form
}
