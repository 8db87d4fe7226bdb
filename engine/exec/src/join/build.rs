//! Runs a join's build side into rows, and indexes them.
//!
//! A row holds its mark, the columns that are needed later, the word that stands for its keys, and then the keys
//! themselves unless the word is the one key. The table keeps only as much of it as a probe reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use sinter_catalyst::logical::Operator;
use sinter_core::memory::Buffer;
use sinter_core::{Domain, Error, Format, HashMap, KeepAlive, Range, Result};
use sinter_functions::emit::{Emitter, Value};
use sinter_functions::{Attribute, ColumnId, Expr};
use sinter_jit::{Bool, Int};

use super::bounds::{Bound, Envelope};
use super::table::{Needs, Table};
use super::{Input, Join};
use crate::demand::{Demand, Hint};
use crate::execution::Execution;
use crate::keyset::{KeySet, Members};
use crate::pipeline::{Pipeline, Sink, state_pointer, word};
use crate::rows::{Field, Keyed, Layout, RowStore, Segment, copy_row, cut, key_word, row_count, span, store_all};

pub(super) const OUTGROWN: &str = "INTERNAL_ERROR.OUTGROWN";
pub(super) const MARK: usize = 0;
/// The lane of rows that have a NULL key, and count all the same.
const UNMATCHABLE: usize = 1;
const ROWS_IN_PART: std::ops::Range<usize> = 1 << 15..1 << 19;
/// A sparse key, or one of several, gets a filter of its own if there are this many probes for each build row.
const PROBES_PER_FILTERED_ROW: u64 = 4;
/// A sparse bitmap still pays if this many of its bits go to each probe.
const BITS_PER_PROBE: u64 = 2;
const BITS_PER_ASCENDING_PROBE: u64 = 8;

#[derive(Clone)]
pub(super) struct Built {
    pub table: Arc<Table>,
    pub columns: Vec<Attribute>,
    pub fields: Vec<Field>,
    /// Needed columns that are not stored, since they equal the key at this position.
    pub aliases: Vec<(Attribute, usize)>,
    pub key_formats: Vec<Format>,
    pub word: Field,
    pub key_fields: Vec<Field>,
    pub is_exact: bool,
    pub envelopes: Arc<Vec<Envelope>>,
    unmatchable: Arc<Buffer>,
    parts: Vec<Vec<Segment>>,
    stores: Arc<Vec<RowStore>>,
    probes: u64,
}

/// Gives up with [`OUTGROWN`] once all workers' rows take too many bytes.
#[repr(C)]
struct Bounded<'a> {
    /// First, so that the sink's address is the store's.
    store: RowStore,
    counted: usize,
    taken: &'a AtomicUsize,
    most_bytes: usize,
}

impl Sink for Bounded<'_> {
    fn begin_morsel(&mut self, ordinal: usize) -> Result<()> {
        self.store.begin_morsel(ordinal)
    }

    fn end_batch(&mut self) -> Result<()> {
        let added = self.store.size_in_bytes() - std::mem::replace(&mut self.counted, self.store.size_in_bytes());
        let is_over = added > 0 && self.taken.fetch_add(added, Relaxed) > self.most_bytes;
        if is_over { Err(Error::new(OUTGROWN, "The build side outgrew its estimate.")) } else { Ok(()) }
    }
}

/// Whether the word is simply the value of the one key.
fn is_plain(formats: &[Format]) -> bool {
    matches!(formats, [key] if !key.nullable && key.range().is_some_and(|range| range.is_within(Range::I64)))
}

pub(super) fn word_of(e: &mut Emitter, keys: &[Value], formats: &[Format]) -> (Int, bool) {
    if is_plain(formats) { (keys[0].int(), true) } else { key_word(e, keys, formats) }
}

/// About how many rows the scans of `side` will test against a filter, and whether its first key is stored in order.
fn scanned_rows(side: &Input<'_>) -> (u64, bool) {
    let key = side.keys.first().and_then(|key| key.without_widening().as_column());
    let (mut pending, mut most, mut ascends) = (vec![side.plan], 0f64, false);
    for _ in 0..64 {
        let Some(plan) = pending.pop() else { break };
        most = most.max(plan.rows().unwrap_or(0.0));
        if let Operator::Scan { table, columns } = plan.operator() {
            ascends |= columns.iter().any(|(at, column)| Some(column.id) == key && table.statistics(*at).ascending);
        }
        pending.extend(plan.inputs());
    }
    (most as u64, ascends)
}

