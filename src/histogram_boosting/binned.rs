//! Rows as bins: by row for building histograms, and by column for partitioning.
//!
//! A *dense* feature has a byte for every row. A *sparse* one lists only the rows outside its default
//! bin, which serves sparse matrices and one-hot columns alike.

use super::Examples;
use super::binning::FeatureBins;
use crate::error::Result;
use crate::matrix::{Matrix, Real, View};
use crate::predict::ThresholdBinner;
use crate::runtime::{Control, memory, parallel};
use std::ops::Range;

/// So many dense features have 32 KiB of packed histograms.
pub const MOST_DENSE: usize = 16;
/// A sparse tile numbers its bins in 16 bits.
const MOST_SLOTS: usize = 1 << 16;
/// Lists pay for features with fewer rows than this outside their default bin, if there are enough.
const SPARSE_BELOW: f64 = 0.25;
const LEAST_SPARSE: usize = 12;
/// Rows binned together.
const BLOCK_ROWS: usize = 256;

/// Where each feature's bins are kept.
pub struct Layout {
    /// The dense features, then the sparse ones.
    pub features: Vec<FeatureBins>,
    pub n_dense: usize,
    pub tiles: Vec<Tile>,
    /// Each thread's tiles.
    pub groups: Vec<Range<usize>>,
}

pub struct Tile {
    /// A range of the layout's.
    pub features: Range<usize>,
    /// Per feature, its first block of eight bins; and then their number.
    pub starts: Vec<usize>,
    pub is_sparse: bool,
}

impl Tile {
    pub fn n_blocks(&self) -> usize {
        self.starts[self.features.len()]
    }

    #[inline(always)]
    pub fn blocks(&self, member: usize) -> Range<usize> {
        self.starts[member]..self.starts[member + 1]
    }
}

impl Layout {
    pub fn new(mut features: Vec<FeatureBins>, n_groups: usize) -> Self {
        let is_thin = |bins: &FeatureBins| bins.density < SPARSE_BELOW && !bins.is_categorical;
        let mut n_dense = features.len();
        if features.iter().filter(|bins| is_thin(bins)).count() >= LEAST_SPARSE {
            features.sort_by_key(is_thin);
            n_dense = features.partition_point(|bins| !is_thin(bins));
        }
        let mut layout = Self { features, n_dense, tiles: vec![], groups: vec![] };
        let n_sparse = layout.features.len() - n_dense;
        for group in 0..n_groups {
            let first_tile = layout.tiles.len();
            let dense = even_part(0..n_dense, group, n_groups);
            let n_tiles = dense.len().div_ceil(MOST_DENSE);
            (0..n_tiles).for_each(|tile| layout.add_tiles(even_part(dense.clone(), tile, n_tiles)));
            layout.add_tiles(even_part(n_dense..n_dense + n_sparse, group, n_groups));
            layout.groups.push(first_tile..layout.tiles.len());
        }
        layout
    }

    fn add_tiles(&mut self, mut features: Range<usize>) {
        while !features.is_empty() {
            let (first, mut starts) = (features.start, vec![0]);
            while !features.is_empty() && 8 * starts[starts.len() - 1] + 256 <= MOST_SLOTS {
                let n_blocks = self.features[features.start].n_bins().div_ceil(8);
                starts.push(starts[starts.len() - 1] + n_blocks);
                features.start += 1;
            }
            let is_sparse = first >= self.n_dense;
            self.tiles.push(Tile { features: first..features.start, starts, is_sparse });
        }
    }

    /// The bins that an average row adds to.
    pub fn entries_per_row(&self) -> f64 {
        let sparse = self.features[self.n_dense..].iter().map(|bins| bins.density);
        self.n_dense as f64 + sparse.sum::<f64>()
    }
}

pub fn even_part(whole: Range<usize>, part: usize, n_parts: usize) -> Range<usize> {
    let edge = |part: usize| whole.start + whole.len() * part / n_parts;
    edge(part)..edge(part + 1)
}

/// Each row's slots in one sparse tile.
#[derive(Default, Clone)]
pub struct RowLists {
    ends: Vec<usize>,
    slots: Vec<u16>,
}

