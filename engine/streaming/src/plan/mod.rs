//! Cuts an analyzed plan at its stateful operators, and refuses what Spark refuses.

mod event_time;
mod piece;
mod predicates;
mod slot;
mod stateful;
mod stream;

use std::sync::Arc;

pub(crate) use event_time::{EventTimes, Watermark};
pub(crate) use piece::Piece;
pub(crate) use predicates::is_over;
use sinter_catalyst::logical::{JoinKind, Operator, Plan};
use sinter_core::table::Table;
use sinter_core::{HashMap, Result, Scalar, bail, with_stack};
use sinter_functions::{Attribute, Context, Expr};
pub(crate) use slot::Slot;
pub(crate) use stream::Origin;
pub use stream::{Analysis, Marker, Stream, is_streaming};

use crate::operators::Stateful;
use crate::{OutputMode, refused};

/// A query's pieces. Running `operators` in order and then `root` is one batch.
pub(crate) struct Dataflow {
    pub inputs: Vec<Input>,
    pub watermarks: Vec<Watermark>,
    pub operators: Vec<Node>,
    pub root: Piece,
    /// They differ between two analyses if the query asks for the time.
    pub literals: Vec<Scalar>,
    pub is_deterministic: bool,
}

pub(crate) struct Input {
    /// A [`Stream`] whose origin is a source.
    pub table: Arc<dyn Table>,
    pub slot: Arc<Slot>,
}

pub(crate) struct Node {
    pub operator: Box<dyn Stateful>,
    pub output: Arc<Slot>,
    /// The milliseconds by which its watermark trails the query's, if it has one.
    pub lag: Option<i64>,
    /// The number of the first operator below it, or else its own.
    pub first: usize,
}

/// A plan whose streams have been replaced by slots.
#[derive(Clone)]
pub(crate) struct Branch {
    pub plan: Plan,
    pub times: EventTimes,
    is_streaming: bool,
    lag: Option<i64>,
    first_operator: Option<usize>,
    has_aggregate: bool,
    has_groups: bool,
    /// Whether it may give rows that the watermark has passed.
    gives_late_rows: bool,
}

pub(crate) struct Cutter<'a> {
    context: &'a Context,
    pub mode: OutputMode,
    is_continuous: bool,
    shared: Vec<Plan>,
    visited_shared: HashMap<usize, Branch>,
    inputs: Vec<Input>,
    watermarks: Vec<Watermark>,
    operators: Vec<Node>,
    literals: Vec<Scalar>,
    is_deterministic: bool,
}

impl Dataflow {
    pub fn new(analysis: &Analysis, context: &Context, mode: OutputMode, is_continuous: bool) -> Result<Self> {
        let mut cutter = Cutter {
            context,
            mode,
            is_continuous,
            shared: Vec::new(),
            visited_shared: HashMap::default(),
            inputs: Vec::new(),
            watermarks: Vec::new(),
            operators: Vec::new(),
            literals: Vec::new(),
            is_deterministic: true,
        };
        let root = cutter.query(analysis, |cutter, root| {
            if !root.is_streaming {
                bail!("WRITE_STREAM_NOT_ALLOWED", "`writeStream` can be called only on a streaming DataFrame.");
            } else if mode == OutputMode::Complete && !root.has_aggregate {
                return Err(cutter.wrong_mode("a query without an aggregation"));
            }
            cutter.piece(root.plan)
        })?;
        let Cutter { inputs, watermarks, operators, literals, is_deterministic, .. } = cutter;
        Ok(Self { inputs, watermarks, operators, root, literals, is_deterministic })
    }

    pub fn explain(&self) -> String {
        let mut text = format!("== Physical Plan ==\n{}", self.root.query);
        for Node { operator, output, .. } in self.operators.iter().rev() {
            text += &format!("\n== {}: {} ==\n", output.describe(), operator.signature());
            operator.inputs().into_iter().for_each(|piece| text += &piece.query.to_string());
        }
        text
    }
}

