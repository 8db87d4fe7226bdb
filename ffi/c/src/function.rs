//! The host's functions in SQL.

use std::ffi::c_void;

use bumpalo::Bump;
use engine::{Arguments, DataType, Datum, Result, Udf};
use smallvec::SmallVec;

use crate::argument::{HostData, Text, Texts, invalid, required};
use crate::error::{SinterError, guard, outcome};
use crate::session::SinterSession;
use crate::value::SinterValue;

/// The function is given the rows of a whole group or window frame, perhaps none, rather than one row.
pub const SINTER_AGGREGATE: u32 = 1;
/// The function runs just once for each row. Otherwise it may run more or less often.
pub const SINTER_NONDETERMINISTIC: u32 = 2;

/// Takes the result of one call of a function.
pub struct SinterResult<'a, 't> {
    arena: &'a Bump,
    data_type: &'t DataType,
    value: Datum<'a>,
}

/// A function's body. It is given the arguments of `rows` rows, one row after another, and NULLs too. It calls
/// `sinter_return`, or else gives NULL. An error that it returns fails the query. The pointers last for the call.
pub type SinterFunction = Option<
    extern "C" fn(
        data: *mut c_void,
        arguments: *const SinterValue,
        rows: usize,
        result: &mut SinterResult<'_, '_>,
    ) -> Option<Box<SinterError>>,
>;

/// Lets SQL call `function` by `name`, from inside the query's generated code. `parameters` lists SQL types, which the
/// arguments are cast to. `result` is a type that is not nested. `flags` are SINTER_AGGREGATE, SINTER_NONDETERMINISTIC,
/// both or 0.
#[unsafe(no_mangle)]
extern "C" fn sinter_session_register(
    session: Option<&SinterSession>,
    name: Text,
    parameters: Texts,
    result: Text,
    flags: u32,
    function: SinterFunction,
    data: *mut c_void,
    release: Option<extern "C" fn(data: *mut c_void)>,
) -> Option<Box<SinterError>> {
    let data = HostData { pointer: data, release };
    guard(move || {
        if flags & !(SINTER_AGGREGATE | SINTER_NONDETERMINISTIC) != 0 {
            return Err(invalid(format!("{flags} is not a set of known flags.")));
        }
        let parameters = parameters.get("parameters")?.into_iter().map(engine::parse_data_type).collect::<Result<Vec<_>>>()?;
        let (function, data_type) = (required(function, "function")?, engine::parse_data_type(result.get("result")?)?);
        let aggregates = flags & SINTER_AGGREGATE != 0;
        let mut udf = Udf::untyped(&parameters, data_type.clone(), move |arena, arguments| {
            let (mut values, mut rows, data) = (SmallVec::<[SinterValue; 8]>::new(), 0, &data);
            let mut add = |row: Arguments<'_, '_>| {
                values.extend(row.values().map(SinterValue::of));
                rows += 1;
                Ok(())
            };
            if aggregates { arguments.for_each_row(add) } else { add(arguments) }?;
            let mut result = SinterResult { arena, data_type: &data_type, value: Datum::Null };
            outcome(function(data.pointer, values.as_ptr(), rows, &mut result)).map(|()| result.value)
        })?;
        udf = if aggregates { udf.untyped_aggregate() } else { udf };
        udf = if flags & SINTER_NONDETERMINISTIC != 0 { udf.nondeterministic() } else { udf };
        required(session, "session")?.0.register(name.get("name")?, &udf)
    })
}

/// Copies `value` as a function's result. It must be NULL, or of the kind and scale of the declared type.
#[unsafe(no_mangle)]
extern "C" fn sinter_return(result: Option<&mut SinterResult<'_, '_>>, value: Option<&SinterValue>) -> Option<Box<SinterError>> {
    guard(|| {
        let result = required(result, "result")?;
        result.value = match required(value, "value")?.to_datum(result.data_type)? {
            Datum::Null => Datum::Null,
            Datum::Int(value) => Datum::Int(value),
            Datum::Decimal(value) => Datum::Decimal(value),
            Datum::Float(value) => Datum::Float(value),
            Datum::Bytes(bytes) => Datum::Bytes(result.arena.alloc_slice_copy(bytes)),
        };
        Ok(())
    })
}
