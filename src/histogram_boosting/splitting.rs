//! Searches a node's cumulative histograms for the split with the most gain.
//!
//! With gradient sum G and hessian sum H, a leaf of value v has the *score* −(2 G v + (H + l2) v² +
//! 2 l1 |v|), twice its fall in loss. That is at most G² / (H + l2), which needs no division to
//! compare, so constraints and penalties are worked out only for the few cuts that pass that test.

use super::HistogramSettings;
use super::binned::{Layout, Tile};
use super::categories::SortedCategories;
use super::histogram::{Block, Sums, TileHistograms};
use super::partition::{BinSet, BinSplit};
use crate::runtime::math::whole_to_float;
use fearless_simd::{f64x8, i64x8, prelude::*};

/// A tree's limits, in its rounded units.
#[derive(Clone, Copy)]
pub struct Limits {
    pub l1: f64,
    pub l2: f64,
    pub least_hessian: f64,
    pub least_rows: i64,
    pub count_bits: u32,
    /// The hessian of an average row at full curvature.
    pub row_hessian: f64,
}

impl Limits {
    /// The best value within the `bounds`, and its score.
    #[inline(always)]
    fn solve<S: Simd>(
        &self,
        gradient: f64x8<S>,
        hessian: f64x8<S>,
        bounds: [f64; 2],
    ) -> [f64x8<S>; 2] {
        let hessian = (hessian + self.l2).max(1.0);
        let pull = gradient.max(-self.l1).min(self.l1) - gradient;
        let value = (pull / hessian).max(bounds[0]).min(bounds[1]);
        [value, -(value * (gradient * 2.0 + hessian * value) + value.abs() * (2.0 * self.l1))]
    }
}

#[derive(Clone, Copy)]
pub struct SplitInfo {
    pub split: BinSplit,
    /// The children's scores, and their rise over the node's.
    pub score: f64,
    pub gain: f64,
    pub left: Sums,
    /// The children's values, in the tree's rounded units.
    pub values: [f64; 2],
}

/// What the search needs to know of a node.
pub struct NodeInfo {
    pub sums: Sums,
    /// The values that monotonic constraints leave to it.
    pub bounds: [f64; 2],
    /// The features that interaction constraints allow, and those drawn among them; `None` for all.
    pub allowed: Option<Vec<u32>>,
    pub drawn: Option<Vec<bool>>,
}

impl NodeInfo {
    #[inline(always)]
    pub fn allows(&self, feature: u32) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.binary_search(&feature).is_ok())
    }
}

/// A feature's best cut so far.
#[derive(Clone, Copy)]
struct Cut {
    position: usize,
    left: Sums,
    values: [f64; 2],
}

pub struct NodeSearch<'a> {
    layout: &'a Layout,
    settings: &'a HistogramSettings,
    limits: Limits,
    node: &'a NodeInfo,
    node_score: f64,
    /// The children's scores that a split must reach; those of `best`, once there is one.
    score: f64,
    pub best: Option<SplitInfo>,
}

impl<'a> NodeSearch<'a> {
    pub fn new(
        layout: &'a Layout,
        settings: &'a HistogramSettings,
        limits: Limits,
        node: &'a NodeInfo,
    ) -> Self {
        let Sums { gradient, hessian, count } = node.sums;
        let [value, node_score] = vectorized!(|simd| {
            let sums = [f64x8::splat(simd, gradient as f64), f64x8::splat(simd, hessian as f64)];
            limits.solve(sums[0], sums[1], node.bounds).map(|lanes| lanes[0])
        });
        // Random rounding alone would give a node of equal gradients less gain than this.
        let noise = 8.0 * (1.0 + value * value) * count as f64 / (hessian as f64).max(1.0);
        let score = node_score + noise + 1e-14 * node_score.abs();
        Self { layout, settings, limits, node, node_score, score, best: None }
    }

    /// Searches the active features, and retires those that no descendant can split either.
    pub fn search(
        &mut self,
        tile: &Tile,
        histograms: &mut TileHistograms,
        order: &mut SortedCategories,
    ) {
        vectorized!(|simd| self.search_tile(simd, tile, histograms, order))
    }

