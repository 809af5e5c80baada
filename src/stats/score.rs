//! The gain of each candidate on a board, and a bound on the gains between neighbouring ones.
//!
//! Gini is squared error on class indicators, and entropy is Poisson deviance on them, so there
//! are two formulas. With left and right weights L and R, W = L + R, and a plane's left sum S,
//! total T and mean m = T / W, each plane adds
//! - quadratic: W (S − m L)² / (L R);
//! - logarithmic: S ln(S / (m L)), and the same for the right.

use super::quantized::POISSON_MASS_UNIT;
use super::{LeftSums, Quantization};
use crate::criterion::Criterion;
use crate::runtime::math::{self, ln_lanes};
use fearless_simd::{f64x8, prelude::*};

/// Gains closer than this share of the node's impurity tie, so that rounding picks no split.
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
    /// Per plane.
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
            [_, _, _, mass] if self.quantization.lanes == 4 => {
                *mass as f64 * *mass as f64 / self.weight
            }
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
        usize::from(self.quantization.lanes == 4)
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

    /// The candidate's left and right mean, or share of the second of two classes.
    pub fn child_values(&self, left_sums: &LeftSums, candidate: usize) -> [f64; 2] {
        let (Quantization { lanes, centre, .. }, segment) =
            (self.quantization, self.totals.len() - 1);
        let unit = if lanes == 4 {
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
        let (lanes, value_lane) = (self.quantization.lanes, self.value_lane());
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
            if self.quantization.criterion == Criterion::Poisson {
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
        matches!(self.quantization.criterion, Criterion::Entropy | Criterion::Poisson)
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

    /// For a board of growing left sides: the most that a split strictly between each candidate
    /// and the next can gain.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, left_sums: &LeftSums, bounds: &mut [[f64; 8]]) {
        let mut surprises = Vec::new();
        if self.quantization.criterion == Criterion::Entropy && !self.has_two_classes() {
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
                // The gain is convex in the class weights, so it peaks at a corner of their box.
                let second = self.quantization.lanes;
                let (one, other) = ([before(0), after(second)], [after(0), before(second)]);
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

    /// No split beats the one that gives each of the bin's rows a leaf of its own.
    #[inline(always)]
    fn logarithmic_bound<S: Simd>(
        &self,
        [low, high]: [f64x8<S>; 2],
        before: impl Fn(usize) -> f64x8<S>,
        after: impl Fn(usize) -> f64x8<S>,
        surprises: &[f64],
    ) -> f64x8<S> {
        let (lanes, value_lane) = (self.quantization.lanes, self.value_lane());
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

    /// Inside a bin, S − m L moves from its value at the left edge by at most the bin's rising
    /// or falling mass, and L R is least at an edge. Where L R reaches 0, |S − m L| is also at
    /// most the frame's reach times the lighter side.
    #[inline(always)]
    fn quadratic_bound<S: Simd>(
        &self,
        [low, high]: [f64x8<S>; 2],
        before: impl Fn(usize) -> f64x8<S>,
        after: impl Fn(usize) -> f64x8<S>,
        per_weight: f64,
    ) -> f64x8<S> {
        let (lanes, value_lane) = (self.quantization.lanes, self.value_lane());
        let mut squares = f64x8::splat(low.simd, 0.0);
        let mut sum = squares;
        for (segment, &total) in self.totals.iter().enumerate() {
            let (mean, channel) = (total * per_weight, segment * lanes + value_lane);
            let (start, added) = (before(channel) - low * mean, after(channel) - before(channel));
            let rise = if lanes == 4 {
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
