//! Thresholds accumulated one by one, for random splits and for features with very few values.

use super::Batch;
use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use crate::runtime::math::{whole_to_float, widen};
use crate::stats::{LeftSums, spans};
use fearless_simd::{i64x8, prelude::*, u32x8};

/// With this many rows, a pass for each feature beats one for eight features.
const MANY_ROWS: usize = 48;

#[derive(Clone, Copy)]
pub struct SingleCut {
    pub cut: u32,
    pub side: FeatureSide,
    /// Where the feature's ranks start.
    pub ranks_at: usize,
}

/// Whether so many thresholds are quicker here than under masks.
#[inline]
pub fn beat_a_block(n_cuts: usize, batch: Batch) -> bool {
    let is_plain = batch.cells.len() == batch.len() && batch.base.is_empty();
    n_cuts <= 6 && is_plain && batch.len() >= MANY_ROWS * batch.ends.len()
}

pub fn search(evaluator: &mut SplitEvaluator, batch: Batch, ranks: &[u32], singles: &[SingleCut]) {
    let n_channels = evaluator.scorer.n_channels();
    let lanes = evaluator.scorer.quantization.lanes;
    vectorized!(|simd| for singles in
        singles.chunks((8 * LeftSums::MOST_BLOCKS / n_channels).max(1).next_multiple_of(8))
    {
        evaluator.left_sums.reset(n_channels, singles.len().div_ceil(8));
        for (block, singles) in singles.chunks(8).enumerate() {
            with_lanes!(lanes, |L| accumulate::<_, L>(
                simd,
                &mut evaluator.left_sums,
                block,
                batch,
                ranks,
                singles
            ));
        }
        evaluator.score(
            simd,
            #[inline(always)]
            |at| (singles[at].side, singles[at].cut),
        );
    })
}

/// Fills a block of the left sums. Its spare places send no row to the left.
#[inline(always)]
fn accumulate<S: Simd, const L: usize>(
    simd: S,
    left_sums: &mut LeftSums,
    block: usize,
    batch: Batch,
    ranks: &[u32],
    singles: &[SingleCut],
) {
    let cells = batch.cells.as_chunks::<L>().0;
    let padded: [SingleCut; 8] = std::array::from_fn(|at| singles[at.min(singles.len() - 1)]);
    let lists: [&[u32]; 8] = std::array::from_fn(|at| &ranks[padded[at].ranks_at..][..cells.len()]);
    let ends = u32x8::from_fn(simd, |at| if at < singles.len() { padded[at].cut + 1 } else { 0 });
    for (segment, span) in spans(batch.ends).enumerate() {
        let mut sums = [i64x8::splat(simd, 0); L];
        if span.len() < MANY_ROWS {
            for entry in span.start..span.end.min(cells.len()) {
                let ranks = u32x8::load_array(simd, std::array::from_fn(|at| lists[at][entry]));
                let goes_left = widen(ranks).simd_lt(widen(ends));
                for (sum, &amount) in sums.iter_mut().zip(&cells[entry]) {
                    *sum = goes_left.select(*sum + amount, *sum);
                }
            }
        } else {
            let mut by_lane = [[0; 8]; L];
            for (at, single) in singles.iter().enumerate() {
                let mut left = [0; L];
                for (&rank, cell) in lists[at][span.clone()].iter().zip(&cells[span.clone()]) {
                    (0..L)
                        .for_each(|lane| left[lane] += cell[lane] & -i64::from(rank <= single.cut));
                }
                (0..L).for_each(|lane| by_lane[lane][at] = left[lane]);
            }
            (0..L).for_each(|lane| sums[lane] = i64x8::load_array(simd, by_lane[lane]));
        }
        for (lane, sum) in sums.into_iter().enumerate() {
            whole_to_float(sum).store_array(left_sums.block_mut(segment * L + lane, block));
        }
    }
}
