//! The rounds of a histogram booster.

use super::binned::{Layout, even_part};
use super::binning::choose_bins;
use super::grower::{Grower, Shape};
use super::histogram::Source;
use super::partition::RowPartition;
use super::quantization::{GradientPair, Quantization};
use super::sample::Sample;
use super::splitting::Limits;
use super::team::TreeTask;
use super::{Examples, HistogramSettings, leaves};
use crate::error::{Error, Result};
use crate::model::{Combine, Member, Model};
use crate::objective::{Loss, Units, newton, renew_leaves};
use crate::require;
use crate::runtime::{Control, derive_seed, math, memory, parallel};
use std::sync::Arc;

/// A child needs this hessian, where an average row has at most 1.
const LEAST_HESSIAN: f64 = 1e-3;
/// Validation rows to route before a second thread pays.
const THREADED_ROWS: usize = 4096;

pub struct HistogramBooster {
    settings: HistogramSettings,
    layout: Layout,
    training: Sample,
    validation: Option<(Sample, Vec<RowPartition>)>,
    /// One that all threads share; or with many classes, one for each thread.
    growers: Vec<Grower>,
    /// As `[output][row]`, for the next round; and their units.
    pairs: Vec<GradientPair>,
    units: Units,
    /// Per row, whether it takes part in the round; empty if all do.
    is_drawn: Vec<bool>,
    /// Per output, the least L2 penalty, in average rows.
    least_l2: Vec<f64>,
    mean_weight: f64,
    first_round: usize,
    model: Model,
}

/// One output's tree in a round.
struct Grown {
    shape: Shape,
    member: Member,
    /// Per node, what it adds to the scores.
    steps: Vec<f64>,
    plateau_rows: Vec<usize>,
}

impl HistogramBooster {
    /// `base` has the model's scores before any tree. `first_round` numbers the first new round.
    pub fn new(
        loss: Loss,
        settings: HistogramSettings,
        examples: &Examples,
        categorical: &[usize],
        base: Vec<f64>,
        first_round: usize,
        control: &Control,
    ) -> Result<Self> {
        let objective = loss.objective(examples.target)?;
        let (n_features, n_rows, n_outputs) =
            (examples.x.shape().1, examples.n_rows(), objective.n_outputs());
        examples.check(n_features, n_outputs)?;
        settings.check(n_features)?;
        require!(
            base.len() == n_outputs && base.iter().all(|score| score.is_finite()),
            "the base needs {n_outputs} finite scores"
        );
        memory::ensure_room(n_rows.saturating_mul(32))?;
        // Trees side by side need no waiting, but each thread then reads all the rows.
        let n_threads = parallel::n_threads();
        let by_output =
            n_outputs >= 3 * n_threads || (n_outputs > 1 && n_outputs.is_multiple_of(n_threads));
        let (n_growers, n_shards) = if by_output { (n_threads, 1) } else { (1, n_threads) };
        let layout = Layout::new(choose_bins(examples, categorical, &settings, control)?, n_shards);
        let model = Model {
            n_features,
            members: Vec::new(),
            members_per_round: n_outputs,
            temperatures: Vec::new(),
            combine: Combine::Sum,
            link: objective.link(),
            base,
        };
        let mut training = Sample::new(examples, objective, &model.base, &layout, control)?;
        training.matrix.add_rows(&layout)?;
        let mut pairs = memory::zeroed(n_outputs, n_rows)?;
        training.advance(&[], &mut pairs);
        let has_all_rows = settings.subsample == 1.0 && !training.weights.values.contains(&0.0);
        Ok(Self {
            growers: (0..n_growers).map(|_| Grower::new(&layout, n_rows)).collect::<Result<_>>()?,
            units: training.objective.units(training.target.unit),
            is_drawn: vec![false; if has_all_rows { 0 } else { n_rows }],
            least_l2: training
                .objective
                .least_l2(training.target.labels(), &training.weights.values),
            mean_weight: training.mean_weight(),
            validation: None,
            settings,
            layout,
            training,
            pairs,
            first_round,
            model,
        })
    }

    /// Follows the loss on these rows, from the first round on.
    pub fn validate_on(
        &mut self,
        loss: Loss,
        examples: &Examples,
        control: &Control,
    ) -> Result<()> {
        let objective = loss.objective(examples.target)?;
        examples.check(self.model.n_features, objective.n_outputs())?;
        require!(
            self.n_rounds() == 0 && objective.n_outputs() == self.model.n_outputs(),
            "validation needs the training classes, and comes before the first round"
        );
        let mut sample = Sample::new(examples, objective, &self.model.base, &self.layout, control)?;
        sample.advance(&[], &mut []);
        let n_parts = if sample.n_rows() > THREADED_ROWS { parallel::n_threads() } else { 1 };
        self.validation = Some((sample, (0..n_parts).map(|_| RowPartition::default()).collect()));
        Ok(())
    }

    pub fn n_rounds(&self) -> usize {
        self.model.temperatures.len()
    }

