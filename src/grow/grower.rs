//! Grows a tree, in a loop. The rows of a node are a range of one list, partitioned in place.

use super::TreeSettings;
use super::rows::{Loaded, RowList};
use super::small_subtree::SmallSubtreeGrower;
use crate::criterion::Criterion;
use crate::data::Dataset;
use crate::error::Result;
use crate::runtime::{Control, derive_seed, memory};
use crate::split::{
    HistogramSplitter, NodeHistograms, Partitioner, SearchNode, SplitInfo, Splitter,
};
use crate::stats::{NodeStats, Task};
use crate::tree::{Table, TrainingStats, Tree, pruned};
use std::collections::{BTreeMap, HashMap};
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

/// Keeps its buffers from tree to tree.
pub struct Grower<'a> {
    settings: &'a TreeSettings,
    control: &'a Control,
    splitter: Splitter<'a>,
    partitioner: Partitioner<'a>,
    histogram_splitter: Option<HistogramSplitter<'a>>,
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
        Self {
            small_subtrees: SmallSubtreeGrower::new(dataset, settings),
            ..Self::plain(dataset, settings, control)
        }
    }

    fn plain(dataset: &'a Dataset, settings: &'a TreeSettings, control: &'a Control) -> Self {
        let (splitter, partitioner) =
            (Splitter::new(dataset, &settings.split, control), Partitioner::new(dataset));
        let (rows, stats, stats_span, least_weight, least_decrease, tree) = Default::default();
        Self {
            settings,
            control,
            splitter,
            partitioner,
            histogram_splitter: None,
            small_subtrees: None,
            rows,
            stats,
            stats_span,
            least_weight,
            least_decrease,
            tree,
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
        let histogram_splitter = HistogramSplitter::new(dataset, &settings.split, width, control)?;
        // Twigs leave their rows unordered, which `find_leaves` cannot use.
        Ok(Self { histogram_splitter, ..Self::plain(dataset, settings, control) })
    }

    /// The task must have passed `TreeSettings::check`, and have a positive weight.
    pub fn grow(&mut self, task: &Task, features: Option<&[u32]>, seed: u64) -> Result<Tree> {
        self.start(task)?;
        self.splitter.start_tree(features);
        self.small_subtrees
            .iter_mut()
            .for_each(|small_subtrees| small_subtrees.start_tree(features));
        let mut root = OpenNode {
            span: 0..self.rows.start(task),
            depth: 0,
            seed,
            range: [f64::MIN, f64::MAX],
            histograms: None,
            loaded: Loaded::Nothing,
        };
        self.fill_stats(task, &mut root);
        let (settings, weight) = (self.settings, self.stats.weight);
        let per_unit = 1.0 / settings.split.criterion.unscaled(1.0, task.value_unit);
        self.least_weight = settings.min_weight_fraction_leaf * weight;
        self.least_decrease = match settings.min_impurity_decrease {
            0.0 => f64::NEG_INFINITY,
            least => least * per_unit * weight * (1.0 - 1e-12),
        };
        if let Some(histogram_splitter) =
            self.histogram_splitter.as_mut().filter(|_| !self.stats.is_pure)
        {
            let node_rows = self.rows.node_rows(task, &root.span, root.loaded);
            root.histograms = Some(histogram_splitter.builder.build_root(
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
        let (criterion, width) =
            (self.settings.split.criterion, task.widths.iter().sum::<u32>() as usize);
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
            if self.grow_small_subtree(task, &mut open) {
                continue;
            }
            match self.choose(task, &mut open)? {
                Some(split_info) => {
                    let [left, right] = self.divide(task, open, &split_info);
                    awaiting.extend([right, left]);
                }
                None => self.close(task, open),
            }
        }
        Ok(())
    }

    /// Grows the bud's whole subtree, if that can be a twig.
    #[inline]
    fn grow_small_subtree(&mut self, task: &Task, open: &mut OpenNode) -> bool {
        let small_subtrees = self
            .small_subtrees
            .as_mut()
            .filter(|small_subtrees| small_subtrees.has_room(open.span.len()));
        small_subtrees.is_some_and(|small_subtrees| {
            self.rows.load(task, &open.span, &mut open.loaded, Loaded::Weights);
            let node_rows = self.rows.node_rows(task, &open.span, open.loaded);
            small_subtrees.grow(task, node_rows, open.depth, open.seed, &mut self.tree)
        })
    }

    /// Makes the splits in order of gain, each as a tree of one node, then joins them in order.
    fn grow_best_first(&mut self, task: &Task, root: OpenNode, most_leaves: usize) -> Result<()> {
        let blank = self.tree.clone();
        let (mut queue, mut splits, mut leaves) =
            (BTreeMap::new(), HashMap::new(), BTreeMap::new());
        let mut children = vec![root];
        loop {
            for mut open in children.drain(..) {
                match if splits.len() + 1 < most_leaves {
                    self.choose(task, &mut open)?
                } else {
                    None
                } {
                    // Single precision, so that rounding does not order equal gains.
                    Some(split_info) => drop(queue.insert(
                        ((split_info.decrease.max(0.0) as f32).to_bits(), !open.span.start),
                        (open, split_info.kept()),
                    )),
                    None => drop(leaves.insert(open.span.start, open)),
                }
            }
            let Some((_, (open, split_info))) =
                (splits.len() + 1 < most_leaves).then(|| queue.pop_last()).flatten()
            else {
                break;
            };
            let key = (open.span.start, open.depth);
            children.extend(self.divide(task, open, &split_info));
            splits.insert(key, std::mem::replace(&mut self.tree, blank.clone()));
        }
        leaves.extend(queue.into_values().map(|(open, _)| (open.span.start, open)));
        let mut splits: Vec<_> = splits.into_iter().collect();
        splits.sort_by_key(|(key, _)| *key);
        let mut splits = splits.iter().peekable();
        for (start, open) in leaves {
            while let Some((_, one)) = splits.next_if(|(key, _)| key.0 == start) {
                one.splits().flatten().for_each(|split| self.tree.push_split(split));
                self.tree.training.recorded.extend(&one.training.recorded);
            }
            self.close(task, open);
        }
        Ok(())
    }

    #[inline]
    fn choose(&mut self, task: &Task, open: &mut OpenNode) -> Result<Option<SplitInfo>> {
        if !self.settings.may_split(open.depth, open.span.len()) {
            return Ok(None);
        }
        let (start, seed, range, least_weight) =
            (open.span.start, open.seed, open.range, self.least_weight);
        let node = |rows| SearchNode { rows, start, seed, range, least_weight };
        let mut split_info = None;
        if let (Some(histogram_splitter), Some(histograms)) =
            (&mut self.histogram_splitter, &open.histograms)
        {
            self.control.check()?;
            split_info = histogram_splitter
                .find(&SearchNode { rows: self.rows.ids(&open.span), ..node(&[]) }, histograms);
        }
        if split_info.is_none() {
            self.release(open.histograms.take());
            self.rows.load(task, &open.span, &mut open.loaded, Loaded::Everything);
            self.fill_stats(task, open);
            if !self.stats.is_pure {
                let node_rows = self.rows.node_rows(task, &open.span, open.loaded);
                let (node, stats) = (node(node_rows.rows), &self.stats);
                split_info = self.splitter.find(task, &node, node_rows, stats)?;
            }
        }
        Ok(split_info.filter(|split_info| split_info.decrease >= self.least_decrease))
    }

    /// Adds the split to the tree, and returns the children.
    #[inline]
    fn divide(&mut self, task: &Task, mut open: OpenNode, split_info: &SplitInfo) -> [OpenNode; 2] {
        let (settings, Range { start, end }) = (&self.settings.split, open.span.clone());
        if settings.criterion == Criterion::AbsoluteError {
            self.fill_stats(task, &mut open);
            self.tree.training.recorded.push(self.stats.impurity);
            self.tree
                .training
                .recorded
                .extend(self.stats.values.iter().map(|value| value * task.value_unit));
        }
        let (rows, ranks) = (self.rows.ids(&open.span), self.splitter.ranks(split_info));
        let (split, partition) =
            self.partitioner.apply(split_info, settings, rows, ranks, open.seed);
        let (loaded, n_left) = (self.rows.reorder(partition, start, open.loaded), partition.n_left);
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

    fn pass_on(&mut self, mut histograms: NodeHistograms, [left, right]: &mut [OpenNode; 2]) {
        let (smaller, larger) =
            if left.span.len() <= right.span.len() { (left, right) } else { (right, left) };
        let may_split = self.settings.may_split(larger.depth, larger.span.len());
        match &mut self.histogram_splitter {
            Some(histogram_splitter)
                if may_split && histogram_splitter.serves(larger.span.len()) =>
            {
                let is_served = histogram_splitter.serves(smaller.span.len());
                smaller.histograms = Some(
                    histogram_splitter
                        .builder
                        .build_smaller(&mut histograms, self.rows.ids(&smaller.span)),
                );
                larger.histograms = Some(histograms);
                self.release(smaller.histograms.take_if(|_| !is_served));
            }
            _ => self.release(Some(histograms)),
        }
    }

    #[inline]
    fn release(&mut self, histograms: Option<NodeHistograms>) {
        if let (Some(histograms), Some(histogram_splitter)) =
            (histograms, &mut self.histogram_splitter)
        {
            histogram_splitter.builder.recycle(histograms);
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

    /// The node's value, or its share of the last class, within its range.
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
