//! AdaBoost.R2: each regressor is fitted to a weighted resample, rows lose weight by how well it
//! fits them, and the model is the weighted median.

use super::distribution::{Distribution, MOST_EXPONENT};
use super::{Fit, Outputs, Record, Rule, Step, Stop, Training};
use crate::data::Labels;
use crate::error::{Error, Result};
use crate::model::{Combine, Link};
use crate::runtime::{AliasTable, Random, derive_seed, math};
use crate::tree::Table;

#[derive(Clone, Copy)]
enum Loss {
    Linear,
    Square,
    Exponential,
}

pub struct R2 {
    loss: Loss,
    distribution: Distribution,
    first_spread: f64,
    /// Per row: how often it was drawn, and the last member's loss on it.
    draws: Vec<f64>,
    losses: Vec<f64>,
}

impl R2 {
    pub fn new(loss: &str, training: &Training) -> Result<Self> {
        training.check_target(false)?;
        let loss = match loss {
            "linear" => Loss::Linear,
            "square" => Loss::Square,
            "exponential" => Loss::Exponential,
            _ => return Err(Error::Invalid(format!("{loss} is no known loss"))),
        };
        let distribution = Distribution::new(&training.weights.values);
        let blank = vec![0.0; training.n_rows()];
        Ok(Self {
            loss,
            first_spread: effective_rows(&distribution),
            distribution,
            draws: blank.clone(),
            losses: blank,
        })
    }
}

fn effective_rows(Distribution { weights, total, .. }: &Distribution) -> f64 {
    total * total / math::sums([weights], |[weight]| [weight * weight])[0]
}

impl Rule for R2 {
    fn combine(&self) -> Combine {
        Combine::Median
    }

    fn link(&self, _: &Training) -> Link {
        Link::IDENTITY
    }

    fn prepare(&mut self, training: &Training, _: usize) {
        // Rows of weight 0 take no part in the draw, so that they change nothing.
        let (rows, chances): (Vec<usize>, Vec<f64>) =
            self.distribution.weights.iter().copied().enumerate().filter(|row| row.1 > 0.0).unzip();
        let alias_table = AliasTable::new(&chances);
        let mut random = Random::new(derive_seed(!training.seed, training.round));
        self.draws.fill(0.0);
        (0..training.n_weighted)
            .for_each(|_| self.draws[rows[alias_table.draw(&mut random)]] += 1.0);
    }

    fn task<'a>(&'a self, training: &'a Training, _: usize) -> (Labels<'a>, u32, &'a [f64]) {
        (training.target.labels(), 1, &self.draws)
    }

    fn distribution<'a>(&'a self, _: &'a Training, _: usize) -> &'a [f64] {
        &self.distribution.weights
    }

    fn weigh(&mut self, training: &Training, _: usize, fit: &Fit) -> Result<Step> {
        let weights = &self.distribution.weights;
        let per_unit = 1.0 / training.target.unit;
        let mut largest = 0;
        for (((miss, &group), y), &weight) in
            self.losses.iter_mut().zip(fit.groups).zip(training.values()).zip(weights)
        {
            *miss = if weight > 0.0 {
                (fit.outputs.values[group as usize] * per_unit - y).abs()
            } else {
                0.0
            };
            largest = miss.to_bits().max(largest);
        }
        let largest = f64::from_bits(largest).max(f64::MIN_POSITIVE);
        self.losses.iter_mut().for_each(|loss| *loss /= largest);
        match self.loss {
            Loss::Linear => {}
            Loss::Square => self.losses.iter_mut().for_each(|loss| *loss *= *loss),
            Loss::Exponential => {
                self.losses.iter_mut().for_each(|loss| *loss = -*loss);
                math::exp_all(&mut self.losses);
                self.losses.iter_mut().for_each(|loss| *loss = 1.0 - *loss);
            }
        }
        let error = math::sums([weights, &self.losses], |[weight, loss]| [weight * loss])[0]
            / self.distribution.total;
        let weight_for = |error: f64| {
            training.learning_rate * math::ln((1.0 - error) / error.max(f64::MIN_POSITIVE))
        };
        let (weight, stop) = match error {
            0.0 => (weight_for(0.5 / training.n_weighted.max(2) as f64), Some(Stop::PerfectFit)),
            0.5.. => (1.0, Some(Stop::NoBetterThanChance)),
            _ => (weight_for(error), None),
        };
        Ok(Step { weight, outputs: Outputs::Unchanged, error, stop })
    }

    fn advance(&mut self, _: &Training, _: usize, _: &[u32], _: &Table, weight: f64) {
        self.losses
            .iter_mut()
            .for_each(|loss| *loss = ((*loss - 1.0) * weight).max(-MOST_EXPONENT));
        math::exp_all(&mut self.losses);
        self.distribution.reweigh(|rows, weights| {
            weights
                .iter_mut()
                .zip(&self.losses[rows])
                .for_each(|(weight, factor)| *weight *= factor)
        });
    }

    /// R2 minimises no loss. It has failed once the weight has gathered on a handful of rows.
    fn finish_round(&mut self, _: &Training, _: &mut Record) -> f64 {
        let spread = effective_rows(&self.distribution);
        let has_collapsed =
            spread < (self.first_spread / 100.0).max(2.0).min(self.first_spread / 2.0);
        if self.distribution.growth.is_infinite() {
            f64::INFINITY
        } else if has_collapsed {
            f64::MAX
        } else {
            1.0
        }
    }
}
