//! One boosting loop, and a rule for each variant.
//!
//! A rule hands out a task, weighs the member that was fitted to it, and absorbs the member's
//! outputs. A member sorts the rows into *groups*: a tree's leaves, or the classes it predicts.

mod booster;
mod confidence;
mod distribution;
mod fit;
mod gentle;
mod gradient;
mod isotonic;
mod logit;
mod modest;
mod r2;
mod real;
mod samme;
mod samme_r;
mod temperature;
mod training;

pub use booster::{Booster, Record};
pub use temperature::{Reading, best_sharpness};
pub use training::BoosterSettings;

use crate::data::Labels;
use crate::error::{Error, Result};
use crate::model::{Combine, Link};
use crate::objective;
use crate::tree::Table;
use confidence::Confidence;
use fit::Fit;
use gradient::Gradient;
use training::Training;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    PerfectFit,
    NoBetterThanChance,
    Diverged,
}

/// What a member adds to the scores: `weight` times its group's row of the table.
struct Step {
    weight: f64,
    outputs: Outputs,
    /// The weighted error of its predictions.
    error: f64,
    /// Why no further member would help.
    stop: Option<Stop>,
}

impl Step {
    /// Makes the scores follow the order of the member's own `outputs`.
    fn keep_monotonic(&mut self, outputs: &Table, weights: &[f64]) {
        if let Outputs::Votes(table) = &mut self.outputs
            && table.width == 1
        {
            isotonic::pool(&mut table.values, outputs, weights);
        }
    }

    fn table<'a>(&'a self, own: &'a Table) -> &'a Table {
        match &self.outputs {
            Outputs::Own => own,
            Outputs::Refitted(table) | Outputs::Votes(table) => table,
        }
    }
}

enum Outputs {
    /// The member's own predictions.
    Own,
    /// Better values for a regressor's groups.
    Refitted(Table),
    /// A classifier's votes or log-odds.
    Votes(Table),
}

trait Rule: Send + Sync {
    fn members_per_round(&self, _: &Training) -> usize {
        1
    }

    fn combine(&self) -> Combine {
        Combine::Sum
    }

    fn link(&self, training: &Training) -> Link {
        training.smoothed_link()
    }

    /// Whether it judges the groups of a member without probabilities by their class shares.
    fn rates_groups(&self) -> bool {
        false
    }

    /// Whether its scores fall short of log-odds by design.
    fn is_timid(&self) -> bool {
        false
    }

    /// Makes the task of the member at this place in the round.
    fn prepare(&mut self, _: &Training, _place: usize) {}

    /// The task's targets, how many columns they have, and the rows' weights.
    fn task<'a>(&'a self, training: &'a Training, place: usize) -> (Labels<'a>, u32, &'a [f64]);

    /// How much each row matters to the member, if the task's weights are only a sample of that.
    fn distribution<'a>(&'a self, training: &'a Training, place: usize) -> &'a [f64] {
        self.task(training, place).2
    }

    fn weigh(&mut self, training: &Training, place: usize, fit: &Fit) -> Result<Step>;

    /// Absorbs a member, which the scores already include.
    fn advance(
        &mut self,
        _: &Training,
        _place: usize,
        _groups: &[u32],
        _outputs: &Table,
        _weight: f64,
    ) {
    }

    /// Ends a round, and tells how the loss now compares with the loss before the first.
    fn finish_round(&mut self, training: &Training, record: &mut Record) -> f64;
}

fn rule_named(
    name: &str,
    training: &mut Training,
    settings: &BoosterSettings,
) -> Result<Box<dyn Rule>> {
    if let Some(objective) = objective::named(name, settings.alpha, &training.target)? {
        let reports_deviance = name == "log_loss" && training.n_classes() == 2;
        return Ok(Box::new(Gradient::new(objective, reports_deviance, training, settings)?));
    }
    if let Some(loss) = name.strip_prefix("r2_") {
        return Ok(Box::new(r2::R2::new(loss, training)?));
    }
    training.check_target(true)?;
    Ok(match name {
        "SAMME" => Box::new(samme::Samme::new(training)),
        "logit" => Box::new(logit::Logit::new(training)?),
        _ => Box::new(Confidence::new(formula_named(name)?, training)?),
    })
}

fn formula_named(name: &str) -> Result<confidence::Formula> {
    match name {
        "SAMME.R" => Ok(samme_r::FORMULA),
        "real" => Ok(real::FORMULA),
        "gentle" => Ok(gentle::FORMULA),
        "modest" => Ok(modest::FORMULA),
        _ => Err(Error::Invalid(format!("{name} is no known boosting rule"))),
    }
}

/// Whether a member's answers must fall into a few groups, as a tree's fall into leaves.
pub fn needs_groups(rule: &str) -> bool {
    matches!(rule, "SAMME" | "modest")
}

/// What a member's predictions for any rows add to the scores, before its weight.
pub fn contributions(rule: &str, outputs: Table, n_training_rows: usize) -> Result<Table> {
    crate::require!(!needs_groups(rule), "{rule} needs a member's predicted classes");
    match formula_named(rule) {
        Ok(formula) => formula.for_probabilities(&outputs, n_training_rows),
        Err(_) => Ok(outputs),
    }
}
