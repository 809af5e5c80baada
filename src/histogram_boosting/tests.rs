//! Each step against a plain oracle, and the whole on every number of threads and CPU level.

use super::binned::{BinnedMatrix, Layout};
use super::binning::choose_bins;
use super::grower::Grower;
use super::histogram::{HistogramBuilder, Source, TileHistograms};
use super::quantization::{GradientPair, Quantization};
use super::splitting::Limits;
use super::team::TreeTask;
use super::*;
use crate::data::Target;
use crate::matrix::{Csr, Matrix, View};
use crate::model::Model;
use crate::objective::Loss;
use crate::predict::Predictor;
use crate::runtime::{Control, Random, Workers, cpu::at_each_level};
use ndarray::Array2;

const CATEGORICAL: usize = 3;

/// Four dense columns, the last of codes; and `n_thin` that are mostly zero. Some have gaps.
fn make_rows(n_rows: usize, n_thin: usize) -> (Array2<f64>, Vec<f64>) {
    let mut random = Random::new(n_rows as u64);
    let x = Array2::from_shape_fn((n_rows, 4 + n_thin), |(_, column)| match column {
        _ if column % 2 == 1 && random.below(20) == 0 => f64::NAN,
        0 | 1 => random.unit() - 0.5,
        2 | CATEGORICAL => random.below(6) as f64,
        _ => (random.below(4) as f64 - 1.5) * f64::from(u8::from(random.below(8) == 0)),
    });
    let y = x.rows().into_iter().map(|row| {
        let known = |column: usize| if row[column].is_nan() { 1.0 } else { row[column] };
        4.0 * known(0) * known(1) + known(CATEGORICAL) % 2.0 + known(row.len() - 1) + random.unit()
    });
    let y = y.collect();
    (x, y)
}

fn examples<'a>(x: View<'a, f64>, target: &'a Target) -> Examples<'a> {
    Examples { x: Matrix::Double(x), rows: None, target, weights: None, scores: None }
}

struct Case {
    x: Array2<f64>,
    layout: Layout,
    matrix: BinnedMatrix,
    pairs: Vec<GradientPair>,
    control: Control,
}

impl Case {
    fn new(n_rows: usize, n_groups: usize, settings: &HistogramSettings) -> Self {
        let (x, y) = make_rows(n_rows, 14);
        let target = Target::values(&y, 1).unwrap();
        let examples = examples(View::Dense(x.view()), &target);
        let control = Control::default();
        let layout =
            Layout::new(choose_bins(&examples, &[], settings, &control).unwrap(), n_groups);
        assert!(layout.tiles.iter().any(|tile| tile.is_sparse));
        let mut matrix = BinnedMatrix::new(&examples, &layout, &control).unwrap();
        matrix.add_rows(&layout).unwrap();
        // Multiples of 1/32 up to a power of two are not rounded, so the oracle's sums are the learner's.
        let pair = |(row, y): (usize, &f64)| {
            [((1.0 - y).clamp(-2.0, 2.0) * 32.0).round() as f32 / 32.0, 0.25 * (1 + row % 4) as f32]
        };
        Self { pairs: y.iter().enumerate().map(pair).collect(), x, layout, matrix, control }
    }

    fn source(&self) -> Source<'_> {
        let Self { layout, matrix, pairs, control, .. } = self;
        Source {
            layout,
            matrix,
            pairs,
            quantization: Quantization::new(pairs, 0, false).unwrap(),
            control,
        }
    }

    fn bin(&self, row: u32, feature: usize) -> usize {
        let bins = &self.layout.features[feature];
        bins.bin(self.x[[row as usize, bins.feature as usize]]).into()
    }

    fn sums(&self, rows: impl Iterator<Item = u32>) -> [f64; 3] {
        let pairs = rows.map(|row| self.pairs[row as usize].map(f64::from));
        pairs.fold([0.0; 3], |sums, pair| [sums[0] + pair[0], sums[1] + pair[1], sums[2] + 1.0])
    }
}

