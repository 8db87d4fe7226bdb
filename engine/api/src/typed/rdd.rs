//! From frames to RDDs, and back.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use bumpalo::Bump;
use sinter_core::memory::Budget;
use sinter_core::nested::Struct;
use sinter_core::table::{BATCH_ROWS, ColumnStatistics, Scan, ScanRequest, Table};
use sinter_core::{Batch, Error, Repr, Result, Schema, bail};
use sinter_storage::{ColumnBuilder, MemoryTable, arrow};

use super::encoder::{Slot, schema_of};
use super::{Dataset, Encoder};
use crate::functions::{call_function, col};
use crate::rdd::{Compute, Elements, Rdd, Source, Task};
use crate::{Column, DataFrame, Row, Session};

/// What the optimizer is told of an RDD, whose size is not known until it has run.
const ASSUMED_ROWS: u64 = 1_000_000;
const PARTITION: &str = "__sinter_partition";

impl DataFrame {
    /// The rows in their order, in a partition for each of the session's threads. The query runs with the RDD's first
    /// action, and its result stays in memory as long as the RDD does.
    pub fn rdd(&self) -> Result<Rdd<Row>> {
        let (schema, zone) = (self.schema()?, self.session().environment().settings.time_zone.clone());
        Ok(self.rdd_of(move |batch, rows| Ok(rows.map(|row| Row::of_batch(batch, row, &schema, &zone)).collect())))
    }

    /// As [`Self::rdd`], with the rows in Arrow batches and in as many partitions as asked. If there are `keys`, each
    /// row is in the partition that Spark's `repartition` would give it, so equal keys are together.
    pub fn arrow_rdd(&self, partitions: usize, keys: &[Column]) -> Result<Rdd<RecordBatch>> {
        let (fields, partitions) = (self.schema()?, partitions.max(1));
        let schema = arrow::to_arrow_schema(&fields);
        let read = move |batch: &Batch, rows: Range<usize>| {
            Ok(vec![arrow::to_record_batch(batch, &fields, &schema)?.slice(rows.start, rows.len())])
        };
        let mut frame = self.clone();
        if !keys.is_empty() {
            let partition = call_function("pmod", [call_function("hash", keys.to_vec()), (partitions as i64).into()]);
            frame = self.select([col("*"), partition.alias(PARTITION)]).sort([PARTITION]);
            frame.schema()?;
        }
        let rows = FrameRows { frame, partitions, is_keyed: !keys.is_empty(), result: OnceLock::new(), read };
        Ok(self.session().context().rdd(rows))
    }

    pub(super) fn rdd_of<T: 'static>(
        &self,
        read: impl Fn(&Batch, Range<usize>) -> Result<Vec<T>> + Send + Sync + 'static,
    ) -> Rdd<T> {
        let (context, frame) = (self.session().context(), self.clone());
        let partitions = context.default_parallelism();
        context.rdd(FrameRows { frame, partitions, is_keyed: false, result: OnceLock::new(), read })
    }
}

struct FrameRows<F> {
    frame: DataFrame,
    partitions: usize,
    /// Whether the last column holds each row's partition, in ascending order.
    is_keyed: bool,
    result: OnceLock<MemoryTable>,
    read: F,
}

impl<T: 'static, F: Fn(&Batch, Range<usize>) -> Result<Vec<T>> + Send + Sync + 'static> Source for FrameRows<F> {
    type Item = T;

    fn name(&self) -> &str {
        "DataFrame"
    }

    fn partitions(&self) -> usize {
        self.partitions
    }

    fn prepare(&self) -> Result<()> {
        if self.result.get().is_none() {
            self.result.set(self.frame.materialize()?).ok();
        }
        Ok(())
    }

    fn compute(self: Arc<Self>, partition: usize, task: &Task) -> Result<impl Iterator<Item = T> + use<T, F>> {
        self.prepare()?;
        let result = self.result.get().ok_or_else(|| Error::internal("a prepared frame without rows"))?;
        let [start, end] = [partition, partition + 1].map(|cut| result.rows() as usize * cut / self.partitions);
        let (mut pieces, mut passed, task) = (Vec::new(), 0, task.clone());
        for batch in result.batches() {
            let own = match self.is_keyed {
                true => rows_before(batch, partition)..rows_before(batch, partition + 1),
                false => start.saturating_sub(passed)..batch.rows.min(end.saturating_sub(passed)),
            };
            pieces.extend((!own.is_empty()).then(|| (batch.clone(), own)));
            passed += batch.rows;
        }
        let read = move |(batch, rows)| (self.read)(&batch, rows).map_err(|error| task.fail(error)).ok();
        Ok(pieces.into_iter().map_while(read).flatten())
    }
}

