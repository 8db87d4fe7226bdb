//! Functions that raise errors, describe the query, or differ from row to row.

use sinter_core::nested::Array;
use sinter_core::{DataType as T, Datum, Error, Result, Scalar, Settings, bail};

use crate::collection::{Datums, array_of, element_type};
use crate::output::Room;
use crate::random::{XorShift, below, seed};
use crate::registry::{Call, Definition, Expected};
use crate::{Expr, Function};

/// The release of Spark whose answers Sinter gives.
const SPARK_VERSION: &str = "4.3.0";
/// The bits in the bitmaps of `bitmap_construct_agg`.
const BITMAP_BITS: i64 = 1 << 15;

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["raise_error"], 1..=1, "expr", "Fails with the message.", |call| {
        Ok(raise(call.arg(0, &T::String)?))
    }),
    Definition::scalar(
        &["assert_true"],
        1..=2,
        "expr[, message]",
        "NULL if `expr` is true; otherwise fails.",
        |call| {
            call.exact_arg(0, &T::Boolean)?;
            let mut args = call.args_as(&[T::Boolean, T::String])?;
            args.resize(2, Expr::string("An assertion is not true."));
            Ok(Expr::case([(args[0].clone(), Expr::null(T::Null))], raise(args[1].clone())))
        },
    ),
    Definition::scalar(&["typeof"], 1..=1, "expr", "The name of the type.", |call| {
        Ok(Expr::string(&call.data_type(0).to_string()))
    }),
    Definition::scalar(&["version"], 0..=0, "", "The release of Spark that Sinter follows, and Sinter's own.", |_| {
        Ok(Expr::string(&format!("{SPARK_VERSION} sinter-{}", env!("CARGO_PKG_VERSION"))))
    }),
    Definition::scalar(&["current_user", "session_user", "user"], 0..=0, "", "The process's user.", |_| {
        Ok(Expr::string(&std::env::var("SPARK_USER").unwrap_or_else(|_| Settings::user_name())))
    }),
    Definition::scalar(&["current_catalog"], 0..=0, "", "The catalog's name.", |_| Ok(Expr::string("spark_catalog"))),
    Definition::scalar(&["current_database", "current_schema"], 0..=0, "", "The database in use.", |call| {
        Ok(Expr::string(&call.context.database))
    }),
    Definition::scalar(&["current_path"], 0..=0, "", "Where the names of functions are looked up.", |call| {
        Ok(Expr::string(&format!("system.builtin,system.session,spark_catalog.{}", call.context.database)))
    }),
    Definition::scalar(&["spark_partition_id"], 0..=0, "", "The number of the row's partition.", |call| {
        let function = Function::stateful(call.name, |at| Box::new(move |_, _| Ok(Datum::Int(at.partition as i64))));
        Ok(function.total().apply(Vec::new(), T::Int))
    }),
    Definition::scalar(
        &["monotonically_increasing_id"],
        0..=0,
        "",
        "The partition's number times 2³³, plus the row's number within it.",
        |call| {
            let function = Function::stateful(call.name, |at| {
                let mut ids = (at.partition as i64) << 33..;
                Box::new(move |_, _| Ok(Datum::Int(ids.next().unwrap_or_default())))
            });
            Ok(function.total().apply(Vec::new(), T::Long))
        },
    ),
    Definition::scalar(&["uuid"], 0..=1, "[seed]", "A random UUID.", uuid),
    Definition::scalar(&["randstr"], 1..=2, "length[, seed]", "Random digits and letters.", random_string),
    Definition::scalar(&["shuffle"], 1..=2, "array[, seed]", "The elements in a random order.", shuffle),
    Definition::scalar(&["bitmap_bucket_number"], 1..=1, "child", "Which bitmap holds a number's bit.", |call| {
        of_long(&call, |number| if number > 0 { 1 + (number - 1) / BITMAP_BITS } else { number / BITMAP_BITS })
    }),
    Definition::scalar(&["bitmap_bit_position"], 1..=1, "child", "Where a number's bit is in its bitmap.", |call| {
        of_long(&call, |number| if number > 0 { number - 1 } else { number.wrapping_neg() } % BITMAP_BITS)
    }),
    Definition::scalar(&["bitmap_count"], 1..=1, "child", "The number of bits that are set.", |call| {
        let function = Function::native(call.name, |_, args| {
            Ok(Datum::Int(args[0].bytes().iter().map(|byte| i64::from(byte.count_ones())).sum()))
        });
        Ok(function.total().apply(vec![call.exact_arg(0, &T::Binary)?], T::Long))
    }),
];

