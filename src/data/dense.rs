//! The ranks of a dense matrix, each column in the fewest bytes that hold it.

use super::Levels;
use super::rank::Ranker;
use crate::error::Result;
use crate::matrix::Real;
use crate::runtime::{Control, buffers, gather, memory, parallel};
use ndarray::{ArrayView2, s};
use std::sync::OnceLock;

/// Every rank is read as four bytes and masked, so each table ends with this much slack.
const SLACK: usize = 3;
/// A table this small stays in cache in any order.
const CACHED_BYTES: usize = 600 << 10;

pub struct DenseRanks {
    n_rows: usize,
    columns: Vec<RankColumn>,
    row_bytes: usize,
    /// A row-major copy, which keeps a small node's whole subtree in cache.
    by_row: OnceLock<Vec<u8>>,
}

struct RankColumn {
    bytes: Vec<u8>,
    width: usize,
    offset_in_row: usize,
}

impl DenseRanks {
    pub(super) fn new<T: Real>(
        x: ArrayView2<T>,
        rows: Option<&[u32]>,
        control: &Control,
    ) -> Result<(Self, Vec<Levels>)> {
        let n_rows = rows.map_or(x.nrows(), <[u32]>::len);
        memory::ensure_room(n_rows.saturating_mul(x.ncols()))?;
        let store = |_, levels: Levels, ranks: &[u32]| {
            Ok((RankColumn::new(ranks, levels.count())?, levels))
        };
        let (columns, levels) = rank_columns(x, rows, control, store)?.into_iter().unzip();
        Ok((Self::of_columns(n_rows, columns), levels))
    }

    fn of_columns(n_rows: usize, mut columns: Vec<RankColumn>) -> Self {
        let mut row_bytes = 0;
        for column in &mut columns {
            column.offset_in_row = row_bytes;
            row_bytes += column.width;
        }
        Self { n_rows, columns, row_bytes, by_row: OnceLock::new() }
    }

    /// Replaces the ranks of each column that has a table by their entries in it.
    pub(super) fn renumber(&mut self, tables: &[Option<&[u32]>]) -> Result<()> {
        let rows: Vec<u32> = (0..self.n_rows as u32).collect();
        let changed =
            parallel::try_map(tables.iter().enumerate(), Vec::new, |ranks, (feature, table)| {
                let Some(table) = table else { return Ok(None) };
                let ranks = buffers::scratch(ranks, rows.len());
                self.gather(feature, &rows, ranks);
                ranks.iter_mut().for_each(|rank| *rank = table[*rank as usize]);
                RankColumn::new(ranks, u32::MAX).map(Some)
            })?;
        let columns =
            self.columns.drain(..).zip(changed).map(|(old, new)| new.unwrap_or(old)).collect();
        *self = Self::of_columns(self.n_rows, columns);
        Ok(())
    }

    /// Adds the row-major copy where it would help.
    pub(super) fn prepare_small_nodes(&self) -> Result<()> {
        const BLOCK: usize = 256;
        let is_small = self.n_rows <= 2 * BLOCK || self.n_rows * self.row_bytes <= CACHED_BYTES;
        if is_small || self.by_row.get().is_some() {
            return Ok(());
        }
        let mut table = memory::zeroed(self.n_rows * self.row_bytes + SLACK, 1)?;
        let blocks = table[..self.n_rows * self.row_bytes].chunks_mut(BLOCK * self.row_bytes);
        parallel::map_evenly(true, blocks.enumerate(), |(block, out)| {
            for column in &self.columns {
                let source = &column.bytes[block * BLOCK * column.width..];
                let rows =
                    out.chunks_mut(self.row_bytes).map(|row| &mut row[column.offset_in_row..]);
                match column.width {
                    1 => spread::<1>(source, rows),
                    2 => spread::<2>(source, rows),
                    _ => spread::<4>(source, rows),
                }
            }
        });
        // Another thread may have been quicker, with the same table.
        drop(self.by_row.set(table));
        Ok(())
    }

