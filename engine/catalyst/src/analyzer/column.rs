//! Which column a name stands for.

use std::rc::Rc;

use sinter_core::{Case, HashSet, Result, bail, error};
use sinter_functions::{Attribute, ColumnId, Expr, collection};

use super::expression::{Clause, Resolver, Within, has_fields};
use super::scope::{Column, Found, Scope, unresolved_column};
use crate::ast::{self, ExprKind, Name, quote_path};

/// Functions that may be written without parentheses, where no column has their name.
const BARE_FUNCTIONS: [&str; 5] = ["current_date", "current_timestamp", "current_user", "session_user", "user"];

/// The columns that a clause sees, apart from those of an outer query.
#[derive(Clone)]
pub(super) struct Names {
    pub input: Rc<Scope>,
    /// The select list, for the clauses that come after it.
    pub outputs: Option<(Rc<Scope>, Precedence)>,
    /// Whether columns that projections left out are in reach.
    pub reach_below: bool,
    /// Whether to pass over the columns that would otherwise win.
    shadowed: bool,
}

/// Which wins where the input and the select list share a name.
#[derive(Clone)]
pub(super) enum Precedence {
    Output,
    /// The input, or else the first of the outputs, with no field after it.
    InputOrFirstOutput,
    /// The input for these columns, and otherwise the output.
    InputIfAmong(Rc<HashSet<ColumnId>>),
}

impl Names {
    pub fn of(scope: &Rc<Scope>) -> Self {
        Self { input: Rc::clone(scope), outputs: None, reach_below: false, shadowed: false }
    }

    fn find(&self, path: &[Name], case: Case, in_aggregate: bool) -> Result<Option<Found<'_>>> {
        let Some((outputs, precedence)) = &self.outputs else { return self.input.find(path, case) };
        if self.shadowed {
            return if let Precedence::Output = precedence { &self.input } else { outputs }.find(path, case);
        }
        if let Precedence::Output = precedence
            && !in_aggregate
            && let Ok(Some(output)) = outputs.find(path, case)
        {
            return Ok(Some(output));
        }
        let input = match self.input.find(path, case) {
            Err(ambiguous) => return outputs.find(path, case)?.filter(|_| !in_aggregate).map(Some).ok_or(ambiguous),
            Ok(input) => input,
        };
        Ok(match (precedence, input) {
            (_, Some(input)) if in_aggregate => Some(input),
            (Precedence::InputIfAmong(keys), Some(input)) if !keys.contains(&input.column.attribute.id) => {
                outputs.find(path, case)?.or(Some(input))
            }
            (_, Some(input)) => Some(input),
            (Precedence::InputOrFirstOutput, None) => outputs
                .named(&path[0], case)
                .next()
                .filter(|_| path.len() == 1)
                .map(|column| Found { column, parts: 1 }),
            (Precedence::Output, None) => outputs.find(path, case).ok().flatten(),
            (_, None) => outputs.find(path, case)?,
        })
    }

    /// As [`Self::find`], going on to the scopes below, and saying whether it did.
    fn find_anywhere(&self, path: &[Name], case: Case, in_aggregate: bool) -> Result<Option<(Found<'_>, bool)>> {
        let first = self.find(path, case, in_aggregate);
        if let Ok(Some(found)) = first
            && !(self.shadowed && self.outputs.is_none())
        {
            return Ok(Some((found, false)));
        }
        for scope in self.input.layers().skip(1).take_while(|_| self.reach_below) {
            if let Some(found) = scope.find(path, case)? {
                return Ok(Some((found, true)));
            }
        }
        first.map(|_| None)
    }

    fn columns(&self) -> impl Iterator<Item = &Column> {
        self.outputs.iter().flat_map(|(outputs, _)| outputs.columns()).chain(self.input.columns())
    }
}

impl Resolver<'_, '_> {
    pub fn column(&mut self, source: &ast::Expr, path: &[Name]) -> Result<Expr> {
        self.or_shadowed(|this| this.qualified_column(source, path).map(|(value, _)| value))
    }

    /// If the select list and the input share a name, and only one of the two has the field asked for, that one counts.
    pub fn or_shadowed(&mut self, resolve: impl Fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        resolve(self).or_else(|error| {
            let lacks_field = matches!(error.condition(), "INVALID_EXTRACT_BASE_FIELD_TYPE" | "FIELD_NOT_FOUND");
            if !lacks_field || self.names.shadowed || !matches!(self.clause, Clause::OrderBy | Clause::Having) {
                return Err(error);
            }
            self.names.shadowed = true;
            let second = resolve(self);
            self.names.shadowed = false;
            second.map_err(|_| error)
        })
    }

