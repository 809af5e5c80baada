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

// Built into the unit tests, so that `cargo test` compiles the crate once.
#[cfg(test)]
extern crate self as rboost;
#[cfg(test)]
#[path = "../tests/engine/main.rs"]
mod engine_tests;

#[cfg(feature = "python")]
mod python;
