//! A leaf's Newton step. `pull` is its sum of negative gradients.

use crate::runtime::math;

/// A step that adds more than this to a score, 150 times the odds or the rate, has overshot.
const OVERSHOT: f64 = 5.0;

pub fn step(pull: f64, hessian: f64) -> f64 {
    if hessian > 1e-150 * pull.abs() { pull / hessian } else { 0.0 }
}

pub fn overshoots(step: f64, learning_rate: f64) -> bool {
    learning_rate * step.abs() > OVERSHOT
}

/// An L2 `penalty` of one row's weight keeps a few surprising rows from setting a leaf. And a step
/// of ln(1 + Newton's) never passes the minimum, as |h'| ≤ h for the losses with hessians.
pub fn damped_step(pull: f64, hessian: f64, penalty: f64, learning_rate: f64) -> f64 {
    let most = math::ln(1.0 + step(pull, hessian).abs()) / learning_rate.min(1.0);
    step(pull, hessian + penalty).abs().min(most).copysign(pull)
}
