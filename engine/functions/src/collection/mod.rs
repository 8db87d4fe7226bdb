//! Functions of arrays, maps and structs.

pub(crate) mod access;
pub(crate) mod array;
pub(crate) mod construct;
mod distinct;
mod each;
pub(crate) mod generator;
pub(crate) mod lambda;
mod load;
pub(crate) mod map;
pub(crate) mod reduce;
pub(crate) mod sequence;
pub(crate) mod set;
mod store;
pub(crate) mod vector;

use bumpalo::Bump;
use sinter_core::nested::array_in;
use sinter_core::{DataType, Datum, Field, Result, bail};
use smallvec::SmallVec;

pub use access::{as_field, field_source};
pub use access::{extract, struct_field};
pub use construct::{make_array, make_struct};
pub use lambda::{map_elements, map_entries};
pub use map::sort_maps;

use crate::Expr;
use crate::call::sql_name;
use crate::registry::{Call, Expected};

/// Values being gathered. Most collections are small enough for the stack.
pub(crate) type Datums<'a> = SmallVec<[Datum<'a>; 16]>;

/// An array's element type, and whether elements may be NULL.
pub(crate) fn element_type(array: &Expr) -> (DataType, bool) {
    let DataType::Array(element, nullable) = array.data_type() else { panic!("{array} is not an array") };
    (DataType::clone(element), *nullable)
}

/// A map's key and value types, and whether values may be NULL.
fn entry_types(map: &Expr) -> (DataType, DataType, bool) {
    let DataType::Map(key, value, nullable) = map.data_type() else { panic!("{map} is not a map") };
    (DataType::clone(key), DataType::clone(value), *nullable)
}

#[inline]
pub(crate) fn array_of<'a, 'v>(
    arena: &'a Bump,
    element: &DataType,
    elements: impl IntoIterator<Item = Datum<'v>, IntoIter: Clone>,
) -> Datum<'a> {
    Datum::Bytes(array_in(arena, element, elements))
}

impl Call<'_> {
    fn array(&self, index: usize) -> Result<Expr> {
        self.arg_in(index, &[Expected::Array])
    }

    fn map(&self, index: usize) -> Result<Expr> {
        self.arg_in(index, &[Expected::Map])
    }

    /// An argument that is not cast, unless it is an untyped NULL.
    pub(crate) fn exact_arg(&self, index: usize, data_type: &DataType) -> Result<Expr> {
        match self.data_type(index) {
            found if found == data_type || *found == DataType::Null => self.arg(index, data_type),
            _ => Err(self.wrong_type(index, sql_name(data_type))),
        }
    }

    fn refuse_untyped_nulls(&self) -> Result<()> {
        if self.args.iter().any(|arg| *arg.data_type() == DataType::Null) {
            bail!("DATATYPE_MISMATCH.NULL_TYPE", "`{}` cannot take a NULL that has no type.", self.name);
        }
        Ok(())
    }

    /// `array` with its elements cast.
    fn with_elements(&self, array: Expr, element: &DataType) -> Result<Expr> {
        let (own, nullable) = element_type(&array);
        let nullable = nullable || crate::coercion::may_become_null(&own, element);
        self.cast(array, &DataType::array(element.clone(), nullable))
    }

    /// The array that is the first argument and the value that is the last, with the type that `join` finds for both.
    fn array_and_element(&self, join: fn(&DataType, &DataType, bool) -> Option<DataType>) -> Result<(Expr, Expr)> {
        let (DataType::Array(element, _), Some(value)) = (self.data_type(0), self.args.last()) else {
            return Err(self.wrong_type(0, Expected::Array));
        };
        let Some(common) = join(element, value.data_type(), false) else {
            let (name, array, value) = (self.name, sql_name(self.data_type(0)), sql_name(value.data_type()));
            bail!(
                "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES",
                "`{name}` cannot take {value} as an element of {array}."
            );
        };
        Ok((self.with_elements(self.args[0].clone(), &common)?, self.cast(value.clone(), &common)?))
    }
}

/// The same type, in which every element, value and field may be NULL.
pub fn all_nullable(data_type: &DataType) -> DataType {
    sinter_core::with_stack(|| match data_type {
        DataType::Array(element, _) => DataType::array(all_nullable(element), true),
        DataType::Map(key, value, _) => DataType::map(all_nullable(key), all_nullable(value), true),
        DataType::Struct(fields) => DataType::Struct(
            fields.iter().map(|field| Field::new(field.name.clone(), all_nullable(&field.data_type), true)).collect(),
        ),
        flat => flat.clone(),
    })
}
