//! Few thresholds: for eight at a time, add up the rows at or below each under a vector mask.
//! It needs no sort and has no branch that depends on the data.

use super::Batch;
use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use crate::runtime::math::whole_to_float;
use crate::stats::{LeftSums, spans};
use fearless_simd::{i64x8, prelude::*, u32x8, u32x16};

/// A rank above all others. As a threshold it repeats the highest real one, or splits nothing.
pub const BEYOND: u32 = i32::MAX as u32;
/// Blocks accumulated together, which share the loads of the cells and the ends of the loops.
const TOGETHER: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct CutBlock {
    pub thresholds: [u32; 8],
    pub side: FeatureSide,
    /// Where the feature's ranks start.
    pub ranks_at: usize,
}

pub fn search(evaluator: &mut SplitEvaluator, batch: Batch, ranks: &[u32], blocks: &[CutBlock]) {
    let n_channels = evaluator.scorer.n_channels();
    let most = if blocks.len() * n_channels <= LeftSums::MOST_BLOCKS {
        blocks.len().max(1)
    } else {
        (LeftSums::MOST_BLOCKS / n_channels).max(1).next_multiple_of(TOGETHER)
    };
    vectorized!(|simd| for blocks in blocks.chunks(most) {
        let left_sums = &mut evaluator.left_sums;
        left_sums.reset(n_channels, blocks.len());
        match (evaluator.scorer.quantization.lanes, evaluator.scorer.scored_lanes()) {
            (1, _) => accumulate::<_, 1, 1>(simd, left_sums, batch, ranks, blocks),
            (2, _) => accumulate::<_, 2, 2>(simd, left_sums, batch, ranks, blocks),
            (_, 2) => accumulate::<_, 4, 2>(simd, left_sums, batch, ranks, blocks),
            _ => accumulate::<_, 4, 3>(simd, left_sums, batch, ranks, blocks),
        }
        evaluator.score(
            simd,
            #[inline(always)]
            |at| (blocks[at / 8].side, blocks[at / 8].thresholds[at % 8]),
        );
    })
}

/// Accumulates the first `USED` of the cells' `L` lanes.
#[inline(always)]
fn accumulate<S: Simd, const L: usize, const USED: usize>(
    simd: S,
    left_sums: &mut LeftSums,
    batch: Batch,
    ranks: &[u32],
    blocks: &[CutBlock],
) {
    for first in (0..blocks.len()).step_by(TOGETHER) {
        if blocks.len() - first > 2 {
            accumulate_group::<_, L, USED, TOGETHER>(simd, left_sums, batch, ranks, blocks, first);
        } else {
            accumulate_group::<_, L, USED, 2>(simd, left_sums, batch, ranks, blocks, first);
        }
    }
}

/// Accumulates `N` blocks from the `first` on.
#[inline(always)]
fn accumulate_group<S: Simd, const L: usize, const USED: usize, const N: usize>(
    simd: S,
    left_sums: &mut LeftSums,
    batch: Batch,
    ranks: &[u32],
    blocks: &[CutBlock],
    first: usize,
) {
    let cells = batch.cells.as_chunks::<L>().0;
    // A short last group repeats its last block.
    let places: [usize; N] = std::array::from_fn(|at| (first + at).min(blocks.len() - 1));
    // Both halves of a 64-bit lane hold the rank, which keeps the order and loads as it is.
    let mut thresholds = [i64x8::splat(simd, 0); N];
    for (doubled, place) in thresholds.iter_mut().zip(places) {
        let cuts = u32x8::load_array_ref(simd, &blocks[place].thresholds);
        let cuts: i64x8<S> = cuts.combine(cuts).zip_low(cuts.combine(cuts)).bitcast();
        // A strict comparison compiles to masked additions in place.
        *doubled = cuts + 1;
    }
    let ranks: [&[u32]; N] =
        std::array::from_fn(|at| &ranks[blocks[places[at]].ranks_at..][..cells.len()]);
    for (segment, span) in spans(batch.ends).enumerate() {
        let mut start = [i64x8::splat(simd, 0); USED];
        if let Some(base) = batch.base.get(segment * L..segment * L + USED) {
            (0..USED).for_each(
                #[inline(always)]
                |lane| start[lane] = i64x8::splat(simd, base[lane]),
            );
        }
        let mut sums = [start; N];
        for entry in span.start..span.end.min(cells.len()) {
            for at in 0..N {
                let rank: i64x8<S> = u32x16::splat(simd, ranks[at][entry]).bitcast();
                let goes_left = rank.simd_lt(thresholds[at]);
                for (sum, &amount) in sums[at].iter_mut().zip(&cells[entry]) {
                    *sum = goes_left.select(*sum + amount, *sum);
                }
            }
        }
        for (sums, place) in sums.into_iter().zip(places) {
            for (lane, sum) in sums.into_iter().enumerate() {
                whole_to_float(sum).store_array(left_sums.block_mut(segment * L + lane, place));
            }
        }
    }
}
