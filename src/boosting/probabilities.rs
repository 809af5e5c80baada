//! The classes' probabilities under the current scores, and each row's log loss.

use super::Training;
use crate::error::Result;
use crate::model::Link;
use crate::runtime::{math, memory, parallel};
use std::ops::Range;

pub struct Probabilities {
    shares: Vec<f64>,
    n_classes: usize,
    pub losses: Vec<f64>,
}

impl Probabilities {
    pub fn new(training: &Training) -> Result<Self> {
        let (n_rows, n_classes) = (training.n_rows(), training.n_classes());
        Ok(Self {
            shares: memory::zeroed(n_rows, n_classes)?,
            n_classes,
            losses: memory::zeroed(n_rows, 1)?,
        })
    }

    /// Returns the weighted sum of the losses.
    pub fn update(&mut self, training: &Training) -> f64 {
        let (n_classes, n_outputs, link) =
            (self.n_classes, training.n_outputs(), Link::for_classes(self.n_classes, 0.0));
        parallel::for_row_blocks(&mut self.shares, n_classes, |rows, shares| {
            link.apply(
                &training.scores[rows.start * n_outputs..rows.end * n_outputs],
                n_outputs,
                1.0,
                shares,
            );
        });
        let sums = parallel::for_row_blocks(&mut self.losses, 1, |rows, losses| {
            let shares = self.shares[rows.start * n_classes..]
                .chunks_exact(n_classes)
                .zip(&training.labels()[rows.clone()]);
            losses
                .iter_mut()
                .zip(shares)
                .for_each(|(loss, (shares, &label))| *loss = shares[label as usize]);
            math::ln_all(losses);
            losses.iter_mut().for_each(|loss| *loss = -*loss);
            math::sums([losses, &training.weights.values[rows]], |[loss, weight]| [loss * weight])
                [0]
        });
        sums.iter().sum()
    }

    /// Per row, the probability against the class and for it.
    #[inline(always)]
    pub fn of(&self, class: u32, rows: Range<usize>) -> impl Iterator<Item = [f64; 2]> {
        let is_binary = self.n_classes == 2;
        self.shares[rows.start * self.n_classes..rows.end * self.n_classes]
            .chunks_exact(self.n_classes)
            .map(move |shares| {
                let own = shares[class as usize];
                [if is_binary { shares[0] } else { 1.0 - own }, own]
            })
    }
}
