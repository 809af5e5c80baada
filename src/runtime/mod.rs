//! Threads, cancellation, CPU dispatch, memory, random numbers and reproducible arithmetic.

#[macro_use]
pub mod cpu;
pub mod buffers;
pub mod gather;
pub mod math;
pub mod memory;
pub mod parallel;
mod pool;
pub mod quantile;
mod random;

pub use pool::{Control, Workers};
pub use random::{AliasTable, Random, derive_seed};
