//! Grows a subtree of a few rows (see `split::SmallSubtree`).
//!
//! Its sums are rounded otherwise than the general search's. That matters only where two gains differ
//! by almost exactly the tolerance for ties.

use super::TreeSettings;
use crate::data::{Dataset, Storage};
use crate::runtime::derive_seed;
use crate::split::{SmallSubtree, SubtreeSplit};
use crate::stats::{NodeRows, NodeStats, Task};
use crate::tree::{Tree, word_of};

#[derive(Clone, Copy)]
struct SmallNode {
    /// A bit for each of the subtree's rows that it holds.
    rows: u64,
    weight: f64,
    depth: usize,
    seed: u64,
}

pub struct SmallSubtreeGrower<'a> {
    settings: &'a TreeSettings,
    subtree: SmallSubtree<'a>,
    awaiting: Vec<SmallNode>,
    splits: Vec<SubtreeSplit>,
    stats: NodeStats,
}

impl<'a> SmallSubtreeGrower<'a> {
    /// `None` for sparse data.
    pub fn new(dataset: &'a Dataset, settings: &'a TreeSettings) -> Option<Self> {
        let Storage::Dense(dense) = &dataset.storage else { return None };
        let subtree = SmallSubtree::new(dense, &dataset.levels, &settings.split);
        Some(Self {
            settings,
            subtree,
            awaiting: Vec::new(),
            splits: Vec::new(),
            stats: NodeStats::default(),
        })
    }

    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        self.subtree.start_tree(features);
    }

    /// Adds the subtree of these rows to `tree`, if they can be packed.
    pub fn grow(
        &mut self,
        task: &Task,
        node_rows: NodeRows,
        depth: usize,
        seed: u64,
        tree: &mut Tree,
    ) -> bool {
        vectorized!(|simd| {
            let Some(weight) = self.subtree.load(task, node_rows) else { return false };
            let rows = u64::MAX >> (64 - node_rows.rows.len());
            let classifies = tree.training.criterion.classifies();
            let mut next = Some(SmallNode { rows, weight, depth, seed });
            while let Some(open) = next {
                let n_rows = open.rows.count_ones() as usize;
                let targets = &self.subtree.targets;
                let (first, last) = (
                    targets[open.rows.trailing_zeros() as usize],
                    targets[open.rows.ilog2() as usize],
                );
                if (n_rows == 1) | (classifies & (first == last)) {
                    let entry = if classifies { (first as u32, 1.0) } else { (0, first) };
                    tree.push_leaf(n_rows, open.weight, 0.0, [entry]);
                } else if self.settings.may_split(open.depth, n_rows)
                    && let Some(split) = self.subtree.find(simd, open.rows, open.seed)
                {
                    let child = |side: usize, rows| SmallNode {
                        rows,
                        weight: split.weights[side],
                        depth: open.depth + 1,
                        seed: derive_seed(open.seed, side),
                    };
                    self.awaiting.push(child(1, open.rows ^ split.left));
                    next = Some(child(0, split.left));
                    tree.nodes.push(word_of(split.feature, split.missing_left));
                    self.splits.push(split);
                    continue;
                } else {
                    self.close(task, open.rows, tree);
                }
                next = self.awaiting.pop();
            }
            // Looked up together, the values that are not in cache arrive together.
            let levels = self.subtree.levels;
            tree.thresholds.extend(self.splits.drain(..).map(|split| split.threshold(levels)));
            true
        })
    }

    #[inline(never)]
    fn close(&mut self, task: &Task, mut bits: u64, tree: &mut Tree) {
        let mut rows = [0; 64];
        let mut weights = [0.0; 64];
        let len = bits.count_ones() as usize;
        for (row, weight) in rows.iter_mut().zip(&mut weights).take(len) {
            let at = bits.trailing_zeros() as usize;
            (*row, *weight, bits) =
                (self.subtree.rows[at], self.subtree.weights[at], bits & (bits - 1));
        }
        let node_rows = NodeRows { rows: &rows[..len], weights: &weights[..len], classes: None };
        self.stats.fill(tree.training.criterion, task, node_rows);
        tree.push_leaf(len, self.stats.weight, self.stats.impurity, self.stats.leaf_values());
    }
}
