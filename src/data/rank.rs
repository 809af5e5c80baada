//! Replaces a column by dense ranks: 1 for its smallest value, 2 for the next, 0 for NaN.

use super::{Levels, MISSING, rounding};
use crate::matrix::Real;
use crate::runtime::{buffers::scratch, cpu, math};
use fearless_simd::{f32x16, prelude::*, u32x16};

const RADIX_BITS: u32 = 11;
/// Below this many values, clearing the radix counts costs more than a comparison sort.
const RADIX_FROM: usize = 600;

/// Up to this many values, comparing all pairs in wide vectors beats sorting.
const MOST_COMPARED: usize = 512;

#[derive(Default)]
pub struct Ranker {
    ranks: Vec<u32>,
    distinct: Vec<f64>,
    keys: Vec<f32>,
    table: Vec<u32>,
    order: Vec<u64>,
    spare: Vec<u64>,
}

impl Ranker {
    pub const BYTES_PER_VALUE: usize = 48;

    pub fn rank<T: Real>(&mut self, values: &[T]) -> (Levels, &[u32]) {
        let (low, high, whole) = range_of(values);
        self.distinct.clear();
        if low > high {
            scratch(&mut self.ranks, values.len()).fill(MISSING);
        } else if whole && high - low < 2.0 * values.len() as f64 {
            self.count(values, low, (high - low) as usize + 1);
        } else if !self.compare(values) {
            self.sort(values, low, high);
        }
        let ranks = &mut self.ranks[..values.len()];
        if !whole && let Some(merged) = rounding::merge_rounding_errors(&mut self.distinct) {
            ranks.iter_mut().for_each(|rank| *rank = merged[*rank as usize]);
        }
        (Levels::new(&self.distinct), ranks)
    }

    /// Whole numbers in a narrow range need no sort.
    fn count<T: Real>(&mut self, values: &[T], low: f64, span: usize) {
        let ranks = scratch(&mut self.ranks, values.len());
        vectorized!(|_| for (slot, &value) in ranks.iter_mut().zip(values) {
            let value: f64 = value.into();
            *slot = if value.is_nan() { MISSING } else { math::round(value - low + 1.0) as u32 };
        });
        self.close_gaps(values.len(), span, |offset| low + offset as f64);
    }

    /// Counts the values below each, as float32. Fails if that merges two of them, or would
    /// be slower than a sort.
    fn compare<T: Real>(&mut self, values: &[T]) -> bool {
        if values.len() > MOST_COMPARED || !vectorized!(|simd| cpu::is_wide(simd)) {
            return false;
        }
        let len = values.len();
        let padded = values.len().next_multiple_of(16);
        let (keys, ranks) = (scratch(&mut self.keys, padded), scratch(&mut self.ranks, padded));
        vectorized!(|simd| {
            keys.iter_mut().zip(values).for_each(|(key, &value)| *key = value.into() as f32);
            let whole = padded / 64 * 64;
            count_below::<_, 4>(simd, &keys[..len], &keys[..whole], ranks);
            count_below::<_, 1>(simd, &keys[..len], &keys[whole..], &mut ranks[whole..]);
        });
        let mut sorted = std::mem::take(&mut self.spare);
        let slots = scratch(&mut sorted, len + 1);
        let bits = |value: T| (value.into() + 0.0).to_bits();
        let rows = || ranks.iter().zip(values);
        rows().for_each(|(&slot, &value)| slots[slot as usize] = bits(value));
        let is_exact = size_of::<T>() == 4
            || rows().all(|(&slot, &value)| slot == MISSING || slots[slot as usize] == bits(value));
        if is_exact {
            self.close_gaps(len, len, |offset| f64::from_bits(slots[offset + 1]));
        }
        self.spare = sorted;
        is_exact
    }

