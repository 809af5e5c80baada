//! Rows that must be copied anyway keep only the columns that the trees read. For wide or sparse
//! input, that lets many rows share a block.

use crate::model::{Member, Model};
use crate::tree::Tree;
use std::sync::Arc;

pub struct Narrowing {
    /// Each column's place in a copied row. The last place takes all that no tree reads.
    pub places: Vec<u32>,
    pub width: usize,
}

impl Narrowing {
    /// `None` if the trees read most columns.
    pub fn new(model: &Model) -> Option<Self> {
        let mut is_read = vec![false; model.n_features];
        let words = model.members.iter().flat_map(|member| &member.tree.nodes);
        words
            .filter_map(|&word| Tree::decode(word))
            .for_each(|(feature, _)| is_read[feature] = true);
        let (n_read, mut next) = (is_read.iter().filter(|&&own| own).count(), 0..);
        let place =
            |&is_read: &bool| if is_read { next.next().unwrap_or(0) } else { n_read as u32 };
        (2 * n_read < model.n_features)
            .then(|| Self { places: is_read.iter().map(place).collect(), width: n_read + 1 })
    }

    /// The model for the copied rows.
    pub fn apply(&self, model: &Model) -> Model {
        let mut model = Model { n_features: self.width, ..model.clone() };
        for Member { tree, .. } in &mut model.members {
            Arc::make_mut(tree).renumber_features(|feature| Some(self.places[feature as usize]));
        }
        model
    }
}