    /// Writes the feature's rank of each row to `ranks`.
    #[inline(always)]
    pub fn gather(&self, feature: usize, rows: &[u32], ranks: &mut [u32]) {
        let column = &self.columns[feature];
        let (bytes, stride) = match self.by_row.get() {
            Some(table) if self.is_scattered(rows.len(), column.width) => {
                (&table[column.offset_in_row..], self.row_bytes)
            }
            // With many rows, a branch on the width pays.
            _ if rows.len() >= 64 => return column.gather(rows, ranks),
            _ => (&column.bytes[..], column.width),
        };
        let mask = column.mask();
        let last_row = self.n_rows - 1;
        gather::map_places(
            ranks,
            rows,
            always_inline!(|row: u32| {
                debug_assert!(row as usize <= last_row);
                // SAFETY: both tables hold `n_rows` ranks of this column, `stride` apart, and then
                // `SLACK` bytes; the row is clamped to the last one.
                unsafe { read_word(bytes, (row as usize).min(last_row) * stride) & mask }
            }),
        );
    }

    /// As `gather`, where no other features of these rows are read, so whole rows are of no use.
    #[inline]
    pub(super) fn gather_alone(&self, feature: usize, rows: &[u32], ranks: &mut [u32]) {
        match rows.len() {
            ..64 => self.gather(feature, rows, ranks),
            _ => self.columns[feature].gather(rows, ranks),
        }
    }

    /// For reading many features of up to `N` rows.
    #[inline(always)]
    pub fn few<const N: usize>(&self, rows: &[u32]) -> FewRows<'_, N> {
        let by_row = self.by_row.get().map(|table| &table[..]);
        let mut starts = [0; N];
        let stride = if by_row.is_some() { self.row_bytes } else { 1 };
        for (start, &row) in starts.iter_mut().zip(rows) {
            *start = (row as usize).min(self.n_rows - 1) * stride;
        }
        FewRows { columns: &self.columns, by_row, starts }
    }

    /// Writes the ranks of each feature in turn.
    pub(super) fn gather_by_row(&self, features: &[u32], rows: &[u32], ranks: &mut [u32]) {
        const BLOCK: usize = 32;
        let len = rows.len();
        let table = self.by_row.get().map_or(&[][..], |table| table);
        // The last block overlaps the one before it.
        for start in (0..len).step_by(BLOCK).map(|start| start.min(len - BLOCK)) {
            for &row in rows.iter().skip(start + BLOCK).take(BLOCK) {
                let first = row as usize * self.row_bytes;
                gather::prefetch(table, first);
                gather::prefetch(table, first + self.row_bytes - 1);
            }
            let block = self.few::<BLOCK>(&rows[start..][..BLOCK]);
            for (&feature, out) in features.iter().zip(ranks.chunks_exact_mut(len)) {
                let rank = block.ranks(feature as usize);
                let out = &mut out[start..][..BLOCK];
                (0..BLOCK).for_each(|at| out[at] = rank(at));
            }
        }
    }

    /// Whether `gather_by_row` would fetch fewer cache lines than reading feature by feature.
    #[inline]
    pub(super) fn is_quicker_by_row(&self, n_rows: usize, n_features: usize) -> bool {
        const LINE: usize = 64;
        let column_bytes = self.n_rows * self.row_bytes / self.columns.len();
        let by_column = n_features * column_bytes.min(n_rows * LINE);
        n_rows > LINE
            && n_rows * self.row_bytes.max(LINE) > 32 << 10
            && n_rows * (self.row_bytes + LINE) < by_column
            && self.by_row.get().is_some()
    }

    /// Whether so few rows share few of a column's cache lines, and fit in cache whole.
    #[inline]
    fn is_scattered(&self, n_rows: usize, width: usize) -> bool {
        n_rows * 16 < self.n_rows * width && n_rows * self.row_bytes < CACHED_BYTES
    }
}

pub struct FewRows<'a, const N: usize> {
    columns: &'a [RankColumn],
    by_row: Option<&'a [u8]>,
    /// Where each row starts in `by_row`; or, without that, the rows.
    starts: [usize; N],
}

impl<const N: usize> FewRows<'_, N> {
    /// The feature's rank of the row at a position.
    #[inline(always)]
    pub fn ranks(&self, feature: usize) -> impl Fn(usize) -> u32 {
        let column = &self.columns[feature];
        let (bytes, stride) = match self.by_row {
            Some(table) => (&table[column.offset_in_row..], 1),
            None => (&column.bytes[..], column.width),
        };
        let mask = column.mask();
        // SAFETY: `few` clamps the rows, and both tables hold every row's rank and then `SLACK`.
        move |at| unsafe { read_word(bytes, self.starts[at] * stride) & mask }
    }
}

