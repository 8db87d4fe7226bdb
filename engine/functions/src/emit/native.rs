//! Calls from generated code to Rust closures, and errors.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bumpalo::Bump;
use sinter_core::{DataType, Datum, Error, KeepAlive, Range, Repr, Result, Scalar, error};
use sinter_jit::{Bool, Comparison, Frame, Ptr};

use super::{Bytes, Data, Emitter, Value};
use crate::expr::function::Body;
use crate::output::LARGEST_VALUE;
use crate::{Function, PerPartition, Position};

pub(super) const DATUM: usize = size_of::<Datum<'static>>();
const PAYLOAD: usize = 16;

struct Site {
    function: Function,
    repr: Repr,
    range: Range,
    position: Position,
}

impl Site {
    /// Puts a result in the first slot, or an error in the frame. Returns zero on failure.
    /// Kernels rely on a result's kind and range for memory safety.
    #[inline(always)]
    fn deliver<'a>(
        &self,
        outcome: Result<Datum<'a>>,
        slot: &mut MaybeUninit<Datum<'a>>,
        error: &mut Option<Error>,
    ) -> i64 {
        // Each variant is written by itself: a copy of the whole would wait for the stores that built it.
        match (outcome, self.repr) {
            (Ok(Datum::Null), _) if self.function.may_be_null => slot.write(Datum::Null),
            (Ok(Datum::Int(value)), Repr::Int) if self.range.contains(value.into()) => slot.write(Datum::Int(value)),
            (Ok(Datum::Decimal(value)), Repr::Decimal) if self.range.contains(value) => {
                slot.write(Datum::Decimal(value))
            }
            (Ok(Datum::Float(value)), Repr::Float) => slot.write(Datum::Float(value)),
            (Ok(Datum::Bytes(bytes)), Repr::Bytes) if bytes.len() <= LARGEST_VALUE => slot.write(Datum::Bytes(bytes)),
            (Ok(result), _) => return self.fail(None, matches!(result, Datum::Bytes(_)), error),
            (Err(cause), _) => return self.fail(Some(cause), false, error),
        };
        1
    }

    #[cold]
    #[inline(never)]
    fn fail(&self, cause: Option<Error>, gave_bytes: bool, error: &mut Option<Error>) -> i64 {
        let name = self.function.name();
        *error = Some(cause.unwrap_or_else(|| match gave_bytes && self.repr == Repr::Bytes {
            true => error!("EXCEED_LIMIT_LENGTH", "The result of `{name}` is over the limit of 2 GiB."),
            false => Error::internal(format_args!("`{name}` returned a value of another type")),
        }));
        0
    }
}

