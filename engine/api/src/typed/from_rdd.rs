//! From RDDs to frames.

use std::sync::Arc;

use arrow_array::RecordBatch;
use bumpalo::Bump;
use sinter_core::memory::Budget;
use sinter_core::nested::Struct;
use sinter_core::table::{ASSUMED_ROWS, BATCH_ROWS, Scan, ScanRequest, Table};
use sinter_core::{Batch, Result, Schema, Settings, bail};
use sinter_storage::blocks::Spool;
use sinter_storage::{ColumnBuilder, arrow};

use super::encoder::{Slot, schema_of};
use super::{Dataset, Encoder};
use crate::rdd::{Compute, Elements, Rdd};
use crate::{DataFrame, Session};

impl Session {
    /// A dataset with the RDD's partitions. Each query that reads it computes the RDD first.
    pub fn dataset_of_rdd<T: Encoder>(&self, rdd: &Rdd<T, impl Compute<Item = T>>) -> Dataset<T> {
        Dataset::of(
            self.frame_of_rdd(rdd.boxed(), schema_of::<T>(), |values, budget| Box::new(encode_all(values, budget))),
        )
    }

    /// As [`Self::dataset_of_rdd`], for batches that have the types of `schema`.
    pub fn frame_of_arrow_rdd(&self, schema: Schema, rdd: &Rdd<RecordBatch>) -> DataFrame {
        self.frame_of_rdd(rdd.clone(), schema.clone(), move |batches, budget| {
            let schema = schema.clone();
            Box::new(batches.map(move |batch| import(&batch, &schema, budget)))
        })
    }

    fn frame_of_rdd<T: 'static>(
        &self,
        rdd: Rdd<T>,
        schema: Schema,
        encode: impl Fn(Elements<T>, &Budget) -> Encoding<'_> + Send + Sync + 'static,
    ) -> DataFrame {
        let settings = self.environment().settings.clone();
        DataFrame::of_table(self, Arc::new(RddTable { rdd, schema, encode, settings }))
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

type Encoding<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

struct RddTable<T, F> {
    rdd: Rdd<T>,
    schema: Schema,
    encode: F,
    settings: Arc<Settings>,
}

impl<T: 'static, F: Fn(Elements<T>, &Budget) -> Encoding<'_> + Send + Sync> Table for RddTable<T, F> {
    fn describe(&self) -> String {
        format!("RDD {}", self.rdd.id())
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn scan(self: Arc<Self>, request: &ScanRequest<'_>) -> Result<Arc<dyn Scan>> {
        let (budget, spool) = (request.budget, Spool::new(self.schema.clone(), request.budget, &self.settings));
        let parts =
            self.rdd.run_job(|_, values| (self.encode)(values, budget).map(|batch| spool.keep(batch?)).collect())?;
        spool.into_table(parts)?.scan(request)
    }
}

pub(super) fn encode_all<T: Encoder>(
    values: impl Iterator<Item = T>,
    budget: &Budget,
) -> impl Iterator<Item = Result<Batch>> {
    let (schema, data_type, mut arena) = (schema_of::<T>(), T::data_type(), Bump::new());
    let mut values = values.fuse();
    let mut next_batch = move || {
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
        let columns = builders.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        Ok((rows > 0).then_some(Batch { rows, columns }))
    };
    std::iter::from_fn(move || next_batch().transpose())
}
