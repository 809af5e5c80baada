//! The boosting loop. It grows trees itself, and lets a caller fit any other kind of member.

use super::fit::sum_by_slot;
use super::temperature::{Reading, TemperatureScaler};
use super::{BoosterSettings, Fit, Outputs, Record, Rule, Step, Stop, Training, rule_named};
use crate::data::{Dataset, Labels, Target};
use crate::error::Result;
use crate::grow::{Grower, TreeSettings};
use crate::matrix::Matrix;
use crate::model::{Combine, Link, Member, Model};
use crate::predict::Predictor;
use crate::require;
use crate::runtime::{Control, derive_seed, math, memory};
use crate::stats::Task;
use crate::tree::{Table, Tree};
use std::sync::Arc;

/// With a learning rate above 1, a loss this many times the first one ends the fit.
const DIVERGED: f64 = 2.0;
/// At any rate, a loss this many times the first one is no noise of sampling.
const BLOWN_UP: f64 = 100.0;
/// A rise of the training error by this much is no noise either.
const ERROR_RISE: f64 = 0.05;
/// No member may add more than this to a score, in the target's stored units.
const MOST_STEP: f64 = 1e100;

pub struct Booster {
    training: Training,
    rule: Box<dyn Rule>,
    scaler: Option<TemperatureScaler>,
    members: Vec<Member>,
    temperatures: Vec<f64>,
    /// The errors of the round's members so far, and their reasons to stop.
    round: Vec<(f64, Option<Stop>)>,
    /// How the loss compares with the loss before the first round.
    growth: f64,
    pub history: Vec<Record>,
    pub stop: Option<Stop>,
}

impl Booster {
    pub fn new(rule: &str, target: Target, settings: &BoosterSettings) -> Result<Self> {
        let mut training = Training::new(target, settings)?;
        let rule = rule_named(rule, &mut training, settings)?;
        let scaler = (rule.link(&training).smoothing > 0.0)
            .then(|| TemperatureScaler::new(&training, rule.is_timid()));
        Ok(Self {
            training,
            rule,
            scaler,
            members: Vec::new(),
            temperatures: Vec::new(),
            round: Vec::new(),
            growth: 0.0,
            history: Vec::new(),
            stop: None,
        })
    }

    pub fn n_rounds(&self) -> usize {
        self.temperatures.len()
    }

    pub fn members_per_round(&self) -> usize {
        self.rule.members_per_round(&self.training)
    }

    pub fn combine(&self) -> Combine {
        self.rule.combine()
    }

    /// How many columns a member predicts: the classes of its task, or 1 for values.
    pub fn task_columns(&self) -> u32 {
        self.rule.task(&self.training, 0).1
    }

    pub fn link(&self) -> Link {
        self.rule.link(&self.training)
    }

    /// One for each round of an AdaBoost classifier, replayed rounds included.
    pub fn readings(&self) -> &[Reading] {
        self.scaler.as_ref().map_or(&[], |scaler| &scaler.readings)
    }

    /// Whether the steps were so long that the rounds did harm, or nothing, on the training rows.
    pub fn has_diverged(&self) -> bool {
        let may_overshoot = self.training.learning_rate > 1.0;
        let has_failed = match (&self.scaler, self.rule.combine()) {
            (Some(scaler), _) => may_overshoot && scaler.rise_in_error(&self.training) > ERROR_RISE,
            (None, Combine::Sum) => {
                let has_split = self.members.iter().any(|member| member.tree.n_leaves() > 1);
                self.growth > BLOWN_UP || (may_overshoot && has_split && self.growth > 1.0 - 1e-9)
            }
            _ => false,
        };
        has_failed || self.stop == Some(Stop::Diverged)
    }

