//! What callers ask of a model, each as a row-major table.

use super::layout::mean_scale;
use super::{Leaves, Predictor, Reader, check_width};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::{Combine, LinkKind, median};
use crate::runtime::{Control, buffers::scratch, math, memory, parallel};
use crate::tree::descend;

impl Predictor {
    /// The base plus the combined leaves.
    pub fn scores(&self, x: Matrix, control: &Control) -> Result<Vec<f64>> {
        self.map_blocks(x, self.model.n_outputs(), control, |leaves, out, _| {
            self.combine(leaves, out)
        })
    }

    /// The scores through the link.
    pub fn predict(&self, x: Matrix, control: &Control) -> Result<Vec<f64>> {
        self.map_blocks(x, self.width(), control, |leaves, out, buffer| {
            self.link(leaves, scratch(buffer, self.link_room(leaves)), out)
        })
    }

    /// The first largest column of `predict`.
    pub fn predict_class(&self, x: Matrix, control: &Control) -> Result<Vec<i64>> {
        self.map_blocks(x, 1, control, |leaves, out: &mut [i64], buffer| {
            let width = self.width();
            let room = self.link_room(leaves);
            let (scores, probabilities) =
                scratch(buffer, room + out.len() * width).split_at_mut(room);
            self.link(leaves, scores, probabilities)?;
            out.iter_mut()
                .zip(probabilities.chunks_exact(width))
                .for_each(|(class, probabilities)| *class = math::argmax(probabilities) as i64);
            Ok(())
        })
    }

    /// The columns of `predict`.
    pub fn width(&self) -> usize {
        self.model.link.width(self.model.n_outputs())
    }

    /// What each round adds to each row's scores, as `[round][row][output]`.
    pub fn round_scores(&self, x: Matrix, control: &Control) -> Result<Vec<f64>> {
        let model = &self.model;
        let n_outputs = self.model.n_outputs();
        let n_rounds = model.temperatures.len();
        let n_rows = x.n_rows();
        let out = std::sync::Mutex::new(memory::zeroed(n_rounds * n_outputs, n_rows)?);
        self.map_blocks::<u8>(x, 1, control, |leaves, _, buffer| {
            let first_row = leaves.first_row;
            leaves.for_each_tree(|tree, leaves| {
                let member = &model.members[tree];
                let place = tree % model.members_per_round;
                let added = scratch(buffer, leaves.len() * n_outputs);
                if place == 0 {
                    added.fill(0.0);
                }
                let factor = if model.combine == Combine::Sum { member.weight } else { 1.0 };
                member.outputs().add_rows(leaves, factor, &mut added[member.offset..], n_outputs);
                if let (true, Ok(mut out)) = (place + 1 == model.members_per_round, out.lock()) {
                    out[(tree / model.members_per_round * n_rows + first_row) * n_outputs..]
                        [..added.len()]
                        .copy_from_slice(added);
                }
            })
        })?;
        Ok(out.into_inner().unwrap_or_default())
    }

    /// The node number of each row's leaf in each tree.
    pub fn apply(&self, x: Matrix, control: &Control) -> Result<Vec<i64>> {
        let nodes = parallel::map(&self.model.members, |member| member.tree.leaf_nodes());
        self.map_blocks(x, nodes.len(), control, |leaves, out: &mut [i64], _| {
            leaves.for_each_tree(|tree, leaves| {
                let rows = out.chunks_exact_mut(nodes.len()).zip(leaves);
                rows.for_each(|(out, &leaf)| out[tree] = nodes[tree][leaf as usize].into());
            })
        })
    }

    /// The nodes that each row passes, the trees' nodes side by side, and where each row's start.
    pub fn decision_path(&self, x: Matrix, control: &Control) -> Result<(Vec<i64>, Vec<i64>)> {
        const ROWS: usize = 1024;
        let n_rows = check_width(&self.model, x)?.0;
        let members = &self.model.members;
        let trees = parallel::map(members, |member| {
            (member.tree.linked(), member.tree.depths(), member.tree.leaf_nodes())
        });
        let lengths = self.map_blocks(x, 1, control, |leaves, out: &mut [i64], _| {
            leaves.for_each_tree(|tree, leaves| {
                let (_, depths, nodes) = &trees[tree];
                out.iter_mut().zip(leaves).for_each(|(len, &leaf)| {
                    *len += 1 + i64::from(depths[nodes[leaf as usize] as usize])
                });
            })
        })?;
        let mut starts = vec![0];
        lengths.iter().for_each(|len| starts.push(starts[starts.len() - 1] + len));
        let mut passed: Vec<i64> = memory::zeroed(starts[n_rows] as usize, 1)?;
        let mut rest = &mut passed[..];
        let blocks = (0..n_rows).step_by(ROWS).map(|first| first..n_rows.min(first + ROWS));
        let blocks = blocks.filter_map(|rows| {
            Some((rest.split_off_mut(..(starts[rows.end] - starts[rows.start]) as usize)?, rows))
        });
        parallel::try_map(
            blocks,
            || Reader::new(x),
            |reader, (out, rows)| {
                let mut out = out.iter_mut();
                for row in rows {
                    control.check()?;
                    let block = reader.read(row..row + 1)?;
                    let mut first = 0;
                    for (nodes, ..) in &trees {
                        descend(
                            nodes,
                            0,
                            |feature| block.get(0, feature),
                            |at| out.next().into_iter().for_each(|out| *out = (first + at) as i64),
                        );
                        first += nodes.len();
                    }
                }
                Ok(())
            },
        )?;
        Ok((passed, starts))
    }

    /// The room that `link` needs for scores.
    fn link_room(&self, leaves: &Leaves) -> usize {
        if self.model.link.kind == LinkKind::Identity {
            0
        } else {
            leaves.block.n_rows * self.model.n_outputs()
        }
    }

    fn link(&self, leaves: &mut Leaves, scores: &mut [f64], out: &mut [f64]) -> Result<()> {
        if scores.is_empty() {
            return self.combine(leaves, out);
        }
        self.combine(leaves, scores)?;
        self.model.link.apply(scores, self.model.n_outputs(), self.model.temperature(), out);
        Ok(())
    }

    fn combine(&self, leaves: &mut Leaves, out: &mut [f64]) -> Result<()> {
        let model = &self.model;
        let members = &self.model.members;
        if model.combine == Combine::Median {
            let mut values: Vec<f64> = memory::zeroed(members.len(), out.len())?;
            leaves.for_each_tree(|tree, leaves| {
                members[tree].outputs().add_rows(leaves, 1.0, &mut values[tree * out.len()..], 1)
            })?;
            median::across(
                &values,
                &members.iter().map(|member| member.weight).collect::<Vec<_>>(),
                out,
            );
            return Ok(());
        }
        leaves.layout.add_up(model, leaves.block, leaves.buffers, out)?;
        if model.combine == Combine::Mean {
            let divisor = members.len() as f64 * mean_scale(model);
            vectorized!(|_| out.iter_mut().for_each(|score| *score /= divisor));
        }
        Ok(())
    }
}
