//! A radix sort on short codes.
//!
//! Each value gets a 32-bit code that rises with it and is spread about evenly. Two counting passes
//! on the codes' leading bits then part nearly all rows, and the few that share those bits are
//! compared by value. A long column is first dealt into buckets that fit the cache.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Levels, key_of, take_next};
use crate::{Job, Result, simd};

/// Rows that are sorted, or dealt into buckets, in one piece.
const CHUNK: usize = 1 << 16;

/// A code in the upper half and a row number in the lower.
type Item = u64;

/// Maps values to codes: linearly near the median and logarithmically in the tails, so that neither
/// skew nor outliers crowd the rows into few codes. Every step is monotone under rounding.
struct Coder {
    centre: f64,
    scale: f64,
    low: i64,
    span: i64,
    stretch: f64,
}

impl Coder {
    fn fit(sorted_sample: &[f64]) -> Self {
        const BINADE: i64 = 1 << 32;
        let finite: Vec<f64> = sorted_sample.iter().copied().filter(|v| v.is_finite()).collect();
        let centre = finite.get(finite.len() / 2).copied().unwrap_or(0.0);
        let mut gaps: Vec<f64> = finite.iter().map(|v| (v - centre).abs()).collect();
        gaps.retain(|&gap| gap > 0.0 && gap.is_finite());
        let middle = gaps.len() / 2;
        let scale = match gaps.is_empty() {
            true => 1.0,
            false => *gaps.select_nth_unstable_by(middle, f64::total_cmp).1,
        };
        let mut coder = Self { centre, scale, low: 0, span: 0, stretch: 0.0 };
        let end = |value: Option<&f64>| coder.warp(*value.unwrap_or(&centre));
        let (low, high) = (end(finite.first()) - BINADE, end(finite.last()) + BINADE);
        (coder.low, coder.span) = (low, high - low);
        coder.stretch = f64::from(u32::MAX - 1) / coder.span as f64;
        coder
    }

    #[inline(always)]
    fn warp(&self, value: f64) -> i64 {
        let gap = value - self.centre;
        let size =
            ((gap.abs() + self.scale).to_bits().wrapping_sub(self.scale.to_bits()) >> 20) as i64;
        if gap < 0.0 { -size } else { size }
    }

    fn items(&self, values: &[f64], first_row: usize) -> Vec<Item> {
        // Adding 2^52 puts a whole number in the low bits of a float, and back: unlike a cast,
        // that vectorises at every level.
        const WHOLE: f64 = (1u64 << 52) as f64;
        let mut items = vec![0; values.len()];
        simd::dispatch!(|_| {
            for (row, (item, &value)) in items.iter_mut().zip(values).enumerate() {
                let offset = (self.warp(value) - self.low).max(0).min(self.span) as u64;
                let offset = f64::from_bits(offset | WHOLE.to_bits()) - WHOLE;
                *item = (offset * self.stretch + WHOLE).to_bits() << 32 | (first_row + row) as u64;
            }
        });
        items
    }
}

pub fn rank(values: &[f64], sorted_sample: &[f64], job: &Job) -> Result<Levels> {
    let rows = values.len();
    let coder = Coder::fit(sorted_sample);
    let mut order = vec![0; rows];
    let mut opens = vec![true; rows];
    if rows <= CHUNK {
        sort_bucket(coder.items(values, 0), 0, values, &mut order, &mut opens, job)?;
        return number_levels(order, &opens, job);
    }

    let bits = (rows.ilog2() - 11).min(11);
    let bucket_of = |item: Item| (item >> (64 - bits)) as usize;
    let dealt = job.map(rows.div_ceil(CHUNK), |chunk| {
        let first = chunk * CHUNK;
        let items = coder.items(&values[first..rows.min(first + CHUNK)], first);
        let mut ends = vec![0; (1 << bits) + 1];
        items.iter().for_each(|&item| ends[bucket_of(item) + 1] += 1);
        counts_to_starts(&mut ends);
        let mut dealt = vec![0; items.len()];
        items.iter().for_each(|&item| dealt[take_next(&mut ends[bucket_of(item) + 1])] = item);
        Ok((dealt, ends))
    })?;
    let pieces = |bucket: usize| {
        dealt
            .iter()
            .map(move |(items, ends)| &items[ends[bucket] as usize..ends[bucket + 1] as usize])
    };
    let (mut order_left, mut opens_left) = (&mut order[..], &mut opens[..]);
    let buckets = (0..1 << bits).filter_map(|bucket| {
        let size = pieces(bucket).map(<[Item]>::len).sum();
        Some((bucket, order_left.split_off_mut(..size)?, opens_left.split_off_mut(..size)?))
    });
    job.map_parts(buckets, |(bucket, order, opens)| {
        let mut items = Vec::with_capacity(order.len());
        pieces(bucket).for_each(|piece| items.extend_from_slice(piece));
        sort_bucket(items, bits, values, order, opens, job)
    })?;
    drop(dealt);
    number_levels(order, &opens, job)
}

