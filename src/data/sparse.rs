//! The ranks of a sparse matrix's stored entries, by column and by row. Zeros stay implicit.

use super::Levels;
use super::rank::Ranker;
use crate::error::Result;
use crate::matrix::{Csr, Real};
use crate::runtime::{Control, memory, parallel};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A rank and where it stands: its row in a column, or its column in a row.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub index: u32,
    pub rank: u32,
}

struct EntryLists {
    starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl EntryLists {
    #[inline]
    fn get(&self, list: usize) -> &[Entry] {
        &self.entries[self.starts[list]..self.starts[list + 1]]
    }

    fn transposed(&self, n_lists: usize) -> Result<Self> {
        let mut starts: Vec<usize> = memory::zeroed(n_lists + 1, 1)?;
        self.entries.iter().for_each(|entry| starts[entry.index as usize] += 1);
        (1..=n_lists).for_each(|list| starts[list] += starts[list - 1]);
        let mut entries = memory::with_capacity(self.entries.len())?;
        entries.resize(self.entries.len(), Entry::default());
        for list in (0..self.starts.len() - 1).rev() {
            for entry in self.get(list) {
                let cursor = &mut starts[entry.index as usize];
                *cursor -= 1;
                entries[*cursor] = Entry { index: list as u32, rank: entry.rank };
            }
        }
        Ok(Self { starts, entries })
    }
}

pub struct SparseRanks {
    columns: EntryLists,
    rows: EntryLists,
    zero_ranks: Vec<u32>,
}

impl SparseRanks {
    pub fn new<T: Real>(
        x: Csr<T>,
        rows: Option<&[u32]>,
        control: &Control,
    ) -> Result<(Self, Vec<Levels>)> {
        let n_rows = rows.map_or(x.starts.len() - 1, <[u32]>::len);
        let (mut by_row, values) = read_rows(x, rows, n_rows)?;
        let mut columns = by_row.transposed(x.n_columns)?;
        // Each value's place takes its rank, which the rows then read back.
        let values: Vec<_> =
            values.into_iter().map(|value| AtomicU64::new(value.to_bits())).collect();
        let mut rest = &mut columns.entries[..];
        let mut lists: Vec<_> = columns
            .starts
            .array_windows()
            .filter_map(|[start, end]| rest.split_off_mut(..end - start))
            .collect();
        let rank = |(ranker, column): &mut (Ranker, Vec<f64>), lists: &mut [&mut [Entry]]| {
            let rank_column = |entries: &mut &mut [Entry]| {
                control.check()?;
                column.clear();
                column.extend(
                    entries
                        .iter()
                        .map(|entry| f64::from_bits(values[entry.rank as usize].load(Relaxed))),
                );
                column.push(0.0);
                let (levels, ranks) = ranker.rank(column);
                for (entry, &rank) in entries.iter_mut().zip(ranks) {
                    values[std::mem::replace(&mut entry.rank, rank) as usize]
                        .store(rank.into(), Relaxed);
                }
                Ok((levels, ranks[entries.len()]))
            };
            lists.iter_mut().map(rank_column).collect::<Result<Vec<_>>>()
        };
        let ranked = parallel::try_map(lists.chunks_mut(16), Default::default, rank)?;
        let (levels, zero_ranks) = ranked.into_iter().flatten().unzip();
        for entry in &mut by_row.entries {
            entry.rank = values[entry.rank as usize].load(Relaxed) as u32;
        }
        Ok((Self { rows: by_row, columns, zero_ranks }, levels))
    }

    /// Replaces the ranks of each column that has a table by their entries in it.
    pub(super) fn renumber(&mut self, tables: &[Option<&[u32]>]) {
        let renumber = |column: usize, rank: &mut u32| {
            *rank = tables[column].map_or(*rank, |table| table[*rank as usize])
        };
        for (column, &[start, end]) in self.columns.starts.array_windows().enumerate() {
            let entries = &mut self.columns.entries[start..end];
            entries.iter_mut().for_each(|entry| renumber(column, &mut entry.rank));
            renumber(column, &mut self.zero_ranks[column]);
        }
        self.rows
            .entries
            .iter_mut()
            .for_each(|entry| renumber(entry.index as usize, &mut entry.rank));
    }

    /// The column's entries in order of row.
    #[inline]
    pub fn column(&self, feature: usize) -> &[Entry] {
        self.columns.get(feature)
    }

    /// The row's entries in order of column.
    #[inline]
    pub fn row(&self, row: u32) -> &[Entry] {
        self.rows.get(row as usize)
    }

    #[inline]
    pub fn zero_rank(&self, feature: usize) -> u32 {
        self.zero_ranks[feature]
    }

    #[inline]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.starts.len() - 1, self.zero_ranks.len())
    }

    pub fn gather(&self, feature: usize, rows: &[u32], ranks: &mut [u32]) {
        for (rank, &row) in ranks.iter_mut().zip(rows) {
            let entries = self.row(row);
            let found = entries.binary_search_by_key(&(feature as u32), |entry| entry.index);
            *rank = found.map_or(self.zero_ranks[feature], |at| entries[at].rank);
        }
    }
}

/// The non-zero entries by row; each entry's `rank` is the position of its value for now.
fn read_rows<T: Real>(
    x: Csr<T>,
    rows: Option<&[u32]>,
    n_rows: usize,
) -> Result<(EntryLists, Vec<f64>)> {
    let n_stored = x.values.len();
    crate::require!(u32::try_from(n_stored).is_ok(), "X has more than 2**32 stored entries");
    memory::ensure_room(x.n_columns * 128)?;
    let mut values = memory::with_capacity(n_stored)?;
    let mut by_row = EntryLists { starts: vec![0], entries: memory::with_capacity(n_stored)? };
    for at in 0..n_rows {
        x.for_each(rows.map_or(at, |rows| rows[at] as usize), |column, value| {
            if value != T::default() {
                by_row.entries.push(Entry { index: column as u32, rank: values.len() as u32 });
                values.push(value.into());
            }
        })?;
        let entries = &mut by_row.entries[by_row.starts[at]..];
        entries.sort_unstable_by_key(|entry| entry.index);
        let is_distinct = entries.is_sorted_by(|a, b| a.index < b.index);
        crate::require!(is_distinct, "X has duplicate entries; call sum_duplicates()");
        by_row.starts.push(values.len());
    }
    Ok((by_row, values))
}
