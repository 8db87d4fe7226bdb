//! Cuts an operator's spilled inputs until each piece fits.

use std::sync::Arc;

use sinter_catalyst::logical::{JoinKind, Named, Operator, Plan, Side, SortKey};
use sinter_core::memory::OUT_OF_MEMORY;
use sinter_core::table::Table;
use sinter_core::{DataType, Error, Result};
use sinter_functions::accumulator::WindowFunction;
use sinter_functions::{Attribute, Expr, Function};

use super::file::SpillFile;
use super::keys_of;
use super::router::{Key, Router};
use super::table::SpillTable;
use crate::demand::Demand;
use crate::execution::Execution;

/// Rows take up to this many times their size on disk once they are indexed or sorted.
const GROWTH: u64 = 4;
const MOST_PARTS: u64 = 128;
/// After this many cuts that left most rows together, they have one key.
const MOST_FAILED_CUTS: u32 = 3;

#[derive(Clone)]
pub(super) struct Piece {
    inputs: Vec<Arc<SpillTable>>,
    may_fit: bool,
    cuts: u64,
    failed_cuts: u32,
    /// The rows are equal in this many of their sort keys.
    equal_keys: usize,
    /// For part of a window's partition: the rows before it, and all of them.
    place: Option<(u64, u64)>,
}

impl Piece {
    pub fn whole(inputs: Vec<Arc<SpillTable>>) -> Self {
        // A join may fit the other way around.
        Self { may_fit: inputs.len() > 1, inputs, cuts: 0, failed_cuts: 0, equal_keys: 0, place: None }
    }

    fn part(&self, inputs: Vec<Arc<SpillTable>>) -> Self {
        Self { inputs, may_fit: true, cuts: self.cuts + 1, ..*self }
    }

    fn least_bytes(&self) -> u64 {
        self.inputs.iter().map(|input| input.bytes()).min().unwrap_or(0)
    }
}

pub(super) struct Pieces<'a> {
    operator: Operator,
    keys: Vec<Vec<Expr>>,
    columns: &'a [Attribute],
    results: Arc<SpillFile>,
    room: u64,
}

impl<'a> Pieces<'a> {
    pub fn new(execution: &Execution<'_>, operator: Operator, columns: &'a [Attribute]) -> Result<Self> {
        let (results, room) = (SpillFile::new(&execution.runtime.settings)?, execution.budget().available() as u64);
        Ok(Self { keys: keys_of(&operator), operator, columns, results, room })
    }

    /// The operator's results, in order.
    pub fn run(&self, execution: &mut Execution<'_>, whole: Piece) -> Result<Vec<Arc<SpillTable>>> {
        let (mut pending, mut results) = (vec![whole], Vec::new());
        while let Some(piece) = pending.pop() {
            if piece.inputs.iter().all(|input| input.rows() == 0) {
                continue;
            }
            let shrinks = matches!(self.operator, Operator::Aggregate { .. }) || self.is_in_order(&piece);
            let is_tiny = piece.inputs.iter().all(|input| input.halves().is_none());
            if is_tiny || piece.may_fit && (shrinks || piece.least_bytes() < self.room) {
                match self.solve(execution, &piece) {
                    Err(error) if error.condition() == OUT_OF_MEMORY && !is_tiny => {}
                    outcome => {
                        results.extend(outcome?.into_iter().filter(|result| result.rows() > 0));
                        continue;
                    }
                }
            }
            match self.cut(execution, &piece)? {
                parts if parts.is_empty() => results.extend(self.solve_paged(execution, piece)?),
                parts => pending.extend(parts.into_iter().rev()),
            }
        }
        Ok(results)
    }

    /// For a piece that cannot be cut. A window's is sorted first, so that its rows are visited in order.
    fn solve_paged(&self, execution: &mut Execution<'_>, mut piece: Piece) -> Result<Vec<Arc<SpillTable>>> {
        match &self.operator {
            Operator::Window { order, .. } if !order.is_empty() => {
                piece.inputs[0] = execution
                    .spill(&piece.inputs[0].plan().then(Operator::Sort { keys: order.clone(), limit: None }))?;
            }
            Operator::Aggregate { .. } => {
                return Err(Error::new(
                    OUT_OF_MEMORY,
                    "The values of one group do not fit in memory. Raise `sinter.memory.limit`.",
                ));
            }
            _ => {}
        }
        execution.paged(|execution| self.solve(execution, &piece))
    }

    fn is_in_order(&self, piece: &Piece) -> bool {
        matches!(&self.operator, Operator::Sort { keys, .. } if piece.equal_keys == keys.len())
    }

    fn solve(&self, execution: &mut Execution<'_>, piece: &Piece) -> Result<Vec<Arc<SpillTable>>> {
        let (mut operator, scans): (_, Vec<_>) =
            (self.operator.clone(), piece.inputs.iter().map(SpillTable::plan).collect());
        if let Operator::HashJoin { kind, build, .. } = &mut operator {
            let is_left_smaller = piece.inputs[0].bytes() < piece.inputs[1].bytes() && *kind != JoinKind::Single;
            *build = if is_left_smaller { Side::Left } else { Side::Right };
        }
        let plan = if self.is_in_order(piece) { scans[0].clone() } else { Plan::new(operator, scans) };
        let renumbered = self.renumbered(piece);
        let columns: Vec<_> = renumbered.iter().map(|column| column.attribute.clone()).collect();
        execution.write(&columns, Router::Single, Arc::clone(&self.results), |execution| {
            let mut flow = execution.open_operator(&plan, &plan, Demand::of(self.columns))?;
            for pipeline in &mut flow.pipelines {
                renumbered.iter().for_each(|column| pipeline.e.bind_expr(column.attribute.id, &column.expr));
            }
            Ok(flow)
        })
    }

