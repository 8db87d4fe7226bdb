//! What is kept of a file's footer between queries.

use sinter_core::{Error, Range, Result, error};

use super::calendar::Calendars;
use super::convert::big_endian;
use super::header::Encoding;
use super::schema::{Element, FileSchema, Leaf, Physical};
use super::spark_schema::{SPARK_SCHEMA_KEY, is_needed};
use super::thrift::{Thrift, read_struct};
use crate::source::{DataFile, OpenFile};

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length, then the magic.
const TRAILER: u64 = 8;

pub(super) struct Footer {
    pub schema: FileSchema,
    /// Only those with rows.
    pub groups: Vec<RowGroup>,
    pub calendars: Calendars,
    /// Only if it is needed.
    pub spark_schema: Option<Box<[u8]>>,
}

pub(super) struct RowGroup {
    pub rows: u64,
    /// One for each leaf of the schema.
    pub chunks: Vec<Chunk>,
}

/// One leaf column of one row group.
#[derive(Clone, Default)]
pub(super) struct Chunk {
    pub start: u64,
    pub len: u64,
    pub decompressed_len: u64,
    pub codec: u8,
    /// With NULLs and empty lists.
    pub values: u64,
    pub nulls: Option<u64>,
    pub extremes: Extremes,
    /// The stored size of the dictionary page, or zero if the footer tells of none.
    pub dictionary_len: u64,
    /// Whether the footer says that every data page refers to the dictionary.
    pub all_coded: bool,
}

/// The least and greatest values as they are stored, before any conversion.
#[derive(Clone, Copy, Default)]
pub(super) enum Extremes {
    #[default]
    Unknown,
    Exact(Range),
    /// Only for estimates, since writers leave NaN out.
    Float(f64, f64),
}

impl Footer {
    pub fn read(file: &DataFile) -> Result<Self> {
        let not_parquet = |reason: &str| {
            error!("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", "It is not a Parquet file, or it is damaged: {reason}.")
        };
        let read = |open: OpenFile| {
            let Some(end) = file.len.checked_sub(TRAILER) else { return Err(not_parquet("it is too short")) };
            let mut trailer = [0; TRAILER as usize];
            open.read_at(end, &mut trailer)?;
            match &trailer[4..] {
                MAGIC => {}
                ENCRYPTED_MAGIC => return Err(Error::unsupported("encrypted Parquet files")),
                _ => return Err(not_parquet("it does not end in `PAR1`")),
            }
            let len = bytemuck::pod_read_unaligned::<u32>(&trailer[..4]);
            let start = end.checked_sub(len.into()).ok_or_else(|| not_parquet("its footer is longer than the file"))?;
            let mut bytes = vec![0; len as usize];
            open.read_at(start, &mut bytes)?;
            let footer = Self::parse(&mut Thrift::new(&bytes)).ok_or_else(|| not_parquet("its footer is malformed"))?;
            footer.is_consistent(start).then_some(footer).ok_or_else(|| not_parquet("its footer contradicts itself"))
        };
        file.open().and_then(read).map_err(|error| file.blame(error))
    }

    fn parse(thrift: &mut Thrift<'_>) -> Option<Self> {
        let (mut schema, mut groups, mut properties) = (None, Vec::new(), Vec::new());
        read_struct!(thrift, {
            2 => {
                let mut elements = Vec::new();
                thrift.list(|thrift| Element::read(thrift).map(|element| elements.push(element)))?;
                schema = Some(FileSchema::new(&elements)?);
            },
            4 => {
                let leaves = &schema.as_ref()?.leaves;
                thrift.list(|thrift| RowGroup::read(thrift, leaves).map(|group| groups.push(group)))?
            },
            5 => thrift.list(|thrift| {
                let (mut key, mut value): (&[u8], &[u8]) = (b"", b"");
                read_struct!(thrift, { 1 => key = thrift.binary()?, 2 => value = thrift.binary()? });
                properties.push((key, value));
                Some(())
            })?,
        });
        groups.retain(|group| group.rows > 0);
        let property = |name: &str| properties.iter().find(|(key, _)| *key == name.as_bytes()).map(|(_, value)| *value);
        let spark_schema = property(SPARK_SCHEMA_KEY).filter(|json| is_needed(json)).map(Box::from);
        Some(Self { schema: schema?, groups, spark_schema, calendars: Calendars::new(property) })
    }

    fn is_consistent(&self, data_end: u64) -> bool {
        const MOST_ROWS: u64 = 1 << 40;
        self.groups.iter().all(|group| {
            let fits = |(chunk, leaf): (&Chunk, &Leaf)| {
                let counts_agree =
                    if leaf.repetition == 0 { chunk.values == group.rows } else { chunk.values >= group.rows };
                counts_agree && chunk.start + chunk.len <= data_end
            };
            let leaves = &self.schema.leaves;
            group.rows <= MOST_ROWS && group.chunks.len() == leaves.len() && group.chunks.iter().zip(leaves).all(fits)
        })
    }
}

