//! Finds leaves in small trees by testing every split on a whole block of rows, a byte for each.
//!
//! A row's mark is the first leaf below the node that it has reached. In depth-first order, a
//! split moves the rows that bear its mark and go right to the first leaf of its right child.

use super::binner::{ByteColumn, MOST_LEAVES, ROWS, TOGETHER, ThresholdBinner, VECTORS};
use super::block::Block;
use super::layout::{Buffers, Layout, Visit, add_up_tables};
use super::leaf_values::LeafValues;
use super::narrow::Narrowing;
use crate::error::Result;
use crate::matrix::Real;
use crate::model::Model;
use crate::runtime::buffers::scratch;
use crate::tree::Condition;
use crate::tree::{Node, Tree};
use fearless_simd::{prelude::*, u8x64, u32x16};
use std::collections::BTreeMap;

pub struct Sweep<T> {
    binners: Vec<ThresholdBinner<T>>,
    trees: Vec<Vec<Test>>,
    /// Where every tree adds one value to one score.
    leaf_values: Option<LeafValues>,
}

/// Each byte stands four times in its word, which loads into a vector without a shuffle.
struct Test {
    binner: u32,
    /// A row goes right if its byte, less `shift`, exceeds `limit`. A shift makes NaN the largest.
    shift: u32,
    limit: u32,
    mark: u32,
    right_mark: u32,
}

impl<T: Real> Sweep<T> {
    pub fn new(model: &Model, narrowing: Option<&Narrowing>) -> Option<Self> {
        let trees: Vec<_> = model.members.iter().map(|member| &*member.tree).collect();
        Self::of_trees(&trees, narrowing)
            .map(|sweep| Self { leaf_values: LeafValues::new(model), ..sweep })
    }

    /// `None` if the trees are too large or split on categories, or if walking is quicker.
    pub fn of_trees(trees: &[&Tree], narrowing: Option<&Narrowing>) -> Option<Self> {
        let mut by_feature = BTreeMap::<u32, Vec<T>>::new();
        let mut n_levels = 0;
        for tree in trees {
            if tree.n_leaves() > MOST_LEAVES {
                return None;
            }
            n_levels += tree.n_leaves().bit_width() as usize;
            for split in tree.splits().flatten() {
                let Condition::Threshold(threshold) = split.condition else { return None };
                by_feature.entry(split.feature).or_default().push(T::at_most(threshold));
            }
        }
        let mut binners = Vec::new();
        let mut first_binners = BTreeMap::new();
        for (&feature, thresholds) in &mut by_feature {
            thresholds.sort_by(|&a, &b| a.into().total_cmp(&b.into()));
            thresholds.dedup();
            first_binners.insert(feature, binners.len());
            let parts = thresholds.chunks(ThresholdBinner::<T>::MOST);
            let place = Narrowing::place(narrowing, feature) as usize;
            binners.extend(parts.map(|part| ThresholdBinner::new(place, part)));
        }
        // Binning a feature costs about half as much as walking down a level.
        if binners.len() > 2 * n_levels {
            return None;
        }
        let tests = |tree: &&Tree| {
            let mut tests = Vec::new();
            let mut mark = 0;
            for (at, node) in tree.linked().into_iter().enumerate() {
                let Node::Split { split, right } = node else {
                    mark += 1;
                    continue;
                };
                let Condition::Threshold(threshold) = split.condition else { continue };
                let threshold = T::at_most(threshold);
                let place = by_feature[&split.feature].partition_point(|&other| other < threshold);
                let shift = usize::from(!split.missing_left);
                let repeated = |byte: usize| u32::from_ne_bytes([byte as u8; 4]);
                tests.push(Test {
                    binner: (first_binners[&split.feature] + place / ThresholdBinner::<T>::MOST)
                        as u32,
                    shift: repeated(shift),
                    limit: repeated(place % ThresholdBinner::<T>::MOST + 1 - shift),
                    mark: repeated(mark),
                    right_mark: repeated(mark + (right - at) / 2),
                });
            }
            tests
        };
        let trees = trees.iter().map(tests).collect();
        Some(Self { binners, trees, leaf_values: None })
    }

    pub fn n_binners(&self) -> usize {
        self.binners.len()
    }

