//! Grows a tree, in a loop. The rows of a node are a range of one list, partitioned in place.

use super::rows::{Loaded, Rows};
use super::twig::TwigGrower;
use super::{Table, Tree, TreeSettings, prune};
use crate::criterion::{Criterion, Summary, Task};
use crate::data::Dataset;
use crate::error::Result;
use crate::runtime::{Control, derive_seed, memory};
use crate::split::{Binned, Choice, Counts, Cutter, Node, Splitter};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// A node that is neither split nor a leaf yet.
struct Bud {
    span: Range<usize>,
    depth: usize,
    seed: u64,
    range: [f64; 2],
    counts: Option<Counts>,
    loaded: Loaded,
}

/// Keeps its buffers from tree to tree.
pub struct Grower<'a> {
    settings: &'a TreeSettings,
    control: &'a Control,
    splitter: Splitter<'a>,
    cutter: Cutter<'a>,
    binned: Option<Binned<'a>>,
    twigs: Option<TwigGrower<'a>>,
    rows: Rows,
    summary: Summary,
    /// The rows that `summary` describes.
    summarised: Range<usize>,
    least_weight: f64,
    least_decrease: f64,
    tree: Tree,
}

impl<'a> Grower<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a TreeSettings, control: &'a Control) -> Self {
        Self {
            twigs: TwigGrower::new(dataset, settings),
            ..Self::plain(dataset, settings, control)
        }
    }

    fn plain(dataset: &'a Dataset, settings: &'a TreeSettings, control: &'a Control) -> Self {
        let (splitter, cutter) =
            (Splitter::new(dataset, &settings.split, control), Cutter::new(dataset));
        let (rows, summary, summarised, least_weight, least_decrease, tree) = Default::default();
        Self {
            settings,
            control,
            splitter,
            cutter,
            binned: None,
            twigs: None,
            rows,
            summary,
            summarised,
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
        let binned = Binned::new(dataset, &settings.split, width, control)?;
        // Twigs leave their rows unordered, which `find_leaves` cannot use.
        Ok(Self { binned, ..Self::plain(dataset, settings, control) })
    }

    /// The task must have passed `TreeSettings::check`, and have a positive weight.
    pub fn grow(&mut self, task: &Task, features: Option<&[u32]>, seed: u64) -> Result<Tree> {
        self.start(task)?;
        self.splitter.start_tree(features);
        self.twigs.iter_mut().for_each(|twigs| twigs.start_tree(features));
        let mut root = Bud {
            span: 0..self.rows.start(task),
            depth: 0,
            seed,
            range: [f64::MIN, f64::MAX],
            counts: None,
            loaded: Loaded::Nothing,
        };
        self.summarise(task, &mut root);
        let (settings, weight) = (self.settings, self.summary.weight);
        let per_unit = 1.0 / settings.split.criterion.unscaled(1.0, task.value_unit);
        self.least_weight = settings.min_weight_fraction_leaf * weight;
        self.least_decrease = match settings.min_impurity_decrease {
            0.0 => f64::NEG_INFINITY,
            least => least * per_unit * weight * (1.0 - 1e-12),
        };
        if let Some(binned) = self.binned.as_mut().filter(|_| !self.summary.is_pure) {
            let members = self.rows.members(task, &root.span, root.loaded);
            root.counts = Some(binned.counter.count_root(
                &settings.split,
                task,
                &self.summary,
                members,
                self.rows.is_plain,
            ));
        }
        match settings.max_leaf_nodes {
            None => self.grow_depth_first(task, root)?,
            Some(most) => self.grow_best_first(task, root, most)?,
        }
        memory::ensure_room(64 * self.tree.nodes.len())?;
        Ok(if settings.ccp_alpha > 0.0 {
            prune::pruned(&self.tree, settings.ccp_alpha * per_unit)
        } else {
            self.tree.clone()
        })
    }

    /// Writes each row's leaf in `tree`, the last one grown.
    pub fn find_leaves(&mut self, tree: &Tree, task: &Task, leaves: &mut [u32]) {
        self.rows.find_leaves(tree, task, &mut self.cutter, leaves);
    }

    fn start(&mut self, task: &Task) -> Result<()> {
        memory::ensure_room(128 * task.weights.len() * task.widths.len())?;
        self.summarised = 0..0;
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
            criterion,
            n_outputs: task.widths.len(),
            weight_unit: task.weight_unit,
            value_unit: task.value_unit,
            ..Tree::default()
        };
        Ok(())
    }

    fn grow_depth_first(&mut self, task: &Task, root: Bud) -> Result<()> {
        let mut awaiting = vec![root];
        while let Some(mut bud) = awaiting.pop() {
            if self.grow_twig(task, &mut bud) {
                continue;
            }
            match self.choose(task, &mut bud)? {
                Some(choice) => {
                    let [left, right] = self.divide(task, bud, &choice);
                    awaiting.extend([right, left]);
                }
                None => self.close(task, bud),
            }
        }
        Ok(())
    }

    /// Grows the bud's whole subtree, if that can be a twig.
    #[inline]
    fn grow_twig(&mut self, task: &Task, bud: &mut Bud) -> bool {
        let twigs = self.twigs.as_mut().filter(|twigs| twigs.has_room(bud.span.len()));
        twigs.is_some_and(|twigs| {
            self.rows.load(task, &bud.span, &mut bud.loaded, Loaded::Weights);
            let members = self.rows.members(task, &bud.span, bud.loaded);
            twigs.grow(task, members, bud.depth, bud.seed, &mut self.tree)
        })
    }

    /// Makes the splits in order of gain, each as a tree of one node, then joins them in order.
    fn grow_best_first(&mut self, task: &Task, root: Bud, most_leaves: usize) -> Result<()> {
        let blank = self.tree.clone();
        let (mut queue, mut splits, mut leaves) =
            (BTreeMap::new(), HashMap::new(), BTreeMap::new());
        let mut buds = vec![root];
        loop {
            for mut bud in buds.drain(..) {
                match if splits.len() + 1 < most_leaves {
                    self.choose(task, &mut bud)?
                } else {
                    None
                } {
                    // Single precision, so that rounding does not order equal gains.
                    Some(choice) => drop(queue.insert(
                        ((choice.decrease.max(0.0) as f32).to_bits(), !bud.span.start),
                        (bud, choice.kept()),
                    )),
                    None => drop(leaves.insert(bud.span.start, bud)),
                }
            }
            let Some((_, (bud, choice))) =
                (splits.len() + 1 < most_leaves).then(|| queue.pop_last()).flatten()
            else {
                break;
            };
            let key = (bud.span.start, bud.depth);
            buds.extend(self.divide(task, bud, &choice));
            splits.insert(key, std::mem::replace(&mut self.tree, blank.clone()));
        }
        leaves.extend(queue.into_values().map(|(bud, _)| (bud.span.start, bud)));
        let mut splits: Vec<_> = splits.into_iter().collect();
        splits.sort_by_key(|(key, _)| *key);
        let mut splits = splits.iter().peekable();
        for (start, bud) in leaves {
            while let Some((_, one)) = splits.next_if(|(key, _)| key.0 == start) {
                one.splits().flatten().for_each(|split| self.tree.push_split(split));
                self.tree.recorded.extend(&one.recorded);
            }
            self.close(task, bud);
        }
        Ok(())
    }

    #[inline]
    fn choose(&mut self, task: &Task, bud: &mut Bud) -> Result<Option<Choice>> {
        if !self.settings.may_split(bud.depth, bud.span.len()) {
            return Ok(None);
        }
        let (start, seed, range, least_weight) =
            (bud.span.start, bud.seed, bud.range, self.least_weight);
        let node = |rows| Node { rows, start, seed, range, least_weight };
        let mut choice = None;
        if let (Some(binned), Some(counts)) = (&mut self.binned, &bud.counts) {
            self.control.check()?;
            choice = binned.find(&Node { rows: self.rows.ids(&bud.span), ..node(&[]) }, counts);
        }
        if choice.is_none() {
            self.release(bud.counts.take());
            self.rows.load(task, &bud.span, &mut bud.loaded, Loaded::Everything);
            self.summarise(task, bud);
            if !self.summary.is_pure {
                let members = self.rows.members(task, &bud.span, bud.loaded);
                let (node, summary) = (node(members.rows), &self.summary);
                choice = self.splitter.find(task, &node, members, summary)?;
            }
        }
        Ok(choice.filter(|choice| choice.decrease >= self.least_decrease))
    }

    /// Adds the split to the tree, and returns the children.
    #[inline]
    fn divide(&mut self, task: &Task, mut bud: Bud, choice: &Choice) -> [Bud; 2] {
        let (settings, Range { start, end }) = (&self.settings.split, bud.span.clone());
        if settings.criterion == Criterion::AbsoluteError {
            self.summarise(task, &mut bud);
            self.tree.recorded.push(self.summary.impurity);
            self.tree
                .recorded
                .extend(self.summary.values.iter().map(|value| value * task.value_unit));
        }
        let (rows, ranks) = (self.rows.ids(&bud.span), self.splitter.ranks(choice));
        let (split, partition) = self.cutter.apply(choice, settings, rows, ranks, bud.seed);
        let (loaded, n_left) = (self.rows.reorder(partition, start, bud.loaded), partition.n_left);
        let sign = settings.monotonic.get(split.feature as usize).copied().unwrap_or(0);
        self.tree.push_split(split);
        let child = |side, span| Bud {
            span,
            depth: bud.depth + 1,
            seed: derive_seed(bud.seed, side),
            range: bud.range,
            counts: None,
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
        if let Some(counts) = bud.counts {
            self.pass_on(counts, &mut children);
        }
        children
    }

    fn pass_on(&mut self, mut counts: Counts, [left, right]: &mut [Bud; 2]) {
        let (smaller, larger) =
            if left.span.len() <= right.span.len() { (left, right) } else { (right, left) };
        let may_split = self.settings.may_split(larger.depth, larger.span.len());
        match &mut self.binned {
            Some(binned) if may_split && binned.serves(larger.span.len()) => {
                let is_served = binned.serves(smaller.span.len());
                smaller.counts =
                    Some(binned.counter.count_smaller(&mut counts, self.rows.ids(&smaller.span)));
                larger.counts = Some(counts);
                self.release(smaller.counts.take_if(|_| !is_served));
            }
            _ => self.release(Some(counts)),
        }
    }

    #[inline]
    fn release(&mut self, counts: Option<Counts>) {
        if let (Some(counts), Some(binned)) = (counts, &mut self.binned) {
            binned.counter.recycle(counts);
        }
    }

    #[inline]
    fn close(&mut self, task: &Task, mut bud: Bud) {
        self.release(bud.counts.take());
        self.summarise(task, &mut bud);
        let clipped = self
            .tree
            .adjusted
            .is_some()
            .then(|| self.constrained_value(task, &mut bud) * task.value_unit);
        self.tree.push_summarised(bud.span.len(), &self.summary);
        if let (Some(adjusted), Some(value)) = (&mut self.tree.adjusted, clipped) {
            adjusted.push([(0, 1.0 - value), (adjusted.width - 1, value)]);
        }
    }

    /// The node's value, or its share of the last class, within its range.
    fn constrained_value(&mut self, task: &Task, bud: &mut Bud) -> f64 {
        self.summarise(task, bud);
        let last = self.summary.columns.iter().position(|&column| column + 1 == task.widths[0]);
        last.map_or(0.0, |plane| self.summary.values[plane]).max(bud.range[0]).min(bud.range[1])
    }

    #[inline]
    fn summarise(&mut self, task: &Task, Bud { span, loaded, .. }: &mut Bud) {
        if self.summarised != *span {
            self.rows.load(task, span, loaded, Loaded::Weights);
            let members = self.rows.members(task, span, *loaded);
            self.summary.fill(self.settings.split.criterion, task, members);
            self.summarised = span.clone();
        }
    }
}
