//! Blocks of rows for the JVM: each UnsafeRow in turn, after its length in four bytes.
//!
//! Rows are written byte for byte as Spark writes them, since it hashes and compares their bytes.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use sinter_core::memory::{Budget, Buffer};
use sinter_core::nested::{Slot, Struct, null_bitmap_size, write_struct};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{Batch, Cell, Column, Datum, Field, Format, Repr, Result, View, copy_short};

use crate::ColumnBuilder;
use crate::cells::{Lane, view_cell, with_lane};
use crate::cursor::Cells;

const PREFIX: usize = 4;
const WORD: usize = 8;

pub fn encode(batch: &Batch, rows: Range<usize>, fields: &[Field]) -> Vec<u8> {
    let columns = batch.columns[..fields.len()].iter().map(|column| Cells::of(column, batch.rows).slice(rows.clone()));
    encode_cells(rows.len(), &columns.collect::<Vec<_>>(), fields)
}

pub(crate) fn encode_cells<'a>(rows: usize, columns: &[Cells<'a>], fields: &[Field]) -> Vec<u8> {
    if fields.iter().any(|field| matches!(Slot::of(&field.data_type), Slot::Wide | Slot::Interval)) {
        return encode_by_row(rows, columns, fields);
    }
    let values = |(cells, field): (&Cells<'a>, &Field)| (field.data_type.repr() == Repr::Bytes).then(|| cells.values());
    let (values, bitmap): (Vec<_>, _) =
        (columns.iter().zip(fields).map(values).collect(), null_bitmap_size(fields.len()));
    let mut ends = vec![bitmap + WORD * fields.len(); rows];
    let mut starts = ends.clone();
    for values in values.iter().flatten() {
        starts
            .iter_mut()
            .zip(values)
            .for_each(|(size, value)| *size += value.map_or(0, <[u8]>::len).next_multiple_of(WORD));
    }
    let (mut block, mut next) = (vec![0; starts.iter().sum::<usize>() + PREFIX * rows], 0);
    for start in &mut starts {
        block[next..next + PREFIX].copy_from_slice(&(*start as u32).to_le_bytes());
        next += PREFIX + std::mem::replace(start, next + PREFIX);
    }
    for (at, ((cells, field), values)) in columns.iter().zip(fields).zip(values).enumerate() {
        let put = |block: &mut [u8], start: usize, word: Option<u64>| match word {
            Some(word) => block[start + bitmap + WORD * at..][..WORD].copy_from_slice(&word.to_le_bytes()),
            None => block[start + at / 8] |= 1 << (at % 8),
        };
        let (slot, format) = (Slot::of(&field.data_type), cells.format());
        if let Some(values) = values {
            for ((value, start), end) in values.into_iter().zip(&starts).zip(&mut ends) {
                let bytes = value.unwrap_or_default();
                put(&mut block, *start, value.map(|_| (*end as u64) << 32 | bytes.len() as u64));
                copy_short(bytes, &mut block[start + *end..][..bytes.len()]);
                *end += bytes.len().next_multiple_of(WORD);
            }
        } else if let Slot::Float | Slot::Double = slot {
            for (row, start) in starts.iter().enumerate() {
                let number = Some(cells.get(row, Repr::Float)).filter(|value| !value.is_null()).map(Datum::float);
                let number = number.map(|number| if number.is_nan() { f64::NAN } else { number });
                put(
                    &mut block,
                    *start,
                    number.map(
                        |number| if slot == Slot::Float { (number as f32).to_bits().into() } else { number.to_bits() },
                    ),
                );
            }
        } else {
            let (Cell { width, base }, mask) = (format.cell(), u64::MAX >> (64 - 8 * slot.width()));
            with_lane!(width, T => for (cell, start) in cast_slice::<u8, T>(cells.bytes()).iter().zip(&starts) {
                let is_present = !format.nullable || *cell != T::MIN;
                put(&mut block, *start, is_present.then(|| (cell.wide() as i64).wrapping_add(base) as u64 & mask));
            })
        }
    }
    block
}

fn encode_by_row(rows: usize, columns: &[Cells<'_>], fields: &[Field]) -> Vec<u8> {
    let (mut block, mut values) = (Vec::new(), Vec::new());
    for row in 0..rows {
        values.clear();
        values.extend(columns.iter().zip(fields).map(|(cells, field)| cells.get(row, field.data_type.repr())));
        let start = block.len() + PREFIX;
        block.resize(start, 0);
        write_struct(&mut block, fields, &values);
        let len = (block.len() - start) as u32;
        block[start - PREFIX..start].copy_from_slice(&len.to_le_bytes());
    }
    block
}

pub fn each_row(mut block: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (len, rest) = block.split_first_chunk()?;
        let row;
        (row, block) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        Some(row)
    })
}

pub fn decode(block: &[u8], fields: &[Field], budget: &Budget) -> Result<Batch> {
    let rows: Vec<_> = each_row(block).collect();
    let columns = (0..fields.len()).map(|at| column(&rows, fields, at, budget));
    Ok(Batch { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
}

/// The number of rows, which have one field, and their values. Bytes stay in the blocks.
pub(crate) fn only_column(blocks: Vec<Vec<u8>>, field: &Field, budget: &Budget) -> Result<(usize, Column)> {
    let (mut rows, fields) = (Vec::with_capacity(BATCH_ROWS), std::slice::from_ref(field));
    blocks.iter().for_each(|block| rows.extend(each_row(block)));
    if field.data_type.repr() != Repr::Bytes {
        return Ok((rows.len(), column(&rows, fields, 0, budget)?));
    }
    let mut cells = Buffer::new(budget, rows.len() * size_of::<View>())?;
    for (cell, row) in cells.items_mut().iter_mut().zip(&rows) {
        let word = slot_at(row, WORD) as usize;
        *cell =
            view_cell(if row[0] & 1 == 0 { View::of(&row[word >> 32..][..word as u32 as usize]) } else { View::NULL });
    }
    // SAFETY: each cell is NULL, or views a block, whose bytes do not move with it.
    Ok((rows.len(), unsafe { Column::new(Format::of_type(&field.data_type, true), cells, Arc::new(blocks)) }))
}

#[inline(always)]
fn slot_at(row: &[u8], place: usize) -> i64 {
    i64::from_le_bytes(bytemuck::pod_read_unaligned(&row[place..place + WORD]))
}

fn column(rows: &[&[u8]], fields: &[Field], at: usize, budget: &Budget) -> Result<Column> {
    let mut values = ColumnBuilder::with_capacity(&fields[at].data_type, rows.len(), budget)?;
    let (slot, place) = (Slot::of(&fields[at].data_type), null_bitmap_size(fields.len()) + WORD * at);
    let unused = 64 - 8 * slot.width();
    let integer = |row: &&[u8]| (row[at / 8] >> (at % 8) & 1 == 0).then_some(slot_at(row, place) << unused >> unused);
    match slot {
        Slot::Byte | Slot::Short | Slot::Int | Slot::Long | Slot::Compact => {
            values.push_integers(rows.iter().map(integer))
        }
        _ => rows.iter().try_for_each(|row| values.push(Struct::new(row, fields).get(at))),
    }?;
    values.finish()
}
