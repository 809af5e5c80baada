//! Grows a tree's splits, best first.

use super::binned::Layout;
use super::histogram::{Sums, TileHistograms};
use super::partition::Splits;
use super::splitting::{NodeInfo, SplitInfo};
use super::team::{Histograms, Team, TreeTask};
use crate::error::Result;
use crate::runtime::{Random, derive_seed};
use std::collections::BinaryHeap;

/// A leaf that may be split.
struct OpenNode {
    info: NodeInfo,
    depth: usize,
    /// The distinct features on the path to it.
    path: Vec<u32>,
    histograms: Histograms,
}

/// A tree without its leaves' values.
pub struct Shape {
    pub splits: Splits,
    /// Per node, its drawn rows.
    pub counts: Vec<u32>,
}

/// Keeps its buffers from tree to tree.
pub struct Grower {
    team: Team,
    spare: Vec<Histograms>,
    /// Per node, unless it is split or cannot be.
    open: Vec<Option<(OpenNode, SplitInfo)>>,
    /// The open nodes' priorities, and their numbers inverted, so that the earlier wins a tie.
    queue: BinaryHeap<(u64, usize)>,
}

impl Grower {
    pub fn new(layout: &Layout, n_rows: usize) -> Result<Self> {
        let team = Team::new(layout, n_rows)?;
        Ok(Self { team, spare: Vec::new(), open: Vec::new(), queue: BinaryHeap::new() })
    }

    /// Also writes the node that each row ends in.
    pub fn grow(&mut self, task: &TreeTask, nodes: &mut [u32]) -> Result<Shape> {
        self.open.clear();
        self.queue.clear();
        let n_drawn = self.team.start(task, nodes)?;
        self.open_root(task, n_drawn, nodes)?;
        let mut shape = Shape { splits: Vec::new(), counts: vec![n_drawn as u32] };
        while let Some((_, inverted)) = self.queue.pop() {
            let Some((parent, split)) = self.open[!inverted].take() else { continue };
            if shape.splits.len() + 1 >= task.settings.max_leaf_nodes {
                self.spare.push(parent.histograms);
                continue;
            }
            shape.splits.push((!inverted, split.split));
            shape
                .counts
                .extend([split.left, parent.info.sums - split.left].map(|sums| sums.count as u32));
            let is_last = shape.splits.len() + 1 == task.settings.max_leaf_nodes;
            self.split(task, !inverted, parent, &split, is_last, nodes)?;
        }
        self.team.write_nodes(task, &shape.splits, nodes)?;
        Ok(shape)
    }

    fn open_root(&mut self, task: &TreeTask, n_drawn: usize, spare: &mut [u32]) -> Result<()> {
        let layout = task.source.layout;
        if layout.tiles.is_empty() || !may_split(task, 0, n_drawn as i64) {
            return Ok(());
        }
        let mut histograms = self.new_histograms(layout)?;
        for (histograms, tile) in histograms.iter_mut().zip(&layout.tiles) {
            histograms.active.clear();
            histograms.active.extend(0..tile.features.len() as u16);
        }
        let build = self.team.plan(0, n_drawn, &histograms);
        self.team.partition(task, None, Some((build, &histograms)), spare)?;
        self.team.search(task, Some(build), [&mut histograms, &mut []], [None; 2])?;
        let last = layout.tiles[0].blocks(0).end - 1;
        let sums = histograms[0].blocks[last].sums(7, task.limits.count_bits);
        let info = node_info(task, 0, sums, [f64::MIN, f64::MAX], &[]);
        let [best, _] =
            self.team.search(task, None, [&mut histograms, &mut []], [Some(&info), None])?;
        self.add(task, OpenNode { info, depth: 0, path: Vec::new(), histograms }, best);
        Ok(())
    }

