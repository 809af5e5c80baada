//! Every split of a grown tree is checked against a plain search over all thresholds, with each
//! strategy forced in turn, at each CPU level, on dense and on sparse input.

use super::{Grower, TreeSettings};
use crate::criterion::Criterion;
use crate::data::{Dataset, Labels};
use crate::matrix::{Csr, Matrix, View};
use crate::runtime::{Control, Random, cpu::at_each_level};
use crate::split::Tuning;
use crate::stats::Task;
use crate::tree::{Condition, Node, Split, Tree, descend};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MASKS: Tuning = Tuning { mask_work: usize::MAX / 2, most_bins: 16, ..FEW_BINS };
const FEW_BINS: Tuning = Tuning {
    mask_work: 0,
    mask_blocks: 0,
    most_bins: 4,
    fixed_bin_rows: usize::MAX,
    small_subtree_rows: 0,
};
const MANY_BINS: Tuning = Tuning { most_bins: 1024, ..FEW_BINS };
const FIXED_BINS: Tuning = Tuning { mask_work: 16, most_bins: 16, fixed_bin_rows: 2, ..FEW_BINS };
const SMALL_SUBTREES: Tuning = Tuning { small_subtree_rows: 64, ..MASKS };

struct Case {
    x: Array2<f64>,
    categorical: Vec<usize>,
    classes: Vec<u32>,
    y: Vec<f64>,
    widths: Vec<u32>,
    weights: Vec<f64>,
    settings: TreeSettings,
}

impl Case {
    fn new(seed: u64, criterion: Criterion) -> Self {
        let random = &mut Random::new(seed);
        let mut pick = |choices: &[usize]| choices[random.below(choices.len())];
        let n_rows = pick(&[3, 20, 70, 160]);
        let n_outputs = pick(&[1, 1, 1, 2]);
        let n_classes = pick(&[2, 2, 3, 12]);
        let weighting = pick(&[0, 1, 2]);
        let has_categories = pick(&[0, 0, 1]) == 1;
        let columns: Vec<_> = (0..pick(&[1, 3, 6]))
            .map(|_| (pick(&[2, 5, 30, 1000]), pick(&[0, 0, 3]), pick(&[0, 6])))
            .collect();
        let mut settings = TreeSettings::new(criterion);
        (settings.max_depth, settings.split.min_samples_leaf) = (4, pick(&[1, 1, 4]));
        settings.min_weight_fraction_leaf = pick(&[0, 0, 7]) as f64 / 100.0 * 1.0001;
        // Ordering categories by their mean is exact only in these cases.
        let is_ordered = n_outputs == 1
            && (n_classes == 2 || !criterion.classifies())
            && criterion != Criterion::AbsoluteError
            && criterion != Criterion::Poisson;
        let is_free =
            settings.split.min_samples_leaf == 1 && settings.min_weight_fraction_leaf == 0.0;
        let categorical = (0..columns.len())
            .filter(|&at| has_categories && is_ordered && is_free && columns[at].0 == 5)
            .collect();
        let x = Array2::from_shape_fn((n_rows, columns.len()), |(_, column)| {
            match (random.below(10), columns[column]) {
                (luck, (_, missing, _)) if luck < missing => f64::NAN,
                (luck, (.., zeros)) if luck < zeros => 0.0,
                (_, (levels, ..)) => {
                    random.below(levels) as f64 - if levels > 5 { 9.5 } else { 0.0 }
                }
            }
        });
        let signal = |row: usize| (x[[row, 0]] / columns[0].0 as f64).max(0.0);
        let noisy: Vec<f64> = (0..n_rows * n_outputs)
            .map(|at| (signal(at / n_outputs) + random.unit()) / 2.0)
            .collect();
        let widths = vec![if criterion.classifies() { n_classes as u32 } else { 1 }; n_outputs];
        let label = |(at, proportion): (usize, &f64)| {
            ((proportion * n_classes as f64) as usize + at % n_outputs * n_classes) as u32
        };
        let weight = |row| match weighting {
            1 if row > 0 => random.below(3) as f64,
            2 => (random.unit() * -9.0).exp(),
            _ => 1.0,
        };
        let y = noisy
            .iter()
            .map(|proportion| ((proportion * 4.0).powi(3) - 2.0).max(0.0).round())
            .collect();
        Self {
            classes: noisy.iter().enumerate().map(label).collect(),
            y,
            widths,
            weights: (0..n_rows).map(weight).collect(),
            x,
            categorical,
            settings,
        }
    }

