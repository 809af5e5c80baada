//! Searches a booster's large nodes from fixed bins, with threads over the features.

use super::best_splits::{BestSplits, FeatureSide};
use super::categories::CategorySearch;
use super::evaluator::SplitEvaluator;
use super::histogram::{Histogram, Runs};
use super::histogram_builder::{HistogramBuilder, NodeHistograms, THREADED_WORK};
use super::sorted::SortedRefiner;
use super::{Batch, SearchNode, SplitInfo, SplitSettings, Tuning};
use crate::criterion::Criterion;
use crate::data::{Bins, Dataset, Entry, FeatureBins, Group, Storage};
use crate::error::Result;
use crate::runtime::{Control, buffers::scratch, parallel};
use crate::stats::{LeafLimits, TIE_TOLERANCE};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A gain below this share of the root's impurity is left to a search in the node's own frame.
const LEAST_GAIN: f64 = 1.0 / (1 << 26) as f64;
/// Nodes with less than this part of the rows are quicker to search from their own rows.
const LEAST_PART: usize = 200;
const MOST_CELLS: usize = 1 << 22;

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
    sorted: SortedRefiner,
    entries: Vec<Entry>,
}

impl<'a> HistogramSplitter<'a> {
    /// `None` where fixed bins cannot serve, or would not pay.
    pub fn new(
        dataset: &'a Dataset,
        settings: &'a SplitSettings,
        n_segments: usize,
        control: &Control,
    ) -> Result<Option<Self>> {
        let (criterion, tuning) = (settings.criterion, settings.tuning);
        let n_channels = if criterion.classifies() { n_segments } else { 4 };
        // Searching the bins should cost less than counting, which should stay in cache
        // unless there are so many rows that looking into a bin costs more.
        let n_bins = (4 * dataset.n_rows.isqrt())
            .min(dataset.n_rows / 8 / n_channels)
            .min(((dataset.n_rows / 128).max(2048) / n_channels).max(64))
            .clamp(16.min(tuning.most_bins), 2 * tuning.most_bins);
        let own_bins = |(levels, &is_categorical): (&crate::data::Levels, &bool)| {
            (levels.count() as usize).min(if is_categorical { usize::MAX } else { n_bins })
        };
        let sizes = dataset.levels.iter().zip(&dataset.is_categorical).map(own_bins);
        let serves = matches!(dataset.storage, Storage::Dense(_))
            && matches!(criterion, Criterion::Gini | Criterion::Entropy | Criterion::SquaredError)
            && !settings.random
            && settings.monotonic.is_empty()
            && settings.max_features >= dataset.n_features()
            && dataset.n_rows >= tuning.fixed_bin_rows
            && sizes.clone().max().is_some_and(|most| (1..=Bins::MOST).contains(&most))
            && sizes.map(|size| size + 8).sum::<usize>() * n_channels <= MOST_CELLS;
        if !serves {
            return Ok(None);
        }
        let bins = dataset.bins(n_bins, control)?;
        let workers =
            (0..parallel::n_threads().min(bins.groups.len())).map(|_| Worker::default()).collect();
        Ok(Some(Self {
            dataset,
            settings,
            builder: HistogramBuilder::new(bins, dataset.n_rows),
            workers,
        }))
    }

    pub fn serves(&self, n_rows: usize) -> bool {
        n_rows >= self.settings.tuning.fixed_bin_rows.max(self.dataset.n_rows / LEAST_PART)
            && self.builder.has_marks_left()
    }

