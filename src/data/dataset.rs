//! A matrix ranked once, for all the trees and rounds of a fit.

use super::Bins;
use super::{DenseRanks, Levels, SparseRanks};
use crate::error::{Limit, Result};
use crate::matrix::{Matrix, Real, View};
use crate::require;
use crate::runtime::{Control, parallel};
use std::sync::OnceLock;

pub enum Storage {
    Dense(DenseRanks),
    Sparse(SparseRanks),
}

pub struct Dataset {
    pub n_rows: usize,
    pub storage: Storage,
    pub levels: Vec<Levels>,
    pub is_categorical: Vec<bool>,
    pub is_for_random_splits: bool,
    bins: OnceLock<Bins>,
}

impl Dataset {
    /// Ranks the chosen `rows` of `x`, in that order.
    pub fn new(
        x: Matrix,
        categorical: &[usize],
        rows: Option<&[u32]>,
        control: &Control,
    ) -> Result<Self> {
        let (all_rows, n_features) = x.shape();
        let n_rows = rows.map_or(all_rows, <[u32]>::len);
        require!(n_rows > 0 && n_features > 0, "X is empty: {n_rows} rows, {n_features} columns");
        Limit::ROWS.check(n_rows)?;
        Limit::COLUMNS.check(n_features)?;
        let in_range = |&row: &u32| (row as usize) < all_rows;
        require!(rows.unwrap_or_default().iter().all(in_range), "a chosen row is not in X");
        let (storage, levels) = match x {
            Matrix::Single(view) => rank(view, rows, control)?,
            Matrix::Double(view) => rank(view, rows, control)?,
        };
        let mut is_categorical = vec![false; n_features];
        for &column in categorical {
            require!(
                matches!(storage, Storage::Dense(_)),
                "sparse X cannot have categorical columns"
            );
            require!(column < n_features, "categorical column {column} is not in X");
            let is_code =
                |v: f64| v >= 0.0 && v.fract() == 0.0 && v < Limit::CATEGORIES.most as f64;
            let levels = &levels[column];
            require!(
                (1..=levels.count()).all(|rank| is_code(levels.value(rank))),
                "categorical column {column} must hold whole numbers from 0 to below {}",
                Limit::CATEGORIES.most
            );
            is_categorical[column] = true;
        }
        Ok(Self {
            n_rows,
            storage,
            levels,
            is_categorical,
            is_for_random_splits: false,
            bins: OnceLock::new(),
        })
    }

    /// Makes random splits quicker, and rules out any others: see `Levels`.
    pub fn for_random_splits(mut self) -> Result<Self> {
        let columns = self.levels.iter_mut().zip(&self.is_categorical);
        let tables = parallel::map(
            columns,
            |(levels, &is_categorical)| if is_categorical { None } else { levels.space() },
        );
        match &mut self.storage {
            Storage::Dense(dense) => dense.renumber(&tables)?,
            Storage::Sparse(sparse) => sparse.renumber(&tables),
        }
        Ok(Self { is_for_random_splits: true, ..self })
    }

    pub fn n_features(&self) -> usize {
        self.levels.len()
    }

    /// The fixed bins, made on first use with about `n_bins` for each feature.
    pub fn bins(&self, n_bins: usize, control: &Control) -> Result<&Bins> {
        if let Some(bins) = self.bins.get() {
            return Ok(bins);
        }
        let gather = |feature, rows: &_, ranks: &mut _| self.gather(feature, rows, ranks);
        let bins =
            Bins::new(self.n_rows, &self.levels, &self.is_categorical, n_bins, gather, control)?;
        Ok(self.bins.get_or_init(|| bins))
    }

    /// Speeds up reading a few rows at a time, for fits that grow many deep trees.
    pub fn prepare_small_nodes(&self) -> Result<()> {
        if let Storage::Dense(dense) = &self.storage { dense.prepare_small_nodes() } else { Ok(()) }
    }

    /// Writes the feature's rank of each row to `ranks`.
    #[inline]
    pub fn gather(&self, feature: usize, rows: &[u32], ranks: &mut [u32]) {
        match &self.storage {
            Storage::Dense(dense) => dense.gather_alone(feature, rows, ranks),
            Storage::Sparse(sparse) => sparse.gather(feature, rows, ranks),
        }
    }
}

fn rank<T: Real>(
    x: View<T>,
    rows: Option<&[u32]>,
    control: &Control,
) -> Result<(Storage, Vec<Levels>)> {
    match x {
        View::Dense(x) => DenseRanks::new(x, rows, control).map(|(r, l)| (Storage::Dense(r), l)),
        View::Sparse(x) => SparseRanks::new(x, rows, control).map(|(r, l)| (Storage::Sparse(r), l)),
    }
}
