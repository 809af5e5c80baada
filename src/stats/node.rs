//! A node's weight, value and impurity, from its rows' true weights.

use super::{NodeRows, Task};
use crate::criterion::Criterion;
use crate::data::Labels;
use crate::runtime::quantile::central_quantile;
use crate::runtime::{
    buffers::scratch,
    gather,
    math::{self, sum_by},
    parallel,
};

#[derive(Default)]
pub struct NodeStats {
    pub weight: f64,
    /// Per unit of weight, averaged over the outputs.
    pub impurity: f64,
    pub is_pure: bool,
    /// Per segment: its column, its proportion, mean or median, and the end of its entries.
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    pub ends: Vec<u32>,
    /// The segments of the first output, which hold each row once.
    pub first_segments: usize,
    pub n_outputs: usize,
    /// With several outputs, each row has an entry for each.
    repeated_rows: Vec<u32>,
    repeated_weights: Vec<f64>,
    /// Per entry, from its segment's value.
    pub deviations: Vec<f64>,
    /// The largest deviation, and the largest weighted sum of an output's deviations.
    pub(super) reach: f64,
    pub(super) spread: f64,
}

impl NodeStats {
    #[inline]
    pub fn fill(&mut self, criterion: Criterion, task: &Task, node_rows: NodeRows) {
        self.n_outputs = task.widths.len();
        self.columns.clear();
        self.values.clear();
        self.ends.clear();
        (self.impurity, self.reach, self.spread, self.is_pure) = (0.0, 0.0, 0.0, true);
        if self.n_outputs > 1 {
            self.repeat(task, node_rows);
        }
        for output in 0..self.n_outputs {
            match task.labels {
                Labels::Classes(classes) => self.add_classes(criterion, classes, node_rows, output),
                Labels::Values(y) => self.add_values(criterion, y, node_rows, output),
            }
            if output == 0 {
                self.first_segments = self.ends.len();
            }
        }
        if self.n_outputs > 1 {
            self.impurity /= self.n_outputs as f64;
        }
    }

    /// The (column, value) pairs of a leaf that holds these rows.
    #[inline]
    pub fn leaf_values(&self) -> impl Iterator<Item = (u32, f64)> {
        self.columns.iter().copied().zip(self.values.iter().copied())
    }

    /// Each entry's row.
    #[inline]
    pub fn entries<'a>(&'a self, rows: &'a [u32]) -> &'a [u32] {
        if self.n_outputs > 1 { &self.repeated_rows } else { rows }
    }

    /// Each entry's weight.
    #[inline]
    pub fn entry_weights<'a>(&'a self, weights: &'a [f64]) -> &'a [f64] {
        if self.n_outputs > 1 { &self.repeated_weights } else { weights }
    }

    fn repeat(&mut self, task: &Task, NodeRows { rows, .. }: NodeRows) {
        self.repeated_rows.clear();
        for output in 0..self.n_outputs {
            self.repeated_rows.extend(rows);
            if let Labels::Classes(classes) = task.labels {
                let repeated = &mut self.repeated_rows[output * rows.len()..];
                repeated.sort_by_key(|&row| classes[row as usize * self.n_outputs + output]);
            }
        }
        self.repeated_weights.clear();
        self.repeated_weights
            .extend(self.repeated_rows.iter().map(|&row| task.weights[row as usize]));
    }

    #[inline]
    fn add_classes(
        &mut self,
        criterion: Criterion,
        classes: &[u32],
        node_rows: NodeRows,
        output: usize,
    ) {
        let n = node_rows.rows.len();
        let first_segment = self.values.len();
        let n_outputs = self.n_outputs;
        let (rows, weights) = match output {
            0 => (node_rows.rows, node_rows.weights),
            _ => {
                (&self.repeated_rows[output * n..][..n], &self.repeated_weights[output * n..][..n])
            }
        };
        let mut add = |class, weight, end: usize| {
            self.columns.push(class);
            self.values.push(weight);
            self.ends.push((output * n + end) as u32);
        };
        match node_rows.classes.filter(|_| output == 0) {
            Some(classes) => sum_runs(weights, |at| classes[at], &mut add),
            None => {
                sum_runs(weights, |at| classes[rows[at] as usize * n_outputs + output], &mut add)
            }
        }
        let total = self.values[first_segment..].iter().sum::<f64>();
        self.weight = total;
        let proportions = &mut self.values[first_segment..];
        proportions.iter_mut().for_each(|proportion| *proportion /= total);
        // Pairs of classes, since one minus the squares would cancel in a nearly pure node.
        let pairs =
            |(gini, before), &proportion| (gini + 2.0 * proportion * before, before + proportion);
        let gini = proportions.iter().fold((0.0, 0.0), pairs).0;
        self.is_pure &= gini <= f64::EPSILON;
        self.impurity += match criterion {
            Criterion::Gini => gini,
            Criterion::Entropy if gini == 0.0 => 0.0,
            Criterion::Entropy => {
                -proportions.iter().map(|&p| criterion.divergence(p, 1.0)).sum::<f64>()
            }
            Criterion::SquaredError | Criterion::Poisson | Criterion::AbsoluteError => {
                unreachable!("it takes values")
            }
        };
    }

