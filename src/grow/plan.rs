//! Which search a node gets. All that decides it from the data and the settings is here.

use super::TreeSettings;
use crate::data::{Bins, Dataset, Levels, Storage};
use crate::split::SmallSubtree;
use crate::stats::QuantizedStats;

/// With more features for each node, a small subtree's lists would fall out of cache.
const MOST_SUBTREE_FEATURES: usize = 2048;
/// Nodes with less than this part of the rows are quicker to search from their own rows.
const LEAST_BINNED_PART: usize = 200;
/// The most sums in a node's histograms.
const MOST_SUMS: usize = 1 << 22;

/// In order of preference. The first three may decline a node once they have seen its rows.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Search {
    SmallSubtree,
    FixedBins,
    TwoRows,
    Sorted,
    Scan,
}

pub struct SearchPlan {
    /// The most rows of a small subtree; 0 if there are none.
    pub subtree_rows: usize,
    /// The fixed bins of a feature, if there are any, and the least rows of a node that uses them.
    pub n_bins: Option<usize>,
    pub fixed_bin_rows: usize,
    separates_two_rows: bool,
    is_additive: bool,
}

impl SearchPlan {
    /// A booster gives the number of columns of its one output.
    pub fn new(dataset: &Dataset, settings: &TreeSettings, booster_width: Option<usize>) -> Self {
        let split = &settings.split;
        let description = split.criterion.description();
        let is_plain = matches!(dataset.storage, Storage::Dense(_)) && split.monotonic.is_empty();
        let allows_light_leaves = settings.min_weight_fraction_leaf == 0.0;
        // Small subtrees leave their rows unordered, so a booster could not find their leaves.
        let has_subtrees = booster_width.is_none()
            && is_plain
            && allows_light_leaves
            && description.is_packed
            && settings.max_leaf_nodes.is_none()
            && settings.min_impurity_decrease == 0.0
            && split.max_features.min(dataset.n_features()) <= MOST_SUBTREE_FEATURES
            && !dataset.is_categorical.contains(&true);
        let has_fixed_bins = is_plain
            && description.has_fixed_cells
            && !split.random
            && split.max_features >= dataset.n_features()
            && dataset.n_rows >= split.tuning.fixed_bin_rows;
        let n_bins = booster_width.filter(|_| has_fixed_bins).and_then(|width| {
            let n_channels = width * QuantizedStats::lanes(split.criterion, false);
            let n_bins = split.tuning.fixed_bins(dataset.n_rows, n_channels);
            bins_fit_in_memory(dataset, n_bins, n_channels).then_some(n_bins)
        });
        let subtree_rows = split.tuning.small_subtree_rows.min(SmallSubtree::MOST_ROWS);
        Self {
            subtree_rows: if has_subtrees { subtree_rows } else { 0 },
            n_bins,
            fixed_bin_rows: split.tuning.fixed_bin_rows.max(dataset.n_rows / LEAST_BINNED_PART),
            separates_two_rows: is_plain
                && allows_light_leaves
                && !split.random
                && !description.predicts_rates,
            is_additive: split.criterion.is_additive(),
        }
    }

    /// The first search that suits a node, after the one that has `declined` it.
    #[inline]
    pub fn choose(&self, n_rows: usize, has_histograms: bool, declined: Option<Search>) -> Search {
        let is_left = |search| declined < Some(search);
        if n_rows <= self.subtree_rows && is_left(Search::SmallSubtree) {
            Search::SmallSubtree
        } else if has_histograms && is_left(Search::FixedBins) {
            Search::FixedBins
        } else if n_rows == 2 && self.separates_two_rows && is_left(Search::TwoRows) {
            Search::TwoRows
        } else if self.is_additive {
            Search::Scan
        } else {
            Search::Sorted
        }
    }
}

/// Each category has a bin of its own.
fn bins_fit_in_memory(dataset: &Dataset, n_bins: usize, n_channels: usize) -> bool {
    let size = |(levels, &is_categorical): (&Levels, &bool)| {
        (levels.count() as usize).min(if is_categorical { usize::MAX } else { n_bins })
    };
    let sizes = dataset.levels.iter().zip(&dataset.is_categorical).map(size);
    sizes.clone().max().is_some_and(|most| (1..=Bins::MOST).contains(&most))
        && sizes.map(|size| size + 8).sum::<usize>() * n_channels <= MOST_SUMS
}
