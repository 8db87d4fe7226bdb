//! A kernel of predicates alone, which picks a batch's rows before a file's other columns are decoded for them.

use std::sync::Arc;

use sinter_core::Result;
use sinter_core::table::{BATCH_ROWS, Scan};
use sinter_functions::emit::Emitter;
use sinter_functions::{Attribute, Comparison, Expr};
use sinter_jit::{Effort, Frame, Kernel};

use super::{COLUMNS, Columns, load, row_at};
use crate::demand::Demand;
use crate::execution::Execution;
use crate::pipeline::{INDEXES, state_pointer, word};

/// Fewer rows do not repay another kernel.
const FEWEST_ROWS: u64 = 50_000;

pub(super) struct Screen {
    kernel: Kernel,
    pub columns: Vec<usize>,
}

/// One worker's use of a screen.
pub(super) struct Screening {
    screen: Arc<Screen>,
    frame: Frame,
    passed: Vec<u16>,
}

impl Screen {
    /// Takes from `conjuncts` those that cannot fail, if they leave some of the scan's `columns` unread.
    pub fn new(
        execution: &Execution<'_>,
        (scan, rows): (&dyn Scan, u64),
        columns: &[Attribute],
        conjuncts: &mut Vec<Expr>,
        demand: &Demand,
    ) -> Result<Option<Self>> {
        let is_safe = |conjunct: &Expr| !conjunct.can_fail();
        let tested = Demand::default().reading(conjuncts.iter().filter(|conjunct| is_safe(conjunct)));
        let read: Vec<_> = (0..columns.len()).filter(|at| tested.needs(&columns[*at])).collect();
        let spares_any = columns.iter().any(|column| demand.needs(column) && !tested.needs(column));
        let pays = !scan.can_skip() && rows >= FEWEST_ROWS && !read.is_empty() && spares_any;
        if !pays || !conjuncts.iter().all(Expr::is_deterministic) || !execution.is_enabled("vector_filters") {
            return Ok(None);
        }
        let mut e = Emitter::default();
        (e.expected_rows, e.fold_constants) = (rows, execution.runtime.settings.fold_constants);
        let (state, head, next, done) = (e.state(), e.label(), e.label(), e.label());
        let (end, passed) = (e.load_int(state, 8 * word::END, 8), state_pointer(&mut e, word::SINK));
        let [counter, count] = [0; 2].map(|zero| e.int_variable(INDEXES, zero));
        e.bind(head);
        let index = e.get(counter);
        let row = row_at(&mut e, index, true);
        for &at in &read {
            let stored = scan.columns()[at].clone();
            e.bind_load(columns[at].id, move |e| load(e, &stored, COLUMNS + 2 * at, row));
        }
        conjuncts.extract_if(.., |conjunct| is_safe(conjunct)).for_each(|conjunct| e.filter(&conjunct, next));
        let before = e.get(count);
        let (entry, after) = (e.element(passed, before, 2), e.add(before, 1));
        e.store_int(entry, 0, 2, row);
        e.set(count, after.assume(INDEXES));
        e.bind(next);
        let following = e.add(index, 1);
        e.set(counter, following.assume(INDEXES));
        let has_more = e.compare(Comparison::Less, following, end);
        e.fork(has_more, head, done);
        e.bind(done);
        let count = e.get(count);
        e.store_int(state, 8 * word::END, 8, count);
        let kernel = e.into_builder().finish_unless(Effort::Full, &|| execution.runtime.scheduler.check())?;
        Ok(Some(Self { kernel, columns: read }))
    }
}

impl Screening {
    pub fn new(screen: Arc<Screen>) -> Self {
        Self { screen, frame: Frame::default(), passed: vec![0; BATCH_ROWS] }
    }

    /// Those of `selection`, which is of a batch of `rows` rows, that pass.
    pub fn select(&mut self, selection: &[u16], rows: usize, batch: &mut Columns) -> Result<&[u16]> {
        if selection.is_empty() {
            return Ok(&[]);
        }
        let mut state = vec![0; COLUMNS + 2 * batch.fetched.len()];
        batch.describe(&self.screen.columns, selection, rows, &mut state)?;
        (state[word::END], state[word::SINK]) = (selection.len(), self.passed.as_mut_ptr() as usize);
        self.frame.arena.reset();
        // SAFETY: the state has the selected rows' columns, and room for each row to pass.
        unsafe { self.screen.kernel.run(&mut self.frame, state.as_mut_ptr().cast()) }?;
        Ok(&self.passed[..state[word::END]])
    }
}
