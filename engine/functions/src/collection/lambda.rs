//! Higher-order functions.

use sinter_core::nested::{Array, Map, array_in, map_in, map_of_arrays_in, struct_in};
use sinter_core::{DataType as T, Datum, Field, Result, Schema, bail};

use super::distinct::Distinct;
use super::each::{self, Closure, Kept};
use super::map::MapMaker;
use super::reduce::{Mapping, reduce};
use super::store::ArrayWriter;
use super::{Datums, array, array_of, element_type, entry_types};
use crate::call::sql_name;
use crate::coercion::{may_become_null, same_structure, wider_type};
use crate::registry::{Call, Definition, Expected, Lambda, LambdaArguments};
use crate::{Attribute, Context, Expr, Function, Routine};

macro_rules! definition {
    ($names:expr, $arity:expr, $parameters:expr, $summary:expr, $values:expr, $resolve:expr) => {
        Definition::higher_order($names, $arity, $parameters, $summary, |context, name, arguments| {
            let args = (0..$values).map(|index| arguments.value(index)).collect::<Result<_>>()?;
            $resolve(Invocation { call: Call::new(name, args, context), arguments })
        })
    };
}

pub(crate) static DEFINITIONS: &[Definition] = &[
    definition!(&["transform"], 2..=2, "array, (x[, i]) -> expr", "The result for each element.", 1, transform),
    definition!(&["filter"], 2..=2, "array, (x[, i]) -> test", "The elements that pass the test.", 1, filter),
    definition!(&["exists"], 2..=2, "array, x -> test", "Whether any element passes the test.", 1, quantify),
    definition!(&["forall"], 2..=2, "array, x -> test", "Whether every element passes the test.", 1, quantify),
    definition!(
        &["aggregate", "reduce"],
        3..=4,
        "array, start, (state, x) -> state[, state -> result]",
        "Merges each element into a state.",
        2,
        aggregate
    ),
    definition!(&["zip_with"], 3..=3, "left, right, (x, y) -> expr", "The result for each pair in step.", 2, zip_with),
    definition!(
        &["array_sort"],
        1..=2,
        "array[, (x, y) -> sign]",
        "The array in a comparator's order, or ascending with NULLs last.",
        1,
        array_sort
    ),
    definition!(&["map_filter"], 2..=2, "map, (k, v) -> test", "The entries that pass the test.", 1, map_filter),
    definition!(&["transform_keys"], 2..=2, "map, (k, v) -> key", "The map with other keys.", 1, transform_keys),
    definition!(
        &["transform_values"],
        2..=2,
        "map, (k, v) -> value",
        "The map with other values.",
        1,
        transform_values
    ),
    definition!(
        &["map_zip_with"],
        3..=3,
        "map1, map2, (k, v1, v2) -> value",
        "A map of the result for each key of either.",
        2,
        map_zip_with
    ),
];

/// A call of the arguments that come before the lambdas, and the means to resolve those.
struct Invocation<'a> {
    call: Call<'a>,
    arguments: &'a mut dyn LambdaArguments,
}

impl Invocation<'_> {
    /// Unlike other functions, these take no untyped NULL for a collection.
    fn collection(&self, index: usize, kind: Expected) -> Result<Expr> {
        let value = self.call.args[index].clone();
        if kind.accepts(value.data_type()) { Ok(value) } else { Err(self.call.wrong_type(index, kind)) }
    }

    fn array(&self, index: usize) -> Result<Expr> {
        self.collection(index, Expected::Array)
    }

    fn map(&self, index: usize) -> Result<Expr> {
        self.collection(index, Expected::Map)
    }

    fn lambda(&mut self, parameters: &[(T, bool)]) -> Result<Lambda> {
        self.arguments.lambda(self.call.args.len(), parameters)
    }

    fn predicate(&mut self, parameters: &[(T, bool)]) -> Result<Lambda> {
        let lambda = self.lambda(parameters)?;
        match lambda.body.data_type() {
            T::Boolean => Ok(lambda),
            T::Null => Ok(Lambda { body: Expr::null(T::Boolean), ..lambda }),
            other => bail!(
                "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                "The lambda of `{}` must give \"BOOLEAN\", not {}.",
                self.call.name,
                sql_name(other)
            ),
        }
    }

    /// The element, and its index if the lambda has a parameter for that.
    fn indexed(&self, array: &Expr) -> Vec<(T, bool)> {
        let index = (self.arguments.parameter_count(1) == Some(2)).then_some((T::Int, false));
        std::iter::once(element_type(array)).chain(index).collect()
    }
}

