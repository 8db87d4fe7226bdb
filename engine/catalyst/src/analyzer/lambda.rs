//! The arguments of higher-order functions.

use sinter_core::{DataType, Result, bail};
use sinter_functions::registry::{Lambda, LambdaArguments};
use sinter_functions::{Attribute, Expr};

use super::expression::Resolver;
use crate::ast::{self, ExprKind};

struct Arguments<'s, 'r, 'a> {
    resolver: &'s mut Resolver<'r, 'a>,
    args: &'s [ast::Expr],
}

impl Resolver<'_, '_> {
    pub fn lambda_arguments<'s>(&'s mut self, args: &'s [ast::Expr]) -> impl LambdaArguments {
        Arguments { resolver: self, args }
    }
}

impl LambdaArguments for Arguments<'_, '_, '_> {
    fn count(&self) -> usize {
        self.args.len()
    }

    fn parameter_count(&self, index: usize) -> Option<usize> {
        if let ExprKind::Lambda(names, _) = self.args[index].kind() { Some(names.len()) } else { None }
    }

    fn value(&mut self, index: usize) -> Result<Expr> {
        self.resolver.expr(&self.args[index])
    }

    fn lambda(&mut self, index: usize, types: &[(DataType, bool)]) -> Result<Lambda> {
        let (resolver, source) = (&mut *self.resolver, &self.args[index]);
        let parameter =
            |name: &str, (data_type, nullable): &(DataType, bool)| Attribute::fresh(name, data_type.clone(), *nullable);
        let ExprKind::Lambda(names, body) = source.kind() else {
            let body = resolver.expr(source)?;
            if resolver.spellings.is_some() {
                let text = format!(
                    "lambdafunction({}{})",
                    resolver.print(source),
                    ", namedlambdavariable()".repeat(types.len())
                );
                resolver.spell(source, || text);
            }
            return Ok(Lambda { parameters: types.iter().map(|own| parameter("unused", own)).collect(), body });
        };
        let (given, wanted, case) = (names.len(), types.len(), resolver.analyzer.case);
        if given != wanted {
            bail!("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "The lambda has {given} parameters, not {wanted}.");
        }
        if names.iter().enumerate().any(|(place, name)| names[..place].iter().any(|other| case.same(name, other))) {
            bail!("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", "The lambda has two parameters of one name.");
        }
        let parameters: Vec<_> = names.iter().zip(types).map(|(name, own)| parameter(name, own)).collect();
        let enclosing = resolver.parameters.len();
        resolver.parameters.extend_from_slice(&parameters);
        let body = resolver.expr(body);
        resolver.parameters.truncate(enclosing);
        Ok(Lambda { parameters, body: body? })
    }
}
