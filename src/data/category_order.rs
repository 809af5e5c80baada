//! Orders a column's many categories by the target, so that trees can split it by threshold.
//!
//! Searching all subsets of k categories finds a gain that grows with k even in pure noise. So the
//! categories are ordered once per fit, by their *profile*: the target's mean in each, shrunk towards
//! the overall mean. A row must not be placed by its own label, so it trains as a *stand-in*: the
//! category whose profile is nearest to what the other folds say of the row's own category.

use super::{Labels, Target};
use crate::error::{Limit, Result};
use crate::require;
use crate::runtime::{Control, derive_seed, memory};
use std::ops::Range;

const FOLDS: usize = 5;
/// Profiles are whole multiples of one over this, so that rounding does not part equal ones.
const GRID: f64 = (1 << 24) as f64;
/// From this many classes or outputs on, they are projected at random onto as many dimensions.
const MOST_DIMENSIONS: usize = 16;
/// The least and most rows of the overall mean that are added to each category.
const PRIOR_ROWS: [f64; 2] = [1e-12, 20.0];
/// A category stands for itself once no one label can move it far: between these counts of rows,
/// from where a tenth of its mean is noise.
const ENOUGH_ROWS: [f64; 2] = [50.0, 300.0];
/// Categories keep their order unless they differ by this many standard errors more than noise.
const SIGNIFICANCE: f64 = 2.5;

pub struct CategoryOrder {
    /// The codes, in their new order.
    pub order: Vec<u32>,
    /// Per row, the code that it trains as; NaN if missing, or if no other fold has its category.
    pub stand_ins: Vec<f32>,
}

/// A training row. Categories are numbered as they first appear, so no result depends on the codes.
#[derive(Clone, Copy)]
struct Row {
    index: u32,
    category: u32,
    fold: u8,
    coin: bool,
    weight: f64,
}

/// `codes` are below `n_categories`, or NaN. Rows of weight 0 take no part, and keep their codes.
pub fn order_categories(
    codes: &[f32],
    n_categories: usize,
    target: &Target,
    weights: &[f64],
    control: &Control,
) -> Result<CategoryOrder> {
    Limit::CATEGORIES.check(n_categories)?;
    require!(
        codes.len() == target.n_rows() && codes.len() == weights.len(),
        "the codes, the target and the weights differ in length"
    );
    let category_bytes = 128 + 48 * target.n_columns().min(MOST_DIMENSIONS);
    memory::ensure_room(64 * codes.len() + category_bytes * n_categories)?;
    let (rows, code_of) = number_rows(codes, n_categories, weights)?;
    let mut stand_ins = codes.to_vec();
    if rows.is_empty() {
        return Ok(CategoryOrder { order: code_of, stand_ins });
    }
    let vectors = TargetVectors::new(target, &rows);
    let width = vectors.width;
    let all = CategorySums::of(rows.iter(), n_categories, &vectors);
    let mean = all.overall_mean();
    let Anova { noise_rows, z_score } = all.anova(vectors.freedom());
    let prior_rows = noise_rows.clamp(PRIOR_ROWS[0], PRIOR_ROWS[1]);
    let enough_rows = (10.0 * noise_rows).clamp(ENOUGH_ROWS[0], ENOUGH_ROWS[1]);
    let stands_for_itself = |category: usize| all.effective_rows(category) >= enough_rows;
    if z_score.is_nan() || z_score < SIGNIFICANCE {
        // Large categories may yet matter together with other features. Among small ones, all that
        // is left to split on is whether the value is missing.
        if !(0..n_categories).any(stands_for_itself) {
            rows.iter().for_each(|row| stand_ins[row.index as usize] = 0.0);
        }
        return Ok(CategoryOrder { order: (0..n_categories as u32).collect(), stand_ins });
    }
    let profiles = all.profiles(&mean, prior_rows);
    let mut order: Vec<u32> = (0..n_categories as u32).collect();
    let tree = Bisection::new(&mut order, 0, &profiles, &all.weights, &vec![1.0; width], control)?;
    for fold in 0..FOLDS as u8 {
        control.check()?;
        let others =
            CategorySums::of(rows.iter().filter(|row| row.fold != fold), n_categories, &vectors);
        let profiles = others.profiles(&mean, prior_rows);
        let nearest: Vec<_> = profiles.chunks(width).map(|profile| tree.nearest(profile)).collect();
        for row in rows.iter().filter(|row| row.fold == fold) {
            let category = row.category as usize;
            if stands_for_itself(category) {
                continue;
            }
            // Both ends of a run of equal profiles get rows, so that cuts fall beside the run.
            let run = &nearest[category];
            let stand_in = order[if row.coin { run.start } else { run.end - 1 }];
            let is_seen = others.weights[category] > 0.0;
            stand_ins[row.index as usize] =
                if is_seen { code_of[stand_in as usize] as f32 } else { f32::NAN };
        }
    }
    let order = order.iter().map(|&category| code_of[category as usize]).collect();
    Ok(CategoryOrder { order, stand_ins })
}

