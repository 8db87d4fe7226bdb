//! One partition of a native stage, run on the thread of Spark's task.

use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{Result, Schema, Serial, Settings};
use sinter_exec::{Broadcast, Meter, Runtime};
use sinter_functions::Attribute;
use sinter_rdd::{Cancellation, Scheduler};
use sinter_storage::blocks::{self, BlockStore};
use sinter_storage::{RangeTable, Split, unsafe_rows};

use super::Shared;
use super::memory::Loan;
use super::output::Output;
use super::plan::Planner;
use super::term::values;
use crate::jni::vm::{Action, Global};
use crate::jni::wire::{Reader, Write, malformed};

pub struct Task {
    settings: Arc<Settings>,
    loan: Arc<Loan>,
    budget: Budget,
    cancellation: Cancellation,
    /// What Spark feeds in. All of it arrives first, so that the plan sees its true size and can read it twice.
    inputs: Vec<Arc<BlockStore>>,
    running: Mutex<Option<Running>>,
}

struct Running {
    output: Output,
    meter: Arc<Meter>,
    source_rows: Vec<i64>,
}

impl Task {
    pub fn new(settings: Settings, args: &mut Reader<'_>) -> Result<Self> {
        let (loan, budget) = Loan::new(args.object()?, args.count()?);
        let inputs = args.list(|input| Ok(Arc::new(BlockStore::new(input.schema()?, &budget, &settings))))?;
        inputs.iter().for_each(|input| loan.may_spill(input));
        Ok(Self {
            settings: Arc::new(settings),
            loan,
            budget,
            cancellation: Cancellation::default(),
            inputs,
            running: Mutex::default(),
        })
    }

    fn input(&self, index: usize) -> Result<&Arc<BlockStore>> {
        self.inputs.get(index).ok_or_else(malformed)
    }

    pub fn feed_blocks(&self, input: usize, blocks: &[u8]) -> Result<()> {
        // The operators size themselves by the memory that is free when they start.
        if self.budget.used() > self.budget.limit() / 2 {
            self.inputs.iter().try_for_each(|input| input.spill())?;
        }
        self.input(input)?.add(blocks).map(drop)
    }

    pub fn feed_rows(&self, input: usize, rows: &[u8]) -> Result<()> {
        let blocks =
            blocks::encode(&unsafe_rows::decode(rows, self.input(input)?.schema(), &self.budget)?, &self.budget)?;
        self.feed_blocks(input, &blocks)
    }

    /// Takes the sources, the plan, and the number of partitions to make blocks for.
    pub fn open(&self, args: &mut Reader<'_>) -> Result<()> {
        let mut broadcasts = Vec::new();
        let tables = args.list(|sources| sources.tuple(|source| self.source(source, &mut broadcasts)))?;
        let table = |index: usize, schema: Schema| {
            let types = |schema: &Schema| schema.iter().map(|field| field.data_type.clone()).collect::<Vec<_>>();
            tables.get(index).filter(|table| types(table.schema()) == types(&schema)).cloned().ok_or_else(malformed)
        };
        let mut planner = Planner::new(&self.settings, &table);
        let query = planner.query(&mut Reader::plain(args.bytes()?))?;
        let (fields, meter) =
            (query.root.output().iter().map(Attribute::field).collect(), Arc::new(Meter::new(planner.metered)));
        let scheduler = Scheduler::new(1).with_cancellation(self.cancellation.clone());
        let runtime = Runtime { scheduler, budget: self.budget.clone(), settings: Arc::clone(&self.settings) };
        let cursor = sinter_exec::execute(query, runtime).metered(Arc::clone(&meter)).sharing(broadcasts);
        let output = Output::new(cursor, fields, args.optional(Reader::count)?, &self.budget);
        *self.running.lock() =
            Some(Running { output, meter, source_rows: tables.iter().map(|table| table.rows() as i64).collect() });
        Ok(())
    }

    fn source(&self, args: &mut Reader<'_>, broadcasts: &mut Vec<Arc<Broadcast>>) -> Result<Arc<dyn Table>> {
        Ok(match args.text()? {
            "input" => self.input(args.count()?)?.clone(),
            "shared" => broadcasts.push_mut(args.handle::<Shared>()?.broadcast.clone()).table().clone(),
            "range" => Arc::new(RangeTable::new(args.int()?, args.int()?, args.int()?, 1)?),
            "parquet" => {
                let (stored, partitioning) = (args.schema()?, args.schema()?);
                let splits = args.list(|splits| {
                    splits.tuple(|split| {
                        let (path, bytes) = (split.text()?.into(), split.count()? as u64..split.count()? as u64);
                        let partition_values = values(split.bytes()?, &partitioning);
                        let remote = split
                            .optional(|remote| remote.tuple(|remote| Ok((remote.count()? as u64, remote.object()?))))?;
                        Ok(Split {
                            path,
                            bytes,
                            partition_values,
                            remote: remote.map(|(len, file)| (len, fetch(file))),
                        })
                    })
                })?;
                let context =
                    sinter_storage::Context { settings: &self.settings, budget: &self.budget, parallel: &Serial };
                sinter_storage::open_splits(&splits, stored, &partitioning, &context)?
            }
            _ => return Err(malformed()),
        })
    }

    pub fn next(&self) -> Result<Option<Vec<u8>>> {
        self.running.lock().as_mut().ok_or_else(malformed)?.output.next()
    }

    /// Returns the memory that the task still needs. It may be called at any time, even from within `next`.
    pub fn spill(&self) -> Result<usize> {
        self.loan.shrink(&self.budget)
    }

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// The rows that were given, the peak of memory, the bytes that were spilled, and the rows of each source and of
    /// each metered operator.
    pub fn measure(&self) -> Option<impl Write + use<>> {
        let running = self.running.try_lock()?;
        let Running { output, meter, source_rows } = running.as_ref()?;
        let spilled = meter.spilled_bytes() + self.inputs.iter().map(|input| input.spilled_bytes()).sum::<u64>();
        let operator_rows: Vec<_> = meter.rows().map(|rows| rows as i64).collect();
        Some((output.rows as i64, self.budget.take_peak() as i64, spilled as i64, source_rows.clone(), operator_rows))
    }
}

/// `file` is given a position and a length, and answers with those bytes.
fn fetch(file: Global) -> sinter_storage::Fetch {
    Arc::new(move |start, bytes| {
        let fetched = file.call_for_bytes(Action::Apply, Some(&(start as i64, bytes.len() as i64).encoded()))?;
        if fetched.len() != bytes.len() {
            return Err(malformed());
        }
        bytes.copy_from_slice(&fetched);
        Ok(())
    })
}
