//! The caller's rows, with their targets and weights.

use crate::data::Target;
use crate::error::{Limit, Result};
use crate::matrix::Matrix;
use crate::require;

/// Some rows of a matrix, as the caller has them. All but `x` has an entry per chosen row.
pub struct Examples<'a> {
    pub x: Matrix<'a>,
    /// The chosen rows of `x`; `None` for all.
    pub rows: Option<&'a [u32]>,
    pub target: &'a Target,
    pub weights: Option<&'a [f64]>,
    /// As `[row][output]`, the scores before the first round, where they are not the base.
    pub scores: Option<&'a [f64]>,
}

impl Examples<'_> {
    pub(super) fn check(&self, n_features: usize, n_outputs: usize) -> Result<()> {
        let (all_rows, width) = self.x.shape();
        Limit::COLUMNS.check(width)?;
        require!(width == n_features && width > 0, "X has {width} columns, not {n_features}");
        let n_rows = self.rows.map_or(all_rows, <[u32]>::len);
        require!(n_rows == self.n_rows(), "X has {n_rows} rows, but y has {}", self.n_rows());
        let is_in_x = |&row: &u32| (row as usize) < all_rows;
        require!(self.rows.unwrap_or_default().iter().all(is_in_x), "a chosen row is not in X");
        require!(
            self.weights.is_none_or(|weights| weights.len() == n_rows)
                && self.scores.is_none_or(|scores| scores.len() == n_rows * n_outputs),
            "the weights or the initial scores do not fit the target"
        );
        Ok(())
    }

    pub(super) fn n_rows(&self) -> usize {
        self.target.n_rows()
    }

    #[inline(always)]
    pub(super) fn row(&self, at: usize) -> usize {
        self.rows.map_or(at, |rows| rows[at] as usize)
    }

    pub(super) fn weight(&self, at: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[at])
    }
}
