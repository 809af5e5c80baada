//! Reads a sparse feature in a node, in time that follows its stored entries.

use crate::data::SparseRanks;
use crate::runtime::buffers::scratch;

/// A search in a row costs about as much as this many entries of a column.
const SEARCH_COST: usize = 24;

#[derive(Default)]
pub struct SparseNodeReader {
    /// Per row and output: `first` plus its entry in the node. Other rows have less than `first`.
    places: Vec<u32>,
    first: u32,
    next: u32,
    /// The features that the node's rows store, if they were listed.
    pub present: Vec<u32>,
    is_present: Vec<bool>,
    pub is_listed: bool,
    positions: Vec<u32>,
    ranks: Vec<u32>,
}

impl SparseNodeReader {
    /// `entries` repeats the node's `n_rows` rows for each output. About `fraction` of the features
    /// will be read.
    pub fn enter(&mut self, sparse: &SparseRanks, entries: &[u32], n_rows: usize, fraction: f64) {
        let n_outputs = entries.len() / n_rows;
        let (all_rows, n_features) = sparse.shape();
        let places = scratch(&mut self.places, all_rows * n_outputs);
        if self.next == 0 || self.next.checked_add(entries.len() as u32).is_none() {
            places.fill(0);
            self.next = 1;
        }
        (self.first, self.next) = (self.next, self.next + entries.len() as u32);
        for (output, rows) in entries.chunks(n_rows).enumerate() {
            let numbered = rows.iter().zip(self.first + (output * n_rows) as u32..);
            numbered.for_each(|(&row, place)| places[output * all_rows + row as usize] = place);
        }
        let is_present = scratch(&mut self.is_present, n_features);
        self.present.drain(..).for_each(|feature| is_present[feature as usize] = false);
        self.is_listed = n_rows as f64 <= 0.5 * fraction * all_rows as f64 + 8.0;
        if self.is_listed {
            for entry in entries[..n_rows].iter().flat_map(|&row| sparse.row(row)) {
                if !std::mem::replace(&mut is_present[entry.index as usize], true) {
                    self.present.push(entry.index);
                }
            }
        }
    }

    /// The positions in `entries` that store the feature, and their ranks.
    #[inline]
    pub fn read(
        &mut self,
        sparse: &SparseRanks,
        feature: usize,
        entries: &[u32],
        n_rows: usize,
    ) -> (&[u32], &[u32]) {
        if self.is_listed && !self.is_present[feature] {
            return (&[], &[]);
        }
        let column = sparse.column(feature);
        let positions = scratch(&mut self.positions, entries.len() + 1);
        let ranks = scratch(&mut self.ranks, entries.len() + 1);
        let mut count = 0;
        if n_rows * SEARCH_COST < column.len() {
            sparse.gather(feature, entries, ranks);
            for at in 0..entries.len() {
                (positions[count], ranks[count]) = (at as u32, ranks[at]);
                count += usize::from(ranks[at] != sparse.zero_rank(feature));
            }
        } else {
            for places in self.places.chunks(sparse.shape().0).take(entries.len() / n_rows) {
                for entry in column {
                    let place = places[entry.index as usize];
                    (positions[count], ranks[count]) = (place.wrapping_sub(self.first), entry.rank);
                    count += usize::from(place >= self.first);
                }
            }
        }
        (&positions[..count], &ranks[..count])
    }
}