/// The training rows, with weights that average 1, and each category's code.
fn number_rows(
    codes: &[f32],
    n_categories: usize,
    weights: &[f64],
) -> Result<(Vec<Row>, Vec<u32>)> {
    let mut numbers = vec![None; n_categories];
    let mut rows = Vec::new();
    let mut code_of = Vec::new();
    for ((&code, &weight), index) in codes.iter().zip(weights).zip(0..) {
        if code.is_nan() || weight == 0.0 {
            continue;
        }
        require!((0.0..n_categories as f32).contains(&code), "{code} is no category's code");
        let category = *numbers[code as usize].get_or_insert_with(|| {
            code_of.push(code as u32);
            code_of.len() as u32 - 1
        });
        let draw = derive_seed(0, rows.len());
        let fold = ((draw >> 1) % FOLDS as u64) as u8;
        rows.push(Row { index, category, fold, coin: draw & 1 == 1, weight });
    }
    let mean = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
    rows.iter_mut().for_each(|row| row.weight /= mean);
    code_of.extend((0..n_categories as u32).filter(|&code| numbers[code as usize].is_none()));
    Ok((rows, code_of))
}

/// Each row's target as a short vector: its standardised values, or indicators of its classes.
struct TargetVectors<'a> {
    target: &'a Target,
    width: usize,
    /// Per output of values, its mean and one over its standard deviation.
    standards: Vec<[f64; 2]>,
}

impl<'a> TargetVectors<'a> {
    fn new(target: &'a Target, rows: &[Row]) -> Self {
        let n_outputs = target.widths.len();
        let standard = |y: &[f64], output: usize| {
            let mean_of = |term: &dyn Fn(f64) -> f64| {
                let value = |row: &Row| y[row.index as usize * n_outputs + output];
                rows.iter().map(|row| row.weight * term(value(row))).sum::<f64>()
                    / rows.len() as f64
            };
            let mean = mean_of(&|value| value);
            let variance = mean_of(&|value| (value - mean) * (value - mean));
            [mean, if variance.is_normal() { 1.0 / variance.sqrt() } else { 0.0 }]
        };
        let standards = match target.labels() {
            Labels::Values(y) => (0..n_outputs).map(|output| standard(y, output)).collect(),
            Labels::Classes(_) => Vec::new(),
        };
        // The second of two classes tells all.
        let width = if target.widths[..] == [2] { 1 } else { target.n_columns() };
        Self { target, width: width.min(MOST_DIMENSIONS), standards }
    }

    /// The dimensions in which the vectors can vary apart.
    fn freedom(&self) -> usize {
        let n_sums = if self.standards.is_empty() { self.target.widths.len() } else { 0 };
        (self.target.n_columns() - n_sums).clamp(1, self.width)
    }

