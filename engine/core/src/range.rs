//! Interval arithmetic, the chief fact known of an integer, date or decimal.

/// The integers from `min` to `max`, both included.
///
/// Arithmetic saturates, so a bound at the edge of `i128` means "perhaps beyond".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: i128,
    pub max: i128,
}

impl Range {
    pub const I64: Range = Range::signed(64);
    pub const ALL: Range = Range::new(i128::MIN, i128::MAX);

    pub const fn new(min: i128, max: i128) -> Self {
        Self { min, max }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// A two's-complement integer of 1 to 128 bits.
    pub const fn signed(bits: u32) -> Self {
        Self::new(i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))
    }

    /// The integers of at most `count` decimal digits.
    pub const fn digits(count: u8) -> Self {
        let largest = 10i128.pow(count as u32) - 1;
        Self::new(-largest, largest)
    }

    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    /// Whether no bound has saturated.
    pub fn is_exact(self) -> bool {
        self.min > i128::MIN + 1 && self.max < i128::MAX
    }

    #[inline]
    pub fn contains(self, value: i128) -> bool {
        self.min <= value && value <= self.max
    }

    pub fn is_within(self, outer: Range) -> bool {
        outer.min <= self.min && self.max <= outer.max
    }

    /// How many integers the range holds, saturating.
    pub fn count(self) -> u128 {
        if self.is_empty() { 0 } else { self.max.abs_diff(self.min).saturating_add(1) }
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> u128 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }

    pub fn hull(self, other: Range) -> Range {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// May be empty.
    pub fn intersect(self, other: Range) -> Range {
        Self::new(self.min.max(other.min), self.max.min(other.max))
    }

    pub fn plus(self, other: Range) -> Range {
        Self::new(self.min.saturating_add(other.min), self.max.saturating_add(other.max))
    }

    pub fn minus(self, other: Range) -> Range {
        Self::new(self.min.saturating_sub(other.max), self.max.saturating_sub(other.min))
    }

    pub fn times(self, other: Range) -> Range {
        let corners = [self.min, self.max].map(|a| {
            let (low, high) = (a.saturating_mul(other.min), a.saturating_mul(other.max));
            Self::new(low.min(high), low.max(high))
        });
        corners[0].hull(corners[1])
    }
}