    /// With the column itself, if `path` names one of the input whole.
    pub fn qualified_column(&mut self, source: &ast::Expr, path: &[Name]) -> Result<(Expr, Option<&Column>)> {
        let case = self.analyzer.case;
        let in_aggregate = matches!(self.within, Within::Aggregate | Within::AggregateFilter);
        let context = self.analyzer.context;
        let spellings = &mut self.spellings;
        let mut finish = |attribute: &Attribute, parts: usize, text: &dyn Fn() -> String| {
            let mut value = attribute.expr();
            let mut text = spellings.is_some().then(text);
            for field in &path[parts..] {
                if let Some(text) = &mut text {
                    *text += &if has_fields(value.data_type()) { format!(".{field}") } else { format!("[{field}]") };
                }
                value = collection::extract(value, Expr::string(field), context)?;
            }
            if let Some((spellings, text)) = spellings.as_mut().zip(text) {
                spellings.insert(source.identity(), ast::Expr::column(text));
            }
            Result::<Expr>::Ok(value)
        };
        if let Some(parameter) = self.parameters.iter().rfind(|parameter| case.same(&parameter.name, &path[0])) {
            return Ok((finish(parameter, 1, &|| "namedlambdavariable()".into())?, None));
        }
        if let Some((Found { column, parts }, is_below)) = self.names.find_anywhere(path, case, in_aggregate)? {
            self.seen.local_columns += 1;
            self.seen.columns_below += usize::from(is_below);
            let value = finish(&column.attribute, parts, &|| path[parts - 1].to_string())?;
            return Ok((value, (parts == path.len()).then_some(column)));
        }
        let mut aliases = self.lateral_aliases.named(&path[0], case);
        if let Some(alias) = aliases.next() {
            let name = &path[0];
            if aliases.next().is_some() {
                bail!("AMBIGUOUS_LATERAL_COLUMN_ALIAS", "More than one earlier item has the alias `{name}`.");
            } else if in_aggregate {
                let condition = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC";
                bail!(condition, "An aggregate function cannot use the lateral column alias `{name}`.");
            } else if self.within == Within::Window {
                let condition = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW";
                bail!(condition, "A window expression cannot use the lateral column alias `{name}`.");
            }
            return Ok((finish(&alias.attribute, 1, &|| format!("lateralAliasReference({name})"))?, None));
        }
        if let Some(outer) = &mut self.analyzer.surroundings.outer
            && let Some(Found { column, parts }) = outer.names.find(path, case, in_aggregate)?
        {
            self.seen.outer_columns += 1;
            outer.references.push(column.attribute.expr());
            return Ok((finish(&column.attribute, parts, &|| format!("outer({})", column.path().join(".")))?, None));
        }
        if let [name] = path {
            if name.eq_ignore_ascii_case("grouping__id") && self.clause != Clause::GroupBy {
                return Ok((self.aggregates.grouping_id(Vec::new()), None));
            }
            if let Some(function) = BARE_FUNCTIONS.iter().find(|function| name.eq_ignore_ascii_case(function)) {
                if let Some(spellings) = &mut self.spellings {
                    spellings.insert(source.identity(), ast::Expr::call(function, Vec::new()));
                }
                return Ok((self.analyzer.apply(function, Vec::new())?, None));
            }
        }
        Err(unresolved_column(path, self.names.columns()))
    }

    /// The input's column at `place`, counted from one.
    pub fn position(&mut self, place: i64) -> Result<Column> {
        self.seen.local_columns += 1;
        let columns = self.names.input.columns();
        ordinal(columns, place).cloned().ok_or_else(|| {
            let count = columns.len();
            error!("GROUP_BY_POS_OUT_OF_RANGE", "The position {place} is not in the range from 1 to {count}.")
        })
    }

    pub fn frame_column(&mut self, frame: &ast::Plan, path: &[Name]) -> Result<Expr> {
        let (column, parts) = self.find_in_frame(frame, path)?;
        let context = self.analyzer.context;
        let extract = |value, field: &Name| collection::extract(value, Expr::string(field), context);
        path[parts..].iter().try_fold(column.attribute.expr(), extract)
    }

    /// Where a frame stands more than once under an operator, the place nearest to the operator counts.
    pub fn find_in_frame(&mut self, frame: &ast::Plan, path: &[Name]) -> Result<(Column, usize)> {
        let mut candidates = Vec::new();
        for (depth, scope) in self.analyzer.frames.get(&frame.identity()).into_iter().flatten() {
            let found = scope.find(path, self.analyzer.case)?;
            let Found { column, parts } = found.ok_or_else(|| unresolved_column(path, scope.columns().iter()))?;
            let layers = self.names.input.layers().take(if self.names.reach_below { usize::MAX } else { 1 });
            let current =
                layers.enumerate().find_map(|(layer, scope)| Some((layer, scope.by_id(column.attribute.id)?)));
            candidates.extend(current.map(|(layer, current)| ((layer, *depth), current, parts)));
        }
        candidates.sort_by_key(|(distance, ..)| *distance);
        let name = quote_path(path);
        match &candidates[..] {
            [] => bail!("CANNOT_RESOLVE_DATAFRAME_COLUMN", "The column {name} is of a frame that is not read here."),
            [(nearest, ..), (next, ..), ..] if nearest == next => bail!(
                "AMBIGUOUS_COLUMN_REFERENCE",
                "The column {name} is of a frame that is read twice here. Give each side an alias, and qualify it."
            ),
            [((layer, _), column, parts), ..] => {
                self.seen.local_columns += 1;
                self.seen.columns_below += usize::from(*layer > 0);
                Ok(((*column).clone(), *parts))
            }
        }
    }
}

pub(super) fn ordinal<T>(items: &[T], place: i64) -> Option<&T> {
    items.get(usize::try_from(place).ok()?.checked_sub(1)?)
}

/// The place that an integer literal stands for in `GROUP BY` or `ORDER BY`.
pub(super) fn as_ordinal(expr: &ast::Expr) -> Option<i64> {
    match expr.kind() {
        ExprKind::Literal(sinter_core::Scalar::Int(place), sinter_core::DataType::Int) => Some(*place),
        _ => None,
    }
}

/// Whether `expr` is the bare word `ALL`.
pub(super) fn is_all(expr: &ast::Expr) -> bool {
    matches!(expr.kind(), ExprKind::Column(path) if path.len() == 1 && path[0].eq_ignore_ascii_case("all"))
}

/// The name that `expr` has of its own, as an alias or a column does.
pub(super) fn own_name(expr: &ast::Expr) -> Option<&Name> {
    match expr.kind() {
        ExprKind::Alias(_, path) | ExprKind::Column(path) | ExprKind::FrameColumn(_, path) => path.last(),
        _ => None,
    }
}
