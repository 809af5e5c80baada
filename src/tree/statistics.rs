//! Every node's weight, impurity and values, worked out from the leaves.

use super::{LEAF, Table, Tree};

/// Per node, in the tree's stored units.
pub struct Statistics {
    pub n_samples: Vec<u32>,
    pub weights: Vec<f64>,
    pub impurities: Vec<f64>,
    /// The fall in weight times impurity from a split to its children.
    pub decreases: Vec<f64>,
}

/// A finished subtree: its root, and its stored values in order of column.
type Part = (usize, Vec<(usize, f64)>);

impl Tree {
    /// Passes each node's fitted values to `visit`, from the last node to the first.
    pub fn statistics(&self, mut visit: impl FnMut(usize, &[(usize, f64)])) -> Statistics {
        let n = self.nodes.len();
        let mut all = Statistics {
            n_samples: vec![0; n],
            weights: vec![0.0; n],
            impurities: vec![0.0; n],
            decreases: vec![0.0; n],
        };
        let mut parts = Vec::<Part>::new();
        let mut spare = Vec::<Vec<_>>::new();
        let mut leaf = self.n_leaves();
        let mut records = self.training.recorded.rchunks(1 + self.fitted.width);
        for at in (0..n).rev() {
            let mut values = spare.pop().unwrap_or_default();
            values.clear();
            if self.nodes[at] == LEAF {
                leaf -= 1;
                (all.n_samples[at], all.weights[at], all.impurities[at]) = (
                    self.training.n_samples[leaf],
                    self.training.weights[leaf],
                    self.training.impurities[leaf],
                );
                self.fitted.for_each(leaf, |column, value| values.push((column, value)));
            } else if let (Some(left), Some(right)) = (parts.pop(), parts.pop()) {
                let weights = [all.weights[left.0], all.weights[right.0]];
                let weight = weights[0] + weights[1];
                let within =
                    weights[0] * all.impurities[left.0] + weights[1] * all.impurities[right.0];
                all.decreases[at] = match records.next() {
                    Some([impurity, medians @ ..]) => {
                        values.extend(medians.iter().copied().enumerate());
                        (impurity * weight - within).max(0.0)
                    }
                    _ => self.merge([&left.1, &right.1], weights, &mut values),
                };
                all.n_samples[at] = all.n_samples[left.0].saturating_add(all.n_samples[right.0]);
                (all.weights[at], all.impurities[at]) =
                    (weight, (within + all.decreases[at]) / weight);
                spare.extend([left.1, right.1]);
            }
            visit(at, &values);
            parts.push((at, values));
        }
        all
    }

    /// Writes the weighted mean of two children's values, and returns the split's decrease.
    fn merge(
        &self,
        mut sides: [&[(usize, f64)]; 2],
        weights: [f64; 2],
        merged: &mut Vec<(usize, f64)>,
    ) -> f64 {
        let fraction = weights[1] / (weights[0] + weights[1]);
        let per_unit = 1.0 / self.training.value_unit;
        let mut decrease = 0.0;
        while let Some(column) =
            sides.iter().filter_map(|side| side.first()).map(|entry| entry.0).min()
        {
            let [left, right] = sides.each_mut().map(|side| match side.first() {
                Some(entry) if entry.0 == column => {
                    side.split_off_first().map_or(0.0, |entry| entry.1 * per_unit)
                }
                _ => 0.0,
            });
            let mean = if fraction < 0.5 {
                left + (right - left) * fraction
            } else {
                right + (left - right) * (weights[0] / (weights[0] + weights[1]))
            };
            decrease += self.training.criterion.decrease(mean, [left, right], weights);
            merged.push((column, mean * self.training.value_unit));
        }
        decrease.max(0.0) / self.training.n_outputs as f64
    }

    /// Each node's weight.
    pub fn node_weights(&self) -> Vec<f64> {
        self.sum_up(|leaf| self.training.weights[leaf])
    }

    /// Per node, the sum of `term` over its leaves.
    pub fn sum_up(&self, term: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.nodes.len()];
        let mut parts = Vec::new();
        let mut leaf = self.n_leaves();
        for (sum, &word) in sums.iter_mut().zip(&self.nodes).rev() {
            leaf -= usize::from(word == LEAF);
            *sum = if word == LEAF { term(leaf) } else { parts.drain(parts.len() - 2..).sum() };
            parts.push(*sum);
        }
        sums
    }

    /// The weighted mean of the table's rows over a range of leaves.
    pub fn mean_of(&self, table: &Table, leaves: std::ops::Range<usize>) -> Vec<f64> {
        let mut mean = vec![0.0; table.width];
        let total = self.training.weights[leaves.clone()].iter().sum::<f64>();
        for leaf in leaves {
            table.for_each(leaf, |column, value| {
                mean[column] += value * (self.training.weights[leaf] / total)
            });
        }
        mean
    }
}
