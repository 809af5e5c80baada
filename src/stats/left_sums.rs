//! Candidate splits side by side: for each channel, what each candidate sends to the left.

use crate::runtime::buffers::Aligned;
use fearless_simd::{f64x8, prelude::*};

#[derive(Default)]
pub struct LeftSums {
    sums: Aligned<[f64; 8]>,
    /// Blocks of eight candidates per channel; one more is kept, to be read but not used.
    n_blocks: usize,
}

impl LeftSums {
    /// With more blocks in all its channels, the sums would fall out of the first-level cache.
    pub const MOST_BLOCKS: usize = 384;

    #[inline(always)]
    pub fn reset(&mut self, n_channels: usize, n_blocks: usize) {
        self.n_blocks = n_blocks;
        self.sums.first(n_channels * n_blocks + 1);
    }

    #[inline(always)]
    pub fn n_blocks(&self) -> usize {
        self.n_blocks
    }

    #[inline(always)]
    pub fn block_mut(&mut self, channel: usize, block: usize) -> &mut [f64; 8] {
        &mut self.sums[channel * self.n_blocks + block]
    }

    #[inline(always)]
    pub fn channel_mut(&mut self, channel: usize) -> &mut [f64] {
        self.sums[channel * self.n_blocks..][..self.n_blocks].as_flattened_mut()
    }

    #[inline(always)]
    pub fn get(&self, channel: usize, candidate: usize) -> f64 {
        self.sums.as_flattened()[channel * self.n_blocks * 8 + candidate]
    }

    #[inline(always)]
    pub(super) fn block<S: Simd>(&self, simd: S, channel: usize, block: usize) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.sums[channel * self.n_blocks + block])
    }

    /// The candidates that follow those of the block.
    #[inline(always)]
    pub(super) fn successors<S: Simd>(&self, simd: S, channel: usize, block: usize) -> f64x8<S> {
        let start = (channel * self.n_blocks + block) * 8 + 1;
        f64x8::from_slice(simd, &self.sums.as_flattened()[start..start + 8])
    }
}
