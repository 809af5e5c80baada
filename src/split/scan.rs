//! The exact search over thresholds. Each feature goes to masks or to a histogram; once all are
//! in, the runs of bins that may still win are searched in the same way, on their own rows.
//!
//! Work is queued by its position in one buffer of ranks, and three types keep that in order.
//! `ScanBuffers::scan` lends out a `Scan` of one batch, and does the queued work when it ends.
//! `Scan::read` gives a feature's `Ranks`, which hold the scan until they are queued or dropped.

use super::Batch;
use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use super::histogram::{self, Histogram, Run, Runs};
use super::masks::{self, BEYOND, CutBlock};
use super::ranks::{self, RankRange};
use super::singles::{self, SingleCut};
use super::subset::Subset;
use crate::data::MISSING;
use crate::runtime::buffers::{Aligned, scratch};
use std::ops::Range;

/// Ranks kept for refinement, unless those of a few features are more. With more still, the
/// features so far are flushed first.
const MOST_RANKS: usize = 1 << 19;
/// More runs than this are first narrowed down together, so that no rows are read for each.
const FAN_OUT: usize = 4;
/// Each list of ranks is followed by this many `BEYOND`, so that it can be read in whole vectors.
const PADDING: usize = 16;

#[derive(Default)]
pub struct ScanBuffers {
    ranks: Aligned<u32>,
    /// Where each feature's ranks start, since the last flush.
    starts: Vec<(u32, usize)>,
    blocks: Vec<CutBlock>,
    singles: Vec<SingleCut>,
    sums: Aligned<i64>,
    runs: Runs,
    /// Per feature with runs: where its ranks start, and the end of its runs.
    pending: Vec<(usize, usize)>,
    positions: Vec<u32>,
    inner: Option<Box<(ScanBuffers, Subset)>>,
}

/// The search of some features on one batch.
pub struct Scan<'a, 'e> {
    buffers: &'a mut ScanBuffers,
    evaluator: &'a mut SplitEvaluator<'e>,
    batch: Batch<'a>,
    /// The ranks before this position belong to queued work.
    used: usize,
}

/// A feature's rank for each entry of the batch, not yet queued.
pub struct Ranks<'s, 'a, 'e>(&'s mut Scan<'a, 'e>);

impl ScanBuffers {
    #[inline(always)]
    pub fn scan<R>(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        add_features: impl FnOnce(&mut Scan) -> R,
    ) -> R {
        self.starts.clear();
        let mut scan = Scan { buffers: self, evaluator, batch, used: 0 };
        let result = add_features(&mut scan);
        scan.flush();
        result
    }

    /// Searches the rows of a run, which `batch` holds. `write` writes their ranks.
    pub fn search_run(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        side: FeatureSide,
        write: impl FnOnce(&mut [u32]),
    ) {
        self.scan(evaluator, batch, |scan| {
            let ranks = scan.read(write);
            let range = ranks.range();
            if !range.is_constant() {
                ranks.queue_all(side, range);
            }
        })
    }

    /// Where a feature's ranks from the last scan start, unless a flush has dropped them.
    #[inline]
    pub fn find_ranks(&self, feature: u32) -> Option<usize> {
        self.starts.iter().find(|start| start.0 == feature).map(|start| start.1)
    }

    #[inline]
    pub fn ranks_from(&self, start: usize) -> &[u32] {
        &self.ranks[start..]
    }
}

