//! Searches a booster's large nodes from fixed bins, with threads over the features.

use super::best_splits::{BestSplits, FeatureSide};
use super::categories::CategorySearch;
use super::evaluator::SplitEvaluator;
use super::histogram::{Histogram, Runs};
use super::histogram_builder::{HistogramBuilder, NodeHistograms, THREADED_WORK};
use super::scan::ScanBuffers;
use super::subset::Subset;
use super::{SearchNode, SplitInfo, SplitSettings};

use crate::data::{Dataset, FeatureBins, Group};
use crate::error::Result;
use crate::runtime::{Control, buffers::scratch, parallel};
use crate::stats::{LeafLimits, TIE_TOLERANCE};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A gain below this fraction of the root's impurity is left to a search at the node's own scale.
const LEAST_GAIN: f64 = 1.0 / (1 << 26) as f64;

pub struct HistogramSplitter<'a> {
    dataset: &'a Dataset,
    settings: &'a SplitSettings,
    pub builder: HistogramBuilder<'a>,
    workers: Vec<Worker<'a>>,
}

#[derive(Default)]
struct Worker<'a> {
    evaluator: SplitEvaluator<'a>,
    categories: CategorySearch,
    runs: Runs,
    buffers: ScanBuffers,
    subset: Subset,
    /// Of a run's rows in the node.
    positions: Vec<u32>,
    ranks: Vec<u32>,
}

impl<'a> HistogramSplitter<'a> {
    /// Each feature gets about `n_bins`.
    pub fn new(
        dataset: &'a Dataset,
        settings: &'a SplitSettings,
        n_bins: usize,
        control: &Control,
    ) -> Result<Self> {
        let bins = dataset.bins(n_bins, control)?;
        let worker =
            |_| Worker { evaluator: SplitEvaluator::new(settings.tuning), ..Worker::default() };
        let workers = (0..parallel::n_threads().min(bins.groups.len())).map(worker).collect();
        Ok(Self {
            dataset,
            settings,
            builder: HistogramBuilder::new(bins, dataset.n_rows),
            workers,
        })
    }

    /// `None` leaves the node to a search from its own rows.
    pub fn find(&mut self, node: &SearchNode, histograms: &NodeHistograms) -> Option<SplitInfo> {
        parallel::keep_awake(self.workers.len());
        let quantization = self.builder.root.quantized.quantization;
        let groups = &self.builder.bins.groups;
        let totals = &histograms.totals;
        let limits = LeafLimits { rows: self.settings.min_samples_leaf, weight: node.least_weight };
        let least_gain = LEAST_GAIN * self.builder.root.impurity;
        let shared = Shared {
            dataset: self.dataset,
            builder: &self.builder,
            histograms,
            floor: AtomicU64::new(least_gain.to_bits()),
        };
        let chunk_len = groups.len().div_ceil(self.workers.len());
        let work = histograms.groups.iter().map(Vec::len).sum::<usize>();
        let chunks = self
            .workers
            .iter_mut()
            .zip(groups.chunks(chunk_len).zip(histograms.groups.chunks(chunk_len)));
        let found = parallel::map_evenly(
            3 * work > THREADED_WORK,
            chunks,
            |(worker, (groups, histograms))| {
                worker.evaluator.scorer.start(quantization, totals, node.rows.len(), limits);
                worker
                    .evaluator
                    .best_splits
                    .start(node.seed, TIE_TOLERANCE * worker.evaluator.scorer.scatter(totals));
                worker.search(&shared, groups, histograms);
                std::mem::take(&mut worker.evaluator.best_splits)
            },
        );
        let merge = |mut all: BestSplits, other| {
            all.absorb(&other);
            all
        };
        let candidate = found
            .into_iter()
            .reduce(merge)?
            .winner()
            .filter(|best| best.gain > 2.0 * least_gain)?;
        let feature = candidate.side.feature;
        let mut info = SplitInfo::new(candidate, candidate.gain * quantization.gain_unit());
        if self.dataset.is_categorical[feature as usize] {
            let Worker { categories, evaluator, .. } = &mut self.workers[0];
            let (group, bins) = locate(groups, feature);
            categories.read(
                &evaluator.scorer,
                histogram(&groups[group], bins, &histograms.groups[group], quantization.lanes),
            );
            info.left_categories = categories.left_ranks(&evaluator.scorer, candidate.cut, None);
        }
        Some(info)
    }
}

