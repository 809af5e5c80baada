//! Builds the histograms of a booster's large nodes, over the fixed bins.
//!
//! The cells are made once per tree. Only the smaller child of a split is counted, since the
//! other is the difference, and a root is counted only for the rows whose cells have changed.
//! Threads first collect the cells, some of the rows each, and then add up some of the groups.

use super::subset::Subset;
use super::{Batch, SplitSettings};
use crate::data::Bins;
use crate::runtime::parallel;
use crate::stats::{NodeRows, NodeStats, QuantizedStats, Task, spans};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Cells to count or score before a second thread pays.
pub const THREADED_WORK: usize = 20_000;
const PART_ROWS: usize = 2048;
const MOST_PARTS: usize = 16;

/// A node's histograms, as `[group][segment][bin][lane]`.
#[derive(Default)]
pub struct NodeHistograms {
    pub groups: Vec<Vec<i64>>,
    /// Per channel.
    pub totals: Vec<i64>,
    /// What its rows are marked with.
    mark: u8,
}

pub struct HistogramBuilder<'a> {
    pub bins: &'a Bins,
    pub root: Root,
    root_histograms: NodeHistograms,
    previous: QuantizedStats,
    /// Per row, the mark of the last node built that held it, or 0 if the tree does not use it.
    ///
    /// Invariant: the rows that bear the mark of an open node's histograms are exactly its rows.
    /// That holds for the root. At a split, the smaller child's rows get a mark that is new in this
    /// tree, so the parent's mark is left on just the larger child's, which takes over the parent's
    /// histograms. No other open node has any of these rows. A split that builds no histograms
    /// drops the parent's, so its mark is never asked for again. A byte lasts for 254 splits.
    marks: Vec<AtomicU8>,
    last_mark: u8,
    parts: Vec<Part>,
    spare: Vec<NodeHistograms>,
}

#[derive(Default)]
pub struct Root {
    /// Each row's position, unless that is the row itself.
    pub positions: Option<Vec<u32>>,
    ends: Vec<u32>,
    pub quantized: QuantizedStats,
    pub impurity: f64,
}

/// One thread's part of the cells to count.
#[derive(Default)]
struct Part {
    rows: Vec<u32>,
    cells: Subset,
    totals: Vec<i64>,
}

impl Root {
    pub(super) fn batch(&self) -> Batch<'_> {
        Batch { cells: self.quantized.cells(), ends: &self.ends, base: &[] }
    }
}

impl<'a> HistogramBuilder<'a> {
    pub fn new(bins: &'a Bins, n_rows: usize) -> Self {
        let marks = (0..n_rows).map(|_| AtomicU8::new(0)).collect();
        let parts = (0..parallel::n_threads().min(MOST_PARTS)).map(|_| Part::default()).collect();
        Self {
            bins,
            root: Root::default(),
            root_histograms: NodeHistograms::default(),
            previous: QuantizedStats::default(),
            marks,
            last_mark: 0,
            parts,
            spare: Vec::new(),
        }
    }

    /// `is_plain` tells that the node has all the rows, in their own order.
    pub fn build_root(
        &mut self,
        settings: &SplitSettings,
        task: &Task,
        stats: &NodeStats,
        node_rows: NodeRows,
        is_plain: bool,
    ) -> NodeHistograms {
        let Self { bins, root, root_histograms, previous, marks, last_mark, parts, spare } = self;
        let rows = node_rows.rows;
        // Values change in every round, so their last cells are of no use.
        if settings.criterion.classifies() {
            std::mem::swap(&mut root.quantized, previous);
        }
        root.quantized.fill(
            settings.criterion,
            task,
            stats,
            node_rows,
            settings.min_samples_leaf > 1,
        );
        let quantization = root.quantized.quantization;
        root.impurity = quantization.as_gain(stats.impurity * stats.weight);
        let is_repeat = is_plain && root.positions.is_none() && root.ends == stats.ends;
        root.ends.clone_from(&stats.ends);
        marks.iter_mut().for_each(|mark| *mark.get_mut() = is_plain.into());
        if is_plain {
            root.positions = None;
        } else {
            let positions = root.positions.get_or_insert_with(|| vec![0; marks.len()]);
            for (&row, at) in rows.iter().zip(0..) {
                (positions[row as usize], *marks[row as usize].get_mut()) = (at, 1);
            }
        }
        let (whole, before) = (root.batch(), previous.cells());
        let sample = (0..whole.cells.len()).step_by(quantization.lanes * (rows.len() / 64 + 1));
        let few_have_changed = is_repeat
            && quantization.criterion.classifies()
            && 4 * sample.clone().filter(|&at| whole.cells[at] != before[at]).count()
                <= 3 * sample.count();
        let batches = if few_have_changed {
            for_each_part(parts, rows.len(), |Part { rows, cells, .. }, span| {
                let count = cells.take_changes(whole, before, quantization.lanes, span, rows);
                (&rows[..count], cells.batch(&[]))
            })
        } else {
            vec![(rows, whole)]
        };
        *last_mark = 1;
        let mut histograms = NodeHistograms { mark: 1, ..spare.pop().unwrap_or_default() };
        root_histograms.totals.clone_from(&root.quantized.totals);
        histograms.totals.clone_from(&root.quantized.totals);
        let accumulate = Accumulation { bins, batches: &batches, lanes: quantization.lanes };
        accumulate.run(root_histograms, &mut histograms, !few_have_changed, <[i64]>::clone_into);
        histograms
    }

