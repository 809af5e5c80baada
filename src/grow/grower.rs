//! Grows a tree, in a loop. The rows of a node are a range of one list, partitioned in place.

use super::TreeSettings;
use super::plan::{Search, SearchPlan};
use super::rows::{Loaded, RowList};
use super::small_subtree::SmallSubtreeGrower;
use crate::data::Dataset;
use crate::error::Result;
use crate::runtime::{Control, derive_seed, memory};
use crate::split::{
    HistogramSplitter, NodeHistograms, Partitioner, SearchNode, SplitInfo, Splitter,
};
use crate::stats::{NodeStats, Task};
use crate::tree::{Table, TrainingStats, Tree, pruned};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A node that is neither split nor a leaf yet.
struct OpenNode {
    span: Range<usize>,
    depth: usize,
    seed: u64,
    range: [f64; 2],
    histograms: Option<NodeHistograms>,
    loaded: Loaded,
}

impl OpenNode {
    #[inline]
    fn for_search<'a>(&self, rows: &'a [u32], least_weight: f64) -> SearchNode<'a> {
        SearchNode {
            rows,
            start: self.span.start,
            seed: self.seed,
            range: self.range,
            least_weight,
        }
    }
}

/// What a search makes of an open node.
enum Outcome {
    Leaf,
    Split(SplitInfo),
    /// Its whole subtree has been added to the tree.
    Grown,
}

/// A node of a tree that is grown best first.
enum ArenaNode {
    /// With its best split, if it has one.
    Open(OpenNode, Option<SplitInfo>),
    /// Its number in the order of splitting, and its left child; the right child follows that.
    Split { number: usize, left: usize },
}

/// Keeps its buffers from tree to tree.
pub struct Grower<'a> {
    settings: &'a TreeSettings,
    control: &'a Control,
    plan: SearchPlan,
    splitter: Splitter<'a>,
    partitioner: Partitioner<'a>,
    fixed_bins: Option<HistogramSplitter<'a>>,
    small_subtrees: Option<SmallSubtreeGrower<'a>>,
    rows: RowList,
    stats: NodeStats,
    /// The rows that `stats` describes.
    stats_span: Range<usize>,
    least_weight: f64,
    least_decrease: f64,
    tree: Tree,
}

