//! Minimal cost-complexity pruning. Costs are impurity per unit of the root's weight.

use super::{LEAF, Node, Table, TrainingStats, Tree};
use std::collections::BinaryHeap;

/// The smallest subtree that minimises its cost plus `alpha` for each leaf.
pub fn pruned(tree: &Tree, alpha: f64) -> Tree {
    let nodes = tree.linked();
    let n = tree.nodes.len();
    let decreases = tree.statistics(|_, _| {}).decreases;
    let price = alpha * tree.training.weights.iter().sum::<f64>() * (1.0 + 1e-12);
    // What keeping a node's best subtree saves.
    let mut savings = vec![0.0; n];
    let mut sizes = vec![1; n];
    for at in (0..n).rev() {
        if let Node::Split { right, .. } = nodes[at] {
            savings[at] = (savings[at + 1] + savings[right] + decreases[at] - price).max(0.0);
            sizes[at] += sizes[at + 1] + sizes[right];
        }
    }
    let mut values = vec![Vec::new(); n];
    let all = tree.statistics(|at, fitted| {
        if savings[at] == 0.0 {
            values[at] = fitted.to_vec();
        }
    });
    let emptied = |table: &Table| Table {
        width: table.width,
        starts: table.starts.first().copied().into_iter().collect(),
        ..Table::default()
    };
    let TrainingStats { criterion, n_outputs, weight_unit, value_unit, .. } = tree.training;
    let training = TrainingStats::new(criterion, n_outputs, weight_unit, value_unit);
    let fitted = emptied(&tree.fitted);
    let adjusted = tree.adjusted.as_ref().map(emptied);
    let mut kept = Tree { fitted, adjusted, training, ..Tree::default() };
    let mut at = 0;
    let mut leaf = 0;
    while at < n {
        match nodes[at] {
            Node::Split { split, .. } if savings[at] > 0.0 => {
                kept.push_split(split);
                kept.training.recorded.extend(tree.record(at - leaf));
                at += 1;
            }
            _ => {
                let leaves = leaf..leaf + sizes[at] / 2 + 1;
                kept.nodes.push(LEAF);
                kept.training.n_samples.push(all.n_samples[at]);
                kept.training.weights.push(all.weights[at]);
                kept.training.impurities.push(all.impurities[at]);
                kept.fitted.push(values[at].drain(..));
                if let Some(adjusted) = &mut kept.adjusted {
                    adjusted
                        .push(tree.mean_of(tree.values(), leaves.clone()).into_iter().enumerate());
                }
                (at, leaf) = (at + sizes[at], leaves.end);
            }
        }
    }
    kept
}

/// The alphas at which the weakest split goes, from the whole tree down to the root, and the
/// cost at each.
pub fn pruning_path(tree: &Tree) -> (Vec<f64>, Vec<f64>) {
    let all = tree.statistics(|_, _| {});
    // Per subtree, its steps as (alpha's bits, splits removed); the latest is on top. A split
    // takes with it the steps below it that would come later than its own.
    let mut parts: Vec<BinaryHeap<(u64, u32)>> = Vec::new();
    for (&word, &decrease) in tree.nodes.iter().zip(&all.decreases).rev() {
        let mut steps = BinaryHeap::new();
        if word != LEAF {
            parts.drain(parts.len() - 2..).for_each(|mut child| steps.append(&mut child));
            let mut total = decrease / all.weights[0];
            let mut count = 1;
            while let Some(&(alpha, n_removed)) =
                steps.peek().filter(|step| f64::from_bits(step.0) >= total / f64::from(count))
            {
                (total, count) =
                    (total + f64::from_bits(alpha) * f64::from(n_removed), count + n_removed);
                steps.pop();
            }
            steps.push(((total / f64::from(count)).abs().to_bits(), count));
        }
        parts.push(steps);
    }
    let mut cost = tree
        .training
        .weights
        .iter()
        .zip(&tree.training.impurities)
        .map(|(w, i)| w * i)
        .sum::<f64>()
        / all.weights[0];
    let steps = parts.pop().unwrap_or_default().into_sorted_vec();
    let step = |(alpha, count): (u64, u32)| {
        cost += f64::from_bits(alpha) * f64::from(count);
        [f64::from_bits(alpha), cost]
            .map(|value| tree.training.criterion.unscaled(value, tree.training.value_unit))
            .into()
    };
    [(0, 0)].into_iter().chain(steps).map(step).unzip()
}
