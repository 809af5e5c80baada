//! Puts a node's categories in the order in which they are cut. The missing value is one of them.

use super::histogram::{Block, Sums};
use super::partition::BinSet;

/// A category with fewer rows in the node has no place in the order, and goes to the right.
const LEAST_ROWS: i64 = 10;
/// Rows of no gradient that are added to each category, to order it.
const PRIOR_ROWS: f64 = 10.0;

#[derive(Default)]
pub struct SortedCategories {
    /// The categories that have a place: their smoothed values, bins and sums.
    categories: Vec<(f64, u8, Sums)>,
    empty: BinSet,
    /// Whether some category has rows but no place, so that the two ends of the order differ.
    pub has_rare: bool,
    /// The rows of the largest category.
    pub most_rows: i64,
    cumulative: Vec<Block>,
}

impl SortedCategories {
    /// Takes up a feature's cumulative histogram. Tells whether a split might reach the `score`,
    /// which it cannot unless a leaf for each category would.
    pub fn start(
        &mut self,
        blocks: &[Block],
        n_bins: usize,
        count_bits: u32,
        row_hessian: f64,
        score: f64,
    ) -> bool {
        self.categories.clear();
        self.empty = BinSet::default();
        self.has_rare = false;
        self.most_rows = 0;
        let (mut before, mut most_score) = (Sums::default(), 0.0);
        for bin in 0..n_bins {
            let up_to = blocks[bin / 8].sums(bin % 8, count_bits);
            let sums = up_to - std::mem::replace(&mut before, up_to);
            let (gradient, hessian) = (sums.gradient as f64, sums.hessian as f64);
            most_score += gradient * gradient / hessian.max(1e-9);
            self.most_rows = self.most_rows.max(sums.count);
            match sums.count {
                0 => self.empty = self.empty.with(bin, true),
                ..LEAST_ROWS => self.has_rare = true,
                _ => self.categories.push((
                    gradient / (hessian + PRIOR_ROWS * row_hessian),
                    bin as u8,
                    sums,
                )),
            }
        }
        let is_promising = most_score * (1.0 + 1e-9) >= score && !self.categories.is_empty();
        if is_promising {
            self.categories.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        is_promising
    }

    pub fn reverse(&mut self) {
        self.categories.reverse();
    }

    /// The cumulative histogram in the order.
    pub fn cumulate(&mut self, count_bits: u32) {
        self.cumulative.clear();
        self.cumulative.resize(self.categories.len().div_ceil(8), Block::default());
        let (mut gradient, mut others) = (0, 0);
        for (at, (_, _, sums)) in self.categories.iter().enumerate() {
            gradient += sums.gradient;
            others += sums.hessian << count_bits | sums.count;
            self.cumulative[at / 8].gradients[at % 8] = gradient;
            self.cumulative[at / 8].hessians_and_counts[at % 8] = others;
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.cumulative
    }

    /// The categories up to a position. Those without rows follow the larger side.
    pub fn left_set(&self, position: usize, left_is_larger: bool) -> BinSet {
        let start = if left_is_larger { self.empty } else { BinSet::default() };
        self.categories[..=position]
            .iter()
            .fold(start, |set, category| set.with(category.1.into(), true))
    }
}
