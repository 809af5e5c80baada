//! Runs the engine from Python, by how much work there is.

use crate::error::Result;
use crate::runtime::{Control, Workers};
use pyo3::prelude::*;

/// In units of about a nanosecond: less work than this keeps the GIL, since taking it back from
/// a busy thread would cost more; and less than these stays on the calling thread.
const HOLDS_GIL: usize = 20_000;
pub const WORTH_THREADS: usize = 200_000;
const WORTH_WATCHING: usize = 5_000_000;

/// Not generic, so that the threads and channels that run it are compiled once.
type Job<'a> = Box<dyn FnOnce(&Control) -> Result<()> + Send + 'a>;

/// The product of the factors that a job's time grows with.
pub fn work(factors: &[usize]) -> usize {
    factors.iter().fold(1, |product, factor| product.saturating_mul(*factor))
}

pub fn run<T: Send>(
    py: Python,
    n_threads: usize,
    work: usize,
    progress: Option<&Py<PyAny>>,
    job: impl FnOnce(&Control) -> Result<T> + Send,
) -> PyResult<T> {
    let mut result = None;
    let job = Box::new(|control: &Control| job(control).map(|value| result = Some(value)));
    run_job(py, n_threads, work, progress, job)?;
    Ok(result.expect("the job has ended without an error"))
}

fn run_job(
    py: Python,
    n_threads: usize,
    work: usize,
    progress: Option<&Py<PyAny>>,
    job: Job,
) -> PyResult<()> {
    if work < if n_threads > 1 { WORTH_THREADS } else { WORTH_WATCHING } {
        let control = Control::default();
        if work < HOLDS_GIL { job(&control) } else { py.detach(|| job(&control)) }?;
        return report(py, progress, control.done());
    }
    // The pool is fetched and returned while attached, so that no `fork` finds its lock taken.
    let workers = Workers::new(n_threads)?;
    let mut raised = None;
    let watch = |done| {
        raised =
            Python::attach(|py| py.check_signals().and_then(|()| report(py, progress, done))).err();
        raised.is_none()
    };
    let result = py.detach(|| workers.run(|control| job(control).map(|()| control.done()), watch));
    let done = raised.map_or_else(|| Ok(result?), Err)?;
    report(py, progress, done)
}

fn report(py: Python, progress: Option<&Py<PyAny>>, done: usize) -> PyResult<()> {
    progress.map_or(Ok(()), |progress| progress.call1(py, (done,)).map(drop))
}
