//! One tree with everything spelled out per node, as scikit-learn's `tree_` has it.

use super::Model;
use crate::error::Result;
use crate::require;
use crate::runtime::memory;
use crate::tree::Condition;
use crate::tree::Node;

/// What scikit-learn writes for a leaf's children, and for its feature and threshold.
const NO_CHILD: i64 = -1;
const UNDEFINED: i64 = -2;

#[derive(Default)]
pub struct Description {
    pub children_left: Vec<i64>,
    pub children_right: Vec<i64>,
    pub feature: Vec<i64>,
    pub threshold: Vec<f64>,
    pub missing_go_to_left: Vec<u8>,
    pub impurity: Vec<f64>,
    pub n_node_samples: Vec<i64>,
    pub weighted_n_node_samples: Vec<f64>,
    pub depth: Vec<i64>,
    /// What each leaf adds before its tree's weight, without the zeros: most classes have none.
    pub output_starts: Vec<i64>,
    pub output_columns: Vec<i64>,
    pub outputs: Vec<f64>,
    pub category_starts: Vec<i64>,
    pub categories: Vec<i64>,
}

impl Model {
    pub fn describe(&self, index: usize) -> Result<Description> {
        let member = self.member(index)?;
        let tree = &member.tree;
        let all = tree.statistics(|_, _| ());
        let mut out = Description {
            impurity: all
                .impurities
                .iter()
                .map(|&impurity| {
                    tree.training.criterion.unscaled(impurity, tree.training.value_unit)
                })
                .collect(),
            n_node_samples: all.n_samples.into_iter().map(i64::from).collect(),
            weighted_n_node_samples: all
                .weights
                .iter()
                .map(|weight| weight * tree.training.weight_unit)
                .collect(),
            depth: tree.depths().into_iter().map(i64::from).collect(),
            output_starts: vec![0],
            category_starts: vec![0],
            ..Description::default()
        };
        for (at, node) in tree.linked().into_iter().enumerate() {
            let (children, feature, threshold, missing_left) = match node {
                Node::Leaf(leaf) => {
                    member.outputs().for_each(leaf, |column, value| {
                        if value != 0.0 {
                            out.output_columns.push((member.offset + column) as i64);
                            out.outputs.push(value);
                        }
                    });
                    ([NO_CHILD; 2], UNDEFINED, UNDEFINED as f64, false)
                }
                Node::Split { split, right } => {
                    let threshold = match split.condition {
                        Condition::Threshold(threshold) => threshold,
                        Condition::Categories(codes) => {
                            out.categories.extend(codes.iter().copied().map(i64::from));
                            f64::NAN
                        }
                    };
                    (
                        [at as i64 + 1, right as i64],
                        split.feature.into(),
                        threshold,
                        split.missing_left,
                    )
                }
            };
            out.children_left.push(children[0]);
            out.children_right.push(children[1]);
            out.feature.push(feature);
            out.threshold.push(threshold);
            out.missing_go_to_left.push(missing_left.into());
            out.category_starts.push(out.categories.len() as i64);
            out.output_starts.push(out.outputs.len() as i64);
        }
        Ok(out)
    }

    /// A row of class proportions or predictions for each of a tree's `nodes`, which must be rising.
    pub fn node_values(&self, index: usize, nodes: &[u32]) -> Result<Vec<f64>> {
        let tree = &self.member(index)?.tree;
        let n_nodes = tree.nodes.len();
        let width = tree.fitted.width;
        require!(
            nodes.is_sorted_by(|a, b| a < b) && nodes.iter().all(|&at| (at as usize) < n_nodes),
            "the nodes must be rising, and below {n_nodes}"
        );
        let mut values = memory::zeroed::<f64>(nodes.len(), width)?;
        let linked = tree.linked();
        tree.statistics(|at, fitted| {
            let Ok(place) = nodes.binary_search(&(at as u32)) else { return };
            let row = &mut values[place * width..][..width];
            match linked[at] {
                Node::Leaf(leaf) => tree.values().read(leaf, row),
                Node::Split { .. } => {
                    fitted.iter().for_each(|&(column, value)| row[column] = value)
                }
            }
        });
        Ok(values)
    }
}