#[test]
fn histograms_are_plain_sums_even_beside_huge_outliers() {
    let mut case = Case::new(10_000, 1, &HistogramSettings::default());
    case.pairs[6] = [-3e9, 7e5];
    case.pairs[9000] = [12_345_678.0, 0.25];
    let source = case.source();
    let rows: Vec<u32> = (0..10_000).filter(|row| row % 7 != 1).collect();
    let mut builder = HistogramBuilder::default();
    let mut histograms = TileHistograms::for_each_tile(&case.layout).unwrap();
    // Inactive features must leave nothing behind for the next node.
    for (step, rows) in [(2, &rows[..9]), (3, &rows[..]), (1, &rows[..])] {
        for (histograms, tile) in histograms.iter_mut().zip(&case.layout.tiles) {
            histograms.active = (0..tile.features.len() as u16).step_by(step).collect();
        }
        builder.build(&source, rows.chunks(5000), 0..histograms.len(), &mut histograms).unwrap();
    }
    let [gradient_scale, hessian_scale] = source.quantization.scales.map(f64::from);
    for (histograms, tile) in histograms.iter().zip(&case.layout.tiles) {
        for (member, feature) in tile.features.clone().enumerate() {
            let blocks = &histograms.blocks[tile.blocks(member)];
            for bin in (0..8 * blocks.len()).step_by(blocks.len() / 4 + 1) {
                let found = blocks[bin / 8].sums(bin % 8, source.quantization.count_bits);
                let expected =
                    case.sums(rows.iter().copied().filter(|&row| case.bin(row, feature) <= bin));
                assert_eq!(found.count as f64, expected[2]);
                assert!((found.gradient as f64 / gradient_scale - expected[0]).abs() < 5.0);
                assert!((found.hessian as f64 / hessian_scale - expected[1]).abs() < 5.0);
            }
        }
    }
}

#[test]
fn rounding_keeps_the_sum_of_gradients_below_one_unit() {
    let pairs: Vec<GradientPair> =
        (0..4000).map(|row| if row % 2 == 0 { [1.0; 2] } else { [1e-5; 2] }).collect();
    let quantization = Quantization::new(&pairs, 3, false).unwrap();
    let rows: Vec<u32> = (1..4000).step_by(2).collect();
    let mut cells = vec![0; rows.len()];
    quantization.pack(&rows, &vec![[1e-5; 2]; rows.len()], &mut cells, &mut Vec::new());
    let sum = (cells.iter().sum::<i64>() >> quantization::GRADIENT_SHIFT) as f32;
    assert!(1e-5 * quantization.scales[0] < 0.5, "the nearest whole number must be zero");
    assert!((sum / quantization.scales[0] / 0.02 - 1.0).abs() < 0.25);
}

#[test]
fn each_split_is_the_best_of_all_open_leaves_and_bins() {
    for (l1, l2, sign, n_groups) in [(0.0, 0.0, 0, 1), (3.0, 50.0, 0, 3), (0.0, 0.0, -1, 2)] {
        let mut settings =
            HistogramSettings { max_bins: 20, max_leaf_nodes: 12, ..Default::default() };
        settings.monotonic = vec![sign; 18];
        let case = Case::new(1500, n_groups, &settings);
        let source = case.source();
        let [gradient_scale, hessian_scale] = source.quantization.scales.map(f64::from);
        let limits = Limits {
            l1: l1 * gradient_scale,
            l2: l2 * hessian_scale,
            least_hessian: 1.0,
            least_rows: 20,
            count_bits: source.quantization.count_bits,
            row_hessian: hessian_scale,
        };
        let is_drawn: Vec<bool> = (0..1500).map(|row| row % 5 > 0).collect();
        let task = TreeTask { source, settings: &settings, limits, is_drawn: &is_drawn, seed: 0 };
        let mut ends = vec![0; 1500];
        let shape = Grower::new(&case.layout, 1500).unwrap().grow(&task, &mut ends).unwrap();
        assert!(shape.splits.len() >= 7);

        let solve = |rows: &[u32], [low, high]: [f64; 2]| {
            let [g, h, count] =
                case.sums(rows.iter().copied().filter(|&row| is_drawn[row as usize]));
            let value = (-g.signum() * (g.abs() - l1).max(0.0) / (h + l2)).max(low).min(high);
            (count, value, -(2.0 * g * value + (h + l2) * value * value + 2.0 * l1 * value.abs()))
        };
        let gain = |(rows, bounds): &(Vec<u32>, [f64; 2]), goes_left: &dyn Fn(u32) -> bool| {
            let (left, right): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| goes_left(row));
            let [left, right, whole] = [&left, &right, rows].map(|rows| solve(rows, *bounds));
            let is_allowed =
                left.0.min(right.0) >= 20.0 && (right.1 - left.1) * f64::from(sign) >= 0.0;
            if is_allowed { left.2 + right.2 - whole.2 } else { 0.0 }
        };
        let best_gain = |nodes: &[(Vec<u32>, [f64; 2])]| {
            let mut best = 0.0;
            for (node, feature) in
                nodes.iter().flat_map(|node| (0..18).map(move |feature| (node, feature)))
            {
                for (cut, missing_left) in (1..case.layout.features[feature].n_bins())
                    .flat_map(|cut| [(cut, false), (cut, true)])
                {
                    let goes_left = |row| match case.bin(row, feature) {
                        0 => missing_left,
                        bin => bin <= cut,
                    };
                    best = gain(node, &goes_left).max(best);
                }
            }
            best
        };
        let mut nodes = vec![((0..1500).collect::<Vec<u32>>(), [f64::MIN, f64::MAX])];
        for (number, split) in &shape.splits {
            let best = best_gain(&nodes);
            let goes_left = |row| split.left.contains(case.bin(row, split.feature));
            let (rows, bounds) = std::mem::take(&mut nodes[*number]);
            assert!(gain(&(rows.clone(), bounds), &goes_left) >= best * (1.0 - 1e-9));
            let (left, right): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| goes_left(row));
            let middle = solve(&left, bounds).1.midpoint(solve(&right, bounds).1);
            let parts =
                if sign < 0 { [[middle, bounds[1]], [bounds[0], middle]] } else { [bounds; 2] };
            nodes.extend([(left, parts[0]), (right, parts[1])]);
        }
        assert!(shape.splits.len() == 11 || best_gain(&nodes) < 1e-9);
        for (number, (rows, _)) in nodes.iter().enumerate() {
            assert!(rows.iter().all(|&row| ends[row as usize] as usize == number));
        }
    }
}

