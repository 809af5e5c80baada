//! Reads a matrix in blocks of rows, in place where it can.

use super::narrow::Narrowing;
use crate::error::Result;
use crate::matrix::{Matrix, Real, View};
use crate::runtime::memory;
use ndarray::{ArrayView2, Axis, s};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Values<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// Some rows, one after the other.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    values: Values<'a>,
    pub n_rows: usize,
    pub width: usize,
    pub has_missing: bool,
}

impl<'a> Block<'a> {
    /// `T` must be the type of the matrix.
    #[inline(always)]
    pub fn values<T: Real>(&self) -> &'a [T] {
        match self.values {
            Values::Single(values) => bytemuck::cast_slice(values),
            Values::Double(values) => bytemuck::cast_slice(values),
        }
    }

    /// In turn, blocks of up to `most` of its rows.
    pub fn parts(self, most: usize) -> impl Iterator<Item = Self> {
        (0..self.n_rows).step_by(most).map(move |first| {
            let n_rows = most.min(self.n_rows - first);
            let span = first * self.width..(first + n_rows) * self.width;
            let values = match self.values {
                Values::Single(values) => Values::Single(&values[span]),
                Values::Double(values) => Values::Double(&values[span]),
            };
            Self { values, n_rows, ..self }
        })
    }

    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> f64 {
        match self.values {
            Values::Single(values) => values[row * self.width + feature].into(),
            Values::Double(values) => values[row * self.width + feature],
        }
    }
}

pub struct Reader<'a> {
    x: Matrix<'a>,
    narrowing: Option<Arc<Narrowing>>,
    /// Holds values of the matrix's type.
    buffer: Vec<u64>,
    /// Where the last sparse rows wrote into the buffer, which is zero elsewhere.
    written: Vec<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(x: Matrix<'a>) -> Self {
        Self::narrowed(x, None)
    }

    /// A narrowing is for rows that cannot be read in place.
    pub(super) fn narrowed(x: Matrix<'a>, narrowing: Option<Arc<Narrowing>>) -> Self {
        Self { x, narrowing, buffer: Vec::new(), written: Vec::new() }
    }

    pub fn read(&mut self, rows: Range<usize>) -> Result<Block<'_>> {
        let (n_rows, width) = (rows.len(), self.width());
        let (values, has_missing) = match self.x {
            Matrix::Single(view) => {
                self.load(view, rows).map(|loaded| (Values::Single(loaded.0), loaded.1))
            }
            Matrix::Double(view) => {
                self.load(view, rows).map(|loaded| (Values::Double(loaded.0), loaded.1))
            }
        }?;
        Ok(Block { values, n_rows, width, has_missing })
    }

    fn width(&self) -> usize {
        self.narrowing.as_ref().map_or(self.x.shape().1, |narrowing| narrowing.width)
    }

    /// The rows, and whether any value is missing.
    fn load<'b, T: Real>(
        &'b mut self,
        view: View<'a, T>,
        rows: Range<usize>,
    ) -> Result<(&'b [T], bool)> {
        let width = self.width();
        let len = rows.len() * self.width();
        if let View::Dense(array) = view
            && let Some(values) = array.to_slice()
        {
            let values = &values[rows.start * width..][..len];
            return Ok((values, has_missing(values)));
        }
        let n_words = (len * size_of::<T>()).div_ceil(8);
        if self.buffer.len() < n_words {
            self.buffer = memory::zeroed(n_words, 1)?;
        }
        let buffer: &mut [T] = bytemuck::cast_slice_mut(&mut self.buffer);
        let narrowing = self.narrowing.as_deref();
        let mut any_missing = false;
        match view {
            View::Dense(array) => {
                copy_rows(array.slice(s![rows, ..]), narrowing, &mut buffer[..len]);
                any_missing = has_missing(&buffer[..len]);
            }
            View::Sparse(csr) => {
                // Going by the entries pays only where they are far fewer than the places.
                if 16 * self.written.len() < len {
                    self.written.iter().for_each(|&at| buffer[at] = T::default());
                } else {
                    buffer.fill(T::default());
                }
                self.written.clear();
                for (at, row) in rows.enumerate() {
                    csr.for_each(row, |column, value| {
                        let place =
                            at * width + Narrowing::place(narrowing, column as u32) as usize;
                        buffer[place] = value;
                        self.written.push(place);
                        any_missing |= value.into().is_nan();
                    })?;
                }
            }
        }
        Ok((&buffer[..len], any_missing))
    }
}

/// Writes the rows one after the other.
fn copy_rows<T: Real>(rows: ArrayView2<T>, narrowing: Option<&Narrowing>, out: &mut [T]) {
    let width = out.len() / rows.nrows();
    let places = (0..rows.ncols())
        .map(|feature| (feature, Narrowing::place(narrowing, feature as u32) as usize));
    let read = places.filter(|&(_, place)| narrowing.is_none() || place < width - 1);
    // A few rows at a time, so that the lines written stay in cache.
    for (part, out) in rows.axis_chunks_iter(Axis(0), 64).zip(out.chunks_mut(64 * width)) {
        for (feature, place) in read.clone() {
            let column = part.column(feature);
            (0..column.len()).for_each(|row| out[row * width + place] = column[row]);
        }
    }
}

fn has_missing<T: Real>(values: &[T]) -> bool {
    vectorized!(|_| values
        .iter()
        .fold(false, |any, value| any | value.partial_cmp(value).is_none()))
}
