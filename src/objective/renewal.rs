//! Leaf values for the losses whose hessians say nothing about them.

use super::interface::{Evaluation, Objective, Renewal, Rows};
use crate::runtime::parallel;

/// So many equal residuals make a plateau, if they hold a third of their leaf's weight.
const PLATEAU_ROWS: usize = 5;

/// Each leaf's value, and the rows of the plateaus that hide other rows. `leaves` has each row's.
pub fn renew_leaves(
    objective: &dyn Objective,
    rows: Rows,
    weight: impl Fn(usize) -> f64,
    leaves: &[u32],
    n_leaves: usize,
) -> (Vec<f64>, Vec<usize>) {
    let residuals = || leaves.iter().map(|&leaf| leaf as usize).zip(rows.residuals()).enumerate();
    let mut groups = vec![Vec::new(); n_leaves];
    for (row, (leaf, residual)) in residuals().filter(|(row, _)| weight(*row) > 0.0) {
        groups[leaf].push((residual, weight(row)));
    }
    let renewed = parallel::map_evenly(leaves.len() > 4096, groups, |mut pairs| {
        if pairs.is_empty() {
            return (0.0, None);
        }
        let Renewal { value, centre } = objective.renew_leaf(&mut pairs);
        (value, is_plateau(&pairs, centre).then_some(centre))
    });
    let (values, plateaus): (Vec<_>, Vec<_>) = renewed.into_iter().unzip();
    let mut plateau_rows = Vec::new();
    if plateaus.iter().any(Option::is_some) {
        let mut terms = Evaluation::new(objective, leaves.len());
        terms.update(objective, rows);
        let mut plateau_gradients = vec![None; n_leaves];
        for (row, (leaf, residual)) in residuals() {
            if plateaus[leaf] == Some(residual) {
                plateau_gradients[leaf] = Some(terms.gradients[row]);
                plateau_rows.push(row);
            }
        }
        let mut hides_rows = vec![false; n_leaves];
        for (row, (leaf, residual)) in residuals() {
            hides_rows[leaf] |= weight(row) > 0.0
                && plateau_gradients[leaf] == Some(terms.gradients[row])
                && plateaus[leaf] != Some(residual);
        }
        plateau_rows.retain(|&row| hides_rows[leaves[row] as usize]);
    }
    (values, plateau_rows)
}

/// Whether many of the (residual, weight) pairs lie at `centre`. The steps near such a plateau but
/// never cross it, so its rows can keep the gradient of the rows beyond them, and hide these.
fn is_plateau(pairs: &[(f64, f64)], centre: f64) -> bool {
    let tied = pairs.iter().filter(|pair| pair.0 == centre);
    centre != 0.0
        && tied.clone().count() >= PLATEAU_ROWS
        && 3.0 * tied.map(|pair| pair.1).sum::<f64>() >= pairs.iter().map(|pair| pair.1).sum()
}
