//! The rules whose members say how sure they are. Each differs only in its formula for a group's
//! scores; a row's weight then falls with the score that its own class got.

use super::distribution::{Distribution, MOST_EXPONENT};
use super::{Fit, Outputs, Record, Rule, Step, Stop, Training};
use crate::data::Labels;
use crate::error::Result;
use crate::require;
use crate::runtime::{math, memory};
use crate::tree::Table;

#[derive(Clone, Copy)]
pub struct Formula {
    /// Whether it takes two classes only, and so more of them one against all.
    pub is_binary: bool,
    pub is_timid: bool,
    /// Per group: the log-odds of the second of two classes, or else a score for each class.
    pub scores: fn(&GroupStats) -> Result<Vec<f64>>,
}

pub struct GroupStats<'a> {
    /// Per group, its class probabilities.
    pub probabilities: &'a Table,
    pub n_rows: usize,
    /// Absent where the groups are single rows.
    pub groups: Option<Groups<'a>>,
}

pub struct Groups<'a> {
    /// Per group, summing to 1.
    pub masses: Vec<f64>,
    /// Per row.
    pub of_row: &'a [u32],
    pub classes: &'a [u32],
    pub weights: &'a [f64],
    pub given_weights: &'a [f64],
}

impl GroupStats<'_> {
    /// Each group's weight of the first and the second class.
    pub fn class_weights(&self) -> impl Iterator<Item = [f64; 2]> {
        (0..self.probabilities.n_rows()).map(|group| {
            let mut probabilities = [0.0; 2];
            self.probabilities.read(group, &mut probabilities);
            probabilities.map(|probability| {
                probability * self.groups.as_ref().map_or(1.0, |groups| groups.masses[group])
            })
        })
    }
}

impl Formula {
    fn table(&self, stats: &GroupStats) -> Result<Table> {
        let width = stats.probabilities.width;
        require!(
            width == 2 || !self.is_binary,
            "the member must give the probabilities of two classes"
        );
        Ok(Table::dense(if width == 2 { 1 } else { width }, (self.scores)(stats)?))
    }

    pub fn for_probabilities(&self, probabilities: &Table, n_rows: usize) -> Result<Table> {
        self.table(&GroupStats { probabilities, n_rows, groups: None })
    }
}

pub struct Confidence {
    formula: Formula,
    /// One for each member of a round.
    distributions: Vec<Distribution>,
    /// One against all: whether each row is of the current member's class.
    sides: Option<Vec<u32>>,
}

impl Confidence {
    pub fn new(formula: Formula, training: &Training) -> Result<Self> {
        let is_split_up = formula.is_binary && training.n_classes() != 2;
        let n_members = if is_split_up { training.n_classes() } else { 1 };
        memory::ensure_room(8 * n_members * training.n_rows())?;
        let distributions = vec![Distribution::new(&training.weights.values); n_members];
        Ok(Self { formula, distributions, sides: is_split_up.then(Vec::new) })
    }

    fn classes<'a>(sides: &'a Option<Vec<u32>>, training: &'a Training) -> &'a [u32] {
        sides.as_deref().unwrap_or(training.classes())
    }
}

impl Rule for Confidence {
    fn members_per_round(&self, _: &Training) -> usize {
        self.distributions.len()
    }

    fn rates_groups(&self) -> bool {
        true
    }

    fn is_timid(&self) -> bool {
        self.formula.is_timid
    }

    fn prepare(&mut self, training: &Training, place: usize) {
        if let Some(sides) = &mut self.sides {
            sides.clear();
            sides
                .extend(training.classes().iter().map(|&label| u32::from(label as usize == place)));
        }
    }

    fn task<'a>(&'a self, training: &'a Training, place: usize) -> (Labels<'a>, u32, &'a [f64]) {
        let width = if self.formula.is_binary { 2 } else { training.n_classes() as u32 };
        (
            Labels::Classes(Self::classes(&self.sides, training)),
            width,
            &self.distributions[place].weights,
        )
    }

    fn weigh(&mut self, training: &Training, place: usize, fit: &Fit) -> Result<Step> {
        let classes = Self::classes(&self.sides, training);
        let given_weights = &training.weights.values;
        let total = fit.total_weight();
        let groups = (!fit.is_per_row).then(|| {
            let masses = fit.weights.iter().map(|weight| weight / total).collect();
            Groups {
                masses,
                of_row: fit.groups,
                classes,
                weights: &self.distributions[place].weights,
                given_weights,
            }
        });
        let table = self.formula.table(&GroupStats {
            probabilities: fit.outputs,
            n_rows: training.n_weighted,
            groups,
        })?;
        let error = fit.error(&fit.votes(), classes, given_weights);
        let stop = if error == 0.0 {
            Some(Stop::PerfectFit)
        } else {
            table.values.iter().all(|score| score.abs() < 1e-12).then_some(Stop::NoBetterThanChance)
        };
        Ok(Step { weight: training.learning_rate, outputs: Outputs::Votes(table), error, stop })
    }

    fn advance(
        &mut self,
        training: &Training,
        place: usize,
        groups: &[u32],
        table: &Table,
        weight: f64,
    ) {
        let classes = Self::classes(&self.sides, training);
        let width = table.width.max(2);
        let mut factors: Vec<f64> = match table.width {
            1 => table.values.iter().flat_map(|odds| [odds / 2.0, -odds / 2.0]).collect(),
            _ => table.values.iter().map(|score| -score).collect(),
        };
        factors.iter_mut().for_each(|exponent| {
            *exponent = (*exponent * weight).clamp(-MOST_EXPONENT, MOST_EXPONENT)
        });
        math::exp_all(&mut factors);
        self.distributions[place].reweigh(|rows, weights| {
            for ((weight, &group), &label) in
                weights.iter_mut().zip(&groups[rows.clone()]).zip(&classes[rows])
            {
                *weight *= factors[group as usize * width + label as usize];
            }
        });
    }

    fn finish_round(&mut self, _: &Training, _: &mut Record) -> f64 {
        math::exp(
            self.distributions
                .iter()
                .map(|distribution| distribution.growth)
                .fold(f64::MIN, f64::max),
        )
    }
}
