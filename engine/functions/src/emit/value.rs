//! SQL values in generated code.

use std::sync::Arc;

use sinter_core::{DataType, Dictionary, Domain, Format, Range, Repr, Scalar, View};
use sinter_jit::{Bitwise, Bool, Float, Int, Place, Ptr, Register};

use super::Emitter;

/// Where `is_null` holds, `data` is arbitrary and may break its range.
#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    pub is_null: Bool,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// Also booleans and unscaled decimals.
    Int(Int),
    Float(Float),
    Bytes(Bytes),
    Coded(Int, Arc<Dictionary>),
}

#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    pub address: Ptr,
    pub len: Int,
    /// Whether the bytes outlive the batch.
    pub stable: bool,
}

impl Bytes {
    pub const LENGTHS: Range = Range::new(0, i32::MAX as i128);
    const EMPTY: *const u8 = View::NULL.address;
}

impl Data {
    /// Stands where there is no value, and adds nothing to what is known.
    pub(super) fn placeholder(&self) -> Data {
        match self {
            Self::Int(value) => Self::Int(0.clamp(value.range().min, value.range().max).into()),
            Self::Float(_) => Self::Float(0.0.into()),
            Self::Bytes(_) => Value::null(Repr::Bytes).data,
            Self::Coded(_, dictionary) => Self::Coded(0.into(), Arc::clone(dictionary)),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $data:expr),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self { data: $data(value), is_null: Bool::FALSE }
            }
        }
    )*};
}
value_from!(Int => Data::Int, Float => Data::Float, Bytes => Data::Bytes, Bool => |value: Bool| Data::Int(value.as_int()));

/// The accessors panic on another kind of data, which analysis rules out.
impl Value {
    pub fn null(repr: Repr) -> Self {
        let data = match repr {
            Repr::Int | Repr::Decimal => Data::Int(0.into()),
            Repr::Float => Data::Float(0.0.into()),
            Repr::Bytes => Data::Bytes(Bytes { address: Ptr::to(Bytes::EMPTY), len: 0.into(), stable: true }),
        };
        Self { data, is_null: Bool::TRUE }
    }

    /// This value, which is not NULL, made NULL where `is_null` holds.
    pub fn or_null(self, is_null: Bool) -> Self {
        debug_assert_eq!(self.is_null.known(), Some(false));
        Self { is_null, ..self }
    }

    pub fn is_nullable(&self) -> bool {
        self.is_null.known() != Some(false)
    }

    pub fn is_always_null(&self) -> bool {
        self.is_null.known() == Some(true)
    }

    /// The integer or the code.
    pub fn int(&self) -> Int {
        let (Data::Int(value) | Data::Coded(value, _)) = self.data else { panic!("{self:?} is not an integer") };
        value
    }

    pub fn bool(&self) -> Bool {
        self.int().as_bool()
    }

    pub fn float(&self) -> Float {
        let Data::Float(value) = self.data else { panic!("{self:?} is not a float") };
        value
    }

    pub fn bytes(&self) -> Bytes {
        let Data::Bytes(value) = self.data else { panic!("{self:?} is not bytes") };
        value
    }

    pub fn dictionary(&self) -> Option<&Arc<Dictionary>> {
        if let Data::Coded(_, dictionary) = &self.data { Some(dictionary) } else { None }
    }

    /// The narrowest format that holds it.
    pub fn format(&self, data_type: &DataType) -> Format {
        let domain = match &self.data {
            Data::Int(value) => Domain::Int(value.range()),
            Data::Float(_) if *data_type == DataType::Float => Domain::Float,
            Data::Float(_) => Domain::Double,
            Data::Bytes(bytes) => Domain::Bytes { stable: bytes.stable },
            Data::Coded(_, dictionary) => Domain::Coded(Arc::clone(dictionary)),
        };
        Format { domain, nullable: self.is_nullable() }
    }
}

impl Emitter {
    pub fn constant(&mut self, value: &Scalar, repr: Repr) -> Value {
        match value {
            Scalar::Null => Value::null(repr),
            Scalar::Int(value) => Int::from(*value).into(),
            Scalar::Decimal(value) => Int::from(*value).into(),
            Scalar::Float(value) => Float::from(*value).into(),
            Scalar::Bytes(bytes) => {
                self.keep(Arc::new(Arc::clone(bytes)));
                // The kernel owns the bytes, and the query owns its kernels.
                Bytes { address: Ptr::to(bytes.as_ptr()), len: bytes.len().into(), stable: true }.into()
            }
        }
    }

