//! Sorting. Rows stay where they were written, and a list of entries that point to them is put in order.

mod best;
mod key;
mod radix;

use std::sync::Arc;
use std::time::Instant;

use sinter_catalyst::logical::{Plan, SortKey};
use sinter_core::memory::Buffer;
use sinter_core::{KeepAlive, Result};
use sinter_functions::emit::Value;
use sinter_functions::{Attribute, Expr};
use sinter_jit::{Bool, Ptr};

use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{Flow, Pipeline, state_pointer, word};
use crate::rows::{
    Field, Layout, Order, Piece, RowStore, Segment, bind_all, emit_prefetch, pieces, row_count, store_all,
};
use crate::scan::Threshold;
use best::{Best, Cutoff};
use key::Key;
pub(crate) use radix::Entry;

/// A kernel fetches the row of the entry this far ahead.
const LOOKAHEAD: usize = 32;
/// With fewer, a threshold would not spare the scans much.
const FEWEST_ROWS_PER_KEPT: f64 = 100.0;

/// Which rows may be left out.
pub(crate) enum Keep {
    All,
    /// With what to tell the scans.
    First(usize, Option<Threshold>),
    /// Those whose rank in their partition is at most this.
    Ranks(usize),
}

pub(crate) struct Sorted {
    /// [`Entry`]s, and then a few more that each begin a partition and point to something.
    entries: Arc<Buffer>,
    pub len: usize,
    pub fields: Vec<Field>,
    /// The greatest [`Entry::key`] that begins a partition, and that begins a run of peers.
    pub partition_depth: u64,
    pub peer_depth: u64,
    stores: KeepAlive,
}

fn direction(key: &SortKey) -> Order {
    Order { descending: key.descending, nulls_last: !key.nulls_first }
}

