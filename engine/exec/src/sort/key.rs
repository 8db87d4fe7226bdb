//! A row's sort key, read a word at a time.

use sinter_core::{DataType, Format, View};
use sinter_functions::emit::Emitter;
use sinter_jit::Ptr;

use crate::rows::{CHUNK, CONTINUES, Field, Layout, Order, Piece, chunk_word};

pub(super) struct Key(Vec<Part>);

enum Part {
    Word(usize),
    Bytes(Field, Order),
}

/// Which word of the key: a part, and within a string a chunk.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    pub part: usize,
    chunk: usize,
}

impl Key {
    pub fn new<'a>(layout: &mut Layout, pieces: impl Iterator<Item = &'a Piece>) -> Self {
        let part = |piece: &Piece| match piece {
            Piece::Word(_) => Part::Word(layout.reserve(8)),
            Piece::Bytes(_, order) => Part::Bytes(layout.add(&Format::of_type(&DataType::Binary, true)), *order),
        };
        Self(pieces.map(part).collect())
    }

    /// Adds a last word, which the caller stores at the offset returned.
    pub fn add_word(&mut self, layout: &mut Layout) -> usize {
        self.0.push(Part::Word(layout.size));
        layout.reserve(8)
    }

    pub fn emit_store<'a>(&self, e: &mut Emitter, row: Ptr, pieces: impl Iterator<Item = &'a Piece>) {
        for pair in self.0.iter().zip(pieces) {
            match pair {
                (Part::Word(offset), Piece::Word(word)) => e.store_int(row, *offset, 8, *word),
                (Part::Bytes(field, _), Piece::Bytes(value, _)) => field.store(e, row, value),
                _ => unreachable!("every pipeline has the same kinds of piece"),
            }
        }
    }

    /// NULL unless the key starts with a string.
    ///
    /// # Safety
    /// `row` must have this key.
    pub unsafe fn first_text(&self, row: usize) -> View {
        let Some(Part::Bytes(field, _)) = self.0.first() else { return View::NULL };
        // SAFETY: the caller's word.
        unsafe { ((row + field.offset) as *const View).read_unaligned() }
    }

    /// # Safety
    /// `row` must have this key, and must reach `level`.
    #[inline]
    pub unsafe fn word(&self, row: usize, level: Level) -> u64 {
        // SAFETY: the caller's word. Stored strings last as long as the query.
        unsafe {
            match self.0.get(level.part) {
                None => 0,
                Some(Part::Word(offset)) => ((row + offset) as *const u64).read_unaligned() ^ 1 << 63,
                Some(Part::Bytes(field, order)) => {
                    let view = ((row + field.offset) as *const View).read_unaligned();
                    chunk_word(view.get(), CHUNK * level.chunk, *order)
                }
            }
        }
    }

    /// Where in a row the part after that of `level` lies, or else the last.
    pub fn offset(&self, level: Level) -> usize {
        match self.0.get(level.part + 1).or(self.0.last()) {
            Some(Part::Word(offset) | Part::Bytes(Field { offset, .. }, _)) => *offset,
            None => 0,
        }
    }

    /// What decides between rows that have `word` at `level`, if anything does.
    pub fn after(&self, level: Level, word: u64) -> Option<Level> {
        match self.0.get(level.part)? {
            Part::Bytes(_, order) if word as u8 == if order.descending { !CONTINUES } else { CONTINUES } => {
                Some(Level { chunk: level.chunk + 1, ..level })
            }
            _ => (level.part + 1 < self.0.len()).then_some(Level { part: level.part + 1, chunk: 0 }),
        }
    }
}
