//! Second-order boosting on binned features, with the rows sharded by thread.
//!
//! - A *bin* is a range of one feature's values; bin 0 holds the missing ones.
//! - A *tile* is a few features whose histograms fit in cache together.
//! - A *shard* is the run of rows that one thread holds for the whole fit.
//! - A *cell* is a row's gradient, hessian and count, rounded and packed into one word.
//!
//! A split takes four steps, and only histograms pass between shards:
//!
//! | Step | Threads divide | File |
//! | --- | --- | --- |
//! | Partition the node's rows | the shards | `partition` |
//! | Build the smaller child's histograms | the shards; in a small node, the tiles | `histogram` |
//! | Reduce them to one, and subtract that from the parent's | the tiles | `histogram` |
//! | Search both children | the tiles | `splitting` |
//!
//! Histograms hold whole numbers, and other sums go by fixed blocks of rows, so no number of threads
//! changes a bit.

mod binned;
mod binning;
mod booster;
mod categories;
mod examples;
mod grower;
mod histogram;
mod leaves;
mod partition;
mod quantization;
mod sample;
mod settings;
mod splitting;
mod team;
#[cfg(test)]
mod tests;

pub use booster::HistogramBooster;
pub use examples::Examples;
pub use settings::{HistogramSettings, Interactions};
