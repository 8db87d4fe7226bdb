//! Making maps and taking them apart.

use bumpalo::Bump;
use sinter_core::nested::{Array, Map, Struct, compare, map_in, struct_in};
use sinter_core::{DataType as T, Datum, Error, Field, Result, Schema, bail, error, with_stack};

use super::construct::pairs;
use super::distinct::Distinct;
use super::{Datums, array_of, element_type, entry_types};
use crate::call::sql_name;
use crate::registry::{ANY, Call, Definition, Expected};
use crate::{Context, Expr, Function, cast};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["map"], 0..=ANY, "key, value, …", "A map of the given entries.", map),
    Definition::scalar(&["map_from_arrays"], 2..=2, "keys, values", "A map of two arrays of one length.", from_arrays),
    Definition::scalar(&["map_from_entries"], 1..=1, "entries", "A map of an array of pairs.", from_entries),
    Definition::scalar(&["map_concat"], 0..=ANY, "map, …", "A map of the entries of all the maps.", concat),
    Definition::scalar(&["map_entries"], 1..=1, "map", "The entries, as an array of structs.", |call| {
        Ok(entries(call.map(0)?))
    }),
    Definition::scalar(&["map_keys"], 1..=1, "map", "The keys, as an array.", |call| {
        let map = call.map(0)?;
        let result = T::array(entry_types(&map).0, true);
        let function = Function::inline("map_keys", |e, args| e.map_arrays(args[0].bytes())[0].into());
        Ok(function.total().apply(vec![map], result))
    }),
    Definition::scalar(&["map_values"], 1..=1, "map", "The values, as an array.", |call| {
        let map = call.map(0)?;
        let result = T::array(entry_types(&map).1, true);
        let function = Function::inline("map_values", |e, args| e.map_arrays(args[0].bytes())[1].into());
        Ok(function.total().apply(vec![map], result))
    }),
];

/// Builds maps whose keys are distinct and not NULL.
pub(crate) struct MapMaker {
    key: T,
    value: T,
    last_wins: bool,
}

impl MapMaker {
    pub fn new(key: T, value: T, context: &Context) -> Result<Self> {
        if has_maps(&key) {
            bail!("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", "A map's keys cannot be {}.", sql_name(&key));
        }
        let policy = context.settings.get("spark.sql.mapKeyDedupPolicy").unwrap_or_default();
        Ok(Self { key, value, last_wins: policy.trim().eq_ignore_ascii_case("LAST_WIN") })
    }

    pub fn data_type(&self, nullable: bool) -> T {
        T::map(self.key.clone(), self.value.clone(), nullable)
    }

    #[inline]
    pub fn make<'a>(
        &self,
        arena: &'a Bump,
        entries: impl Iterator<Item = (Datum<'a>, Datum<'a>)>,
    ) -> Result<Datum<'a>> {
        let (mut keys, mut values) = (Distinct::new(&self.key), Datums::new());
        for (key, value) in entries {
            if key.is_null() {
                bail!("NULL_MAP_KEY", "A map's key cannot be NULL.");
            }
            match keys.insert(key) {
                None => values.push(value),
                Some(position) if self.last_wins => values[position] = value,
                Some(_) => return Err(self.duplicate(key)),
            }
        }
        Ok(Datum::Bytes(map_in(arena, &self.key, keys.values(), &self.value, values.iter().copied())))
    }

    fn duplicate(&self, key: Datum<'_>) -> Error {
        let mut text = Vec::new();
        cast::write_text(&mut text, key, &self.key, &jiff::tz::TimeZone::UTC);
        error!(
            "DUPLICATED_MAP_KEY",
            "The map key {} occurs twice. Set \"spark.sql.mapKeyDedupPolicy\" to LAST_WIN to keep the later value.",
            String::from_utf8_lossy(&text)
        )
    }
}

fn map(call: Call<'_>) -> Result<Expr> {
    let (keys, values): (Vec<_>, Vec<_>) = pairs(&call)?.iter().cloned().map(<(Expr, Expr)>::from).unzip();
    let (keys, values) = (call.unify(&keys)?, call.unify(&values)?);
    let [key, value] = [&keys, &values].map(|all| all.first().map_or(T::Null, |first| first.data_type().clone()));
    let maker = MapMaker::new(key, value, call.context)?;
    let result = maker.data_type(values.iter().any(Expr::nullable));
    let function = Function::native("map", move |arena, args| {
        maker.make(arena, args.as_chunks().0.iter().map(|[key, value]| (*key, *value)))
    });
    let args = keys.into_iter().zip(values).flat_map(<[Expr; 2]>::from).collect();
    Ok(function.sees_nulls().may_be_null(false).apply(args, result))
}

fn from_arrays(call: Call<'_>) -> Result<Expr> {
    let args = vec![call.array(0)?, call.array(1)?];
    let (value, nullable) = element_type(&args[1]);
    let maker = MapMaker::new(element_type(&args[0]).0, value, call.context)?;
    let result = maker.data_type(nullable);
    let function = Function::native("map_from_arrays", move |arena, args| {
        let (keys, values) = (Array::new(args[0].bytes(), &maker.key), Array::new(args[1].bytes(), &maker.value));
        if keys.len() != values.len() {
            bail!("_LEGACY_ERROR_TEMP_2128", "A map cannot have {} keys and {} values.", keys.len(), values.len());
        }
        maker.make(arena, keys.iter().zip(values))
    });
    Ok(function.may_be_null(false).apply(args, result))
}

