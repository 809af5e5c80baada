//! Weighted quantiles.

/// Rounding in the sums must not pass over a value that reaches its fraction of the weight exactly.
pub const SLACK: f64 = 1e-13;

/// The lowest value at which `fraction` of the weight is reached. Sorts the (value, weight) pairs
/// only as far as it must, and leaves those below the result first.
pub fn lower_quantile(pairs: &mut [(f64, f64)], fraction: f64) -> f64 {
    let at = quantile_position(pairs, fraction * total(pairs));
    pairs[at].0
}

fn total(pairs: &[(f64, f64)]) -> f64 {
    pairs.iter().map(|pair| pair.1).sum()
}

fn quantile_position(pairs: &mut [(f64, f64)], wanted: f64) -> usize {
    let mut missing = wanted * (1.0 - SLACK);
    let mut start = 0;
    let mut end = pairs.len();
    while end - start > 1 {
        let half = (end - start) / 2;
        pairs[start..end].select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let below = total(&pairs[start..start + half]);
        if below >= missing && below > 0.0 {
            end = start + half;
        } else {
            (start, missing) = (start + half, missing - below);
        }
    }
    start
}

/// As `quantile`, but halfway to the next value where `fraction` of the weight is reached exactly.
pub fn central_quantile(pairs: &mut [(f64, f64)], fraction: f64) -> f64 {
    let wanted = fraction * total(pairs);
    let at = quantile_position(pairs, wanted);
    let (lower, upper) = pairs.split_at(at + 1);
    match upper.iter().map(|pair| pair.0).reduce(f64::min) {
        Some(next) if total(lower) <= wanted * (1.0 + SLACK) => (lower[at].0 + next) / 2.0,
        _ => lower[at].0,
    }
}
