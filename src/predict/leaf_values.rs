//! The leaf values of swept trees that each add one value to one score.

use super::binner::{ByteColumn, MOST_LEAVES, ROWS, TOGETHER};
use super::layout::summing_scale;
use crate::model::Model;
use crate::runtime::cpu;
use fearless_simd::{f64x8, prelude::*, u8x64};

pub struct LeafValues {
    /// Per score, its trees in order.
    pub trees: Vec<Vec<usize>>,
    /// Per tree, where its values start; and where the last one's end.
    starts: Vec<usize>,
    /// The leaves' values times their factors, and enough zeros for any byte to be an index.
    values: Vec<f64>,
    fit_a_vector: bool,
}

impl LeafValues {
    pub fn new(model: &Model) -> Option<Self> {
        let mut trees = vec![Vec::new(); model.n_outputs()];
        let mut starts = vec![0];
        let mut values = Vec::new();
        for (tree, member) in model.members.iter().enumerate() {
            let table =
                Some(member.outputs()).filter(|table| table.is_dense() && table.width == 1)?;
            trees[member.offset].push(tree);
            values.extend(table.values.iter().map(|value| summing_scale(model, member) * value));
            starts.push(values.len());
        }
        values.resize(values.len() + MOST_LEAVES, 0.0);
        let fit_a_vector = model.members.iter().all(|member| member.tree.n_leaves() <= 8);
        Some(Self { trees, starts, values, fit_a_vector })
    }

    /// Adds the values of some trees' leaves to each row's score, in order.
    #[inline(always)]
    pub fn add<S: Simd>(
        &self,
        simd: S,
        trees: &[usize],
        leaves: &[ByteColumn; TOGETHER],
        scores: &mut [f64; ROWS],
    ) {
        let tables = std::array::from_fn(|at| {
            let start = self.starts[trees.get(at).copied().unwrap_or(self.starts.len() - 1)];
            &self.values[start..].as_chunks().0[0]
        });
        // A shuffle across narrower registers costs more than the loads that it saves.
        if self.fit_a_vector && cpu::is_wide(simd) {
            add_by_shuffling(simd, &leaves[..trees.len()], tables, scores);
        } else {
            match trees.len() {
                ..=2 => add_by_loading::<2>(leaves, tables, scores),
                3 | 4 => add_by_loading::<4>(leaves, tables, scores),
                _ => add_by_loading::<TOGETHER>(leaves, tables, scores),
            }
        }
    }
}

type Tables<'a> = [&'a [f64; MOST_LEAVES]; TOGETHER];

#[inline(never)]
fn add_by_loading<const N: usize>(
    leaves: &[ByteColumn; TOGETHER],
    tables: Tables,
    scores: &mut [f64; ROWS],
) {
    for (row, score) in scores.iter_mut().enumerate() {
        let add = |sum, at: usize| sum + tables[at][usize::from(leaves[at].0[row])];
        *score = (0..N).fold(*score, add);
    }
}

#[inline(always)]
fn add_by_shuffling<S: Simd>(
    simd: S,
    leaves: &[ByteColumn],
    tables: Tables,
    scores: &mut [f64; ROWS],
) {
    let (rows, bytes) =
        (u8x64::from_fn(simd, |at| at as u8 / 8), u8x64::from_fn(simd, |at| at as u8 % 8));
    for (part, scores) in
        scores.as_chunks_mut::<8>().0.as_chunks_mut::<8>().0.iter_mut().enumerate()
    {
        let mut sums = [f64x8::splat(simd, 0.0); 8];
        for (sum, vector) in sums.iter_mut().zip(&*scores) {
            *sum = f64x8::load_array_ref(simd, vector);
        }
        for (leaves, table) in leaves.iter().zip(tables) {
            let table: u8x64<S> = f64x8::from_slice(simd, &table[..8]).bitcast();
            let starts = u8x64::load_array_ref(simd, &leaves.0.as_chunks().0[part]) << 3;
            for (eighth, sum) in sums.iter_mut().enumerate() {
                let places = starts.swizzle_dyn(rows + 8 * eighth as u8) | bytes;
                *sum += table.swizzle_dyn(places).bitcast::<f64x8<S>>();
            }
        }
        for (sum, vector) in sums.into_iter().zip(scores) {
            sum.store_array(vector);
        }
    }
}
