//! Arguments that are given by name, which Spark allows for a few functions.

use sinter_core::{DataType, Result, Scalar, bail, error};

use crate::ast::{Expr, ExprKind};

/// Each parameter's name, and its default if it has one.
fn parameters(function: &str) -> Option<Vec<(&'static str, Option<Expr>)>> {
    let text = |default| Some(Expr::string(default));
    Some(match function {
        "explode" | "explode_outer" | "posexplode" | "posexplode_outer" => vec![("collection", None)],
        "inline" | "inline_outer" => vec![("input", None)],
        "mask" => vec![
            ("str", None),
            ("upperChar", text("X")),
            ("lowerChar", text("x")),
            ("digitChar", text("n")),
            ("otherChar", Some(ExprKind::Literal(Scalar::Null, DataType::String).into())),
        ],
        _ => return None,
    })
}

/// `args` by position, with defaults for those left out.
pub(super) fn in_order(function: &str, args: &[Expr]) -> Result<Vec<Expr>> {
    let Some(parameters) = parameters(function) else {
        bail!("NAMED_PARAMETERS_NOT_SUPPORTED", "The function `{function}` takes its arguments by position only.");
    };
    let positional = args.iter().take_while(|arg| !matches!(arg.kind(), ExprKind::NamedArgument(..))).count();
    let mut given: Vec<_> = args[..positional].iter().map(Some).collect();
    given.resize(parameters.len().max(positional), None);
    for arg in &args[positional..] {
        let ExprKind::NamedArgument(name, value) = arg.kind() else {
            bail!("UNEXPECTED_POSITIONAL_ARGUMENT", "In `{function}`, a positional argument follows a named one.");
        };
        let Some(place) = parameters.iter().position(|(known, _)| **known == **name) else {
            let known = parameters.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ");
            bail!("UNRECOGNIZED_PARAMETER_NAME", "`{function}` has no parameter `{name}`, only {known}.");
        };
        if given[place].replace(value).is_some() {
            let condition = match place < positional {
                true => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED",
                false => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
            };
            bail!(condition, "The parameter `{name}` of `{function}` is given twice.");
        }
    }
    let missing = |name| error!("REQUIRED_PARAMETER_NOT_FOUND", "`{function}` needs the parameter `{name}`.");
    let values = given.into_iter().zip(parameters);
    values.map(|(value, (name, default))| value.cloned().or(default).ok_or_else(|| missing(name))).collect()
}
