//! Any split of two rows is perfect, so the first feature that tells them apart wins.

use super::best_splits::place_of;
use super::draw::FeatureSampler;
use crate::data::{DenseRanks, MISSING};
use std::hint::select_unpredictable;

pub struct Separation {
    pub feature: u32,
    /// Which of the rows goes left. A missing value goes right.
    pub left: usize,
    /// Of the left and the right row.
    pub ranks: [u32; 2],
}

#[inline(always)]
pub fn separate(
    features: &mut FeatureSampler,
    max_features: usize,
    dense: &DenseRanks,
    rows: [u32; 2],
    seed: u64,
) -> Option<Separation> {
    let reader = dense.few::<2>(&rows);
    let ranks_of = always_inline!(|feature: u32| [0, 1].map(reader.ranks(feature as usize)));
    let mut first = u64::MAX;
    let visit = always_inline!(|feature| {
        let [one, other] = ranks_of(feature);
        let place = u64::from(place_of(seed, feature)) << 32 | u64::from(feature);
        first = first.min(select_unpredictable(one != other, place, u64::MAX));
        one != other
    });
    features.draw(max_features, seed, visit);
    let feature = (first != u64::MAX).then_some(first as u32)?;
    let ranks = ranks_of(feature);
    let left = usize::from((ranks[0] == MISSING) | ((ranks[1] != MISSING) & (ranks[1] < ranks[0])));
    Some(Separation { feature, left, ranks: [ranks[left], ranks[1 - left]] })
}
