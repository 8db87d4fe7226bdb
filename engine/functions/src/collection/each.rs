//! Loops over collections, with a lambda's body emitted inside them.
//!
//! A loop's inputs are arrays, maps, which stand for their keys and their values, and structs of arrays. The lambda
//! is given an element of each array, NULL past its end, and then the index.

use std::fmt::Write;
use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, HashMap, HashSet, Range, Repr, Result, Scalar, with_stack};
use sinter_jit::{Bool, Comparison, Int, Label, Ptr};

use super::store::ArrayWriter;
use crate::emit::{Bytes, Emitter, Value};
use crate::registry::Lambda;
use crate::{Attribute, ColumnId, Expr, Function, Kind, Routine};

/// Larger expressions are searched for smaller ones.
const LARGEST_CAPTURED: usize = 256;
const DATUM: usize = size_of::<Datum<'static>>();

/// The lambdas of one call. The columns that they mention from outside become its last arguments, and so does costly
/// work on those alone, which is thus done once and not for each element.
pub(super) struct Closure {
    pub lambdas: Vec<Lambda>,
    pub captured: Vec<Expr>,
    /// What the lambdas know each of `captured` by.
    names: Vec<Attribute>,
}

pub(super) fn id_of(node: &Expr) -> Option<ColumnId> {
    if let Kind::Column(id, _) | Kind::Parameter(id) = node.kind() { Some(*id) } else { None }
}

impl Closure {
    pub fn new(mut lambdas: Vec<Lambda>) -> Self {
        let own: HashSet<_> = lambdas.iter().flat_map(|lambda| &lambda.parameters).map(|p| p.id).collect();
        let (mut captured, mut names, mut known) = (Vec::new(), Vec::new(), HashMap::default());
        let is_from_outside = |node: &Expr| {
            let mut is_own = false;
            node.for_each_column(|id| is_own |= own.contains(&id));
            !is_own
        };
        let mut capture = |node: &Expr| {
            let is_hoisted = node.is_worth_hoisting() && node.size() <= LARGEST_CAPTURED;
            let is_captured = (id_of(node).is_some() || is_hoisted) && is_from_outside(node);
            let name = known.entry(is_captured.then(|| node.clone())?).or_insert_with(|| {
                let name = Attribute::fresh("", node.data_type().clone(), true);
                captured.push(node.clone());
                names.push(name.clone());
                Attribute { nullable: node.nullable(), ..name }.expr()
            });
            Some(name.clone())
        };
        lambdas.iter_mut().for_each(|lambda| lambda.body = lambda.body.substitute(&mut capture));
        Self { lambdas, captured, names }
    }

    /// The lambdas' parameters, and then what they have captured.
    pub fn variables(&self) -> Vec<Attribute> {
        self.lambdas.iter().flat_map(|lambda| &lambda.parameters).chain(&self.names).cloned().collect()
    }

    /// Gives `function` the lambdas' traits, and applies it to `inputs` and the captured columns.
    pub fn apply(&self, function: Function, inputs: Vec<Expr>, result: T) -> Expr {
        let can_fail = function.can_fail || self.lambdas.iter().any(|lambda| lambda.body.can_fail());
        let function = function.can_fail(can_fail).sees_nulls().costly().detail(self.fingerprint());
        let function = if self.is_deterministic() { function } else { function.nondeterministic() };
        function.apply(inputs.into_iter().chain(self.captured.iter().cloned()).collect(), result)
    }

    fn is_deterministic(&self) -> bool {
        self.lambdas.iter().all(|lambda| lambda.body.is_deterministic())
    }

    /// A text that is the same for lambdas that differ only in the names of their variables.
    fn fingerprint(&self) -> String {
        fn number(node: &Expr, variables: &[Attribute], numbers: &mut HashMap<Expr, usize>, out: &mut String) -> usize {
            if let Some(known) = numbers.get(node) {
                return *known;
            }
            let args: Vec<_> =
                node.args().iter().map(|arg| with_stack(|| number(arg, variables, numbers, out))).collect();
            let _ = match variables.iter().position(|variable| Some(variable.id) == id_of(node)) {
                Some(position) => write!(out, "${position};"),
                None => write!(out, "{:?}{args:?}{}{};", node.kind(), node.data_type(), node.can_fail()),
            };
            numbers.insert(node.clone(), numbers.len());
            numbers.len() - 1
        }
        let (variables, mut numbers, mut out) = (self.variables(), HashMap::default(), String::new());
        for lambda in &self.lambdas {
            number(&lambda.body, &variables, &mut numbers, &mut out);
        }
        out
    }

