//! Exact path-dependent SHAP values, for many rows at a time.
//!
//! For each feature j on a leaf's path, let zⱼ be the share of the weight that its splits let
//! through, and oⱼ be 1 if the row passes them all, else 0. Feature i then gets the leaf's value
//! times (oᵢ − zᵢ) ∫ ∏ⱼ (zⱼ (1 − t) + oⱼ t) dt over 0..1, the product leaving out i. That is a
//! polynomial, so a few quadrature points give the integral exactly.

use super::quadrature::{gauss_legendre, points_for};
use crate::data::Matrix;
use crate::error::Result;
use crate::model::{Combine, Member, Model};
use crate::predict::{Block, Reader, check_width};
use crate::require;
use crate::runtime::{Control, buffers::scratch, memory, parallel};
use crate::split::{Rule, Split};
use crate::tree::Node;
use fearless_simd::{f64x8, mask64x8, prelude::*};

/// Rows explained together, one bit of a word each.
const ROWS: usize = 64;
/// Fewer rows are explained together where their products along a path would take more bytes.
const PATH_BYTES: usize = 32 << 20;
const NONE: usize = usize::MAX;

/// Values as `[row][feature][output]`, and the expected scores.
pub fn shap(model: &Model, x: Matrix, control: &Control) -> Result<(Vec<f64>, Vec<f64>)> {
    require!(
        model.combine != Combine::Median,
        "a weighted median is not a sum of its trees, so it has no SHAP values"
    );
    let ((n_rows, n_features), n_outputs) = (check_width(model, x)?, model.n_outputs());
    let mut values: Vec<f64> = memory::zeroed(n_rows, n_features * n_outputs)?;
    let trees = parallel::map(&model.members, |member| Prepared::new(member, model));
    let mut expected = model.base.clone();
    for Prepared { member, factor, .. } in &trees {
        let mean = member.tree.mean_of(member.outputs(), 0..member.tree.n_leaves());
        expected[member.offset..]
            .iter_mut()
            .zip(mean)
            .for_each(|(score, mean)| *score += factor * mean);
    }
    let mut rules = vec![Vec::new(); 1 + trees.iter().map(|tree| tree.n_points).max().unwrap_or(0)];
    for tree in &trees {
        if rules[tree.n_points].is_empty() {
            rules[tree.n_points] = gauss_legendre(tree.n_points);
        }
    }
    let path_bytes = trees.iter().map(Prepared::path_bytes).max().unwrap_or(1);
    let most_rows = (PATH_BYTES / path_bytes * 8).clamp(8, ROWS);
    let block_rows = n_rows.div_ceil(parallel::n_threads()).next_multiple_of(8).clamp(8, most_rows);
    // Growing buffers can take twice their length.
    memory::ensure_room(3 * path_bytes * (block_rows / 8) * parallel::n_threads())?;
    let blocks =
        (0..).step_by(block_rows).zip(values.chunks_mut(block_rows * n_features * n_outputs));
    parallel::try_map(
        blocks,
        || (Reader::new(x), Path::default()),
        |(reader, path), (first, out)| {
            let block = reader.read(first..first + out.len() / (n_features * n_outputs))?;
            let n_vectors = block.n_rows.div_ceil(8);
            let mut sums: Vec<[f64; 8]> = memory::zeroed(n_features * n_outputs, n_vectors)?;
            for tree in &trees {
                vectorized!(simd => path.explain(simd, tree, &rules[tree.n_points], block, &mut sums, control))?;
            }
            for (row, out) in out.chunks_mut(n_features * n_outputs).enumerate() {
                out.iter_mut()
                    .zip(sums.chunks(n_vectors))
                    .for_each(|(value, sums)| *value = sums[row / 8][row % 8]);
            }
            Ok(())
        },
    )?;
    Ok((values, expected))
}

