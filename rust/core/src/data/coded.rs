//! Descriptor columns, coded once as small integers.
//!
//! Ordered columns are never sorted. Each value gets one of at most 256 buckets of about equal
//! size; only the few rows in a bucket that holds a split point are ever compared by value.

use std::cmp::Reverse;

use fearless_simd::{mask16x32, prelude::*, u16x32};

use super::Cover;
use crate::simd;

const MAX_EDGES: usize = 255;
const SAMPLE: usize = 2048;
/// Past this many levels the rarest share one code, which no condition names.
pub(super) const MAX_LEVELS: usize = 60_000;

/// One column as a code for each row. The code of a null is the highest.
pub struct Coded {
    /// Padded with nulls to a multiple of 64.
    pub(crate) codes: Vec<u16>,
    /// The rows with each code.
    pub(crate) counts: Vec<u32>,
    pub(crate) kind: Kind,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// Bucket `b` holds the values from `edges[b - 1]` up to, but not including, `edges[b]`.
    Ordered { edges: Vec<f64> },
    /// Code `c` stands for the caller's level `levels[c]`. The next code is for all other levels.
    Nominal { levels: Vec<u32> },
}

impl Coded {
    /// Codes an ordered column, in which NaN is null.
    pub fn ordered(values: &[f64]) -> Self {
        let edges = bucket_edges(values);
        Self::new(Self::buckets(values, &edges), edges.len() as u16 + 1, Kind::Ordered { edges })
    }

    /// How many of at most 255 rising `edges` each value reaches; for NaN, one more than all.
    pub fn buckets(values: &[f64], edges: &[f64]) -> Vec<u16> {
        let null = edges.len() as u16 + 1;
        let grid = Grid::new(edges);
        let mut codes = Vec::with_capacity(values.len().next_multiple_of(64));
        let code = |value: f64, bucket: usize| if value.is_nan() { null } else { bucket as u16 };
        let (blocks, tail) = values.as_chunks::<8>();
        simd::dispatch!(|_| for block in blocks {
            let (buckets, mut coded) = (grid.buckets(block), [0; 8]);
            for lane in 0..8 {
                coded[lane] = code(block[lane], buckets[lane]);
            }
            codes.extend_from_slice(&coded);
        });
        codes.extend(tail.iter().map(|&value| code(value, grid.buckets(&[value; 8])[0])));
        codes
    }

    /// Codes a nominal column. `order` lists its levels as they should sort; any higher number in
    /// `values` is null.
    pub fn nominal<T: Copy + Into<u32>>(values: &[T], order: &[u32]) -> Self {
        let values = values.iter().map(|&level| level.into() as usize);
        let span = order.iter().max().map_or(0, |&level| level as usize + 1);
        let mut levels = order.to_vec();
        if levels.len() > MAX_LEVELS {
            let mut counts = vec![0u32; span + 1];
            values.clone().for_each(|level| counts[span.min(level)] += 1);
            let rarity = |(&level, place): (&u32, u32)| (Reverse(counts[level as usize]), place);
            let mut ranked: Vec<(_, u32)> = order.iter().zip(0..).map(rarity).collect();
            let kept = ranked.select_nth_unstable(MAX_LEVELS).0;
            kept.sort_unstable_by_key(|&(_, place)| place);
            levels = kept.iter().map(|&(_, place)| order[place as usize]).collect();
        }
        let other = levels.len() as u16;
        let mut code_of = vec![other; span + 1];
        code_of[span] = other + 1;
        levels.iter().zip(0..).for_each(|(&level, code)| code_of[level as usize] = code);
        let mut codes = Vec::with_capacity(values.len().next_multiple_of(64));
        codes.extend(values.map(|level| code_of[span.min(level)]));
        Self::new(codes, other + 1, Kind::Nominal { levels })
    }

    pub(super) fn new(mut codes: Vec<u16>, null: u16, kind: Kind) -> Self {
        let counts = histogram(&codes, usize::from(null) + 1);
        codes.resize(codes.len().next_multiple_of(64), null);
        Self { codes, counts, kind }
    }

