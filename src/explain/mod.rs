//! Why a model predicts what it does.

mod importance;
mod path;
mod quadrature;
mod shap;

pub use importance::importances;
pub use shap::shap;