fn from_entries(call: Call<'_>) -> Result<Expr> {
    let (fields, may_lack_entries) = match call.data_type(0) {
        T::Array(element, nullable)
            if let T::Struct(fields) = &**element
                && fields.len() == 2 =>
        {
            (fields.clone(), *nullable)
        }
        _ => return Err(call.wrong_type(0, "an array of structs of two fields")),
    };
    let maker = MapMaker::new(fields[0].data_type.clone(), fields[1].data_type.clone(), call.context)?;
    let result = maker.data_type(fields[1].nullable);
    let function = super::array::on_array("map_from_entries", &call.args[0], move |arena, entries, _, _| {
        if entries.has_null() {
            return Ok(Datum::Null);
        }
        let entries = entries.iter().map(|entry| Struct::new(entry.bytes(), &fields));
        maker.make(arena, entries.map(|entry| (entry.get(0), entry.get(1))))
    });
    Ok(function.may_be_null(may_lack_entries).apply(call.args, result))
}

fn concat(call: Call<'_>) -> Result<Expr> {
    if let Some(index) = call.args.iter().position(|arg| !matches!(arg.data_type(), T::Map(..))) {
        return Err(call.wrong_type(index, Expected::Map));
    }
    let maps = call.unify(&call.args)?;
    let (key, value, nullable) = maps.first().map_or((T::String, T::String, true), entry_types);
    let maker = MapMaker::new(key, value, call.context)?;
    let result = maker.data_type(nullable);
    let function = Function::native("map_concat", move |arena, args| {
        maker.make(arena, args.iter().flat_map(|map| Map::new(map.bytes(), &maker.key, &maker.value).iter()))
    });
    Ok(function.may_be_null(false).apply(maps, result))
}

pub(super) fn entries(map: Expr) -> Expr {
    let (key, value, nullable) = entry_types(&map);
    let fields: Schema = [Field::new("key", key, false), Field::new("value", value, nullable)].into();
    let entry_type = T::Struct(fields.clone());
    let result = T::array(entry_type.clone(), false);
    let function = Function::native("map_entries", move |arena, args| {
        let map = Map::new(args[0].bytes(), &fields[0].data_type, &fields[1].data_type);
        let entries: Datums =
            map.iter().map(|(key, value)| Datum::Bytes(struct_in(arena, &fields, &[key, value]))).collect();
        Ok(array_of(arena, &entry_type, entries.iter().copied()))
    });
    function.total().apply(vec![map], result)
}

fn has_maps(data_type: &T) -> bool {
    data_type.any(&|part| matches!(part, T::Map(..)))
}

fn has_several_forms(data_type: &T) -> bool {
    data_type.any(&|part| matches!(part, T::Map(..)) || part.is_floating())
}

/// A nested value as Spark groups by it: with each map in the order of its keys, and no negative zero.
pub fn sort_maps(value: Expr) -> Expr {
    let data_type = value.data_type().clone();
    let is_sorted = value.as_call().is_some_and(|function| function.name() == "map_sort");
    if !data_type.is_nested() || !has_several_forms(&data_type) || is_sorted {
        return value;
    }
    let (result, has_maps) = (data_type.clone(), has_maps(&data_type));
    let function = Function::native("map_sort", move |arena, args| {
        // The upper half of a double, or a whole float.
        let may_have_negative_zero = || args[0].bytes().as_chunks().0.contains(&(-0f32).to_le_bytes());
        Ok(if has_maps || may_have_negative_zero() { with_sorted_maps(arena, args[0], &data_type) } else { args[0] })
    });
    function.total().apply(vec![value], result)
}

fn with_sorted_maps<'a>(arena: &'a Bump, value: Datum<'a>, data_type: &T) -> Datum<'a> {
    let bytes = match value {
        Datum::Bytes(bytes) => bytes,
        Datum::Float(value) => return Datum::Float(value + 0.0),
        flat => return flat,
    };
    let part = |part, data_type: &T| {
        if has_several_forms(data_type) { with_stack(|| with_sorted_maps(arena, part, data_type)) } else { part }
    };
    match data_type {
        T::Array(element, _) => {
            let elements: Datums = Array::new(bytes, element).iter().map(|item| part(item, element)).collect();
            array_of(arena, element, elements.iter().copied())
        }
        T::Struct(fields) => {
            let values = Struct::new(bytes, fields).iter().zip(fields.iter());
            let values: Datums = values.map(|(item, field)| part(item, &field.data_type)).collect();
            Datum::Bytes(struct_in(arena, fields, &values))
        }
        T::Map(key, value, _) => {
            let mut entries: Vec<_> = Map::new(bytes, key, value).iter().map(|(k, v)| (k, part(v, value))).collect();
            entries.sort_by(|a, b| compare(a.0, b.0, key));
            Datum::Bytes(map_in(
                arena,
                key,
                entries.iter().map(|entry| entry.0),
                value,
                entries.iter().map(|entry| entry.1),
            ))
        }
        _ => value,
    }
}
