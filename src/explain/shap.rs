//! Exact path-dependent SHAP values, for many rows at a time.
//!
//! For each feature j on a leaf's path, let zⱼ be the fraction of the weight that its splits let
//! through, and oⱼ be 1 if the row passes them all, else 0. Feature i then gets the leaf's value
//! times (oᵢ − zᵢ) ∫ ∏ⱼ (zⱼ (1 − t) + oⱼ t) dt over 0..1, the product leaving out i. That is a
//! polynomial, so a few quadrature points give the integral exactly. `path` sums it over a tree.

use super::path::{Path, ROWS, WeightedTree};
use super::quadrature::gauss_legendre;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::{Combine, Model};
use crate::predict::{Reader, check_width};
use crate::require;
use crate::runtime::{Control, memory, parallel};

/// Fewer rows are explained together where their products along a path would take more bytes.
const PATH_BYTES: usize = 32 << 20;

/// Values as `[row][feature][output]`, and the expected scores.
pub fn shap(model: &Model, x: Matrix, control: &Control) -> Result<(Vec<f64>, Vec<f64>)> {
    require!(
        model.combine != Combine::Median,
        "a weighted median is not a sum of its trees, so it has no SHAP values"
    );
    let (n_rows, n_features) = check_width(model, x)?;
    let n_outputs = model.n_outputs();
    let mut values: Vec<f64> = memory::zeroed(n_rows, n_features * n_outputs)?;
    let trees = parallel::map(&model.members, |member| WeightedTree::new(member, model));
    let mut expected = model.base.clone();
    for WeightedTree { member, factor, .. } in &trees {
        let mean = member.tree.mean_of(member.outputs(), 0..member.tree.n_leaves());
        expected[member.offset..]
            .iter_mut()
            .zip(mean)
            .for_each(|(score, mean)| *score += factor * mean);
    }
    let mut quadratures =
        vec![Vec::new(); 1 + trees.iter().map(|tree| tree.n_points).max().unwrap_or(0)];
    for tree in &trees {
        if quadratures[tree.n_points].is_empty() {
            quadratures[tree.n_points] = gauss_legendre(tree.n_points);
        }
    }
    let path_bytes = trees.iter().map(WeightedTree::path_bytes).max().unwrap_or(1);
    let most_rows = (PATH_BYTES / path_bytes * 8).clamp(8, ROWS);
    let block_rows = n_rows.div_ceil(parallel::n_threads()).next_multiple_of(8).clamp(8, most_rows);
    // Growing buffers can take twice their length.
    memory::ensure_room(2 * path_bytes * (block_rows / 8) * parallel::n_threads())?;
    let blocks =
        (0..).step_by(block_rows).zip(values.chunks_mut(block_rows * n_features * n_outputs));
    parallel::try_map(
        blocks,
        || (Reader::new(x), Path::default()),
        |(reader, path), (first, out)| {
            let block = reader.read(first..first + out.len() / (n_features * n_outputs))?;
            let n_vectors = block.n_rows.div_ceil(8);
            let mut sums: Vec<[f64; 8]> = memory::zeroed(n_features * n_outputs, n_vectors)?;
            for tree in &trees {
                vectorized!(|simd| path.explain(
                    simd,
                    tree,
                    &quadratures[tree.n_points],
                    block,
                    &mut sums,
                    control
                ))?;
            }
            for (row, out) in out.chunks_mut(n_features * n_outputs).enumerate() {
                out.iter_mut()
                    .zip(sums.chunks(n_vectors))
                    .for_each(|(value, sums)| *value = sums[row / 8][row % 8]);
            }
            Ok(())
        },
    )?;
    Ok((values, expected))
}
