//! The gain of each candidate split, and a bound on the gains between neighbouring ones.
//!
//! Gini is squared error on class indicators, and entropy is Poisson deviance on them, so there
//! are two formulas. With left and right weights L and R, W = L + R, and a segment's left sum S,
//! total T and mean m = T / W, each segment adds
//! - quadratic: W (S − m L)² / (L R);
//! - logarithmic: S ln(S / (m L)), and the same for the right.

use super::quantized::POISSON_MASS_UNIT;
use super::{LeftSums, Quantization};
use crate::criterion::GainFormula;
use crate::runtime::math::{self, ln_lanes};
use fearless_simd::{f64x8, prelude::*};

/// Gains closer than this fraction of the node's impurity tie, so that rounding picks no split.
pub const TIE_TOLERANCE: f64 = 1e-10;
const NONE: f64 = f64::NEG_INFINITY;

/// The least that each side of a split must hold.
#[derive(Clone, Copy, Default)]
pub struct LeafLimits {
    pub rows: usize,
    pub weight: f64,
}

#[derive(Default)]
pub struct Scorer {
    pub quantization: Quantization,
    /// Per segment.
    totals: Vec<f64>,
    pub weight: f64,
    n_rows: f64,
    least_rows: f64,
    least_weight: f64,
}

impl Scorer {
    #[inline]
    pub fn start(
        &mut self,
        quantization: Quantization,
        totals: &[i64],
        n_rows: usize,
        limits: LeafLimits,
    ) {
        self.quantization = quantization;
        let segments = totals.chunks_exact(quantization.lanes);
        let value_lane = self.value_lane();
        self.totals.clear();
        self.totals.extend(segments.clone().map(|segment| segment[value_lane] as f64));
        self.weight =
            segments.take(quantization.first_segments).map(|segment| segment[0]).sum::<i64>()
                as f64;
        (self.n_rows, self.least_rows) = (n_rows as f64, limits.rows as f64);
        self.least_weight = (limits.weight * quantization.weight_scale * (1.0 - 1e-12)).max(1.0);
    }

    /// A gain of the size of the node's impurity, as far as its totals tell.
    pub fn scatter(&self, totals: &[i64]) -> f64 {
        match totals {
            [_, _, _, mass] if !self.classifies() => *mass as f64 * *mass as f64 / self.weight,
            _ => self.totals.iter().map(|total| total * (1.0 - total / self.weight)).sum(),
        }
    }

    #[inline(always)]
    pub fn n_segments(&self) -> usize {
        self.totals.len()
    }

    #[inline(always)]
    pub fn n_channels(&self) -> usize {
        self.totals.len() * self.quantization.lanes
    }

    #[inline(always)]
    pub fn value_lane(&self) -> usize {
        usize::from(!self.classifies())
    }

    #[inline(always)]
    fn classifies(&self) -> bool {
        self.quantization.criterion.classifies()
    }

    /// How many of the lanes a gain needs.
    #[inline(always)]
    pub fn scored_lanes(&self) -> usize {
        1 + self.value_lane() + usize::from(self.least_rows > 1.0)
    }

    #[inline(always)]
    pub fn has_two_classes(&self) -> bool {
        self.totals.len() == 2 && self.quantization.first_segments == 2
    }

    /// A lane's sum over the rows.
    #[inline(always)]
    fn across<T: std::ops::Add<Output = T>>(&self, lane: usize, channel: impl Fn(usize) -> T) -> T {
        let mut sum = channel(lane);
        for segment in 1..self.quantization.first_segments {
            sum = sum + channel(segment * self.quantization.lanes + lane);
        }
        sum
    }

    #[inline]
    pub fn left_weight(&self, left_sums: &LeftSums, candidate: usize) -> f64 {
        self.across(0, |channel| left_sums.get(channel, candidate))
    }

    /// The candidate's left and right mean, or proportion of the second of two classes.
    pub fn child_values(&self, left_sums: &LeftSums, candidate: usize) -> [f64; 2] {
        let Quantization { lanes, centre, .. } = self.quantization;
        let segment = self.totals.len() - 1;
        let unit = if !self.classifies() {
            self.quantization.weight_scale / self.quantization.value_scale
        } else {
            1.0
        };
        let left = self.left_weight(left_sums, candidate);
        let sum = left_sums.get(segment * lanes + self.value_lane(), candidate);
        [sum / left, (self.totals[segment] - sum) / (self.weight - left)]
            .map(|mean| centre + mean * unit)
    }

