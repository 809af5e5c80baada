//! The measures of impurity, each described once. Only this file and `stats`, which has their
//! formulas, branch on a criterion; all else asks its `Description`.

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

/// The form of a split's gain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GainFormula {
    Quadratic,
    Logarithmic,
    /// None follows from sums over the rows. So the rows are searched in sorted order, and a tree
    /// records its splits' statistics.
    NotAdditive,
}

#[derive(Clone, Copy)]
pub struct Description {
    pub classifies: bool,
    pub formula: GainFormula,
    /// Whether the impurity is in the target's unit squared.
    pub is_squared: bool,
    /// Whether leaves predict rates: no value may be negative, and no side's values all zero.
    pub predicts_rates: bool,
    /// Whether boosters may search fixed bins. A row's cell must then serve in every node.
    pub has_fixed_cells: bool,
    /// Whether `stats::Packing` has its gain, which small subtrees need.
    pub is_packed: bool,
}

impl Criterion {
    /// In the order of their numbers in a saved model.
    pub const NAMED: &[(&str, Self)] = &[
        ("gini", Self::Gini),
        ("entropy", Self::Entropy),
        ("squared_error", Self::SquaredError),
        ("poisson", Self::Poisson),
        ("absolute_error", Self::AbsoluteError),
    ];

    #[inline(always)]
    pub const fn description(self) -> Description {
        use GainFormula::*;
        const PLAIN: Description = Description {
            classifies: false,
            formula: NotAdditive,
            is_squared: false,
            predicts_rates: false,
            has_fixed_cells: false,
            is_packed: false,
        };
        match self {
            Self::Gini => Description {
                classifies: true,
                formula: Quadratic,
                has_fixed_cells: true,
                is_packed: true,
                ..PLAIN
            },
            Self::Entropy => Description {
                classifies: true,
                formula: Logarithmic,
                has_fixed_cells: true,
                ..PLAIN
            },
            Self::SquaredError => Description {
                formula: Quadratic,
                is_squared: true,
                has_fixed_cells: true,
                is_packed: true,
                ..PLAIN
            },
            Self::Poisson => Description { formula: Logarithmic, predicts_rates: true, ..PLAIN },
            Self::AbsoluteError => Description { formula: NotAdditive, ..PLAIN },
        }
    }

    #[inline(always)]
    pub fn classifies(self) -> bool {
        self.description().classifies
    }

    #[inline(always)]
    pub fn is_additive(self) -> bool {
        self.description().formula != GainFormula::NotAdditive
    }

    /// An impurity in the caller's terms, where a stored value of 1 stands for `unit`.
    pub fn unscaled(self, impurity: f64, unit: f64) -> f64 {
        impurity * unit * if self.description().is_squared { unit } else { 1.0 }
    }

    /// How much more impure a part's rows are around the whole's mean than around their own,
    /// for one column. Summed over the columns, this gives a node's impurity from its children's.
    #[inline]
    pub fn divergence(self, part: f64, whole: f64) -> f64 {
        match self {
            Self::Entropy | Self::Poisson if part <= 0.0 || whole <= 0.0 => 0.0,
            Self::Entropy => part * math::ln(part / whole) * LOG2_E,
            Self::Poisson => part * math::ln(part / whole),
            Self::Gini | Self::SquaredError => (part - whole) * (part - whole),
            // It follows from no means, so trees record it.
            Self::AbsoluteError => 0.0,
        }
    }

    /// The fall in weight times impurity, for one column, from a node's mean to its children's.
    #[inline]
    pub fn decrease(self, mean: f64, [left, right]: [f64; 2], weights: [f64; 2]) -> f64 {
        match self.description().formula {
            // This form needs no mean, which may have been rounded to one side's.
            GainFormula::Quadratic => {
                weights[0] * (weights[1] / (weights[0] + weights[1])) * self.divergence(left, right)
            }
            GainFormula::Logarithmic | GainFormula::NotAdditive => {
                weights[0] * self.divergence(left, mean) + weights[1] * self.divergence(right, mean)
            }
        }
    }
}
