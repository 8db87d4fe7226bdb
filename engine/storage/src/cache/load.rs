//! The first pass of caching: rows become blocks, each column in a format of the block's own.

use std::ops;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::cast_slice;
use parking_lot::Mutex;
use sinter_core::memory::Budget;
use sinter_core::table::{BATCH_ROWS, Scan, ScanColumn};
use sinter_core::{DataType, Domain, Format, Parallel, Range, Result, Schema};

use super::Segment;
use super::disk::Disk;
use super::slabs::Slabs;
use super::strings::StringHeap;
use crate::Context;
use crate::cells::{EMPTY_RANGE, consecutive, or_try_insert, recode, summarize};
use crate::cursor::{Cells, Cursor};
use crate::interner::Interner;
use crate::scratch::Scratch;
use crate::simd::Simd;

const BLOCK_ROWS: usize = 1 << 16;
/// Wide rows make shorter blocks.
const BLOCK_BYTES: usize = 32 << 20;
/// A task's last block is short, so a task reads many blocks' worth.
const TASK_ROWS: u64 = 1 << 20;
/// So few strings always get a dictionary.
const FEW_STRINGS: usize = 1 << 16;
/// Strings that are longer than this on average are taken for prose, and not for keys.
const KEY_BYTES: usize = 24;
/// Stands for NULL among the numbers of interned strings.
pub(super) const NULL_NUMBER: i32 = i32::MIN;

pub(super) struct Loaded {
    pub block_rows: Vec<usize>,
    /// Ranges of blocks.
    pub partitions: Vec<ops::Range<usize>>,
    pub columns: Vec<LoadedColumn>,
}

pub(super) struct LoadedColumn {
    /// As the source gave it.
    pub format: Format,
    pub drafts: Vec<Draft>,
    /// One for each worker.
    pub interners: Vec<Interner>,
}

pub(super) enum Draft {
    Cells(Segment, Format),
    /// An `i32` for each string, from this worker's interner.
    Numbers(Segment, usize),
    Strings(Segment),
}

/// Whether strings are better held as codes: when they repeat, or are short enough to be keys.
pub(super) fn suits_dictionary(distinct: usize, total_len: usize, rows: u64) -> bool {
    let repeats = 2 * distinct as u64 <= rows && distinct <= 2 << 20;
    let is_key = total_len <= KEY_BYTES * distinct && distinct <= 1 << 20;
    total_len <= 64 << 20 && (distinct <= FEW_STRINGS || repeats || is_key)
}

/// Takes the rows of one or more scans with the same formats.
pub(super) struct Loader<'a> {
    job: Job<'a>,
    parallel: &'a dyn Parallel,
    /// One for each worker.
    stages: Vec<Mutex<Option<Stage>>>,
    partitions: Vec<Vec<Block>>,
}

impl<'a> Loader<'a> {
    /// `rows` is an estimate.
    pub fn new(
        schema: &Schema,
        columns: &[ScanColumn],
        rows: u64,
        max_rows: u64,
        disk: &'a Disk,
        context: &Context<'a>,
    ) -> Self {
        let Context { budget, parallel, settings } = *context;
        let row_bytes = columns.iter().map(|column| column.format.cell().width).sum::<usize>();
        let columns = columns.iter().zip(schema.iter()).map(|(column, field)| SharedColumn {
            format: column.format.clone(),
            slabs: Slabs::new(rows, budget, disk),
            number_slabs: Slabs::new(rows, budget, disk),
            interns: AtomicBool::new(!field.data_type.is_nested() && field.data_type != DataType::CalendarInterval),
        });
        let block_bytes = BLOCK_BYTES.min(budget.limit() / (16 * parallel.workers()));
        let block_rows = (block_bytes / row_bytes.max(1) / BATCH_ROWS * BATCH_ROWS).clamp(BATCH_ROWS, BLOCK_ROWS);
        let block_rows = block_rows.min(max_rows.try_into().unwrap_or(usize::MAX));
        let job =
            Job { columns: columns.collect(), rows, block_rows, block_bytes, budget, simd: Simd::new(settings.simd) };
        Self {
            job,
            parallel,
            stages: (0..parallel.workers()).map(|_| Mutex::default()).collect(),
            partitions: Vec::new(),
        }
    }

