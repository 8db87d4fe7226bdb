use std::{env, fs};

const HEADER: &str = "../../include/sinter.h";

#[test]
fn the_committed_header_is_current() {
    let mut config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let version = format!("\n#define SINTER_VERSION \"{}\"\n\n", env!("CARGO_PKG_VERSION"));
    config.after_includes = config.after_includes.map(|text| version + &text);
    let mut header = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap().write(&mut header);
    // cbindgen puts a space after a renamed type, even one that ends in a star.
    let tidy = |line: &str| if line.starts_with(['/', '#']) { line.into() } else { line.replace("* ", "*") } + "\n";
    let header: String = String::from_utf8(header).unwrap().lines().map(tidy).collect();
    if env::var_os("SINTER_UPDATE").is_some() {
        fs::write(HEADER, &header).unwrap();
    }
    assert!(
        fs::read_to_string(HEADER).unwrap() == header,
        "include/sinter.h is stale; run `SINTER_UPDATE=1 tests/run`"
    );
}
