//! Searches a node from its own rows: draws its features, and reads them from dense or sparse ranks.

use super::best_splits::{Candidate, FeatureSide};
use super::draw::FeatureSampler;
use super::evaluator::{MonotonicConstraint, SplitEvaluator};
use super::feature_search::FeatureSearch;
use super::masks::BEYOND;
use super::scan::{Scan, ScanBuffers};
use super::sparse_reader::SparseNodeReader;
use super::subset::Subset;
use super::two_rows::{Separation, separate};
use super::{Batch, SearchNode, SplitInfo, SplitSettings};
use crate::data::{Dataset, DenseRanks, ReadAhead, SparseRanks, Storage};
use crate::error::Result;
use crate::runtime::Control;
use crate::stats::{LeafLimits, NodeRows, NodeStats, QuantizedStats, TIE_TOLERANCE, Task};

pub struct Splitter<'a> {
    quantized: QuantizedStats,
    evaluator: SplitEvaluator<'a>,
    buffers: ScanBuffers,
    reader: FeatureReader<'a>,
}

struct FeatureReader<'a> {
    dataset: &'a Dataset,
    settings: &'a SplitSettings,
    control: &'a Control,
    features: FeatureSampler,
    /// Per feature, a range of the tree's rows in which it is known to be constant.
    constant_in: Vec<[u32; 2]>,
    ahead: ReadAhead,
    sparse: SparseNodeReader,
    subset: Subset,
    search: FeatureSearch,
}

impl<'a> Splitter<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a SplitSettings, control: &'a Control) -> Self {
        Self {
            quantized: QuantizedStats::default(),
            evaluator: SplitEvaluator::new(settings.tuning),
            buffers: ScanBuffers::default(),
            reader: FeatureReader {
                dataset,
                settings,
                control,
                features: FeatureSampler::default(),
                constant_in: Vec::new(),
                ahead: ReadAhead::default(),
                sparse: SparseNodeReader::default(),
                subset: Subset::default(),
                search: FeatureSearch::default(),
            },
        }
    }

    /// Starts a tree that may use these features, or all.
    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        let n_features = self.reader.dataset.n_features();
        self.reader.features.start(features, n_features);
        self.reader.constant_in.clear();
        self.reader.constant_in.resize(n_features, [0; 2]);
    }

    /// `None` leaves the node to `find`.
    #[inline]
    pub fn find_for_two_rows(
        &mut self,
        node: &SearchNode,
        weights: &[f64],
        stats: &NodeStats,
    ) -> Option<SplitInfo> {
        let FeatureReader { dataset, settings, features, .. } = &mut self.reader;
        let Storage::Dense(dense) = &dataset.storage else { return None };
        let rows = node.rows.try_into().ok()?;
        let Separation { feature, left, ranks } =
            separate(features, settings.max_features, dense, rows, node.seed)?;
        let side = FeatureSide { feature, missing_left: false };
        let left_is_heavier = weights[left] > weights[1 - left];
        let candidate = Candidate { side, cut: ranks[0], gain: 0.0, left_is_heavier };
        let decrease = stats.impurity * stats.weight;
        (!dataset.is_categorical[feature as usize]).then(|| SplitInfo::new(candidate, decrease))
    }

    /// Scans the node, or if `is_sorted`, searches its rows in order.
    pub fn find(
        &mut self,
        task: &Task,
        node: &SearchNode,
        node_rows: NodeRows,
        stats: &NodeStats,
        is_sorted: bool,
    ) -> Result<Option<SplitInfo>> {
        let Self { quantized, evaluator, buffers, reader } = self;
        let FeatureReader { dataset, settings, .. } = *reader;
        let limits = LeafLimits { rows: settings.min_samples_leaf, weight: node.least_weight };
        quantized.fill(settings.criterion, task, stats, node_rows, limits.rows > 1);
        let quantization = quantized.quantization;
        evaluator.scorer.start(quantization, &quantized.totals, node.rows.len(), limits);
        evaluator.constraint =
            MonotonicConstraint { signs: &settings.monotonic, range: node.range };
        let tolerance = quantization.as_gain(TIE_TOLERANCE * stats.impurity * stats.weight);
        evaluator.best_splits.start(node.seed, tolerance);
        reader.search.random_seed = settings.random.then_some(node.seed);
        reader.search.is_sorted = is_sorted;
        if is_sorted {
            reader.search.absolute.start(
                stats,
                node_rows.weights,
                limits,
                quantization.weight_scale(),
            );
        }
        let batch = Batch { cells: quantized.cells(), ends: &stats.ends, base: &[] };
        let entries = stats.entries(node.rows);
        match &dataset.storage {
            Storage::Dense(dense) => {
                buffers.scan(evaluator, batch, |scan| reader.read_dense(dense, node, entries, scan))
            }
            Storage::Sparse(sparse) => {
                let source = SparseNode { sparse, node, entries, batch, totals: &quantized.totals };
                reader.read_sparse(source, buffers, evaluator)
            }
        }
        reader.control.check()?;
        let Some(winner) = evaluator.best_splits.winner() else { return Ok(None) };
        let mut info = SplitInfo::new(winner, winner.gain * quantization.gain_unit());
        if dataset.is_categorical[winner.side.feature as usize] {
            info.left_categories =
                reader.search.left_categories(dataset, &evaluator.scorer, batch, entries, winner);
        } else if let Storage::Dense(_) = dataset.storage {
            info.ranks_at = buffers.find_ranks(winner.side.feature);
        }
        Ok(Some(info))
    }

    /// The chosen feature's ranks in the node that was searched last, if they are still here.
    #[inline]
    pub fn ranks(&self, info: &SplitInfo) -> Option<&[u32]> {
        info.ranks_at.map(|start| self.buffers.ranks_from(start))
    }
}

