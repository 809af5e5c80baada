//! The engine's models, through its public interface and with bounds checks on.

mod damage;
mod fitted;

use fitted::{matrix, models, rows};
use ndarray::{Array2, ShapeBuilder};
use rboost::criterion::Criterion;
use rboost::matrix::{Matrix, View};
use rboost::model::{Combine, Member, Model};
use rboost::predict::Predictor;
use rboost::runtime::{Control, Random};
use rboost::tree::{Condition, Split};
use rboost::tree::{LEAF, Table, TrainingStats, Tree, descend};

fn plain_scores(model: &Model, x: &Array2<f64>) -> Array2<f64> {
    let shape = (x.nrows(), model.n_outputs());
    let mut scores = Array2::from_shape_fn(shape, |(_, output)| model.base[output]);
    for member in &model.members {
        let nodes = member.tree.linked();
        for row in 0..x.nrows() {
            let leaf = descend(&nodes, 0, |feature| x[[row, feature]], |_| {});
            member.outputs().for_each(leaf, |column, value| {
                scores[[row, member.offset + column]] += model.factor(member) * value
            });
        }
    }
    scores
}

#[test]
fn every_layout_matches_a_plain_walk() {
    let kinds = [(1, &[][..]), (3, &[]), (8, &[]), (30, &[]), (2, &[3]), (30, &[3])];
    let all = kinds.into_iter().flat_map(|(depth, categorical)| models(900, depth, categorical));
    for model in all.filter(|model| model.combine != Combine::Median) {
        let predictor = Predictor::new(model);
        for (n_rows, has_missing) in [(1, true), (13, false), (700, true), (700, false)] {
            let narrow = rows(n_rows, 3)
                .mapv(|value| if has_missing { value } else { value.max(-0.5) } as f32);
            let wide = narrow.mapv(f64::from);
            let mut by_column = Array2::zeros(narrow.dim().f());
            by_column.assign(&narrow);
            let expected = plain_scores(&predictor.model, &wide);
            let singles = [&narrow, &by_column].map(|x| Matrix::Single(View::Dense(x.view())));
            for x in [singles[0], singles[1], matrix(&wide)] {
                let scores = predictor.scores(x, &Control::default()).unwrap();
                assert!(scores.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-12));
            }
        }
    }
}

#[test]
fn damaged_arrays_are_refused_or_harmless() {
    let mut random = Random::new(4);
    let mut passes = |n_edits: usize| {
        let bytes: Vec<u8> = (0..1 + 4 * n_edits).map(|_| random.below(256) as u8).collect();
        damage::edit_and_use(&bytes)
    };
    assert!((0..50).all(|_| passes(0)));
    let n_passed = (0..9000).filter(|case| passes(1 + case % 3)).count();
    assert!((500..8000).contains(&n_passed), "{n_passed} passed");
}

#[test]
fn a_chain_of_100_000_levels_needs_no_stack() {
    const LEVELS: usize = 100_000;
    let job = || {
        let mut tree = Tree {
            training: TrainingStats {
                n_samples: vec![1; LEVELS + 1],
                weights: vec![1.0; LEVELS + 1],
                impurities: vec![0.0; LEVELS + 1],
                ..TrainingStats::new(Criterion::SquaredError, 1, 1.0, 1.0)
            },
            fitted: Table::dense(1, (0..=LEVELS).map(|leaf| leaf as f64).collect()),

            ..Tree::default()
        };
        for level in 0..LEVELS {
            let condition = Condition::Threshold(level as f64);
            tree.push_split(Split { feature: 0, missing_left: false, condition });
            tree.nodes.push(LEAF);
        }
        tree.nodes.push(LEAF);
        let arrays = Model::bag(1, 1, vec![Member::plain(tree.into())]).to_arrays().unwrap();
        let model = Model::from_arrays(&arrays).unwrap();
        assert_eq!(model.describe(0).unwrap().depth.last(), Some(&(LEVELS as i64)));
        let x = ndarray::array![[-1.0], [77_776.5], [f64::NAN]];
        Predictor::new(model).predict(matrix(&x), &Control::default()).unwrap()
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(job).unwrap();
    assert_eq!(thread.join().unwrap(), [0.0, 77_777.0, 100_000.0]);
}
