//! Joins of two streams. Each side's rows are stored by key, and a batch joins only those with the keys that it brings.

use std::collections::BTreeSet;
use std::sync::Arc;

use sinter_catalyst::logical::{JoinKind, Named, Operator, Plan};
use sinter_core::nested::Struct;
use sinter_core::table::Table;
use sinter_core::{DataType, Datum, Field, Result};
use sinter_functions::{Attribute, Comparison, Expr, Kind};

use super::range_condition::lower_bound;
use super::{Stateful, Turn, micros};
use crate::plan::{Branch, Cutter, Piece, Slot, is_over};
use crate::refused;
use crate::rows::{TableBuilder, describe_types, encode_row, event_time, for_each_row, write_key};
use crate::state::{PREFIX, timer};

pub(crate) struct Join {
    kind: JoinKind,
    sides: [Side; 2],
    /// Gives the numbers of the rows in the sides' slots that match.
    pairs: Piece,
}

struct Side {
    /// Gives the columns, then the keys, and last whether the row can match at all. Stored rows are the same.
    input: Piece,
    columns: usize,
    /// The columns and a row's number.
    slot: Arc<Slot>,
    time: Option<usize>,
    /// A row is evicted when this column is at most the watermark plus so many milliseconds.
    expiry: Option<(usize, i64)>,
    is_outer: bool,
}

/// A row that takes part in a batch.
struct Candidate {
    key: Vec<u8>,
    /// Whether it has matched, as one byte, and then the row.
    value: Vec<u8>,
    matches: bool,
}

impl Join {
    pub fn new(cutter: &Cutter<'_>, kind: &JoinKind, condition: &Expr, branches: [&Branch; 2]) -> Result<Self> {
        if !matches!(kind, JoinKind::Inner | JoinKind::Left | JoinKind::Right | JoinKind::Full | JoinKind::Semi) {
            return Err(refused("Only inner, outer and semi joins can have a stream on both sides"));
        }
        let columns = branches.map(|branch| branch.plan.output());
        let keys: Vec<_> = condition.conjuncts().iter().filter_map(|term| key_pair(term, columns)).collect();
        if keys.is_empty() {
            return Err(refused("A join of two streams needs an equality between their columns"));
        }
        let time_key =
            [0, 1].into_iter().find_map(|at| branches[at].times.among(keys.iter().map(|(pair, _)| &pair[at])));
        let bounds = [0, 1].map(|at| lower_bound(condition, columns[at], &branches[1 - at].times));
        if *kind != JoinKind::Inner && time_key.is_none() && bounds[usize::from(*kind == JoinKind::Right)].is_none() {
            return Err(refused(
                "An outer or semi join of two streams needs a watermark on a key, or one on the other side and a range of times",
            ));
        }
        let side = |at: usize| -> Result<(Side, Plan)> {
            let (columns, times) = (columns[at], &branches[at].times);
            let is_outer = *kind == JoinKind::Full || *kind == [JoinKind::Left, JoinKind::Right][at];
            let own = condition.conjuncts().iter().filter(|term| term.is_deterministic() && is_over(term, columns));
            let present = keys.iter().filter(|(_, takes_nulls)| !takes_nulls && !is_outer);
            let can_match = Expr::and(own.cloned().chain(present.map(|(pair, _)| pair[at].clone().is_not_null())));
            let mut exprs: Vec<_> = columns.iter().map(Attribute::expr).collect();
            let time = times.among(&exprs).map(|(position, _)| position);
            let bound = bounds[at].filter(|(position, _)| times.delay(&exprs[*position]).is_some());
            let expiry = time_key.map(|(key, _)| (columns.len() + key, 0)).or(bound);
            exprs.extend(keys.iter().map(|(pair, _)| pair[at].clone()).chain([can_match]));
            let named = exprs.into_iter().map(|expr| Named::fresh("column", expr)).collect();
            let input = cutter.piece(branches[at].plan.clone().project(named))?;
            let number = Attribute::fresh("number", DataType::Long, false);
            let (slot, scan) = Slot::of_columns("candidates", &[columns, &[number]].concat());
            Ok((Side { input, columns: columns.len(), slot, time, expiry, is_outer }, scan))
        };
        let ((left, left_scan), (right, right_scan)) = (side(0)?, side(1)?);
        let numbers = [&left_scan.output()[left.columns], &right_scan.output()[right.columns]].map(Named::pass);
        let join = Operator::Join { kind: JoinKind::Inner, condition: condition.clone(), dependent: false };
        let pairs = cutter.piece(Plan::new(join, vec![left_scan, right_scan]).project(numbers.into()))?;
        Ok(Self { kind: kind.clone(), sides: [left, right], pairs })
    }

