//! AdaBoost's row weights. They are scaled by powers of two only, and seldom, so that the rows
//! which a round leaves alone keep their exact weights.

use crate::runtime::{math, parallel};
use std::f64::consts::LN_2;

/// A factor's exponent is kept within this, so that no weight overflows.
pub const MOST_EXPONENT: f64 = 600.0;

#[derive(Clone)]
pub struct Distribution {
    pub weights: Vec<f64>,
    pub total: f64,
    /// The logarithm of the total that plain multiplication would give, over the first total.
    pub growth: f64,
}

impl Distribution {
    pub fn new(weights: &[f64]) -> Self {
        Self { weights: weights.to_vec(), total: math::sum(weights), growth: 0.0 }
    }

    /// `update` multiplies the weights of a block of rows.
    pub fn reweigh(&mut self, update: impl Fn(std::ops::Range<usize>, &mut [f64]) + Sync + Send) {
        let sums = parallel::for_row_blocks(&mut self.weights, 1, |rows, weights| {
            update(rows, weights);
            math::sum(weights)
        });
        let before = self.total;
        let total = sums.iter().sum::<f64>();
        self.total = total;
        if !total.is_normal() {
            self.growth = f64::INFINITY;
            return;
        }
        let twos = math::exponent(total);
        let scale = math::power_of_two(-twos);
        self.growth += math::ln(total * scale / before) + f64::from(twos) * LN_2;
        if !(0..48).contains(&twos) {
            let scale = scale * (1 << 24) as f64;
            self.weights.iter_mut().for_each(|weight| *weight *= scale);
            self.total *= scale;
        }
    }
}