    /// The base and the new rounds.
    pub fn model(&self) -> &Model {
        &self.model
    }

    fn sample(&self, is_validation: bool) -> Result<&Sample> {
        let validation = self.validation.as_ref().map(|(sample, _)| sample);
        let sample = if is_validation { validation } else { Some(&self.training) };
        sample.ok_or_else(|| Error::Invalid("there are no validation rows".into()))
    }

    /// As `[row][output]`.
    pub fn scores(&self, is_validation: bool) -> Result<Vec<f64>> {
        let sample = self.sample(is_validation)?;
        let (mut scores, unit) = (memory::with_capacity(sample.scores.len())?, sample.score_unit());
        scores.extend(sample.scores.iter().map(|score| score * unit));
        Ok(scores)
    }

    /// The mean loss before the first round and after each, in stored units and in the caller's.
    pub fn losses(&self, is_validation: bool) -> Result<Vec<[f64; 2]>> {
        let Sample { losses, objective, target, .. } = self.sample(is_validation)?;
        Ok(losses.iter().map(|&loss| [loss, objective.unscaled(loss, target.unit)]).collect())
    }

    /// Replaces the next round's gradients and hessians by the caller's, each `[row][output]`.
    pub fn set_gradients(&mut self, gradients: &[f64], hessians: &[f64]) -> Result<()> {
        let (n_rows, n_outputs) = (self.training.n_rows(), self.model.n_outputs());
        require!(
            gradients.len() == self.pairs.len() && hessians.len() == self.pairs.len(),
            "the loss must return a gradient and a hessian for each score"
        );
        if let Some(at) = gradients
            .iter()
            .zip(hessians)
            .position(|(g, h)| !(g.is_finite() && h.is_finite() && *h >= 0.0))
        {
            let (row, gradient, hessian) = (at / n_outputs, gradients[at], hessians[at]);
            return Err(Error::Invalid(format!(
                "the loss returned the gradient {gradient} and the hessian {hessian} for training row \
                 {row}; both must be finite, and the hessian not negative"
            )));
        }
        let [gradient, hessian] = [gradients, hessians].map(math::unit_of);
        self.units = Units { gradient, hessian, ..self.units };
        for (output, pairs) in self.pairs.chunks_mut(n_rows).enumerate() {
            for (row, pair) in pairs.iter_mut().enumerate() {
                let (at, weight) = (
                    row * n_outputs + output,
                    self.training.weights.values.get(row).unwrap_or(&1.0),
                );
                *pair = [gradients[at] / gradient, hessians[at] / hessian]
                    .map(|term| (weight * term) as f32);
            }
        }
        Ok(())
    }

    pub fn grow(&mut self, n_rounds: usize, control: &Control) -> Result<()> {
        for _ in 0..n_rounds {
            control.check()?;
            self.grow_round(control)?;
            control.advance();
        }
        Ok(())
    }

    fn grow_round(&mut self, control: &Control) -> Result<()> {
        let n_rows = self.training.n_rows();
        self.draw_rows();
        let mut growers = std::mem::take(&mut self.growers);
        let mut nodes = std::mem::take(&mut self.training.nodes);
        let idle = std::sync::Mutex::new(growers.iter_mut());
        let grower = || idle.lock().ok().and_then(|mut idle| idle.next());
        let grow = |grower: &mut Option<&mut Grower>, (output, nodes)| {
            self.grow_tree(grower.as_mut().ok_or(Error::Cancelled)?, output, nodes, control)
        };
        let outputs = nodes.chunks_mut(n_rows).enumerate();
        let grown = if self.layout.groups.len() == 1 {
            parallel::try_map(outputs, grower, grow)
        } else {
            let mut grower = grower();
            outputs.map(|output| grow(&mut grower, output)).collect()
        };
        (self.growers, self.training.nodes) = (growers, nodes);
        let mut grown = grown?;
        let steps: Vec<_> = grown.iter_mut().map(|tree| std::mem::take(&mut tree.steps)).collect();
        self.training.advance(&steps, &mut self.pairs);
        self.units = self.training.objective.units(self.training.target.unit);
        // At its leaf's best value such a row's gradient would be 0; halfway sets it apart.
        grown[0].plateau_rows.iter().for_each(|&row| self.pairs[row][0] /= 2.0);
        if let Some((sample, partitions)) = &mut self.validation {
            let (n_rows, n_parts) = (sample.n_rows(), partitions.len());
            for (tree, mut nodes) in grown.iter().zip(sample.nodes.chunks_mut(n_rows)) {
                let parts = partitions.iter_mut().enumerate().filter_map(|(at, partition)| {
                    let rows = even_part(0..n_rows, at, n_parts);
                    Some((nodes.split_off_mut(..rows.len())?, rows, partition))
                });
                parallel::map_evenly(n_parts > 1, parts, |(nodes, rows, partition)| {
                    partition.start(rows, |_| true);
                    partition.replay(&sample.matrix, &self.layout, &tree.shape.splits, nodes);
                    partition.write_nodes(nodes);
                });
            }
            sample.advance(&steps, &mut []);
        }
        self.model.members.extend(grown.into_iter().map(|tree| tree.member));
        self.model.temperatures.push(1.0);
        Ok(())
    }

