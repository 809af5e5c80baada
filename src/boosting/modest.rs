//! Modest AdaBoost: a class's weight in a group counts less where the group holds many of its
//! easy rows. The inverted distribution, which measures those, is in proportion to 1 / D.

use super::confidence::{Formula, GroupStats, Groups};
use super::fit::sum_by_slot;
use crate::error::{Error, Result};

pub const FORMULA: Formula = Formula { is_binary: true, is_timid: true, scores };

fn scores(stats: &GroupStats) -> Result<Vec<f64>> {
    let Some(Groups { masses, of_row, classes, weights, given_weights }) = &stats.groups else {
        return Err(Error::Invalid("modest needs a member's predicted classes".into()));
    };
    // Only boosting's own factor is inverted, so that a weight of 2 is the same as two rows.
    let inverse = |row: usize| given_weights[row] * given_weights[row] / weights[row].max(1e-290);
    let inverted = sum_by_slot(
        2 * masses.len(),
        of_row.len(),
        |row| (2 * of_row[row] + classes[row]) as usize,
        inverse,
    );
    let total = inverted.iter().sum::<f64>();
    let score = |([against, favour], inverted): ([f64; 2], &[f64])| {
        2.0 * (favour * (1.0 - inverted[1] / total) - against * (1.0 - inverted[0] / total))
    };
    Ok(stats.class_weights().zip(inverted.chunks(2)).map(score).collect())
}