struct SparseNode<'a> {
    sparse: &'a SparseRanks,
    node: &'a SearchNode<'a>,
    entries: &'a [u32],
    batch: Batch<'a>,
    totals: &'a [i64],
}

impl FeatureReader<'_> {
    #[inline]
    fn read_dense(
        &mut self,
        dense: &DenseRanks,
        node: &SearchNode,
        entries: &[u32],
        scan: &mut Scan,
    ) {
        match entries.len().div_ceil(8) {
            1 => return self.read_few::<1>(dense, entries, node.seed, scan),
            2 => return self.read_few::<2>(dense, entries, node.seed, scan),
            _ => {}
        }
        let Self { dataset, settings, control, features, constant_in, ahead, search, .. } = self;
        let span = [node.start as u32, (node.start + node.rows.len()) as u32];
        let holds = |known: [u32; 2]| known[0] <= span[0] && span[1] <= known[1];
        if ahead.start(dense, entries.len(), settings.max_features.min(features.all.len())) {
            features.draw(settings.max_features, node.seed, |feature| {
                ahead.planned.extend((!holds(constant_in[feature as usize])).then_some(feature));
                true
            });
        }
        features.draw(settings.max_features, node.seed, |feature| {
            let known = &mut constant_in[feature as usize];
            if holds(*known) || control.check().is_err() {
                return false;
            }
            let ranks = scan.read(|out| ahead.gather(dense, feature, entries, out));
            let varies = search.add(dataset, feature, ranks);
            if !varies {
                *known = span;
            }
            varies
        });
    }

    /// For a node of `N` blocks of eight rows, with no branch on its size.
    #[inline(never)]
    fn read_few<const N: usize>(
        &mut self,
        dense: &DenseRanks,
        entries: &[u32],
        seed: u64,
        scan: &mut Scan,
    ) {
        let Self { dataset, settings, features, search, .. } = self;
        let mut rows = [[0; 8]; N];
        let mut beyond = [[0; 8]; N];
        for at in 0..8 * N {
            rows.as_flattened_mut()[at] = entries[at.min(entries.len() - 1)];
            beyond.as_flattened_mut()[at] = BEYOND * u32::from(at >= entries.len());
        }
        let is_masked =
            !settings.random && !search.is_sorted && settings.tuning.mask_work >= 8 * N * N;
        let visit = always_inline!(|feature: u32| {
            let write = always_inline!(|out: &mut [u32]| dense.gather(
                feature as usize,
                rows.as_flattened(),
                out
            ));
            let ranks = scan.read_padded(8 * N, write);
            let is_plain = is_masked && !dataset.is_categorical[feature as usize];
            let queued = if is_plain { ranks.queue_few(feature, &beyond) } else { Err(ranks) };
            queued.unwrap_or_else(|ranks| search.add(dataset, feature, ranks))
        });
        features.draw(settings.max_features, seed, visit);
    }

    /// Each feature gets a batch of its own: its stored entries, and one per segment for the zeros.
    fn read_sparse(
        &mut self,
        source: SparseNode,
        buffers: &mut ScanBuffers,
        evaluator: &mut SplitEvaluator,
    ) {
        let SparseNode { sparse, node, entries, batch, totals } = source;
        let Self { dataset, settings, control, features, sparse: reader, subset, search, .. } =
            self;
        let fraction =
            settings.max_features.min(features.all.len()) as f64 / sparse.shape().1 as f64;
        reader.enter(sparse, entries, node.rows.len(), fraction);
        let takes_all = reader.is_listed && fraction == 1.0 && !features.is_subset;
        let listed = takes_all.then(|| reader.present.clone());
        let mut visit = |feature: u32| {
            let (positions, ranks) =
                reader.read(sparse, feature as usize, entries, node.rows.len());
            if positions.is_empty() || control.check().is_err() {
                return false;
            }
            let zero = sparse.zero_rank(feature as usize);
            let is_sorted = search.is_sorted;
            if !is_sorted {
                let rest = (positions.len() < entries.len()).then_some(totals);
                subset.take_unordered(batch, evaluator.scorer.quantization.lanes, positions, rest);
            }
            let write = |out: &mut [u32]| {
                if is_sorted {
                    out.fill(zero);
                    positions.iter().zip(ranks).for_each(|(&at, &rank)| out[at as usize] = rank);
                } else {
                    subset.reorder(ranks, zero, out);
                }
            };
            let batch = if is_sorted { batch } else { subset.batch(&[]) };
            buffers.scan(evaluator, batch, |scan| search.add(dataset, feature, scan.read(write)))
        };
        match listed {
            Some(present) => present.into_iter().for_each(|feature| _ = visit(feature)),
            None => features.draw(settings.max_features, node.seed, visit),
        }
    }
}
