//! From predicates and joins' hints to the tests that the vector stage can run.

use std::sync::Arc;

use sinter_core::table::{Scan, ScanColumn};
use sinter_core::{Datum, Domain, Format, Range, Result, Scalar};
use sinter_functions::emit::Tabulated;
use sinter_functions::{Attribute, Comparison, Expr, Kind, LikePattern};

use super::ends::EndTest;
use super::text::TextTest;
use super::vector::{CellTest, Operand, ordered_bits};
use crate::demand::{Demand, Hint};
use crate::execution::Execution;
use crate::keyset::{KeySet, Members};

/// More tests than this are left to the kernel.
const MOST_CRITERIA: usize = 64;

#[derive(Clone)]
pub(super) struct Criterion {
    pub column: usize,
    pub test: Test,
    /// The kernel tests the same again, so this may be left out.
    pub is_optional: bool,
    /// If known, the values or codes outside of which nothing passes. NULL does not.
    pub bounds: Option<Range>,
    pub is_nullable: bool,
}

#[derive(Clone)]
pub(super) enum Test {
    Cells(CellTest),
    Text(Arc<TextTest>),
}

impl Criterion {
    pub fn keys(&self) -> Option<&KeySet> {
        if let Test::Cells(test) = &self.test { test.keys.as_deref() } else { None }
    }

    pub fn describe(&self, columns: &[Attribute]) -> String {
        let kind = match (&self.test, self.keys().map(|keys| &keys.members)) {
            (Test::Text(_), _) => "pattern",
            (_, Some(Members::Bloom { .. })) => "Bloom filter",
            (_, Some(_)) => "bitmap",
            _ => "range",
        };
        format!("{kind} on {}", columns[self.column].name)
    }
}

pub(super) struct Criteria {
    pub criteria: Vec<Criterion>,
    /// The conjuncts that the kernel must test.
    pub rest: Vec<Expr>,
    /// A guess at the share of rows that pass the criteria.
    pub passing: f64,
}

struct Translator<'a> {
    execution: &'a Execution<'a>,
    stored: &'a [ScanColumn],
    columns: &'a [Attribute],
    rows: u64,
    /// For each column, the values that comparisons have left.
    ranges: Vec<Option<Range>>,
    criteria: Vec<Criterion>,
}

impl Criteria {
    pub fn new(
        execution: &Execution<'_>,
        scan: &dyn Scan,
        columns: &[Attribute],
        conjuncts: &[Expr],
        demand: &Demand,
    ) -> Result<Self> {
        if !execution.is_enabled("vector_filters") {
            return Ok(Self { criteria: Vec::new(), rest: conjuncts.to_vec(), passing: 1.0 });
        }
        let (stored, rows, ranges) = (scan.columns(), scan.max_rows(), vec![None; columns.len()]);
        let mut translator = Translator { execution, stored, columns, rows, ranges, criteria: Vec::new() };
        let mut rest = Vec::new();
        for conjunct in conjuncts {
            if translator.criteria.len() >= MOST_CRITERIA || !translator.conjunct(conjunct)? {
                rest.push(conjunct.clone());
            }
        }
        for (column, range) in std::mem::take(&mut translator.ranges).into_iter().enumerate() {
            range.into_iter().for_each(|range| translator.add_values(column, range, None, false));
        }
        for (at, column) in columns.iter().enumerate() {
            demand.hints_on(column.id).try_for_each(|hint| translator.hint(at, hint))?;
        }
        let share = |criterion: &Criterion| {
            let (bounds, all) = criterion.bounds.zip(stored[criterion.column].format.range())?;
            let count = criterion.keys().map_or(u128::MAX, |keys| keys.count as u128).min(bounds.count());
            Some((count as f64 / all.count().min(rows.max(1).into()) as f64).min(1.0))
        };
        let passing = translator.criteria.iter().filter_map(share).product();
        Ok(Self { criteria: translator.criteria, rest, passing })
    }
}

