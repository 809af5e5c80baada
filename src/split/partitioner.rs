//! Applies a split to a list of rows.

use super::draw::{RandomCut, feature_seed};
use super::partition::{Partition, SLACK};
use super::ranks::RankRange;
use super::{SplitInfo, SplitSettings};
use crate::data::{Dataset, MISSING, Storage};
use crate::runtime::{buffers::scratch, parallel};
use crate::tree::{Condition, Split};

pub struct Partitioner<'a> {
    dataset: &'a Dataset,
    ranks: Vec<u32>,
    partition: Partition,
    /// All zero between uses: a rank per row, or a flag per rank.
    table: Vec<u32>,
    codes: Vec<u32>,
}

impl<'a> Partitioner<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        Self {
            dataset,
            ranks: Vec::new(),
            partition: Partition::default(),
            table: Vec::new(),
            codes: Vec::new(),
        }
    }

    /// The split, and where the rows go; `known` may hold their ranks.
    #[inline]
    pub fn apply(
        &mut self,
        info: &SplitInfo,
        settings: &SplitSettings,
        rows: &[u32],
        known: Option<&[u32]>,
        seed: u64,
    ) -> (Split<'_>, &mut Partition) {
        let candidate = info.candidate;
        let dataset = self.dataset;
        let feature = candidate.side.feature;
        let levels = &dataset.levels[candidate.side.feature as usize];
        let is_categorical = dataset.is_categorical[feature as usize];
        if known.is_none() || is_categorical {
            self.read(feature, rows);
        }
        if is_categorical {
            let left = &info.left_categories;
            let ranks = &self.ranks[..rows.len()];
            let missing_left = if ranks.contains(&MISSING) {
                left.contains(&MISSING)
            } else {
                candidate.left_is_heavier
            };
            let table = scratch(&mut self.table, levels.count() as usize + 1);
            self.codes.clear();
            if missing_left {
                left.iter().for_each(|&rank| table[rank as usize] = 1);
                self.codes.extend(
                    ranks
                        .iter()
                        .filter(|&&rank| std::mem::replace(&mut table[rank as usize], 1) == 0),
                );
                ranks.iter().for_each(|&rank| table[rank as usize] = 0);
            } else {
                self.codes.extend(left);
            }
            self.part_categories(rows.len(), missing_left, levels.count());
            self.codes.sort_unstable();
            self.codes.iter_mut().for_each(|code| *code = levels.value(*code) as u32);
            let condition = Condition::Categories(&self.codes);
            return (Split { feature, missing_left, condition }, &mut self.partition);
        }
        let ranks = known.unwrap_or(&self.ranks);
        let neighbours =
            self.partition.cut(ranks, rows.len(), candidate.cut, candidate.side.missing_left);
        let random = settings.random.then(|| {
            RandomCut::new(RankRange::of(&ranks[..rows.len()]), feature_seed(seed, feature))
        });
        let threshold = neighbours.threshold(levels, random);
        let missing_left = neighbours.missing_left(candidate.side, candidate.left_is_heavier);
        (
            Split { feature, missing_left, condition: Condition::Threshold(threshold) },
            &mut self.partition,
        )
    }

    /// Where a finished split sends any rows.
    pub fn route(&mut self, split: Split, rows: &[u32]) -> &mut Partition {
        let levels = &self.dataset.levels[split.feature as usize];
        self.read(split.feature, rows);
        match split.condition {
            Condition::Threshold(threshold) => {
                self.partition.cut(
                    &self.ranks,
                    rows.len(),
                    levels.rank_at_most(threshold),
                    split.missing_left,
                );
            }
            Condition::Categories(codes) => {
                self.codes.clear();
                self.codes.extend(codes.iter().map(|&code| levels.rank_at_most(code.into())));
                self.part_categories(rows.len(), split.missing_left, levels.count());
            }
        }
        &mut self.partition
    }

    #[inline]
    fn read(&mut self, feature: u32, rows: &[u32]) {
        let ranks = &mut scratch(&mut self.ranks, rows.len() + SLACK)[..rows.len()];
        let feature = feature as usize;
        match &self.dataset.storage {
            Storage::Sparse(sparse) if sparse.column(feature).len() < 12 * rows.len() => {
                let (column, zero) = (sparse.column(feature), sparse.zero_rank(feature));
                let table = scratch(&mut self.table, self.dataset.n_rows);
                column.iter().for_each(|entry| table[entry.index as usize] = entry.rank ^ zero);
                ranks
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(rank, &row)| *rank = table[row as usize] ^ zero);
                column.iter().for_each(|entry| table[entry.index as usize] = 0);
            }
            _ => parallel::fold_row_blocks(
                ranks,
                |(), ()| (),
                |places, ranks| self.dataset.gather(feature, &rows[places], ranks),
            ),
        }
    }

    /// The ranks in `codes` go the other way than the missing values.
    fn part_categories(&mut self, len: usize, missing_left: bool, highest: u32) {
        let table = scratch(&mut self.table, highest as usize + 1);
        self.codes.iter().for_each(|&rank| table[rank as usize] = 1);
        for rank in &mut self.ranks[..len] {
            *rank = 1 + (table[*rank as usize] ^ u32::from(!missing_left));
        }
        self.codes.iter().for_each(|&rank| table[rank as usize] = 0);
        self.partition.cut(&self.ranks, len, 1, false);
    }
}
