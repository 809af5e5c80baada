//! Large allocations fail with an error, where Rust would abort the process.

use crate::error::{Error, Result};
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// Room kept beside a large allocation for the many small ones that cannot fail gracefully.
const HEADROOM: usize = 64 << 20;

/// Reads from a larger table are worth a `prefetch`.
pub const CACHED_BYTES: usize = 1 << 20;
/// How many reads in advance.
pub const AHEAD: usize = 96;

pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = reserve(len)?;
    prefer_huge_pages(values.spare_capacity_mut());
    Ok(values)
}

fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u128 * size_of::<T>() as u128;
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory(bytes))?;
    Ok(values)
}

/// The operating system zeroes the pages on first touch, on the thread that fills them.
pub fn zeroed<T: Zeroable>(rows: usize, width: usize) -> Result<Vec<T>> {
    let bytes = (rows as u128 * width as u128).saturating_mul(size_of::<T>() as u128);
    let values = rows.checked_mul(width).and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    values.inspect(|values| prefer_huge_pages(values)).ok_or(Error::OutOfMemory(bytes))
}

/// Large tables are read at random, which small pages make slow.
fn prefer_huge_pages<T>(table: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = table.as_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let len = size_of_val(table).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies inside the table, and this advice changes no contents.
        unsafe {
            libc::madvise(start.add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

/// Asks for an item that will soon be read, so that several can be on their way at once.
#[inline(always)]
pub fn prefetch<T>(table: &[T], at: usize) {
    let address = table.as_ptr().wrapping_add(at).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction, and it is a mere hint at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address)
    };
    _ = address;
}

/// Writes what `read` makes of the table's item at each place, which counts in `stride` items.
#[inline(always)]
pub fn gather<T: Copy, U>(
    out: &mut [U],
    places: &[u32],
    table: &[T],
    stride: usize,
    read: impl Fn(T) -> U,
) {
    let item = always_inline!(|place: u32| read(table[place as usize * stride]));
    let ahead =
        places.get(AHEAD..).filter(|_| size_of_val(table) > CACHED_BYTES).unwrap_or_default();
    for ((out, &place), &later) in out.iter_mut().zip(places).zip(ahead) {
        prefetch(table, later as usize * stride);
        *out = item(place);
    }
    map_places(&mut out[ahead.len()..], &places[ahead.len()..], item);
}

/// In blocks, which the compiler unrolls.
#[inline(always)]
pub fn map_places<U>(out: &mut [U], places: &[u32], item: impl Fn(u32) -> U) {
    let (blocks, rest) = places.as_chunks::<8>();
    for (out, places) in out.as_chunks_mut::<8>().0.iter_mut().zip(blocks) {
        (0..8).for_each(|at| out[at] = item(places[at]));
    }
    out[8 * blocks.len()..].iter_mut().zip(rest).for_each(|(out, &place)| *out = item(place));
}

/// Checks that work made of growing buffers, about `bytes` in all, can get its memory. Small
/// work is not worth the system call.
pub fn ensure_room(bytes: usize) -> Result<()> {
    if bytes < HEADROOM / 1024 {
        return Ok(());
    }
    reserve::<u8>(bytes.saturating_add(HEADROOM)).map(|probe| drop(std::hint::black_box(probe)))
}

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
