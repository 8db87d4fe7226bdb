use std::fs;

use sinter_core::{DataType, Field, Result, Schema, Settings};
use sinter_functions::cast::write_text;
use sinter_storage::{Destination, write};

use crate::support::*;

/// The columns, and then each row, as text.
fn load(
    name: &str,
    bytes: &[u8],
    format: &str,
    options: &[(&str, &str)],
    schema: Option<&Schema>,
) -> Result<Vec<String>> {
    let (folder, zone) = (tempfile::tempdir().unwrap(), Settings::default().time_zone);
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    let table = open(format, &path, options, schema)?;
    let mut lines =
        vec![table.schema().iter().map(|field| format!("{} {}", field.name, field.data_type)).collect::<Vec<_>>()];
    for row in read(&table)? {
        let cells = row.iter().zip(table.schema().iter()).map(|(value, field)| {
            let mut text = Vec::new();
            if !value.is_null() {
                write_text(&mut text, value.datum(), &field.data_type, &zone);
            }
            String::from_utf8(text).unwrap()
        });
        lines.push(cells.collect());
    }
    Ok(lines.iter().map(|cells| cells.join("|")).collect())
}

fn sniff(text: &str) -> Result<Vec<String>> {
    load("sheet.csv", text.as_bytes(), "", &[], None)
}

#[track_caller]
fn assert_refused(outcome: Result<Vec<String>>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(words.iter().all(|word| error.message().contains(word)), "{error}");
}

