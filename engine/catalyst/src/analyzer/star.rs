//! Stars, and structs that are built or changed field by field.

use sinter_core::{DataType, Result, bail, error};
use sinter_functions::{Expr, collection};

use super::Analyzer;
use super::column::own_name;
use super::expression::Resolver;
use super::scope::{Column, Found, Scope, unresolved_column};
use crate::ast::print::SqlType;
use crate::ast::{self, ExprKind, Name, Path, Star, quote_path};

/// One of the values that a star or a select item stands for.
pub(super) struct Item {
    pub name: Name,
    pub value: Expr,
    /// The input's column, if the value is just that.
    pub column: Option<Column>,
}

impl Item {
    pub fn computed(name: Name, value: Expr) -> Self {
        Self { name, value, column: None }
    }

    pub fn of_column(column: &Column) -> Self {
        Self { name: column.attribute.name.clone(), value: column.attribute.expr(), column: Some(column.clone()) }
    }
}

impl Resolver<'_, '_> {
    pub fn star(&mut self, star: &Star) -> Result<Vec<Item>> {
        let case = self.analyzer.case;
        self.seen.local_columns += 1;
        let items = if let Some(frame) = &star.frame {
            let places = self.analyzer.frames.get(&frame.identity()).into_iter().flatten();
            let current = places.filter_map(|(depth, scope)| {
                let items = scope.attributes().map(|own| self.names.input.by_id(own.id).map(Item::of_column));
                Some((depth, items.collect::<Option<Vec<_>>>()?))
            });
            let missing = || error!("CANNOT_RESOLVE_DATAFRAME_COLUMN", "The star is of a frame that is not read here.");
            current.min_by_key(|(depth, _)| **depth).ok_or_else(missing)?.1
        } else if let Some(items) = self.analyzer.star_in(&self.names.input, &star.target)? {
            items
        } else {
            self.outer_star(&star.target)?
        };
        if star.except.is_empty() {
            return Ok(items);
        }
        let mut columns: Vec<Column> = Vec::new();
        for item in &items {
            let field = || sinter_functions::Attribute::fresh(item.name.clone(), DataType::Null, true).into();
            columns.push(item.column.clone().unwrap_or_else(field));
        }
        let scope: Scope = columns.into_iter().collect();
        let mut excepted: Vec<(_, &[Name])> = Vec::new();
        for path in &star.except {
            let missing = || unresolved_column(path, scope.columns().iter());
            let Found { column, parts } = scope.find(path, case)?.ok_or_else(missing)?;
            let fields = &path[parts..];
            let overlaps = |other: &[Name]| fields.iter().zip(other).all(|(a, b)| case.same(a, b));
            if excepted.iter().any(|(id, other)| *id == column.attribute.id && overlaps(other)) {
                bail!("EXCEPT_OVERLAPPING_COLUMNS", "{} overlaps another column in the EXCEPT list.", quote_path(path));
            }
            excepted.push((column.attribute.id, fields));
        }
        let mut kept = Vec::new();
        for (item, attribute) in items.into_iter().zip(scope.attributes()) {
            let own: Vec<_> = excepted.iter().filter(|(id, _)| *id == attribute.id).map(|(_, path)| *path).collect();
            if own.is_empty() {
                kept.push(item);
            } else if !own[0].is_empty() {
                kept.push(Item::computed(item.name, self.analyzer.without_fields(item.value, &own)?));
            }
        }
        Ok(kept)
    }

    fn outer_star(&mut self, target: &Path) -> Result<Vec<Item>> {
        let outer = self.analyzer.surroundings.outer.as_ref();
        let items = outer.map(|outer| self.analyzer.star_in(&outer.names.input, target)).transpose()?.flatten();
        let Some((items, outer)) = items.zip(self.analyzer.surroundings.outer.as_mut()) else {
            let columns: Vec<_> = self.names.input.attributes().map(|column| format!("`{}`", column.name)).collect();
            let (target, columns) = (quote_path(target), columns.join(", "));
            bail!("CANNOT_RESOLVE_STAR_EXPAND", "Cannot resolve {target}.* given the input columns {columns}.");
        };
        for item in &items {
            item.value.walk(&mut |part| {
                outer.references.extend(part.as_column().map(|_| part.clone()));
                true
            });
        }
        Ok(items.into_iter().map(|item| Item::computed(item.name, item.value)).collect())
    }

    /// A call's arguments, with stars expanded.
    pub fn arguments(&mut self, args: &[ast::Expr]) -> Result<Vec<Expr>> {
        let mut values = Vec::with_capacity(args.len());
        for arg in args {
            match arg.kind() {
                ExprKind::Star(star) => values.extend(self.spelled_star(arg, star)?.into_iter().map(|item| item.value)),
                _ => values.push(self.expr(arg)?),
            }
        }
        Ok(values)
    }

    fn spelled_star(&mut self, source: &ast::Expr, star: &Star) -> Result<Vec<Item>> {
        let items = self.star(star).map_err(|error| error.at(source.span()))?;
        self.spell(source, || items.iter().map(|item| &*item.name).collect::<Vec<_>>().join(", "));
        Ok(items)
    }

