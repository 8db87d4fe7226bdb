//! Functions that go over a string character by character.

use std::sync::LazyLock;

use regex::RegexSet;
use sinter_core::{DataType as T, Datum, HashMap, Result, bail};

use super::utf8;
use crate::cast::written_in;
use crate::collection::{Datums, array_of};
use crate::output::{Filler, joined, written};
use crate::prepared::Prepared;
use crate::registry::{Call, Definition};
use crate::{Expr, Function};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["ascii"], 1..=1, "str", "The code point of the first character, or 0.", |call| {
        let function = Function::native("ascii", |arena, args| {
            let first = utf8::characters(args[0].bytes()).next().unwrap_or(&[0]);
            Ok(Datum::Int(utf8::valid(arena, first).chars().next().map_or(0, u32::from).into()))
        });
        Ok(function.total().apply(call.args_as(&[T::String])?, T::Int))
    }),
    Definition::scalar(&["chr", "char"], 1..=1, "expr", "The character whose code is `expr` modulo 256.", |call| {
        let function = Function::native("chr", |arena, args| {
            let character = (args[0].int() >= 0).then(|| char::from(args[0].int() as u8));
            Ok(Datum::Bytes(character.map_or("", |code| arena.alloc_str(code.encode_utf8(&mut [0; 4]))).as_bytes()))
        });
        Ok(function.total().apply(call.args_as(&[T::Long])?, T::String))
    }),
    Definition::scalar(
        &["translate"],
        3..=3,
        "input, from, to",
        "`input` with each character of `from` replaced by the one in its place in `to`, or dropped.",
        translate,
    ),
    Definition::scalar(
        &["mask"],
        1..=5,
        "str[, upperChar[, lowerChar[, digitChar[, otherChar]]]]",
        "`str` with X for capitals, x for small letters and n for digits. NULL leaves a kind as it is.",
        mask,
    ),
    Definition::scalar(&["soundex"], 1..=1, "str", "The Soundex code.", |call| {
        let function = Function::native("soundex", |arena, args| {
            Ok(soundex(args[0].bytes()).map_or(args[0], |code| Datum::Bytes(arena.alloc(code))))
        });
        Ok(function.total().apply(vec![call.exact_arg(0, &T::String)?], T::String))
    }),
    Definition::scalar(&["luhn_check"], 1..=1, "str", "Whether the digits pass Luhn's check.", |call| {
        let function = Function::native("luhn_check", |_, args| Ok(passes_luhn(args[0].bytes()).into()));
        Ok(function.total().apply(call.args_as(&[T::String])?, T::Boolean))
    }),
    Definition::scalar(&["sentences"], 1..=3, "str[, lang[, country]]", "The words of each sentence.", sentences),
];

/// What becomes of each character. `None` drops it.
struct Substitutions {
    /// `DROPPED` and `WIDE` aside, the ASCII character that an ASCII one becomes.
    ascii: [u8; 128],
    all: HashMap<char, Option<char>>,
}

impl Substitutions {
    const DROPPED: u8 = 0x80;
    const WIDE: u8 = 0x81;

    fn new(from: &[u8], to: &[u8]) -> Self {
        let (to, mut all) = (String::from_utf8_lossy(to), HashMap::default());
        let mut replacements = to.chars();
        for character in String::from_utf8_lossy(from).chars() {
            all.entry(character).or_insert(replacements.next());
        }
        let ascii = std::array::from_fn(|code| match all.get(&char::from(code as u8)) {
            None => code as u8,
            Some(None) => Self::DROPPED,
            Some(Some(replacement)) => {
                if replacement.is_ascii() {
                    *replacement as u8
                } else {
                    Self::WIDE
                }
            }
        });
        Self { ascii, all }
    }
}

fn translate(call: Call<'_>) -> Result<Expr> {
    let args = call.args_as(&[T::String])?;
    // One value holds both lists, after the length of the first.
    let pair = Function::native("pair", |arena, args| {
        Ok(joined(arena, [&args[0].bytes().len().to_le_bytes(), args[0].bytes(), args[1].bytes()]))
    });
    let lists = pair.total().apply(args[1..].to_vec(), T::Binary);
    let substitutions = Prepared::new(&lists, |lists| {
        let (length, lists) = lists.split_first_chunk().expect("a length");
        let (from, to) = lists.split_at(usize::from_le_bytes(*length));
        Ok(Substitutions::new(from, to))
    });
    let function = Function::native("translate", move |arena, args| {
        substitutions.with(args[1].bytes(), |Substitutions { ascii, all }| {
            let text = args[0].bytes();
            if utf8::is_ascii(text) {
                let mut out = Filler::new(arena, text.len());
                out.push_mapped(text, |byte| ascii[usize::from(byte & 0x7f)]);
                let out = out.finish();
                if utf8::is_ascii(out) {
                    return Ok(Datum::Bytes(out));
                }
                if !out.contains(&Substitutions::WIDE) {
                    let mut length = 0;
                    for at in 0..out.len() {
                        out[length] = out[at];
                        length += usize::from(out[at] != Substitutions::DROPPED);
                    }
                    return Ok(Datum::Bytes(&out[..length]));
                }
            }
            let replaced =
                utf8::valid(arena, text).chars().filter_map(|old| all.get(&old).copied().unwrap_or(Some(old)));
            Ok(Datum::Bytes(written_in(arena, |out| replaced.for_each(|new| utf8::push(out, new)))))
        })
    });
    Ok(function.total().apply(vec![args[0].clone(), lists], T::String))
}

