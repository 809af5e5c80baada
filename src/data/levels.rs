//! A column's distinct values, and how its ranks stand for them.
//!
//! A random threshold is drawn by value, and looking values up in a long list costs more than the
//! rest of a split. So for random splits a long list's ranks are *spaced*: each is its value as a
//! 31-bit float, rounded up, and raised further only where that would merge two values. A node
//! whose values lie too close for that to be accurate looks them up after all.

use crate::matrix::Real;
use crate::runtime::gather::prefetch;

/// The rank of a missing value.
pub const MISSING: u32 = 0;

/// Lists up to this long stay in cache.
const SHORT: usize = 256;
/// Spaced ranks stand for values where a node spans this many times their error.
const ACCURACY: u64 = 1 << 12;
/// The spaced rank of zero.
const CENTRE: i32 = 1 << 30;

pub struct Levels {
    values: Values,
    spacing: Option<Box<Spacing>>,
}

/// In ascending order, as float32 where that loses nothing.
enum Values {
    Single(Box<[f32]>),
    Double(Box<[f64]>),
}

struct Spacing {
    /// Per value.
    ranks: Vec<u32>,
    /// The most that a rank was raised.
    slack: u32,
}

impl Spacing {
    #[inline]
    fn resolves(&self, span: u32) -> bool {
        u64::from(span) > ACCURACY * u64::from(self.slack + 1)
    }
}

impl Levels {
    pub(super) fn new(values: &[f64]) -> Self {
        let values =
            if values.iter().fold(true, |all, &value| all & (f64::from(value as f32) == value)) {
                Values::Single(values.iter().map(|&value| value as f32).collect())
            } else {
                Values::Double(values.into())
            };
        Self { values, spacing: None }
    }

    /// How many there are: the highest rank, unless they are spaced.
    pub fn count(&self) -> u32 {
        match &self.values {
            Values::Single(values) => values.len() as u32,
            Values::Double(values) => values.len() as u32,
        }
    }

    /// The `place`th lowest value, counting from 1.
    #[inline]
    pub fn value(&self, place: u32) -> f64 {
        match &self.values {
            Values::Single(values) => values[place as usize - 1].into(),
            Values::Double(values) => values[place as usize - 1],
        }
    }

    /// Spaces the ranks where that pays, and returns the new rank for each old one.
    pub(super) fn space(&mut self) -> Option<&[u32]> {
        if (self.count() as usize) < SHORT {
            return None;
        }
        let values = (1..=self.count()).map(|place| self.value(place));
        // The limits leave room below 2³¹ for every rank to be raised.
        let n_nonzero = values.clone().filter(|&value| value != 0.0).count();
        if !(SHORT..1 << 26).contains(&n_nonzero) || values.clone().any(|value| value.abs() > 1e30)
        {
            return None;
        }
        let mut spacing = Spacing { ranks: vec![MISSING], slack: 0 };
        for value in values {
            let plain = 2 * CENTRE as u32 - spaced_at_most(f32::at_most(-value));
            let rank = plain.max(spacing.ranks[spacing.ranks.len() - 1] + 1);
            spacing.slack = spacing.slack.max(rank - plain);
            spacing.ranks.push(rank);
        }
        // Most nodes are far narrower than the column.
        if !spacing.resolves((spacing.ranks[spacing.ranks.len() - 1] - spacing.ranks[1]) / 16) {
            return None;
        }
        Some(&self.spacing.insert(Box::new(spacing)).ranks)
    }

    /// The highest rank whose value is at most `limit`.
    pub fn rank_at_most(&self, limit: f64) -> u32 {
        self.rank(self.place_at_most(limit, 0, self.count()))
    }

    /// A threshold that keeps rank `below` on the left and rank `above` on the right.
    #[inline]
    pub fn midpoint(&self, below: u32, above: u32) -> f64 {
        let (below, above) = (self.value(self.place(below)), self.value(self.place(above)));
        let middle = finite(below) / 2.0 + finite(above) / 2.0;
        if below <= middle && middle < above { middle } else { below }
    }

    /// The cut that lies `fraction` of the way, by value, from rank `low` to a higher rank `high`.
    #[inline]
    pub fn cut_between(&self, low: u32, high: u32, fraction: f64) -> u32 {
        if self.spacing_for(low, high).is_some() {
            let value = spaced_value(low) * (1.0 - fraction) + spaced_value(high) * fraction;
            return spaced_at_most(value as f32).max(low).min(high - 1);
        }
        let (low, high) = (self.place(low), self.place(high));
        match &self.values {
            Values::Single(values) => fetch_short(&values[low as usize - 1..high as usize]),
            Values::Double(values) => fetch_short(&values[low as usize - 1..high as usize]),
        }
        self.rank(self.place_at_most(
            between(self.value(low), self.value(high), fraction),
            low,
            high,
        ))
    }

