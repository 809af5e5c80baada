//! The log loss. Two classes have one score, the log-odds of the second; more have one each.

use super::{Objective, Rows, Terms};
use crate::data::Labels;
use crate::model::Link;
use crate::runtime::math;
use std::hint::select_unpredictable;

/// In a rarer class, one row's gradient outweighs the hessians of dozens.
const RARE: f64 = 0.02;
const MOST_L2: f64 = 15.0;

#[derive(Clone, Copy)]
pub struct LogLoss {
    pub n_classes: usize,
    /// That of the link. The gradients and hessians are exact only without it.
    pub smoothing: f64,
}

impl LogLoss {
    /// `weights` may be empty for equal ones.
    fn frequencies(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        let (mut sums, classes) = (vec![0.0; self.n_classes], labels.classes());
        for (row, &class) in classes.iter().enumerate() {
            sums[class as usize] += weights.get(row).unwrap_or(&1.0);
        }
        let total = if weights.is_empty() { classes.len() as f64 } else { math::sum(weights) };
        sums.iter().map(|sum| sum / total).collect()
    }
}

impl Objective for LogLoss {
    fn n_outputs(&self) -> usize {
        if self.n_classes == 2 { 1 } else { self.n_classes }
    }

    fn link(&self) -> Link {
        Link::for_classes(self.n_classes, self.smoothing)
    }

    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        self.scores_of(&self.frequencies(labels, weights))
    }

    fn least_l2(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        let frequencies = self.frequencies(labels, weights);
        let penalty = |&frequency: &f64| {
            let frequency = frequency.min(1.0 - frequency);
            let n_rows = frequency * labels.classes().len() as f64;
            // Few rows beside many are soon learned by heart. A penalty above their number would
            // keep the trees from reaching them at all.
            if frequency * self.n_classes as f64 / 2.0 < RARE {
                n_rows.min(1000.0 / n_rows).clamp(1.0, MOST_L2)
            } else {
                f64::from(u8::from(frequency < RARE))
            }
        };
        frequencies[self.n_classes - self.n_outputs()..].iter().map(penalty).collect()
    }

    fn scores_of(&self, probabilities: &[f64]) -> Vec<f64> {
        let clipped = |probability: &f64| probability.clamp(f64::EPSILON, 1.0 - f64::EPSILON);
        let mut scores: Vec<f64> = if self.n_classes == 2 {
            let second = probabilities.iter().skip(1).step_by(2).map(clipped);
            second.map(|probability| probability / (1.0 - probability)).collect()
        } else {
            probabilities.iter().map(clipped).collect()
        };
        math::ln_all(&mut scores);
        if self.n_classes != 2 {
            for scores in scores.chunks_mut(self.n_classes) {
                let mean = math::sum(scores) / scores.len() as f64;
                scores.iter_mut().for_each(|score| *score -= mean);
            }
        }
        scores
    }

    fn has_hessians(&self) -> bool {
        true
    }

    fn evaluate(&self, rows: Rows, Terms { losses, gradients, hessians }: Terms) {
        let classes = rows.labels.classes();
        if self.n_classes == 2 {
            const PART: usize = 512;
            let mut probabilities = [0.0; 2 * PART];
            for (first, scores) in (0..).step_by(PART).zip(rows.scores.chunks(PART)) {
                let probabilities = &mut probabilities[..2 * scores.len()];
                self.link().apply(scores, 1, 1.0, probabilities);
                let terms = losses[first..]
                    .iter_mut()
                    .zip(&mut gradients[first..])
                    .zip(&mut hessians[first..]);
                let rows = probabilities.as_chunks::<2>().0.iter().zip(&classes[first..]);
                vectorized!(|_| for (((loss, gradient), hessian), (&[no, yes], &label)) in
                    terms.zip(rows)
                {
                    *loss = select_unpredictable(label == 1, yes, no);
                    *gradient = select_unpredictable(label == 1, -no, yes);
                    *hessian = no * yes;
                });
            }
        } else {
            self.link().apply(rows.scores, self.n_classes, 1.0, gradients);
            vectorized!(|_| for (hessian, probability) in hessians.iter_mut().zip(&*gradients) {
                *hessian = probability * (1.0 - probability);
            });
            for ((loss, probabilities), &label) in
                losses.iter_mut().zip(gradients.chunks_exact_mut(self.n_classes)).zip(classes)
            {
                *loss = probabilities[label as usize];
                probabilities[label as usize] -= 1.0;
            }
        }
        math::ln_all(losses);
        losses.iter_mut().for_each(|loss| *loss = -*loss);
    }

    fn step_factor(&self) -> f64 {
        let n_classes = self.n_classes as f64;
        if n_classes > 2.0 { (n_classes - 1.0) / n_classes } else { 1.0 }
    }
}
