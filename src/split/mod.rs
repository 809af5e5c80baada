//! Finds a node's best split among all thresholds, and applies it.
//!
//! # Glossary
//!
//! | Word | Meaning |
//! | --- | --- |
//! | rank | Stands for a value: 1 for a column's lowest, and 0 for a missing one |
//! | cut | A threshold, as the highest rank that goes left |
//! | segment | The rows that add to one column of the model: one class, or one output's values |
//! | cell, lane | What a row adds to its segment: one, two or four whole numbers, its lanes |
//! | channel | One lane of one segment. A split's gain follows from each channel's left sum |
//! | batch | Some rows' cells, grouped by segment |
//! | bin, run | A range of ranks; neighbouring bins that may hide a better cut |
//! | floor | The best gain so far, less the tolerance for ties |
//!
//! # Steps
//!
//! 1. Turn the node's rows into cells (`stats::QuantizedStats`).
//! 2. Draw its features (`draw`), and read each one's ranks (`splitter`).
//! 3. Add up the cells left of each candidate cut (`scan`): of every cut if there are few, and
//!    otherwise of the edges of a histogram's bins.
//! 4. Turn those sums into gains (`evaluator`), and keep the best (`best_splits`).
//! 5. Bound the gain inside each bin (`stats::Scorer::bounds`). Repeat from 3 on the rows of each
//!    run whose bound reaches the floor. So the result is that of trying every cut.
//! 6. Move the node's rows to its children (`partitioner`).
//!
//! # Which search runs when
//!
//! `grow::plan` gives a node the first that applies. All find a best split.
//!
//! | Search | File | For |
//! | --- | --- | --- |
//! | Small subtree | `small_subtree` | Up to 64 rows of small whole weights, outside boosters |
//! | Fixed bins | `histogram_splitter` | A booster's large nodes |
//! | Two rows | `two_rows` | Two dense rows, where any split is perfect |
//! | Sorted | `absolute` | A criterion that is no sum over rows |
//! | Scan | `scan` | All other nodes |
//!
//! A scan hands each feature to `categories` if it is unordered, to `singles` for a random cut or
//! very few, to `masks` for few cuts or few rows, and otherwise to `histogram`.
//! `docs/architecture.md` has the conditions in full, and a worked histogram.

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

mod sparse_reader;
mod splitter;
mod subset;
mod tuning;
mod two_rows;

pub use histogram_builder::NodeHistograms;
pub use histogram_splitter::HistogramSplitter;
pub use partition::{Partition, SLACK};
pub use partitioner::Partitioner;
pub use small_subtree::{SmallSubtree, SubtreeSplit};
pub use splitter::Splitter;
pub use tuning::Tuning;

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
    #[inline]
    fn new(candidate: Candidate, decrease: f64) -> Self {
        Self { candidate, left_categories: Vec::new(), decrease, ranks_at: None }
    }

    /// For applying after other nodes have been searched.
    pub fn kept(self) -> Self {
        Self { ranks_at: None, ..self }
    }
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    cells: &'a [i64],
    /// Where each segment's entries end.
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
