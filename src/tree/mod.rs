//! A fitted tree as flat arrays, and what follows from it: its nodes' statistics, and pruning.

mod prune;
mod split;
mod statistics;
mod table;
mod training;

pub use prune::{pruned, pruning_path};
pub use split::{Condition, Split};
pub use statistics::Statistics;
pub use table::Table;
pub use training::TrainingStats;

/// A leaf among the nodes' words. A split's is its feature, above the two flags.
pub const LEAF: u32 = u32::MAX;
const MISSING_LEFT: u32 = 1;
const CATEGORICAL: u32 = 2;

/// Nodes are stored depth first, left before right, which fixes the shape without any links.
#[derive(Clone, Default, Debug, PartialEq)]
pub struct Tree {
    pub nodes: Vec<u32>,
    /// Per split on a threshold.
    pub thresholds: Vec<f64>,
    /// Per split on categories, the number of its codes; and all the codes.
    pub code_counts: Vec<u32>,
    pub codes: Vec<u32>,
    /// The class proportions, means or medians of the leaves' rows.
    pub fitted: Table,
    /// What the leaves predict instead: clipped by a constraint, or set by a boosting rule.
    pub adjusted: Option<Table>,
    pub training: TrainingStats,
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
        self.nodes.len() / 2 + 1
    }

    /// What the leaves predict.
    #[inline]
    pub fn values(&self) -> &Table {
        self.adjusted.as_ref().unwrap_or(&self.fitted)
    }

    #[inline]
    pub fn push_split(&mut self, Split { feature, missing_left, condition }: Split) {
        match condition {
            Condition::Threshold(threshold) => {
                self.nodes.push(word_of(feature, missing_left));
                self.thresholds.push(threshold);
            }
            Condition::Categories(codes) => {
                self.nodes.push(word_of(feature, missing_left) | CATEGORICAL);
                self.code_counts.push(codes.len() as u32);
                self.codes.extend(codes);
            }
        }
    }

    /// `entries` are its columns, and their values as stored in a task.
    #[inline(always)]
    pub fn push_leaf(
        &mut self,
        n_rows: usize,
        weight: f64,
        impurity: f64,
        entries: impl IntoIterator<Item = (u32, f64)>,
    ) {
        self.nodes.push(LEAF);
        self.training.n_samples.push(n_rows as u32);
        self.training.weights.push(weight);
        self.training.impurities.push(impurity);
        let unit = self.training.value_unit;
        self.fitted
            .push(entries.into_iter().map(|(column, value)| (column as usize, value * unit)));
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
        let mut thresholds = self.thresholds.iter();
        let mut counts = self.code_counts.iter();
        let mut codes = &self.codes[..];
        self.nodes.iter().map(move |&word| {
            let condition = match Self::decode(word)? {
                (_, true) => Condition::Categories(codes.split_off(..*counts.next()? as usize)?),
                (_, false) => Condition::Threshold(*thresholds.next()?),
            };
            Some(Split { feature: word >> 2, missing_left: word & MISSING_LEFT != 0, condition })
        })
    }

    /// What training recorded of the `number`th split; see `TrainingStats::recorded`.
    pub fn record(&self, number: usize) -> &[f64] {
        self.training.recorded.chunks(1 + self.fitted.width).nth(number).unwrap_or_default()
    }

    /// The nodes with their links.
    pub fn linked(&self) -> Vec<Node<'_>> {
        let mut nodes = Vec::with_capacity(self.nodes.len());
        let mut awaiting = Vec::new();
        let mut n_leaves = 0;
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

/// The word of a split on a threshold.
#[inline(always)]
pub fn word_of(feature: u32, missing_left: bool) -> u32 {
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
