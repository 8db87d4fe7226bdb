use sinter::Result;
use sinter::rdd::Rdd;

/// The `count` commonest words, each after how often it occurs.
pub fn commonest(lines: &Rdd<String>, count: usize) -> Result<Vec<(u64, String)>> {
    lines
        .flat_map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>())
        .map(|word| (word, 1))
        .reduce_by_key(|a, b| a + b)
        .map(|(word, count)| (count, word))
        .top(count)
}
