//! Gauss-Legendre quadrature on 0..1.

use std::f64::consts::PI;

/// The points that integrate a product of `degree` linear factors, none negative on 0..1, to within
/// rounding. Half the degree is exact. But such a product is a positive sum of tᵏ (1 − t)ᵈ⁻ᵏ, whose
/// mth Chebyshev coefficient falls as exp(−m² / 2d), so a long one needs only about 4.5 √d.
pub fn points_for(degree: usize) -> usize {
    degree.div_ceil(2).min(5 * (degree.isqrt() + 1)).max(1)
}

/// `count` (point, weight) pairs that integrate every polynomial below degree `2 * count` exactly.
pub fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let root = |index: usize| {
        // Single precision hides the last bits of the system's cosine.
        let mut x = f64::from((PI * (index as f64 + 0.75) / (n + 0.5)).cos() as f32)
            .clamp(-1.0 + 1.0 / (n * n + 1.0), 1.0 - 1.0 / (n * n + 1.0));
        let mut derivative = 1.0;
        for _ in 0..12 {
            let step = |(before, legendre): (f64, f64), k: f64| {
                (legendre, ((2.0 * k + 1.0) * x * legendre - k * before) / (k + 1.0))
            };
            let (before, legendre) = (0..count).map(|k| k as f64).fold((0.0, 1.0), step);
            derivative = n * (x * legendre - before) / (x * x - 1.0);
            x -= legendre / derivative;
        }
        ((1.0 - x) / 2.0, 1.0 / ((1.0 - x * x) * derivative * derivative))
    };
    (0..count).map(root).collect()
}

#[test]
fn integrates_the_highest_power_exactly() {
    for count in [1, 2, 7, 300] {
        let degree = 2 * count as i32 - 1;
        let integral: f64 =
            gauss_legendre(count).iter().map(|(t, weight)| weight * t.powi(degree)).sum();
        assert!((integral * f64::from(degree + 1) - 1.0).abs() < 1e-10);
    }
}

#[test]
fn few_points_integrate_a_long_product() {
    for (degree, k) in [(150, 75), (900, 0), (900, 3), (900, 450), (20_000, 1), (20_000, 60)] {
        let term = |&(t, weight): &(f64, f64)| weight * t.powi(k) * (1.0 - t).powi(degree - k);
        let integral: f64 = gauss_legendre(points_for(degree as usize)).iter().map(term).sum();
        let binomial: f64 = (0..k).map(|at| f64::from(degree - at) / f64::from(k - at)).product();
        assert!((integral * binomial * f64::from(degree + 1) - 1.0).abs() < 1e-9);
    }
}
