use std::array;

use sinter::Result;
use sinter::rdd::Rdd;

type Point = [f64; 2];

/// Moves each centre to the mean of the points that are nearest to it, `rounds` times.
pub fn centres(points: &Rdd<Point>, mut centres: Vec<Point>, rounds: usize) -> Result<Vec<Point>> {
    let points = points.cache();
    for _ in 0..rounds {
        let current = points.context().broadcast(centres.clone());
        let totals = points
            .map(move |point| (nearest(&current, &point), (point, 1.0)))
            .reduce_by_key(|(a, m), (b, n)| (array::from_fn(|axis| a[axis] + b[axis]), m + n));
        for (centre, (sum, count)) in totals.collect()? {
            centres[centre] = sum.map(|coordinate| coordinate / count);
        }
    }
    Ok(centres)
}

fn nearest(centres: &[Point], point: &Point) -> usize {
    let distance = |centre: &usize| (centres[*centre][0] - point[0]).hypot(centres[*centre][1] - point[1]);
    (0..centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
}