fn counts_to_starts(counts: &mut [u32]) {
    let mut total = 0;
    counts.iter_mut().for_each(|count| total += std::mem::replace(count, total));
}

/// Sorts items whose codes share their first `shared` bits. Writes their rows to `order`, and
/// clears `opens` wherever a value repeats the one before.
fn sort_bucket(
    mut items: Vec<Item>,
    shared: u32,
    values: &[f64],
    order: &mut [u32],
    opens: &mut [bool],
    job: &Job,
) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let spare = if shared == 0 { 9 } else { 7 };
    let bits = ((items.len().ilog2() + spare) / 2).min((32 - shared) / 2).min(12);
    let shift = 64 - shared - 2 * bits;
    let mask = (1 << bits) - 1;
    let mut counts = vec![0; 2 << bits];
    let (low, high) = counts.split_at_mut(mask + 1);
    for &item in &items {
        low[(item >> shift) as usize & mask] += 1;
        high[(item >> (shift + bits)) as usize & mask] += 1;
    }
    counts_to_starts(low);
    counts_to_starts(high);
    let mut halfway = vec![0; items.len()];
    for &item in &items {
        halfway[take_next(&mut low[(item >> shift) as usize & mask])] = item;
    }
    job.check()?;
    for &item in &halfway {
        items[take_next(&mut high[(item >> (shift + bits)) as usize & mask])] = item;
    }
    order.iter_mut().zip(&items).for_each(|(row, &item)| *row = item as u32);

    let mut keyed = Vec::new();
    let mut end = 0;
    while let Some(skip) =
        items[end..].windows(2).position(|pair| (pair[0] ^ pair[1]) >> shift == 0)
    {
        let start = end + skip;
        end =
            start + items[start..].iter().take_while(|&i| (i ^ items[start]) >> shift == 0).count();
        sort_run(values, &mut order[start..end], &mut opens[start..end], &mut keyed, job)?;
    }
    Ok(())
}

/// Sorts rows that their codes did not part.
fn sort_run(
    values: &[f64],
    rows: &mut [u32],
    opens: &mut [bool],
    keyed: &mut Vec<(u64, u32)>,
    job: &Job,
) -> Result<()> {
    let first = values[rows[0] as usize];
    if rows[1..].iter().all(|&row| values[row as usize] == first) {
        opens[1..].fill(false);
        return Ok(());
    }
    keyed.clear();
    // A dense cluster gets codes of its own, provided that the recursion shrinks.
    if rows.len() > 32 && rows.len() <= values.len() / 8 * 7 {
        let cluster: Vec<f64> = rows.iter().map(|&row| values[row as usize]).collect();
        let levels = Levels::of(&cluster, job)?;
        let entry = |&i: &u32| (u64::from(levels.dense[i as usize]), rows[i as usize]);
        keyed.extend(levels.order().iter().map(entry));
    } else {
        keyed.extend(rows.iter().map(|&row| (key_of(values[row as usize]), row)));
        keyed.sort_unstable();
    }
    rows.iter_mut().zip(&*keyed).for_each(|(row, entry)| *row = entry.1);
    opens[1..]
        .iter_mut()
        .zip(keyed.windows(2))
        .for_each(|(open, pair)| *open = pair[0].0 != pair[1].0);
    Ok(())
}

/// The levels, given the sorted rows and the positions at which a new value opens.
fn number_levels(order: Vec<u32>, opens: &[bool], job: &Job) -> Result<Levels> {
    let opened = |part: &[bool]| part.iter().map(|&open| u32::from(open)).sum::<u32>();
    let mut firsts: Vec<u32> = opens.chunks(CHUNK).map(opened).chain([0]).collect();
    counts_to_starts(&mut firsts);
    let distinct = firsts[firsts.len() - 1] as usize;
    // Each row is written once; the atomics only let threads share the array.
    let dense: Vec<AtomicU32> = order.iter().map(|_| AtomicU32::new(0)).collect();
    let parts = order.chunks(CHUNK).zip(opens.chunks(CHUNK)).zip(firsts);
    job.map_parts(parts, |((rows, opens), mut levels)| {
        let dense = &dense[..];
        for (&row, &open) in rows.iter().zip(opens) {
            levels += u32::from(open);
            dense[row as usize].store(levels - 1, Relaxed);
        }
        Ok(())
    })?;
    let mut starts: Vec<u32> = (0..=distinct as u32).collect();
    if distinct < order.len() {
        let mut level = 0;
        for (position, &open) in opens.iter().enumerate() {
            starts[level] = position as u32;
            level += usize::from(open);
        }
        starts[distinct] = order.len() as u32;
    }
    let dense = dense.into_iter().map(AtomicU32::into_inner).collect();
    Ok(Levels { dense, starts, order: OnceLock::from(order) })
}
