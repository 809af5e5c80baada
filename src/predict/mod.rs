//! Prediction, from a layout compiled from a model.
//!
//! Threads take blocks of rows, and in every layout a row sums its trees in the same order.

mod binner;
mod block;
mod flat;
mod layout;
mod leaf_values;
mod narrow;
mod outputs;
mod sweep;
mod tree_tops;
mod walk;

pub use binner::ThresholdBinner;
pub use block::{Block, Reader};

use crate::error::Result;
use crate::matrix::{Matrix, Real};
use crate::model::Model;
use crate::require;
use crate::runtime::{Control, memory, parallel};
use layout::{Buffers, Layout};
use narrow::Narrowing;
use std::sync::{Arc, OnceLock};
use sweep::Sweep;
use walk::Walk;

/// The size of a block of rows that stays in cache while the trees pass over it.
const BLOCK_BYTES: usize = 1 << 20;
/// With fewer rows than this, most of a sweep's lanes would idle.
const LEAST_SWEPT: usize = 24;

/// With fewer rows than this, cutting the tops would cost more than one call saves.
const LEAST_FOR_TOPS: usize = 2048;

/// A model with its layouts, each made on first use.
pub struct Predictor {
    pub model: Model,
    whole: Plan,
    narrow: OnceLock<Option<Plan>>,
}

/// The layouts for one form of row.
#[derive(Default)]
struct Plan {
    narrowing: Option<Arc<Narrowing>>,
    single: Layouts<f32>,
    double: Layouts<f64>,
}

#[derive(Default)]
struct Layouts<T> {
    walk: OnceLock<Walk<T>>,
    sweep: OnceLock<Option<Sweep<T>>>,
}

/// A block of rows on its way through the trees.
pub struct Leaves<'a, 'b> {
    pub first_row: usize,
    pub block: Block<'a>,
    layout: &'a dyn Layout,
    buffers: &'a mut Buffers<'b>,
}

impl Leaves<'_, '_> {
    /// Calls `visit(tree, each row's leaf)` for the trees in order.
    pub fn for_each_tree(&mut self, mut visit: impl FnMut(usize, &[u32])) -> Result<()> {
        self.layout.for_each_tree(self.block, self.buffers, &mut |first, leaves| {
            (first..).zip(leaves.chunks(self.block.n_rows)).for_each(|tree| visit(tree.0, tree.1));
        })
    }
}

impl<T: Real> Layouts<T> {
    /// The layout for so many rows, and the most rows of a block.
    fn choose(
        &self,
        model: &Model,
        narrowing: Option<&Narrowing>,
        n_rows: usize,
    ) -> Result<(&dyn Layout, usize)> {
        let width = narrowing.map_or(model.n_features, |narrowing| narrowing.width);
        let most =
            (BLOCK_BYTES / (width * size_of::<T>() + model.n_outputs() * size_of::<f64>())).max(1);
        if n_rows.min(most) >= LEAST_SWEPT
            && let Some(sweep) = self.sweep.get_or_init(|| Sweep::new(model, narrowing))
        {
            return Ok((sweep, most.min(binner::ROWS)));
        }
        let walk = match self.walk.get() {
            Some(walk) => walk,
            None => {
                let walk = Walk::new(&model.members, narrowing)?;
                self.walk.get_or_init(|| walk)
            }
        };
        if n_rows >= LEAST_FOR_TOPS && most.min(n_rows / parallel::n_threads()) >= binner::ROWS {
            walk.add_tree_tops(&model.members);
        }
        Ok((walk, most))
    }
}

impl Predictor {
    pub fn new(model: Model) -> Self {
        Self { model, whole: Plan::default(), narrow: OnceLock::new() }
    }

    fn plan(&self, x: Matrix) -> &Plan {
        let narrow = || {
            Some(Plan { narrowing: Some(Narrowing::new(&self.model)?.into()), ..Plan::default() })
        };
        let plan = (!x.is_row_major()).then(|| self.narrow.get_or_init(narrow).as_ref());
        plan.flatten().unwrap_or(&self.whole)
    }

    /// Fills `width` numbers per row. `job` gets a block, its part of the result, and a buffer.
    pub fn map_blocks<T: bytemuck::Zeroable + Send>(
        &self,
        x: Matrix,
        width: usize,
        control: &Control,
        job: impl Fn(&mut Leaves, &mut [T], &mut Vec<f64>) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let n_rows = check_width(&self.model, x)?.0;
        let mut out = memory::zeroed(n_rows, width)?;
        if out.is_empty() {
            return Ok(out);
        }
        let plan = self.plan(x);
        let narrowing = plan.narrowing.as_deref();
        let (layout, most) = match x {
            Matrix::Single(_) => plan.single.choose(&self.model, narrowing, n_rows)?,
            Matrix::Double(_) => plan.double.choose(&self.model, narrowing, n_rows)?,
        };
        let block_rows =
            n_rows.div_ceil(n_rows.div_ceil(most).next_multiple_of(parallel::n_threads()));
        let buffers =
            || Buffers { control, leaves: Vec::new(), marks: Vec::new(), columns: Vec::new() };
        let workspace = || (Reader::narrowed(x, plan.narrowing.clone()), buffers(), Vec::new());
        let blocks = (0..).step_by(block_rows).zip(out.chunks_mut(block_rows * width));
        parallel::try_map(blocks, workspace, |(reader, buffers, buffer), (first_row, out)| {
            control.check()?;
            let block = reader.read(first_row..first_row + out.len() / width)?;
            job(&mut Leaves { first_row, block, layout, buffers }, out, buffer)
        })?;
        Ok(out)
    }
}

/// The shape of `x`, if it suits the model.
pub fn check_width(model: &Model, x: Matrix) -> Result<(usize, usize)> {
    let (n_rows, n_features) = x.shape();
    require!(
        n_features == model.n_features,
        "X has {n_features} features, but the model has {}",
        model.n_features
    );
    Ok((n_rows, n_features))
}