impl RowLists {
    #[inline(always)]
    pub fn row(&self, row: u32) -> &[u16] {
        &self.slots[self.ends[row as usize]..self.ends[row as usize + 1]]
    }
}

/// A feature's rows outside its default bin, ascending, and their bins.
#[derive(Default, Clone)]
pub struct SparseColumn {
    pub rows: Vec<u32>,
    pub bins: Vec<u8>,
}

pub enum Column<'a> {
    Dense(&'a [u8]),
    Sparse { column: &'a SparseColumn, default_bin: u8 },
}

pub struct BinnedMatrix {
    n_rows: usize,
    /// The dense features, as `[feature][row]` and as `[row][feature]`.
    by_column: Vec<u8>,
    pub by_row: Vec<u8>,
    sparse_columns: Vec<SparseColumn>,
    /// Per tile; empty for a dense one.
    pub lists: Vec<RowLists>,
}

impl BinnedMatrix {
    /// Enough to send rows down trees.
    pub fn new(examples: &Examples, layout: &Layout, control: &Control) -> Result<Self> {
        let (n_rows, n_sparse) = (examples.n_rows(), layout.features.len() - layout.n_dense);
        let n_listed = (layout.entries_per_row() - layout.n_dense as f64) * n_rows as f64;
        memory::ensure_room(16 * n_listed as usize + 128 * layout.features.len())?;
        let mut by_column = memory::zeroed(layout.n_dense, n_rows)?;
        let n_parts = parallel::n_threads().min(n_rows.div_ceil(BLOCK_ROWS));
        let mut parts: Vec<_> =
            (0..n_parts).map(|part| (even_part(0..n_rows, part, n_parts), Vec::new())).collect();
        for mut column in by_column.chunks_mut(n_rows) {
            for (rows, columns) in &mut parts {
                columns.extend(column.split_off_mut(..rows.len()));
            }
        }
        let parts = parallel::try_map(
            parts,
            || (),
            |(), (rows, dense)| {
                let mut writer =
                    Writer { layout, rows, dense, sparse: vec![Default::default(); n_sparse] };
                match examples.x {
                    Matrix::Single(x) => writer.bin(x, examples, control),
                    Matrix::Double(x) => writer.bin(x, examples, control),
                }?;
                Ok(writer.sparse)
            },
        )?;
        let join = |mut all: Vec<SparseColumn>, later: Vec<SparseColumn>| {
            for (all, later) in all.iter_mut().zip(later) {
                all.rows.extend(later.rows);
                all.bins.extend(later.bins);
            }
            all
        };
        let sparse_columns = parts.into_iter().reduce(join).unwrap_or_default();
        Ok(Self { n_rows, by_column, by_row: Vec::new(), sparse_columns, lists: Vec::new() })
    }

    /// Adds what building histograms needs.
    pub fn add_rows(&mut self, layout: &Layout) -> Result<()> {
        let (n_rows, width) = (self.n_rows, layout.n_dense);
        self.by_row = memory::zeroed(n_rows, width)?;
        if width > 0 {
            parallel::for_row_blocks(&mut self.by_row, width, |rows, out| {
                for (first, out) in rows.step_by(64).zip(out.chunks_mut(64 * width)) {
                    for (feature, column) in self.by_column.chunks(n_rows).enumerate() {
                        let rows = out.chunks_exact_mut(width).zip(&column[first..]);
                        rows.for_each(|(row, &bin)| row[feature] = bin);
                    }
                }
            });
        }
        self.lists =
            parallel::try_map(&layout.tiles, || (), |(), tile| self.list_rows(layout, tile))?;
        Ok(())
    }

    fn list_rows(&self, layout: &Layout, tile: &Tile) -> Result<RowLists> {
        if !tile.is_sparse {
            return Ok(RowLists::default());
        }
        let columns =
            tile.features.clone().map(|at| (at, &self.sparse_columns[at - layout.n_dense]));
        let mut ends: Vec<usize> = memory::zeroed(self.n_rows + 2, 1)?;
        for (_, column) in columns.clone() {
            column.rows.iter().for_each(|&row| ends[row as usize + 2] += 1);
        }
        (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
        let mut slots = memory::zeroed(ends[self.n_rows + 1], 1)?;
        for (feature, column) in columns {
            let first = 8 * tile.starts[feature - tile.features.start] as u16;
            for (&row, &bin) in column.rows.iter().zip(&column.bins) {
                let cursor = &mut ends[row as usize + 1];
                slots[*cursor] = first + u16::from(bin);
                *cursor += 1;
            }
        }
        Ok(RowLists { ends, slots })
    }

    pub fn column(&self, layout: &Layout, feature: usize) -> Column<'_> {
        match feature.checked_sub(layout.n_dense) {
            None => Column::Dense(&self.by_column[feature * self.n_rows..][..self.n_rows]),
            Some(at) => {
                let default_bin = layout.features[feature].default_bin;
                Column::Sparse { column: &self.sparse_columns[at], default_bin }
            }
        }
    }
}

/// Bins one thread's rows.
struct Writer<'a> {
    layout: &'a Layout,
    rows: Range<usize>,
    dense: Vec<&'a mut [u8]>,
    sparse: Vec<SparseColumn>,
}

