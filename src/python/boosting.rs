//! Boosting, for trees and for members that Python fits.

use super::convert::{Input, optional, slice, table_from, table_to};
use super::forest::{Dataset, Target, TreeSettings};
use super::model::{Link, Model};
use super::run::{run, work};
use crate::boosting::{self, BoosterSettings, Record, Stop};
use crate::data::Labels;
use crate::error::Result;
use crate::model::{Combine, median};
use crate::require;
use crate::runtime::math;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(module = "rboost._core")]
pub struct Booster(boosting::Booster);

#[pymethods]
impl Booster {
    #[new]
    #[pyo3(signature = (
        rule, target, *, learning_rate, seed, weights = None, base = None, initial_scores = None,
        alpha = 0.9, subsample = 1.0,
    ))]
    #[allow(clippy::too_many_arguments, reason = "keyword arguments")]
    fn new(
        rule: &str,
        target: &Target,
        learning_rate: f64,
        seed: u64,
        weights: Option<PyReadonlyArray1<f64>>,
        base: Option<Vec<f64>>,
        initial_scores: Option<PyReadonlyArray2<f64>>,
        alpha: f64,
        subsample: f64,
    ) -> Result<Self> {
        let weights = optional(&weights)?;
        let base = base.as_deref();
        let initial_scores = optional(&initial_scores)?;
        let settings = BoosterSettings {
            learning_rate,
            seed,
            weights,
            base,
            initial_scores,
            alpha,
            subsample,
        };
        boosting::Booster::new(rule, target.0.clone(), &settings).map(Self)
    }

    #[getter]
    fn n_rounds(&self) -> usize {
        self.0.n_rounds()
    }

    #[getter]
    fn members_per_round(&self) -> usize {
        self.0.members_per_round()
    }

    #[getter]
    fn task_columns(&self) -> u32 {
        self.0.task_columns()
    }

    #[getter]
    fn combine(&self) -> &'static str {
        Combine::NAMED[self.0.combine() as usize].0
    }

    #[getter]
    fn stop_reason(&self) -> Option<&'static str> {
        self.0.stop.map(|stop| match stop {
            Stop::PerfectFit => "perfect_fit",
            Stop::NoBetterThanChance => "no_better_than_chance",
            Stop::Diverged => "diverged",
        })
    }

    #[getter]
    fn link(&self) -> Link {
        Link(self.0.link())
    }

    #[getter]
    fn has_diverged(&self) -> bool {
        self.0.has_diverged()
    }

    fn readings(&self, start: usize) -> Vec<(f64, f64, Option<f64>)> {
        let readings = self.0.readings().iter().skip(start);
        readings.map(|reading| (reading.temperature, reading.gap, reading.loss)).collect()
    }

    fn count_splits(&self, n_rounds: usize) -> usize {
        self.0.split_counts().take(n_rounds.saturating_mul(self.members_per_round())).sum()
    }

    fn history<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let history = PyDict::new(py);
        let column = |read: fn(&Record) -> Option<f64>| {
            PyArray1::from_iter(py, self.0.history.iter().filter_map(read))
        };
        history.set_item("weight", column(|record| Some(record.weight)))?;
        history.set_item("temperature", column(|record| Some(record.temperature)))?;
        history.set_item("error", column(|record| Some(record.error)))?;
        if self.0.history.iter().any(|record| record.held_out.is_some()) {
            history.set_item("held_out_before", column(|record| Some(record.held_out?[0])))?;
            history.set_item("held_out_after", column(|record| Some(record.held_out?[1])))?;
        }
        Ok(history)
    }

    #[pyo3(signature = (dataset, settings, n_rounds, n_threads, progress = None))]
    fn grow(
        &mut self,
        py: Python,
        dataset: &Dataset,
        settings: &TreeSettings,
        n_rounds: usize,
        n_threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let work = dataset.work(work(&[n_rounds, self.members_per_round()]));
        run(py, n_threads, work, progress.as_ref(), |control| {
            self.0.grow(&dataset.0, &settings.0, n_rounds, control)
        })
    }

    fn replay(
        &mut self,
        py: Python,
        model: &Model,
        x: Input,
        n_rounds: usize,
        n_threads: usize,
    ) -> PyResult<()> {
        let x = x.matrix()?;
        let work = work(&[x.n_rows(), n_rounds, self.members_per_round(), 20]);
        run(py, n_threads, work, None, |control| {
            self.0.replay(&model.0.model, x, n_rounds, control)
        })
    }

    fn model(&self, n_features: usize) -> Result<Model> {
        self.0.model(n_features).map(Model::from)
    }

    fn sample_weights<'py>(&mut self, py: Python<'py>) -> Floats<'py> {
        self.0.sample_weights().into_pyarray(py)
    }

    fn task<'py>(&mut self, py: Python<'py>) -> Result<(Floats<'py>, Bound<'py, PyAny>)> {
        let (labels, weights, unit) = self.0.task()?;
        let labels = match labels {
            Labels::Classes(classes) => classes.to_pyarray(py).into_any(),
            Labels::Values(values) => {
                PyArray1::from_iter(py, values.iter().map(|value| value * unit)).into_any()
            }
        };
        let total = math::sum(weights);
        Ok((PyArray1::from_iter(py, weights.iter().map(|weight| weight / total)), labels))
    }

    #[pyo3(signature = (outputs, groups = None, monotonic = false))]
    fn absorb<'py>(
        &mut self,
        py: Python<'py>,
        outputs: PyReadonlyArray2<f64>,
        groups: Option<PyReadonlyArray1<u32>>,
        monotonic: bool,
    ) -> PyResult<(f64, Bound<'py, PyArray2<f64>>)> {
        let (weight, table) =
            self.0.absorb_foreign(table_from(&outputs)?, optional(&groups)?, monotonic)?;
        Ok((weight, table_to(py, &table)?))
    }
}

