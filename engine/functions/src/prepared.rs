//! Work that depends on one argument alone, such as compiling a pattern, done once for each value of it.

use std::cell::RefCell;
use std::sync::OnceLock;

use sinter_core::{Error, HashMap, Result};
use thread_local::ThreadLocal;

use crate::Expr;

/// By each thread, so that no row waits for a lock.
const MOST_REMEMBERED: usize = 512;

type Prepare<T> = dyn Fn(&[u8]) -> Result<T> + Send + Sync;

pub(crate) struct Prepared<T: Send> {
    prepare: Box<Prepare<T>>,
    is_constant: bool,
    first: OnceLock<(Box<[u8]>, Result<T>)>,
    others: ThreadLocal<RefCell<HashMap<Box<[u8]>, T>>>,
}

impl<T: Send> Prepared<T> {
    pub fn new(source: &Expr, prepare: impl Fn(&[u8]) -> Result<T> + Send + Sync + 'static) -> Self {
        let (first, others) = Default::default();
        Self { prepare: Box::new(prepare), is_constant: source.is_constant(), first, others }
    }

    /// Runs `body` on what `source`, the argument's value in this row, is prepared to.
    #[inline]
    pub fn with<R>(&self, source: &[u8], body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let (first, prepared) = self.first.get_or_init(|| (source.into(), (self.prepare)(source)));
        let mut other;
        body(if self.is_constant || **first == *source {
            prepared.as_ref().map_err(Error::clone)?
        } else {
            other = self.others.get_or_default().borrow_mut();
            self.other(&mut other, source)?
        })
    }

    fn other<'a>(&self, others: &'a mut HashMap<Box<[u8]>, T>, source: &[u8]) -> Result<&'a T> {
        if !others.contains_key(source) {
            let prepared = (self.prepare)(source)?;
            if others.len() == MOST_REMEMBERED {
                others.extract_if(|_, _| true).next();
            }
            others.insert(source.into(), prepared);
        }
        Ok(&others[source])
    }
}