    pub(crate) fn null(&self) -> u16 {
        self.counts.len() as u16 - 1
    }

    pub(crate) fn has_nulls(&self) -> bool {
        self.counts[usize::from(self.null())] > 0
    }

    /// Keeps the rows whose code is among `codes`, or else those whose code is not.
    pub(crate) fn keep_listed(&self, codes: &[u16], listed: bool, words: &mut [u64]) {
        /// Up to this many codes are quicker to compare in vectors than to look up row by row.
        const FEW: usize = 32;
        let blocks = words.iter_mut().zip(self.codes.as_chunks::<64>().0);
        let flip = if listed { 0 } else { u64::MAX };
        if codes.len() > FEW {
            let mut named = vec![0u64; self.counts.len()];
            codes.iter().for_each(|&code| named[usize::from(code)] = 1);
            let bit = |(index, &code): (usize, &u16)| named[usize::from(code)] << index;
            for (word, block) in blocks {
                *word &= block.iter().enumerate().map(bit).fold(0, |all, bit| all | bit) ^ flip;
            }
            return;
        }
        simd::dispatch!(|s| {
            let (codes, flip) = (codes, flip);
            for (word, block) in blocks {
                let low = u16x32::from_slice(s, &block[..32]);
                let high = u16x32::from_slice(s, &block[32..]);
                let [mut in_low, mut in_high] = [mask16x32::splat(s, false); 2];
                for &code in codes {
                    (in_low, in_high) = (in_low | low.simd_eq(code), in_high | high.simd_eq(code));
                }
                *word &= (in_low.to_bitmask() | in_high.to_bitmask() << 32) ^ flip;
            }
        });
    }

    /// Whether it has only two values, so that every condition on it parts the rows alike.
    pub(crate) fn is_binary(&self) -> bool {
        self.counts.iter().filter(|&&rows| rows > 0).nth(2).is_none()
    }

    /// The caller's number for each level of a nominal column.
    pub fn levels(&self) -> &[u32] {
        match &self.kind {
            Kind::Nominal { levels } => levels,
            Kind::Ordered { .. } => &[],
        }
    }
}

/// Finds the bucket of a value: a cell of an even grid leaves a few edges for a binary search.
struct Grid {
    start: f64,
    scale: f64,
    /// The edges in the cells before each.
    before: Vec<u8>,
    /// Followed by NaN, which no value passes.
    edges: [f64; 2 * (MAX_EDGES + 1)],
    first_step: usize,
}

impl Grid {
    fn new(edges: &[f64]) -> Self {
        let (start, end) = (*edges.first().unwrap_or(&0.0), *edges.last().unwrap_or(&0.0));
        let mut before = vec![0; 16 * (edges.len() + 1)];
        let scale = (before.len() as f64 / (end - start)).min(f64::MAX);
        // Infinite edges leave one cell, and the whole search.
        let (start, scale) = if (end - start).is_finite() { (start, scale) } else { (0.0, 0.0) };
        let mut padded = [f64::NAN; 2 * (MAX_EDGES + 1)];
        padded[..edges.len()].copy_from_slice(edges);
        let cell = |value: f64| (((value - start) * scale) as usize).min(16 * edges.len() + 15);
        edges.iter().for_each(|&edge| before[cell(edge)] += 1);
        let fullest = usize::from(before.iter().copied().max().unwrap_or(0));
        before.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        let first_step = (fullest + 1).next_power_of_two() / 2;
        Self { start, scale, before, edges: padded, first_step }
    }

    /// Eight searches in step, as one alone waits for each of its loads.
    #[inline(always)]
    fn buckets(&self, values: &[f64; 8]) -> [usize; 8] {
        let (mut below, last) = ([0; 8], self.before.len() - 1);
        for (below, value) in below.iter_mut().zip(values) {
            let cell = ((value - self.start) * self.scale) as u32 as usize;
            *below = usize::from(self.before[cell.min(last)]);
        }
        let mut step = self.first_step;
        while step > 0 {
            for (below, &value) in below.iter_mut().zip(values) {
                let passed = self.edges[(*below + step - 1) % self.edges.len()] <= value;
                *below = std::hint::select_unpredictable(passed, *below + step, *below);
            }
            step /= 2;
        }
        below
    }
}

