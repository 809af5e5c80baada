//! What limits a tree's growth.

use crate::criterion::Criterion;
use crate::data::{Dataset, Labels};
use crate::error::Result;
use crate::require;
use crate::split::{SplitSettings, Tuning};
use crate::stats::Task;

#[derive(Clone)]
pub struct TreeSettings {
    pub split: SplitSettings,
    pub max_depth: usize,
    pub min_samples_split: usize,
    pub min_weight_fraction_leaf: f64,
    /// With a limit, the best splits are made first.
    pub max_leaf_nodes: Option<usize>,
    pub min_impurity_decrease: f64,
    pub ccp_alpha: f64,
}

impl TreeSettings {
    #[inline(always)]
    pub(super) fn may_split(&self, depth: usize, n_rows: usize) -> bool {
        (depth < self.max_depth)
            & (n_rows >= self.min_samples_split.max(2 * self.split.min_samples_leaf))
    }

    /// Readies the data for trees that are deep enough to have many small nodes.
    pub fn prepare(&self, dataset: &Dataset) -> Result<()> {
        if self.max_depth > 5 { dataset.prepare_small_nodes() } else { Ok(()) }
    }

    /// Grows until the leaves are pure.
    pub fn new(criterion: Criterion) -> Self {
        let monotonic = Vec::new();
        let tuning = Tuning::default();
        Self {
            split: SplitSettings {
                criterion,
                random: false,
                max_features: usize::MAX,
                min_samples_leaf: 1,
                monotonic,
                tuning,
            },
            max_depth: usize::MAX,
            min_samples_split: 2,
            min_weight_fraction_leaf: 0.0,
            max_leaf_nodes: None,
            min_impurity_decrease: 0.0,
            ccp_alpha: 0.0,
        }
    }

    pub fn check(&self, dataset: &Dataset, task: &Task) -> Result<()> {
        let SplitSettings { criterion, monotonic, max_features, min_samples_leaf, .. } =
            &self.split;
        let (len, classifies) = match task.labels {
            Labels::Classes(classes) => (classes.len(), true),
            Labels::Values(y) => (y.len(), false),
        };
        let n_rows = dataset.n_rows;
        let n_targets = len / task.widths.len();
        require!(n_targets == n_rows, "X has {n_rows} rows, but y has {n_targets}");
        require!(
            task.weights.len() == n_rows,
            "X has {n_rows} rows, but there are {} weights",
            task.weights.len()
        );
        require!(
            self.split.random || !dataset.is_for_random_splits,
            "X was ranked for random splits"
        );
        crate::error::Limit::ROWS.check(len)?;
        require!(
            criterion.classifies() == classifies,
            "the criterion {criterion:?} does not suit this target"
        );
        require!(
            *max_features > 0 && *min_samples_leaf > 0,
            "max_features and min_samples_leaf must be positive"
        );
        if criterion.description().predicts_rates {
            require!(
                task.labels.values().iter().all(|&value| value >= 0.0),
                "the {criterion:?} criterion needs a target that is not negative"
            );
        }
        if !monotonic.is_empty() {
            require!(
                monotonic.len() == dataset.n_features(),
                "monotonic_cst needs one entry for each feature"
            );
            require!(
                matches!(task.widths, [1 | 2]),
                "monotonic_cst needs one output, of values or of two classes"
            );
        }
        Ok(())
    }
}