impl<'a> Grower<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a TreeSettings, control: &'a Control) -> Self {
        Self::with_plan(dataset, settings, SearchPlan::new(dataset, settings, None), control)
    }

    fn with_plan(
        dataset: &'a Dataset,
        settings: &'a TreeSettings,
        plan: SearchPlan,
        control: &'a Control,
    ) -> Self {
        Self {
            settings,
            control,
            splitter: Splitter::new(dataset, &settings.split, control),
            partitioner: Partitioner::new(dataset),
            fixed_bins: None,
            small_subtrees: (plan.subtree_rows > 0)
                .then(|| SmallSubtreeGrower::new(dataset, settings))
                .flatten(),
            plan,
            rows: RowList::default(),
            stats: NodeStats::default(),
            stats_span: 0..0,
            least_weight: 0.0,
            least_decrease: 0.0,
            tree: Tree::default(),
        }
    }

    /// For many trees, one after the other, on the same rows and one output of `width` columns.
    pub fn for_boosting(
        dataset: &'a Dataset,
        settings: &'a TreeSettings,
        width: usize,
        control: &'a Control,
    ) -> Result<Self> {
        settings.prepare(dataset)?;
        let plan = SearchPlan::new(dataset, settings, Some(width));
        let make = |n_bins| HistogramSplitter::new(dataset, &settings.split, n_bins, control);
        let fixed_bins = plan.n_bins.map(make).transpose()?;
        Ok(Self { fixed_bins, ..Self::with_plan(dataset, settings, plan, control) })
    }

    /// The task must have passed `TreeSettings::check`, and have a positive weight.
    pub fn grow(&mut self, task: &Task, features: Option<&[u32]>, seed: u64) -> Result<Tree> {
        self.start(task)?;
        self.splitter.start_tree(features);
        self.small_subtrees.iter_mut().for_each(|grower| grower.start_tree(features));
        let mut root = OpenNode {
            span: 0..self.rows.start(task),
            depth: 0,
            seed,
            range: [f64::MIN, f64::MAX],
            histograms: None,
            loaded: Loaded::Nothing,
        };
        self.fill_stats(task, &mut root);
        let settings = self.settings;
        let weight = self.stats.weight;
        let per_unit = 1.0 / settings.split.criterion.unscaled(1.0, task.value_unit);
        self.least_weight = settings.min_weight_fraction_leaf * weight;
        self.least_decrease = match settings.min_impurity_decrease {
            0.0 => f64::NEG_INFINITY,
            least => least * per_unit * weight * (1.0 - 1e-12),
        };
        if let Some(fixed_bins) = self.fixed_bins.as_mut().filter(|_| !self.stats.is_pure) {
            let node_rows = self.rows.node_rows(task, &root.span, root.loaded);
            root.histograms = Some(fixed_bins.builder.build_root(
                &settings.split,
                task,
                &self.stats,
                node_rows,
                self.rows.is_plain,
            ));
        }
        match settings.max_leaf_nodes {
            None => self.grow_depth_first(task, root)?,
            Some(most) => self.grow_best_first(task, root, most)?,
        }
        memory::ensure_room(64 * self.tree.nodes.len())?;
        Ok(if settings.ccp_alpha > 0.0 {
            pruned(&self.tree, settings.ccp_alpha * per_unit)
        } else {
            self.tree.clone()
        })
    }

    /// Writes each row's leaf in `tree`, the last one grown.
    pub fn find_leaves(&mut self, tree: &Tree, task: &Task, leaves: &mut [u32]) {
        self.rows.find_leaves(tree, task, &mut self.partitioner, leaves);
    }

    fn start(&mut self, task: &Task) -> Result<()> {
        memory::ensure_room(128 * task.weights.len() * task.widths.len())?;
        self.stats_span = 0..0;
        let criterion = self.settings.split.criterion;
        let width = task.widths.iter().sum::<u32>() as usize;
        let fitted = if criterion.classifies() {
            Table::for_classes(width)
        } else {
            Table::dense(width, Vec::new())
        };
        self.tree = Tree {
            adjusted: (!self.settings.split.monotonic.is_empty()).then(|| fitted.clone()),
            fitted,
            training: TrainingStats::new(
                criterion,
                task.widths.len(),
                task.weight_unit,
                task.value_unit,
            ),
            ..Tree::default()
        };
        Ok(())
    }

    fn grow_depth_first(&mut self, task: &Task, root: OpenNode) -> Result<()> {
        let mut awaiting = vec![root];
        while let Some(mut open) = awaiting.pop() {
            match self.search(task, &mut open)? {
                Outcome::Split(info) => {
                    let [left, right] = self.split(task, open, &info);
                    awaiting.extend([right, left]);
                }
                Outcome::Leaf => self.close(task, open),
                Outcome::Grown => {}
            }
        }
        Ok(())
    }

    /// Splits the open node of the highest gain until there are enough leaves.
    fn grow_best_first(&mut self, task: &Task, root: OpenNode, most_leaves: usize) -> Result<()> {
        let blank = self.tree.clone();
        let mut arena: Vec<ArenaNode> = Vec::new();
        let mut heap = BinaryHeap::new();
        let mut new_nodes = vec![root];
        for number in 0.. {
            let has_room = number + 1 < most_leaves;
            for mut open in new_nodes.drain(..) {
                let mut best = None;
                if has_room && let Outcome::Split(info) = self.search(task, &mut open)? {
                    // Single precision, so that rounding does not order equal gains.
                    let gain = (info.decrease.max(0.0) as f32).to_bits();
                    heap.push((gain, Reverse(open.span.start), arena.len()));
                    best = Some(info.kept());
                }
                arena.push(ArenaNode::Open(open, best));
            }
            let Some((.., at)) = heap.pop().filter(|_| has_room) else { break };
            let split = ArenaNode::Split { number, left: arena.len() };
            if let ArenaNode::Open(open, Some(info)) = std::mem::replace(&mut arena[at], split) {
                new_nodes.extend(self.split(task, open, &info));
            }
        }
        let in_turn = std::mem::replace(&mut self.tree, blank);
        self.write_depth_first(task, arena, &in_turn);
        Ok(())
    }

    /// Adds the arena's nodes to the tree. `in_turn` holds their splits in the order of splitting.
    fn write_depth_first(&mut self, task: &Task, arena: Vec<ArenaNode>, in_turn: &Tree) {
        let splits: Vec<_> = in_turn.splits().flatten().collect();
        let mut arena: Vec<_> = arena.into_iter().map(Some).collect();
        let mut awaiting = vec![0];
        while let Some(node) = awaiting.pop().and_then(|at| arena[at].take()) {
            match node {
                ArenaNode::Open(open, _) => self.close(task, open),
                ArenaNode::Split { number, left } => {
                    self.tree.push_split(splits[number]);
                    self.tree.training.recorded.extend(in_turn.record(number));
                    awaiting.extend([left + 1, left]);
                }
            }
        }
    }

    /// Runs the searches that the plan chooses, until one does not decline the node.
    #[inline]
    fn search(&mut self, task: &Task, open: &mut OpenNode) -> Result<Outcome> {
        let mut declined = None;
        let info = loop {
            let search = self.plan.choose(open.span.len(), open.histograms.is_some(), declined);
            let info = match search {
                Search::SmallSubtree if self.grow_small_subtree(task, open) => {
                    return Ok(Outcome::Grown);
                }
                Search::SmallSubtree => None,
                _ if !self.settings.may_split(open.depth, open.span.len()) => break None,
                Search::FixedBins => self.search_fixed_bins(open)?,
                _ if self.load_and_check_purity(task, open) => break None,
                Search::TwoRows => {
                    let node_rows = self.rows.node_rows(task, &open.span, open.loaded);
                    let node = open.for_search(node_rows.rows, self.least_weight);
                    self.splitter.find_for_two_rows(&node, node_rows.weights, &self.stats)
                }
                Search::Sorted | Search::Scan => {
                    let node_rows = self.rows.node_rows(task, &open.span, open.loaded);
                    let node = open.for_search(node_rows.rows, self.least_weight);
                    break self.splitter.find(
                        task,
                        &node,
                        node_rows,
                        &self.stats,
                        search == Search::Sorted,
                    )?;
                }
            };
            if info.is_some() {
                break info;
            }
            declined = Some(search);
        };
        Ok(info
            .filter(|info| info.decrease >= self.least_decrease)
            .map_or(Outcome::Leaf, Outcome::Split))
    }

    #[inline]
    fn grow_small_subtree(&mut self, task: &Task, open: &mut OpenNode) -> bool {
        let Some(grower) = &mut self.small_subtrees else { return false };
        self.rows.load(task, &open.span, &mut open.loaded, Loaded::Weights);
        let node_rows = self.rows.node_rows(task, &open.span, open.loaded);
        grower.grow(task, node_rows, open.depth, open.seed, &mut self.tree)
    }

    fn search_fixed_bins(&mut self, open: &OpenNode) -> Result<Option<SplitInfo>> {
        self.control.check()?;
        let node = open.for_search(self.rows.ids(&open.span), self.least_weight);
        let parts = self.fixed_bins.as_mut().zip(open.histograms.as_ref());
        Ok(parts.and_then(|(splitter, histograms)| splitter.find(&node, histograms)))
    }

    /// Readies a node for a search from its own rows, and tells whether it is pure.
    #[inline]
    fn load_and_check_purity(&mut self, task: &Task, open: &mut OpenNode) -> bool {
        self.release(open.histograms.take());
        self.rows.load(task, &open.span, &mut open.loaded, Loaded::Everything);
        self.fill_stats(task, open);
        self.stats.is_pure
    }

    /// Adds the split to the tree, and returns the children.
    #[inline]
    fn split(&mut self, task: &Task, mut open: OpenNode, info: &SplitInfo) -> [OpenNode; 2] {
        let settings = &self.settings.split;
        let Range { start, end } = open.span.clone();
        if !settings.criterion.is_additive() {
            self.fill_stats(task, &mut open);
            self.tree.training.recorded.push(self.stats.impurity);
            self.tree
                .training
                .recorded
                .extend(self.stats.values.iter().map(|value| value * task.value_unit));
        }
        let rows = self.rows.ids(&open.span);
        let ranks = self.splitter.ranks(info);
        let (split, partition) = self.partitioner.apply(info, settings, rows, ranks, open.seed);
        let loaded = self.rows.reorder(partition, start, open.loaded);
        let n_left = partition.n_left;
        let sign = settings.monotonic.get(split.feature as usize).copied().unwrap_or(0);
        self.tree.push_split(split);
        let child = |side, span| OpenNode {
            span,
            depth: open.depth + 1,
            seed: derive_seed(open.seed, side),
            range: open.range,
            histograms: None,
            loaded,
        };
        let mut children = [child(0, start..start + n_left), child(1, start + n_left..end)];
        if sign != 0 {
            let middle =
                children.iter_mut().map(|child| self.constrained_value(task, child)).sum::<f64>()
                    / 2.0;
            children[0].range[usize::from(sign > 0)] = middle;
            children[1].range[usize::from(sign < 0)] = middle;
        }
        if let Some(histograms) = open.histograms {
            self.pass_on(histograms, &mut children);
        }
        children
    }

    /// Builds the smaller child's histograms, and leaves the difference to the larger.
    fn pass_on(&mut self, mut histograms: NodeHistograms, [left, right]: &mut [OpenNode; 2]) {
        let (smaller, larger) =
            if left.span.len() <= right.span.len() { (left, right) } else { (right, left) };
        let is_worth_it = self.settings.may_split(larger.depth, larger.span.len())
            && larger.span.len() >= self.plan.fixed_bin_rows;
        match self.fixed_bins.as_mut().map(|splitter| &mut splitter.builder) {
            Some(builder) if is_worth_it && builder.has_marks_left() => {
                smaller.histograms =
                    Some(builder.build_smaller(&mut histograms, self.rows.ids(&smaller.span)));
                larger.histograms = Some(histograms);
                let is_small = smaller.span.len() < self.plan.fixed_bin_rows;
                self.release(smaller.histograms.take_if(|_| is_small));
            }
            _ => self.release(Some(histograms)),
        }
    }

    #[inline]
    fn release(&mut self, histograms: Option<NodeHistograms>) {
        if let (Some(histograms), Some(fixed_bins)) = (histograms, &mut self.fixed_bins) {
            fixed_bins.builder.recycle(histograms);
        }
    }

    #[inline]
    fn close(&mut self, task: &Task, mut open: OpenNode) {
        self.release(open.histograms.take());
        self.fill_stats(task, &mut open);
        let clipped = self
            .tree
            .adjusted
            .is_some()
            .then(|| self.constrained_value(task, &mut open) * task.value_unit);
        self.tree.push_leaf(
            open.span.len(),
            self.stats.weight,
            self.stats.impurity,
            self.stats.leaf_values(),
        );
        if let (Some(adjusted), Some(value)) = (&mut self.tree.adjusted, clipped) {
            adjusted.push([(0, 1.0 - value), (adjusted.width - 1, value)]);
        }
    }

    /// The node's value, or its proportion of the last class, within its range.
    fn constrained_value(&mut self, task: &Task, open: &mut OpenNode) -> f64 {
        self.fill_stats(task, open);
        let last = self.stats.columns.iter().position(|&column| column + 1 == task.widths[0]);
        last.map_or(0.0, |segment| self.stats.values[segment]).max(open.range[0]).min(open.range[1])
    }

    #[inline]
    fn fill_stats(&mut self, task: &Task, OpenNode { span, loaded, .. }: &mut OpenNode) {
        if self.stats_span != *span {
            self.rows.load(task, span, loaded, Loaded::Weights);
            let node_rows = self.rows.node_rows(task, span, *loaded);
            self.stats.fill(self.settings.split.criterion, task, node_rows);
            self.stats_span = span.clone();
        }
    }
}
