//! Searches a run of fixed bins, whose rows come in order of rank.

use super::best_splits::FeatureSide;
use super::evaluator::SplitEvaluator;
use super::histogram::{Histogram, Runs};
use super::{Batch, Tuning};
use crate::data::Entry;
use crate::runtime::{
    buffers::{Aligned, scratch},
    gather::{AHEAD, prefetch},
};

#[derive(Default)]
pub struct SortedRefiner {
    sums: Aligned<i64>,
    tops: Vec<u32>,
}

impl SortedRefiner {
    /// Each of the `entries` has the index of its cell in `cells`, whose base is the run's.
    pub fn search(
        &mut self,
        evaluator: &mut SplitEvaluator,
        cells: Batch,
        entries: &[Entry],
        side: FeatureSide,
        tuning: Tuning,
    ) {
        let n_steps = entries.array_windows().filter(|[a, b]| a.rank != b.rank).count();
        if n_steps == 0 {
            return;
        }
        let (lanes, n_channels) =
            (evaluator.scorer.quantization.lanes, evaluator.scorer.n_channels());
        let wanted = tuning.bins(entries.len(), n_channels);
        let is_exact = n_steps < 2 * wanted.max(tuning.most_bins / n_channels);
        let shift = if is_exact { 0 } else { (n_steps / wanted).bit_width() };
        let n_bins = (n_steps >> shift) + 1;
        let stride = (n_bins + 1).next_multiple_of(8);
        let (sums, tops) =
            (self.sums.first(n_channels * stride), scratch(&mut self.tops, n_bins + 1));
        sums.fill(0);
        tops[0] = entries[0].rank - 1;
        vectorized!(|_| with_lanes!(lanes, |L| {
            let (sums, mut step, mut previous) = (sums.as_chunks_mut::<L>().0, 0, entries[0].rank);
            for (at, &Entry { index, rank }) in entries.iter().enumerate() {
                prefetch(
                    cells.cells,
                    entries[(at + AHEAD).min(entries.len() - 1)].index as usize * L,
                );
                step += usize::from(rank != std::mem::replace(&mut previous, rank));
                let (bin, cell) =
                    (1 + (step >> shift), cells.cells.as_chunks::<L>().0[index as usize]);
                let total =
                    &mut sums[cells.ends.partition_point(|&end| end <= index) * stride + bin];
                (*total, tops[bin]) = (std::array::from_fn(|lane| total[lane] + cell[lane]), rank);
            }
        }));
        let (histogram, mut runs) = (Histogram { sums, n_bins, stride, is_exact }, Runs::default());
        histogram.search(evaluator, side, cells.base, |bin| tops[bin], &mut runs);
        for run in &runs.list {
            if run.bound >= evaluator.best_splits.floor() {
                let start = entries.partition_point(|entry| entry.rank < run.ranks[0]);
                let end = entries.partition_point(|entry| entry.rank <= run.ranks[1]);
                let base = &runs.bases[run.base_at..][..n_channels];
                self.search(evaluator, Batch { base, ..cells }, &entries[start..end], side, tuning);
            }
        }
    }
}
