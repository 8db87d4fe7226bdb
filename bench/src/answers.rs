//! Compares two engines' answers, which differ in their types and in the order of ties.

use std::cmp::Ordering;

/// Each value as text, or `None` for NULL.
pub type Row = Vec<Option<String>>;

/// Sums of floats depend on the order of their terms.
const RELATIVE_ERROR: f64 = 1e-9;
/// Spark rounds the quotient of two decimals to six places or more, where other engines give a float.
const ABSOLUTE_ERROR: f64 = 1e-6;

#[derive(Debug, PartialEq, PartialOrd)]
enum Cell<'a> {
    Null,
    Integer(i128),
    Fraction(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    fn of(text: Option<&'a str>, is_approximate: bool) -> Self {
        let Some(text) = text else { return Self::Null };
        match (text.parse(), text.parse::<f64>()) {
            (Ok(integer), _) if !is_approximate => Self::Integer(integer),
            (_, Ok(number)) if number.is_finite() => Self::Fraction(number),
            // Other engines divide by zero where Spark's `try_divide` gives NULL.
            (_, Ok(_)) => Self::Null,
            _ => Self::Text(text),
        }
    }

    fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fraction(a), Self::Fraction(b)) => (a - b).abs() <= ABSOLUTE_ERROR.max(RELATIVE_ERROR * a.abs()),
            _ => self == other,
        }
    }
}

/// `None` if the two hold the same rows in any order.
pub fn difference(ours: &[Row], theirs: &[Row]) -> Option<String> {
    let shape = |rows: &[Row]| (rows.len(), rows.first().map_or(0, Vec::len));
    if shape(ours) != shape(theirs) {
        return Some(format!("{:?} rows and columns, not {:?}", shape(ours), shape(theirs)));
    }
    let is_approximate = |column: usize| {
        ours.iter().chain(theirs).any(|row| matches!(Cell::of(row[column].as_deref(), false), Cell::Fraction(_)))
    };
    // Exact columns come first, so that rounding decides the order only where nothing else does.
    let mut columns: Vec<_> = (0..shape(ours).1).map(|column| (is_approximate(column), column)).collect();
    columns.sort_unstable();
    let [ours, theirs] = [ours, theirs].map(|rows| {
        let mut rows: Vec<Vec<_>> = rows
            .iter()
            .map(|row| columns.iter().map(|(loose, at)| Cell::of(row[*at].as_deref(), *loose)).collect())
            .collect();
        rows.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        rows
    });
    let (ours, theirs) = ours.iter().zip(&theirs).find(|(a, b)| !a.iter().zip(*b).all(|(a, b)| a.matches(b)))?;
    Some(format!("{ours:?}, not {theirs:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(ours: &str, theirs: &str) -> bool {
        let row = |line: &str| line.split(' ').map(|text| (text != "NULL").then(|| text.into())).collect();
        let rows = |text: &str| text.split(';').map(row).collect::<Vec<Row>>();
        difference(&rows(ours), &rows(theirs)).is_none()
    }

    #[test]
    fn order_and_rounding_do_not_matter() {
        assert!(agree("a 0.333333;b 2", "b 2.0;a 0.3333333333"));
    }

    #[test]
    fn values_nulls_and_counts_do() {
        assert!(!agree("a 0.33", "a 0.34"));
        assert!(!agree("9007199254740993", "9007199254740992"));
        assert!(!agree("NULL", "0"));
        assert!(!agree("a;a;b", "a;b;b"));
        assert!(!agree("a", "a;a"));
    }
}
