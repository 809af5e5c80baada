//! Picks the vector instructions at run time. Every level gives the same bits.

use fearless_simd::{Level, prelude::*};

/// Runs the body compiled for the best CPU level. What it calls must be `#[inline(always)]`.
///
/// Each level is one more copy to compile, so x86-64 has three: AVX-512, AVX2 and its baseline.
macro_rules! vectorized {
    (|$simd:pat_param| $body:expr) => {
        cfg_select! {
            target_arch = "x86_64" => {
                match $crate::runtime::cpu::level() {
                    fearless_simd::Level::Avx512(token) => at_level!(token, |$simd| $body),
                    fearless_simd::Level::Avx2(token) => at_level!(token, |$simd| $body),
                    _ => at_level!($crate::runtime::cpu::sse2(), |$simd| $body),
                }
            }
            _ => { fearless_simd::dispatch!($crate::runtime::cpu::level(), $simd => $body) }
        }
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! at_level {
    ($token:expr, |$simd:pat_param| $body:expr) => {{
        let token = $token;
        let $simd = token;
        fearless_simd::Simd::vectorize(
            token,
            #[inline(always)]
            || $body,
        )
    }};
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

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn sse2() -> fearless_simd::Sse2 {
    Level::baseline().as_sse2().expect("every x86-64 CPU has SSE2")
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
        let levels = cfg_select! {
            target_arch = "x86_64" => {
                [Some(Level::baseline()), best.as_avx2().map(Level::Avx2), best.as_avx512().map(Level::Avx512)]
            }
            _ => { [Some(best)] }
        };
        let run = |level| {
            LEVEL.set(Some(level));
            let result = job();
            LEVEL.set(None);
            result
        };
        levels.into_iter().flatten().map(run).collect()
    }
}