    /// Writes each candidate's gain, or −∞ if it is not allowed, and returns the largest.
    #[inline(always)]
    pub fn gains<S: Simd>(&self, simd: S, left_sums: &LeftSums, gains: &mut [[f64; 8]]) -> f64 {
        let none = f64x8::splat(simd, NONE);
        let lanes = self.quantization.lanes;
        let value_lane = self.value_lane();
        let mut largest = none;
        for (block, out) in gains.iter_mut().enumerate() {
            let left = self.across(
                0,
                #[inline(always)]
                |channel| left_sums.block(simd, channel, block),
            );
            let right = -left + self.weight;
            let mut allowed = left.min(right).simd_ge(self.least_weight);
            if self.least_rows > 1.0 {
                let rows = self.across(
                    value_lane + 1,
                    #[inline(always)]
                    |channel| left_sums.block(simd, channel, block),
                );
                allowed &= rows.min(-rows + self.n_rows).simd_ge(self.least_rows);
            }
            if self.quantization.criterion.description().predicts_rates {
                // A side whose values are all zero would predict a rate of zero.
                for (segment, &total) in
                    self.totals.iter().enumerate().filter(|(_, total)| **total > 0.0)
                {
                    let sum = left_sums.block(simd, segment * lanes + 1, block);
                    allowed &= sum.simd_gt(0.0) & sum.simd_lt(total);
                }
            }
            let gain = self.gain(
                left,
                #[inline(always)]
                |segment| left_sums.block(simd, segment * lanes + value_lane, block),
            );
            let gain = allowed.select(gain, none);
            largest = largest.max(gain);
            gain.store_array(out);
        }
        largest.reduce_max()
    }

    #[inline(always)]
    fn gain<S: Simd>(&self, left: f64x8<S>, sum: impl Fn(usize) -> f64x8<S>) -> f64x8<S> {
        let right = -left + self.weight;
        if self.is_logarithmic() {
            return self.side_gain(left, &sum)
                + self.side_gain(
                    right,
                    #[inline(always)]
                    |segment| -sum(segment) + self.totals[segment],
                );
        }
        // W (S − m L), in a form that does not cancel where one class has nearly all the weight.
        let excess = always_inline!(
            |sum: f64x8<S>, total: f64| sum * (self.weight - total) - (left - sum) * total
        );
        let first = excess(sum(0), self.totals[0]);
        let mut squares = first * first;
        if self.has_two_classes() {
            squares += squares;
        } else {
            for (segment, &total) in self.totals.iter().enumerate().skip(1) {
                let excess = excess(sum(segment), total);
                squares += excess * excess;
            }
        }
        squares / (left * right * self.weight).max(1.0)
    }

    #[inline(always)]
    fn is_logarithmic(&self) -> bool {
        match self.quantization.criterion.description().formula {
            GainFormula::Logarithmic => true,
            GainFormula::Quadratic | GainFormula::NotAdditive => false,
        }
    }

    #[inline(always)]
    fn side_gain<S: Simd>(&self, weight: f64x8<S>, sum: impl Fn(usize) -> f64x8<S>) -> f64x8<S> {
        let mut gain = f64x8::splat(weight.simd, 0.0);
        for (segment, &total) in self.totals.iter().enumerate() {
            let sum = sum(segment);
            gain += sum * ln_lanes(sum * self.weight / (weight * total).max(1.0));
        }
        gain
    }

