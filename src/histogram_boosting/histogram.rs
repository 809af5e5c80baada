//! Builds a node's histograms. They are cumulative: a bin holds the sums of all bins up to it.
//!
//! A chunk of rows is added as packed cells, and then *flushed*: cumulated and widened.

use super::binned::{BinnedMatrix, Layout, MOST_DENSE, RowLists, Tile};
use super::quantization::{
    CHUNK_ROWS, DIGIT_BITS, GRADIENT_SHIFT, GradientPair, HESSIAN_SHIFT, Outlier, Quantization,
};
use crate::error::Result;
use crate::runtime::buffers::{Aligned, scratch};
use crate::runtime::{Control, gather, memory};
use fearless_simd::{i64x8, prelude::*};
use std::ops::Range;

/// Rows in advance whose bins are fetched.
const AHEAD: usize = 24;

/// Rounded sums over some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums {
    pub gradient: i64,
    pub hessian: i64,
    pub count: i64,
}

impl std::ops::Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            gradient: self.gradient - other.gradient,
            hessian: self.hessian - other.hessian,
            count: self.count - other.count,
        }
    }
}

/// Eight bins.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block {
    pub gradients: [i64; 8],
    /// The hessians, above the counts.
    pub hessians_and_counts: [i64; 8],
}

impl Block {
    #[inline(always)]
    pub fn sums(&self, lane: usize, count_bits: u32) -> Sums {
        let both = self.hessians_and_counts[lane];
        Sums {
            gradient: self.gradients[lane],
            hessian: both >> count_bits,
            count: both & ((1 << count_bits) - 1),
        }
    }
}

/// One tile's histograms in a node.
pub struct TileHistograms {
    pub blocks: Vec<Block>,
    /// The tile's features that may still be split. The others' blocks hold nothing of use.
    pub active: Vec<u16>,
}

impl TileHistograms {
    pub fn for_each_tile(layout: &Layout) -> Result<Vec<Self>> {
        let new =
            |tile: &Tile| Ok(Self { blocks: memory::zeroed(tile.n_blocks(), 1)?, active: vec![] });
        layout.tiles.iter().map(new).collect()
    }

    /// Combines the sums of each active feature with those of `other`.
    #[inline(always)]
    pub fn combine<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        other: &Self,
        combine: impl Fn(i64x8<S>, i64x8<S>) -> i64x8<S>,
    ) {
        for &member in &self.active {
            let blocks = tile.blocks(member.into());
            let others: &[[i64; 8]] = bytemuck::cast_slice(&other.blocks[blocks.clone()]);
            for (sums, others) in
                bytemuck::cast_slice_mut(&mut self.blocks[blocks]).iter_mut().zip(others)
            {
                combine(i64x8::load_array_ref(simd, sums), i64x8::load_array_ref(simd, others))
                    .store_array(sums);
            }
        }
    }
}

/// What one tree's histograms are built from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub layout: &'a Layout,
    pub matrix: &'a BinnedMatrix,
    pub pairs: &'a [GradientPair],
    pub quantization: Quantization,
    pub control: &'a Control,
}

#[derive(Default)]
pub struct HistogramBuilder {
    rows: Vec<u32>,
    pairs: Vec<GradientPair>,
    cells: Vec<i64>,
    outliers: Vec<Outlier>,
    /// One tile's bins as cells; all zero between chunks.
    packed: Aligned<i64>,
}

/// How a chunk's packed sums enter the histograms.
#[derive(Clone, Copy)]
struct Flush {
    digit: u32,
    is_first: bool,
}

