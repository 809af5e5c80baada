//! Rows that must be copied anyway keep only the columns that the trees read. For wide or sparse
//! input, that lets many rows share a block.

use crate::model::Model;
use crate::tree::Tree;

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

    /// Where a copied row holds a feature, with or without a narrowing.
    pub fn place(narrowing: Option<&Self>, feature: u32) -> u32 {
        narrowing.map_or(feature, |own| own.places[feature as usize])
    }
}
