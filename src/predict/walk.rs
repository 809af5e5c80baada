//! Finds leaves by moving a list of (row, tree) pairs down one level at a time, with no branch on
//! the data. Pairs that reach a leaf make room for new ones, so the list stays full.

use super::binner;
use super::block::Block;
use super::flat::{CATEGORICAL, CategorySet, FEATURE, FlatNode, IS_LEAF, MISSING_RIGHT, lay_out};
use super::layout::{Buffers, Layout, Visit};
use super::narrow::Narrowing;
use super::tree_tops::{Exits, TreeTops};
use crate::error::{Limit, Result};
use crate::matrix::Real;
use crate::model::Member;
use crate::runtime::{Control, buffers::scratch, memory, parallel};
use fearless_simd::{mask32x16, prelude::*, u32x16};
use std::sync::OnceLock;

/// Pairs under way: enough for their loads to overlap, and few enough for their rows to be cached.
const PAIRS: usize = 256;
/// With fewer rows than this, several trees are walked at once.
const LEAST_ROWS: usize = 1024;

pub struct Walk<T> {
    nodes: Vec<FlatNode<T>>,
    roots: Vec<u32>,
    sets: Vec<CategorySet>,
    tree_tops: OnceLock<Option<TreeTops<T>>>,
}

/// Where the rows of some trees start: at the roots, unless there are `marks`.
#[derive(Clone, Copy)]
struct Starts<'a> {
    /// Once the job is cancelled, the walk ends with leaves unwritten.
    control: &'a Control,
    roots: &'a [u32],
    /// As `[tree][row]`, the leaves of the trees' tops.
    marks: &'a [u8],
    exits: &'a [Exits],
}

/// Per pair: its node, where its row starts in the block, and where its leaf is to be written.
struct Pairs {
    nodes: [u32; PAIRS + 16],
    starts: [u32; PAIRS + 16],
    places: [u32; PAIRS + 16],
    len: usize,
    retired: [[u32; PAIRS + 16]; 2],
}

impl<T: Real> Walk<T> {
    pub fn new(members: &[Member], narrowing: Option<&Narrowing>) -> Result<Self> {
        // A tree of one leaf gets a node too.
        let n_nodes = |member: &Member| (member.tree.n_leaves() - 1).max(1);
        Limit::NODES.check(members.iter().map(|member| member.tree.nodes.len()).sum())?;
        let mut nodes = memory::zeroed(members.iter().map(n_nodes).sum(), 1)?;
        let mut rest = &mut nodes[..];
        let mut roots = Vec::new();
        let mut parts = Vec::new();
        let mut root = 0;
        let mut first_set = 0;
        for member in members {
            let tree_nodes = rest.split_off_mut(..n_nodes(member)).unwrap_or_default();
            roots.push(root);
            parts.push((&member.tree, root, first_set, tree_nodes));
            root += n_nodes(member) as u32;
            first_set += member.tree.code_counts.len();
        }
        crate::require!(first_set <= FEATURE as usize, "the model has too many sets of categories");
        let sets = parallel::map(parts, |(tree, root, first_set, nodes)| {
            lay_out(tree, narrowing, root, first_set as u32, nodes)
        });
        Ok(Self {
            nodes,
            roots,
            sets: sets.into_iter().flatten().collect(),
            tree_tops: OnceLock::new(),
        })
    }

    /// Prepares for large blocks.
    pub fn add_tree_tops(&self, members: &[Member]) {
        // Not made under the lock, since a thread that waits for work may come back here.
        if self.tree_tops.get().is_none() {
            drop(self.tree_tops.set(TreeTops::new(members, &self.nodes, &self.roots)));
        }
    }

