//! The pipelines that together give an operator's rows, and the formats that hold the values of them all.

use std::sync::Arc;

use sinter_core::{DataType, Dictionary, Domain, Format, Repr};
use sinter_functions::Expr;
use sinter_functions::emit::{Emitter, Value};

use super::Pipeline;

/// Merging dictionaries pays when there are this many rows for each entry.
const ROWS_PER_MERGED_ENTRY: u64 = 8;

/// The pipelines run one after another, in the order of their rows. There is at least one.
pub(crate) struct Flow {
    pub pipelines: Vec<Pipeline>,
}

/// Expressions that have been evaluated in each pipeline of a flow.
pub(crate) struct Captured {
    /// For keeping each expression's values: their bytes count as stable.
    pub formats: Vec<Format>,
    /// By pipeline, and then by expression. A value is coded only if its format is, and with that dictionary.
    pub values: Vec<Vec<Value>>,
}

impl From<Pipeline> for Flow {
    fn from(pipeline: Pipeline) -> Self {
        Self { pipelines: vec![pipeline] }
    }
}

impl Flow {
    pub fn max_rows(&self) -> u64 {
        self.pipelines.iter().fold(0, |rows, pipeline| rows.saturating_add(pipeline.max_rows))
    }

    /// From here on, each pipeline's partitions are counted after those of the one before.
    pub fn number_partitions(&mut self) {
        for at in 1..self.pipelines.len() {
            let before = &self.pipelines[at - 1];
            self.pipelines[at].e.position.partition = before.e.position.partition + before.source.partitions().len();
        }
    }

    pub fn capture(&mut self, exprs: &[Expr]) -> Captured {
        let evaluate = |pipeline: &mut Pipeline| exprs.iter().map(|expr| pipeline.e.evaluate(expr)).collect();
        let mut values: Vec<Vec<Value>> = self.pipelines.iter_mut().map(evaluate).collect();
        let mut formats = Vec::with_capacity(exprs.len());
        for (at, expr) in exprs.iter().enumerate() {
            let column: Vec<_> = self.pipelines.iter().zip(&values).map(|(p, values)| (&p.e, &values[at])).collect();
            let format = common_format(&column, expr.data_type());
            for (pipeline, values) in self.pipelines.iter_mut().zip(&mut values) {
                values[at] = pipeline.e.converted(&values[at], &format);
            }
            formats.push(format);
        }
        Captured { formats, values }
    }
}

fn common_format(values: &[(&Emitter, &Value)], data_type: &DataType) -> Format {
    let present = || values.iter().filter(|(_, value)| !value.is_always_null());
    let united = present().map(|(_, value)| value.format(data_type)).reduce(|a, b| a.union(&b));
    let mut domain = united.unwrap_or_else(|| values[0].1.format(data_type)).domain;
    if data_type.repr() == Repr::Bytes && !matches!(domain, Domain::Coded(_)) {
        let merged = matches!(data_type, DataType::String | DataType::Binary).then(|| merged_dictionary(present()));
        domain = merged.flatten().map_or(Domain::Bytes { stable: true }, |merged| Domain::Coded(Arc::new(merged)));
    }
    Format { domain, nullable: values.iter().any(|(_, value)| value.is_nullable()) }
}

/// Holds every value, if each is a constant or comes from a small dictionary.
fn merged_dictionary<'a>(values: impl Iterator<Item = &'a (&'a Emitter, &'a Value)>) -> Option<Dictionary> {
    let mut entries = Vec::new();
    for (e, value) in values {
        match (e.known_bytes(value), value.dictionary()) {
            (Some(constant), _) => entries.push(constant),
            (_, Some(small)) if small.len() as u64 <= (e.expected_rows / ROWS_PER_MERGED_ENTRY).max(16) => {
                entries.extend(small.iter());
            }
            _ => return None,
        }
    }
    (!entries.is_empty()).then(|| Dictionary::new(entries))
}
