//! The search for absolute error, which has no sums to count into bins: rows are scanned in order.

use super::best_splits::{Candidate, FeatureSide};
use super::evaluator::SplitEvaluator;
use super::masks::BEYOND;
use crate::data::MISSING;
use crate::runtime::math::round;
use crate::stats::{Deviations, LeafLimits, NodeStats};

#[derive(Default)]
pub struct AbsoluteErrorSearch {
    outputs: Vec<Deviations>,
    /// Per row, as whole numbers.
    weights: Vec<f64>,
    weight: f64,
    error: f64,
    centre: f64,
    least: (usize, f64),
    /// Each row's rank, above its position.
    order: Vec<u64>,
    /// Per cut: the error of both sides, and the left and right median.
    errors: Vec<f64>,
    medians: Vec<[f64; 2]>,
}

impl AbsoluteErrorSearch {
    pub fn start(
        &mut self,
        stats: &NodeStats,
        weights: &[f64],
        limits: LeafLimits,
        weight_scale: f64,
    ) {
        let n = weights.len();
        self.weights.clear();
        self.weights
            .extend(weights.iter().map(|weight| round(weight * weight_scale).max(1) as f64));
        self.weight = self.weights.iter().sum();
        self.outputs.resize_with(stats.n_outputs, Deviations::default);
        for (output, deviations) in self.outputs.iter_mut().zip(stats.deviations.chunks(n)) {
            output.sort(deviations, &self.weights);
        }
        self.error = stats.impurity * self.weight * stats.n_outputs as f64;
        self.centre = stats.values[0];
        self.least = (limits.rows, limits.weight * weight_scale * (1.0 - 1e-12));
    }

    /// Tries every cut, or `only` one. Ranks are shifted down by `shift` to name the cut.
    pub fn search(
        &mut self,
        evaluator: &mut SplitEvaluator,
        side: FeatureSide,
        ranks: &[u32],
        only: Option<u32>,
        shift: u32,
    ) {
        let n = self.weights.len();
        let placed = |rank| if rank == MISSING && !side.missing_left { BEYOND } else { rank };
        self.order.clear();
        self.order.extend(
            ranks[..n].iter().zip(0u64..).map(|(&rank, at)| u64::from(placed(rank)) << 32 | at),
        );
        self.order.sort_unstable();
        let Self { order, errors, medians, .. } = self;
        let row = |word: &u64| *word as u32 as usize;
        let rank = |at: usize| (order[at] >> 32) as u32;
        errors.clear();
        errors.resize(n - 1, 0.0);
        medians.resize(n - 1, [0.0; 2]);
        for output in &mut self.outputs {
            let mut at = 0;
            output.remove(order[..n - 1].iter().map(row), |error, median| {
                (errors[at], medians[at][1]) = (errors[at] + error, median);
                at += 1;
            });
            output.remove(order[1..].iter().rev().map(row), |error, median| {
                at -= 1;
                (errors[at], medians[at][0]) = (errors[at] + error, median);
            });
        }
        let mut left = 0.0;
        for at in 0..n - 1 {
            left += self.weights[row(&order[at])];
            let gain = self.error - errors[at];
            if gain >= evaluator.best_splits.floor()
                && (rank(at)..rank(at + 1)).contains(&only.unwrap_or(rank(at)))
                && (at + 1).min(n - at - 1) >= self.least.0
                && left.min(self.weight - left) >= self.least.1
                && evaluator
                    .constraint
                    .allows(side.feature, || medians[at].map(|median| self.centre + median))
            {
                let left_is_heavier = 2.0 * left > self.weight;
                evaluator.best_splits.offer(Candidate {
                    side,
                    cut: rank(at) - shift,
                    gain,
                    left_is_heavier,
                });
            }
        }
    }
}
