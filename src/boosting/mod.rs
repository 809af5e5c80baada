//! One boosting loop, and a rule for each variant.
//!
//! A rule hands out a task, weighs the member that was fitted to it, and absorbs the member's
//! outputs. A member sorts the rows into *groups*: a tree's leaves, or the classes it predicts.

mod booster;
mod confidence;
mod distribution;
mod fit;
mod gentle;
mod gradient;
mod isotonic;
mod logit;
mod modest;
mod named;
mod r2;
mod real;
mod rule;
mod samme;
mod samme_r;
mod temperature;
mod training;

pub use booster::Booster;
pub use named::{contributions, needs_groups};
pub use rule::{Record, Stop};
pub use temperature::{Reading, best_sharpness};
pub use training::BoosterSettings;

use fit::Fit;
use named::rule_named;
use rule::{Outputs, Rule, Step};
use training::Training;