    /// Writes the leaves as `[tree][row]`.
    fn find_leaves(&self, block: Block, from: Starts, leaves: &mut [u32]) {
        let exceeds = |_, threshold: T, value: T| value > threshold;
        let or_missing = |word: u32, threshold: T, value: T| {
            (value > threshold) | (value.into().is_nan() & (word & MISSING_RIGHT != 0))
        };
        let plain = |word: u32| word & FEATURE;
        let set = |word| &self.sets[if word & CATEGORICAL != 0 { plain(word) as usize } else { 0 }];
        if !self.sets.is_empty() {
            let feature = |word| {
                let is_categorical = word & CATEGORICAL != 0;
                std::hint::select_unpredictable(is_categorical, set(word).feature, plain(word))
            };
            self.walk(block, from, leaves, feature, |word, threshold, value| {
                let is_categorical = word & CATEGORICAL != 0;
                let code = value.into() as u32;
                let mut is_listed = (code < 64) & (set(word).low >> (code % 64) & 1 == 1);
                if is_categorical & (code >= 64) {
                    is_listed = set(word).high.binary_search(&code).is_ok();
                }
                let by_category =
                    (is_listed & (f64::from(code) == value.into())) != (word & MISSING_RIGHT != 0);
                (is_categorical & by_category)
                    | (!is_categorical & or_missing(word, threshold, value))
            });
        } else if block.has_missing {
            self.walk(block, from, leaves, plain, or_missing);
        } else {
            self.walk(block, from, leaves, plain, exceeds);
        }
    }

    #[inline(never)]
    fn walk(
        &self,
        block: Block,
        from: Starts,
        leaves: &mut [u32],
        feature: impl Fn(u32) -> u32,
        goes_right: impl Fn(u32, T, T) -> bool,
    ) {
        let block_values = block.values::<T>();
        let n_rows = block.n_rows;
        let nodes = &self.nodes[..];
        vectorized!(|simd| {
            let blank = [0; PAIRS + 16];
            let mut pairs =
                Pairs { nodes: blank, starts: blank, places: blank, len: 0, retired: [blank; 2] };
            let mut values = [T::default(); PAIRS];
            let mut thresholds = [T::default(); PAIRS];
            let mut words = [0; PAIRS];
            let mut children = [[0; 2]; PAIRS];
            let mut tree = 0;
            let mut row = 0;
            while (pairs.len > 0 || tree < from.roots.len()) && from.control.check().is_ok() {
                while pairs.len < PAIRS - PAIRS / 8 && tree < from.roots.len() {
                    let rows = row..n_rows;
                    let base = tree * n_rows;
                    row = match from.marks.get(base..base + n_rows) {
                        Some(marks) => pairs.add_marked(
                            marks,
                            &from.exits[tree],
                            rows,
                            block.width,
                            base,
                            leaves,
                        ),
                        None => pairs.add(from.roots[tree], rows, block.width, base),
                    };
                    (tree, row) = if row == n_rows { (tree + 1, 0) } else { (tree, row) };
                }
                // Loads only, so that many overlap; the comparisons follow as vectors.
                for pair in 0..pairs.len.min(PAIRS) {
                    let node = &nodes[pairs.nodes[pair] as usize];
                    let place = pairs.starts[pair] as usize + feature(node.word) as usize;
                    (values[pair], thresholds[pair]) = (block_values[place], node.threshold);
                    (words[pair], children[pair]) = (node.word, node.children);
                }
                for pair in 0..pairs.len.next_multiple_of(16).min(PAIRS) {
                    let is_right = goes_right(words[pair], thresholds[pair], values[pair]);
                    let [left, right] = children[pair];
                    pairs.nodes[pair] = std::hint::select_unpredictable(is_right, right, left);
                }
                pairs.retire(simd, leaves);
            }
        })
    }
}

