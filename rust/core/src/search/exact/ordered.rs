//! Cuts of an ordered column: `<= s` and `>= s` at the quantiles of the parent.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{prelude::*, u16x32};

use crate::data::Slots;
use crate::data::bits;
use crate::data::coded::sole_value;
use crate::data::{Descriptor, Parent, Split, Test, Threshold};
use crate::rank::key_of;
use crate::simd;

/// Splits at `a[floor(j n / bins)]` among the parent's `n` sorted values, counted from 1, or at
/// every value where there are at most `bins`. Keeps the cuts whose size is within `sizes`.
///
/// Slot `2k + 1` holds the rows equal to split point `k`, the even slots those between split
/// points, and the last slot the nulls.
pub fn split(
    index: usize,
    column: &Descriptor,
    edges: &[f64],
    parent: &Parent,
    bins: usize,
    sizes: &Range<usize>,
) -> Split {
    let (mut cells, mut counts) = parent.gather(&column.coded.codes, &column.coded.counts);
    let null = counts.len() - 1;
    let quantiles = quantile_places(&counts[..null], bins);

    // Only some buckets are looked into: those with a quantile, or all if there are few.
    let few = counts[..null].iter().filter(|&&count| count > 0).count() <= bins;
    let mut wanted: Vec<usize> = if few {
        (0..null).filter(|&bucket| counts[bucket] > 0).collect()
    } else {
        quantiles.iter().map(|&(bucket, _)| bucket).collect()
    };
    wanted.dedup();
    let mixed: Vec<u16> =
        wanted.iter().filter(|&&b| sole_value(edges, b).is_none()).map(|&b| b as u16).collect();
    let mut opened = Opened::new(&mixed, &cells, &counts, &parent.rows, column.values);

    let mut points = Vec::with_capacity(bins + 1);
    if few {
        let sole = wanted.iter().filter_map(|&bucket| sole_value(edges, bucket));
        for value in sole.chain(opened.members.iter().map(|member| member.value)) {
            if !points.contains(&value) {
                points.push(value);
                if points.len() > bins {
                    break;
                }
            }
        }
        points.sort_unstable_by(f64::total_cmp);
    }
    if !few || points.len() > bins {
        points.clear();
        points.extend(quantiles.iter().map(|&(bucket, place)| {
            sole_value(edges, bucket).unwrap_or_else(|| opened.nth(bucket, place))
        }));
        points.dedup();
    }

    let slot_from =
        |below: usize, value| (2 * below) as u16 + u16::from(points.get(below) == Some(&value));
    let null_slot = 2 * points.len() as u16 + 1;
    let mut slot_of = Vec::with_capacity(counts.len() + usize::from(null_slot));
    slot_of.push(0);
    let mut below = 0;
    for &low in edges {
        while points.get(below).is_some_and(|&point| point < low) {
            below += 1;
        }
        slot_of.push(slot_from(below, low));
    }
    slot_of.push(null_slot);
    // The rows of an opened bucket move to new cells, one for each slot.
    if !mixed.is_empty() {
        slot_of.extend(0..null_slot);
        counts.resize(slot_of.len(), 0);
        mixed.iter().for_each(|&bucket| counts[usize::from(bucket)] = 0);
        for member in &opened.members {
            let below = points.partition_point(|&point| point < member.value);
            let cell = null as u16 + 1 + slot_from(below, member.value);
            cells[member.local as usize] = cell;
            counts[usize::from(cell)] += 1;
        }
    }

    let mut split = Split::new(index, Arc::new(cells), &counts, slot_of, null_slot + 1);
    let proper = split.proper(sizes);
    for (&point, slot) in points.iter().zip((1..).step_by(2)) {
        let at = Threshold(point + 0.0);
        split.add(Slots::Range(0, slot + 1), &proper, || Test::AtMost(at));
        split.add(Slots::Range(slot, null_slot), &proper, || Test::AtLeast(at));
    }
    split.add_null_tests(sizes);
    split
}

