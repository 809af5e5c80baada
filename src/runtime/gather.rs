//! Reads a table at many scattered places.

/// Reads from a larger table are worth a `prefetch`.
pub const FAR_BYTES: usize = 1 << 20;
/// How many reads in advance.
pub const AHEAD: usize = 96;

/// Asks for an item that will soon be read, so that several can be on their way at once.
#[inline(always)]
pub fn prefetch<T>(table: &[T], at: usize) {
    let address = table.as_ptr().wrapping_add(at).cast::<i8>();
    // `std::hint::prefetch_read` is not stable.
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 CPU has this instruction, and it is a mere hint at any address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
        }
        _ => { _ = address }
    }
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
    let ahead = places.get(AHEAD..).filter(|_| size_of_val(table) > FAR_BYTES).unwrap_or_default();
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