    /// By how many milliseconds the rows that it gives may trail the watermark.
    pub fn lag(&self) -> i64 {
        self.sides.iter().filter_map(|side| side.expiry).map(|(_, slack)| -slack).fold(0, i64::max)
    }

    /// Gives a row that has a value for one side or for both.
    fn give(&self, values: [Option<&[u8]>; 2], output: &mut TableBuilder) -> Result<()> {
        let row = self.sides.iter().zip(values).flat_map(|(side, value)| {
            let row = value.map(|value| Struct::new(&value[1..], &side.input.schema));
            (0..side.columns).map(move |column| row.map_or(Datum::Null, |row| row.get(column)))
        });
        output.push(row)
    }

    fn give_alone(&self, side: usize, value: &[u8], output: &mut TableBuilder) -> Result<()> {
        self.give([0, 1].map(|at| (at == side).then_some(value)), output)
    }

    /// The batch's rows of one side, and their keys.
    fn read(
        &self,
        at: usize,
        turn: &mut Turn<'_>,
        output: &mut TableBuilder,
    ) -> Result<(Vec<Candidate>, BTreeSet<Vec<u8>>)> {
        let (side, mut rows, mut keys) = (&self.sides[at], Vec::new(), BTreeSet::new());
        turn.for_each_timely(&side.input, side.time, |turn, row, _| {
            let value = [&[0][..], &encode_row(&side.input.schema, row)].concat();
            if row.last() != Some(&true.into()) {
                return if side.is_outer { self.give_alone(at, &value, output) } else { Ok(()) };
            }
            let mut key = vec![turn.operator, at as u8];
            write_key(&mut key, side.key_fields(), &row[side.columns..]);
            keys.insert(key[PREFIX..].to_vec());
            key.extend([turn.batch, rows.len() as u64].into_iter().flat_map(u64::to_be_bytes));
            rows.push(Candidate { key, value, matches: false });
            Ok(())
        })?;
        Ok((rows, keys))
    }

    fn join(&self, turn: &Turn<'_>, rows: [&mut [Candidate]; 2], output: &mut TableBuilder) -> Result<()> {
        if rows.iter().any(|rows| rows.is_empty()) {
            return Ok(());
        }
        for (side, rows) in self.sides.iter().zip(&rows) {
            let mut table = TableBuilder::new(side.slot.schema(), &turn.runtime.budget);
            for (number, candidate) in rows.iter().enumerate() {
                let row = Struct::new(&candidate.value[1..], &side.input.schema);
                table.push(row.iter().take(side.columns).chain([Datum::Int(number as i64)]))?;
            }
            side.slot.fill(Arc::new(table.finish()?));
        }
        let [lefts, rights] = rows;
        self.pairs.run(turn.runtime, |wave| {
            for_each_row(&wave, &self.pairs.schema, |pair| {
                let (left, right) = (&mut lefts[pair[0].int() as usize], &mut rights[pair[1].int() as usize]);
                let is_repeated = self.kind == JoinKind::Semi && left.matches;
                (left.matches, right.matches) = (true, true);
                if is_repeated { Ok(()) } else { self.give([Some(&left.value), Some(&right.value)], output) }
            })
        })?;
        self.sides.iter().for_each(|side| _ = side.slot.clear());
        Ok(())
    }

