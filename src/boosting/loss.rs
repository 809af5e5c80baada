//! The losses of gradient boosting, scaled as scikit-learn reports them.

use crate::criterion::median::quantile;

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    SquaredError,
    AbsoluteError,
    /// Squared up to `limit`, which is the `alpha` quantile of the absolute residuals.
    Huber {
        alpha: f64,
        limit: f64,
    },
    Quantile(f64),
    Log,
    Exponential,
}

impl Loss {
    pub fn named(name: &str, alpha: f64) -> Option<Self> {
        Some(match name {
            "squared_error" => Self::SquaredError,
            "absolute_error" => Self::AbsoluteError,
            "huber" => Self::Huber { alpha, limit: f64::MAX },
            "quantile" => Self::Quantile(alpha),
            "log_loss" => Self::Log,
            "exponential" => Self::Exponential,
            _ => return None,
        })
    }

    pub fn classifies(self) -> bool {
        matches!(self, Self::Log | Self::Exponential)
    }

    /// A mean loss in the caller's terms, where a stored value of 1 stands for `unit`.
    pub fn unscaled(self, loss: f64, unit: f64, n_classes: usize) -> f64 {
        match self {
            Self::SquaredError | Self::Huber { .. } => loss * unit * unit,
            Self::Log if n_classes == 2 => 2.0 * loss,
            _ => loss * unit,
        }
    }

    /// A regression loss and its negative gradient.
    #[inline(always)]
    pub fn of_residual(self, residual: f64) -> (f64, f64) {
        match self {
            Self::AbsoluteError => (residual.abs(), if residual > 0.0 { 1.0 } else { -1.0 }),
            Self::Huber { limit, .. } => {
                let slope = residual.max(-limit).min(limit);
                (slope * (residual - slope / 2.0), slope)
            }
            Self::Quantile(alpha) => {
                let slope = if residual >= 0.0 { alpha } else { alpha - 1.0 };
                (slope * residual, slope)
            }
            _ => (residual * residual, residual),
        }
    }

    /// The best value for a leaf with these (residual, weight) pairs.
    pub fn best_value(self, pairs: &mut [(f64, f64)]) -> f64 {
        let centre = quantile(pairs, if let Self::Quantile(alpha) = self { alpha } else { 0.5 });
        let Self::Huber { .. } = self else { return centre };
        let pull = pairs
            .iter()
            .map(|(residual, weight)| weight * self.of_residual(residual - centre).1)
            .sum::<f64>();
        centre + pull / pairs.iter().map(|pair| pair.1).sum::<f64>()
    }
}
