//! Where rows come from: tables, views, `VALUES` and table functions.

use std::rc::Rc;
use std::sync::Arc;

use sinter_core::table::Table;
use sinter_core::{DataType, Field, Result, Scalar, bail, error, nearest_names};
use sinter_functions::{Attribute, Expr, coercion, evaluate};

use super::deferred::extend;
use super::expression::Clause;
use super::scope::{Column, Relation};
use super::{Analyzer, Surroundings};
use crate::ast::print::SqlType;
use crate::ast::{self, Name, Options, PlanKind, quote_path};
use crate::logical::{Named, Operator, Plan};

impl Analyzer<'_> {
    pub(super) fn named(&mut self, name: &[Name], options: &Options) -> Result<Relation> {
        if let [only] = name
            && let Some(table) = self.surroundings.common_tables.iter().rposition(|own| self.case.same(&own.name, only))
        {
            return Ok(self.read_common_table(table)?.qualified(name));
        }
        let Some(entry) = self.catalog().lookup(name, options)? else {
            let common = self.surroundings.common_tables.iter().map(|table| table.name.to_string());
            let nearest = nearest_names(&name[name.len() - 1], self.catalog().names().into_iter().chain(common));
            let hint = nearest.first().map(|nearest| format!(" Did you mean `{nearest}`?")).unwrap_or_default();
            bail!("TABLE_OR_VIEW_NOT_FOUND", "The table or view {} cannot be found.{hint}", quote_path(name));
        };
        if let PlanKind::Table(table) = entry.plan.kind() {
            return self.table(table, &entry.qualifier);
        }
        let surroundings = Surroundings {
            catalog: self.surroundings.catalog.clone(),
            mention: self.seed(None),
            ..Surroundings::default()
        };
        let frames = std::mem::take(&mut self.frames);
        let view = self.within(surroundings, |this| this.relation(&entry.plan));
        self.frames = frames;
        Ok(view?.qualified(&entry.qualifier))
    }

    pub(super) fn table(&mut self, table: &Arc<dyn Table>, qualifier: &[Name]) -> Result<Relation> {
        let attribute =
            |field: &Field| Attribute::fresh(field.name.clone(), field.data_type.without_lengths(), field.nullable);
        let columns = table.schema().iter().map(attribute).enumerate().collect();
        let scan = Plan::new(Operator::Scan { table: Arc::clone(table), columns }, Vec::new());
        let plan = self.pad_columns(scan, table.schema())?;
        let qualifier: Option<Rc<[Name]>> = (!qualifier.is_empty()).then(|| qualifier.into());
        let column = |attribute: &Attribute| Column::new(attribute.clone(), qualifier.clone());
        let scope = plan.output().iter().map(column).collect();
        Ok(Relation::new(plan, scope))
    }

    pub(super) fn values(&mut self, rows: &[Vec<ast::Expr>]) -> Result<Relation> {
        let width = rows.first().map_or(0, Vec::len);
        if let Some(place) = rows.iter().position(|row| row.len() != width) {
            let (condition, found) = ("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", rows[place].len());
            bail!(condition, "Row {} of VALUES has {found} columns, but the first has {width}.", place + 1);
        }
        let mut resolver = self.resolver(&Rc::default(), Clause::Select);
        let mut cell = |source: &ast::Expr| match resolver.expr(source)? {
            value if value.is_constant() => Ok(value),
            _ => {
                let condition = "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE";
                Err(error!(condition, "VALUES takes only constants, which \"{source}\" is not.").at(source.span()))
            }
        };
        let cells = rows.iter().map(|row| row.iter().map(&mut cell).collect()).collect::<Result<Vec<Vec<_>>>>()?;
        let mut columns = Vec::new();
        for place in 0..width {
            let name = format!("col{}", place + 1);
            let mut common = DataType::Null;
            for own in cells.iter().map(|row| row[place].data_type()) {
                if *own != common {
                    common = coercion::wider_without_strings(&common, own, self.ansi()).ok_or_else(|| {
                        let condition = "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE";
                        error!(condition, "`{name}` of VALUES mixes \"{}\" and \"{}\".", SqlType(&common), SqlType(own))
                    })?;
                }
            }
            columns.push(Attribute::fresh(name, common, cells.iter().any(|row| row[place].nullable())));
        }
        let value = |(cell, column): (Expr, &Attribute)| match cell.as_literal() {
            Some(value) if value.is_null() || *cell.data_type() == column.data_type => Ok(value.clone()),
            _ => evaluate(&self.coerce(cell, &column.data_type)?).map_err(|cause| {
                error!("INVALID_INLINE_TABLE.FAILED_SQL_EXPRESSION_EVALUATION", "A value of VALUES fails: {cause}")
            }),
        };
        let rows =
            cells.into_iter().map(|row| row.into_iter().zip(&columns).map(value).collect()).collect::<Result<_>>()?;
        Ok(Plan::new(Operator::Values { columns, rows }, Vec::new()).into())
    }

    pub(super) fn table_function(&mut self, name: &Name, args: &[ast::Expr]) -> Result<Relation> {
        if &**name == "range" {
            return self.range(args);
        }
        let is_generator = sinter_functions::registry::lookup(name)
            .is_some_and(|(_, known)| matches!(known.resolver, sinter_functions::registry::Resolver::Generator(_)));
        if !is_generator {
            bail!("UNRESOLVABLE_TABLE_VALUED_FUNCTION", "There is no table-valued function `{name}`.");
        }
        self.generate(&Plan::one_row().into(), &ast::Expr::call(name, args.to_vec()), false, &[])
    }

    /// `input` with the generator's rows. Only the generator's columns are named.
    pub(super) fn generate(
        &mut self,
        input: &Relation,
        call: &ast::Expr,
        outer: bool,
        names: &[Name],
    ) -> Result<Relation> {
        let mut resolver = self.resolver(&input.scope, Clause::Join);
        let Some(generated) = resolver.generator(call, outer)? else {
            resolver.expr(call)?;
            bail!("UNSUPPORTED_GENERATOR.NOT_GENERATOR", "\"{call}\" is not a generator.");
        };
        let generated = generated.renamed(names)?;
        let columns: Vec<_> = generated.outputs.into_iter().map(|(name, value)| Named::fresh(name, value)).collect();
        let needs = columns.iter().map(|column| &column.expr).chain([&generated.anchor]);
        let plan = self.deferred.place(input.plan.clone(), needs);
        let scope = columns.iter().map(|column| column.attribute.clone().into()).collect();
        Ok(Relation::new(extend(plan, columns), scope))
    }

    fn range(&mut self, args: &[ast::Expr]) -> Result<Relation> {
        let mut numbers = Vec::new();
        for value in self.resolver(&Rc::default(), Clause::Where).exprs(args)? {
            if !value.is_constant() {
                bail!("NON_FOLDABLE_ARGUMENT", "The arguments of `range` must be constants.");
            }
            let is_number = value.data_type().is_numeric() || *value.data_type() == DataType::String;
            match is_number.then(|| evaluate(&self.coerce(value, &DataType::Long)?)).transpose()? {
                Some(Scalar::Int(number)) => numbers.push(number),
                _ => bail!("UNEXPECTED_INPUT_TYPE", "The arguments of `range` must be integers, and not NULL."),
            }
        }
        let (start, end, step, partitions) = match numbers[..] {
            [end] => (0, end, 1, None),
            [start, end] => (start, end, 1, None),
            [start, end, step] => (start, end, step, None),
            [start, end, step, partitions] => (start, end, step, Some(usize::try_from(partitions).unwrap_or(0))),
            _ => bail!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`range` takes 1 to 4 arguments, not {}.", numbers.len()),
        };
        if step == 0 || partitions == Some(0) {
            bail!("FAILED_FUNCTION_CALL", "`range` needs a step other than 0, and at least one partition.");
        }
        let table = self.catalog().range(start, end, step, partitions)?;
        self.table(&table, &[])
    }
}
