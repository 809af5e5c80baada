//! Finds values that differ only by rounding error, as sin 30° and sin 150° do. A split between
//! them would fail on the same rows served as float32 or through text.

use std::ops::Range;

/// Rounding error is at most this fraction of a value.
const RELATIVE: f64 = 1.0 / (1u64 << 46) as f64;
/// Nor is it more than this, which keeps whole numbers and times in microseconds apart.
const ABSOLUTE: f64 = 1.0 / (1 << 21) as f64;
/// What should be zero, as sin 180°, is told from a tiny scale by the lack of values below this.
const LEAST_ORDINARY: f64 = 1.0 / (1 << 20) as f64;

/// Keeps one of each run of such values in an ascending list. Returns the new rank for each old
/// one, unless nothing changes.
pub fn merge_rounding_errors(values: &mut Vec<f64>) -> Option<Vec<u32>> {
    let residues = zero_residues(values);
    let any_close = values.array_windows().fold(false, |any, &[a, b]| any | is_close(a, b));
    if !any_close && residues.len() < 2 {
        return None;
    }
    let mut ranks = vec![super::MISSING];
    let mut kept = Vec::new();
    let mut start = 0;
    while start < values.len() {
        let is_residue = residues.contains(&start);
        let n_close = values[start..].array_windows().take_while(|&&[a, b]| is_close(a, b)).count();
        let run = if is_residue { start..residues.end } else { start..start + n_close + 1 };
        let is_merged = is_residue || stands_apart(values, run.clone());
        for at in run.clone() {
            if at == start || !is_merged {
                kept.push(values[at]);
            }
            ranks.push(kept.len() as u32);
        }
        start = run.end;
    }
    *values = kept;
    Some(ranks)
}

#[inline(always)]
fn is_close(low: f64, high: f64) -> bool {
    (high - low <= RELATIVE * high.abs()) & (high - low <= ABSOLUTE)
}

/// Whether the run is narrow, and the midpoints to its neighbours lie well outside it.
fn stands_apart(values: &[f64], run: Range<usize>) -> bool {
    let low = values[run.start];
    let high = values[run.end - 1];
    let margin = 4.0 * (high - low);
    high - low <= 2.0 * RELATIVE * high.abs()
        && values[..run.start].last().is_none_or(|before| low - before > margin)
        && values.get(run.end).is_none_or(|after| after - high > margin)
}

/// The values that stand for zero in a column of mostly ordinary ones.
fn zero_residues(values: &[f64]) -> Range<usize> {
    let within = |size: f64| {
        values.partition_point(|&value| value < -size)
            ..values.partition_point(|&value| value <= size)
    };
    let tiny = within(RELATIVE);
    if tiny == within(LEAST_ORDINARY) && 2 * tiny.len() <= values.len() { tiny } else { 0..0 }
}

#[test]
fn only_rounding_errors_merge() {
    let count = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.dedup();
        merge_rounding_errors(&mut values);
        values.len()
    };
    let hours = || (0..24).map(|hour| f64::from(hour) * std::f64::consts::TAU / 24.0);
    assert_eq!(count(hours().map(f64::sin).collect()), 13);
    assert_eq!(count(hours().map(f64::cos).collect()), 13);
    assert_eq!(count(vec![0.3, 0.1 + 0.2]), 1);
    for (origin, step) in [(2f64.powi(52), 1.0), (1.8e9, 1e-6), (0.0, 1e-18), (1.0, 1e-15)] {
        let steps = (0..100).map(|at| origin + f64::from(at) * step);
        assert_eq!(count(steps.chain([-999.0]).collect()), 101);
    }
}
