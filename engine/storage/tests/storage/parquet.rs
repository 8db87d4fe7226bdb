use std::fs;

use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use sinter_core::table::FALSE_STATISTICS;
use sinter_core::{DataType, Field, Scalar, Schema, SimdLevel};
use sinter_storage::MemoryTable;
use sinter_storage::arrow::{from_record_batch, to_arrow_schema, to_record_batch};

use crate::support::*;

/// As another writer encodes the rows.
fn encode(schema: &Schema, rows: &Rows, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let arrow_schema = to_arrow_schema(schema);
    let mut writer = ArrowWriter::try_new(Vec::new(), arrow_schema.clone(), Some(properties.build())).unwrap();
    writer.write(&to_record_batch(&in_memory(schema, rows).batches()[0], schema, &arrow_schema).unwrap()).unwrap();
    writer.into_inner().unwrap()
}

fn layouts() -> Vec<WriterPropertiesBuilder> {
    let small = || WriterProperties::builder().set_write_batch_size(100).set_data_page_row_count_limit(700);
    let plain = || small().set_dictionary_enabled(false);
    let split = ["c3", "c4", "c5", "c6", "c9"].into_iter();
    vec![
        WriterProperties::builder().set_compression(Compression::SNAPPY),
        small().set_dictionary_page_size_limit(2000).set_max_row_group_row_count(Some(5000)),
        plain().set_compression(Compression::LZ4_RAW),
        plain().set_writer_version(WriterVersion::PARQUET_2_0).set_compression(Compression::SNAPPY),
        split.fold(plain(), |layout, name| layout.set_column_encoding(name.into(), Encoding::BYTE_STREAM_SPLIT)),
    ]
}

#[test]
fn every_layout_reads_alike_whichever_rows_are_wanted() {
    let (schema, folder) = (schema(&[flat_types(), nested_types()].concat()), tempfile::tempdir().unwrap());
    let choices: [fn(usize) -> bool; 3] = [|_| true, |row| row * row % 23 == 2, |row| row % 4500 > 4400];
    for (distinct, nulls, simd) in [
        (40, 0, SimdLevel::Avx512),
        (40, 95, SimdLevel::Portable),
        (5000, 10, SimdLevel::Avx512),
        (900, 3, SimdLevel::Avx2),
    ] {
        let rows = Random(2).rows(&schema, 9000, distinct, nulls);
        for layout in layouts() {
            let path = folder.path().join("rows.parquet");
            fs::write(&path, encode(&schema, &rows, layout)).unwrap();
            let table = open("parquet", &path, &[], None).unwrap();
            assert_eq!(table.schema(), &schema);
            for is_wanted in choices {
                let expected: Rows =
                    (0..rows.len()).filter(|row| is_wanted(*row)).map(|row| rows[row].clone()).collect();
                assert_rows(&read_some(&table, simd, is_wanted).unwrap(), &expected);
            }
        }
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_an_answer() {
    let (schema, folder) = (schema(&[flat_types(), nested_types()].concat()), tempfile::tempdir().unwrap());
    let (mut random, path, mut errors) = (Random(3), folder.path().join("damaged.parquet"), 0);
    let rows = random.rows(&schema, 60, 30, 20);
    for layout in layouts() {
        let whole = encode(&schema, &rows, layout);
        for trial in 0..400 {
            let mut bytes = whole.clone();
            match trial % 20 {
                0 => bytes.truncate(random.below(whole.len())),
                1 => _ = bytes.drain(100..100 + random.below(300)),
                _ => (0..3).for_each(|_| bytes[random.below(whole.len())] ^= 1 << random.below(8)),
            }
            fs::write(&path, bytes).unwrap();
            let outcome = open("parquet", &path, &[], None).and_then(|table| {
                (0..table.schema().len()).for_each(|column| _ = table.statistics(column));
                read_some(&table, SimdLevel::Avx512, |row| trial % 2 == 0 || row % 9 == 0)
            });
            if let Err(error) = outcome {
                assert!(
                    error.message().contains("damaged.parquet") || error.condition() == "COLUMN_ALREADY_EXISTS",
                    "{error}"
                );
                errors += 1;
            }
        }
    }
    assert!(errors > 500);
}

#[test]
fn false_statistics_are_caught_and_then_ignored() {
    let (schema, file) = (schema(&[DataType::Long]), tempfile::NamedTempFile::new().unwrap());
    let rows: Rows = [5, 0x0102_0304, 6].map(|value| vec![Scalar::Int(value)]).into();
    let mut bytes = encode(&schema, &rows, WriterProperties::builder());
    let places: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(&[4, 3, 2, 1])).collect();
    places[1..].iter().for_each(|&at| bytes[at..at + 4].copy_from_slice(&[6, 0, 0, 0]));
    fs::write(&file, bytes).unwrap();
    let table = open("parquet", file.path(), &[], None).unwrap();
    assert_eq!(read(&table).unwrap_err().condition(), FALSE_STATISTICS);
    assert_rows(&read(&(std::sync::Arc::new(cached(table)) as _)).unwrap(), &rows);
}

#[test]
fn a_struct_whose_fields_are_all_missing_keeps_its_nulls() {
    let (stored, file) =
        (schema(&[DataType::Struct(schema(&[DataType::Int]))]), tempfile::NamedTempFile::new().unwrap());
    let rows = Random(4).rows(&stored, 50, 9, 40);
    fs::write(&file, encode(&stored, &rows, WriterProperties::builder())).unwrap();
    let declared = schema(&[DataType::Struct([Field::new("other", DataType::String, true)].into())]);
    let found = read(&open("parquet", file.path(), &[], Some(&declared)).unwrap()).unwrap();
    assert!(found.iter().map(|row| row[0].is_null()).eq(rows.iter().map(|row| row[0].is_null())));
}

#[test]
fn a_slice_of_arrow_comes_back() {
    let schema = schema(&[flat_types(), nested_types()].concat());
    let rows = Random(5).rows(&schema, 200, 5000, 15);
    let arrow = to_record_batch(&in_memory(&schema, &rows).batches()[0], &schema, &to_arrow_schema(&schema)).unwrap();
    let batch = from_record_batch(&arrow.slice(31, 100), &schema, context().budget).unwrap();
    assert_rows(&read(&(std::sync::Arc::new(MemoryTable::new(schema, vec![batch])) as _)).unwrap(), &rows[31..131]);
}
