//! Chooses each feature's bins from a sample of the rows.

use super::{Examples, HistogramSettings};
use crate::data::{Levels, MISSING, SparseRanks, rank_columns};
use crate::error::Result;
use crate::matrix::{Matrix, Real, View};
use crate::require;
use crate::runtime::{Control, derive_seed, math, parallel};

const SAMPLE_ROWS: usize = 100_000;
/// A feature that leaves its commonest value in fewer than one of so many rows gets a bin for so many
/// of those. With a bin for each, a text's histograms would be as large as the text.
const RARE_FEATURE: usize = 20;
const RARE_BIN_ROWS: usize = 32;
/// The missing values and the unseen categories each need a bin too.
const MOST_CATEGORIES: usize = 254;

pub struct FeatureBins {
    pub feature: u32,
    /// Bin `b + 1` holds the values up to threshold `b`. A category's bin is its code plus one.
    pub thresholds: Vec<f64>,
    pub is_categorical: bool,
    /// The bin of most rows, or of a sparse matrix's zeros; and the fraction of rows in others.
    pub default_bin: u8,
    pub density: f64,
}

impl FeatureBins {
    pub fn n_bins(&self) -> usize {
        self.thresholds.len() + 2
    }

    #[inline]
    pub fn bin(&self, value: f64) -> u8 {
        let below = self.thresholds.partition_point(|&threshold| threshold < value);
        if value.is_nan() { 0 } else { below as u8 + 1 }
    }
}

/// The bins of the features that can be split, in ascending order of feature.
pub fn choose_bins(
    examples: &Examples,
    categorical: &[usize],
    settings: &HistogramSettings,
    control: &Control,
) -> Result<Vec<FeatureBins>> {
    let n_rows = examples.n_rows();
    let n_sampled = n_rows.min(SAMPLE_ROWS);
    // One row from each of equal stretches, so that no period in the data aligns with them.
    let position = |at: usize| {
        let (start, end) = (at * n_rows / n_sampled, (at + 1) * n_rows / n_sampled);
        start + derive_seed(0, at) as usize % (end - start)
    };
    let positions = (0..n_sampled).map(position).filter(|&at| examples.weight(at) > 0.0);
    let (rows, mut weights): (Vec<_>, Vec<_>) =
        positions.map(|at| (examples.row(at) as u32, examples.weight(at))).unzip();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let per_unit = 1.0 / math::unit_of(&weights);
    weights.iter_mut().for_each(|weight| *weight *= per_unit);
    let mut is_categorical = vec![false; examples.x.shape().1];
    for &feature in categorical {
        require!(feature < is_categorical.len(), "categorical column {feature} is not in X");
        is_categorical[feature] = true;
    }
    let least_rows = (settings.min_samples_leaf.min(n_rows) * n_sampled / n_rows).max(1);
    let binner = Binner { rows, weights, is_categorical, least_rows, max_bins: settings.max_bins };
    let features = match examples.x {
        Matrix::Single(x) => binner.bin_all(x, control),
        Matrix::Double(x) => binner.bin_all(x, control),
    };
    Ok(features?.into_iter().flatten().collect())
}

struct Binner {
    rows: Vec<u32>,
    weights: Vec<f64>,
    is_categorical: Vec<bool>,
    /// A feature with fewer sampled rows outside its commonest value cannot be split.
    least_rows: usize,
    max_bins: usize,
}

impl Binner {
    fn bin_all<T: Real>(&self, x: View<T>, control: &Control) -> Result<Vec<Option<FeatureBins>>> {
        let csr = match x {
            View::Dense(x) => {
                return rank_columns(x, Some(&self.rows), control, |feature, levels, ranks| {
                    let entries = ranks.iter().copied().zip(self.weights.iter().copied());
                    self.bin_one(feature, &levels, entries, None)
                });
            }
            View::Sparse(csr) => csr,
        };
        let (ranks, levels) = SparseRanks::new(csr, Some(&self.rows), control)?;
        let total = self.weights.iter().sum::<f64>();
        let stored = (0..levels.len()).filter(|&at| ranks.column(at).len() >= self.least_rows);
        parallel::try_map(
            stored,
            || (),
            |(), feature| {
                let entries = ranks.column(feature).iter();
                let entries = entries.map(|entry| (entry.rank, self.weights[entry.index as usize]));
                self.bin_one(
                    feature,
                    &levels[feature],
                    entries,
                    Some((ranks.zero_rank(feature), total)),
                )
            },
        )
    }

