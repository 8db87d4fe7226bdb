//! Walking, rebuilding and copying plans.

use sinter_core::{DataType, HashMap, HashSet, Repr, with_stack};
use sinter_functions::{Attribute, ColumnId, Comparison, Expr, Kind};

use crate::logical::{JoinKind, Named, Operator, Plan, Query};

pub(crate) type Columns = HashSet<ColumnId>;
pub(crate) type Replacements = HashMap<ColumnId, Expr>;

/// No rule makes a larger expression by inlining, or searches one whose shared nodes it would visit again and again.
pub(crate) const LARGE_EXPR: usize = 1000;

/// Whether a join can search for values of the type by their order.
pub(crate) fn is_bounded(data_type: &DataType) -> bool {
    data_type.repr() != Repr::Bytes || matches!(data_type, DataType::String | DataType::Binary)
}

impl Query {
    /// Rewrites each tree, after the shared plans that it reads, and keeps the positions of its columns.
    pub(crate) fn map_plans(mut self, mut rewrite: impl FnMut(&Plan, &[Plan]) -> Plan) -> Query {
        for index in 0..self.shared.len() {
            let plan = &self.shared[index];
            self.shared[index] = rewrite(plan, &self.shared).select(plan.output());
        }
        for plan in self.scalars.iter_mut().chain([&mut self.root]) {
            *plan = rewrite(plan, &self.shared).select(plan.output());
        }
        self
    }

    pub(crate) fn for_each_node(&self, mut visit: impl FnMut(&Plan)) {
        self.shared.iter().chain(&self.scalars).chain([&self.root]).for_each(|plan| plan.for_each_node(&mut visit));
    }

    pub(crate) fn any_operator(&self, test: impl Fn(&Operator) -> bool) -> bool {
        let mut found = false;
        self.for_each_node(|plan| found |= test(plan.operator()));
        found
    }
}

impl Plan {
    pub(crate) fn join(self, kind: JoinKind, right: Plan, condition: Expr) -> Plan {
        Plan::new(Operator::Join { kind, condition, dependent: false }, vec![self, right])
    }

    pub(crate) fn empty(columns: &[Attribute]) -> Plan {
        Plan::new(Operator::Values { columns: columns.to_vec(), rows: [].into() }, Vec::new())
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.operator(), Operator::Values { rows, .. } if rows.is_empty())
    }

    pub(crate) fn right(&self) -> &Plan {
        &self.inputs()[1]
    }

    pub(crate) fn ids(&self) -> Columns {
        self.output().iter().map(|column| column.id).collect()
    }

    pub(crate) fn position(&self, id: ColumnId) -> Option<usize> {
        self.output().iter().position(|column| column.id == id)
    }

    /// A comparison of flat values by order, of which one side mentions only this plan's columns and the other
    /// only others. That side comes first.
    pub fn split_inequality<'a>(&self, term: &'a Expr) -> Option<(&'a Expr, Comparison, &'a Expr)> {
        let (Kind::Compare(op), [a, b]) = (term.kind(), term.args()) else { return None };
        let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
        if is_equality || !is_bounded(a.data_type()) || !a.has_columns() || !b.has_columns() {
            return None;
        }
        let ids = self.ids();
        [(a, *op, b), (b, op.swapped(), a)]
            .into_iter()
            .find(|(own, _, other)| is_within(own, &ids) && !mentions(other, &ids))
    }

    /// Exactly these of its columns, in this order.
    pub(crate) fn select(self, columns: &[Attribute]) -> Plan {
        if self.output().iter().map(|column| column.id).eq(columns.iter().map(|column| column.id)) {
            return self;
        }
        self.project(columns.iter().map(Named::pass).collect())
    }

    /// All of its columns, and these.
    pub(crate) fn extend(self, added: impl IntoIterator<Item = Named>) -> Plan {
        let added: Vec<Named> = added.into_iter().collect();
        match self.operator() {
            _ if added.is_empty() => self,
            Operator::Project(columns) if !added.iter().any(|column| column.expr.has_columns()) => {
                self.input().clone().project([&columns[..], &added].concat())
            }
            _ => {
                let columns = self.output().iter().map(Named::pass).chain(added).collect();
                self.project(columns)
            }
        }
    }

    /// The same node if no input changes. An input that is read by position keeps its columns' order.
    pub(crate) fn map_inputs(&self, mut map: impl FnMut(&Plan) -> Plan) -> Plan {
        let is_positional = self.operator().reads_by_position();
        let inputs = self.inputs().iter().map(|input| {
            let new = with_stack(|| map(input));
            if is_positional { new.select(input.output()) } else { new }
        });
        self.over(inputs.collect())
    }

    /// This node's operator over `inputs`: the node itself if they are its own. It keeps its estimate.
    pub(crate) fn over(&self, inputs: Vec<Plan>) -> Plan {
        let is_same = inputs.iter().map(Plan::identity).eq(self.inputs().iter().map(Plan::identity));
        if is_same { self.clone() } else { self.with_inputs(inputs).with_rows_of(self) }
    }

    /// Takes the estimate of `other`, unless it has one.
    pub(crate) fn with_rows_of(self, other: &Plan) -> Plan {
        match (self.rows(), other.rows()) {
            (None, Some(rows)) => self.with_rows(rows),
            _ => self,
        }
    }

    /// The same node if no expression changes.
    pub(crate) fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Plan {
        let (mut mapped, mut changed) = (Vec::new(), false);
        self.operator().for_each_expr(|expr| {
            let new = map(expr);
            changed |= !new.is_same_node(expr);
            mapped.push(new);
        });
        if !changed {
            return self.clone();
        }
        let mut mapped = mapped.into_iter();
        let operator = self.operator().map_exprs(|expr| mapped.next().unwrap_or_else(|| expr.clone()));
        Plan::new(operator, self.inputs().to_vec())
    }

    /// Applies `rule` once to each node, inputs first.
    pub(crate) fn transform_up(&self, rule: &mut dyn FnMut(&Plan) -> Option<Plan>) -> Plan {
        let plan = self.map_inputs(|input| input.transform_up(rule));
        rule(&plan).unwrap_or(plan)
    }

    /// Parents first.
    pub(crate) fn for_each_node<'a>(&'a self, mut visit: impl FnMut(&'a Plan)) {
        let mut pending = vec![self];
        while let Some(plan) = pending.pop() {
            visit(plan);
            pending.extend(plan.inputs().iter().rev());
        }
    }

    pub(crate) fn is_deterministic(&self) -> bool {
        let mut is_deterministic = true;
        self.for_each_node(|plan| is_deterministic &= plan.operator().is_deterministic());
        is_deterministic
    }

    /// Whether it can run apart: it mentions no outer column, and no recursion but its own.
    pub(crate) fn is_closed(&self) -> bool {
        let (mut mentioned, mut defined) = (Vec::new(), Columns::default());
        self.for_each_node(|plan| {
            plan.operator().for_each_column(|id| mentioned.push(id));
            defined.extend(plan.output().iter().map(|column| column.id));
            match plan.operator() {
                Operator::Previous { id, .. } => mentioned.push(*id),
                Operator::Recursive { id, .. } => defined.extend([*id]),
                _ => {}
            }
        });
        mentioned.iter().all(|id| defined.contains(id))
    }

    /// The same plan, with new ids for all that it defines.
    pub(crate) fn copy(&self) -> Plan {
        self.copy_with(&mut HashMap::default())
    }

    fn copy_with(&self, ids: &mut HashMap<ColumnId, ColumnId>) -> Plan {
        let inputs = self.inputs().iter().map(|input| with_stack(|| input.copy_with(ids))).collect();
        let mut operator = self.operator().map_exprs(|expr| {
            replace_columns(expr, |id, column| ids.get(&id).map(|id| Attribute { id: *id, ..attribute(column) }.expr()))
        });
        operator.for_each_id_mut(|id| *id = *ids.entry(*id).or_insert_with(ColumnId::fresh));
        Plan::new(operator, inputs)
    }
}

