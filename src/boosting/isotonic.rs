//! Keeps a constrained member monotonic after a rule has rescored its groups.

use crate::tree::Table;

/// Pools the `scores` that break the order of the member's own `outputs` into their weighted mean.
/// Scores that rise with a monotonic member's outputs are monotonic too.
pub fn pool(scores: &mut [f64], outputs: &Table, weights: &[f64]) {
    let key = |group: usize| outputs.values[(group + 1) * outputs.width - 1];
    let mut order: Vec<usize> = (0..scores.len()).collect();
    // Among equal outputs the highest score comes first, so that they are all pooled.
    order.sort_by(|&a, &b| key(a).total_cmp(&key(b)).then(scores[b].total_cmp(&scores[a])));
    // Per pool: its first place in the order, its mean and its weight.
    let mut pools: Vec<(usize, f64, f64)> = Vec::new();
    for (at, &group) in order.iter().enumerate() {
        let mut pool = (at, scores[group], weights[group].max(f64::MIN_POSITIVE));
        while let Some((first, mean, weight)) = pools.pop_if(|last| last.1 > pool.1) {
            let total = weight + pool.2;
            let pooled = mean + (pool.1 - mean) * (pool.2 / total);
            pool = (first, pooled.max(pool.1), total);
        }
        pools.push(pool);
    }
    for &(first, mean, _) in pools.iter().rev() {
        order.drain(first..).for_each(|group| scores[group] = mean);
    }
}