    /// For growing left sides: the most that a split strictly between each candidate
    /// and the next can gain. The rows between the two are a *bin*, whose order is unknown. The
    /// search skips a bin on this bound, so it is exact only if the bound holds for every order.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, left_sums: &LeftSums, bounds: &mut [[f64; 8]]) {
        let mut surprises = Vec::new();
        if self.is_logarithmic() && self.classifies() && !self.has_two_classes() {
            surprises.extend(self.totals.iter().map(|total| self.weight / total.max(1.0)));
            math::ln_all(&mut surprises);
        }
        let per_weight = 1.0 / self.weight;
        for (block, out) in bounds.iter_mut().enumerate() {
            let (before, after) = (
                #[inline(always)]
                |channel| left_sums.block(simd, channel, block),
                #[inline(always)]
                |channel| left_sums.successors(simd, channel, block),
            );
            let (low, high) = (self.across(0, before), self.across(0, after));
            let bound = if self.has_two_classes() {
                // The gain is convex in the two left weights, so it peaks at a corner of their box.
                // It rises with whichever class is ahead on the left, so that corner has all of the
                // bin's rows of one class and none of the other.
                let second = self.quantization.lanes;
                let one = [before(0), after(second)];
                let other = [after(0), before(second)];
                self.gain(
                    one[0] + one[1],
                    #[inline(always)]
                    |segment| one[segment],
                )
                .max(self.gain(
                    other[0] + other[1],
                    #[inline(always)]
                    |segment| other[segment],
                ))
            } else if self.is_logarithmic() {
                self.logarithmic_bound([low, high], before, after, &surprises)
            } else {
                self.quadratic_bound([low, high], before, after, per_weight)
            };
            let is_open =
                high.simd_gt(low) & high.min(-low + self.weight).simd_ge(self.least_weight);
            is_open.select(bound, f64x8::splat(simd, NONE)).store_array(out);
        }
    }

    /// Dividing a side further never lowers the gain. So no split in the bin beats the partition
    /// into the rows before it, the rows after it, and each of its rows alone. A row alone adds
    /// S ln(S / (m L)): its weight times its class's `surprises` entry ln(W / T), or for values its
    /// mass, which was rounded up.
    #[inline(always)]
    fn logarithmic_bound<S: Simd>(
        &self,
        [low, high]: [f64x8<S>; 2],
        before: impl Fn(usize) -> f64x8<S>,
        after: impl Fn(usize) -> f64x8<S>,
        surprises: &[f64],
    ) -> f64x8<S> {
        let lanes = self.quantization.lanes;
        let value_lane = self.value_lane();
        let mut bound = self.side_gain(
            low,
            #[inline(always)]
            |segment| before(segment * lanes + value_lane),
        ) + self.side_gain(
            -high + self.weight,
            #[inline(always)]
            |segment| -after(segment * lanes + value_lane) + self.totals[segment],
        );
        for segment in 0..self.totals.len() {
            let (lane, unit) =
                surprises.get(segment).map_or((3, POISSON_MASS_UNIT), |&unit| (0, unit));
            bound += (after(segment * lanes + lane) - before(segment * lanes + lane)) * unit;
        }
        bound
    }

    /// The gain is W Σ D² / (L R), with D = S − m L for each segment. Both parts are bounded:
    /// 1. A row of weight w and sum s moves D by s − m w. Let `rise` be at least the sum of the
    ///    bin's upward moves. For a class, that is (1 − m) times its weight in the bin. For values
    ///    it is Σ max(s, 0), or half of the mass plus the sum, and −m Σ w more if m is negative.
    ///    The downward moves make up the rest of the net move, so they come to at most `fall`.
    ///    In any order, |D| ≤ `farthest` = max(start + rise, fall − start).
    /// 2. L R is concave in L, so it is least at an edge of the bin: `narrowest`.
    ///
    /// In the first and last bin L R reaches 0, and a second bound serves. No |s − m w| exceeds
    /// 2 reach w, and the moves of all rows sum to 0, so |D| ≤ 2 reach min(L, R). Hence
    /// D² / (L R) ≤ 2 reach `farthest` / max(L, R), and max(L, R) ≥ `heavier`. The lower one counts.
    #[inline(always)]
    fn quadratic_bound<S: Simd>(
        &self,
        [low, high]: [f64x8<S>; 2],
        before: impl Fn(usize) -> f64x8<S>,
        after: impl Fn(usize) -> f64x8<S>,
        per_weight: f64,
    ) -> f64x8<S> {
        let lanes = self.quantization.lanes;
        let value_lane = self.value_lane();
        let mut squares = f64x8::splat(low.simd, 0.0);
        let mut sum = squares;
        for (segment, &total) in self.totals.iter().enumerate() {
            let mean = total * per_weight;
            let channel = segment * lanes + value_lane;
            let start = before(channel) - low * mean;
            let added = after(channel) - before(channel);
            let rise = if !self.classifies() {
                (after(channel + 2) - before(channel + 2) + added) * 0.5
                    + (high - low) * (-mean).max(0.0)
            } else {
                added * (1.0 - mean)
            };
            let fall = rise - (added - (high - low) * mean);
            let farthest = (start + rise).max(fall - start);
            squares += farthest * farthest;
            sum += farthest;
        }
        let narrowest = (low * (-low + self.weight)).min(high * (-high + self.weight));
        let heavier = low.max(-high + self.weight).max(self.weight * 0.5);
        let linear = sum * (2.0 * self.quantization.reach);
        let is_tighter = (linear * narrowest).simd_le(squares * heavier);
        is_tighter.select(linear, squares) * self.weight / is_tighter.select(heavier, narrowest)
    }
}

#[test]
fn the_worked_histogram_in_the_manual_has_these_gains_and_bounds() {
    let quantization = Quantization { lanes: 1, first_segments: 2, ..Quantization::default() };
    let mut scorer = Scorer::default();
    scorer.start(quantization, &[10, 10], 20, LeafLimits::default());
    let mut left_sums = LeftSums::default();
    left_sums.reset(2, 1);
    *left_sums.block_mut(0, 0) = [0.0, 5.0, 8.0, 9.0, 10.0, 10.0, 10.0, 7.0];
    *left_sums.block_mut(1, 0) = [0.0, 0.0, 2.0, 6.0, 10.0, 10.0, 10.0, 0.0];
    let [mut gains, mut bounds] = [[[0.0; 8]]; 2];
    vectorized!(|simd| {
        scorer.gains(simd, &left_sums, &mut gains);
        scorer.bounds(simd, &left_sums, &mut bounds);
    });
    let [gains, bounds] = [gains, bounds].map(|[list]| list.map(|x| (x * 100.0).round() / 100.0));
    assert_eq!([gains[1], gains[2], gains[3], gains[7]], [3.33, 3.6, 1.2, 5.38]);
    assert_eq!(bounds[..4], [3.33, 6.67, 4.95, 2.5]);
}
