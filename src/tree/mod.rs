//! A tree as flat arrays, and how one is grown and pruned.

mod grow;
mod prune;
mod rows;
mod settings;
mod statistics;
mod table;
#[cfg(test)]
mod tests;
mod twig;

pub use grow::Grower;
pub use prune::pruning_path;
pub use settings::TreeSettings;
pub use statistics::Statistics;
pub use table::Table;

use crate::criterion::{Criterion, Summary};
use crate::split::{Rule, Split};

/// A leaf among the nodes' words. A split's is its feature, above the two flags.
pub const LEAF: u32 = u32::MAX;
const MISSING_LEFT: u32 = 1;
const CATEGORICAL: u32 = 2;

/// Nodes are stored depth first, left before right, which fixes the shape without any links.
/// Only leaves keep statistics; those of the splits follow from them.
#[derive(Clone, Default, Debug, PartialEq)]
pub struct Tree {
    pub nodes: Vec<u32>,
    /// Per split on a threshold.
    pub thresholds: Vec<f64>,
    /// Per split on categories, the number of its codes; and all the codes.
    pub code_counts: Vec<u32>,
    pub codes: Vec<u32>,
    /// Per leaf.
    pub n_samples: Vec<u32>,
    pub weights: Vec<f64>,
    pub impurities: Vec<f64>,
    /// The class shares, means or medians of the leaves' rows.
    pub fitted: Table,
    /// What the leaves predict instead: clipped by a constraint, or set by a boosting rule.
    pub adjusted: Option<Table>,
    /// Absolute error only, where nothing follows from the leaves: per split, its impurity and
    /// then its medians.
    pub recorded: Vec<f64>,
    pub criterion: Criterion,
    /// How many outputs the impurity averages.
    pub n_outputs: usize,
    /// The weights and impurities are stored as if these were 1, so that they cannot overflow.
    pub weight_unit: f64,
    pub value_unit: f64,
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    /// Its number among the leaves.
    Leaf(usize),
    /// The left child is the next node.
    Split { split: Split<'a>, right: usize },
}

impl Tree {
    pub fn n_leaves(&self) -> usize {
        self.n_samples.len()
    }

    /// What the leaves predict.
    #[inline]
    pub fn values(&self) -> &Table {
        self.adjusted.as_ref().unwrap_or(&self.fitted)
    }

    #[inline]
    pub fn push_split(&mut self, Split { feature, missing_left, rule }: Split) {
        match rule {
            Rule::Threshold(threshold) => {
                self.nodes.push(word_of(feature, missing_left));
                self.thresholds.push(threshold);
            }
            Rule::Categories(codes) => {
                self.nodes.push(word_of(feature, missing_left) | CATEGORICAL);
                self.code_counts.push(codes.len() as u32);
                self.codes.extend(codes);
            }
        }
    }

    /// `entries` are its columns, and their values as stored in a task.
    #[inline(always)]
    fn push_leaf(
        &mut self,
        n_rows: usize,
        weight: f64,
        impurity: f64,
        entries: impl IntoIterator<Item = (u32, f64)>,
    ) {
        self.nodes.push(LEAF);
        self.n_samples.push(n_rows as u32);
        self.weights.push(weight);
        self.impurities.push(impurity);
        let unit = self.value_unit;
        self.fitted
            .push(entries.into_iter().map(|(column, value)| (column as usize, value * unit)));
    }

    #[inline]
    fn push_summarised(&mut self, n_rows: usize, summary: &Summary) {
        let entries = summary.columns.iter().copied().zip(summary.values.iter().copied());
        self.push_leaf(n_rows, summary.weight, summary.impurity, entries);
    }

    /// The feature of a node's word, and whether it is categorical.
    pub fn decode(word: u32) -> Option<(usize, bool)> {
        (word != LEAF).then_some((word as usize >> 2, word & CATEGORICAL != 0))
    }

    pub fn renumber_features(&mut self, new_number: impl Fn(u32) -> Option<u32>) -> Option<()> {
        for word in self.nodes.iter_mut().filter(|word| **word != LEAF) {
            *word = new_number(*word >> 2)? << 2 | *word & (MISSING_LEFT | CATEGORICAL);
        }
        Some(())
    }

    /// Each node's split, or `None` for a leaf.
    #[inline]
    pub fn splits(&self) -> impl Iterator<Item = Option<Split<'_>>> {
        let (mut thresholds, mut counts, mut codes) =
            (self.thresholds.iter(), self.code_counts.iter(), &self.codes[..]);
        self.nodes.iter().map(move |&word| {
            let rule = match Self::decode(word)? {
                (_, true) => Rule::Categories(codes.split_off(..*counts.next()? as usize)?),
                (_, false) => Rule::Threshold(*thresholds.next()?),
            };
            Some(Split { feature: word >> 2, missing_left: word & MISSING_LEFT != 0, rule })
        })
    }

    /// The nodes with their links.
    pub fn linked(&self) -> Vec<Node<'_>> {
        let (mut nodes, mut awaiting, mut n_leaves) =
            (Vec::with_capacity(self.nodes.len()), Vec::new(), 0);
        for (at, split) in self.splits().enumerate() {
            if let Some(split) = split {
                awaiting.push(at);
                nodes.push(Node::Split { split, right: 0 });
                continue;
            }
            nodes.push(Node::Leaf(n_leaves));
            n_leaves += 1;
            if let Some(Node::Split { right, .. }) = awaiting.pop().map(|parent| &mut nodes[parent])
            {
                *right = at + 1;
            }
        }
        nodes
    }

    pub fn depths(&self) -> Vec<u32> {
        let mut awaiting = vec![0];
        let depth = |&word: &u32| {
            let depth = awaiting.pop().unwrap_or(0);
            if word != LEAF {
                awaiting.extend([depth + 1; 2]);
            }
            depth
        };
        self.nodes.iter().map(depth).collect()
    }

    /// Each leaf's node number.
    pub fn leaf_nodes(&self) -> Vec<u32> {
        self.nodes.iter().zip(0..).filter(|(word, _)| **word == LEAF).map(|(_, at)| at).collect()
    }
}

#[inline(always)]
fn word_of(feature: u32, missing_left: bool) -> u32 {
    (feature << 2) | (u32::from(missing_left) * MISSING_LEFT)
}

/// The plain way down from node `at`: visits each node passed, and returns the leaf's number.
#[inline]
pub fn descend(
    nodes: &[Node],
    mut at: usize,
    value: impl Fn(usize) -> f64,
    mut visit: impl FnMut(usize),
) -> usize {
    loop {
        visit(at);
        match nodes[at] {
            Node::Leaf(leaf) => return leaf,
            Node::Split { split, right } => {
                at = if split.sends_left(value(split.feature as usize)) { at + 1 } else { right }
            }
        }
    }
}