impl Built {
    pub fn new(
        execution: &mut Execution<'_>,
        join: &Join<'_>,
        demand: &Demand,
        bounds: &[Bound],
        most_rows: usize,
    ) -> Result<Self> {
        let mut flow = execution.open(join.build.plan, join.build.demand(demand))?;
        let (probes, ascends) = scanned_rows(&join.probe);
        // A key that is computed once for each entry of a dictionary stays a code, which is repaid by the probes.
        if join.build.keys.iter().any(Expr::is_costly) {
            for Pipeline { e, .. } in &mut flow.pipelines {
                e.expected_rows =
                    probes.clamp(e.expected_rows, e.expected_rows.saturating_mul(PROBES_PER_FILTERED_ROW));
            }
        }
        let mut keys = flow.capture(&join.build.keys);
        keys.formats.iter_mut().zip(&join.nulls_equal).for_each(|(format, equal)| format.nullable &= equal);
        let mut lanes = Vec::new();
        for (pipeline, values) in flow.pipelines.iter_mut().zip(&keys.values) {
            let strict = values.iter().zip(&join.nulls_equal).filter(|(_, equal)| !**equal);
            let has_null = strict.fold(Bool::FALSE, |any, (value, _)| pipeline.e.or(any, value.is_null));
            if !join.build.keeps_unmatched {
                pipeline.e.jump_if(has_null, pipeline.skip);
            }
            lanes.push(if join.build.keeps_unmatched { has_null.as_int() } else { 0.into() });
        }
        let (mut columns, mut aliases) = (Vec::new(), Vec::new());
        for column in demand.columns_of(join.build.plan) {
            let is_it = |(key, format): (&Expr, &Format)| {
                key.without_widening().as_column() == Some(column.id) && format.range().is_some() && !join.marks_build
            };
            match join.build.keys.iter().zip(&keys.formats).position(is_it) {
                Some(key) => aliases.push((column, key)),
                None => columns.push(column),
            }
        }
        let payload = flow.capture(&columns.iter().map(Attribute::expr).collect::<Vec<_>>());
        let words =
            flow.pipelines.iter_mut().zip(&keys.values).map(|(p, values)| word_of(&mut p.e, values, &keys.formats));
        let words: Vec<_> = words.collect();

        let mut layout = Layout { size: join.marks_build.into() };
        let (fields, mut bounded) = (layout.add_all(&payload.formats), Vec::new());
        for bound in bounds {
            let words: Option<Vec<_>> =
                flow.pipelines.iter_mut().map(|pipeline| bound.emit_build_word(&mut pipeline.e)).collect();
            bounded.extend(words.map(|words| (bound, layout.add(&Format::int(Range::I64, false)), words)));
        }
        let payload_size = layout.size;
        let packed = span(&keys.formats).map(|span| Range::new(0, i128::from(span) - 1));
        let word_range = if is_plain(&keys.formats) { keys.formats[0].range() } else { packed };
        let word = layout.add(&Format::int(word_range.unwrap_or(Range::I64), false));
        let (is_exact, size_with_word) = (words[0].1, layout.size);
        let key_fields = if is_plain(&keys.formats) { Vec::new() } else { layout.add_all(&keys.formats) };
        let stride = layout.stride();
        for (at, pipeline) in flow.pipelines.iter_mut().enumerate() {
            let e = &mut pipeline.e;
            let store = state_pointer(e, word::SINK);
            let row = RowStore::emit_append(e, store, lanes[at], stride);
            if join.marks_build {
                e.store_int(row, MARK, 1, 0);
            }
            store_all(e, &fields, row, &payload.values[at]);
            bounded.iter().for_each(|(_, field, words)| field.store(e, row, &words[at].into()));
            word.store(e, row, &words[at].0.into());
            store_all(e, &key_fields, row, &keys.values[at]);
            pipeline.note(|| format!("Join build, {stride} bytes a row"));
        }
        let budget = execution.budget();
        let taken = AtomicUsize::new(0);
        let most_bytes = most_rows.saturating_mul(stride);
        let new_sink =
            || Ok(Bounded { store: RowStore::new(budget, stride, 2), counted: 0, taken: &taken, most_bytes });
        let mut stores: Vec<_> = execution.run(flow, new_sink)?.into_iter().map(|sink| sink.store).collect();

        let (started, rows) = (Instant::now(), RowStore::in_order(&mut stores, 0));
        let part_rows =
            row_count(&rows).div_ceil(4 * execution.parallel().workers()).clamp(ROWS_IN_PART.start, ROWS_IN_PART.end);
        let parts = cut(&rows, part_rows, stride);
        let affordable_bits = probes.saturating_mul(if ascends { BITS_PER_ASCENDING_PROBE } else { BITS_PER_PROBE });
        let needs = Needs {
            rows: join.needs_rows(),
            no_gaps: join.marks_build,
            size_if_dense: payload_size,
            size_if_hashed: if is_exact { size_with_word } else { stride },
        };
        let keyed = Keyed { parts: &parts, stride, key: &word };
        let is_filter = is_plain(&keys.formats)
            && !join.probe.keeps_unmatched
            && probes >= PROBES_PER_FILTERED_ROW * row_count(&rows) as u64;
        let key_set = if is_exact {
            KeySet::of_rows(execution, &keyed, is_filter, affordable_bits)?
        } else {
            KeySet::unrecorded(row_count(&rows))
        };
        let table = Table::new(execution, &keyed, key_set, &needs)?;
        let envelopes = bounded
            .into_iter()
            .filter_map(|(bound, field, _)| Envelope::new(bound.clone(), &field, &table, budget).transpose());
        let envelopes = Arc::new(envelopes.collect::<Result<_>>()?);
        execution.note_phase(started, parts.len() > 1, || format!("Index {} rows: {table}", table.len));

        let left_out = RowStore::in_order(&mut stores, UNMATCHABLE);
        let unmatchable = Buffer::new(budget, row_count(&left_out) * table.stride)?;
        for (at, row) in left_out.iter().flat_map(|segment| segment.addresses(stride)).enumerate() {
            // SAFETY: the table's rows are at most as long as these, and the buffer has room for all.
            unsafe { copy_row(row, unmatchable.address() as usize + at * table.stride, table.stride) };
        }
        // Only the filters of single keys among several still need the rows.
        if key_fields.len() < 2 {
            stores.clear();
        }
        let (table, unmatchable, key_formats) = (Arc::new(table), Arc::new(unmatchable), keys.formats);
        Ok(Self {
            table,
            columns,
            fields,
            aliases,
            key_formats,
            word,
            key_fields,
            is_exact,
            envelopes,
            unmatchable,
            parts,
            stores: Arc::new(stores),
            probes,
        })
    }

