//! One tree's SHAP values in one pass over its nodes, as in Linear TreeSHAP (Yu and others, 2022).
//!
//! Going down, each edge multiplies its factor into the path's product. Coming back up, the leaves'
//! products times their values are summed, and each edge credits its feature with the integral of
//! that sum times (o − z) / (z (1 − t) + o t), less what the feature's edge above it will credit.

use super::quadrature::points_for;
use crate::error::Result;
use crate::model::{Member, Model};
use crate::predict::Block;
use crate::runtime::{Control, buffers::scratch};
use crate::tree::Node;
use crate::tree::{Condition, Split};
use fearless_simd::{f64x8, mask64x8, prelude::*};

/// Rows explained together, one bit of a word each.
pub const ROWS: usize = 64;
const NONE: usize = usize::MAX;

pub struct WeightedTree<'a> {
    pub member: &'a Member,
    pub factor: f64,
    pub n_points: usize,
    n_outputs: usize,
    nodes: Vec<Node<'a>>,
    weights: Vec<f64>,
    depth: usize,
}

impl<'a> WeightedTree<'a> {
    pub fn new(member: &'a Member, model: &Model) -> Self {
        let depth = member.tree.depths().into_iter().max().unwrap_or(0) as usize;
        Self {
            member,
            factor: model.factor(member),
            n_points: points_for(depth.min(model.n_features)),
            n_outputs: model.n_outputs(),
            nodes: member.tree.linked(),
            weights: member.tree.node_weights(),
            depth,
        }
    }

    /// The most that a `Path` holds for eight rows.
    pub fn path_bytes(&self) -> usize {
        let table = self.member.outputs();
        let n_sums = table.values.len().min((self.depth + 1) * table.width);
        (self.depth + 1 + n_sums) * self.n_points * size_of::<[f64; 8]>()
    }
}

/// A step down to a child, with all that the path has asked of its feature so far.
#[derive(Clone, Copy)]
struct Edge {
    feature: usize,
    fraction: f64,
    /// A bit for each row that passes.
    passing: u64,
    /// The depth of the feature's edge before this one.
    previous: usize,
    /// Where the sums of the leaves below it start.
    first_sum: usize,
}

#[derive(Default)]
pub struct Path {
    n_vectors: usize,
    edges: Vec<Edge>,
    /// Per feature, the depth of its last edge.
    last_edges: Vec<usize>,
    /// As `[depth][point][vector]`: the product over the path's features.
    products: Vec<[f64; 8]>,
    /// As `[depth][point]`: one over the factor of a passing row.
    inverses: Vec<f64>,
    /// Per point, (o − z) over the factor for a failing row.
    failures: Vec<f64>,
    /// As `[sum][point][vector]`: a stack with a sum for each finished subtree and output in it.
    sums: Vec<[f64; 8]>,
    /// Per sum, its output and that output's sum before it; and per output, its last sum.
    outputs: Vec<(usize, usize)>,
    last_sums: Vec<usize>,
    /// The edges waiting to be taken: (child, depth, feature, fraction, rows that go there).
    pending: Vec<(usize, usize, usize, f64, u64)>,
}

impl Path {
    /// Adds to `values`, which are `[feature][output][vector]`. `points` has the points and weights.
    #[inline(always)]
    pub fn explain<S: Simd>(
        &mut self,
        simd: S,
        tree: &WeightedTree,
        points: &[(f64, f64)],
        block: Block,
        values: &mut [[f64; 8]],
        control: &Control,
    ) -> Result<()> {
        self.start(tree, points, block);
        let mut at = 0;
        loop {
            match tree.nodes[at] {
                Node::Leaf(leaf) => self.add_leaf(simd, tree, leaf),
                Node::Split { split, right } => {
                    control.check()?;
                    let left = rows_going_left(split, block);
                    let depth = self.edges.len();
                    for (child, rows) in [(right, !left), (at + 1, left)] {
                        let fraction = tree.weights[child] / tree.weights[at];
                        self.pending.push((child, depth, split.feature as usize, fraction, rows));
                    }
                }
            }
            let next = self.pending.pop();
            while self.edges.len() > next.map_or(0, |next| next.1) {
                self.ascend(simd, tree.n_outputs, values);
            }
            let Some((child, _, feature, fraction, rows)) = next else { return Ok(()) };
            self.descend(simd, feature, fraction, rows, points);
            at = child;
        }
    }

    fn start(&mut self, tree: &WeightedTree, points: &[(f64, f64)], block: Block) {
        self.n_vectors = block.n_rows.div_ceil(8);
        self.last_edges.resize(block.width, NONE);
        self.last_sums.resize(tree.n_outputs, NONE);
        self.outputs.drain(..).for_each(|(output, _)| self.last_sums[output] = NONE);
        self.failures.clear();
        self.failures.extend(points.iter().map(|(t, _)| -1.0 / (1.0 - t)));
        // The root's product holds the quadrature weights.
        let products = scratch(&mut self.products, points.len() * self.n_vectors);
        for (products, &(_, weight)) in products.chunks_mut(self.n_vectors).zip(points) {
            products.fill([weight; 8]);
        }
    }

    /// The vectors of one product or sum.
    #[inline(always)]
    fn size(&self) -> usize {
        self.failures.len() * self.n_vectors
    }

