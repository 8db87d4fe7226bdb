//! Arrays, maps and structs, assembled row by row from the levels and values of their leaves.

use std::ops;
use std::sync::Arc;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::nested::{array_in, map_in, struct_in};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Datum, Format, Repr, Result, View, bail, with_stack};

use super::convert::Conversion;
use super::decoder::Decoder;
use super::footer::{Chunk, Footer, RowGroup};
use super::pages::Io;
use super::schema::{Node, Shape, find_field};
use super::{ParquetFiles, type_mismatch};
use crate::cells::view_cell;
use crate::source::damaged;

/// A leaf's entries are decoded this many at a time.
const ENTRIES: usize = 1024;
const LARGEST_VALUE: usize = 1 << 30;

/// How one file's leaves make up the values of a nested column.
pub(super) struct Assembly {
    root: Part,
    leaves: Vec<BoundLeaf>,
}

struct BoundLeaf {
    chunk: usize,
    conversion: Arc<Conversion>,
    data_type: DataType,
}

struct Part {
    data_type: DataType,
    definition: u8,
    repetition: u8,
    /// Among the assembly's. Empty if the file lacks the field.
    leaves: ops::Range<usize>,
    /// A struct none of whose fields is stored has one child more, whose levels tell whether the struct is NULL.
    children: Vec<Part>,
}

impl Assembly {
    pub fn new(files: &ParquetFiles, footer: &Footer, node: &Node, data_type: &DataType) -> Result<Self> {
        let mut binder = Binder { files, footer, leaves: Vec::new() };
        Ok(Self { root: binder.bind(node, data_type)?, leaves: binder.leaves })
    }

    /// Which of a row group's chunks it reads.
    pub fn chunks(&self) -> impl Iterator<Item = usize> {
        self.leaves.iter().map(|leaf| leaf.chunk)
    }
}

struct Binder<'a> {
    files: &'a ParquetFiles,
    footer: &'a Footer,
    leaves: Vec<BoundLeaf>,
}

impl Binder<'_> {
    fn bind(&mut self, node: &Node, data_type: &DataType) -> Result<Part> {
        let first = self.leaves.len();
        let children = with_stack(|| self.bind_children(node, data_type))?;
        let Node { definition, repetition, .. } = *node;
        Ok(Part { data_type: data_type.clone(), definition, repetition, leaves: first..self.leaves.len(), children })
    }

    fn bind_children(&mut self, node: &Node, data_type: &DataType) -> Result<Vec<Part>> {
        Ok(match (&node.shape, data_type) {
            (Shape::List(item), DataType::Array(element, _)) => vec![self.bind(item, element)?],
            (Shape::Map(key, value), DataType::Map(key_type, value_type, _)) => {
                vec![self.bind(key, key_type)?, self.bind(value, value_type)?]
            }
            (Shape::Struct(stored), DataType::Struct(fields)) => {
                let mut children = Vec::with_capacity(fields.len());
                for field in fields.iter() {
                    children.push(match find_field(stored, &field.name, self.files.case_sensitive)? {
                        Some(node) if field.data_type != DataType::Null => self.bind(node, &field.data_type)?,
                        _ => Part {
                            data_type: DataType::Null,
                            definition: 0,
                            repetition: 0,
                            leaves: 0..0,
                            children: Vec::new(),
                        },
                    });
                }
                if children.iter().all(|child| child.leaves.is_empty()) {
                    children.push(self.bind(&stored[0], &self.footer.schema.data_type(&stored[0])?)?);
                }
                children
            }
            _ if data_type.is_nested() => return Err(type_mismatch(self.footer, node, data_type)),
            _ => {
                let conversion = self.files.conversion(self.footer, node, data_type)?;
                self.leaves.push(BoundLeaf { chunk: node.leaves.start, conversion, data_type: data_type.clone() });
                Vec::new()
            }
        })
    }
}

pub(super) struct NestedColumn {
    streams: Vec<Stream>,
    /// The next row of the row group.
    row: u64,
    cells: Buffer,
    values: Arena,
    parts: Bump,
}

impl NestedColumn {
    pub fn new(budget: &Budget) -> Result<Self> {
        let cells = Buffer::new(budget, BATCH_ROWS * size_of::<View>())?;
        Ok(Self { streams: Vec::new(), row: 0, cells, values: Arena::new(budget), parts: Bump::new() })
    }

