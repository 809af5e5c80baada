//! Large allocations fail with an error, where Rust would abort the process.

use crate::error::{Error, Result};
use bytemuck::Zeroable;

/// Room kept beside a large allocation for the many small ones that cannot fail gracefully.
const HEADROOM: usize = 64 << 20;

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
pub(super) fn prefer_huge_pages<T>(table: &[T]) {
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

/// Checks that work made of growing buffers, about `bytes` in all, can get its memory. Small
/// work is not worth the system call.
pub fn ensure_room(bytes: usize) -> Result<()> {
    if bytes < HEADROOM / 1024 {
        return Ok(());
    }
    reserve::<u8>(bytes.saturating_add(HEADROOM)).map(|probe| drop(std::hint::black_box(probe)))
}