fn boost<'a>(
    x: View<'a, f64>,
    target: &'a Target,
    loss: &str,
    categorical: &[usize],
    settings: &HistogramSettings,
) -> Model {
    let control = Control::default();
    let examples = examples(x, target);
    let loss = Loss { name: loss, parameter: 0.5 };
    let base = vec![0.0; target.n_columns()];
    let mut booster =
        HistogramBooster::new(loss, settings.clone(), &examples, categorical, base, 0, &control)
            .unwrap();
    booster.validate_on(loss, &examples, &control).unwrap();
    booster.grow(2, &control).unwrap();
    let predicted = Predictor::new(booster.model().clone()).scores(examples.x, &control).unwrap();
    assert!(
        booster.scores(false).unwrap() == predicted && booster.scores(true).unwrap() == predicted
    );
    booster.model().clone()
}

#[test]
fn no_number_of_threads_or_cpu_level_changes_a_bit() {
    let (x, y) = make_rows(40_000, 14);
    let classes: Vec<u32> = y.iter().map(|y| y.clamp(0.0, 2.0) as u32).collect();
    let values = Target::values(&y, 1).unwrap();
    let classes = Target::classes(&classes, &[3]).unwrap();
    for (target, loss, fraction) in
        [(&values, "squared_error", 1.0), (&values, "huber", 0.7), (&classes, "log_loss", 0.7)]
    {
        let settings = HistogramSettings {
            max_bins: 30,
            subsample: fraction,
            max_features: fraction,
            ..Default::default()
        };
        let fit = || boost(View::Dense(x.view()), target, loss, &[CATEGORICAL], &settings);
        let mut models = at_each_level(fit);
        for n_threads in [2, 3] {
            models.push(Workers::new(n_threads).unwrap().run(|_| Ok(fit()), |_| true).unwrap());
        }
        assert!(models.iter().all(|model| *model == models[0]));
    }
}

#[test]
fn sparse_and_dense_input_give_the_same_trees() {
    for n_thin in [2, 30] {
        let (x, y) = make_rows(3000, n_thin);
        let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![0]);
        for row in x.rows() {
            for (&value, column) in row.iter().zip(0..).filter(|(value, _)| **value != 0.0) {
                values.push(value);
                columns.push(column);
            }
            starts.push(values.len() as i64);
        }
        let csr = Csr { values: &values, columns: &columns, starts: &starts, n_columns: x.ncols() };
        let target = Target::values(&y, 1).unwrap();
        let fit = |x| boost(x, &target, "squared_error", &[], &HistogramSettings::default());
        assert!(fit(View::Sparse(csr)) == fit(View::Dense(x.view())));
    }
}
