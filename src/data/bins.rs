//! Bins fixed for a whole fit, for boosters, which see the same rows in every round.
//!
//! Features form groups, whose bins lie side by side so that one pass over the rows serves them
//! all. A feature's *common* bin is not counted but worked out from the others, so a row lists only
//! its other bins: one entry can serve a whole run of one-hot columns.

use super::{Entry, Levels};
use crate::error::Result;
use crate::runtime::{Control, buffers, gather, memory, parallel};

/// A row with few entries is padded with these bins, which no feature owns.
const SPARE_BINS: usize = 16;
/// Marks the first member of each rank.
const FIRST: u32 = 1 << 31;
/// A group's part of the work, where a feature that every row lists is 1.
const GROUP_WORK: f64 = 5.0;

pub struct Bins {
    pub groups: Vec<Group>,
}

pub struct Group {
    pub features: Vec<FeatureBins>,
    /// Per row, `width` bins, counted through the group; each is below `n_bins`.
    by_row: Vec<u16>,
    width: usize,
    n_bins: usize,
}

#[derive(Default)]
pub struct FeatureBins {
    pub feature: u32,
    /// Where its bins start in the group.
    pub offset: usize,
    /// Each bin's highest rank; bin 0 holds the missing values.
    pub tops: Vec<u32>,
    common: Option<u16>,
    work: f64,
    /// The rows by rank, and where each bin's end; empty if each bin is one rank.
    sorted_rows: Vec<u32>,
    ends: Vec<u32>,
}

impl Bins {
    /// The most bins of one feature that a group can number.
    pub const MOST: usize = 1 << 14;

    pub(super) fn new(
        n_rows: usize,
        levels: &[Levels],
        is_categorical: &[bool],
        n_bins: usize,
        gather: impl Fn(usize, &[u32], &mut [u32]) + Sync,
        control: &Control,
    ) -> Result<Self> {
        let rows: Vec<u32> = (0..n_rows as u32).collect();
        let varies = |feature: &u32| levels[*feature as usize].count() > 0;
        let features = (0..levels.len() as u32).filter(varies);
        let columns = parallel::try_map(features, Vec::new, |ranks, feature| {
            control.check()?;
            let ranks = buffers::scratch(ranks, rows.len());
            gather(feature as usize, &rows, ranks);
            let n_bins = if is_categorical[feature as usize] { usize::MAX } else { n_bins };
            let feature_bins =
                FeatureBins::new(feature, levels[feature as usize].count(), n_bins, ranks)?;
            let mut bins = memory::with_capacity(ranks.len())?;
            bins.extend(ranks.iter().map(|&bin| bin as u16));
            Ok((feature_bins, bins))
        })?;
        // Every thread gets as many groups, of about equal work.
        let work = columns.iter().map(|column| column.0.work).sum::<f64>();
        let n_groups =
            ((work / GROUP_WORK).ceil() as usize).next_multiple_of(parallel::n_threads());
        let mut groups: Vec<_> = (0..n_groups).map(|_| Vec::new()).collect();
        let mut before = 0.0;
        for column in columns {
            let place = (before + column.0.work / 2.0) / work * n_groups as f64;
            before += column.0.work;
            groups[(place as usize).min(n_groups - 1)].push(column);
        }
        groups.retain(|columns| !columns.is_empty());
        let groups =
            parallel::try_map(groups, || (), |(), columns| Group::new(columns, rows.len()))?;
        Ok(Self { groups })
    }
}

impl Group {
    fn new(columns: Vec<(FeatureBins, Vec<u16>)>, n_rows: usize) -> Result<Self> {
        let mut lens: Vec<u16> = memory::zeroed(n_rows, 1)?;
        for (feature, bins) in &columns {
            let common = feature.common.unwrap_or(u16::MAX);
            lens.iter_mut().zip(bins).for_each(|(len, &bin)| *len += u16::from(bin != common));
        }
        let width = usize::from(lens.iter().copied().fold(1, u16::max));
        let mut by_row = memory::with_capacity(n_rows * width + 1)?;
        by_row.extend((0..n_rows * width + 1).map(|at| (at % SPARE_BINS) as u16));
        let mut features = Vec::new();
        let mut n_bins = SPARE_BINS;
        lens.fill(0);
        for (mut feature, bins) in columns {
            feature.offset = n_bins;
            n_bins += feature.tops.len().next_multiple_of(8);
            assert!(n_bins <= 1 << 16);
            for ((len, &bin), start) in lens.iter_mut().zip(&bins).zip((0..).step_by(width)) {
                let is_listed = Some(bin) != feature.common;
                let entry = &mut by_row[start + usize::from(*len)];
                *entry =
                    std::hint::select_unpredictable(is_listed, feature.offset as u16 + bin, *entry);
                *len += u16::from(is_listed);
            }
            features.push(feature);
        }
        Ok(Self { features, by_row, width, n_bins })
    }

    pub fn n_bins(&self) -> usize {
        self.n_bins
    }

    /// Adds each row's cell to its bin of each feature. `complete` must follow.
    #[inline(always)]
    pub fn accumulate<const L: usize>(
        &self,
        sums: &mut [[i64; L]],
        rows: &[u32],
        cells: &[[i64; L]],
    ) {
        match self.width {
            1 => self.add_rows(sums, rows, cells, 1),
            2 => self.add_rows(sums, rows, cells, 2),
            3 => self.add_rows(sums, rows, cells, 3),
            4 => self.add_rows(sums, rows, cells, 4),
            5 => self.add_rows(sums, rows, cells, 5),
            width => self.add_rows(sums, rows, cells, width),
        }
    }

