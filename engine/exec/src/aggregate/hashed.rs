//! Groups found by a hash.
//!
//! Each worker appends new groups to partitions, and finds them again through an index. How often the index finds a
//! row's group tells how many groups there are: it grows if each has many rows, and rests if not. The partitions are
//! then merged in place.

use std::mem::offset_of;
use std::sync::Arc;

use sinter_core::memory::Budget;
use sinter_core::{KeepAlive, Result};
use sinter_functions::Comparison;
use sinter_functions::emit::{Bytes, Data, Emitter, Value};
use sinter_jit::{Bitwise, Bool, Frame, Int, Label, Ptr};

use super::index::Index;
use super::{Aggregation, States};
use crate::execution::Execution;
use crate::pipeline::{Pipeline, Sink, call_or_fail, increment, state_pointer, word};
use crate::rows::{
    Field, GOLDEN, ROOT_THREE, RowStore, Segment, WRITTEN_AHEAD, bind_all, copy_row, emit_prefetch, key_word, retained,
    row_count, store_all,
};

const PARTITION_BITS: u32 = 8;
const FIRST_SLOTS: usize = 1 << 9;
/// An index up to this size is kept a quarter full, since a collision costs more than its room; a larger one, half.
const MOST_SPARSE_SLOTS: usize = 1 << 16;
const MOST_SLOTS: usize = 1 << 22;
/// A row that is merged later costs less than one that is looked up outside the cache, but takes memory.
const FEWEST_ROWS_PER_GROUP: f64 = 3.0;
const FIRST_REST: usize = 1 << 20;
/// With fewer groups a worker keeps one partition.
const FEWEST_PARTITIONED: usize = 1 << 14;

#[derive(Clone)]
struct Shape {
    /// The offset of the [`key_word`].
    word: usize,
    keys: Vec<Field>,
    /// Whether only equal keys have the same word.
    is_exact: bool,
    stride: usize,
}

impl Shape {
    fn verify(&self, e: &mut Emitter, row: Ptr, word: Int, key: impl Fn(&mut Emitter, usize) -> Value, other: Label) {
        let stored = e.load_int(row, self.word, 8);
        let same = e.compare(Comparison::Equal, stored, word);
        e.jump_unless(same, other);
        for (at, field) in self.keys.iter().enumerate().filter(|_| !self.is_exact) {
            let (stored, wanted) = (field.load(e, row), key(e, at));
            let same = e.are_same(&stored, &wanted);
            e.jump_unless(same, other);
        }
    }
}

#[repr(C)]
struct Groups {
    index: Index,
    store: RowStore,
    /// How many more groups the index takes.
    room: usize,
    /// All ones, or zero once the index is off, which keeps its slots empty.
    remembering: usize,
    partition_mask: usize,
    /// Since the index was last emptied, and before that.
    rows_seen: usize,
    earlier_rows: usize,
    expected_rows: usize,
    expected_groups: usize,
    enough_groups: u64,
    may_repeat: bool,
    word: usize,
    budget: Budget,
}

impl Sink for Groups {
    /// The groups in the index all differ.
    fn has_enough(&self) -> bool {
        self.remembering != 0 && (capacity(self.index.slots()) - self.room) as u64 >= self.enough_groups
    }
}

fn capacity(slots: usize) -> usize {
    if slots <= MOST_SPARSE_SLOTS { slots / 4 } else { slots / 2 }
}

impl Groups {
    fn new(
        budget: &Budget,
        shape: &Shape,
        expected_rows: usize,
        expected_groups: usize,
        enough_groups: u64,
    ) -> Result<Self> {
        Ok(Self {
            index: Index::new(budget, FIRST_SLOTS)?,
            store: RowStore::new(budget, shape.stride, 1),
            room: capacity(FIRST_SLOTS),
            remembering: usize::MAX,
            partition_mask: 0,
            rows_seen: 0,
            earlier_rows: 0,
            expected_rows,
            expected_groups,
            enough_groups,
            may_repeat: false,
            word: shape.word,
            budget: budget.clone(),
        })
    }