    /// The fields of `struct(…)`, named after their columns or aliases, or else their places.
    pub fn fields(&mut self, args: &[ast::Expr]) -> Result<Vec<(Name, Expr)>> {
        let mut fields = Vec::new();
        for arg in args {
            if let ExprKind::Star(star) = arg.kind() {
                fields.extend(self.spelled_star(arg, star)?.into_iter().map(|item| (item.name, item.value)));
                continue;
            }
            let key = if let ExprKind::Extract { key, .. } = arg.kind() { key.as_str().map(Name::from) } else { None };
            let name = own_name(arg).cloned().or(key).unwrap_or_else(|| format!("col{}", fields.len() + 1).into());
            fields.push((name, self.expr(arg)?));
        }
        Ok(fields)
    }

    pub fn row(&mut self, source: &ast::Expr, values: &[ast::Expr]) -> Result<Expr> {
        let fields = self.fields(values)?;
        if self.spellings.is_some() && fields.len() == values.len() {
            let pairs = fields.iter().zip(values).map(|((name, _), value)| format!("{name}, {}", self.print(value)));
            let text = format!("named_struct({})", pairs.collect::<Vec<_>>().join(", "));
            self.spell(source, || text);
        }
        Ok(collection::make_struct(fields))
    }
}

impl Analyzer<'_> {
    /// The columns of the table, or else the fields of the struct, that `target` names.
    fn star_in(&self, scope: &Scope, target: &[Name]) -> Result<Option<Vec<Item>>> {
        let hidden = scope.hidden.iter().filter(|_| !target.is_empty());
        let columns = hidden.chain(scope.columns()).filter(|column| column.is_qualified_by(target, self.case));
        let items: Vec<_> = columns.map(Item::of_column).collect();
        if !items.is_empty() || target.is_empty() {
            return Ok(Some(items));
        }
        let Some(Found { column, parts }) = scope.find(target, self.case)? else { return Ok(None) };
        let extract = |value, field: &Name| collection::extract(value, Expr::string(field), self.context);
        let base = target[parts..].iter().try_fold(column.attribute.expr(), extract)?;
        let Some(fields) = fields_of(&base) else {
            bail!("_LEGACY_ERROR_TEMP_1050", "A star can only expand a struct, which {} is not.", quote_path(target));
        };
        Ok(Some(fields.into_iter().map(|(name, value)| Item::computed(name, value)).collect()))
    }

    fn without_fields(&self, base: Expr, paths: &[&[Name]]) -> Result<Expr> {
        for path in paths {
            collection::extract(base.clone(), Expr::string(&path[0]), self.context)?;
        }
        let Some(fields) = fields_of(&base) else {
            let data_type = SqlType(base.data_type());
            bail!("EXCEPT_NESTED_COLUMN_INVALID_TYPE", "EXCEPT reaches into a value of type \"{data_type}\".");
        };
        let mut kept = Vec::new();
        for (name, value) in fields {
            let own: Vec<_> =
                paths.iter().filter(|path| self.case.same(&path[0], &name)).map(|path| &path[1..]).collect();
            if own.is_empty() {
                kept.push((name, value));
            } else if !own[0].is_empty() {
                kept.push((name, self.without_fields(value, &own)?));
            }
        }
        Ok(collection::make_struct(kept))
    }

    /// `base` with the field at `path` set to `value`, or dropped.
    pub(super) fn update_field(&self, base: Expr, path: &[Name], value: Option<Expr>) -> Result<Expr> {
        let (Some(mut fields), [name, rest @ ..]) = (fields_of(&base), path) else {
            let data_type = SqlType(base.data_type());
            bail!("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "Only a struct has fields, not \"{data_type}\".");
        };
        let value = match rest {
            [] => value,
            _ => {
                let inner = collection::extract(base.clone(), Expr::string(name), self.context)?;
                Some(sinter_core::with_stack(|| self.update_field(inner, rest, value))?)
            }
        };
        let is_target = |field: &(Name, Expr)| self.case.same(&field.0, name);
        match value {
            None => fields.retain(|field| !is_target(field)),
            Some(value) if fields.iter().any(is_target) => {
                fields.iter_mut().filter(|field| is_target(field)).for_each(|f| *f = (name.clone(), value.clone()));
            }
            Some(value) => fields.push((name.clone(), value)),
        }
        if fields.is_empty() {
            bail!("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", "A struct cannot lose all of its fields.");
        }
        Ok(null_if_null(base, collection::make_struct(fields)))
    }
}

pub(super) fn fields_of(base: &Expr) -> Option<Vec<(Name, Expr)>> {
    let DataType::Struct(fields) = base.data_type() else { return None };
    let field = |(index, field): (usize, &sinter_core::Field)| {
        (field.name.clone(), collection::struct_field(base.clone(), index))
    };
    Some(fields.iter().enumerate().map(field).collect())
}

/// `value`, or NULL where `source` is.
pub(super) fn null_if_null(source: Expr, value: Expr) -> Expr {
    if source.nullable() {
        Expr::case([(source.is_null(), Expr::null(value.data_type().clone()))], value)
    } else {
        value
    }
}
