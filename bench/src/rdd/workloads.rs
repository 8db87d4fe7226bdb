//! The Rust counterparts of the Java workloads: the same operations on the same data, with the same checksums.

use std::array;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use compact_str::CompactString;
use sinter::functions::{col, sum};
use sinter::{DataFrame, Encoder, Session, Udf};

use crate::Result;

const PARTS: usize = 4;
const ROUNDS: usize = 10;

type Workload = Box<dyn FnMut() -> Result<i64>>;
/// Makes the input, and returns the part that is timed.
type Prepare = fn(&Session, &Path) -> Result<Workload>;

pub const ALL: [(&str, Prepare); 6] = [
    ("rdd-wordcount", word_count),
    ("rdd-pagerank", page_rank),
    ("rdd-kmeans", k_means),
    ("rdd-sort", sort),
    ("dataset-typed-map", typed_map),
    ("dataset-udf", functions),
];

/// A well mixed number that is not negative.
#[inline]
pub fn random(n: i64) -> i64 {
    let mix = |x: u64, _| (x ^ x >> 29).wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    let mixed = (0..3).fold((n + 1) as u64, mix);
    ((mixed ^ mixed >> 32) >> 1) as i64
}

fn base_36(mut number: i64) -> CompactString {
    let (mut digits, mut start) = ([0; 13], 13);
    while number > 0 || start == digits.len() {
        start -= 1;
        digits[start] = b"0123456789abcdefghijklmnopqrstuvwxyz"[(number % 36) as usize];
        number /= 36;
    }
    CompactString::from_utf8(&digits[start..]).unwrap_or_default()
}

/// Java's hash of a sequence.
fn java_hash(start: i32, parts: impl IntoIterator<Item = i32>) -> i32 {
    parts.into_iter().fold(start, |hash, part| hash.wrapping_mul(31).wrapping_add(part))
}

fn text_hash(text: &str) -> i64 {
    java_hash(0, text.encode_utf16().map(i32::from)).into()
}

pub fn row_digest(row: &sinter::Row) -> i64 {
    random(text_hash(&row.texts().join("|"))) >> 24
}

fn digest(frame: &DataFrame) -> Result<i64> {
    Ok(frame.collect()?.iter().map(row_digest).sum())
}

fn word_count(session: &Session, folder: &Path) -> Result<Workload> {
    let (path, context) = (folder.join("words.txt"), session.context().clone());
    let mut file = BufWriter::new(File::create(&path)?);
    for n in 1..=10_000_000 {
        let word = base_36(50_000 + random(n) % (1 + random(-n) % 50_000));
        write!(file, "{word}{}", if n % 10 == 0 { '\n' } else { ' ' })?;
    }
    file.flush()?;
    Ok(Box::new(move || {
        let words = context.text_file(&path, PARTS)?.flat_map(|line| {
            let mut words = Vec::with_capacity(16);
            words.extend(line.split_ascii_whitespace().map(CompactString::new));
            words
        });
        let counts = words.map(|word| (word, 1i64)).reduce_by_key(|a, b| a + b);
        Ok(counts.map(|(word, count)| text_hash(&word) * count).reduce(|a, b| a + b)?)
    }))
}

fn page_rank(session: &Session, _: &Path) -> Result<Workload> {
    const PAGES: i64 = 30_000;
    let context = session.context().clone();
    Ok(Box::new(move || {
        let edges = context.range(0..10 * PAGES, PARTS).map(|n| ((n % PAGES) as i32, (random(n) % PAGES) as i32));
        let links = edges.group_by_key().cache();
        let mut ranks = links.map_values(|_| 1_000_000_000i64).boxed();
        for _ in 0..ROUNDS {
            let shares = links.join(&ranks).values().flat_map(|(targets, rank)| {
                let share = rank / targets.len() as i64;
                targets.into_iter().map(move |target| (target, share))
            });
            ranks =
                shares.reduce_by_key_with(PARTS, |a, b| a + b).map_values(|sum| 150_000_000 + sum * 85 / 100).boxed();
        }
        Ok(ranks.map(|(page, rank)| i64::from(page % 97 + 1) * rank).reduce(|a, b| a + b)?)
    }))
}

