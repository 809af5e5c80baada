//! The sizes at which one search hands over to another. No result depends on them.

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Masks serve while blocks × rows is at most this, plus `mask_blocks` per row.
    pub mask_work: usize,
    pub mask_blocks: usize,
    pub most_bins: usize,
    /// A booster's node uses the fixed bins if it has this many rows.
    pub fixed_bin_rows: usize,
    /// A subtree of up to this many rows is grown as a small subtree.
    pub small_subtree_rows: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            mask_work: 512,
            mask_blocks: 2,
            most_bins: 1024,
            fixed_bin_rows: 256,
            small_subtree_rows: 64,
        }
    }
}

impl Tuning {
    #[inline]
    pub(super) fn prefers_masks(&self, n_blocks: usize, n_rows: usize) -> bool {
        n_blocks * n_rows <= self.mask_work + n_rows * self.mask_blocks
    }

    /// For a histogram of one node: no more cells than its rows can pay for.
    #[inline]
    pub(super) fn node_bins(&self, n_rows: usize, n_channels: usize) -> usize {
        self.bins(n_rows, (8 * n_rows / n_channels).min(self.most_bins))
    }

    /// For a booster's fixed bins. Searching them should cost less than filling them, which should
    /// stay in cache unless there are so many rows that looking into a bin costs more.
    pub fn fixed_bins(&self, n_rows: usize, n_channels: usize) -> usize {
        let cached = ((n_rows / 128).max(2048) / n_channels).max(64);
        self.bins(n_rows, (n_rows / 8 / n_channels).min(cached).min(2 * self.most_bins))
    }

    /// About 4 √rows balances the edges to score against the rows of a bin to search again.
    #[inline]
    fn bins(&self, n_rows: usize, most: usize) -> usize {
        (4 * (n_rows as f64).sqrt() as usize).min(most).max(16.min(self.most_bins))
    }
}
