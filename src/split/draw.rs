//! A node's random choices. Each follows from the node's seed alone.

use super::ranks::RankRange;
use crate::data::Levels;
use crate::runtime::{Random, derive_seed};

#[derive(Default)]
pub struct FeatureSampler {
    pub all: Vec<u32>,
    pub is_subset: bool,
    swaps: Vec<u32>,
}

impl FeatureSampler {
    /// Starts a tree that may use the `chosen` features, or all.
    pub fn start(&mut self, chosen: Option<&[u32]>, n_features: usize) {
        self.all.clear();
        match chosen {
            Some(chosen) => self.all.extend(chosen),
            None => self.all.extend(0..n_features as u32),
        }
        self.is_subset = chosen.is_some();
    }

    /// Visits `wanted` random features, and more until `visit` has said that one varies.
    #[inline(always)]
    pub fn draw(&mut self, wanted: usize, seed: u64, mut visit: impl FnMut(u32) -> bool) {
        let len = self.all.len();
        let mut random = Random::new(seed);
        let mut any_varies = false;
        for at in 0..len {
            if at >= wanted && any_varies {
                break;
            }
            if wanted < len {
                let other = at + random.below(len - at);
                self.all.swap(at, other);
                self.swaps.push(other as u32);
            }
            any_varies |= visit(self.all[at]);
        }
        while let Some(other) = self.swaps.pop() {
            self.all.swap(self.swaps.len(), other as usize);
        }
    }
}

pub fn feature_seed(node_seed: u64, feature: u32) -> u64 {
    // The children's seeds are 0 and 1.
    derive_seed(node_seed, feature as usize + 2)
}

/// Even, by value, between the node's lowest and highest rank.
#[derive(Clone, Copy)]
pub struct RandomCut {
    rank_range: RankRange,
    fraction: f64,
    pub missing_left: bool,
}

impl RandomCut {
    #[inline]
    pub fn new(rank_range: RankRange, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let may_choose = rank_range.has_missing && rank_range.low < rank_range.high;
        Self {
            rank_range,
            fraction: random.unit(),
            missing_left: may_choose && random.below(2) == 1,
        }
    }

    #[inline]
    pub fn cut(&self, levels: &Levels) -> u32 {
        let RankRange { low, high, .. } = self.rank_range;
        if low == high { low } else { levels.cut_between(low, high, self.fraction) }
    }

    /// The node must have ranks on both sides of the cut, of which these are the nearest.
    #[inline]
    pub fn threshold(&self, levels: &Levels, neighbours: [u32; 2]) -> f64 {
        levels.threshold_between(
            self.rank_range.low,
            self.rank_range.high,
            self.fraction,
            neighbours,
        )
    }
}
