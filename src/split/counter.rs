//! Counts a booster's large nodes into the fixed bins.
//!
//! The cells are made once per tree. Only the smaller child of a split is counted, since the
//! other is the difference, and a root is counted only for the rows whose cells have changed.
//! Threads first collect the cells, a share of the rows each, and then count a share of the groups.

use super::subset::Subset;
use super::{Batch, SplitSettings};
use crate::criterion::{Amounts, Members, Summary, Task, spans};
use crate::data::Bins;
use crate::runtime::parallel;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Cells to count or score before a second thread pays.
pub const THREADED_WORK: usize = 20_000;
const PART_ROWS: usize = 2048;
const MOST_PARTS: usize = 16;

/// A node's histograms, as `[group][plane][bin][lane]`.
#[derive(Default)]
pub struct Counts {
    pub groups: Vec<Vec<i64>>,
    /// Per channel.
    pub totals: Vec<i64>,
    /// What its rows are marked with.
    mark: u8,
}

pub struct Counter<'a> {
    pub bins: &'a Bins,
    pub root: Root,
    root_counts: Counts,
    previous: Amounts,
    /// Per row, the mark of the last counted node that held it.
    marks: Vec<AtomicU8>,
    last_mark: u8,
    parts: Vec<Part>,
    spare: Vec<Counts>,
}

#[derive(Default)]
pub struct Root {
    /// Each row's position, unless that is the row itself.
    pub positions: Option<Vec<u32>>,
    ends: Vec<u32>,
    pub amounts: Amounts,
    pub impurity: f64,
}

/// One thread's share of the cells to count.
#[derive(Default)]
struct Part {
    rows: Vec<u32>,
    cells: Subset,
    totals: Vec<i64>,
}

impl Root {
    pub(super) fn batch(&self) -> Batch<'_> {
        Batch { cells: self.amounts.cells(), ends: &self.ends, base: &[] }
    }
}

impl<'a> Counter<'a> {
    pub fn new(bins: &'a Bins, n_rows: usize) -> Self {
        let (root, root_counts, previous, last_mark, spare) = Default::default();
        let marks = (0..n_rows).map(|_| AtomicU8::new(0)).collect();
        let parts = (0..parallel::n_threads().min(MOST_PARTS)).map(|_| Part::default()).collect();
        Self { bins, root, root_counts, previous, marks, last_mark, parts, spare }
    }

    /// `is_plain` tells that the members are all the rows, in their own order.
    pub fn count_root(
        &mut self,
        settings: &SplitSettings,
        task: &Task,
        summary: &Summary,
        members: Members,
        is_plain: bool,
    ) -> Counts {
        let Self { bins, root, root_counts, previous, marks, last_mark, parts, spare } = self;
        let rows = members.rows;
        // Values change in every round, so their last cells are of no use.
        if settings.criterion.classifies() {
            std::mem::swap(&mut root.amounts, previous);
        }
        root.amounts.fill(
            settings.criterion,
            task,
            summary,
            members,
            settings.min_samples_leaf > 1,
        );
        let frame = root.amounts.frame;
        root.impurity = frame.as_gain(summary.impurity * summary.weight);
        let is_repeat = is_plain && root.positions.is_none() && root.ends == summary.ends;
        root.ends.clone_from(&summary.ends);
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
        let sample = (0..whole.cells.len()).step_by(frame.lanes * (rows.len() / 64 + 1));
        let few_have_changed = is_repeat
            && frame.criterion.classifies()
            && 4 * sample.clone().filter(|&at| whole.cells[at] != before[at]).count()
                <= 3 * sample.count();
        let batches = if few_have_changed {
            share_out(parts, rows.len(), |Part { rows, cells, .. }, span| {
                let count = cells.take_changes(whole, before, frame.lanes, span, rows);
                (&rows[..count], cells.batch(&[]))
            })
        } else {
            vec![(rows, whole)]
        };
        *last_mark = 1;
        let mut counts = Counts { mark: 1, ..spare.pop().unwrap_or_default() };
        root_counts.totals.clone_from(&root.amounts.totals);
        counts.totals.clone_from(&root.amounts.totals);
        let tally = Tally { bins, batches: &batches, lanes: frame.lanes };
        tally.run(root_counts, &mut counts, !few_have_changed, <[i64]>::clone_into);
        counts
    }

