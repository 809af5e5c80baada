//! Buffers that are reused from node to node. They cannot fail gracefully, so a job first calls
//! `memory::ensure_room`.

use super::memory::prefer_huge_pages;
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// The first `len` items of a reused buffer, with whatever they held.
#[inline(always)]
pub fn scratch<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        grow(buffer, len);
    }
    &mut buffer[..len]
}

#[cold]
fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
    buffer.reserve(len - buffer.len());
    prefer_huge_pages(buffer.spare_capacity_mut());
    buffer.resize(len, T::default());
}

/// A reused buffer that starts at a cache line, so that no vector or cell straddles two.
#[derive(Default)]
pub struct Aligned<T> {
    lines: Vec<Line>,
    item: PhantomData<T>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl<T: Pod> Aligned<T> {
    /// As `scratch`.
    #[inline(always)]
    pub fn first(&mut self, len: usize) -> &mut [T] {
        if self.len() < len {
            self.grow(len);
        }
        &mut self[..len]
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let n_lines = (len * size_of::<T>()).div_ceil(size_of::<Line>());
        self.lines.reserve(n_lines - self.lines.len());
        prefer_huge_pages(self.lines.spare_capacity_mut());
        self.lines.resize(n_lines, Line::zeroed());
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.lines)
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }
}
