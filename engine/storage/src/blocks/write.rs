//! Deals rows out to partitions, and makes each partition's rows into blocks.

use std::ops;

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
use sinter_core::memory::{Budget, Reservation};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{Batch, Domain, Format, Range, Result, SimdLevel, bail};

use super::{ALIGNMENT, Descriptor, Header, LENGTHS, NULLABLE, SINGLE, VERSION, WIDE};
use crate::cells::{Lane, recode, summarize, with_lane};
use crate::cursor::Cells;
use crate::simd::Simd;

/// A partition gives up its rows once it has so many, or so many bytes.
const ENOUGH_ROWS: usize = BATCH_ROWS * 3 / 4;
const ENOUGH_BYTES: usize = 256 << 10;
/// All do once they hold this much together.
const MOST_HELD: usize = 48 << 20;
/// The bytes that are dealt out at once.
const MOST_DEALT: usize = 4 << 20;
const LARGEST_BLOCK: usize = 1 << 30;

/// Takes batches whose columns all have the same formats.
pub struct BlockWriter {
    partitions: Vec<Pending>,
    /// Of the pending cells, which for bytes are their lengths.
    formats: Vec<Format>,
    held: Option<Reservation>,
    budget: Budget,
}

#[derive(Default)]
struct Pending {
    rows: usize,
    columns: Vec<PendingColumn>,
}

#[derive(Clone, Default)]
struct PendingColumn {
    /// In words, for the alignment of any cell.
    cells: Vec<i128>,
    bytes: Vec<u8>,
}

fn has_bytes(format: &Format) -> bool {
    matches!(format.domain, Domain::Bytes { .. } | Domain::Coded(_))
}

/// Cuts a batch into runs that end at the first row that takes them to `most_bytes`.
pub fn runs(batch: &Batch, most_bytes: usize) -> Vec<ops::Range<usize>> {
    let fixed = 8 * batch.columns.len() + 8;
    if batch.rows > 0
        && batch.rows * fixed <= most_bytes
        && !batch.columns.iter().any(|column| has_bytes(column.format()))
    {
        return std::iter::once(0..batch.rows).collect();
    }
    let mut sizes = vec![fixed; batch.rows];
    for column in batch.columns.iter().filter(|column| has_bytes(column.format())) {
        let mut row = 0;
        Cells::of(column, batch.rows).for_each_value(|value| {
            sizes[row] += value.map_or(0, <[u8]>::len);
            row += 1;
        });
    }
    let (mut runs, mut start, mut total) = (Vec::new(), 0, 0);
    for (row, size) in sizes.into_iter().enumerate() {
        total += size;
        if total >= most_bytes || row + 1 == batch.rows {
            runs.push(start..row + 1);
            (start, total) = (row + 1, 0);
        }
    }
    runs
}

/// The blocks of a whole batch.
pub fn encode(batch: &Batch, budget: &Budget) -> Result<Vec<u8>> {
    let (mut writer, mut all) = (BlockWriter::new(1, budget), Vec::new());
    let mut append = |_, blocks: Vec<u8>| all.extend(blocks);
    writer.write(batch, None, &mut append)?;
    writer.flush(0, &mut append)?;
    Ok(all)
}

impl BlockWriter {
    pub fn new(partitions: usize, budget: &Budget) -> Self {
        let partitions = (0..partitions).map(|_| Pending::default()).collect();
        Self { partitions, formats: Vec::new(), held: None, budget: budget.clone() }
    }

