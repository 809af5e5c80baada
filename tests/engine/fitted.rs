//! Small models of each kind, and the rows that they were fitted to.

use ndarray::Array2;
use rboost::bagging::{Sampling, SamplingSettings, grow_forest};
use rboost::boosting::{Booster, BoosterSettings};
use rboost::criterion::Criterion;
use rboost::data::{Dataset, Target, Weights};
use rboost::grow::TreeSettings;
use rboost::matrix::{Matrix, View};
use rboost::model::Model;
use rboost::runtime::{Control, Random};

pub const N_FEATURES: usize = 4;

/// A tenth of the values are missing, and the last column holds 100 codes.
pub fn rows(n_rows: usize, seed: u64) -> Array2<f64> {
    let mut random = Random::new(seed);
    Array2::from_shape_fn((n_rows, N_FEATURES), |(_, column)| match (random.below(10), column) {
        (0, _) => f64::NAN,
        (_, 3) => random.below(100) as f64,
        _ => random.unit() - 0.5,
    })
}

pub fn matrix(x: &Array2<f64>) -> Matrix<'_> {
    Matrix::Double(View::Dense(x.view()))
}

pub fn models(n_rows: usize, max_depth: usize, categorical: &[usize]) -> Vec<Model> {
    let x = rows(n_rows, 0);
    let control = Control::default();
    let mut random = Random::new(1);
    let dataset = Dataset::new(matrix(&x), categorical, None, &control).unwrap();
    let y: Vec<f64> =
        x.column(0).iter().map(|value| value.max(0.0) + random.unit() / 2.0).collect();
    let classes = |count: u32| {
        let codes: Vec<u32> = y.iter().map(|value| (value * f64::from(count)) as u32).collect();
        Target::classes(&codes, &[count]).unwrap()
    };
    let values = || Target::values(&y, 1).unwrap();
    let settings = |criterion| TreeSettings { max_depth, ..TreeSettings::new(criterion) };
    let forest = |target, criterion| {
        let sampling =
            SamplingSettings { bootstrap: true, row_fraction: 1.0, ..Default::default() };
        let weights = Weights::new(None, n_rows).unwrap();
        let sampling = Sampling::new(weights, N_FEATURES, sampling).unwrap();
        grow_forest(&dataset, &target, &settings(criterion), &sampling, 0, 0..3, &control).unwrap()
    };
    let booster = |rule, target, criterion| {
        let mut booster = Booster::new(rule, target, &BoosterSettings::default()).unwrap();
        booster.grow(&dataset, &settings(criterion), 3, &control).unwrap();
        booster.model(N_FEATURES).unwrap()
    };
    vec![
        forest(classes(2), Criterion::Gini),
        forest(classes(5), Criterion::Entropy),
        forest(values(), Criterion::AbsoluteError),
        booster("SAMME", classes(2), Criterion::Gini),
        booster("SAMME", classes(5), Criterion::Gini),
        booster("SAMME.R", classes(5), Criterion::Gini),
        booster("log_loss", classes(3), Criterion::SquaredError),
        booster("r2_linear", values(), Criterion::SquaredError),
    ]
}
