//! Schemas of files.

use sinter_core::{DataType, Field, HashSet, Result, Schema, bail, with_stack};

pub(crate) fn same_name(a: &str, b: &str, case_sensitive: bool) -> bool {
    match case_sensitive {
        true => a == b,
        false if a.is_ascii() && b.is_ascii() => a.eq_ignore_ascii_case(b),
        false => a.to_lowercase() == b.to_lowercase(),
    }
}

pub(crate) fn check_unique_names(schema: &[Field], case_sensitive: bool) -> Result<()> {
    let mut seen = HashSet::default();
    let key = |field: &Field| if case_sensitive { field.name.to_string() } else { field.name.to_lowercase() };
    match schema.iter().find(|field| !seen.insert(key(field))) {
        Some(field) => bail!("COLUMN_ALREADY_EXISTS", "The column `{}` stands twice.", field.name),
        None => Ok(()),
    }
}

/// A file may hold NULL anywhere, whatever was declared.
pub(crate) fn nullable(field: &Field) -> Field {
    fn nullable_type(data_type: &DataType) -> DataType {
        with_stack(|| match data_type {
            DataType::Array(element, _) => DataType::array(nullable_type(element), true),
            DataType::Map(key, value, _) => DataType::map(nullable_type(key), nullable_type(value), true),
            DataType::Struct(fields) => DataType::Struct(fields.iter().map(nullable).collect()),
            other => other.clone(),
        })
    }
    Field::new(field.name.clone(), nullable_type(&field.data_type), true)
}

/// The fields of `left`, and then those that only `right` has.
pub(crate) fn merge_schemas(left: &Schema, right: &Schema, case_sensitive: bool) -> Result<Schema> {
    if left == right {
        return Ok(left.clone());
    }
    let mut fields = left.to_vec();
    for new in right.iter() {
        match fields.iter_mut().find(|field| same_name(&field.name, &new.name, case_sensitive)) {
            Some(field) => field.data_type = merge_types(new, &field.data_type, &new.data_type, case_sensitive)?,
            None => fields.push(new.clone()),
        }
    }
    Ok(fields.into())
}

fn merge_types(field: &Field, left: &DataType, right: &DataType, case_sensitive: bool) -> Result<DataType> {
    use DataType::*;
    let merge = |left, right| merge_types(field, left, right, case_sensitive);
    Ok(match (left, right) {
        (Struct(left), Struct(right)) => Struct(merge_schemas(left, right, case_sensitive)?),
        (Array(left, _), Array(right, _)) => DataType::array(merge(left, right)?, true),
        (Map(left_key, left, _), Map(right_key, right, _)) => {
            DataType::map(merge(left_key, right_key)?, merge(left, right)?, true)
        }
        (Decimal(left, scale), Decimal(right, right_scale)) if scale == right_scale => {
            Decimal(*left.max(right), *scale)
        }
        _ if left == right => left.clone(),
        _ => bail!("CANNOT_MERGE_SCHEMAS", "Its `{}` holds {right}, where earlier files hold {left}.", field.name),
    })
}
