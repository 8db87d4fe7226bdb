//! Checksums and message digests.

use bumpalo::Bump;
use hmac::{KeyInit, Mac, SimpleHmac};
use md5::Md5;
use sha1::Sha1;
use sha2::digest::common::BlockSizeUser;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use sinter_core::{DataType as T, Datum, Error, Range, Result, bail};

use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["md5"], 1..=1, "expr", "The MD5 digest, in hexadecimal.", |call| digest::<Md5>(&call, "md5")),
    Definition::scalar(&["sha1", "sha"], 1..=1, "expr", "The SHA-1 digest, in hexadecimal.", |call| {
        digest::<Sha1>(&call, "sha1")
    }),
    Definition::scalar(&["sha2"], 2..=2, "expr, bitLength", "A SHA-2 digest, in hexadecimal. 0 bits means 256.", sha2),
    Definition::scalar(&["crc32"], 1..=1, "expr", "The CRC-32 checksum.", |call| {
        let fresh = crc32fast::Hasher::new();
        let function = Function::native("crc32", move |_, args| {
            let mut hasher = fresh.clone();
            hasher.update(args[0].bytes());
            Ok(Datum::Int(hasher.finalize().into()))
        });
        Ok(function.total().within(Range::new(0, u32::MAX.into())).apply(call.args_as(&[T::Binary])?, T::Long))
    }),
    Definition::scalar(&["hmac"], 2..=3, "key, message[, algorithm]", "The HMAC, by default with SHA-256.", hmac),
];

fn in_hexadecimal<'a, D: Digest>(arena: &'a Bump, message: Datum<'_>) -> Datum<'a> {
    let digest = D::digest(message.bytes());
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    // Of a length known at compile time, this becomes a few vector instructions.
    let pairs = arena.alloc_slice_fill_with(digest.len(), |at| [digest[at] >> 4, digest[at] & 15].map(digit));
    Datum::Bytes(pairs.as_flattened())
}

fn digest<D: Digest>(call: &Call<'_>, name: &'static str) -> Result<Expr> {
    let function = Function::native(name, |arena, args| Ok(in_hexadecimal::<D>(arena, args[0])));
    Ok(function.total().apply(call.args_as(&[T::Binary])?, T::String))
}

fn sha2(call: Call<'_>) -> Result<Expr> {
    let function = Function::native("sha2", |arena, args| {
        Ok(match args[1].int() {
            224 => in_hexadecimal::<Sha224>(arena, args[0]),
            0 | 256 => in_hexadecimal::<Sha256>(arena, args[0]),
            384 => in_hexadecimal::<Sha384>(arena, args[0]),
            512 => in_hexadecimal::<Sha512>(arena, args[0]),
            _ => Datum::Null,
        })
    });
    Ok(function.can_fail(false).apply(call.args_as(&[T::Binary, T::Int])?, T::String))
}

fn hmac(call: Call<'_>) -> Result<Expr> {
    fn code<'a, D: Digest + BlockSizeUser>(arena: &'a Bump, args: &[Datum<'_>]) -> Result<Datum<'a>> {
        let mac = SimpleHmac::<D>::new_from_slice(args[0].bytes()).map_err(Error::internal)?;
        Ok(Datum::Bytes(arena.alloc_slice_copy(&mac.chain_update(args[1].bytes()).finalize().into_bytes())))
    }
    let mut args = call.args_as(&[T::Binary, T::Binary, T::String])?;
    args.resize(3, Expr::string("SHA-256"));
    let function = Function::native("hmac", |arena, args| {
        if args[0].bytes().is_empty() {
            bail!("INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR", "The key of `hmac` cannot be empty.");
        }
        match String::from_utf8_lossy(args[2].bytes()).to_uppercase().as_str() {
            "SHA-224" | "SHA224" => code::<Sha224>(arena, args),
            "SHA-256" | "SHA256" => code::<Sha256>(arena, args),
            "SHA-384" | "SHA384" => code::<Sha384>(arena, args),
            "SHA-512" | "SHA512" => code::<Sha512>(arena, args),
            "SHA-1" | "SHA1" => code::<Sha1>(arena, args),
            "MD5" => code::<Md5>(arena, args),
            other => bail!(
                "INVALID_PARAMETER_VALUE.HMAC_ALGORITHM",
                "`hmac` takes SHA-224, SHA-256, SHA-384, SHA-512, SHA-1 or MD5, not '{other}'."
            ),
        }
    });
    Ok(function.may_be_null(false).apply(args, T::Binary))
}