    /// Makes ranks of the first `len` numbers, which keep the order but may skip some of 1 to `span`.
    /// `value_at` gives the value of each, counting from 0.
    fn close_gaps(&mut self, len: usize, span: usize, value_at: impl Fn(usize) -> f64) {
        let ranks = &mut self.ranks[..len];
        let table = scratch(&mut self.table, span + 1);
        table.fill(0);
        ranks.iter().for_each(|&slot| table[slot as usize] = 1);
        table[0] = MISSING;
        let distinct = scratch(&mut self.distinct, span.min(len) + 1);
        let mut count = 0;
        for (offset, seen) in table[1..].iter_mut().enumerate() {
            distinct[count] = value_at(offset);
            count += *seen as usize;
            *seen = count as u32;
        }
        self.distinct.truncate(count);
        if self.distinct.len() < span {
            ranks.iter_mut().for_each(|slot| *slot = table[*slot as usize]);
        }
    }

    /// Sorts (leading bits, row) words, then the few runs that those bits leave undecided.
    fn sort<T: Real>(&mut self, values: &[T], low: f64, high: f64) {
        // The bits of a float32 all fit, which leaves nothing undecided.
        let key = |value: f64| match size_of::<T>() {
            4 => in_order(u64::from((value as f32 + 0.0).to_bits()) << 32),
            _ => ordered_bits(value),
        };
        let (low, high) = (key(low), key(high));
        let shift = (high - low).bit_width().saturating_sub(3 * RADIX_BITS);
        let order = scratch(&mut self.order, values.len());
        let mut present = 0;
        for (row, &value) in values.iter().enumerate() {
            let value: f64 = value.into();
            order[present] = (key(value).wrapping_sub(low) >> shift) << 31 | row as u64;
            present += usize::from(!value.is_nan());
        }
        let mut order = &mut order[..present];
        if present < RADIX_FROM || order.is_sorted() {
            order.sort_unstable();
        } else {
            order = radix_sort(order, scratch(&mut self.spare, present));
        }

        let row_of = |word: u64| (word & ((1 << 31) - 1)) as usize;
        let value_of = |word: &u64| values[row_of(*word)].into() + 0.0;
        let sorted = scratch(&mut self.distinct, present);
        sorted.iter_mut().zip(&*order).for_each(|(value, word)| *value = value_of(word));
        let mut end = 0;
        while let Some(fall) = sorted[end..].array_windows().position(|[a, b]| a > b) {
            let at = end + fall;
            let leading = order[end + fall] >> 31;
            let is_tied = |word: &&u64| **word >> 31 == leading;
            let start = at - order[..at].iter().rev().take_while(is_tied).count();
            end = at + order[at..].iter().take_while(is_tied).count();
            order[start..end].sort_unstable_by_key(|word| ordered_bits(value_of(word)));
            (start..end).for_each(|at| sorted[at] = value_of(&order[at]));
        }

        let ranks = scratch(&mut self.ranks, values.len());
        if present < values.len() {
            ranks.fill(MISSING);
        }
        let mut rank = 0;
        let mut previous = f64::NAN;
        for (at, &word) in order.iter().enumerate() {
            let value = sorted[at];
            sorted[rank] = value;
            rank += usize::from(value != std::mem::replace(&mut previous, value));
            ranks[row_of(word)] = rank as u32;
        }
        self.distinct.truncate(rank);
    }
}

/// Writes one more than the number of `all` that lie below each key, `N` vectors at a time.
#[inline(always)]
fn count_below<S: Simd, const N: usize>(simd: S, all: &[f32], keys: &[f32], out: &mut [u32]) {
    for (keys, out) in
        keys.as_chunks::<16>().0.as_chunks::<N>().0.iter().zip(out.chunks_mut(16 * N))
    {
        let mut counts = [u32x16::splat(simd, 1); N];
        for &other in all {
            for (count, keys) in counts.iter_mut().zip(keys) {
                *count =
                    f32x16::load_array_ref(simd, keys).simd_gt(other).select(*count + 1, *count);
            }
        }
        for ((count, keys), out) in counts.into_iter().zip(keys).zip(out.as_chunks_mut().0) {
            f32x16::load_array_ref(simd, keys)
                .is_nan()
                .select(u32x16::splat(simd, MISSING), count)
                .store_array(out);
        }
    }
}

