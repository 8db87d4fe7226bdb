//! A file's schema, as Spark understands it.

use std::ops;
use std::sync::Arc;

use sinter_core::{DataType, Field, MAX_PRECISION, Result, Schema, bail, error};

use super::thrift::{Thrift, read_struct};

/// Keeps levels within a byte, and recursion shallow.
const DEEPEST: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    Fixed(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeUnit {
    Millis,
    Micros,
    Nanos,
}

/// A logical type, or the converted type that older writers give instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Annotation {
    #[default]
    None,
    Text,
    Bson,
    Map,
    List,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Date,
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    Integer {
        bits: u8,
        signed: bool,
    },
    Other(&'static str),
}

/// A column that is stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaf {
    pub physical: Physical,
    pub annotation: Annotation,
    pub unsigned: bool,
    /// The greatest definition level.
    pub definition: u8,
    /// The greatest repetition level.
    pub repetition: u8,
}

pub(super) struct FileSchema {
    pub fields: Vec<Node>,
    pub leaves: Vec<Leaf>,
}

pub(super) struct Node {
    pub name: Arc<str>,
    /// The definition level from which the value is not NULL.
    pub definition: u8,
    /// The repetition level of the innermost list around the value.
    pub repetition: u8,
    pub leaves: ops::Range<usize>,
    pub shape: Shape,
}

/// A list or map has entries from one definition level above its own, and they repeat one level above its own.
pub(super) enum Shape {
    Leaf,
    Struct(Vec<Node>),
    List(Box<Node>),
    Map(Box<Node>, Box<Node>),
    /// A group that Spark does not read, and what it is.
    Illegal(&'static str),
}

/// An entry of the footer's schema, which lists the tree depth first.
#[derive(Default)]
pub(super) struct Element<'a> {
    name: &'a [u8],
    physical: Option<Physical>,
    optional: bool,
    repeated: bool,
    children: usize,
    annotation: Annotation,
}

impl<'a> Element<'a> {
    pub fn read(thrift: &mut Thrift<'a>) -> Option<Self> {
        let mut element = Element::default();
        let (mut physical, mut converted, mut logical) = (None, None, None);
        let (mut len, mut repetition, mut precision, mut scale) = (0i32, 0, 0, 0);
        read_struct!(thrift, {
            1 => physical = Some(thrift.int::<usize>()?),
            2 => len = thrift.int()?,
            3 => repetition = thrift.int()?,
            4 => element.name = thrift.binary()?,
            5 => element.children = thrift.int()?,
            6 => converted = Some(thrift.int()?),
            7 => scale = thrift.int()?,
            8 => precision = thrift.int()?,
            10 => logical = Annotation::read_logical(thrift)?,
        });
        if let Some(physical) = physical.filter(|_| element.children == 0) {
            use Physical::*;
            let types = [Boolean, Int32, Int64, Int96, Float, Double, Bytes, Fixed(len.max(0) as usize)];
            element.physical = Some(*types.get(physical).filter(|physical| **physical != Fixed(0))?);
        }
        (element.optional, element.repeated) = (repetition == 1, repetition == 2);
        element.annotation =
            logical.or(converted.map(|id| Annotation::converted(id, precision, scale))).unwrap_or_default();
        Some(element)
    }
}

impl Annotation {
    /// `Some(None)` for a type newer than this reader, which is then read as what it is stored as.
    fn read_logical(thrift: &mut Thrift<'_>) -> Option<Option<Self>> {
        let mut annotation = None;
        thrift.fields(|thrift, id| {
            annotation = match id {
                5 => {
                    let (mut precision, mut scale) = (0, 0);
                    read_struct!(thrift, { 1 => scale = thrift.int()?, 2 => precision = thrift.int()? });
                    Some(Self::Decimal { precision, scale })
                }
                8 => {
                    let (mut unit, mut utc) = (None, true);
                    read_struct!(thrift, {
                        1 => utc = thrift.bool()?,
                        2 => thrift.fields(|thrift, id| {
                            unit = [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos].get((id as usize).wrapping_sub(1)).copied();
                            thrift.skip()
                        })?,
                    });
                    Some(Self::Timestamp { unit: unit?, utc })
                }
                10 => {
                    let (mut bits, mut signed) = (0, true);
                    read_struct!(thrift, { 1 => bits = thrift.int()?, 2 => signed = thrift.bool()? });
                    Some(Self::Integer { bits, signed })
                }
                _ => thrift.skip().map(|()| Self::without_parameters(id))?,
            };
            Some(())
        })?;
        Some(annotation)
    }

