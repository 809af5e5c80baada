//! Gradient boosting: a member is fitted to the loss's negative gradient, and each of its groups
//! then gets the value that lowers the loss most.

use super::fit::sum_by_slot;
use super::{BoosterSettings, Fit, Outputs, Record, Rule, Step, Training};
use crate::data::Labels;
use crate::error::Result;
use crate::model::{Link, LinkKind};
use crate::objective::{Evaluation, Objective, newton, renew_leaves};
use crate::require;
use crate::runtime::{Random, derive_seed, math, parallel};
use crate::tree::Table;

pub struct Gradient {
    objective: Box<dyn Objective>,
    evaluation: Evaluation,
    subsample: f64,
    /// For two classes, scikit-learn's training scores are twice the log loss.
    reports_deviance: bool,
    /// Per row: its weight in this round, and the current member's target.
    weights: Vec<f64>,
    targets: Vec<f64>,
    /// Once a Newton step has overshot, all later ones are damped.
    has_overshot: bool,
    /// The rows of the last member's plateaus that hid other rows.
    plateau_rows: Vec<usize>,
    first_loss: f64,
    held_out_before: f64,
}

impl Gradient {
    pub fn new(
        mut objective: Box<dyn Objective>,
        reports_deviance: bool,
        training: &mut Training,
        settings: &BoosterSettings,
    ) -> Result<Self> {
        let BoosterSettings { subsample, initial_scores, .. } = *settings;
        require!(objective.link().kind != LinkKind::Log, "this loss needs the histogram booster");
        require!(subsample > 0.0 && subsample <= 1.0, "subsample must lie between 0 and 1");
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
        objective.adapt(training.rows(), &training.weights.values);
        let mut rule = Self {
            evaluation: training.evaluate(&*objective)?,
            objective,
            subsample,
            reports_deviance,
            weights: training.weights.values.clone(),
            targets: vec![0.0; training.n_rows()],
            has_overshot: false,
            plateau_rows: Vec::new(),
            first_loss: 0.0,
            held_out_before: 0.0,
        };
        rule.first_loss = rule.mean_loss(training)[0];
        Ok(rule)
    }

    /// The mean loss on the drawn rows, and on the others.
    fn mean_loss(&self, training: &Training) -> [f64; 2] {
        let columns = [&self.evaluation.losses[..], &self.weights, &training.weights.values];
        let sums = parallel::sums(columns, |[loss, drawn, given]| {
            [loss * drawn, drawn, loss * (given - drawn), given - drawn]
        });
        [sums[0] / sums[1], sums[2] / sums[3]]
    }

    fn draw_rows(&mut self, training: &Training) {
        let mut random = Random::new(derive_seed(!training.seed, training.round));
        let mut left = training.n_weighted;
        let mut wanted = ((self.subsample * left as f64) as usize).max(1);
        for (weight, &given) in
            self.weights.iter_mut().zip(&training.weights.values).filter(|row| *row.1 > 0.0)
        {
            let is_drawn = random.below(left) < wanted;
            *weight = given * f64::from(u8::from(is_drawn));
            (wanted, left) = (wanted - usize::from(is_drawn), left - 1);
        }
    }

    fn newton_values(&mut self, training: &Training, place: usize, fit: &Fit) -> Vec<f64> {
        let n_outputs = training.n_outputs();
        let of_rows = &self.evaluation.hessians[place..];
        let hessians = sum_by_slot(
            fit.n_groups(),
            training.n_rows(),
            |row| fit.groups[row] as usize,
            |row| self.weights[row] * of_rows[row * n_outputs],
        );
        let factor = self.objective.step_factor();
        let rate = training.learning_rate;
        let groups = fit.means.values.iter().zip(fit.weights).zip(hessians);
        let sums = groups.map(|((target, weight), hessian)| (factor * target * weight, hessian));
        let steps: Vec<f64> =
            sums.clone().map(|(pull, hessian)| newton::step(pull, hessian)).collect();
        self.has_overshot |= steps.iter().any(|&step| newton::overshoots(step, rate));
        if !self.has_overshot {
            return steps;
        }
        let penalty = math::sum(&training.weights.values) / training.n_weighted as f64;
        sums.map(|(pull, hessian)| newton::damped_step(pull, hessian, penalty, rate)).collect()
    }

    fn renewed_values(&mut self, training: &Training, fit: &Fit) -> Vec<f64> {
        let weight = |row| self.weights[row];
        let (values, plateau_rows) =
            renew_leaves(&*self.objective, training.rows(), weight, fit.groups, fit.n_groups());
        self.plateau_rows = plateau_rows;
        values.iter().map(|value| value * training.target.unit).collect()
    }
}

impl Rule for Gradient {
    fn members_per_round(&self, training: &Training) -> usize {
        training.n_outputs()
    }

    fn link(&self, _: &Training) -> Link {
        self.objective.link()
    }

    fn prepare(&mut self, training: &Training, place: usize) {
        if place == 0 && self.subsample < 1.0 {
            self.draw_rows(training);
            self.held_out_before = self.mean_loss(training)[1];
        }
        let n_outputs = training.n_outputs();
        let gradients = &self.evaluation.gradients;
        parallel::for_row_blocks(&mut self.targets, 1, |rows, targets| {
            let gradients = &gradients[rows.start * n_outputs + place..];
            if n_outputs == 1 {
                vectorized!(|_| for (target, gradient) in targets.iter_mut().zip(gradients) {
                    *target = 0.0 - gradient;
                })
            } else {
                for (target, gradients) in targets.iter_mut().zip(gradients.chunks(n_outputs)) {
                    *target = 0.0 - gradients[0];
                }
            }
        });
        // At its group's best value such a row's gradient would be 0; halfway sets it apart.
        self.plateau_rows.iter().for_each(|&row| self.targets[row] /= 2.0);
    }

    fn task<'a>(&'a self, _: &'a Training, _: usize) -> (Labels<'a>, u32, &'a [f64]) {
        (Labels::Values(&self.targets), 1, &self.weights)
    }

    fn distribution<'a>(&'a self, training: &'a Training, _: usize) -> &'a [f64] {
        &training.weights.values
    }

    fn weigh(&mut self, training: &Training, place: usize, fit: &Fit) -> Result<Step> {
        let outputs = if self.objective.renews_leaves() {
            Outputs::Refitted(Table::dense(1, self.renewed_values(training, fit)))
        } else if self.objective.has_hessians() {
            Outputs::Refitted(Table::dense(1, self.newton_values(training, place, fit)))
        } else {
            Outputs::Unchanged
        };
        Ok(Step { weight: training.learning_rate, outputs, error: 0.0, stop: None })
    }

    fn finish_round(&mut self, training: &Training, record: &mut Record) -> f64 {
        self.evaluation.update(&*self.objective, training.rows());
        let [drawn, held_out] = self.mean_loss(training);
        let factor = if self.reports_deviance { 2.0 } else { 1.0 };
        let [error, before, after] = [drawn, self.held_out_before, held_out]
            .map(|loss| factor * self.objective.unscaled(loss, training.target.unit));
        record.error = error;
        record.held_out = (self.subsample < 1.0).then_some([before, after]);
        record.temperature = self.objective.temperature();
        if self.objective.adapt(training.rows(), &training.weights.values) {
            self.evaluation.update(&*self.objective, training.rows());
        }
        (drawn / self.first_loss.max(f64::MIN_POSITIVE)).min(f64::MAX)
    }
}
