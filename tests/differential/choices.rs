//! The source of every random decision. Zero is always the simplest, so a case shrinks as its choices do.

use std::time::Instant;

pub struct Choices {
    made: Vec<u32>,
    next: usize,
    /// Absent in a replay, where choices past the end are zero.
    state: Option<u64>,
}

impl Choices {
    pub fn seeded(seed: u64) -> Self {
        Self { made: Vec::new(), next: 0, state: Some(seed) }
    }

    pub fn replay(made: &[u32]) -> Self {
        Self { made: made.to_vec(), next: 0, state: None }
    }

    pub fn into_made(self) -> Vec<u32> {
        self.made
    }

    pub fn below(&mut self, bound: usize) -> usize {
        if let Some(state) = &mut self.state {
            // SplitMix64, written out so that a seed means the same case for good.
            *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let mixed = (*state ^ *state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            self.made.push(((mixed ^ mixed >> 31) % bound as u64) as u32);
        }
        self.next += 1;
        self.made.get(self.next - 1).map_or(0, |choice| *choice as usize % bound)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}

/// Drops, zeroes and lowers choices for as long as `improves` accepts the result.
pub fn shrink(mut made: Vec<u32>, deadline: Instant, mut improves: impl FnMut(&[u32]) -> bool) {
    let mut is_smaller = true;
    while std::mem::take(&mut is_smaller) {
        for width in [32, 8, 4, 3, 2, 1] {
            for start in (0..made.len()).rev().step_by(width.max(4) / 4).take_while(|_| Instant::now() < deadline) {
                let Some((before, (part, after))) = made
                    .split_at_checked(start)
                    .and_then(|(before, rest)| Some((before, rest.split_at_checked(width)?)))
                else {
                    continue;
                };
                let lowered: Vec<_> = part.iter().map(|choice| choice.saturating_sub(1)).collect();
                let mut candidates =
                    [&[], &vec![0; width][..], &lowered].map(|part| [before, part, after].concat()).into_iter();
                if let Some(smaller) = candidates.find(|candidate| improves(candidate)) {
                    (made, is_smaller) = (smaller, true);
                }
            }
        }
    }
}
