//! The losses that boosting lowers. Each stands here once, for the initial scores, training and
//! validation, and works on any slice of the rows.

mod absolute_error;
mod exponential;
mod huber;
mod interface;
mod log_loss;
mod quantile;
mod squared_error;

pub use interface::{Evaluation, Objective, Renewal, Rows, Terms};
use interface::{initial_quantile, weighted_pairs};
pub use log_loss::LogLoss;

use crate::data::{Labels, Target};
use crate::error::Result;
use crate::model::Link;
use crate::require;

/// The objective with this name, if there is one. `alpha` is the quantile of those that take one.
pub fn named(name: &str, alpha: f64, target: &Target) -> Result<Option<Box<dyn Objective>>> {
    let n_classes = target.n_columns();
    let objective: Box<dyn Objective> = match name {
        "squared_error" => Box::new(squared_error::SquaredError),
        "absolute_error" => Box::new(absolute_error::AbsoluteError),
        "huber" => Box::new(huber::Huber { alpha, delta: f64::MAX }),
        "quantile" => Box::new(quantile::Quantile { alpha }),
        "log_loss" => Box::new(LogLoss { n_classes, smoothing: 0.0 }),
        "exponential" => Box::new(exponential::Exponential),
        _ => return Ok(None),
    };
    let has_classes = matches!(target.labels(), Labels::Classes(_));
    require!(
        target.widths.len() == 1 && has_classes != (objective.link() == Link::IDENTITY),
        "the loss {name} does not suit this target"
    );
    require!(name != "exponential" || n_classes == 2, "the exponential loss needs two classes");
    require!((0.0..=1.0).contains(&alpha), "alpha must lie between 0 and 1");
    Ok(Some(objective))
}
