//! The `text` format: a row for each line, or for each file.

use std::sync::Arc;

use sinter_core::memory::{Budget, Buffer};
use sinter_core::table::BATCH_ROWS;
use sinter_core::{DataType, Field, Options, Result, Schema, View, bail};

use super::{Input, Parser, Pieces, Syntax, TextFiles, TextOptions};
use crate::Context;
use crate::cells::view_cell;
use crate::source::{DataFile, Files};

pub(crate) fn open(
    files: &Arc<[DataFile]>,
    options: &Options,
    declared: Option<Schema>,
    context: &Context<'_>,
) -> Result<Arc<dyn Files>> {
    let schema = declared.unwrap_or_else(|| [Field::new("value", DataType::String, true)].into());
    if !matches!(&schema[..], [] | [Field { data_type: DataType::String, .. }]) {
        bail!("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "The text format has one column, which is a string.");
    }
    let (mut text, is_whole) = (TextOptions::new(options)?, options.flag("wholeText", false)?);
    (text.must_be_utf8, text.multi_line) = (false, is_whole);
    TextFiles::open(
        Pieces::new(files, text)?,
        Lines { is_whole },
        schema,
        is_whole.then_some(files.len() as u64),
        context,
    )
}

struct Lines {
    is_whole: bool,
}

impl Syntax for Lines {
    fn parser(self: Arc<Self>, _: &Schema, _: &[usize], budget: &Budget) -> Result<Box<dyn Parser>> {
        Ok(Box::new(LineParser {
            is_whole: self.is_whole,
            views: Buffer::new(budget, BATCH_ROWS * size_of::<View>())?,
        }))
    }
}

struct LineParser {
    is_whole: bool,
    views: Buffer,
}

impl Parser for LineParser {
    fn start(&mut self, input: &mut Input, _: bool) -> Result<()> {
        if self.is_whole { input.fill_all() } else { Ok(()) }
    }

    fn advance(&mut self, input: &mut Input) -> Result<usize> {
        while input.text().is_empty() && input.fill()? {}
        for (row, cell) in self.views.items_mut().iter_mut().enumerate() {
            let text = input.text();
            let whole = || (!text.is_empty()).then(|| (text.len() - input.added_len(), text.len()));
            let Some((end, next)) = (if self.is_whole { whole() } else { input.options.first_line(text) }) else {
                return Ok(row);
            };
            *cell = view_cell(View::of(&text[..end]));
            input.consume(next);
        }
        Ok(BATCH_ROWS)
    }

    fn column(&mut self, _: &Input, _: usize, _: Option<&[u16]>) -> Result<*const u8> {
        Ok(self.views.address())
    }
}
