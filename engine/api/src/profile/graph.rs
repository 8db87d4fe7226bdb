//! Lays out a run's stages as trees on a grid, with each stage above those that it reads.

use sinter_rdd::profile::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cell {
    pub row: usize,
    pub column: usize,
    pub width: usize,
    /// Unless it is a root: whether it has a sibling on its left, and on its right.
    pub siblings: Option<(bool, bool)>,
    pub has_inputs: bool,
}

pub(super) fn lay_out(stages: &[Stage]) -> Vec<Cell> {
    let inputs = |index: usize| stages[index].steps.iter().flat_map(|step| &step.inputs).copied();
    let mut cells: Vec<Cell> = Vec::new();
    for index in 0..stages.len() {
        let width: usize = inputs(index).map(|input| cells[input].width).sum();
        cells.push(Cell { row: 0, column: 0, width: width.max(1), siblings: None, has_inputs: width > 0 });
    }
    let mut next_root = 0;
    for index in (0..stages.len()).rev() {
        if cells[index].siblings.is_none() {
            cells[index].column = next_root;
            next_root += cells[index].width;
        }
        let (parent, mut column) = (cells[index], cells[index].column);
        for input in inputs(index) {
            let end = column + cells[input].width;
            let siblings = Some((column > parent.column, end < parent.column + parent.width));
            cells[input] = Cell { row: parent.row + 1, column, siblings, ..cells[input] };
            column = end;
        }
    }
    cells
}
