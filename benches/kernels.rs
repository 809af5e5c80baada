//! The engine's kernels on one thread, without Python: `make bench-kernels`.

use criterion::{Criterion as Harness, criterion_group, criterion_main};
use ndarray::Array2;
use rboost::bagging::{Sampling, SamplingSettings, grow_forest};
use rboost::boosting::{Booster, BoosterSettings};
use rboost::criterion::Criterion;
use rboost::data::{Dataset, Target, Weights};
use rboost::grow::TreeSettings;
use rboost::matrix::{Matrix, View};
use rboost::predict::Predictor;
use rboost::runtime::{Control, Random};
use rboost::split::Tuning;

const N_ROWS: usize = 20_000;
const N_FEATURES: usize = 16;

fn kernels(harness: &mut Harness) {
    let control = &Control::default();
    let mut random = Random::new(0);
    let values = Array2::from_shape_fn((N_ROWS, N_FEATURES), |_| random.unit() as f32);
    let label = |row| u32::from(values[[row, 0]] + values[[row, 1]] > 2.0 * random.unit() as f32);
    let target = Target::classes(&(0..N_ROWS).map(label).collect::<Vec<_>>(), &[2]).unwrap();
    let x = Matrix::Single(View::Dense(values.view()));
    let rank = || Dataset::new(x, &[], None, control).unwrap();
    harness.bench_function("rank columns", |timer| timer.iter(rank));

    let dataset = rank();
    let sampling = SamplingSettings { bootstrap: true, row_fraction: 1.0, ..Default::default() };
    let sampling =
        Sampling::new(Weights::new(None, N_ROWS).unwrap(), N_FEATURES, sampling).unwrap();
    let grow = |tuning, n_trees| {
        let mut settings = TreeSettings::new(Criterion::Gini);
        (settings.split.max_features, settings.split.tuning) = (4, tuning);
        grow_forest(&dataset, &target, &settings, &sampling, 0, 0..n_trees, control).unwrap()
    };
    let no_masks =
        Tuning { mask_work: 0, mask_blocks: 0, small_subtree_rows: 0, ..Tuning::default() };
    harness.bench_function("grow a tree", |timer| timer.iter(|| grow(Tuning::default(), 1)));
    harness
        .bench_function("grow a tree, histograms only", |timer| timer.iter(|| grow(no_masks, 1)));

    let boost = || {
        let settings = TreeSettings { max_depth: 2, ..TreeSettings::new(Criterion::Gini) };
        let mut booster =
            Booster::new("SAMME", target.clone(), &BoosterSettings::default()).unwrap();
        booster.grow(&dataset, &settings, 50, control).unwrap();
        booster.model(N_FEATURES).unwrap()
    };
    harness.bench_function("boost 50 rounds", |timer| timer.iter(boost));

    for (trees, model) in [("deep", grow(Tuning::default(), 10)), ("shallow", boost())] {
        let predictor = Predictor::new(model);
        harness.bench_function(&format!("predict with {trees} trees"), |timer| {
            timer.iter(|| predictor.predict(x, control))
        });
    }
}

criterion_group!(all, kernels);
criterion_main!(all);