    /// The same table, for a plan that has other attributes for its columns.
    pub fn renamed(&self, names: &HashMap<ColumnId, &Attribute>) -> Self {
        let mut built = self.clone();
        let columns = built.columns.iter_mut().chain(built.aliases.iter_mut().map(|(column, _)| column));
        columns.for_each(|column| *column = names[&column.id].clone());
        built
    }

    pub fn is_empty(&self) -> bool {
        self.table.len == 0 && self.unmatchable.is_empty()
    }

    /// Each row once, if the join marks them.
    pub fn all_rows(&self) -> [Segment; 2] {
        let unmatchable = Segment::new(self.unmatchable.address(), self.unmatchable.len() / self.table.stride);
        [Segment::new(self.table.rows.address(), self.table.len), unmatchable]
    }

    pub fn owner(&self) -> KeepAlive {
        Arc::new((Arc::clone(&self.table), Arc::clone(&self.unmatchable), Arc::clone(&self.envelopes)))
    }

    /// What the probe side's scans may drop.
    pub fn hints(&self, execution: &Execution<'_>, join: &Join<'_>) -> Result<Vec<Hint>> {
        let mut hints = Vec::new();
        for (at, (key, format)) in join.probe.keys.iter().zip(&self.key_formats).enumerate() {
            let column = key.without_widening().as_column();
            let Some(column) = column.filter(|_| is_plain(std::slice::from_ref(format))) else { continue };
            let keys = match self.stores.first() {
                _ if self.key_fields.is_empty() && matches!(self.table.keys.members, Members::Unrecorded) => continue,
                _ if self.key_fields.is_empty() => Arc::clone(&self.table.keys),
                Some(store) if self.probes >= PROBES_PER_FILTERED_ROW * self.table.len as u64 => {
                    let keyed = Keyed { parts: &self.parts, stride: store.stride, key: &self.key_fields[at] };
                    Arc::new(KeySet::of_rows(execution, &keyed, true, self.probes / 8)?)
                }
                _ => continue,
            };
            let dictionary =
                if let Domain::Coded(dictionary) = &format.domain { Some(dictionary.clone()) } else { None };
            hints.push(Hint { column, keys, dictionary });
        }
        Ok(hints)
    }
}