    /// A constant of which the code knows only the type.
    pub(super) fn hidden_constant(&mut self, value: &Scalar, data_type: &DataType) -> Value {
        let format = Format::of_type(data_type, true);
        let mut cell = [0; 16];
        format.write(value.datum(), &mut cell);
        self.keep(Arc::new(value.clone()));
        let address = self.keep(Arc::new(cell));
        self.load_cell(&format, address, 0)
    }

    /// The bytes of a value that is the same in every row.
    pub fn known_bytes<'a>(&'a self, value: &'a Value) -> Option<&'a [u8]> {
        match &value.data {
            Data::Bytes(Bytes { address: Ptr::Known(address), len, .. }) => {
                // SAFETY: a known address with a known length lies in a constant that this builder keeps.
                unsafe { View { address: *address as *const u8, len: len.known()? as i64 }.get() }
            }
            Data::Coded(code, dictionary) => Some(dictionary.get(code.known()? as usize)),
            _ => None,
        }
    }

    /// The value, if it is the same in every row.
    pub fn known_value(&self, value: &Value, repr: Repr) -> Option<Scalar> {
        Some(match repr {
            _ if value.is_null.known()? => Scalar::Null,
            Repr::Int => Scalar::Int(value.int().known()? as i64),
            Repr::Decimal => Scalar::Decimal(value.int().known()?),
            Repr::Float => Scalar::Float(value.float().known()?),
            Repr::Bytes => Scalar::Bytes(self.known_bytes(value)?.into()),
        })
    }

    pub fn is_true(&mut self, value: &Value) -> Bool {
        self.and_not(value.bool(), value.is_null)
    }

    /// The same value with bytes in place of a code.
    pub fn decoded(&mut self, value: Value) -> Value {
        let Data::Coded(code, dictionary) = &value.data else { return value };
        if let Some(text) = self.text_of_source(*code, dictionary) {
            return Value { is_null: value.is_null, ..text };
        }
        self.keep(Arc::clone(dictionary));
        let code = self.select(value.is_null, 0.into(), *code);
        let bytes = if let Some(code) = code.known() {
            let entry = dictionary.get(code as usize);
            Bytes { address: Ptr::to(entry.as_ptr()), len: entry.len().into(), stable: true }
        } else {
            self.prefetch_entries(dictionary);
            let view = self.element(Ptr::to(dictionary.views().as_ptr()), code, size_of::<View>());
            Bytes {
                address: self.load_ptr(view, 0),
                len: self.load_int(view, 8, 8).assume(Bytes::LENGTHS),
                stable: true,
            }
        };
        Value { data: Data::Bytes(bytes), is_null: value.is_null }
    }

    /// `then` where `condition` holds, else `otherwise`. Both are computed already.
    pub fn choose(&mut self, condition: Bool, then: &Value, otherwise: &Value) -> Value {
        if let Some(condition) = condition.known() {
            return if condition { then } else { otherwise }.clone();
        }
        let data = match (&then.data, &otherwise.data) {
            (_, data) if then.is_always_null() => data.clone(),
            (data, _) if otherwise.is_always_null() => data.clone(),
            (Data::Int(a), Data::Int(b)) => Data::Int(self.select(condition, *a, *b)),
            (Data::Float(a), Data::Float(b)) => Data::Float(self.select(condition, *a, *b)),
            (Data::Coded(a, first), Data::Coded(b, second)) if Arc::ptr_eq(first, second) => {
                Data::Coded(self.select(condition, *a, *b), Arc::clone(first))
            }
            _ => {
                let [a, b] = [then, otherwise].map(|side| self.decoded(side.clone()).bytes());
                let (address, len) =
                    (self.select(condition, a.address, b.address), self.select(condition, a.len, b.len));
                Data::Bytes(Bytes { address, len, stable: a.stable && b.stable })
            }
        };
        Value { data, is_null: self.select(condition, then.is_null, otherwise.is_null) }
    }

    /// Equal floats get equal bits: there is one NaN and one zero.
    pub fn canonical_bits(&mut self, value: Float) -> Int {
        let unsigned_zero = self.float(sinter_jit::FloatBinary::Add, value, 0.0);
        let (bits, is_nan) = (self.float_to_bits(unsigned_zero), self.is_nan(value));
        self.select(is_nan, (f64::NAN.to_bits() as i64).into(), bits)
    }

