//! AES. A ciphertext starts with its initialization vector, and in GCM ends with its tag.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::{U12, U16};
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::{Aead, Payload};
use sinter_core::{DataType as T, Datum, Error, Result, Scalar, bail, error};

use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(
        &["aes_encrypt"],
        2..=6,
        "expr, key[, mode[, padding[, iv[, aad]]]]",
        "Encrypts in the mode GCM, CBC or ECB, with a random `iv` unless one is given.",
        aes,
    ),
    Definition::scalar(&["aes_decrypt"], 2..=5, "expr, key[, mode[, padding[, aad]]]", "Undoes `aes_encrypt`.", aes),
    Definition::scalar(
        &["try_aes_decrypt"],
        2..=5,
        "expr, key[, mode[, padding[, aad]]]",
        "As `aes_decrypt`, but NULL where that fails.",
        aes,
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

struct Job<'a> {
    encrypts: bool,
    mode: Mode,
    key: &'a [u8],
    vector: &'a [u8],
    message: Payload<'a, 'a>,
}

fn aes(call: Call<'_>) -> Result<Expr> {
    let mut args = call.args_as(&[T::Binary, T::Binary, T::String, T::String, T::Binary])?;
    let (encrypts, is_lenient) = (call.name == "aes_encrypt", call.name.starts_with("try"));
    let empty = Expr::literal(Scalar::Bytes([].into()), T::Binary);
    args.extend(
        [Expr::string("GCM"), Expr::string("DEFAULT"), empty.clone(), empty.clone()].into_iter().skip(args.len() - 2),
    );
    if !encrypts {
        args.swap(4, 5);
    }
    let function = Function::native(call.name, move |arena, args| match run(encrypts, args) {
        Ok(result) => Ok(Datum::Bytes(arena.alloc_slice_copy(&result))),
        Err(_) if is_lenient => Ok(Datum::Null),
        Err(error) => Err(error),
    });
    // A vector that is drawn at random must not serve for two rows.
    let is_ecb = matches!(args[2].as_literal(), Some(Scalar::Bytes(mode)) if mode.eq_ignore_ascii_case(b"ECB"));
    let has_vector = matches!(crate::fold(&args[4]), Some(Scalar::Bytes(vector)) if !vector.is_empty());
    let function = if encrypts && !is_ecb && !has_vector { function.nondeterministic() } else { function };
    Ok(function.can_fail(!is_lenient).apply(args, T::Binary))
}

fn run(encrypts: bool, args: &[Datum<'_>]) -> Result<Vec<u8>> {
    let [mut input, key, mode, padding, mut vector, aad] = std::array::from_fn(|at| args[at].bytes());
    let [mode, padding] = [mode, padding].map(|name| String::from_utf8_lossy(name).to_uppercase());
    let (mode, vector_size) = match (mode.as_str(), padding.as_str()) {
        ("ECB", "PKCS" | "DEFAULT") => (Mode::Ecb, 0),
        ("CBC", "PKCS" | "DEFAULT") => (Mode::Cbc, 16),
        ("GCM", "NONE" | "DEFAULT") => (Mode::Gcm, 12),
        _ => bail!("UNSUPPORTED_FEATURE.AES_MODE", "AES has no mode '{mode}' with the padding '{padding}'."),
    };
    if mode == Mode::Ecb && !vector.is_empty() {
        bail!("UNSUPPORTED_FEATURE.AES_MODE_IV", "The mode ECB takes no initialization vector.");
    }
    if mode != Mode::Gcm && !aad.is_empty() {
        bail!("UNSUPPORTED_FEATURE.AES_MODE_AAD", "Only the mode GCM takes additional authenticated data.");
    }
    let failure = || error!("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "The value cannot be decrypted with this key.");
    let random = &mut [0; 16][..vector_size];
    if !encrypts {
        (vector, input) = input.split_at_checked(vector_size).ok_or_else(failure)?;
    } else if vector.is_empty() {
        getrandom::fill(random).map_err(Error::internal)?;
        vector = random;
    } else if vector.len() != vector_size {
        bail!(
            "INVALID_PARAMETER_VALUE.AES_IV_LENGTH",
            "The vector must have {vector_size} bytes, not {}.",
            vector.len()
        );
    }
    let job = Job { encrypts, mode, key, vector, message: Payload { msg: input, aad } };
    let output = match key.len() {
        16 => job.run::<Aes128>(),
        24 => job.run::<Aes192>(),
        32 => job.run::<Aes256>(),
        other => bail!("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "A key has 16, 24 or 32 bytes, not {other}."),
    };
    output.map(|output| if encrypts { [vector, &output].concat() } else { output }).ok_or_else(failure)
}

impl Job<'_> {
    fn run<C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit>(self) -> Option<Vec<u8>> {
        let Self { encrypts, mode, key, vector, message } = self;
        match (mode, encrypts) {
            (Mode::Ecb, true) => {
                Some(ecb::Encryptor::<C>::new_from_slice(key).ok()?.encrypt_padded_vec::<Pkcs7>(message.msg))
            }
            (Mode::Ecb, false) => {
                ecb::Decryptor::<C>::new_from_slice(key).ok()?.decrypt_padded_vec::<Pkcs7>(message.msg).ok()
            }
            (Mode::Cbc, true) => {
                Some(cbc::Encryptor::<C>::new_from_slices(key, vector).ok()?.encrypt_padded_vec::<Pkcs7>(message.msg))
            }
            (Mode::Cbc, false) => {
                cbc::Decryptor::<C>::new_from_slices(key, vector).ok()?.decrypt_padded_vec::<Pkcs7>(message.msg).ok()
            }
            (Mode::Gcm, _) => {
                let (cipher, nonce) = (AesGcm::<C, U12>::new_from_slice(key).ok()?, vector.try_into().ok()?);
                if encrypts { cipher.encrypt(nonce, message) } else { cipher.decrypt(nonce, message) }.ok()
            }
        }
    }
}