    pub fn start(&mut self, io: &Io, assembly: &Assembly, group: &RowGroup) -> Result<()> {
        self.streams.clear();
        self.row = 0;
        assembly.leaves.iter().try_for_each(|leaf| {
            Stream::new(io, leaf, &group.chunks[leaf.chunk]).map(|stream| self.streams.push(stream))
        })
    }

    /// The cells of `rows` rows from `first` on, which must follow those read before.
    pub fn read(
        &mut self,
        io: &mut Io,
        assembly: &Assembly,
        first: u64,
        rows: usize,
        wanted: Option<&[u16]>,
    ) -> Result<*const u8> {
        self.values.clear();
        let largest = LARGEST_VALUE.min(io.budget.limit());
        for index in 0..wanted.map_or(rows, <[u16]>::len) {
            let row = wanted.map_or(index, |wanted| wanted[index].into());
            let skipped = first + row as u64 - self.row;
            self.streams.iter_mut().try_for_each(|stream| stream.skip_rows(io, skipped))?;
            self.parts.reset();
            let value =
                Assembler { streams: &mut self.streams, io, parts: &self.parts, largest }.read(&assembly.root)?;
            let view = if value.is_null() { View::NULL } else { self.values.copy(value.bytes())? };
            self.cells.items_mut()[row] = view_cell(view);
            self.row += skipped + 1;
        }
        Ok(self.cells.address())
    }
}

struct Assembler<'a, 'p> {
    streams: &'a mut [Stream],
    io: &'a mut Io,
    parts: &'p Bump,
    largest: usize,
}

impl<'p> Assembler<'_, 'p> {
    fn read(&mut self, part: &Part) -> Result<Datum<'p>> {
        if part.leaves.is_empty() {
            return Ok(Datum::Null);
        }
        let first = &mut self.streams[part.leaves.start];
        if part.children.is_empty() {
            return first.take(self.io, self.parts);
        }
        let definition = first.peek(self.io)?.ok_or_else(too_few)?.definition;
        if definition < part.definition {
            self.pass(part)?;
            return Ok(Datum::Null);
        }
        let (parts, mut items) = (self.parts, ArenaVec::new_in(self.parts));
        with_stack(|| match part.data_type {
            DataType::Struct(_) => self.read_children(part, &mut items),
            _ if definition == part.definition => self.pass(part),
            _ => loop {
                self.read_children(part, &mut items)?;
                if self.streams[part.leaves.start].peek(self.io)?.is_none_or(|next| next.repetition <= part.repetition)
                {
                    return Ok(());
                }
            },
        })?;
        let items = items.iter().copied();
        Ok(Datum::Bytes(match &part.data_type {
            DataType::Struct(fields) => struct_in(parts, fields, parts.alloc_slice_fill_iter(items.take(fields.len()))),
            DataType::Map(..) if items.clone().step_by(2).any(Datum::is_null) => {
                return Err(damaged("a map has a NULL key"));
            }
            DataType::Map(key, value, _) => {
                map_in(parts, key, items.clone().step_by(2), value, items.skip(1).step_by(2))
            }
            _ => array_in(parts, &part.children[0].data_type, items),
        }))
    }

    fn read_children(&mut self, part: &Part, items: &mut ArenaVec<'p, Datum<'p>>) -> Result<()> {
        if self.parts.allocated_bytes() > self.largest {
            bail!("EXCEED_LIMIT_LENGTH", "One row's nested value needs more than {} bytes.", self.largest);
        }
        part.children.iter().try_for_each(|child| self.read(child).map(|item| items.push(item)))
    }

    /// A value that is NULL or empty has one entry in each leaf.
    fn pass(&mut self, part: &Part) -> Result<()> {
        self.streams[part.leaves.clone()].iter_mut().try_for_each(|stream| stream.advance(self.io).map(drop))
    }
}

fn too_few() -> sinter_core::Error {
    damaged("a column has fewer values than its row group needs")
}

#[derive(Clone, Copy)]
struct Levels {
    repetition: u8,
    definition: u8,
}

/// One leaf's entries in one row group.
struct Stream {
    decoder: Decoder,
    format: Format,
    width: usize,
    repr: Repr,
    greatest: Levels,
    /// Entries that are yet to be decoded, in the chunk and in the loaded page.
    chunk_left: u64,
    page_left: usize,
    levels: Vec<Levels>,
    cells: Buffer,
    next_entry: usize,
    next_cell: usize,
}