    /// Appends each partition of a scan of about `rows` rows to the partition of the same number.
    pub fn add(&mut self, scan: &Arc<dyn Scan>, rows: u64) -> Result<()> {
        let (job, partitions) = (&self.job, scan.partitions());
        let task_rows = (rows / (4 * self.stages.len() as u64)).clamp(BLOCK_ROWS as u64, TASK_ROWS);
        let morsels = partitions.last().map_or(0, |last| last.end);
        let step = task_rows.div_ceil((rows / morsels.max(1) as u64).max(1)) as usize;
        let split = |(partition, morsels): (usize, &ops::Range<usize>)| {
            let end = morsels.end;
            morsels.clone().step_by(step).map(move |start| (partition, start..end.min(start + step)))
        };
        let tasks: Vec<_> = partitions.iter().enumerate().flat_map(split).collect();
        let cursors: Vec<Mutex<Option<Cursor>>> = self.stages.iter().map(|_| Mutex::default()).collect();
        let outputs: Vec<Mutex<Vec<Block>>> = tasks.iter().map(|_| Mutex::default()).collect();
        self.parallel.run(tasks.len(), &|task, worker| {
            let (mut cursor, mut stage, mut blocks) =
                (cursors[worker].lock(), self.stages[worker].lock(), outputs[task].lock());
            let cursor = or_try_insert(&mut cursor, || Cursor::new(scan, job.budget))?;
            let stage = or_try_insert(&mut stage, || Stage::new(job, worker))?;
            for morsel in tasks[task].1.clone() {
                cursor.read(morsel, |rows, columns| {
                    if stage.rows + rows > job.block_rows || stage.string_bytes > job.block_bytes {
                        blocks.extend(stage.seal(job)?);
                    }
                    stage.append(rows, columns)
                })?;
            }
            blocks.extend(stage.seal(job)?);
            Ok(())
        })?;
        self.partitions.resize_with(partitions.len(), Vec::new);
        tasks
            .iter()
            .zip(outputs)
            .for_each(|((partition, _), blocks)| self.partitions[*partition].extend(blocks.into_inner()));
        Ok(())
    }

    pub fn finish(self) -> Loaded {
        let start = |column: SharedColumn<'_>| LoadedColumn {
            format: column.format,
            drafts: Vec::new(),
            interners: Vec::new(),
        };
        let mut columns: Vec<LoadedColumn> = self.job.columns.into_iter().map(start).collect();
        let (mut block_rows, partitions) = (Vec::new(), consecutive(self.partitions.iter().map(Vec::len)));
        for Block { rows, drafts } in self.partitions.into_iter().flatten() {
            block_rows.push(rows);
            columns.iter_mut().zip(drafts).for_each(|(column, draft)| column.drafts.push(draft));
        }
        for stage in self.stages {
            let mut staged = stage.into_inner().into_iter().flat_map(|stage| stage.columns);
            for column in &mut columns {
                column
                    .interners
                    .push(staged.next().map_or_else(|| Interner::new(self.job.budget), |staged| staged.interner));
            }
        }
        Loaded { block_rows, partitions, columns }
    }
}

struct Job<'a> {
    columns: Vec<SharedColumn<'a>>,
    /// An estimate.
    rows: u64,
    block_rows: usize,
    block_bytes: usize,
    budget: &'a Budget,
    simd: Simd,
}

struct SharedColumn<'a> {
    format: Format,
    slabs: Slabs<'a>,
    /// Apart from the others, so that they are freed once they have been replaced.
    number_slabs: Slabs<'a>,
    /// Whether a dictionary still seems worth making.
    interns: AtomicBool,
}

struct Block {
    rows: usize,
    drafts: Vec<Draft>,
}

/// The block that a worker is filling.
struct Stage {
    worker: usize,
    rows: usize,
    string_bytes: usize,
    columns: Vec<StagedColumn>,
}

struct StagedColumn {
    cells: Scratch,
    interns: bool,
    interner: Interner,
    /// The interner's length when the block began.
    known: usize,
    numbers: Vec<i32>,
    strings: StringHeap,
}

