//! Page headers.

use super::thrift::{Thrift, read_struct};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Plain,
    Dictionary,
    /// Runs and bit-packed groups, which the format calls RLE.
    Hybrid,
    BitPacked,
    DeltaIntegers,
    DeltaLengths,
    DeltaPrefixes,
    ByteStreamSplit,
    Unknown(i32),
}

impl Encoding {
    pub fn new(id: i32) -> Self {
        match id {
            0 => Self::Plain,
            2 | 8 => Self::Dictionary,
            3 => Self::Hybrid,
            4 => Self::BitPacked,
            5 => Self::DeltaIntegers,
            6 => Self::DeltaLengths,
            7 => Self::DeltaPrefixes,
            9 => Self::ByteStreamSplit,
            _ => Self::Unknown(id),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) enum PageKind {
    #[default]
    Other,
    Dictionary,
    /// The repetition and definition levels are compressed with the values, each after its length.
    Data {
        level_encodings: [Encoding; 2],
    },
    /// The levels are not compressed.
    DataV2 {
        level_lens: [usize; 2],
        compressed: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    pub kind: PageKind,
    pub encoding: Encoding,
    /// With NULLs and empty lists.
    pub values: usize,
    /// Where the page's body starts in the file.
    pub start: u64,
    pub stored_len: usize,
    pub len: usize,
}

impl Header {
    /// Reads the header at the start of `bytes`, which lie at `offset` in their file.
    pub fn read(bytes: &[u8], offset: u64) -> Option<Self> {
        let size = |thrift: &mut Thrift<'_>| usize::try_from(thrift.int::<i32>()?).ok();
        let encoding = |thrift: &mut Thrift<'_>| thrift.int().map(Encoding::new);
        let (mut header, thrift) = (Self::default(), &mut Thrift::new(bytes));
        read_struct!(thrift, {
            2 => header.len = size(thrift)?,
            3 => header.stored_len = size(thrift)?,
            5 => {
                let mut level_encodings = [Encoding::Hybrid; 2];
                read_struct!(thrift, {
                    1 => header.values = size(thrift)?,
                    2 => header.encoding = encoding(thrift)?,
                    3 => level_encodings[1] = encoding(thrift)?,
                    4 => level_encodings[0] = encoding(thrift)?,
                });
                header.kind = PageKind::Data { level_encodings };
            },
            7 => {
                read_struct!(thrift, { 1 => header.values = size(thrift)? });
                header.kind = PageKind::Dictionary;
            },
            8 => {
                let (mut level_lens, mut compressed) = ([0; 2], true);
                read_struct!(thrift, {
                    1 => header.values = size(thrift)?,
                    4 => header.encoding = encoding(thrift)?,
                    5 => level_lens[1] = size(thrift)?,
                    6 => level_lens[0] = size(thrift)?,
                    7 => compressed = thrift.bool()?,
                });
                header.kind = PageKind::DataV2 { level_lens, compressed };
            },
        });
        header.start = offset + thrift.position() as u64;
        Some(header)
    }
}
