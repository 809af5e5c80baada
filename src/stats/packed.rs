//! Gini and squared error for a few rows of small whole weights, as bootstrap samples have. One
//! word then holds all that a row adds to a side, so a sum is one addition for each row.
//!
//! From its lowest byte up, a word holds a count of rows and their weight. Then come a byte for the
//! weight of each class but the first, or 48 bits for the weighted deviation of the values.

use super::TIE_TOLERANCE;
use super::quantized::scale_for;
use crate::runtime::math::{round, whole_to_float};
use fearless_simd::{f64x8, i64x8, prelude::*};

const BYTE: i64 = 0xff;
/// Brings squares of up to 2⁹⁴ into the range of whole numbers, whose sums vectorise.
const COARSE: f64 = 1.0 / (1u64 << 44) as f64;

/// What a node's words mean. A *field* is the part of a word that holds one sum.
pub struct Packing {
    total: i64,
    /// Gains closer than this tie.
    pub tolerance: f64,
    /// The lowest bit of each field that the gain needs; and all bits of a field, from there.
    fields: u64,
    field_mask: i64,
}

impl Packing {
    pub const MOST_WEIGHT: i64 = BYTE;
    pub const MOST_CLASSES: usize = 7;

    /// The word of a row whose class is the `place`th of those at hand, counting from 0.
    #[inline(always)]
    pub fn word(weight: f64, place: usize) -> i64 {
        1 | round(weight) << 8 | round(weight) << (8 + 8 * place)
    }

    #[inline(always)]
    pub fn weight(word: i64) -> i64 {
        word >> 8 & BYTE
    }

    /// The last class's byte holds the sign bit.
    #[inline(always)]
    pub fn sum(words: impl IntoIterator<Item = i64>) -> i64 {
        words.into_iter().fold(0, i64::wrapping_add)
    }

    /// Whether the value's distance to any other such is large enough to be scaled to whole numbers.
    #[inline(always)]
    pub fn resolves(value: f64) -> bool {
        (value == 0.0) | (value.abs() > 1e-100)
    }

    /// `total` is the sum of the words of a node with several classes.
    #[inline(always)]
    pub fn of_classes(total: i64) -> Self {
        let weight = Self::weight(total);
        let mut first = weight;
        let mut squares = 0;
        let mut fields = 0;
        for shift in (16..64).step_by(8) {
            let class_weight = total >> shift & BYTE;
            (first, squares) = (first - class_weight, squares + class_weight * class_weight);
            fields |= u64::from(class_weight > 0) << shift;
        }
        // One class follows from the others.
        fields &= fields - u64::from(first == 0);
        let impurity = (weight * weight - squares - first * first) as f64;
        Self { total, tolerance: TIE_TOLERANCE * impurity, fields, field_mask: BYTE }
    }

    /// Adds the deviations, from any one of the values, to words of the first class. `None` if
    /// the values are all equal.
    #[inline(always)]
    pub fn of_values(words: &mut [i64], deviations: &[f64]) -> Option<Self> {
        // The bits of positive numbers sort as they do, and vectorise.
        let reach =
            deviations.iter().fold(0, |reach, deviation| deviation.abs().to_bits().max(reach));
        if reach == 0 {
            return None;
        }
        let weight = Self::weight(words.iter().sum());
        let scale = scale_for(f64::from_bits(reach) * weight as f64) / 8.0;
        let mut total = 0;
        let mut squares = 0;
        for (word, deviation) in words.iter_mut().zip(deviations) {
            let deviation = deviation * scale;
            let sum = deviation * Self::weight(*word) as f64;
            *word += round(sum) << 16;
            (total, squares) = (total + *word, squares + round(sum * deviation * COARSE));
        }
        let sum = (total >> 16) as f64;
        // As a class and its complement, since the gain counts both.
        let impurity = 2.0 * (squares as f64 / COARSE * weight as f64 - sum * sum).max(0.0);
        Some(Self { total, tolerance: TIE_TOLERANCE * impurity, fields: 1 << 16, field_mask: -1 })
    }

    /// Writes the gain of each left side, times the node's weight, or −∞ if either side has fewer
    /// than `least_rows`. Returns the largest.
    #[inline(always)]
    pub fn gains<S: Simd>(
        &self,
        simd: S,
        lefts: &[[i64; 8]],
        least_rows: usize,
        gains: &mut [[f64; 8]],
    ) -> f64 {
        let none = f64x8::splat(simd, f64::NEG_INFINITY);
        let weight = Self::weight(self.total) as f64;
        let mut largest = none;
        let least = least_rows as i64;
        let most = (self.total & BYTE) - least_rows as i64;
        for (out, words) in gains.iter_mut().zip(lefts) {
            let words = i64x8::load_array_ref(simd, words);
            let left = whole_to_float(words >> 8 & BYTE);
            let excess = always_inline!(|fields: u64| {
                let shift = fields.trailing_zeros();
                let total = (self.total >> shift & self.field_mask) as f64;
                whole_to_float(words >> shift & self.field_mask) * weight - left * total
            });
            let mut sum = excess(self.fields);
            let mut others = self.fields & (self.fields - 1);
            let mut squares = sum * sum;
            while others != 0 {
                let next = excess(others);
                (sum, squares, others) = (sum + next, squares + next * next, others & (others - 1));
            }
            let is_allowed = (words & BYTE).simd_ge(least) & (words & BYTE).simd_le(most);
            let gain = is_allowed.select((squares + sum * sum) / (left * (-left + weight)), none);
            largest = largest.max(gain);
            gain.store_array(out);
        }
        largest.reduce_max()
    }
}