    /// Sends each row to its partition in `targets`, or else to the first. `emit` gets the blocks that fill up.
    pub fn write(
        &mut self,
        batch: &Batch,
        targets: Option<&[u32]>,
        emit: &mut dyn FnMut(usize, Vec<u8>),
    ) -> Result<()> {
        let pending_format =
            |format: &Format| if has_bytes(format) { Format::int(LENGTHS, true) } else { format.clone() };
        self.formats = batch.columns.iter().map(|column| pending_format(column.format())).collect();
        let mut values: Vec<Vec<Option<&[u8]>>> = vec![Vec::new(); batch.columns.len()];
        for (column, values) in batch.columns.iter().zip(&mut values).filter(|(column, _)| has_bytes(column.format())) {
            values.reserve(batch.rows);
            Cells::of(column, batch.rows).for_each_value(|value| values.push(value));
        }
        for run in runs(batch, if targets.is_some() { MOST_DEALT } else { ENOUGH_BYTES }) {
            let (order, ends) = self.sorted(run, targets);
            let starts = std::iter::once(0).chain(ends.iter().copied());
            let shares: Vec<_> = starts.zip(&ends).map(|(start, end)| &order[start..*end]).collect();
            for (at, (column, values)) in batch.columns.iter().zip(&values).enumerate() {
                let cells = Cells::of(column, batch.rows);
                for (pending, rows) in self.partitions.iter_mut().zip(&shares).filter(|(_, rows)| !rows.is_empty()) {
                    pending.columns.resize_with(batch.columns.len(), PendingColumn::default);
                    pending.columns[at].append(pending.rows, cells, values, rows);
                }
            }
            self.partitions.iter_mut().zip(&shares).for_each(|(pending, rows)| pending.rows += rows.len());
            self.flush_full(emit)?;
        }
        Ok(())
    }

    /// The rows in the order of their partitions, and where each partition's end.
    fn sorted(&self, rows: ops::Range<usize>, targets: Option<&[u32]>) -> (Vec<u32>, Vec<usize>) {
        let Some(targets) = targets else { return (rows.clone().map(|row| row as u32).collect(), vec![rows.len()]) };
        let (mut order, mut next) = (vec![0; rows.len()], vec![0; self.partitions.len()]);
        targets[rows.clone()].iter().for_each(|target| next[*target as usize] += 1);
        let mut start = 0;
        next.iter_mut().for_each(|count| start += std::mem::replace(count, start));
        for (row, target) in rows.clone().zip(&targets[rows]) {
            order[next[*target as usize]] = row as u32;
            next[*target as usize] += 1;
        }
        (order, next)
    }

    fn flush_full(&mut self, emit: &mut dyn FnMut(usize, Vec<u8>)) -> Result<()> {
        let mut held = 0;
        for partition in 0..self.partitions.len() {
            let pending = &self.partitions[partition];
            let size =
                pending.columns.iter().map(|column| size_of_val(&column.cells[..]) + column.bytes.len()).sum::<usize>();
            if pending.rows >= ENOUGH_ROWS || size >= ENOUGH_BYTES {
                self.flush(partition, emit)?;
            } else {
                held += size;
            }
        }
        self.held = None;
        self.held = self.budget.reserve(held).ok().filter(|_| held <= MOST_HELD);
        if self.held.is_none() {
            (0..self.partitions.len()).try_for_each(|partition| self.flush(partition, emit))?;
            self.partitions.fill_with(Pending::default);
        }
        Ok(())
    }

    /// Gives `emit` what is left of a partition, if anything is.
    pub fn flush(&mut self, partition: usize, emit: &mut dyn FnMut(usize, Vec<u8>)) -> Result<()> {
        let Pending { rows, columns } = &mut self.partitions[partition];
        if *rows == 0 {
            return Ok(());
        }
        let (mut out, mut taken, step) = (Vec::new(), vec![0; columns.len()], rows.div_ceil(rows.div_ceil(BATCH_ROWS)));
        for start in (0..*rows).step_by(step) {
            write_block(&mut out, columns, &self.formats, start..(start + step).min(*rows), &mut taken)?;
        }
        for column in columns {
            column.cells.clear();
            column.bytes.clear();
        }
        *rows = 0;
        emit(partition, out);
        Ok(())
    }
}

