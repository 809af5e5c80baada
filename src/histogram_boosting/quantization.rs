//! Rounds gradients and hessians to whole numbers, so that one addition serves a row and a feature.
//!
//! From its lowest bit up, a cell holds a count (12 bits), a hessian (25) and a gradient (27), with
//! room to add `CHUNK_ROWS` of them. Rounding is random, so a sum of tiny gradients has no bias, and
//! seeded by the row. A row too large for a cell is written in several digits, so an outlier takes no
//! precision from the others.

use crate::runtime::{derive_seed, math, parallel};
use fearless_simd::{f32x16, i64x8, prelude::*, u32x8, u32x16};

/// A row's weighted gradient and hessian.
pub type GradientPair = [f32; 2];

pub const CHUNK_ROWS: usize = (1 << HESSIAN_SHIFT) - 1;
pub const HESSIAN_SHIFT: u32 = 12;
pub const GRADIENT_SHIFT: u32 = 37;
pub const DIGIT_BITS: u32 = 13;
/// The bits of one row's gradient and hessian.
const ROW_BITS: [i32; 2] = [14, 13];
/// The largest half percent of the rows aside, the largest keeps at least this many bits.
const LEAST_BITS: i32 = 6;
const SAMPLE_ROWS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Quantization {
    /// What a gradient and a hessian are multiplied by.
    pub scales: [f32; 2],
    /// A histogram keeps its count in this many bits, below its hessian.
    pub count_bits: u32,
    seed: u32,
}

/// A row that does not fit a cell: its position, gradient and hessian.
pub struct Outlier {
    pub at: usize,
    pub digits: [i64; 2],
}

impl Quantization {
    /// `None` if a gradient or hessian is not finite.
    pub fn new(pairs: &[GradientPair], seed: u64, is_threaded: bool) -> Option<Self> {
        let blocks =
            parallel::map_evenly(is_threaded && pairs.len() > 1 << 15, pairs.chunks(4096), measure);
        let count_bits = pairs.len().bit_width();
        let n_sampled = pairs.len().min(SAMPLE_ROWS);
        let stretch = pairs.len() / n_sampled;
        let offset = derive_seed(seed, 0) as usize % stretch;
        let scale = |lane: usize| {
            let largest =
                blocks.iter().map(|block| block.0[lane]).fold(f32::MIN_POSITIVE, f32::max);
            let total = blocks.iter().map(|block| f64::from(block.1[lane])).sum::<f64>();
            // Not a power of two, so that gradients in any unit become the same whole numbers.
            let filling = |bits: i32, size: f64| math::power_of_two(bits) / size;
            let mut scale = filling(ROW_BITS[lane], largest.into());
            let sample = pairs[offset..].iter().step_by(stretch).map(|pair| pair[lane].abs());
            let least = largest / (1 << (ROW_BITS[lane] - LEAST_BITS)) as f32;
            let n_outliers = n_sampled / 200 + 1;
            if sample.clone().filter(|&size| size >= least).nth(n_outliers).is_none() {
                let mut sample: Vec<f32> = sample.filter(|&size| size > 0.0).collect();
                if let Some(at) = sample.len().checked_sub(n_outliers + 1) {
                    let typical = *sample.select_nth_unstable_by(at, f32::total_cmp).1;
                    scale = scale.max(filling(LEAST_BITS, typical.into()));
                }
            }
            // Sums must be exact as floats, and the hessians' must leave room for the count.
            let total_bits = [50, 50.min(61 - count_bits as i32)][lane];
            scale = scale.min(filling(total_bits - 1, total));
            total.is_finite().then_some(scale.min(1e36) as f32)
        };
        Some(Self { scales: [scale(0)?, scale(1)?], count_bits, seed: derive_seed(seed, 1) as u32 })
    }