/// Replaces the first of `count` arguments by the result. There must be a slot even if there is no argument.
type Entry = unsafe extern "C" fn(&Site, &mut Frame, *mut Datum<'_>, usize, *const ()) -> i64;

/// A closure with an entry point of its own, into which it is inlined.
#[derive(Clone)]
pub(crate) struct Native {
    closure: KeepAlive,
    entry: Entry,
}

impl Native {
    pub fn new<F: for<'a> Fn(&'a Bump, &[Datum<'a>]) -> Result<Datum<'a>> + Send + Sync + 'static>(closure: F) -> Self {
        Self { closure: Arc::new(closure), entry: enter::<F> }
    }

    fn address(&self) -> *const () {
        Arc::as_ptr(&self.closure).cast()
    }
}

unsafe extern "C" fn enter<F: for<'a> Fn(&'a Bump, &[Datum<'a>]) -> Result<Datum<'a>>>(
    site: &Site,
    frame: &mut Frame,
    slots: *mut Datum<'_>,
    count: usize,
    closure: *const (),
) -> i64 {
    // SAFETY: the closure is this entry's own, and the slots are as `Entry` says.
    unsafe { run(site, &frame.arena, &mut frame.error, slots, count, &*closure.cast::<F>()) }
}

unsafe extern "C" fn enter_stateful(
    site: &Site,
    frame: &mut Frame,
    slots: *mut Datum<'_>,
    count: usize,
    _: *const (),
) -> i64 {
    let Frame { arena, error, partition, states, .. } = frame;
    let key = std::ptr::from_ref(site) as usize;
    // SAFETY: the slots are as `Entry` says.
    unsafe {
        run(site, arena, error, slots, count, |arena, args| {
            let Body::Stateful(start) = &site.function.body else { unreachable!("not a stateful function") };
            let at = states.iter().position(|(owner, _)| *owner == key).unwrap_or_else(|| {
                let position = Position { partition: site.position.partition + *partition, ..site.position };
                states.push((key, Box::new(start(position))));
                states.len() - 1
            });
            states[at].1.downcast_mut::<PerPartition>().expect("this site's state")(arena, args)
        })
    }
}

/// # Safety
/// `slots` must hold `count` arguments, and have room for one.
#[inline(always)]
unsafe fn run(
    site: &Site,
    arena: &Bump,
    error: &mut Option<Error>,
    slots: *mut Datum<'_>,
    count: usize,
    body: impl for<'a> FnOnce(&'a Bump, &[Datum<'a>]) -> Result<Datum<'a>>,
) -> i64 {
    let status = catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: the caller's word.
        let outcome = body(arena, unsafe { std::slice::from_raw_parts(slots, count) });
        // SAFETY: likewise, and the result does not borrow the slots.
        site.deliver(outcome, unsafe { &mut *slots.cast() }, error)
    }));
    status.unwrap_or_else(|payload| site.fail(Some(Error::from_panic(payload)), false, error))
}

impl Emitter {
    /// Calls a [native](Function::native) function from an inline one, in the rows that count and where `present`
    /// holds; elsewhere the result is NULL. For the slow path of a function whose usual case is a few instructions.
    pub fn call_native_if(
        &mut self,
        present: Bool,
        function: &Function,
        args: &[(Value, Repr)],
        result: &DataType,
    ) -> Value {
        let (mut present, mut values) = (present, Vec::new());
        for (value, _) in args {
            present = if function.strict { self.and_not(present, value.is_null) } else { present };
            values.push(self.decoded(value.clone()));
        }
        if present.known() == Some(false) {
            return Value::null(result.repr());
        }
        let types: Vec<_> = args.iter().map(|(_, repr)| *repr).collect();
        self.if_present(present, |e| e.call_function(function, &values, &types, result))
    }

    pub fn call_native(&mut self, function: &Function, args: &[(Value, Repr)], result: &DataType) -> Value {
        self.call_native_if(Bool::TRUE, function, args, result)
    }