impl Stream {
    fn new(io: &Io, leaf: &BoundLeaf, chunk: &Chunk) -> Result<Self> {
        let (format, stored) = (Format::of_type(&leaf.data_type, false), leaf.conversion.leaf);
        let mut decoder = Decoder::new(leaf.conversion.clone(), format.clone());
        decoder.start(io, chunk, &leaf.conversion, &[])?;
        Ok(Self {
            decoder,
            width: format.cell().width,
            cells: Buffer::new(&io.budget, ENTRIES * format.cell().width)?,
            format,
            repr: leaf.data_type.repr(),
            greatest: Levels { repetition: stored.repetition, definition: stored.definition },
            chunk_left: chunk.values,
            page_left: 0,
            levels: Vec::new(),
            next_entry: 0,
            next_cell: 0,
        })
    }

    /// `None` at the end of the chunk.
    #[inline]
    fn peek(&mut self, io: &mut Io) -> Result<Option<Levels>> {
        if self.next_entry == self.levels.len() && self.chunk_left > 0 {
            self.refill(io)?;
        }
        Ok(self.levels.get(self.next_entry).copied())
    }

    /// Consumes an entry, and returns the position of its cell if it has one.
    #[inline]
    fn advance(&mut self, io: &mut Io) -> Result<Option<usize>> {
        let is_present = self.peek(io)?.ok_or_else(too_few)?.definition == self.greatest.definition;
        self.next_entry += 1;
        self.next_cell += usize::from(is_present);
        Ok(is_present.then(|| self.next_cell - 1))
    }

    #[inline]
    fn take<'p>(&mut self, io: &mut Io, parts: &'p Bump) -> Result<Datum<'p>> {
        let Some(cell) = self.advance(io)? else { return Ok(Datum::Null) };
        // SAFETY: the decoder keeps what the cells view until the next refill, and the bytes are copied at once.
        Ok(match unsafe { self.format.read(&self.cells[cell * self.width..], self.repr) } {
            Datum::Null => Datum::Null,
            Datum::Int(value) => Datum::Int(value),
            Datum::Decimal(value) => Datum::Decimal(value),
            Datum::Float(value) => Datum::Float(value),
            Datum::Bytes(bytes) => Datum::Bytes(parts.alloc_slice_copy(bytes)),
        })
    }

    /// Also checks that a row starts where it stops.
    fn skip_rows(&mut self, io: &mut Io, rows: u64) -> Result<()> {
        if self.peek(io)?.is_some_and(|next| next.repetition > 0) {
            return Err(damaged("the leaves of a nested column disagree"));
        }
        for _ in 0..rows {
            self.advance(io)?;
            while self.peek(io)?.is_some_and(|next| next.repetition > 0) {
                self.advance(io)?;
            }
        }
        Ok(())
    }

    fn refill(&mut self, io: &mut Io) -> Result<()> {
        self.decoder.release_views();
        if self.page_left == 0 {
            self.page_left = self.decoder.next_page(io)?;
            self.decoder.load_page(io)?;
        }
        let count = self.page_left.min(ENTRIES).min(self.chunk_left as usize);
        let (page, repetitions, definitions) = self.decoder.levels();
        let mut decoded = [[0; ENTRIES + 8]; 2];
        let kinds = [(repetitions, self.greatest.repetition), (definitions, self.greatest.definition)];
        for ((levels, greatest), decoded) in
            kinds.into_iter().zip(&mut decoded).filter(|((_, greatest), _)| *greatest > 0)
        {
            levels.read(page, count, decoded, io.simd)?;
            if decoded[..count].iter().any(|level| *level > greatest.into()) {
                return Err(damaged("a level is deeper than its column"));
            }
        }
        self.levels.clear();
        self.levels.extend(
            (0..count).map(|entry| Levels { repetition: decoded[0][entry] as u8, definition: decoded[1][entry] as u8 }),
        );
        let present = self.levels.iter().filter(|levels| levels.definition == self.greatest.definition).count();
        (self.next_entry, self.next_cell) = (0, 0);
        self.page_left -= count;
        self.chunk_left -= count as u64;
        self.decoder.read(present, None, &mut self.cells, io.simd)
    }
}
