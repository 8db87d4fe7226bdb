//! Tells tables which fields of their structs a query reads, so that they need not decode the others.

use std::collections::BTreeMap;

use sinter_core::{DataType, Field, HashMap, with_stack};
use sinter_functions::{Attribute, ColumnId, Expr, Kind};

use crate::logical::{Operator, Plan, Query};

/// What is read of a value. An array stands for its elements.
#[derive(Clone)]
enum Need {
    All,
    Fields(BTreeMap<usize, Need>),
}

#[derive(Default)]
struct Needs(HashMap<ColumnId, Need>);

pub(super) fn narrow_scans(query: Query) -> Query {
    let reads_structs = |operator: &Operator| matches!(operator, Operator::Scan { columns, .. } if columns.iter().any(|(_, column)| has_fields(&column.data_type)));
    if !query.any_operator(reads_structs) {
        return query;
    }
    query.map_plans(|tree, _| {
        let mut needs = Needs::default();
        needs.read_whole(tree);
        tree.for_each_node(|plan| needs.visit(plan));
        tree.transform_up(&mut |plan| {
            let Operator::Scan { table, columns } = plan.operator() else { return None };
            let narrow = |(position, column): &(usize, Attribute)| {
                let need = needs.0.get(&column.id).filter(|need| matches!(need, Need::Fields(_)))?;
                Some((*position, need.apply(&column.data_type)))
            };
            let table = table.clone().with_fields(columns.iter().filter_map(narrow).collect())?;
            Some(Plan::new(Operator::Scan { table, columns: columns.clone() }, Vec::new()).with_rows_of(plan))
        })
    })
}

fn has_fields(data_type: &DataType) -> bool {
    data_type.any(&|part| matches!(part, DataType::Struct(_)))
}

impl Needs {
    /// The operators above `plan` must have been visited.
    fn visit(&mut self, plan: &Plan) {
        match plan.operator() {
            Operator::Project(columns) => columns
                .iter()
                .filter(|column| !column.is_passed())
                .for_each(|column| self.define(&column.attribute, &column.expr)),
            Operator::Generate { array, element, .. } => self.define(element, array),
            operator if operator.reads_by_position() => plan.inputs().iter().for_each(|input| self.read_whole(input)),
            operator => operator.for_each_expr(|expr| self.read(expr, Need::All)),
        }
    }

    fn read_whole(&mut self, plan: &Plan) {
        self.0.extend(plan.output().iter().map(|column| (column.id, Need::All)));
    }

    fn define(&mut self, column: &Attribute, value: &Expr) {
        self.read(value, self.0.get(&column.id).cloned().unwrap_or(Need::All));
    }

    fn read(&mut self, expr: &Expr, need: Need) {
        if !self.read_path(expr, need) {
            expr.walk(&mut |node| node.has_columns() && !self.read_path(node, Need::All));
        }
    }

    /// Whether `expr` is a column or a path of fields into one.
    fn read_path(&mut self, mut expr: &Expr, mut need: Need) -> bool {
        while let Kind::Call(function) = expr.kind()
            && let ("get_field" | "get_fields", Ok(index)) = (function.name(), function.details().parse())
        {
            (expr, need) = (&expr.args()[0], Need::Fields([(index, need)].into()));
        }
        expr.as_column().map(|id| self.0.entry(id).or_insert(Need::Fields(BTreeMap::new())).add(need)).is_some()
    }
}

impl Need {
    fn add(&mut self, other: Need) {
        match (self, other) {
            (Self::Fields(own), Self::Fields(others)) => others.into_iter().for_each(|(index, other)| {
                with_stack(|| own.entry(index).or_insert(Self::Fields(BTreeMap::new())).add(other))
            }),
            (this, _) => *this = Self::All,
        }
    }

    /// `data_type`, with `Null` for the fields that are not needed.
    fn apply(&self, data_type: &DataType) -> DataType {
        with_stack(|| match (self, data_type) {
            (Self::Fields(_), DataType::Array(element, nullable)) => DataType::array(self.apply(element), *nullable),
            (Self::Fields(needs), DataType::Struct(fields)) => {
                let narrow = |(index, field): (usize, &Field)| Field {
                    data_type: needs.get(&index).map_or(DataType::Null, |need| need.apply(&field.data_type)),
                    ..field.clone()
                };
                DataType::Struct(fields.iter().enumerate().map(narrow).collect())
            }
            _ => data_type.clone(),
        })
    }
}
