//! What a source may offer beside a column's value: the string that its code stands for, its later codes, and a memory
//! of what was made of it.

use std::rc::Rc;
use std::sync::Arc;

use sinter_core::{DataType, Dictionary, View};
use sinter_jit::{Int, Ptr};

use super::{Data, Emitter, Subject, Tabulated, Value};
use crate::{ColumnId, Expr};

/// A smaller dictionary stays in the processor's caches.
const FEWEST_PREFETCHED_BYTES: usize = 1 << 20;
/// How many rows ahead a string's bytes are asked for. Its view is asked for twice as early.
const LEAD: usize = 12;

type Load = Rc<dyn Fn(&mut Emitter) -> Value>;
type LoadAhead = Rc<dyn Fn(&mut Emitter, usize) -> Value>;
type Compute<'a> = &'a dyn Fn(&mut Emitter) -> Value;
type Memo = Rc<dyn Fn(&mut Emitter, &DataType, Compute<'_>) -> Value>;

/// They lapse when their column is bound anew.
#[derive(Clone, Default)]
pub(super) struct Shortcuts {
    text: Option<Load>,
    ahead: Option<LoadAhead>,
    memo: Option<Memo>,
}

impl Emitter {
    /// `load` gives the string of `column`, which is bound already to its code.
    pub fn bind_text(&mut self, column: ColumnId, load: impl Fn(&mut Emitter) -> Value + 'static) {
        self.shortcuts.entry(column).or_default().text = Some(Rc::new(load));
    }

    /// `load` gives the code that `column`, which is bound already, has up to so many rows later.
    pub fn bind_lookahead(&mut self, column: ColumnId, load: impl Fn(&mut Emitter, usize) -> Value + 'static) {
        self.shortcuts.entry(column).or_default().ahead = Some(Rc::new(load));
    }

    /// `memo` is given each expression of `column` alone, which it computes only if the column has changed.
    pub fn bind_memo(
        &mut self,
        column: ColumnId,
        memo: impl Fn(&mut Emitter, &DataType, Compute<'_>) -> Value + 'static,
    ) {
        self.shortcuts.entry(column).or_default().memo = Some(Rc::new(memo));
        self.has_memos = true;
    }

    pub(super) fn recall(&mut self, expr: &Expr, compute: Compute<'_>) -> Option<Value> {
        let column = self.has_memos.then(|| Tabulated::sole_column(expr))??.as_column()?;
        let memo = self.shortcuts.get_mut(&column)?.memo.take()?;
        let value = memo(self, expr.data_type(), compute);
        self.shortcuts.entry(column).or_default().memo = Some(memo);
        Some(value)
    }

    /// The string that `code` stands for, if it is the very code of a column whose source has the strings too.
    pub(super) fn text_of_source(&mut self, code: Int, dictionary: &Arc<Dictionary>) -> Option<Value> {
        let is_source = |column: ColumnId| match self.computed.get(&Subject::Column(column)) {
            Some(Value { data: Data::Coded(own, source), .. }) => {
                own.is_same_as(code) && Arc::ptr_eq(source, dictionary)
            }
            _ => false,
        };
        let load =
            self.shortcuts.iter().filter(|(column, _)| is_source(**column)).find_map(|(_, own)| own.text.clone())?;
        Some(load(self))
    }

    /// Where one row's string is looked up in a large dictionary, those of the next rows are likely to be.
    pub(super) fn prefetch_entries(&mut self, dictionary: &Arc<Dictionary>) {
        if dictionary.size_in_bytes() < FEWEST_PREFETCHED_BYTES {
            return;
        }
        // A column that has been loaded on every path to here can be loaded again.
        let is_source = |column: &ColumnId| {
            let loaded = self.computed.get(&Subject::Column(*column)).and_then(Value::dictionary);
            loaded.is_some_and(|own| Arc::ptr_eq(own, dictionary))
        };
        let mut sources = self.shortcuts.iter().filter(|(column, _)| is_source(column));
        let Some(load) = sources.find_map(|(_, shortcuts)| shortcuts.ahead.clone()) else { return };
        let [near, far] = [LEAD, 2 * LEAD].map(|distance| {
            let Value { data: Data::Coded(code, _), is_null } = load(self, distance) else {
                unreachable!("not a code")
            };
            let code = self.select(is_null, 0.into(), code);
            self.element(Ptr::to(dictionary.views().as_ptr()), code, size_of::<View>())
        });
        let bytes = self.load_ptr(near, 0);
        self.prefetch(far);
        self.prefetch(bytes);
    }
}
