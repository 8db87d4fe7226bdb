//! A short, seeded run of each fuzz target. With `SINTER_FUZZ_SEEDS`, the unchanged inputs are saved to that folder.

#[path = "../fuzz/checks.rs"]
mod checks;

use std::path::Path;
use std::{env, fs};

use sinter::Result;

use crate::{Random, session};

/// Each mutant has a few bytes changed, cut, or copied from another seed. Some must pass, and some be refused.
fn mutate(name: &str, seeds: &[Vec<u8>], count: usize, check: fn(&[u8]) -> Result<()>) {
    if let Some(folder) = env::var_os("SINTER_FUZZ_SEEDS").map(|root| Path::new(&root).join(name)) {
        fs::create_dir_all(&folder).unwrap();
        seeds.iter().enumerate().for_each(|(number, seed)| fs::write(folder.join(number.to_string()), seed).unwrap());
    }
    let (mut random, mut refused) = (Random(1), 0);
    for _ in 0..count {
        let [mut bytes, other] = [(); 2].map(|()| seeds[random.below(seeds.len())].clone());
        for _ in 0..=random.below(3) {
            let (at, from) = (random.below(bytes.len()), random.below(other.len()));
            let (end, piece) = (bytes.len().min(at + random.below(12)), &other[from..other.len().min(from + 12)]);
            match random.below(6) {
                0 => _ = bytes.splice(at..end, piece.iter().copied()),
                1 => bytes[at..end].iter_mut().zip(piece).for_each(|(byte, new)| *byte = *new),
                2 => bytes[at] = [0, 0x7f, 0x80, 0xff][from % 4],
                _ => bytes[at] ^= 1 << random.below(8),
            }
        }
        if let Err(error) = check(&bytes) {
            assert_ne!(error.condition(), "INTERNAL_ERROR", "{error}");
            refused += 1;
        }
    }
    assert!(0 < refused && refused < count);
}

#[test]
fn parquet() -> Result<()> {
    let ((session, folder), mut seeds) = (session(), Vec::new());
    let columns = [
        "id, nullif(id % 5, 0) AS few, id % 2 = 0 AS flag",
        "string(id * 7919) AS text, nullif(string(id % 3), '1') AS kind",
        "id / 3 AS double, CAST(id AS DECIMAL(30, 2)) AS wide, timestamp_seconds(id) AS time",
        "array(id, NULL) AS list, map(string(id % 4), named_struct('a', array(string(id)))) AS nested",
    ];
    for (columns, codec) in columns.iter().flat_map(|list| ["none", "snappy", "zstd", "lz4"].map(|codec| (list, codec)))
    {
        let (path, rows) =
            (folder.path().join(seeds.len().to_string()), session.sql(&format!("SELECT {columns} FROM range(150)"))?);
        rows.write().option("compression", codec).parquet(&path)?;
        let files = path.read_dir().unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        seeds.extend(files.filter(|bytes| !bytes.is_empty()));
    }
    seeds.iter().try_for_each(|seed| checks::parquet(seed))?;
    mutate("parquet", &seeds, 3000, checks::parquet);
    Ok(())
}

#[test]
fn sql() {
    let folders = Path::new("sql").read_dir().unwrap().filter_map(|entry| entry.unwrap().path().read_dir().ok());
    let mut seeds = Vec::new();
    for text in folders.flatten().filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok()) {
        let statements = text.split("\n\n").filter_map(|record| record.split("\n----").next()?.split_once('\n'));
        seeds.extend(statements.map(|(_, sql)| sql.as_bytes().to_vec()).filter(|sql| checks::sql(sql).is_ok()));
    }
    seeds.sort();
    mutate("sql", &seeds, 20_000, checks::sql);
}
