//! What training reads: the columns as ranks, the target and the weights.

mod ahead;
mod bins;
mod category_order;
mod dataset;
mod dense;
mod levels;
mod rank;
mod rounding;
mod sparse;
mod target;

pub use ahead::ReadAhead;
pub use bins::{Bins, FeatureBins, Group};
pub use category_order::{CategoryOrder, order_categories};
pub use dataset::{Dataset, Storage};
pub use dense::{DenseRanks, rank_columns};
pub use levels::{Levels, MISSING};
pub use sparse::{Entry, SparseRanks};
pub use target::{Labels, Target, Weights};
