//! A large tree's *top* is the part where each split sees many rows. Sweeping the tops
//! costs far less than walking them, and the walk starts where they end.

use super::binner::{ByteColumn, MOST_LEAVES, ROWS, TOGETHER};
use super::block::Block;
use super::flat::{FlatNode, IS_LEAF};
use super::sweep::Sweep;
use crate::matrix::Real;
use crate::model::Member;
use crate::runtime::{buffers::scratch, parallel};
use crate::tree::{self, Tree};

/// A split that fewer than one in so many training rows reached is quicker to walk.
const RAREST: u64 = 96;

/// For each leaf of a top, where the walk goes on.
pub type Exits = [u32; MOST_LEAVES];

pub struct TreeTops<T> {
    sweep: Sweep<T>,
    pub exits: Vec<Exits>,
}

impl<T: Real> TreeTops<T> {
    /// `None` if walking is quicker.
    pub fn new(members: &[Member], nodes: &[FlatNode<T>], roots: &[u32]) -> Option<Self> {
        let top = |(member, &root): (&Member, &u32)| {
            let sizes = member.tree.training.n_samples.iter().scan(0, |sum, &n_samples| {
                *sum += u64::from(n_samples);
                Some(*sum)
            });
            let below: Vec<u64> = std::iter::once(0).chain(sizes).collect();
            let least = below[below.len() - 1] / RAREST + 1;
            (0..).find_map(|doublings| cut(nodes, root, &below, least << doublings))
        };
        let tree_tops = parallel::map(members.iter().zip(roots), top);
        let (trees, exits): (Vec<_>, _) = tree_tops.into_iter().flatten().unzip();
        Some(Self { sweep: Sweep::of_trees(&trees.iter().collect::<Vec<_>>(), None)?, exits })
    }

    /// Prepares a block for `mark`.
    pub fn bin_rows(&self, block: Block, columns: &mut Vec<ByteColumn>) {
        let n_binners = self.sweep.n_binners();
        let columns = scratch(columns, block.n_rows.div_ceil(ROWS) * n_binners);
        for (at, part) in block.parts(ROWS).enumerate() {
            self.sweep.bin_rows(part, &mut columns[at * n_binners..]);
        }
    }

    /// Writes the tops' leaves as `[tree][row]`, for up to `TOGETHER` trees.
    pub fn mark(&self, trees: std::ops::Range<usize>, columns: &[ByteColumn], marks: &mut [u8]) {
        let n_rows = marks.len() / trees.len();
        let mut leaves = [ByteColumn::default(); TOGETHER];
        for (at, first) in (0..n_rows).step_by(ROWS).enumerate() {
            let columns = &columns[at * self.sweep.n_binners()..];
            let len = ROWS.min(n_rows - first);
            vectorized!(|simd| self.sweep.mark(simd, trees.clone(), columns, &mut leaves));
            for (marks, leaves) in marks.chunks_mut(n_rows).zip(&leaves) {
                marks[first..][..len].copy_from_slice(&leaves.0[..len]);
            }
        }
    }
}

/// The splits that `least` training rows reached, or `None` if there are too many. `below` holds
/// the rows of the leaves before each.
fn cut<T: Real>(
    nodes: &[FlatNode<T>],
    root: u32,
    below: &[u64],
    least: u64,
) -> Option<(Tree, Exits)> {
    let mut top = Tree::default();
    let mut exits = [IS_LEAF; MOST_LEAVES];
    // Each entry is a node or a leaf, and the leaves under it.
    let mut awaiting = vec![(root, 0..below.len() - 1)];
    while let Some((at, leaves)) = awaiting.pop() {
        let is_common = leaves.len() > 1 && below[leaves.end] - below[leaves.start] >= least;
        let Some(split) = is_common.then(|| nodes[at as usize].threshold_split()).flatten() else {
            *exits.get_mut(top.nodes.len() - top.thresholds.len())? = at;
            top.nodes.push(tree::LEAF);

            continue;
        };
        // Nodes are numbered depth first, and a subtree has one leaf more than it has splits.
        let [left, right] = nodes[at as usize].children;
        let middle =
            if right >= IS_LEAF { leaves.end - 1 } else { leaves.start + (right - at) as usize };
        top.push_split(split);
        awaiting.extend([(right, middle..leaves.end), (left, leaves.start..middle)]);
    }
    Some((top, exits))
}