struct Prepared<'a> {
    member: &'a Member,
    factor: f64,
    n_outputs: usize,
    nodes: Vec<Node<'a>>,
    weights: Vec<f64>,
    depth: usize,
    n_points: usize,
}

impl<'a> Prepared<'a> {
    fn new(member: &'a Member, model: &Model) -> Self {
        let depth = member.tree.depths().into_iter().max().unwrap_or(0) as usize;
        let (nodes, weights) = (member.tree.linked(), member.tree.node_weights());
        let n_points = points_for(depth.min(model.n_features));
        Self {
            member,
            factor: model.factor(member),
            n_outputs: model.n_outputs(),
            nodes,
            weights,
            depth,
            n_points,
        }
    }

    /// The size of eight rows' products along the longest path.
    fn path_bytes(&self) -> usize {
        (self.depth + 1) * self.n_points * size_of::<[f64; 8]>()
    }
}

/// A step down to a child, with all that the path has asked of its feature so far.
#[derive(Clone, Copy)]
struct Edge {
    feature: usize,
    share: f64,
    /// A bit for each row that passes.
    passing: u64,
    /// The depth of the feature's edge before this one.
    previous: usize,
}

#[derive(Default)]
struct Path {
    edges: Vec<Edge>,
    /// Per feature, the depth of its last edge.
    latest: Vec<usize>,
    /// As `[depth][point][vector]`: the product over the path's features.
    products: Vec<[f64; 8]>,
    /// As `[depth][point]`: one over the factor of a passing row.
    inverses: Vec<f64>,
    /// The edges waiting to be taken: (child, depth, feature, share, rows that go there).
    awaiting: Vec<(usize, usize, usize, f64, u64)>,
}

impl Path {
    #[inline(always)]
    fn explain<S: Simd>(
        &mut self,
        simd: S,
        tree: &Prepared,
        rule: &[(f64, f64)],
        block: Block,
        sums: &mut [[f64; 8]],
        control: &Control,
    ) -> Result<()> {
        self.latest.resize(block.width, NONE);
        let n_vectors = block.n_rows.div_ceil(8);
        // The root's product holds the quadrature weights.
        for (products, &(_, weight)) in
            scratch(&mut self.products, rule.len() * n_vectors).chunks_mut(n_vectors).zip(rule)
        {
            products.fill([weight; 8]);
        }
        let (mut at, rests) = (0, rule.iter().map(|(t, _)| -1.0 / (1.0 - t)).collect::<Vec<_>>());
        loop {
            match tree.nodes[at] {
                Node::Leaf(leaf) => self.credit(simd, tree, leaf, &rests, n_vectors, sums),
                Node::Split { split, right } => {
                    control.check()?;
                    let (left, depth) = (rows_going_left(split, block), self.edges.len());
                    let edge = |child: usize, rows| {
                        (
                            child,
                            depth,
                            split.feature as usize,
                            tree.weights[child] / tree.weights[at],
                            rows,
                        )
                    };
                    self.awaiting.extend([edge(right, !left), edge(at + 1, left)]);
                }
            }
            let next = self.awaiting.pop();
            for edge in self.edges.drain(next.map_or(0, |next| next.1)..).rev() {
                self.latest[edge.feature] = edge.previous;
            }
            let Some((child, _, feature, share, rows)) = next else { return Ok(()) };
            self.extend(simd, feature, share, rows, rule, n_vectors);
            at = child;
        }
    }

