//! For any position in an order, how many rows of each lane come before it.

use fearless_simd::{mask16x32, prelude::*, u8x64, u16x32, u32x16};

use super::lanes::{LANES, Lanes};

use crate::runtime::{Buffer, BufferPool};
use crate::simd;

/// The positions of one [`Line`], and of one [`Base`].
const LINE: usize = 4;
const STRIDE: usize = 1 << (16 - LINE);

/// A count that is read at random costs one line from afar, as the few bases stay in the cache.
pub struct Counts {
    bases: Vec<Base>,
    lines: Buffer<Line>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Base([u32; LANES]);

/// For each lane: in the low bits, which of the line's positions are in it; above those, its rows
/// since the base. The two halves of the lanes take turns, which makes them cheap to widen.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u16; LANES]);

/// The lanes' rows since the base, up to position `within` of a line.
#[inline(always)]
fn since_base<S: Simd>(line: u16x32<S>, within: usize) -> u16x32<S> {
    let members: u8x64<S> = (line & ((1 << within) - 1)).bitcast();
    let members: u16x32<S> = members.count_ones().bitcast();
    (line >> LINE as u32) + members
}

impl Counts {
    /// Counts the rows whose masks are at `addresses`.
    #[inline(always)]
    pub fn new<S: Simd>(s: S, masks: &[u32], addresses: &[u32], pool: &BufferPool) -> Self {
        let (mut bases, mut lines) = (Vec::new(), pool.empty());
        lines.reserve_exact(addresses.len() / LINE + 1);
        let mut base = [0; LANES];
        let mut block = [0; STRIDE];
        for start in (0..=addresses.len()).step_by(STRIDE) {
            bases.push(Base(base));
            let addresses = &addresses[start..];
            for (place, mask) in block.iter_mut().take(addresses.len()).enumerate() {
                *mask = simd::fetched(masks, addresses, place);
            }
            let mut since = u16x32::splat(s, 0);
            // The last line's spare bits hold stale masks, which no count reaches.
            for masks in block.as_chunks::<LINE>().0.iter().take(addresses.len() / LINE + 1) {
                let mut line = since << LINE as u32;
                for (bit, &mask) in masks.iter().enumerate() {
                    line = mask16x32::from_bitmask(s, mask.into()).select(line + (1 << bit), line);
                }
                let (low, high) = line.split();
                lines.push(Line(low.zip_low(high).combine(low.zip_high(high)).to_array()));
                since = since_base(line, LINE);
            }
            base.iter_mut()
                .zip(since.as_array())
                .for_each(|(base, &more)| *base += u32::from(more));
        }
        Self { bases, lines }
    }

    /// The rows of each lane before each of `positions`, added.
    #[inline(always)]
    pub fn before<S: Simd>(&self, s: S, positions: &[u32]) -> Lanes<S> {
        let mut since = u16x32::splat(s, 0);
        let mut counts = [u32x16::splat(s, 0); 2];
        for &position in positions {
            let line = u16x32::load_array_ref(s, &self.lines[position as usize / LINE].0);
            since += since_base(line, position as usize % LINE);
            let base = self.bases[position as usize / STRIDE].0.as_chunks::<{ LANES / 2 }>().0;
            counts[0] += u32x16::load_array_ref(s, &base[0]);
            counts[1] += u32x16::load_array_ref(s, &base[1]);
        }
        let since: u32x16<S> = since.bitcast();
        [counts[0] + (since & 0xffff), counts[1] + (since >> 16)]
    }

    #[inline(always)]
    pub fn prefetch(&self, position: u32) {
        simd::prefetch(&self.lines, position as usize / LINE);
    }
}
