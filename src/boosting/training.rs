//! What every rule reads: the target, the given weights, and the scores so far.

use crate::data::{Target, Weights};
use crate::error::Result;
use crate::model::Link;
use crate::objective::{Evaluation, Objective, Rows};
use crate::require;
use crate::runtime::{memory, parallel};
use crate::tree::Table;

/// The part of an AdaBoost classifier's probability that is spread evenly over the classes.
pub const SMOOTHING: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct BoosterSettings<'a> {
    pub learning_rate: f64,
    pub seed: u64,
    pub weights: Option<&'a [f64]>,
    /// The model's scores before the first round; zeros if absent.
    pub base: Option<&'a [f64]>,
    /// Gradient rules only: each row's scores before the first round, instead of the base.
    pub initial_scores: Option<&'a [f64]>,
    /// The quantile of the Huber and quantile losses.
    pub alpha: f64,
    pub subsample: f64,
}

impl Default for BoosterSettings<'_> {
    fn default() -> Self {
        Self {
            learning_rate: 1.0,
            seed: 0,
            weights: None,
            base: None,
            initial_scores: None,
            alpha: 0.9,
            subsample: 1.0,
        }
    }
}

pub struct Training {
    pub target: Target,
    pub weights: Weights,
    /// The rows of positive weight.
    pub n_weighted: usize,
    pub learning_rate: f64,
    pub seed: u64,
    pub round: usize,
    pub base: Vec<f64>,
    /// As `[row][output]`, in the target's stored units. Only gradient rules include the base.
    pub scores: Vec<f64>,
}

impl Training {
    pub fn new(target: Target, settings: &BoosterSettings) -> Result<Self> {
        let BoosterSettings { learning_rate, seed, .. } = *settings;
        require!(target.widths.len() == 1, "boosting takes one output only");
        require!(
            learning_rate >= 0.0 && learning_rate.is_finite(),
            "learning_rate must be finite and not negative"
        );
        let n_rows = target.n_rows();
        let n_outputs = Some(target.n_columns()).filter(|&width| width != 2).unwrap_or(1);
        let weights = Weights::new(settings.weights, n_rows)?;
        let base = settings.base.map_or(vec![0.0; n_outputs], <[f64]>::to_vec);
        require!(
            base.len() == n_outputs && base.iter().all(|score| score.is_finite()),
            "the base needs {n_outputs} finite scores"
        );
        let n_weighted = weights.values.iter().filter(|&&weight| weight > 0.0).count();
        Ok(Self {
            target,
            weights,
            n_weighted,
            learning_rate,
            seed,
            round: 0,
            base,
            scores: memory::zeroed(n_rows, n_outputs)?,
        })
    }

    pub fn check_target(&self, has_classes: bool) -> Result<()> {
        require!(
            self.classes().is_empty() != has_classes,
            "this boosting rule needs {}",
            if has_classes { "classes" } else { "values" }
        );
        Ok(())
    }

    pub fn n_rows(&self) -> usize {
        self.weights.values.len()
    }

    pub fn n_classes(&self) -> usize {
        self.target.n_columns()
    }

    pub fn n_outputs(&self) -> usize {
        self.base.len()
    }

    /// The class whose score stands at this place; with two classes, the second.
    pub fn class_at(&self, place: usize) -> u32 {
        if self.n_classes() == 2 { 1 } else { place as u32 }
    }

    /// Empty for a target of values.
    pub fn classes(&self) -> &[u32] {
        self.target.labels().classes()
    }

    /// Empty for a target of classes.
    pub fn values(&self) -> &[f64] {
        self.target.labels().values()
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows { labels: self.target.labels(), scores: &self.scores }
    }

    /// The objective's terms at the current scores.
    pub fn evaluate(&self, objective: &dyn Objective) -> Result<Evaluation> {
        memory::ensure_room(24 * self.scores.len())?;
        let mut evaluation = Evaluation::new(objective, self.n_rows());
        evaluation.update(objective, self.rows());
        Ok(evaluation)
    }

    pub fn smoothed_link(&self) -> Link {
        Link::for_classes(self.n_classes(), SMOOTHING)
    }

    /// How far a row's own class scores behind the leader, at most. Not for gradient rules.
    pub fn largest_deficit(&self) -> f64 {
        let deficit = |(scores, &label): (&[f64], &u32)| {
            let score = |output: usize| scores[output] + self.base[output];
            match self.n_classes() {
                2 => score(0) * (1.0 - 2.0 * f64::from(label)),
                n_classes => {
                    (0..n_classes).map(score).fold(f64::MIN, f64::max) - score(label as usize)
                }
            }
        };
        let rows =
            self.scores.chunks(self.n_outputs()).zip(self.classes()).zip(&self.weights.values);
        rows.filter(|(_, weight)| **weight > 0.0).map(|(row, _)| deficit(row)).fold(0.0, f64::max)
    }

    pub fn add(&mut self, groups: &[u32], table: &Table, offset: usize, weight: f64) {
        let n_outputs = self.n_outputs();
        let factor = weight / self.target.unit;
        parallel::for_row_blocks(&mut self.scores, n_outputs, |rows, scores| {
            table.add_rows(&groups[rows], factor, &mut scores[offset..], n_outputs);
        });
    }
}
