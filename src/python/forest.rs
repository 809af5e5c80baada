//! Data, settings and forests.

use super::convert::{Input, named, optional, shaped, slice};
use super::model::Model;
use super::run::{run, work};
use crate::bagging::{self, SamplingSettings, Stream};
use crate::criterion::Criterion;
use crate::split::SplitSettings;
use crate::{data, grow};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

#[pyclass(frozen, module = "rboost._core")]
pub struct Dataset(pub data::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    #[pyo3(signature = (x, categorical, n_threads, rows = None, *, random_splits = false))]
    fn new(
        py: Python,
        x: Input,
        categorical: Vec<usize>,
        n_threads: usize,
        rows: Option<PyReadonlyArray1<u32>>,
        random_splits: bool,
    ) -> PyResult<Self> {
        let x = x.matrix()?;
        let rows = optional(&rows)?.map(<[u32]>::to_vec);
        let job = |control: &_| {
            let dataset = data::Dataset::new(x, &categorical, rows.as_deref(), control)?;
            if random_splits { dataset.for_random_splits() } else { Ok(dataset) }
        };
        run(py, n_threads, work(&[x.n_stored() + 10 * x.shape().1, 10]), None, job).map(Self)
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows
    }

    #[getter]
    fn n_features(&self) -> usize {
        self.0.n_features()
    }
}

impl Dataset {
    /// The work of growing so many trees.
    pub fn work(&self, n_trees: usize) -> usize {
        work(&[self.0.n_rows, self.0.n_features(), n_trees, 20])
    }
}

#[pyclass(frozen, module = "rboost._core")]
pub struct Target(pub data::Target);

#[pymethods]
impl Target {
    #[staticmethod]
    fn classes(codes: PyReadonlyArray2<u32>, n_classes: Vec<u32>) -> PyResult<Self> {
        Ok(Self(data::Target::classes(slice(&codes)?, &n_classes)?))
    }

    #[staticmethod]
    fn values(y: PyReadonlyArray2<f64>) -> PyResult<Self> {
        Ok(Self(data::Target::values(slice(&y)?, y.shape()[1])?))
    }
}

#[pyclass(frozen, module = "rboost._core")]
pub struct TreeSettings(pub grow::TreeSettings);

#[pymethods]
impl TreeSettings {
    #[new]
    #[pyo3(signature = (
        *, criterion, random_splits = false, max_depth = None, min_samples_split = 2,
        min_samples_leaf = 1, min_weight_fraction_leaf = 0.0, max_features = None,
        max_leaf_nodes = None, min_impurity_decrease = 0.0, ccp_alpha = 0.0, monotonic = None,
    ))]
    #[allow(clippy::too_many_arguments, reason = "keyword arguments")]
    fn new(
        criterion: &str,
        random_splits: bool,
        max_depth: Option<usize>,
        min_samples_split: usize,
        min_samples_leaf: u32,
        min_weight_fraction_leaf: f64,
        max_features: Option<usize>,
        max_leaf_nodes: Option<usize>,
        min_impurity_decrease: f64,
        ccp_alpha: f64,
        monotonic: Option<Vec<i8>>,
    ) -> PyResult<Self> {
        let split = SplitSettings {
            criterion: named(Criterion::NAMED, criterion)?,
            random: random_splits,
            max_features: max_features.unwrap_or(usize::MAX),
            min_samples_leaf: min_samples_leaf as usize,
            monotonic: monotonic
                .filter(|signs| signs.iter().any(|&sign| sign != 0))
                .unwrap_or_default(),
            tuning: Default::default(),
        };
        let max_depth = max_depth.unwrap_or(usize::MAX);
        Ok(Self(grow::TreeSettings {
            split,
            max_depth,
            min_samples_split,
            min_weight_fraction_leaf,
            max_leaf_nodes,
            min_impurity_decrease,
            ccp_alpha,
        }))
    }
}

#[pyclass(frozen, module = "rboost._core")]
pub struct Sampling(bagging::Sampling);

type Pair<'py, A, B> = (Bound<'py, A>, Bound<'py, B>);