    /// Takes an edge: its factor replaces the feature's earlier one in the product.
    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        feature: usize,
        fraction: f64,
        rows: u64,
        points: &[(f64, f64)],
    ) {
        let depth = self.edges.len();
        let size = self.size();
        let n_points = points.len();
        let n_vectors = self.n_vectors;
        let previous = std::mem::replace(&mut self.last_edges[feature], depth);
        let (earlier_fraction, passed) = self.fraction_and_rows(previous);
        let edge = *self.edges.push_mut(Edge {
            feature,
            fraction: earlier_fraction * fraction,
            passing: passed & rows,
            previous,
            first_sum: self.outputs.len(),
        });
        let (parent, child) =
            scratch(&mut self.products, (depth + 2) * size)[depth * size..].split_at_mut(size);
        let inverses = scratch(&mut self.inverses, (depth + 1) * n_points);
        for (point, &(t, _)) in points.iter().enumerate() {
            let undo = if previous == NONE { 1.0 } else { inverses[previous * n_points + point] };
            let failing = edge.fraction * (1.0 - t);
            inverses[depth * n_points + point] = 1.0 / (failing + t);
            let factors = [(failing + t) * undo, failing * undo, fraction];
            for vector in 0..n_vectors {
                let at = point * n_vectors + vector;
                let factor = by_outcome(simd, [edge.passing, passed], vector, factors);
                (f64x8::load_array_ref(simd, &parent[at]) * factor).store_array(&mut child[at]);
            }
        }
    }

    /// What the edge at a depth lets through; everything if there is none.
    #[inline(always)]
    fn fraction_and_rows(&self, depth: usize) -> (f64, u64) {
        self.edges.get(depth).map_or((1.0, u64::MAX), |edge| (edge.fraction, edge.passing))
    }

    #[inline(always)]
    fn add_leaf<S: Simd>(&mut self, simd: S, tree: &WeightedTree, leaf: usize) {
        let size = self.size();
        let products = &self.products[self.edges.len() * size..][..size];
        let add = always_inline!(|column, value: f64| {
            let output = tree.member.offset + column;
            let at = self.outputs.len();
            self.outputs.push((output, std::mem::replace(&mut self.last_sums[output], at)));
            let sums = &mut scratch(&mut self.sums, (at + 1) * size)[at * size..];
            for (sum, product) in sums.iter_mut().zip(products) {
                (f64x8::load_array_ref(simd, product) * (tree.factor * value)).store_array(sum);
            }
        });
        tree.member.outputs().for_each(leaf, add);
    }

    /// Leaves the last edge: credits its feature, and adds its sums to its sibling's.
    #[inline(always)]
    fn ascend<S: Simd>(&mut self, simd: S, n_outputs: usize, values: &mut [[f64; 8]]) {
        let Some(edge) = self.edges.pop() else { return };
        self.last_edges[edge.feature] = edge.previous;
        let size = self.size();
        let n_points = self.failures.len();
        let n_vectors = self.n_vectors;
        let (earlier_fraction, passed) = self.fraction_and_rows(edge.previous);
        let inverses = &self.inverses[self.edges.len() * n_points..][..n_points];
        let earlier_inverses = &self.inverses[edge.previous.min(self.edges.len()) * n_points..];
        let first_sibling = self.edges.last().map_or(0, |parent| parent.first_sum);
        let mut n_kept = edge.first_sum;
        for at in edge.first_sum..self.outputs.len() {
            let (output, before) = self.outputs[at];
            let (below, sums) = self.sums.split_at_mut(at * size);
            let credits = &mut values[(edge.feature * n_outputs + output) * n_vectors..];
            for (point, sums) in sums[..size].chunks_exact(n_vectors).enumerate() {
                let earlier = (1.0 - earlier_fraction) * earlier_inverses[point];
                let passes = (1.0 - edge.fraction) * inverses[point];
                let factors = [passes - earlier, self.failures[point] - earlier, 0.0];
                for (vector, (credit, sum)) in credits.iter_mut().zip(sums).enumerate() {
                    let factor = by_outcome(simd, [edge.passing, passed], vector, factors);
                    let added = f64x8::load_array_ref(simd, sum) * factor;
                    (f64x8::load_array_ref(simd, credit) + added).store_array(credit);
                }
            }
            if (first_sibling..edge.first_sum).contains(&before) {
                for (total, sum) in below[before * size..].iter_mut().zip(&sums[..size]) {
                    let added = f64x8::load_array_ref(simd, sum);
                    (f64x8::load_array_ref(simd, total) + added).store_array(total);
                }
                self.last_sums[output] = before;
            } else {
                if n_kept < at {
                    below[n_kept * size..][..size].copy_from_slice(&sums[..size]);
                }
                self.outputs[n_kept] = (output, before);
                self.last_sums[output] = n_kept;
                n_kept += 1;
            }
        }
        self.outputs.truncate(n_kept);
    }
}

/// For eight rows, one of three numbers: as the row passes, fails here, or had failed before.
#[inline(always)]
fn by_outcome<S: Simd>(
    simd: S,
    [passing, passed]: [u64; 2],
    vector: usize,
    [passes, fails, had_failed]: [f64; 3],
) -> f64x8<S> {
    let mask =
        always_inline!(|rows: u64| mask64x8::from_bitmask(simd, rows >> (8 * vector) & 0xFF));
    let failure = mask(passed).select(f64x8::splat(simd, fails), f64x8::splat(simd, had_failed));
    mask(passing).select(f64x8::splat(simd, passes), failure)
}

#[inline(always)]
fn rows_going_left(split: Split, block: Block) -> u64 {
    let values = (0..block.n_rows).map(|row| (row, block.get(row, split.feature as usize)));
    match split.condition {
        Condition::Threshold(threshold) if !block.has_missing => {
            values.map(|(row, value)| u64::from(value <= threshold) << row).sum()
        }
        _ => values.map(|(row, value)| u64::from(split.sends_left(value)) << row).sum(),
    }
}
