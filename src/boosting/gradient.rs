//! Gradient boosting: a member is fitted to the loss's negative gradient, and each of its groups
//! then gets the value that lowers the loss most.

use super::fit::sum_by_slot;
use super::loss::Loss;
use super::probabilities::Probabilities;
use super::{BoosterSettings, Fit, Outputs, Record, Rule, Step, Training};
use crate::criterion::median::quantile;
use crate::data::Truth;
use crate::error::Result;
use crate::model::Link;
use crate::require;
use crate::runtime::{Random, derive_seed, math, parallel};
use crate::tree::Table;

pub struct Gradient {
    loss: Loss,
    subsample: f64,
    /// Per row: its weight in this round, its negative gradient, and its loss.
    weights: Vec<f64>,
    slopes: Vec<f64>,
    losses: Vec<f64>,
    probabilities: Option<Probabilities>,
    first_loss: f64,
    held_out_before: f64,
}

impl Gradient {
    pub fn new(loss: Loss, training: &mut Training, settings: &BoosterSettings) -> Result<Self> {
        let BoosterSettings { subsample, alpha, initial_scores, .. } = *settings;
        training.check_target(loss.classifies())?;
        require!(
            loss != Loss::Exponential || training.n_classes() == 2,
            "the exponential loss needs two classes"
        );
        require!(
            subsample > 0.0 && subsample <= 1.0 && (0.0..=1.0).contains(&alpha),
            "subsample and alpha must lie between 0 and 1"
        );
        require!(
            initial_scores.is_none_or(|scores| scores.len() == training.scores.len()),
            "the initial scores do not fit the target"
        );
        let first = initial_scores.unwrap_or(&training.base).iter().cycle();
        training
            .scores
            .iter_mut()
            .zip(first)
            .for_each(|(score, first)| *score = first / training.target.unit);
        require!(
            training.scores.iter().all(|score| score.is_finite()),
            "an initial score is not finite"
        );
        let (weights, blank) = (training.weights.values.clone(), vec![0.0; training.n_rows()]);
        let probabilities =
            (loss == Loss::Log).then(|| Probabilities::new(training)).transpose()?;
        let mut rule = Self {
            loss,
            subsample,
            weights,
            slopes: blank.clone(),
            losses: blank,
            probabilities,
            first_loss: 0.0,
            held_out_before: 0.0,
        };
        rule.set_huber_limit(training);
        rule.measure(training);
        rule.first_loss = rule.mean_loss(training)[0];
        Ok(rule)
    }

    fn set_huber_limit(&mut self, training: &Training) {
        if let Loss::Huber { alpha, limit } = &mut self.loss {
            let misses =
                training.values().iter().zip(&training.scores).map(|(y, score)| (y - score).abs());
            *limit = quantile(
                &mut misses.zip(training.weights.values.iter().copied()).collect::<Vec<_>>(),
                *alpha,
            );
        }
    }

    /// Works out the losses, and the slopes unless they differ by class.
    fn measure(&mut self, training: &Training) {
        let Self { loss, slopes, losses, .. } = self;
        if let Some(probabilities) = &mut self.probabilities {
            probabilities.update(training);
            std::mem::swap(losses, &mut probabilities.losses);
            return;
        }
        let kind = *loss;
        parallel::for_block_pairs([losses, slopes], |rows, losses, slopes| {
            let scores = &training.scores[rows.clone()];
            if kind == Loss::Exponential {
                let signs =
                    training.labels()[rows].iter().map(|&label| 2.0 * f64::from(label) - 1.0);
                for ((loss, score), sign) in losses.iter_mut().zip(scores).zip(signs.clone()) {
                    *loss = (-sign * score).min(300.0);
                }
                math::exp_all(losses);
                slopes
                    .iter_mut()
                    .zip(&*losses)
                    .zip(signs)
                    .for_each(|((slope, loss), sign)| *slope = sign * loss);
            } else {
                let residuals =
                    training.values()[rows].iter().zip(scores).map(|(y, score)| y - score);
                vectorized!(_ => for ((loss, slope), residual) in losses.iter_mut().zip(slopes).zip(residuals) {
                    (*loss, *slope) = kind.of_residual(residual);
                });
            }
        });
    }

    /// The mean loss on the drawn rows, and on the others.
    fn mean_loss(&self, training: &Training) -> [f64; 2] {
        let columns = [&self.losses[..], &self.weights, &training.weights.values];
        let sums = parallel::sums(columns, |[loss, drawn, given]| {
            [loss * drawn, drawn, loss * (given - drawn), given - drawn]
        });
        [sums[0] / sums[1], sums[2] / sums[3]]
    }