    fn make_room(&mut self) -> Result<()> {
        let (slots, groups) = (self.index.slots(), capacity(self.index.slots()));
        if self.remembering == 0 {
            return self.restart(MOST_SPARSE_SLOTS);
        }
        let mut wanted = 8 * slots;
        if groups >= FEWEST_PARTITIONED {
            self.partition()?;
            // Among n rows drawn evenly from g groups, about n² / 2g repeat an earlier one.
            let (rows, repeats) = (self.rows_seen as f64, (self.rows_seen - groups) as f64);
            let all_groups = rows * rows / (2.0 * repeats);
            let all_rows = self.expected_rows.max(2 * (self.earlier_rows + self.rows_seen)) as f64;
            let is_as_expected =
                !self.may_repeat && groups < self.expected_groups && self.expected_groups < capacity(MOST_SLOTS);
            if is_as_expected && all_rows > FEWEST_ROWS_PER_GROUP * self.expected_groups as f64 {
                wanted = (5 * self.expected_groups / 2).next_power_of_two().clamp(2 * slots, MOST_SLOTS);
            } else if repeats > groups as f64 / 2.0 {
                // The groups are few or come together, and either way a small index serves.
                wanted = slots.max(4 * MOST_SPARSE_SLOTS);
            } else if all_rows < FEWEST_ROWS_PER_GROUP * all_groups || all_groups > capacity(MOST_SLOTS) as f64 {
                self.restart(2)?;
                (self.remembering, self.room) = (0, FIRST_REST.max(self.earlier_rows));
                return Ok(());
            } else {
                wanted = (4 * slots).max((3 * all_groups as usize).next_power_of_two()).min(MOST_SLOTS);
            }
            if self.may_repeat || wanted == slots {
                return self.restart(wanted);
            }
        } else if wanted > MOST_SPARSE_SLOTS / 4 {
            wanted = MOST_SPARSE_SLOTS;
        }
        self.index = Index::new(&self.budget, wanted)?;
        self.room = capacity(wanted) - groups;
        let (stride, offset) = (self.store.stride, self.word);
        for lane in 0..self.store.lanes() {
            let rows = self.store.segments(lane).iter().flat_map(|segment| segment.addresses(stride));
            rows.for_each(|row| self.index.insert(hash_of(row, offset, GOLDEN), row));
        }
        Ok(())
    }

    /// Forgets the groups so far. The row that asked for room is the first of those seen.
    fn restart(&mut self, slots: usize) -> Result<()> {
        self.index = Index::new(&self.budget, slots)?;
        self.earlier_rows += std::mem::replace(&mut self.rows_seen, 1);
        (self.room, self.remembering, self.may_repeat) = (capacity(slots), usize::MAX, true);
        Ok(())
    }

    /// Moves the rows, so the index must not be used before it is made again.
    fn partition(&mut self) -> Result<()> {
        if self.partition_mask == 0 {
            let stride = self.store.stride;
            let mut store = RowStore::new(&self.budget, stride, 1 << PARTITION_BITS);
            for row in self.store.segments(0).iter().flat_map(|segment| segment.addresses(stride)) {
                let copy = store.append((hash_of(row, self.word, ROOT_THREE) >> (64 - PARTITION_BITS)) as usize)?;
                // SAFETY: both are whole rows, of different stores.
                unsafe { copy_row(row, copy, stride) };
            }
            (self.store, self.partition_mask) = (store, (1 << PARTITION_BITS) - 1);
        }
        Ok(())
    }
}

fn hash_of(row: usize, offset: usize, multiplier: i64) -> u64 {
    // SAFETY: callers pass the rows of a store of groups, and the offset of their word.
    unsafe { ((row + offset) as *const i64).read_unaligned() }.wrapping_mul(multiplier) as u64
}

extern "C" fn make_room(groups: &mut Groups, _: usize, frame: &mut Frame) -> i64 {
    frame.guard(|| groups.make_room()).is_some().into()
}

