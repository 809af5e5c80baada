//! Gentle AdaBoost: a group's mean of the labels ±1, which is half the log-odds that it adds.

use super::confidence::{Formula, GroupStats};
use crate::error::Result;

pub const FORMULA: Formula = Formula { is_binary: true, is_timid: false, scores };

fn scores(stats: &GroupStats) -> Result<Vec<f64>> {
    Ok(stats
        .class_weights()
        .map(|[against, favour]| {
            2.0 * (favour - against) / (favour + against).max(f64::MIN_POSITIVE)
        })
        .collect())
}
