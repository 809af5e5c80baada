//! Fitted models.

use super::convert::{Input, NumberList, named, shaped, slice};
use super::run::{WORTH_THREADS, run, work};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::numbers::Numbers;
use crate::model::{self, Combine, LinkKind};
use crate::predict::Predictor;
use crate::runtime::memory;
use crate::{explain, tree, with_numbers};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use std::collections::BTreeMap;
use std::sync::OnceLock;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Grid<'py, T> = Bound<'py, PyArray2<T>>;
type Cube<'py> = Bound<'py, PyArray3<f64>>;

#[pyclass(frozen, module = "rboost._core")]
pub struct Link(pub model::Link);

#[pymethods]
impl Link {
    #[new]
    #[pyo3(signature = (kind, smoothing = 0.0))]
    fn new(kind: &str, smoothing: f64) -> PyResult<Self> {
        Ok(Self(model::Link { kind: named(&LinkKind::NAMED, kind)?, smoothing }))
    }

    #[getter]
    fn kind(&self) -> &'static str {
        LinkKind::NAMED[self.0.kind as usize].0
    }

    #[getter]
    fn smoothing(&self) -> f64 {
        self.0.smoothing
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        scores: PyReadonlyArray2<f64>,
        temperature: f64,
    ) -> PyResult<Grid<'py, f64>> {
        let (n_rows, n_scores) = (scores.shape()[0], scores.shape()[1]);
        self.0.check(n_scores)?;
        let mut out = memory::zeroed(n_rows, self.0.width(n_scores))?;
        self.0.apply(slice(&scores)?, n_scores, temperature, &mut out);
        shaped(py, out, (n_rows, self.0.width(n_scores)))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&'static str, f64)) {
        (py.get_type::<Self>(), (self.kind(), self.0.smoothing))
    }
}

#[pyclass(frozen, module = "rboost._core")]
pub struct Model(pub Predictor, Size);

struct Size {
    n_nodes: usize,
    first_depth: OnceLock<u32>,
}

impl From<model::Model> for Model {
    fn from(model: model::Model) -> Self {
        let n_nodes = model.members.iter().map(|member| member.tree.nodes.len()).sum();
        Self(Predictor::new(model), Size { n_nodes, first_depth: OnceLock::new() })
    }
}

impl Model {
    /// The work of predicting, which grows with the depth of the trees.
    pub fn work(&self, x: Matrix) -> usize {
        let n_trees = self.0.model.members.len();
        let work_at = |depth| {
            work(&[x.n_rows(), n_trees * depth + self.0.model.n_outputs()])
                .saturating_add(x.n_stored() / 4)
        };
        let balanced = (self.1.n_nodes / n_trees.max(1) + 1).ilog2() as usize;
        if work_at(balanced) < WORTH_THREADS {
            return work_at(balanced);
        }
        // Chains of splits take far longer than their size suggests. The first tree speaks for all.
        let deepest = || {
            self.0.model.members.first().and_then(|member| member.tree.depths().into_iter().max())
        };
        work_at(
            balanced.max(*self.1.first_depth.get_or_init(|| deepest().unwrap_or(0)) as usize / 4),
        )
    }
}

#[pymethods]
impl Model {
    #[getter]
    fn n_features(&self) -> usize {
        self.0.model.n_features
    }

    #[getter]
    fn n_outputs(&self) -> usize {
        self.0.model.n_outputs()
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.model.members.len()
    }

    #[getter]
    fn n_rounds(&self) -> usize {
        self.0.model.temperatures.len()
    }

