//! The one place that chooses an instruction set.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`fearless_simd::Simd`], and is called
//! as `fearless_simd::dispatch!(|s| kernel(s, ..))`.

use std::sync::LazyLock;

use fearless_simd::{Level, f64x8, prelude::*};

/// The best level of this processor. `CORRMINE_SIMD=scalar` or `avx2` asks for a lower one.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let best = Level::new();
        match std::env::var("CORRMINE_SIMD").as_deref() {
            Ok("scalar") => Level::fallback(),
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    });
    *LEVEL
}

/// Runs a kernel at the [`level`] of this process.
///
/// It is compiled for the levels that the tests cover. `fearless_simd`'s own macro would add two
/// for x86 processors without AVX2, which here take the portable code.
///
/// The kernel becomes a closure, which reads and writes outer variables through memory. So a hot loop
/// should work on copies that are made inside it.
macro_rules! dispatch {
    (|$simd:pat_param| $kernel:expr) => {
        match $crate::simd::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(token) => $crate::simd::dispatch!(token, $simd, $kernel),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(token) => $crate::simd::dispatch!(token, $simd, $kernel),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon(token) => $crate::simd::dispatch!(token, $simd, $kernel),
            _ => $crate::simd::dispatch!(fearless_simd::Fallback::new(), $simd, $kernel),
        }
    };
    ($token:expr, $simd:pat_param, $kernel:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || $kernel,
        )
    }};
}
pub(crate) use dispatch;

/// Whether vectors have 64 bytes. Only those pack and look up lanes in one instruction.
#[inline(always)]
pub fn is_widest<S: Simd>(_: S) -> bool {
    S::u8s::LEN == 64
}

#[inline(always)]
pub fn plus<const N: usize>(mut a: [f64; N], b: [f64; N]) -> [f64; N] {
    for lane in 0..N {
        a[lane] += b[lane];
    }
    a
}

/// The sum of `term` over the pairs of `a` and `b`, in parts that do not wait on each other.
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let tail: f64 = a_tail.iter().zip(b_tail).map(|(&a, &b)| term(a, b)).sum();
    if a.is_empty() {
        return tail;
    }
    dispatch!(|s| {
        let mut sums = [f64x8::splat(s, 0.0); 4];
        for (a, b) in a.iter().zip(b) {
            for (sum, start) in sums.iter_mut().zip([0, 8, 16, 24]) {
                *sum += f64x8::from_fn(s, |lane| term(a[start + lane], b[start + lane]));
            }
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + tail
    })
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The sum of `term` over `values`.
pub fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    sum_pairs(values, values, |value, _| term(value))
}

/// Asks for `items[index]` to be brought into the cache. The index may be out of range.
///
/// An outer cache is asked, as it can wait for twice as many lines at once as the innermost.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of every x86-64 processor.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T2 }>(_address.cast());
    }
}

/// How many reads ahead a prefetch is made.
pub const AHEAD: usize = 96;

/// `items[indices[place]]`. The item of a later place is asked for meanwhile.
#[inline(always)]
pub fn fetched<T: Copy>(items: &[T], indices: &[u32], place: usize) -> T {
    if let Some(&ahead) = indices.get(place + AHEAD) {
        prefetch(items, ahead as usize);
    }
    items[indices[place] as usize]
}

/// Zeros that start on a cache line, so that no vector straddles two.
pub struct Aligned(Vec<f64>);

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self(vec![0.0; len + 7])
    }

    pub fn get(&mut self) -> &mut [f64] {
        let (start, len) = (self.0.as_ptr().align_offset(64).min(7), self.0.len() - 7);
        &mut self.0[start..start + len]
    }
}
