//! Functions of the user's own, which kernels call for each row.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::{ArrayRef, RecordBatch};
use bumpalo::Bump;
use jiff::tz::TimeZone;
use sinter_catalyst::analyzer::UserFunction;
use sinter_catalyst::ast::{Call, ExprKind, Name};
use sinter_core::nested::{Array, Struct};
use sinter_core::{DataType, Datum, Error, Result, Schema, bail, error};
use sinter_functions::coercion::{Expected, implicit_type};
use sinter_functions::{Context, Expr, Function, cast};
use sinter_storage::arrow::BatchFunction;

use super::encoder::{Encoded, Encoder, Shape, Slot};
use crate::column::expressions;
use crate::literal::check_flat;
use crate::{Column, FromValue, IntoColumn, Value};

const FAILED: &str = "FAILED_EXECUTE_UDF";

/// A function for [`Udf::call`] in DataFrames, or for [`Session::register`](crate::Session::register) and SQL.
///
/// As in Spark, it is taken to be deterministic: it may run more or less often than there are rows, on any thread.
#[derive(Clone)]
pub struct Udf {
    parameters: Vec<Parameter>,
    result: DataType,
    is_deterministic: bool,
    aggregates: bool,
    body: Body,
    /// Tells this function from others of its name.
    id: usize,
}

#[derive(Clone)]
enum Body {
    OfRow(Arc<OfRow>),
    OfBatch(Arc<OfBatch>),
}

/// Makes a call's function, into which the body is inlined.
type OfRow = dyn Fn(CallSite) -> Function + Send + Sync;
type OfBatch = dyn Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync;

struct CallSite {
    name: Name,
    row_type: DataType,
    result: DataType,
    zone: TimeZone,
}

#[derive(Clone)]
pub struct Parameter {
    /// An argument that cannot be read as it is gets cast to this.
    data_type: DataType,
    check: fn(&DataType) -> Result<()>,
}

/// One call's arguments. An aggregate has one: an array with a struct of the arguments of each row.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'r> {
    values: &'r [Datum<'a>],
    row_type: &'r DataType,
    zone: &'r TimeZone,
}

/// What a function returns: a value, or a `Result` of one whose error fails the query.
pub trait UdfResult {
    type Value: Encoder;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value>;
}

/// A closure of up to eight [`Encoder`]s, whose tuple is `A`.
pub trait UdfBody<A>: Send + Sync + 'static {
    type Output: UdfResult;

    #[doc(hidden)]
    fn parameters() -> Vec<Parameter>;

    /// `None` for a NULL argument that is no `Option`.
    #[doc(hidden)]
    fn apply(&self, arguments: Arguments<'_, '_>) -> Result<Option<Self::Output>>;
}

impl Udf {
    fn assemble(
        parameters: Vec<Parameter>,
        result: DataType,
        body: impl for<'a> Fn(Slot<'a, '_>, Arguments<'a, '_>) -> Encoded<'a> + Send + Sync + 'static,
    ) -> Self {
        let body = Arc::new(body);
        let function = move |CallSite { name, row_type, result, zone }| {
            let body = Arc::clone(&body);
            Function::native(
                "udf",
                #[inline(always)]
                move |arena, values| {
                    let arguments = Arguments { values, row_type: &row_type, zone: &zone };
                    blaming(
                        &name,
                        #[inline(always)]
                        || body(Slot { arena, data_type: &result }, arguments),
                    )
                },
            )
        };
        Self::of_body(parameters, result, Body::OfRow(Arc::new(function)))
    }

