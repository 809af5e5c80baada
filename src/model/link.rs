//! From scores to predictions.

use crate::error::Result;
use crate::require;
use crate::runtime::math::{self, exp_lanes};
use fearless_simd::{f64x8, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Identity,
    /// One score, the log-odds of the second class, becomes two probabilities.
    Logistic,
    Softmax,
    /// A score is the logarithm of the prediction.
    Log,
}

impl LinkKind {
    /// In the order of their numbers in a saved model.
    pub const NAMED: [(&str, Self); 4] = [
        ("identity", Self::Identity),
        ("logistic", Self::Logistic),
        ("softmax", Self::Softmax),
        ("log", Self::Log),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub kind: LinkKind,
    /// The part of the probability that is spread evenly over the classes.
    pub smoothing: f64,
}

impl Link {
    pub const IDENTITY: Self = Self { kind: LinkKind::Identity, smoothing: 0.0 };

    pub fn for_classes(n_classes: usize, smoothing: f64) -> Self {
        Self {
            kind: if n_classes == 2 { LinkKind::Logistic } else { LinkKind::Softmax },
            smoothing,
        }
    }

    pub fn check(&self, n_scores: usize) -> Result<()> {
        require!(
            (0.0..1.0).contains(&self.smoothing),
            "the smoothing must be at least 0 and below 1"
        );
        require!(
            n_scores == 1 || (n_scores > 1 && self.kind != LinkKind::Logistic),
            "the link does not take {n_scores} scores"
        );
        Ok(())
    }

    pub fn width(&self, n_scores: usize) -> usize {
        if self.kind == LinkKind::Logistic { 2 } else { n_scores }
    }

    pub fn apply(&self, scores: &[f64], n_scores: usize, temperature: f64, out: &mut [f64]) {
        let sharpness = 1.0 / temperature;
        let kept = 1.0 - self.smoothing;
        let least = self.smoothing / self.width(n_scores) as f64;
        match self.kind {
            LinkKind::Identity => out.copy_from_slice(scores),
            LinkKind::Log => {
                out.copy_from_slice(scores);
                math::exp_all(out);
            }
            LinkKind::Logistic => vectorized!(|simd| {
                let (blocks, rest) = scores.as_chunks::<8>();
                let (outs, last) = out.as_chunks_mut::<16>();
                let mut padded = [0.0; 8];
                let mut spare = [0.0; 16];
                padded[..rest.len()].copy_from_slice(rest);
                for (block, out) in
                    blocks.iter().chain([&padded]).zip(outs.iter_mut().chain([&mut spare]))
                {
                    let score = f64x8::load_array_ref(simd, block);
                    let odds = exp_lanes(score.abs() * -sharpness);
                    let probability = f64x8::splat(simd, kept) / (odds + 1.0);
                    let likely = probability + least;
                    let unlikely = odds * probability + least;
                    let is_second = score.simd_gt(0.0);
                    let (low, high) = is_second
                        .select(unlikely, likely)
                        .interleave(is_second.select(likely, unlikely));
                    low.store_slice(&mut out[..8]);
                    high.store_slice(&mut out[8..]);
                }
                last.copy_from_slice(&spare[..last.len()]);
            }),
            LinkKind::Softmax => {
                // In parts that stay in cache through the three passes.
                let part = 2048usize.next_multiple_of(n_scores);
                for (scores, out) in scores.chunks(part).zip(out.chunks_mut(part)) {
                    vectorized!(|_| for (scores, out) in
                        scores.chunks_exact(n_scores).zip(out.chunks_exact_mut(n_scores))
                    {
                        let largest = math::largest(scores).max(f64::MIN);
                        out.iter_mut()
                            .zip(scores)
                            .for_each(|(out, score)| *out = (score - largest) * sharpness);
                    });
                    math::exp_all(out);
                    vectorized!(|_| for row in out.chunks_exact_mut(n_scores) {
                        let scale = kept / math::sum(row);
                        row.iter_mut()
                            .for_each(|probability| *probability = *probability * scale + least);
                    });
                }
            }
        }
    }
}
