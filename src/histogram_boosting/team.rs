//! Divides the steps of a split among the threads: by shard of the rows, or by group of tiles.

use super::HistogramSettings;
use super::binned::{Layout, even_part};
use super::categories::SortedCategories;
use super::histogram::{HistogramBuilder, Source, TileHistograms};
use super::partition::{BinSplit, RowPartition, Splits};
use super::splitting::{Limits, NodeInfo, NodeSearch, SplitInfo};
use crate::error::Result;
use crate::runtime::parallel;
use std::ops::Range;

/// Work is counted in additions to a bin. A second thread pays from this much on.
const THREADED_WORK: usize = 16_000;
/// Partitioning a row; and flushing and searching one feature.
const ROW_WORK: usize = 3;
const BLOCK_WORK: usize = 30;
/// Shards build their own histograms where that is this many times the work of searching them.
const SHARDED_RATIO: usize = 4;

pub type Histograms = Vec<TileHistograms>;

/// One tree's inputs.
#[derive(Clone, Copy)]
pub struct TreeTask<'a> {
    pub source: Source<'a>,
    pub settings: &'a HistogramSettings,
    pub limits: Limits,
    /// Per row, whether it takes part; empty if all do.
    pub is_drawn: &'a [bool],
    pub seed: u64,
}

/// How one node's histograms are built.
#[derive(Clone, Copy)]
pub struct Build {
    node: usize,
    work: usize,
    is_sharded: bool,
}

struct Shard {
    rows: Range<usize>,
    drawn: RowPartition,
    undrawn: RowPartition,
    builder: HistogramBuilder,
    /// Its part of a node's histograms.
    histograms: Histograms,
}

#[derive(Default)]
struct Searcher {
    builder: HistogramBuilder,
    categories: SortedCategories,
}

pub struct Team {
    shards: Vec<Shard>,
    searchers: Vec<Searcher>,
    entries_per_row: f64,
    blocks_per_feature: f64,
}

impl Team {
    /// It has a shard for each of the layout's groups of tiles.
    pub fn new(layout: &Layout, n_rows: usize) -> Result<Self> {
        let size = layout.groups.len();
        let shard = |at| {
            Ok(Shard {
                rows: even_part(0..n_rows, at, size),
                drawn: RowPartition::default(),
                undrawn: RowPartition::default(),
                builder: HistogramBuilder::default(),
                histograms: if size > 1 {
                    TileHistograms::for_each_tile(layout)?
                } else {
                    Vec::new()
                },
            })
        };
        let n_blocks = layout.tiles.iter().map(|tile| tile.n_blocks()).sum::<usize>();
        Ok(Self {
            shards: (0..size).map(shard).collect::<Result<_>>()?,
            searchers: (0..size).map(|_| Searcher::default()).collect(),
            entries_per_row: layout.entries_per_row(),
            blocks_per_feature: n_blocks as f64 / layout.features.len().max(1) as f64,
        })
    }

    /// Puts the rows in the root, and counts the drawn ones.
    pub fn start(&mut self, task: &TreeTask, spare: &mut [u32]) -> Result<usize> {
        let is_drawn = task.is_drawn;
        self.for_shards(spare.len(), spare, |shard, _| {
            if is_drawn.is_empty() {
                shard.drawn.start(shard.rows.clone(), |_| true);
            } else {
                shard.drawn.start(shard.rows.clone(), |row| is_drawn[row]);
                shard.undrawn.start(shard.rows.clone(), |row| !is_drawn[row]);
            }
            Ok(())
        })?;
        Ok(self.shards.iter().map(|shard| shard.drawn.rows(0).len()).sum())
    }

    /// Building by tiles needs no reduction, but every thread then reads all the node's rows.
    pub fn plan(&self, node: usize, n_rows: usize, active: &[TileHistograms]) -> Build {
        let work = (n_rows as f64 * self.entries_per_row) as usize;
        let is_sharded = self.shards.len() > 1
            && work
                >= THREADED_WORK.max(SHARDED_RATIO * self.shards.len() * self.search_work(active));
        Build { node, work, is_sharded }
    }

    fn search_work(&self, histograms: &[TileHistograms]) -> usize {
        let n_active = histograms.iter().map(|tile| tile.active.len()).sum::<usize>();
        BLOCK_WORK * (n_active as f64 * (self.blocks_per_feature + 1.0)) as usize
    }

    /// Applies a `step` (a node, its split and its rows). If the `build` is sharded, each shard then
    /// builds its part of the active histograms. `spare` has an entry for each row.
    pub fn partition(
        &mut self,
        task: &TreeTask,
        step: Option<(usize, &BinSplit, usize)>,
        build: Option<(Build, &[TileHistograms])>,
        spare: &mut [u32],
    ) -> Result<()> {
        let Source { matrix, layout, .. } = task.source;
        let build = build.filter(|(build, _)| build.is_sharded);
        let work = step.map_or(0, |step| ROW_WORK * step.2) + build.map_or(0, |build| build.0.work);
        self.for_shards(work, spare, |shard, spare| {
            step.inspect(|(node, split, _)| shard.drawn.split(matrix, layout, *node, split, spare));
            let Some((build, wanted)) = build else { return Ok(()) };
            for (part, whole) in shard.histograms.iter_mut().zip(wanted) {
                part.active.clone_from(&whole.active);
            }
            let rows = shard.drawn.rows(build.node);
            shard.builder.build(&task.source, [rows], 0..wanted.len(), &mut shard.histograms)
        })
    }