/// The bucket of each quantile, and its place within that bucket.
fn quantile_places(counts: &[u32], bins: usize) -> Vec<(usize, usize)> {
    let present = counts.iter().sum::<u32>() as usize;
    let (mut bucket, mut before) = (0, 0);
    let locate = |position: usize| {
        while before + counts[bucket] as usize <= position {
            before += counts[bucket] as usize;
            bucket += 1;
        }
        (bucket, position - before)
    };
    (1..bins).filter_map(|j| (j * present / bins).checked_sub(1)).map(locate).collect()
}

#[derive(Clone, Copy, Default)]
struct Member {
    value: f64,
    local: u32,
}

/// The parent's rows in some buckets, with their values, bucket after bucket.
struct Opened<'a> {
    buckets: &'a [u16],
    ends: Vec<usize>,
    members: Vec<Member>,
}

impl<'a> Opened<'a> {
    fn new(
        buckets: &'a [u16],
        cells: &[u16],
        counts: &[u32],
        rows: &[u32],
        values: &[f64],
    ) -> Self {
        let mut total = 0;
        let mut ends = Vec::with_capacity(buckets.len());
        let mut index_of = [0u8; 256];
        for (index, &bucket) in buckets.iter().enumerate() {
            index_of[usize::from(bucket)] = index as u8;
            ends.push(total);
            total += counts[usize::from(bucket)] as usize;
        }
        let mut members = vec![Member::default(); total];
        if total > 0 {
            let locals = simd::dispatch!(|s| find(s, cells, buckets, total));
            // The rows lie far apart. In a loop of their own, many are fetched at once.
            let rows: Vec<u32> = locals.iter().map(|&local| rows[local as usize]).collect();
            rows.iter().take(simd::AHEAD).for_each(|&row| simd::prefetch(values, row as usize));
            for (place, &local) in locals.iter().enumerate() {
                let value = simd::fetched(values, &rows, place);
                let end = &mut ends[usize::from(index_of[usize::from(cells[local as usize])])];
                members[*end] = Member { value, local };
                *end += 1;
            }
        }
        Self { buckets, ends, members }
    }

    fn nth(&mut self, bucket: usize, place: usize) -> f64 {
        let index = self.buckets.partition_point(|&other| usize::from(other) < bucket);
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        let members = &mut self.members[start..self.ends[index]];
        members.select_nth_unstable_by_key(place, |member| key_of(member.value)).1.value
    }
}

/// The positions of the `total` cells that are among `buckets`.
#[inline(always)]
fn find<S: Simd>(s: S, cells: &[u16], buckets: &[u16], total: usize) -> Vec<u32> {
    const EAGER: usize = 4;
    let mut found = vec![0; total + EAGER];
    let mut filled = 0;
    let (blocks, tail) = cells.as_chunks::<64>();
    let mut last = [u16::MAX; 64];
    last[..tail.len()].copy_from_slice(tail);
    for index in 0..=blocks.len() {
        let block = blocks.get(index).unwrap_or(&last);
        let halves = [u16x32::from_slice(s, &block[..32]), u16x32::from_slice(s, &block[32..])];
        let mut hits = [halves[0].simd_eq(buckets[0]), halves[1].simd_eq(buckets[0])];
        for &bucket in &buckets[1..] {
            hits = [hits[0] | halves[0].simd_eq(bucket), hits[1] | halves[1].simd_eq(bucket)];
        }
        let mut word = hits[0].to_bitmask() | hits[1].to_bitmask() << 32;
        let count = word.count_ones() as usize;
        // A block has a hit or two. Writing a fixed number, real or not, avoids a mispredicted branch.
        for place in &mut found[filled..filled + EAGER] {
            *place = index as u32 * 64 + word.trailing_zeros();
            word &= word.wrapping_sub(1);
        }
        for (offset, local) in bits(word, index * 64).enumerate() {
            found[filled + EAGER + offset] = local as u32;
        }
        filled += count;
    }
    found.truncate(total);
    found
}
