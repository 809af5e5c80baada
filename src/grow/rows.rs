//! A tree's rows as one list, of which each node holds a range, grouped by class.

use crate::data::Labels;
use crate::runtime::{buffers::scratch, gather, parallel};
use crate::split::{Partition, Partitioner, SLACK};
use crate::stats::{NodeRows, Task};
use crate::tree::Tree;
use std::ops::Range;

const PARTS: usize = 4;

/// What lies beside a node's rows. Once loaded, it moves along with them, which costs less than
/// looking it up again in every node below.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Loaded {
    Nothing,
    Weights,
    Everything,
}

#[derive(Default)]
pub struct RowList {
    ids: Vec<u32>,
    weights: Vec<f64>,
    /// The first output's classes; empty for a target of values.
    classes: Vec<u32>,
    len: usize,
    /// Whether the list is still all the task's rows, in their own order.
    pub is_plain: bool,
}

impl RowList {
    /// Lists the rows of positive weight, and counts them.
    pub fn start(&mut self, task: &Task) -> usize {
        let n_rows = task.weights.len();
        let classes = if let Labels::Classes(classes) = task.labels { classes } else { &[] };
        let ids = scratch(&mut self.ids, n_rows + SLACK);
        let is_plain = |rows: Range<usize>, ids: &mut [u32]| {
            let classes = classes.get(rows.start.max(1) - 1..rows.end).unwrap_or(&[0]);
            vectorized!(|_| {
                ids.iter_mut().zip(rows.start as u32..).for_each(|(id, row)| *id = row);
                task.weights[rows].iter().fold(true, |all, &weight| all & (weight > 0.0))
                    & classes.iter().zip(&classes[1..]).fold(true, |all, (a, b)| all & (a <= b))
            })
        };
        self.is_plain = task.widths.len() == 1
            && task.weights[..n_rows.min(16)].iter().all(|&weight| weight > 0.0)
            && !parallel::for_row_blocks(&mut ids[..n_rows], 1, is_plain).contains(&false);
        self.len = n_rows;
        if !self.is_plain {
            self.len = list(ids, task.weights, |weight| weight > 0.0);
            if !classes.is_empty() {
                let spare = scratch(&mut self.classes, self.len);
                group_by_class(&mut ids[..self.len], spare, classes, task.widths);
            }
        }
        scratch(&mut self.weights, self.len + SLACK);
        scratch(&mut self.classes, if classes.is_empty() { 0 } else { self.len + SLACK });
        self.len
    }

    #[inline]
    pub fn ids(&self, span: &Range<usize>) -> &[u32] {
        &self.ids[span.clone()]
    }

    /// Brings a node from what it has `loaded` to what is `wanted`.
    #[inline]
    pub fn load(&mut self, task: &Task, span: &Range<usize>, loaded: &mut Loaded, wanted: Loaded) {
        if *loaded < wanted && !(self.is_plain && wanted == Loaded::Weights) {
            self.look_up(task, span, std::mem::replace(loaded, wanted), wanted);
        }
    }

    #[inline(never)]
    fn look_up(&mut self, task: &Task, span: &Range<usize>, loaded: Loaded, wanted: Loaded) {
        fn gather<T: Copy + Send + Sync>(out: &mut [T], ids: &[u32], table: &[T], stride: usize) {
            parallel::for_row_blocks(out, 1, |places, out| {
                gather::gather(out, &ids[places], table, stride, |item| item)
            });
        }
        let ids = &self.ids[span.clone()];
        if loaded == Loaded::Nothing {
            gather(&mut self.weights[span.clone()], ids, task.weights, 1);
        }
        if let (Loaded::Everything, Labels::Classes(classes)) = (wanted, task.labels) {
            gather(&mut self.classes[span.clone()], ids, classes, task.widths.len());
        }
    }

