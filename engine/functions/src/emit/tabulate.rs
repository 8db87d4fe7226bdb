//! An expression over one column of few values is computed once for each value, and looked up in each row.

use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::{DataType, Datum, Dictionary, Domain, Format, HashMap, Range, Repr, Scalar};
use sinter_jit::Ptr;

use super::{Emitter, Routine, Value};
use crate::{Attribute, Expr, Kind};

/// A table pays when each entry is looked up this often.
const ROWS_PER_ENTRY: u128 = 4;
const MOST_INTEGERS: u128 = 1 << 14;
/// Fewer entries are folded one by one, sooner than compiling.
const MOST_FOLDED: usize = 32;
/// Larger expressions are searched for smaller ones.
const MOST_NODES: usize = 256;

/// An expression's value for NULL, and then for each value or code of its column in order.
pub struct Tabulated(pub Vec<Scalar>);

impl Tabulated {
    /// The one column that `expr` depends on, if it does on nothing else.
    pub fn sole_column(expr: &Expr) -> Option<&Expr> {
        if !expr.is_deterministic() || expr.has_parameters() {
            return None;
        }
        let (mut column, mut is_sole) = (None, true);
        expr.walk(&mut |node| {
            if node.as_column().is_some() {
                is_sole &= *column.get_or_insert(node) == node;
            }
            is_sole && node.has_columns()
        });
        column.filter(|_| is_sole)
    }

    /// `None` if there are too many values for `rows` to repay, or if any fails: it may be one that no row has.
    pub fn new(expr: &Expr, column: &Expr, format: &Format, rows: u64) -> Option<Self> {
        let range = format.range().filter(|range| Self::pays(range.count(), rows))?;
        let repr = column.data_type().repr();
        let entry = |value: i128| match &format.domain {
            Domain::Coded(dictionary) => Datum::Bytes(dictionary.get(value as usize)),
            _ if repr == Repr::Decimal => Datum::Decimal(value),
            _ => Datum::Int(value as i64),
        };
        if repr != Repr::Bytes && range.count() > MOST_INTEGERS {
            return None;
        }
        let parameter = Attribute {
            id: column.as_column()?,
            name: "".into(),
            data_type: column.data_type().clone(),
            nullable: true,
        };
        let (routine, mut arena) = (Routine::new(vec![parameter.clone()], expr.clone()), Bump::new());
        let inputs = std::iter::once(if format.nullable { Datum::Null } else { entry(range.min) })
            .chain((range.min..=range.max).map(entry));
        let results = inputs.map(|input| {
            let folded = (range.count() <= MOST_FOLDED as u128).then(|| {
                let mut e = Emitter::default();
                let value = e.constant(&input.to_scalar(), repr);
                e.bind_value(parameter.id, value);
                e.fold(expr)
            });
            arena.reset();
            folded.flatten().or_else(|| routine.call(&arena, &[input]).ok().map(Datum::to_scalar))
        });
        results.collect::<Option<_>>().map(Self)
    }

    pub fn pays(entries: u128, rows: u64) -> bool {
        entries.saturating_mul(ROWS_PER_ENTRY) <= u128::from(rows)
    }

    /// The values in their narrowest format, unless they are nested or all NULL.
    pub fn cells(&self, data_type: &DataType) -> Option<(Format, Vec<u8>)> {
        let present = || self.0.iter().filter(|value| !value.is_null()).map(Scalar::datum);
        present().next()?;
        let domain = match data_type.repr() {
            Repr::Int | Repr::Decimal => {
                Domain::Int(present().map(|value| Range::point(value.exact())).reduce(Range::hull)?)
            }
            Repr::Float => Domain::Double,
            Repr::Bytes if data_type.is_nested() || *data_type == DataType::CalendarInterval => return None,
            Repr::Bytes => Domain::Coded(Arc::new(Dictionary::new(present().map(Datum::bytes)))),
        };
        let format = Format { domain, nullable: self.0.iter().any(Scalar::is_null) };
        let (mut cells, mut codes) = (vec![0; self.0.len() * format.cell().width], HashMap::default());
        if let Domain::Coded(dictionary) = &format.domain {
            codes.extend(dictionary.iter().zip(0..));
        }
        let numbered = format.range().map_or(format.clone(), |range| Format::int(range, format.nullable));
        for (value, cell) in self.0.iter().zip(cells.chunks_mut(format.cell().width)) {
            numbered.write(
                if let Scalar::Bytes(text) = value { Datum::Int(codes[&text[..]]) } else { value.datum() },
                cell,
            );
        }
        drop(codes);
        Some((format, cells))
    }
}

impl Emitter {
    pub(super) fn look_up_in_table(&mut self, expr: &Expr) -> Option<Value> {
        let is_call = matches!(expr.kind(), Kind::Call(function) if !function.is_identity());
        if self.expected_rows < 64 || expr.size() > MOST_NODES || !(is_call || expr.is_costly()) {
            return None;
        }
        let column = Tabulated::sole_column(expr)
            .filter(|column| self.definition(column.as_column().expect("a column")).is_none())?;
        // Only calls and strings cost more than a lookup. Dates and their parts come near, and gain exact ranges.
        if !expr.is_costly() && !matches!(column.data_type(), DataType::String | DataType::Binary | DataType::Date) {
            return None;
        }
        let input = self.evaluate(column);
        let input_format = input.format(column.data_type());
        let rows = if expr.is_costly() { self.expected_rows } else { self.expected_rows / 64 };
        let (format, cells) = Tabulated::new(expr, column, &input_format, rows)?.cells(expr.data_type())?;
        let position = self.subtract(input.int(), input_format.range()?.min - 1);
        let position = self.select(input.is_null, 0.into(), position);
        let cell = self.element(Ptr::to(cells.as_ptr()), position, format.cell().width);
        self.keep(Arc::new(cells));
        Some(self.load_cell(&format, cell, 0))
    }
}
