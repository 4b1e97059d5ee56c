//! The one place that chooses an instruction set.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`fearless_simd::Simd`], and is called
//! as `fearless_simd::dispatch!(simd::level(), s => kernel(s, ..))`.

use std::sync::LazyLock;

use fearless_simd::Level;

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