#[pyfunction]
pub fn calibrated(model: &Model, base: Vec<f64>, temperatures: Vec<f64>) -> Result<Model> {
    let model = &model.0.model;
    require!(
        base.len() == model.n_outputs() && base.iter().all(|score| score.is_finite()),
        "the base needs {} finite scores",
        model.n_outputs()
    );
    require!(
        temperatures.len() == model.temperatures.len()
            && temperatures.iter().all(|value| value.is_normal() && *value > 0.0),
        "each round needs a positive temperature"
    );
    Ok(crate::model::Model { base, temperatures, ..model.clone() }.into())
}

#[pyfunction]
pub fn needs_groups(rule: &str) -> bool {
    boosting::needs_groups(rule)
}

#[pyfunction]
pub fn contributions<'py>(
    py: Python<'py>,
    rule: &str,
    outputs: PyReadonlyArray2<f64>,
    n_training_rows: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    table_to(py, &boosting::contributions(rule, table_from(&outputs)?, n_training_rows)?)
}

#[pyclass(module = "rboost._core")]
pub struct RunningMedian(median::RunningMedian);

#[pymethods]
impl RunningMedian {
    #[new]
    fn new(n_rows: usize) -> Self {
        Self(median::RunningMedian::new(n_rows))
    }

    fn add<'py>(
        &mut self,
        py: Python<'py>,
        values: PyReadonlyArray1<f64>,
        weight: f64,
    ) -> Result<Floats<'py>> {
        require!(
            values.len() == self.0.n_rows(),
            "there must be a value for each of the {} rows",
            self.0.n_rows()
        );
        Ok(self.0.add(slice(&values)?, weight).into_pyarray(py))
    }
}

#[pyfunction]
pub fn weighted_median<'py>(
    py: Python<'py>,
    values: PyReadonlyArray2<f64>,
    weights: PyReadonlyArray1<f64>,
) -> Result<Floats<'py>> {
    let (n_rows, n_members) = (values.shape()[0], values.shape()[1]);
    require!(
        n_members == weights.len() && n_members > 0,
        "there must be a weight for each of at least one member"
    );
    let by_member: Vec<f64> = values.as_array().t().iter().copied().collect();
    let mut medians = vec![0.0; n_rows];
    median::across(&by_member, slice(&weights)?, &mut medians);
    Ok(medians.into_pyarray(py))
}