type Point = [f64; 8];

fn point(id: i64) -> Point {
    array::from_fn(|axis| (random(8 * id + axis as i64) % 1000) as f64)
}

fn nearest(centres: &[Point; 10], point: &Point) -> usize {
    let distance = |centre: &Point| (0..8).fold(0.0, |sum, axis| sum + (point[axis] - centre[axis]).powi(2));
    let closer = |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    centres.iter().map(distance).enumerate().fold((0, f64::MAX), closer).0
}

fn k_means(session: &Session, _: &Path) -> Result<Workload> {
    let context = session.context().clone();
    Ok(Box::new(move || {
        let points = context.range(0..1_000_000, PARTS).map(point).cache();
        let mut centres = array::from_fn(|id| point(id as i64));
        for _ in 0..ROUNDS {
            let current = context.broadcast(centres);
            let assigned = points.map(move |point| (nearest(&current, &point), (point, 1i64)));
            let totals = assigned.reduce_by_key(|a, b| (array::from_fn(|axis| a.0[axis] + b.0[axis]), a.1 + b.1));
            for (centre, (total, count)) in totals.collect()? {
                centres[centre] = total.map(|sum| sum / count as f64);
            }
        }
        let hash = |centre: Point| java_hash(1, centre.map(|x| (x.to_bits() ^ x.to_bits() >> 32) as i32));
        Ok(java_hash(1, centres.map(hash)).into())
    }))
}

fn sort(session: &Session, _: &Path) -> Result<Workload> {
    let context = session.context().clone();
    Ok(Box::new(move || {
        let sorted = context.range(0..1_000_000, PARTS).map(|n| (base_36(random(n)), n)).sort_by_key(true, PARTS);
        let add = |[count, sum, weighted]: [i64; 3], (_, n)| [count + 1, sum + n, weighted + (count + 1) * n];
        let parts = sorted.map_partitions(move |pairs| [pairs.fold([0; 3], add)]).collect()?;
        let follow =
            |(before, total), [count, sum, weighted]: [i64; 3]| (before + count, total + before * sum + weighted);
        Ok(parts.into_iter().fold((0, 0), follow).1)
    }))
}

#[derive(Encoder)]
struct Sale {
    product: String,
    quantity: i32,
    cents: i64,
}

/// Writes ten million sales, and returns how to read them.
fn sales(session: &Session, folder: &Path) -> Result<impl Fn() -> sinter::Result<DataFrame> + use<>> {
    const SALES: &str = "SELECT 'product-' || id * 7919 % 1009 AS product, int(id * 31 % 19 + 1) AS quantity, \
        id * 104729 % 100003 AS cents FROM range(0, 10000000, 1, 4)";
    let (path, session) = (folder.join("sales"), session.clone());
    if !path.exists() {
        session.sql(SALES)?.write().parquet(&path)?;
    }
    Ok(move || session.read().parquet(&path))
}

/// `to_uppercase`, in place where that is possible.
fn upper_case(mut text: String) -> String {
    if !text.is_ascii() {
        return text.to_uppercase();
    }
    text.make_ascii_uppercase();
    text
}

fn typed_map(session: &Session, folder: &Path) -> Result<Workload> {
    let read = sales(session, folder)?;
    Ok(Box::new(move || {
        let lines = read()?.as_dataset::<Sale>()?.filter(|sale| sale.quantity > 2).map(|sale| Sale {
            product: upper_case(sale.product),
            quantity: 1,
            cents: sale.cents * i64::from(sale.quantity),
        });
        digest(&lines.group_by(["product"]).agg([sum("cents"), sum("quantity")]))
    }))
}

fn functions(session: &Session, folder: &Path) -> Result<Workload> {
    let read = sales(session, folder)?;
    let code = Udf::new(|name: String| name[name.find('-').map_or(0, |at| at + 1)..].to_string());
    let price =
        Udf::new(|cents: i64, quantity: i32| cents * i64::from(quantity * if quantity >= 10 { 90 } else { 100 }) / 100);
    Ok(Box::new(move || {
        digest(&read()?.group_by([code.call(["product"])]).agg([sum(price.call([col("cents"), col("quantity")]))]))
    }))
}