pub(super) fn aggregate(
    execution: &Execution<'_>,
    mut aggregation: Aggregation,
    expected_rows: f64,
    expected_groups: f64,
    enough_groups: Option<u64>,
) -> Result<(Pipeline, Ptr)> {
    let mut layout = aggregation.layout();
    let (word, keys) = (layout.reserve(8), layout.add_all(&aggregation.keys.formats));
    let (mut shape, states) =
        (Shape { word, keys, is_exact: false, stride: layout.stride() }, aggregation.states.clone());
    aggregation.emit("in a hash table", |pipeline, sink, keys, at| {
        let e = &mut pipeline.e;
        let word;
        (word, shape.is_exact) = key_word(e, &keys.values[at], &keys.formats);
        let (hash, index) = (e.bitwise(Bitwise::Multiply, word, GOLDEN), e.offset(sink, offset_of!(Groups, index)));
        scout(pipeline, index, hash, &shape);
        find_or_add(&mut pipeline.e, sink, index, [word, hash], &keys.values[at], &shape, &states)
    });
    let expected_rows = expected_rows as usize / execution.parallel().workers();
    let (budget, enough_groups) = (execution.budget(), enough_groups.unwrap_or(u64::MAX));
    let new_groups = || Groups::new(budget, &shape, expected_rows, expected_groups as usize, enough_groups);
    let mut workers = execution.run(aggregation.flow, new_groups)?;
    workers.retain(|groups| groups.rows_seen > 0);
    let needs_merging = workers.len() > 1 || workers.iter().any(|groups| groups.may_repeat);
    if workers.iter().any(|groups| groups.partition_mask != 0) {
        execution.parallel().map(&mut workers, Groups::partition)?;
    }
    let mut stores: Vec<_> = workers.into_iter().map(|groups| groups.store).collect();
    let lanes = stores.first().map_or(0, RowStore::lanes);
    let partitions: Vec<_> = (0..lanes).map(|lane| RowStore::in_order(&mut stores, lane)).collect();
    let (mut pipeline, row) = match needs_merging {
        true => merge(execution, partitions, Arc::new(stores), &shape, &states)?,
        false => execution.open_rows(&partitions.concat(), shape.stride, Arc::new(stores)),
    };
    bind_all(&mut pipeline.e, &aggregation.key_columns, &shape.keys, row, Bool::FALSE);
    Ok((pipeline, row))
}

/// Fetches the first slot of a hash, then the likely row, and then that row's strings.
fn scout(pipeline: &mut Pipeline, index: Ptr, hash: Int, shape: &Shape) {
    pipeline.scout(|e, _| {
        let slot = Index::emit_first_slot(e, index, hash);
        e.prefetch(slot);
    });
    pipeline.scout(|e, done| {
        let (row, _) = Index::emit_search(e, index, hash, done, |_, _, _| ());
        emit_prefetch(e, row, shape.stride);
    });
    if shape.keys.iter().any(Field::is_view) {
        pipeline.scout(|e, done| {
            let (row, _) = Index::emit_search(e, index, hash, done, |_, _, _| ());
            shape.keys.iter().for_each(|key| key.prefetch_bytes(e, row));
        });
    }
}

fn find_or_add(
    e: &mut Emitter,
    sink: Ptr,
    index: Ptr,
    [word, hash]: [Int; 2],
    keys: &[Value],
    shape: &Shape,
    states: &States,
) -> Ptr {
    increment(e, sink, offset_of!(Groups, rows_seen), 1.into());
    let (search, missing, full, ready) = (e.label(), e.label(), e.cold_label(), e.label());
    e.bind(search);
    let verify = |e: &mut Emitter, row, other| shape.verify(e, row, word, |_, at| keys[at].clone(), other);
    let (row, slot) = Index::emit_search(e, index, hash, missing, verify);
    let found = e.variable(row);
    e.jump(ready);

    e.bind(missing);
    let room = e.load_int(sink, offset_of!(Groups, room), 8);
    let (is_full, room) = (e.compare(Comparison::Equal, room, 0), e.bitwise(Bitwise::Subtract, room, 1));
    e.jump_if(is_full, full);
    e.store_int(sink, offset_of!(Groups, room), 8, room);
    let spread = e.bitwise(Bitwise::Multiply, word, ROOT_THREE);
    let upper = e.bitwise(Bitwise::ShiftRightUnsigned, spread, 64 - PARTITION_BITS as i32);
    let mask = e.load_int(sink, offset_of!(Groups, partition_mask), 8);
    let (lane, store) = (e.bitwise(Bitwise::And, upper, mask), e.offset(sink, offset_of!(Groups, store)));
    let row = RowStore::emit_append(e, store, lane, shape.stride);
    // The processor cannot follow so many lanes.
    let later = e.offset(row, shape.stride + WRITTEN_AHEAD);
    e.prefetch(later);
    states.clear(e, row);
    e.store_int(row, shape.word, 8, word);
    let remembering = e.load_int(sink, offset_of!(Groups, remembering), 8);
    let keys: Vec<_> = keys.iter().map(|key| as_stored(e, key, remembering)).collect();
    store_all(e, &shape.keys, row, &keys);
    let entry = Index::emit_entry(e, row, hash);
    let remembered = e.bitwise(Bitwise::And, entry, remembering);
    e.store_int(slot, 0, 8, remembered);
    e.set(found, row);
    e.jump(ready);

    e.bind(full);
    call_or_fail(e, make_room as _, sink, 0.into());
    e.jump(search);
    e.bind(ready);
    e.get(found)
}

