//! From frames to RDDs.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use sinter_core::{Batch, Datum, Error, Field, Repr, Result};
use sinter_storage::arrow;
use sinter_storage::blocks::{Spool, Spooled};

use crate::functions::{call_function, col};
use crate::rdd::{Rdd, Source, Task};
use crate::{Column, DataFrame, Row};

const PARTITION: &str = "__sinter_partition";

impl DataFrame {
    /// The rows in their order, in a partition for each of the session's threads. The query runs with the RDD's first
    /// action, and its result is kept, on disk if need be, as long as the RDD is.
    pub fn rdd(&self) -> Result<Rdd<Row>> {
        let (schema, zone) = (self.schema()?, self.session().environment().settings.time_zone.clone());
        Ok(self.rdd_of(move |batch, rows| map_rows(batch, rows, &schema, |row| Ok(Row::of(row, &schema, &zone)))))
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
    result: OnceLock<Arc<Partitioned>>,
    read: F,
}

struct Partitioned {
    spool: Spool,
    partitions: Vec<Vec<(Spooled, Range<usize>)>>,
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
            self.result.set(self.run()?).ok();
        }
        Ok(())
    }

    fn compute(self: Arc<Self>, partition: usize, task: &Task) -> Result<impl Iterator<Item = T> + use<T, F>> {
        self.prepare()?;
        let (result, task) =
            (self.result.get().ok_or_else(|| Error::internal("a prepared frame without rows"))?.clone(), task.clone());
        let pieces = 0..result.partitions[partition].len();
        let read = move |piece: usize| {
            let (spooled, rows) = &result.partitions[partition][piece];
            let values = result.spool.read(spooled).and_then(|batch| (self.read)(&batch, rows.clone()));
            values.map_err(|error| task.fail(error)).ok()
        };
        Ok(pieces.map_while(read).flatten())
    }
}

impl<F> FrameRows<F> {
    fn run(&self) -> Result<Arc<Partitioned>> {
        let spool = crate::host::spool(&self.frame)?;
        let (mut batches, mut total) = (Vec::new(), 0);
        for batch in self.frame.batches()? {
            let batch = batch?;
            let cuts =
                self.is_keyed.then(|| (0..=self.partitions).map(|cut| rows_before(&batch, cut)).collect::<Vec<_>>());
            let rows = total..total + batch.rows;
            total = rows.end;
            batches.push((spool.keep(batch)?, rows, cuts));
        }
        let pieces = |partition: usize| {
            let piece = |(spooled, rows, cuts): &(Spooled, Range<usize>, Option<Vec<usize>>)| {
                let [start, end] = [partition, partition + 1].map(|cut| match cuts {
                    Some(cuts) => cuts[cut],
                    None => (total * cut / self.partitions).clamp(rows.start, rows.end) - rows.start,
                });
                (start < end).then(|| (spooled.clone(), start..end))
            };
            batches.iter().filter_map(piece).collect()
        };
        Ok(Arc::new(Partitioned { partitions: (0..self.partitions).map(pieces).collect(), spool }))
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

pub(super) fn map_rows<T>(
    batch: &Batch,
    rows: Range<usize>,
    fields: &[Field],
    convert: impl Fn(&[Datum<'_>]) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::with_capacity(rows.len());
    batch.for_each_row(rows, fields, |row| convert(row).map(|item| items.push(item))).map(|()| items)
}
