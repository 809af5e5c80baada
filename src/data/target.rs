//! Labels, values and weights, scaled by powers of two so that their sums cannot overflow.

use crate::error::{Limit, Result};
use crate::require;
use crate::runtime::math;
use std::sync::Arc;

/// What a tree learns, one entry per row and output.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    /// Each label is a column of the model: the outputs' classes stand side by side.
    Classes(&'a [u32]),
    Values(&'a [f64]),
}

impl<'a> Labels<'a> {
    /// Empty for values.
    #[inline]
    pub fn classes(self) -> &'a [u32] {
        if let Self::Classes(classes) = self { classes } else { &[] }
    }

    /// Empty for classes.
    #[inline]
    pub fn values(self) -> &'a [f64] {
        if let Self::Values(values) = self { values } else { &[] }
    }
}

#[derive(Clone)]
pub struct Target {
    classes: Vec<u32>,
    values: Vec<f64>,
    /// How many columns each output has: its classes, or one for a value.
    pub widths: Arc<[u32]>,
    /// What a stored value of 1 stands for.
    pub unit: f64,
}

impl Target {
    pub fn classes(codes: &[u32], n_classes: &[u32]) -> Result<Self> {
        check_shape(codes.len(), n_classes.len())?;
        Limit::CLASSES.check(n_classes.iter().map(|&count| count as usize).sum())?;
        let mut classes = codes.to_vec();
        for row in classes.chunks_mut(n_classes.len()) {
            let mut offset = 0;
            for (code, &count) in row.iter_mut().zip(n_classes) {
                require!(*code < count, "class code {code} is not below {count}");
                *code += offset;
                offset += count;
            }
        }
        Ok(Self { classes, values: Vec::new(), widths: n_classes.into(), unit: 1.0 })
    }

    pub fn values(y: &[f64], n_outputs: usize) -> Result<Self> {
        check_shape(y.len(), n_outputs)?;
        Limit::CLASSES.check(n_outputs)?;
        let mut values = y.to_vec();
        require!(values.iter().all(|value| value.is_finite()), "y contains NaN or infinity");
        let unit = rescale(&mut values);
        Ok(Self { classes: Vec::new(), values, widths: vec![1; n_outputs].into(), unit })
    }

    pub fn labels(&self) -> Labels<'_> {
        if self.values.is_empty() {
            Labels::Classes(&self.classes)
        } else {
            Labels::Values(&self.values)
        }
    }

    pub fn n_rows(&self) -> usize {
        (self.classes.len() + self.values.len()) / self.widths.len()
    }

    pub fn n_columns(&self) -> usize {
        self.widths.iter().sum::<u32>() as usize
    }
}

fn check_shape(len: usize, n_outputs: usize) -> Result<()> {
    require!(len > 0 && n_outputs > 0 && len.is_multiple_of(n_outputs), "y is empty or ragged");
    Limit::ROWS.check(len / n_outputs)
}

#[derive(Clone)]
pub struct Weights {
    pub values: Vec<f64>,
    /// What a stored weight of 1 stands for.
    pub unit: f64,
}

impl Weights {
    /// Equal weights become exactly 1, so they give the same model as none.
    pub fn new(weights: Option<&[f64]>, n_rows: usize) -> Result<Self> {
        Limit::ROWS.check(n_rows)?;
        let mut values = crate::runtime::memory::with_capacity(n_rows)?;
        let Some(weights) = weights else {
            values.resize(n_rows, 1.0);
            return Ok(Self { values, unit: 1.0 });
        };
        require!(
            weights.len() == n_rows,
            "sample_weight has {} entries for {n_rows} rows",
            weights.len()
        );
        values.extend(weights);
        let is_valid = |weight: &f64| weight.is_finite() && *weight >= 0.0;
        require!(values.iter().all(is_valid), "sample_weight must be finite and not negative");
        let first = values.iter().copied().find(|&weight| weight > 0.0).unwrap_or(0.0);
        require!(first > 0.0, "sample_weight is zero for every row");
        if values.iter().all(|&weight| weight == first || weight == 0.0) {
            values.iter_mut().for_each(|weight| *weight /= first);
            return Ok(Self { values, unit: first });
        }
        let unit = rescale(&mut values);
        Ok(Self { values, unit })
    }
}

/// Brings the largest magnitude near 1 without rounding, and returns the divisor.
fn rescale(values: &mut [f64]) -> f64 {
    let unit = math::unit_of(values);
    let scale = 1.0 / unit;
    values.iter_mut().for_each(|value| *value *= scale);
    unit
}
