//! Searches a node from its own rows: draws its features, and reads them from dense or sparse ranks.

use super::contenders::{Candidate, Side, place_of};
use super::draw::Features;
use super::strategies::Strategies;
use super::subset::Subset;
use super::survey::Survey;
use super::{Batch, Choice, Node, SplitSettings};
use crate::criterion::{Amounts, Criterion, Members, Summary, Task};
use crate::data::{Dataset, DenseRanks, MISSING, ReadAhead, SparseRanks, Storage};
use crate::error::Result;
use crate::runtime::Control;

pub struct Splitter<'a> {
    amounts: Amounts,
    reader: Reader<'a>,
}

struct Reader<'a> {
    features: Features,
    /// Per feature, a range of the tree's rows in which it is known to be constant.
    constant_in: Vec<[u32; 2]>,
    ahead: ReadAhead,
    survey: Survey,
    subset: Subset,
    strategies: Strategies<'a>,
    control: &'a Control,
}

impl<'a> Splitter<'a> {
    pub fn new(dataset: &'a Dataset, settings: &'a SplitSettings, control: &'a Control) -> Self {
        let (features, amounts, constant_in, ahead, survey, subset) = Default::default();
        let strategies = Strategies::new(dataset, settings);
        Self {
            amounts,
            reader: Reader { features, constant_in, ahead, survey, subset, strategies, control },
        }
    }

    /// Starts a tree that may use these features, or all.
    pub fn start_tree(&mut self, features: Option<&[u32]>) {
        let Reader { features: own, constant_in, strategies, .. } = &mut self.reader;
        own.start(features, strategies.dataset.n_features());
        constant_in.clear();
        constant_in.resize(strategies.dataset.n_features(), [0; 2]);
    }

    pub fn find(
        &mut self,
        task: &Task,
        node: &Node,
        members: Members,
        summary: &Summary,
    ) -> Result<Option<Choice>> {
        let Self { amounts, reader } = self;
        let Strategies { dataset, settings, .. } = reader.strategies;
        if let (Storage::Dense(dense), &[first, second]) = (&dataset.storage, node.rows)
            && let Some(choice) = reader.separate(dense, node, [first, second], members, summary)
        {
            return Ok(Some(choice));
        }
        amounts.fill(settings.criterion, task, summary, members, settings.min_samples_leaf > 1);
        let gain_unit = reader.strategies.start(node, members, summary, amounts);
        let batch = Batch { cells: amounts.cells(), ends: &summary.ends, base: &[] };
        let entries = summary.entries(node.rows);
        match &dataset.storage {
            Storage::Dense(dense) => reader.read_dense(dense, node, entries, batch),
            Storage::Sparse(sparse) => reader.read_sparse(sparse, node, entries, batch, amounts),
        }
        reader.control.check()?;
        Ok(reader.strategies.choice(batch, entries, node.seed, gain_unit))
    }

    /// The chosen feature's ranks in the node that was searched last, if they are still here.
    #[inline]
    pub fn ranks(&self, choice: &Choice) -> Option<&[u32]> {
        choice.ranks_at.map(|start| self.reader.strategies.scan.ranks_from(start))
    }
}

impl Reader<'_> {
    #[inline]
    fn read_dense(&mut self, dense: &DenseRanks, node: &Node, entries: &[u32], batch: Batch) {
        let Self { features, constant_in, ahead, strategies, control, .. } = self;
        let span = [node.start as u32, (node.start + node.rows.len()) as u32];
        let (wanted, holds) = (strategies.settings.max_features, |known: [u32; 2]| {
            known[0] <= span[0] && span[1] <= known[1]
        });
        if ahead.start(dense, entries.len(), wanted.min(features.all.len())) {
            features.draw(wanted, node.seed, |feature| {
                ahead.planned.extend((!holds(constant_in[feature as usize])).then_some(feature));
                true
            });
        }
        match entries.len().div_ceil(8) {
            1 => strategies.read_few::<1>(features, dense, entries, batch, node.seed),
            2 => strategies.read_few::<2>(features, dense, entries, batch, node.seed),
            _ => features.draw(wanted, node.seed, |feature| {
                let known = &mut constant_in[feature as usize];
                if holds(*known) || control.check().is_err() {
                    return false;
                }
                ahead.gather(dense, feature, entries, strategies.scan.next_ranks(entries.len()));
                let extent = strategies.scan.extent(batch.len());
                let varies = strategies.add(feature, batch, extent, node.seed);
                if !varies {
                    *known = span;
                }
                varies
            }),
        }
        strategies.finish(batch);
    }

    /// Each feature gets a batch of its own: its stored entries, and one per plane for the zeros.
    fn read_sparse(
        &mut self,
        sparse: &SparseRanks,
        node: &Node,
        entries: &[u32],
        batch: Batch,
        amounts: &Amounts,
    ) {
        let Self { features, survey, subset, strategies, control, .. } = self;
        let (settings, n_rows) = (strategies.settings, node.rows.len());
        let share = settings.max_features.min(features.all.len()) as f64 / sparse.shape().1 as f64;
        survey.enter(sparse, entries, n_rows, share);
        let takes_all = survey.is_listed && share == 1.0 && !features.is_subset;
        let listed = takes_all.then(|| survey.present.clone());
        let mut visit = |feature: u32| {
            let (positions, ranks) = survey.read(sparse, feature as usize, entries, n_rows);
            if positions.is_empty() || control.check().is_err() {
                return false;
            }
            let zero = sparse.zero_rank(feature as usize);
            let batch = if settings.criterion == Criterion::AbsoluteError {
                let all = strategies.scan.next_ranks(entries.len());
                all.fill(zero);
                positions.iter().zip(ranks).for_each(|(&at, &rank)| all[at as usize] = rank);
                batch
            } else {
                let zeros =
                    (positions.len() < entries.len()).then_some((zero, &amounts.totals[..]));
                let len = positions.len() + zeros.map_or(0, |_| batch.ends.len());
                let out = strategies.scan.next_ranks(len);
                subset.take_unordered(batch, amounts.frame.lanes, positions, ranks, zeros, out);
                subset.batch(&[])
            };
            let extent = strategies.scan.extent(batch.len());
            let varies = strategies.add(feature, batch, extent, node.seed);
            strategies.finish(batch);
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
        node: &Node,
        rows: [u32; 2],
        members: Members,
        summary: &Summary,
    ) -> Option<Choice> {
        let Strategies { dataset, settings, .. } = self.strategies;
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
            side: Side { feature, missing_left: false },
            cut: ranks[left],
            gain: 0.0,
            left_is_heavier: members.weights[left] > members.weights[1 - left],
        };
        let decrease = summary.impurity * summary.weight;
        Some(Choice { candidate, left_categories: Vec::new(), decrease, ranks_at: None })
    }
}