impl<'a, 'e> Scan<'a, 'e> {
    /// `write` writes the next feature's ranks.
    #[inline(always)]
    pub fn read(&mut self, write: impl FnOnce(&mut [u32])) -> Ranks<'_, 'a, 'e> {
        self.read_padded(self.batch.len(), write)
    }

    /// As `read`, for `len` ranks. Those past the batch must repeat one of the others.
    #[inline(always)]
    pub fn read_padded(&mut self, len: usize, write: impl FnOnce(&mut [u32])) -> Ranks<'_, 'a, 'e> {
        let room = &mut self.buffers.ranks.first(self.used + len + PADDING)[self.used..];
        room[len..][..PADDING].fill(BEYOND);
        write(&mut room[..len]);
        Ranks(self)
    }

    #[inline(always)]
    fn keep(&mut self, feature: u32, len: usize) {
        self.buffers.starts.push((feature, self.used));
        self.used += len;
    }

    /// Does the queued work, which frees the buffer of ranks.
    fn flush(&mut self) {
        let ScanBuffers { ranks, blocks, singles, .. } = self.buffers;
        if !blocks.is_empty() {
            masks::search(self.evaluator, self.batch, ranks, blocks);
            blocks.clear();
        }
        if !singles.is_empty() {
            singles::search(self.evaluator, self.batch, ranks, singles);
            singles.clear();
        }
        let mut start = 0;
        for at in 0..self.buffers.pending.len() {
            let (ranks_at, end) = self.buffers.pending[at];
            let runs = &mut self.buffers.runs.list;
            let mut open = start;
            for run in start..end {
                runs[open] = runs[run];
                open += usize::from(runs[run].bound >= self.evaluator.best_splits.floor());
            }
            let group = (open - start).div_ceil(FAN_OUT).max(1);
            for first in (start..open).step_by(group) {
                self.refine(ranks_at, first..open.min(first + group));
            }
            start = end;
        }
        self.buffers.pending.clear();
        self.buffers.runs.clear();
        self.used = 0;
    }

    fn refine(&mut self, ranks_at: usize, runs: Range<usize>) {
        let ScanBuffers { ranks, runs: all, positions, inner, .. } = self.buffers;
        let runs = &all.list[runs];
        let ranks = &ranks[ranks_at..][..self.batch.len()];
        let widen =
            |[low, high]: [u32; 2], run: &Run| [low.min(run.ranks[0]), high.max(run.ranks[1])];
        let positions = scratch(positions, ranks.len() + PADDING);
        let count = ranks::select(ranks, runs.iter().fold([u32::MAX, 0], widen), positions);
        if count < 2 {
            return;
        }
        let (inner, subset) = &mut **inner.get_or_insert_default();
        let positions = &positions[..count];
        subset.take(self.batch, self.evaluator.scorer.quantization.lanes, positions);
        let write = |out: &mut [u32]| {
            out.iter_mut().zip(positions).for_each(|(rank, &at)| *rank = ranks[at as usize])
        };
        let n_channels = self.evaluator.scorer.n_channels();
        let base = |run: &Run| &all.bases[run.base_at..][..n_channels];
        if let [run] = runs {
            return inner.search_run(self.evaluator, subset.batch(base(run)), run.side, write);
        }
        for run in runs {
            inner.runs.list.push(Run { base_at: inner.runs.bases.len(), ..*run });
            inner.runs.bases.extend(base(run));
        }
        inner.pending.push((0, runs.len()));
        inner.scan(self.evaluator, subset.batch(&[]), |scan| _ = scan.read(write));
    }
}