    fn task(&self) -> Task<'_> {
        let labels = if self.settings.split.criterion.classifies() {
            Labels::Classes(&self.classes)
        } else {
            Labels::Values(&self.y)
        };
        Task {
            labels,
            widths: &self.widths,
            weights: &self.weights,
            weight_unit: 1.0,
            value_unit: 1.0,
        }
    }

    fn grow(&self, x: View<f64>, tuning: Tuning) -> Tree {
        let control = Control::default();
        let mut settings = self.settings.clone();
        settings.split.tuning = tuning;
        let dataset = Dataset::new(Matrix::Double(x), &self.categorical, None, &control).unwrap();
        let mut grower = match self.widths[..] {
            [width] => Grower::for_boosting(&dataset, &settings, width as usize, &control).unwrap(),
            _ => Grower::new(&dataset, &settings, &control),
        };
        // A tree on other weights first, so that the root is counted from the changes.
        let before: Vec<f64> = self
            .weights
            .iter()
            .enumerate()
            .map(|(row, weight)| if row % 5 == 0 { 1.01 * weight } else { *weight })
            .collect();
        grower.grow(&Task { weights: &before, ..self.task() }, None, 1).unwrap();
        let tree = grower.grow(&self.task(), None, 7).unwrap();
        let mut leaves = vec![0; self.weights.len()];
        let nodes = tree.linked();
        grower.find_leaves(&tree, &self.task(), &mut leaves);
        for (row, leaf) in leaves.into_iter().enumerate() {
            assert_eq!(leaf as usize, descend(&nodes, 0, |feature| self.x[[row, feature]], |_| {}));
        }
        tree
    }

    /// As a forest grows its trees.
    fn grow_alone(&self, tuning: Tuning, features: Option<&[u32]>) -> Tree {
        let control = Control::default();
        let mut settings = self.settings.clone();
        settings.split.tuning = tuning;
        let x = Matrix::Double(View::Dense(self.x.view()));
        let dataset = Dataset::new(x, &self.categorical, None, &control).unwrap();
        Grower::new(&dataset, &settings, &control).grow(&self.task(), features, 7).unwrap()
    }

    fn grow_sparse(&self) -> Tree {
        let stored = || self.x.indexed_iter().filter(|(_, value)| **value != 0.0);
        let (values, columns): (Vec<f64>, Vec<i32>) =
            stored().map(|((_, column), value)| (*value, column as i32)).unzip();
        let starts: Vec<i64> = (0..=self.x.nrows())
            .map(|row| stored().filter(|((at, _), _)| *at < row).count() as i64)
            .collect();
        self.grow(
            View::Sparse(Csr {
                values: &values,
                columns: &columns,
                starts: &starts,
                n_columns: self.x.ncols(),
            }),
            Tuning::default(),
        )
    }

    fn weight(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.weights[row]).sum()
    }

    /// Weight times impurity, from its definition.
    fn cost(&self, rows: &[usize]) -> f64 {
        let n_outputs = self.widths.len();
        let total = self.weight(rows);
        let of_output = |output: usize| {
            let sum = |term: &dyn Fn(usize) -> f64| {
                rows.iter()
                    .map(|&row| self.weights[row] * term(row * n_outputs + output))
                    .sum::<f64>()
            };
            let proportions = (0..self.widths.iter().sum())
                .map(|class| sum(&|at| f64::from(u8::from(self.classes[at] == class))) / total);
            let mean = sum(&|at| self.y[at]) / total;
            match self.settings.split.criterion {
                Criterion::Gini => total * proportions.map(|p| p * (1.0 - p)).sum::<f64>(),
                Criterion::Entropy => {
                    -total * proportions.filter(|&p| p > 0.0).map(|p| p * p.log2()).sum::<f64>()
                }
                Criterion::SquaredError => sum(&|at| (self.y[at] - mean).powi(2)),
                Criterion::Poisson => sum(&|at| {
                    if self.y[at] > 0.0 { self.y[at] * (self.y[at] / mean).ln() } else { 0.0 }
                }),
                Criterion::AbsoluteError => {
                    let mut centres: Vec<f64> =
                        rows.iter().map(|row| self.y[row * n_outputs + output]).collect();
                    centres.sort_by(f64::total_cmp);
                    centres.dedup();
                    centres
                        .iter()
                        .map(|centre| sum(&|at| (self.y[at] - centre).abs()))
                        .fold(f64::MAX, f64::min)
                }
            }
        };
        (0..n_outputs).map(of_output).sum::<f64>() / n_outputs as f64
    }

    /// The cost of both sides, if the split is allowed.
    fn split_cost(&self, rows: &[usize], split: Split) -> Option<f64> {
        let (left, right): (Vec<usize>, Vec<usize>) =
            rows.iter().partition(|&&row| split.sends_left(self.x[[row, split.feature as usize]]));
        let n_outputs = self.widths.len();
        let least = self.settings.min_weight_fraction_leaf * self.weights.iter().sum::<f64>();
        let counts =
            |rows: &[usize], output| rows.iter().any(|row| self.y[row * n_outputs + output] > 0.0);
        let is_allowed = |side: &[usize]| {
            let has_counts =
                (0..n_outputs).all(|output| counts(side, output) == counts(rows, output));
            side.len() >= self.settings.split.min_samples_leaf
                && self.weight(side) >= least
                && (has_counts || self.settings.split.criterion != Criterion::Poisson)
        };
        (is_allowed(&left) && is_allowed(&right)).then(|| self.cost(&left) + self.cost(&right))
    }

    fn least_cost(&self, rows: &[usize]) -> Option<f64> {
        let sets: Vec<Vec<u32>> =
            (1..32).map(|bits| (0..5).filter(|code| bits >> code & 1 == 1).collect()).collect();
        let mut splits = Vec::new();
        for (feature, missing_left) in
            (0..self.x.ncols()).flat_map(|feature| [(feature, false), (feature, true)])
        {
            let split = |condition| Split { feature: feature as u32, missing_left, condition };
            if self.categorical.contains(&feature) {
                splits.extend(sets.iter().map(|codes| split(Condition::Categories(codes))));
            } else {
                splits.extend(
                    rows.iter().map(|&row| split(Condition::Threshold(self.x[[row, feature]]))),
                );
            }
        }
        splits.into_iter().filter_map(|split| self.split_cost(rows, split)).reduce(f64::min)
    }

    fn check(&self, tree: &Tree) {
        let nodes = tree.linked();
        let depths = tree.depths();
        let all = tree.statistics(|_, _| {});
        let mut node_rows = vec![Vec::new(); nodes.len()];
        for row in (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0) {
            descend(&nodes, 0, |feature| self.x[[row, feature]], |at| node_rows[at].push(row));
        }
        for (at, rows) in node_rows.iter().enumerate() {
            let cost = self.cost(rows);
            let tolerance = 1e-9 * self.cost(rows) + 1e-12 * self.weight(rows);
            assert_eq!(all.n_samples[at] as usize, rows.len());
            assert!((all.impurities[at] * all.weights[at] - cost).abs() <= tolerance);
            match nodes[at] {
                Node::Split { split, .. } => assert!(
                    self.split_cost(rows, split).unwrap()
                        <= self.least_cost(rows).unwrap() + tolerance
                ),
                Node::Leaf(_) => {
                    assert!(depths[at] == 4 || cost <= tolerance || self.least_cost(rows).is_none())
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 250, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn every_strategy_and_level_finds_the_best_split(seed: u64, criterion in 0..Criterion::NAMED.len()) {
        let case = Case::new(seed, Criterion::NAMED[criterion].1);
        let tree = case.grow(View::Dense(case.x.view()), Tuning::default());
        case.check(&tree);
        for tuning in [MASKS, FEW_BINS, MANY_BINS, FIXED_BINS] {
            for other in at_each_level(|| case.grow(View::Dense(case.x.view()), tuning)) {
                prop_assert_eq!(&other, &tree, "{:?}", tuning);
            }
        }
        if case.categorical.is_empty() {
            prop_assert_eq!(&case.grow_sparse(), &tree);
        }
    }

    #[test]
    fn random_choices_are_the_same_for_sparse_and_dense_input(seed: u64, criterion in 0..Criterion::NAMED.len(), random: bool) {
        let mut case = Case::new(seed, Criterion::NAMED[criterion].1);
        (case.settings.split.random, case.settings.split.max_features, case.categorical) = (random, 2, Vec::new());
        prop_assert_eq!(case.grow_sparse(), case.grow(View::Dense(case.x.view()), FEW_BINS));
    }

    #[test]
    fn small_subtrees_grow_the_same_trees(seed: u64, classifies: bool, random: bool, max_features in 1..8usize, unit in 0..4usize, heavy in 1..9) {
        let mut case = Case::new(seed, if classifies { Criterion::Gini } else { Criterion::SquaredError });
        (case.settings.split.random, case.settings.split.max_features) = (random, max_features);
        (case.settings.max_depth, case.settings.min_weight_fraction_leaf) = (9, 0.0);
        case.y.iter_mut().for_each(|y| *y *= [1.0, 0.1, 1e-90, 1e-306][unit]);
        case.weights.iter_mut().for_each(|weight| *weight = (*weight * f64::from(heavy)).ceil());
        let repeated = [0, case.x.ncols() as u32 - 1, 0];
        let features = (heavy == 2).then_some(&repeated[..]);
        let tree = case.grow_alone(MASKS, features);
        for other in at_each_level(|| case.grow_alone(SMALL_SUBTREES, features)) {
            prop_assert_eq!(&other, &tree);
        }
    }

    #[test]
    fn best_first_with_room_for_all_leaves_is_depth_first(seed: u64, criterion in 0..Criterion::NAMED.len()) {
        let mut case = Case::new(seed, Criterion::NAMED[criterion].1);
        let tree = case.grow(View::Dense(case.x.view()), FIXED_BINS);
        case.settings.max_leaf_nodes = Some(16);
        prop_assert_eq!(case.grow(View::Dense(case.x.view()), FIXED_BINS), tree);
    }
}
