//! Tests of strings. For `LIKE`, one search through the whole batch finds the rows worth matching.

use memchr::memmem::Finder;
use sinter_core::table::{ColumnData, Layout, NULL_OFFSET_FLAG, ScanColumn};
use sinter_core::{Domain, View};
use sinter_functions::LikePattern;

use super::ends::EndTest;
use super::vector::retain;

/// A shorter needle is found too often.
const SHORTEST_NEEDLE: usize = 3;
/// Views with no more than a length between them, as in a page of Parquet, are searched together.
const WIDEST_GAP: usize = 4;

pub(super) struct TextTest {
    matcher: Matcher,
    is_negated: bool,
    layout: Layout,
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
        Self { matcher: Matcher::Pattern(pattern, needle), is_negated, layout: Layout::Offsets }
    }

    pub fn of_end(test: EndTest, is_negated: bool) -> Self {
        Self { matcher: Matcher::End(test), is_negated, layout: Layout::Offsets }
    }

    /// The same test for `column`, if it can read that. Only a heap may be read past a string's end.
    pub fn fitted_to(self, column: &ScanColumn) -> Option<Self> {
        let reads_views =
            matches!((&self.matcher, &column.format.domain), (Matcher::Pattern(..), Domain::Bytes { .. }));
        (column.layout == Layout::Offsets || reads_views).then_some(Self { layout: column.layout, ..self })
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
    /// `data` must hold each row of the mask in the test's layout.
    pub unsafe fn mark(&self, data: ColumnData, mask: &mut [u8]) -> usize {
        let rows = mask.len();
        let Matcher::Pattern(pattern, Some(needle)) = &self.matcher else { unreachable!("it prefers a list") };
        let mut settle = |row: usize, bytes: &[u8]| {
            if mask[row] != 0 && pattern.matches(bytes) {
                mask[row] = 2;
            }
        };
        if self.layout == Layout::Cells {
            // SAFETY: the caller's word.
            let views = unsafe { std::slice::from_raw_parts(data.cells.cast::<View>(), rows) };
            let end = |view: &View| view.address as usize + view.len as usize;
            let adjoins =
                |a: &View, b: &View| (a.len | b.len) >= 0 && (b.address as usize).wrapping_sub(end(a)) <= WIDEST_GAP;
            let mut first = 0;
            for run in views.chunk_by(adjoins) {
                if run[0].len >= 0 {
                    let start =
                        |row: usize| run.get(row).map_or_else(|| end(&run[row - 1]), |view| view.address as usize);
                    // SAFETY: the views are valid, and so short a gap lies in a page of memory with one of them.
                    unsafe {
                        search(needle, run.len(), start, |row| settle(first + row, run[row].get().unwrap_or_default()))
                    };
                }
                first += run.len();
            }
            return self.count_passing(mask, views.iter().map(|view| view.len >= 0));
        }
        // SAFETY: the caller's word.
        let strings = unsafe { Strings::new(data, rows) };
        // SAFETY: as above.
        unsafe {
            search(
                needle,
                rows,
                |row| strings.heap as usize + strings.start(row),
                |row| settle(row, strings.bytes(row, row + 1)),
            )
        };
        self.count_passing(mask, strings.offsets[1..].iter().map(|end| end & NULL_OFFSET_FLAG == 0))
    }

    /// Turns a mask in which 2 stands for a match into one of the rows that pass.
    fn count_passing(&self, mask: &mut [u8], present: impl Iterator<Item = bool>) -> usize {
        let (wanted, mut count) = (if self.is_negated { 1 } else { 2 }, 0u32);
        for (mark, is_present) in mask.iter_mut().zip(present) {
            *mark = u8::from((*mark == wanted) & is_present);
            count += u32::from(*mark);
        }
        count as usize
    }

    /// Moves the rows that pass to the front of `list`, and counts them.
    ///
    /// # Safety
    /// `data` must be `rows` rows in the test's layout, of which the listed ones are valid.
    pub unsafe fn keep(&self, data: ColumnData, rows: usize, list: &mut [u16]) -> usize {
        if let (Matcher::Pattern(pattern, _), Layout::Cells) = (&self.matcher, self.layout) {
            // SAFETY: the caller's word.
            let bytes = |row: u16| unsafe { data.cells.cast::<View>().add(row.into()).read().get() };
            return retain(list, |row| bytes(row).is_some_and(|bytes| pattern.matches(bytes) != self.is_negated));
        }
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

/// Calls `visit` on each row in which `needle` starts.
///
/// # Safety
/// `start` must give ascending addresses for the rows and for their end, with readable bytes between them.
unsafe fn search(needle: &Finder<'_>, rows: usize, start: impl Fn(usize) -> usize, mut visit: impl FnMut(usize)) {
    let (mut row, end) = (0, start(rows));
    // SAFETY: the caller's word.
    let bytes_from = |row: usize| unsafe { std::slice::from_raw_parts(start(row) as *const u8, end - start(row)) };
    while let Some(offset) = needle.find(bytes_from(row)) {
        // Rows are of like length, so the one that was hit is near where it would be if they were equal.
        let (first, found) = (row, start(row) + offset);
        row += offset * (rows - row) / (end - start(row));
        while row > first && start(row) > found {
            row -= 1;
        }
        while start(row + 1) <= found {
            row += 1;
        }
        visit(row);
        row += 1;
    }
}