/// # Safety
/// `bytes` must hold four bytes from `at` on.
#[inline(always)]
unsafe fn read_word(bytes: &[u8], at: usize) -> u32 {
    debug_assert!(at + 4 <= bytes.len());
    // SAFETY: the caller's promise.
    u32::from_le(unsafe { bytes.as_ptr().add(at).cast::<u32>().read_unaligned() })
}

impl RankColumn {
    /// The bits of a word that hold a rank.
    #[inline(always)]
    fn mask(&self) -> u32 {
        u32::MAX >> (32 - 8 * self.width)
    }

    #[inline(never)]
    fn gather(&self, rows: &[u32], ranks: &mut [u32]) {
        fn read<const WIDTH: usize>(bytes: &[u8], rows: &[u32], ranks: &mut [u32]) {
            gather::gather(ranks, rows, bytes.as_chunks::<WIDTH>().0, 1, |packed| {
                let mut word = [0; 4];
                word[..WIDTH].copy_from_slice(&packed);
                u32::from_le_bytes(word)
            });
        }
        match self.width {
            1 => read::<1>(&self.bytes, rows, ranks),
            2 => read::<2>(&self.bytes, rows, ranks),
            _ => read::<4>(&self.bytes, rows, ranks),
        }
    }

    fn new(ranks: &[u32], highest: u32) -> Result<Self> {
        fn pack<const WIDTH: usize>(ranks: &[u32], bytes: &mut [u8]) {
            for (out, rank) in bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(ranks) {
                out.copy_from_slice(&rank.to_le_bytes()[..WIDTH]);
            }
        }
        let width = (highest.bit_width() as usize).div_ceil(8).next_power_of_two();
        let mut bytes = memory::zeroed(ranks.len() * width + SLACK, 1)?;
        match width {
            1 => pack::<1>(ranks, &mut bytes),
            2 => pack::<2>(ranks, &mut bytes),
            _ => pack::<4>(ranks, &mut bytes),
        }
        Ok(Self { bytes, width, offset_in_row: 0 })
    }
}

fn spread<'a, const WIDTH: usize>(source: &[u8], rows: impl Iterator<Item = &'a mut [u8]>) {
    for (row, rank) in rows.zip(source.as_chunks::<WIDTH>().0) {
        row[..WIDTH].copy_from_slice(rank);
    }
}

/// What `job` makes of each column's number, and of its levels and ranks in the chosen `rows`.
pub fn rank_columns<T: Real, R: Send>(
    x: ArrayView2<T>,
    rows: Option<&[u32]>,
    control: &Control,
    job: impl Fn(usize, Levels, &[u32]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let n_rows = rows.map_or(x.nrows(), <[u32]>::len);
    // Row-major input is read a cache line's worth of columns at a time.
    let row_major = x.strides()[1].abs() < x.strides()[0].abs();
    let widest = if row_major { 32 / size_of::<T>() } else { 1 };
    let group = (x.ncols() / (2 * parallel::n_threads())).clamp(1, widest);
    let working_bytes = n_rows * (Ranker::BYTES_PER_VALUE + 32) * parallel::n_threads();
    let rank_group = |(ranker, values): &mut (Ranker, Vec<T>), first: usize| {
        memory::ensure_room(working_bytes)?;
        let part = x.slice(s![.., first..x.ncols().min(first + group)]);
        let values = buffers::scratch(values, n_rows * part.ncols());
        copy_columns(part, rows, values);
        let rank = |(values, column)| {
            control.check()?;
            let (levels, ranks) = ranker.rank(values);
            job(column, levels, ranks)
        };
        values.chunks(n_rows).zip(first..).map(rank).collect::<Result<Vec<_>>>()
    };
    let groups = parallel::try_map((0..x.ncols()).step_by(group), Default::default, rank_group);
    Ok(groups?.into_iter().flatten().collect())
}

/// Copies the chosen rows of `x` into `out`, column after column.
fn copy_columns<T: Real>(x: ArrayView2<T>, rows: Option<&[u32]>, out: &mut [T]) {
    const BLOCK: usize = 128;
    let n_rows = out.len() / x.ncols();
    for start in (0..n_rows).step_by(BLOCK) {
        let span = start..n_rows.min(start + BLOCK);
        for (column, out) in x.columns().into_iter().zip(out.chunks_mut(n_rows)) {
            let out = out[span.clone()].iter_mut();
            match rows {
                Some(rows) => out.zip(&rows[start..]).for_each(|(v, &r)| *v = column[r as usize]),
                None => out.zip(start..).for_each(|(value, row)| *value = column[row]),
            }
        }
    }
}
