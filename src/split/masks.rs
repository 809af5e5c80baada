//! Few thresholds: for eight at a time, add up the rows at or below each under a vector mask.
//! It needs no sort and has no branch that depends on the data.

use super::Batch;
use super::contenders::Side;
use super::judge::Judge;
use crate::criterion::{Board, spans};
use crate::runtime::math::whole_to_float;
use fearless_simd::{i64x8, prelude::*, u32x8, u32x16};

/// A rank above all others. As a threshold it repeats the highest real one, or splits nothing.
pub const BEYOND: u32 = i32::MAX as u32;
/// Blocks tallied together, which share the loads of the cells and the ends of the loops.
const TOGETHER: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Block {
    pub thresholds: [u32; 8],
    pub side: Side,
    /// Where the feature's ranks start.
    pub ranks_at: usize,
}

pub fn search(judge: &mut Judge, batch: Batch, ranks: &[u32], blocks: &[Block]) {
    let n_channels = judge.scorer.n_channels();
    let most = if blocks.len() * n_channels <= Board::MOST_BLOCKS {
        blocks.len().max(1)
    } else {
        (Board::MOST_BLOCKS / n_channels).max(1).next_multiple_of(TOGETHER)
    };
    vectorized!(simd => for blocks in blocks.chunks(most) {
        let board = &mut judge.board;
        board.reset(n_channels, blocks.len());
        match (judge.scorer.frame.lanes, judge.scorer.scored_lanes()) {
            (1, _) => tally::<_, 1, 1>(simd, board, batch, ranks, blocks),
            (2, _) => tally::<_, 2, 2>(simd, board, batch, ranks, blocks),
            (_, 2) => tally::<_, 4, 2>(simd, board, batch, ranks, blocks),
            _ => tally::<_, 4, 3>(simd, board, batch, ranks, blocks),
        }
        judge.score(simd, #[inline(always)] |at| (blocks[at / 8].side, blocks[at / 8].thresholds[at % 8]));
    })
}

/// Tallies the first `USED` of the cells' `L` lanes.
#[inline(always)]
fn tally<S: Simd, const L: usize, const USED: usize>(
    simd: S,
    board: &mut Board,
    batch: Batch,
    ranks: &[u32],
    blocks: &[Block],
) {
    for first in (0..blocks.len()).step_by(TOGETHER) {
        if blocks.len() - first > 2 {
            tally_group::<_, L, USED, TOGETHER>(simd, board, batch, ranks, blocks, first);
        } else {
            tally_group::<_, L, USED, 2>(simd, board, batch, ranks, blocks, first);
        }
    }
}

/// Tallies `N` blocks from the `first` on.
#[inline(always)]
fn tally_group<S: Simd, const L: usize, const USED: usize, const N: usize>(
    simd: S,
    board: &mut Board,
    batch: Batch,
    ranks: &[u32],
    blocks: &[Block],
    first: usize,
) {
    let cells = batch.cells.as_chunks::<L>().0;
    // A short last group repeats its last block.
    let places: [usize; N] = std::array::from_fn(|at| (first + at).min(blocks.len() - 1));
    // Both halves of a 64-bit lane hold the rank, which keeps the order and loads as it is.
    let mut thresholds = [i64x8::splat(simd, 0); N];
    for (doubled, place) in thresholds.iter_mut().zip(places) {
        let own = u32x8::load_array_ref(simd, &blocks[place].thresholds);
        let own: i64x8<S> = own.combine(own).zip_low(own.combine(own)).bitcast();
        // A strict comparison compiles to masked additions in place.
        *doubled = own + 1;
    }
    let ranks: [&[u32]; N] =
        std::array::from_fn(|at| &ranks[blocks[places[at]].ranks_at..][..cells.len()]);
    for (plane, span) in spans(batch.ends).enumerate() {
        let mut start = [i64x8::splat(simd, 0); USED];
        if let Some(base) = batch.base.get(plane * L..plane * L + USED) {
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
                whole_to_float(sum).store_array(board.block_mut(plane * L + lane, place));
            }
        }
    }
}
