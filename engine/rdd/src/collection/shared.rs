//! Values that tasks share with the program that started them.

use std::any::Any;
use std::ops::AddAssign;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Task;

/// A value that every task reads. In one process there is only ever one copy.
pub type Broadcast<T> = Arc<T>;

/// A total that tasks add to. Each task counts once, when its stage succeeds, however often it ran.
pub struct Accumulator<T>(Arc<Total<T>>);

struct Total<T> {
    value: Mutex<T>,
    merge: fn(&mut T, T),
}

/// What one attempt has added, by the address of each accumulator.
#[derive(Default)]
pub(super) struct Updates(Vec<(usize, Box<dyn Update>)>);

trait Update: Any + Send {
    fn commit(self: Box<Self>);
}

struct Subtotal<T>(Accumulator<T>, T);

impl<T: Send + 'static> Update for Subtotal<T> {
    fn commit(self: Box<Self>) {
        let Self(Accumulator(total), value) = *self;
        (total.merge)(&mut total.value.lock(), value);
    }
}

impl Updates {
    pub fn commit(self) {
        self.0.into_iter().for_each(|(_, update)| update.commit());
    }
}

impl<T: Send + 'static> Accumulator<T> {
    pub fn new(initial: T) -> Self
    where
        T: AddAssign,
    {
        Self::with_merge(initial, T::add_assign)
    }

    /// `merge` must be associative.
    pub fn with_merge(initial: T, merge: fn(&mut T, T)) -> Self {
        Self(Arc::new(Total { value: Mutex::new(initial), merge }))
    }

    /// Outside a task, this counts at once.
    pub fn add(&self, value: T) {
        let Some(task) = Task::current() else { return (self.0.merge)(&mut self.0.value.lock(), value) };
        let (key, updates) = (Arc::as_ptr(&self.0).addr(), &mut task.updates().borrow_mut().0);
        let own = updates.iter_mut().find(|(other, _)| *other == key);
        match own.and_then(|(_, update)| (&mut **update as &mut dyn Any).downcast_mut::<Subtotal<T>>()) {
            Some(subtotal) => (self.0.merge)(&mut subtotal.1, value),
            None => updates.push((key, Box::new(Subtotal(self.clone(), value)))),
        }
    }

    pub fn value(&self) -> T
    where
        T: Clone,
    {
        self.0.value.lock().clone()
    }
}

impl<T> Clone for Accumulator<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
