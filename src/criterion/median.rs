//! Weighted medians, and the absolute error of every prefix of an ordering.

use crate::runtime::buffers::scratch;

/// Rounding in the sums must not pass over a value that reaches its share of the weight exactly.
pub const SLACK: f64 = 1e-13;

/// The lowest value at which `share` of the weight is reached. Sorts the (value, weight) pairs
/// only as far as it must, and leaves those below the result first.
pub fn quantile(pairs: &mut [(f64, f64)], share: f64) -> f64 {
    let at = quantile_position(pairs, share * total(pairs));
    pairs[at].0
}

fn total(pairs: &[(f64, f64)]) -> f64 {
    pairs.iter().map(|pair| pair.1).sum()
}

fn quantile_position(pairs: &mut [(f64, f64)], wanted: f64) -> usize {
    let mut missing = wanted * (1.0 - SLACK);
    let (mut start, mut end) = (0, pairs.len());
    while end - start > 1 {
        let half = (end - start) / 2;
        pairs[start..end].select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let below = total(&pairs[start..start + half]);
        if below >= missing && below > 0.0 {
            end = start + half;
        } else {
            (start, missing) = (start + half, missing - below);
        }
    }
    start
}

/// As `quantile`, but halfway to the next value where `share` of the weight is reached exactly.
pub fn central_quantile(pairs: &mut [(f64, f64)], share: f64) -> f64 {
    let wanted = share * total(pairs);
    let at = quantile_position(pairs, wanted);
    let (lower, upper) = pairs.split_at(at + 1);
    match upper.iter().map(|pair| pair.0).reduce(f64::min) {
        Some(next) if total(lower) <= wanted * (1.0 + SLACK) => (lower[at].0 + next) / 2.0,
        _ => lower[at].0,
    }
}

/// The weighted median.
pub fn of(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    central_quantile(&mut pairs.collect::<Vec<_>>(), 0.5)
}

/// One output's rows in order of value. Rows are taken out one by one while a pointer follows
/// the median, which takes a step or two for each.
#[derive(Default)]
pub struct Deviations {
    /// Each row's place in `sorted`, which has a blank at each end.
    places: Vec<u32>,
    /// (value, weight); the weights are whole numbers, so their sums are exact.
    sorted: Vec<(f64, f64)>,
    links: Vec<[u32; 2]>,
}

impl Deviations {
    pub fn sort(&mut self, values: &[f64], weights: &[f64]) {
        let mut order: Vec<u32> = (0..values.len() as u32).collect();
        order.sort_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
        let places = scratch(&mut self.places, values.len());
        self.sorted.clear();
        self.sorted.push((0.0, 0.0));
        for row in order {
            places[row as usize] = self.sorted.len() as u32;
            self.sorted.push((values[row as usize], weights[row as usize]));
        }
        self.sorted.push((0.0, 0.0));
    }

    /// Takes out the given rows in turn, and reports the absolute error and median of the rest.
    /// At least one row must stay.
    pub fn remove(&mut self, rows: impl Iterator<Item = usize>, mut report: impl FnMut(f64, f64)) {
        let sorted = &self.sorted[..];
        let links = scratch(&mut self.links, sorted.len());
        links.iter_mut().zip(0u32..).for_each(|(link, at)| *link = [at.wrapping_sub(1), at + 1]);
        // The weight and sum from the median upwards, less those below it.
        let (mut weight, mut sum) = (total(sorted), sorted.iter().map(|(y, w)| y * w).sum::<f64>());
        let mut median = 1;
        for row in rows {
            let place = self.places[row] as usize;
            let ((value, own), [previous, next]) = (sorted[place], links[place]);
            let signed = if place < median { -own } else { own };
            (weight, sum) = (weight - signed, sum - signed * value);
            (links[previous as usize][1], links[next as usize][0]) = (next, previous);
            median = if place == median { next as usize } else { median };
            while weight <= 0.0 {
                median = links[median][0] as usize;
                let (value, own) = sorted[median];
                (weight, sum) = (weight + 2.0 * own, sum + 2.0 * own * value);
            }
            while weight > 2.0 * sorted[median].1 {
                let (value, own) = sorted[median];
                (weight, sum) = (weight - 2.0 * own, sum - 2.0 * own * value);
                median = links[median][1] as usize;
            }
            report(sum - weight * sorted[median].0, sorted[median].0);
        }
    }
}