fn entry_parameters(map: &Expr) -> [(T, bool); 2] {
    let (key, value, nullable) = entry_types(map);
    [(key, false), (value, nullable)]
}

fn array_of_results(name: &'static str, arrays: Vec<Expr>, lambda: Lambda) -> Expr {
    let element = lambda.body.data_type().clone();
    let result = T::array(element.clone(), lambda.body.nullable());
    let mapping = Mapping { arrays: arrays.clone(), lambda: lambda.clone() };
    let call = if ArrayWriter::takes(&element) {
        each::numbers((name, result.clone()), arrays, lambda, Kept::Results)
    } else {
        each::collect((name, result.clone()), arrays, lambda, Kept::Results, false, move |arena, _, results| {
            Ok(array_in(arena, &element, results.iter().copied()))
        })
    };
    let mut function = call.as_call().expect("a loop").clone();
    function.mapping = Some(mapping.into());
    function.apply(call.args().to_vec(), result)
}

/// `transform`, with a body that is built here.
pub fn map_elements(array: Expr, body: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    let (element, nullable) = element_type(&array);
    let parameter = Attribute::fresh("element", element, nullable);
    Ok(array_of_results(
        "transform",
        vec![array],
        Lambda { body: body(parameter.expr())?, parameters: vec![parameter] },
    ))
}

/// `transform_values` and then `transform_keys`, with bodies that are built here.
pub fn map_entries(
    map: Expr,
    key: impl FnOnce(Expr) -> Result<Expr>,
    value: impl FnOnce(Expr) -> Result<Expr>,
    context: &Context,
) -> Result<Expr> {
    let attributes = |map: &Expr| entry_parameters(map).map(|(part, nullable)| Attribute::fresh("", part, nullable));
    let parameters = attributes(&map);
    let map = with_values(map, Lambda { body: value(parameters[1].expr())?, parameters: parameters.into() });
    let parameters = attributes(&map);
    with_keys(map, Lambda { body: key(parameters[0].expr())?, parameters: parameters.into() }, context)
}

fn transform(mut this: Invocation<'_>) -> Result<Expr> {
    let array = this.array(0)?;
    let lambda = this.lambda(&this.indexed(&array))?;
    Ok(array_of_results("transform", vec![array], lambda))
}

fn zip_with(mut this: Invocation<'_>) -> Result<Expr> {
    let arrays = [this.array(0)?, this.array(1)?];
    let lambda = this.lambda(&arrays.each_ref().map(|array| (element_type(array).0, true)))?;
    Ok(array_of_results("zip_with", arrays.into(), lambda))
}