/// How many of a batch's rows have a lower partition in their last column.
fn rows_before(batch: &Batch, partition: usize) -> usize {
    let (mut low, mut high) = (0, batch.rows);
    while low < high {
        let middle = low.midpoint(high);
        let is_lower = batch.get(middle, batch.columns.len() - 1, Repr::Int).exact() < partition as i128;
        (low, high) = if is_lower { (middle + 1, high) } else { (low, middle) };
    }
    low
}

impl Session {
    /// A dataset with the RDD's partitions. Each query that reads it computes the RDD, and holds its rows in memory.
    pub fn dataset_of_rdd<T: Encoder>(&self, rdd: &Rdd<T, impl Compute<Item = T>>) -> Dataset<T> {
        Dataset::of(self.frame_of_rdd(rdd.boxed(), schema_of::<T>(), encode_all))
    }

    /// As [`Self::dataset_of_rdd`], for batches that have the types of `schema`.
    pub fn frame_of_arrow_rdd(&self, schema: Schema, rdd: &Rdd<RecordBatch>) -> DataFrame {
        self.frame_of_rdd(rdd.clone(), schema.clone(), move |batches, budget| {
            batches.map(|batch| import(&batch, &schema, budget)).collect()
        })
    }

    fn frame_of_rdd<T: 'static>(
        &self,
        rdd: Rdd<T>,
        schema: Schema,
        encode: impl Fn(Elements<T>, &Budget) -> Result<Vec<Batch>> + Send + Sync + 'static,
    ) -> DataFrame {
        DataFrame::of_table(self, Arc::new(RddTable { rdd, schema, encode, statistics: ColumnStatistics::default() }))
    }
}

/// Checks what the schema promises, since plans rely on it.
pub(crate) fn import(batch: &RecordBatch, fields: &Schema, budget: &Budget) -> Result<Batch> {
    let nulls = |(array, field): &(&arrow_array::ArrayRef, &sinter_core::Field)| {
        !field.nullable && array.logical_null_count() > 0
    };
    if let Some((_, field)) = batch.columns().iter().zip(fields.iter()).find(nulls) {
        bail!("NOT_NULL_ASSERT_VIOLATION", "A batch has NULL in `{}`, which its schema rules out.", field.name);
    }
    arrow::from_record_batch(batch, fields, budget)
}

struct RddTable<T, F> {
    rdd: Rdd<T>,
    schema: Schema,
    encode: F,
    statistics: ColumnStatistics,
}

impl<T: 'static, F: Fn(Elements<T>, &Budget) -> Result<Vec<Batch>> + Send + Sync> Table for RddTable<T, F> {
    fn describe(&self) -> String {
        format!("RDD {}", self.rdd.id())
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn statistics(&self, _: usize) -> &ColumnStatistics {
        &self.statistics
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let budget = request.budget;
        let parts = self.rdd.run_job(|_, values| (self.encode)(values, budget))?;
        Arc::new(MemoryTable::partitioned(self.schema.clone(), parts)).scan(request)
    }
}

pub(super) fn encode_all<T: Encoder>(values: impl Iterator<Item = T>, budget: &Budget) -> Result<Vec<Batch>> {
    let (schema, data_type, mut arena) = (schema_of::<T>(), T::data_type(), Bump::new());
    let (mut values, mut batches) = (values.peekable(), Vec::new());
    while values.peek().is_some() {
        let builders = schema.iter().map(|field| ColumnBuilder::new(&field.data_type, budget));
        let (mut builders, mut rows) = (builders.collect::<Result<Vec<_>>>()?, 0);
        for value in values.by_ref().take(BATCH_ROWS) {
            arena.reset();
            let value = value.encode(Slot { arena: &arena, data_type: &data_type })?;
            if T::SHAPE.is_record() {
                builders
                    .iter_mut()
                    .zip(Struct::new(value.bytes(), &schema).iter())
                    .try_for_each(|(builder, part)| builder.push(part))?;
            } else {
                builders[0].push(value)?;
            }
            rows += 1;
        }
        batches.push(Batch { rows, columns: builders.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()? });
    }
    Ok(batches)
}
