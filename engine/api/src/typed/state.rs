//! Groups of a stream with a state of the user's own type.

use std::marker::PhantomData;
use std::sync::Arc;

use bumpalo::Bump;
use jiff::tz::TimeZone;
use sinter_core::nested::{Struct, struct_in};
use sinter_core::{DataType, Error, Result, Schema};

use super::encoder::{Slot, schema_of};
use super::udf::decode_row;
use super::{Dataset, Encoder, KeyedDataset};
use crate::rdd::Data;
use crate::streaming::{GroupFunction, GroupState, GroupStateSpec, GroupStateTimeout, OutputMode};
use crate::{Value, functions};

struct Typed<F, Types> {
    function: F,
    /// The key, the columns that a row is read from, and then any others.
    input: Schema,
    row_type: DataType,
    row_columns: usize,
    output: Schema,
    output_type: DataType,
    zone: TimeZone,
    types: PhantomData<fn() -> Types>,
}

// SAFETY: each row of the output is encoded by its type's encoder, as a struct of the declared columns.
unsafe impl<K, T, S, I, F> GroupFunction for Typed<F, (K, T, S, I)>
where
    K: Encoder,
    T: Encoder,
    S: Data,
    I: IntoIterator<Item: Encoder>,
    F: Fn(K, Vec<T>, &mut GroupState<S>) -> Result<I> + Send + Sync,
{
    fn call(
        &self,
        key: &[u8],
        rows: &[&[u8]],
        state: &mut GroupState<Vec<u8>>,
        output: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let (key_field, fields) = self.input.split_at(1);
        let key = Value::new(Struct::new(key, key_field).get(0), &key_field[0].data_type, &self.zone).get()?;
        let decode = |row: &&[u8]| {
            let values: Vec<_> = Struct::new(row, fields).iter().take(self.row_columns).collect();
            decode_row(&values, &self.row_type, &self.zone)
        };
        let (rows, arena) = (rows.iter().map(decode).collect::<Result<_>>()?, Bump::new());
        for value in state.decoded(|state| (self.function)(key, rows, state))? {
            let value = value.encode(Slot { arena: &arena, data_type: &self.output_type })?;
            output(if I::Item::SHAPE.is_record() { value.bytes() } else { struct_in(&arena, &self.output, &[value]) });
        }
        Ok(())
    }
}

impl<K: Encoder, T: Encoder> KeyedDataset<K, T> {
    /// In each batch, calls `function` for each key that has new rows or has timed out. `mode` must be the query's.
    /// In a batch query each key is called once, without a state.
    pub fn flat_map_groups_with_state<S: Data, I: IntoIterator<Item: Encoder> + 'static>(
        &self,
        mode: OutputMode,
        timeout: GroupStateTimeout,
        function: impl Fn(K, Vec<T>, &mut GroupState<S>) -> Result<I> + Send + Sync + 'static,
    ) -> Result<Dataset<I::Item>> {
        if !self.rows.is_streaming() {
            let fail = |error: Error| std::panic::resume_unwind(Box::new(error.to_string()));
            return Ok(self.flat_map_groups(move |key, rows| {
                function(key, rows, &mut GroupState::empty(timeout)).unwrap_or_else(fail)
            }));
        }
        let (columns, fields) = self.rows.inputs()?;
        // The event time may be in a column that `T` lacks.
        let others = (fields.len() < self.rows.schema()?.len()).then(|| functions::col("*"));
        let input = self.rows.select([self.key.clone()].into_iter().chain(columns).chain(others));
        let typed = Typed::<_, (K, T, S, I)> {
            function,
            input: input.schema()?,
            row_columns: fields.len(),
            row_type: DataType::Struct(fields),
            output: schema_of::<I::Item>(),
            output_type: I::Item::data_type(),
            zone: self.rows.session().environment().settings.time_zone.clone(),
            types: PhantomData,
        };
        let spec = GroupStateSpec {
            keys: 1,
            output: typed.output.clone(),
            mode,
            timeout,
            is_map: false,
            function: Arc::new(typed),
        };
        Ok(Dataset::of(input.flat_map_groups_with_state(spec)))
    }
}