impl Execution<'_> {
    pub fn open_sort(&mut self, plan: &Plan, keys: &[SortKey], limit: Option<u64>, demand: Demand) -> Result<Flow> {
        let columns = demand.columns_of(plan);
        let mut below = Demand::of(&columns).reading(keys.iter().map(|key| &key.expr));
        let is_selective = limit.is_some_and(|limit| plan.input().rows() > Some(FEWEST_ROWS_PER_KEPT * limit as f64))
            && keys.iter().all(|key| key.expr.is_deterministic());
        let threshold = keys
            .first()
            .filter(|_| is_selective && self.is_enabled("sideways_filters"))
            .and_then(|key| Threshold::new(&key.expr, direction(key)));
        below.threshold = threshold.clone();
        let flow = self.open(plan.input(), below.with_hints(demand.hints.into_iter().filter(|_| limit.is_none())))?;
        let payload: Vec<_> = columns.iter().map(Attribute::expr).collect();
        let keep = limit.map_or(Keep::All, |limit| Keep::First(limit.min(1 << 60) as usize, threshold));
        let sorted = self.sort(flow, &[], keys, &payload, keep)?;
        let (mut pipeline, _, row) = sorted.open(self, |_| true);
        bind_all(&mut pipeline.e, &columns, &sorted.fields, row, Bool::FALSE);
        pipeline.step(|| "Sorted rows".into());
        Ok(pipeline.into())
    }

    /// Stores `payload`, and sorts by `partition` and then by `order`. Equal rows keep their order.
    pub fn sort(
        &self,
        mut flow: Flow,
        partition: &[Expr],
        order: &[SortKey],
        payload: &[Expr],
        keep: Keep,
    ) -> Result<Sorted> {
        let mut all_pieces = |exprs: Vec<Expr>, orders: &mut dyn Iterator<Item = Order>| -> Vec<Vec<Piece>> {
            let (captured, orders): (_, Vec<_>) = (flow.capture(&exprs), orders.take(exprs.len()).collect());
            let of = |(pipeline, values): (&mut Pipeline, &Vec<Value>)| {
                let keys = values.iter().zip(&captured.formats).zip(&orders);
                pieces(&mut pipeline.e, keys.map(|((value, format), order)| (value, format, *order)))
            };
            flow.pipelines.iter_mut().zip(&captured.values).map(of).collect()
        };
        let partitions = all_pieces(partition.to_vec(), &mut std::iter::repeat(Order::default()));

        let orders = all_pieces(order.iter().map(|key| key.expr.clone()).collect(), &mut order.iter().map(direction));

        let mut layout = Layout::default();
        let mut key = Key::new(&mut layout, partitions[0].iter().chain(&orders[0]));
        let cutoff = Cutoff::new(&keep, flow.max_rows(), &partitions[0], &orders[0], &mut layout, &mut key);
        let leads =
            flow.pipelines.iter_mut().enumerate().map(|(at, p)| cutoff.emit_test(p, &partitions[at], &orders[at]));
        let leads: Vec<_> = leads.collect();
        let payload = flow.capture(payload);
        let (fields, stride) = (layout.add_all(&payload.formats), layout.stride());
        for (at, pipeline) in flow.pipelines.iter_mut().enumerate() {
            let e = &mut pipeline.e;
            let store = state_pointer(e, word::SINK);
            let row = RowStore::emit_append(e, store, 0.into(), stride);
            key.emit_store(e, row, partitions[at].iter().chain(&orders[at]));
            cutoff.emit_store(e, row, leads[at], order.first());
            store_all(e, &fields, row, &payload.values[at]);
            pipeline.step(|| format!("{}, {stride} bytes a row", cutoff.name()));
        }
        let (budget, key) = (self.budget(), Arc::new(key));
        let sinks = self.run(flow, || Best::new(budget, stride, &cutoff, &key))?;
        let mut stores: Vec<_> = sinks.into_iter().map(Best::into_store).collect();

        let (started, segments) = (Instant::now(), RowStore::in_order(&mut stores, 0));
        let rows = row_count(&segments);
        let mut entries = Buffer::new(budget, (rows + LOOKAHEAD) * size_of::<Entry>())?;
        let readable = entries.address() as usize;
        let (sorted, after) = entries.items_mut::<Entry>().split_at_mut(rows);
        after.fill(Entry { key: 0, row: readable });
        radix::sort(&key, &segments, stride, sorted, budget, self.parallel())?;
        self.note_phase(started, rows >= radix::FEWEST_IN_PARALLEL, || format!("Sort {rows} rows"));
        let partition_depth = partitions[0].len() as u64;
        Ok(Sorted {
            entries: Arc::new(entries),
            len: if let Keep::First(limit, _) = keep { rows.min(limit) } else { rows },
            fields,
            partition_depth,
            peer_depth: partition_depth + orders[0].len() as u64,
            stores: Arc::new(stores),
        })
    }
}

impl Sorted {
    pub fn first_entry(&self) -> Ptr {
        Ptr::to(self.entries.address())
    }

    /// A pipeline over the rows in order, with its current entry and row. Morsels start only at entries that `may_cut`.
    pub fn open(&self, execution: &Execution<'_>, may_cut: impl Fn(&Entry) -> bool) -> (Pipeline, Ptr, Ptr) {
        let (entries, stride) = (&self.entries.items::<Entry>()[..self.len], size_of::<Entry>());
        let (all, mut morsels, mut start) = (Segment::new(self.entries.address(), self.len), Vec::new(), 0);
        while start < self.len {
            let least = self.len.min(start + execution.morsel_rows(self.len));
            let end = entries[least..].iter().position(&may_cut).map_or(self.len, |more| least + more);
            morsels.push(vec![all.slice(start..end, stride)]);
            start = end;
        }
        let owner = Arc::new((Arc::clone(&self.entries), Arc::clone(&self.stores)));
        let (mut pipeline, entry) = execution.open_morsels(morsels, stride, owner);
        let [row, ahead] = [0, LOOKAHEAD].map(|distance| pipeline.e.load_ptr(entry, distance * stride + Entry::ROW));
        let payload = self.fields.first().map_or(0, |first| first.offset);
        let ahead = pipeline.e.offset(ahead, payload);
        emit_prefetch(&mut pipeline.e, ahead, self.fields.iter().map(|field| field.format.cell().width).sum());
        (pipeline, entry, row)
    }
}
