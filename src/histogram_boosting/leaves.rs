//! Gives a grown tree its leaves' values, from sums that were not rounded.

use super::HistogramSettings;
use super::binned::Layout;
use super::grower::Shape;
use super::partition::BinSplit;
use crate::criterion::Criterion;
use crate::tree::{Condition, Split, Table, TrainingStats, Tree};

/// Moves the values of the leaves, where they must, into the order that the constraints ask for.
/// Both lists have an entry per node; `masses` weigh the leaves in their ancestors' means.
pub fn constrain(
    shape: &Shape,
    layout: &Layout,
    settings: &HistogramSettings,
    values: &mut [f64],
    masses: &mut [f64],
) {
    for (at, &(node, _)) in shape.splits.iter().enumerate().rev() {
        let (left, right) = (2 * at + 1, 2 * at + 2);
        masses[node] = masses[left] + masses[right];
        let right_part = masses[right] / masses[node].max(f64::MIN_POSITIVE);
        values[node] = values[left] + (values[right] - values[left]) * right_part;
    }
    let mut bounds = vec![[f64::MIN, f64::MAX]; values.len()];
    for (at, &(node, split)) in shape.splits.iter().enumerate() {
        let children = [2 * at + 1, 2 * at + 2];
        for child in children {
            bounds[child] = bounds[node];
            values[child] = values[child].max(bounds[node][0]).min(bounds[node][1]);
        }
        let sign = settings.sign(layout.features[split.feature].feature);
        if sign != 0 {
            let middle = values[children[0]].midpoint(values[children[1]]);
            for (child, side) in children.into_iter().zip([sign > 0, sign < 0].map(usize::from)) {
                bounds[child][side] = middle;
                values[child] = values[child].max(bounds[child][0]).min(bounds[child][1]);
            }
        }
    }
}

/// `values` and `weights` have an entry per node, in units of `units`.
pub fn tree_of(
    shape: &Shape,
    layout: &Layout,
    values: &[f64],
    weights: &[f64],
    units: [f64; 2],
) -> Tree {
    let [value_unit, weight_unit] = units;
    let training = TrainingStats {
        criterion: Criterion::SquaredError,
        n_outputs: 1,
        weight_unit,
        value_unit,
        ..TrainingStats::default()
    };
    let mut tree = Tree { fitted: Table::dense(1, Vec::new()), training, ..Tree::default() };
    let mut split_of = vec![None; values.len()];
    shape.splits.iter().enumerate().for_each(|(at, &(node, _))| split_of[node] = Some(at));
    let mut pending = vec![0];
    while let Some(node) = pending.pop() {
        match split_of[node] {
            Some(at) => {
                push_split(&mut tree, layout, &shape.splits[at].1);
                pending.extend([2 * at + 2, 2 * at + 1]);
            }
            None => {
                tree.push_leaf(shape.counts[node] as usize, weights[node], 0.0, [(0, values[node])])
            }
        }
    }
    tree
}

fn push_split(tree: &mut Tree, layout: &Layout, BinSplit { feature, left }: &BinSplit) {
    let (bins, missing_left) = (&layout.features[*feature], left.contains(0));
    let codes: Vec<u32>;
    let condition = if bins.is_categorical {
        let all = 0..bins.thresholds.len() as u32;
        codes = all.filter(|&code| left.contains(code as usize + 1) != missing_left).collect();
        Condition::Categories(&codes)
    } else {
        Condition::Threshold(bins.thresholds.get(left.last() - 1).copied().unwrap_or(f64::INFINITY))
    };
    tree.push_split(Split { feature: bins.feature, missing_left, condition });
}
