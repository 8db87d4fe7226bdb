//! Schemas of files.

use sinter_core::{Case, DataType, Field, HashSet, Result, Schema, bail};
use sinter_functions::collection::all_nullable;

pub(crate) fn same_name(a: &str, b: &str, case_sensitive: bool) -> bool {
    Case::new(case_sensitive).same(a, b)
}

pub(crate) fn check_unique_names(schema: &[Field], case_sensitive: bool) -> Result<()> {
    let mut seen = HashSet::default();
    match schema.iter().find(|field| !seen.insert(Case::new(case_sensitive).fold(&field.name))) {
        Some(field) => bail!("COLUMN_ALREADY_EXISTS", "The column `{}` stands twice.", field.name),
        None => Ok(()),
    }
}

/// A file may hold NULL anywhere, whatever was declared.
pub(crate) fn nullable(field: &Field) -> Field {
    Field::new(field.name.clone(), all_nullable(&field.data_type), true)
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
