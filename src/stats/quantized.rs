//! A node's rows as whole numbers. Their sums are exact, so they depend on no order, thread or
//! CPU, and one histogram can be subtracted from another.
//!
//! The lanes are `[weight]` or `[weight, 1]` for classes, and `[weight, weighted deviation, 1,
//! mass]` for values. The mass bounds what the row can do to the gain inside a bin.

use super::{NodeRows, NodeStats, Task};
use crate::criterion::Criterion;

use crate::runtime::{
    buffers::Aligned,
    math::{exponent, power_of_two, round},
    parallel,
};
use std::ops::Range;

/// Poisson's mass is this much coarser than its sums, since a logarithm can reach about 700.
pub(super) const POISSON_MASS_UNIT: f64 = 1024.0;

/// How true quantities map to whole numbers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Quantization {
    pub criterion: Criterion,
    pub lanes: usize,
    pub(super) weight_scale: f64,
    pub(super) value_scale: f64,
    /// The first output's value that the sums are measured from.
    pub(super) centre: f64,
    /// No row's sum is larger than this times its weight.
    pub(super) reach: f64,
    pub(super) first_segments: usize,
    pub(super) n_outputs: usize,
}

impl Quantization {
    /// The decrease in weight times impurity that a gain of 1 stands for.
    #[inline]
    pub fn gain_unit(&self) -> f64 {
        let unit = match self.criterion {
            Criterion::Entropy => std::f64::consts::LOG2_E / self.weight_scale,
            Criterion::Poisson => 1.0 / self.value_scale,
            Criterion::SquaredError => self.weight_scale / self.value_scale / self.value_scale,
            Criterion::Gini | Criterion::AbsoluteError => 1.0 / self.weight_scale,
        };
        unit / self.n_outputs as f64
    }

    /// A weight times an impurity, as a gain.
    #[inline]
    pub fn as_gain(&self, total_impurity: f64) -> f64 {
        Some(total_impurity / self.gain_unit()).filter(|gain| gain.is_finite()).unwrap_or(0.0)
    }

    pub fn weight_scale(&self) -> f64 {
        self.weight_scale
    }
}

#[derive(Default)]
pub struct QuantizedStats {
    pub quantization: Quantization,
    cells: Aligned<i64>,
    len: usize,
    /// Per channel.
    pub totals: Vec<i64>,
}

impl QuantizedStats {
    /// `counted` adds the lane that a least number of rows per leaf needs.
    #[inline]
    pub fn lanes(criterion: Criterion, counted: bool) -> usize {
        if criterion.classifies() { 1 + usize::from(counted) } else { 4 }
    }

    pub fn fill(
        &mut self,
        criterion: Criterion,
        task: &Task,
        stats: &NodeStats,
        NodeRows { rows, weights, .. }: NodeRows,
        counted: bool,
    ) {
        let n_entries = rows.len() * stats.n_outputs;
        let lanes = Self::lanes(criterion, counted);
        let (weight_scale, value_scale) = (scale_for(stats.weight), scale_for(stats.spread));
        self.quantization = Quantization {
            criterion,
            lanes,
            weight_scale,
            value_scale,
            centre: match criterion {
                Criterion::SquaredError | Criterion::AbsoluteError => stats.values[0],
                Criterion::Gini | Criterion::Entropy | Criterion::Poisson => 0.0,
            },
            reach: if criterion.classifies() {
                1.0
            } else {
                2.0 * stats.reach * value_scale / weight_scale + 1.0
            },
            first_segments: stats.first_segments,
            n_outputs: stats.n_outputs,
        };
        self.len = n_entries * lanes;
        let weights = stats.entry_weights(weights);
        let ends = &stats.ends[..];
        let deviations = stats.deviations.get(..n_entries).unwrap_or(weights);
        let whole = move |weight: f64| round(weight * weight_scale).max(1);
        match criterion {
            Criterion::Poisson => {
                let y = task.labels.values();
                self.write(ends, [weights, deviations], move |at, weight, deviation| {
                    let value =
                        y[rows[at % rows.len()] as usize * stats.n_outputs + at / rows.len()];
                    let sum = round(weight * value * value_scale).max(i64::from(value > 0.0));
                    let mass = weight * deviation * value_scale / POISSON_MASS_UNIT;
                    [whole(weight), sum, 1, round(mass) + 2]
                })
            }
            Criterion::SquaredError | Criterion::AbsoluteError => {
                self.write(ends, [weights, deviations], move |_, weight, deviation| {
                    let sum = round(weight * deviation * value_scale);
                    [whole(weight), sum, 1, sum.abs()]
                })
            }
            Criterion::Gini | Criterion::Entropy if counted => {
                self.write(ends, [weights; 2], move |_, weight, _| [whole(weight), 1])
            }
            Criterion::Gini | Criterion::Entropy => {
                self.write(ends, [weights; 2], move |_, weight, _| [whole(weight)])
            }
        }
    }

    /// `cell_of` takes an entry's position, weight and deviation.
    #[inline(always)]
    fn write<const L: usize>(
        &mut self,
        ends: &[u32],
        [weights, deviations]: [&[f64]; 2],
        cell_of: impl Fn(usize, f64, f64) -> [i64; L] + Sync + Send + Copy,
    ) {
        let add = |a: [i64; L], b: [i64; L]| std::array::from_fn(|lane| a[lane] + b[lane]);
        let write = always_inline!(move |first: usize, cells: &mut [[i64; L]]| {
            let (weights, deviations) =
                (&weights[first..][..cells.len()], &deviations[first..][..cells.len()]);
            (0..cells.len()).fold([0; L], |total, at| {
                cells[at] = cell_of(first + at, weights[at], deviations[at]);
                add(total, cells[at])
            })
        });
        let cells = self.cells.first(self.len).as_chunks_mut::<L>().0;
        self.totals.clear();
        for span in spans(ends) {
            let first = span.start;
            let cells = &mut cells[span];
            self.totals.extend(if cells.len() < 24 {
                write(first, cells)
            } else {
                parallel::fold_row_blocks(cells, add, |places, cells| {
                    vectorized!(|_| write(first + places.start, cells))
                })
            });
        }
    }

    #[inline]
    pub fn cells(&self) -> &[i64] {
        &self.cells[..self.len]
    }
}

/// Each segment's entries.
#[inline(always)]
pub fn spans(ends: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    ends.iter().map(move |&end| std::mem::replace(&mut start, end as usize)..end as usize)
}

/// The power of two that brings `total` between 2⁴⁸ and 2⁵⁰, if there is one. It moves in steps of
/// four, so that it seldom changes from one boosting round to the next.
#[inline]
pub(super) fn scale_for(total: f64) -> f64 {
    power_of_two(49 - (exponent(total) | 1))
}
