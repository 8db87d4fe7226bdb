//! Frames whose rows are a Rust type.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use sinter_catalyst::ast::ExprKind;
use sinter_core::{Batch, DataType, Result, Schema, bail};
use sinter_storage::MemoryTable;

use super::encoder::{Encoder, Shape, schema_of};
use super::from_rdd::encode_all;
use super::udf::{Udf, decode_row};
use crate::functions::{call_function, col};
use crate::rdd::{Elements, Rdd};
use crate::{Column, DataFrame, FromValue, RowIndex, Session};

/// A [`DataFrame`], all of whose methods it has, with rows that can be read as `T`.
///
/// Closures run inside the query's kernels. They are taken to be deterministic, as a [`Udf`] is.
#[must_use = "a query runs only when an action is called"]
pub struct Dataset<T> {
    frame: DataFrame,
    /// If the last steps were filters: the frame before them, and their test. A `map` then decodes each row just once.
    filtered: Option<(DataFrame, Arc<Test<T>>)>,
}

type Test<T> = dyn Fn(&T) -> bool + Send + Sync;

/// A dataset whose rows are grouped by a `K`.
#[must_use]
pub struct KeyedDataset<K, T> {
    pub(super) rows: Dataset<T>,
    pub(super) key: Column,
    keys: PhantomData<fn() -> K>,
}

type Read<T> = dyn Fn(&Batch, Range<usize>) -> Result<Vec<T>> + Send + Sync;

impl Session {
    pub fn create_dataset<T: Encoder>(&self, values: impl IntoIterator<Item = T>) -> Result<Dataset<T>> {
        let batches = encode_all(values.into_iter(), &self.environment().budget).collect::<Result<_>>()?;
        Ok(Dataset::of(DataFrame::of_rows(self, MemoryTable::new(schema_of::<T>(), batches))))
    }
}

impl DataFrame {
    /// Spark's `as`. A struct's fields are found by name, a tuple's by position, and anything else is the only column.
    pub fn as_dataset<T: Encoder>(&self) -> Result<Dataset<T>> {
        let dataset = Dataset::of(self.clone());
        dataset.inputs().map(|_| dataset)
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { frame: self.frame.clone(), filtered: self.filtered.clone() }
    }
}

impl<T> Deref for Dataset<T> {
    type Target = DataFrame;

    fn deref(&self) -> &DataFrame {
        &self.frame
    }
}

impl<T: Encoder> Dataset<T> {
    pub(super) fn of(frame: DataFrame) -> Self {
        Self { frame, filtered: None }
    }

    /// The frame, whose one column holds a `T`, with a column for each of its fields.
    fn spread(frame: &DataFrame) -> Self {
        let frame = frame.to_df(["value"]);
        Self::of(if T::SHAPE.is_record() { frame.select(["value.*"]) } else { frame })
    }

    pub fn frame(&self) -> DataFrame {
        self.frame.clone()
    }

    /// The columns that a `T` is read from, and their fields.
    pub(super) fn inputs(&self) -> Result<(Vec<Column>, Schema)> {
        let schema = self.frame.schema()?;
        let positions: Vec<_> = match T::SHAPE {
            Shape::Named => schema_of::<T>().iter().map(|field| field.name.position(&schema)).collect::<Result<_>>()?,
            _ if schema.len() == schema_of::<T>().len() => (0..schema.len()).collect(),
            _ => {
                let (rust, count) = (std::any::type_name::<T>(), schema.len());
                bail!("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH", "{count} columns cannot be read as {rust}.")
            }
        };
        let fields: Schema = positions.iter().map(|position| schema[*position].clone()).collect();
        let check = if T::SHAPE.is_record() { T::check } else { <(T,)>::check };
        check(&DataType::Struct(fields.clone()))?;
        let column = |position: &usize| Column::new(Ok(ExprKind::Position(*position as i64 + 1).into()));
        Ok((positions.iter().map(column).collect(), fields))
    }

    fn apply<U: Encoder>(&self, name: &str, function: impl Fn(T) -> U + Send + Sync + 'static) -> Column {
        let call = self.inputs().map(|(columns, fields)| Udf::of_rows(&fields, function).call_as(name, columns));
        Column::new(call.and_then(Column::into_expr))
    }

    pub fn map<U: Encoder>(&self, function: impl Fn(T) -> U + Send + Sync + 'static) -> Dataset<U> {
        let Some((before, keep)) = self.filtered.clone().filter(|_| U::SHAPE != Shape::Optional) else {
            return Dataset::spread(&self.frame.select([self.apply("map", function)]));
        };
        let mapped = Self::of(before.clone()).apply("map", move |value| keep(&value).then(|| function(value)));
        Dataset::spread(&before.select([mapped.alias("value")]).filter(col("value").is_not_null()))
    }

