//! Searches a node from its own rows: draws its features, and reads them from dense or sparse ranks.

use super::best_splits::{Candidate, FeatureSide, place_of};
use super::draw::FeatureSampler;
use super::feature_search::FeatureSearch;
use super::sparse_reader::SparseNodeReader;
use super::subset::Subset;
use super::{Batch, SearchNode, SplitInfo, SplitSettings};
use crate::criterion::Criterion;
use crate::data::{Dataset, DenseRanks, MISSING, ReadAhead, SparseRanks, Storage};
use crate::error::Result;
use crate::runtime::Control;
use crate::stats::{NodeRows, NodeStats, QuantizedStats, Task};

pub struct Splitter<'a> {
    quantized: QuantizedStats,
    reader: FeatureReader<'a>,
}

struct FeatureReader<'a> {
    features: FeatureSampler,
    /// Per feature, a range of the tree's rows in which it is known to be constant.
    constant_in: Vec<[u32; 2]>,
    ahead: ReadAhead,
    sparse_reader: SparseNodeReader,
    subset: Subset,
    feature_search: FeatureSearch<'a>,
    control: &'a Control,
}

impl<'a> Splitter<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a SplitSettings, control: &'a Control) -> Self {
        let (features, quantized, constant_in, ahead, sparse_reader, subset) = Default::default();
        let feature_search = FeatureSearch::new(dataset, settings);
        Self {
            quantized,
            reader: FeatureReader {
                features,
                constant_in,
                ahead,
                sparse_reader,
                subset,
                feature_search,
                control,
            },
        }
    }

    /// Starts a tree that may use these features, or all.
    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        let FeatureReader { features: own, constant_in, feature_search, .. } = &mut self.reader;
        own.start(features, feature_search.dataset.n_features());
        constant_in.clear();
        constant_in.resize(feature_search.dataset.n_features(), [0; 2]);
    }

    pub fn find(
        &mut self,
        task: &Task,
        node: &SearchNode,
        node_rows: NodeRows,
        stats: &NodeStats,
    ) -> Result<Option<SplitInfo>> {
        let Self { quantized, reader } = self;
        let FeatureSearch { dataset, settings, .. } = reader.feature_search;
        if let (Storage::Dense(dense), &[first, second]) = (&dataset.storage, node.rows)
            && let Some(split_info) =
                reader.separate(dense, node, [first, second], node_rows, stats)
        {
            return Ok(Some(split_info));
        }
        quantized.fill(settings.criterion, task, stats, node_rows, settings.min_samples_leaf > 1);
        let gain_unit = reader.feature_search.start(node, node_rows, stats, quantized);
        let batch = Batch { cells: quantized.cells(), ends: &stats.ends, base: &[] };
        let entries = stats.entries(node.rows);
        match &dataset.storage {
            Storage::Dense(dense) => reader.read_dense(dense, node, entries, batch),
            Storage::Sparse(sparse) => reader.read_sparse(sparse, node, entries, batch, quantized),
        }
        reader.control.check()?;
        Ok(reader.feature_search.split_info(batch, entries, node.seed, gain_unit))
    }

    /// The chosen feature's ranks in the node that was searched last, if they are still here.
    #[inline]
    pub fn ranks(&self, split_info: &SplitInfo) -> Option<&[u32]> {
        split_info.ranks_at.map(|start| self.reader.feature_search.scan.ranks_from(start))
    }
}