impl RowGroup {
    fn read(thrift: &mut Thrift<'_>, leaves: &[Leaf]) -> Option<Self> {
        let (mut rows, mut chunks) = (None, Vec::with_capacity(leaves.len()));
        read_struct!(thrift, {
            1 => thrift.list(|thrift| {
                let mut chunk = None;
                read_struct!(thrift, { 3 => chunk = Some(Chunk::read(thrift, leaves.get(chunks.len())?)?) });
                chunks.push(chunk?);
                Some(())
            })?,
            3 => rows = Some(thrift.int()?),
        });
        Some(Self { rows: rows?, chunks })
    }
}

impl Chunk {
    fn read(thrift: &mut Thrift<'_>, leaf: &Leaf) -> Option<Self> {
        const DATA_PAGES: [i32; 2] = [0, 3];
        let mut chunk = Chunk::default();
        let (mut dictionary_start, mut listed_coded, mut counted_coded) = (0, true, None);
        read_struct!(thrift, {
            2 => thrift.list(|thrift| {
                listed_coded &= matches!(Encoding::new(thrift.int()?), Encoding::Dictionary | Encoding::Hybrid | Encoding::BitPacked);
                Some(())
            })?,
            4 => chunk.codec = thrift.int()?,
            5 => chunk.values = thrift.int()?,
            6 => chunk.decompressed_len = thrift.int::<i64>()?.max(0) as u64,
            7 => chunk.len = thrift.int()?,
            9 => chunk.start = thrift.int()?,
            11 => dictionary_start = thrift.int::<i64>()?.max(0) as u64,
            12 => chunk.read_statistics(thrift, leaf)?,
            13 => thrift.list(|thrift| {
                let (mut page, mut encoding) = (0, 0);
                read_struct!(thrift, { 1 => page = thrift.int()?, 2 => encoding = thrift.int()? });
                *counted_coded.get_or_insert(true) &= !DATA_PAGES.contains(&page) || Encoding::new(encoding) == Encoding::Dictionary;
                Some(())
            })?,
        });
        if (1..chunk.start).contains(&dictionary_start) {
            (chunk.start, chunk.dictionary_len) = (dictionary_start, chunk.start - dictionary_start);
            chunk.all_coded = counted_coded.unwrap_or(listed_coded);
        }
        Some(chunk)
    }

    fn read_statistics(&mut self, thrift: &mut Thrift<'_>, leaf: &Leaf) -> Option<()> {
        let (mut old, mut new) = ([None; 2], [None; 2]);
        read_struct!(thrift, {
            1 => old[1] = Some(thrift.binary()?),
            2 => old[0] = Some(thrift.binary()?),
            3 => self.nulls = thrift.int::<i64>()?.try_into().ok(),
            5 => new[1] = Some(thrift.binary()?),
            6 => new[0] = Some(thrift.binary()?),
        });
        // The older pair of fields was ordered as signed numbers or signed bytes, whatever the type.
        let old_holds = !leaf.unsigned && !matches!(leaf.physical, Physical::Bytes | Physical::Fixed(_));
        if let [Some(min), Some(max)] = if new[0].is_none() && old_holds { old } else { new } {
            self.extremes = Extremes::new(min, max, leaf).unwrap_or_default();
        }
        Some(())
    }

    pub fn is_all_null(&self) -> bool {
        self.nulls == Some(self.values)
    }
}

impl Extremes {
    fn new(min: &[u8], max: &[u8], leaf: &Leaf) -> Option<Self> {
        let exact = |bytes: &[u8]| -> Option<i128> {
            Some(match (leaf.physical, leaf.unsigned) {
                (Physical::Int32, false) => i32::from_le_bytes(bytes.try_into().ok()?).into(),
                (Physical::Int32, true) => u32::from_le_bytes(bytes.try_into().ok()?).into(),
                (Physical::Int64, false) => i64::from_le_bytes(bytes.try_into().ok()?).into(),
                (Physical::Int64, true) => u64::from_le_bytes(bytes.try_into().ok()?).into(),
                (Physical::Fixed(len), _) if leaf.is_decimal() && len == bytes.len() => big_endian(bytes)?,
                _ => return None,
            })
        };
        let float = |bytes: &[u8]| match leaf.physical {
            Physical::Float => Some(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            _ => Some(f64::from_le_bytes(bytes.try_into().ok()?)),
        };
        if matches!(leaf.physical, Physical::Float | Physical::Double) {
            let (min, max) = (float(min)?, float(max)?);
            return (min <= max).then_some(Self::Float(min, max));
        }
        Some(Range::new(exact(min)?, exact(max)?)).filter(|range| !range.is_empty()).map(Self::Exact)
    }
}
