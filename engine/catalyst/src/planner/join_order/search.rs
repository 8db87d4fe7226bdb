//! The cheapest tree of joins: greedy until few parts are left, and then by dynamic programming.

use std::rc::Rc;

use super::graph::{Graph, Set};
use crate::logical::{JoinKind, Side};
use crate::planner::cost::{build_side, join_cost};

#[derive(Clone)]
pub(super) struct Tree {
    pub set: Set,
    pub rows: f64,
    pub inputs: Option<Rc<(Tree, Tree)>>,
    cost: f64,
    width: f64,
    equal_to: Set,
    tied_to: Set,
}

pub(super) fn best_tree(graph: &Graph) -> Tree {
    let leaves = graph.vertices.iter().enumerate().map(|(at, vertex)| Tree {
        set: 1 << at,
        rows: vertex.rows,
        inputs: None,
        cost: 0.0,
        width: vertex.width,
        equal_to: vertex.equal_to,
        tied_to: vertex.tied_to,
    });
    let mut parts: Vec<Tree> = leaves.collect();
    // The search triples with each part, and should cost far less than the query.
    let rows: f64 = parts.iter().map(|part| part.rows).sum();
    let most_parts = (rows.log10() + 3.5).clamp(6.0, 12.0) as usize;
    let mut is_worth_searching = true;
    while parts.len() > 1 {
        if is_worth_searching && parts.len() <= most_parts {
            parts = search(graph, &parts);
            is_worth_searching = false;
        } else {
            join_smallest(graph, &mut parts);
        }
    }
    parts.remove(0)
}

/// Whether `right` can be joined to `left`, in that order.
fn is_allowed(graph: &Graph, left: &Tree, right: &Tree) -> bool {
    let has_required = |at: usize| graph.vertices[at].requires & !left.set == 0;
    graph.lone_attached(left.set).is_none() && graph.lone_attached(right.set).is_none_or(has_required)
}

/// The two in an order that is allowed, if there is one.
fn oriented<'a>(graph: &Graph, a: &'a Tree, b: &'a Tree) -> Option<(&'a Tree, &'a Tree)> {
    let (first, second) = if a.set.trailing_zeros() < b.set.trailing_zeros() { (a, b) } else { (b, a) };
    [(first, second), (second, first)].into_iter().find(|(left, right)| is_allowed(graph, left, right))
}

fn cost(graph: &Graph, left: &Tree, right: &Tree, rows: f64) -> f64 {
    let kind = graph.lone_attached(right.set).map_or(&JoinKind::Inner, |at| graph.kind(at));
    let build = if build_side(kind, left.rows, right.rows) == Side::Left { left } else { right };
    left.cost
        + right.cost
        + build.rows * build.width
        + join_cost(kind, left.rows, right.rows, rows, right.equal_to & left.set != 0)
}

fn joined_rows(graph: &Graph, left: &Tree, right: &Tree) -> f64 {
    graph.joined_rows((left.set, left.rows), (right.set, right.rows))
}

fn join(graph: &Graph, left: &Tree, right: &Tree, rows: f64) -> Tree {
    Tree {
        set: left.set | right.set,
        rows,
        cost: cost(graph, left, right, rows),
        width: left.width + right.width,
        equal_to: left.equal_to | right.equal_to,
        tied_to: left.tied_to | right.tied_to,
        inputs: Some(Rc::new((left.clone(), right.clone()))),
    }
}

/// Joins the two parts that give the fewest rows. It prefers a hash join to a nested loop, and that to a cross join.
fn join_smallest(graph: &Graph, parts: &mut Vec<Tree>) {
    let pairs = || {
        (0..parts.len())
            .flat_map(|b| (0..b).map(move |a| (a, b)))
            .filter_map(|(a, b)| oriented(graph, &parts[a], &parts[b]))
    };
    let smallest = |reach: fn(&Tree) -> Set| {
        let tied = pairs().filter(|(left, right)| reach(right) & left.set != 0);
        tied.map(|(left, right)| (left, right, joined_rows(graph, left, right))).min_by(|a, b| a.2.total_cmp(&b.2))
    };
    let best =
        smallest(|part| part.equal_to).or_else(|| smallest(|part| part.tied_to)).or_else(|| smallest(|_| Set::MAX));
    let (left, right, rows) = best.expect("the original order is allowed");
    let joined = join(graph, left, right, rows);
    parts.retain(|part| part.set & joined.set == 0);
    parts.push(joined);
}

/// The best tree for each set of parts that can be joined without a cross join.
fn search(graph: &Graph, parts: &[Tree]) -> Vec<Tree> {
    let all = (1usize << parts.len()) - 1;
    let mut best: Vec<Option<Tree>> = vec![None; all + 1];
    let neighbours: Vec<usize> = parts
        .iter()
        .map(|part| {
            (0..parts.len()).filter(|other| part.tied_to & parts[*other].set != 0).map(|other| 1 << other).sum()
        })
        .collect();
    for subset in 1..=all {
        if subset.is_power_of_two() {
            best[subset] = Some(parts[subset.trailing_zeros() as usize].clone());
        } else if is_connected(subset, &neighbours) {
            best[subset] = best_split(graph, &best, subset);
        }
    }
    let (mut left_over, mut components) = (all, Vec::new());
    while left_over != 0 {
        let joinable = (1..=left_over).filter(|subset| subset & !left_over == 0 && best[*subset].is_some());
        let largest = joinable.max_by_key(|subset| subset.count_ones()).expect("each part is a tree");
        components.extend(best[largest].take());
        left_over &= !largest;
    }
    components
}

fn is_connected(subset: usize, neighbours: &[usize]) -> bool {
    let (mut reached, mut visited) = (subset & subset.wrapping_neg(), 0);
    while reached != visited {
        let next = (reached & !visited).trailing_zeros();
        visited |= 1 << next;
        reached |= neighbours[next as usize] & subset;
    }
    reached == subset
}

fn best_split(graph: &Graph, best: &[Option<Tree>], subset: usize) -> Option<Tree> {
    let rest = subset & (subset - 1);
    let (mut part, mut rows, mut cheapest) = (rest, None, None::<(f64, &Tree, &Tree)>);
    while part != 0 {
        if let (Some(a), Some(b)) = (&best[part], &best[subset ^ part])
            && let Some((left, right)) = oriented(graph, a, b)
        {
            let cost = cost(graph, left, right, *rows.get_or_insert_with(|| joined_rows(graph, left, right)));
            if cheapest.is_none_or(|(least, ..)| cost < least) {
                cheapest = Some((cost, left, right));
            }
        }
        part = (part - 1) & rest;
    }
    cheapest.zip(rows).map(|((_, left, right), rows)| join(graph, left, right, rows))
}
