//! The squared error. Its gradients are those of half of it, so that the hessians are 1.

use super::{Objective, Rows, Terms};
use crate::data::Labels;
use crate::runtime::math;

pub struct SquaredError;

impl Objective for SquaredError {
    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        let [sum, total] =
            math::sums([labels.values(), weights], |[value, weight]| [value * weight, weight]);
        vec![sum / total]
    }

    fn evaluate(&self, rows: Rows, terms: Terms) {
        terms.fill(rows, |residual| (residual * residual, -residual));
    }

    fn unscaled(&self, loss: f64, unit: f64) -> f64 {
        loss * unit * unit
    }
}