    fn of_body(parameters: Vec<Parameter>, result: DataType, body: Body) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self { parameters, result, is_deterministic: true, aggregates: false, body, id: NEXT.fetch_add(1, Relaxed) }
    }

    /// Spark's `arrow_udf`. `body` is given the arguments of up to 4,096 rows, with NULLs, and returns a value for each.
    /// It may see rows whose result is not used, such as those in which another operand is NULL.
    pub fn batched(
        parameters: &[DataType],
        result: DataType,
        body: impl Fn(&RecordBatch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::of_body(parameters.iter().map(Parameter::exactly).collect(), result, Body::OfBatch(Arc::new(body)))
    }

    /// The result is NULL, without a call, if an argument is NULL whose parameter is no `Option`.
    pub fn new<A, F: UdfBody<A>>(body: F) -> Self {
        Self::assemble(F::parameters(), <F::Output as UdfResult>::Value::data_type(), move |slot, arguments| {
            body.apply(arguments)?.map_or(Ok(Datum::Null), |result| result.into_result()?.encode(slot))
        })
    }

    /// An aggregate or window function of one argument, which may be a struct. `body` is given the values of a group,
    /// without NULLs unless `T` is an `Option`. They are held in memory until then.
    pub fn aggregate<T: Encoder, R: UdfResult>(body: impl Fn(Vec<T>) -> R + Send + Sync + 'static) -> Self {
        let udf = Self::assemble(vec![Parameter::of::<T>()], R::Value::data_type(), move |slot, arguments| {
            let mut values = Vec::new();
            arguments.for_each_row(|row| row.get(0).map(|value| values.extend(value)))?;
            body(values).into_result()?.encode(slot)
        });
        Self { aggregates: true, ..udf }
    }

    /// A function whose types are known only at run time. Its result's type must be flat. Bytes that it returns go
    /// into the arena, or are those of an argument.
    pub fn untyped(
        parameters: &[DataType],
        result: DataType,
        body: impl for<'a> Fn(&'a Bump, Arguments<'a, '_>) -> Result<Datum<'a>> + Send + Sync + 'static,
    ) -> Result<Self> {
        check_flat(Datum::Null, &result)?;
        let parameters = parameters.iter().map(Parameter::exactly);
        Ok(Self::assemble(parameters.collect(), result, move |slot, arguments| {
            check_flat(body(slot.arena, arguments)?, slot.data_type)
        }))
    }

    /// Makes an [untyped](Self::untyped) function an aggregate, which reads its group by [`Arguments::for_each_row`].
    pub fn untyped_aggregate(self) -> Self {
        Self { aggregates: true, ..self }
    }

    /// A function of the columns of a dataset's row, which have been checked.
    pub(super) fn of_rows<T: Encoder, U: Encoder>(
        columns: &Schema,
        body: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Self {
        let parameters =
            columns.iter().map(|field| Parameter { data_type: field.data_type.clone(), check: |_| Ok(()) });
        let row_type = DataType::Struct(columns.clone());
        Self::assemble(
            parameters.collect(),
            U::data_type(),
            #[inline(always)]
            move |slot, arguments| body(decode_row(arguments.values, &row_type, arguments.zone)?).encode(slot),
        )
    }

    /// Makes the function run just once for each row.
    pub fn nondeterministic(self) -> Self {
        Self { is_deterministic: false, ..self }
    }

    pub fn call(&self, args: impl IntoIterator<Item = impl IntoColumn>) -> Column {
        self.call_as("udf", args)
    }

    pub(super) fn call_as(&self, name: &str, args: impl IntoIterator<Item = impl IntoColumn>) -> Column {
        let call = |args| Call { name: name.into(), args, user: Some(self.named(name.into())), ..Call::default() };
        Column::new(expressions(args).map(|args| ExprKind::Call(Box::new(call(args))).into()))
    }

    pub(crate) fn named(&self, name: Name) -> Arc<dyn UserFunction> {
        Arc::new(Named(name, self.clone()))
    }
}

struct Named(Name, Udf);

impl UserFunction for Named {
    fn aggregates(&self) -> bool {
        self.1.aggregates
    }

    fn apply(&self, context: &Context, args: Vec<Expr>) -> Result<Expr> {
        let Self(name, udf) = self;
        let types: Vec<_> = args.iter().map(|arg| arg.data_type().clone()).collect();
        let args = match &types[..] {
            [DataType::Array(row, _)] if let (true, DataType::Struct(fields)) = (udf.aggregates, &**row) => {
                let wanted = self.argument_types(context, fields.iter().map(|field| &field.data_type))?;
                let fields = wanted.into_iter().map(|data_type| sinter_core::Field::new("", data_type, true));
                vec![cast::coerce(
                    context,
                    args[0].clone(),
                    &DataType::array(DataType::Struct(fields.collect()), true),
                )?]
            }
            _ => {
                let wanted = self.argument_types(context, types.iter())?;
                args.into_iter().zip(&wanted).map(|(arg, to)| cast::coerce(context, arg, to)).collect::<Result<_>>()?
            }
        };
        let fields: Schema =
            args.iter().map(|arg| sinter_core::Field::new("", arg.data_type().clone(), true)).collect();
        let (result, zone, own_name) = (udf.result.clone(), context.settings.time_zone.clone(), name.clone());
        let function = match udf.body.clone() {
            Body::OfRow(function) => {
                function(CallSite { name: own_name, row_type: DataType::Struct(fields), result, zone })
            }
            Body::OfBatch(body) => {
                let result = sinter_core::Field::new(name.clone(), result, true);
                let body = BatchFunction::of_arrow(fields, result, move |batch| blaming(&own_name, || body(batch)));
                body.pure(udf.is_deterministic).into_function()
            }
        };
        let function = function.detail(format_args!("{name}#{}", udf.id)).sees_nulls();
        Ok(if udf.is_deterministic { function } else { function.nondeterministic() }.apply(args, udf.result.clone()))
    }
}