    /// Each tree's number of splits.
    pub fn split_counts(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|member| member.tree.n_leaves() - 1)
    }

    pub fn model(&self, n_features: usize) -> Result<Model> {
        let members_per_round = self.members_per_round();
        let combine = self.rule.combine();
        require!(
            self.members.len() == self.n_rounds() * members_per_round,
            "the members are not all trees"
        );
        let base = self.training.base.clone();
        let members = self.members.clone();
        let temperatures = self.temperatures.clone();
        Model {
            n_features,
            base,
            members,
            members_per_round,
            temperatures,
            combine,
            link: self.link(),
        }
        .rounds(0..self.n_rounds())
    }

    /// Adds up to `n_rounds` rounds of trees.
    pub fn grow(
        &mut self,
        dataset: &Dataset,
        settings: &TreeSettings,
        n_rounds: usize,
        control: &Control,
    ) -> Result<()> {
        let mut grower = None;
        let mut leaves = memory::zeroed(self.training.n_rows(), 1)?;
        let is_monotonic = settings.split.monotonic.iter().any(|&sign| sign != 0);
        let last = self.n_rounds().saturating_add(n_rounds);
        while self.stop.is_none() && self.n_rounds() < last {
            control.check()?;
            let place = self.prepare();
            let (labels, width, weights) = self.rule.task(&self.training, place);
            let task = Task {
                labels,
                widths: &[width],
                weights,
                weight_unit: self.training.weights.unit,
                value_unit: self.training.target.unit,
            };
            let grower = match &mut grower {
                Some(grower) => grower,
                None => {
                    settings.check(dataset, &task)?;
                    grower.insert(Grower::for_boosting(dataset, settings, width as usize, control)?)
                }
            };
            let mut tree =
                grower.grow(&task, None, derive_seed(self.training.seed, self.members.len()))?;
            grower.find_leaves(&tree, &task, &mut leaves);
            if self.scaler.is_some() {
                tree.training.weight_unit =
                    (1.0 / tree.training.weights.iter().sum::<f64>()).min(f64::MAX);
            }
            let mut step = self.rule.weigh(&self.training, place, &fit_of(&tree, &leaves))?;
            if is_monotonic {
                step.keep_monotonic(tree.values(), &tree.training.weights);
            }
            let Step { weight, outputs, error, stop } = step;
            let mut table = None;
            match outputs {
                Outputs::Unchanged => {}
                Outputs::Refitted(values) => tree.adjusted = Some(values),
                Outputs::Votes(votes) => table = Some(Arc::new(votes)),
            }
            let member = Member { tree: Arc::new(tree), offset: place, weight, table };
            if self.absorb(&leaves, member.outputs(), weight, error, stop) {
                self.members.push(member);
            }
            if self.round.is_empty() {
                self.members.truncate(self.n_rounds() * self.members_per_round());
                control.advance();
            }
        }
        Ok(())
    }

    /// Takes over the next rounds of a model, as if they had been grown here on the rows `x`.
    pub fn replay(
        &mut self,
        model: &Model,
        x: Matrix,
        n_rounds: usize,
        control: &Control,
    ) -> Result<()> {
        let first = self.n_rounds();
        let n_rows = self.training.n_rows();
        let kind = (self.members_per_round(), self.training.n_outputs(), self.rule.combine());
        require!(
            (model.members_per_round, model.n_outputs(), model.combine) == kind,
            "the model was boosted by another rule"
        );
        require!(x.n_rows() == n_rows, "X has {} rows, but y has {n_rows}", x.n_rows());
        let rounds = model.rounds(first..first.saturating_add(n_rounds))?;
        let n_kept = self.history.len();
        // Enough trees at a time to make up for reading X.
        for members in rounds.members.chunks(32) {
            let predictor =
                Predictor::new(Model::bag(model.n_features, model.n_outputs(), members.to_vec()));
            let all_leaves =
                predictor.map_blocks(x, members.len(), control, |leaves, out: &mut [u32], _| {
                    leaves.for_each_tree(|tree, leaves| {
                        out[tree..]
                            .iter_mut()
                            .step_by(members.len())
                            .zip(leaves)
                            .for_each(|(out, leaf)| *out = *leaf)
                    })
                })?;
            for (tree, member) in members.iter().enumerate() {
                let leaves: Vec<u32> =
                    all_leaves[tree..].iter().step_by(members.len()).copied().collect();
                let place = self.prepare();
                let is_alike = member.tree.fitted.width
                    == self.rule.task(&self.training, place).1 as usize
                    && member.offset == place;
                let step = is_alike
                    .then(|| self.rule.weigh(&self.training, place, &fit_of(&member.tree, &leaves)))
                    .transpose()?;
                let layout = |table: &Table| (table.width, table.is_dense());
                let step = step.filter(|step| {
                    layout(step.table(member.tree.values())) == layout(member.outputs())
                });
                let Some(Step { error, stop, .. }) = step else {
                    return Err(crate::error::Error::Invalid(
                        "the model was boosted by another rule".into(),
                    ));
                };
                self.stop = None;
                self.advance(
                    &leaves,
                    member.outputs(),
                    member.weight,
                    error,
                    stop.filter(|&stop| stop == Stop::PerfectFit || self.members.is_empty()),
                );
                self.members.push(member.clone());
            }
        }
        self.history.truncate(n_kept);
        self.temperatures.splice(first.., rounds.temperatures);
        Ok(())
    }

    /// The rows' weights for the next round, summing to 1; the mean over the round's members.
    pub fn sample_weights(&mut self) -> Vec<f64> {
        let mut mean = vec![0.0; self.training.n_rows()];
        let n_members = self.members_per_round();
        for place in 0..n_members {
            self.rule.prepare(&self.training, place);
            let weights = self.rule.distribution(&self.training, place);
            let total = (math::sum(weights) * n_members as f64).max(f64::MIN_POSITIVE);
            mean.iter_mut().zip(weights).for_each(|(mean, weight)| *mean += weight / total);
        }
        mean
    }

    /// The next member's task.
    pub fn task(&mut self) -> Result<(Labels<'_>, &[f64], f64)> {
        require!(self.stop.is_none(), "boosting has stopped");
        let place = self.prepare();
        let (labels, _, weights) = self.rule.task(&self.training, place);
        Ok((labels, weights, self.training.target.unit))
    }

    /// Takes a member fitted to `task`, and returns its weight and what its groups add.
    pub fn absorb_foreign(
        &mut self,
        outputs: Table,
        groups: Option<&[u32]>,
        is_monotonic: bool,
    ) -> Result<(f64, Table)> {
        require!(self.stop.is_none(), "boosting has stopped");
        let place = self.prepare();
        let n_rows = self.training.n_rows();
        let n_groups = outputs.n_rows();
        let row_groups: Vec<u32> =
            groups.map_or_else(|| (0..n_groups as u32).collect(), <[u32]>::to_vec);
        let (labels, width, row_weights) = self.rule.task(&self.training, place);
        let width = width as usize;
        require!(
            row_groups.len() == n_rows
                && row_groups.iter().all(|&group| (group as usize) < n_groups),
            "the member must predict each of the {n_rows} rows"
        );
        require!(outputs.width == width, "the member gives {} columns, not {width}", outputs.width);
        require!(
            outputs.values.iter().all(|value| value.is_finite()),
            "the member predicts NaN or infinity"
        );
        let weights =
            sum_by_slot(n_groups, n_rows, |row| row_groups[row] as usize, |row| row_weights[row]);
        let mut means = Table::dense(width, memory::zeroed(n_groups, width)?);
        for (row, &group) in
            row_groups.iter().enumerate().filter(|&(row, _)| row_weights[row] > 0.0)
        {
            let (column, value) = match labels {
                Labels::Classes(classes) => (classes[row] as usize, 1.0),
                Labels::Values(values) => (0, values[row] * self.training.target.unit),
            };
            means.values[group as usize * width + column] +=
                value * row_weights[row] / weights[group as usize];
        }
        let fit = Fit {
            groups: &row_groups,
            outputs: &outputs,
            weights: &weights,
            means: &means,
            is_per_row: groups.is_none(),
        };
        let is_rated = groups.is_some() && self.rule.rates_groups();
        let mut step = self.rule.weigh(
            &self.training,
            place,
            &Fit { outputs: if is_rated { &means } else { &outputs }, ..fit },
        )?;
        if is_monotonic && groups.is_some() {
            step.keep_monotonic(&outputs, &weights);
        }
        let table = step.table(&outputs);
        self.absorb(&row_groups, table, step.weight, step.error, step.stop);
        Ok((step.weight, table.clone()))
    }

    /// Returns the next member's place in its round.
    fn prepare(&mut self) -> usize {
        self.rule.prepare(&self.training, self.round.len());
        self.round.len()
    }

    /// Tells whether the member is kept.
    fn absorb(
        &mut self,
        groups: &[u32],
        table: &Table,
        weight: f64,
        error: f64,
        stop: Option<Stop>,
    ) -> bool {
        let most = MOST_STEP * self.training.target.unit;
        if !table.values.iter().all(|value| (value * weight).abs() < most) {
            self.round.clear();
            self.stop = Some(Stop::Diverged);
            return false;
        }
        self.advance(groups, table, weight, error, stop);
        true
    }

    fn advance(
        &mut self,
        groups: &[u32],
        table: &Table,
        weight: f64,
        error: f64,
        stop: Option<Stop>,
    ) {
        let place = self.round.len();
        let n_members = self.members_per_round();
        let combine = self.rule.combine();
        if combine == Combine::Sum {
            self.training.add(groups, table, place, weight);
        }
        self.rule.advance(&self.training, place, groups, table, weight);
        self.round.push((error, stop));
        if self.round.len() < n_members {
            return;
        }
        let error = self.round.iter().map(|member| member.0).sum::<f64>() / n_members as f64;
        self.stop = stop.filter(|_| self.round.iter().all(|member| member.1 == stop));
        self.round.clear();
        // A perfect member's step may be too small to put the sum right.
        self.stop
            .take_if(|stop| *stop == Stop::PerfectFit && self.training.largest_deficit() > 0.0);
        // A median needs a member, so it keeps its first however poor.
        if self.stop == Some(Stop::NoBetterThanChance)
            && (combine == Combine::Sum || self.n_rounds() > 0)
        {
            return;
        }
        let temperature = self.scaler.as_mut().map_or(1.0, |scaler| scaler.read(&self.training));
        let mut record = Record { weight, temperature, error, held_out: None };
        let growth = self.rule.finish_round(&self.training, &mut record);
        if growth == f64::INFINITY || (self.training.learning_rate > 1.0 && growth > DIVERGED) {
            self.stop = self.stop.or(Some(Stop::Diverged));
        }
        self.growth = growth;
        self.training.round += 1;
        self.temperatures.push(record.temperature);
        self.history.push(record);
    }
}

fn fit_of<'a>(tree: &'a Tree, leaves: &'a [u32]) -> Fit<'a> {
    Fit {
        groups: leaves,
        outputs: tree.values(),
        weights: &tree.training.weights,
        means: &tree.fitted,
        is_per_row: false,
    }
}