    /// Emits the body of a lambda, which ignores any `values` beyond its parameters. `args` are the call's.
    pub(super) fn emit(&self, e: &mut Emitter, lambda: usize, values: Vec<Value>, args: &[Value]) -> Value {
        let Lambda { parameters, body } = &self.lambdas[lambda];
        let captured = self.names.iter().map(|name| name.id).zip(args[args.len() - self.captured.len()..].to_vec());
        e.isolated(|e| {
            for (id, value) in parameters.iter().map(|parameter| parameter.id).zip(values).chain(captured) {
                e.bind_value(id, value);
            }
            let result = e.evaluate(body);
            e.decoded(result)
        })
    }
}

/// The arrays of a loop in one row.
pub(super) struct Arrays {
    arrays: Vec<(Bytes, T)>,
    len: Int,
    /// Whether some may be shorter than `len`.
    is_ragged: bool,
}

impl Arrays {
    fn new(e: &mut Emitter, types: &[T], inputs: &[Value]) -> Self {
        let mut arrays = Vec::new();
        types.iter().zip(inputs).for_each(|(data_type, input)| Self::gather(e, data_type, input.bytes(), &mut arrays));
        let len = arrays.iter().take(types.len()).fold(Int::from(0), |longest, (array, _)| {
            let len = e.array_len(*array);
            e.max(longest, len)
        });
        Self { arrays, len, is_ragged: types.len() > 1 }
    }

    fn gather(e: &mut Emitter, data_type: &T, input: Bytes, arrays: &mut Vec<(Bytes, T)>) {
        match data_type {
            T::Array(element, _) => arrays.push((input, T::clone(element))),
            T::Map(key, value, _) => {
                arrays.extend(e.map_arrays(input).into_iter().zip([T::clone(key), T::clone(value)]))
            }
            T::Struct(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    let array = e.struct_field(input, fields, index).bytes();
                    Self::gather(e, &field.data_type, array, arrays);
                }
            }
            _ => unreachable!("{data_type} is not a collection"),
        }
    }

    /// `body` is given the elements, the index, and where to jump to leave the loop.
    pub(super) fn for_each(&self, e: &mut Emitter, body: impl FnOnce(&mut Emitter, Vec<Value>, Int, Label)) {
        let extents: Vec<_> =
            self.arrays.iter().map(|(array, _)| (e.array_len(*array), e.array_slots(*array))).collect();
        let (head, done, counter) = (e.label(), e.label(), e.int_variable(Bytes::LENGTHS, 0));
        e.bind(head);
        let index = e.get(counter);
        let has_more = e.compare(Comparison::Less, index, self.len);
        e.jump_unless(has_more, done);
        let element = |((array, element), (len, slots)): (&(Bytes, T), (Int, Ptr))| match if self.is_ragged {
            e.compare(Comparison::Less, index, len)
        } else {
            Bool::TRUE
        } {
            Bool::Known(false) => Value::null(element.repr()),
            is_inside => e.if_present(is_inside, |e| e.element_among(*array, slots, index, element)),
        };
        let elements = self.arrays.iter().zip(extents).map(element).collect();
        body(e, elements, index, done);
        let next = e.add(index, 1);
        e.set(counter, next.assume(Bytes::LENGTHS));
        e.jump(head);
        e.bind(done);
    }
}