    #[inline]
    fn add_values(&mut self, criterion: Criterion, y: &[f64], node_rows: NodeRows, output: usize) {
        let NodeRows { rows, weights, .. } = node_rows;
        let n_outputs = self.n_outputs;
        let n = rows.len();
        let value = |row: u32| y[row as usize * n_outputs + output];
        self.columns.push(output as u32);
        self.ends.push(((output + 1) * n) as u32);
        // Measured from one of the values, so that equal values have exactly that mean.
        let first = value(rows[0]);
        if n == 1 {
            self.weight = weights[0];
            return self.values.push(first);
        }
        let deviations = &mut scratch(&mut self.deviations, (output + 1) * n)[output * n..];
        let [weight, sum] = parallel::fold_row_blocks(deviations, add, |places, deviations| {
            gather::gather(deviations, &rows[places.clone()], &y[output..], n_outputs, |value| {
                value - first
            });
            math::sums([&weights[places], deviations], |[w, d]| [w, w * d])
        });
        let (centre, shift) = match criterion {
            Criterion::AbsoluteError => {
                let pairs = rows.iter().map(|&row| value(row)).zip(weights.iter().copied());
                let median = central_quantile(&mut pairs.collect::<Vec<_>>(), 0.5);
                (median, median - first)
            }
            Criterion::SquaredError | Criterion::Poisson => (first + sum / weight, sum / weight),
            Criterion::Gini | Criterion::Entropy => unreachable!("it takes classes"),
        };
        let merge = |a: (_, u64), b: (_, u64)| (add(a.0, b.0), a.1.max(b.1));
        let ([spread, squares], reach) =
            parallel::fold_row_blocks(deviations, merge, |places, block| {
                let centre = always_inline!(|block: &mut [f64]| {
                    block.iter_mut().fold(0, |reach, deviation| {
                        *deviation -= shift;
                        deviation.abs().to_bits().max(reach)
                    })
                });
                let reach =
                    if block.len() < 32 { centre(block) } else { vectorized!(|_| centre(block)) };
                (math::sums([&weights[places], block], |[w, d]| [w * d.abs(), w * d * d]), reach)
            });
        // The weight times the impurity, and the largest sum that the cells must hold.
        let (total, spread) = match criterion {
            Criterion::SquaredError => (squares, spread),
            Criterion::AbsoluteError => (spread, spread),
            Criterion::Poisson => {
                // The deviations become each value's own term of the deviance.
                deviations
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(ratio, &row)| *ratio = value(row) / centre.max(f64::MIN_POSITIVE));
                math::ln_all(deviations);
                deviations.iter_mut().zip(rows).for_each(|(log, &row)| *log *= value(row));
                (sum_by(n, |at| weights[at] * deviations[at]).max(0.0), centre * weight)
            }
            Criterion::Gini | Criterion::Entropy => unreachable!("it takes classes"),
        };
        self.weight = weight;
        self.values.push(centre);
        self.impurity += total / weight;
        self.is_pure &= reach == 0;
        self.reach = self.reach.max(f64::from_bits(reach));
        self.spread = self.spread.max(spread);
    }
}

#[inline(always)]
fn add(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// Calls `visit(class, weight, end)` for each run of the ascending classes `class_at(position)`.
#[inline(always)]
fn sum_runs(
    weights: &[f64],
    class_at: impl Fn(usize) -> u32,
    mut visit: impl FnMut(u32, f64, usize),
) {
    const FEW: usize = 64;
    let n = weights.len();
    let mut start = 0;
    let last = class_at(n - 1);
    if n <= FEW && last - class_at(0) > 1 {
        // Short runs would each cost a mispredicted branch.
        let mut sums = [0.0; FEW];
        let mut ends = 0u64;
        let mut sum = 0.0f64;
        for at in 0..n {
            sums[at] = sum + weights[at];
            let is_end = at + 1 == n || class_at(at) != class_at(at + 1);
            ends |= u64::from(is_end) << at;
            sum = f64::from_bits(sums[at].to_bits() & u64::from(is_end).wrapping_sub(1));
        }
        while ends != 0 {
            let at = ends.trailing_zeros() as usize;
            visit(class_at(at), sums[at], at + 1);
            ends &= ends - 1;
        }
        return;
    }
    while start < n {
        let class = class_at(start);
        let mut end = n;
        if class != last {
            let mut low = start;
            let mut len = n - start;
            while len > 1 {
                let middle = low + len / 2;
                low = std::hint::select_unpredictable(class_at(middle) == class, middle, low);
                len -= len / 2;
            }
            end = low + 1;
        }
        visit(class, parallel::sums([&weights[start..end]], |weight| weight)[0], end);
        start = end;
    }
}
