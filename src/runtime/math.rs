//! Arithmetic that gives the same bits on every machine: no FMA, no system `exp` or `ln`.

use fearless_simd::{f64x8, i64x8, prelude::*, u32x8, u32x16, u64x8};
use std::f64::consts::{LOG2_E, SQRT_2};

/// Adding this to a number below 2⁵¹ leaves the nearest integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// From here on, searching a list in vectors pays.
const MANY_VALUES: usize = 64;
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// The nearest integer to a number whose magnitude is below 2⁵¹.
#[inline(always)]
pub fn round(x: f64) -> i64 {
    ((x + ROUNDER).to_bits() as i64).wrapping_sub(ROUNDER.to_bits() as i64)
}

/// For a number that is not negative; quicker than `fract` in a vector loop.
#[inline(always)]
pub fn is_whole(size: f64) -> bool {
    const NO_FRACTIONS: f64 = (1u64 << 52) as f64;
    (size + NO_FRACTIONS) - NO_FRACTIONS == size
}

/// Eight small numbers, each in a lane of its own of twice the width.
#[inline(always)]
pub fn widen<S: Simd>(narrow: u32x8<S>) -> i64x8<S> {
    narrow.combine(narrow).zip_low(u32x16::splat(narrow.simd, 0)).bitcast()
}

/// `floor(log2(x))` of a positive normal number.
#[inline(always)]
pub fn exponent(x: f64) -> i32 {
    (x.to_bits() >> 52) as i32 - 1023
}

/// 2ⁿ, kept where it and its reciprocal are normal.
#[inline(always)]
pub fn power_of_two(n: i32) -> f64 {
    f64::from_bits(((n.clamp(-1022, 1022) + 1023) as u64) << 52)
}

/// The power of two that brings the largest magnitude near 1.
pub fn unit_of(values: &[f64]) -> f64 {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if largest > 0.0 { power_of_two(exponent(largest)) } else { 1.0 }
}

/// 1 / n!, for exp(x).
const fn exp_series() -> [f64; 14] {
    let mut terms = [1.0; 14];
    let mut factorial = 1.0;
    let mut n = 1;
    while n < terms.len() {
        factorial *= n as f64;
        (terms[n], n) = (1.0 / factorial, n + 1);
    }
    terms
}

/// 2 / (2n + 1), for ln((1 + r) / (1 − r)) / r in powers of r².
const fn ln_series() -> [f64; 12] {
    let mut terms = [0.0; 12];
    let mut n = 0;
    while n < terms.len() {
        (terms[n], n) = (2.0 / (2 * n + 1) as f64, n + 1);
    }
    terms
}

/// The terms after the first two are summed as two halves, even and odd, that overlap in time.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, terms: &[f64; N]) -> f64x8<S> {
    let square = x * x;
    let (mut even, mut odd) =
        (f64x8::splat(x.simd, terms[N - 2]), f64x8::splat(x.simd, terms[N - 1]));
    for pair in (1..N / 2 - 1).rev() {
        (even, odd) = (even * square + terms[2 * pair], odd * square + terms[2 * pair + 1]);
    }
    ((odd * x + even) * x + terms[1]) * x + terms[0]
}

#[inline(always)]
pub fn exp_lanes<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // By comparison, since `max` of NaN differs between CPUs.
    let x = x.simd_gt(-750.0).select(x, f64x8::splat(x.simd, -750.0)).min(710.0);
    let twos = (x * LOG2_E + ROUNDER) - ROUNDER;
    let rest = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    let series = polynomial(rest, const { &exp_series() });
    // Two factors, so that each stays normal where the result does not.
    let half = (twos * 0.5 + ROUNDER) - ROUNDER;
    series * powers_of_two(half) * powers_of_two(twos - half)
}

#[inline(always)]
fn powers_of_two<S: Simd>(n: f64x8<S>) -> f64x8<S> {
    ((n + (ROUNDER + 1023.0)).bitcast::<u64x8<S>>() << 52).bitcast()
}

/// The logarithm of positive normal numbers. Zero and subnormals give about −709, so that
/// `x · ln x` is 0 at 0.
#[inline(always)]
pub fn ln_lanes<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let low = (SQRT_2 / 2.0).to_bits();
    let bits = x.bitcast::<u64x8<S>>() + (1f64.to_bits() - low);
    let twos = ((bits >> 52) | ROUNDER.to_bits()).bitcast::<f64x8<S>>() - (ROUNDER + 1023.0);
    let near_one = ((bits & ((1u64 << 52) - 1)) + low).bitcast::<f64x8<S>>();
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = polynomial(ratio * ratio, const { &ln_series() });
    twos * LN_2_HIGH + (ratio * series + twos * LN_2_LOW)
}

macro_rules! elementwise {
    ($one:ident, $all:ident, $lanes:ident) => {
        pub fn $all(values: &mut [f64]) {
            vectorized!(|simd| {
                let (blocks, rest) = values.as_chunks_mut::<8>();
                let mut last = [1.0; 8];
                last[..rest.len()].copy_from_slice(rest);
                for block in blocks.iter_mut().chain((!rest.is_empty()).then_some(&mut last)) {
                    $lanes(f64x8::load_array(simd, *block)).store_array(block);
                }
                rest.copy_from_slice(&last[..rest.len()]);
            })
        }

        pub fn $one(x: f64) -> f64 {
            vectorized!(|simd| $lanes(f64x8::splat(simd, x))[0])
        }
    };
}
elementwise!(exp, exp_all, exp_lanes);
elementwise!(ln, ln_all, ln_lanes);

