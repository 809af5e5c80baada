//! The log loss. Two classes have one score, the log-odds of the second; more have one each.

use super::{Objective, Rows, Terms};
use crate::data::Labels;
use crate::model::Link;
use crate::runtime::math;
use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub struct LogLoss {
    pub n_classes: usize,
    /// That of the link. The gradients and hessians are exact only without it.
    pub smoothing: f64,
}

impl Objective for LogLoss {
    fn n_outputs(&self) -> usize {
        if self.n_classes == 2 { 1 } else { self.n_classes }
    }

    fn link(&self) -> Link {
        Link::for_classes(self.n_classes, self.smoothing)
    }

    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        let (mut shares, total) = (vec![0.0; self.n_classes], math::sum(weights));
        for (&label, weight) in labels.classes().iter().zip(weights) {
            shares[label as usize] += weight;
        }
        shares.iter_mut().for_each(|share| *share /= total);
        self.scores_of(&shares)
    }

    fn scores_of(&self, probabilities: &[f64]) -> Vec<f64> {
        let clipped = |share: &f64| share.clamp(f64::EPSILON, 1.0 - f64::EPSILON);
        let mut scores: Vec<f64> = if self.n_classes == 2 {
            let second = probabilities.iter().skip(1).step_by(2).map(clipped);
            second.map(|share| share / (1.0 - share)).collect()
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
            let mut shares = [0.0; 2 * PART];
            for (first, scores) in (0..).step_by(PART).zip(rows.scores.chunks(PART)) {
                let shares = &mut shares[..2 * scores.len()];
                self.link().apply(scores, 1, 1.0, shares);
                let terms = losses[first..]
                    .iter_mut()
                    .zip(&mut gradients[first..])
                    .zip(&mut hessians[first..]);
                let rows = shares.as_chunks::<2>().0.iter().zip(&classes[first..]);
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
            vectorized!(|_| for (hessian, share) in hessians.iter_mut().zip(&*gradients) {
                *hessian = share * (1.0 - share);
            });
            for ((loss, shares), &label) in
                losses.iter_mut().zip(gradients.chunks_exact_mut(self.n_classes)).zip(classes)
            {
                *loss = shares[label as usize];
                shares[label as usize] -= 1.0;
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
