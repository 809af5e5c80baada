//! SAMME: a member casts one weighted vote, and its wrong rows gain weight. With two classes this
//! is discrete AdaBoost.

use super::distribution::{Distribution, MOST_EXPONENT};
use super::{Fit, Outputs, Record, Rule, Step, Stop, Training};
use crate::data::Labels;
use crate::error::Result;
use crate::runtime::math::{exp, ln};
use crate::tree::Table;

pub struct Samme(Distribution);

impl Samme {
    pub fn new(training: &Training) -> Self {
        Self(Distribution::new(&training.weights.values))
    }
}

impl Rule for Samme {
    fn task<'a>(&'a self, training: &'a Training, _: usize) -> (Labels<'a>, u32, &'a [f64]) {
        (training.target.labels(), training.n_classes() as u32, &self.0.weights)
    }

    fn weigh(&mut self, training: &Training, _: usize, fit: &Fit) -> Result<Step> {
        let votes = fit.votes();
        let n_classes = training.n_classes() as f64;
        let error = fit.error(&votes, training.classes(), &training.weights.values);
        let vote_for = |error: f64| {
            training.learning_rate * (ln((1.0 - error) / error) + ln((n_classes - 1.0).max(1.0)))
        };
        let (weight, stop) = if error == 0.0 {
            // A vote that outweighed all others would leave a model of one tree.
            let modest = vote_for(0.5 / training.n_weighted.max(2) as f64);
            (modest.max(training.largest_deficit() * (1.0 + 1e-6) + 1e-6), Some(Stop::PerfectFit))
        } else if error >= (1.0 - 1.0 / n_classes) * (1.0 - 1e-12) {
            (0.0, Some(Stop::NoBetterThanChance))
        } else {
            (vote_for(error), None)
        };
        let mut table = Table::for_classes(training.n_outputs());
        for &vote in &votes {
            table.push([if n_classes == 2.0 {
                (0, 2.0 * f64::from(vote) - 1.0)
            } else {
                (vote as usize, 1.0)
            }]);
        }
        Ok(Step { weight, outputs: Outputs::Votes(table), error, stop })
    }

    fn advance(
        &mut self,
        training: &Training,
        _: usize,
        groups: &[u32],
        table: &Table,
        weight: f64,
    ) {
        let (classes, n_classes) = (training.classes(), training.n_classes());
        let vote = |group| if n_classes == 2 { usize::from(table.values[group] > 0.0) } else { table.argmax(group, 0..n_classes) } as u32;
        let votes: Vec<u32> = (0..table.n_rows()).map(vote).collect();
        // Changing the fewer rows leaves less to count again for the next tree.
        let sample = (0..groups.len()).step_by(groups.len() / 64 + 1);
        let few_are_wrong =
            3 * sample.clone().filter(|&row| votes[groups[row] as usize] != classes[row]).count()
                < 2 * sample.count();
        let exponent = weight.min(MOST_EXPONENT);
        let exponents = if few_are_wrong { [0.0, exponent] } else { [-exponent, 0.0] };
        let factors = exponents.map(exp);
        self.0.reweigh(|rows, weights| {
            for ((weight, &group), &label) in
                weights.iter_mut().zip(&groups[rows.clone()]).zip(&classes[rows])
            {
                *weight *= factors[usize::from(votes[group as usize] != label)];
            }
        });
        // In the exponential loss, a wrong row's exponent is the vote over the number of classes.
        self.0.growth += exponent / n_classes as f64 - exponents[1];
    }

    fn finish_round(&mut self, _: &Training, _: &mut Record) -> f64 {
        exp(self.0.growth)
    }
}
