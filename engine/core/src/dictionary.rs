//! Sorted dictionaries of strings.

use std::fmt;

use crate::View;

/// Distinct strings in ascending byte order, so that codes compare as their strings do.
pub struct Dictionary {
    views: Vec<View>,
    bytes: Vec<u8>,
}

impl Dictionary {
    /// Sorts `entries` and drops repeats.
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut entries: Vec<&[u8]> = entries.into_iter().collect();
        entries.sort_unstable();
        entries.dedup();
        let bytes = entries.concat();
        let mut rest = &bytes[..];
        let mut views = Vec::with_capacity(entries.len());
        for entry in entries {
            let (copy, tail) = rest.split_at(entry.len());
            views.push(View::of(copy));
            rest = tail;
        }
        Self { views, bytes }
    }

    pub fn len(&self) -> usize {
        self.views.len()
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    #[inline]
    pub fn get(&self, code: usize) -> &[u8] {
        self.resolve(self.views[code])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.views.iter().map(|view| self.resolve(*view))
    }

    /// The code of `entry`, or else the code of the first entry after it.
    pub fn find(&self, entry: &[u8]) -> Result<usize, usize> {
        self.views.binary_search_by(|view| self.resolve(*view).cmp(entry))
    }

    /// For each entry, its code in `target`, or -1 if it has none.
    pub fn codes_in(&self, target: &Dictionary) -> Vec<i32> {
        let mut next = 0;
        let code_of = |entry: &[u8]| {
            // Both ascend, so the search gallops on from the last find.
            let rest = &target.views[next..];
            let mut reach = 1;
            while reach < rest.len() && target.resolve(rest[reach - 1]) < entry {
                reach *= 2;
            }
            next += rest[..reach.min(rest.len())].partition_point(|view| target.resolve(*view) < entry);
            if next < target.len() && target.get(next) == entry { next as i32 } else { -1 }
        };
        self.iter().map(code_of).collect()
    }

    /// The entries by code, for kernels.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.views[..])
    }

    #[inline]
    fn resolve(&self, view: View) -> &[u8] {
        // SAFETY: every view points into `bytes`, which never changes.
        unsafe { view.get() }.unwrap_or_default()
    }
}

impl fmt::Debug for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dictionary of {}", self.len())
    }
}