impl Stage {
    fn new(job: &Job<'_>, worker: usize) -> Result<Self> {
        let column = |shared: &SharedColumn<'_>| {
            let mut cells = Scratch::default();
            if !matches!(shared.format.domain, Domain::Bytes { .. }) {
                cells.reset(job.budget, job.block_rows * shared.format.cell().width)?;
            }
            let (interns, interner) = (shared.interns.load(Relaxed), Interner::new(job.budget));
            Ok(StagedColumn { cells, interns, interner, known: 0, numbers: Vec::new(), strings: StringHeap::default() })
        };
        Ok(Self { worker, rows: 0, string_bytes: 0, columns: job.columns.iter().map(column).collect::<Result<_>>()? })
    }

    fn append(&mut self, rows: usize, columns: &[Cells<'_>]) -> Result<()> {
        for (staged, cells) in self.columns.iter_mut().zip(columns) {
            if !matches!(cells.format().domain, Domain::Bytes { .. }) {
                let room = &mut staged.cells.padded_mut()[self.rows * cells.format().cell().width..];
                room[..cells.bytes().len()].copy_from_slice(cells.bytes());
                continue;
            }
            let (values, StagedColumn { interns, interner, numbers, strings, .. }) = (cells.values(), staged);
            self.string_bytes += values.iter().flatten().map(|value| value.len()).sum::<usize>();
            match interns {
                true => interner
                    .intern_all(&values, |number| numbers.push(number.map_or(NULL_NUMBER, |number| number as i32)))?,
                false => values.into_iter().for_each(|value| strings.push(value)),
            }
        }
        self.rows += rows;
        Ok(())
    }

    fn seal(&mut self, job: &Job<'_>) -> Result<Option<Block>> {
        let rows @ 1.. = std::mem::take(&mut self.rows) else { return Ok(None) };
        self.string_bytes = 0;
        let drafts = self.columns.iter_mut().zip(&job.columns).map(|(staged, shared)| match shared.format.domain {
            Domain::Bytes { .. } if staged.interns => {
                Ok(Draft::Numbers(staged.seal_numbers(shared, job)?, self.worker))
            }
            Domain::Bytes { .. } => Ok(Draft::Strings(staged.strings.seal(&shared.slabs)?)),
            _ => seal_cells(&staged.cells.bytes()[..rows * shared.format.cell().width], rows, shared, job.simd),
        });
        Ok(Some(Block { rows, drafts: drafts.collect::<Result<_>>()? }))
    }
}

impl StagedColumn {
    fn seal_numbers(&mut self, shared: &SharedColumn<'_>, job: &Job<'_>) -> Result<Segment> {
        let (rows, nulls) = (self.numbers.len(), self.numbers.iter().filter(|number| **number == NULL_NUMBER).count());
        let run = shared.number_slabs.copy(rows, cast_slice(&self.numbers))?;
        self.numbers.clear();
        let (distinct, total_len) = (self.interner.len(), self.interner.total_len());
        let is_mostly_new = 8 * (distinct - std::mem::replace(&mut self.known, distinct)) > 7 * rows;
        let is_prose = is_mostly_new && distinct > FEW_STRINGS && total_len > KEY_BYTES * distinct;
        if is_prose || !suits_dictionary(distinct, total_len, job.rows) || total_len > job.budget.limit() / 64 {
            shared.interns.store(false, Relaxed);
        }
        self.interns = shared.interns.load(Relaxed);
        Ok(Segment { run, rows, nulls, range: EMPTY_RANGE })
    }
}

/// Narrow cells are kept as they are, since the whole table is then likely to need the same.
fn seal_cells(cells: &[u8], rows: usize, shared: &SharedColumn<'_>, simd: Simd) -> Result<Draft> {
    let (source, (range, nulls)) = (&shared.format, summarize(&shared.format, cells, simd));
    let format = match source.domain {
        Domain::Int(_) if source.cell().width > 4 => {
            Format::int(if range.is_empty() { Range::point(0) } else { range }, nulls > 0)
        }
        _ => source.clone(),
    };
    let run = shared.slabs.store(rows, rows * format.cell().width, |room| recode(source, cells, &format, room))?;
    Ok(Draft::Cells(Segment { run, rows, nulls, range }, format))
}
