//! Resolved plans. The analyzer makes them, the optimizer rewrites them, and the planner leaves only operators that
//! the executor runs: such a plan is called physical.
//!
//! Columns go by their ids, never by position, except at the inputs of a union or recursion and at a plan's root.
//! An id is defined by one operator in a query, and passes upward unchanged.

mod operator;

use std::sync::Arc;

use sinter_core::with_stack;
use sinter_functions::{Attribute, Expr};

pub use operator::*;

#[derive(Clone)]
pub struct Query {
    pub root: Plan,
    /// Plans that [`Operator::Shared`] reads. Each runs at most once, when first needed, and mentions no outer column.
    pub shared: Vec<Plan>,
    /// Uncorrelated scalar subqueries, which the optimizer moves here. Each gives at most one row, or else fails.
    /// [`Expr::parameter`] reads its columns from anywhere in the query; they are NULL if there is no row.
    pub scalars: Vec<Plan>,
}

/// An immutable tree that is cheap to clone.
#[derive(Clone)]
pub struct Plan(Arc<Node>);

struct Node {
    operator: Operator,
    inputs: Vec<Plan>,
    output: Arc<[Attribute]>,
    rows: Option<f64>,
}

impl Plan {
    pub fn new(operator: Operator, inputs: Vec<Plan>) -> Self {
        let output = operator.output(&inputs);
        Self(Arc::new(Node { operator, inputs, output, rows: None }))
    }

    /// One row of no columns: the input of a `SELECT` without `FROM`.
    pub fn one_row() -> Self {
        Self::new(Operator::Values { columns: Vec::new(), rows: Arc::new([Vec::new()]) }, Vec::new())
    }

    /// `operator` over this plan.
    pub fn then(self, operator: Operator) -> Self {
        Self::new(operator, vec![self])
    }

    pub fn filter(self, predicate: Expr) -> Self {
        if predicate.conjuncts().is_empty() { self } else { self.then(Operator::Filter(predicate)) }
    }

    pub fn project(self, columns: Vec<Named>) -> Self {
        self.then(Operator::Project(columns))
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub fn inputs(&self) -> &[Plan] {
        &self.0.inputs
    }

    /// The first input.
    pub fn input(&self) -> &Plan {
        &self.0.inputs[0]
    }

    pub fn output(&self) -> &[Attribute] {
        &self.0.output
    }

    /// The estimated row count, which the planner gives every node of a physical plan.
    pub fn rows(&self) -> Option<f64> {
        self.0.rows
    }

    pub fn with_rows(mut self, rows: f64) -> Self {
        if let Some(node) = Arc::get_mut(&mut self.0) {
            node.rows = Some(rows);
            return self;
        }
        let Node { operator, inputs, output, .. } = &*self.0;
        Self(Arc::new(Node {
            operator: operator.clone(),
            inputs: inputs.clone(),
            output: Arc::clone(output),
            rows: Some(rows),
        }))
    }

    pub fn with_inputs(&self, inputs: Vec<Plan>) -> Self {
        Self::new(self.operator().clone(), inputs)
    }

    /// The same for clones of a plan and for nothing else alive.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.inputs.is_empty() {
            with_stack(|| self.inputs.clear());
        }
    }
}