/// A call that is NULL if one of its first `collections` arguments is, and otherwise what `body` makes of them.
pub(super) fn looping(
    function: (&'static str, T),
    (inputs, collections): (Vec<Expr>, usize),
    lambdas: Vec<Lambda>,
    (can_fail, may_be_null): (bool, bool),
    body: impl Fn(&mut Emitter, &Closure, Arrays, &[Value]) -> Value + Send + Sync + 'static,
) -> Expr {
    let ((name, result), closure) = (function, Arc::new(Closure::new(lambdas)));
    let types: Vec<_> = inputs[..collections].iter().map(|input| input.data_type().clone()).collect();
    let (shared, repr) = (Arc::clone(&closure), result.repr());
    let emit = Arc::new(move |e: &mut Emitter, args: &[Value]| {
        let present = args[..collections].iter().fold(Bool::TRUE, |present, input| e.and_not(present, input.is_null));
        if present.known() == Some(false) {
            return Value::null(repr);
        }
        e.if_present(present, |e| {
            let arrays = Arrays::new(e, &types, args);
            body(e, &shared, arrays, args)
        })
    });
    // On constants the loop is run at once, as a native function would be.
    let variables =
        inputs.iter().chain(&closure.captured).map(|arg| Attribute::fresh("", arg.data_type().clone(), true));
    let (variables, own_emit): (Vec<_>, _) = (variables.collect(), Arc::clone(&emit));
    let reprs: Vec<_> = variables.iter().map(|variable| variable.data_type.repr()).collect();
    let call = Function::inline(name, move |e, args| own_emit(e, args)).sees_nulls();
    let call = call.apply(variables.iter().map(Attribute::expr).collect(), result.clone());
    let routine = closure.is_deterministic().then(|| Routine::new(variables, call));
    let function = Function::inline(name, move |e, args| {
        let known: Option<Vec<_>> = args.iter().zip(&reprs).map(|(arg, repr)| e.known_value(arg, *repr)).collect();
        let folded = routine.as_ref().zip(known).and_then(|(routine, known)| {
            routine.call(&Bump::new(), &known.iter().map(Scalar::datum).collect::<Vec<_>>()).map(Datum::to_scalar).ok()
        });
        match folded {
            Some(value) => e.constant(&value, repr),
            None => emit(e, args),
        }
    });
    let may_be_null = may_be_null || inputs[..collections].iter().any(Expr::nullable);
    closure.apply(function.can_fail(can_fail).may_be_null(may_be_null), inputs, result)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kept {
    /// The lambda's result for each element.
    Results,
    /// The elements for which the lambda is true.
    Passing,
}

/// Gives `finish` the first input and the values that are `kept`. It may fail only if `can_fail`.
pub(super) fn collect(
    (name, result): (&'static str, T),
    inputs: Vec<Expr>,
    lambda: Lambda,
    kept: Kept,
    can_fail: bool,
    finish: impl for<'a> Fn(&'a Bump, &'a [u8], &[Datum<'a>]) -> Result<&'a [u8]> + Send + Sync + 'static,
) -> Expr {
    let finish = Function::native(name, move |arena, args| {
        // SAFETY: the loop below has written this many datums there, and they last as long as the arena.
        let results = unsafe { std::slice::from_raw_parts(args[1].int() as *const Datum<'_>, args[2].int() as usize) };
        finish(arena, args[0].bytes(), results).map(Datum::Bytes)
    });
    let (finish, repr, count) = (finish.may_be_null(false), lambda.body.data_type().repr(), inputs.len());
    looping(
        (name, result.clone()),
        (inputs, count),
        vec![lambda],
        (can_fail, false),
        move |e, closure, arrays, args| {
            let size = e.multiply(arrays.len, DATUM);
            let results = e.allocate(size);
            let (address, count) = (e.address(results), e.int_variable(Bytes::LENGTHS, 0));
            arrays.for_each(e, |e, mut values, index, _| {
                let element = values[0].clone();
                values.push(index.into());
                let value = closure.emit(e, 0, values, args);
                let (value, repr, is_kept) = match kept {
                    Kept::Results => (value, repr, Bool::TRUE),
                    Kept::Passing => (element, arrays.arrays[0].1.repr(), e.is_true(&value)),
                };
                let before = e.get(count);
                let (slot, after) = (e.element(results, before, DATUM), e.add(before, is_kept.as_int()));
                e.store_datum(slot, 0, &value, repr);
                e.set(count, after.assume(Bytes::LENGTHS));
            });
            let parts =
                [(args[0].bytes().into(), Repr::Bytes), (address.into(), Repr::Int), (e.get(count).into(), Repr::Int)];
            e.call_native(&finish, &parts, &result)
        },
    )
}

/// An array of the values that are `kept`, of a type that [`ArrayWriter`] takes.
pub(super) fn numbers((name, result): (&'static str, T), inputs: Vec<Expr>, lambda: Lambda, kept: Kept) -> Expr {
    let T::Array(element, _) = result.clone() else { unreachable!("{result} is not an array") };
    let count = inputs.len();
    looping((name, result), (inputs, count), vec![lambda], (false, false), move |e, closure, arrays, args| {
        let writer = ArrayWriter::new(e, &element, arrays.len);
        arrays.for_each(e, |e, mut values, index, _| {
            let first = values[0].clone();
            values.push(index.into());
            let value = closure.emit(e, 0, values, args);
            let (value, is_kept) = if kept == Kept::Passing { (first, e.is_true(&value)) } else { (value, Bool::TRUE) };
            writer.push(e, &value, is_kept);
        });
        writer.finish(e)
    })
}

/// The least or greatest of an array's integers.
pub(super) fn extreme(name: &'static str, array: Expr, is_greatest: bool) -> Expr {
    let (element, _) = super::element_type(&array);
    let range = element.range().unwrap_or(Range::ALL);
    looping((name, element), (vec![array], 1), Vec::new(), (false, true), move |e, _, arrays, _| {
        let neutral = Int::from(if is_greatest { range.min } else { range.max });
        let (best, is_empty) = (e.int_variable(range, neutral), e.int_variable(Range::new(0, 1), 1));
        arrays.for_each(e, |e, values, _, _| {
            let (old, was_empty) = (e.get(best), e.get(is_empty).as_bool());
            let (next, still_empty) =
                (e.select(values[0].is_null, neutral, values[0].int()), e.and(was_empty, values[0].is_null));
            let new = if is_greatest { e.max(old, next) } else { e.min(old, next) };
            e.set(best, new);
            e.set(is_empty, still_empty.as_int());
        });
        Value::from(e.get(best)).or_null(e.get(is_empty).as_bool())
    })
}

/// Whether an array of flat elements holds `value`, which is not NULL. If not, a NULL element makes the answer NULL.
pub(super) fn contains(array: Expr, value: Expr) -> Expr {
    let (types, (element, may_be_null)) = ([array.data_type().clone()], super::element_type(&array));
    let function = Function::inline("array_contains", move |e, args| {
        if let Some(known) = e.known_bytes(&args[0]).filter(|known| !known.is_empty()) {
            let known = Array::new(known, &element);
            let members: Vec<_> = known.iter().filter(|member| !member.is_null()).map(Datum::to_scalar).collect();
            let has_null = Bool::Known(known.has_null());
            let found = e.is_in_set(&args[1], &element, &members.iter().collect::<Vec<_>>());
            return Value::from(found).or_null(e.and_not(has_null, found));
        }
        let [found, unknown] = [(); 2].map(|()| e.int_variable(Range::new(0, 1), 0));
        Arrays::new(e, &types, args).for_each(e, |e, values, _, done| {
            let (equal, before) = (e.compare_values(Comparison::Equal, &values[0], &args[1]), e.get(unknown).as_bool());
            let (is_found, is_unknown) = (e.and_not(equal, values[0].is_null), e.or(before, values[0].is_null));
            e.set(found, is_found.as_int());
            e.set(unknown, is_unknown.as_int());
            e.jump_if(is_found, done);
        });
        let (found, unknown) = (e.get(found).as_bool(), e.get(unknown).as_bool());
        Value::from(found).or_null(e.and_not(unknown, found))
    });
    function.total().may_be_null(may_be_null).costly().apply(vec![array, value], T::Boolean)
}

/// `wanted` as soon as the lambda gives it; otherwise NULL if it gave a NULL, and else the opposite.
pub(super) fn search(name: &'static str, array: Expr, lambda: Lambda, wanted: bool) -> Expr {
    let traits = (false, lambda.body.nullable());
    looping((name, T::Boolean), (vec![array], 1), vec![lambda], traits, move |e, closure, arrays, args| {
        let [found, unknown] = [(); 2].map(|()| e.int_variable(Range::new(0, 1), 0));
        arrays.for_each(e, |e, values, _, done| {
            let verdict = closure.emit(e, 0, values, args);
            let before = e.get(unknown).as_bool();
            let is_unknown = e.or(before, verdict.is_null);
            e.set(unknown, is_unknown.as_int());
            let is_wanted = e.compare(Comparison::Equal, verdict.int(), i32::from(wanted));
            let is_found = e.and_not(is_wanted, verdict.is_null);
            e.set(found, is_found.as_int());
            e.jump_if(is_found, done);
        });
        let (found, unknown) = (e.get(found).as_bool(), e.get(unknown).as_bool());
        Value::from(if wanted { found } else { e.not(found) }).or_null(e.and_not(unknown, found))
    })
}
