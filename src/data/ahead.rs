//! Reads a node's features several at a time, where they share cache lines in the row-major copy.

use super::DenseRanks;
use crate::runtime::buffers::scratch;

/// Features, and ranks in all, that are read together at most.
const MOST_FEATURES: usize = 32;
const MOST_RANKS: usize = 1 << 22;

#[derive(Default)]
pub struct ReadAhead {
    /// The features that will be asked for, in order. Empty where reading ahead would not pay.
    pub planned: Vec<u32>,
    n_taken: usize,
    ranks: Vec<u32>,
}

impl ReadAhead {
    /// Starts a node, and tells whether its `n_features` are worth planning.
    #[inline]
    pub fn start(&mut self, dense: &DenseRanks, n_rows: usize, n_features: usize) -> bool {
        self.planned.clear();
        self.n_taken = 0;
        dense.is_quicker_by_row(n_rows, n_features.min(group_len(n_rows)))
    }

    /// As `DenseRanks::gather`.
    #[inline]
    pub fn gather(&mut self, dense: &DenseRanks, feature: u32, rows: &[u32], out: &mut [u32]) {
        if self.planned.get(self.n_taken) != Some(&feature) {
            return dense.gather(feature as usize, rows, out);
        }
        let (most, len) = (group_len(rows.len()), rows.len());
        let place = self.n_taken % most;
        if place == 0 {
            let group = &self.planned[self.n_taken..self.planned.len().min(self.n_taken + most)];
            dense.gather_by_row(group, rows, scratch(&mut self.ranks, group.len() * len));
        }
        out.copy_from_slice(&self.ranks[place * len..][..len]);
        self.n_taken += 1;
    }
}

#[inline]
fn group_len(n_rows: usize) -> usize {
    (MOST_RANKS / n_rows).clamp(1, MOST_FEATURES)
}
