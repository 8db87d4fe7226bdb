//! Casts of arrays, maps and structs, part by part.

use bumpalo::Bump;
use sinter_core::nested::{Map, Struct, map_in, struct_in};
use sinter_core::{DataType, DataType as T, Datum, Result};

use super::{Cast, convert};
use crate::checked::Mode;
use crate::coercion::same_structure;
use crate::collection::map_elements;
use crate::{Attribute, Context, Expr, Function, Routine};

/// The cast of an element, key, value or field.
struct Part {
    from: DataType,
    to: DataType,
    routine: Option<Routine>,
    can_fail: bool,
}

impl Part {
    fn new(context: &Context, from: &DataType, to: &DataType, mode: Mode) -> Result<Self> {
        let parameter = Attribute::fresh("", from.clone(), true);
        let body = convert(context, parameter.expr(), to, mode)?;
        let (can_fail, changes) = (body.can_fail(), body.without_widening().as_column().is_none() && *from != T::Null);
        Ok(Self {
            from: from.clone(),
            to: to.clone(),
            routine: changes.then(|| Routine::new(vec![parameter], body)),
            can_fail,
        })
    }

    fn one<'a>(&self, arena: &'a Bump, value: Datum<'a>) -> Result<Datum<'a>> {
        self.routine.as_ref().map_or(Ok(value), |routine| routine.call(arena, &[value]))
    }

    fn all<'a>(&self, arena: &'a Bump, values: impl ExactSizeIterator<Item = Datum<'a>>) -> Result<&'a [Datum<'a>]> {
        Ok(arena.alloc_slice_try_fill_iter(values.map(|value| self.one(arena, value)))?)
    }
}

impl Cast {
    pub(super) fn of_nested(&self, context: &Context, value: Expr) -> Result<Expr> {
        let relabeled = |value| {
            Function::inline(self.name(), |_, args| args[0].clone()).total().apply(vec![value], self.to.clone())
        };
        if same_structure(&self.from, &self.to) {
            return Ok(relabeled(value));
        }
        if let T::Array(element, _) = &self.to {
            return map_elements(value, |part| convert(context, part, element, self.mode)).map(relabeled);
        }
        let parts = parts_of(&self.from).into_iter().zip(parts_of(&self.to));
        let parts: Vec<Part> =
            parts.map(|(from, to)| Part::new(context, from, to, self.mode)).collect::<Result<_>>()?;
        let (can_fail, cast) = (parts.iter().any(|part| part.can_fail), self.clone());
        let function = Function::native(self.name(), move |arena, args| {
            let bytes = args[0].bytes();
            Ok(Datum::Bytes(match (&cast.from, &cast.to, &parts[..]) {
                (T::Struct(from), T::Struct(to), _) => {
                    let fields =
                        Struct::new(bytes, from).iter().zip(&parts).map(|(field, part)| part.one(arena, field));
                    struct_in(arena, to, arena.alloc_slice_try_fill_iter(fields)?)
                }
                (_, _, [key, value]) => {
                    let map = Map::new(bytes, &key.from, &value.from);
                    let keys = key.all(arena, map.iter().map(|entry| entry.0))?;
                    let values = value.all(arena, map.iter().map(|entry| entry.1))?;
                    if keys.contains(&Datum::Null) {
                        return Ok(Datum::Null);
                    }
                    map_in(arena, &key.to, keys.iter().copied(), &value.to, values.iter().copied())
                }
                _ => unreachable!("{} is neither a struct nor a map", cast.from),
            }))
        });
        let may_lose_key = matches!(self.to, T::Map(..));
        Ok(function
            .can_fail(can_fail)
            .may_be_null(may_lose_key)
            .detail(&context.settings.time_zone_name)
            .apply(vec![value], self.to.clone()))
    }
}

fn parts_of(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        T::Map(key, value, _) => vec![key, value],
        T::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => Vec::new(),
    }
}
