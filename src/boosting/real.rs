//! Real AdaBoost: a group's log-odds, smoothed by the weight of about one row.

use super::confidence::{Formula, GroupStats};
use crate::error::Result;
use crate::runtime::math;

pub const FORMULA: Formula = Formula { is_binary: true, is_timid: false, scores };

fn scores(stats: &GroupStats) -> Result<Vec<f64>> {
    let smoothing = 1.0 / stats.n_rows.max(1) as f64;
    let mut odds: Vec<f64> = stats
        .class_weights()
        .map(|[against, favour]| (favour + smoothing) / (against + smoothing))
        .collect();
    math::ln_all(&mut odds);
    Ok(odds)
}