    fn store(&self, at: usize, turn: &mut Turn<'_>, mut row: Candidate, is_new: bool) -> Result<()> {
        let side = &self.sides[at];
        let time = side.expiry.and_then(|(column, _)| {
            event_time(
                Struct::new(&row.value[1..], &side.input.schema).get(column),
                &side.input.schema[column].data_type,
            )
        });
        let timer = time.map(|time| timer(&row.key, time));
        if self.kind == JoinKind::Semi && at == 0 && row.matches {
            // It is given only once.
            let stored = timer.iter().chain([&row.key]).filter(|_| !is_new);
            return stored.into_iter().try_for_each(|key| turn.store.delete(key));
        }
        let is_first_match = side.is_outer && row.matches && std::mem::replace(&mut row.value[0], 1) == 0;
        if is_new || is_first_match {
            turn.store.put(&row.key, &row.value)?;
        }
        turn.progress.num_rows_updated += u64::from(is_new);
        timer.iter().filter(|_| is_new).try_for_each(|timer| turn.store.put(timer, &[]))
    }
}

impl Side {
    fn key_fields(&self) -> &[Field] {
        &self.input.schema[self.columns..self.input.schema.len() - 1]
    }
}

/// The left and right operands of an equality between the sides, and whether NULL equals NULL.
fn key_pair(term: &Expr, columns: [&[Attribute]; 2]) -> Option<([Expr; 2], bool)> {
    let (Kind::Compare(Comparison::Equal) | Kind::NullSafeEqual, [a, b]) = (term.kind(), term.args()) else {
        return None;
    };
    let fits = |pair: &[&Expr; 2]| pair.iter().zip(columns).all(|(key, own)| key.has_columns() && is_over(key, own));
    let pair = [[a, b], [b, a]].into_iter().find(fits).filter(|_| term.is_deterministic())?;
    // Windows are compared by their sort keys, from which no event time can be read.
    let is_wrapped = |key: &&Expr| key.as_call().is_some_and(|call| call.name() == "sort_key");
    let pair = if pair.iter().all(is_wrapped) { pair.map(|key| &key.args()[0]) } else { pair };
    Some((pair.map(Expr::clone), *term.kind() == Kind::NullSafeEqual))
}

impl Stateful for Join {
    fn name(&self) -> &'static str {
        "symmetricHashJoin"
    }

    fn signature(&self) -> String {
        let [left, right] = self.sides.each_ref().map(|side| {
            let expiry = side.expiry.map(|(at, _)| format!(" expiring by value {}", at + 1)).unwrap_or_default();
            describe_types(&side.input.schema[..side.columns]) + &expiry
        });
        let kind = format!("{:?}", self.kind).to_lowercase();
        format!("a join ({kind}) of {left} and {right} on {}", describe_types(self.sides[0].key_fields()))
    }

    fn inputs(&self) -> Vec<&Piece> {
        vec![&self.sides[0].input, &self.sides[1].input, &self.pairs]
    }

    fn run(&self, turn: &mut Turn<'_>, output: &mut TableBuilder) -> Result<()> {
        let ((lefts, left_keys), (rights, right_keys)) = (self.read(0, turn, output)?, self.read(1, turn, output)?);
        let (new_counts, mut rows) = ([lefts.len(), rights.len()], [lefts, rights]);
        for (at, keys) in [right_keys, left_keys].iter().enumerate() {
            for key in keys {
                turn.store.with_prefix(&[&[turn.operator, at as u8], &key[..]].concat(), |key, value| {
                    rows[at].push(Candidate { key: key.to_vec(), value: value.to_vec(), matches: false });
                    Ok(())
                })?;
            }
        }
        let [lefts, rights] = &mut rows;
        let (new_lefts, old_lefts) = lefts.split_at_mut(new_counts[0]);
        self.join(turn, [new_lefts, rights], output)?;
        self.join(turn, [old_lefts, &mut rights[..new_counts[1]]], output)?;
        for (at, rows) in rows.into_iter().enumerate() {
            rows.into_iter()
                .enumerate()
                .try_for_each(|(number, row)| self.store(at, turn, row, number < new_counts[at]))?;
            let Some((_, slack)) = self.sides[at].expiry else { continue };
            let time = micros(turn.watermark.saturating_add(slack));
            turn.progress.num_rows_removed += turn.store.expire([turn.operator, at as u8], time, |value| {
                if self.sides[at].is_outer && value[0] == 0 { self.give_alone(at, value, output) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    fn is_due(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(self.sides.iter().any(|side| side.expiry.is_some()) && turn.watermark > turn.last_watermark)
    }
}
