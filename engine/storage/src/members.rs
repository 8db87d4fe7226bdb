//! The fields of structs, numbered as [columns past a table's schema](sinter_core::table::Table::member).

use sinter_core::{DataType, Field};

pub(crate) struct Member {
    pub field: Field,
    /// The position of the struct, and the field's index in it. A column of the schema has none.
    pub owner: Option<(usize, usize)>,
}

impl Member {
    /// The schema's own columns come first. The owners of the others ascend.
    pub fn all(schema: &[Field]) -> Vec<Self> {
        let mut all: Vec<_> = schema.iter().map(|field| Self { field: field.clone(), owner: None }).collect();
        for position in 0.. {
            let Some(next) = all.get(position) else { break };
            if let DataType::Struct(fields) = next.field.data_type.clone() {
                let typed = fields.iter().cloned().enumerate().filter(|(_, field)| field.data_type != DataType::Null);
                all.extend(typed.map(|(index, field)| Self { field, owner: Some((position, index)) }));
            }
        }
        all
    }
}
