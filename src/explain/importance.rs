//! Each feature's part of the decrease in impurity.

use crate::model::Model;
use crate::runtime::parallel;
use crate::tree::Tree;

/// Averaged by the trees' weights; sums to 1, or is all zero. With `normalise_trees`, every tree
/// counts alike however much impurity it removes.
pub fn importances(model: &Model, normalise_trees: bool) -> Vec<f64> {
    let mut totals = vec![0.0; model.n_features];
    for members in model.members.chunks(64) {
        let decreases = parallel::map(members, |member| member.tree.statistics(|_, _| {}));
        for (member, all) in members.iter().zip(decreases) {
            let whole = if normalise_trees { all.decreases.iter().sum() } else { all.weights[0] };
            for (&word, decrease) in member.tree.nodes.iter().zip(all.decreases) {
                if let (Some((feature, _)), true) = (Tree::decode(word), whole > 0.0) {
                    totals[feature] += member.weight * (decrease / whole);
                }
            }
        }
    }
    let sum = totals.iter().sum::<f64>();
    totals.into_iter().map(|total| if sum > 0.0 { total / sum } else { 0.0 }).collect()
}