    pub fn has_marks_left(&self) -> bool {
        self.last_mark < u8::MAX
    }

    /// Counts a node's smaller child, which leaves the larger one's counts in `parent`.
    pub fn build_smaller(&mut self, parent: &mut NodeHistograms, rows: &[u32]) -> NodeHistograms {
        self.last_mark += 1;
        let root = &self.root;
        let marks = &self.marks[..];
        let mark = self.last_mark;
        let lanes = root.quantized.quantization.lanes;
        let parts = for_each_part(&mut self.parts, rows.len(), |part, span| {
            let rows = &rows[span];
            rows.iter().for_each(|&row| marks[row as usize].store(mark, Relaxed));
            let positions = root.positions.as_ref().map_or(rows, |positions| {
                part.rows.clear();
                part.rows.extend(rows.iter().map(|&row| positions[row as usize]));
                &part.rows
            });
            part.cells.take(root.batch(), lanes, positions);
            part.cells.batch(&[]).add_up(lanes, &mut part.totals);
            ((rows, part.cells.batch(&[])), &part.totals)
        });
        let mut histograms = NodeHistograms { mark, ..self.spare.pop().unwrap_or_default() };
        histograms.totals.clear();
        for (channel, total) in parent.totals.iter_mut().enumerate() {
            histograms.totals.push(parts.iter().map(|part| part.1[channel]).sum());
            *total -= histograms.totals[channel];
        }
        let batches: Vec<_> = parts.iter().map(|part| part.0).collect();
        Accumulation { bins: self.bins, batches: &batches, lanes }.run(
            &mut histograms,
            parent,
            true,
            |child, parent| {
                vectorized!(|_| parent
                    .iter_mut()
                    .zip(child)
                    .for_each(|(parent, child)| *parent -= child))
            },
        );
        histograms
    }

    /// Tells whether a row belongs to the node.
    #[inline]
    pub fn holds(&self, histograms: &NodeHistograms) -> impl Fn(u32) -> bool {
        let marks = &self.marks[..];
        let mark = histograms.mark;
        move |row| marks[row as usize].load(Relaxed) == mark
    }

    pub fn recycle(&mut self, histograms: NodeHistograms) {
        self.spare.push(histograms);
    }
}

/// Runs `job` on as many parts as the rows can keep busy, each with its range of them.
fn for_each_part<'a, R: Send>(
    parts: &'a mut [Part],
    n_rows: usize,
    job: impl Fn(&'a mut Part, Range<usize>) -> R + Sync + Send,
) -> Vec<R> {
    let n_parts = (n_rows / PART_ROWS).clamp(1, parts.len());
    parallel::map_evenly(n_parts > 1, parts.iter_mut().zip(0..n_parts), |(part, at)| {
        job(part, at * n_rows / n_parts..(at + 1) * n_rows / n_parts)
    })
}

struct Accumulation<'a> {
    bins: &'a Bins,
    /// Rows, and their cells.
    batches: &'a [(&'a [u32], Batch<'a>)],
    lanes: usize,
}

impl Accumulation<'_> {
    /// Adds the batches to `histograms`, whose totals already include them, and passes each group's to
    /// `then` with those of `other`.
    fn run(
        &self,
        histograms: &mut NodeHistograms,
        other: &mut NodeHistograms,
        afresh: bool,
        then: fn(&[i64], &mut Vec<i64>),
    ) {
        let Self { bins: Bins { groups }, batches, lanes } = *self;
        histograms.groups.resize(groups.len(), Vec::new());
        other.groups.resize(groups.len(), Vec::new());
        let totals = &histograms.totals;
        let n_rows = batches.iter().map(|batch| batch.0.len()).sum::<usize>();
        let all = groups.iter().zip(&mut histograms.groups).zip(&mut other.groups);
        parallel::map_evenly(
            4 * n_rows * groups.len() > THREADED_WORK,
            all,
            |((group, histograms), other)| {
                if afresh {
                    histograms.clear();
                    histograms.resize(totals.len() * group.n_bins(), 0);
                }
                vectorized!(|_| with_lanes!(lanes, |L| {
                    let histograms = histograms.as_chunks_mut::<L>().0;
                    for (rows, batch) in batches {
                        for (histograms, span) in
                            histograms.chunks_mut(group.n_bins()).zip(spans(batch.ends))
                        {
                            group.accumulate(
                                histograms,
                                &rows[span.clone()],
                                &batch.cells.as_chunks().0[span],
                            );
                        }
                    }
                    for (histograms, &total) in
                        histograms.chunks_mut(group.n_bins()).zip(totals.as_chunks().0)
                    {
                        group.complete(histograms, total);
                    }
                }));
                then(histograms, other);
            },
        );
    }
}
