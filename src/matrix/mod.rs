//! Borrowed float32 and float64 matrices, dense or sparse.
//!
//! Another thread may write to them meanwhile, so no index may rely on a value read earlier.

mod real;

pub use real::Real;

use crate::error::{Error, Result};
use ndarray::ArrayView2;

#[derive(Clone, Copy)]
pub struct Csr<'a, T> {
    pub values: &'a [T],
    pub columns: &'a [i32],
    pub starts: &'a [i64],
    pub n_columns: usize,
}

impl<T: Real> Csr<'_, T> {
    /// Calls `visit(column, value)` on the row's stored entries.
    #[inline]
    pub fn for_each(&self, row: usize, mut visit: impl FnMut(usize, T)) -> Result<()> {
        let broken = || Error::Invalid(format!("the sparse matrix has a bad index in row {row}"));
        let span = self.starts[row] as usize..self.starts[row + 1] as usize;
        let entries = self.columns.get(span.clone()).zip(self.values.get(span));
        let (columns, values) = entries.ok_or_else(broken)?;
        for (&column, &value) in columns.iter().zip(values) {
            let column = column as usize;
            if column >= self.n_columns {
                return Err(broken());
            }
            visit(column, value);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum View<'a, T> {
    Dense(ArrayView2<'a, T>),
    Sparse(Csr<'a, T>),
}

impl<T> View<'_, T> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(array) => array.dim(),
            Self::Sparse(csr) => (csr.starts.len().saturating_sub(1), csr.n_columns),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Matrix<'a> {
    Single(View<'a, f32>),
    Double(View<'a, f64>),
}

impl Matrix<'_> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Single(view) => view.shape(),
            Self::Double(view) => view.shape(),
        }
    }

    /// Whether whole rows lie one after the other.
    pub fn is_row_major(&self) -> bool {
        match self {
            Self::Single(View::Dense(array)) => array.is_standard_layout(),
            Self::Double(View::Dense(array)) => array.is_standard_layout(),
            _ => false,
        }
    }

    pub fn n_rows(&self) -> usize {
        self.shape().0
    }

    pub fn n_stored(&self) -> usize {
        match self {
            Self::Single(View::Sparse(csr)) => csr.values.len() + self.n_rows(),
            Self::Double(View::Sparse(csr)) => csr.values.len() + self.n_rows(),
            _ => self.shape().0.saturating_mul(self.shape().1),
        }
    }
}
