//! Alters a sound model's arrays. Whatever passes validation must then work without a panic.

use super::fitted::{N_FEATURES, matrix, models, rows};
use rboost::explain::{importances, shap};
use rboost::model::Model;
use rboost::model::arrays::Arrays;
use rboost::model::numbers::Numbers;
use rboost::predict::Predictor;
use rboost::runtime::Control;
use rboost::tree::pruning_path;
use rboost::with_numbers;
use std::sync::LazyLock;

static SOUND: LazyLock<Vec<Arrays<'static>>> = LazyLock::new(|| {
    let models = [models(40, 2, &[]), models(40, 3, &[3])].concat();
    models.iter().map(|model| model.to_arrays().unwrap()).collect()
});

const ODD: [f64; 8] = [-1.0, 0.5, 65536.0, 4294967295.0, 1e308, 5e-324, f64::INFINITY, f64::NAN];

/// The first byte picks a model, and each further four make an edit. Tells whether it passed.
pub fn edit_and_use(bytes: &[u8]) -> bool {
    let Some((&kind, edits)) = bytes.split_first() else { return false };
    let mut arrays = SOUND[usize::from(kind) % SOUND.len()].clone();
    for &[array, place, action, amount] in edits.as_chunks().0 {
        let name = arrays.keys().nth(usize::from(array) % arrays.len()).cloned().unwrap();
        let mut values: Vec<f64> =
            with_numbers!(&arrays[&name], list => list.iter().map(|&value| value as _).collect());
        let len = values.len().max(1);
        values.resize(len, 0.0);
        let at = usize::from(place) % len;
        match action % 6 {
            0 => values[at] = amount.into(),
            1 => values[at] = ODD[usize::from(amount) % ODD.len()],
            2 => values[at] += f64::from(amount % 5) - 2.0,
            3 => values.swap(at, usize::from(amount) % len),
            4 => values.insert(at, amount.into()),
            _ => drop(values.remove(at)),
        }
        let (numbers, rest) = Numbers::pack(values);
        arrays.extend(rest.map(|rest| (format!("{name}_rest"), rest)));
        arrays.insert(name, numbers);
    }
    Model::from_arrays(&arrays).map(exercise).is_ok()
}

fn exercise(model: Model) {
    let control = &Control::default();
    for index in 0..model.members.len() {
        drop(model.node_values(index, &[0]));
        drop((model.describe(index), pruning_path(&model.members[index].tree)));
    }
    assert_eq!(Model::from_arrays(&model.to_arrays().unwrap()).unwrap(), model);
    if model.n_features != N_FEATURES {
        return;
    }
    drop(importances(&model, true));
    let predictor = Predictor::new(model);
    for x in [rows(1, 2), rows(70, 2)] {
        let x = matrix(&x);
        predictor.predict_class(x, control).unwrap();
        predictor.round_scores(x, control).unwrap();
        predictor.apply(x, control).unwrap();
        predictor.decision_path(x, control).unwrap();
        drop(shap(&predictor.model, x, control));
    }
}
