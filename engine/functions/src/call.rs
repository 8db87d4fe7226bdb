//! What a resolver is given, and the checks that most of them make.

use sinter_core::{DataType, Error, Result, Scalar, bail, error};

use crate::coercion::{Expected, common_type, implicit_type};
use crate::{Context, Expr, cast, evaluate, registry};

/// A call to resolve, with as many arguments as its definition allows.
#[derive(Clone)]
pub struct Call<'a> {
    /// The definition's name that was called.
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub context: &'a Context,
    /// `IGNORE NULLS` or `RESPECT NULLS`.
    pub ignore_nulls: Option<bool>,
    /// `WITHIN GROUP (ORDER BY …)`
    pub order: Vec<Order>,
    /// For a random function that is given none. Without it, the function draws one.
    pub seed: Option<i64>,
}

#[derive(Clone)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(name: &'static str, args: Vec<Expr>, context: &'a Context) -> Self {
        Self { name, args, context, ignore_nulls: None, order: Vec::new(), seed: None }
    }

    pub fn ansi(&self) -> bool {
        self.context.settings.ansi
    }

    pub fn data_type(&self, index: usize) -> &DataType {
        self.args[index].data_type()
    }

    /// An argument, implicitly cast.
    pub fn arg(&self, index: usize, data_type: &DataType) -> Result<Expr> {
        self.arg_in(index, &[Expected::Type(data_type.clone())])
    }

    /// Every argument, implicitly cast. The last of `types` serves for any further arguments.
    pub fn args_as(&self, types: &[DataType]) -> Result<Vec<Expr>> {
        (0..self.args.len()).map(|index| self.arg(index, &types[index.min(types.len() - 1)])).collect()
    }

    /// An argument as it is if any of `choices` accepts it, or else cast to the first that it can be.
    pub fn arg_in(&self, index: usize, choices: &[Expected]) -> Result<Expr> {
        let from = self.data_type(index);
        if choices.iter().any(|choice| choice.accepts(from)) {
            return Ok(self.args[index].clone());
        }
        match choices.iter().find_map(|choice| implicit_type(from, choice, self.ansi())) {
            Some(to) => self.cast(self.args[index].clone(), &to),
            None => {
                Err(self.wrong_type(index, choices.iter().map(Expected::to_string).collect::<Vec<_>>().join(" or ")))
            }
        }
    }

    /// The value of an argument that must be the same in every row.
    pub fn constant(&self, index: usize, data_type: &DataType) -> Result<Scalar> {
        let arg = self.arg(index, data_type)?;
        if !arg.is_constant() {
            let (position, name) = (index + 1, self.name);
            bail!("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "Argument {position} of `{name}` must be a constant.");
        }
        evaluate(&arg)
    }

    /// As [`Self::constant`] for a string. `None` is NULL.
    pub fn constant_text(&self, index: usize) -> Result<Option<String>> {
        let value = self.constant(index, &DataType::String)?;
        Ok((!value.is_null()).then(|| String::from_utf8_lossy(value.datum().bytes()).into_owned()))
    }

    /// `IGNORE NULLS`, or else the constant at `index` if the call has that many arguments.
    pub fn ignores_nulls(&self, index: usize) -> Result<bool> {
        match self.ignore_nulls {
            None if index < self.args.len() => Ok(self.constant(index, &DataType::Boolean)? == Scalar::Int(1)),
            clause => Ok(clause == Some(true)),
        }
    }

    /// Casts `values` to their common type.
    pub fn unify(&self, values: &[Expr]) -> Result<Vec<Expr>> {
        let common = common_type(values.iter().map(Expr::data_type), self.ansi());
        let common = common.ok_or_else(|| self.differing_types(values))?;
        values.iter().map(|value| self.cast(value.clone(), &common)).collect()
    }

    pub fn differing_types(&self, values: &[Expr]) -> Error {
        let mut types: Vec<_> = values.iter().map(|value| sql_name(value.data_type())).collect();
        types.dedup();
        types.truncate(20);
        let (name, types) = (self.name, types.join(", "));
        error!("DATATYPE_MISMATCH.DATA_DIFF_TYPES", "The inputs of `{name}` have no common type: {types}.")
    }

    pub fn wrong_type(&self, index: usize, expected: impl std::fmt::Display) -> Error {
        let (position, name, found) = (index + 1, self.name, sql_name(self.data_type(index)));
        error!(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            "Argument {position} of `{name}` must be {expected}, but it is {found}."
        )
    }

    pub fn require_orderable(&self, data_type: &DataType) -> Result<()> {
        if !data_type.is_orderable() {
            let (name, found) = (self.name, sql_name(data_type));
            bail!("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "`{name}` cannot order values of the type {found}.");
        }
        Ok(())
    }

    /// Applies another scalar function.
    pub fn resolve(&self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        registry::resolve(self.context, name, args)
    }

    /// Leaves alone a value that has the type already.
    pub fn cast(&self, value: Expr, to: &DataType) -> Result<Expr> {
        cast::coerce(self.context, value, to)
    }

    /// The same call with other arguments.
    pub fn with_args(&self, args: Vec<Expr>) -> Self {
        Self { args, order: self.order.clone(), ..*self }
    }
}

/// A type as messages show it.
pub(crate) fn sql_name(data_type: &DataType) -> String {
    format!("\"{}\"", data_type.to_string().to_uppercase())
}
