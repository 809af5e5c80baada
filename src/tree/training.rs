//! What a tree remembers of its training rows. No prediction depends on it.

use crate::criterion::Criterion;

/// Only leaves keep statistics; those of the splits follow from them.
#[derive(Clone, Default, Debug, PartialEq)]
pub struct TrainingStats {
    /// Per leaf.
    pub n_samples: Vec<u32>,
    pub weights: Vec<f64>,
    pub impurities: Vec<f64>,
    /// Absolute error only, where nothing follows from the leaves: per split, its impurity and
    /// then its medians.
    pub recorded: Vec<f64>,
    pub criterion: Criterion,
    /// How many outputs the impurity averages.
    pub n_outputs: usize,
    /// The weights and impurities are stored as if these were 1, so that they cannot overflow.
    pub weight_unit: f64,
    pub value_unit: f64,
}

impl TrainingStats {
    /// For a tree that has no nodes yet.
    pub fn new(criterion: Criterion, n_outputs: usize, weight_unit: f64, value_unit: f64) -> Self {
        Self { criterion, n_outputs, weight_unit, value_unit, ..Self::default() }
    }
}
