//! Results as tables and as records.

use std::io::Write;

use console::style;
use indicatif::HumanCount;
use sinter::{DataFrame, DataType, Rows};
use unicode_width::UnicodeWidthStr;

use crate::Result;
use crate::screen::{fitted, printable};

/// A terminal's columns, and the rows that it is to get.
pub type Room = Option<(usize, usize)>;

/// Without a terminal, columns are as wide as this many rows need, and the rest stream after them.
const MEASURED_ROWS: usize = 10_000;
/// Sooner than cut a column to less, the last one is left out.
const NARROWEST_CUT: usize = 12;
/// A rule and a blank on each side.
const FRAME: usize = 3;

type Cells = Vec<Option<String>>;

fn cells(rows: &Rows) -> Cells {
    rows.values().map(|value| (!value.is_null()).then(|| printable(&value.text()).into_owned())).collect()
}

pub fn write_table(frame: &DataFrame, room: Room, out: &mut dyn Write) -> Result<()> {
    let (schema, mut rows, mut first) = (frame.schema()?, frame.rows()?, Vec::new());
    while first.len() < room.map_or(MEASURED_ROWS, |(_, rows)| rows) && rows.advance()? {
        first.push(cells(&rows));
    }
    let mut count = first.len();
    while room.is_some() && rows.advance()? {
        count += 1;
    }
    let names: Vec<_> = schema.iter().map(|field| printable(&field.name)).collect();
    let types: Vec<_> = schema.iter().map(|field| printable(&field.data_type.to_string()).into_owned()).collect();
    let needed = (0..schema.len()).map(|at| {
        let texts = first.iter().map(|row| row[at].as_deref().unwrap_or("NULL"));
        texts.chain([&*names[at], &types[at]]).map(str::width).max().unwrap_or_default()
    });
    let widths = shared_out(needed.collect(), room.map(|(columns, _)| columns));
    let is_number: Vec<_> = schema.iter().map(|field| is_number(&field.data_type)).collect();
    let fit = |at: usize, text: &str| fitted(text, widths[at], is_number[at], room.is_some());
    let bar = style("│").dim().to_string();
    let line = |out: &mut dyn Write, cell: &dyn Fn(usize) -> String| {
        (0..widths.len()).try_for_each(|at| write!(out, "{bar} {} ", cell(at))).and_then(|()| writeln!(out, "{bar}"))
    };
    let row = |out: &mut dyn Write, row: &Cells| {
        line(out, &|at| row[at].as_ref().map_or_else(|| style(fit(at, "NULL")).dim().to_string(), |text| fit(at, text)))
    };
    let rule = |left: char, middle: &str, right: char| {
        let parts: Vec<_> = widths.iter().map(|width| "─".repeat(width + 2)).collect();
        style(format!("{left}{}{right}", parts.join(middle))).dim()
    };
    writeln!(out, "{}", rule('┌', "┬", '┐'))?;
    line(out, &|at| style(fit(at, &names[at])).bold().to_string())?;
    line(out, &|at| style(fit(at, &types[at])).dim().to_string())?;
    writeln!(out, "{}", rule('├', "┼", '┤'))?;
    first.iter().try_for_each(|cells| row(out, cells))?;
    while room.is_none() && rows.advance()? {
        row(out, &cells(&rows))?;
    }
    writeln!(out, "{}", rule('└', "┴", '┘'))?;
    if room.is_some() {
        let columns =
            (widths.len() < schema.len()).then(|| format!(", {}", tally(schema.len(), widths.len(), "column")));
        writeln!(out, "{}", style(tally(count, first.len(), "row") + &columns.unwrap_or_default()).dim())?;
    }
    Ok(())
}

/// Each value on a line of its own, never cut.
pub fn write_records(frame: &DataFrame, room: Room, out: &mut dyn Write) -> Result<()> {
    let names: Vec<_> = frame.columns()?.iter().map(|name| printable(name).into_owned()).collect();
    let (width, most) = (names.iter().map(|name| name.width()).max(), room.map_or(usize::MAX, |(_, rows)| rows));
    let (mut rows, mut count) = (frame.rows()?, 0);
    while rows.advance()? {
        count += 1;
        if count <= most {
            writeln!(out, "{}", style(format!("── {count} ──")).dim())?;
            for (name, cell) in names.iter().zip(cells(&rows)) {
                let name = style(fitted(name, width.unwrap_or_default(), false, false)).bold();
                writeln!(out, "{name}  {}", cell.map_or_else(|| style("NULL".into()).dim(), style))?;
            }
        }
    }
    if room.is_some() {
        writeln!(out, "{}", style(tally(count, count.min(most), "row")).dim())?;
    }
    Ok(())
}

fn is_number(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(data_type, Byte | Short | Int | Long | Float | Double | Decimal(..))
}

fn tally(count: usize, shown: usize, noun: &str) -> String {
    let all = format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" });
    if shown < count { format!("{all} ({shown} shown)") } else { all }
}

/// The widths of as many columns as fit. The widest are cut first.
fn shared_out(mut needed: Vec<usize>, terminal: Option<usize>) -> Vec<usize> {
    let Some(terminal) = terminal else { return needed };
    let fits =
        |widths: &[usize], most: usize| widths.iter().map(|width| most.min(*width) + FRAME).sum::<usize>() < terminal;
    needed.truncate((1..=needed.len()).take_while(|count| fits(&needed[..*count], NARROWEST_CUT)).last().unwrap_or(1));
    let most = (1..terminal).rfind(|most| fits(&needed, *most)).unwrap_or(1);
    needed.into_iter().map(|width| width.min(most)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_columns_are_cut_before_any_is_left_out() {
        assert_eq!(shared_out(vec![3, 20, 100], None), [3, 20, 100]);
        assert_eq!(shared_out(vec![3, 20, 100], Some(80)), [3, 20, 47]);
        assert_eq!(shared_out(vec![3, 20, 100], Some(41)), [3, 14, 14]);
        assert_eq!(shared_out(vec![3, 20, 100], Some(30)), [3, 20]);
        assert_eq!(shared_out(vec![100, 3], Some(2)), [1]);
    }

    #[test]
    fn a_wide_character_is_not_split() {
        assert_eq!([4, 5, 6].map(|width| fitted("日本語", width, false, true)), ["日… ", "日本…", "日本語"]);
    }
}
