//! Splits of unordered values. Categories are ordered by their mean in the node and cut once,
//! which is exact for two classes and for one value. Otherwise each segment gives an ordering.
//! The missing value is a category like any other.

use super::Batch;
use super::best_splits::{FeatureSide, place_of};
use super::evaluator::SplitEvaluator;
use super::histogram::Histogram;
use crate::runtime::{Random, buffers::scratch};
use crate::stats::{Scorer, spans};

/// With more segments than this, the heaviest ones give the orderings.
const MOST_ORDERINGS: usize = 32;
/// A cut is an ordering's number, above these bits for a place in it.
const PLACE_BITS: u32 = 25;

#[derive(Default)]
pub struct CategorySearch {
    /// Per rank, its slot plus one; all zero between uses.
    slots: Vec<u32>,
    /// Per slot: its rank, and a sum for each channel.
    ranks: Vec<u32>,
    sums: Vec<i64>,
    segments: Vec<usize>,
    order: Vec<(f64, u32, usize)>,
}

impl CategorySearch {
    pub fn accumulate(&mut self, scorer: &Scorer, batch: Batch, ranks: &[u32], highest: u32) {
        let n_channels = scorer.n_channels();
        let slots = scratch(&mut self.slots, highest as usize + 1);
        self.ranks.clear();
        self.sums.clear();
        with_lanes!(scorer.quantization.lanes, |L| for (segment, span) in
            spans(batch.ends).enumerate()
        {
            for (&rank, cell) in
                ranks[span.clone()].iter().zip(&batch.cells.as_chunks::<L>().0[span])
            {
                let slot = &mut slots[rank as usize];
                if *slot == 0 {
                    self.ranks.push(rank);
                    self.sums.resize(self.ranks.len() * n_channels, 0);
                    *slot = self.ranks.len() as u32;
                }
                let sums = &mut self.sums[(*slot as usize - 1) * n_channels + segment * L..][..L];
                sums.iter_mut().zip(cell).for_each(|(sum, amount)| *sum += amount);
            }
        });
        self.ranks.iter().for_each(|&rank| slots[rank as usize] = 0);
    }

    /// Takes the sums from a histogram whose bins are the ranks.
    pub fn read(&mut self, scorer: &Scorer, histogram: Histogram) {
        let lanes = scorer.quantization.lanes;
        self.ranks.clear();
        self.sums.clear();
        for rank in 0..=histogram.n_bins {
            let cells = (0..scorer.n_segments()).map(|segment| {
                &histogram.sums[(segment * histogram.stride + rank) * lanes..][..lanes]
            });
            if cells.clone().any(|cell| cell[0] != 0) {
                self.ranks.push(rank as u32);
                cells.for_each(|cell| self.sums.extend(cell));
            }
        }
    }

    /// With a `seed`, tries one random cut of one random ordering.
    pub fn search(&mut self, evaluator: &mut SplitEvaluator, feature: u32, seed: Option<u64>) {
        let n_channels = evaluator.scorer.n_channels();
        let n_cuts = self.ranks.len().saturating_sub(1);
        if n_cuts == 0 {
            return;
        }
        let cuts = self.random_place(seed).map_or(0..n_cuts, |place| place..place + 1);
        let n_orderings = self.choose_segments(&evaluator.scorer);
        for ordering in 0..if seed.is_some() { 1 } else { n_orderings } {
            self.sort(&evaluator.scorer, ordering, seed);
            evaluator.left_sums.reset(n_channels, cuts.len().div_ceil(8));
            for channel in 0..n_channels {
                let sums = self.order[..cuts.end].iter().scan(0, |sum, &(_, _, slot)| {
                    *sum += self.sums[slot * n_channels + channel];
                    Some(*sum as f64)
                });
                let (out, padding) =
                    evaluator.left_sums.channel_mut(channel).split_at_mut(cuts.len());
                out.iter_mut().zip(sums.skip(cuts.start)).for_each(|(out, sum)| *out = sum);
                padding.fill(0.0);
            }
            let name = |at| {
                (
                    FeatureSide { feature, missing_left: false },
                    (ordering << PLACE_BITS | (cuts.start + at)) as u32,
                )
            };
            vectorized!(|simd| evaluator.score(simd, name));
        }
    }

    pub fn random_place(&self, seed: Option<u64>) -> Option<usize> {
        seed.map(|seed| Random::new(seed).below(self.ranks.len() - 1))
    }

    /// The accumulated ranks as their places in the first ordering, counted from 1.
    pub fn places(&mut self, scorer: &Scorer, ranks: &[u32], seed: Option<u64>) -> Vec<u32> {
        self.choose_segments(scorer);
        self.sort(scorer, 0, seed);
        self.order
            .iter()
            .zip(1..)
            .for_each(|(&(_, rank, _), place)| self.slots[rank as usize] = place);
        let places = ranks.iter().map(|&rank| self.slots[rank as usize]).collect();
        self.ranks.iter().for_each(|&rank| self.slots[rank as usize] = 0);
        places
    }

    /// The ranks that a cut found by `search` sends to the left.
    pub fn left_ranks(&mut self, scorer: &Scorer, cut: u32, seed: Option<u64>) -> Vec<u32> {
        self.choose_segments(scorer);
        self.sort(scorer, (cut >> PLACE_BITS) as usize, seed);
        self.order[..=cut as usize % (1 << PLACE_BITS)].iter().map(|&(_, rank, _)| rank).collect()
    }

    fn choose_segments(&mut self, scorer: &Scorer) -> usize {
        let lanes = scorer.quantization.lanes;
        let n_channels = scorer.n_channels();
        let weight = |segment: usize| {
            self.sums.chunks(n_channels).map(|sums| sums[segment * lanes]).sum::<i64>()
        };
        self.segments.clear();
        self.segments.extend((0..scorer.n_segments()).filter(|&segment| weight(segment) > 0));
        if self.segments.len() > MOST_ORDERINGS {
            self.segments.sort_by_cached_key(|&segment| -weight(segment));
        }
        if scorer.has_two_classes() { 1 } else { self.segments.len().min(MOST_ORDERINGS) }
    }

    fn sort(&mut self, scorer: &Scorer, ordering: usize, seed: Option<u64>) {
        let lanes = scorer.quantization.lanes;
        let channel = self.segments[ordering] * scorer.quantization.lanes + scorer.value_lane();
        let slots = self.ranks.iter().zip(self.sums.chunks(scorer.n_channels())).enumerate();
        self.order.clear();
        self.order.extend(slots.map(|(slot, (&rank, sums))| {
            // Single precision, so that rounding in the sums does not order equal means.
            let mean = || {
                (sums[channel] as f64 / sums.chunks(lanes).map(|cell| cell[0] as f64).sum::<f64>())
                    as f32
            };
            (seed.map_or_else(|| mean().into(), |seed| place_of(seed, rank).into()), rank, slot)
        }));
        self.order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    }
}