impl Translator<'_> {
    fn column(&self, expr: &Expr) -> Option<(usize, &Format)> {
        let id = expr.without_widening().as_column()?;
        let at = self.columns.iter().position(|column| column.id == id)?;
        Some((at, &self.stored[at].format))
    }

    /// A column whose cells are integers that vector code can test.
    fn integer_column(&self, expr: &Expr) -> Option<(usize, Format, Range)> {
        let (at, format) = self.column(expr).filter(|(_, format)| format.cell().width <= 8)?;
        Some((at, format.clone(), format.range()?))
    }

    /// Returns whether the criteria now settle the conjunct.
    fn conjunct(&mut self, conjunct: &Expr) -> Result<bool> {
        let (inner, is_negated) = match (conjunct.kind(), conjunct.args()) {
            (Kind::Not, [inner]) => (inner, true),
            _ => (conjunct, false),
        };
        let settled = match (inner.kind(), inner.args()) {
            (Kind::Compare(op), [left, right]) => {
                let op = if is_negated { op.negated() } else { *op };
                match (left.as_literal(), right.as_literal()) {
                    (None, Some(literal)) => self.comparison(left, op, literal),
                    (Some(literal), None) => self.comparison(right, op.swapped(), literal),
                    _ => self.difference(left, op, right),
                }
            }
            (Kind::IsNull, [operand]) => self.null_test(operand, is_negated),
            (Kind::In, [needle, list @ ..]) if !is_negated => self.list(needle, list)?,
            _ => None,
        };
        Ok(match settled {
            Some(settled) => settled,
            None => self.table(conjunct)? || self.text(inner, is_negated),
        })
    }

    fn comparison(&mut self, operand: &Expr, op: Comparison, literal: &Scalar) -> Option<bool> {
        if let (Some((at, Format { domain: Domain::Double, nullable })), Scalar::Float(bound)) =
            (self.column(operand), literal)
        {
            let is_nullable = *nullable;
            return self.double_comparison(at, is_nullable, op, *bound);
        }
        let (at, format, all) = self.integer_column(operand)?;
        // The values that equal the literal, of which there may be none.
        let equal = match (&format.domain, literal.datum()) {
            (_, Datum::Null) => return None,
            (Domain::Coded(dictionary), literal) => match dictionary.find(literal.bytes()) {
                Ok(code) => Range::point(code as i128),
                Err(next) => Range::new(next as i128, next as i128 - 1),
            },
            (_, literal) => Range::point(literal.exact()),
        };
        if op == Comparison::NotEqual && !equal.is_empty() && equal.is_within(all) {
            let raw = equal.min as i64 - format.cell().base;
            self.add_cells(at, Operand::Cell, raw.wrapping_add(1), raw.wrapping_sub(1));
            return Some(!format.nullable);
        }
        self.narrow(at, accepted(op, equal));
        Some(true)
    }

    /// In the order of their bits, NaNs lie at both ends, so a range that wraps around takes them all.
    fn double_comparison(&mut self, at: usize, nullable: bool, op: Comparison, bound: f64) -> Option<bool> {
        let bits = |value: f64| ordered_bits(value.to_bits() as i64);
        let (least, most) = if bound == 0.0 { (bits(-0.0), bits(0.0)) } else { (bits(bound), bits(bound)) };
        let lowest = bits(f64::NEG_INFINITY);
        let (low, high) = match op {
            _ if !bound.is_finite() => return None,
            Comparison::Equal => (least, most),
            Comparison::NotEqual => (most + 1, least - 1),
            Comparison::Less => (lowest, least - 1),
            Comparison::LessOrEqual => (lowest, most),
            Comparison::Greater => (most + 1, lowest - 1),
            Comparison::GreaterOrEqual => (least, lowest - 1),
        };
        self.add_cells(at, Operand::Double, low, high);
        // NULL is a NaN.
        Some(!nullable || low <= high)
    }

    fn difference(&mut self, left: &Expr, op: Comparison, right: &Expr) -> Option<bool> {
        let ((at, a, first), (other, b, second)) = (self.integer_column(left)?, self.integer_column(right)?);
        let (width, possible) = (a.cell().width, first.minus(second));
        let are_ints = matches!((&a.domain, &b.domain), (Domain::Int(_), Domain::Int(_)));
        let wanted = accepted(op, Range::point(0)).intersect(possible);
        if !are_ints || width != b.cell().width || possible.count() > 1 << (8 * width) || wanted.is_empty() {
            return None;
        }
        let raw = |difference: i128| (difference - i128::from(a.cell().base) + i128::from(b.cell().base)) as i64;
        let (low, high) = if op == Comparison::NotEqual { (1, -1) } else { (wanted.min, wanted.max) };
        if op == Comparison::NotEqual && !possible.contains(0) {
            return None;
        }
        self.add_cells(at, Operand::Minus(other), raw(low), raw(high));
        Some(!a.nullable && !b.nullable)
    }

    fn null_test(&mut self, operand: &Expr, is_negated: bool) -> Option<bool> {
        if is_negated && !self.column(operand)?.1.nullable {
            return Some(true);
        }
        let (at, format, _) = self.integer_column(operand)?;
        let null = format.cell().null() as i64;
        match (is_negated, format.nullable) {
            (true, _) => self.narrow(at, Range::ALL),
            (false, true) => self.add_cells(at, Operand::Cell, null, null),
            (false, false) => self.narrow(at, Range::new(1, 0)),
        }
        Some(true)
    }

    fn list(&mut self, needle: &Expr, list: &[Expr]) -> Result<Option<bool>> {
        let literals: Option<Vec<_>> = list.iter().map(Expr::as_literal).collect();
        let Some(((at, format, all), literals)) = self.integer_column(needle).zip(literals) else { return Ok(None) };
        let values = literals.iter().filter_map(|literal| match (&format.domain, literal.datum()) {
            (_, Datum::Null) => None,
            (Domain::Coded(dictionary), literal) => dictionary.find(literal.bytes()).ok().map(|code| code as i64),
            (_, literal) => all.contains(literal.exact()).then(|| literal.exact() as i64),
        });
        self.add_set(at, &values.collect::<Vec<_>>(), false).map(Some)
    }

    fn table(&mut self, conjunct: &Expr) -> Result<bool> {
        let Some(column) = Tabulated::sole_column(conjunct) else { return Ok(false) };
        let Some((at, format, all)) = self.integer_column(column) else { return Ok(false) };
        // A kernel's test on integers is so cheap that a table needs many more rows to pay.
        let rows = if conjunct.is_costly() { self.rows } else { self.rows / 16 };
        let Some(Tabulated(verdicts)) = Tabulated::new(conjunct, column, &format, rows) else { return Ok(false) };
        if format.nullable && verdicts[0] == Scalar::Int(1) {
            return Ok(false);
        }
        let values = (all.min as i64..=all.max as i64).zip(&verdicts[1..]);
        let values = values.filter_map(|(value, verdict)| (*verdict == Scalar::Int(1)).then_some(value));
        self.add_set(at, &values.collect::<Vec<_>>(), false)
    }

    fn text(&mut self, predicate: &Expr, is_negated: bool) -> bool {
        let (predicate, is_negated) = match (predicate.kind(), predicate.args()) {
            (Kind::Compare(Comparison::NotEqual), [a, b]) => {
                (&Expr::compare(Comparison::Equal, a.clone(), b.clone()), !is_negated)
            }
            _ => (predicate, is_negated),
        };
        if let Some((text, test)) = EndTest::of(predicate).filter(|(_, test)| test.is_exact || !is_negated) {
            let is_exact = test.is_exact;
            if self.add_text(text, TextTest::of_end(test, is_negated), !is_exact) && is_exact {
                return true;
            }
        }
        let pattern = LikePattern::of_call(predicate);
        pattern.is_some_and(|(text, pattern)| self.add_text(text, TextTest::of_pattern(pattern, is_negated), false))
    }

    fn add_text(&mut self, text: &Expr, test: TextTest, is_optional: bool) -> bool {
        let fitted = self.column(text).and_then(|(at, _)| Some((at, test.fitted_to(&self.stored[at])?)));
        fitted.map(|(column, test)| self.add(column, Test::Text(Arc::new(test)), is_optional, None)).is_some()
    }

    fn hint(&mut self, at: usize, hint: &Hint) -> Result<()> {
        let format = &self.stored[at].format;
        match (&format.domain, &hint.dictionary) {
            (Domain::Coded(own), Some(other)) if !Arc::ptr_eq(own, other) => {
                if (own.len() + hint.keys.count) as u64 > self.rows / 8 {
                    return Ok(());
                }
                let codes = (0..).zip(own.codes_in(other));
                let codes = codes.filter_map(|(code, theirs)| hint.keys.may_contain(theirs.into()).then_some(code));
                self.add_set(at, &codes.collect::<Vec<_>>(), true)?;
            }
            (Domain::Coded(_), Some(_)) | (Domain::Int(_), None) if format.cell().width <= 8 => {
                self.add_values(at, hint.keys.range(), Some(Arc::clone(&hint.keys)), true);
            }
            _ => {}
        }
        Ok(())
    }

    fn narrow(&mut self, at: usize, range: Range) {
        self.ranges[at] = Some(self.ranges[at].map_or(range, |earlier| earlier.intersect(range)));
    }

    fn add_set(&mut self, at: usize, values: &[i64], is_optional: bool) -> Result<bool> {
        let Some(keys) = KeySet::of_values(&self.execution.runtime.budget, values)? else { return Ok(false) };
        self.add_values(at, keys.range(), Some(Arc::new(keys)), is_optional);
        Ok(true)
    }

    fn add_values(&mut self, at: usize, range: Range, keys: Option<Arc<KeySet>>, is_optional: bool) {
        let format = &self.stored[at].format;
        let (cell, bounds) = (format.cell(), range.intersect(format.range().expect("integer cells")));
        let [low, high] = [bounds.min, bounds.max].map(|bound| (bound as i64).wrapping_sub(cell.base));
        let keys = keys.filter(|keys| !matches!(keys.members, Members::All));
        if !is_optional || keys.is_some() || format.range() != Some(bounds) {
            self.add(
                at,
                Test::Cells(CellTest { operand: Operand::Cell, cell, low, high, keys }),
                is_optional,
                Some(bounds),
            );
        }
    }

    fn add_cells(&mut self, at: usize, operand: Operand, low: i64, high: i64) {
        let cell = self.stored[at].format.cell();
        self.add(at, Test::Cells(CellTest { operand, cell, low, high, keys: None }), false, None);
    }

    fn add(&mut self, column: usize, test: Test, is_optional: bool, bounds: Option<Range>) {
        let is_nullable = self.stored[column].format.nullable;
        self.criteria.push(Criterion { column, test, is_optional, bounds, is_nullable });
    }
}

/// A range around the values that compare so with those in `equal`.
fn accepted(op: Comparison, equal: Range) -> Range {
    match op {
        Comparison::Equal => equal,
        Comparison::NotEqual => Range::ALL,
        Comparison::Less => Range::new(i128::MIN, equal.min - 1),
        Comparison::LessOrEqual => Range::new(i128::MIN, equal.max),
        Comparison::Greater => Range::new(equal.max + 1, i128::MAX),
        Comparison::GreaterOrEqual => Range::new(equal.min, i128::MAX),
    }
}
