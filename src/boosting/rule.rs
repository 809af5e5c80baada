//! What every boosting rule provides.

use super::{Fit, Training, isotonic};
use crate::data::Labels;
use crate::error::Result;
use crate::model::{Combine, Link};
use crate::tree::Table;

/// One round, in figures.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub weight: f64,
    pub temperature: f64,
    pub error: f64,
    /// The mean loss on the rows not drawn, before and after the round.
    pub held_out: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    PerfectFit,
    NoBetterThanChance,
    Diverged,
}

/// What a member adds to the scores: `weight` times its group's row of the table.
pub struct Step {
    pub weight: f64,
    pub outputs: Outputs,
    /// The weighted error of its predictions.
    pub error: f64,
    /// Why no further member would help.
    pub stop: Option<Stop>,
}

impl Step {
    /// Makes the scores follow the order of the member's own `outputs`.
    pub fn keep_monotonic(&mut self, outputs: &Table, weights: &[f64]) {
        if let Outputs::Votes(table) = &mut self.outputs
            && table.width == 1
        {
            isotonic::pool(&mut table.values, outputs, weights);
        }
    }

    pub fn table<'a>(&'a self, predictions: &'a Table) -> &'a Table {
        match &self.outputs {
            Outputs::Unchanged => predictions,
            Outputs::Refitted(table) | Outputs::Votes(table) => table,
        }
    }
}

pub enum Outputs {
    /// The member's own predictions.
    Unchanged,
    /// Better values for a regressor's groups.
    Refitted(Table),
    /// A classifier's votes or log-odds.
    Votes(Table),
}

pub trait Rule: Send + Sync {
    fn members_per_round(&self, _: &Training) -> usize {
        1
    }

    fn combine(&self) -> Combine {
        Combine::Sum
    }

    fn link(&self, training: &Training) -> Link {
        training.smoothed_link()
    }

    /// Whether it judges the groups of a member without probabilities by their class proportions.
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
