//! Exact decision trees, forests and boosting. A module imports only from those above it.

pub mod error;

#[macro_use]
pub mod runtime;

pub mod data;

pub mod criterion;

pub mod split;

pub mod tree;

pub mod model;

pub mod predict;

pub mod objective;

pub mod bagging;
pub mod boosting;

pub mod explain;

#[cfg(feature = "python")]
mod python;
