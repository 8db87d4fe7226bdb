//! When random functions that are given no seed repeat their numbers, and when they do not.

use std::collections::BTreeSet;

use sinter::functions::*;
use sinter::{DataFrame, Result};

use crate::{lines, session};

fn sorted_lines(frame: &DataFrame) -> Vec<String> {
    let mut lines = lines(frame);
    lines.sort();
    lines
}

#[test]
fn frames_that_are_derived_from_one_see_its_numbers() -> Result<()> {
    let (session, _folder) = session();
    let made = [
        session.range(0..200)?.with_column("r", expr("rand()")),
        session.sql("SELECT id, rand() AS r FROM range(200) ORDER BY id")?,
    ];
    for drawn in made {
        let all = sorted_lines(&drawn);
        assert_eq!(sorted_lines(&drawn.filter("r < 0.5").union(&drawn.filter("r >= 0.5"))), all);
        assert_eq!(sorted_lines(&drawn.sort(["r"])), all);
        drawn.create_or_replace_temp_view("drawn")?;
        assert_eq!(sorted_lines(&session.sql("SELECT * FROM drawn UNION SELECT * FROM drawn")?), all);
    }
    Ok(())
}

#[test]
fn a_sample_stays_the_same_rows() -> Result<()> {
    let (session, _folder) = session();
    let all = session.range(0..1000)?;
    let sample = all.sample(0.5, None);
    assert_eq!(sorted_lines(&sample.union(&all.except(&sample))), sorted_lines(&all));
    assert_ne!(sorted_lines(&all.sample(0.5, None)), sorted_lines(&sample));
    Ok(())
}

#[test]
fn a_statement_that_is_given_again_draws_anew() -> Result<()> {
    let (session, _folder) = session();
    let drawn: Result<BTreeSet<_>> = (0..20).map(|_| Ok(lines(&session.sql("SELECT uuid()")?))).collect();
    assert_eq!(drawn?.len(), 20);
    Ok(())
}
