//! A node's candidate splits, in blocks of eight.

use super::lists::OrderLists;
use crate::data::Levels;
use crate::runtime::buffers::Aligned;
use crate::split::ranks::RankRange;
use crate::stats::Packing;
use fearless_simd::{f64x8, i64x8, prelude::*};

#[derive(Default)]
pub struct Cuts {
    /// Per candidate: the highest order that goes left, the sum of those rows' words, and its gain.
    orders: Aligned<[i64; 8]>,
    lefts: Aligned<[i64; 8]>,
    gains: Aligned<[f64; 8]>,
    n_blocks: usize,
}

impl Cuts {
    #[inline]
    pub fn make_room(&mut self, n_candidates: usize) {
        self.orders.first(n_candidates / 8);
        self.lefts.first(n_candidates / 8);
        self.gains.first(n_candidates / 8);
    }

    /// Every rank is a cut, or every number in their range where those are fewer.
    #[inline(always)]
    pub fn accumulate<S: Simd>(&mut self, simd: S, lists: &OrderLists, words: &[i64]) {
        let len = words.len();
        let mut n_blocks = 0;
        let (all_cuts, lefts) = (&mut self.orders[..], &mut self.lefts[..]);
        for (list, orders) in lists.iter(len) {
            let RankRange { low, high, has_missing } = list.rank_range;
            let blocks = orders.as_chunks::<8>().0;
            let n_spanned = (high - low).div_ceil(8) as usize;
            let is_narrow = len > 8 && n_spanned < len / 8 && !has_missing;
            let mut range =
                i64x8::from_fn(simd, |lane| lane as i64) + (list.origin + i64::from(low));
            for block in &blocks[..if is_narrow { n_spanned } else { len / 8 }] {
                let cuts = if is_narrow { range } else { i64x8::load_array_ref(simd, block) };
                let mut sums = [i64x8::splat(simd, 0); 4];
                for (orders, words) in blocks.iter().zip(words.as_chunks::<8>().0) {
                    add_left(
                        &mut sums,
                        cuts,
                        words,
                        always_inline!(|at| i64x8::splat(simd, orders[at])),
                    );
                }
                let left = (sums[0] + sums[1]) + (sums[2] + sums[3]);
                (all_cuts[n_blocks], lefts[n_blocks]) = (cuts.to_array(), left.to_array());
                (n_blocks, range) = (n_blocks + 1, range + 8);
            }
        }
        self.n_blocks = n_blocks;
    }

    /// For lists of `N` orders, of which several share a block.
    #[inline(always)]
    pub fn accumulate_short<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        lists: &mut OrderLists,
        words: &[i64],
    ) {
        let blocks = lists.blocks(N);
        for (block, (cuts, left)) in blocks.iter().zip(self.orders.iter_mut().zip(&mut *self.lefts))
        {
            let row = always_inline!(|at| i64x8::from_fn(simd, |lane| block[lane / N * N + at]));
            let mut sums = [i64x8::splat(simd, 0)];
            add_left(&mut sums, i64x8::load_array_ref(simd, block), words, row);
            (*cuts, *left) = (*block, sums[0].to_array());
        }
        self.n_blocks = blocks.len();
    }

    /// One random cut for each list.
    #[inline(always)]
    pub fn accumulate_random(
        &mut self,
        lists: &OrderLists,
        words: &[i64],
        levels: &[Levels],
        seed: u64,
    ) {
        let (cuts, lefts) = (self.orders.as_flattened_mut(), self.lefts.as_flattened_mut());
        let lists = lists.iter(words.len());
        self.n_blocks = lists.len().div_ceil(8);
        lefts[lists.len()..][..8].fill(0);
        for ((list, orders), (cut, left)) in lists.zip(cuts.iter_mut().zip(lefts)) {
            let rank = list.random_cut(seed).cut(&levels[list.side.feature as usize]);
            let last = list.origin + i64::from(rank);
            let words =
                orders.iter().zip(words).map(|(&order, word)| word & -i64::from(order <= last));
            (*cut, *left) = (last, Packing::sum(words));
        }
    }

    /// The lowest order among the allowed cuts that tie with the best.
    #[inline(always)]
    pub fn best<S: Simd>(&mut self, simd: S, packing: &Packing, least_rows: usize) -> Option<i64> {
        let gains = &mut self.gains[..self.n_blocks];
        let largest = packing.gains(simd, &self.lefts, least_rows, gains);
        let mut lowest = i64x8::splat(simd, i64::MAX);
        for (gains, cuts) in gains.iter().zip(&*self.orders) {
            let is_tied = f64x8::load_array_ref(simd, gains).simd_ge(largest - packing.tolerance);
            lowest = is_tied.select(lowest.min(i64x8::load_array_ref(simd, cuts)), lowest);
        }
        (largest >= 0.0).then_some(lowest.reduce_min())
    }
}

/// For each cut, adds the words of the rows whose order is at most that. The sums take turns, so
/// that additions overlap.
#[inline(always)]
fn add_left<S: Simd>(
    sums: &mut [i64x8<S>],
    cuts: i64x8<S>,
    words: &[i64],
    order: impl Fn(usize) -> i64x8<S>,
) {
    for (at, &word) in words.iter().enumerate() {
        let sum = &mut sums[at % sums.len()];
        *sum = order(at).simd_gt(cuts).select(*sum, *sum + word);
    }
}
