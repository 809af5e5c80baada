//! Searches the nodes of a *small subtree*, which has so few rows that a node is a word with a bit
//! for each. Most of a deep tree's nodes are in these, where branches and bookkeeping would cost
//! more than the search. So rows never move, and a node's lists are padded to a few lengths.

mod cuts;
mod lists;

use super::SplitSettings;
use super::draw::{RandomCut, feature_seed};
use super::masks::BEYOND;
use super::partition::Neighbours;
use super::ranks::RankRange;
use super::two_rows::{Separation, separate};
use crate::data::{DenseRanks, Labels, Levels, MISSING};
use crate::runtime::math::round;
use crate::stats::{NodeRows, Packing, Task};
use cuts::Cuts;
use fearless_simd::Simd;
use lists::{MOST_ROWS, OrderLists};
use std::hint::select_unpredictable;

pub struct SmallSubtree<'a> {
    settings: &'a SplitSettings,
    pub levels: &'a [Levels],
    /// Per row, and for one more that pads a node's lists and adds nothing.
    pub rows: [u32; MOST_ROWS + 1],
    pub weights: [f64; MOST_ROWS + 1],
    /// The values, or the classes.
    pub targets: [f64; MOST_ROWS + 1],
    words: [i64; MOST_ROWS + 1],
    lists: OrderLists<'a>,
    cuts: Cuts,
}

/// A node's best split.
pub struct SubtreeSplit {
    pub feature: u32,
    pub missing_left: bool,
    neighbours: Neighbours,
    random: Option<RandomCut>,
    /// The rows that go left, and the weight of each side.
    pub left: u64,
    pub weights: [f64; 2],
}

impl SubtreeSplit {
    #[inline]
    pub fn threshold(&self, levels: &[Levels]) -> f64 {
        self.neighbours.threshold(&levels[self.feature as usize], self.random)
    }
}

impl<'a> SmallSubtree<'a> {
    pub const MOST_ROWS: usize = MOST_ROWS;

