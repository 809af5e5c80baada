//! A node's features that vary, each as a list of its rows' *orders*: their ranks, with the
//! feature's place among ties in the upper bits (see `order_of`).

use crate::data::{DenseRanks, MISSING};
use crate::runtime::buffers::{Aligned, scratch};
use crate::runtime::math::widen;
use crate::split::SplitSettings;
use crate::split::best_splits::{FeatureSide, order_of};
use crate::split::draw::{FeatureSampler, RandomCut, feature_seed};
use crate::split::masks::BEYOND;
use crate::split::ranks::RankRange;
use fearless_simd::{prelude::*, u32x8};

pub const MOST_ROWS: usize = u64::BITS as usize;

pub struct OrderLists<'a> {
    pub dense: &'a DenseRanks,
    settings: &'a SplitSettings,
    pub features: FeatureSampler,
    lists: Vec<OrderList>,
    n_lists: usize,
    orders: Aligned<i64>,
}

#[derive(Clone, Copy, Default)]
pub struct OrderList {
    pub side: FeatureSide,
    /// The order of rank 0.
    pub origin: i64,
    pub rank_range: RankRange,
}

impl OrderList {
    #[inline(always)]
    fn new(side: FeatureSide, rank_range: RankRange, seed: u64) -> Self {
        Self { side, origin: order_of(seed, side, 0), rank_range }
    }

    #[inline(always)]
    pub fn random_cut(&self, seed: u64) -> RandomCut {
        RandomCut::new(self.rank_range, feature_seed(seed, self.side.feature))
    }
}

impl<'a> OrderLists<'a> {
    pub fn new(dense: &'a DenseRanks, settings: &'a SplitSettings) -> Self {
        Self {
            dense,
            settings,
            features: FeatureSampler::default(),
            lists: Vec::new(),
            n_lists: 0,
            orders: Aligned::default(),
        }
    }

    /// Returns the most orders that a node can have.
    #[inline]
    pub fn make_room(&mut self) -> usize {
        // Missing values double a feature's lists, and a constant feature fills one in vain.
        let most = 2 * self.settings.max_features.min(self.features.all.len()) + 1;
        scratch(&mut self.lists, most);
        self.orders.first(most * MOST_ROWS).len()
    }

    /// Draws the node's features, and reads them for up to `N` rows.
    #[inline(always)]
    pub fn read<S: Simd, const N: usize>(&mut self, simd: S, rows: &[u32], seed: u64) {
        let SplitSettings { max_features, random, .. } = *self.settings;
        let (lists, orders) = (&mut self.lists[..], &mut self.orders[..]);
        let reader = self.dense.few::<N>(rows);
        let len = rows.len();
        let mut n_lists = 0;
        let visit = always_inline!(|feature| {
            let side = FeatureSide { feature, missing_left: false };
            let origin = order_of(seed, side, 0);
            let ranks = reader.ranks(feature as usize);
            let list_orders = &mut orders[n_lists * len..][..len];
            let [low, high] = write_orders::<_, N>(simd, list_orders, origin, ranks);
            lists[n_lists] =
                OrderList { side, origin, rank_range: RankRange { low, high, has_missing: false } };
            if low == MISSING && high != MISSING {
                let orders = &mut orders[n_lists * len..][..2 * len];
                n_lists += place_missing(&mut lists[n_lists..], orders, random, seed) - 1;
            }
            n_lists += usize::from(low != high);
            low != high
        });
        self.features.draw(max_features, seed, visit);
        self.n_lists = n_lists;
    }

    /// The lists, which have `len` orders each.
    #[inline(always)]
    pub fn iter(&self, len: usize) -> impl ExactSizeIterator<Item = (&OrderList, &[i64])> {
        self.lists[..self.n_lists].iter().zip(self.orders.chunks_exact(len))
    }

    /// All the orders, padded with lists that do not vary.
    #[inline(always)]
    pub fn blocks(&mut self, len: usize) -> &[[i64; 8]] {
        self.orders[self.n_lists * len..][..8].fill(0);
        &self.orders.as_chunks().0[..(self.n_lists * len).div_ceil(8)]
    }

    /// The list that an order belongs to.
    #[inline(always)]
    pub fn holding(&self, order: i64, len: usize) -> (OrderList, &[i64]) {
        let holds =
            |(at, list): (usize, &OrderList)| at * usize::from((list.origin ^ order) >> 31 == 0);
        let at = self.lists[..self.n_lists].iter().enumerate().map(holds).fold(0, usize::max);
        (self.lists[at], &self.orders[at * len..][..len])
    }
}

/// Returns the lowest and highest rank.
#[inline(always)]
fn write_orders<S: Simd, const N: usize>(
    simd: S,
    orders: &mut [i64],
    origin: i64,
    rank: impl Fn(usize) -> u32,
) -> [u32; 2] {
    if N < 8 {
        let mut low = u32::MAX;
        let mut high = 0;
        for (at, order) in orders.iter_mut().enumerate() {
            let rank = rank(at);
            (*order, low, high) = (origin + i64::from(rank), low.min(rank), high.max(rank));
        }
        return [low, high];
    }
    let mut low = u32x8::splat(simd, u32::MAX);
    let mut high = u32x8::splat(simd, 0);
    for (block, orders) in (0..N / 8).zip(orders.as_chunks_mut::<8>().0) {
        let ranks = u32x8::from_fn(simd, always_inline!(|lane| rank(8 * block + lane)));
        (widen(ranks) + origin).store_array(orders);
        (low, high) = (low.min(ranks), high.max(ranks));
    }
    [low.reduce_min(), high.reduce_max()]
}

/// Remakes the first list, which has missing values, for each side that they may go to. `orders`
/// has room for two lists. Returns their number.
#[inline(never)]
fn place_missing(lists: &mut [OrderList], orders: &mut [i64], is_random: bool, seed: u64) -> usize {
    let OrderList { side, origin, .. } = lists[0];
    let len = orders.len() / 2;
    let mut ranks = [BEYOND; MOST_ROWS];
    ranks.iter_mut().zip(&orders[..len]).for_each(|(rank, order)| *rank = (order - origin) as u32);
    let rank_range = RankRange::of(&ranks[..len.next_multiple_of(16)]);
    let only = [OrderList::new(side, rank_range, seed).random_cut(seed).missing_left];
    let sides = if is_random { &only[..] } else { &[false, true] };
    for ((&missing_left, list), orders) in sides.iter().zip(lists).zip(orders.chunks_mut(len)) {
        *list = OrderList::new(FeatureSide { missing_left, ..side }, rank_range, seed);
        for (order, &rank) in orders.iter_mut().zip(&ranks) {
            let is_last = rank == MISSING && !missing_left;
            *order = list.origin + i64::from(if is_last { BEYOND } else { rank });
        }
    }
    sides.len()
}
