//! Parallel loops. Outside a pool they run in turn, so rayon's global pool, which would hang
//! after `fork`, is never started. Only `for_each_index` calls rayon's iterators, through a `dyn`
//! job: a copy of them for every caller would be a third of the engine's code.

use super::math;
use crate::error::Result;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

const BLOCK_ROWS: usize = 4096;
/// Numbers to pass over before a second thread pays.
const THREADED_LEN: usize = 6 * BLOCK_ROWS;

pub fn n_threads() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// The results of `job` on each item, in order. Items should be coarse.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    // No job fails.
    try_map(items, || (), |(), item| Ok(job(item))).unwrap_or_default()
}

/// As `map`, with a workspace for each thread that takes part. It stops at the first error.
pub fn try_map<W, T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    workspace: impl Fn() -> W + Sync + Send,
    job: impl Fn(&mut W, T) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    let slots = Slots::new(items);
    let next = AtomicUsize::new(0);
    for_each_index(n_threads().min(slots.0.len()), 1, &|_| {
        let mut workspace = workspace();
        let mut run =
            |item| job(&mut workspace, item).inspect_err(|_| next.store(slots.0.len(), Relaxed));
        while slots.fill(next.fetch_add(1, Relaxed), &mut run) {}
    });
    slots.into_results().collect()
}

/// As `map`, for short jobs that recur: each thread tends to get the same run of items every
/// time, and so finds their data in its cache. Runs in turn unless the work is `worthwhile`.
pub fn map_evenly<T: Send, R: Send>(
    worthwhile: bool,
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if !worthwhile || n_threads() == 1 {
        return items.into_iter().map(job).collect();
    }
    let slots = Slots::new(items);
    for_each_index(slots.0.len(), usize::MAX, &|at| _ = slots.fill(at, &job));
    slots.into_results().collect()
}

/// No thread takes more than `longest_run` of the indices at a time.
fn for_each_index(len: usize, longest_run: usize, job: &(dyn Fn(usize) + Sync)) {
    if len <= 1 {
        return (0..len).for_each(job);
    }
    (0..len).into_par_iter().with_max_len(longest_run).for_each(job);
}

/// Items that any thread may turn into their results.
struct Slots<T, R>(Vec<Mutex<(Option<T>, Option<R>)>>);

impl<T, R> Slots<T, R> {
    fn new(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().map(|item| Mutex::new((Some(item), None))).collect())
    }

    /// Tells whether there is such an item.
    fn fill(&self, at: usize, job: impl FnOnce(T) -> R) -> bool {
        let Some(slot) = self.0.get(at) else { return false };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        slot.1 = slot.0.take().map(job);
        true
    }

    fn into_results(self) -> impl Iterator<Item = R> {
        self.0.into_iter().filter_map(|slot| slot.into_inner().ok()?.1)
    }
}

/// Keeps other threads looking for work a little longer, so that `n_wanted` are ready. Between the
/// short jobs of a boosting round they would fall asleep, and waking takes longer than a job.
pub fn keep_awake(n_wanted: usize) {
    const LINGER: Duration = Duration::from_millis(1);
    thread_local!(static AWAKE: Arc<()> = Arc::default());
    let caller = rayon::current_thread_index();
    AWAKE.with(|awake| {
        for _ in Arc::strong_count(awake)..n_wanted.min(n_threads()) {
            let token = awake.clone();
            rayon::spawn(move || {
                let _token = token;
                let start = Instant::now();
                while rayon::current_thread_index() != caller && start.elapsed() < LINGER {
                    if rayon::yield_now() == Some(rayon::Yield::Idle) {
                        std::thread::yield_now();
                    }
                }
            });
        }
    });
}

/// Runs `job` on blocks of a table's rows. The blocks are the same for any number of threads.
pub fn for_row_blocks<T: Send, R: Send>(
    table: &mut [T],
    width: usize,
    job: impl Fn(Range<usize>, &mut [T]) -> R + Sync + Send,
) -> Vec<R> {
    map_evenly(table.len() > THREADED_LEN, row_blocks(table, width), |(rows, block)| {
        job(rows, block)
    })
}

/// As `for_row_blocks`, on two lists of one length.
pub fn for_block_pairs<T: Send>(
    [one, other]: [&mut [T]; 2],
    job: impl Fn(Range<usize>, &mut [T], &mut [T]) + Sync + Send,
) {
    let worthwhile = one.len() > THREADED_LEN;
    let blocks = row_blocks(one, 1).zip(row_blocks(other, 1));
    map_evenly(worthwhile, blocks, |((rows, one), (_, other))| job(rows, one, other));
}

fn row_blocks<T>(table: &mut [T], width: usize) -> impl Iterator<Item = (Range<usize>, &mut [T])> {
    let blocks = (0..).step_by(BLOCK_ROWS).zip(table.chunks_mut(BLOCK_ROWS * width));
    blocks.map(move |(first, block)| (first..first + block.len() / width, block))
}

/// As `for_row_blocks` on a list, merging the results in order. A short list costs nothing extra.
#[inline(always)]
pub fn fold_row_blocks<T: Send, R: Send>(
    list: &mut [T],
    merge: impl Fn(R, R) -> R,
    job: impl Fn(Range<usize>, &mut [T]) -> R + Sync + Send,
) -> R {
    if list.len() <= THREADED_LEN {
        return job(0..list.len(), list);
    }
    for_row_blocks(list, 1, job).into_iter().reduce(merge).expect("the list has rows")
}

/// As `math::sums`, and the same for any number of threads.
#[inline(always)]
pub fn sums<const N: usize, const M: usize>(
    columns: [&[f64]; N],
    terms: impl Fn([f64; N]) -> [f64; M] + Sync + Send + Copy,
) -> [f64; M] {
    let len = columns[0].len();
    if len <= THREADED_LEN {
        return math::sums(columns, terms);
    }
    let blocks = map_evenly(true, (0..len).step_by(BLOCK_ROWS), |first| {
        math::sums(columns.map(|column| &column[first..len.min(first + BLOCK_ROWS)]), terms)
    });
    std::array::from_fn(|term| blocks.iter().map(|sums| sums[term]).sum())
}

/// The sums of `terms(row)` for each slot that `slot_of(row)` names, the same for any threads.
#[inline(always)]
pub fn sums_by_slot<const N: usize>(
    may_use_threads: bool,
    n_slots: usize,
    n_rows: usize,
    slot_of: impl Fn(usize) -> usize + Sync,
    terms: impl Fn(usize) -> [f64; N] + Sync,
) -> Vec<[f64; N]> {
    let add = |sums: [f64; N], terms: [f64; N]| std::array::from_fn(|at| sums[at] + terms[at]);
    let block_rows = (64 * n_slots).max(8192);
    let is_threaded = may_use_threads && n_rows > block_rows * 3 / 2;
    let blocks = map_evenly(is_threaded, (0..n_rows).step_by(block_rows), |first| {
        // Neighbouring rows often share a slot; separate sums keep them from waiting on each other.
        let mut sums = vec![[[0.0; N]; 4]; n_slots];
        for row in first..n_rows.min(first + block_rows) {
            let sums = &mut sums[slot_of(row)][row % 4];
            *sums = add(*sums, terms(row));
        }
        sums
    });
    (0..n_slots).map(|slot| blocks.iter().flat_map(|sums| sums[slot]).fold([0.0; N], add)).collect()
}
