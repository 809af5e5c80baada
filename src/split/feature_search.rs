//! Hands each feature of a node to the search that suits it.

use super::Batch;
use super::absolute::AbsoluteErrorSearch;
use super::best_splits::{Candidate, FeatureSide};
use super::categories::CategorySearch;
use super::draw::{RandomCut, feature_seed};
use super::ranks::RankRange;
use super::scan::Ranks;
use crate::data::Dataset;
use crate::runtime::buffers::scratch;
use crate::stats::Scorer;

#[derive(Default)]
pub struct FeatureSearch {
    /// Whether the node's rows are searched in sorted order, by `absolute`.
    pub is_sorted: bool,
    /// The node's seed, if its splits are random.
    pub random_seed: Option<u64>,
    pub absolute: AbsoluteErrorSearch,
    categories: CategorySearch,
    ranks: Vec<u32>,
}

impl FeatureSearch {
    /// Searches a feature or queues it, and tells whether its ranks vary.
    #[inline]
    pub fn add(&mut self, dataset: &Dataset, feature: u32, mut ranks: Ranks) -> bool {
        let range = ranks.range();
        if range.is_constant() {
            return false;
        }
        let side = FeatureSide { feature, missing_left: false };
        let seed = self.random_seed.map(|seed| feature_seed(seed, feature));
        if dataset.is_categorical[feature as usize] {
            self.add_categories(side, ranks, range, seed);
            return true;
        }
        let random = seed.map(|seed| RandomCut::new(range, seed));
        let only = random.map(|random| random.cut(&dataset.levels[feature as usize]));
        let side =
            FeatureSide { feature, missing_left: random.is_some_and(|cut| cut.missing_left) };
        if self.is_sorted {
            let (ranks, _, evaluator) = ranks.parts();
            self.absolute.search(evaluator, side, ranks, only, 0);
            if only.is_none() && range.has_missing {
                self.absolute.search(
                    evaluator,
                    FeatureSide { feature, missing_left: true },
                    ranks,
                    None,
                    0,
                );
            }
        } else if let Some(cut) = only {
            ranks.queue_one(side, range, cut);
        } else {
            ranks.queue_all(side, range);
        }
        true
    }

    fn add_categories(
        &mut self,
        side: FeatureSide,
        mut ranks: Ranks,
        range: RankRange,
        seed: Option<u64>,
    ) {
        let (ranks, batch, evaluator) = ranks.parts();
        self.categories.accumulate(&evaluator.scorer, batch, ranks, range.high);
        if self.is_sorted {
            let places = self.categories.places(&evaluator.scorer, ranks, seed);
            let only = self.categories.random_place(seed).map(|place| place as u32 + 1);
            self.absolute.search(evaluator, side, &places, only, 1);
        } else {
            self.categories.search(evaluator, side.feature, seed);
        }
    }

    /// The ranks that the winner, a split on categories, sends to the left.
    pub fn left_categories(
        &mut self,
        dataset: &Dataset,
        scorer: &Scorer,
        batch: Batch,
        entries: &[u32],
        winner: Candidate,
    ) -> Vec<u32> {
        let ranks = scratch(&mut self.ranks, entries.len());
        dataset.gather(winner.side.feature as usize, entries, ranks);
        self.categories.accumulate(scorer, batch, ranks, RankRange::of(ranks).high);
        let seed = self.random_seed.map(|seed| feature_seed(seed, winner.side.feature));
        self.categories.left_ranks(scorer, winner.cut, seed)
    }
}