    /// `None` leaves the node to a search from its own rows.
    pub fn find(&mut self, node: &SearchNode, histograms: &NodeHistograms) -> Option<SplitInfo> {
        parallel::keep_awake(self.workers.len());
        let (quantization, groups) =
            (self.builder.root.quantized.quantization, &self.builder.bins.groups);
        let totals = &histograms.totals;
        let limits = LeafLimits { rows: self.settings.min_samples_leaf, weight: node.least_weight };
        let least_gain = LEAST_GAIN * self.builder.root.impurity;
        let shared = Shared {
            dataset: self.dataset,
            builder: &self.builder,
            histograms,
            floor: AtomicU64::new(least_gain.to_bits()),
            tuning: self.settings.tuning,
        };
        let share = groups.len().div_ceil(self.workers.len());
        let work = histograms.groups.iter().map(Vec::len).sum::<usize>();
        let shares =
            self.workers.iter_mut().zip(groups.chunks(share).zip(histograms.groups.chunks(share)));
        let found = parallel::map_evenly(
            3 * work > THREADED_WORK,
            shares,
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
        let merge = |mut all: BestSplits, own| {
            all.absorb(&own);
            all
        };
        let candidate = found
            .into_iter()
            .reduce(merge)?
            .winner()
            .filter(|best| best.gain > 2.0 * least_gain)?;
        let (feature, mut left_categories) = (candidate.side.feature, Vec::new());
        if self.dataset.is_categorical[feature as usize] {
            let (Worker { categories, evaluator, .. }, (group, own)) =
                (&mut self.workers[0], locate(groups, feature));
            categories.read(
                &evaluator.scorer,
                histogram(&groups[group], own, &histograms.groups[group], quantization.lanes),
            );
            left_categories = categories.left_ranks(&evaluator.scorer, candidate.cut, None);
        }
        let decrease = candidate.gain * quantization.gain_unit();
        Some(SplitInfo { candidate, left_categories, decrease, ranks_at: None })
    }
}

/// What the threads of one search share.
struct Shared<'a> {
    dataset: &'a Dataset,
    builder: &'a HistogramBuilder<'a>,
    histograms: &'a NodeHistograms,
    /// The bits of a positive gain that only saves work: no winner has less.
    floor: AtomicU64,
    tuning: Tuning,
}

impl Shared<'_> {
    fn exchange(&self, best_splits: &mut BestSplits) {
        let own = best_splits.floor().max(0.0).to_bits();
        best_splits.raise_floor(f64::from_bits(self.floor.fetch_max(own, Relaxed)));
    }
}

impl Worker<'_> {
    fn search(&mut self, shared: &Shared, groups: &[Group], histograms: &[Vec<i64>]) {
        let Self { evaluator, runs, .. } = self;
        let lanes = evaluator.scorer.quantization.lanes;
        runs.clear();
        for (group, histograms) in groups.iter().zip(histograms) {
            shared.exchange(&mut evaluator.best_splits);
            for own in &group.features {
                let (feature, histogram) = (own.feature, histogram(group, own, histograms, lanes));
                if shared.dataset.is_categorical[feature as usize] {
                    self.categories.read(&evaluator.scorer, histogram);
                    self.categories.search(evaluator, feature, None);
                } else {
                    histogram.search(
                        evaluator,
                        FeatureSide { feature, missing_left: false },
                        &[],
                        |bin| own.tops[bin],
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
            let members = locate(groups, run.side.feature).1.members(run.bins);
            let (entries, mut count) = (scratch(&mut self.entries, members.len() + 1), 0);
            for member in members {
                entries[count] = member;
                count += usize::from(holds(member.index));
            }
            let entries = &mut entries[..count];
            if let Some(positions) = shared.builder.root.positions.as_deref() {
                entries.iter_mut().for_each(|entry| entry.index = positions[entry.index as usize]);
            }
            let base = &runs.bases[run.base_at..][..evaluator.scorer.n_channels()];
            let cells = Batch { base, ..shared.builder.root.batch() };
            self.sorted.search(evaluator, cells, entries, run.side, shared.tuning);
        }
    }
}

fn locate(groups: &[Group], feature: u32) -> (usize, &FeatureBins) {
    let group = groups.partition_point(|group| group.features[0].feature <= feature) - 1;
    let features = &groups[group].features;
    (group, &features[features.partition_point(|own| own.feature < feature)])
}

fn histogram<'a>(
    group: &Group,
    own: &FeatureBins,
    histograms: &'a [i64],
    lanes: usize,
) -> Histogram<'a> {
    let (n_bins, stride) = (own.tops.len() - 1, group.n_bins());
    Histogram { sums: &histograms[own.offset * lanes..], n_bins, stride, is_exact: own.is_exact() }
}
