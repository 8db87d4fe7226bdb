//! Work that depends on one argument alone, such as compiling a pattern, done once for each value of it.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use sinter_core::{Error, HashMap, Result};

use crate::Expr;

const MOST_REMEMBERED: usize = 256;

type Prepare<T> = dyn Fn(&[u8]) -> Result<T> + Send + Sync;

pub(crate) struct Prepared<T> {
    prepare: Box<Prepare<T>>,
    is_constant: bool,
    first: OnceLock<(Box<[u8]>, Result<T>)>,
    others: RwLock<HashMap<Box<[u8]>, Arc<T>>>,
}

impl<T> Prepared<T> {
    pub fn new(source: &Expr, prepare: impl Fn(&[u8]) -> Result<T> + Send + Sync + 'static) -> Self {
        let (first, others) = Default::default();
        Self { prepare: Box::new(prepare), is_constant: source.is_constant(), first, others }
    }

    /// Runs `body` on what `source`, the argument's value in this row, is prepared to.
    #[inline]
    pub fn with<R>(&self, source: &[u8], body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let (first, prepared) = self.first.get_or_init(|| (source.into(), (self.prepare)(source)));
        let other;
        body(if self.is_constant || **first == *source {
            prepared.as_ref().map_err(Error::clone)?
        } else {
            other = self.other(source)?;
            &other
        })
    }

    fn other(&self, source: &[u8]) -> Result<Arc<T>> {
        if let Some(prepared) = self.others.read().unwrap_or_else(PoisonError::into_inner).get(source) {
            return Ok(Arc::clone(prepared));
        }
        let prepared = Arc::new((self.prepare)(source)?);
        let mut others = self.others.write().unwrap_or_else(PoisonError::into_inner);
        if others.len() == MOST_REMEMBERED {
            others.clear();
        }
        others.insert(source.into(), Arc::clone(&prepared));
        Ok(prepared)
    }
}
