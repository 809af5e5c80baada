//! Turns a feature's values into bytes that compare with its thresholds as the values do.

use crate::matrix::Real;
use fearless_simd::prelude::*;

pub const VECTORS: usize = 4;
/// The most rows of a block.
pub const ROWS: usize = 64 * VECTORS;
pub const MOST_LEAVES: usize = 256;
/// Trees whose values are added in one pass over the scores.
pub const TOGETHER: usize = 8;

/// A byte for each row of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct ByteColumn(pub [u8; ROWS]);

impl Default for ByteColumn {
    fn default() -> Self {
        Self([0; ROWS])
    }
}

const BUCKET: usize = 16;
/// Up to this many thresholds, comparing many rows with each beats a search for each row.
const FEW: usize = 56;

/// A value's byte is the number of thresholds below it. The first counts as below every number, so
/// only NaN gets 0.
pub struct ThresholdBinner<T> {
    feature: usize,
    len: usize,
    /// Each bucket's last threshold.
    tops: [T; BUCKET],
    buckets: Vec<[T; BUCKET]>,
}

impl<T: Real> ThresholdBinner<T> {
    /// The most thresholds, −∞ aside.
    pub const MOST: usize = BUCKET * BUCKET - 2;

    /// The threshold at `position` lies below the values whose byte is `position + 2` or more.
    pub fn new(feature: usize, ascending: &[T]) -> Self {
        let mut all = [&[T::at_most(f64::NEG_INFINITY)], ascending].concat();
        all.resize((all.len() + 1).next_multiple_of(BUCKET), T::INFINITY);
        let buckets = all.as_chunks::<BUCKET>().0.to_vec();
        let top =
            |at| buckets.get(at).map_or(T::INFINITY, |bucket: &[T; BUCKET]| bucket[BUCKET - 1]);
        Self { feature, len: ascending.len() + 1, tops: std::array::from_fn(top), buckets }
    }

    /// For rows of `width` values. `bytes` has room for whole runs of 64 rows.
    #[inline(always)]
    pub fn bin_rows<S: Simd>(&self, simd: S, rows: &[T], width: usize, bytes: &mut [u8]) {
        let values = &rows[self.feature..];
        let lowest = self.buckets[0][0];
        if self.len <= FEW {
            for (values, bytes) in values.chunks(64 * width).zip(bytes.as_chunks_mut::<64>().0) {
                let mut column = [T::default(); 64];
                let mut counts = [0u32; 64];
                match values.get(..=63 * width) {
                    Some(whole) => copy_strided(whole, width, &mut column),
                    None => column
                        .iter_mut()
                        .zip(values.iter().step_by(width))
                        .for_each(|(copy, value)| *copy = *value),
                }
                (0..64).for_each(|row| counts[row] = u32::from(column[row] >= lowest));
                for &threshold in &self.buckets.as_flattened()[1..self.len] {
                    (0..64).for_each(|row| counts[row] += u32::from(column[row] > threshold));
                }
                (0..64).for_each(|row| bytes[row] = counts[row] as u8);
            }
        } else {
            let tops = self.tops;
            for (byte, &value) in bytes.iter_mut().zip(values.iter().step_by(width)) {
                let bucket = value.count_below(simd, &tops);
                let below = bucket * BUCKET + value.count_below(simd, &self.buckets[bucket]);
                *byte = below as u8 + u8::from(value == lowest);
            }
        }
    }
}

/// Apart from the vector code, where it would become a slower gather.
#[inline(never)]
fn copy_strided<T: Copy>(values: &[T], stride: usize, column: &mut [T; 64]) {
    (0..64).for_each(|row| column[row] = values[row * stride]);
}