    /// Fills a column for each binner.
    pub fn bin_rows<'a>(&self, block: Block, columns: &'a mut [ByteColumn]) -> &'a [ByteColumn] {
        vectorized!(|simd| for (binner, bytes) in self.binners.iter().zip(columns.iter_mut()) {
            binner.bin_rows(simd, block.values(), block.width, &mut bytes.0);
        });
        columns
    }

    /// Writes each row's leaf in some of the trees.
    #[inline(always)]
    pub fn mark<S: Simd>(
        &self,
        simd: S,
        mut trees: impl Iterator<Item = usize>,
        columns: &[ByteColumn],
        leaves: &mut [ByteColumn; TOGETHER],
    ) {
        for leaves in leaves.as_chunks_mut().0 {
            let mut tests = || trees.next().map_or(&[][..], |tree| &self.trees[tree]);
            find_leaves(simd, [tests(), tests()], columns, leaves);
        }
    }
}

/// Two trees at a time, since each test waits for the one before it.
#[inline(always)]
fn find_leaves<S: Simd>(
    simd: S,
    [one, other]: [&[Test]; 2],
    columns: &[ByteColumn],
    leaves: &mut [ByteColumn; 2],
) {
    let mut marks = [[u8x64::splat(simd, 0); VECTORS]; 2];
    for at in 0..one.len().max(other.len()) {
        for (tests, marks) in [one, other].into_iter().zip(&mut marks) {
            let Some(test) = tests.get(at) else { continue };
            let spread =
                always_inline!(|word: u32| u32x16::splat(simd, word).bitcast::<u8x64<S>>());
            for (mark, bytes) in marks.iter_mut().zip(columns[test.binner as usize].0.as_chunks().0)
            {
                let goes_right = (u8x64::load_array_ref(simd, bytes) - spread(test.shift))
                    .simd_gt(spread(test.limit));
                *mark = (goes_right & mark.simd_eq(spread(test.mark)))
                    .select(spread(test.right_mark), *mark);
            }
        }
    }
    for (marks, leaves) in marks.into_iter().zip(leaves) {
        for (mark, out) in marks.into_iter().zip(leaves.0.as_chunks_mut().0) {
            mark.store_array(out);
        }
    }
}

impl<T: Real> Layout for Sweep<T> {
    fn for_each_tree(&self, block: Block, buffers: &mut Buffers, visit: Visit) -> Result<()> {
        let columns = self.bin_rows(block, scratch(&mut buffers.columns, self.binners.len()));
        let n_rows = block.n_rows;
        let mut marks = [ByteColumn::default(); TOGETHER];
        for first in (0..self.trees.len()).step_by(TOGETHER) {
            let trees = first..self.trees.len().min(first + TOGETHER);
            let leaves = scratch(&mut buffers.leaves, trees.len() * n_rows);
            vectorized!(|simd| {
                self.mark(simd, trees, columns, &mut marks);
                for (leaves, marks) in leaves.chunks_mut(n_rows).zip(&marks) {
                    leaves.iter_mut().zip(&marks.0).for_each(|(leaf, &mark)| *leaf = mark.into());
                }
            });
            visit(first, leaves);
            buffers.control.check()?;
        }
        Ok(())
    }

    fn add_up(
        &self,
        model: &Model,
        block: Block,
        buffers: &mut Buffers,
        out: &mut [f64],
    ) -> Result<()> {
        let Some(leaf_values) = &self.leaf_values else {
            return add_up_tables(self, model, block, buffers, out);
        };
        let columns = self.bin_rows(block, scratch(&mut buffers.columns, self.binners.len()));
        let mut leaves = [ByteColumn::default(); TOGETHER];
        for (output, trees) in leaf_values.trees.iter().enumerate() {
            buffers.control.check()?;
            let mut scores = [model.base[output]; ROWS];
            vectorized!(|simd| for trees in trees.chunks(TOGETHER) {
                self.mark(simd, trees.iter().copied(), columns, &mut leaves);
                leaf_values.add(simd, trees, &leaves, &mut scores);
            });
            let column = out[output..].iter_mut().step_by(leaf_values.trees.len());
            column.zip(&scores).for_each(|(out, score)| *out = *score);
        }
        Ok(())
    }
}
