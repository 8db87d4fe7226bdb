//! What a source may offer beside a column's value: its parts by themselves, and its codes in later rows.

use std::rc::Rc;
use std::sync::Arc;

use sinter_core::table::Part;
use sinter_core::{Dictionary, View};
use sinter_jit::{Int, Ptr};

use super::{Data, Emitter, Subject, Value};
use crate::{ColumnId, Expr};

/// A smaller dictionary stays in the processor's caches.
const FEWEST_PREFETCHED_BYTES: usize = 1 << 20;
/// How many rows ahead a string's bytes are asked for. Its view is asked for twice as early.
const LEAD: usize = 12;

type Load = Rc<dyn Fn(&mut Emitter) -> Value>;
type LoadAhead = Rc<dyn Fn(&mut Emitter, usize) -> Value>;

/// They lapse when their column is bound anew.
#[derive(Clone, Default)]
pub(super) struct Shortcuts {
    parts: Vec<(Part, Load)>,
    ahead: Option<LoadAhead>,
}

impl Shortcuts {
    fn part(&self, part: Part) -> Option<Load> {
        self.parts.iter().find(|(own, _)| *own == part).map(|(_, load)| Rc::clone(load))
    }
}

impl Emitter {
    /// `load` gives a part of `column`, which is bound already, and NULL if the column is.
    pub fn bind_part(&mut self, column: ColumnId, part: Part, load: impl Fn(&mut Emitter) -> Value + 'static) {
        self.shortcuts.entry(column).or_default().parts.push((part, Rc::new(load)));
    }

    /// `load` gives the code that `column`, which is bound already, has up to so many rows later.
    pub fn bind_lookahead(&mut self, column: ColumnId, load: impl Fn(&mut Emitter, usize) -> Value + 'static) {
        self.shortcuts.entry(column).or_default().ahead = Some(Rc::new(load));
    }

    pub(super) fn field_of_source(&mut self, expr: &Expr) -> Option<Value> {
        let (base, index) = crate::collection::access::as_field(expr)?;
        let load = self.shortcuts.get(&base.as_column()?)?.part(Part::Field(index))?;
        Some(load(self))
    }

    /// The string that `code` stands for, if it is the very code of a column whose source has the strings too.
    pub(super) fn text_of_source(&mut self, code: Int, dictionary: &Arc<Dictionary>) -> Option<Value> {
        let is_source = |column: ColumnId| match self.computed.get(&Subject::Column(column)) {
            Some(Value { data: Data::Coded(own, source), .. }) => {
                own.is_same_as(code) && Arc::ptr_eq(source, dictionary)
            }
            _ => false,
        };
        let load = self
            .shortcuts
            .iter()
            .filter(|(column, _)| is_source(**column))
            .find_map(|(_, own)| own.part(Part::Text))?;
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
