//! Grows a subtree of a few rows (see `split::Twig`).
//!
//! Its sums are rounded otherwise than the general search's. That matters only where two gains differ
//! by almost exactly the tolerance for ties.

use super::{Tree, TreeSettings, word_of};
use crate::criterion::{Members, Summary, Task};
use crate::data::Dataset;
use crate::runtime::derive_seed;
use crate::split::{Fork, Twig};

#[derive(Clone, Copy)]
struct Bud {
    /// A bit for each of the twig's rows that it holds.
    rows: u64,
    weight: f64,
    depth: usize,
    seed: u64,
}

pub struct TwigGrower<'a> {
    settings: &'a TreeSettings,
    twig: Twig<'a>,
    awaiting: Vec<Bud>,
    forks: Vec<Fork>,
    summary: Summary,
}

impl<'a> TwigGrower<'a> {
    /// `None` where the data or the settings need the general grower.
    pub fn new(dataset: &'a Dataset, settings: &'a TreeSettings) -> Option<Self> {
        let is_free =
            settings.min_weight_fraction_leaf == 0.0 && settings.min_impurity_decrease == 0.0;
        let twig = Twig::new(dataset, &settings.split).filter(|_| is_free)?;
        let (awaiting, forks, summary) = Default::default();
        Some(Self { settings, twig, awaiting, forks, summary })
    }

    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        self.twig.start_tree(features);
    }

    #[inline]
    pub fn has_room(&self, n_rows: usize) -> bool {
        self.twig.has_room(n_rows)
    }

    /// Adds the subtree of these rows to `tree`, if they can make a twig.
    pub fn grow(
        &mut self,
        task: &Task,
        members: Members,
        depth: usize,
        seed: u64,
        tree: &mut Tree,
    ) -> bool {
        vectorized!(simd => {
            let Some(weight) = self.twig.load(task, members) else { return false };
            let (rows, classifies) = (u64::MAX >> (64 - members.rows.len()), tree.criterion.classifies());
            let mut next = Some(Bud { rows, weight, depth, seed });
            while let Some(bud) = next {
                let (n_rows, targets) = (bud.rows.count_ones() as usize, &self.twig.targets);
                let (first, last) = (targets[bud.rows.trailing_zeros() as usize], targets[bud.rows.ilog2() as usize]);
                if (n_rows == 1) | (classifies & (first == last)) {
                    let entry = if classifies { (first as u32, 1.0) } else { (0, first) };
                    tree.push_leaf(n_rows, bud.weight, 0.0, [entry]);
                } else if self.settings.may_split(bud.depth, n_rows)
                    && let Some(fork) = self.twig.find(simd, bud.rows, bud.seed)
                {
                    let child = |side: usize, rows| Bud {
                        rows,
                        weight: fork.weights[side],
                        depth: bud.depth + 1,
                        seed: derive_seed(bud.seed, side),
                    };
                    self.awaiting.push(child(1, bud.rows ^ fork.left));
                    next = Some(child(0, fork.left));
                    tree.nodes.push(word_of(fork.feature, fork.missing_left));
                    self.forks.push(fork);
                    continue;
                } else {
                    self.close(task, bud.rows, tree);
                }
                next = self.awaiting.pop();
            }
            // Looked up together, the values that are not in cache arrive together.
            let levels = self.twig.levels;
            tree.thresholds.extend(self.forks.drain(..).map(|fork| fork.threshold(levels)));
            true
        })
    }

    #[inline(never)]
    fn close(&mut self, task: &Task, mut bits: u64, tree: &mut Tree) {
        let (mut rows, mut weights, len) = ([0; 64], [0.0; 64], bits.count_ones() as usize);
        for (row, weight) in rows.iter_mut().zip(&mut weights).take(len) {
            let at = bits.trailing_zeros() as usize;
            (*row, *weight, bits) = (self.twig.rows[at], self.twig.weights[at], bits & (bits - 1));
        }
        let members = Members { rows: &rows[..len], weights: &weights[..len], labels: None };
        self.summary.fill(tree.criterion, task, members);
        tree.push_summarised(len, &self.summary);
    }
}
