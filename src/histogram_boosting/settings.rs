//! What shapes a histogram booster's trees.

use crate::error::Result;
use crate::require;

#[derive(Clone)]
pub struct HistogramSettings {
    pub learning_rate: f64,
    /// Not counting the bin of the missing values.
    pub max_bins: usize,
    pub max_leaf_nodes: usize,
    pub max_depth: usize,
    pub min_samples_leaf: usize,
    pub l1_regularization: f64,
    pub l2_regularization: f64,
    /// The fraction of the features that each node searches.
    pub max_features: f64,
    /// Each row's chance to take part in a round.
    pub subsample: f64,
    /// Per feature -1, 0 or 1; or empty.
    pub monotonic: Vec<i8>,
    pub interactions: Interactions,
    pub seed: u64,
}

/// Which features may stand on one path from the root.
#[derive(Clone)]
pub enum Interactions {
    /// Any, up to this many.
    AtMost(usize),
    /// Those of one group.
    Groups(Vec<Vec<u32>>),
}

impl Default for HistogramSettings {
    fn default() -> Self {
        Self {
            learning_rate: 0.1,
            max_bins: 255,
            max_leaf_nodes: 31,
            max_depth: usize::MAX,
            min_samples_leaf: 20,
            l1_regularization: 0.0,
            l2_regularization: 0.0,
            max_features: 1.0,
            subsample: 1.0,
            monotonic: Vec::new(),
            interactions: Interactions::AtMost(usize::MAX),
            seed: 0,
        }
    }
}

impl HistogramSettings {
    pub(super) fn check(&self, n_features: usize) -> Result<()> {
        let amounts = [self.learning_rate, self.l1_regularization, self.l2_regularization];
        require!(
            amounts.iter().all(|amount| (0.0..f64::INFINITY).contains(amount)),
            "the learning rate and the regularization must be finite and not negative"
        );
        require!(
            [self.max_features, self.subsample].iter().all(|&part| part > 0.0 && part <= 1.0),
            "max_features and subsample must be above 0 and at most 1"
        );
        require!((2..=255).contains(&self.max_bins), "max_bins must be from 2 to 255");
        require!(self.min_samples_leaf > 0, "min_samples_leaf must be positive");
        require!(
            self.monotonic.is_empty() || self.monotonic.len() == n_features,
            "monotonic_cst needs one entry for each feature"
        );
        if let Interactions::Groups(groups) = &self.interactions {
            require!(
                groups.iter().flatten().all(|&feature| (feature as usize) < n_features),
                "interaction_cst names a feature that X lacks"
            );
        }
        Ok(())
    }

    pub(super) fn sign(&self, feature: u32) -> i8 {
        self.monotonic.get(feature as usize).copied().unwrap_or(0)
    }
}

impl Interactions {
    /// The features, ascending, that may follow the distinct ones of a `path`; `None` for all.
    pub(super) fn allowed_after(&self, path: &[u32]) -> Option<Vec<u32>> {
        let mut allowed = match self {
            Self::AtMost(most) if path.len() < *most => return None,
            Self::AtMost(_) => path.to_vec(),
            Self::Groups(groups) => {
                let holds_path = |group: &&Vec<u32>| path.iter().all(|used| group.contains(used));
                groups.iter().filter(holds_path).flatten().copied().collect()
            }
        };
        allowed.sort_unstable();
        allowed.dedup();
        Some(allowed)
    }
}