impl HistogramBuilder {
    /// Writes the active histograms of some `tiles`, for the rows of all the `lists`.
    pub fn build<'a>(
        &mut self,
        source: &Source,
        lists: impl IntoIterator<Item = &'a [u32]>,
        tiles: Range<usize>,
        out: &mut [TileHistograms],
    ) -> Result<()> {
        let mut is_first = true;
        self.rows.clear();
        for mut list in lists {
            while let Some(rows) = list.split_off(..CHUNK_ROWS - self.rows.len()) {
                source.control.check()?;
                self.rows.extend(rows);
                self.add_chunk(source, tiles.clone(), out, std::mem::take(&mut is_first));
            }
            self.rows.extend(list);
        }
        if is_first || !self.rows.is_empty() {
            self.add_chunk(source, tiles, out, is_first);
        }
        Ok(())
    }

    /// Adds `rows`, and empties that list.
    fn add_chunk(
        &mut self,
        source: &Source,
        tiles: Range<usize>,
        out: &mut [TileHistograms],
        is_first: bool,
    ) {
        let (len, padded) = (self.rows.len(), self.rows.len().next_multiple_of(8));
        let pairs = scratch(&mut self.pairs, padded);
        gather::gather(&mut pairs[..len], &self.rows, source.pairs, 1, |pair| pair);
        pairs[len..].fill([0.0; 2]);
        self.rows.resize(padded, 0);
        source.quantization.pack(
            &self.rows,
            pairs,
            scratch(&mut self.cells, padded),
            &mut self.outliers,
        );
        self.rows.truncate(len);
        for digit in 0.. {
            for (tile, out) in
                tiles.clone().zip(&mut *out).filter(|(_, out)| !out.active.is_empty())
            {
                self.add_tile(source, tile, out, Flush { digit, is_first: is_first && digit == 0 });
            }
            self.outliers.retain(|outlier| outlier.digits != [0; 2]);
            for (at, outlier) in self.outliers.iter_mut().enumerate() {
                self.rows[at] = self.rows[std::mem::replace(&mut outlier.at, at)];
                self.cells[at] = outlier.take_digit();
            }
            self.rows.truncate(self.outliers.len());
            if self.rows.is_empty() {
                break;
            }
        }
    }

    fn add_tile(&mut self, source: &Source, number: usize, out: &mut TileHistograms, flush: Flush) {
        let Source { layout, matrix, quantization, .. } = source;
        let tile = &layout.tiles[number];
        let (rows, cells) = (&self.rows[..], &self.cells[..self.rows.len()]);
        let packed = self.packed.first((8 * tile.n_blocks()).max(256 * MOST_DENSE));
        if tile.is_sparse {
            let n_entries = add_sparse(packed, &matrix.lists[number], rows, cells);
            let total = cells.iter().fold(0, |sum, &cell| i64::wrapping_add(sum, cell));
            vectorized!(|simd| {
                for &member in &out.active {
                    let blocks = tile.blocks(member.into());
                    let default_bin =
                        layout.features[tile.features.start + usize::from(member)].default_bin;
                    let packed = &mut packed.as_chunks_mut().0[blocks.clone()];
                    fill_default_bin(simd, packed, default_bin.into(), total);
                    flush.run(simd, packed, &mut out.blocks[blocks], quantization.count_bits);
                }
            });
            if out.active.len() == tile.features.len() {
            } else if n_entries < tile.n_blocks() {
                let slots = rows.iter().flat_map(|&row| matrix.lists[number].row(row));
                slots.for_each(|&slot| packed[usize::from(slot)] = 0);
            } else {
                packed[..8 * tile.n_blocks()].fill(0);
            }
            return;
        }
        let (packed, width) = (packed.as_chunks_mut::<256>().0, tile.features.len());
        let bins = &matrix.by_row[tile.features.start..];
        macro_rules! for_width {
            ($($width:literal)*) => {
                match width {
                    $($width => add_dense::<$width>(packed, bins, layout.n_dense, rows, cells),)*
                    _ => unreachable!("a dense tile has 1 to {MOST_DENSE} features"),
                }
            };
        }
        for_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        vectorized!(|simd| {
            let mut active = out.active.iter().peekable();
            for (member, packed) in packed[..width].iter_mut().enumerate() {
                let blocks = tile.blocks(member);
                let packed = &mut packed.as_chunks_mut().0[..blocks.len()];
                match active.next_if(|&&next| usize::from(next) == member) {
                    Some(_) => {
                        flush.run(simd, packed, &mut out.blocks[blocks], quantization.count_bits)
                    }
                    None => packed.fill([0; 8]),
                }
            }
        })
    }
}

