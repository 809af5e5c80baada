//! How much an AdaBoost classifier's scores are softened, as far as its training rows can tell.
//!
//! The temperature is the largest of 1, `gap / cap`, and the one with the least training log loss.
//! The gap is the mean lead of the best class's score over the second best's, and the cap is
//! `max(3 + ln(K − 1), 1 + ln(largest class's weight / second largest's))`. A rule whose scores
//! are too small by design may go below 1.

use super::Training;
use super::training::SMOOTHING;
use crate::data::Labels;
use crate::objective::{LogLoss, Objective, Rows};
use crate::runtime::math::{self, exp, ln};
use std::f64::consts::LN_2;

/// About this many rows, evenly spaced in each class, stand for all.
const SAMPLE: usize = 512;
/// How often the search may halve the sharpness.
const HALVINGS: i32 = 14;

/// What the training rows say after a round.
#[derive(Clone, Copy)]
pub struct Reading {
    pub temperature: f64,
    pub gap: f64,
    /// The log loss, in the rounds where the best temperature was searched for.
    pub loss: Option<f64>,
}

pub struct TemperatureScaler {
    objective: LogLoss,
    rows: Vec<usize>,
    classes: Vec<u32>,
    /// Each class has its fraction of the training weight.
    weights: Vec<f64>,
    cap: f64,
    floor: f64,
    /// The log loss of the class frequencies.
    prior_loss: f64,
    /// The best temperature for the training rows, over the one that the gap gives.
    excess: f64,
    first_error: f64,
    pub readings: Vec<Reading>,
}

impl TemperatureScaler {
    pub fn new(training: &Training, is_timid: bool) -> Self {
        let n_classes = training.n_classes();
        let all_classes = training.classes();
        let given = &training.weights.values;
        let weighted = || (0..given.len()).filter(|&row| given[row] > 0.0);
        let mut totals = vec![0.0; n_classes];
        let mut counts = vec![0; n_classes];
        for row in weighted() {
            totals[all_classes[row] as usize] += given[row];
            counts[all_classes[row] as usize] += 1;
        }
        // A rare class is sampled more densely.
        let least_rows = (SAMPLE / 2).div_ceil(n_classes);
        let stride = |count: &usize| (training.n_weighted / SAMPLE).min(count / least_rows).max(1);
        let strides: Vec<usize> = counts.iter().map(stride).collect();
        let mut waits = vec![0; n_classes];
        let mut sampled = vec![0.0; n_classes];
        let mut rows = Vec::new();
        for row in weighted() {
            let class = all_classes[row] as usize;
            if waits[class] == 0 {
                (waits[class], sampled[class]) = (strides[class], sampled[class] + given[row]);
                rows.push(row);
            }
            waits[class] -= 1;
        }
        let classes: Vec<u32> = rows.iter().map(|&row| all_classes[row]).collect();
        let total: f64 = math::sum(&totals);
        let weight = |(&row, &label): (&usize, &u32)| {
            given[row] / sampled[label as usize] * (totals[label as usize] / total)
        };
        let [first, second] = top_two(&totals);
        let imbalance = if second > 0.0 { 1.0 + ln(first / second) } else { 0.0 };
        Self {
            objective: LogLoss { n_classes, smoothing: SMOOTHING },
            weights: rows.iter().zip(&classes).map(weight).collect(),
            rows,
            classes,
            floor: if is_timid { 1e-3 } else { 1.0 },
            cap: imbalance.max(3.0 + ln((n_classes.max(2) - 1) as f64)),
            prior_loss: -totals
                .iter()
                .map(|weight| weight / total * ln(weight / total))
                .sum::<f64>(),
            excess: 1.0,
            first_error: 0.0,
            readings: Vec::new(),
        }
    }

    fn scores<'a>(&'a self, training: &'a Training) -> impl Iterator<Item = &'a [f64]> {
        let n_outputs = training.n_outputs();
        self.rows.iter().map(move |row| &training.scores[row * n_outputs..][..n_outputs])
    }

