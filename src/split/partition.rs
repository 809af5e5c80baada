//! Which side of a cut each row falls on, and lists put in that order.

use super::best_splits::FeatureSide;
use super::draw::RandomCut;
use crate::data::{Levels, MISSING};
use crate::runtime::buffers::scratch;
use fearless_simd::{f64x8, mask32x16, prelude::*, u32x16};

/// Lists are read and written by whole vectors, so each needs this many entries past its end.
pub const SLACK: usize = 16;

#[derive(Default)]
pub struct Partition {
    /// A bit for each row that goes left.
    sides: Vec<u16>,
    len: usize,
    pub n_left: usize,
    spare: Vec<u64>,
}

/// The ranks next to a cut on each side; `MISSING` where a side has none.
pub struct Neighbours {
    pub below: u32,
    pub above: u32,
    pub has_missing: bool,
}

impl Neighbours {
    #[inline]
    pub fn threshold(&self, levels: &Levels, random: Option<RandomCut>) -> f64 {
        match (self.below, self.above, random) {
            (_, MISSING, _) => f64::INFINITY,
            (MISSING, ..) => f64::NEG_INFINITY,
            (below, above, Some(random)) => random.threshold(levels, [below, above]),
            (below, above, None) => levels.midpoint(below, above),
        }
    }

    /// If the node has no missing value, later ones will follow the greater weight.
    #[inline]
    pub fn missing_left(&self, side: FeatureSide, left_is_heavier: bool) -> bool {
        if self.has_missing { side.missing_left } else { left_is_heavier }
    }
}

impl Partition {
    pub fn cut(&mut self, ranks: &[u32], len: usize, cut: u32, missing_left: bool) -> Neighbours {
        let low = u32::from(!missing_left);
        let sides = scratch(&mut self.sides, len.div_ceil(16));
        // With wrapping, the smallest distance past the cut is that of the next rank above it, and
        // the largest that of the last rank up to it.
        let (nearest, farthest, least, n_left) = vectorized!(|simd| {
            let mut near = u32x16::splat(simd, u32::MAX);
            let mut far = u32x16::splat(simd, 0);
            let mut least = near;
            let mut n_left = 0;
            let first = u32x16::splat(simd, ranks[0]);
            let blocks = ranks[..16 * sides.len()].as_chunks::<16>().0;
            for ((block, bits), start) in blocks.iter().zip(sides).zip((0..).step_by(16)) {
                let is_row = (1 << (len - start).min(16)) - 1;
                let ranks = u32x16::load_array_ref(simd, block);
                *bits = ((ranks - low).simd_lt(cut + 1 - low).to_bitmask() & is_row) as u16;
                n_left += bits.count_ones() as usize;
                let ranks = mask32x16::from_bitmask(simd, is_row).select(ranks, first);
                let distance = ranks - (cut + 1);
                (near, far, least) = (near.min(distance), far.max(distance), least.min(ranks));
            }
            (near.reduce_min(), far.reduce_max(), least.reduce_min(), n_left)
        });
        (self.len, self.n_left) = (len, n_left);
        let [above, below] = [nearest, farthest].map(|distance| distance.wrapping_add(cut + 1));
        Neighbours {
            below: if below <= cut { below } else { MISSING },
            above: if above > cut { above } else { MISSING },
            has_missing: least == MISSING,
        }
    }

    /// In each list, moves the entries that go left to the front; both sides keep their order.
    pub fn reorder(&mut self, rows: &mut [u32], carried: Option<(&mut [f64], &mut [u32])>) {
        let sides = &self.sides[..self.len.div_ceil(16)];
        let len = self.len;
        let spare = scratch(&mut self.spare, len - self.n_left + 2 * SLACK);
        vectorized!(|simd| {
            reorder::<_, u32x16<_>>(simd, sides, len, rows, bytemuck::cast_slice_mut(spare));
            if let Some((weights, classes)) = carried {
                reorder::<_, f64x8<_>>(simd, sides, len, weights, bytemuck::cast_slice_mut(spare));
                if !classes.is_empty() {
                    reorder::<_, u32x16<_>>(
                        simd,
                        sides,
                        len,
                        classes,
                        bytemuck::cast_slice_mut(spare),
                    );
                }
            }
        })
    }
}

#[inline(always)]
fn reorder<S: Simd, V: SimdBase<S>>(
    simd: S,
    sides: &[u16],
    len: usize,
    list: &mut [V::Element],
    spare: &mut [V::Element],
) {
    let beyond = V::from_slice(simd, &list[len..][..V::LEN]);
    let mut n_left = 0;
    for (word, start) in sides.iter().zip((0..).step_by(16)) {
        for offset in (0..16).step_by(V::LEN) {
            let at = start + offset;
            let bits = u64::from(word >> offset) & ((1 << V::LEN) - 1);
            let vector = V::from_slice(simd, &list[at..][..V::LEN]);
            let goes_left = V::Mask::from_bitmask(simd, bits);
            vector.compress(goes_left).store_slice(&mut list[n_left..][..V::LEN]);
            vector.compress(!goes_left).store_slice(&mut spare[at - n_left..][..V::LEN]);
            n_left += bits.count_ones() as usize;
        }
    }
    for at in (0..len - n_left).step_by(V::LEN) {
        let vector = V::from_slice(simd, &spare[at..][..V::LEN]);
        vector.store_slice(&mut list[n_left + at..][..V::LEN]);
    }
    beyond.store_slice(&mut list[len..][..V::LEN]);
}
