//! Rows that must be copied anyway keep only the columns that the trees read. For wide or sparse
//! input, that lets many rows share a block.

use crate::model::Model;

pub struct Narrowing {
    /// Each column's place in a copied row. The last place takes all that no tree reads.
    pub places: Vec<u32>,
    pub width: usize,
}

impl Narrowing {
    /// `None` if the trees read most columns.
    pub fn new(model: &Model) -> Option<Self> {
        let used = model.used_features();
        let mut places = vec![used.len() as u32; model.n_features];
        used.iter().zip(0..).for_each(|(&feature, place)| places[feature] = place);
        (2 * used.len() < model.n_features).then(|| Self { places, width: used.len() + 1 })
    }

    /// Where a copied row holds a feature, with or without a narrowing.
    pub fn place(narrowing: Option<&Self>, feature: u32) -> u32 {
        narrowing.map_or(feature, |narrowing| narrowing.places[feature as usize])
    }
}