    /// The threshold of `cut_between`'s cut, which has the ranks `neighbours` on its two sides.
    #[inline]
    pub fn threshold_between(
        &self,
        low: u32,
        high: u32,
        fraction: f64,
        neighbours: [u32; 2],
    ) -> f64 {
        let Some(spacing) = self.spacing_for(low, high) else {
            return between(self.value(self.place(low)), self.value(self.place(high)), fraction);
        };
        match self.cut_between(low, high, fraction) {
            cut if cut + spacing.slack < neighbours[1] => spaced_value(cut),
            // The rank above may have been raised past the cut.
            cut => {
                let [below, above] = neighbours.map(|rank| self.value(self.place(rank)));
                spaced_value(cut).min(above.next_down()).max(below)
            }
        }
    }

    #[inline(always)]
    fn spacing_for(&self, low: u32, high: u32) -> Option<&Spacing> {
        self.spacing.as_deref().filter(|spacing| spacing.resolves(high - low))
    }

    #[inline(always)]
    fn rank(&self, place: u32) -> u32 {
        self.spacing.as_ref().map_or(place, |spacing| spacing.ranks[place as usize])
    }

    #[inline(always)]
    fn place(&self, rank: u32) -> u32 {
        let find = |spacing: &Spacing| spacing.ranks.partition_point(|&other| other < rank) as u32;
        self.spacing.as_deref().map_or(rank, find)
    }

    /// The highest place from `low` to `high` whose value is at most `limit`.
    #[inline]
    fn place_at_most(&self, limit: f64, low: u32, high: u32) -> u32 {
        let span = low as usize..high as usize;
        let passed = match &self.values {
            Values::Single(values) => values[span].partition_point(|&v| f64::from(v) <= limit),
            Values::Double(values) => values[span].partition_point(|&v| v <= limit),
        };
        low + passed as u32
    }
}

/// With many columns even short lists are out of cache, and a search would wait for line after line.
#[inline(always)]
fn fetch_short<T>(values: &[T]) {
    if (32..SHORT).contains(&values.len()) {
        (0..16).for_each(|part| prefetch(values, part * values.len() / 16));
    }
}

#[inline]
fn between(low: f64, high: f64, fraction: f64) -> f64 {
    let value = finite(low) * (1.0 - fraction) + finite(high) * fraction;
    if (low..high).contains(&value) { value } else { low }
}

/// Thresholds treat infinity as the largest number.
#[inline]
fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}

#[inline]
fn spaced_at_most(value: f32) -> u32 {
    let size = value.abs().to_bits() as i32;
    let sign = value.to_bits() as i32 >> 31;
    (CENTRE + (((size ^ sign) - sign) >> 1)) as u32
}

#[inline]
fn spaced_value(rank: u32) -> f64 {
    let signed = 2 * (rank as i32 - CENTRE);
    f32::from_bits(signed.unsigned_abs() | signed as u32 & 1 << 31).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Random;

    #[test]
    fn a_random_cut_is_even_by_value_and_its_threshold_parts_the_same_rows() {
        let mut random = Random::new(3);
        let kinds = [(0.0, 1.0, true), (1.0, 9.0, true), (1.8e9, 1e4, false), (0.0, 1e-60, false)];
        for (offset, scale, is_spaced) in kinds {
            let draw = |_| offset + scale * (random.unit() - 0.4).powi(3);
            let mut values: Vec<f64> = (0..2000).map(draw).collect();
            values.sort_by(f64::total_cmp);
            values.dedup();
            let mut levels = Levels::new(&values);
            assert_eq!(levels.space().is_some(), is_spaced);
            let ranks: Vec<u32> = (1..=levels.count()).map(|place| levels.rank(place)).collect();
            assert!(ranks.is_sorted_by(|a, b| a < b));
            for _ in 0..3000 {
                let first = random.below(ranks.len() - 1);
                let fraction = random.unit();
                let last = (first + (1 << random.below(11))).min(ranks.len() - 1);
                let (low, high) = (ranks[first], ranks[last]);
                let cut = levels.cut_between(low, high, fraction);
                let n_left = ranks.partition_point(|&rank| rank <= cut);
                let neighbours = [ranks[n_left - 1], ranks[n_left]];
                let threshold = levels.threshold_between(low, high, fraction, neighbours);
                assert_eq!(values.partition_point(|&value| value <= threshold), n_left);
                assert_eq!(levels.rank_at_most(threshold), ranks[n_left - 1]);
                let even = between(values[first], values[last], fraction);
                assert!((threshold - even).abs() < 1e-3 * (values[last] - values[first]));
            }
        }
    }
}
