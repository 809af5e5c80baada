//! Forests: trees grown on samples of the rows and features, and what the rows left out tell.

mod out_of_bag;
mod sampling;

pub use out_of_bag::{out_of_bag, permutation_importance};
pub use sampling::{Sampling, SamplingSettings, Stream};

use crate::data::{Dataset, Target};
use crate::error::Result;
use crate::grow::{Grower, TreeSettings};
use crate::model::{Member, Model};
use crate::require;
use crate::runtime::{Control, memory, parallel};
use crate::stats::Task;
use std::ops::Range;
use std::sync::Arc;

/// The mean of a range of members; each depends only on the seed and its number.
pub fn grow_forest(
    dataset: &Dataset,
    target: &Target,
    settings: &TreeSettings,
    sampling: &Sampling,
    seed: u64,
    members: Range<usize>,
    control: &Control,
) -> Result<Model> {
    let (weights, weight_unit) = sampling.row_weights();
    let task = Task {
        labels: target.labels(),
        widths: &target.widths,
        weights,
        weight_unit,
        value_unit: target.unit,
    };
    settings.check(dataset, &task)?;
    require!(
        sampling.n_features() == dataset.n_features(),
        "the sampling is for another number of features"
    );
    require!(!members.is_empty(), "a forest needs a tree");
    crate::error::Limit::NODES.check(members.len())?;
    memory::ensure_room(members.len() * 1024)?;
    settings.prepare(dataset)?;
    let workspace = || (Grower::new(dataset, settings, control), Vec::new());
    let trees = parallel::try_map(members, workspace, |(grower, weights), member| {
        control.check()?;
        sampling.weigh(seed, member, Some(target), weights);
        let features = sampling.features(seed, member);
        let tree = grower.grow(
            &Task { weights, ..task },
            features.as_deref(),
            Stream::Tree.seed(seed, member),
        )?;
        control.advance();
        Ok(Member::plain(Arc::new(tree)))
    })?;
    Ok(Model::bag(dataset.n_features(), target.n_columns(), trees))
}