/// The one value that a bucket can hold, if there is only one.
pub(crate) fn sole_value(edges: &[f64], bucket: usize) -> Option<f64> {
    let low = *edges.get(bucket.checked_sub(1)?)?;
    (low == f64::INFINITY || edges.get(bucket) == Some(&low.next_up())).then_some(low)
}

/// Edges at quantiles of a sample. A frequent value gets a bucket to itself.
fn bucket_edges(values: &[f64]) -> Vec<f64> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let mut sample: Vec<f64> = if values.len() <= SAMPLE {
        values.to_vec()
    } else {
        // Steps of the golden ratio fall in with no period that the rows may have.
        let row = |draw: usize| ((draw as f64 * GOLDEN).fract() * values.len() as f64) as usize;
        (0..SAMPLE).map(|draw| values[row(draw)]).collect()
    };
    sample.retain(|value| !value.is_nan());
    sample.sort_unstable_by(f64::total_cmp);
    let few = sample.chunk_by(|a, b| a == b).count() <= MAX_EDGES / 2;
    let mut step = if few { 1 } else { (sample.len() / 240).max(4) };
    loop {
        let mut edges = Vec::new();
        let mut filled = 0;
        for equal in sample.chunk_by(|a, b| a == b) {
            let value = equal[0] + 0.0;
            filled += equal.len();
            if equal.len() >= step {
                edges.extend([value, value.next_up()]);
                filled = 0;
            } else if filled >= step {
                edges.push(value.next_up());
                filled = 0;
            }
        }
        edges.dedup();
        if edges.len() <= MAX_EDGES {
            return edges;
        }
        step += step.div_ceil(8);
    }
}

/// Adds `step` to the codes of `rows`.
pub(crate) fn add_where(codes: &mut [u16], rows: &Cover, step: u16) {
    let (blocks, rest) = codes.as_chunks_mut::<32>();
    for (code, row) in rest.iter_mut().zip(32 * blocks.len()..) {
        *code += if rows.contains(row) { step } else { 0 };
    }
    simd::dispatch!(|s| for (index, block) in blocks.iter_mut().enumerate() {
        let mask = mask16x32::from_bitmask(s, rows.words()[index / 2] >> (32 * (index % 2)));
        let codes = u16x32::load_array_ref(s, block);
        mask.select(codes + step, codes).store_array(block);
    });
}

/// How often each code below `span` occurs.
pub(crate) fn histogram(codes: &[u16], span: usize) -> Vec<u32> {
    const SHORT_SPAN: usize = 2048;
    let mut counts = vec![0; span];
    let mut rest = codes;
    if span <= 8 {
        // So few codes are quicker to look for one by one, in vectors.
        simd::dispatch!(|_| for block in codes.chunks(4096) {
            for (count, code) in counts.iter_mut().zip(0..) {
                let mut found = 0u16;
                for &other in block {
                    found += u16::from(other == code);
                }
                *count += u32::from(found);
            }
        });
        return counts;
    }
    if span <= SHORT_SPAN && codes.len() > 4096 {
        // Several tallies, so that a run of one code does not wait on one counter.
        let mut tallies = [[0u32; SHORT_SPAN + 16]; 4];
        let blocks;
        (blocks, rest) = codes.as_chunks::<8>();
        for block in blocks {
            for (index, &code) in block.iter().enumerate() {
                tallies[index % 4][usize::from(code) % SHORT_SPAN] += 1;
            }
        }
        for (code, count) in counts.iter_mut().enumerate() {
            *count = tallies.iter().map(|tally| tally[code]).sum();
        }
    }
    rest.iter().for_each(|&code| counts[usize::from(code)] += 1);
    counts
}
