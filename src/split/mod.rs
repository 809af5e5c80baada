//! Finds a node's best split among all thresholds, and applies it.
//!
//! - A *rank* stands for a value: 1 for a column's lowest, and 0 for a missing one.
//! - A *cut* is the highest rank that goes left.
//! - A *batch* is a set of rows as cells, grouped by plane (see `criterion`).
//! - A *bin* is a range of ranks, and a *run* a range of bins that may hide a better cut.

/// Runs the body with a constant for the number of lanes in a cell.
macro_rules! with_lanes {
    ($lanes:expr, |$name:ident| $body:expr) => {
        with_lanes!($lanes, |$name| $body, [1, 2, 4])
    };
    ($lanes:expr, |$name:ident| $body:expr, [$($count:literal),*]) => {
        match $lanes {
            $($count => {
                const $name: usize = $count;
                $body
            })*
            _ => unreachable!("a cell has one, two or four lanes"),
        }
    };
}

mod absolute;
mod best_splits;
mod categories;
mod draw;
mod evaluator;
mod feature_search;
mod histogram;
mod histogram_builder;
mod histogram_splitter;
mod masks;
mod partition;
mod partitioner;
mod ranks;
mod scan;
mod singles;
mod small_subtree;
mod sorted;
mod sparse_reader;
mod splitter;
mod subset;

pub use histogram_builder::NodeHistograms;
pub use histogram_splitter::HistogramSplitter;
pub use partition::{Partition, SLACK};
pub use partitioner::Partitioner;
pub use small_subtree::{SmallSubtree, SubtreeSplit};
pub use splitter::Splitter;

use crate::criterion::Criterion;
use crate::stats::spans;
use best_splits::Candidate;

#[derive(Clone)]
pub struct SplitSettings {
    pub criterion: Criterion,
    /// Tries one random threshold per feature.
    pub random: bool,
    pub max_features: usize,
    pub min_samples_leaf: usize,
    /// Per feature -1, 0 or 1; or empty.
    pub monotonic: Vec<i8>,
    pub tuning: Tuning,
}

/// Where one strategy hands over to another. Each finds a best split.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Masks serve while blocks × rows is at most this, plus `mask_blocks` per row.
    pub mask_work: usize,
    pub mask_blocks: usize,
    pub most_bins: usize,
    /// A booster's node uses the fixed bins if it has this many rows.
    pub fixed_bin_rows: usize,
    /// A subtree of up to this many rows is grown as a twig.
    pub small_subtree_rows: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            mask_work: 512,
            mask_blocks: 2,
            most_bins: 1024,
            fixed_bin_rows: 256,
            small_subtree_rows: 64,
        }
    }
}

impl Tuning {
    /// About 4 √rows, and no more cells than the rows can pay for.
    #[inline]
    fn bins(&self, n_rows: usize, n_channels: usize) -> usize {
        (4 * (n_rows as f32).sqrt() as usize)
            .min(8 * n_rows / n_channels)
            .clamp(16.min(self.most_bins), self.most_bins)
    }
}

/// A node that may be split.
#[derive(Clone, Copy)]
pub struct SearchNode<'a> {
    pub rows: &'a [u32],
    /// Where the rows start among the tree's.
    pub start: usize,
    pub seed: u64,
    /// The values that monotonic constraints leave to it.
    pub range: [f64; 2],
    /// The least weight of a child.
    pub least_weight: f64,
}

/// A node's best split, not yet applied.
pub struct SplitInfo {
    candidate: Candidate,
    left_categories: Vec<u32>,
    /// The fall in weight times impurity.
    pub decrease: f64,
    /// Where the splitter keeps the feature's ranks, until it searches another node.
    ranks_at: Option<usize>,
}

impl SplitInfo {
    /// For applying after other nodes have been searched.
    pub fn kept(self) -> Self {
        Self { ranks_at: None, ..self }
    }
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    cells: &'a [i64],
    /// Where each plane's entries end.
    ends: &'a [u32],
    /// Per channel, the sum of the node's rows that lie left of all these; or empty.
    base: &'a [i64],
}

impl Batch<'_> {
    #[inline]
    fn len(&self) -> usize {
        self.ends.last().map_or(0, |&end| end as usize)
    }

    /// Writes each channel's sum.
    fn add_up(&self, lanes: usize, totals: &mut Vec<i64>) {
        totals.clear();
        vectorized!(|_| with_lanes!(lanes, |L| for span in spans(self.ends) {
            let cells = self.cells.as_chunks::<L>().0[span].iter();
            totals.extend(
                cells.fold([0; L], |sum, cell| std::array::from_fn(|lane| sum[lane] + cell[lane])),
            );
        }))
    }
}
