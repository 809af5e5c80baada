//! The two float types that input comes in.

use fearless_simd::{f32x16, f64x8, prelude::*};

pub trait Real: bytemuck::Pod + Default + PartialOrd + Into<f64> + Send + Sync {
    const INFINITY: Self;
    /// The largest number up to `limit`: any other exceeds both or neither.
    fn at_most(limit: f64) -> Self;
    fn count_below<S: Simd>(self, simd: S, others: &[Self; 16]) -> usize;
}

macro_rules! real {
    ($($float:ty: $vector:ident),*) => {$(
        impl Real for $float {
            const INFINITY: Self = <$float>::INFINITY;

            #[inline]
            fn at_most(limit: f64) -> Self {
                let nearest = limit as Self;
                if f64::from(nearest) > limit { nearest.next_down() } else { nearest }
            }

            #[inline(always)]
            fn count_below<S: Simd>(self, simd: S, others: &[Self; 16]) -> usize {
                let mut count = 0;
                for others in others.as_chunks().0 {
                    let is_below = $vector::load_array_ref(simd, others).simd_lt(self);
                    count += is_below.to_bitmask().count_ones() as usize;
                }
                count
            }
        }
    )*};
}
real!(f32: f32x16, f64: f64x8);