impl Operator {
    /// Whether it scans a table that has to be read and decoded, as one without a sample does.
    pub(crate) fn scans_files(&self) -> bool {
        let Self::Scan { table, columns } = self else { return false };
        columns.first().is_some_and(|(position, _)| table.statistics(*position).sample.is_empty())
    }

    pub(crate) fn reads_by_position(&self) -> bool {
        matches!(self, Self::Union { .. } | Self::Recursive { .. })
    }

    pub(crate) fn is_deterministic(&self) -> bool {
        let mut is_deterministic = true;
        self.for_each_expr(|expr| is_deterministic &= expr.is_deterministic());
        is_deterministic
    }

    pub(crate) fn can_fail(&self) -> bool {
        let mut can_fail = false;
        self.for_each_expr(|expr| can_fail |= expr.can_fail());
        can_fail
    }

    pub(crate) fn for_each_column(&self, mut visit: impl FnMut(ColumnId)) {
        self.for_each_expr(|expr| expr.for_each_column(&mut visit));
    }

    pub(crate) fn mentions(&self, columns: &Columns) -> bool {
        let mut found = false;
        self.for_each_column(|id| found |= columns.contains(&id));
        found
    }

    /// Visits the ids that the operator holds outside its expressions.
    pub(crate) fn for_each_id_mut(&mut self, mut visit: impl FnMut(&mut ColumnId)) {
        if let Self::Recursive { id, .. } | Self::Previous { id, .. } = self {
            visit(id);
        }
        let mut visit = |column: &mut Attribute| visit(&mut column.id);
        match self {
            Self::Scan { columns, .. } | Self::Shared { columns, .. } | Self::Previous { columns, .. } => {
                columns.iter_mut().for_each(|(_, column)| visit(column))
            }
            Self::Values { columns, .. }
            | Self::Expand { columns, .. }
            | Self::Union { columns }
            | Self::Recursive { columns, .. } => columns.iter_mut().for_each(visit),
            Self::Project(columns) => columns.iter_mut().for_each(|column| visit(&mut column.attribute)),
            Self::Join { kind: JoinKind::Mark { column, .. }, .. }
            | Self::HashJoin { kind: JoinKind::Mark { column, .. }, .. } => visit(column),
            Self::Aggregate { keys, calls } => {
                keys.iter_mut().for_each(|key| visit(&mut key.attribute));
                calls.iter_mut().flat_map(|call| &mut call.outputs).for_each(visit);
            }
            Self::Window { calls, .. } => calls.iter_mut().flat_map(|call| &mut call.outputs).for_each(visit),
            Self::Generate { position, element, .. } => [position, element].into_iter().for_each(visit),
            _ => {}
        }
    }
}

