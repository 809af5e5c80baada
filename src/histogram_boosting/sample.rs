//! The rows that a booster trains or is validated on: their bins, targets and scores.

use super::Examples;
use super::binned::{BinnedMatrix, Layout};
use super::quantization::GradientPair;
use crate::data::{Target, Weights};
use crate::error::Result;

use crate::objective::{Evaluation, Objective, Rows};
use crate::require;
use crate::runtime::{Control, math, memory, parallel};

/// Rows evaluated together. Sums go by these blocks, whatever the threads.
const BLOCK_ROWS: usize = 1024;
/// Scores to evaluate before a second thread pays.
const THREADED_SCORES: usize = 4096;

pub struct Sample {
    pub matrix: BinnedMatrix,
    pub target: Target,
    pub objective: Box<dyn Objective>,
    /// Empty where all are 1 and the objective does not ask for them.
    pub weights: Weights,
    total_weight: f64,
    /// As `[row][output]`, in the objective's units.
    pub scores: Vec<f64>,
    /// As `[output][row]`: the node that each row ended in, in the last round's trees.
    pub nodes: Vec<u32>,
    /// The mean loss before the first round and after each.
    pub losses: Vec<f64>,
}

impl Sample {
    pub fn new(
        examples: &Examples,
        objective: Box<dyn Objective>,
        base: &[f64],
        layout: &Layout,
        control: &Control,
    ) -> Result<Self> {
        let n_rows = examples.n_rows();
        let weights = match examples.weights {
            None if !objective.renews_leaves() => Weights { values: Vec::new(), unit: 1.0 },
            given => Weights::new(given, n_rows)?,
        };
        let per_unit = 1.0 / objective.units(examples.target.unit).score;
        let mut scores = memory::zeroed(n_rows, base.len())?;
        let given = examples.scores.unwrap_or(base).iter().cycle();
        scores.iter_mut().zip(given).for_each(|(score, given)| *score = given * per_unit);
        require!(
            scores.iter().all(|score: &f64| score.is_finite()),
            "an initial score is not finite"
        );
        Ok(Self {
            matrix: BinnedMatrix::new(examples, layout, control)?,
            target: examples.target.clone(),
            objective,
            total_weight: if weights.values.is_empty() {
                n_rows as f64
            } else {
                math::sum(&weights.values)
            },
            weights,
            scores,
            nodes: memory::zeroed(base.len(), n_rows)?,
            losses: Vec::new(),
        })
    }

    pub fn n_rows(&self) -> usize {
        self.target.n_rows()
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows { labels: self.target.labels(), scores: &self.scores }
    }

    /// What a stored score of 1 stands for.
    pub fn score_unit(&self) -> f64 {
        self.objective.units(self.target.unit).score
    }

    pub fn mean_weight(&self) -> f64 {
        let n_unweighted = self.weights.values.iter().filter(|&&weight| weight == 0.0).count();
        self.total_weight / (self.n_rows() - n_unweighted) as f64
    }

    /// Adds each tree's step for the node that a row ended in, and records the loss. Writes the
    /// weighted gradients and hessians as `[output][row]` to `pairs`, unless that is empty.
    pub fn advance(&mut self, steps: &[Vec<f64>], pairs: &mut [GradientPair]) {
        let (n_rows, n_outputs) = (self.n_rows(), self.objective.n_outputs());
        let (is_threaded, per_unit) =
            (self.scores.len() > THREADED_SCORES, 1.0 / self.score_unit());
        let n_parts = if is_threaded { parallel::n_threads() } else { 1 };
        let part_rows = n_rows.div_ceil(n_parts).next_multiple_of(BLOCK_ROWS);
        let parts = (0..).step_by(part_rows).zip(self.scores.chunks_mut(part_rows * n_outputs));
        parallel::map_evenly(is_threaded && !steps.is_empty(), parts, |(first, scores)| {
            for (first, scores) in
                (first..).step_by(BLOCK_ROWS).zip(scores.chunks_mut(BLOCK_ROWS * n_outputs))
            {
                for (output, (steps, nodes)) in
                    steps.iter().zip(self.nodes.chunks(n_rows)).enumerate()
                {
                    for (scores, &node) in scores.chunks_exact_mut(n_outputs).zip(&nodes[first..]) {
                        scores[output] += steps[node as usize] * per_unit;
                    }
                }
            }
        });
        let rows = Rows { labels: self.target.labels(), scores: &self.scores };
        self.objective.adapt(rows, &self.weights.values);
        let mut parts: Vec<_> =
            (0..n_rows).step_by(part_rows).map(|first| (first, Vec::new())).collect();
        for pairs in pairs.chunks_mut(n_rows) {
            parts
                .iter_mut()
                .zip(pairs.chunks_mut(part_rows))
                .for_each(|(part, pairs)| part.1.push(pairs));
        }
        let sums = parallel::map_evenly(is_threaded, parts, |(first, mut pairs)| {
            let end = n_rows.min(first + part_rows);
            let mut terms = Evaluation::new(&*self.objective, BLOCK_ROWS.min(end - first));
            let sum_of_block = |start: usize| {
                let block = start..end.min(start + BLOCK_ROWS);
                terms.update(&*self.objective, rows.slice(block.clone()));
                let weights = self
                    .weights
                    .values
                    .get(block.clone())
                    .unwrap_or(&[1.0; BLOCK_ROWS][..block.len()]);
                for (output, pairs) in pairs.iter_mut().enumerate() {
                    write_pairs(&terms, output, n_outputs, weights, &mut pairs[start - first..]);
                }
                terms.weighted_loss(weights)
            };
            (first..end).step_by(BLOCK_ROWS).map(sum_of_block).collect::<Vec<_>>()
        });
        let loss = sums.iter().flatten().sum::<f64>() / self.total_weight;
        self.losses.push(loss);
    }
}

fn write_pairs(
    terms: &Evaluation,
    output: usize,
    n_outputs: usize,
    weights: &[f64],
    pairs: &mut [GradientPair],
) {
    let pairs = &mut pairs[..weights.len()];
    let hessians = terms.hessians.get(output..).filter(|hessians| !hessians.is_empty());
    let gradients = &terms.gradients[output..];
    let pair = always_inline!(|weight: f64, gradient: f64, hessian: f64| [
        (weight * gradient) as f32,
        (weight * hessian) as f32
    ]);
    if n_outputs == 1 {
        let terms = gradients.iter().zip(hessians.unwrap_or(&[1.0; BLOCK_ROWS]));
        vectorized!(|_| for ((out, &weight), (&gradient, &hessian)) in
            pairs.iter_mut().zip(weights).zip(terms)
        {
            *out = pair(weight, gradient, hessian);
        })
    } else {
        for (row, (out, &weight)) in pairs.iter_mut().zip(weights).enumerate() {
            *out = pair(
                weight,
                gradients[row * n_outputs],
                hessians.map_or(1.0, |all| all[row * n_outputs]),
            );
        }
    }
}