    /// Completes the `build` in the first histograms, subtracts them from the second unless those
    /// are empty, and searches each for the node that goes with it.
    pub fn search(
        &mut self,
        task: &TreeTask,
        build: Option<Build>,
        [mut built, mut sibling]: [&mut [TileHistograms]; 2],
        nodes: [Option<&NodeInfo>; 2],
    ) -> Result<[Option<SplitInfo>; 2]> {
        let (layout, size) = (task.source.layout, self.searchers.len());
        let work = self.search_work(built) + build.map_or(0, |build| build.work);
        parallel::keep_awake(size);
        let groups = self.searchers.iter_mut().zip(&layout.groups).map(|(searcher, tiles)| {
            let parts = [&mut built, &mut sibling]
                .map(|rest| rest.split_off_mut(..tiles.len()).unwrap_or_default());
            (searcher, tiles.clone(), parts)
        });
        let found = parallel::map_evenly(
            size > 1 && work >= THREADED_WORK,
            groups,
            |(searcher, tiles, parts)| {
                if let Some(build) = build {
                    searcher.complete(task, &self.shards, build, tiles.clone(), parts[0])?;
                }
                Ok(searcher.search(task, tiles, parts, nodes))
            },
        );
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;
        let feature = |split: &SplitInfo| layout.features[split.split.feature].feature;
        Ok([0, 1].map(|side| {
            let splits = found.iter().filter_map(|best| best[side]);
            splits.max_by(|a, b| a.score.total_cmp(&b.score).then(feature(b).cmp(&feature(a))))
        }))
    }

    /// Writes the node that each row ends in.
    pub fn write_nodes(
        &mut self,
        task: &TreeTask,
        splits: &Splits,
        nodes: &mut [u32],
    ) -> Result<()> {
        self.for_shards(ROW_WORK * nodes.len(), nodes, |shard, nodes| {
            if !task.is_drawn.is_empty() {
                shard.undrawn.replay(task.source.matrix, task.source.layout, splits, nodes);
                shard.undrawn.write_nodes(nodes);
            }
            shard.drawn.write_nodes(nodes);
            Ok(())
        })
    }

    /// Runs `job` on each shard and its part of `per_row`.
    fn for_shards(
        &mut self,
        work: usize,
        mut per_row: &mut [u32],
        job: impl Fn(&mut Shard, &mut [u32]) -> Result<()> + Sync,
    ) -> Result<()> {
        let is_threaded = self.shards.len() > 1 && work >= THREADED_WORK;
        let shards = self
            .shards
            .iter_mut()
            .map(|shard| (per_row.split_off_mut(..shard.rows.len()).unwrap_or_default(), shard));
        parallel::map_evenly(is_threaded, shards, |(per_row, shard)| job(shard, per_row))
            .into_iter()
            .collect()
    }
}

impl Searcher {
    /// Reduces the shards' histograms of some tiles, or builds them if the shards have not.
    fn complete(
        &mut self,
        task: &TreeTask,
        shards: &[Shard],
        build: Build,
        tiles: Range<usize>,
        out: &mut [TileHistograms],
    ) -> Result<()> {
        if !build.is_sharded {
            let lists = shards.iter().map(|shard| shard.drawn.rows(build.node));
            return self.builder.build(&task.source, lists, tiles, out);
        }
        vectorized!(|simd| {
            for (number, out) in tiles.zip(out) {
                let tile = &task.source.layout.tiles[number];
                out.combine(
                    simd,
                    tile,
                    &shards[0].histograms[number],
                    always_inline!(|_, first| first),
                );
                for shard in &shards[1..] {
                    out.combine(
                        simd,
                        tile,
                        &shard.histograms[number],
                        always_inline!(|sum, part| sum + part),
                    );
                }
            }
        });
        Ok(())
    }

    fn search(
        &mut self,
        task: &TreeTask,
        tiles: Range<usize>,
        mut parts: [&mut [TileHistograms]; 2],
        nodes: [Option<&NodeInfo>; 2],
    ) -> [Option<SplitInfo>; 2] {
        let layout = task.source.layout;
        let mut searches =
            nodes.map(|node| Some(NodeSearch::new(layout, task.settings, task.limits, node?)));
        for (at, tile) in layout.tiles[tiles].iter().enumerate() {
            let [built, sibling] = &mut parts;
            if let Some(sibling) = sibling.get_mut(at) {
                vectorized!(|simd| sibling.combine(
                    simd,
                    tile,
                    &built[at],
                    always_inline!(|parent, child| parent - child)
                ));
            }
            for (search, part) in searches.iter_mut().zip(&mut parts) {
                if let Some(search) = search {
                    search.search(tile, &mut part[at], &mut self.categories);
                }
            }
        }
        searches.map(|search| search?.best)
    }
}