    /// An integer that orders as Spark orders the float.
    pub fn ordered_bits(&mut self, value: Float) -> Int {
        let bits = self.canonical_bits(value);
        let sign = self.bitwise(Bitwise::ShiftRight, bits, 63);
        let flip = self.bitwise(Bitwise::ShiftRightUnsigned, sign, 1);
        let largest = i128::from(f64::NAN.to_bits());
        self.bitwise(Bitwise::Xor, bits, flip).assume(Range::new(-largest, largest))
    }
}

/// Joins paths, each of which brings its own values for the same things.
#[derive(Default)]
pub struct Merge(Vec<(Place, Vec<Value>)>);

impl Merge {
    /// Ends the current path here.
    pub fn arrive(&mut self, e: &mut Emitter, values: Vec<Value>) {
        self.0.push((e.suspend(), values));
    }

    /// Joins the current path, which brings `value`, to the others if there are any.
    pub fn finish_with(mut self, e: &mut Emitter, value: Value) -> Value {
        if self.0.is_empty() {
            return value;
        }
        self.arrive(e, vec![value]);
        self.finish(e).remove(0)
    }

    /// Continues where the paths meet.
    pub fn finish(mut self, e: &mut Emitter) -> Vec<Value> {
        let width = self.0[0].1.len();
        let readers: Vec<_> = (0..width).map(|index| self.unite(e, index)).collect();
        let meeting = e.at(&mut self.0[0].0, |b| b.label());
        for (place, _) in self.0 {
            e.resume(place);
            e.jump(meeting);
        }
        e.bind(meeting);
        readers.into_iter().map(|read| read(e)).collect()
    }

    fn unite(&mut self, e: &mut Emitter, index: usize) -> Box<dyn FnOnce(&mut Emitter) -> Value> {
        let mut values: Vec<Value> = self.0.iter().map(|(_, values)| values[index].clone()).collect();
        let model = values.iter().find(|value| !value.is_always_null()).unwrap_or(&values[0]).data.clone();
        let is_alike = |value: &Value| match (&value.data, &model) {
            (Data::Coded(_, a), Data::Coded(_, b)) => Arc::ptr_eq(a, b),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        values.iter_mut().filter(|value| value.is_always_null()).for_each(|value| value.data = model.placeholder());
        if !values.iter().all(is_alike) {
            for ((place, _), value) in self.0.iter_mut().zip(&mut values) {
                let here = std::mem::replace(place, e.suspend());
                e.resume(here);
                *value = e.decoded(value.clone());
                *place = e.suspend();
            }
        }
        let is_null = self.carry(e, &values, |value| value.is_null.as_int());
        let data: Box<dyn FnOnce(&mut Emitter) -> Data> = match values[0].data.clone() {
            Data::Int(_) => {
                let int = self.carry(e, &values, Value::int);
                Box::new(move |e: &mut Emitter| Data::Int(e.get(int)))
            }
            Data::Coded(_, dictionary) => {
                let code = self.carry(e, &values, Value::int);
                Box::new(move |e: &mut Emitter| Data::Coded(e.get(code), dictionary))
            }
            Data::Float(_) => {
                let float = self.carry(e, &values, Value::float);
                Box::new(move |e: &mut Emitter| Data::Float(e.get(float)))
            }
            Data::Bytes(_) => {
                let address = self.carry(e, &values, |value| value.bytes().address);
                let len = self.carry(e, &values, |value| value.bytes().len);
                let stable = values.iter().all(|value| value.bytes().stable);
                Box::new(move |e: &mut Emitter| Data::Bytes(Bytes { address: e.get(address), len: e.get(len), stable }))
            }
        };
        Box::new(move |e: &mut Emitter| Value { data: data(e), is_null: e.get(is_null).as_bool() })
    }

    fn carry<T: Register>(&mut self, e: &mut Emitter, values: &[Value], part: fn(&Value) -> T) -> sinter_jit::Var<T> {
        let variable = e.declare(values.iter().map(part).fold(part(&values[0]), T::widen));
        for ((place, _), value) in self.0.iter_mut().zip(values) {
            e.at(place, |b| b.set(variable, part(value)));
        }
        variable
    }
}