impl<'a, 'e> Ranks<'_, 'a, 'e> {
    #[inline]
    pub fn range(&self) -> RankRange {
        let len = self.0.batch.len();
        let padded = if len < 6 { len } else { len.next_multiple_of(PADDING) };
        RankRange::of(&self.0.buffers.ranks[self.0.used..][..padded])
    }

    /// For a search that queues nothing.
    #[inline]
    pub fn parts(&mut self) -> (&[u32], Batch<'a>, &mut SplitEvaluator<'e>) {
        let Scan { buffers, evaluator, batch, used } = self.0;
        (&buffers.ranks[*used..][..batch.len()], *batch, evaluator)
    }

    /// Queues every threshold, in the way that suits their number.
    #[inline]
    pub fn queue_all(mut self, side: FeatureSide, range: RankRange) {
        let batch = self.0.batch;
        let n_cuts = (range.high - range.low) as usize + usize::from(range.has_missing);
        let n_blocks = batch.len().div_ceil(8);
        if !self.0.evaluator.tuning.prefers_masks(n_cuts.div_ceil(8).min(n_blocks), batch.len()) {
            self.search_histogram(side, range);
            return self.advance(side.feature, range);
        }
        for missing_left in
            [side.missing_left, true].into_iter().take(1 + usize::from(range.has_missing))
        {
            let side = FeatureSide { missing_left, ..side };
            let ranks_at = self.place_missing(range.has_missing && !missing_left);
            let ScanBuffers { ranks, blocks, singles, .. } = self.0.buffers;
            let block = |thresholds| CutBlock { thresholds, side, ranks_at };
            let first = range.low - u32::from(range.has_missing && missing_left);
            let cuts = first..first + n_cuts as u32;
            if singles::beat_a_block(n_cuts, batch) {
                singles.extend(cuts.map(|cut| SingleCut { cut, side, ranks_at }));
            } else if n_cuts.div_ceil(8) < n_blocks {
                let from = |start| block(std::array::from_fn(|lane| start + lane as u32));
                blocks.extend(cuts.step_by(8).map(from));
            } else {
                blocks.extend(
                    ranks[ranks_at..][..n_blocks * 8].as_chunks().0.iter().copied().map(block),
                );
            }
        }
        self.advance(side.feature, range);
    }

    /// A quicker `queue_all` for ranks that were padded to `N` blocks; `beyond` marks the padding.
    /// Tells whether the ranks vary, or hands them back if one is missing.
    #[inline(always)]
    pub fn queue_few<const N: usize>(
        self,
        feature: u32,
        beyond: &[[u32; 8]; N],
    ) -> Result<bool, Self> {
        let ranks_at = self.0.used;
        let ScanBuffers { ranks, blocks, .. } = self.0.buffers;
        let ranks = &ranks[ranks_at..].as_chunks::<8>().0[..N];
        let all = ranks.as_flattened().iter();
        if all.clone().fold(false, |any, &rank| any | (rank == MISSING)) {
            return Err(self);
        }
        let varies = all.fold(0, |bits, rank| bits | (rank ^ ranks[0][0])) != 0;
        let side = FeatureSide { feature, missing_left: false };
        blocks.extend((0..N).map(|at| {
            let thresholds = std::array::from_fn(|lane| ranks[at][lane] | beyond[at][lane]);
            CutBlock { thresholds, side, ranks_at }
        }));
        blocks.truncate(blocks.len() - N * usize::from(!varies));
        self.0.keep(feature, 8 * N);
        Ok(varies)
    }

    pub fn queue_one(mut self, side: FeatureSide, range: RankRange, cut: u32) {
        let ranks_at = self.place_missing(range.has_missing && !side.missing_left);
        self.0.buffers.singles.push(SingleCut { cut, side, ranks_at });
        self.advance(side.feature, range);
    }

    /// Where ranks with the missing values on the wanted side start. They are lowest as written.
    #[inline]
    fn place_missing(&mut self, to_the_right: bool) -> usize {
        let start = self.0.used;
        if !to_the_right {
            return start;
        }
        let len = self.0.batch.len() + PADDING;
        let (ranks, copy) = self.0.buffers.ranks.first(start + 2 * len)[start..].split_at_mut(len);
        for (copy, &mut rank) in copy.iter_mut().zip(ranks) {
            *copy = if rank == MISSING { BEYOND } else { rank };
        }
        start + len
    }

    /// Keeps the ranks, and any copy of them, for the queued work.
    #[inline]
    fn advance(self, feature: u32, range: RankRange) {
        let len = self.0.batch.len();
        self.0.keep(feature, (len + PADDING) << u32::from(range.has_missing));
        if self.0.used + len > MOST_RANKS.max(6 * len) {
            self.0.flush();
            self.0.buffers.starts.clear();
        }
    }

    /// Scores the bins' edges now, and queues the runs.
    fn search_histogram(&mut self, side: FeatureSide, RankRange { low, high, .. }: RankRange) {
        let Scan { buffers, evaluator, batch, used } = self.0;
        let n_channels = evaluator.scorer.n_channels();
        let wanted = evaluator.tuning.node_bins(batch.len(), n_channels);
        // A bin for each rank needs no bounds and no second look, which pays for more bins.
        let is_exact = ((high - low) as usize) < 2 * wanted;
        let shift = if is_exact { 0 } else { ((high - low) / wanted as u32).bit_width() };
        let n_bins = (high - low).div_ceil(1 << shift) as usize + 1;
        let stride = (n_bins + 1).next_multiple_of(8) + histogram::TURNS;
        let sums = buffers.sums.first(n_channels * stride);
        sums.fill(0);
        let ranks = &buffers.ranks[*used..][..batch.len()];
        histogram::accumulate(sums, *batch, evaluator.scorer.quantization.lanes, ranks, low, shift);
        let top = |bin: usize| {
            if bin == 0 { low - 1 } else { (low + ((bin as u32 - 1) << shift)).min(high) }
        };
        let n_runs = buffers.runs.list.len();
        let histogram = Histogram { sums, n_bins, stride, is_exact };
        histogram.search(evaluator, side, batch.base, &top, &mut buffers.runs);
        if buffers.runs.list.len() > n_runs {
            buffers.pending.push((*used, buffers.runs.list.len()));
        }
    }
}
