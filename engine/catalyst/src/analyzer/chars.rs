//! `CHAR` and `VARCHAR` columns. Both read as strings, and the former are padded, also when they are compared.

use sinter_core::{DataType, Field, Result, Scalar};
use sinter_functions::{Attribute, Expr, collection, evaluate};

use super::Analyzer;
use super::star::{fields_of, null_if_null};
use crate::logical::{Named, Plan};

impl Analyzer<'_> {
    /// A scan of columns with these declared types, with those that are `CHAR` padded to their length.
    pub(super) fn pad_columns(&mut self, scan: Plan, schema: &[Field]) -> Result<Plan> {
        if !schema.iter().any(|field| has_chars(&field.data_type)) {
            return Ok(scan);
        }
        let mut columns: Vec<_> = scan.output().iter().map(Named::pass).collect();
        for (column, field) in columns.iter_mut().zip(schema).filter(|(_, field)| has_chars(&field.data_type)) {
            *column = Named::fresh(field.name.clone(), self.pad(column.expr.clone(), &field.data_type)?);
            if let DataType::Char(length) = field.data_type {
                self.char_lengths.insert(column.attribute.id, length);
            }
        }
        Ok(scan.project(columns))
    }

    fn pad(&self, value: Expr, declared: &DataType) -> Result<Expr> {
        match declared {
            DataType::Char(length) => {
                let own = self.apply("length", vec![value.clone()])?;
                self.apply("rpad", vec![value, self.apply("greatest", vec![own, Expr::int(*length as i32)])?])
            }
            _ if !has_chars(declared) => Ok(value),
            DataType::Array(element, _) => collection::map_elements(value, |own| self.pad(own, element)),
            DataType::Map(keys, values, _) => {
                collection::map_entries(value, |key| self.pad(key, keys), |own| self.pad(own, values), self.context)
            }
            DataType::Struct(fields) => {
                let own = fields_of(&value).into_iter().flatten().zip(fields.iter());
                let padded = own.map(|((name, own), field)| Ok((name, self.pad(own, &field.data_type)?)));
                Ok(null_if_null(value, collection::make_struct(padded.collect::<Result<_>>()?)))
            }
            _ => Ok(value),
        }
    }

    fn char_length(&self, value: &Expr) -> Option<u32> {
        self.char_lengths.get(&value.as_column()?).copied()
    }

    /// Makes `copy` a `CHAR` column if `original` is one.
    pub(super) fn inherit_length(&mut self, copy: &Attribute, original: &Expr) {
        let length = self.char_length(original).filter(|_| copy.data_type == DataType::String);
        self.char_lengths.extend(length.map(|length| (copy.id, length)));
    }

    pub(super) fn inherit_lengths<'c>(&mut self, copies: &[Attribute], originals: impl Iterator<Item = &'c Attribute>) {
        if !self.char_lengths.is_empty() {
            copies.iter().zip(originals).for_each(|(copy, original)| self.inherit_length(copy, &original.expr()));
        }
    }

    /// If `function` compares `CHAR` columns with each other or with constants, pads all to one length.
    pub(super) fn pad_operands(&self, function: &str, operands: &mut [Expr]) -> Result<()> {
        if self.char_lengths.is_empty()
            || !matches!(function, "=" | "==" | "!=" | "<>" | "<=>" | "<" | "<=" | ">" | ">=" | "in")
            || operands.iter().all(|operand| self.char_length(operand).is_none())
        {
            return Ok(());
        }
        let mut lengths = Vec::new();
        for operand in &*operands {
            let is_text = matches!(operand.data_type(), DataType::String | DataType::Null);
            lengths.push(match self.char_length(operand) {
                Some(length) => Some(i64::from(length)),
                None if is_text && operand.is_constant() => {
                    match evaluate(&self.apply("length", vec![operand.clone()])?)? {
                        Scalar::Int(length) => Some(length),
                        _ => None,
                    }
                }
                None => return Ok(()),
            });
        }
        let longest = lengths.iter().copied().max().flatten().unwrap_or(0);
        for (operand, _) in operands.iter_mut().zip(lengths).filter(|(_, own)| own.is_some_and(|own| own < longest)) {
            *operand = self.apply("rpad", vec![operand.clone(), Expr::int(longest as i32)])?;
        }
        Ok(())
    }
}

fn has_chars(data_type: &DataType) -> bool {
    data_type.any(&|part| matches!(part, DataType::Char(_)))
}
