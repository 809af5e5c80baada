//! SAMME.R: a class's score is its log probability, less the mean over the classes.

use super::confidence::{Formula, GroupStats};
use crate::error::Result;
use crate::runtime::{math, memory};

pub const FORMULA: Formula = Formula { is_binary: false, is_timid: false, scores };

fn scores(GroupStats { probabilities, .. }: &GroupStats) -> Result<Vec<f64>> {
    let mut logs: Vec<f64> = memory::zeroed(probabilities.n_rows(), probabilities.width)?;
    logs.chunks_mut(probabilities.width)
        .enumerate()
        .for_each(|(group, out)| probabilities.read(group, out));
    logs.iter_mut().for_each(|probability| *probability = probability.max(f64::EPSILON));
    math::ln_all(&mut logs);
    if probabilities.width == 2 {
        return Ok(logs.chunks(2).map(|logs| logs[1] - logs[0]).collect());
    }
    for logs in logs.chunks_mut(probabilities.width) {
        let mean = math::sum(logs) / logs.len() as f64;
        logs.iter_mut().for_each(|log| *log -= mean);
    }
    Ok(logs)
}
