//! What every prediction layout provides.

use super::binner::ByteColumn;
use super::block::Block;
use crate::error::Result;
use crate::model::{Combine, Member, Model};
use crate::runtime::Control;

/// Takes the number of a tree, and as `[tree][row]` the leaves of it and the next few.
pub type Visit<'a> = &'a mut dyn FnMut(usize, &[u32]);

pub trait Layout: Sync {
    /// Visits the trees in order, unless the job is cancelled.
    fn for_each_tree(&self, block: Block, buffers: &mut Buffers, visit: Visit) -> Result<()>;

    /// Writes the base plus each member's outputs times its `summing_scale`.
    fn add_up(
        &self,
        model: &Model,
        block: Block,
        buffers: &mut Buffers,
        out: &mut [f64],
    ) -> Result<()> {
        add_up_tables(self, model, block, buffers, out)
    }
}

/// One thread's buffers, and the job that it works for.
pub struct Buffers<'a> {
    pub control: &'a Control,
    pub leaves: Vec<u32>,
    pub marks: Vec<u8>,
    pub columns: Vec<ByteColumn>,
}

/// What a member's outputs are multiplied by while they are added up. For a mean it is a power of
/// two, which keeps the sum from overflowing and rounds nothing.
#[inline]
pub fn summing_scale(model: &Model, member: &Member) -> f64 {
    if model.combine == Combine::Sum { member.weight } else { mean_scale(model) }
}

#[inline]
pub fn mean_scale(model: &Model) -> f64 {
    1.0 / model.members.len().next_power_of_two() as f64
}

pub fn add_up_tables(
    layout: &(impl Layout + ?Sized),
    model: &Model,
    block: Block,
    buffers: &mut Buffers,
    out: &mut [f64],
) -> Result<()> {
    let n_outputs = model.n_outputs();
    if model.base.iter().all(|base| base.to_bits() == 0) {
        out.fill(0.0);
    } else {
        out.iter_mut().zip(model.base.iter().cycle()).for_each(|(score, base)| *score = *base);
    }
    layout.for_each_tree(block, buffers, &mut |first, leaves| {
        for (member, leaves) in model.members[first..].iter().zip(leaves.chunks(block.n_rows)) {
            let table = member.outputs();
            let out = &mut out[member.offset..];
            table.add_rows(leaves, summing_scale(model, member), out, n_outputs);
        }
    })
}
