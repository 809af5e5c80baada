//! What each tree says of the rows that it did not draw.

use super::{Sampling, Stream};
use crate::data::{Labels, Target};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::Model;
use crate::predict::{Predictor, Reader, check_width};
use crate::require;
use crate::runtime::{Control, Random, memory, parallel};
use crate::tree::{Node, descend};

/// A bit for each row of positive weight that the member did not draw.
fn left_out(sampling: &Sampling, seed: u64, member: usize) -> Result<Vec<u64>> {
    let weights = sampling.row_weights().0;
    let mut bits = memory::with_capacity(weights.len().div_ceil(64))?;
    let word = |weights: &[f64]| {
        weights.iter().enumerate().map(|(at, &weight)| u64::from(weight > 0.0) << at).sum::<u64>()
    };
    bits.extend(weights.chunks(64).map(word));
    sampling.draw(seed, member, |row| bits[row / 64] &= !(1 << (row % 64)));
    Ok(bits)
}

fn is_set(bits: &[u64], row: usize) -> bool {
    bits[row / 64] >> (row % 64) & 1 == 1
}

fn check_rows(model: &Model, x: Matrix, sampling: &Sampling) -> Result<usize> {
    let n_rows = check_width(model, x)?.0;
    let n_sampled = sampling.row_weights().0.len();
    require!(n_rows == n_sampled, "X has {n_rows} rows, but the forest was fitted on {n_sampled}");
    Ok(n_rows)
}

/// Per row, the summed leaves of the trees that did not draw it, and then their count. The
/// model's first tree is member `start`.
pub fn out_of_bag(
    predictor: &Predictor,
    x: Matrix,
    sampling: &Sampling,
    seed: u64,
    start: usize,
    control: &Control,
) -> Result<Vec<f64>> {
    let members = &predictor.model.members;
    let width = predictor.model.n_outputs() + 1;
    check_rows(&predictor.model, x, sampling)?;
    let bits = parallel::map(0..members.len(), |tree| {
        control.check().and_then(|()| left_out(sampling, seed, start + tree))
    });
    let bits = bits.into_iter().collect::<Result<Vec<_>>>()?;
    predictor.map_blocks(x, width, control, |leaves, out: &mut [f64], _| {
        let first_row = leaves.first_row;
        let mut rows = vec![0; leaves.block.n_rows + 1];
        leaves.for_each_tree(|tree, leaves| {
            let member = &members[tree];
            let mut count = 0;
            for row in 0..leaves.len() {
                rows[count] = row;
                count += usize::from(is_set(&bits[tree], first_row + row));
            }
            for &row in &rows[..count] {
                let out = &mut out[row * width..][..width];
                member.outputs().for_each(leaves[row] as usize, |column, value| {
                    out[member.offset + column] += value
                });
                out[width - 1] += 1.0;
            }
        })
    })
}

/// Per tree and feature, the rise in the tree's weighted out-of-bag error when each row takes
/// that feature from another row; NaN if no row is out of the tree's bag.
pub fn permutation_importance(
    model: &Model,
    x: Matrix,
    target: &Target,
    sampling: &Sampling,
    seed: u64,
    control: &Control,
) -> Result<Vec<f64>> {
    let n_rows = check_rows(model, x, sampling)?;
    let n_outputs = target.widths.len();
    require!(target.n_rows() == n_rows, "X has {n_rows} rows, but y has {}", target.n_rows());
    require!(
        model.members.iter().all(|member| member.tree.values().width == target.n_columns()),
        "y is not the kind of target that was fitted"
    );
    let weights = sampling.given_weights();
    let mut rises: Vec<f64> = memory::zeroed(model.members.len(), model.n_features)?;
    let trees = model.members.iter().enumerate().zip(rises.chunks_mut(model.n_features));
    parallel::try_map(
        trees,
        || (Reader::new(x), Reader::new(x)),
        |(original, other), ((index, member), rises)| {
            let nodes = member.tree.linked();
            let values = member.tree.values();
            let bits = left_out(sampling, seed, index)?;
            let error = |row: usize, leaf: usize| {
                let mut end = 0;
                let of_output = |(output, &width): (usize, &u32)| {
                    end += width as usize;
                    match target.labels() {
                        Labels::Classes(classes) => f64::from(u8::from(
                            values.argmax(leaf, end - width as usize..end)
                                != classes[row * n_outputs + output] as usize,
                        )),
                        Labels::Values(y) => {
                            let mut miss = y[row * n_outputs + output] * target.unit;
                            values.for_each(leaf, |column, value| {
                                miss -= if column == output { value } else { 0.0 }
                            });
                            miss * miss
                        }
                    }
                };
                target.widths.iter().enumerate().map(of_output).sum::<f64>() / n_outputs as f64
            };
            let rows: Vec<usize> = (0..n_rows).filter(|&row| is_set(&bits, row)).collect();
            let mut donors = rows.clone();
            Random::new(Stream::Shuffle.seed(seed, index)).choose(&mut donors, rows.len());
            // A row's leaf can change only for the features on its path, and only below their first use.
            let mut path = Vec::new();
            let mut seen_by = vec![usize::MAX; model.n_features];
            for (&row, &donor) in rows.iter().zip(&donors) {
                control.check()?;
                let original = original.read(row..row + 1)?;
                let other = other.read(donor..donor + 1)?;
                path.clear();
                let before = error(
                    row,
                    descend(&nodes, 0, |feature| original.get(0, feature), |at| path.push(at)),
                );
                for &at in &path {
                    let Node::Split { split, .. } = nodes[at] else { continue };
                    let shuffled = split.feature as usize;
                    if std::mem::replace(&mut seen_by[shuffled], row) != row {
                        let leaf = descend(
                            &nodes,
                            at,
                            |feature| {
                                if feature == shuffled { other } else { original }.get(0, feature)
                            },
                            |_| {},
                        );
                        rises[shuffled] += weights[row] * (error(row, leaf) - before);
                    }
                }
            }
            let total = rows.iter().map(|&row| weights[row]).sum::<f64>();
            rises.iter_mut().for_each(|rise| *rise /= total);
            Ok(())
        },
    )?;
    Ok(rises)
}