impl FeatureReader<'_> {
    #[inline]
    fn read_dense(&mut self, dense: &DenseRanks, node: &SearchNode, entries: &[u32], batch: Batch) {
        let Self { features, constant_in, ahead, feature_search, control, .. } = self;
        let span = [node.start as u32, (node.start + node.rows.len()) as u32];
        let (wanted, holds) = (feature_search.settings.max_features, |known: [u32; 2]| {
            known[0] <= span[0] && span[1] <= known[1]
        });
        if ahead.start(dense, entries.len(), wanted.min(features.all.len())) {
            features.draw(wanted, node.seed, |feature| {
                ahead.planned.extend((!holds(constant_in[feature as usize])).then_some(feature));
                true
            });
        }
        match entries.len().div_ceil(8) {
            1 => feature_search.read_few::<1>(features, dense, entries, batch, node.seed),
            2 => feature_search.read_few::<2>(features, dense, entries, batch, node.seed),
            _ => features.draw(wanted, node.seed, |feature| {
                let known = &mut constant_in[feature as usize];
                if holds(*known) || control.check().is_err() {
                    return false;
                }
                ahead.gather(
                    dense,
                    feature,
                    entries,
                    feature_search.scan.next_ranks(entries.len()),
                );
                let extent = feature_search.scan.extent(batch.len());
                let varies = feature_search.add(feature, batch, extent, node.seed);
                if !varies {
                    *known = span;
                }
                varies
            }),
        }
        feature_search.finish(batch);
    }

    /// Each feature gets a batch of its own: its stored entries, and one per plane for the zeros.
    fn read_sparse(
        &mut self,
        sparse: &SparseRanks,
        node: &SearchNode,
        entries: &[u32],
        batch: Batch,
        quantized: &QuantizedStats,
    ) {
        let Self { features, sparse_reader, subset, feature_search, control, .. } = self;
        let (settings, n_rows) = (feature_search.settings, node.rows.len());
        let share = settings.max_features.min(features.all.len()) as f64 / sparse.shape().1 as f64;
        sparse_reader.enter(sparse, entries, n_rows, share);
        let takes_all = sparse_reader.is_listed && share == 1.0 && !features.is_subset;
        let listed = takes_all.then(|| sparse_reader.present.clone());
        let mut visit = |feature: u32| {
            let (positions, ranks) = sparse_reader.read(sparse, feature as usize, entries, n_rows);
            if positions.is_empty() || control.check().is_err() {
                return false;
            }
            let zero = sparse.zero_rank(feature as usize);
            let batch = if settings.criterion == Criterion::AbsoluteError {
                let all = feature_search.scan.next_ranks(entries.len());
                all.fill(zero);
                positions.iter().zip(ranks).for_each(|(&at, &rank)| all[at as usize] = rank);
                batch
            } else {
                let zeros =
                    (positions.len() < entries.len()).then_some((zero, &quantized.totals[..]));
                let len = positions.len() + zeros.map_or(0, |_| batch.ends.len());
                let out = feature_search.scan.next_ranks(len);
                subset.take_unordered(
                    batch,
                    quantized.quantization.lanes,
                    positions,
                    ranks,
                    zeros,
                    out,
                );
                subset.batch(&[])
            };
            let extent = feature_search.scan.extent(batch.len());
            let varies = feature_search.add(feature, batch, extent, node.seed);
            feature_search.finish(batch);
            varies
        };
        match listed {
            Some(present) => present.into_iter().for_each(|feature| _ = visit(feature)),
            None => features.draw(settings.max_features, node.seed, visit),
        }
    }

    /// Any split of two rows is perfect, so the first feature that tells them apart wins. `None`
    /// leaves the node to the general search.
    #[inline]
    fn separate(
        &mut self,
        dense: &DenseRanks,
        node: &SearchNode,
        rows: [u32; 2],
        node_rows: NodeRows,
        stats: &NodeStats,
    ) -> Option<SplitInfo> {
        let FeatureSearch { dataset, settings, .. } = self.feature_search;
        let is_limited = node.least_weight > 0.0 || !settings.monotonic.is_empty();
        if is_limited || settings.random || settings.criterion == Criterion::Poisson {
            return None;
        }
        let (mut first, mut ranks) = (u64::MAX, [0; 2]);
        self.features.draw(settings.max_features, node.seed, |feature| {
            dense.gather(feature as usize, &rows, &mut ranks);
            let place = u64::from(place_of(node.seed, feature)) << 32 | u64::from(feature);
            first =
                first.min(std::hint::select_unpredictable(ranks[0] != ranks[1], place, u64::MAX));
            ranks[0] != ranks[1]
        });
        let feature = first as u32;
        if *dataset.is_categorical.get(feature as usize)? {
            return None;
        }
        dense.gather(feature as usize, &rows, &mut ranks);
        let left = usize::from(ranks[0] == MISSING || (ranks[1] != MISSING && ranks[1] < ranks[0]));
        let candidate = Candidate {
            side: FeatureSide { feature, missing_left: false },
            cut: ranks[left],
            gain: 0.0,
            left_is_heavier: node_rows.weights[left] > node_rows.weights[1 - left],
        };
        let decrease = stats.impurity * stats.weight;
        Some(SplitInfo { candidate, left_categories: Vec::new(), decrease, ranks_at: None })
    }
}
