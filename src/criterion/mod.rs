//! What a node's rows amount to, and how good a split of them is.
//!
//! - A *plane* is a run of a node's rows that add to the same column of the model: one class, or
//!   one output's values. Rows stay grouped by class, so no tally looks up a label.
//! - A *cell* is what one row adds to its plane: one, two or four whole numbers, its *lanes*.
//! - A *channel* is one lane of one plane.

mod amounts;
mod board;
pub mod median;
mod packed;
mod score;
mod summary;

pub use amounts::{Amounts, Frame, spans};
pub use board::Board;
pub use packed::Packing;
pub use score::{Limits, Scorer, TIE_TOLERANCE};
pub use summary::Summary;

use crate::data::Truth;
use crate::runtime::math;
use std::f64::consts::LOG2_E;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Criterion {
    #[default]
    Gini,
    Entropy,
    SquaredError,
    Poisson,
    AbsoluteError,
}

impl Criterion {
    /// In the order of their numbers in a saved model.
    pub const NAMED: [(&str, Self); 5] = [
        ("gini", Self::Gini),
        ("entropy", Self::Entropy),
        ("squared_error", Self::SquaredError),
        ("poisson", Self::Poisson),
        ("absolute_error", Self::AbsoluteError),
    ];

    #[inline(always)]
    pub fn classifies(self) -> bool {
        matches!(self, Self::Gini | Self::Entropy)
    }

    /// An impurity in the caller's terms, where a stored value of 1 stands for `unit`.
    pub fn unscaled(self, impurity: f64, unit: f64) -> f64 {
        impurity * unit * if self == Self::SquaredError { unit } else { 1.0 }
    }

    /// How much more impure a part's rows are around the whole's mean than around their own,
    /// for one column. Summed over the columns, this gives a node's impurity from its children's.
    #[inline]
    pub fn divergence(self, part: f64, whole: f64) -> f64 {
        match self {
            Self::Entropy | Self::Poisson if part <= 0.0 || whole <= 0.0 => 0.0,
            Self::Entropy => part * math::ln(part / whole) * LOG2_E,
            Self::Poisson => part * math::ln(part / whole),
            _ => (part - whole) * (part - whole),
        }
    }
}

/// What one tree is fitted to.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub truth: Truth<'a>,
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
pub struct Members<'a> {
    pub rows: &'a [u32],
    pub weights: &'a [f64],
    /// The first output's classes, if they are at hand.
    pub labels: Option<&'a [u32]>,
}
