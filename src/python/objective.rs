//! A loss on fixed rows, for initial scores, validation and calibration.

use super::convert::{optional, shaped, slice};
use super::forest::Target;
use crate::boosting::best_sharpness;
use crate::data::{self, Weights};
use crate::error::Result;
use crate::objective::{self, LogLoss, Loss, Rows};
use crate::require;
use crate::runtime::{math, memory};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

#[pyclass(module = "rboost._core")]
pub struct Objective {
    objective: Box<dyn objective::Objective>,
    target: data::Target,
    weights: Vec<f64>,
}

impl Objective {
    fn score_unit(&self) -> f64 {
        self.objective.units(self.target.unit).score
    }

    fn checked<'a>(&self, scores: &'a PyReadonlyArray2<f64>) -> Result<&'a [f64]> {
        require!(
            scores.shape() == [self.weights.len(), self.objective.n_outputs()],
            "the scores do not fit the target"
        );
        slice(scores)
    }
}

#[pymethods]
impl Objective {
    #[new]
    #[pyo3(signature = (name, target, weights = None, *, alpha = 0.9, smoothing = 0.0))]
    fn new(
        name: &str,
        target: &Target,
        weights: Option<PyReadonlyArray1<f64>>,
        alpha: f64,
        smoothing: f64,
    ) -> Result<Self> {
        let target = target.0.clone();
        let mut objective = Loss { name, parameter: alpha }.objective(&target)?;
        if smoothing != 0.0 {
            require!(name == "log_loss", "only the log loss takes smoothing");
            objective = Box::new(LogLoss { n_classes: target.n_columns(), smoothing });
        }
        objective.link().check(objective.n_outputs())?;
        let weights = Weights::new(optional(&weights)?, target.n_rows())?.values;
        Ok(Self { objective, target, weights })
    }

    fn initial_scores<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let scores = self.objective.initial_scores(self.target.labels(), &self.weights);
        PyArray1::from_iter(py, scores.iter().map(|score| score * self.score_unit()))
    }

    fn mean_loss(&mut self, scores: PyReadonlyArray2<f64>) -> Result<f64> {
        let given = self.checked(&scores)?;
        let mut scores = memory::with_capacity(given.len())?;
        scores.extend(given.iter().map(|score| score / self.score_unit()));
        let rows = Rows { labels: self.target.labels(), scores: &scores };
        self.objective.adapt(rows, &self.weights);
        Ok(self.objective.mean_loss(rows, &self.weights))
    }

    fn unscaled(&self, loss: f64) -> f64 {
        self.objective.unscaled(loss, self.target.unit)
    }

    fn best_sharpness(
        &self,
        scores: PyReadonlyArray2<f64>,
        offsets: Vec<f64>,
    ) -> Result<(f64, f64)> {
        require!(offsets.len() == self.objective.n_outputs(), "each score needs an offset");
        let rows = Rows { labels: self.target.labels(), scores: self.checked(&scores)? };
        Ok(best_sharpness(&*self.objective, rows, &self.weights, &offsets, 0.0))
    }
}

#[pyfunction]
pub fn scores_of<'py>(
    py: Python<'py>,
    loss: &str,
    probabilities: PyReadonlyArray2<f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (n_rows, n_classes) = (probabilities.shape()[0], probabilities.shape()[1]);
    let objective = Loss { name: loss, parameter: 0.0 }
        .objective(&data::Target::classes(&[0], &[n_classes as u32])?)?;
    shaped(py, objective.scores_of(slice(&probabilities)?), (n_rows, objective.n_outputs()))
}

#[pyfunction]
pub fn log(py: Python<'_>, mut values: Vec<f64>) -> Bound<'_, PyArray1<f64>> {
    math::ln_all(&mut values);
    values.into_pyarray(py)
}
