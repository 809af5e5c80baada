//! Searches a booster's large nodes from fixed bins, with threads over the features.

use super::categories::Categories;
use super::contenders::{Contenders, Side};
use super::counter::{Counter, Counts, THREADED_WORK};
use super::histogram::{Histogram, Runs};
use super::judge::Judge;
use super::sorted::Sorted;
use super::{Batch, Choice, Node, SplitSettings, Tuning};
use crate::criterion::{Criterion, Limits, TIE_TOLERANCE};
use crate::data::{Bins, Dataset, Entry, FeatureBins, Group, Storage};
use crate::error::Result;
use crate::runtime::{Control, buffers::scratch, parallel};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A gain below this share of the root's impurity is left to a search in the node's own frame.
const LEAST_GAIN: f64 = 1.0 / (1 << 26) as f64;
/// Nodes with less than this part of the rows are quicker to search from their own rows.
const LEAST_PART: usize = 200;
const MOST_CELLS: usize = 1 << 22;

pub struct Binned<'a> {
    dataset: &'a Dataset,
    settings: &'a SplitSettings,
    pub counter: Counter<'a>,
    workers: Vec<Worker<'a>>,
}

#[derive(Default)]
struct Worker<'a> {
    judge: Judge<'a>,
    categories: Categories,
    runs: Runs,
    sorted: Sorted,
    entries: Vec<Entry>,
}

impl<'a> Binned<'a> {
    /// `None` where fixed bins cannot serve, or would not pay.
    pub fn new(
        dataset: &'a Dataset,
        settings: &'a SplitSettings,
        n_planes: usize,
        control: &Control,
    ) -> Result<Option<Self>> {
        let (criterion, tuning) = (settings.criterion, settings.tuning);
        let n_channels = if criterion.classifies() { n_planes } else { 4 };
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
            && dataset.n_rows >= tuning.binned_rows
            && sizes.clone().max().is_some_and(|most| (1..=Bins::MOST).contains(&most))
            && sizes.map(|size| size + 8).sum::<usize>() * n_channels <= MOST_CELLS;
        if !serves {
            return Ok(None);
        }
        let bins = dataset.bins(n_bins, control)?;
        let workers =
            (0..parallel::n_threads().min(bins.groups.len())).map(|_| Worker::default()).collect();
        Ok(Some(Self { dataset, settings, counter: Counter::new(bins, dataset.n_rows), workers }))
    }

    pub fn serves(&self, n_rows: usize) -> bool {
        n_rows >= self.settings.tuning.binned_rows.max(self.dataset.n_rows / LEAST_PART)
            && self.counter.has_marks_left()
    }

    /// `None` leaves the node to a search from its own rows.
    pub fn find(&mut self, node: &Node, counts: &Counts) -> Option<Choice> {
        parallel::keep_awake(self.workers.len());
        let (frame, groups) = (self.counter.root.amounts.frame, &self.counter.bins.groups);
        let totals = &counts.totals;
        let limits = Limits { rows: self.settings.min_samples_leaf, weight: node.least_weight };
        let least_gain = LEAST_GAIN * self.counter.root.impurity;
        let shared = Shared {
            dataset: self.dataset,
            counter: &self.counter,
            counts,
            floor: AtomicU64::new(least_gain.to_bits()),
            tuning: self.settings.tuning,
        };
        let share = groups.len().div_ceil(self.workers.len());
        let work = counts.groups.iter().map(Vec::len).sum::<usize>();
        let shares =
            self.workers.iter_mut().zip(groups.chunks(share).zip(counts.groups.chunks(share)));
        let found =
            parallel::map_evenly(3 * work > THREADED_WORK, shares, |(worker, (groups, counts))| {
                worker.judge.scorer.start(frame, totals, node.rows.len(), limits);
                worker
                    .judge
                    .contenders
                    .start(node.seed, TIE_TOLERANCE * worker.judge.scorer.scatter(totals));
                worker.search(&shared, groups, counts);
                std::mem::take(&mut worker.judge.contenders)
            });
        let merge = |mut all: Contenders, own| {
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
            let (Worker { categories, judge, .. }, (group, own)) =
                (&mut self.workers[0], locate(groups, feature));
            categories.read(
                &judge.scorer,
                histogram(&groups[group], own, &counts.groups[group], frame.lanes),
            );
            left_categories = categories.left_ranks(&judge.scorer, candidate.cut, None);
        }
        let decrease = candidate.gain * frame.gain_unit();
        Some(Choice { candidate, left_categories, decrease, ranks_at: None })
    }
}

/// What the threads of one search share.
struct Shared<'a> {
    dataset: &'a Dataset,
    counter: &'a Counter<'a>,
    counts: &'a Counts,
    /// The bits of a positive gain that only saves work: no winner has less.
    floor: AtomicU64,
    tuning: Tuning,
}

impl Shared<'_> {
    fn exchange(&self, contenders: &mut Contenders) {
        let own = contenders.floor().max(0.0).to_bits();
        contenders.raise_floor(f64::from_bits(self.floor.fetch_max(own, Relaxed)));
    }
}

impl Worker<'_> {
    fn search(&mut self, shared: &Shared, groups: &[Group], counts: &[Vec<i64>]) {
        let Self { judge, runs, .. } = self;
        let lanes = judge.scorer.frame.lanes;
        runs.clear();
        for (group, counts) in groups.iter().zip(counts) {
            shared.exchange(&mut judge.contenders);
            for own in &group.features {
                let (feature, histogram) = (own.feature, histogram(group, own, counts, lanes));
                if shared.dataset.is_categorical[feature as usize] {
                    self.categories.read(&judge.scorer, histogram);
                    self.categories.search(judge, feature, None);
                } else {
                    histogram.search(
                        judge,
                        Side { feature, missing_left: false },
                        &[],
                        |bin| own.tops[bin],
                        runs,
                    );
                }
            }
        }
        shared.exchange(&mut judge.contenders);
        let holds = shared.counter.holds(shared.counts);
        for run in &runs.list {
            if run.bound < judge.contenders.floor() {
                continue;
            }
            let members = locate(groups, run.side.feature).1.members(run.bins);
            let (entries, mut count) = (scratch(&mut self.entries, members.len() + 1), 0);
            for member in members {
                entries[count] = member;
                count += usize::from(holds(member.index));
            }
            let entries = &mut entries[..count];
            if let Some(positions) = shared.counter.root.positions.as_deref() {
                entries.iter_mut().for_each(|entry| entry.index = positions[entry.index as usize]);
            }
            let base = &runs.bases[run.base_at..][..judge.scorer.n_channels()];
            let cells = Batch { base, ..shared.counter.root.batch() };
            self.sorted.search(judge, cells, entries, run.side, shared.tuning);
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
    counts: &'a [i64],
    lanes: usize,
) -> Histogram<'a> {
    let (n_bins, stride) = (own.tops.len() - 1, group.n_bins());
    Histogram { counts: &counts[own.offset * lanes..], n_bins, stride, is_exact: own.is_exact() }
}