    pub fn new(dense: &'a DenseRanks, levels: &'a [Levels], settings: &'a SplitSettings) -> Self {
        Self {
            settings,
            levels,
            rows: [0; MOST_ROWS + 1],
            weights: [0.0; MOST_ROWS + 1],
            targets: [0.0; MOST_ROWS + 1],
            words: [0; MOST_ROWS + 1],
            lists: OrderLists::new(dense, settings),
            cuts: Cuts::default(),
        }
    }

    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        self.lists.features.start(features, self.levels.len());
    }

    /// Takes up the rows of a subtree's root, if they can be packed, and returns their weight.
    #[inline]
    pub fn load(&mut self, task: &Task, node_rows: NodeRows) -> Option<f64> {
        if task.widths.len() > 1 {
            return None;
        }
        let (total, is_whole) =
            node_rows.weights.iter().fold((0, true), |(total, all), &weight| {
                (total + round(weight), all & (round(weight) as f64 == weight))
            });
        if !is_whole || total > Packing::MOST_WEIGHT {
            return None;
        }
        let mut place = 0;
        for (at, (&row, &weight)) in node_rows.rows.iter().zip(node_rows.weights).enumerate() {
            self.targets[at] = match task.labels {
                Labels::Values(y) => y[row as usize],
                Labels::Classes(classes) => {
                    let class = node_rows
                        .classes
                        .map_or_else(|| classes[row as usize], |loaded| loaded[at]);
                    place += usize::from(at > 0 && f64::from(class) != self.targets[at.max(1) - 1]);
                    class.into()
                }
            };
            if place == Packing::MOST_CLASSES || !Packing::resolves(self.targets[at]) {
                return None;
            }
            (self.rows[at], self.weights[at]) = (row, weight);
            self.words[at] = Packing::word(weight, place);
        }
        self.cuts.make_room(self.lists.make_room());
        Some(total as f64)
    }

    /// The node must have two rows or more, and not all of one class.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, node: u64, seed: u64) -> Option<SubtreeSplit> {
        match node.count_ones() as usize {
            ..=2 => self.separate(node, seed),
            3..=4 => self.search::<_, 4>(simd, node, 4, seed),
            5..=8 => self.search::<_, 8>(simd, node, 8, seed),
            9..=16 => self.search::<_, 16>(simd, node, 16, seed),
            len => self.search::<_, MOST_ROWS>(simd, node, len.next_multiple_of(8), seed),
        }
    }

    #[inline(always)]
    fn separate(&mut self, node: u64, seed: u64) -> Option<SubtreeSplit> {
        let pair = [node.trailing_zeros() as usize, node.ilog2() as usize];
        if self.targets[pair[0]] == self.targets[pair[1]] {
            return None;
        }
        let OrderLists { features, dense, .. } = &mut self.lists;
        let rows = [self.rows[pair[0]], self.rows[pair[1]]];
        let Separation { feature, left, ranks: [below, above] } =
            separate(features, self.settings.max_features, dense, rows, seed)?;
        let has_missing = above == MISSING;
        let range = RankRange { low: below, high: below.max(above), has_missing };
        let weights = [self.weights[pair[left]], self.weights[pair[1 - left]]];
        Some(SubtreeSplit {
            feature,
            missing_left: !has_missing & (weights[0] > weights[1]),
            neighbours: Neighbours { below, above, has_missing },
            random: self
                .settings
                .random
                .then(|| RandomCut::new(range, feature_seed(seed, feature))),
            left: 1 << pair[left],
            weights,
        })
    }

    /// The node's lists are padded to `len`, which is at most `N`.
    #[inline(always)]
    fn search<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        node: u64,
        len: usize,
        seed: u64,
    ) -> Option<SubtreeSplit> {
        let mut bits = [0; N];
        let mut rows = [0; N];
        let mut words = [0; N];
        let mut deviations = [0.0; N];
        let (bits, words, deviations) =
            (&mut bits[..len], &mut words[..len], &mut deviations[..len]);
        let first = node.trailing_zeros() as usize;
        let mut rest = node;
        (self.rows[MOST_ROWS], self.targets[MOST_ROWS]) = (self.rows[first], self.targets[first]);
        for at in 0..len {
            let index = rest.trailing_zeros() as usize;
            (bits[at], rows[at], words[at]) =
                (rest.isolate_lowest_one(), self.rows[index], self.words[index]);
            deviations[at] = self.targets[index] - self.targets[first];
            rest ^= bits[at];
        }
        let Self { lists, cuts, settings, levels, .. } = self;
        let packing = if settings.criterion.classifies() {
            Packing::of_classes(Packing::sum(words.iter().copied()))
        } else {
            Packing::of_values(words, deviations)?
        };
        lists.read::<_, N>(simd, &rows[..len], seed);
        match (settings.random, N) {
            (true, _) => cuts.accumulate_random(lists, words, levels, seed),
            (_, ..8) => cuts.accumulate_short::<_, N>(simd, lists, words),
            _ => cuts.accumulate(simd, lists, words),
        }
        let best = cuts.best(simd, &packing, settings.min_samples_leaf)?;
        Some(self.split(best, bits, words, seed))
    }

    /// `cut` is an order.
    #[inline(always)]
    fn split(&self, cut: i64, bits: &[u64], words: &[i64], seed: u64) -> SubtreeSplit {
        let (list, orders) = self.lists.holding(cut, bits.len());
        let mut left = 0;
        let mut sums = [0; 2];
        let mut below = i64::MIN;
        let mut above = i64::MAX;
        for ((&order, &bit), &word) in orders.iter().zip(bits).zip(words) {
            let goes_left = order <= cut;
            left |= select_unpredictable(goes_left, bit, 0);
            sums = [
                Packing::sum([sums[0], select_unpredictable(goes_left, word, 0)]),
                Packing::sum([sums[1], word]),
            ];
            below = below.max(select_unpredictable(goes_left, order, i64::MIN));
            above = above.min(select_unpredictable(goes_left, i64::MAX, order));
        }
        let [on_left, all] = sums.map(Packing::weight);
        let weights = [on_left as f64, (all - on_left) as f64];
        let [below, above] = [below, above].map(|order| (order - list.origin) as u32);
        let above = if above == BEYOND { MISSING } else { above };
        let neighbours = Neighbours { below, above, has_missing: list.rank_range.has_missing };
        let random = self.settings.random.then(|| list.random_cut(seed));
        let missing_left = neighbours.missing_left(list.side, weights[0] > weights[1]);
        SubtreeSplit { feature: list.side.feature, missing_left, neighbours, random, left, weights }
    }
}