    fn without_parameters(id: i64) -> Option<Self> {
        Some(match id {
            1 | 4 | 12 => Self::Text,
            2 => Self::Map,
            3 => Self::List,
            6 => Self::Date,
            7 => Self::Other("TIME"),
            13 => Self::Bson,
            14 => Self::Other("UUID"),
            15 => Self::Other("FLOAT16"),
            16 => Self::Other("VARIANT"),
            17 => Self::Other("GEOMETRY"),
            18 => Self::Other("GEOGRAPHY"),
            _ => return None,
        })
    }

    fn converted(id: u8, precision: i32, scale: i32) -> Self {
        match id {
            0 | 4 | 19 => Self::Text,
            1 | 2 => Self::Map,
            3 => Self::List,
            5 => Self::Decimal { precision, scale },
            6 => Self::Date,
            7 | 8 => Self::Other("TIME"),
            9 => Self::Timestamp { unit: TimeUnit::Millis, utc: true },
            10 => Self::Timestamp { unit: TimeUnit::Micros, utc: true },
            11..=14 => Self::Integer { bits: 8 << (id - 11), signed: false },
            15..=18 => Self::Integer { bits: 8 << (id - 15), signed: true },
            20 => Self::Bson,
            21 => Self::Other("INTERVAL"),
            _ => Self::None,
        }
    }
}

impl Leaf {
    pub fn is_decimal(&self) -> bool {
        matches!(self.annotation, Annotation::Decimal { .. })
    }

    pub fn data_type(&self) -> Result<DataType> {
        use {Annotation as A, Physical as P};
        Ok(match (self.physical, self.annotation) {
            (P::Boolean, _) => DataType::Boolean,
            (P::Float, _) => DataType::Float,
            (P::Double, _) => DataType::Double,
            (P::Int96, _) | (P::Int64, A::Timestamp { utc: true, .. }) => DataType::Timestamp,
            (P::Int64, A::Timestamp { .. }) => DataType::TimestampNtz,
            (P::Int32, A::Date) => DataType::Date,
            (P::Int32, A::Integer { bits: 8, signed: true }) => DataType::Byte,
            (P::Int32, A::Integer { bits: 16, signed: true } | A::Integer { bits: 8, .. }) => DataType::Short,
            (P::Int32, A::None | A::Integer { bits: 32, signed: true } | A::Integer { bits: 16, .. }) => DataType::Int,
            (P::Int32, A::Integer { bits: 32, .. }) | (P::Int64, A::None | A::Integer { signed: true, .. }) => {
                DataType::Long
            }
            (P::Int64, A::Integer { .. }) => DataType::Decimal(20, 0),
            (_, A::Decimal { precision, .. }) if precision > MAX_PRECISION.into() => {
                bail!(
                    "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                    "Decimal precision {precision} exceeds max precision 38."
                )
            }
            (_, A::Decimal { precision: precision @ 1.., scale }) if (0..=precision).contains(&scale) => {
                DataType::Decimal(precision as u8, scale as u8)
            }
            (P::Bytes, A::Text) => DataType::String,
            (P::Bytes | P::Fixed(_), A::None | A::Bson) => DataType::Binary,
            (physical, A::Other(name)) => bail!("PARQUET_TYPE_ILLEGAL", "Illegal Parquet type: {physical:?} ({name})."),
            (physical, other) => bail!("PARQUET_TYPE_ILLEGAL", "Illegal Parquet type: {physical:?} ({other:?})."),
        })
    }
}

impl FileSchema {
    pub fn new(elements: &[Element<'_>]) -> Option<Self> {
        let (root, rest) = elements.split_first()?;
        let mut tree = TreeBuilder { rest, leaves: Vec::new(), depth: 0 };
        let fields = tree.fields(root.children, 0, 0)?;
        tree.rest.is_empty().then_some(Self { fields, leaves: tree.leaves })
    }

    /// Every field is nullable, as Spark has it for files.
    pub fn to_spark(&self, fields: &[Node]) -> Result<Schema> {
        fields.iter().map(|node| Ok(Field::new(node.name.clone(), self.data_type(node)?, true))).collect()
    }

    pub fn data_type(&self, node: &Node) -> Result<DataType> {
        Ok(match &node.shape {
            Shape::Leaf => self.leaves[node.leaves.start]
                .data_type()
                .map_err(|cause| error!(cause.condition(), "Column `{}`: {}", node.name, cause.message()))?,
            Shape::Struct(fields) => DataType::Struct(self.to_spark(fields)?),
            Shape::List(element) => DataType::array(self.data_type(element)?, true),
            Shape::Map(key, value) => DataType::map(self.data_type(key)?, self.data_type(value)?, true),
            Shape::Illegal(what) => {
                bail!("PARQUET_TYPE_ILLEGAL", "Column `{}`: Illegal Parquet type: {what}.", node.name)
            }
        })
    }
}

struct TreeBuilder<'a> {
    rest: &'a [Element<'a>],
    leaves: Vec<Leaf>,
    depth: usize,
}