impl Writer<'_> {
    fn bin<T: Real>(&mut self, x: View<T>, examples: &Examples, control: &Control) -> Result<()> {
        let features = &self.layout.features;
        match x {
            View::Dense(x) => {
                let binner = |bins: &FeatureBins| {
                    let thresholds: Vec<T> =
                        bins.thresholds.iter().map(|&at| T::at_most(at)).collect();
                    ThresholdBinner::new(0, &thresholds)
                };
                let binners: Vec<_> = features.iter().map(binner).collect();
                let (mut values, mut bins) = ([T::default(); BLOCK_ROWS], [0; BLOCK_ROWS]);
                let mut rows = Vec::new();
                for first in self.rows.clone().step_by(BLOCK_ROWS) {
                    control.check()?;
                    rows.clear();
                    rows.extend(
                        (first..self.rows.end.min(first + BLOCK_ROWS)).map(|at| examples.row(at)),
                    );
                    for (feature, binner) in binners.iter().enumerate() {
                        let column = x.column(features[feature].feature as usize);
                        values.iter_mut().zip(&rows).for_each(|(value, &row)| *value = column[row]);
                        vectorized!(|simd| binner.bin_rows(
                            simd,
                            &values[..rows.len()],
                            1,
                            &mut bins
                        ));
                        self.write(feature, first, &bins[..rows.len()]);
                    }
                }
            }
            View::Sparse(csr) => {
                let mut places = vec![u32::MAX; csr.n_columns];
                features.iter().zip(0..).for_each(|(bins, at)| places[bins.feature as usize] = at);
                self.dense
                    .iter_mut()
                    .zip(features)
                    .for_each(|(out, bins)| out.fill(bins.default_bin));
                for at in self.rows.clone() {
                    control.check()?;
                    csr.for_each(examples.row(at), |column, value| {
                        if let Some(bins) = features.get(places[column] as usize) {
                            self.write(places[column] as usize, at, &[bins.bin(value.into())]);
                        }
                    })?;
                }
            }
        }
        // The last bin of a categorical feature holds the codes that its sample lacked.
        for (column, bins) in
            self.dense.iter_mut().zip(features).filter(|(_, bins)| bins.is_categorical)
        {
            let unseen = (bins.n_bins() - 1) as u8;
            column.iter_mut().for_each(|bin| *bin = if *bin == unseen { 0 } else { *bin });
        }
        Ok(())
    }

    /// Stores a feature's bins for the rows from `first` on.
    #[inline(always)]
    fn write(&mut self, feature: usize, first: usize, bins: &[u8]) {
        let Some(at) = feature.checked_sub(self.layout.n_dense) else {
            return self.dense[feature][first - self.rows.start..][..bins.len()]
                .copy_from_slice(bins);
        };
        let (column, default_bin) =
            (&mut self.sparse[at], self.layout.features[feature].default_bin);
        for (bins, first) in bins.chunks(64).zip((first as u32..).step_by(64)) {
            let flags =
                bins.iter().enumerate().map(|(at, &bin)| u64::from(bin != default_bin) << at);
            let mut listed: u64 = flags.sum();
            while let Some(at) = listed.lowest_one() {
                column.rows.push(first + at);
                column.bins.push(bins[at as usize]);
                listed &= listed - 1;
            }
        }
    }
}
