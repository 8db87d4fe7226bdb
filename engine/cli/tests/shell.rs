//! The `sinter` program, run as a user runs it.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

/// The exit code, standard output and standard error.
fn sinter(args: &[&str], input: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sinter"));
    let mut child =
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
fn output(args: &[&str]) -> String {
    let (code, out, errors) = sinter(args, "");
    assert_eq!((code, errors.as_str()), (0, ""));
    out
}

#[test]
fn each_format_tells_null_from_empty_text() {
    let sql = "SET a = b; SELECT 1 AS n, 'x,\"y' AS s, '' AS e, string(NULL) AS z";
    assert_eq!(output(&["-e", sql]).lines().nth(4), Some("│   1 │ x,\"y   │        │ NULL   │"));
    assert_eq!(output(&["--format", "record", "-e", sql]), "── 1 ──\nn  1\ns  x,\"y\ne  \nz  NULL\n");
    assert_eq!(output(&["--format", "csv", "-e", sql]), "n,s,e,z\n1,\"x,\"\"y\",\"\",\n");
    assert_eq!(output(&["--format", "json", "-e", sql]), "{\"n\":1,\"s\":\"x,\\\"y\",\"e\":\"\",\"z\":null}\n");
}

#[test]
fn csv_keeps_the_order_and_the_text_of_many_rows() {
    let sql = "SET TIME ZONE '+02:00'; SELECT id, timestamp_seconds(0) AS t, array(1, NULL) AS a, X'0A' AS b,
        string(X'41FF') AS s FROM range(50000) ORDER BY id DESC";
    let line = |id| format!("{id},1970-01-01 02:00:00,\"[1, NULL]\",[0A],A\u{fffd}\n");
    let rows: String = (0..50_000).rev().map(line).collect();
    assert!(output(&["--format", "csv", "-e", sql]) == format!("id,t,a,b,s\n{rows}"));
}

#[test]
fn a_script_stops_at_its_first_error() {
    let (code, out, errors) = sinter(&["--format", "csv"], "SELECT ';' AS a;\nSELECT nothing;\nSELECT 3");
    assert_eq!((code, out.as_str()), (1, "a\n;\n"));
    assert!(errors.starts_with("[UNRESOLVED_COLUMN") && errors.ends_with("       ^^^^^^^\n"), "{errors}");
}

#[test]
fn a_script_saved_on_windows_runs() {
    let folder = tempfile::tempdir().unwrap();
    let (path, script) = (folder.path().join("script.sql"), "\u{feff}-- a comment\r\nSELECT 'é' AS a;\r\n\r\n");
    let wide = |bytes: fn(u16) -> [u8; 2]| script.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [script.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(output(&["--format", "csv", "-f", path.to_str().unwrap()]), "a\né\n");
    }
}

#[test]
fn bad_arguments_are_named() {
    for (args, code, cause) in [
        (["-f", "absent.sql"], 1, "absent.sql"),
        (["--format", "xml"], 2, "xml"),
        (["-c", "sinter.threads=0"], 1, "sinter.threads"),
        (["--verbose", "x"], 2, "--verbose"),
    ] {
        let (actual, _, errors) = sinter(&args, "");
        assert!(actual == code && errors.contains(cause), "{args:?}: {actual} {errors}");
    }
}

#[test]
fn control_characters_are_escaped_unless_a_program_reads_them() {
    let sql = r"SELECT '\u001b[2J\n' AS a";
    assert!(output(&["-e", sql]).contains(r"│ \u001b[2J\n │"));
    assert_eq!(output(&["--format", "csv", "-e", sql]), "a\n\"\x1b[2J\n\"\n");
    let (_, _, errors) = sinter(&["-e", r"SELECT raise_error('\u001b[2J')"], "");
    assert!(errors.contains(r"\u001b[2J") && !errors.contains('\x1b'), "{errors}");
}

#[test]
fn an_underline_allows_for_wide_characters() {
    let (_, _, errors) = sinter(&["-e", "SELECT '日本', `語`"], "");
    assert!(errors.ends_with(&format!("\n{}^^^^\n", " ".repeat(15))), "{errors}");
}

#[test]
fn a_profile_is_written_even_after_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.html");
    let (code, ..) = sinter(&["--profile", path.to_str().unwrap(), "-e", "SELECT sum(id) FROM range(9); oops"], "");
    assert!(code == 1 && fs::read_to_string(path).unwrap().contains("SELECT sum(id) FROM range(9)"));
}