/// 0 for a capital, 1 for a small letter, 2 for a digit and 3 for anything else, by Unicode's general category.
#[inline]
fn kind_of(character: char) -> usize {
    static KINDS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new([r"\p{Lu}", r"\p{Ll}", r"\p{Nd}"]).expect("valid"));
    match character {
        'A'..='Z' => 0,
        'a'..='z' => 1,
        '0'..='9' => 2,
        '\0'..='\x7f' => 3,
        _ => KINDS.matches(character.encode_utf8(&mut [0; 4])).iter().next().unwrap_or(3),
    }
}

fn mask(call: Call<'_>) -> Result<Expr> {
    let mut masks = [Some('X'), Some('x'), Some('n'), None];
    for index in 1..call.args.len() {
        let text = call.exact_arg(index, &T::String).and_then(|_| call.constant_text(index))?;
        let Ok(mask) = text.map(|text| text.parse()).transpose() else {
            bail!("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", "Argument {} of `mask` must be one character.", index + 1);
        };
        masks[index - 1] = mask;
    }
    let function = Function::native("mask", move |arena, args| {
        written(arena, |out| {
            utf8::valid(arena, args[0].bytes())
                .chars()
                .for_each(|old| utf8::push(out, masks[kind_of(old)].unwrap_or(old)));
            Ok(())
        })
    });
    Ok(function.detail(format_args!("{masks:?}")).total().apply(vec![call.exact_arg(0, &T::String)?], T::String))
}

/// `None` unless the text starts with an ASCII letter.
fn soundex(text: &[u8]) -> Option<[u8; 4]> {
    // Vowels separate equal digits, and H and W do not.
    let digit = |letter: &u8| match letter.to_ascii_uppercase() {
        capital @ b'A'..=b'Z' => b"0123012-02245501262301-202"[usize::from(capital - b'A')],
        _ => b'0',
    };
    let (first, rest) = text.split_first().filter(|(first, _)| first.is_ascii_alphabetic())?;
    let (mut code, mut length, mut last) = ([first.to_ascii_uppercase(), b'0', b'0', b'0'], 1, digit(first));
    for next in rest.iter().map(digit).filter(|next| *next != b'-') {
        if next != b'0' && next != last && length < code.len() {
            code[length] = next;
            length += 1;
        }
        last = next;
    }
    Some(code)
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = |(index, digit): (usize, &u8)| {
        let value = u64::from(digit - b'0') << (index % 2);
        value / 10 + value % 10
    };
    let is_number = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    is_number && digits.iter().rev().enumerate().map(weighted).sum::<u64>() % 10 == 0
}

/// The length of the word that starts `text`. As for Java, some marks join the letters or the digits around them.
fn word_length(text: &str) -> usize {
    let (mut characters, mut last) = (text.char_indices().peekable(), ' ');
    while let Some((at, current)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        let joins = "-_'\".\u{ad}\u{2027}".contains(current) && last.is_alphabetic() && next.is_alphabetic()
            || "'\",.".contains(current) && last.is_numeric() && next.is_numeric()
            || ('\u{300}'..='\u{36f}').contains(&current);
        if "%&¢‰".contains(current) && last.is_numeric() {
            return at + current.len_utf8();
        }
        if !current.is_alphanumeric() && !joins {
            return at;
        }
        last = current;
    }
    text.len()
}

/// Whether what lies between two words ends a sentence. A full stop does only before a blank and no small letter.
fn ends_sentence(gap: &str, next: &str) -> bool {
    let is_stopped = gap.split_once('.').is_some_and(|(_, after)| after.contains(char::is_whitespace));
    gap.contains(['!', '?', '。', '！', '？', '\u{2029}'])
        || is_stopped && !next.starts_with(|first: char| first.is_lowercase() || first.is_numeric())
}

fn sentences(call: Call<'_>) -> Result<Expr> {
    let sentence_type = T::array(T::String, false);
    let result = T::array(sentence_type.clone(), false);
    let function = Function::native("sentences", move |arena, args| {
        let (mut rest, mut words, mut sentences) = (utf8::valid(arena, args[0].bytes()), Datums::new(), Datums::new());
        while !rest.is_empty() {
            let (gap, next) = rest.split_at(rest.find(char::is_alphanumeric).unwrap_or(rest.len()));
            if !next.is_empty() && ends_sentence(gap, next) {
                sentences.push(array_of(arena, &T::String, std::mem::take(&mut words).iter().copied()));
            }
            let word;
            (word, rest) = next.split_at(word_length(next));
            // An amount is one token with its sign, and so starts with no letter or digit.
            let is_amount = gap.ends_with(['$', '#', '£', '€', '¥']) && word.starts_with(char::is_numeric);
            words.extend((!word.is_empty() && !is_amount).then_some(Datum::Bytes(word.as_bytes())));
            if rest.is_empty() {
                sentences.push(array_of(arena, &T::String, words.iter().copied()));
            }
        }
        Ok(array_of(arena, &sentence_type, sentences.iter().copied()))
    });
    Ok(function.total().apply(call.args_as(&[T::String])?[..1].to_vec(), result))
}