    fn newton_values(&self, training: &Training, fit: &Fit) -> Vec<f64> {
        let (is_log, n_classes) = (self.loss == Loss::Log, training.n_classes() as f64);
        let curvature = |row: usize| {
            let size = self.slopes[row].abs();
            self.weights[row] * if is_log { size * (1.0 - size) } else { size }
        };
        let curvatures = sum_by_slot(
            fit.n_groups(),
            training.n_rows(),
            |row| fit.groups[row] as usize,
            curvature,
        );
        let shrinkage = if n_classes > 2.0 { (n_classes - 1.0) / n_classes } else { 1.0 };
        let value = |((slope, weight), curvature): ((&f64, &f64), f64)| {
            if curvature <= 1e-150 * weight { 0.0 } else { shrinkage * slope * weight / curvature }
        };
        fit.shares.values.iter().zip(fit.weights).zip(curvatures).map(value).collect()
    }

    fn robust_values(&self, training: &Training, fit: &Fit) -> Vec<f64> {
        let mut groups = vec![Vec::new(); fit.n_groups()];
        for row in (0..training.n_rows()).filter(|&row| self.weights[row] > 0.0) {
            groups[fit.groups[row] as usize]
                .push((training.values()[row] - training.scores[row], self.weights[row]));
        }
        let value = |mut pairs: Vec<_>| {
            if pairs.is_empty() {
                0.0
            } else {
                self.loss.best_value(&mut pairs) * training.target.unit
            }
        };
        parallel::map_evenly(training.n_rows() > 4096, groups, value)
    }
}

impl Rule for Gradient {
    fn members_per_round(&self, training: &Training) -> usize {
        training.n_outputs()
    }

    fn link(&self, training: &Training) -> Link {
        if self.loss.classifies() {
            Link::for_classes(training.n_classes(), 0.0)
        } else {
            Link::IDENTITY
        }
    }

    fn prepare(&mut self, training: &Training, place: usize) {
        if place == 0 && self.subsample < 1.0 {
            let mut random = Random::new(derive_seed(!training.seed, training.round));
            let (mut wanted, mut left) = (
                ((self.subsample * training.n_weighted as f64) as usize).max(1),
                training.n_weighted,
            );
            for (weight, &given) in
                self.weights.iter_mut().zip(&training.weights.values).filter(|row| *row.1 > 0.0)
            {
                let is_drawn = random.below(left) < wanted;
                (*weight, wanted, left) = (
                    given * f64::from(u8::from(is_drawn)),
                    wanted - usize::from(is_drawn),
                    left - 1,
                );
            }
            self.held_out_before = self.mean_loss(training)[1];
        }
        if let Some(probabilities) = &self.probabilities {
            let class = training.class_at(place);
            parallel::for_row_blocks(&mut self.slopes, 1, |rows, slopes| {
                let rows = probabilities.of(class, rows.clone()).zip(&training.labels()[rows]);
                vectorized!(_ => for (slope, ([other, own], &label)) in slopes.iter_mut().zip(rows) {
                    *slope = std::hint::select_unpredictable(label == class, other, -own);
                })
            });
        }
    }

    fn task<'a>(&'a self, _: &'a Training, _: usize) -> (Truth<'a>, u32, &'a [f64]) {
        (Truth::Values(&self.slopes), 1, &self.weights)
    }

    fn distribution<'a>(&'a self, training: &'a Training, _: usize) -> &'a [f64] {
        &training.weights.values
    }

    fn weigh(&mut self, training: &Training, _: usize, fit: &Fit) -> Result<Step> {
        let outputs = match self.loss {
            Loss::SquaredError => Outputs::Own,
            Loss::Log | Loss::Exponential => {
                Outputs::Refitted(Table::dense(1, self.newton_values(training, fit)))
            }
            _ => Outputs::Refitted(Table::dense(1, self.robust_values(training, fit))),
        };
        Ok(Step { weight: training.learning_rate, outputs, error: 0.0, stop: None })
    }

    fn finish_round(&mut self, training: &Training, record: &mut Record) -> f64 {
        self.measure(training);
        let [drawn, held_out] = self.mean_loss(training);
        let [error, before, after] = [drawn, self.held_out_before, held_out]
            .map(|loss| self.loss.unscaled(loss, training.target.unit, training.n_classes()));
        record.error = error;
        record.held_out = (self.subsample < 1.0).then_some([before, after]);
        // The exponential loss's scores are half the log-odds.
        record.temperature = if self.loss == Loss::Exponential { 0.5 } else { 1.0 };
        if let Loss::Huber { .. } = self.loss {
            self.set_huber_limit(training);
            self.measure(training);
        }
        (drawn / self.first_loss.max(f64::MIN_POSITIVE)).min(f64::MAX)
    }
}