    /// The node's weights must have been asked for.
    #[inline]
    pub fn node_rows<'a>(
        &'a self,
        task: &Task<'a>,
        span: &Range<usize>,
        loaded: Loaded,
    ) -> NodeRows<'a> {
        let classes = self.classes.get(span.clone()).filter(|_| loaded == Loaded::Everything);
        let weights = if self.is_plain { task.weights } else { &self.weights[span.clone()] };
        NodeRows { rows: self.ids(span), weights, classes }
    }

    /// Puts a node's rows in the partition's order, and tells what its children have loaded.
    #[inline]
    pub fn reorder(&mut self, partition: &mut Partition, start: usize, loaded: Loaded) -> Loaded {
        self.is_plain = false;
        let carried = (loaded == Loaded::Everything).then(|| {
            (&mut self.weights[start..], self.classes.get_mut(start..).unwrap_or_default())
        });
        partition.reorder(&mut self.ids[start..], carried);
        if loaded == Loaded::Everything { loaded } else { Loaded::Nothing }
    }

    /// Writes each of the task's rows' leaf in `tree`, which was grown on this list.
    pub fn find_leaves(
        &mut self,
        tree: &Tree,
        task: &Task,
        partitioner: &mut Partitioner,
        out: &mut [u32],
    ) {
        let mut rest = &self.ids[..self.len];
        let leaves =
            tree.training.n_samples.iter().filter_map(|&len| rest.split_off(..len as usize));
        // Writing by blocks beats scattering, so the largest leaf is filled in for all rows.
        let largest =
            (0..).zip(&tree.training.n_samples).max_by_key(|leaf| leaf.1).map_or(0, |leaf| leaf.0);
        out.fill(largest);
        for (leaf, rows) in (0..).zip(leaves).filter(|(leaf, _)| *leaf != largest) {
            rows.iter().for_each(|&row| out[row as usize] = leaf);
        }
        if self.len == out.len() {
            return;
        }
        let n_others = list(&mut self.ids, task.weights, |weight| weight == 0.0);
        let mut awaiting = Vec::from_iter(Some(0..n_others));
        let mut leaf = 0;
        for split in tree.splits() {
            let span = awaiting.pop().unwrap_or_default();
            match split {
                Some(_) if span.is_empty() => awaiting.extend([0..0, 0..0]),
                Some(split) => {
                    let partition = partitioner.route(split, self.ids(&span));
                    partition.reorder(&mut self.ids[span.start..], None);
                    let middle = span.start + partition.n_left;
                    awaiting.extend([middle..span.end, span.start..middle]);
                }
                None => {
                    self.ids[span].iter().for_each(|&row| out[row as usize] = leaf);
                    leaf += 1;
                }
            }
        }
    }
}

fn list(rows: &mut [u32], weights: &[f64], is_wanted: impl Fn(f64) -> bool) -> usize {
    let mut count = 0;
    for (&weight, row) in weights.iter().zip(0..) {
        rows[count] = row;
        count += usize::from(is_wanted(weight));
    }
    count
}

/// A stable counting sort by the first output's class.
fn group_by_class(rows: &mut [u32], spare: &mut [u32], classes: &[u32], widths: &[u32]) {
    let label = |row: u32| classes[row as usize * widths.len()] as usize;
    let mut cursors = vec![[0; PARTS]; widths[0] as usize];
    spare.copy_from_slice(rows);
    in_turns(spare, |part, row| cursors[label(row)][part] += 1);
    let counts = cursors.as_flattened_mut().iter_mut();
    counts.fold(0, |start, count| start + std::mem::replace(count, start));
    in_turns(spare, |part, row| {
        let cursor = &mut cursors[label(row)][part];
        rows[*cursor] = row;
        *cursor += 1;
    });
}

/// Visits the rows of several parts in turns, so that successive visits do not wait on each other.
#[inline(always)]
fn in_turns(rows: &[u32], mut visit: impl FnMut(usize, u32)) {
    let len = rows.len() / PARTS;
    (0..len).for_each(|at| (0..PARTS).for_each(|part| visit(part, rows[part * len + at])));
    rows[PARTS * len..].iter().for_each(|&row| visit(PARTS - 1, row));
}