    pub fn flat_map<I: IntoIterator<Item: Encoder>>(
        &self,
        function: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Dataset<I::Item> {
        let lists = self.apply("flat_map", move |value| Vec::from_iter(function(value)));
        Dataset::spread(&self.frame.select([call_function("explode", [lists])]))
    }

    /// To filter by a column or by SQL, go through [`Self::frame`].
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        let (before, keep): (_, Arc<Test<T>>) = match self.filtered.clone() {
            Some((before, first)) => (before, Arc::new(move |value| first(value) && keep(value))),
            None => (self.frame.clone(), Arc::new(keep)),
        };
        let (filtered, test) = (Some((before.clone(), keep.clone())), self.apply("filter", move |value| keep(&value)));
        Self { frame: before.filter(test), filtered }
    }

    /// Runs over the partitions of [`Self::rdd`].
    pub fn map_partitions<I: IntoIterator<Item: Encoder> + 'static>(
        &self,
        function: impl Fn(Elements<T>) -> I + Send + Sync + 'static,
    ) -> Result<Dataset<I::Item>> {
        Ok(self.session().dataset_of_rdd(&self.rdd()?.map_partitions(function)))
    }

    pub fn group_by_key<K: Encoder>(&self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> KeyedDataset<K, T> {
        let key = self.apply("key", move |value| key(&value)).alias("key");
        KeyedDataset { rows: self.clone(), key, keys: PhantomData }
    }

    /// The frame of just the columns that a `T` is read from, and how to read it from that frame's batches.
    fn reader(&self) -> Result<(DataFrame, Box<Read<T>>)> {
        let ((columns, fields), zone) = (self.inputs()?, self.session().environment().settings.time_zone.clone());
        let row_type = DataType::Struct(fields.clone());
        Ok((
            self.frame.select(columns),
            Box::new(move |batch: &Batch, rows: Range<usize>| {
                super::to_rdd::map_rows(batch, rows, &fields, |row| decode_row(row, &row_type, &zone))
            }),
        ))
    }

    pub fn collect(&self) -> Result<Vec<T>> {
        let ((frame, read), mut values) = (self.reader()?, Vec::new());
        for batch in frame.batches()? {
            values.extend(batch.and_then(|batch| read(&batch, 0..batch.rows))?);
        }
        Ok(values)
    }

    pub fn take(&self, rows: usize) -> Result<Vec<T>> {
        Self::of(self.frame.limit(rows)).collect()
    }

    /// Fails if there are no rows.
    pub fn reduce(&self, function: impl Fn(T, T) -> T + Sync) -> Result<T> {
        self.rdd()?.reduce(function)
    }

    /// As [`DataFrame::rdd`].
    pub fn rdd(&self) -> Result<Rdd<T>> {
        self.reader().map(|(frame, read)| frame.rdd_of(read))
    }
}

impl<K: Encoder, T: Encoder> KeyedDataset<K, T> {
    fn agg(&self, aggregate: Column) -> DataFrame {
        self.rows.group_by([self.key.clone()]).agg([aggregate])
    }

    pub fn count(&self) -> Dataset<(K, i64)> {
        Dataset::of(self.agg(call_function("count", [1])))
    }

    /// `function` is given each key with its rows, in no given order.
    pub fn flat_map_groups<I: IntoIterator<Item: Encoder>>(
        &self,
        function: impl Fn(K, Vec<T>) -> I + Send + Sync + 'static,
    ) -> Dataset<I::Item> {
        let rows = self.rows.inputs().map(|(columns, fields)| {
            let named = columns.into_iter().zip(fields.iter()).map(|(column, field)| column.alias(&field.name));
            let row = call_function("struct", named);
            // A lone value stays in its struct, since a list would drop NULLs.
            let row = if T::SHAPE.is_record() { call_function("struct", [row]) } else { row };
            call_function("collect_list", [row]).alias("rows")
        });
        let groups = Dataset::<(K, Vec<(T,)>)>::of(self.agg(Column::new(rows.and_then(Column::into_expr))));
        groups.flat_map(move |(key, rows)| function(key, rows.into_iter().map(|(row,)| row).collect()))
    }

    pub fn map_groups<U: Encoder>(&self, function: impl Fn(K, Vec<T>) -> U + Send + Sync + 'static) -> Dataset<U> {
        self.flat_map_groups(move |key, rows| [function(key, rows)])
    }

    pub fn reduce_groups(&self, function: impl Fn(T, T) -> T + Send + Sync + 'static) -> Dataset<(K, T)> {
        self.flat_map_groups(move |key, rows| Some((key, rows.into_iter().reduce(&function)?)))
    }
}