/// What the threads of one search share.
struct Shared<'a> {
    dataset: &'a Dataset,
    builder: &'a HistogramBuilder<'a>,
    histograms: &'a NodeHistograms,
    /// The bits of a positive gain that only saves work: no winner has less.
    floor: AtomicU64,
}

impl Shared<'_> {
    fn exchange(&self, best_splits: &mut BestSplits) {
        let floor = best_splits.floor().max(0.0).to_bits();
        best_splits.raise_floor(f64::from_bits(self.floor.fetch_max(floor, Relaxed)));
    }
}

impl Worker<'_> {
    fn search(&mut self, shared: &Shared, groups: &[Group], histograms: &[Vec<i64>]) {
        let Self { evaluator, runs, .. } = self;
        let lanes = evaluator.scorer.quantization.lanes;
        runs.clear();
        for (group, histograms) in groups.iter().zip(histograms) {
            shared.exchange(&mut evaluator.best_splits);
            for bins in &group.features {
                let feature = bins.feature;
                let histogram = histogram(group, bins, histograms, lanes);
                if shared.dataset.is_categorical[feature as usize] {
                    self.categories.read(&evaluator.scorer, histogram);
                    self.categories.search(evaluator, feature, None);
                } else {
                    histogram.search(
                        evaluator,
                        FeatureSide { feature, missing_left: false },
                        &[],
                        &|bin| bins.tops[bin],
                        runs,
                    );
                }
            }
        }
        shared.exchange(&mut evaluator.best_splits);
        let holds = shared.builder.holds(shared.histograms);
        for run in &runs.list {
            if run.bound < evaluator.best_splits.floor() {
                continue;
            }
            let candidates = locate(groups, run.side.feature).1.sorted_rows(run.bins);
            let positions = scratch(&mut self.positions, candidates.len() + 1);
            let ranks = scratch(&mut self.ranks, candidates.len() + 1);
            let mut count = 0;
            for entry in candidates {
                (positions[count], ranks[count]) = (entry.index, entry.rank);
                count += usize::from(holds(entry.index));
            }
            if count < 2 || ranks[0] == ranks[count - 1] {
                continue;
            }
            let positions = &mut positions[..count];
            if let Some(of_row) = shared.builder.root.positions.as_deref() {
                positions.iter_mut().for_each(|row| *row = of_row[*row as usize]);
            }
            self.subset.take_unordered(shared.builder.root.batch(), lanes, positions, None);
            let batch =
                self.subset.batch(&runs.bases[run.base_at..][..evaluator.scorer.n_channels()]);
            self.buffers
                .search_run(evaluator, batch, run.side, |out| self.subset.reorder(ranks, 0, out));
        }
    }
}

fn locate(groups: &[Group], feature: u32) -> (usize, &FeatureBins) {
    let group = groups.partition_point(|group| group.features[0].feature <= feature) - 1;
    let features = &groups[group].features;
    (group, &features[features.partition_point(|bins| bins.feature < feature)])
}

fn histogram<'a>(
    group: &Group,
    bins: &FeatureBins,
    histograms: &'a [i64],
    lanes: usize,
) -> Histogram<'a> {
    let n_bins = bins.tops.len() - 1;
    let stride = group.n_bins();
    Histogram {
        sums: &histograms[bins.offset * lanes..],
        n_bins,
        stride,
        is_exact: bins.is_exact(),
    }
}
