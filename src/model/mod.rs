//! Every model is trees, a way to combine their leaves, and a link.

pub mod arrays;
mod describe;
mod link;
pub mod median;
pub mod numbers;
mod validate;

pub use describe::Description;
pub use link::{Link, LinkKind};

use crate::error::{Error, Result};
use crate::require;
use crate::tree::{Table, Tree};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Sum,
    Mean,
    /// The weighted median.
    Median,
}

impl Combine {
    /// In the order of their numbers in a saved model.
    pub const NAMED: [(&str, Self); 3] =
        [("sum", Self::Sum), ("mean", Self::Mean), ("median", Self::Median)];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub tree: Arc<Tree>,
    /// The first score that it adds to.
    pub offset: usize,
    pub weight: f64,
    /// What the leaves add, where that is not what the tree predicts: votes or log-odds.
    pub table: Option<Arc<Table>>,
}

impl Member {
    pub fn plain(tree: Arc<Tree>) -> Self {
        Self { tree, offset: 0, weight: 1.0, table: None }
    }

    #[inline]
    pub fn outputs(&self) -> &Table {
        self.table.as_deref().unwrap_or_else(|| self.tree.values())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub n_features: usize,
    /// The scores before any tree.
    pub base: Vec<f64>,
    pub members: Vec<Member>,
    pub members_per_round: usize,
    /// Per round, for the model that ends there.
    pub temperatures: Vec<f64>,
    pub combine: Combine,
    pub link: Link,
}

impl Model {
    /// The mean of trees that predict `n_outputs` columns.
    pub fn bag(n_features: usize, n_outputs: usize, members: Vec<Member>) -> Self {
        let base = vec![0.0; n_outputs];
        let temperatures = vec![1.0; members.len()];
        Self {
            n_features,
            base,
            members,
            members_per_round: 1,
            temperatures,
            combine: Combine::Mean,
            link: Link::IDENTITY,
        }
    }

    /// The features that some split reads, in rising order.
    pub fn used_features(&self) -> Vec<usize> {
        let mut is_used = vec![false; self.n_features];
        for member in &self.members {
            for (feature, _) in member.tree.nodes.iter().filter_map(|&word| Tree::decode(word)) {
                is_used[feature] = true;
            }
        }
        (0..self.n_features).filter(|&feature| is_used[feature]).collect()
    }

    pub fn n_outputs(&self) -> usize {
        self.base.len()
    }

    pub fn temperature(&self) -> f64 {
        self.temperatures.last().copied().unwrap_or(1.0)
    }

    /// What a member's outputs are multiplied by in the scores; 1 for a median.
    pub fn factor(&self, member: &Member) -> f64 {
        match self.combine {
            Combine::Sum => member.weight,
            Combine::Mean => 1.0 / self.members.len() as f64,
            Combine::Median => 1.0,
        }
    }

    pub fn rounds(&self, rounds: std::ops::Range<usize>) -> Result<Self> {
        let n_rounds = self.temperatures.len();
        require!(
            rounds.start <= rounds.end && rounds.end <= n_rounds,
            "the model has only {n_rounds} rounds"
        );
        require!(
            !rounds.is_empty() || self.combine == Combine::Sum,
            "a mean or median needs a tree"
        );
        let members = self.members
            [rounds.start * self.members_per_round..rounds.end * self.members_per_round]
            .to_vec();
        Ok(Self {
            base: self.base.clone(),
            members,
            temperatures: self.temperatures[rounds].to_vec(),
            ..*self
        })
    }

    pub fn member(&self, index: usize) -> Result<&Member> {
        let n_trees = self.members.len();
        self.members
            .get(index)
            .ok_or_else(|| Error::Invalid(format!("the model has only {n_trees} trees")))
    }

    /// One tree as a model of its own, which reads the given `features` only.
    pub fn lone_tree(&self, index: usize, features: Option<&[u32]>) -> Result<Self> {
        let mut tree = self.member(index)?.tree.clone();
        if let Some(features) = features {
            let numbers: std::collections::HashMap<u32, u32> =
                features.iter().enumerate().rev().map(|(new, &old)| (old, new as u32)).collect();
            let renumbered =
                Arc::make_mut(&mut tree).renumber_features(|old| numbers.get(&old).copied());
            require!(
                renumbered.is_some() && !features.is_empty(),
                "the tree uses other features than those given"
            );
        }
        Ok(Self::bag(
            features.map_or(self.n_features, <[u32]>::len),
            tree.values().width,
            vec![Member::plain(tree)],
        ))
    }

    /// Each tree votes for its likeliest class of each output; `None` restores the probabilities.
    pub fn with_hard_votes(&self, n_classes: Option<&[usize]>) -> Result<Self> {
        let mut model = self.clone();
        for member in &mut model.members {
            let probabilities = member.tree.values();
            let width = n_classes.map_or(probabilities.width, |counts| counts.iter().sum());
            require!(
                self.combine == Combine::Mean && width == probabilities.width,
                "these trees cannot vote for these classes"
            );
            member.table = n_classes.map(|n_classes| {
                let mut votes = Table::for_classes(width);
                for leaf in 0..probabilities.n_rows() {
                    let outputs = n_classes
                        .iter()
                        .scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));
                    votes.push(
                        outputs
                            .filter(|columns| !columns.is_empty())
                            .map(|columns| (probabilities.argmax(leaf, columns), 1.0)),
                    );
                }
                Arc::new(votes)
            });
        }
        Ok(model)
    }

    pub fn concatenate<'a>(models: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let mut models = models.into_iter();
        let mut whole = models
            .next()
            .ok_or_else(|| Error::Invalid("there are no models to join".into()))?
            .clone();
        let kind = |model: &Self| {
            (
                model.n_features,
                model.n_outputs(),
                model.members_per_round,
                model.combine,
                model.link,
            )
        };
        for model in models {
            require!(
                kind(model) == kind(&whole),
                "the models differ in their features, outputs or kind"
            );
            whole.members.extend_from_slice(&model.members);
            whole.temperatures.extend(&model.temperatures);
        }
        Ok(whole)
    }
}