#[test]
fn a_sheet_reads_alike_however_it_was_saved() {
    let expected = ["name string|day date|price double", "Ann|2024-01-31|1234.5", "Bo, Jr|2024-02-01|"];
    for text in [
        "name,day,price\nAnn,2024-01-31,1234.5\n\"Bo, Jr\",2024-02-01,\n",
        "\u{feff}name;day;price\r\nAnn;31.01.2024;1.234,50\r\n;;\r\nBo, Jr;01.02.2024;\r\n",
        "Prices\n\nname\tday\tprice\nAnn\t1/31/2024\t1,234.50\nBo, Jr\t2/1/2024\tN/A",
        "```csv\nname,day,price\nAnn,2024-01-31,1234.5\n\"Bo, Jr\",2024-02-01,\n```\n",
        "sep=|\rname|day|price\rAnn | 31 Jan 2024 | 1234.5\rBo, Jr|1 Feb 2024\r",
        ",Prices,,,\n,name,day,price,\n,Ann,2024/01/31,1234.5,\n,\"Bo, Jr\",2024/02/01,,\n",
    ] {
        assert_eq!(sniff(text).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn groups_of_columns_and_totals_are_not_rows() {
    let sheet = b"Who,,Cost,\r\nname,town,net,tax\r\nAnn,Oslo,5,1\r\nBo,Rome,2-,0\r\nTotal,,3,1\r\n,,,\r\n";
    let rows = |options| load("sheet.csv", sheet, "", options, None);
    assert_refused(rows(&[]), &["Line 5", "`footer`"]);
    assert_eq!(
        rows(&[("footer", "true")]).unwrap(),
        ["name string|town string|net int|tax int", "Ann|Oslo|5|1", "Bo|Rome|-2|0"]
    );
    assert_eq!(rows(&[("footer", "false")]).unwrap()[3], "Total||3|1");
}

#[test]
fn codes_stay_text() {
    assert_eq!(
        sniff("zip,phone,gain\n0150,+4722334455,+5\n").unwrap(),
        ["zip string|phone string|gain int", "0150|+4722334455|5"]
    );
}

#[test]
fn what_is_ambiguous_names_its_option() {
    assert_refused(sniff("id,day\n1,01/02/2024\n"), &["01/02/2024", "dateOrder"]);
    assert_refused(sniff("id;price\n1;1.234\n"), &["1.234", "decimalSeparator"]);
    assert_refused(load("a.csv", b"a;b\n1;2\n", "csv", &[], None), &["';'", "`sep`"]);
    assert_refused(load("a.csv", b"a,b\ncaf\xe9,2\n", "csv", &[], None), &["Line 2", "`encoding`"]);
}

#[test]
fn nothing_is_lost_unless_a_mode_allows_it() {
    let schema: Schema = [Field::new("a", DataType::Int, true), Field::new("b", DataType::Int, true)].into();
    let rows = |text: &str, format, options| load("rows", text.as_bytes(), format, options, Some(&schema));
    assert_refused(rows("1,2\n3,x\n", "csv", &[]), &["rows", "Line 2", "`b`", "'x'"]);
    assert_refused(rows("1,2\n3,4,5\n", "csv", &[]), &["Line 2", "3 fields"]);
    assert_refused(rows("{\"a\":1}\n{\"a\":\n", "json", &[]), &["Line 2"]);
    assert_refused(rows("{\"a\":1}\n{\"b\":\"x\"}\n", "json", &[]), &["Line 2", "`b`", "'x'"]);
    assert_eq!(rows("1\n3,x\n", "csv", &[("mode", "PERMISSIVE")]).unwrap()[1..], ["1|", "3|"]);
    assert_eq!(rows("1,2\n3,x\n", "csv", &[("mode", "DROPMALFORMED")]).unwrap()[1..], ["1|2"]);
}

#[test]
fn written_text_comes_back_from_files_that_are_split() {
    use DataType::*;
    let (schema, folder) =
        (schema(&[Long, Double, Decimal(18, 3), String, Date, Boolean, Int]), tempfile::tempdir().unwrap());
    for (format, count) in [("csv", 140_000), ("json", 90_000)] {
        let (rows, path) = (Random(7).rows(&schema, count, 1 << 20, 5), folder.path().join(format));
        let destination =
            Destination { format: format.into(), path: path.display().to_string(), ..Destination::default() };
        write((&*in_memory(&schema, &rows)).into(), &destination, &context()).unwrap();
        let table = open(format, &path, &[], Some(&schema)).unwrap();
        assert_eq!(scan(&table, context().settings.simd).unwrap().partitions().len(), 2);
        assert_rows(&read(&table).unwrap(), &rows);
    }
}

/// A line end that is named turns the quick way off.
#[test]
fn flat_json_reads_as_the_general_parser_reads_it() {
    use DataType::*;
    let values = [
        "0",
        "-0",
        "7",
        "-12",
        "007",
        "1.",
        "1.50",
        "-0.0",
        "1e3",
        "300",
        "0.1234567890123456789",
        "12345678901234567890",
        "-123456789012345.5",
        "1234567890123456.",
        "123456789012345.",
        "null",
        "true",
        "false",
        "nul",
        "\"\"",
        "\"é\"",
        "\"a\\nb\"",
        "\"2024-02-29\"",
        "\"2023-02-29\"",
        "[1]",
        "-",
    ];
    let (schema, mut random) =
        (schema(&[Byte, Long, Double, Decimal(5, 2), String, Date, Boolean, Timestamp]), Random(8));
    for _ in 0..300 {
        let mut line = || {
            let members = (0..random.below(4)).map(|_| {
                format!("\"c{}\":{}{}", random.below(9), ["", " "][random.below(2)], values[random.below(values.len())])
            });
            format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
        };
        let text = (0..12).map(|_| line()).collect::<std::string::String>();
        for schema in [Some(&schema), None] {
            let read = |options: &[_]| load("rows", text.as_bytes(), "json", options, schema).unwrap();
            assert_eq!(read(&[("mode", "PERMISSIVE")]), read(&[("mode", "PERMISSIVE"), ("lineSep", "\n")]), "{text}");
        }
    }
}

/// An empty value that is named sends every record to the general splitter.
#[test]
fn csv_is_split_as_the_general_splitter_splits_it() {
    let fields = [
        "",
        "1",
        "-2.5",
        "a b",
        " c",
        "d ",
        "\"e,f\"",
        "\"\"",
        "\"g\"h",
        "i\"",
        "\"j\\\"k\"",
        "\"l\nm\"",
        "12345678.125",
    ];
    let mut random = Random(9);
    for (width, oddities) in [(1, 13), (3, 3), (3, 13), (16, 3), (17, 7), (40, 3)] {
        let (schema, mut text) = (schema(&vec![DataType::String; width]), String::new());
        for _ in 0..400 {
            let count = width + [0, 0, 0, 0, 1, 2][random.below(6)] - random.below(8) / 7;
            text += &(0..count).map(|_| fields[random.below(oddities)]).collect::<Vec<_>>().join(",");
            text += ["\n", "\r\n", "\r"][random.below(3)];
        }
        for option in ["header", "multiLine", "ignoreLeadingWhiteSpace"] {
            let read = |empty| {
                let options = [("mode", "PERMISSIVE"), ("sep", ","), (option, "true"), ("emptyValue", empty)];
                load("rows", text.as_bytes(), "csv", &options, Some(&schema)).unwrap()
            };
            assert_eq!(read(""), read("?").iter().map(|row| row.replace('?', "")).collect::<Vec<_>>());
        }
    }
}
