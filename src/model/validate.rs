//! Checks a model that was read from arrays, whose lists have the lengths that its shapes give.

use super::{Combine, Member, Model};
use crate::error::{Limit, Result};
use crate::require;
use crate::tree::{LEAF, Table, Tree};

/// Without a branch, so that long lists are checked with vector code.
fn all<T: Copy>(list: &[T], holds: impl Fn(T) -> bool) -> bool {
    list.iter().fold(true, |all, &item| all & holds(item))
}

fn is_positive(value: f64) -> bool {
    (value > 0.0) & value.is_finite()
}

impl Model {
    pub(super) fn validate(&self) -> Result<()> {
        require!(
            self.n_features > 0 && self.members_per_round > 0,
            "the model has no features, or no trees in a round"
        );
        Limit::COLUMNS.check(self.n_features)?;
        Limit::CLASSES.check(self.n_outputs())?;
        Limit::NODES.check(self.members.iter().map(|member| member.tree.nodes.len()).sum())?;
        self.link.check(self.n_outputs())?;
        require!(all(&self.base, f64::is_finite), "a base score is not finite");
        require!(
            all(&self.temperatures, |value| is_positive(value) & value.is_normal()),
            "a temperature is not a positive number"
        );
        require!(
            self.combine == Combine::Sum || !self.members.is_empty(),
            "a mean or median needs a tree"
        );
        require!(
            self.combine != Combine::Median || self.n_outputs() == 1,
            "a median needs exactly one output"
        );
        self.members.iter().try_for_each(|member| self.validate_member(member))
    }

    fn validate_member(&self, member: &Member) -> Result<()> {
        let tree = &*member.tree;
        require!(
            member.weight.is_finite() && member.weight >= 0.0,
            "a tree's weight is negative or not finite"
        );
        require!(
            member.offset + member.outputs().width <= self.n_outputs(),
            "a tree adds to a score that the model lacks"
        );
        require!(
            tree.fitted.width > 0 && tree.values().width == tree.fitted.width,
            "a tree's tables differ in width"
        );
        require!(
            tree.training.n_outputs > 0
                && is_positive(tree.training.weight_unit)
                && is_positive(tree.training.value_unit),
            "a tree's units are not positive"
        );
        // Each node fills one open place, and a split opens two: no cycle can be written this way.
        let mut open = 1isize;
        let mut least = 1;
        for &word in &tree.nodes {
            least = open.min(least);
            open += if word == LEAF { -1 } else { 1 };
        }
        require!(least > 0 && open == 0, "the nodes do not form a tree");
        let is_known =
            |word| Tree::decode(word).is_none_or(|(feature, _)| feature < self.n_features);
        require!(all(&tree.nodes, is_known), "a split uses a feature that the model lacks");
        require!(all(&tree.thresholds, |value| !value.is_nan()), "a threshold is NaN");
        let mut codes = &tree.codes[..];
        let is_sound = |codes: &[u32]| {
            codes.is_sorted_by(|a, b| a < b)
                && all(codes, |code| (code as usize) < Limit::CATEGORIES.most)
        };
        require!(
            tree.code_counts
                .iter()
                .all(|&count| codes.split_off(..count as usize).is_some_and(is_sound)),
            "a split's categories are out of order or out of range"
        );
        require!(
            all(&tree.training.weights, is_positive)
                && tree.training.weights.iter().sum::<f64>().is_finite(),
            "a leaf's weight is not a positive number"
        );
        require!(
            all(&tree.training.impurities, f64::is_finite)
                && all(&tree.training.recorded, f64::is_finite),
            "an impurity is not finite"
        );
        [Some(&tree.fitted), tree.adjusted.as_ref(), member.table.as_deref()]
            .into_iter()
            .flatten()
            .try_for_each(validate_table)
    }
}

fn validate_table(table: &Table) -> Result<()> {
    require!(all(&table.values, f64::is_finite), "a leaf's value is not finite");
    let is_ordered = |&[start, end]: &[u32; 2]| {
        table.columns[start as usize..end as usize].is_sorted_by(|a, b| a < b)
    };
    require!(table.starts.array_windows().all(is_ordered), "a leaf's columns are out of order");
    Ok(())
}