    /// Adds the two children. The larger takes over its parent's histograms, less the smaller's.
    fn split(
        &mut self,
        task: &TreeTask,
        number: usize,
        parent: OpenNode,
        split: &SplitInfo,
        is_last: bool,
        spare: &mut [u32],
    ) -> Result<()> {
        let OpenNode { info, depth, mut path, histograms: mut larger } = parent;
        let step = Some((number, &split.split, info.sums.count as usize));
        let sums = [split.left, info.sums - split.left];
        let may_split = sums.map(|sums| !is_last && may_split(task, depth + 1, sums.count));
        if may_split == [false; 2] {
            self.spare.push(larger);
            self.open.extend([None, None]);
            return self.team.partition(task, step, None, spare);
        }
        let feature = task.source.layout.features[split.split.feature].feature;
        if !path.contains(&feature) {
            path.push(feature);
        }
        let mut bounds = [info.bounds; 2];
        let sign = task.settings.sign(feature);
        if sign != 0 {
            let middle = split.values[0].midpoint(split.values[1]);
            bounds[0][usize::from(sign > 0)] = middle;
            bounds[1][usize::from(sign < 0)] = middle;
        }
        let first = self.open.len();
        let infos =
            [0, 1].map(|side| node_info(task, first + side, sums[side], bounds[side], &path));
        let small_side = usize::from(sums[1].count < sums[0].count);
        let mut smaller = self.new_histograms(task.source.layout)?;
        smaller
            .iter_mut()
            .zip(&larger)
            .for_each(|(child, parent)| child.active.clone_from(&parent.active));
        let build = self.team.plan(first + small_side, sums[small_side].count as usize, &smaller);
        self.team.partition(task, step, Some((build, &smaller)), spare)?;
        let searched =
            [small_side, 1 - small_side].map(|side| may_split[side].then_some(&infos[side]));
        let [small_best, large_best] =
            self.team.search(task, Some(build), [&mut smaller, &mut larger], searched)?;
        let mut children = [(smaller, small_best), (larger, large_best)];
        children.swap(0, small_side);
        for ((histograms, best), info) in children.into_iter().zip(infos) {
            self.add(
                task,
                OpenNode { info, depth: depth + 1, path: path.clone(), histograms },
                best,
            );
        }
        Ok(())
    }

    fn add(&mut self, task: &TreeTask, node: OpenNode, best: Option<SplitInfo>) {
        let Some(best) = best else {
            self.spare.push(node.histograms);
            return self.open.push(None);
        };
        // Without a limit on the leaves any order will do, and depth first holds the fewest histograms.
        let is_limited = task.settings.max_leaf_nodes < task.source.pairs.len();
        let priority = if is_limited { best.gain.to_bits() } else { node.depth as u64 };
        self.queue.push((priority, !self.open.len()));
        self.open.push(Some((node, best)));
    }

    fn new_histograms(&mut self, layout: &Layout) -> Result<Histograms> {
        self.spare.pop().map_or_else(|| TileHistograms::for_each_tile(layout), Ok)
    }
}

fn may_split(task: &TreeTask, depth: usize, n_rows: i64) -> bool {
    depth < task.settings.max_depth && n_rows / 2 >= task.limits.least_rows
}

fn node_info(
    task: &TreeTask,
    number: usize,
    sums: Sums,
    bounds: [f64; 2],
    path: &[u32],
) -> NodeInfo {
    let (features, settings) = (&task.source.layout.features, task.settings);
    let mut info =
        NodeInfo { sums, bounds, allowed: settings.interactions.allowed_after(path), drawn: None };
    if settings.max_features < 1.0 {
        let mut candidates: Vec<usize> =
            (0..features.len()).filter(|&at| info.allows(features[at].feature)).collect();
        let count = (settings.max_features * candidates.len() as f64).ceil() as usize;
        Random::new(derive_seed(task.seed, number)).choose(&mut candidates, count);
        let drawn = info.drawn.insert(vec![false; features.len()]);
        candidates[..count].iter().for_each(|&at| drawn[at] = true);
    }
    info
}
