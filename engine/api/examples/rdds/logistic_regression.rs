use std::array;

use sinter::Result;
use sinter::rdd::Rdd;

type Vector = [f64; 2];

/// The probability that the label of `features` is true.
pub fn chance(weights: &Vector, features: &Vector) -> f64 {
    1.0 / (1.0 + (-weights[0] * features[0] - weights[1] * features[1]).exp())
}

/// Descends the gradient of the log loss, `rounds` steps from zero.
pub fn train(examples: &Rdd<(Vector, bool)>, rounds: usize) -> Result<Vector> {
    let add = |a: Vector, b: Vector| array::from_fn(|axis| a[axis] + b[axis]);
    let (rate, mut weights) = (0.1 / examples.count()? as f64, [0.0; 2]);
    for _ in 0..rounds {
        let step = |(features, label): (Vector, bool)| {
            features.map(|x| rate * x * (f64::from(label) - chance(&weights, &features)))
        };
        weights = add(weights, examples.tree_aggregate([0.0; 2], |sum, example| add(sum, step(example)), add)?);
    }
    Ok(weights)
}