    /// Takes an edge: its factor replaces the feature's earlier one in the product.
    #[inline(always)]
    fn extend<S: Simd>(
        &mut self,
        simd: S,
        feature: usize,
        share: f64,
        rows: u64,
        rule: &[(f64, f64)],
        n_vectors: usize,
    ) {
        let (depth, n_points) = (self.edges.len(), rule.len());
        let previous = std::mem::replace(&mut self.latest[feature], depth);
        let (earlier_share, passed) =
            self.edges.get(previous).map_or((1.0, u64::MAX), |edge| (edge.share, edge.passing));
        let edge = Edge { feature, share: earlier_share * share, passing: passed & rows, previous };
        self.edges.push(edge);
        let size = n_points * n_vectors;
        let (parent, own) =
            scratch(&mut self.products, (depth + 2) * size)[depth * size..].split_at_mut(size);
        let inverses = scratch(&mut self.inverses, (depth + 1) * n_points);
        for (point, &(t, _)) in rule.iter().enumerate() {
            let undo = if previous == NONE { 1.0 } else { inverses[previous * n_points + point] };
            let failing = edge.share * (1.0 - t);
            inverses[depth * n_points + point] = 1.0 / (failing + t);
            let [passes, fails, had_failed] = [(failing + t) * undo, failing * undo, share];
            for vector in 0..n_vectors {
                let bits = |rows: u64| rows >> (8 * vector) & 0xFF;
                let factor = mask64x8::from_bitmask(simd, bits(passed))
                    .select(f64x8::splat(simd, fails), f64x8::splat(simd, had_failed));
                let factor = mask64x8::from_bitmask(simd, bits(edge.passing))
                    .select(f64x8::splat(simd, passes), factor);
                (f64x8::load_array_ref(simd, &parent[point * n_vectors + vector]) * factor)
                    .store_array(&mut own[point * n_vectors + vector]);
            }
        }
    }

    #[inline(always)]
    fn credit<S: Simd>(
        &self,
        simd: S,
        tree: &Prepared,
        leaf: usize,
        rests: &[f64],
        n_vectors: usize,
        sums: &mut [[f64; 8]],
    ) {
        let n_points = rests.len();
        let products =
            &self.products[self.edges.len() * n_points * n_vectors..][..n_points * n_vectors];
        // A row that fails a feature gets the same from it, whichever feature that is.
        let failing = integrate(simd, products, rests);
        for (depth, edge) in self
            .edges
            .iter()
            .enumerate()
            .filter(|(depth, edge)| self.latest[edge.feature] == *depth)
        {
            let mut credits = failing;
            if edge.passing != 0 {
                let passing =
                    integrate(simd, products, &self.inverses[depth * n_points..][..n_points]);
                for vector in 0..n_vectors {
                    let passes = mask64x8::from_bitmask(simd, edge.passing >> (8 * vector) & 0xFF);
                    credits[vector] =
                        passes.select(passing[vector] * (1.0 - edge.share), failing[vector]);
                }
            }
            tree.member.outputs().for_each(
                leaf,
                #[inline(always)]
                |column, value| {
                    let sums =
                        &mut sums[(edge.feature * tree.n_outputs + tree.member.offset + column)
                            * n_vectors..][..n_vectors];
                    for (sum, credit) in sums.iter_mut().zip(&credits) {
                        (f64x8::load_array_ref(simd, sum) + *credit * (tree.factor * value))
                            .store_array(sum);
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn integrate<S: Simd>(simd: S, products: &[[f64; 8]], factors: &[f64]) -> [f64x8<S>; ROWS / 8] {
    let mut sums = [f64x8::splat(simd, 0.0); ROWS / 8];
    for (products, &factor) in products.chunks_exact(products.len() / factors.len()).zip(factors) {
        for (sum, product) in sums.iter_mut().zip(products) {
            *sum += f64x8::load_array_ref(simd, product) * factor;
        }
    }
    sums
}

#[inline(always)]
fn rows_going_left(split: Split, block: Block) -> u64 {
    let values = (0..block.n_rows).map(|row| (row, block.get(row, split.feature as usize)));
    match split.rule {
        Rule::Threshold(threshold) if !block.has_missing => {
            values.map(|(row, value)| u64::from(value <= threshold) << row).sum()
        }
        _ => values.map(|(row, value)| u64::from(split.sends_left(value)) << row).sum(),
    }
}
