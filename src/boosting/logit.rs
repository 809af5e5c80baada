//! LogitBoost: each member is a weighted least-squares fit to a Newton step on the log loss.

use super::fit::sum_by_slot;
use super::probabilities::Probabilities;
use super::{Fit, Outputs, Record, Rule, Step, Stop, Training};
use crate::data::Truth;
use crate::error::Result;
use crate::runtime::parallel;

const MOST_RESPONSE: f64 = 4.0;
/// Keeps a weight for rows whose probability has rounded to 0 or 1.
const LEAST_CURVATURE: f64 = 1e-30;

pub struct Logit {
    probabilities: Probabilities,
    first_loss: f64,
    responses: Vec<f64>,
    weights: Vec<f64>,
}

impl Logit {
    pub fn new(training: &Training) -> Result<Self> {
        let mut probabilities = Probabilities::new(training)?;
        let first_loss = probabilities.update(training);
        Ok(Self {
            probabilities,
            first_loss,
            responses: vec![0.0; training.n_rows()],
            weights: vec![0.0; training.n_rows()],
        })
    }
}

impl Rule for Logit {
    fn members_per_round(&self, training: &Training) -> usize {
        training.n_outputs()
    }

    fn prepare(&mut self, training: &Training, place: usize) {
        let (class, given) = (training.class_at(place), &training.weights.values);
        parallel::for_block_pairs(
            [&mut self.responses, &mut self.weights],
            |rows, responses, weights| {
                let rows = self
                    .probabilities
                    .of(class, rows.clone())
                    .zip(&training.labels()[rows.clone()])
                    .zip(&given[rows]);
                vectorized!(_ => for ((response, weight), (([other, own], &label), given)) in responses.iter_mut().zip(weights).zip(rows) {
                    *response = (1.0 / if label == class { own } else { -other }).clamp(-MOST_RESPONSE, MOST_RESPONSE);
                    *weight = given * (own * other).max(LEAST_CURVATURE);
                })
            },
        );
    }

    fn task<'a>(&'a self, _: &'a Training, _: usize) -> (Truth<'a>, u32, &'a [f64]) {
        (Truth::Values(&self.responses), 1, &self.weights)
    }

    fn weigh(&mut self, training: &Training, _: usize, fit: &Fit) -> Result<Step> {
        let (steps, n_classes) = (&fit.outputs.values, training.n_classes() as f64);
        let is_wrong = |row: usize| {
            usize::from((steps[fit.groups[row] as usize] > 0.0) != (self.responses[row] > 0.0))
        };
        let sums = sum_by_slot(2, training.n_rows(), is_wrong, |row| self.weights[row]);
        let error = sums[1] / (sums[0] + sums[1]);
        let stop = if error == 0.0 {
            Some(Stop::PerfectFit)
        } else {
            steps.iter().all(|step| step.abs() < 1e-12).then_some(Stop::NoBetterThanChance)
        };
        // Softmax ignores a shift of all scores, so the members need no centring.
        let shrinkage = if n_classes > 2.0 { (n_classes - 1.0) / n_classes } else { 1.0 };
        Ok(Step { weight: training.learning_rate * shrinkage, outputs: Outputs::Own, error, stop })
    }

    fn finish_round(&mut self, training: &Training, _: &mut Record) -> f64 {
        self.probabilities.update(training) / self.first_loss
    }
}