    #[inline]
    fn write(&self, row: usize, out: &mut [f64]) {
        let n_outputs = self.target.widths.len();
        out.fill(0.0);
        for output in 0..n_outputs {
            let at = row * n_outputs + output;
            let (column, value) = match self.target.labels() {
                Labels::Classes(classes) if self.width == 1 => (0, classes[at].into()),
                Labels::Classes(classes) => (classes[at] as usize, 1.0),
                Labels::Values(y) => {
                    let [mean, scale] = self.standards[output];
                    (output, (y[at] - mean) * scale)
                }
            };
            if self.width < MOST_DIMENSIONS {
                out[column] += value;
            } else {
                let signs = derive_seed(1, column);
                for (bit, out) in out.iter_mut().enumerate() {
                    *out += if signs >> bit & 1 == 1 { value } else { -value };
                }
            }
        }
    }
}

/// Weighted sums over some rows, per category.
struct CategorySums {
    width: usize,
    weights: Vec<f64>,
    squared_weights: Vec<f64>,
    vectors: Vec<f64>,
    /// Of the vectors' squared lengths, over all categories.
    squares: f64,
}

/// A one-way analysis of variance.
struct Anova {
    /// The variance within the categories over that between them. With this many rows, half of a
    /// category's mean is noise.
    noise_rows: f64,
    /// How far the categories' means spread beyond what noise would give.
    z_score: f64,
}

impl CategorySums {
    fn of<'a>(rows: impl Iterator<Item = &'a Row>, n_categories: usize, y: &TargetVectors) -> Self {
        let width = y.width;
        let mut sums = Self {
            width,
            weights: vec![0.0; n_categories],
            squared_weights: vec![0.0; n_categories],
            vectors: vec![0.0; n_categories * width],
            squares: 0.0,
        };
        let mut vector = vec![0.0; width];
        for &Row { index, category, weight, .. } in rows {
            let category = category as usize;
            y.write(index as usize, &mut vector);
            sums.weights[category] += weight;
            sums.squared_weights[category] += weight * weight;
            sums.squares += weight * dot(&vector, &vector);
            add_scaled(&mut sums.vectors[category * width..][..width], &vector, weight);
        }
        sums
    }

    fn effective_rows(&self, category: usize) -> f64 {
        self.weights[category] * self.weights[category] / self.squared_weights[category]
    }

    fn overall_mean(&self) -> Vec<f64> {
        let per_weight = 1.0 / self.weights.iter().sum::<f64>();
        let mut mean = vec![0.0; self.width];
        self.vectors.chunks(self.width).for_each(|sum| add_scaled(&mut mean, sum, per_weight));
        mean
    }

    fn anova(&self, freedom: usize) -> Anova {
        let total = self.weights.iter().sum::<f64>();
        let mean = self.overall_mean();
        let mut explained = 0.0;
        let mut count = 0.0;
        for (sum, &weight) in self.vectors.chunks(self.width).zip(&self.weights) {
            if weight > 0.0 {
                explained += dot(sum, sum) / weight;
                count += 1.0;
            }
        }
        let within = (self.squares - explained).max(0.0) / (total - count);
        let excess = explained - total * dot(&mean, &mean) - (count - 1.0) * within;
        let between = excess / (total - dot(&self.weights, &self.weights) / total);
        // `within` is itself an estimate, and a poor one if most categories have one row.
        let variance = 2.0 * (count - 1.0) * (total - 1.0) / (total - count) / freedom as f64;
        Anova {
            noise_rows: if between > 0.0 { within / between } else { f64::INFINITY },
            z_score: excess / (within * variance.sqrt()),
        }
    }

    fn profiles(&self, mean: &[f64], prior_rows: f64) -> Vec<f64> {
        let mut profiles = self.vectors.clone();
        for (profile, weight) in profiles.chunks_mut(self.width).zip(&self.weights) {
            add_scaled(profile, mean, -weight);
            profile.iter_mut().for_each(|sum| *sum = (*sum / (weight + prior_rows) * GRID).round());
        }
        profiles
    }
}

/// Categories halved again and again along their main axis. For one value, or two classes, that is
/// a sort; with more, categories that are alike end up side by side.
enum Bisection {
    /// Positions in the order, whose profiles are equal.
    Run(Range<usize>),
    Halves {
        axis: Vec<f64>,
        threshold: f64,
        halves: Box<[Self; 2]>,
    },
}

