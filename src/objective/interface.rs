//! What every loss provides, and its terms on a set of rows.

use crate::data::Labels;
use crate::model::Link;
use crate::runtime::{math, parallel, quantile::central_quantile};
use std::ops::Range;

const BLOCK_ROWS: usize = 4096;
/// Scores to pass over before a second thread pays.
const THREADED_LEN: usize = 6 * BLOCK_ROWS;

/// Some rows' targets and scores. Values and their scores are in the target's stored units.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub labels: Labels<'a>,
    /// As `[row][output]`.
    pub scores: &'a [f64],
}

impl<'a> Rows<'a> {
    fn n_rows(self) -> usize {
        self.labels.classes().len() + self.labels.values().len()
    }

    pub fn slice(self, rows: Range<usize>) -> Self {
        let n_outputs = self.scores.len() / self.n_rows();
        let scores = &self.scores[rows.start * n_outputs..rows.end * n_outputs];
        let labels = match self.labels {
            Labels::Classes(classes) => Labels::Classes(&classes[rows]),
            Labels::Values(values) => Labels::Values(&values[rows]),
        };
        Self { labels, scores }
    }

    #[inline(always)]
    pub fn residuals(self) -> impl Iterator<Item = f64> + 'a {
        self.labels.values().iter().zip(self.scores).map(|(value, score)| value - score)
    }
}

/// Where an objective writes: a loss per row, and its derivatives in each score. None is weighted.
pub struct Terms<'a> {
    pub losses: &'a mut [f64],
    pub gradients: &'a mut [f64],
    /// Empty unless the objective `has_hessians`.
    pub hessians: &'a mut [f64],
}

impl Terms<'_> {
    /// For a regression loss, given as a residual's loss and gradient.
    #[inline(always)]
    pub(super) fn fill(self, rows: Rows, of_residual: impl Fn(f64) -> (f64, f64)) {
        let terms = self.losses.iter_mut().zip(self.gradients);
        vectorized!(|_| for ((loss, gradient), residual) in terms.zip(rows.residuals()) {
            (*loss, *gradient) = of_residual(residual);
        });
    }
}

/// A leaf's value, for a loss whose hessians say nothing about it.
pub struct Renewal {
    pub value: f64,
    /// The quantile of the residuals that the value rests on.
    pub centre: f64,
}

/// What a stored score, gradient and hessian of 1 stand for.
#[derive(Clone, Copy)]
pub struct Units {
    pub score: f64,
    pub gradient: f64,
    pub hessian: f64,
}

pub trait Objective: Send + Sync {
    fn n_outputs(&self) -> usize {
        1
    }

    fn link(&self) -> Link {
        Link::IDENTITY
    }

    /// What the link divides the scores by.
    fn temperature(&self) -> f64 {
        1.0
    }

    /// The scores with the least loss among those that are the same for every row.
    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64>;

    /// The reverse of the link, for `[row][column]` predictions.
    fn scores_of(&self, predictions: &[f64]) -> Vec<f64> {
        predictions.to_vec()
    }

    /// Sets a parameter that follows the residuals of all rows. Tells whether there is one.
    fn adapt(&mut self, _: Rows, _weights: &[f64]) -> bool {
        false
    }

    /// Whether the hessians differ among rows. If not, they count as 1.
    fn has_hessians(&self) -> bool {
        false
    }

    fn evaluate(&self, rows: Rows, terms: Terms);

    /// Whether a leaf's value comes from `renew_leaf`, and not from a Newton step.
    fn renews_leaves(&self) -> bool {
        false
    }

    /// The best value for a leaf with these (residual, positive weight) pairs, which it may reorder.
    fn renew_leaf(&self, _pairs: &mut [(f64, f64)]) -> Renewal {
        Renewal { value: 0.0, centre: 0.0 }
    }

    /// The factor on a Newton step, which allows for the other scores' moving too.
    fn step_factor(&self) -> f64 {
        1.0
    }

    /// Per output, the least L2 penalty that keeps deep trees from learning single rows, in rows of
    /// average weight. `weights` may be empty for equal ones.
    fn least_l2(&self, _: Labels, _weights: &[f64]) -> Vec<f64> {
        vec![0.0; self.n_outputs()]
    }

    /// For a target whose stored value of 1 stands for `unit`.
    fn units(&self, unit: f64) -> Units {
        Units { score: unit, gradient: unit, hessian: 1.0 }
    }

    /// A loss in the caller's terms, where a stored value of 1 stands for `unit`.
    fn unscaled(&self, loss: f64, unit: f64) -> f64 {
        loss * unit
    }

    fn mean_loss(&self, rows: Rows, weights: &[f64]) -> f64 {
        let size = weights.len().min(BLOCK_ROWS);
        let mut block = Evaluation::new(self, size);
        let mut total = 0.0;
        for (first, weights) in (0..).step_by(BLOCK_ROWS).zip(weights.chunks(BLOCK_ROWS)) {
            block.update(self, rows.slice(first..first + weights.len()));
            total += block.weighted_loss(weights);
        }
        total / math::sum(weights)
    }
}

/// The terms of all rows.
pub struct Evaluation {
    pub losses: Vec<f64>,
    /// As `[row][output]`.
    pub gradients: Vec<f64>,
    pub hessians: Vec<f64>,
}

impl Evaluation {
    pub fn new(objective: &(impl Objective + ?Sized), n_rows: usize) -> Self {
        let gradients = vec![0.0; n_rows * objective.n_outputs()];
        let hessians = vec![0.0; if objective.has_hessians() { gradients.len() } else { 0 }];
        Self { losses: vec![0.0; n_rows], gradients, hessians }
    }

    /// The sum over the first rows, as many as have `weights`.
    pub fn weighted_loss(&self, weights: &[f64]) -> f64 {
        let columns = [weights, &self.losses[..weights.len()]];
        // A row of weight 0 may have an infinite loss.
        math::sums(columns, |[weight, loss]| [weight * loss.min(f64::MAX)])[0]
    }

    /// Evaluates the rows, in blocks that are the same for any number of threads.
    pub fn update(&mut self, objective: &(impl Objective + ?Sized), rows: Rows) {
        let len = rows.scores.len();
        let block_len = BLOCK_ROWS * objective.n_outputs();
        let mut hessians = self.hessians.get_mut(..len).unwrap_or_default().chunks_mut(block_len);
        let blocks = (self.losses[..rows.n_rows()].chunks_mut(BLOCK_ROWS))
            .zip(self.gradients[..len].chunks_mut(block_len))
            .map(|(losses, gradients)| Terms {
                losses,
                gradients,
                hessians: hessians.next().unwrap_or_default(),
            });
        parallel::map_evenly(len > THREADED_LEN, blocks.enumerate(), |(block, terms)| {
            let first = block * BLOCK_ROWS;
            objective.evaluate(rows.slice(first..first + terms.losses.len()), terms)
        });
    }
}

pub(super) fn weighted_pairs(
    values: impl Iterator<Item = f64>,
    weights: &[f64],
) -> Vec<(f64, f64)> {
    values.zip(weights.iter().copied()).filter(|pair| pair.1 > 0.0).collect()
}

pub(super) fn initial_quantile(labels: Labels, weights: &[f64], fraction: f64) -> Vec<f64> {
    vec![central_quantile(&mut weighted_pairs(labels.values().iter().copied(), weights), fraction)]
}
