//! Many thresholds: count into bins, score the bins' edges, and note the runs of bins whose
//! bound says that a better threshold may lie inside.

use super::Batch;
use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use crate::data::MISSING;
use crate::runtime::math::whole_to_float;
use crate::stats::{LeftSums, spans};
use fearless_simd::{i64x8, prelude::*};

/// One feature's counts as `[segment][bin][lane]`. Bin 0 holds the missing values.
#[derive(Clone, Copy)]
pub struct Histogram<'a> {
    pub sums: &'a [i64],
    /// The bins after bin 0. Empty ones pad each segment's to a multiple of eight.
    pub n_bins: usize,
    /// Bins from one segment to the next.
    pub stride: usize,
    /// Whether each bin holds one rank at most.
    pub is_exact: bool,
}

/// Neighbouring bins that need a closer look.
#[derive(Clone, Copy)]
pub struct Run {
    pub side: FeatureSide,
    pub bins: [usize; 2],
    pub ranks: [u32; 2],
    pub bound: f64,
    /// Where the sums of all that lies left of the run start.
    pub base_at: usize,
}

#[derive(Default)]
pub struct Runs {
    pub list: Vec<Run>,
    pub bases: Vec<i64>,
}

impl Runs {
    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.bases.clear();
    }
}

/// Each segment ends with this many bins, in which `accumulate` sums the lowest rank by turns.
pub const TURNS: usize = 4;

/// Adds the batch to bins of `1 << shift` ranks, after one for rank `low` alone. Counts, prices and
/// pixels often have most of their rows there, which would blur a shared bin's bound.
pub fn accumulate(
    sums: &mut [i64],
    batch: Batch,
    lanes: usize,
    ranks: &[u32],
    low: u32,
    shift: u32,
) {
    #[inline(always)]
    fn add<const L: usize>(sums: &mut [i64], batch: Batch, ranks: &[u32], low: u32, shift: u32) {
        let sums = sums.as_chunks_mut::<L>().0;
        let cells = batch.cells.as_chunks::<L>().0;
        let stride = sums.len() / batch.ends.len();
        let mut places = [0; 256];
        for (bins, span) in sums.chunks_exact_mut(stride).zip(spans(batch.ends)) {
            let mut add = always_inline!(|(&place, cell): (&u32, &[i64; L])| {
                let bin = &mut bins[place as usize];
                *bin = std::array::from_fn(|lane| bin[lane] + cell[lane]);
            });
            for (ranks, cells) in ranks[span.clone()].chunks(256).zip(cells[span].chunks(256)) {
                // Apart from the additions, this part vectorises.
                for (at, (place, &rank)) in places.iter_mut().zip(ranks).enumerate() {
                    // Rows of the lowest rank take turns, so as not to wait for one sum.
                    let lowest = (stride - TURNS + at % TURNS) as u32;
                    let other = (rank.wrapping_sub(low + 1) >> shift).wrapping_add(2);
                    *place = if rank == MISSING {
                        0
                    } else if rank == low {
                        lowest
                    } else {
                        other
                    };
                }
                let (blocks, rest) = cells.as_chunks::<4>();
                for (places, cells) in places.as_chunks::<4>().0.iter().zip(blocks) {
                    places.iter().zip(cells).for_each(&mut add);
                }
                places[4 * blocks.len()..].iter().zip(rest).for_each(&mut add);
            }
            bins[1] = std::array::from_fn(|lane| {
                bins[1][lane] + bins[stride - TURNS..].iter().map(|bin| bin[lane]).sum::<i64>()
            });
        }
    }
    vectorized!(|_| with_lanes!(lanes, |L| add::<L>(sums, batch, ranks, low, shift)))
}

