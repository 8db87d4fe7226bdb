//! The `sinter` program, run as a user runs it.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

/// The exit code, standard output and standard error.
fn sinter(args: &[&str], input: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sinter"));
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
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
    let rule = "+---+----+---+----+\n";
    assert_eq!(output(&["-e", sql]), format!("{rule}|n  |s   |e  |z   |\n{rule}|1  |x,\"y|   |NULL|\n{rule}"));
    assert_eq!(output(&["--format", "csv", "-e", sql]), "n,s,e,z\n1,\"x,\"\"y\",\"\",\n");
    assert_eq!(output(&["--format", "json", "-e", sql]), "{\"n\":1,\"s\":\"x,\\\"y\",\"e\":\"\",\"z\":null}\n");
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
