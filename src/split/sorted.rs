//! Searches a run of fixed bins, whose rows come in order of rank.

use super::contenders::Side;
use super::histogram::{Histogram, Runs};
use super::judge::Judge;
use super::{Batch, Tuning};
use crate::data::Entry;
use crate::runtime::{
    buffers::{Aligned, scratch},
    gather::{AHEAD, prefetch},
};

#[derive(Default)]
pub struct Sorted {
    counts: Aligned<i64>,
    tops: Vec<u32>,
}

impl Sorted {
    /// Each of the `entries` has the index of its cell in `cells`, whose base is the run's.
    pub fn search(
        &mut self,
        judge: &mut Judge,
        cells: Batch,
        entries: &[Entry],
        side: Side,
        tuning: Tuning,
    ) {
        let n_steps = entries.array_windows().filter(|[a, b]| a.rank != b.rank).count();
        if n_steps == 0 {
            return;
        }
        let (lanes, n_channels) = (judge.scorer.frame.lanes, judge.scorer.n_channels());
        let wanted = tuning.bins(entries.len(), n_channels);
        let is_exact = n_steps < 2 * wanted.max(tuning.most_bins / n_channels);
        let shift = if is_exact { 0 } else { (n_steps / wanted).bit_width() };
        let n_bins = (n_steps >> shift) + 1;
        let stride = (n_bins + 1).next_multiple_of(8);
        let (counts, tops) =
            (self.counts.first(n_channels * stride), scratch(&mut self.tops, n_bins + 1));
        counts.fill(0);
        tops[0] = entries[0].rank - 1;
        vectorized!(_ => with_lanes!(lanes, L => {
            let (counts, mut step, mut previous) = (counts.as_chunks_mut::<L>().0, 0, entries[0].rank);
            for (at, &Entry { index, rank }) in entries.iter().enumerate() {
                prefetch(cells.cells, entries[(at + AHEAD).min(entries.len() - 1)].index as usize * L);
                step += usize::from(rank != std::mem::replace(&mut previous, rank));
                let (bin, cell) = (1 + (step >> shift), cells.cells.as_chunks::<L>().0[index as usize]);
                let sums = &mut counts[cells.ends.partition_point(|&end| end <= index) * stride + bin];
                (*sums, tops[bin]) = (std::array::from_fn(|lane| sums[lane] + cell[lane]), rank);
            }
        }));
        let (histogram, mut runs) =
            (Histogram { counts, n_bins, stride, is_exact }, Runs::default());
        histogram.search(judge, side, cells.base, |bin| tops[bin], &mut runs);
        for run in &runs.list {
            if run.bound >= judge.contenders.floor() {
                let start = entries.partition_point(|entry| entry.rank < run.ranks[0]);
                let end = entries.partition_point(|entry| entry.rank <= run.ranks[1]);
                let base = &runs.bases[run.base_at..][..n_channels];
                self.search(judge, Batch { base, ..cells }, &entries[start..end], side, tuning);
            }
        }
    }
}