impl PendingColumn {
    fn room<T: Lane>(cells: &mut Vec<i128>, before: usize, added: usize) -> &mut [T] {
        cells.resize(((before + added) * size_of::<T>()).div_ceil(size_of::<i128>()), 0);
        &mut cast_slice_mut(cells)[before..]
    }

    /// `values` are the column's, if it has bytes.
    fn append(&mut self, before: usize, cells: Cells<'_>, values: &[Option<&[u8]>], rows: &[u32]) {
        if values.is_empty() {
            return with_lane!(cells.format().cell().width, T => {
                let (source, room) = (cast_slice::<u8, T>(cells.bytes()), Self::room::<T>(&mut self.cells, before, rows.len()));
                room.iter_mut().zip(rows).for_each(|(cell, row)| *cell = source[*row as usize]);
            });
        }
        for (length, row) in Self::room::<i32>(&mut self.cells, before, rows.len()).iter_mut().zip(rows) {
            let value = values[*row as usize];
            *length = value.map_or(i32::MIN, |value| value.len().min(LARGEST_BLOCK) as i32);
            self.bytes.extend_from_slice(value.unwrap_or_default());
        }
    }
}

/// `taken` tells how many of each column's bytes earlier blocks hold.
fn write_block(
    out: &mut Vec<u8>,
    columns: &[PendingColumn],
    formats: &[Format],
    rows: ops::Range<usize>,
    taken: &mut [usize],
) -> Result<()> {
    let (start, simd, mut narrowed) = (out.len(), Simd::new(SimdLevel::Avx512), Vec::<i128>::new());
    let pad = |out: &mut Vec<u8>| out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
    out.resize(start + size_of::<Header>() + columns.len() * size_of::<Descriptor>(), 0);
    for (at, (column, format)) in columns.iter().zip(formats).enumerate() {
        let width = format.cell().width;
        let cells = &cast_slice::<i128, u8>(&column.cells)[rows.start * width..rows.end * width];
        let mut descriptor: Descriptor = [if format.nullable { NULLABLE } else { 0 }, 0, 0, 0];
        if format.range().is_some() {
            let (range, nulls) = summarize(format, cells, simd);
            let range = if range.is_empty() { Range::point(0) } else { range };
            let (narrow, wide) = (Format::int(range, nulls > 0), if range.is_within(Range::I64) { 0 } else { WIDE });
            descriptor = [if nulls > 0 { NULLABLE | wide } else { wide }, 0, range.min as i64, range.max as i64];
            let size = rows.len() * narrow.cell().width;
            narrowed.resize(size.div_ceil(size_of::<i128>()), 0);
            recode(format, cells, &narrow, cast_slice_mut(&mut narrowed));
            out.extend_from_slice(&cast_slice(&narrowed)[..size]);
        } else {
            descriptor[0] |= if matches!(format.domain, Domain::Float) { SINGLE } else { 0 };
            out.extend_from_slice(cells);
        }
        pad(out);
        if !column.bytes.is_empty() {
            let size: usize = cast_slice::<u8, i32>(cells).iter().map(|length| (*length).max(0) as usize).sum();
            out.extend_from_slice(&column.bytes[taken[at]..][..size]);
            (taken[at], descriptor[1]) = (taken[at] + size, size as i64);
            pad(out);
        }
        let place = start + size_of::<Header>() + at * size_of::<Descriptor>();
        out[place..][..size_of::<Descriptor>()].copy_from_slice(bytes_of(&descriptor));
    }
    if out.len() >= LARGEST_BLOCK {
        bail!("EXCEED_LIMIT_LENGTH", "A row of 1 GiB or more cannot be exchanged.");
    }
    let header: Header = [VERSION, rows.len() as u32, columns.len() as u32, (out.len() - start) as u32];
    out[start..][..size_of::<Header>()].copy_from_slice(bytes_of(&header));
    Ok(())
}
