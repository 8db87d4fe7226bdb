//! Arrays, maps and structs, assembled from the levels and values of their leaves.

use std::ops;
use std::sync::Arc;

use sinter_core::memory::{Arena, Budget, Buffer};
use sinter_core::nested::Level;
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Result, View, with_stack};

use super::convert::Conversion;
use super::footer::{Footer, RowGroup};
use super::leaf::{Leaf, disagreement};
use super::pages::Io;
use super::schema::{Node, Shape, find_field};
use super::{ParquetFiles, type_mismatch};
use crate::cells::view_cell;
use crate::source::damaged;

/// Rows are assembled in steps of about this many entries of a leaf, so that the work stays in the processor's cache.
const STEP_ENTRIES: u64 = 4096;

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
    leaves: Vec<Leaf>,
    /// The next row of the row group.
    row: u64,
    step_rows: usize,
    cells: Buffer,
    values: Arena,
}

impl NestedColumn {
    pub fn new(budget: &Budget) -> Result<Self> {
        let cells = Buffer::new(budget, BATCH_ROWS * size_of::<View>())?;
        Ok(Self { leaves: Vec::new(), row: 0, step_rows: 1, cells, values: Arena::new(budget) })
    }

    pub fn start(&mut self, io: &Io, assembly: &Assembly, group: &RowGroup) -> Result<()> {
        let entries = assembly.chunks().map(|chunk| group.chunks[chunk].values).fold(1, u64::max);
        self.step_rows = (STEP_ENTRIES.saturating_mul(group.rows) / entries).clamp(1, STEP_ENTRIES) as usize;
        (self.leaves, self.row) = (Vec::new(), 0);
        for BoundLeaf { chunk, conversion, data_type } in &assembly.leaves {
            self.leaves.push(Leaf::new(io, conversion, data_type, &group.chunks[*chunk])?);
        }
        Ok(())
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
        let wanted = wanted.map_or_else(|| (0..rows as u16).collect(), <[u16]>::to_vec);
        let mut rest = &wanted[..];
        while let Some(start) = rest.first().copied().map(usize::from) {
            let step;
            (step, rest) = rest.split_at(rest.partition_point(|row| usize::from(*row) < start + self.step_rows));
            let (skipped, count) = (first + start as u64 - self.row, usize::from(step[step.len() - 1]) + 1 - start);
            self.leaves.iter_mut().try_for_each(|leaf| leaf.load(io, skipped, count as u64))?;
            self.row += skipped + count as u64;
            let (cells, rows) = (self.cells.items_mut(), step.iter().map(|row| usize::from(*row) - start));
            let level = assembly.root.level(&self.leaves, 0)?;
            level.assemble(rows, &mut self.values, |row, view| cells[start + row] = view_cell(view))?;
        }
        Ok(self.cells.address())
    }
}

impl Part {
    /// The part's values in the loaded rows. Entries below the definition level `least` are of a list without any.
    fn level<'a>(&self, leaves: &'a [Leaf], least: u8) -> Result<Level<'a>> {
        let first = &leaves[self.leaves.start];
        if self.children.is_empty() {
            return Ok(first.values(&self.data_type, least));
        }
        let (nulls, offsets) = first.outline(self.repetition, least, self.definition);
        let entries = |child: usize| self.children[child].level(leaves, self.definition + 1);
        let level = with_stack(|| -> Result<_> {
            Ok(match &self.data_type {
                DataType::Struct(fields) => {
                    let members = fields.iter().zip(&self.children).map(|(field, child)| match child.leaves.len() {
                        0 => Ok(Level::of_values(&field.data_type, vec![true; nulls.len()], std::iter::empty())),
                        _ => child.level(leaves, least),
                    });
                    let members = members.collect::<Result<_>>()?;
                    Level::of_structs(nulls, members)
                }
                DataType::Map(..) => match entries(0)? {
                    keys if keys.has_null() => return Err(damaged("a map has a NULL key")),
                    keys => Level::of_maps(nulls, offsets, keys, entries(1)?),
                },
                _ => Level::of_arrays(nulls, offsets, entries(0)?),
            })
        });
        level?.ok_or_else(disagreement)
    }
}
