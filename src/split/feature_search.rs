//! Hands each feature of a node to the search that suits it, and names the winner.

use super::absolute::AbsoluteErrorSearch;
use super::best_splits::FeatureSide;
use super::categories::CategorySearch;
use super::draw::{FeatureSampler, RandomCut, feature_seed};
use super::evaluator::{MonotonicConstraint, SplitEvaluator};
use super::masks::BEYOND;
use super::ranks::RankRange;
use super::scan::ThresholdSearch;
use super::{Batch, SearchNode, SplitInfo, SplitSettings};
use crate::criterion::Criterion;
use crate::data::{Dataset, DenseRanks, Storage};
use crate::stats::{LeafLimits, NodeRows, NodeStats, QuantizedStats, TIE_TOLERANCE};

pub struct FeatureSearch<'a> {
    pub dataset: &'a Dataset,
    pub settings: &'a SplitSettings,
    pub scan: ThresholdSearch,
    evaluator: SplitEvaluator<'a>,
    categories: CategorySearch,
    absolute: AbsoluteErrorSearch,
}

impl<'a> FeatureSearch<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a SplitSettings) -> Self {
        let (evaluator, scan, categories, absolute) = Default::default();
        Self { dataset, settings, evaluator, scan, categories, absolute }
    }

    /// Ends the search of the features that share the batch.
    #[inline]
    pub fn finish(&mut self, batch: Batch) {
        self.scan.finish(&mut self.evaluator, batch, self.settings.tuning);
    }

    /// Returns what a gain of 1 stands for.
    #[inline]
    pub fn start(
        &mut self,
        node: &SearchNode,
        node_rows: NodeRows,
        stats: &NodeStats,
        quantized: &QuantizedStats,
    ) -> f64 {
        let (quantization, least_rows) = (quantized.quantization, self.settings.min_samples_leaf);
        let limits = LeafLimits { rows: least_rows, weight: node.least_weight };
        self.evaluator.scorer.start(quantization, &quantized.totals, node.rows.len(), limits);
        self.evaluator.constraint =
            MonotonicConstraint { signs: &self.settings.monotonic, range: node.range };
        self.evaluator
            .best_splits
            .start(node.seed, quantization.as_gain(TIE_TOLERANCE * stats.impurity * stats.weight));
        if quantization.criterion == Criterion::AbsoluteError {
            self.absolute.start(
                stats,
                node_rows.weights,
                node,
                least_rows,
                quantization.weight_scale(),
            );
        }
        quantization.gain_unit()
    }

    /// Reads the features of a node of `N` blocks of eight rows, with no branch on its size.
    #[inline(never)]
    pub fn read_few<const N: usize>(
        &mut self,
        features: &mut FeatureSampler,
        dense: &DenseRanks,
        entries: &[u32],
        batch: Batch,
        seed: u64,
    ) {
        let (mut rows, mut beyond) = ([[0; 8]; N], [[0; 8]; N]);
        for (at, (row, beyond)) in
            rows.as_flattened_mut().iter_mut().zip(beyond.as_flattened_mut()).enumerate()
        {
            *row = entries[at.min(entries.len() - 1)];
            *beyond = BEYOND * u32::from(at >= entries.len());
        }
        let SplitSettings { random, criterion, tuning, .. } = *self.settings;
        let is_masked =
            !random && criterion != Criterion::AbsoluteError && tuning.mask_work >= 8 * N * N;
        features.draw(
            self.settings.max_features,
            seed,
            always_inline!(|feature| {
                dense.gather(feature as usize, rows.as_flattened(), self.scan.next_ranks(8 * N));
                let is_plain = is_masked && !self.dataset.is_categorical[feature as usize];
                is_plain.then(|| self.scan.add_few(feature, &beyond)).flatten().unwrap_or_else(
                    || self.add(feature, batch, RankRange::of(self.scan.last_ranks(8 * N)), seed),
                )
            }),
        );
    }

    /// Takes up the ranks last written to the scan, and tells whether they vary.
    #[inline]
    pub fn add(&mut self, feature: u32, batch: Batch, extent: RankRange, node_seed: u64) -> bool {
        if extent.is_constant() {
            return false;
        }
        let settings = self.settings;
        let side = FeatureSide { feature, missing_left: false };
        let seed = settings.random.then(|| feature_seed(node_seed, feature));
        if self.dataset.is_categorical[feature as usize] {
            self.add_categories(side, batch, extent, seed);
            return true;
        }
        let only = seed.map(|seed| {
            let random = RandomCut::new(extent, seed);
            let cut = random.cut(&self.dataset.levels[feature as usize]);
            (FeatureSide { feature, missing_left: random.missing_left }, cut)
        });
        let evaluator = &mut self.evaluator;
        match (settings.criterion, only) {
            (Criterion::AbsoluteError, Some((side, cut))) => {
                self.absolute.search(
                    evaluator,
                    side,
                    self.scan.last_ranks(batch.len()),
                    Some(cut),
                    0,
                );
            }
            (Criterion::AbsoluteError, None) => {
                for &missing_left in &[false, true][..1 + usize::from(extent.has_missing)] {
                    self.absolute.search(
                        evaluator,
                        FeatureSide { feature, missing_left },
                        self.scan.last_ranks(batch.len()),
                        None,
                        0,
                    );
                }
            }
            (_, Some((side, cut))) => {
                self.scan.add_one(evaluator, batch, side, extent, cut, settings.tuning)
            }
            (_, None) => self.scan.add(evaluator, batch, side, extent, settings.tuning),
        }
        true
    }

    fn add_categories(
        &mut self,
        side: FeatureSide,
        batch: Batch,
        extent: RankRange,
        seed: Option<u64>,
    ) {
        let ranks = self.scan.last_ranks(batch.len());
        self.categories.accumulate(&self.evaluator.scorer, batch, ranks, extent.high);
        if self.settings.criterion == Criterion::AbsoluteError {
            let places = self.categories.places(&self.evaluator.scorer, ranks, seed);
            let only = self.categories.random_place(seed).map(|place| place as u32 + 1);
            self.absolute.search(&mut self.evaluator, side, &places, only, 1);
        } else {
            self.categories.search(&mut self.evaluator, side.feature, seed);
        }
    }

    #[inline]
    pub fn split_info(
        &mut self,
        batch: Batch,
        entries: &[u32],
        node_seed: u64,
        gain_unit: f64,
    ) -> Option<SplitInfo> {
        let candidate = self.evaluator.best_splits.winner()?;
        let (feature, mut left_categories) = (candidate.side.feature, Vec::new());
        if self.dataset.is_categorical[feature as usize] {
            let ranks = self.scan.next_ranks(entries.len());
            self.dataset.gather(feature as usize, entries, ranks);
            self.categories.accumulate(
                &self.evaluator.scorer,
                batch,
                ranks,
                RankRange::of(ranks).high,
            );
            let seed = self.settings.random.then(|| feature_seed(node_seed, feature));
            left_categories =
                self.categories.left_ranks(&self.evaluator.scorer, candidate.cut, seed);
        }
        // Other searches write over the ranks, or hold only some rows'.
        let is_whole = matches!(self.dataset.storage, Storage::Dense(_))
            && self.settings.criterion != Criterion::AbsoluteError;
        let ranks_at = self.scan.find_ranks(feature).filter(|_| is_whole);
        Some(SplitInfo {
            candidate,
            left_categories,
            decrease: candidate.gain * gain_unit,
            ranks_at,
        })
    }
}
