//! Grows a tree: which node is split next, and when a node becomes a leaf.

mod grower;
#[cfg(test)]
mod large_tests;
mod plan;
mod rows;
mod settings;
mod small_subtree;
#[cfg(test)]
mod tests;

pub use grower::Grower;
pub use settings::TreeSettings;
