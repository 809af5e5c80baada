//! The absolute error of every prefix of an ordering.

use crate::runtime::buffers::scratch;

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
        let mut weight = sorted.iter().map(|pair| pair.1).sum::<f64>();
        let mut sum = sorted.iter().map(|(y, w)| y * w).sum::<f64>();
        let mut median = 1;
        for row in rows {
            let place = self.places[row] as usize;
            let ((value, row_weight), [previous, next]) = (sorted[place], links[place]);
            let signed = if place < median { -row_weight } else { row_weight };
            (weight, sum) = (weight - signed, sum - signed * value);
            (links[previous as usize][1], links[next as usize][0]) = (next, previous);
            median = if place == median { next as usize } else { median };
            while weight <= 0.0 {
                median = links[median][0] as usize;
                let (value, row_weight) = sorted[median];
                (weight, sum) = (weight + 2.0 * row_weight, sum + 2.0 * row_weight * value);
            }
            while weight > 2.0 * sorted[median].1 {
                let (value, row_weight) = sorted[median];
                (weight, sum) = (weight - 2.0 * row_weight, sum - 2.0 * row_weight * value);
                median = links[median][1] as usize;
            }
            report(sum - weight * sorted[median].0, sorted[median].0);
        }
    }
}
