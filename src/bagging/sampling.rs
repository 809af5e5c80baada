//! Which rows and features each member gets.
//!
//! With λ a row's weight over the mean weight, a bootstrap draws Σ min(λ, 1) rows in proportion
//! to min(λ, 1), and gives each draw the weight max(λ, 1). So heavy rows count more without being
//! drawn every time, and every row is out of bag for a third of the trees or more.

use crate::data::{Labels, Target, Weights};
use crate::error::Result;
use crate::require;
use crate::runtime::{AliasTable, Random, derive_seed};

/// A member's independent sources of randomness.
#[derive(Clone, Copy)]
pub enum Stream {
    Tree,
    Rows,
    Features,
    Shuffle,
}

impl Stream {
    pub fn seed(self, seed: u64, member: usize) -> u64 {
        derive_seed(derive_seed(seed, member), self as usize)
    }
}

#[derive(Clone, Copy, Default)]
pub struct SamplingSettings {
    pub bootstrap: bool,
    /// Scales the number of draws.
    pub row_fraction: f64,
    pub features_drawn: Option<usize>,
    pub bootstrap_features: bool,
    /// Gives every class of the drawn rows the same total weight.
    pub balance: bool,
}

pub struct Sampling {
    settings: SamplingSettings,
    n_features: usize,
    /// What a draw of each row counts.
    weights: Weights,
    /// The rows of positive weight, and their chances if those differ.
    eligible: Vec<u32>,
    alias_table: Option<AliasTable>,
    pub n_draws: usize,
}

impl Sampling {
    pub fn new(
        mut weights: Weights,
        n_features: usize,
        settings: SamplingSettings,
    ) -> Result<Self> {
        let SamplingSettings {
            bootstrap, row_fraction, features_drawn, bootstrap_features, ..
        } = settings;
        require!(
            row_fraction > 0.0 && (bootstrap || row_fraction <= 1.0 + 1e-9),
            "the share of rows must be above 0, and at most 1 without a bootstrap"
        );
        let most_features =
            if bootstrap_features { crate::error::Limit::COLUMNS.most } else { n_features };
        require!(
            (1..=most_features).contains(&features_drawn.unwrap_or(n_features)),
            "cannot draw that many of {n_features} features"
        );
        let eligible: Vec<u32> = (0..)
            .zip(&weights.values)
            .filter(|(_, weight)| **weight > 0.0)
            .map(|(row, _)| row)
            .collect();
        let mut expected = eligible.len() as f64;
        let mut alias_table = None;
        if bootstrap {
            let mean = weights.values.iter().sum::<f64>() / expected;
            let chances: Vec<f64> = eligible
                .iter()
                .map(|&row| (weights.values[row as usize] / mean).min(1.0))
                .collect();
            weights
                .values
                .iter_mut()
                .filter(|weight| **weight > 0.0)
                .for_each(|weight| *weight = (*weight / mean).max(1.0));
            weights.unit = 1.0;
            expected = chances.iter().sum();
            alias_table =
                chances.iter().any(|&chance| chance < 1.0).then(|| AliasTable::new(&chances));
        }
        let n_draws = ((row_fraction * expected + 1e-9) as usize)
            .clamp(1, if bootstrap { usize::MAX } else { eligible.len() });
        crate::error::Limit::ROWS.check(n_draws)?;
        Ok(Self { settings, n_features, weights, eligible, alias_table, n_draws })
    }

    pub fn n_features(&self) -> usize {
        self.n_features
    }

    /// What a draw of each row counts, and what a weight of 1 stands for.
    pub fn row_weights(&self) -> (&[f64], f64) {
        (&self.weights.values, self.weights.unit)
    }

    /// The weights that the rows were given, up to a common factor.
    pub fn given_weights(&self) -> Vec<f64> {
        let mut weights = self.weights.values.clone();
        if let Some(alias_table) = &self.alias_table {
            self.eligible
                .iter()
                .zip(&alias_table.chances)
                .for_each(|(&row, chance)| weights[row as usize] *= chance);
        }
        weights
    }

    /// Visits the member's draws, with repeats.
    #[inline]
    pub fn draw(&self, seed: u64, member: usize, mut visit: impl FnMut(usize)) {
        let mut random = Random::new(Stream::Rows.seed(seed, member));
        let len = self.eligible.len();
        if self.settings.bootstrap {
            let is_everyone = len == self.weights.values.len();
            for _ in 0..self.n_draws {
                let at = match &self.alias_table {
                    Some(alias_table) => alias_table.draw(&mut random),
                    None => random.below(len),
                };
                visit(if is_everyone { at } else { self.eligible[at] as usize });
            }
        } else {
            let mut rows = self.eligible.clone();
            random.choose(&mut rows, if self.n_draws < len { self.n_draws } else { 0 });
            rows[..self.n_draws].iter().for_each(|&row| visit(row as usize));
        }
    }

    /// Each row's weight in the member. Without the target, no classes are balanced.
    pub fn weigh(&self, seed: u64, member: usize, target: Option<&Target>, weights: &mut Vec<f64>) {
        weights.clear();
        weights.resize(self.weights.values.len(), 0.0);
        // Bytes stay in cache; the weights take only what they carry over.
        let mut counts = vec![0u8; weights.len()];
        self.draw(seed, member, |row| {
            counts[row] = counts[row].wrapping_add(1);
            if counts[row] == 0 {
                weights[row] += 256.0;
            }
        });
        vectorized!(|_| for ((total, &count), weight) in
            weights.iter_mut().zip(&counts).zip(&self.weights.values)
        {
            *total = (*total + f64::from(count)) * weight;
        });
        if let Some((target, Labels::Classes(classes))) =
            target.filter(|_| self.settings.balance).map(|target| (target, target.labels()))
        {
            let mut totals = vec![0.0; target.n_columns()];
            let rows = classes.chunks(target.widths.len());
            rows.clone().zip(&*weights).for_each(|(classes, weight)| {
                classes.iter().for_each(|&class| totals[class as usize] += weight)
            });
            let mut rest = &mut totals[..];
            for totals in
                target.widths.iter().filter_map(|&width| rest.split_off_mut(..width as usize))
            {
                let even = totals.iter().sum::<f64>()
                    / totals.iter().filter(|&&total| total > 0.0).count() as f64;
                totals
                    .iter_mut()
                    .filter(|total| **total > 0.0)
                    .for_each(|total| *total = even / *total);
            }
            rows.zip(weights).for_each(|(classes, weight)| {
                classes.iter().for_each(|&class| *weight *= totals[class as usize])
            });
        }
    }

    /// The member's features, or `None` for all.
    pub fn features(&self, seed: u64, member: usize) -> Option<Vec<u32>> {
        let count = self.settings.features_drawn.unwrap_or(self.n_features);
        let mut random = Random::new(Stream::Features.seed(seed, member));
        if self.settings.bootstrap_features {
            return Some((0..count).map(|_| random.below(self.n_features) as u32).collect());
        }
        (count < self.n_features).then(|| {
            let mut features: Vec<u32> = (0..self.n_features as u32).collect();
            random.choose(&mut features, count);
            features.truncate(count);
            features
        })
    }
}