fn raise(message: Expr) -> Expr {
    let function = Function::native("raise_error", |_, args| {
        let message = if args[0].is_null() { b"null" } else { args[0].bytes() };
        Err(Error::new("USER_RAISED_EXCEPTION", String::from_utf8_lossy(message)))
    });
    function.sees_nulls().apply(vec![message], T::Null)
}

fn of_long(call: &Call<'_>, compute: fn(i64) -> i64) -> Result<Expr> {
    let function = Function::native(call.name, move |_, args| Ok(Datum::Int(compute(args[0].int()))));
    Ok(function.total().apply(call.args_as(&[T::Long])?, T::Long))
}

/// The generator that Spark draws UUIDs and shuffles from.
struct Twister(rand_mt::Mt);

impl Twister {
    fn new(seed: i64) -> Self {
        Self(rand_mt::Mt::new_with_key([(seed >> 32) as u32, seed as u32]))
    }

    fn next_long(&mut self) -> u64 {
        u64::from(self.0.next_u32()) << 32 | u64::from(self.0.next_u32())
    }
}

fn uuid(call: Call<'_>) -> Result<Expr> {
    let seed = seed(&call, 0)?;
    let function = Function::stateful("uuid", move |position| {
        let mut generator = Twister::new(seed.at(position));
        Box::new(move |arena, _| {
            // Version 4, and the variant of RFC 4122.
            let (high, low) = (generator.next_long() & !0xf000 | 0x4000, generator.next_long() << 2 >> 2 | 1 << 63);
            let (mut digits, out) = ([0; 32], arena.alloc([b'-'; 36]));
            data_encoding::HEXLOWER.encode_mut(&(u128::from(high) << 64 | u128::from(low)).to_be_bytes(), &mut digits);
            for (dashes, part) in [0..8, 8..12, 12..16, 16..20, 20..32].into_iter().enumerate() {
                out[dashes..][part.clone()].copy_from_slice(&digits[part]);
            }
            Ok(Datum::Bytes(out))
        })
    });
    Ok(function.total().detail(seed).apply(Vec::new(), T::String))
}

fn random_string(call: Call<'_>) -> Result<Expr> {
    const CHARACTERS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let length = match call.constant(0, &T::Int)? {
        Scalar::Int(length @ ..0) => {
            bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "`randstr` cannot give {length} characters.")
        }
        Scalar::Int(length) => length as usize,
        _ => 0,
    };
    if call.args.len() == 2 {
        call.constant(1, &T::Long)?;
    }
    let (seed, room) = (seed(&call, 1)?, Room::new(call.context));
    let function = Function::stateful("randstr", move |position| {
        let mut generator = XorShift::new(seed.at(position));
        Box::new(move |arena, _| {
            room.check(arena, length)?;
            Ok(Datum::Bytes(arena.alloc_slice_fill_with(length, |_| {
                CHARACTERS[(generator.next_bits(32) as i32 % 62).unsigned_abs() as usize]
            })))
        })
    });
    Ok(function.total().detail(format_args!("{length} {seed}")).apply(Vec::new(), T::String))
}

fn shuffle(call: Call<'_>) -> Result<Expr> {
    let (array, seed) = (call.arg_in(0, &[Expected::Array])?, seed(&call, 1)?);
    let ((element, _), result) = (element_type(&array), array.data_type().clone());
    let function = Function::stateful("shuffle", move |position| {
        let (mut generator, element) = (Twister::new(seed.at(position)), element.clone());
        Box::new(move |arena, args| {
            let mut values: Datums = Array::new(args[0].bytes(), &element).iter().collect();
            for last in 0..values.len() {
                values.swap(last, below(last as i32 + 1, || u64::from(generator.0.next_u32() >> 1)) as usize);
            }
            Ok(array_of(arena, &element, values.iter().copied()))
        })
    });
    Ok(function.total().detail(seed).apply(vec![array], result))
}