    /// Fills in the common bins, so that each feature's add up to `total`.
    #[inline(always)]
    pub fn complete<const L: usize>(&self, sums: &mut [[i64; L]], total: [i64; L]) {
        sums[..SPARE_BINS].fill([0; L]);
        for feature in &self.features {
            let Some(common) = feature.common.map(usize::from) else { continue };
            let sums = &mut sums[feature.offset..][..feature.tops.len()];
            sums[common] = [0; L];
            sums[common] = sums
                .iter()
                .fold(total, |rest, bin| std::array::from_fn(|lane| rest[lane] - bin[lane]));
        }
    }

    #[inline(always)]
    fn add_rows<const L: usize>(
        &self,
        sums: &mut [[i64; L]],
        rows: &[u32],
        cells: &[[i64; L]],
        width: usize,
    ) {
        assert!(sums.len() >= self.n_bins);
        let is_far = size_of_val(&self.by_row[..]) > 2 * gather::FAR_BYTES;
        let ahead = rows.get(gather::AHEAD..).filter(|_| is_far).unwrap_or_default();
        let mut add = always_inline!(|row: u32, cell: [i64; L]| {
            for &bin in &self.by_row[row as usize * width..row as usize * width + width] {
                debug_assert!(usize::from(bin) < self.n_bins);
                // SAFETY: `Group::new` writes only bins below `n_bins`, and both are private.
                let sums = unsafe { sums.get_unchecked_mut(usize::from(bin)) };
                // The spare bins may overflow.
                *sums = std::array::from_fn(|lane| sums[lane].wrapping_add(cell[lane]));
            }
        });
        for (at, ((&row, &cell), &later)) in rows.iter().zip(cells).zip(ahead).enumerate() {
            gather::prefetch(&self.by_row, later as usize * width);
            gather::prefetch(cells, at + gather::AHEAD);
            add(row, cell);
        }
        for (&row, &cell) in rows[ahead.len()..].iter().zip(&cells[ahead.len()..]) {
            add(row, cell);
        }
    }
}

impl FeatureBins {
    /// Makes bins of about equal population, and replaces `ranks` by their bins.
    fn new(feature: u32, highest: u32, n_bins: usize, ranks: &mut [u32]) -> Result<Self> {
        let mut bins = Self { feature, tops: vec![0], ..Self::default() };
        if highest as usize <= n_bins {
            bins.tops.extend(1..=highest);
        } else {
            bins.merge_ranks(highest, n_bins, ranks)?;
        }
        let sample = ranks.iter().step_by(ranks.len() / 1024 + 1);
        let mut sizes = vec![0.0; bins.tops.len()];
        sample.clone().for_each(|&bin| sizes[bin as usize] += 1.0);
        let largest = crate::runtime::math::argmax(&sizes);
        let others = 1.0 - sizes[largest] / sample.count() as f64;
        bins.common = (others < 0.75).then_some(largest as u16);
        bins.work = (4.0 * others).clamp(0.03, 1.0).max(bins.tops.len() as f64 / 2048.0);
        Ok(bins)
    }

    fn merge_ranks(&mut self, highest: u32, n_bins: usize, ranks: &mut [u32]) -> Result<()> {
        // Per rank: its size, and then where its rows go on; and its bin.
        let mut table: Vec<[u32; 2]> = memory::zeroed(highest as usize + 1, 1)?;
        ranks.iter().for_each(|&rank| table[rank as usize][0] += 1);
        self.sorted_rows = memory::zeroed(ranks.len(), 1)?;
        let mut end = std::mem::take(&mut table[0][0]);
        let full = (ranks.len() as u32 - end).div_ceil(n_bins as u32);
        // Bins are narrow at both ends, where a few rows can gain much. A frequent value gets a bin
        // of its own, which is never searched.
        let mut start = end;
        let first = end;
        self.ends.push(end);
        for rank in 1..=highest as usize {
            self.sorted_rows[end as usize] = FIRST;
            end += std::mem::replace(&mut table[rank], [end, self.tops.len() as u32])[0];
            let size = full.min(1 + (start - first).min(ranks.len() as u32 - end) / 2);
            if end - start >= size || table.get(rank + 1).is_none_or(|next| next[0] >= size) {
                self.tops.push(rank as u32);
                self.ends.push(end);
                start = end;
            }
        }
        for row in 0..ranks.len() {
            gather::prefetch(&table, ranks[(row + gather::AHEAD).min(ranks.len() - 1)] as usize);
            let [cursor, bin] = &mut table[ranks[row] as usize];
            self.sorted_rows[*cursor as usize] |= row as u32;
            (*cursor, ranks[row]) = (*cursor + 1, *bin);
        }
        Ok(())
    }

    pub fn is_exact(&self) -> bool {
        self.sorted_rows.is_empty()
    }

    /// The rows in a range of bins after bin 0, in order of rank.
    #[inline]
    pub fn sorted_rows(&self, [first, last]: [usize; 2]) -> impl ExactSizeIterator<Item = Entry> {
        let sorted_rows =
            &self.sorted_rows[self.ends[first - 1] as usize..self.ends[last] as usize];
        let mut rank = self.tops[first - 1];
        sorted_rows.iter().map(move |&row| {
            rank += row / FIRST;
            Entry { index: row % FIRST, rank }
        })
    }
}
