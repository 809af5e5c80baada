//! Half the Tweedie deviance, with a log link. Power 1 is Poisson's, and power 2 the gamma's.

use super::interface::{Objective, Rows, Terms, Units};
use crate::data::{Labels, Target};
use crate::error::Result;
use crate::model::{Link, LinkKind};
use crate::require;
use crate::runtime::math::{self, exp_lanes, ln_lanes};
use fearless_simd::{f64x8, prelude::*};

/// A prediction counts as at most this far from the mean, in logarithms, which keeps terms finite.
const MOST_EXPONENT: f64 = 80.0;

/// It works on values over their mean, so that the hessians are near 1 in any unit.
pub struct Tweedie {
    power: f64,
    stored_mean: f64,
    log_mean: f64,
    log_unit: f64,
}

impl Tweedie {
    pub fn new(power: f64, target: &Target) -> Result<Self> {
        require!((1.0..=2.0).contains(&power), "the Tweedie power must lie from 1 to 2");
        let y = target.labels().values();
        require!(
            y.iter().all(|&value| value > 0.0 || (value == 0.0 && power < 2.0)),
            "this loss needs y that is {}",
            if power < 2.0 { "not negative" } else { "positive" }
        );
        let stored_mean =
            Some(math::sum(y) / y.len() as f64).filter(|&mean| mean > 0.0).unwrap_or(1.0);
        let log_unit = math::ln(target.unit);
        Ok(Self { power, stored_mean, log_mean: math::ln(stored_mean) + log_unit, log_unit })
    }

    /// The losses, gradients and hessians.
    #[inline(always)]
    fn terms<S: Simd>(&self, y: f64x8<S>, score: f64x8<S>) -> [f64x8<S>; 3] {
        let (p, y) = (self.power, y / self.stored_mean);
        let (score, log_y) =
            ((score - self.log_mean).max(-MOST_EXPONENT).min(MOST_EXPONENT), ln_lanes(y));
        if p == 1.0 {
            let mean = exp_lanes(score);
            return [y * (log_y - score) + mean - y, mean - y, mean];
        }
        let observed = y * exp_lanes(score * (1.0 - p));
        if p == 2.0 {
            return [score - log_y + observed - 1.0, -observed + 1.0, observed];
        }
        let expected = exp_lanes(score * (2.0 - p));
        let perfect = y.simd_gt(0.0).select(exp_lanes(log_y * (2.0 - p)), y);
        let loss = (expected - perfect) / (2.0 - p) + (observed - perfect) / (p - 1.0);
        [loss, expected - observed, expected * (2.0 - p) + observed * (p - 1.0)]
    }
}

impl Objective for Tweedie {
    fn link(&self) -> Link {
        Link { kind: LinkKind::Log, smoothing: 0.0 }
    }

    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        let [sum, total] =
            math::sums([labels.values(), weights], |[y, weight]| [y * weight, weight]);
        vec![math::ln(sum / total) + self.log_unit]
    }

    fn has_hessians(&self) -> bool {
        true
    }

    fn evaluate(&self, rows: Rows, Terms { losses, gradients, hessians }: Terms) {
        let blocks = rows.labels.values().chunks(8).zip(rows.scores.chunks(8));
        let outputs = losses.chunks_mut(8).zip(gradients.chunks_mut(8)).zip(hessians.chunks_mut(8));
        vectorized!(|simd| {
            for ((y, scores), ((losses, gradients), hessians)) in blocks.zip(outputs) {
                let load = always_inline!(|values: &[f64]| match values.as_array() {
                    Some(whole) => f64x8::load_array_ref(simd, whole),
                    None => f64x8::from_fn(simd, |lane| values[lane.min(values.len() - 1)]),
                });
                for (out, terms) in
                    [losses, gradients, hessians].into_iter().zip(self.terms(load(y), load(scores)))
                {
                    match out.as_mut_array() {
                        Some(whole) => terms.store_array(whole),
                        None => out.copy_from_slice(&terms.as_array()[..out.len()]),
                    }
                }
            }
        })
    }

    fn units(&self, _: f64) -> Units {
        let unit = math::exp(self.log_mean * (2.0 - self.power));
        Units { score: 1.0, gradient: unit, hessian: unit }
    }

    fn unscaled(&self, loss: f64, unit: f64) -> f64 {
        loss * self.units(unit).gradient
    }
}
