//! The last line of a sheet, which may sum up the rows instead of being one.

use sinter_core::{Options, Result, bail};

use super::Csv;
use super::sniff::is_value;
use crate::Context;
use crate::records::{Input, Pieces, excerpt};
use crate::source::NO_HINT;

const TOTAL_LABELS: [&str; 9] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "total général"];

/// Ends each file before its footer. Unless the option `footer` says whether there is one, a row of totals is an error.
pub(super) fn cut(csv: &Csv, pieces: &mut Pieces, options: &Options, context: &Context<'_>) -> Result<()> {
    let is_given = options.get("footer").is_some();
    if !options.flag("footer", csv.is_sniffed)? {
        return Ok(());
    }
    let (whole, budget) = (&*pieces, context.budget);
    let ends = context.parallel.map(&whole.pieces, |piece| match piece.bytes.end {
        u64::MAX => whole.read(piece, budget, |input| match last_line(csv, input)? {
            Some((start, line)) if is_given || line == b"```" => Ok(start),
            Some((start, line)) if is_total(csv, &line) => bail!(
                NO_HINT,
                "Line {} looks like a row of totals: {}. Set the option `footer` to true to leave it out, or to false to keep it.",
                input.line_at(start),
                excerpt(&line)
            ),
            _ => Ok(u64::MAX),
        }),
        end => Ok(end),
    })?;
    pieces.pieces.iter_mut().zip(ends).for_each(|(piece, end)| piece.bytes.end = end);
    Ok(())
}

/// The last line that holds anything, and where it starts, unless it is the file's first.
fn last_line(csv: &Csv, input: &mut Input) -> Result<Option<(u64, Vec<u8>)>> {
    let (mut last, is_break) = (None, |byte: &u8| b"\r\n".contains(byte));
    while !input.text().is_empty() || input.fill()? {
        let (text, separator) = (input.text(), &csv.dialect.options.separator);
        if let Some(at) = text.iter().rposition(|byte| *byte > b' ' && *byte != b'"' && !separator.contains(byte)) {
            let start = text[..at].iter().rposition(is_break).map_or(0, |end| end + 1);
            let line = text[start..].split(is_break).next().unwrap_or_default();
            last = Some((input.position() + start as u64, line.to_vec()));
        }
        input.consume(text.len());
    }
    Ok(last.filter(|(start, _)| *start > 0))
}

/// A label, and after it only numbers.
fn is_total(csv: &Csv, line: &[u8]) -> bool {
    let fields = super::sniff::sample(line, &csv.dialect.options).pop().unwrap_or_default();
    let mut filled = fields.iter().filter(|field| !field.is_empty());
    let label = filled.next().map(|label| String::from_utf8_lossy(label).to_lowercase()).unwrap_or_default();
    TOTAL_LABELS.contains(&label.trim_end_matches(':'))
        && filled.clone().count() > 0
        && filled.all(|field| is_value(field))
}
