//! Picks the vector instructions at run time. Every level gives the same bits.

use fearless_simd::{Level, prelude::*};

/// Runs the body compiled for the best CPU level. What it calls must be `#[inline(always)]`.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::cpu::level(), $simd => $body)
    };
}

/// A closure that a vectorized body can call. Rust takes the attribute on arguments only.
macro_rules! always_inline {
    ($closure:expr) => {
        std::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}

#[inline]
pub fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = forced::LEVEL.get() {
        return level;
    }
    Level::new()
}

/// Whether a vector holds 64 bytes.
#[inline(always)]
pub fn is_wide<S: Simd>(_: S) -> bool {
    S::u8s::LEN >= 64
}

#[cfg(test)]
pub use forced::at_each_level;

#[cfg(test)]
mod forced {
    use super::Level;
    use std::cell::Cell;

    thread_local!(pub static LEVEL: Cell<Option<Level>> = const { Cell::new(None) });

    /// The results of running `job` on this thread at each level that the CPU has.
    pub fn at_each_level<T>(mut job: impl FnMut() -> T) -> Vec<T> {
        let best = Level::new();
        let mut levels = vec![Some(Level::fallback()), Some(best)];
        #[cfg(target_arch = "x86_64")]
        levels.extend([
            best.as_sse2().map(Level::Sse2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_avx2().map(Level::Avx2),
        ]);
        let run = |level| {
            LEVEL.set(Some(level));
            let result = job();
            LEVEL.set(None);
            result
        };
        levels.into_iter().flatten().map(run).collect()
    }
}
