//! Descriptor columns, coded once as small integers.
//!
//! Ordered columns are never sorted. Each value gets one of at most 256 buckets of about equal
//! size; only the few rows in a bucket that holds a split point are ever compared by value.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::{mask16x32, prelude::*, u16x32};

use super::cover::bits;
use super::{Condition, Cover, Description, Test, Threshold};
use crate::simd;

const MAX_EDGES: usize = 255;
const SAMPLE: usize = 2048;
/// Past this many levels the rarest share one code, which no condition names.
const MAX_LEVELS: usize = 60_000;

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

    fn new(mut codes: Vec<u16>, null: u16, kind: Kind) -> Self {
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

/// Which numbers a threshold on an ordered column may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Digits {
    Double,
    Single,
    /// Only the column's own values, which stand for dates, levels or ranks.
    None,
}

/// A coded column and, where it is ordered, its values.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    pub coded: &'a Coded,
    pub values: &'a [f64],
    pub digits: Digits,
}

impl Descriptor<'_> {
    /// Clears the bits of the rows that fail `test`.
    fn filter(&self, test: &Test, words: &mut [u64]) {
        let null = self.coded.null();
        match (test, &self.coded.kind) {
            (
                &(Test::AtLeast(Threshold(at)) | Test::AtMost(Threshold(at))),
                Kind::Ordered { edges },
            ) => {
                let bucket = edges.partition_point(|&edge| edge <= at);
                let mixed = sole_value(edges, bucket).is_none().then_some(bucket as u16);
                if matches!(test, Test::AtLeast(_)) {
                    self.keep(bucket as u16..null, mixed, |value| value >= at, words);
                } else {
                    self.keep(0..bucket as u16 + 1, mixed, |value| value <= at, words);
                }
            }
            (Test::In(levels), _) => self.coded.keep_listed(levels, true, words),
            (Test::NotIn(levels), _) => {
                self.coded.keep_listed(&[levels, &[null][..]].concat(), false, words);
            }
            (Test::Null, _) => self.keep(null..null + 1, None, |_| true, words),
            (Test::NotNull, _) => self.keep(0..null, None, |_| true, words),
            _ => unreachable!("a threshold on a nominal column"),
        }
    }

    /// Keeps the rows with a code in `range`. Rows with the code `mixed`
    /// must also pass `holds`.
    fn keep(
        &self,
        range: Range<u16>,
        mixed: Option<u16>,
        holds: impl Fn(f64) -> bool,
        words: &mut [u64],
    ) {
        let (start, width) = (range.start, range.end - range.start);
        let mixed = mixed.unwrap_or(u16::MAX);
        let mut doubtful = vec![0; words.len()];
        simd::dispatch!(|s| {
            let (blocks, start, width, mixed) =
                (self.coded.codes.as_chunks::<64>().0, start, width, mixed);
            for ((word, doubtful), codes) in words.iter_mut().zip(&mut doubtful).zip(blocks) {
                let mut inside = 0;
                for half in [0, 32] {
                    let codes = u16x32::from_slice(s, &codes[half..half + 32]);
                    inside |= (codes - start).simd_lt(width).to_bitmask() << half;
                    *doubtful |= codes.simd_eq(mixed).to_bitmask() << half;
                }
                *word &= inside;
                *doubtful &= *word;
            }
        });
        // With no branch between them, the reads of these rows' values all wait for memory at once.
        let mut rows = Vec::new();
        doubtful.iter().enumerate().for_each(|(index, &word)| rows.extend(bits(word, 64 * index)));
        for row in rows {
            words[row / 64] &= !(u64::from(!holds(self.values[row])) << (row % 64));
        }
    }

    /// Those of `rows` whose code is in `range`.
    pub fn with_codes(&self, range: Range<u16>, rows: &Cover) -> Cover {
        let mut words = rows.words().to_vec();
        self.keep(range, None, |_| true, &mut words);
        Cover::from_words(words, rows.table_rows())
    }

    /// The nearest value of the column that fails a threshold test.
    pub fn first_outside(&self, test: &Test) -> Option<f64> {
        let (sign, limit) = match *test {
            Test::AtMost(Threshold(at)) => (1.0, at),
            Test::AtLeast(Threshold(at)) => (-1.0, -at),
            _ => return None,
        };
        let beyond = |nearest: f64, &value: &f64| {
            let value = if sign * value > limit { sign * value } else { f64::INFINITY };
            if value < nearest { value } else { nearest }
        };
        let (blocks, tail) = self.values.as_chunks::<16>();
        let mut lanes = [f64::INFINITY; 16];
        simd::dispatch!(|_| for block in blocks {
            for (nearest, value) in lanes.iter_mut().zip(block) {
                *nearest = beyond(*nearest, value);
            }
        });
        let nearest = tail.iter().fold(lanes.into_iter().fold(f64::INFINITY, f64::min), beyond);
        (nearest > limit).then_some(sign * nearest)
    }

    /// The same test, with its threshold at the nearest value of the column that passes.
    pub fn at_a_value(&self, test: &Test) -> Test {
        let nearest = |beyond: Test, at: f64| Threshold(self.first_outside(&beyond).unwrap_or(at));
        match *test {
            Test::AtMost(Threshold(at)) if at < f64::INFINITY => {
                Test::AtMost(nearest(Test::AtLeast(Threshold(at.next_up())), at))
            }
            Test::AtLeast(Threshold(at)) if at > f64::NEG_INFINITY => {
                Test::AtLeast(nearest(Test::AtMost(Threshold(at.next_down())), at))
            }
            _ => test.clone(),
        }
    }

    /// The codes and the values of some rows, in the same buckets.
    pub fn gather(&self, rows: &[u32]) -> (Coded, Vec<f64>) {
        let codes = rows.iter().map(|&row| self.coded.codes[row as usize]).collect();
        let values = rows.iter().filter_map(|&row| self.values.get(row as usize).copied());
        (Coded::new(codes, self.coded.null(), self.coded.kind.clone()), values.collect())
    }

    /// The same test with the shorter list of levels.
    pub fn shortest(&self, test: &Test) -> Test {
        let all = self.coded.levels().len();
        let others = |levels: &[u16]| (0..all as u16).filter(|l| !levels.contains(l)).collect();
        match test {
            _ if all >= MAX_LEVELS => test.clone(),
            Test::NotIn(levels) if 2 * levels.len() >= all => Test::In(others(levels)),
            Test::In(levels) if levels.len() + 1 == all && all > 2 => Test::NotIn(others(levels)),
            _ => test.clone(),
        }
    }
}

/// The descriptors of one table.
pub struct Table<'a> {
    pub columns: Vec<Descriptor<'a>>,
    pub rows: usize,
}

impl Table<'_> {
    pub fn cover(&self, description: &Description) -> Cover {
        self.cover_within(description, &Cover::all(self.rows))
    }

    /// The rows of `within` that meet `description`.
    pub fn cover_within(&self, description: &Description, within: &Cover) -> Cover {
        let mut words = within.words().to_vec();
        for Condition { column, test } in description.conditions() {
            self.columns[*column].filter(test, &mut words);
        }
        Cover::from_words(words, self.rows)
    }

    /// A nominal column with a level for each way to meet or fail the first terms of a rule.
    pub fn cells(&self, rule: &Description) -> Coded {
        let terms: Vec<usize> = rule.columns().into_iter().take(6).collect();
        let mut codes = vec![0u16; self.rows];
        for (bit, &column) in terms.iter().enumerate() {
            let cover = self.cover(&rule.only_column(column));
            add_where(&mut codes, &cover, 1 << bit);
        }
        let count = 1 << terms.len();
        Coded::new(codes, count as u16 + 1, Kind::Nominal { levels: (0..count).collect() })
    }
}
