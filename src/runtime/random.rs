//! Seeded random numbers. Seeds form a tree, so no draw depends on the order of other work.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

pub struct Random(SplitMix64);

impl Random {
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(SplitMix64::seed_from_u64(seed))
    }

    #[inline]
    pub fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.0.next_u64()) * end as u128) >> 64) as usize
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Moves a random choice of `count` items to the front, in random order.
    pub fn choose<T>(&mut self, items: &mut [T], count: usize) {
        for at in 0..count {
            items.swap(at, at + self.below(items.len() - at));
        }
    }
}

/// The seed of the `index`th child of `seed`.
#[inline]
pub fn derive_seed(seed: u64, index: usize) -> u64 {
    let step = (index as u64).wrapping_add(1).wrapping_mul(0xD1B5_4A32_D192_ED03);
    Random::new(seed ^ step).0.next_u64()
}

/// Draws positions in proportion to their chances, in constant time (Walker's alias method).
pub struct AliasTable {
    pub chances: Vec<f64>,
    /// Per position: how likely it is to stand, and the one that replaces it otherwise.
    slots: Vec<(f64, u32)>,
}

impl AliasTable {
    /// The chances must have a positive sum.
    pub fn new(chances: &[f64]) -> Self {
        let scale = chances.len() as f64 / chances.iter().sum::<f64>();
        let likeliest = super::math::argmax(chances) as u32;
        let mut slots: Vec<(f64, u32)> =
            chances.iter().map(|chance| (chance * scale, likeliest)).collect();
        let (mut short, mut long): (Vec<u32>, Vec<u32>) =
            (0..slots.len() as u32).partition(|&at| slots[at as usize].0 < 1.0);
        while let (Some(at), Some(&donor)) = (short.pop(), long.last()) {
            slots[at as usize].1 = donor;
            slots[donor as usize].0 -= 1.0 - slots[at as usize].0;
            if slots[donor as usize].0 < 1.0 {
                short.extend(long.pop());
            }
        }
        Self { chances: chances.to_vec(), slots }
    }

    #[inline]
    pub fn draw(&self, random: &mut Random) -> usize {
        let at = random.below(self.slots.len());
        let (stands, other) = self.slots[at];
        std::hint::select_unpredictable(random.unit() < stands, at, other as usize)
    }
}
