//! Four classic programs on RDDs: `cargo run --release -p sinter --example rdds`.

mod k_means;
mod logistic_regression;
mod page_rank;
mod word_count;

use sinter::{Result, Session};

fn main() -> Result<()> {
    let session = Session::new()?;
    let context = session.context();

    let lines = context.parallelize(["the cat saw the dog", "the dog ran"].map(String::from), 2);
    let words = word_count::commonest(&lines, 2)?;
    println!("commonest words: {words:?}");
    assert_eq!(words, [(3, "the".into()), (2, "dog".into())]);

    let ranks = page_rank::ranks(&context.parallelize([(1, 2), (1, 3), (2, 3), (3, 1)], 2), 50)?;
    println!("page ranks: {ranks:.3?}");
    assert!((ranks[&3] - 1.192).abs() < 0.001);

    // Two squares of 10 by 10 points, centred on (-10, -10) and (10, 10).
    let points = context.range(0..200, 4).map(|n| [n % 10, n / 10 % 10].map(|x| (x + n / 100 * 20) as f64 - 14.5));
    let centres = k_means::centres(&points.boxed(), vec![[-14.0, -14.0], [-13.0, -13.0]], 10)?;
    println!("centres: {centres:?}");
    assert_eq!(centres, [[-10.0; 2], [10.0; 2]]);

    let labelled = points.map(|point| (point, point[0] > 0.0)).cache();
    let weights = logistic_regression::train(&labelled, 20)?;
    println!("weights: {weights:.3?}");
    let wrong = labelled.filter(move |(point, label)| (logistic_regression::chance(&weights, point) > 0.5) != *label);
    assert_eq!(wrong.count()?, 0);
    Ok(())
}

#[test]
fn the_answers_are_right() -> Result<()> {
    main()
}
