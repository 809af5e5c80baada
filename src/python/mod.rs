//! The bindings; `python/rboost/_core.pyi` documents them.

mod boosting;
mod convert;
mod forest;
mod histogram_boosting;
mod model;
mod objective;
mod run;

use crate::error::{Error, Limit};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) => PyValueError::new_err(error.to_string()),
            Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(error.to_string()),
        }
    }
}

#[pymodule]
mod _core {
    use super::*;

    #[pymodule_export]
    use super::boosting::{
        Booster, RunningMedian, calibrated, contributions, needs_groups, weighted_median,
    };
    #[pymodule_export]
    use super::forest::{
        Dataset, Sampling, Target, TreeSettings, grow_forest, member_seed, order_categories,
        out_of_bag, permutation_importance,
    };
    #[pymodule_export]
    use super::histogram_boosting::{HistogramBooster, HistogramSettings};
    #[pymodule_export]
    use super::model::{Link, Model};
    #[pymodule_export]
    use super::objective::{Objective, log, scores_of};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add(
            "LIMITS",
            std::collections::BTreeMap::from(Limit::ALL.map(|limit| (limit.name, limit.most))),
        )
    }
}