    /// `entries` are ranks and weights. `zeros` is the rank of the other rows, and all rows' weight.
    fn bin_one(
        &self,
        feature: usize,
        levels: &Levels,
        entries: impl Iterator<Item = (u32, f64)>,
        zeros: Option<(u32, f64)>,
    ) -> Result<Option<FeatureBins>> {
        let mut counts = vec![0; levels.count() as usize + 1];
        let mut weights = vec![0.0; counts.len()];
        for (rank, weight) in entries {
            counts[rank as usize] += 1;
            weights[rank as usize] += weight;
        }
        if let Some((rank, total)) = zeros {
            counts[rank as usize] += self.rows.len() - counts.iter().sum::<usize>();
            weights[rank as usize] += (total - weights.iter().sum::<f64>()).max(0.0);
        }
        let commonest = (0..counts.len()).max_by_key(|&rank| counts[rank]).unwrap_or(0);
        let n_others = self.rows.len() - counts[commonest];
        if n_others < self.least_rows {
            return Ok(None);
        }
        // A sparse column has a rank for zero even where no row holds it.
        let ranks: Vec<u32> = (1..=levels.count()).filter(|&at| counts[at as usize] > 0).collect();
        let is_categorical = self.is_categorical[feature];
        let thresholds = if is_categorical {
            let n_codes = levels.value(levels.count()) + 1.0;
            require!(
                levels.value(1) >= 0.0 && n_codes <= MOST_CATEGORIES as f64,
                "categorical column {feature} must hold codes below {MOST_CATEGORIES}"
            );
            (0..n_codes as u32).map(|code| f64::from(code) + 0.5).collect()
        } else {
            let weights: Vec<f64> = ranks.iter().map(|&rank| weights[rank as usize]).collect();
            let is_rare = n_others * RARE_FEATURE < self.rows.len();
            let max_bins = if is_rare { (n_others / RARE_BIN_ROWS).max(7) } else { usize::MAX };
            let cuts = quantile_cuts(&weights, max_bins.min(self.max_bins));
            cuts.into_iter().map(|at| levels.midpoint(ranks[at], ranks[at + 1])).collect()
        };
        let default_rank = zeros.map_or(commonest as u32, |(rank, _)| rank);
        let density = 1.0 - counts[default_rank as usize] as f64 / self.rows.len() as f64;
        let mut bins = FeatureBins {
            feature: feature as u32,
            thresholds,
            is_categorical,
            default_bin: 0,
            density,
        };
        if default_rank != MISSING {
            bins.default_bin = bins.bin(levels.value(default_rank));
        }
        Ok(Some(bins))
    }
}

/// The positions after which to cut values of these weights into bins of about equal weight. A
/// value that would fill two bins or more gets one to itself, and leaves the rest to the others.
fn quantile_cuts(weights: &[f64], max_bins: usize) -> Vec<usize> {
    if weights.len() <= max_bins {
        return (0..weights.len().saturating_sub(1)).collect();
    }
    let mut cap = f64::INFINITY;
    let mut size = 0.0;
    for _ in 0..20 {
        size = weights.iter().map(|weight| weight.min(cap)).sum::<f64>() / max_bins as f64;
        if 2.0 * size >= 0.99 * cap {
            break;
        }
        cap = 2.0 * size;
    }
    let (mut cuts, mut reached, mut n_filled) = (Vec::new(), 0.0, 0);
    for (at, weight) in weights.iter().enumerate() {
        reached += weight.min(cap);
        let before = std::mem::replace(&mut n_filled, (reached / size + 1e-9) as usize);
        if n_filled >= before + 2 && at > 0 && cuts.last() != Some(&(at - 1)) {
            cuts.push(at - 1);
        }
        if n_filled > before && at + 1 < weights.len() {
            cuts.push(at);
        }
    }
    cuts.truncate(max_bins - 1);
    cuts
}

#[test]
fn bins_are_even_and_a_frequent_value_has_its_own() {
    assert_eq!(quantile_cuts(&[1.0; 3], 3), [0, 1]);
    assert_eq!(quantile_cuts(&[1.0; 12], 4), [2, 5, 8]);
    let mut weights = [1.0; 81];
    weights[25] = 1000.0;
    assert_eq!(quantile_cuts(&weights, 10), [10, 20, 24, 25, 30, 40, 50, 60, 70]);
}
