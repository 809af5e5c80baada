//! Runs the engine from Python, by how much work there is.

use crate::error::Result;
use crate::runtime::{Control, Workers};
use pyo3::prelude::*;

/// In units of about a nanosecond: less work than this keeps the GIL, since taking it back from
/// a busy thread would cost more; and less than these stays on the calling thread.
const HOLDS_GIL: usize = 20_000;
const WORTH_THREADS: usize = 200_000;
const WORTH_WATCHING: usize = 5_000_000;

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
    if work < if n_threads > 1 { WORTH_THREADS } else { WORTH_WATCHING } {
        let control = Control::default();
        let result = if work < HOLDS_GIL { job(&control) } else { py.detach(|| job(&control)) }?;
        return report(py, progress, control.done()).map(|()| result);
    }
    // The pool is fetched and returned while attached, so that no `fork` finds its lock taken.
    let (workers, mut raised) = (Workers::new(n_threads)?, None);
    let watch = |done| {
        raised =
            Python::attach(|py| py.check_signals().and_then(|()| report(py, progress, done))).err();
        raised.is_none()
    };
    let result = py.detach(|| {
        workers.run(|control| job(control).map(|result| (result, control.done())), watch)
    });
    let (result, done) = raised.map_or_else(|| Ok(result?), Err)?;
    report(py, progress, done).map(|()| result)
}

fn report(py: Python, progress: Option<&Py<PyAny>>, done: usize) -> PyResult<()> {
    progress.map_or(Ok(()), |progress| progress.call1(py, (done,)).map(drop))
}