impl Named {
    fn argument_types<'t>(
        &self,
        context: &Context,
        types: impl ExactSizeIterator<Item = &'t DataType>,
    ) -> Result<Vec<DataType>> {
        let Self(name, Udf { parameters, .. }) = self;
        if types.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), types.len());
            bail!("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{name}` takes {wanted} arguments, not {given}.");
        }
        let choose = |(position, (given, Parameter { data_type: wanted, check })): (usize, (&DataType, &Parameter))| {
            let Err(error) = check(given) else { return Ok(given.clone()) };
            let cast = implicit_type(given, &Expected::Type(wanted.clone()), context.settings.ansi);
            cast.map(|_| wanted.clone()).ok_or_else(|| {
                let (condition, cause) = ("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", error.message());
                error!(condition, "Argument {} of `{name}` must be {wanted}, not {given}. {cause}", position + 1)
            })
        };
        types.zip(parameters).enumerate().map(choose).collect()
    }
}

/// Names the function in an error or a panic of its body.
#[inline(always)]
fn blaming<T>(name: &Name, body: impl FnOnce() -> Result<T>) -> Result<T> {
    #[cold]
    fn blamed(name: &Name, error: &Error) -> Error {
        let condition = if error.condition() == "INTERNAL_ERROR" { FAILED } else { error.condition() };
        error!(condition, "`{name}` failed: {}", error.message())
    }
    Error::catch(body).map_err(|error| blamed(name, &error))
}

impl Parameter {
    fn exactly(data_type: &DataType) -> Self {
        let check = |_: &DataType| Err(Error::new("CANNOT_UP_CAST_DATATYPE", "It cannot be cast implicitly."));
        Self { data_type: data_type.clone(), check }
    }

    fn of<T: Encoder>() -> Self {
        Self { data_type: T::data_type(), check: T::check }
    }
}

impl<'a, 'r> Arguments<'a, 'r> {
    #[inline]
    fn types(self) -> &'r [sinter_core::Field] {
        if let DataType::Struct(fields) = self.row_type { fields } else { &[] }
    }

    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'r>> + use<'a, 'r> {
        self.values.iter().zip(self.types()).map(|(datum, field)| Value::new(*datum, &field.data_type, self.zone))
    }

    #[inline]
    fn get<T: Encoder>(self, position: usize) -> Result<Option<T>> {
        let value = Value::new(self.values[position], &self.types()[position].data_type, self.zone);
        (T::SHAPE == Shape::Optional || !value.is_null()).then(|| value.get()).transpose()
    }

    /// Visits the arguments of each row of an aggregate's group.
    pub fn for_each_row(self, mut visit: impl FnMut(Arguments<'a, '_>) -> Result<()>) -> Result<()> {
        let ([Datum::Bytes(rows)], DataType::Array(row_type, _)) = (self.values, &self.types()[0].data_type) else {
            return Ok(());
        };
        let (group, mut values) = (Arguments { row_type, ..self }, Vec::new());
        Array::new(rows, row_type).iter().try_for_each(|row| {
            values.clear();
            values.extend(Struct::new(row.bytes(), group.types()).iter());
            visit(Arguments { values: &values, ..group })
        })
    }
}

/// A dataset's value from its columns, whose fields `row_type` has.
#[inline(always)]
pub(super) fn decode_row<T: Encoder>(columns: &[Datum<'_>], row_type: &DataType, zone: &TimeZone) -> Result<T> {
    let row = Value::of_columns(columns, row_type, zone);
    if T::SHAPE.is_record() { row.get() } else { <(T,)>::from_value(row).map(|(value,)| value) }
}

impl<T: Encoder> UdfResult for T {
    type Value = T;

    #[inline]
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Encoder, E: Display> UdfResult for Result<T, E> {
    type Value = T;

    #[inline]
    fn into_result(self) -> Result<T> {
        self.map_err(|error| Error::new(FAILED, error.to_string()))
    }
}

macro_rules! closure {
    ($($part:ident $position:tt)*) => {
        impl<$($part: Encoder,)* R: UdfResult, T: Fn($($part),*) -> R + Send + Sync + 'static> UdfBody<($($part,)*)> for T {
            type Output = R;

            fn parameters() -> Vec<Parameter> {
                vec![$(Parameter::of::<$part>()),*]
            }

            #[inline]
            fn apply(&self, _arguments: Arguments<'_, '_>) -> Result<Option<R>> {
                Ok(Some(self($(match _arguments.get($position)? { Some(value) => value, None => return Ok(None) }),*)))
            }
        }
    };
}

closure!();
super::for_each_tuple!(closure);
