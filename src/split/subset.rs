//! Some of a batch's entries, copied out as a batch of their own.

use super::Batch;
use crate::runtime::{
    buffers::{Aligned, scratch},
    gather::gather,
};
use crate::stats::spans;
use fearless_simd::{i64x8, mask32x8, prelude::*, u32x8};
use std::ops::Range;

#[derive(Default)]
pub struct Subset {
    cells: Aligned<i64>,
    ends: Vec<u32>,
    lanes: usize,
    cursors: Vec<u32>,
    segments: Vec<u32>,
    /// Per taken entry, its place among those offered.
    order: Vec<u32>,
    grouped: Vec<u32>,
}

impl Subset {
    #[inline]
    pub fn batch<'a>(&'a self, base: &'a [i64]) -> Batch<'a> {
        let len = self.ends.last().map_or(0, |&end| end as usize);
        Batch { cells: &self.cells[..len * self.lanes], ends: &self.ends, base }
    }

    /// Takes the entries at ascending `positions`.
    pub fn take(&mut self, from: Batch, lanes: usize, positions: &[u32]) {
        self.ends.clear();
        self.ends
            .extend(from.ends.iter().map(|&end| positions.partition_point(|&at| at < end) as u32));
        self.lanes = lanes;
        copy_cells(&mut self.cells, from.cells, lanes, positions);
    }

    /// Takes what the cells in a range have gained since `before`, and writes the changed ones'
    /// positions to `rows_out`. Returns their number.
    pub fn take_changes(
        &mut self,
        from: Batch,
        before: &[i64],
        lanes: usize,
        range: Range<usize>,
        rows_out: &mut Vec<u32>,
    ) -> usize {
        let rows_out = scratch(rows_out, range.len() + 8);
        let changes = self.cells.first((range.len() + 8) * lanes);
        let mut count = 0;
        self.lanes = lanes;
        self.ends.clear();
        vectorized!(|simd| for span in spans(from.ends) {
            let mut span = span.start.max(range.start)..span.end.min(range.end);
            while lanes == 1 && span.len() >= 8 {
                let block = span.start..span.start + 8;
                let change = i64x8::from_slice(simd, &from.cells[block.clone()])
                    - i64x8::from_slice(simd, &before[block]);
                let has_changed = change.simd_ne(0);
                change.compress(has_changed).store_slice(&mut changes[count..count + 8]);
                let bits = has_changed.to_bitmask();
                let rows = u32x8::from_fn(simd, |lane| lane as u32) + span.start as u32;
                rows.compress(mask32x8::from_bitmask(simd, bits))
                    .store_slice(&mut rows_out[count..count + 8]);
                (count, span.start) = (count + bits.count_ones() as usize, span.start + 8);
            }
            for at in span {
                rows_out[count] = at as u32;
                (0..lanes).for_each(|lane| {
                    changes[count * lanes + lane] =
                        from.cells[at * lanes + lane] - before[at * lanes + lane]
                });
                count += usize::from(changes[count * lanes] != 0);
            }
            self.ends.push(count as u32);
        });
        count
    }

    /// Takes the entries at `positions`, in any order. With `rest`, the batch's totals, each
    /// segment ends with one more entry, which holds all the others.
    pub fn take_unordered(
        &mut self,
        from: Batch,
        lanes: usize,
        positions: &[u32],
        rest: Option<&[i64]>,
    ) {
        let len = self.sort_by_segment(from.ends, positions, usize::from(rest.is_some()));
        let grouped = scratch(&mut self.grouped, len);
        reorder(&self.order, positions, 0, grouped);
        self.lanes = lanes;
        copy_cells(&mut self.cells, from.cells, lanes, grouped);
        let Some(totals) = rest else { return };
        for (span, totals) in spans(&self.ends).zip(totals.chunks(lanes)) {
            let (taken, last) = self.cells[span.start * lanes..span.end * lanes]
                .split_at_mut((span.len() - 1) * lanes);
            for lane in 0..lanes {
                last[lane] = totals[lane] - taken.chunks(lanes).map(|cell| cell[lane]).sum::<i64>();
            }
        }
    }

    /// Writes the `ranks` of the entries from `take_unordered` in their new order.
    #[inline]
    pub fn reorder(&self, ranks: &[u32], rest_rank: u32, out: &mut [u32]) {
        reorder(&self.order, ranks, rest_rank, out);
    }

    /// Fills `order` and `ends`, with `n_extra` places of no entry after each segment's.
    #[inline]
    fn sort_by_segment(&mut self, ends: &[u32], positions: &[u32], n_extra: usize) -> usize {
        let len = positions.len() + n_extra * ends.len();
        let order = scratch(&mut self.order, len);
        self.ends.clear();
        self.ends.resize(ends.len(), n_extra as u32);
        let segments = scratch(&mut self.segments, positions.len());
        for (segment, &at) in segments.iter_mut().zip(positions) {
            *segment = ends.partition_point(|&end| end <= at) as u32;
            self.ends[*segment as usize] += 1;
        }
        let cursors = scratch(&mut self.cursors, ends.len());
        let mut start = 0;
        for (cursor, end) in cursors.iter_mut().zip(&mut self.ends) {
            (*cursor, start) = (start, start + *end);
            *end = start;
        }
        order.fill(u32::MAX);
        for (&segment, at) in segments.iter().zip(0..) {
            order[cursors[segment as usize] as usize] = at;
            cursors[segment as usize] += 1;
        }
        len
    }
}

#[inline]
fn reorder(order: &[u32], list: &[u32], rest: u32, out: &mut [u32]) {
    for (out, &at) in out.iter_mut().zip(order) {
        *out = list.get(at as usize).copied().unwrap_or(rest);
    }
}

#[inline]
fn copy_cells(out: &mut Aligned<i64>, cells: &[i64], lanes: usize, positions: &[u32]) {
    let out = out.first(positions.len() * lanes);
    with_lanes!(lanes, |L| {
        gather(out.as_chunks_mut::<L>().0, positions, cells.as_chunks().0, 1, |cell| cell)
    })
}
