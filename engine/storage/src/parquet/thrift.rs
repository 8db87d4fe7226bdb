//! Thrift's compact protocol, in which footers and page headers are written. `None` means malformed or cut short.

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const INTEGERS: std::ops::RangeInclusive<u8> = 4..=6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const STRUCT: u8 = 12;
const UUID: u8 = 13;
const DEEPEST: usize = 32;

/// Reads the unsigned LEB128 at `at`, and moves past it.
#[inline]
pub(super) fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline]
pub(super) fn zigzag(bytes: &[u8], at: &mut usize) -> Option<i64> {
    varint(bytes, at).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

/// A cursor that stands before a value. Each method consumes that value.
pub(super) struct Thrift<'a> {
    bytes: &'a [u8],
    at: usize,
    kind: u8,
    depth: usize,
}

impl<'a> Thrift<'a> {
    /// `bytes` start with a struct.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, kind: STRUCT, depth: 0 }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..len)?;
        self.at += len;
        Some(taken)
    }

    pub fn bool(&mut self) -> Option<bool> {
        matches!(self.kind, TRUE | FALSE).then_some(self.kind == TRUE)
    }

    /// Refuses a number that `T` does not hold, such as a negative size.
    #[inline]
    pub fn int<T: TryFrom<i64>>(&mut self) -> Option<T> {
        let value = match self.kind {
            BYTE => (self.take(1)?[0] as i8).into(),
            kind if INTEGERS.contains(&kind) => zigzag(self.bytes, &mut self.at)?,
            _ => return None,
        };
        value.try_into().ok()
    }

    pub fn binary(&mut self) -> Option<&'a [u8]> {
        let len = varint(self.bytes, &mut self.at).filter(|_| self.kind == BINARY)?;
        self.take(len as usize)
    }

    /// Calls `field` with each field's number.
    #[inline]
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, i64) -> Option<()>) -> Option<()> {
        (self.kind == STRUCT).then_some(())?;
        let mut id = 0i64;
        loop {
            let header = self.take(1)?[0];
            if header == 0 {
                return Some(());
            }
            id = if header < 16 { zigzag(self.bytes, &mut self.at)? } else { id.checked_add((header >> 4).into())? };
            self.kind = header & 15;
            field(self, id)?;
        }
    }

    #[inline]
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        matches!(self.kind, LIST | SET).then_some(())?;
        let header = self.take(1)?[0];
        let len = if header >> 4 == 15 { varint(self.bytes, &mut self.at)? } else { (header >> 4).into() };
        (0..len).try_for_each(|_| item(self.element(header & 15)))
    }

    /// In a collection a boolean takes a byte of its own.
    fn element(&mut self, kind: u8) -> &mut Self {
        self.kind = if matches!(kind, TRUE | FALSE) { BYTE } else { kind };
        self
    }

    pub fn skip(&mut self) -> Option<()> {
        self.depth += 1;
        match self.kind {
            _ if self.depth > DEEPEST => return None,
            TRUE | FALSE => {}
            DOUBLE => _ = self.take(8)?,
            UUID => _ = self.take(16)?,
            BINARY => _ = self.binary()?,
            LIST | SET => self.list(Self::skip)?,
            STRUCT => self.fields(|thrift, _| thrift.skip())?,
            MAP => {
                let len = varint(self.bytes, &mut self.at)?;
                let kinds = if len > 0 { self.take(1)?[0] } else { 0 };
                (0..len)
                    .try_for_each(|_| self.element(kinds >> 4).skip().and_then(|()| self.element(kinds & 15).skip()))?
            }
            _ => _ = self.int::<i64>()?,
        }
        self.depth -= 1;
        Some(())
    }
}

/// Reads a struct: each listed field by its statement, and skips the others.
macro_rules! read_struct {
    ($thrift:ident, { $($id:pat => $read:expr),+ $(,)? }) => {
        $thrift.fields(|$thrift, id| {
            match id {
                $($id => $read,)+
                _ => $thrift.skip()?,
            }
            Some(())
        })?
    };
}
pub(super) use read_struct;
