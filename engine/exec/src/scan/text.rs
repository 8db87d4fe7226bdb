//! Tests of strings that lie end to end. For `LIKE`, one search through the whole batch finds the rows worth matching.

use memchr::memmem::Finder;
use sinter_core::table::{ColumnData, NULL_OFFSET_FLAG};
use sinter_functions::LikePattern;

use super::ends::EndTest;
use super::vector::retain;

/// A shorter needle is found too often.
const SHORTEST_NEEDLE: usize = 3;

pub(super) struct TextTest {
    matcher: Matcher,
    is_negated: bool,
}

enum Matcher {
    /// With something that every match contains.
    Pattern(LikePattern, Option<Box<Finder<'static>>>),
    End(EndTest),
}

struct Strings<'a> {
    offsets: &'a [u32],
    heap: *const u8,
}

impl Strings<'_> {
    fn start(&self, row: usize) -> usize {
        (self.offsets[row] & !NULL_OFFSET_FLAG) as usize
    }

    fn is_present(&self, row: usize) -> bool {
        self.offsets[row + 1] & NULL_OFFSET_FLAG == 0
    }

    /// The bytes of the rows from `first` up to `end`.
    fn bytes(&self, first: usize, end: usize) -> &[u8] {
        // SAFETY: whoever made this vouched for the offsets of the rows that are asked for.
        unsafe { std::slice::from_raw_parts(self.heap.add(self.start(first)), self.start(end) - self.start(first)) }
    }

    /// # Safety
    /// `data` must be `rows` rows laid out as offsets.
    unsafe fn new(data: ColumnData, rows: usize) -> Self {
        // SAFETY: the caller's word.
        Self { offsets: unsafe { std::slice::from_raw_parts(data.cells.cast(), rows + 1) }, heap: data.heap }
    }
}

impl TextTest {
    pub fn of_pattern(pattern: LikePattern, is_negated: bool) -> Self {
        let longest = pattern.segments().max_by_key(|segment| segment.len());
        let needle = longest.filter(|needle| needle.len() >= SHORTEST_NEEDLE);
        let needle = needle.map(|needle| Box::new(Finder::new(needle).into_owned()));
        Self { matcher: Matcher::Pattern(pattern, needle), is_negated }
    }

    pub fn of_end(test: EndTest, is_negated: bool) -> Self {
        Self { matcher: Matcher::End(test), is_negated }
    }

    pub fn cost(&self) -> f32 {
        if matches!(self.matcher, Matcher::End(_)) { 12.0 } else { 40.0 }
    }

    pub fn prefers_list(&self, left: usize, rows: usize) -> bool {
        !matches!(self.matcher, Matcher::Pattern(_, Some(_))) || left * 4 < rows
    }

    /// Clears the bytes of `mask` for the rows that fail, and counts those that are still set.
    ///
    /// # Safety
    /// `data` must hold each row of the mask as offsets.
    pub unsafe fn mark(&self, data: ColumnData, mask: &mut [u8]) -> usize {
        // SAFETY: the caller's word.
        let (strings, rows) = (unsafe { Strings::new(data, mask.len()) }, mask.len());
        let Matcher::Pattern(pattern, Some(needle)) = &self.matcher else { unreachable!("it prefers a list") };
        let mut row = 0;
        while let Some(found) = needle.find(strings.bytes(row, rows)).map(|offset| strings.start(row) + offset) {
            // Rows are of like length, so the one that was hit is near where it would be if they were equal.
            let (first, bytes) = (row, strings.start(rows) - strings.start(row));
            row += (found - strings.start(row)) * (rows - row) / bytes;
            while row > first && strings.start(row) > found {
                row -= 1;
            }
            while strings.start(row + 1) <= found {
                row += 1;
            }
            if mask[row] != 0 && pattern.matches(strings.bytes(row, row + 1)) {
                mask[row] = 2;
            }
            row += 1;
        }
        let (wanted, mut count) = (if self.is_negated { 1 } else { 2 }, 0u32);
        for (mark, end) in mask.iter_mut().zip(&strings.offsets[1..]) {
            *mark = u8::from((*mark == wanted) & (end & NULL_OFFSET_FLAG == 0));
            count += u32::from(*mark);
        }
        count as usize
    }

    /// Moves the rows that pass to the front of `list`, and counts them.
    ///
    /// # Safety
    /// `data` must be `rows` rows laid out as offsets, of which the listed ones are valid.
    pub unsafe fn keep(&self, data: ColumnData, rows: usize, list: &mut [u16]) -> usize {
        // SAFETY: the caller's word.
        let strings = unsafe { Strings::new(data, rows) };
        match &self.matcher {
            Matcher::Pattern(pattern, _) => retain(list, |row| {
                let row = usize::from(row);
                strings.is_present(row) && pattern.matches(strings.bytes(row, row + 1)) != self.is_negated
            }),
            Matcher::End(test) => retain(list, |row| {
                let row = usize::from(row);
                // SAFETY: a heap may be read some way past its last string.
                let passes = unsafe { test.passes(strings.heap, strings.start(row), strings.start(row + 1)) };
                strings.is_present(row) & (passes != self.is_negated)
            }),
        }
    }
}
