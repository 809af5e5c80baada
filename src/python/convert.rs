//! Between numpy's arrays and the engine's.

use crate::error::{Error, Result};
use crate::matrix::{Csr, Matrix, View};
use crate::model::numbers::Numbers;
use crate::require;
use crate::tree::Table;
use ndarray::{Array, Dimension, IntoDimension};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Sparse<'py, T> =
    (PyReadonlyArray1<'py, T>, PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i64>, usize);

pub enum Input<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
    SparseSingle(Sparse<'py, f32>),
    SparseDouble(Sparse<'py, f64>),
}

impl<'py> FromPyObject<'_, 'py> for Input<'py> {
    type Error = PyErr;

    /// By hand, since a failed variant of a derived one builds an exception.
    fn extract(x: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = x.cast::<numpy::PyArray2<f64>>() {
            Ok(Self::Double(aligned(&array)?))
        } else if let Ok(array) = x.cast::<numpy::PyArray2<f32>>() {
            Ok(Self::Single(aligned(&array)?))
        } else {
            x.extract().map(Self::SparseDouble).or_else(|_| x.extract().map(Self::SparseSingle))
        }
    }
}

/// The array, or a copy if its address or a stride is no multiple of its elements' size, as in a
/// packed record or a pickle's buffer. numpy's own flag overlooks the stride of a single row.
fn aligned<'py, T: Element, D: Dimension>(
    array: &Bound<'py, PyArray<T, D>>,
) -> PyResult<PyReadonlyArray<'py, T, D>> {
    let is_whole = |stride: &isize| stride % size_of::<T>() as isize == 0;
    if array.data().is_aligned() && array.strides().iter().all(is_whole) {
        return Ok(array.try_readonly()?);
    }
    Ok(array.call_method0("copy")?.cast_into::<PyArray<T, D>>()?.try_readonly()?)
}

impl Input<'_> {
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        fn sparse<'a, T: Element>(
            (values, columns, starts, n_columns): &'a Sparse<T>,
        ) -> Result<View<'a, T>> {
            Ok(View::Sparse(Csr {
                values: slice(values)?,
                columns: slice(columns)?,
                starts: slice(starts)?,
                n_columns: *n_columns,
            }))
        }
        match self {
            Self::Single(array) => Ok(Matrix::Single(View::Dense(array.as_array()))),
            Self::Double(array) => Ok(Matrix::Double(View::Dense(array.as_array()))),
            Self::SparseSingle(parts) => sparse(parts).map(Matrix::Single),
            Self::SparseDouble(parts) => sparse(parts).map(Matrix::Double),
        }
    }
}

pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> Result<&'a [T]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| Error::Invalid("an array is not C-contiguous and aligned".into()))
}

pub fn optional<'a, T: Element, D: Dimension>(
    array: &'a Option<PyReadonlyArray<T, D>>,
) -> Result<Option<&'a [T]>> {
    array.as_ref().map(slice).transpose()
}

pub fn shaped<T: Element, S: IntoDimension>(
    py: Python<'_>,
    values: Vec<T>,
    shape: S,
) -> PyResult<Bound<'_, PyArray<T, S::Dim>>> {
    let array = Array::from_shape_vec(shape, values)
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok(array.into_pyarray(py))
}

pub fn table_from(array: &PyReadonlyArray2<f64>) -> Result<Table> {
    require!(array.shape()[1] > 0, "the array has no columns");
    Ok(Table::dense(array.shape()[1], slice(array)?.to_vec()))
}

pub fn table_to<'py>(py: Python<'py>, table: &Table) -> PyResult<Bound<'py, numpy::PyArray2<f64>>> {
    let mut values = crate::runtime::memory::zeroed(table.n_rows(), table.width)?;
    values.chunks_mut(table.width).enumerate().for_each(|(row, out)| table.read(row, out));
    shaped(py, values, (table.n_rows(), table.width))
}

pub enum NumberList<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    F64(PyReadonlyArray1<'py, f64>),
    U16(PyReadonlyArray1<'py, u16>),
    U32(PyReadonlyArray1<'py, u32>),
    F32(PyReadonlyArray1<'py, f32>),
}

impl<'py> NumberList<'py> {
    /// A derived conversion would spend most of its time wording errors for the types that fail.
    pub fn new(array: &Bound<'py, PyAny>) -> Option<Self> {
        fn read<'py, T: Element>(array: &Bound<'py, PyAny>) -> Option<PyReadonlyArray1<'py, T>> {
            aligned(array.cast::<numpy::PyArray1<T>>().ok()?).ok()
        }
        (read(array).map(Self::U8))
            .or_else(|| read(array).map(Self::F64))
            .or_else(|| read(array).map(Self::U16))
            .or_else(|| read(array).map(Self::U32))
            .or_else(|| read(array).map(Self::F32))
    }

    pub fn numbers(&self) -> Result<Numbers<'_>> {
        Ok(match self {
            Self::U8(array) => Numbers::U8(slice(array)?.into()),
            Self::U16(array) => Numbers::U16(slice(array)?.into()),
            Self::U32(array) => Numbers::U32(slice(array)?.into()),
            Self::F32(array) => Numbers::F32(slice(array)?.into()),
            Self::F64(array) => Numbers::F64(slice(array)?.into()),
        })
    }
}

pub fn named<T: Copy>(choices: &[(&str, T)], name: &str) -> Result<T> {
    let found = choices.iter().find(|choice| choice.0 == name);
    found
        .map(|choice| choice.1)
        .ok_or_else(|| Error::Invalid(format!("{name} is not a known choice")))
}
