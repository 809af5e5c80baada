//! The split oracle on trees that are too large for the one in `tests`. This one sorts each feature,
//! and knows squared error only; on two classes, gini is twice that.

use super::{Grower, TreeSettings};
use crate::criterion::Criterion;
use crate::data::{Dataset, Labels};
use crate::matrix::{Matrix, View};
use crate::runtime::{Control, Random};
use crate::split::Tuning;
use crate::stats::Task;
use crate::tree::{Node, Tree};
use ndarray::Array2;

struct Case {
    x: Array2<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    settings: TreeSettings,
}

/// A weight, and a weighted sum of the target.
type Sums = [f64; 2];

fn mean([weight, sum]: Sums) -> f64 {
    sum / weight
}

fn gain(left: Sums, right: Sums) -> f64 {
    left[0] * right[0] / (left[0] + right[0]) * (mean(left) - mean(right)).powi(2)
}

impl Case {
    /// The target rises with the first column and falls with the last, which has missing values.
    fn new(n_rows: usize, n_features: usize, criterion: Criterion, is_monotonic: bool) -> Self {
        let mut random = Random::new(5);
        let last = n_features - 1;
        let x = Array2::from_shape_fn((n_rows, n_features), |(row, column)| {
            if column == last && row % 11 == 0 { f64::NAN } else { random.unit() }
        });
        let value = |row| {
            let value = x[[row, 0]] - x[[row, last]].max(0.0) + (x[[row, 1]] * 9.0).sin() / 2.0;
            let value = value + 0.3 * random.unit();
            if criterion.classifies() { f64::from(value > 0.2) } else { value }
        };
        let y = (0..n_rows).map(value).collect();
        let weights = (0..n_rows).map(|_| 0.5 + random.unit()).collect();
        let mut settings = TreeSettings::new(criterion);
        if is_monotonic {
            settings.split.monotonic = vec![0; n_features];
            (settings.split.monotonic[0], settings.split.monotonic[last]) = (1, -1);
        }
        Self { x, y, weights, settings }
    }

    fn grow_and_check(&self, boosts: bool) -> Tree {
        let control = &Control::default();
        let x = Matrix::Double(View::Dense(self.x.view()));
        let dataset = Dataset::new(x, &[], None, control).unwrap();
        let classes: Vec<u32> = self.y.iter().map(|&value| value as u32).collect();
        let (labels, width) = match self.settings.split.criterion.classifies() {
            true => (Labels::Classes(&classes), 2),
            false => (Labels::Values(&self.y), 1),
        };
        let task = Task {
            labels,
            widths: &[width],
            weights: &self.weights,
            weight_unit: 1.0,
            value_unit: 1.0,
        };
        let mut grower = match boosts {
            true => {
                Grower::for_boosting(&dataset, &self.settings, width as usize, control).unwrap()
            }
            false => Grower::new(&dataset, &self.settings, control),
        };
        let tree = grower.grow(&task, None, 3).unwrap();
        self.check(&tree);
        tree
    }

    fn sums(&self, rows: &[usize]) -> Sums {
        let add = |[weight, sum]: Sums, &row: &usize| {
            [weight + self.weights[row], sum + self.weights[row] * self.y[row]]
        };
        rows.iter().fold([0.0; 2], add)
    }

    fn sign(&self, feature: usize) -> f64 {
        self.settings.split.monotonic.get(feature).map_or(0.0, |&sign| sign.into())
    }

    /// A `margin` above 0 rules out the splits that only rounding allows, and one below admits them.
    fn allows(&self, feature: usize, sides: [Sums; 2], range: [f64; 2], margin: f64) -> bool {
        let means = sides.map(mean);
        self.sign(feature) == 0.0
            || ((means[1] - means[0]) * self.sign(feature) >= margin
                && means.iter().all(|mean| (range[0] + margin..range[1] - margin).contains(mean)))
    }