    /// The result's columns, with a window's counts taken over its whole partition.
    fn renumbered(&self, piece: &Piece) -> Vec<Named> {
        let renumber = |column: &Attribute| {
            let (Operator::Window { calls, .. }, Some((before, all))) = (&self.operator, piece.place) else {
                return None;
            };
            let call = calls.iter().find(|call| call.outputs.contains(column))?;
            let add = Function::inline("after", |e, args| e.add(args[0].int(), args[1].int()).into()).total();
            Some(match call.function {
                WindowFunction::PartitionRows => Expr::long(all as i64),
                _ => add.apply(vec![column.expr(), Expr::long(before as i64)], DataType::Long),
            })
        };
        let named = |column| renumber(column).map_or_else(|| Named::pass(column), |expr| Named::fresh("count", expr));
        self.columns.iter().map(named).collect()
    }

    /// There are no parts if its rows must stay together.
    fn cut(&self, execution: &mut Execution<'_>, piece: &Piece) -> Result<Vec<Piece>> {
        let can_hash = piece.failed_cuts < MOST_FAILED_CUTS && !self.keys[0].is_empty();
        let ascending = |expr: &Expr| SortKey { expr: expr.clone(), descending: false, nulls_first: true };
        match &self.operator {
            Operator::Aggregate { .. } if can_hash => self.cut_by_hash(execution, piece),
            Operator::HashJoin { kind: JoinKind::Full | JoinKind::Single, .. } if can_hash => {
                self.cut_by_hash(execution, piece)
            }
            Operator::HashJoin { kind: JoinKind::Full | JoinKind::Single, .. } => Ok(Vec::new()),
            Operator::HashJoin { .. } if can_hash && piece.failed_cuts == 0 => self.cut_by_hash(execution, piece),
            // What becomes of a left row does not depend on the others.
            Operator::HashJoin { .. } => Ok(halve(piece).unwrap_or_default()),
            Operator::Sort { keys, .. } if !self.is_in_order(piece) => self.cut_by_range(execution, piece, keys),
            Operator::Window { partition, .. } if piece.equal_keys < partition.len() => {
                self.cut_by_range(execution, piece, &partition.iter().map(ascending).collect::<Vec<_>>())
            }
            Operator::Window { order, calls, .. } => {
                use WindowFunction::{LastPeer, PartitionRows, Rank, RowNumber};
                let are_all = |allowed: &[_]| calls.iter().all(|call| allowed.contains(&call.function));
                let mut parts = match piece.equal_keys < self.keys[0].len() {
                    true if are_all(&[RowNumber, PartitionRows, Rank, LastPeer]) => {
                        self.cut_by_range(execution, piece, order)?
                    }
                    false if are_all(&[RowNumber, PartitionRows]) => halve(piece).unwrap_or_default(),
                    _ => Vec::new(),
                };
                let (mut before, all) = piece.place.unwrap_or((0, piece.inputs[0].rows()));
                for part in &mut parts {
                    part.place = Some((before, all));
                    before += part.inputs[0].rows();
                }
                Ok(parts)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn part_count(&self, piece: &Piece) -> usize {
        (GROWTH * piece.least_bytes()).div_ceil(self.room.max(1)).clamp(4, MOST_PARTS) as usize
    }

    fn cut_by_hash(&self, execution: &mut Execution<'_>, piece: &Piece) -> Result<Vec<Piece>> {
        let (parts, mut sides) = (self.part_count(piece), Vec::new());
        for (input, keys) in piece.inputs.iter().zip(&self.keys) {
            // Constants tell no rows apart, so a key counts only where each side has a column for it.
            let is_shared = |at: &usize| self.keys.iter().all(|keys| keys[*at].as_column().is_some());
            let keys = (0..keys.len()).filter(is_shared).filter_map(|at| Key::new(input, &keys[at], false, true));
            sides.push(route(execution, input, Router::Hash { keys: keys.collect(), seed: piece.cuts, parts })?);
        }
        let part = |at: usize| {
            let mut part = piece.part(sides.iter().map(|side| Arc::clone(&side[at])).collect());
            part.failed_cuts += u32::from(part.least_bytes() > piece.least_bytes() / 4 * 3);
            part
        };
        Ok((0..parts).map(part).collect())
    }

    fn cut_by_range(&self, execution: &mut Execution<'_>, piece: &Piece, keys: &[SortKey]) -> Result<Vec<Piece>> {
        let input = &piece.inputs[0];
        let columns =
            keys.iter().filter_map(|key| Key::new(input, &key.expr, key.descending, key.nulls_first)).collect();
        let router = Router::by_range(columns, input, self.part_count(piece), &execution.runtime.budget)?;
        let part = |(at, table): (usize, _)| {
            let equal_keys = piece.equal_keys + if Router::holds_equal_keys(at) { keys.len() } else { 0 };
            Piece { equal_keys, ..piece.part(vec![table]) }
        };
        Ok(route(execution, input, router)?.into_iter().enumerate().map(part).collect())
    }
}

fn route(execution: &mut Execution<'_>, input: &Arc<SpillTable>, router: Router) -> Result<Vec<Arc<SpillTable>>> {
    let (plan, file) = (input.plan(), SpillFile::new(&execution.runtime.settings)?);
    execution.write(plan.output(), router, file, |execution| execution.open(&plan, Demand::of(plan.output())))
}

/// The two halves of the first input, each with all of any other.
fn halve(piece: &Piece) -> Option<Vec<Piece>> {
    let with_rest = |half| piece.part(std::iter::once(half).chain(piece.inputs[1..].iter().cloned()).collect());
    Some(piece.inputs[0].halves()?.map(with_rest).into())
}