#[inline]
fn passing<'a>(array: Array<'a>, verdicts: &[Datum<'_>]) -> impl Iterator<Item = Datum<'a>> + Clone {
    let passed = verdicts.iter().enumerate().filter(|(_, verdict)| matches!(verdict, Datum::Int(1)));
    passed.map(move |(index, _)| array.get(index))
}

fn filter(mut this: Invocation<'_>) -> Result<Expr> {
    let array = this.array(0)?;
    let (lambda, (element, _)) = (this.predicate(&this.indexed(&array))?, element_type(&array));
    let function = ("filter", array.data_type().clone());
    if ArrayWriter::takes(&element) {
        return Ok(each::numbers(function, vec![array], lambda, Kept::Passing));
    }
    Ok(each::collect(function, vec![array], lambda, Kept::Passing, false, move |arena, _, passing| {
        Ok(array_in(arena, &element, passing.iter().copied()))
    }))
}

fn quantify(mut this: Invocation<'_>) -> Result<Expr> {
    let array = this.array(0)?;
    let lambda = this.predicate(&[element_type(&array)])?;
    Ok(each::search(this.call.name, array, lambda, this.call.name == "exists"))
}

fn aggregate(mut this: Invocation<'_>) -> Result<Expr> {
    let (array, start) = (this.array(0)?, this.call.args[1].clone());
    let state = (super::all_nullable(start.data_type()), true);
    let merge = this.lambda(&[state.clone(), element_type(&array)])?;
    if !same_structure(merge.body.data_type(), &state.0) {
        let (name, expected, found) = (this.call.name, sql_name(&state.0), sql_name(merge.body.data_type()));
        bail!(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            "The lambda of `{name}` must give the type of the start, {expected}, not {found}."
        );
    }
    let finish = if this.arguments.count() == 4 {
        this.arguments.lambda(3, &[state])?
    } else {
        let parameter = Attribute::fresh("state", state.0, true);
        Lambda { body: parameter.expr(), parameters: vec![parameter] }
    };
    Ok(reduce(array, start, merge, finish))
}

fn array_sort(mut this: Invocation<'_>) -> Result<Expr> {
    let array = this.array(0)?;
    if this.arguments.count() == 1 {
        return array::sorted(&this.call, Expr::boolean(true), true);
    }
    let lambda = this.lambda(&[element_type(&array), element_type(&array)])?;
    if *lambda.body.data_type() != T::Int {
        let found = sql_name(lambda.body.data_type());
        bail!(
            "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE",
            "The comparator of `array_sort` must give \"INT\", not {found}."
        );
    }
    let (closure, (element, _)) = (Closure::new(vec![lambda.clone()]), element_type(&array));
    let (comparator, parameters) =
        (Routine::new(closure.variables(), closure.lambdas[0].body.clone()), lambda.parameters.len());
    let function = Function::native("array_sort", move |arena, args| {
        let Datum::Bytes(array) = args[0] else { return Ok(Datum::Null) };
        let mut values: Datums = Array::new(array, &element).iter().collect();
        let mut inputs: Datums = [Datum::Null; 2].into_iter().chain(args[1..].iter().copied()).collect();
        merge_sort(&mut values, &mut Datums::new(), &mut |a, b| {
            (inputs[0], inputs[1]) = (a, b);
            match comparator.call(arena, &inputs[2 - parameters..])? {
                Datum::Int(sign) => Ok(sign < 0),
                _ => bail!("COMPARATOR_RETURNS_NULL", "The comparator of `array_sort` gave NULL."),
            }
        })?;
        Ok(array_of(arena, &element, values.iter().copied()))
    });
    let result = array.data_type().clone();
    Ok(closure.apply(function.may_be_null(array.nullable()), vec![array], result))
}

/// A stable sort that, unlike the standard library's, bears a comparator that fails or is no total order.
fn merge_sort<'a>(
    values: &mut [Datum<'a>],
    spare: &mut Datums<'a>,
    is_less: &mut impl FnMut(Datum<'a>, Datum<'a>) -> Result<bool>,
) -> Result<()> {
    let middle = values.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut values[..middle], spare, is_less)?;
    merge_sort(&mut values[middle..], spare, is_less)?;
    spare.clear();
    spare.extend_from_slice(&values[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle {
        let takes_right = right < values.len() && is_less(values[right], spare[left])?;
        values[left + right - middle] = if takes_right { values[right] } else { spare[left] };
        *(if takes_right { &mut right } else { &mut left }) += 1;
    }
    Ok(())
}

fn map_filter(mut this: Invocation<'_>) -> Result<Expr> {
    let map = this.map(0)?;
    let (lambda, (key, value, _)) = (this.predicate(&entry_parameters(&map))?, entry_types(&map));
    Ok(each::collect(
        ("map_filter", map.data_type().clone()),
        vec![map],
        lambda,
        Kept::Results,
        false,
        move |arena, map, verdicts| {
            let map = Map::new(map, &key, &value);
            Ok(map_in(arena, &key, passing(map.keys, verdicts), &value, passing(map.values, verdicts)))
        },
    ))
}

fn transform_keys(mut this: Invocation<'_>) -> Result<Expr> {
    let map = this.map(0)?;
    let lambda = this.lambda(&entry_parameters(&map))?;
    with_keys(map, lambda, this.call.context)
}

fn with_keys(map: Expr, lambda: Lambda, context: &Context) -> Result<Expr> {
    let (key, value, nullable) = entry_types(&map);
    let maker = MapMaker::new(lambda.body.data_type().clone(), value.clone(), context)?;
    Ok(each::collect(
        ("transform_keys", maker.data_type(nullable)),
        vec![map],
        lambda,
        Kept::Results,
        true,
        move |arena, map, keys| {
            maker.make(arena, keys.iter().copied().zip(Map::new(map, &key, &value).values)).map(Datum::bytes)
        },
    ))
}

fn transform_values(mut this: Invocation<'_>) -> Result<Expr> {
    let map = this.map(0)?;
    let lambda = this.lambda(&entry_parameters(&map))?;
    Ok(with_values(map, lambda))
}

fn with_values(map: Expr, lambda: Lambda) -> Expr {
    let (key, value) = (entry_types(&map).0, lambda.body.data_type().clone());
    let result = T::map(key.clone(), value.clone(), lambda.body.nullable());
    each::collect(("transform_values", result), vec![map], lambda, Kept::Results, false, move |arena, map, values| {
        let keys = Map::new(map, &key, &value).keys;
        Ok(map_of_arrays_in(arena, keys.bytes(), array_in(arena, &value, values.iter().copied())))
    })
}

fn map_zip_with(mut this: Invocation<'_>) -> Result<Expr> {
    let call = &this.call;
    let maps = [this.map(0)?, this.map(1)?];
    let [(first_key, first, _), (second_key, second, _)] = maps.each_ref().map(entry_types);
    let holds_both = |key: &T| !may_become_null(&first_key, key) && !may_become_null(&second_key, key);
    let Some(key) = wider_type(&first_key, &second_key, call.ansi()).filter(holds_both) else {
        let (a, b) = (sql_name(&first_key), sql_name(&second_key));
        bail!("DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES", "`map_zip_with` cannot match keys of {a} with keys of {b}.");
    };
    call.require_orderable(&key)?;
    let widened = |map: Expr| {
        let (_, value, nullable) = entry_types(&map);
        call.cast(map, &T::map(key.clone(), value, nullable))
    };
    let maps = maps.into_iter().map(widened).collect::<Result<_>>()?;
    let parameters = [(key.clone(), false), (first, true), (second, true)];
    let lambda = this.lambda(&parameters)?;
    let (aligned, fields) = align(maps, parameters.map(|(part, _)| part));
    let value = lambda.body.data_type().clone();
    let result = T::map(key, value.clone(), lambda.body.nullable());
    Ok(each::collect(
        ("map_zip_with", result),
        vec![aligned],
        lambda,
        Kept::Results,
        false,
        move |arena, aligned, values| {
            let keys = sinter_core::nested::Struct::new(aligned, &fields).get(0).bytes();
            Ok(map_of_arrays_in(arena, keys, array_in(arena, &value, values.iter().copied())))
        },
    ))
}

/// A struct of three arrays: the keys of either of two maps, and the value of each in the one and in the other.
fn align(maps: Vec<Expr>, parts: [T; 3]) -> (Expr, Schema) {
    let schema: Schema = parts.clone().map(|part| Field::new("", T::array(part, true), false)).into();
    let fields = schema.clone();
    let function = Function::native("align", move |arena, args| {
        let (mut keys, maps) =
            (Distinct::new(&parts[0]), [0, 1].map(|at| Map::new(args[at].bytes(), &parts[0], &parts[at + 1])));
        maps.iter().for_each(|map| keys.extend(map.keys));
        let [first, second] = [0, 1].map(|at| {
            let mut values = Datums::from_elem(Datum::Null, keys.values().len());
            for (key, value) in maps[at].iter().rev() {
                values[keys.position(key).expect("every key was added")] = value;
            }
            array_of(arena, &parts[at + 1], values.iter().copied())
        });
        Ok(Datum::Bytes(struct_in(arena, &fields, &[array_of(arena, &parts[0], keys.values()), first, second])))
    });
    (function.total().apply(maps, T::Struct(schema.clone())), schema)
}
