//! What the scheduler knows of an RDD, whatever its elements are.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sinter_core::{HashSet, Result};

use super::Partitioning;
use super::elements::Deep;
use super::stage::Job;
use crate::profile::{Run, Step};

/// The deepest that [`Lineage::describe`] indents, so that its text grows no faster than the lineage.
const MOST_INDENTED: usize = 32;

/// An RDD's place among its ancestors.
#[derive(Clone)]
pub struct Lineage(Deep<Arc<Node>>);

pub struct Node {
    pub(super) id: usize,
    pub(super) name: String,
    pub(super) partitions: usize,
    pub(super) parents: Vec<Lineage>,
    /// Whether all of the parents is computed, in a stage of its own, before any of this.
    pub(super) is_wide: bool,
    pub(super) partitioning: Option<Partitioning>,
    pub(super) location: Option<Arc<dyn Fn(usize) -> Option<usize> + Send + Sync>>,
    pub(super) store: Option<Arc<dyn Store>>,
}

/// What an RDD keeps from job to job.
pub(super) trait Store: Send + Sync {
    /// Whether it can do without its parents.
    fn is_complete(&self) -> bool;

    /// Runs before the tasks that read it, and after its parents have been prepared.
    fn prepare(&self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// For `unpersist`.
    fn release(&self) {}
}

impl Node {
    pub(super) fn new(name: impl Into<String>, partitions: usize, parents: &[&Lineage]) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self {
            id: NEXT.fetch_add(1, Relaxed),
            name: name.into(),
            partitions,
            parents: parents.iter().copied().cloned().collect(),
            is_wide: false,
            partitioning: None,
            location: None,
            store: None,
        }
    }
}

impl From<Node> for Lineage {
    fn from(node: Node) -> Self {
        Self(Deep::new(Arc::new(node)))
    }
}

impl std::ops::Deref for Lineage {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Lineage {
    /// A child each of whose partitions reads the same partition of this.
    pub(super) fn child(&self, name: impl Into<String>, keeps_keys: bool) -> Node {
        let partitioning = self.partitioning.clone().filter(|_| keeps_keys);
        Node { partitioning, location: self.location.clone(), ..Node::new(name, self.partitions, &[self]) }
    }

    /// Runs every stage that this needs and whose output is missing, parents first.
    pub(super) fn prepare(&self, job: &Job) -> Result<()> {
        let (mut pending, mut visited) = (vec![(self, false)], HashSet::default());
        while let Some((node, has_parents_ready)) = pending.pop() {
            if has_parents_ready {
                node.store.iter().try_for_each(|store| store.prepare(job))?;
            } else if visited.insert(node.id) && !node.store.as_ref().is_some_and(|store| store.is_complete()) {
                pending.push((node, true));
                pending.extend(node.parents.iter().rev().map(|parent| (parent, false)));
            }
        }
        Ok(())
    }

    /// The RDDs that are computed in one stage with this, parents first.
    pub(super) fn steps(&self, run: &Run) -> Vec<Step> {
        let (mut pending, mut visited, mut steps) = (vec![self], HashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            let is_read = |rdd| rdd == node.id || node.is_wide && node.parents.iter().any(|parent| parent.id == rdd);
            let inputs = run.claim(|_, stage| stage.rdd.is_some_and(is_read));
            let detail = format!("RDD {}, {} partitions", node.id, node.partitions);
            steps.push(Step { name: node.name.clone(), detail, rows: None, inputs });
            pending.extend(node.parents.iter().filter(|parent| !node.is_wide && visited.insert(parent.id)));
        }
        steps.reverse();
        steps
    }

    pub(super) fn describe(&self) -> String {
        let (mut pending, mut visited, mut text) = (vec![(self, 0, true)], HashSet::default(), String::new());
        while let Some((node, depth, starts_stage)) = pending.pop() {
            let indent = " |  ".repeat(usize::min(depth, MOST_INDENTED));
            let mark = if starts_stage { format!("({})", node.partitions) } else { " | ".into() };
            let is_new = visited.insert(node.id);
            text += &format!("{indent}{mark} {} [{}]{}\n", node.name, node.id, if is_new { "" } else { " as above" });
            let parents = node.parents.iter().rev().filter(|_| is_new);
            pending.extend(parents.map(|parent| (parent, depth + usize::from(node.is_wide), node.is_wide)));
        }
        text
    }
}