impl Named {
    pub(crate) fn new(attribute: &Attribute, expr: Expr) -> Self {
        Self { attribute: attribute.clone(), expr }
    }

    pub(crate) fn is_passed(&self) -> bool {
        self.expr.as_column() == Some(self.attribute.id)
    }

    /// Passes a column on, or else names the expression afresh.
    pub(crate) fn of(name: &str, expr: &Expr) -> Self {
        if expr.as_column().is_some() {
            Self::new(&attribute(expr), expr.clone())
        } else {
            Self::fresh(name, expr.clone())
        }
    }
}

/// The attribute that a column expression mentions.
pub(crate) fn attribute(column: &Expr) -> Attribute {
    let Kind::Column(id, name) = column.kind() else { unreachable!("{column} is not a column") };
    Attribute { id: *id, name: name.clone(), data_type: column.data_type().clone(), nullable: column.nullable() }
}

pub(crate) fn nullable(column: &Attribute) -> Attribute {
    Attribute { nullable: true, ..column.clone() }
}

pub(crate) fn renewed(column: &Attribute) -> Attribute {
    Attribute { id: ColumnId::fresh(), ..column.clone() }
}

pub(crate) fn replace_columns(expr: &Expr, mut replace: impl FnMut(ColumnId, &Expr) -> Option<Expr>) -> Expr {
    expr.substitute(&mut |node| match node.as_column() {
        Some(id) => replace(id, node),
        None => (!node.has_columns()).then(|| node.clone()),
    })
}

pub(crate) fn replace(expr: &Expr, replacements: &Replacements) -> Expr {
    if replacements.is_empty() { expr.clone() } else { replace_columns(expr, |id, _| replacements.get(&id).cloned()) }
}

/// Each of `old` is replaced by the column at its position in `new`.
pub(crate) fn by_position(old: &[Attribute], new: &[Attribute]) -> Replacements {
    old.iter().zip(new).map(|(old, new)| (old.id, new.expr())).collect()
}

/// What each of `columns` stands for, but for those that are passed on.
pub(crate) fn definitions(columns: &[Named]) -> Replacements {
    columns
        .iter()
        .filter(|column| !column.is_passed())
        .map(|column| (column.attribute.id, column.expr.clone()))
        .collect()
}

pub(crate) fn any_column(expr: &Expr, mut test: impl FnMut(ColumnId) -> bool) -> bool {
    let mut found = false;
    expr.for_each_column(|id| found = found || test(id));
    found
}

pub(crate) fn mentions(expr: &Expr, columns: &Columns) -> bool {
    any_column(expr, |id| columns.contains(&id))
}

pub(crate) fn is_within(expr: &Expr, columns: &Columns) -> bool {
    !any_column(expr, |id| !columns.contains(&id))
}

/// Each column that the expressions mention, once.
pub(crate) fn mentioned<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Attribute> {
    let (mut seen, mut columns) = (Columns::default(), Vec::new());
    for expr in exprs {
        expr.walk(&mut |node| {
            if node.as_column().is_some_and(|id| seen.insert(id)) {
                columns.push(attribute(node));
            }
            node.has_columns()
        });
    }
    columns
}

/// The first of each set of equal items.
pub(crate) fn deduplicated(mut exprs: Vec<Expr>) -> Vec<Expr> {
    if exprs.len() > 1 {
        let mut seen = HashSet::default();
        exprs.retain(|expr| !expr.is_deterministic() || seen.insert(expr.clone()));
    }
    exprs
}

pub(crate) fn equal(left: Expr, right: Expr) -> Expr {
    Expr::compare(Comparison::Equal, left, right)
}

/// The operands of `=`, without widening.
pub(crate) fn as_equality(expr: &Expr) -> Option<(&Expr, &Expr)> {
    (*expr.kind() == Kind::Compare(Comparison::Equal))
        .then(|| (expr.args()[0].without_widening(), expr.args()[1].without_widening()))
}

/// The operands of `=` or `<=>`, if the first mentions only `columns` and the second only others, or the reverse.
/// The one within `columns` comes first.
pub(crate) fn split_equality<'a>(expr: &'a Expr, columns: &Columns) -> Option<(&'a Expr, &'a Expr)> {
    if !matches!(expr.kind(), Kind::Compare(Comparison::Equal) | Kind::NullSafeEqual) || !expr.is_deterministic() {
        return None;
    }
    let (a, b) = (expr.args()[0].without_widening(), expr.args()[1].without_widening());
    [(a, b), (b, a)].into_iter().find(|(inside, outside)| {
        inside.has_columns() && outside.has_columns() && is_within(inside, columns) && !mentions(outside, columns)
    })
}
