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
        let most = group_len(rows.len());
        let len = rows.len();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Control;
    use ndarray::Array2;

    #[test]
    fn every_way_of_reading_gives_the_ranks_of_any_width() {
        const ROWS: u32 = 300_000;
        // A multiple of a prime, modulo each count, takes all the values below that count.
        let counts = [ROWS, 200, 40_000, ROWS, 2];
        let rank = |row: u32, feature: u32| row * 7 % counts[feature as usize] + 1;
        let value = |(row, feature)| rank(row as u32, feature as u32) as f32;
        let x = Array2::from_shape_fn((ROWS as usize, counts.len()), value);
        let dense = DenseRanks::new(x.view(), None, &Control::default()).unwrap().0;
        let mut ahead = ReadAhead::default();
        let features = [4, 0, 2, 1, 3];
        for has_copy in [false, true] {
            if has_copy {
                dense.prepare_small_nodes().unwrap();
            }
            for len in [1, 63, 1001, 100_000] {
                // They end at the last row, whose word reaches into the slack.
                let rows: Vec<u32> =
                    (0..len).rev().map(|at| ROWS - 1 - at * (ROWS / len)).collect();
                let is_planned = ahead.start(&dense, rows.len(), features.len());
                assert_eq!(is_planned, has_copy && len == 1001);
                ahead.planned.extend(features.iter().filter(|_| is_planned));
                for feature in features {
                    let expected: Vec<u32> = rows.iter().map(|&row| rank(row, feature)).collect();
                    let mut together = vec![0; rows.len()];
                    let mut alone = vec![0; rows.len()];
                    ahead.gather(&dense, feature, &rows, &mut together);
                    dense.gather_alone(feature as usize, &rows, &mut alone);
                    assert!(together == expected && alone == expected);
                    let last = dense.few::<1>(&[ROWS - 1]).ranks(feature as usize)(0);
                    assert_eq!(last, rank(ROWS - 1, feature));
                }
            }
        }
    }
}