/// There is one zero. Short strings that will be compared again are copied, since in their source they lie far apart.
fn as_stored(e: &mut Emitter, key: &Value, remembering: Int) -> Value {
    const LONGEST_COPIED: usize = 64;
    match key.data {
        Data::Float(float) => {
            let bits = e.canonical_bits(float);
            Value { data: Data::Float(e.bits_to_float(bits)), is_null: key.is_null }
        }
        Data::Bytes(bytes @ Bytes { stable: true, .. }) => {
            let (is_sought, is_short) = (
                e.compare(Comparison::NotEqual, remembering, 0),
                e.compare(Comparison::LessOrEqual, bytes.len, LONGEST_COPIED),
            );
            let (is_copied, heap) = (e.and(is_sought, is_short), state_pointer(e, word::HEAP));
            let fleeting = Value { data: Data::Bytes(Bytes { stable: false, ..bytes }), is_null: key.is_null };
            let copy = e.if_present(is_copied, |e| retained(e, heap, &fleeting));
            Value { is_null: key.is_null, ..e.choose(is_copied, &copy, key) }
        }
        _ => key.clone(),
    }
}

/// Lists the first row of each group in a partition, into which the others are merged.
#[repr(C)]
struct Merger {
    index: Index,
    firsts: RowStore,
    partition_rows: Arc<[usize]>,
    budget: Budget,
}

impl Sink for Merger {
    fn begin_morsel(&mut self, partition: usize) -> Result<()> {
        let slots = (self.partition_rows[partition] * 2 + 2).next_power_of_two();
        if (slots..=2 * slots).contains(&self.index.slots()) {
            self.index.clear();
        } else {
            self.index = Index::new(&self.budget, slots)?;
        }
        self.firsts.begin_morsel(partition)
    }
}

/// A partition's rows lie in chunks too short for the processor's own prefetching.
fn prefetch_after(e: &mut Emitter, row: Ptr) {
    let later = e.offset(row, 1024);
    e.prefetch(later);
}

fn merge(
    execution: &Execution<'_>,
    partitions: Vec<Vec<Segment>>,
    stores: KeepAlive,
    shape: &Shape,
    states: &States,
) -> Result<(Pipeline, Ptr)> {
    let partition_rows: Arc<[usize]> = partitions.iter().map(|segments| row_count(segments)).collect();
    let (mut pipeline, row) = execution.open_morsels(partitions, shape.stride, Arc::clone(&stores));
    if shape.keys.iter().any(Field::is_view) {
        pipeline.scout(|e, _| shape.keys.iter().for_each(|key| key.prefetch_bytes(e, row)));
    }
    let e = &mut pipeline.e;
    prefetch_after(e, row);
    let (sink, word, missing) = (state_pointer(e, word::SINK), e.load_int(row, shape.word, 8), e.label());
    // The bits after a partition's own spread its rows most evenly.
    let multiplier = if partition_rows.len() > 1 { ROOT_THREE << PARTITION_BITS } else { GOLDEN };
    let (hash, index) = (e.bitwise(Bitwise::Multiply, word, multiplier), e.offset(sink, offset_of!(Merger, index)));
    let verify =
        |e: &mut Emitter, first, other| shape.verify(e, first, word, |e, at| shape.keys[at].load(e, row), other);
    let (first, slot) = Index::emit_search(e, index, hash, missing, verify);
    states.merge(e, first, row);
    e.jump(pipeline.skip);
    e.bind(missing);
    let entry = Index::emit_entry(e, row, hash);
    e.store_int(slot, 0, 8, entry);
    let firsts = e.offset(sink, offset_of!(Merger, firsts));
    let entry = RowStore::emit_append(e, firsts, 0.into(), 8);
    e.store_ptr(entry, 0, row);
    pipeline.note(|| format!("Merge {} groups of {} bytes", partition_rows.iter().sum::<usize>(), shape.stride));

    let budget = execution.budget();
    let mergers = execution.run(pipeline.into(), || {
        let (index, firsts) = (Index::new(budget, 2)?, RowStore::new(budget, 8, 1));
        Ok(Merger { index, firsts, partition_rows: Arc::clone(&partition_rows), budget: budget.clone() })
    })?;
    let mut lists: Vec<_> = mergers.into_iter().map(|merger| merger.firsts).collect();
    let entries = RowStore::in_order(&mut lists, 0);
    let (mut pipeline, entry) = execution.open_rows(&entries, 8, Arc::new((lists, stores)));
    let row = pipeline.e.load_ptr(entry, 0);
    prefetch_after(&mut pipeline.e, row);
    Ok((pipeline, row))
}
