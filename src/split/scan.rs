//! The exact search over thresholds. Each feature goes to masks or to a histogram; once all are
//! in, the runs of bins that may still win are searched in the same way, on their own rows.

use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use super::histogram::{self, Histogram, Run, Runs};
use super::masks::{self, BEYOND, CutBlock};
use super::ranks::{self, RankRange};
use super::singles::{self, SingleCut};
use super::subset::Subset;
use super::{Batch, Tuning};
use crate::data::MISSING;
use crate::runtime::buffers::{Aligned, scratch};

/// Ranks kept for refinement, unless those of a few features are more. With more still, the
/// features so far are finished first.
const MOST_RANKS: usize = 1 << 19;
/// More runs than this are first narrowed down together, so that no rows are read for each.
const FAN_OUT: usize = 4;

#[derive(Default)]
pub struct ThresholdSearch {
    ranks: Aligned<u32>,
    used: usize,
    blocks: Vec<CutBlock>,
    singles: Vec<SingleCut>,
    sums: Aligned<i64>,
    runs: Runs,
    /// Per feature with runs: where its ranks start, and the end of its runs.
    pending: Vec<(usize, usize)>,
    /// The features whose ranks are still here, and where.
    kept: Vec<(u32, usize)>,
    positions: Vec<u32>,
    inner: Option<Box<(ThresholdSearch, Subset)>>,
}

impl ThresholdSearch {
    /// Room for the next feature's ranks.
    #[inline(always)]
    pub fn next_ranks(&mut self, len: usize) -> &mut [u32] {
        let room = &mut self.ranks.first(self.used + len + 16)[self.used..];
        room[len..][..16].fill(BEYOND);
        &mut room[..len]
    }

    #[inline]
    pub fn extent(&self, len: usize) -> RankRange {
        RankRange::of(
            &self.ranks[self.used..][..if len < 6 { len } else { len.next_multiple_of(16) }],
        )
    }

    #[inline]
    pub fn last_ranks(&self, len: usize) -> &[u32] {
        &self.ranks[self.used..][..len]
    }

    /// Takes up the ranks just written. All features until `finish` must share the batch.
    #[inline]
    pub fn add(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        side: FeatureSide,
        extent: RankRange,
        tuning: Tuning,
    ) {
        let (len, span) =
            (batch.len(), (extent.high - extent.low) as usize + usize::from(extent.has_missing));
        let own = len.div_ceil(8);
        if span.div_ceil(8).min(own) * len > tuning.mask_work + len * tuning.mask_blocks {
            self.add_histogram(evaluator, batch, side, extent, tuning);
        } else {
            for missing_left in
                [side.missing_left, true].into_iter().take(1 + usize::from(extent.has_missing))
            {
                let side = FeatureSide { missing_left, ..side };
                let ranks_at = self.place_missing(len, extent.has_missing && !missing_left);
                let block = |thresholds| CutBlock { thresholds, side, ranks_at };
                let first = extent.low - u32::from(extent.has_missing && missing_left);
                if singles::beat_a_block(span, batch) {
                    let cuts = first..first + span as u32;
                    self.singles.extend(cuts.map(|cut| SingleCut { cut, side, ranks_at }));
                } else if span.div_ceil(8) < own {
                    let starts = (first..first + span as u32).step_by(8);
                    self.blocks.extend(
                        starts.map(|start| block(std::array::from_fn(|lane| start + lane as u32))),
                    );
                } else {
                    let thresholds = self.ranks[ranks_at..][..own * 8].as_chunks().0;
                    self.blocks.extend(thresholds.iter().copied().map(block));
                }
            }
        }
        self.advance(evaluator, batch, side.feature, extent.has_missing, tuning);
    }

    /// A quicker `add` for the ranks just written, if they fill no more than `N` blocks. `beyond`
    /// marks the places past the batch, where a rank repeats. Tells whether the ranks vary, or
    /// leaves them to `add` if one is missing.
    #[inline(always)]
    pub fn add_few<const N: usize>(
        &mut self,
        feature: u32,
        beyond: &[[u32; 8]; N],
    ) -> Option<bool> {
        let ranks = &self.ranks[self.used..].as_chunks::<8>().0[..N];
        let (first, all) = (ranks[0][0], ranks.as_flattened().iter());
        if all.clone().fold(false, |any, &rank| any | (rank == MISSING)) {
            return None;
        }
        let varies = all.fold(0, |bits, rank| bits | (rank ^ first)) != 0;
        let (side, ranks_at) = (FeatureSide { feature, missing_left: false }, self.used);
        self.blocks.extend((0..N).map(|at| {
            let thresholds = std::array::from_fn(|lane| ranks[at][lane] | beyond[at][lane]);
            CutBlock { thresholds, side, ranks_at }
        }));
        self.blocks.truncate(self.blocks.len() - N * usize::from(!varies));
        self.keep(feature, 8 * N);
        Some(varies)
    }

    /// As `add`, to try one threshold only.
    pub fn add_one(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        side: FeatureSide,
        extent: RankRange,
        cut: u32,
        tuning: Tuning,
    ) {
        let ranks_at = self.place_missing(batch.len(), extent.has_missing && !side.missing_left);
        self.singles.push(SingleCut { cut, side, ranks_at });
        self.advance(evaluator, batch, side.feature, extent.has_missing, tuning);
    }

    /// Where ranks with the missing values on the wanted side start. They are lowest as written.
    #[inline]
    fn place_missing(&mut self, len: usize, to_the_right: bool) -> usize {
        if !to_the_right {
            return self.used;
        }
        let (ranks, copy) =
            self.ranks.first(self.used + 2 * (len + 16))[self.used..].split_at_mut(len + 16);
        copy.iter_mut()
            .zip(ranks)
            .for_each(|(copy, rank)| *copy = if *rank == MISSING { BEYOND } else { *rank });
        self.used + len + 16
    }