impl Bisection {
    /// Orders the `categories`, which stand from position `start` on.
    fn new(
        categories: &mut [u32],
        start: usize,
        profiles: &[f64],
        weights: &[f64],
        outer_axis: &[f64],
        control: &Control,
    ) -> Result<Self> {
        control.check()?;
        let width = outer_axis.len();
        let profile = |category: u32| &profiles[category as usize * width..][..width];
        let weight = |category: u32| weights[category as usize] + 1.0;
        let axis = main_axis(categories.iter().map(|&at| (profile(at), weight(at))), outer_axis);
        let place = |category: u32| dot(profile(category), &axis);
        categories.sort_by(|&a, &b| place(a).total_cmp(&place(b)));
        let points: Vec<_> = categories.iter().map(|&at| (place(at), weight(at))).collect();
        let Some(middle) = best_cut(&points) else {
            return Ok(Self::Run(start..start + categories.len()));
        };
        let threshold = points[middle - 1].0.midpoint(points[middle].0);
        drop(points);
        let (lower, upper) = categories.split_at_mut(middle);
        let halves = Box::new([
            Self::new(lower, start, profiles, weights, &axis, control)?,
            Self::new(upper, start + middle, profiles, weights, &axis, control)?,
        ]);
        Ok(Self::Halves { axis, threshold, halves })
    }

    fn nearest(&self, profile: &[f64]) -> Range<usize> {
        match self {
            Self::Run(run) => run.clone(),
            Self::Halves { axis, threshold, halves } => {
                halves[usize::from(dot(profile, axis) > *threshold)].nearest(profile)
            }
        }
    }
}

/// The direction in which the weighted points vary most, turned the way of `outer_axis`.
fn main_axis<'a>(
    points: impl Iterator<Item = (&'a [f64], f64)> + Clone,
    outer_axis: &[f64],
) -> Vec<f64> {
    let width = outer_axis.len();
    if width == 1 {
        return vec![1.0];
    }
    let total = points.clone().map(|(_, weight)| weight).sum::<f64>();
    let mut centre = vec![0.0; width];
    points.clone().for_each(|(point, weight)| add_scaled(&mut centre, point, weight / total));
    let centred = points.map(|(point, weight)| {
        let mut offset = [0.0; MOST_DIMENSIONS];
        (0..width).for_each(|at| offset[at] = point[at] - centre[at]);
        (offset, weight)
    });
    let farther =
        |a: &([f64; _], _), b: &([f64; _], _)| dot(&a.0, &a.0).total_cmp(&dot(&b.0, &b.0));
    let mut axis = centred.clone().max_by(farther).map_or([0.0; _], |(offset, _)| offset);
    // Power iteration.
    for _ in 0..3 {
        let mut next = [0.0; MOST_DIMENSIONS];
        for (offset, weight) in centred.clone() {
            add_scaled(&mut next, &offset, weight * dot(&offset, &axis));
        }
        let largest = next.iter().fold(f64::MIN_POSITIVE, |largest, part| part.abs().max(largest));
        axis = next.map(|part| part / largest);
    }
    let sign = if dot(&axis, outer_axis) < 0.0 { -1.0 } else { 1.0 };
    axis[..width].iter().map(|part| part * sign).collect()
}

/// How many of the ascending (place, weight) points go to the lower of two clusters. Each cluster
/// gets a tenth of them if it can, which bounds the depth.
fn best_cut(points: &[(f64, f64)]) -> Option<usize> {
    let total = points.iter().map(|point| point.1).sum::<f64>();
    let mean = points.iter().map(|(place, weight)| place * weight).sum::<f64>() / total;
    let mut lower = 0.0;
    let mut excess = 0.0;
    let cuts = points.array_windows().zip(1..).filter_map(|(&[(place, weight), next], count)| {
        lower += weight;
        excess += weight * (place - mean);
        let balance = count.min(points.len() - count).min(points.len() / 10);
        (place < next.0).then_some((balance, excess * excess / (lower * (total - lower)), count))
    });
    cuts.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|cut| cut.2)
}

#[inline]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline]
fn add_scaled(sum: &mut [f64], vector: &[f64], factor: f64) {
    sum.iter_mut().zip(vector).for_each(|(sum, part)| *sum += factor * part);
}