impl<T: Real> Layout for Walk<T> {
    fn for_each_tree(&self, block: Block, buffers: &mut Buffers, visit: Visit) -> Result<()> {
        let tree_tops = self
            .tree_tops
            .get()
            .and_then(Option::as_ref)
            .filter(|_| block.n_rows >= binner::ROWS / 2);
        tree_tops.inspect(|tree_tops| tree_tops.bin_rows(block, &mut buffers.columns));
        let together = tree_tops.map_or((LEAST_ROWS / block.n_rows).max(1), |_| binner::TOGETHER);
        for (first, roots) in (0..).step_by(together).zip(self.roots.chunks(together)) {
            let leaves = scratch(&mut buffers.leaves, roots.len() * block.n_rows);
            let mut from = Starts { control: buffers.control, roots, marks: &[], exits: &[] };
            if let Some(tree_tops) = tree_tops {
                let marks = scratch(&mut buffers.marks, leaves.len());
                tree_tops.mark(first..first + roots.len(), &buffers.columns, marks);
                (from.marks, from.exits) = (marks, &tree_tops.exits[first..]);
            }
            self.find_leaves(block, from, leaves);
            buffers.control.check()?;
            visit(first, leaves);
        }
        Ok(())
    }
}

impl Pairs {
    /// Starts as many of the rows at `root` as there is room for, and returns the first left over.
    #[inline(always)]
    fn add(&mut self, root: u32, rows: std::ops::Range<usize>, width: usize, base: usize) -> usize {
        let count = rows.len().min(PAIRS - self.len);
        for (at, row) in (self.len..self.len + count).zip(rows.start as u32..) {
            (self.nodes[at], self.starts[at]) = (root, row * width as u32);
            self.places[at] = base as u32 + row;
        }
        self.len += count;
        rows.start + count
    }

    /// As `add`, for rows that start at the exits that their `marks` name. Some may be leaves.
    #[inline(always)]
    fn add_marked(
        &mut self,
        marks: &[u8],
        exits: &Exits,
        rows: std::ops::Range<usize>,
        width: usize,
        base: usize,
        leaves: &mut [u32],
    ) -> usize {
        let rows = rows.start..rows.end.min(rows.start + PAIRS - self.len);
        let mut len = self.len;
        let marked = marks[rows.clone()].iter().zip(&mut leaves[base..][rows.clone()]);
        for ((&mark, leaf), row) in marked.zip(rows.start as u32..) {
            let exit = exits[usize::from(mark)];
            let at = len % PAIRS;
            (self.nodes[at], self.starts[at]) = (exit, row * width as u32);
            (self.places[at], *leaf) = (base as u32 + row, exit & !IS_LEAF);
            len += usize::from(exit < IS_LEAF);
        }
        self.len = len;
        rows.end
    }

    /// Writes the leaves that were reached, and drops their pairs.
    #[inline(always)]
    fn retire<S: Simd>(&mut self, simd: S, leaves: &mut [u32]) {
        let [reached, places] = &mut self.retired;
        let mut n_kept = 0;
        let mut n_done = 0;
        let len = self.len.min(PAIRS);
        for first in (0..len).step_by(16) {
            let lists = [&self.nodes, &self.starts, &self.places];
            let [at, start, place] = lists.map(
                #[inline(always)]
                |list| u32x16::from_slice(simd, &list[first..first + 16]),
            );
            let is_pair = mask32x16::from_bitmask(simd, (1 << (len - first).min(16)) - 1);
            let (is_kept, is_done) = (at.simd_lt(IS_LEAF) & is_pair, at.simd_ge(IS_LEAF) & is_pair);
            at.compress(is_kept).store_slice(&mut self.nodes[n_kept..n_kept + 16]);
            start.compress(is_kept).store_slice(&mut self.starts[n_kept..n_kept + 16]);
            place.compress(is_kept).store_slice(&mut self.places[n_kept..n_kept + 16]);
            at.compress(is_done).store_slice(&mut reached[n_done..n_done + 16]);
            place.compress(is_done).store_slice(&mut places[n_done..n_done + 16]);
            n_kept += is_kept.to_bitmask().count_ones() as usize;
            n_done += is_done.to_bitmask().count_ones() as usize;
        }
        for (&leaf, &place) in reached[..n_done].iter().zip(&*places) {
            leaves[place as usize] = leaf - IS_LEAF;
        }
        self.len = n_kept;
    }
}
