//! The caller's arrays, and the ranked form that training reads.

mod ahead;
mod bins;
mod category_order;
mod dataset;
mod dense;
mod levels;
mod matrix;
mod rank;
mod real;
mod rounding;
mod sparse;
mod target;

pub use ahead::ReadAhead;
pub use bins::{Bins, FeatureBins, Group};
pub use category_order::{CategoryOrder, order_categories};
pub use dataset::{Dataset, Storage};
pub use dense::DenseRanks;
pub use levels::Levels;
pub use matrix::{Csr, Matrix, View};
pub use rank::MISSING;
pub use real::Real;
pub use sparse::{Entry, SparseRanks};
pub use target::{Target, Truth, Weights};