#[pymethods]
impl Sampling {
    #[new]
    #[pyo3(signature = (
        n_rows, n_features, *, weights = None, bootstrap = false, row_share = 1.0,
        features_drawn = None, bootstrap_features = false, balance = false,
    ))]
    #[allow(clippy::too_many_arguments, reason = "keyword arguments")]
    fn new(
        n_rows: usize,
        n_features: usize,
        weights: Option<PyReadonlyArray1<f64>>,
        bootstrap: bool,
        row_share: f64,
        features_drawn: Option<usize>,
        bootstrap_features: bool,
        balance: bool,
    ) -> PyResult<Self> {
        let settings = SamplingSettings {
            bootstrap,
            row_fraction: row_share,
            features_drawn,
            bootstrap_features,
            balance,
        };
        Ok(Self(bagging::Sampling::new(
            data::Weights::new(optional(&weights)?, n_rows)?,
            n_features,
            settings,
        )?))
    }

    #[getter]
    fn n_draws(&self) -> usize {
        self.0.n_draws
    }

    fn rows<'py>(
        &self,
        py: Python<'py>,
        seed: u64,
        member: usize,
    ) -> PyResult<Pair<'py, PyArray1<u32>, PyArray1<f64>>> {
        let mut rows = crate::runtime::memory::with_capacity(self.0.n_draws)?;
        let (weights, unit) = self.0.row_weights();
        self.0.draw(seed, member, |row| rows.push(row as u32));
        let weights = PyArray1::from_iter(py, rows.iter().map(|&row| weights[row as usize] * unit));
        Ok((rows.into_pyarray(py), weights))
    }

    fn features<'py>(
        &self,
        py: Python<'py>,
        seed: u64,
        member: usize,
    ) -> Bound<'py, PyArray1<u32>> {
        self.0
            .features(seed, member)
            .unwrap_or_else(|| (0..self.0.n_features() as u32).collect())
            .into_pyarray(py)
    }
}

#[pyfunction]
pub fn order_categories<'py>(
    py: Python<'py>,
    codes: PyReadonlyArray1<f32>,
    n_categories: usize,
    target: &Target,
    weights: Option<PyReadonlyArray1<f64>>,
) -> PyResult<Pair<'py, PyArray1<u32>, PyArray1<f32>>> {
    let codes = slice(&codes)?;
    let weights = data::Weights::new(optional(&weights)?, codes.len())?;
    let job = |control: &_| {
        data::order_categories(codes, n_categories, &target.0, &weights.values, control)
    };
    let found = run(py, 1, work(&[codes.len().saturating_add(n_categories), 100]), None, job)?;
    Ok((found.order.into_pyarray(py), found.stand_ins.into_pyarray(py)))
}

#[pyfunction]
pub fn member_seed(seed: u64, member: usize) -> u64 {
    Stream::Tree.seed(seed, member) >> 33
}

#[pyfunction]
#[pyo3(signature = (dataset, target, settings, sampling, seed, start, stop, n_threads, progress = None))]
#[allow(clippy::too_many_arguments, reason = "the parts of a fit")]
pub fn grow_forest(
    py: Python,
    dataset: &Dataset,
    target: &Target,
    settings: &TreeSettings,
    sampling: &Sampling,
    seed: u64,
    start: usize,
    stop: usize,
    n_threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let job = |control: &_| {
        bagging::grow_forest(
            &dataset.0,
            &target.0,
            &settings.0,
            &sampling.0,
            seed,
            start..stop,
            control,
        )
    };
    run(py, n_threads, dataset.work(stop.saturating_sub(start)), progress.as_ref(), job)
        .map(Model::from)
}

#[pyfunction]
pub fn out_of_bag<'py>(
    py: Python<'py>,
    model: &Model,
    x: Input,
    sampling: &Sampling,
    seed: u64,
    start: usize,
    n_threads: usize,
) -> PyResult<Pair<'py, PyArray2<f64>, PyArray1<u32>>> {
    let x = x.matrix()?;
    let n_outputs = model.0.model.n_outputs();
    let table = run(py, n_threads, model.work(x), None, |control| {
        bagging::out_of_bag(&model.0, x, &sampling.0, seed, start, control)
    })?;
    let rows = table.chunks(n_outputs + 1);
    let sums = shaped(
        py,
        rows.clone().flat_map(|row| &row[..n_outputs]).copied().collect(),
        (x.n_rows(), n_outputs),
    )?;
    Ok((sums, PyArray1::from_iter(py, rows.map(|row| row[n_outputs] as u32))))
}

#[pyfunction]
pub fn permutation_importance<'py>(
    py: Python<'py>,
    model: &Model,
    x: Input,
    target: &Target,
    sampling: &Sampling,
    seed: u64,
    n_threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let x = x.matrix()?;
    let forest = &model.0.model;
    let job = |control: &_| {
        bagging::permutation_importance(forest, x, &target.0, &sampling.0, seed, control)
    };
    shaped(
        py,
        run(py, n_threads, work(&[model.work(x), 10]), None, job)?,
        (forest.members.len(), forest.n_features),
    )
}