    pub fn has_marks_left(&self) -> bool {
        self.last_mark < u8::MAX
    }

    /// Counts a node's smaller child, which leaves the larger one's counts in `parent`.
    pub fn count_smaller(&mut self, parent: &mut Counts, rows: &[u32]) -> Counts {
        self.last_mark += 1;
        let (root, marks, mark) = (&self.root, &self.marks[..], self.last_mark);
        let lanes = root.amounts.frame.lanes;
        let shares = share_out(&mut self.parts, rows.len(), |part, span| {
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
        let mut counts = Counts { mark, ..self.spare.pop().unwrap_or_default() };
        counts.totals.clear();
        for (channel, total) in parent.totals.iter_mut().enumerate() {
            counts.totals.push(shares.iter().map(|share| share.1[channel]).sum());
            *total -= counts.totals[channel];
        }
        let batches: Vec<_> = shares.iter().map(|share| share.0).collect();
        Tally { bins: self.bins, batches: &batches, lanes }.run(&mut counts, parent, true, |own, parent| {
            vectorized!(_ => parent.iter_mut().zip(own).for_each(|(parent, own)| *parent -= own))
        });
        counts
    }

    /// Tells whether a row belongs to the node.
    #[inline]
    pub fn holds(&self, counts: &Counts) -> impl Fn(u32) -> bool {
        let (marks, mark) = (&self.marks[..], counts.mark);
        move |row| marks[row as usize].load(Relaxed) == mark
    }

    pub fn recycle(&mut self, counts: Counts) {
        self.spare.push(counts);
    }
}

/// Runs `job` on as many parts as the rows can keep busy, each with its range of them.
fn share_out<'a, R: Send>(
    parts: &'a mut [Part],
    n_rows: usize,
    job: impl Fn(&'a mut Part, Range<usize>) -> R + Sync + Send,
) -> Vec<R> {
    let n_parts = (n_rows / PART_ROWS).clamp(1, parts.len());
    parallel::map_evenly(n_parts > 1, parts.iter_mut().zip(0..n_parts), |(part, at)| {
        job(part, at * n_rows / n_parts..(at + 1) * n_rows / n_parts)
    })
}

struct Tally<'a> {
    bins: &'a Bins,
    /// Rows, and their cells.
    batches: &'a [(&'a [u32], Batch<'a>)],
    lanes: usize,
}

impl Tally<'_> {
    /// Adds the batches to `counts`, whose totals already include them, and passes each group's to
    /// `then` with those of `other`.
    fn run(
        &self,
        counts: &mut Counts,
        other: &mut Counts,
        afresh: bool,
        then: impl Fn(&[i64], &mut Vec<i64>) + Sync,
    ) {
        let Self { bins: Bins { groups }, batches, lanes } = *self;
        counts.groups.resize(groups.len(), Vec::new());
        other.groups.resize(groups.len(), Vec::new());
        let (totals, n_rows) =
            (&counts.totals, batches.iter().map(|own| own.0.len()).sum::<usize>());
        let all = groups.iter().zip(&mut counts.groups).zip(&mut other.groups);
        parallel::map_evenly(
            4 * n_rows * groups.len() > THREADED_WORK,
            all,
            |((group, counts), other)| {
                if afresh {
                    counts.clear();
                    counts.resize(totals.len() * group.n_bins(), 0);
                }
                vectorized!(_ => with_lanes!(lanes, L => {
                    let counts = counts.as_chunks_mut::<L>().0;
                    for (rows, batch) in batches {
                        for (counts, span) in counts.chunks_mut(group.n_bins()).zip(spans(batch.ends)) {
                            group.tally(counts, &rows[span.clone()], &batch.cells.as_chunks().0[span]);
                        }
                    }
                    for (counts, &total) in counts.chunks_mut(group.n_bins()).zip(totals.as_chunks().0) {
                        group.complete(counts, total);
                    }
                }));
                then(counts, other);
            },
        );
    }
}