impl Branch {
    /// `plan` with all that is known of `inputs`.
    fn over(plan: Plan, inputs: &[Branch]) -> Self {
        let any = |test: fn(&Branch) -> bool| inputs.iter().any(test);
        let mut times = EventTimes(inputs.iter().flat_map(|input| input.times.0.clone()).collect());
        times.pass_through(&plan);
        Self {
            plan,
            times,
            is_streaming: any(|input| input.is_streaming),
            lag: inputs.iter().filter_map(|input| input.lag).max(),
            first_operator: inputs.iter().filter_map(|input| input.first_operator).min(),
            has_aggregate: any(|input| input.has_aggregate),
            has_groups: any(|input| input.has_groups),
            gives_late_rows: any(|input| input.gives_late_rows),
        }
    }
}

impl Cutter<'_> {
    pub fn piece(&self, plan: Plan) -> Result<Piece> {
        Piece::new(plan, &self.shared, self.context)
    }

    pub fn wrong_mode(&self, operation: &str) -> sinter_core::Error {
        let (condition, mode) =
            ("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION", format!("{:?}", self.mode).to_lowercase());
        sinter_core::error!(condition, "The {mode} output mode is not supported for {operation}.")
    }

    /// Visits a query with shared plans of its own, which stay in reach while `finish` runs.
    fn query<T>(&mut self, analysis: &Analysis, finish: impl FnOnce(&mut Self, Branch) -> Result<T>) -> Result<T> {
        let query = analysis(self.context)?;
        let outer = (std::mem::replace(&mut self.shared, query.shared), std::mem::take(&mut self.visited_shared));
        let finished = self.visit(&query.root, &[]).and_then(|root| finish(self, root));
        (self.shared, self.visited_shared) = outer;
        finished
    }

    /// `above` are predicates that the rows will meet further up.
    fn visit(&mut self, plan: &Plan, above: &[Expr]) -> Result<Branch> {
        plan.operator().for_each_expr(|expr| {
            self.is_deterministic &= expr.is_deterministic();
            expr.walk(&mut |node| {
                self.literals.extend(node.as_literal().cloned());
                true
            });
        });
        let marker = if let Operator::Filter(predicate) = plan.operator() { Marker::of(predicate) } else { None };
        let is_plain = matches!(plan.operator(), Operator::Scan { .. } | Operator::Project(_) | Operator::Filter(_));
        if self.is_continuous && (marker.is_some() || !is_plain) {
            return Err(refused("Continuous processing runs only projections and filters"));
        }
        with_stack(|| match (plan.operator(), marker) {
            (Operator::Scan { table, columns }, _) => self.scan(plan, table, columns),
            (Operator::Shared { index, columns }, _) => self.read_shared(plan, *index, columns),
            (Operator::Filter(marked), Some(Marker::Watermark(delay))) => {
                self.watermark(plan, &marked.args()[0], delay, above)
            }
            (_, Some(marker)) => self.deduplicate(plan.input(), marker),
            _ => {
                let below: Vec<_> = (0..plan.inputs().len()).map(|at| predicates::below(plan, at, above)).collect();
                let visit = |(input, terms): (_, &Vec<_>)| self.visit(input, terms);
                let mut inputs = plan.inputs().iter().zip(&below).map(visit).collect::<Result<Vec<_>>>()?;
                if matches!(plan.operator(), Operator::Join { .. }) && inputs.iter().all(|input| input.is_streaming) {
                    for (input, terms) in inputs.iter_mut().zip(below) {
                        input.plan = input.plan.clone().filter(Expr::and(terms));
                    }
                }
                self.operator(plan, &inputs)
            }
        })
    }

    fn scan(&mut self, plan: &Plan, table: &Arc<dyn Table>, columns: &[(usize, Attribute)]) -> Result<Branch> {
        let Some(stream) = Stream::of(&**table) else { return Ok(Branch::over(plan.clone(), &[])) };
        if let Origin::Groups(input, spec) = &stream.origin {
            return self.query(input, |cutter, input| cutter.groups(input, spec, plan.output()));
        }
        let known = self.inputs.iter().position(|input| Arc::ptr_eq(&input.table, table)).unwrap_or_else(|| {
            let slot = Slot::new(table.describe(), table.schema().clone(), self.is_continuous);
            self.inputs.push(Input { table: Arc::clone(table), slot });
            self.inputs.len() - 1
        });
        let scan = Operator::Scan { table: self.inputs[known].slot.clone(), columns: columns.to_vec() };
        Ok(Branch { is_streaming: true, ..Branch::over(Plan::new(scan, Vec::new()), &[]) })
    }

    fn read_shared(&mut self, reader: &Plan, index: usize, columns: &[(usize, Attribute)]) -> Result<Branch> {
        if !self.visited_shared.contains_key(&index) {
            let branch = self.visit(&self.shared[index].clone(), &[])?;
            self.shared[index] = branch.plan.clone();
            self.visited_shared.insert(index, branch);
        }
        let shared = &self.visited_shared[&index];
        let delay = |at: usize| shared.times.delay(&shared.plan.output()[at].expr());
        let times = EventTimes(columns.iter().filter_map(|(at, column)| Some((column.id, delay(*at)?))).collect());
        Ok(Branch { plan: reader.clone(), times, ..shared.clone() })
    }

    fn watermark(&mut self, plan: &Plan, time: &Expr, delay: i64, above: &[Expr]) -> Result<Branch> {
        let others: Vec<_> = plan.output().iter().filter(|own| Some(own.id) != time.as_column()).cloned().collect();
        let earlier: Vec<_> = above.iter().filter(|term| is_over(term, &others)).cloned().collect();
        let input = self.visit(plan.input(), &earlier)?;
        if input.lag.is_some() {
            return Err(refused("A stream that has a watermark cannot be given another"));
        }
        let (watermark, observe) = Watermark::observing(time, delay);
        self.watermarks.push(watermark);
        let times = EventTimes(time.as_column().map(|id| (id, delay)).into_iter().collect());
        Ok(Branch { plan: input.plan.clone().filter(Expr::and(earlier)).filter(observe), times, lag: Some(0), ..input })
    }

    fn operator(&mut self, plan: &Plan, inputs: &[Branch]) -> Result<Branch> {
        let branch = Branch::over(plan.with_inputs(inputs.iter().map(|input| input.plan.clone()).collect()), inputs);
        let is_whole_result = branch.has_aggregate && self.mode == OutputMode::Complete;
        let reason = match plan.operator() {
            _ if !branch.is_streaming => return Ok(branch),
            Operator::Aggregate { .. } => return self.aggregate(branch),
            Operator::Join { kind, condition, dependent } => {
                match (kind, inputs[0].is_streaming, inputs[1].is_streaming) {
                    (_, _, true) if *dependent => "A subquery cannot read a stream",
                    (_, true, true) => return self.join(branch, kind, condition, [&inputs[0], &inputs[1]]),
                    (JoinKind::Full, ..) => "A full outer join of a stream and a table is not supported",
                    (JoinKind::Inner, ..) | (JoinKind::Right, false, _) => return Ok(branch),
                    (JoinKind::Right, ..) => {
                        "A right outer join cannot have a stream on the left and a table on the right"
                    }
                    (_, true, _) => return Ok(branch),
                    _ => "A left outer, semi or anti join cannot have a table on the left and a stream on the right",
                }
            }
            Operator::Union { .. } if inputs.iter().any(|input| !input.is_streaming) => {
                "A union of a stream and a table is not supported"
            }
            Operator::Sort { .. } if !is_whole_result => {
                "A stream can be sorted only after an aggregation, in complete mode"
            }
            Operator::Limit { offset: 1.., .. } => "A stream cannot have an offset",
            Operator::Limit { limit: Some(limit), .. } if !is_whole_result => return self.limit(branch, *limit),
            Operator::Window { .. } => {
                let condition = "NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING";
                bail!(condition, "A stream has no window functions. Group it by `window` instead.")
            }
            Operator::Recursive { .. } => "A recursion cannot read a stream",
            _ => return Ok(branch),
        };
        Err(refused(reason))
    }
}