    fn best_gain(&self, rows: &[usize], range: [f64; 2]) -> f64 {
        let total = self.sums(rows);
        let mut best: f64 = 0.0;
        for feature in 0..self.x.ncols() {
            for missing in [f64::MIN, f64::MAX] {
                let key =
                    |row| Some(self.x[[row, feature]]).filter(|x| !x.is_nan()).unwrap_or(missing);
                let mut sorted: Vec<_> = rows.iter().map(|&row| (key(row), row)).collect();
                sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let mut left = [0.0; 2];
                for &[(value, row), (next, _)] in sorted.array_windows() {
                    left = [left[0] + self.weights[row], left[1] + self.weights[row] * self.y[row]];
                    let right = [total[0] - left[0], total[1] - left[1]];
                    if value < next && self.allows(feature, [left, right], range, 1e-9) {
                        best = best.max(gain(left, right));
                    }
                }
            }
        }
        best
    }

    fn check(&self, tree: &Tree) {
        let depths = tree.depths();
        let mut awaiting = vec![(Vec::from_iter(0..self.y.len()), [f64::MIN, f64::MAX])];
        for (node, depth) in tree.linked().into_iter().zip(depths) {
            let (rows, range) = awaiting.pop().unwrap();
            let tolerance = 1e-9 * rows.len() as f64;
            let Node::Split { split, .. } = node else {
                let may_split = self.settings.may_split(depth as usize, rows.len());
                let is_final = !may_split || self.settings.max_leaf_nodes == Some(tree.n_leaves());
                assert!(is_final || self.best_gain(&rows, range) <= tolerance);
                continue;
            };
            let feature = split.feature as usize;
            let (left, right): (Vec<_>, Vec<_>) =
                rows.iter().partition(|&&row| split.sends_left(self.x[[row, feature]]));
            let sides = [self.sums(&left), self.sums(&right)];
            assert!(self.allows(feature, sides, range, -1e-9));
            assert!(gain(sides[0], sides[1]) >= self.best_gain(&rows, range) - tolerance);
            let middle = mean(sides[0]).midpoint(mean(sides[1]));
            let (lower, upper) = ([range[0], middle], [middle, range[1]]);
            let [on_left, on_right] = match self.sign(feature) {
                0.0 => [range; 2],
                1.0 => [lower, upper],
                _ => [upper, lower],
            };
            awaiting.extend([(right, on_right), (left, on_left)]);
        }
    }
}

/// The root has more than 2¹⁹ ranks, so its scan flushes between the first feature and the last.
#[test]
fn splits_are_best_where_a_scan_flushes() {
    for (criterion, is_monotonic) in [(Criterion::Gini, false), (Criterion::SquaredError, true)] {
        let mut case = Case::new(26_000, 24, criterion, is_monotonic);
        case.settings.max_depth = 3;
        // The winner is read before the flush, and then after it.
        let first = case.grow_and_check(false);
        case.x.invert_axis(ndarray::Axis(1));
        case.settings.split.monotonic.reverse();
        let second = case.grow_and_check(false);
        let roots = [first, second].map(|tree| Tree::decode(tree.nodes[0]).unwrap().0);
        assert!(roots[0].min(roots[1]) < 2 && roots[0] + roots[1] == 23);
    }
}

#[test]
fn splits_are_best_after_the_fixed_bins_run_out_of_marks() {
    for max_leaf_nodes in [None, Some(900)] {
        let mut case = Case::new(6000, 4, Criterion::SquaredError, false);
        // Noise makes lopsided splits, and so more large nodes.
        let mut random = Random::new(6);
        case.y.iter_mut().for_each(|y| *y += 4.0 * random.unit());
        case.settings.max_leaf_nodes = max_leaf_nodes;
        case.settings.split.tuning = Tuning { fixed_bin_rows: 2, ..Tuning::default() };
        let tree = case.grow_and_check(true);
        // A split takes a mark if a child has a two-hundredth of the rows.
        let sizes = tree.statistics(|_, _| {}).n_samples;
        let takes_mark = |(at, node): &(usize, Node)| matches!(node, Node::Split { right, .. } if sizes[at + 1].max(sizes[*right]) >= 30);
        assert!(tree.linked().into_iter().enumerate().filter(takes_mark).count() > 254);
    }
}

#[test]
fn splits_are_best_in_deep_monotonic_trees() {
    for criterion in [Criterion::Gini, Criterion::SquaredError] {
        let tree = Case::new(12_000, 4, criterion, true).grow_and_check(false);
        assert!(tree.n_leaves() > 255);
    }
}
