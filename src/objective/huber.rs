//! Huber's loss: squared up to `delta`, the `alpha` quantile of the absolute residuals, then linear.

use super::{Objective, Renewal, Rows, Terms, initial_quantile, weighted_pairs};
use crate::data::Labels;
use crate::runtime::quantile::lower_quantile;

pub struct Huber {
    pub alpha: f64,
    pub delta: f64,
}

impl Huber {
    #[inline(always)]
    fn clipped(&self, residual: f64) -> f64 {
        residual.max(-self.delta).min(self.delta)
    }
}

impl Objective for Huber {
    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        initial_quantile(labels, weights, 0.5)
    }

    fn adapt(&mut self, rows: Rows, weights: &[f64]) -> bool {
        let mut pairs = weighted_pairs(rows.residuals().map(f64::abs), weights);
        self.delta = lower_quantile(&mut pairs, self.alpha);
        if self.delta == 0.0 {
            // Most rows are met exactly. The loss would be 0 everywhere, so take the least miss.
            let misses = pairs.iter().map(|pair| pair.0).filter(|&miss| miss > 0.0);
            self.delta = misses.reduce(f64::min).unwrap_or(0.0);
        }
        true
    }

    fn evaluate(&self, rows: Rows, terms: Terms) {
        terms.fill(rows, |residual| {
            let clipped = self.clipped(residual);
            (clipped * (residual - clipped / 2.0), -clipped)
        });
    }

    fn renews_leaves(&self) -> bool {
        true
    }

    fn renew_leaf(&self, pairs: &mut [(f64, f64)]) -> Renewal {
        let centre = lower_quantile(pairs, 0.5);
        let pull: f64 =
            pairs.iter().map(|(residual, weight)| weight * self.clipped(residual - centre)).sum();
        Renewal { value: centre + pull / pairs.iter().map(|pair| pair.1).sum::<f64>(), centre }
    }

    fn unscaled(&self, loss: f64, unit: f64) -> f64 {
        loss * unit * unit
    }
}
