//! Exact decision trees, forests and boosting. A module imports only from those above it, so all
//! that comes before `data` serves a fitted model without any training code.

pub mod error;

#[macro_use]
pub mod runtime;

pub mod matrix;

pub mod criterion;

pub mod tree;

pub mod model;

pub mod predict;

pub mod explain;

pub mod data;

pub mod stats;

pub mod split;

pub mod grow;

pub mod objective;

pub mod bagging;

pub mod boosting;
pub mod histogram_boosting;

#[cfg(feature = "python")]
mod python;
