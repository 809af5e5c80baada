//! The absolute error: twice the pinball loss of the median.

use super::quantile::Quantile;
use super::{Objective, Renewal, Rows, Terms, Units};
use crate::data::Labels;

const MEDIAN: Quantile = Quantile { alpha: 0.5 };

pub struct AbsoluteError;

impl Objective for AbsoluteError {
    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        MEDIAN.initial_scores(labels, weights)
    }

    fn evaluate(&self, rows: Rows, terms: Terms) {
        terms.fill(rows, |residual| {
            let (loss, gradient) = MEDIAN.of_residual(residual);
            (2.0 * loss, 2.0 * gradient)
        });
    }

    fn units(&self, unit: f64) -> Units {
        MEDIAN.units(unit)
    }

    fn renews_leaves(&self) -> bool {
        true
    }

    fn renew_leaf(&self, pairs: &mut [(f64, f64)]) -> Renewal {
        MEDIAN.renew_leaf(pairs)
    }
}
