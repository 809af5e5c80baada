//! Scores candidate splits from their left sums, and keeps the best that are allowed.

use super::best_splits::{BestSplits, Candidate, FeatureSide};
use super::tuning::Tuning;
use crate::runtime::buffers::Aligned;
use crate::stats::{LeftSums, Scorer};
use fearless_simd::{f64x8, prelude::*};

/// The directions that features must keep, and the range that the node's ancestors leave it.
#[derive(Clone, Copy, Default)]
pub struct MonotonicConstraint<'a> {
    pub signs: &'a [i8],
    pub range: [f64; 2],
}

impl MonotonicConstraint<'_> {
    #[inline]
    pub fn sign(&self, feature: u32) -> i8 {
        self.signs.get(feature as usize).copied().unwrap_or(0)
    }

    pub fn allows(&self, feature: u32, child_values: impl FnOnce() -> [f64; 2]) -> bool {
        let sign = self.sign(feature);
        sign == 0 || {
            let [left, right] = child_values();
            let is_inside = |value| self.range[0] <= value && value <= self.range[1];
            (right - left) * f64::from(sign) >= 0.0 && is_inside(left) && is_inside(right)
        }
    }
}

#[derive(Default)]
pub struct SplitEvaluator<'a> {
    pub scorer: Scorer,
    pub left_sums: LeftSums,
    pub best_splits: BestSplits,
    pub constraint: MonotonicConstraint<'a>,
    pub tuning: Tuning,
    scores: Aligned<[f64; 8]>,
}

impl SplitEvaluator<'_> {
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, ..Self::default() }
    }

    /// `name` gives the side and cut of the candidate at a position.
    #[inline(always)]
    pub fn score<S: Simd>(&mut self, simd: S, name: impl Fn(usize) -> (FeatureSide, u32)) {
        let Self { scorer, left_sums, best_splits, constraint, scores, .. } = self;
        let gains = scores.first(left_sums.n_blocks());
        let largest = scorer.gains(simd, left_sums, gains);
        if largest < best_splits.floor() {
            return;
        }
        if constraint.signs.is_empty() {
            best_splits.raise(largest);
        }
        for_each_reaching(
            simd,
            gains,
            best_splits.floor(),
            #[inline(always)]
            |at, gain| {
                let (side, cut) = name(at);
                if gain >= best_splits.floor()
                    && constraint.allows(side.feature, || scorer.child_values(left_sums, at))
                {
                    let left_is_heavier = 2.0 * scorer.left_weight(left_sums, at) > scorer.weight;
                    best_splits.offer(Candidate { side, cut, gain, left_is_heavier });
                }
            },
        );
    }

    /// Visits, in order, the first `len` gaps between candidates that may hold a winner.
    #[inline(always)]
    pub fn for_each_open_gap<S: Simd>(
        &mut self,
        simd: S,
        len: usize,
        mut visit: impl FnMut(&LeftSums, usize, f64),
    ) {
        let bounds = self.scores.first(len.div_ceil(8));
        self.scorer.bounds(simd, &self.left_sums, bounds);
        bounds.as_flattened_mut()[len..].fill(f64::NEG_INFINITY);
        for_each_reaching(
            simd,
            bounds,
            self.best_splits.floor(),
            #[inline(always)]
            |at, bound| visit(&self.left_sums, at, bound),
        );
    }
}

#[inline(always)]
fn for_each_reaching<S: Simd>(
    simd: S,
    scores: &[[f64; 8]],
    floor: f64,
    mut visit: impl FnMut(usize, f64),
) {
    for (word, blocks) in scores.chunks(8).enumerate() {
        let mut reaching = 0;
        for (block, scores) in blocks.iter().enumerate() {
            reaching |=
                f64x8::load_array_ref(simd, scores).simd_ge(floor).to_bitmask() << (8 * block);
        }
        while reaching != 0 {
            let at = reaching.trailing_zeros() as usize;
            visit(word * 64 + at, blocks.as_flattened()[at]);
            reaching &= reaching - 1;
        }
    }
}