    /// The temperature after the current round.
    pub fn read(&mut self, training: &Training) -> f64 {
        let lead = |scores: &[f64]| match scores {
            [odds] => odds.abs(),
            scores => {
                let [first, second] = top_two(scores);
                first - second
            }
        };
        let gap: f64 = self
            .scores(training)
            .zip(&self.weights)
            .map(|(scores, weight)| weight * lead(scores))
            .sum();
        let least = (gap / self.cap).max(self.floor);
        let n_rounds = training.round + 1;
        // The excess changes slowly, so it is fitted again each time the rounds grow by an eighth.
        let loss = n_rounds.is_multiple_of((n_rounds / 8).max(1).next_power_of_two()).then(|| {
            let scores: Vec<f64> =
                self.scores(training).flatten().map(|score| score / least).collect();
            let rows = Rows { labels: Labels::Classes(&self.classes), scores: &scores };
            let enough = 0.9 * self.prior_loss;
            let (sharpness, loss) =
                best_sharpness(&self.objective, rows, &self.weights, &training.base, enough);
            self.excess = 1.0 / sharpness;
            loss
        });
        if training.round == 0 {
            self.first_error = self.error(training);
        }
        self.readings.push(Reading { temperature: least * self.excess, gap, loss });
        least * self.excess
    }

    fn error(&self, training: &Training) -> f64 {
        let class = |scores: &[f64]| match (scores, self.objective.n_classes) {
            ([odds], 2) => usize::from(*odds > 0.0),
            _ => math::argmax(scores),
        };
        let rows = self.scores(training).zip(&self.classes).zip(&self.weights);
        rows.filter(|((scores, label), _)| class(scores) != **label as usize).map(|row| row.1).sum()
    }

    /// How much more of the rows' weight is misclassified now than after the first round.
    pub fn rise_in_error(&self, training: &Training) -> f64 {
        self.error(training) - self.first_error
    }
}

/// The factor of at most 1 on the rows' scores that, with `offsets` added to each row's, gives the
/// least loss; and that loss. Smoothing can give the loss several minima, so the search takes a
/// rise for the end only once the loss is below `enough`.
pub fn best_sharpness(
    objective: &dyn Objective,
    rows: Rows,
    weights: &[f64],
    offsets: &[f64],
    enough: f64,
) -> (f64, f64) {
    let mut scores = vec![0.0; rows.scores.len()];
    // In the sharpness's logarithm to the base 2.
    let mut loss_at = |power: f64| {
        let sharpness = exp(power * LN_2);
        scores.iter_mut().zip(rows.scores).for_each(|(out, score)| *out = sharpness * score);
        if offsets.iter().any(|&offset| offset != 0.0) {
            scores.iter_mut().zip(offsets.iter().cycle()).for_each(|(out, offset)| *out += offset);
        }
        objective.mean_loss(Rows { scores: &scores, ..rows }, weights)
    };
    let mut power = 0.0;
    let mut best = loss_at(0.0);
    if best < enough && loss_at(-0.1) >= best {
        return (1.0, best);
    }
    for halvings in 1..=HALVINGS {
        let loss = loss_at(f64::from(-halvings));
        if loss < best {
            (power, best) = (f64::from(-halvings), loss);
        } else if best < enough {
            break;
        }
    }
    for step in [0.5, 0.125] {
        let (below, above) = (loss_at(power - step), loss_at(power + step));
        let bend = below + above - 2.0 * best;
        if bend > 0.0 {
            let vertex =
                (power + step * ((below - above) / (2.0 * bend)).clamp(-1.5, 1.5)).min(0.0);
            let loss = loss_at(vertex);
            if loss < best {
                (power, best) = (vertex, loss);
            }
        }
    }
    (exp(power * LN_2), best)
}

#[inline]
fn top_two(values: &[f64]) -> [f64; 2] {
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    values.iter().fold([f64::MIN; 2], |[first, second], &value| {
        [larger(first, value), larger(second, if value < first { value } else { first })]
    })
}
