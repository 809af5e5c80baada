//! Weighted medians of members' predictions: the lowest value at which half the weight is reached.

use crate::runtime::parallel;
use crate::runtime::quantile::{SLACK, lower_quantile};

const HALF: f64 = 0.5 * (1.0 - SLACK);

/// For `values` as `[member][row]`. It compares all pairs, for many rows at a time and without a
/// branch, which beats sorting up to several hundred members.
pub fn across(values: &[f64], weights: &[f64], medians: &mut [f64]) {
    const ROWS: usize = 32;
    let n_rows = medians.len();
    let half = HALF * weights.iter().sum::<f64>();
    if weights.len() > 256 || n_rows < ROWS {
        let mut pairs = Vec::new();
        for (row, median) in medians.iter_mut().enumerate() {
            pairs.clear();
            pairs
                .extend(values[row..].iter().step_by(n_rows).copied().zip(weights.iter().copied()));
            *median = lower_quantile(&mut pairs, 0.5);
        }
        return;
    }
    let mut tile = vec![[0.0; ROWS]; weights.len()];
    for (start, medians) in (0..).step_by(ROWS).zip(medians.chunks_mut(ROWS)) {
        for (tile_row, values) in tile.iter_mut().zip(values.chunks(n_rows)) {
            tile_row[..medians.len()].copy_from_slice(&values[start..][..medians.len()]);
        }
        let mut lowest = [f64::INFINITY; ROWS];
        vectorized!(|_| for candidate in &tile {
            let mut reached = [0.0; ROWS];
            for (other, &weight) in tile.iter().zip(weights) {
                (0..ROWS).for_each(|row| {
                    reached[row] += if other[row] <= candidate[row] { weight } else { 0.0 }
                });
            }
            for row in 0..ROWS {
                lowest[row] = if (reached[row] >= half) & (candidate[row] < lowest[row]) {
                    candidate[row]
                } else {
                    lowest[row]
                };
            }
        });
        medians.copy_from_slice(&lowest[..medians.len()]);
    }
}

/// Each row's median over a growing list of members.
pub struct RunningMedian {
    rows: Vec<Halves>,
    weight: f64,
}

/// A row's (value, weight) pairs: those up to the median with the largest on top, and the rest
/// with the smallest on top.
#[derive(Clone, Default)]
struct Halves {
    lower: std::collections::BinaryHeap<(i64, u64)>,
    upper: std::collections::BinaryHeap<(i64, u64)>,
    lower_weight: f64,
}

impl RunningMedian {
    pub fn new(n_rows: usize) -> Self {
        Self { rows: vec![Halves::default(); n_rows], weight: 0.0 }
    }

    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn add(&mut self, values: &[f64], weight: f64) -> Vec<f64> {
        // Its own inverse: between a float's bits and a whole number of the same order.
        let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        self.weight += weight;
        let half = HALF * self.weight;
        parallel::map(self.rows.iter_mut().zip(values), |(row, value)| {
            let key = flip(value.to_bits() as i64);
            if row.lower.peek().is_some_and(|top| key < top.0) {
                row.lower.push((key, weight.to_bits()));
                row.lower_weight += weight;
            } else {
                row.upper.push((!key, weight.to_bits()));
            }
            while let Some(&(key, moved)) =
                row.lower.peek().filter(|top| row.lower_weight - f64::from_bits(top.1) >= half)
            {
                row.lower.pop();
                row.upper.push((!key, moved));
                row.lower_weight -= f64::from_bits(moved);
            }
            while let Some((key, moved)) =
                (row.lower_weight < half || row.lower.is_empty()).then(|| row.upper.pop()).flatten()
            {
                row.lower.push((!key, moved));
                row.lower_weight += f64::from_bits(moved);
            }
            row.lower.peek().map_or(f64::NAN, |top| f64::from_bits(flip(top.0) as u64))
        })
    }
}
