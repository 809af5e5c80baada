//! The pinball loss, whose best constant is the `alpha` quantile.

use super::{Objective, Renewal, Rows, Terms, Units, initial_quantile};
use crate::data::Labels;
use crate::runtime::quantile::lower_quantile;

pub struct Quantile {
    pub alpha: f64,
}

impl Quantile {
    /// A row that is met exactly pulls neither way. Else it could not be told from those above it.
    #[inline(always)]
    pub fn of_residual(&self, residual: f64) -> (f64, f64) {
        let gradient = if residual > 0.0 { -self.alpha } else { 1.0 - self.alpha };
        (-gradient * residual, if residual == 0.0 { 0.0 } else { gradient })
    }
}

impl Objective for Quantile {
    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        initial_quantile(labels, weights, self.alpha)
    }

    fn evaluate(&self, rows: Rows, terms: Terms) {
        terms.fill(rows, |residual| self.of_residual(residual));
    }

    fn units(&self, unit: f64) -> Units {
        Units { score: unit, gradient: 1.0, hessian: 1.0 }
    }

    fn renews_leaves(&self) -> bool {
        true
    }

    fn renew_leaf(&self, pairs: &mut [(f64, f64)]) -> Renewal {
        let centre = lower_quantile(pairs, self.alpha);
        Renewal { value: centre, centre }
    }
}
