//! Vector passes over a list of ranks.

use super::masks::BEYOND;
use crate::data::MISSING;
use fearless_simd::{prelude::*, u32x16};

/// What a feature holds in a node. If all is missing, `high` is 0.
#[derive(Clone, Copy, Default)]
pub struct RankRange {
    pub low: u32,
    pub high: u32,
    pub has_missing: bool,
}

impl RankRange {
    /// `ranks` may be padded with `BEYOND`.
    #[inline(always)]
    pub fn of(ranks: &[u32]) -> Self {
        // Wrapping takes `MISSING` out of the first minimum, and `BEYOND` out of the maximum.
        let (blocks, rest) = ranks.as_chunks::<16>();
        let mut low = u32::MAX;
        let mut least = u32::MAX;
        let mut high = 0;
        if !blocks.is_empty() {
            vectorized!(|simd| {
                let [mut lows, mut leasts, mut highs] =
                    [low, least, high].map(|x| u32x16::splat(simd, x));
                for block in blocks {
                    let ranks = u32x16::load_array_ref(simd, block);
                    (lows, leasts, highs) =
                        (lows.min(ranks - 1), leasts.min(ranks), highs.max((ranks + 1) & BEYOND));
                }
                (low, least, high) = (lows.reduce_min(), leasts.reduce_min(), highs.reduce_max());
            });
        }
        for &rank in rest {
            (low, least, high) =
                (low.min(rank.wrapping_sub(1)), least.min(rank), high.max((rank + 1) & BEYOND));
        }
        Self { low: low.wrapping_add(1), high: high - 1, has_missing: least == MISSING }
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        self.high == MISSING || (self.low == self.high && !self.has_missing)
    }
}

/// Writes the positions of the ranks from `low` to `high` to `found`, and counts them.
pub fn select(ranks: &[u32], [low, high]: [u32; 2], found: &mut [u32]) -> usize {
    let (blocks, rest) = ranks.as_chunks::<16>();
    let mut count = 0;
    vectorized!(|simd| {
        let mut positions = u32x16::from_fn(simd, |lane| lane as u32);
        for block in blocks {
            let is_inside = (u32x16::load_array_ref(simd, block) - low).simd_le(high - low);
            positions.compress(is_inside).store_slice(&mut found[count..count + 16]);
            count += is_inside.to_bitmask().count_ones() as usize;
            positions += 16;
        }
    });
    for (&rank, position) in rest.iter().zip(blocks.len() as u32 * 16..) {
        found[count] = position;
        count += usize::from(rank.wrapping_sub(low) <= high - low);
    }
    count
}
