//! Calls of functions that the host defines.

use sinter_core::{Result, bail};
use sinter_functions::{Context, Expr};

use super::expression::Resolver;
use crate::ast::{self, Call};

pub trait UserFunction: Send + Sync {
    /// Whether it is applied to one array a group, which holds a struct of each row's arguments.
    fn aggregates(&self) -> bool;

    fn apply(&self, context: &Context, args: Vec<Expr>) -> Result<Expr>;
}

impl Resolver<'_, '_> {
    pub fn user_call(&mut self, source: &ast::Expr, call: &Call, function: &dyn UserFunction) -> Result<Expr> {
        let has_clauses = call.distinct || call.filter.is_some() || call.over.is_some();
        if call.ignore_nulls.is_some() || !call.within_group.is_empty() || has_clauses && !function.aggregates() {
            bail!("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "`{}` takes no such clause.", call.name);
        }
        let args = if function.aggregates() {
            let args = vec![ast::Expr::call("struct", call.args.clone())];
            vec![self.call(source, &Call { name: "collect_list".into(), args, user: None, ..call.clone() })?]
        } else {
            self.arguments(&call.args)?
        };
        function.apply(self.analyzer.context, args)
    }
}
