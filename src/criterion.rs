//! The measures of impurity.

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