#[inline(never)]
fn add_dense<const WIDTH: usize>(
    packed: &mut [[i64; 256]],
    bins: &[u8],
    stride: usize,
    rows: &[u32],
    cells: &[i64],
) {
    let packed = &mut packed[..WIDTH];
    let mut add = always_inline!(|row: u32, cell: i64| {
        let bins = &bins[row as usize * stride..][..WIDTH];
        for feature in 0..WIDTH {
            let sum = &mut packed[feature][usize::from(bins[feature])];
            *sum = sum.wrapping_add(cell);
        }
    });
    let later =
        rows.get(AHEAD..).filter(|_| bins.len() > gather::FAR_BYTES / 4).unwrap_or_default();
    for ((&row, &cell), &later) in rows.iter().zip(cells).zip(later) {
        gather::prefetch(bins, later as usize * stride + WIDTH - 1);
        gather::prefetch(bins, later as usize * stride);
        add(row, cell);
    }
    rows[later.len()..].iter().zip(&cells[later.len()..]).for_each(|(&row, &cell)| add(row, cell));
}

/// Returns the number of entries.
#[inline(never)]
fn add_sparse(packed: &mut [i64], lists: &RowLists, rows: &[u32], cells: &[i64]) -> usize {
    let mut n_entries = 0;
    for (at, (&row, &cell)) in rows.iter().zip(cells).enumerate() {
        gather::prefetch(lists.row(*rows.get(at + AHEAD / 3).unwrap_or(&row)), 0);
        let slots = lists.row(row);
        for &slot in slots {
            packed[usize::from(slot)] = packed[usize::from(slot)].wrapping_add(cell);
        }
        n_entries += slots.len();
    }
    n_entries
}

/// Gives the default bin what the others lack of the `total`.
#[inline(always)]
fn fill_default_bin<S: Simd>(simd: S, packed: &mut [[i64; 8]], bin: usize, total: i64) {
    let mut sum = i64x8::splat(simd, 0);
    packed.iter().for_each(always_inline!(|block| sum += i64x8::load_array_ref(simd, block)));
    let rest = i64x8::splat(simd, sum.to_array().into_iter().fold(total, i64::wrapping_sub));
    let is_default = i64x8::from_fn(simd, |lane| lane as i64).simd_eq(bin as i64 % 8);
    let block = &mut packed[bin / 8];
    let listed = i64x8::load_array_ref(simd, block);
    is_default.select(listed + rest, listed).store_array(block);
}

impl Flush {
    /// Moves one feature's packed bins into its cumulative ones.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, packed: &mut [[i64; 8]], out: &mut [Block], count_bits: u32) {
        let shift = self.digit * DIGIT_BITS;
        let mut before = i64x8::splat(simd, 0);
        for (packed, out) in packed.iter_mut().zip(out) {
            let mut sums = i64x8::load_array_ref(simd, packed);
            *packed = [0; 8];
            sums += sums.shift_elements_right::<1>(0);
            sums += sums.shift_elements_right::<2>(0);
            sums += sums.shift_elements_right::<4>(0);
            let cells = sums + before;
            before += sums[7];
            let hessians = cells >> HESSIAN_SHIFT & ((1 << (GRADIENT_SHIFT - HESSIAN_SHIFT)) - 1);
            let mut gradients = cells >> GRADIENT_SHIFT << shift;
            let mut others = hessians << (shift + count_bits) | cells & CHUNK_ROWS as i64;
            if !self.is_first {
                gradients += i64x8::load_array_ref(simd, &out.gradients);
                others += i64x8::load_array_ref(simd, &out.hessians_and_counts);
            }
            gradients.store_array(&mut out.gradients);
            others.store_array(&mut out.hessians_and_counts);
        }
    }
}
