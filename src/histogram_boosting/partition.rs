//! A shard's rows as one list, of which each node holds a range.

use super::binned::{BinnedMatrix, Column, Layout};
use crate::runtime::buffers::scratch;
use fearless_simd::{mask32x16, prelude::*, u32x16};
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BinSet([u64; 4]);

impl BinSet {
    pub fn up_to(last: usize) -> Self {
        Self(std::array::from_fn(|word| {
            !u64::MAX.unbounded_shl((last + 1).saturating_sub(64 * word) as u32)
        }))
    }

    #[inline(always)]
    pub fn with(mut self, bin: usize, is_member: bool) -> Self {
        self.0[bin / 64] =
            self.0[bin / 64] & !(1 << (bin % 64)) | u64::from(is_member) << (bin % 64);
        self
    }

    /// The highest member.
    pub fn last(&self) -> usize {
        (0..4)
            .rev()
            .find_map(|word| Some(64 * word + self.0[word].highest_one()? as usize))
            .unwrap_or(0)
    }

    #[inline(always)]
    pub fn contains(&self, bin: usize) -> bool {
        self.0[bin / 64] >> (bin % 64) & 1 == 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinSplit {
    /// Its position in the layout.
    pub feature: usize,
    pub left: BinSet,
}

/// A tree's splits in the order made, each with its node. Split `i` makes nodes `2i + 1` and `2i + 2`.
pub type Splits = Vec<(usize, BinSplit)>;

#[derive(Default)]
pub struct RowPartition {
    /// The shard. Each node's rows are ascending.
    shard: Range<usize>,
    rows: Vec<u32>,
    /// Per node; empty once it is split.
    spans: Vec<Range<usize>>,
    /// A sparse column's bins over the shard, as they differ from the default; zero between uses.
    differences: Vec<u8>,
}

impl RowPartition {
    /// Puts the wanted rows of a shard in the root.
    #[inline]
    pub fn start(&mut self, shard: Range<usize>, is_wanted: impl Fn(usize) -> bool) {
        let (rows, mut len) = (scratch(&mut self.rows, shard.len()), 0);
        for row in shard.clone() {
            rows[len] = row as u32;
            len += usize::from(is_wanted(row));
        }
        self.shard = shard;
        self.spans.clear();
        self.spans.push(0..len);
    }

    pub fn rows(&self, node: usize) -> &[u32] {
        &self.rows[self.spans[node].clone()]
    }

    /// Makes the next two nodes. `spare` has room for the shard's rows.
    pub fn split(
        &mut self,
        matrix: &BinnedMatrix,
        layout: &Layout,
        node: usize,
        split: &BinSplit,
        spare: &mut [u32],
    ) {
        let span = std::mem::take(&mut self.spans[node]);
        let rows = &mut self.rows[span.clone()];
        let n_bins = layout.features[split.feature].n_bins();
        let mut goes_left = [false; 256];
        let n_left = match matrix.column(layout, split.feature) {
            _ if rows.is_empty() => 0,
            Column::Dense(bins) => {
                (0..n_bins).for_each(|bin| goes_left[bin] = split.left.contains(bin));
                stable_partition(rows, spare, bins, 0, &goes_left)
            }
            Column::Sparse { column, default_bin } => {
                (0..n_bins).for_each(|bin| {
                    goes_left[bin ^ usize::from(default_bin)] = split.left.contains(bin)
                });
                let first = self.shard.start;
                let listed = [rows[0], rows[rows.len() - 1] + 1]
                    .map(|edge| column.rows.partition_point(|&row| row < edge));
                let listed =
                    column.rows[listed[0]..listed[1]].iter().zip(&column.bins[listed[0]..]);
                let differences = scratch(&mut self.differences, self.shard.len());
                listed
                    .clone()
                    .for_each(|(&row, bin)| differences[row as usize - first] = bin ^ default_bin);
                let n_left = stable_partition(rows, spare, differences, first, &goes_left);
                listed.for_each(|(&row, _)| differences[row as usize - first] = 0);
                n_left
            }
        };
        self.spans.extend([span.start..span.start + n_left, span.start + n_left..span.end]);
    }

    /// Writes the node of each listed row, counting from the shard's first.
    pub fn write_nodes(&self, nodes: &mut [u32]) {
        for node in 0..self.spans.len() {
            self.rows(node)
                .iter()
                .for_each(|&row| nodes[row as usize - self.shard.start] = node as u32);
        }
    }

    /// Sends the root's rows down a finished tree.
    pub fn replay(
        &mut self,
        matrix: &BinnedMatrix,
        layout: &Layout,
        splits: &Splits,
        spare: &mut [u32],
    ) {
        splits.iter().for_each(|(node, split)| self.split(matrix, layout, *node, split, spare));
    }
}

/// Moves the rows that go left to the front, and counts them. `bins` start at row `first`.
#[inline(never)]
fn stable_partition(
    rows: &mut [u32],
    spare: &mut [u32],
    bins: &[u8],
    first: usize,
    goes_left: &[bool; 256],
) -> usize {
    let is_left = always_inline!(|row: u32| goes_left[usize::from(bins[row as usize - first])]);
    let whole = rows.len() / 16 * 16;
    let mut n_left = 0;
    vectorized!(|simd| {
        for at in (0..whole).step_by(16) {
            let block = &rows[at..at + 16];
            let bits = (0..16).rfold(0, |bits, lane| 2 * bits + u64::from(is_left(block[lane])));
            let (block, mask) =
                (u32x16::from_slice(simd, block), mask32x16::from_bitmask(simd, bits));
            block.compress(mask).store_slice(&mut rows[n_left..n_left + 16]);
            block.compress(!mask).store_slice(&mut spare[at - n_left..][..16]);
            n_left += bits.count_ones() as usize;
        }
    });
    for at in whole..rows.len() {
        let row = rows[at];
        rows[n_left] = row;
        spare[at - n_left] = row;
        n_left += usize::from(is_left(row));
    }
    let right = &mut rows[n_left..];
    right.copy_from_slice(&spare[..right.len()]);
    n_left
}