    #[inline(always)]
    fn search_tile<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        histograms: &mut TileHistograms,
        order: &mut SortedCategories,
    ) {
        let mut n_kept = 0;
        for at in 0..histograms.active.len() {
            let member = histograms.active[at];
            let (index, blocks) =
                (tile.features.start + usize::from(member), tile.blocks(member.into()));
            let bins = &self.layout.features[index];
            let is_allowed = self.node.allows(bins.feature);
            let is_drawn = self.node.drawn.as_ref().is_none_or(|drawn| drawn[index]);
            let blocks = &histograms.blocks[blocks];
            let is_kept = if !(is_allowed && is_drawn) {
                is_allowed
            } else if bins.is_categorical {
                self.search_categories(simd, index, blocks, order)
            } else {
                self.search_thresholds(simd, index, blocks)
            };
            histograms.active[n_kept] = member;
            n_kept += usize::from(is_kept);
        }
        histograms.active.truncate(n_kept);
    }

    /// Tells whether any cut leaves enough rows on both sides.
    #[inline(always)]
    fn search_thresholds<S: Simd>(&mut self, simd: S, index: usize, blocks: &[Block]) -> bool {
        let missing = blocks[0].sums(0, self.limits.count_bits);
        let mut is_splittable = false;
        for missing_left in [false, true].into_iter().take(1 + usize::from(missing.count > 0)) {
            // The missing values alone go to the right only.
            let (skipped, least_left) =
                if missing_left { (Sums::default(), missing.count + 1) } else { (missing, 0) };
            let (cut, has_cuts) = self.scan(simd, index, blocks, skipped, least_left);
            is_splittable |= has_cuts;
            if let Some(cut) = cut {
                let missing_left =
                    if missing.count > 0 { missing_left } else { self.is_larger(cut.left) };
                self.accept(index, BinSet::up_to(cut.position).with(0, missing_left), cut);
            }
        }
        is_splittable
    }

    #[inline(always)]
    fn search_categories<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        blocks: &[Block],
        order: &mut SortedCategories,
    ) -> bool {
        let n_bins = self.layout.features[index].n_bins();
        let Limits { count_bits, row_hessian, .. } = self.limits;
        if !order.start(blocks, n_bins, count_bits, row_hessian, self.score) {
            return self.node.sums.count - order.most_rows >= self.limits.least_rows;
        }
        for is_reversed in [false, true].into_iter().take(1 + usize::from(order.has_rare)) {
            if is_reversed {
                order.reverse();
            }
            order.cumulate(count_bits);
            if let (Some(cut), _) = self.scan(simd, index, order.blocks(), Sums::default(), 0) {
                let left = order.left_set(cut.position, self.is_larger(cut.left));
                self.accept(index, left, cut);
            }
        }
        true
    }

    fn is_larger(&self, left: Sums) -> bool {
        2 * left.count > self.node.sums.count
    }

    fn accept(&mut self, feature: usize, left: BinSet, cut: Cut) {
        let gain = self.score - self.node_score;
        self.best = Some(SplitInfo {
            split: BinSplit { feature, left },
            score: self.score,
            gain,
            left: cut.left,
            values: cut.values,
        });
    }

    /// The first best cut, if it beats `best`, with the `skipped` sums on the right; and whether
    /// any cut has enough rows.
    #[inline(always)]
    fn scan<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        blocks: &[Block],
        skipped: Sums,
        least_left: i64,
    ) -> (Option<Cut>, bool) {
        let Limits { l2, least_rows, count_bits, least_hessian, .. } = self.limits;
        let total = self.node.sums;
        let feature = self.layout.features[index].feature;
        let sign = f64::from(self.settings.sign(feature));
        let least_count = skipped.count + least_rows.max(least_left);
        let most_count = skipped.count + total.count - least_rows;
        let (mut best, mut has_cuts) = (None, false);
        let mut bar = self.score * (1.0 - 1e-12);
        for (number, block) in blocks.iter().enumerate() {
            let others = i64x8::load_array_ref(simd, &block.hessians_and_counts);
            let counts = others & ((1 << count_bits) - 1);
            let has_rows = counts.simd_ge(least_count) & counts.simd_le(most_count);
            has_cuts |= has_rows.any_true();
            let left_gradient =
                whole_to_float(i64x8::load_array_ref(simd, &block.gradients) - skipped.gradient);
            let left_hessian = whole_to_float((others >> count_bits) - skipped.hessian);
            let right_gradient = -left_gradient + total.gradient as f64;
            let right_hessian = -left_hessian + total.hessian as f64;
            let (left, right) = (left_hessian + l2, right_hessian + l2);
            let numerator =
                left_gradient * left_gradient * right + right_gradient * right_gradient * left;
            if !(has_rows & numerator.simd_ge(left * right * bar)).any_true() {
                continue;
            }
            let [left_value, left_score] =
                self.limits.solve(left_gradient, left_hessian, self.node.bounds);
            let [right_value, right_score] =
                self.limits.solve(right_gradient, right_hessian, self.node.bounds);
            let is_allowed = has_rows
                & left_hessian.min(right_hessian).simd_ge(least_hessian)
                & ((right_value - left_value) * sign).simd_ge(0.0);
            let scores = is_allowed.select(left_score + right_score, f64x8::splat(simd, f64::MIN));
            let score = scores.reduce_max();
            let wins_ties = always_inline!(
                |best: SplitInfo| feature < self.layout.features[best.split.feature].feature
            );
            if score > self.score
                || (score == self.score && best.is_none() && self.best.is_some_and(wins_ties))
            {
                let lane = scores.simd_eq(score).to_bitmask().trailing_zeros() as usize;
                let left = block.sums(lane, count_bits) - skipped;
                best = Some(Cut {
                    position: 8 * number + lane,
                    left,
                    values: [left_value[lane], right_value[lane]],
                });
                self.score = score;
                bar = score * (1.0 - 1e-12);
            }
        }
        (best, has_cuts)
    }
}
