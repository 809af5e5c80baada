//! Runs a job on worker threads while the calling thread watches for signals and progress.

use crate::error::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const MOST_THREADS: usize = 512;
const MOST_IDLE_POOLS: usize = 8;

/// What a job and its watcher share.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Control {
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }
}

/// The pools that no job is using, each with the process that started it.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// A pool that serves one job at a time, so that a short job never queues behind a long one.
pub struct Workers(Option<ThreadPool>);

impl Drop for Workers {
    fn drop(&mut self) {
        if let Some(pool) = self.0.take() {
            let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
            idle.push((std::process::id(), pool));
            if idle.len() > MOST_IDLE_POOLS {
                idle.remove(0);
            }
        }
    }
}

impl Workers {
    /// An idle pool of this size, or a new one. One thread needs no pool.
    pub fn new(n_threads: usize) -> Result<Self> {
        let n_threads = n_threads.min(MOST_THREADS);
        if n_threads <= 1 {
            return Ok(Self(None));
        }
        let process = std::process::id();
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        // A pool inherited through `fork` has no threads; dropping it could hang.
        idle.extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|(_, pool)| pool.current_num_threads() == n_threads)
        {
            return Ok(Self(Some(idle.remove(at).1)));
        }
        let builder = ThreadPoolBuilder::new().num_threads(n_threads);
        let pool = builder.thread_name(|index| format!("rboost-{index}")).build();
        Ok(Self(Some(pool.map_err(cannot_start)?)))
    }

    /// Calls `watch(units_done)` on this thread until the job ends; `false` cancels the job.
    pub fn run<T: Send>(
        &self,
        job: impl FnOnce(&Control) -> Result<T> + Send,
        mut watch: impl FnMut(usize) -> bool,
    ) -> Result<T> {
        let control = &Control::default();
        let (sender, receiver) = mpsc::sync_channel(1);
        let work = move || drop(sender.send(job(control)));
        let mut wait = || loop {
            match receiver.recv_timeout(WATCH_INTERVAL) {
                Ok(result) => return result,
                // The job panicked, and the scope passes that on.
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    if control.check().is_ok() && !watch(control.done()) {
                        control.cancelled.store(true, Relaxed);
                    }
                }
            }
        };
        match &self.0 {
            Some(pool) => pool.in_place_scope(|scope| {
                scope.spawn(|_| work());
                wait()
            }),
            None => std::thread::scope(|scope| {
                std::thread::Builder::new().spawn_scoped(scope, work).map_err(cannot_start)?;
                wait()
            }),
        }
    }
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("cannot start worker threads; try a lower n_jobs: {cause}"))
}
