//! Keeps the files that are made from the registry of functions current.

use std::collections::BTreeMap;
use std::{env, fs};

use sinter_functions::registry::{ANY, Definition, FAMILIES, Resolver};

const NOTICE: &str = "Generated from the registry of functions. To update it, run `SINTER_UPDATE=1 tests/run`.";
/// These take a Rust value where SQL takes an expression, and are written out in `functions/mod.rs`.
const WRITTEN_OUT: [&str; 1] = ["when"];
const KEYWORDS: [&str; 10] = ["if", "in", "mod", "struct", "type", "typeof", "else", "match", "fn", "try"];

fn check(path: &str, text: &str) {
    if env::var_os("SINTER_UPDATE").is_some() {
        fs::write(format!("../../{path}"), text).unwrap();
    }
    assert!(fs::read_to_string(format!("../../{path}")).unwrap() == text, "{path} is stale. {NOTICE}");
}

/// By name, without operators.
fn named(definitions: impl IntoIterator<Item = &'static Definition>) -> BTreeMap<&'static str, &'static Definition> {
    let all =
        definitions.into_iter().flat_map(|definition| definition.names.iter().map(move |name| (*name, definition)));
    all.filter(|(name, _)| is_word(name)).collect()
}

fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn identifier(name: &str) -> String {
    let name = name.to_lowercase();
    if KEYWORDS.contains(&name.as_str()) { format!("r#{name}") } else { name }
}

fn declaration(name: &str, definition: &Definition) -> String {
    let (required, most) = (*definition.arity.start(), *definition.arity.end());
    let mut parameters: Vec<String> = Vec::new();
    for word in definition.parameters.split([',', '[', ']', ' ']).filter(|word| is_word(word)).map(identifier) {
        if !parameters.contains(&word) {
            parameters.push(word);
        }
    }
    if parameters.len() < required {
        parameters = (1..=required).map(|position| format!("arg{position}")).collect();
    }
    let (rust, fixed) = (identifier(name), format!("({})", parameters[..required].join(", ")));
    let (names, parameters) = match definition.resolver {
        _ if required == most => (rust, fixed),
        Resolver::Scalar(_) | Resolver::Generator(_) if most == ANY => (rust, "[..]".into()),
        _ => (format!("{rust}, {name}_with"), fixed),
    };
    let doc = format!("`{name}({})`: {}", definition.parameters, definition.summary);
    format!("function!({names} = {name:?} {parameters} {doc:?});\n")
}

#[test]
fn the_functions_module_is_current() {
    let mut text = format!("//! {NOTICE}\n\n#![allow(clippy::too_many_arguments)]\n\nuse super::function;\n\n");
    for (name, definition) in named(FAMILIES.iter().flat_map(|(_, definitions)| *definitions)) {
        if !WRITTEN_OUT.contains(&name) {
            text += &declaration(name, definition);
        }
    }
    check("engine/api/src/functions/generated.rs", &text);
}

#[test]
fn the_list_of_functions_is_current() {
    let mut families: BTreeMap<&str, Vec<&Definition>> = BTreeMap::new();
    for (family, definitions) in FAMILIES {
        families.entry(family).or_default().extend(*definitions);
    }
    let mut text = format!("# Functions\n\n<!-- {NOTICE} -->\n\nEach is in SQL, and in Rust's `sinter::functions`.\n");
    for (family, definitions) in families {
        text += &format!("\n## {}{}\n\n| Function | Result |\n|---|---|\n", family[..1].to_uppercase(), &family[1..]);
        for (name, definition) in named(definitions) {
            let cells = [format!("`{name}({})`", definition.parameters), definition.summary.into()];
            text += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
        }
    }
    check("docs/functions.md", &text);
}