impl<'a> TreeBuilder<'a> {
    fn next(&mut self) -> Option<&'a Element<'a>> {
        self.rest.split_off_first()
    }

    fn fields(&mut self, count: usize, definition: u8, repetition: u8) -> Option<Vec<Node>> {
        (0..count).map(|_| self.field(definition, repetition)).collect()
    }

    /// The next field of a group that has the given levels. A bare repeated field is a list that is never NULL.
    fn field(&mut self, definition: u8, repetition: u8) -> Option<Node> {
        let element = self.next()?;
        if !element.repeated {
            return self.value(element, definition + u8::from(element.optional), repetition);
        }
        let item = self.value(element, definition + 1, repetition + 1)?;
        let (name, leaves) = (item.name.clone(), item.leaves.clone());
        Some(Node { name, definition, repetition, leaves, shape: Shape::List(Box::new(item)) })
    }

    /// One occurrence of `element`.
    fn value(&mut self, element: &Element<'_>, definition: u8, repetition: u8) -> Option<Node> {
        self.depth += 1;
        (self.depth <= DEEPEST).then_some(())?;
        let first_leaf = self.leaves.len();
        let shape = sinter_core::with_stack(|| self.shape(element, definition, repetition))?;
        self.depth -= 1;
        let name = String::from_utf8_lossy(element.name).into();
        Some(Node { name, definition, repetition, leaves: first_leaf..self.leaves.len(), shape })
    }

    fn shape(&mut self, element: &Element<'_>, definition: u8, repetition: u8) -> Option<Shape> {
        let annotation = element.annotation;
        if let Some(physical) = element.physical {
            let unsigned = matches!(annotation, Annotation::Integer { signed: false, .. });
            self.leaves.push(Leaf { physical, annotation, unsigned, definition, repetition });
            return Some(Shape::Leaf);
        }
        let repeated = self.rest.first().filter(|child| element.children == 1 && child.repeated);
        Some(match (annotation, repeated) {
            (Annotation::List, Some(entry)) => {
                self.next();
                // Older writers leave out the group around the element, and mark that by these names.
                let is_element =
                    entry.children != 1 || entry.name == b"array" || entry.name == [element.name, b"_tuple"].concat();
                Shape::List(Box::new(match is_element {
                    true => self.value(entry, definition + 1, repetition + 1)?,
                    false => self.field(definition + 1, repetition + 1)?,
                }))
            }
            (Annotation::Map, Some(entry)) if entry.children == 2 => {
                self.next();
                let mut part = || self.field(definition + 1, repetition + 1).map(Box::new);
                Shape::Map(part()?, part()?)
            }
            _ => {
                let fields = self.fields(element.children, definition, repetition)?;
                match annotation {
                    Annotation::List => Shape::Illegal("a LIST without one repeated field"),
                    Annotation::Map => Shape::Illegal("a MAP without repeated keys and values"),
                    Annotation::Other(name) => Shape::Illegal(name),
                    _ if fields.is_empty() => Shape::Illegal("a group without fields"),
                    _ => Shape::Struct(fields),
                }
            }
        })
    }
}

/// The field that a requested name refers to, if the file has it.
pub(super) fn find_field<'a>(fields: &'a [Node], name: &str, case_sensitive: bool) -> Result<Option<&'a Node>> {
    let mut matches = fields.iter().filter(|node| crate::source::same_name(&node.name, name, case_sensitive));
    match (matches.next(), matches.next()) {
        (Some(a), Some(b)) => {
            bail!("FAILED_READ_FILE.NO_HINT", "Both `{}` and `{}` match the column `{name}`.", a.name, b.name)
        }
        (found, _) => Ok(found),
    }
}
