//! The histogram booster.

use super::convert::{Input, optional, shaped, slice};
use super::forest::Target;
use super::model::Model;
use super::run::{run, work};
use crate::error::Result;
use crate::histogram_boosting::{self as engine, Interactions};
use crate::objective::Loss;
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

/// X, its chosen rows, and their target, weights and initial scores.
#[derive(FromPyObject)]
pub struct Examples<'py>(
    Input<'py>,
    Option<PyReadonlyArray1<'py, u32>>,
    PyRef<'py, Target>,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<PyReadonlyArray2<'py, f64>>,
);

impl Examples<'_> {
    fn borrowed(&self) -> Result<engine::Examples<'_>> {
        let Self(x, rows, target, weights, scores) = self;
        Ok(engine::Examples {
            x: x.matrix()?,
            rows: optional(rows)?,
            target: &target.0,
            weights: optional(weights)?,
            scores: optional(scores)?,
        })
    }
}

#[pyclass(frozen, module = "rboost._core")]
pub struct HistogramSettings(engine::HistogramSettings);

#[pymethods]
impl HistogramSettings {
    #[new]
    #[pyo3(signature = (
        *, learning_rate, max_bins, max_leaf_nodes, max_depth, min_samples_leaf, l1_regularization,
        l2_regularization, max_features, subsample, seed, monotonic = None, interactions = None,
    ))]
    #[allow(clippy::too_many_arguments, reason = "keyword arguments")]
    fn new(
        learning_rate: f64,
        max_bins: usize,
        max_leaf_nodes: Option<usize>,
        max_depth: Option<usize>,
        min_samples_leaf: usize,
        l1_regularization: f64,
        l2_regularization: f64,
        max_features: f64,
        subsample: f64,
        seed: u64,
        monotonic: Option<Vec<i8>>,
        interactions: Option<Bound<PyAny>>,
    ) -> PyResult<Self> {
        let interactions = match interactions {
            None => Interactions::AtMost(usize::MAX),
            Some(given) => given
                .extract()
                .map(Interactions::AtMost)
                .or_else(|_| given.extract().map(Interactions::Groups))?,
        };
        Ok(Self(engine::HistogramSettings {
            learning_rate,
            max_bins,
            max_leaf_nodes: max_leaf_nodes.unwrap_or(usize::MAX),
            max_depth: max_depth.unwrap_or(usize::MAX),
            min_samples_leaf,
            l1_regularization,
            l2_regularization,
            max_features,
            subsample,
            monotonic: monotonic.unwrap_or_default(),
            interactions,
            seed,
        }))
    }
}

#[pyclass(module = "rboost._core")]
pub struct HistogramBooster {
    booster: engine::HistogramBooster,
    n_threads: usize,
    round_work: usize,
}

#[pymethods]
impl HistogramBooster {
    #[new]
    #[pyo3(signature = (
        loss, settings, training, validation = None, *, categorical, base, n_threads,
        parameter = 0.5, first_round = 0,
    ))]
    #[allow(clippy::too_many_arguments, reason = "keyword arguments")]
    fn new(
        py: Python,
        loss: &str,
        settings: &HistogramSettings,
        training: Examples,
        validation: Option<Examples>,
        categorical: Vec<usize>,
        base: Vec<f64>,
        n_threads: usize,
        parameter: f64,
        first_round: usize,
    ) -> PyResult<Self> {
        let training = training.borrowed()?;
        let validation = validation.as_ref().map(Examples::borrowed).transpose()?;
        let round_work = work(&[training.x.n_stored() + 10 * training.x.shape().1, base.len(), 10]);
        let loss = Loss { name: loss, parameter };
        let booster = run(py, n_threads, work(&[round_work, 3]), None, |control| {
            let mut booster = engine::HistogramBooster::new(
                loss,
                settings.0.clone(),
                &training,
                &categorical,
                base,
                first_round,
                control,
            )?;
            validation
                .iter()
                .try_for_each(|examples| booster.validate_on(loss, examples, control))?;
            Ok(booster)
        })?;
        Ok(Self { booster, n_threads, round_work })
    }

    #[getter]
    fn n_rounds(&self) -> usize {
        self.booster.n_rounds()
    }

    #[pyo3(signature = (n_rounds, progress = None))]
    fn grow(&mut self, py: Python, n_rounds: usize, progress: Option<Py<PyAny>>) -> PyResult<()> {
        let work = work(&[self.round_work, n_rounds]);
        run(py, self.n_threads, work, progress.as_ref(), |control| {
            self.booster.grow(n_rounds, control)
        })
    }

    fn set_gradients(
        &mut self,
        gradients: PyReadonlyArray2<f64>,
        hessians: PyReadonlyArray2<f64>,
    ) -> Result<()> {
        self.booster.set_gradients(slice(&gradients)?, slice(&hessians)?)
    }

    #[pyo3(signature = (*, validation = false))]
    fn scores<'py>(
        &self,
        py: Python<'py>,
        validation: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (scores, n_outputs) =
            (self.booster.scores(validation)?, self.booster.model().n_outputs());
        let shape = (scores.len() / n_outputs, n_outputs);
        shaped(py, scores, shape)
    }

    #[pyo3(signature = (*, validation = false))]
    fn losses<'py>(
        &self,
        py: Python<'py>,
        validation: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let losses = self.booster.losses(validation)?;
        let shape = (losses.len(), 2);
        shaped(py, losses.into_flattened(), shape)
    }

    fn model(&self) -> Model {
        self.booster.model().clone().into()
    }
}