    #[getter]
    fn combine(&self) -> &'static str {
        Combine::NAMED[self.0.model.combine as usize].0
    }

    #[getter]
    fn link(&self) -> Link {
        Link(self.0.model.link)
    }

    #[getter]
    fn link_kind(&self) -> &'static str {
        LinkKind::NAMED[self.0.model.link.kind as usize].0
    }

    #[getter]
    fn smoothing(&self) -> f64 {
        self.0.model.link.smoothing
    }

    #[getter]
    fn base<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.model.base.to_pyarray(py)
    }

    #[getter]
    fn temperatures<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.model.temperatures.to_pyarray(py)
    }

    #[getter]
    fn tree_weights<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        PyArray1::from_iter(py, self.0.model.members.iter().map(|member| member.weight))
    }

    #[getter]
    fn node_counts<'py>(&self, py: Python<'py>) -> Vector<'py, i64> {
        PyArray1::from_iter(
            py,
            self.0.model.members.iter().map(|member| member.tree.nodes.len() as i64),
        )
    }

    fn used_features(&self) -> Vec<usize> {
        self.0.model.used_features()
    }

    fn scores<'py>(&self, py: Python<'py>, x: Input, n_threads: usize) -> PyResult<Grid<'py, f64>> {
        let x = x.matrix()?;
        shaped(
            py,
            run(py, n_threads, self.work(x), None, |control| self.0.scores(x, control))?,
            (x.n_rows(), self.n_outputs()),
        )
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        n_threads: usize,
    ) -> PyResult<Grid<'py, f64>> {
        let x = x.matrix()?;
        shaped(
            py,
            run(py, n_threads, self.work(x), None, |control| self.0.predict(x, control))?,
            (x.n_rows(), self.0.width()),
        )
    }

    fn predict_class<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        n_threads: usize,
    ) -> PyResult<Vector<'py, i64>> {
        let x = x.matrix()?;
        Ok(run(py, n_threads, self.work(x), None, |control| self.0.predict_class(x, control))?
            .into_pyarray(py))
    }

    fn round_scores<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        start: usize,
        stop: usize,
        n_threads: usize,
    ) -> PyResult<Cube<'py>> {
        let x = x.matrix()?;
        let part = Self::from(self.0.model.rounds(start..stop)?);
        let scores =
            run(py, n_threads, part.work(x), None, |control| part.0.round_scores(x, control))?;
        shaped(py, scores, (stop - start, x.n_rows(), self.n_outputs()))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Input, n_threads: usize) -> PyResult<Grid<'py, i64>> {
        let x = x.matrix()?;
        shaped(
            py,
            run(py, n_threads, self.work(x) + self.1.n_nodes, None, |control| {
                self.0.apply(x, control)
            })?,
            (x.n_rows(), self.n_trees()),
        )
    }

    fn decision_path<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        n_threads: usize,
    ) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
        let x = x.matrix()?;
        let (nodes, starts) =
            run(py, n_threads, work(&[self.work(x) + self.1.n_nodes, 10]), None, |control| {
                self.0.decision_path(x, control)
            })?;
        Ok((nodes.into_pyarray(py), starts.into_pyarray(py)))
    }

    fn shap<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        n_threads: usize,
    ) -> PyResult<(Cube<'py>, Vector<'py, f64>)> {
        let x = x.matrix()?;
        let (values, expected) =
            run(py, n_threads, work(&[x.n_rows() + 8, self.1.n_nodes, 10]), None, |control| {
                explain::shap(&self.0.model, x, control)
            })?;
        Ok((
            shaped(py, values, (x.n_rows(), self.n_features(), self.n_outputs()))?,
            expected.into_pyarray(py),
        ))
    }

    #[pyo3(signature = (n_threads, normalise_trees = true))]
    fn importances<'py>(
        &self,
        py: Python<'py>,
        n_threads: usize,
        normalise_trees: bool,
    ) -> PyResult<Vector<'py, f64>> {
        let job = |_: &_| Ok(explain::importances(&self.0.model, normalise_trees));
        Ok(run(py, n_threads, 20 * self.1.n_nodes, None, job)?.into_pyarray(py))
    }

    fn truncated(&self, n_rounds: usize) -> Result<Self> {
        self.0.model.rounds(0..n_rounds).map(Self::from)
    }

    fn with_hard_votes(&self, n_classes: Option<Vec<usize>>) -> Result<Self> {
        self.0.model.with_hard_votes(n_classes.as_deref()).map(Self::from)
    }

    #[pyo3(signature = (index, features = None))]
    fn member(&self, index: usize, features: Option<Vec<u32>>) -> Result<Self> {
        self.0.model.lone_tree(index, features.as_deref()).map(Self::from)
    }

    #[staticmethod]
    fn concatenate(models: Vec<PyRef<Self>>) -> Result<Self> {
        model::Model::concatenate(models.iter().map(|model| &model.0.model)).map(Self::from)
    }

    fn tree_arrays<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyDict>> {
        let tree = self.0.model.describe(index)?;
        let arrays = PyDict::new(py);
        macro_rules! set {
            ($($name:ident),*) => { $(arrays.set_item(stringify!($name), tree.$name.into_pyarray(py))?;)* };
        }
        set!(children_left, children_right, feature, threshold, missing_go_to_left, impurity);
        set!(n_node_samples, weighted_n_node_samples, depth, category_starts, categories);
        set!(output_starts, output_columns, outputs);
        Ok(arrays)
    }

    fn node_values<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        nodes: PyReadonlyArray1<u32>,
    ) -> PyResult<Grid<'py, f64>> {
        let nodes = slice(&nodes)?;
        let width = self.0.model.member(index)?.tree.fitted.width;
        shaped(py, self.0.model.node_values(index, nodes)?, (nodes.len(), width))
    }

    fn pruning_path<'py>(&self, py: Python<'py>) -> Result<(Vector<'py, f64>, Vector<'py, f64>)> {
        let (alphas, costs) = tree::pruning_path(&self.0.model.member(0)?.tree);
        Ok((alphas.into_pyarray(py), costs.into_pyarray(py)))
    }

    fn to_arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let arrays = PyDict::new(py);
        for (name, numbers) in py.detach(|| self.0.model.to_arrays())? {
            with_numbers!(numbers, list => arrays.set_item(name, list.into_owned().into_pyarray(py)))?;
        }
        Ok(arrays)
    }

    #[staticmethod]
    fn from_arrays(py: Python, arrays: BTreeMap<String, Bound<PyAny>>) -> PyResult<Self> {
        let wrong = |name| {
            crate::error::Error::Invalid(format!(
                "the array {name} is not a list of unsigned or real numbers"
            ))
        };
        let lists = arrays
            .iter()
            .map(|(name, array)| Ok((name, NumberList::new(array).ok_or_else(|| wrong(name))?)));
        let lists = lists.collect::<Result<Vec<_>>>()?;
        let arrays = lists
            .iter()
            .map(|(name, list)| Ok((name.to_string(), list.numbers()?)))
            .collect::<Result<_>>()?;
        Ok(py.detach(|| model::Model::from_arrays(&arrays))?.into())
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyDict>,))> {
        Ok((py.get_type::<Self>().getattr("from_arrays")?, (self.to_arrays(py)?,)))
    }
}
