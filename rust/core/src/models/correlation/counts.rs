//! For any position in an order, how many rows of each lane come before it.

use fearless_simd::{mask8x32, prelude::*, u8x32, u32x16};

use super::lanes::{LANES, Lanes};
use crate::simd;

/// The positions of one [`Line`], and of one [`Base`].
const LINE: usize = 8;
const STRIDE: usize = 256;

/// Eight bytes a row, so that a count which is read at random costs one cache line and is often
/// in the cache.
#[derive(Default)]
pub struct Counts {
    bases: Vec<Base>,
    lines: Vec<Line>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Base([u32; LANES]);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line {
    /// Each lane's rows since the base.
    offsets: [u8; LANES],
    /// A bit for each of the line's positions that is in the lane.
    members: [u8; LANES],
}

impl Counts {
    /// Counts the rows whose masks these are.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, s: S, masks: &[u32]) {
        let Self { bases, lines } = self;
        bases.clear();
        lines.clear();
        lines.reserve(masks.len() / LINE + 1);
        let zero = u8x32::splat(s, 0);
        let (mut base, mut offsets, mut added) = ([0; LANES], zero, zero);
        for start in (0..=masks.len()).step_by(LINE) {
            if start % STRIDE == 0 {
                let (since, last) = (offsets.to_array(), added.to_array());
                for lane in 0..LANES {
                    base[lane] += u32::from(since[lane]) + u32::from(last[lane]);
                }
                bases.push(Base(base));
                offsets = zero;
            } else {
                offsets += added;
            }
            let mut members = zero;
            for (bit, &mask) in masks[start..].iter().take(LINE).enumerate() {
                members =
                    mask8x32::from_bitmask(s, mask.into()).select(members + (1 << bit), members);
            }
            lines.push(Line { offsets: offsets.to_array(), members: members.to_array() });
            added = members.count_ones();
        }
    }

    /// The rows of each lane before each of `positions`, added.
    #[inline(always)]
    pub fn before<S: Simd>(&self, s: S, positions: &[u32]) -> Lanes<S> {
        let mut counts = [u32x16::splat(s, 0); 2];
        for &position in positions {
            let line = &self.lines[position as usize / LINE];
            let earlier =
                u8x32::load_array_ref(s, &line.members) & ((1 << (position as usize % LINE)) - 1);
            let since = (u8x32::load_array_ref(s, &line.offsets) + earlier.count_ones()).widen();
            let (low, high) = since.0.combine(since.1).widen();
            let base = self.bases[position as usize / STRIDE].0.as_chunks::<{ LANES / 2 }>().0;
            counts[0] += u32x16::load_array_ref(s, &base[0]) + low;
            counts[1] += u32x16::load_array_ref(s, &base[1]) + high;
        }
        counts
    }

    #[inline(always)]
    pub fn prefetch(&self, position: u32) {
        simd::prefetch(&self.lines, position as usize / LINE);
        if self.lines.len() > 1 << 14 {
            let base = self.bases[position as usize / STRIDE].0.as_chunks::<{ LANES / 2 }>().0;
            simd::prefetch(base, 0);
            simd::prefetch(base, 1);
        }
    }
}