    #[inline]
    fn advance(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        feature: u32,
        has_copy: bool,
        tuning: Tuning,
    ) {
        self.keep(feature, (batch.len() + 16) << u32::from(has_copy));
        if self.used + batch.len() > MOST_RANKS.max(6 * batch.len()) {
            self.finish(evaluator, batch, tuning);
            self.kept.clear();
        }
    }

    #[inline(always)]
    fn keep(&mut self, feature: u32, len: usize) {
        if self.used == 0 {
            self.kept.clear();
        }
        self.kept.push((feature, self.used));
        self.used += len;
    }

    /// Where the ranks of a feature of the last batch are, if they are still here.
    #[inline]
    pub fn find_ranks(&self, feature: u32) -> Option<usize> {
        self.kept.iter().find(|kept| kept.0 == feature).map(|kept| kept.1)
    }

    #[inline]
    pub fn ranks_from(&self, start: usize) -> &[u32] {
        &self.ranks[start..]
    }

    fn add_histogram(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        side: FeatureSide,
        extent: RankRange,
        tuning: Tuning,
    ) {
        let (RankRange { low, high, .. }, len) = (extent, batch.len());
        let (lanes, n_segments) =
            (evaluator.scorer.quantization.lanes, evaluator.scorer.n_segments());
        let wanted = tuning.bins(len, n_segments * lanes);
        // A bin for each rank needs no bounds and no second look, which pays for more bins.
        let is_exact = ((high - low) as usize) < 2 * wanted;
        let shift = if is_exact { 0 } else { ((high - low) / wanted as u32).bit_width() };
        let n_bins = (high - low).div_ceil(1 << shift) as usize + 1;
        let stride = (n_bins + 1).next_multiple_of(8) + histogram::TURNS;
        let sums = self.sums.first(n_segments * stride * lanes);
        sums.fill(0);
        histogram::accumulate(sums, batch, lanes, &self.ranks[self.used..][..len], low, shift);
        let top = |bin: usize| {
            if bin == 0 { low - 1 } else { (low + ((bin as u32 - 1) << shift)).min(high) }
        };
        let n_runs = self.runs.list.len();
        Histogram { sums, n_bins, stride, is_exact }.search(
            evaluator,
            side,
            batch.base,
            top,
            &mut self.runs,
        );
        if self.runs.list.len() > n_runs {
            self.pending.push((self.used, self.runs.list.len()));
        }
    }

    pub fn finish(&mut self, evaluator: &mut SplitEvaluator, batch: Batch, tuning: Tuning) {
        if !self.blocks.is_empty() {
            masks::search(evaluator, batch, &self.ranks, &self.blocks);
            self.blocks.clear();
        }
        if !self.singles.is_empty() {
            singles::search(evaluator, batch, &self.ranks, &self.singles);
            self.singles.clear();
        }
        let mut start = 0;
        for at in 0..self.pending.len() {
            let (ranks_at, end) = self.pending[at];
            let mut open = start;
            for run in start..end {
                self.runs.list[open] = self.runs.list[run];
                open += usize::from(self.runs.list[run].bound >= evaluator.best_splits.floor());
            }
            let group = (open - start).div_ceil(FAN_OUT).max(1);
            for first in (start..open).step_by(group) {
                self.refine(evaluator, batch, ranks_at, first..open.min(first + group), tuning);
            }
            start = end;
        }
        self.pending.clear();
        self.runs.clear();
        self.used = 0;
    }

    fn refine(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        ranks_at: usize,
        runs: std::ops::Range<usize>,
        tuning: Tuning,
    ) {
        let (runs, ranks) = (&self.runs.list[runs], &self.ranks[ranks_at..][..batch.len()]);
        let hull = runs.iter().fold([u32::MAX, 0], |[low, high], run| {
            [low.min(run.ranks[0]), high.max(run.ranks[1])]
        });
        let positions = scratch(&mut self.positions, ranks.len() + 16);
        let count = ranks::select(ranks, hull, positions);
        if count < 2 {
            return;
        }
        let (scan, subset) = &mut **self.inner.get_or_insert_default();
        let positions = &positions[..count];
        subset.take(batch, evaluator.scorer.quantization.lanes, positions);
        scan.next_ranks(count)
            .iter_mut()
            .zip(positions)
            .for_each(|(rank, &at)| *rank = ranks[at as usize]);
        let base = |run: &Run| run.base_at..run.base_at + evaluator.scorer.n_channels();
        if let [run] = runs {
            return scan.search_run(
                evaluator,
                subset.batch(&self.runs.bases[base(run)]),
                run.side,
                tuning,
            );
        }
        for run in runs {
            scan.runs.list.push(Run { base_at: scan.runs.bases.len(), ..*run });
            scan.runs.bases.extend(&self.runs.bases[base(run)]);
        }
        scan.pending.push((0, runs.len()));
        scan.finish(evaluator, subset.batch(&[]), tuning);
    }

    /// Searches the ranks just written, those of a run's rows.
    fn search_run(
        &mut self,
        evaluator: &mut SplitEvaluator,
        batch: Batch,
        side: FeatureSide,
        tuning: Tuning,
    ) {
        let extent = self.extent(batch.len());
        if !extent.is_constant() {
            self.add(evaluator, batch, side, extent, tuning);
            self.finish(evaluator, batch, tuning);
        }
    }
}