/// The lowest and highest value, NaN aside, and whether all are whole numbers.
fn range_of<T: Real>(values: &[T]) -> (f64, f64, bool) {
    let (low, high, fractional) = vectorized!(|_| {
        let mut low = i64::MAX;
        let mut high = i64::MIN;
        let mut fractional = 0;
        for &value in values {
            let value: f64 = value.into();
            let bits = (ordered_bits(value) ^ 1 << 63) as i64;
            let size = value.abs();
            low = low.min(if value.is_nan() { i64::MAX } else { bits });
            high = high.max(if value.is_nan() { i64::MIN } else { bits });
            fractional |= u64::from(!value.is_nan() & !math::is_whole(size));
        }
        (low, high, fractional != 0)
    });
    if low > high {
        return (1.0, 0.0, false);
    }
    let value = |bits: i64| f64::from_bits((bits ^ ((bits >> 63) & i64::MAX)) as u64);
    (value(low), value(high), !fractional)
}

/// Bits that sort as the number does, with both zeros alike.
#[inline(always)]
fn ordered_bits(value: f64) -> u64 {
    in_order((value + 0.0).to_bits())
}

/// For the bits of a float, with its sign at the top.
#[inline(always)]
fn in_order(bits: u64) -> u64 {
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

/// A stable sort by the top 33 bits; the result is in one of the two buffers.
fn radix_sort<'a>(mut words: &'a mut [u64], mut spare: &'a mut [u64]) -> &'a mut [u64] {
    let digit = |word: u64, pass: usize| {
        (word >> (31 + pass as u32 * RADIX_BITS)) as usize & ((1 << RADIX_BITS) - 1)
    };
    let mut counts = [[0u32; 1 << RADIX_BITS]; 3];
    for &word in words.iter() {
        (0..3).for_each(|pass| counts[pass][digit(word, pass)] += 1);
    }
    for (pass, cursors) in counts.iter_mut().enumerate() {
        if cursors[digit(words[0], pass)] as usize == words.len() {
            continue;
        }
        cursors.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &word in words.iter() {
            let cursor = &mut cursors[digit(word, pass)];
            spare[*cursor as usize] = word;
            *cursor += 1;
        }
        std::mem::swap(&mut words, &mut spare);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Random;

    #[test]
    fn ranks_follow_a_plain_sort() {
        let mut random = Random::new(2);
        let mut ranker = Ranker::default();
        let kinds: [fn(f64) -> f64; 8] = [
            |u| u - 0.5,
            |u| (u * 9.0).floor() * 3.0 - 6.0,
            |u| if u < 0.1 { -1e300 } else { 1.0 + (u * 50.0).floor() * 1e-12 },
            |u| if u < 0.5 { -0.0 } else { (u - 0.75).max(0.0) },
            |u| 2f64.powi(53) + (u * 20.0).floor() * 2.0,
            |_| f64::NAN,
            |u| (u - 0.5) / (u * 9.0 % 2.0).floor(),
            |_| f64::NEG_INFINITY,
        ];
        for (kind, len) in
            kinds.iter().flat_map(|kind| [1, 40, 200, 400, 3000].map(|len| (kind, len)))
        {
            let draw = |_| if random.below(9) == 0 { f64::NAN } else { kind(random.unit()) };
            let values: Vec<f64> = (0..len).map(draw).collect();
            check(&mut ranker, &values);
            check(
                &mut ranker,
                &values.iter().map(|&value| value.clamp(-1e30, 1e30) as f32).collect::<Vec<_>>(),
            );
        }
    }

    fn check<T: Real>(ranker: &mut Ranker, values: &[T]) {
        let mut sorted: Vec<f64> =
            values.iter().map(|&v| v.into()).filter(|v| !v.is_nan()).collect();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        let (levels, ranks) = ranker.rank(values);
        assert_eq!((1..=levels.count()).map(|r| levels.value(r)).collect::<Vec<_>>(), sorted);
        for (&value, &rank) in values.iter().zip(ranks) {
            assert_eq!(rank as usize, sorted.partition_point(|&level| level <= value.into()));
        }
    }
}
