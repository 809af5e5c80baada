//! The losses that boosting lowers. Each stands here once, for the initial scores, training and
//! validation, and works on any slice of the rows.

mod absolute_error;
mod exponential;
mod huber;
mod interface;
mod log_loss;
pub mod newton;
mod quantile;
mod renewal;
mod squared_error;
mod tweedie;

pub use interface::{Evaluation, Objective, Renewal, Rows, Terms, Units};
use interface::{initial_quantile, weighted_pairs};
pub use log_loss::LogLoss;
pub use renewal::renew_leaves;

use crate::data::{Labels, Target};
use crate::error::{Error, Result};
use crate::model::LinkKind;
use crate::require;
use tweedie::Tweedie;

/// An objective's name, and its quantile or power if it takes one.
#[derive(Clone, Copy)]
pub struct Loss<'a> {
    pub name: &'a str,
    pub parameter: f64,
}

impl Loss<'_> {
    pub fn objective(self, target: &Target) -> Result<Box<dyn Objective>> {
        let unknown = || Error::Invalid(format!("{} is no known loss", self.name));
        named(self.name, self.parameter, target)?.ok_or_else(unknown)
    }
}

/// The objective with this name, if there is one. `alpha` is its quantile or power.
pub fn named(name: &str, alpha: f64, target: &Target) -> Result<Option<Box<dyn Objective>>> {
    let n_classes = target.n_columns();
    let objective: Box<dyn Objective> = match name {
        "squared_error" => Box::new(squared_error::SquaredError),
        "absolute_error" => Box::new(absolute_error::AbsoluteError),
        "huber" => Box::new(huber::Huber { alpha, delta: f64::MAX }),
        "quantile" => Box::new(quantile::Quantile { alpha }),
        "log_loss" => Box::new(LogLoss { n_classes, smoothing: 0.0 }),
        "exponential" => Box::new(exponential::Exponential),
        "poisson" => Box::new(Tweedie::new(1.0, target)?),
        "gamma" => Box::new(Tweedie::new(2.0, target)?),
        "tweedie" => Box::new(Tweedie::new(alpha, target)?),
        _ => return Ok(None),
    };
    let has_classes = matches!(target.labels(), Labels::Classes(_));
    require!(
        target.widths.len() == 1
            && has_classes
                == matches!(objective.link().kind, LinkKind::Logistic | LinkKind::Softmax),
        "the loss {name} does not suit this target"
    );
    require!(name != "exponential" || n_classes == 2, "the exponential loss needs two classes");
    require!(
        name == "tweedie" || (0.0..=1.0).contains(&alpha),
        "the quantile must lie between 0 and 1"
    );
    Ok(Some(objective))
}