    /// Writes the rows' cells. Those of the `outliers` hold only their lowest digits. The lists
    /// are padded to a multiple of eight.
    pub fn pack(
        &self,
        rows: &[u32],
        pairs: &[GradientPair],
        cells: &mut [i64],
        outliers: &mut Vec<Outlier>,
    ) {
        const ROUNDER: f32 = (3 << 22) as f32;
        let limits = ROW_BITS.map(|bits| (1 << bits) as f32 + 0.25);
        let seeds = [self.seed, !self.seed.rotate_left(16)];
        let all_fit = vectorized!(|simd| {
            // Lanes take turns: a row's gradient, then its hessian.
            let scales = f32x16::from_fn(simd, |lane| self.scales[lane % 2]);
            let seeds = u32x16::from_fn(simd, |lane| seeds[lane % 2]);
            let mut largest = f32x16::splat(simd, 0.0);
            let blocks = rows.as_chunks::<8>().0.iter().zip(pairs.as_flattened().as_chunks().0);
            for ((rows, pairs), cells) in blocks.zip(cells.as_chunks_mut().0) {
                let rows = u32x8::load_array_ref(simd, rows);
                let mixed = (rows.combine(rows).zip_low(rows.combine(rows)) ^ seeds) * 0x9E37_79B1;
                let bits = ((mixed ^ mixed >> 15) * 0x85EB_CA6B) >> 9 | 1f32.to_bits();
                let noise = bits.bitcast::<f32x16<_>>() - 1.5;
                let scaled = f32x16::load_array_ref(simd, pairs) * scales;
                largest = largest.max(scaled.abs());
                let whole = ((scaled + noise) + ROUNDER).bitcast::<u32x16<_>>() - ROUNDER.to_bits();
                let whole: i64x8<_> = whole.bitcast();
                ((whole << GRADIENT_SHIFT) + (whole >> 32 << HESSIAN_SHIFT) + 1).store_array(cells);
            }
            largest.simd_le(f32x16::from_fn(simd, |lane| limits[lane % 2])).all_true()
        });
        outliers.clear();
        if !all_fit {
            let is_outlier = |pair: &GradientPair| {
                (0..2).any(|lane| pair[lane].abs() * self.scales[lane] > limits[lane])
            };
            for (at, &pair) in pairs.iter().enumerate().filter(|(_, pair)| is_outlier(pair)) {
                let whole =
                    |lane: usize| math::round(f64::from(pair[lane]) * f64::from(self.scales[lane]));
                cells[at] =
                    outliers.push_mut(Outlier { at, digits: [whole(0), whole(1)] }).take_digit()
                        + 1;
            }
        }
    }
}

impl Outlier {
    /// Removes the lowest digits, and returns them as a cell that counts no row.
    pub fn take_digit(&mut self) -> i64 {
        let lowest = self.digits.map(|whole| whole % (1 << DIGIT_BITS));
        self.digits = self.digits.map(|whole| whole / (1 << DIGIT_BITS));
        cell_of(lowest)
    }
}

#[inline(always)]
fn cell_of([gradient, hessian]: [i64; 2]) -> i64 {
    (gradient << GRADIENT_SHIFT).wrapping_add(hessian << HESSIAN_SHIFT)
}

/// The largest sizes, and the sums of the sizes.
fn measure(pairs: &[GradientPair]) -> (GradientPair, GradientPair) {
    let (mut largest, mut totals) = ([0.0f32; 32], [0.0f32; 32]);
    vectorized!(|_| {
        let mut add = always_inline!(|values: &[f32]| {
            for ((largest, total), value) in largest.iter_mut().zip(&mut totals).zip(values) {
                *largest = if value.abs() > *largest { value.abs() } else { *largest };
                *total += value.abs();
            }
        });
        let (blocks, rest) = pairs.as_flattened().as_chunks::<32>();
        blocks.iter().for_each(|block| add(block));
        add(rest);
    });
    let lane = |values: [f32; 32], lane: usize| values.into_iter().skip(lane).step_by(2);
    (
        [0, 1].map(|at| lane(largest, at).fold(0.0, f32::max)),
        [0, 1].map(|at| lane(totals, at).sum()),
    )
}