    /// Fails the query in rows that count and where `condition` holds. `error` is given the values of `args`.
    pub fn fail_if(
        &mut self,
        condition: Bool,
        args: &[(Value, Repr)],
        error: impl Fn(&[Datum<'_>]) -> Error + Send + Sync + 'static,
    ) {
        let fails = self.builder.and(self.guard, condition);
        if fails.known() == Some(false) {
            return;
        }
        let (failed, after, failure) = (self.cold_label(), self.label(), self.failure());
        self.fork(fails, failed, after);
        self.bind(failed);
        let (values, types): (Vec<_>, Vec<_>) =
            args.iter().map(|(value, repr)| (self.decoded(value.clone()), *repr)).unzip();
        let function = Function::native("raise", move |_, args| Err(error(args)));
        self.invoke(Site { function, repr: Repr::Int, range: Range::ALL, position: self.position }, &values, &types);
        self.jump(failure);
        self.bind(after);
    }

    pub(super) fn call_function(
        &mut self,
        function: &Function,
        args: &[Value],
        types: &[Repr],
        result: &DataType,
    ) -> Value {
        let range = result.range().unwrap_or(Range::ALL).intersect(function.range);
        let site = Site { function: function.clone(), repr: result.repr(), range, position: self.position };
        if let Some(known) = self.call_on_constants(&site, args, types) {
            return self.constant(&known, site.repr);
        }
        self.needs_whole_partitions |= !function.deterministic;
        let (slots, succeeded) = self.invoke(site, args, types);
        let failure = self.failure();
        self.jump_unless(succeeded, failure);
        self.load_datum(slots, 0, result.repr(), range, function.may_be_null)
    }

    /// An error is left for the kernel to raise, if a row ever gets there.
    fn call_on_constants(&self, site: &Site, args: &[Value], types: &[Repr]) -> Option<Scalar> {
        let (Body::Native(body), true) = (&site.function.body, site.function.deterministic) else { return None };
        let known: Vec<Scalar> =
            args.iter().zip(types).map(|(arg, repr)| self.known_value(arg, *repr)).collect::<Option<_>>()?;
        let mut slots: Vec<_> = known.iter().map(Scalar::datum).chain([Datum::Null]).collect();
        let mut frame = Frame::default();
        // SAFETY: the slots are as `Entry` says, and the frame outlives the result.
        let status = unsafe { (body.entry)(site, &mut frame, slots.as_mut_ptr(), known.len(), body.address()) };
        (status != 0).then(|| slots[0].to_scalar())
    }

    fn invoke(&mut self, site: Site, args: &[Value], types: &[Repr]) -> (Ptr, Bool) {
        let slots = self.datum_slots(args.len().max(1));
        for (index, (arg, repr)) in args.iter().zip(types).enumerate() {
            self.store_datum(slots, index * DATUM, arg, *repr);
        }
        let (entry, closure): (Entry, _) = match &site.function.body {
            Body::Native(native) => (native.entry, native.address()),
            _ => (enter_stateful, std::ptr::dangling()),
        };
        let (site, frame, count) = (self.keep(Arc::new(site)), self.frame(), sinter_jit::Int::from(args.len()));
        let status =
            self.call(entry as _, &[site.into(), frame.into(), slots.into(), count.into(), Ptr::to(closure).into()]);
        (slots, self.compare(Comparison::NotEqual, status, 0))
    }

    /// Calls do not overlap, so they share their scratch space.
    fn datum_slots(&mut self, count: usize) -> Ptr {
        self.scratch(count * DATUM)
    }

    /// Writes a [`Datum`]. `value` must not be coded.
    pub fn store_datum(&mut self, base: Ptr, offset: usize, value: &Value, repr: Repr) {
        let tag = self.select(value.is_null, 0.into(), sinter_jit::Int::from(repr as i32 + 1));
        self.store_int(base, offset, 8, tag);
        let at = offset + PAYLOAD;
        match &value.data {
            Data::Int(int) => self.store_int(base, at, if repr == Repr::Decimal { 16 } else { 8 }, *int),
            Data::Float(float) => self.store_float(base, at, 8, *float),
            _ => {
                let [address, len] = slice_layout();
                self.store_ptr(base, at + address, value.bytes().address);
                self.store_int(base, at + len, 8, value.bytes().len);
            }
        }
    }

    pub(crate) fn load_datum(&mut self, base: Ptr, offset: usize, repr: Repr, range: Range, nullable: bool) -> Value {
        let at = offset + PAYLOAD;
        let value: Value = match repr {
            Repr::Int | Repr::Decimal => {
                self.load_int(base, at, if range.is_within(Range::I64) { 8 } else { 16 }).assume(range).into()
            }
            Repr::Float => self.load_float(base, at, 8).into(),
            Repr::Bytes => {
                let [address, len] = slice_layout();
                let (address, len) = (self.load_ptr(base, at + address), self.load_int(base, at + len, 8));
                Bytes { address, len: len.assume(Bytes::LENGTHS), stable: false }.into()
            }
        };
        if !nullable {
            return value;
        }
        let tag = self.load_int(base, offset, 8);
        value.or_null(self.compare(Comparison::Equal, tag, 0))
    }
}

/// Where a slice keeps its address and its length, which Rust does not promise.
fn slice_layout() -> [usize; 2] {
    // SAFETY: a slice is two words.
    let words: [usize; 2] = unsafe { std::mem::transmute::<&[u8], _>(&[]) };
    if words[1] == 0 { [0, 8] } else { [8, 0] }
}
