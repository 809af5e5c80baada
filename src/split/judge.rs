//! Scores a board and passes its best allowed candidates on to the contenders.

use super::contenders::{Candidate, Contenders, Side};
use crate::criterion::{Board, Scorer};
use crate::runtime::buffers::Aligned;
use fearless_simd::{f64x8, prelude::*};

/// The directions that features must keep, and the range that the node's ancestors leave it.
#[derive(Clone, Copy, Default)]
pub struct Monotony<'a> {
    pub signs: &'a [i8],
    pub range: [f64; 2],
}

impl Monotony<'_> {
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
pub struct Judge<'a> {
    pub scorer: Scorer,
    pub board: Board,
    pub contenders: Contenders,
    pub monotony: Monotony<'a>,
    scores: Aligned<[f64; 8]>,
}

impl Judge<'_> {
    /// `name` gives the side and cut of the candidate at a position.
    #[inline(always)]
    pub fn score<S: Simd>(&mut self, simd: S, name: impl Fn(usize) -> (Side, u32)) {
        let Self { scorer, board, contenders, monotony, scores } = self;
        let gains = scores.first(board.n_blocks());
        let largest = scorer.gains(simd, board, gains);
        if largest < contenders.floor() {
            return;
        }
        if monotony.signs.is_empty() {
            contenders.raise(largest);
        }
        for_each_reaching(
            simd,
            gains,
            contenders.floor(),
            #[inline(always)]
            |at, gain| {
                let (side, cut) = name(at);
                if gain >= contenders.floor()
                    && monotony.allows(side.feature, || scorer.child_values(board, at))
                {
                    let left_is_heavier = 2.0 * scorer.left_weight(board, at) > scorer.weight;
                    contenders.offer(Candidate { side, cut, gain, left_is_heavier });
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
        mut visit: impl FnMut(&Board, usize, f64),
    ) {
        let bounds = self.scores.first(len.div_ceil(8));
        self.scorer.bounds(simd, &self.board, bounds);
        bounds.as_flattened_mut()[len..].fill(f64::NEG_INFINITY);
        for_each_reaching(
            simd,
            bounds,
            self.contenders.floor(),
            #[inline(always)]
            |at, bound| visit(&self.board, at, bound),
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
