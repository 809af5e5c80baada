//! AdaBoost's loss, for two classes. Its score is half the log-odds of the second.

use super::{LogLoss, Objective, Rows, Terms};
use crate::data::Labels;
use crate::model::Link;
use crate::runtime::math;

const LOG_LOSS: LogLoss = LogLoss { n_classes: 2, smoothing: 0.0 };
/// Keeps the square of a gradient finite.
const MOST_EXPONENT: f64 = 300.0;

pub struct Exponential;

fn halved(log_odds: Vec<f64>) -> Vec<f64> {
    log_odds.into_iter().map(|score| score / 2.0).collect()
}

impl Objective for Exponential {
    fn link(&self) -> Link {
        LOG_LOSS.link()
    }

    fn temperature(&self) -> f64 {
        0.5
    }

    fn initial_scores(&self, labels: Labels, weights: &[f64]) -> Vec<f64> {
        halved(LOG_LOSS.initial_scores(labels, weights))
    }

    fn scores_of(&self, probabilities: &[f64]) -> Vec<f64> {
        halved(LOG_LOSS.scores_of(probabilities))
    }

    fn has_hessians(&self) -> bool {
        true
    }

    fn evaluate(&self, rows: Rows, Terms { losses, gradients, hessians }: Terms) {
        let signs = rows.labels.classes().iter().map(|&label| 1.0 - 2.0 * f64::from(label));
        for ((loss, score), sign) in losses.iter_mut().zip(rows.scores).zip(signs.clone()) {
            *loss = (sign * score).min(MOST_EXPONENT);
        }
        math::exp_all(losses);
        hessians.copy_from_slice(losses);
        for ((gradient, loss), sign) in gradients.iter_mut().zip(&*losses).zip(signs) {
            *gradient = sign * loss;
        }
    }
}
