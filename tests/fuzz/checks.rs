//! What the fuzzer does with an input. Any bytes may give an error, but none a panic or a bad access.

use std::fs;
use std::sync::Arc;

use sinter_catalyst::parser::{Parameters, parse_statement};
use sinter_core::memory::Budget;
use sinter_core::table::{ScanRequest, Table};
use sinter_core::{Result, Serial, Settings, SimdLevel};
use sinter_rdd::BlockManager;
use sinter_storage::{CachedTable, Context, Source};

/// A few bytes can stand for billions of rows.
const MOST_ROWS: u64 = 100_000;

pub fn sql(bytes: &[u8]) -> Result<()> {
    parse_statement(&String::from_utf8_lossy(bytes), &Parameters::default()).map(drop)
}

/// Decodes a file's pages: whole, and then for a few rows of each batch.
pub fn parquet(bytes: &[u8]) -> Result<()> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    fs::write(&file, bytes).expect("room for the input");
    let simd = [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512][bytes.len() % 3];
    let (settings, budget) = (Settings { simd, ..Settings::default() }, Budget::new(256 << 20));
    let context = Context { settings: &settings, budget: &budget, parallel: &Serial };
    let paths = vec![file.path().display().to_string()];
    let table = sinter_storage::open(&Source { format: "parquet".into(), paths, ..Source::default() }, &context)?;
    (0..table.schema().len()).for_each(|column| _ = table.statistics(column));
    if table.rows() > MOST_ROWS {
        return Ok(());
    }
    let whole = CachedTable::build(Arc::clone(&table), &BlockManager::new(budget.clone()), &context).map(drop);
    pick_rows(table, &context).and(whole)
}

fn pick_rows(table: Arc<dyn Table>, context: &Context<'_>) -> Result<()> {
    let (columns, Context { settings, budget, parallel }) = ((0..table.schema().len()).collect::<Vec<_>>(), *context);
    let scan = table.scan(&ScanRequest {
        columns: &columns,
        trust_statistics: true,
        budget,
        simd: settings.simd,
        parallel,
    })?;
    let mut reader = Arc::clone(&scan).reader()?;
    for morsel in scan.partitions().into_iter().flatten() {
        reader.open(morsel)?;
        while let rows @ 1.. = reader.advance()? {
            let wanted: Vec<u16> = (rows as u16 / 2..rows as u16).step_by(17).collect();
            columns.iter().try_for_each(|column| reader.column(*column, Some(&wanted)).map(drop))?;
        }
    }
    Ok(())
}