/// The sum of `term(i)` for `i` below `len`, over eight fixed lanes so that additions overlap.
#[inline(always)]
pub fn sum_by(len: usize, term: impl Fn(usize) -> f64) -> f64 {
    let whole = len - len % 8;
    let mut total = 0.0;
    if whole > 0 {
        let mut lanes = [0.0; 8];
        for start in (0..whole).step_by(8) {
            for (lane, sum) in lanes.iter_mut().enumerate() {
                *sum += term(start + lane);
            }
        }
        total = lanes.iter().sum();
    }
    (whole..len).fold(total, |total, index| total + term(index))
}

/// The sums of `terms` of the columns' entries. Long columns are summed over eight fixed lanes.
#[allow(clippy::needless_range_loop, reason = "each index serves all the columns")]
#[inline(always)]
pub fn sums<const N: usize, const M: usize>(
    columns: [&[f64]; N],
    terms: impl Fn([f64; N]) -> [f64; M],
) -> [f64; M] {
    let len = columns[0].len();
    let whole = if len < 32 { 0 } else { len - len % 8 };
    let mut totals = [0.0; M];
    if whole > 0 {
        let blocks = columns.map(|column| column[..whole].as_chunks::<8>().0);
        vectorized!(|simd| {
            let mut lanes = [f64x8::splat(simd, 0.0); M];
            for block in 0..whole / 8 {
                let mut added = [[0.0; 8]; M];
                for lane in 0..8 {
                    let terms = terms(std::array::from_fn(|column| blocks[column][block][lane]));
                    (0..M).for_each(|term| added[term][lane] = terms[term]);
                }
                for (sum, added) in lanes.iter_mut().zip(added) {
                    *sum += f64x8::load_array(simd, added);
                }
            }
            totals = std::array::from_fn(|term| lanes[term].as_array().iter().sum());
        });
    }
    for at in whole..len {
        let terms = terms(std::array::from_fn(|column| columns[column][at]));
        (0..M).for_each(|term| totals[term] += terms[term]);
    }
    totals
}

#[inline]
pub fn sum(values: &[f64]) -> f64 {
    sums([values], |value| value)[0]
}

/// Whole numbers below 2⁵¹ as floats; quicker than a conversion where AVX-512 is lacking.
#[inline(always)]
pub fn whole_to_float<S: Simd>(whole: i64x8<S>) -> f64x8<S> {
    (whole + ROUNDER.to_bits() as i64).bitcast::<f64x8<S>>() - ROUNDER
}

/// NaN counts for nothing.
#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    let larger = |best: f64, &value: &f64| if value > best { value } else { best };
    if values.len() < MANY_VALUES {
        return values.iter().fold(f64::NEG_INFINITY, larger);
    }
    let (blocks, rest) = values.as_chunks::<16>();
    let mut lanes = [f64::NEG_INFINITY; 16];
    for block in blocks {
        (0..16).for_each(|lane| lanes[lane] = larger(lanes[lane], &block[lane]));
    }
    lanes.iter().chain(rest).fold(f64::NEG_INFINITY, larger)
}

/// The position of the first largest value.
#[inline]
pub fn argmax(values: &[f64]) -> usize {
    if values.len() >= MANY_VALUES {
        return vectorized!(|_| {
            let best = largest(values);
            let holds =
                |block: &[f64; 16]| block.iter().fold(false, |any, &value| any | (value == best));
            let start = 16 * values.as_chunks().0.iter().take_while(|block| !holds(block)).count();
            values[start..].iter().position(|&value| value == best).map_or(0, |at| start + at)
        });
    }
    let step = |best: (usize, f64), (at, &value)| if value > best.1 { (at, value) } else { best };
    values.iter().enumerate().fold((0, f64::NEG_INFINITY), step).0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Random, cpu::at_each_level};

    #[test]
    fn argmax_finds_the_first_of_equal_values_in_a_list_of_any_length() {
        for (len, first) in (1..150).flat_map(|len| (0..len).map(move |first| (len, first))) {
            let value =
                |at| if at == first || at == len - 1 { -1.0 } else { [f64::NAN, -2.0][at % 2] };
            assert_eq!(argmax(&(0..len).map(value).collect::<Vec<_>>()), first);
        }
    }

    #[test]
    fn exp_and_ln_match_the_system_and_every_level() {
        let mut random = Random::new(1);
        for scale in [1e-9, 1.0, 700.0] {
            for _ in 0..300 {
                let x = (2.0 * random.unit() - 1.0) * scale;
                let results = at_each_level(|| (exp(x), ln(x.exp())));
                assert!(results.iter().all(|result| *result == results[0]));
                assert!((results[0].0 / x.exp() - 1.0).abs() < 1e-15);
                assert!((results[0].1 / x.exp().ln() - 1.0).abs() < 1e-15);
            }
        }
        assert_eq!((exp(0.0), exp(-800.0), exp(800.0), ln(1.0)), (1.0, 0.0, f64::INFINITY, 0.0));
    }
}