impl Histogram<'_> {
    /// `top(bin)` is the highest rank of a bin. `base` lies left of all the bins. Where there
    /// are missing values, they are tried on both sides.
    pub fn search(
        &self,
        evaluator: &mut SplitEvaluator,
        side: FeatureSide,
        base: &[i64],
        top: &dyn Fn(usize) -> u32,
        runs: &mut Runs,
    ) {
        let lanes = evaluator.scorer.quantization.lanes;
        let n_channels = evaluator.scorer.n_channels();
        let has_missing = (0..evaluator.scorer.n_segments())
            .any(|segment| self.sums[segment * self.stride * lanes] != 0);
        let sides = [side, FeatureSide { missing_left: true, ..side }];
        vectorized!(|simd| for &side in &sides[..1 + usize::from(has_missing)] {
            evaluator.left_sums.reset(n_channels, self.n_bins / 8 + 1);
            let n_segments = evaluator.scorer.n_segments();
            with_lanes!(lanes, |L| self.cumulate::<_, L>(
                simd,
                &mut evaluator.left_sums,
                n_segments,
                side,
                base
            ));
            evaluator.score(
                simd,
                #[inline(always)]
                |bin| (side, top(bin.min(self.n_bins))),
            );
            if self.is_exact {
                continue;
            }
            // A run is short enough that a search within it makes progress.
            let first_run = runs.list.len();
            let longest = self.n_bins / 4;
            evaluator.for_each_open_gap(
                simd,
                self.n_bins,
                #[inline(always)]
                |left_sums, before, bound| {
                    let bin = before + 1;
                    let ranks = [top(before) + 1, top(before + 1)];
                    match runs.list[first_run..].last_mut() {
                        _ if ranks[0] == ranks[1] => {}
                        Some(run) if bin - run.bins[1] <= 2 && bin - run.bins[0] < longest => {
                            (run.bins[1], run.ranks[1], run.bound) =
                                (bin, ranks[1], run.bound.max(bound));
                        }
                        _ => {
                            runs.list.push(Run {
                                side,
                                bins: [bin; 2],
                                ranks,
                                bound,
                                base_at: runs.bases.len(),
                            });
                            runs.bases.extend(
                                (0..n_channels)
                                    .map(|channel| left_sums.get(channel, before) as i64),
                            );
                        }
                    }
                },
            );
        })
    }

    #[inline(always)]
    fn cumulate<S: Simd, const L: usize>(
        &self,
        simd: S,
        left_sums: &mut LeftSums,
        n_segments: usize,
        side: FeatureSide,
        base: &[i64],
    ) {
        for segment in 0..n_segments {
            let sums = &self.sums[segment * self.stride * L..][..left_sums.n_blocks() * 8 * L];
            let mut carried = [i64x8::splat(simd, 0); L];
            for (lane, carried) in carried.iter_mut().enumerate() {
                let missing = if side.missing_left { 0 } else { sums[lane] };
                *carried += base.get(segment * L + lane).unwrap_or(&0) - missing;
            }
            for (block, cells) in sums.as_chunks::<8>().0.as_chunks::<L>().0.iter().enumerate() {
                for (lane, mut left) in by_lane(simd, cells).into_iter().enumerate() {
                    left += left.shift_elements_right::<1>(0);
                    left += left.shift_elements_right::<2>(0);
                    left += left.shift_elements_right::<4>(0);
                    whole_to_float(left + carried[lane])
                        .store_array(left_sums.block_mut(segment * L + lane, block));
                    carried[lane] += left[7];
                }
            }
        }
    }
}

/// Eight cells as one vector for each lane.
#[inline(always)]
fn by_lane<S: Simd, const L: usize>(simd: S, cells: &[[i64; 8]; L]) -> [i64x8<S>; L] {
    let mut vectors = [i64x8::splat(simd, 0); L];
    for (vector, cells) in vectors.iter_mut().zip(cells) {
        *vector = i64x8::load_array_ref(simd, cells);
    }
    for _ in 0..L.ilog2() {
        let mixed = vectors;
        for pair in 0..L / 2 {
            (vectors[pair], vectors[L / 2 + pair]) =
                mixed[2 * pair].deinterleave(mixed[2 * pair + 1]);
        }
    }
    vectors
}
