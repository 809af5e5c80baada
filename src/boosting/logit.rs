//! LogitBoost: each member is a weighted least-squares fit to a Newton step on the log loss.

use super::fit::sum_by_slot;
use super::{Fit, Outputs, Record, Rule, Step, Stop, Training};
use crate::data::Labels;
use crate::error::Result;
use crate::objective::{Evaluation, LogLoss, Objective};
use crate::runtime::parallel;

const MOST_RESPONSE: f64 = 4.0;
/// Keeps a weight for rows whose probability has rounded to 0 or 1.
const LEAST_HESSIAN: f64 = 1e-30;

pub struct Logit {
    objective: LogLoss,
    evaluation: Evaluation,
    first_loss: f64,
    responses: Vec<f64>,
    weights: Vec<f64>,
}

impl Logit {
    pub fn new(training: &Training) -> Result<Self> {
        let objective = LogLoss { n_classes: training.n_classes(), smoothing: 0.0 };
        let evaluation = training.evaluate(&objective)?;
        Ok(Self {
            objective,
            first_loss: total_loss(&evaluation, training),
            evaluation,
            responses: vec![0.0; training.n_rows()],
            weights: vec![0.0; training.n_rows()],
        })
    }
}

fn total_loss(evaluation: &Evaluation, training: &Training) -> f64 {
    let columns = [&evaluation.losses[..], &training.weights.values];
    parallel::sums(columns, |[loss, weight]| [loss * weight])[0]
}

impl Rule for Logit {
    fn members_per_round(&self, training: &Training) -> usize {
        training.n_outputs()
    }

    fn prepare(&mut self, training: &Training, place: usize) {
        let class = training.class_at(place);
        let given = &training.weights.values;
        let n_outputs = training.n_outputs();
        let Evaluation { gradients, hessians, .. } = &self.evaluation;
        // The response is −gradient / hessian, in a form that is defined where both round to 0.
        let task = |gradient: f64, hessian: f64, label: u32, given: f64| {
            let size = (1.0 / (1.0 - gradient.abs())).min(MOST_RESPONSE);
            (if label == class { size } else { -size }, given * hessian.max(LEAST_HESSIAN))
        };
        parallel::for_block_pairs(
            [&mut self.responses, &mut self.weights],
            |rows, responses, weights| {
                let first = rows.start * n_outputs + place;
                let terms = gradients[first..].iter().zip(&hessians[first..]);
                let rows = (responses.iter_mut().zip(weights))
                    .zip(training.classes()[rows.clone()].iter().zip(&given[rows]));
                if n_outputs == 1 {
                    vectorized!(|_| for (
                        ((response, weight), (label, given)),
                        (gradient, hessian),
                    ) in rows.zip(terms)
                    {
                        (*response, *weight) = task(*gradient, *hessian, *label, *given);
                    })
                } else {
                    for (((response, weight), (label, given)), (gradient, hessian)) in
                        rows.zip(terms.step_by(n_outputs))
                    {
                        (*response, *weight) = task(*gradient, *hessian, *label, *given);
                    }
                }
            },
        );
    }

    fn task<'a>(&'a self, _: &'a Training, _: usize) -> (Labels<'a>, u32, &'a [f64]) {
        (Labels::Values(&self.responses), 1, &self.weights)
    }

    fn weigh(&mut self, training: &Training, _: usize, fit: &Fit) -> Result<Step> {
        let steps = &fit.outputs.values;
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
        let weight = training.learning_rate * self.objective.step_factor();
        Ok(Step { weight, outputs: Outputs::Unchanged, error, stop })
    }

    fn finish_round(&mut self, training: &Training, _: &mut Record) -> f64 {
        self.evaluation.update(&self.objective, training.rows());
        total_loss(&self.evaluation, training) / self.first_loss
    }
}
