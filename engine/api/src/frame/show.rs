//! Frames as text, laid out as Spark lays them out.

use std::fmt::Write as _;

use sinter_core::{DataType, Result, with_stack};
use unicode_width::UnicodeWidthStr;

use super::DataFrame;

const MIN_WIDTH: usize = 3;

impl DataFrame {
    /// Prints up to 20 rows, with each value cut to 20 characters.
    pub fn show(&self) -> Result<()> {
        sinter_core::print(&self.show_string(20, 20)?)
    }

    /// Up to `rows` rows as a table. Values are cut to `truncate` characters and aligned right, unless it is zero.
    pub fn show_string(&self, rows: usize, truncate: usize) -> Result<String> {
        let (lines, footer) = self.cells(rows, truncate)?;
        let width = |column: usize| lines.iter().map(|line| line[column].width()).fold(MIN_WIDTH, usize::max);
        let widths: Vec<usize> = (0..lines[0].len()).map(width).collect();
        let rule = format!("+{}+\n", widths.iter().map(|width| "-".repeat(*width)).collect::<Vec<_>>().join("+"));
        let pad = |(text, width): (&String, &usize)| {
            let padding = " ".repeat(width - text.width());
            if truncate > 0 { padding + text } else { format!("{text}{padding}") }
        };
        let render =
            |line: &Vec<String>| format!("|{}|\n", line.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("|"));
        let body: String = lines[1..].iter().map(render).collect();
        Ok(format!("{rule}{}{rule}{body}{rule}{footer}", render(&lines[0])))
    }

    /// Like [`Self::show_string`], with a line for each value.
    pub fn show_vertical_string(&self, rows: usize, truncate: usize) -> Result<String> {
        let (lines, footer) = self.cells(rows, truncate)?;
        let widest =
            |lines: &[Vec<String>]| lines.iter().flatten().map(|text| text.width()).fold(MIN_WIDTH, usize::max);
        let (name_width, value_width) = (widest(&lines[..1]), widest(&lines[1..]));
        let pad = |text: &String, width: usize| format!("{text}{}", " ".repeat(width - text.width()));
        let mut text = String::new();
        for (number, line) in lines[1..].iter().enumerate() {
            text += &format!("{:-<1$}\n", format!("-RECORD {number}"), name_width + value_width + 5);
            for (name, value) in lines[0].iter().zip(line) {
                text += &format!(" {} | {} \n", pad(name, name_width), pad(value, value_width));
            }
        }
        Ok(if text.is_empty() { "(0 rows)".into() } else { text + &footer })
    }

    /// The names and then each row's texts, and the line that says if there are more rows.
    fn cells(&self, rows: usize, truncate: usize) -> Result<(Vec<Vec<String>>, String)> {
        let mut taken = self.take(rows.saturating_add(1))?;
        let has_more = taken.len() > rows;
        taken.truncate(rows);
        let mut lines = vec![self.columns()?.iter().map(|name| cell(name, 0)).collect::<Vec<_>>()];
        for row in taken {
            lines.push(row.texts().iter().map(|text| cell(text, truncate)).collect());
        }
        let footer = format!("only showing top {rows} {}\n", if rows == 1 { "row" } else { "rows" });
        Ok((lines, if has_more { footer } else { String::new() }))
    }

    /// The tree that Spark's `printSchema` prints.
    pub fn schema_string(&self) -> Result<String> {
        let mut text = String::from("root\n");
        write_parts(&mut text, &DataType::Struct(self.schema()?), " |");
        Ok(text)
    }
}

fn cell(text: &str, truncate: usize) -> String {
    const ESCAPES: [(char, &str); 7] = [
        ('\n', "\\n"),
        ('\r', "\\r"),
        ('\t', "\\t"),
        ('\x0c', "\\f"),
        ('\x08', "\\b"),
        ('\x0b', "\\v"),
        ('\x07', "\\a"),
    ];
    let text = ESCAPES.iter().fold(text.to_string(), |text, (control, escape)| text.replace(*control, escape));
    match truncate {
        _ if truncate == 0 || text.chars().count() <= truncate => text,
        ..4 => text.chars().take(truncate).collect(),
        _ => text.chars().take(truncate - 3).chain("...".chars()).collect(),
    }
}

fn write_parts(text: &mut String, data_type: &DataType, prefix: &str) {
    let mut write = |name: &str, part: &DataType, nulls: Option<(&str, bool)>| {
        let nulls = nulls.map(|(label, value)| format!(" ({label} = {value})")).unwrap_or_default();
        writeln!(text, "{prefix}-- {name}: {}{nulls}", type_name(part)).expect("a string takes any text");
        with_stack(|| write_parts(text, part, &format!("{prefix}    |")));
    };
    match data_type {
        DataType::Struct(fields) => {
            fields.iter().for_each(|field| write(&field.name, &field.data_type, Some(("nullable", field.nullable))));
        }
        DataType::Array(element, nullable) => write("element", element, Some(("containsNull", *nullable))),
        DataType::Map(key, value, nullable) => {
            write("key", key, None);
            write("value", value, Some(("valueContainsNull", *nullable)));
        }
        _ => {}
    }
}

fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Byte => "byte".into(),
        DataType::Short => "short".into(),
        DataType::Int => "integer".into(),
        DataType::Long => "long".into(),
        DataType::Array(..) => "array".into(),
        DataType::Map(..) => "map".into(),
        DataType::Struct(_) => "struct".into(),
        other => other.to_string(),
    }
}
