//! Rows on their way between processes, as blocks of columns that describe themselves.
//!
//! A block has a header, a descriptor for each column, and then each column's cells and bytes. Each of these is padded
//! to 16 bytes, so blocks may be laid end to end. Integers take the narrowest cell that holds the block's own values.
//! A string or nested value is its length in such a cell, and its bytes follow the cells. There are no dictionaries.
//!
//! ```
//! use std::sync::Arc;
//! use sinter_core::{Batch, DataType, Datum, Field, Settings, memory::Budget, table::Table};
//! use sinter_storage::ColumnBuilder;
//! use sinter_storage::blocks::{BlockStore, encode};
//!
//! let budget = Budget::unlimited();
//! let mut column = ColumnBuilder::new(&DataType::Int, &budget)?;
//! column.push(Datum::Int(7))?;
//! let bytes = encode(&Batch { rows: 1, columns: vec![column.finish()?] }, &budget)?;
//! let store = BlockStore::new(Arc::new([Field::new("x", DataType::Int, true)]), &budget, &Settings::default());
//! store.add(&bytes)?;
//! assert_eq!(store.rows(), 1);
//! # Ok::<(), sinter_core::Error>(())
//! ```

mod spool;
mod store;
mod write;

use sinter_core::{DataType, Domain, Error, Format, Range, Result, error};
pub use spool::{Spool, Spooled};
pub use store::BlockStore;
pub use write::{BlockWriter, encode, runs};

const VERSION: u32 = 1;
const ALIGNMENT: usize = 16;
/// The version, the rows, the columns and the size of the whole block.
type Header = [u32; 4];
/// The flags, the size of the bytes, and the least and greatest integer or length.
type Descriptor = [i64; 4];

const NULLABLE: i64 = 1;
/// The integers pass 64 bits, and are known only to be of their type.
const WIDE: i64 = 2;
/// The cells are floats, as opposed to doubles.
const SINGLE: i64 = 4;

const LENGTHS: Range = Range::new(0, i32::MAX as i128);

fn damaged() -> Error {
    error!("FAILED_READ_BLOCK", "A block of rows is damaged, or was written by another version of Sinter.")
}

struct Block<'a> {
    rows: usize,
    size: usize,
    columns: Vec<Stored<'a>>,
}

struct Stored<'a> {
    /// Of the lengths, for a column that has bytes.
    format: Format,
    cells: &'a [u8],
    bytes: &'a [u8],
}

impl<'a> Block<'a> {
    /// Reads the block at the start of `input`. Its cells are not checked.
    fn parse(input: &'a [u8], types: impl ExactSizeIterator<Item = &'a DataType>) -> Result<Self> {
        let mut rest = input;
        let mut take = |size: usize| {
            let padded = size.checked_next_multiple_of(ALIGNMENT).and_then(|padded| rest.split_off(..padded));
            padded.map(|padded| &padded[..size]).ok_or_else(damaged)
        };
        let [version, rows, count, size]: Header = bytemuck::pod_read_unaligned(take(size_of::<Header>())?);
        let (rows, size) = (rows as usize, size as usize);
        if version != VERSION || count as usize != types.len() || !(1..=sinter_core::table::BATCH_ROWS).contains(&rows)
        {
            return Err(damaged());
        }
        let descriptors = take(types.len() * size_of::<Descriptor>())?.chunks(size_of::<Descriptor>());
        let columns = descriptors.zip(types).map(|(descriptor, data_type)| {
            let [flags, bytes, min, max]: Descriptor = bytemuck::pod_read_unaligned(descriptor);
            let (allowed, declared) = (data_type.range().unwrap_or(LENGTHS), Range::new(min.into(), max.into()));
            let domain = match data_type {
                DataType::Float if flags & SINGLE != 0 => Domain::Float,
                DataType::Float | DataType::Double => Domain::Double,
                _ if flags & WIDE != 0 => Domain::Int(allowed),
                _ if !declared.is_empty() && declared.is_within(allowed) => Domain::Int(declared),
                _ => return Err(damaged()),
            };
            let format = Format { domain, nullable: flags & NULLABLE != 0 };
            Ok(Stored { cells: take(rows * format.cell().width)?, bytes: take(bytes as usize)?, format })
        });
        let columns = columns.collect::<Result<_>>()?;
        if size == input.len() - rest.len() { Ok(Self { rows, size, columns }) } else { Err(damaged()) }
    }
}
