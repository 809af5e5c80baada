//! A node's statistics, and the gain of a split of its rows: the formulas of each criterion.
//! The glossary in `split` explains segments, cells, lanes and channels.

mod deviations;
mod left_sums;
mod node;
mod packed;
mod quantized;
mod score;

pub use deviations::Deviations;
pub use left_sums::LeftSums;
pub use node::NodeStats;
pub use packed::Packing;
pub use quantized::{Quantization, QuantizedStats, spans};
pub use score::{LeafLimits, Scorer, TIE_TOLERANCE};

use crate::data::Labels;

/// What one tree is fitted to.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub labels: Labels<'a>,
    /// How many columns each output has.
    pub widths: &'a [u32],
    /// Per row; rows of weight 0 take no part.
    pub weights: &'a [f64],
    /// What a stored weight, and a stored value, of 1 stand for.
    pub weight_unit: f64,
    pub value_unit: f64,
}

/// A node's rows, which have positive weights and are grouped by the first output's class.
#[derive(Clone, Copy)]
pub struct NodeRows<'a> {
    pub rows: &'a [u32],
    pub weights: &'a [f64],
    /// The first output's classes, if they are at hand.
    pub classes: Option<&'a [u32]>,
}
