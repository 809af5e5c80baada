//! A tree's split nodes with links to their children, in the form that is walked.

use super::narrow::Narrowing;
use crate::matrix::Real;
use crate::tree::{Condition, Split, Tree};

pub const MISSING_RIGHT: u32 = 1 << 31;
pub const CATEGORICAL: u32 = 1 << 30;
pub const FEATURE: u32 = CATEGORICAL - 1;
/// Marks a child as a leaf's number, where others are nodes.
pub const IS_LEAF: u32 = 1 << 31;
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C)]
pub struct FlatNode<T> {
    pub threshold: T,
    /// The flags, and the feature or the number of a set of categories.
    pub word: u32,
    pub children: [u32; 2],
}

impl<T: Real> FlatNode<T> {
    pub fn threshold_split(&self) -> Option<Split<'static>> {
        (self.word & CATEGORICAL == 0).then(|| Split {
            feature: self.word & FEATURE,
            missing_left: self.word & MISSING_RIGHT == 0,
            condition: Condition::Threshold(self.threshold.into()),
        })
    }
}

/// The codes that go the other way than missing values: bits for the low ones, then a list.
pub struct CategorySet {
    pub feature: u32,
    pub low: u64,
    pub high: Box<[u32]>,
}

pub fn lay_out<T: Real>(
    tree: &Tree,
    narrowing: Option<&Narrowing>,
    root: u32,
    first_set: u32,
    nodes: &mut [FlatNode<T>],
) -> Vec<CategorySet> {
    // Each entry is a node and the side whose child comes next.
    let mut awaiting = Vec::new();
    let mut n_nodes = 0;
    let mut n_leaves = 0;
    let mut sets = Vec::new();
    nodes[0].children = [IS_LEAF; 2];
    for split in tree.splits() {
        let number = if split.is_some() { root + n_nodes } else { IS_LEAF + n_leaves };
        if let Some((parent, side)) = awaiting.pop() {
            nodes[parent as usize].children[side as usize] = number;
        }
        let Some(split) = split else {
            n_leaves += 1;
            continue;
        };
        let feature = Narrowing::place(narrowing, split.feature);
        let (threshold, word) = match split.condition {
            Condition::Threshold(threshold) => (T::at_most(threshold), feature),
            Condition::Categories(codes) => {
                let (low, high) = codes.split_at(codes.partition_point(|&code| code < 64));
                let low = low.iter().map(|code| 1 << code).sum();
                sets.push(CategorySet { feature, low, high: high.into() });
                (T::INFINITY, CATEGORICAL | (first_set + sets.len() as u32 - 1))
            }
        };
        let word = word | if split.missing_left { 0 } else { MISSING_RIGHT };
        nodes[n_nodes as usize] = FlatNode { threshold, word, children: [IS_LEAF; 2] };
        awaiting.extend([(n_nodes, 1), (n_nodes, 0)]);
        n_nodes += 1;
    }
    sets
}