    /// A row's draw follows from the seed, the round and its position.
    fn draw_rows(&mut self) {
        let seed = derive_seed(!self.settings.seed, self.first_round + self.n_rounds());
        let limit = (self.settings.subsample * u64::MAX as f64) as u64;
        let weights = &self.training.weights.values;
        let has_weight = |row: usize| weights.get(row).is_none_or(|&weight| weight > 0.0);
        parallel::for_row_blocks(&mut self.is_drawn, 1, |rows, is_drawn| {
            for (is_drawn, row) in is_drawn.iter_mut().zip(rows) {
                *is_drawn = has_weight(row) & (derive_seed(seed, row) <= limit);
            }
        });
    }

    fn grow_tree(
        &self,
        grower: &mut Grower,
        output: usize,
        nodes: &mut [u32],
        control: &Control,
    ) -> Result<Grown> {
        let Self { settings, layout, training, units, .. } = self;
        let pairs = &self.pairs[output * nodes.len()..][..nodes.len()];
        let number = (self.first_round + self.n_rounds()) * self.model.n_outputs() + output;
        let is_threaded = layout.groups.len() > 1;
        let diverged = || {
            Error::Invalid(format!(
                "boosting diverged at learning_rate={}; lower it",
                settings.learning_rate
            ))
        };
        let quantization =
            Quantization::new(pairs, number as u64, is_threaded).ok_or_else(diverged)?;
        let [gradient_scale, hessian_scale] = quantization.scales.map(f64::from);
        let l1 = settings.l1_regularization / training.weights.unit / units.gradient;
        let l2 = (settings.l2_regularization / training.weights.unit / units.hessian)
            .max(self.least_l2[output] * self.mean_weight);
        let limits = Limits {
            l1: (l1 * gradient_scale).min(1e100),
            l2: (l2 * hessian_scale).min(1e100),
            least_hessian: (LEAST_HESSIAN * self.mean_weight * hessian_scale).max(1.0),
            least_rows: settings.min_samples_leaf.min(nodes.len()) as i64,
            count_bits: quantization.count_bits,
            row_hessian: self.mean_weight * hessian_scale,
        };
        let source = Source { layout, matrix: &training.matrix, pairs, quantization, control };
        let seed = derive_seed(settings.seed, number);
        let shape = grower
            .grow(&TreeTask { source, settings, limits, is_drawn: &self.is_drawn, seed }, nodes)?;

        let weights = &training.weights.values;
        let terms = always_inline!(|row: usize| {
            let drawn =
                f64::from(u8::from(self.is_drawn.get(row).is_none_or(|&is_drawn| is_drawn)));
            let [gradient, hessian] = pairs[row].map(|term| f64::from(term) * drawn);
            [gradient, hessian, weights.get(row).copied().unwrap_or(1.0), 0.0]
        });
        let sums = parallel::sums_by_slot(
            is_threaded,
            shape.counts.len(),
            nodes.len(),
            |row| nodes[row] as usize,
            terms,
        );
        let (mut values, plateau_rows) = if training.objective.renews_leaves() {
            let weight = |row: usize| {
                if self.is_drawn.get(row) == Some(&false) { 0.0 } else { weights[row] }
            };
            renew_leaves(&*training.objective, training.rows(), weight, nodes, sums.len())
        } else {
            let to_score = units.gradient / units.hessian / units.score;
            let value = |&[gradient, hessian, ..]: &[f64; 4]| {
                let pull = to_score * (gradient.clamp(-l1, l1) - gradient);
                let step = newton::step(pull, hessian + l2);
                if training.objective.has_hessians()
                    && newton::overshoots(step, settings.learning_rate)
                {
                    newton::damped_step(
                        pull,
                        hessian + l2,
                        self.mean_weight,
                        settings.learning_rate,
                    )
                } else {
                    step
                }
            };
            (sums.iter().map(value).collect(), Vec::new())
        };
        if !settings.monotonic.is_empty() {
            let mut masses: Vec<f64> = sums.iter().map(|sums| sums[1]).collect();
            leaves::constrain(&shape, layout, settings, &mut values, &mut masses);
        }
        let steps: Vec<f64> =
            values.iter().map(|value| settings.learning_rate * (value * units.score)).collect();
        steps.iter().all(|step| step.is_finite()).ok_or_else(diverged)?;
        let leaf_weights: Vec<f64> = sums.iter().map(|sums| sums[2]).collect();
        let tree = leaves::tree_of(
            &shape,
            layout,
            &values,
            &leaf_weights,
            [units.score, training.weights.unit],
        );
        let member = Member {
            tree: Arc::new(tree),
            offset: output,
            weight: settings.learning_rate,
            table: None,
        };
        Ok(Grown { shape, member, steps, plateau_rows })
    }
}
