//! A fitted member, as the rules see it.

use crate::runtime::parallel;
use crate::tree::Table;

pub struct Fit<'a> {
    /// Each row's group.
    pub groups: &'a [u32],
    /// Per group: the class probabilities or the value that the member predicts.
    pub outputs: &'a Table,
    /// Per group: its weight in the task, and for classes, each class's proportion of that.
    pub weights: &'a [f64],
    pub means: &'a Table,
    /// Whether the groups are single rows, which new rows will not fall into.
    pub is_per_row: bool,
}

impl Fit<'_> {
    pub fn n_groups(&self) -> usize {
        self.weights.len()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// Each group's likeliest class.
    pub fn votes(&self) -> Vec<u32> {
        (0..self.n_groups())
            .map(|group| self.outputs.argmax(group, 0..self.outputs.width) as u32)
            .collect()
    }

    /// The weighted fraction of wrong votes. It is 0 only if no row of positive `given` weight is
    /// wrong, however far that row's weight has fallen since.
    pub fn error(&self, votes: &[u32], classes: &[u32], given: &[f64]) -> f64 {
        let mut wrong = 0.0;
        for (group, (&vote, weight)) in votes.iter().zip(self.weights).enumerate() {
            self.means.for_each(group, |class, proportion| {
                wrong += if class == vote as usize { 0.0 } else { proportion * weight }
            });
        }
        let is_wrong = |((&group, &label), &weight): ((&u32, &u32), &f64)| {
            votes[group as usize] != label && weight > 0.0
        };
        if wrong > 0.0 || self.groups.iter().zip(classes).zip(given).any(is_wrong) {
            (wrong / self.total_weight()).max(f64::MIN_POSITIVE)
        } else {
            0.0
        }
    }
}

/// The sum of `term(row)` for each slot that `slot_of(row)` names.
#[inline(always)]
pub fn sum_by_slot(
    n_slots: usize,
    n_rows: usize,
    slot_of: impl Fn(usize) -> usize + Sync,
    term: impl Fn(usize) -> f64 + Sync,
) -> Vec<f64> {
    let sums = parallel::sums_by_slot(true, n_slots, n_rows, slot_of, |row| [term(row)]);
    sums.into_flattened()
}
