//! Counting inversions for 32 subsets of one sequence at once.

use fearless_simd::{mask16x32, prelude::*, u16x32, u32x16};

use super::lanes::LANES;
use crate::runtime::{Buffer, BufferPool};
use crate::{Job, Result, simd};

/// A pass takes at most this many base-4 digits of the keys, so that its counters stay in cache.
const MOST_DIGITS: u32 = 4;
/// Counters have 16 bits, so they start afresh after this many rows.
const CHUNK: usize = u16::MAX as usize;
/// A node has a counter for each digit, then zeros, so that "all higher digits" is three loads.
const NODE: usize = 7;

/// One group of digits of the keys. It finds the inversions that the higher digits leave tied.
struct Pass {
    digits: u32,
    /// The rows, sorted stably by the higher digits, with this pass's part of their keys.
    addresses: Buffer<u32>,
    parts: Buffer<u8>,
    /// Where each run of equal higher digits ends.
    ends: Vec<u32>,
}

/// The work that all subsets of one sequence share: its radix partitions.
pub struct Plan(Vec<Pass>);

impl Plan {
    /// `keys` are below `span`, and `addresses` names the row at each position.
    pub fn new(
        mut keys: Buffer<u32>,
        addresses: &[u32],
        span: u32,
        pool: &BufferPool,
        job: &Job,
    ) -> Result<Self> {
        let mut addresses = pool.collect(addresses.iter().copied());
        let mut left = span.next_power_of_two().ilog2().div_ceil(2);
        let mut passes = Vec::new();
        let mut ends = vec![keys.len() as u32];
        while left > 0 {
            job.check()?;
            let digits = left / left.div_ceil(MOST_DIGITS);
            left -= digits;
            let part = |key| (key >> (2 * left) & ((1u32 << (2 * digits)) - 1)) as u8;
            let parts = pool.collect(keys.iter().copied().map(part));
            let next_rows = if left > 0 { keys.len() } else { 0 };
            let [mut next_keys, mut next_addresses] =
                [0; 2].map(|zero| pool.filled(zero, next_rows));
            let mut next_ends = Vec::new();
            if left > 0 {
                next_ends = vec![0; (span >> (2 * left)) as usize + 2];
                keys.iter().for_each(|key| next_ends[(key >> (2 * left)) as usize + 1] += 1);
                (1..next_ends.len()).for_each(|run| next_ends[run] += next_ends[run - 1]);
                let (next_keys, next_addresses) = (&mut next_keys[..], &mut next_addresses[..]);
                for (&key, &address) in keys.iter().zip(addresses.iter()) {
                    let place = &mut next_ends[(key >> (2 * left)) as usize];
                    (next_keys[*place as usize], next_addresses[*place as usize]) = (key, address);
                    *place += 1;
                }
            }
            passes.push(Pass { digits, addresses, parts, ends });
            (keys, addresses, ends) = (next_keys, next_addresses, next_ends);
        }
        Ok(Self(passes))
    }

    /// For each lane, the pairs of its rows in which the earlier has the greater key.
    pub fn count(&self, masks: &[u32], job: &Job) -> Result<[u64; LANES]> {
        let mut totals = [0; LANES];
        for pass in &self.0 {
            simd::dispatch!(|s| match pass.digits {
                1 => pass.count::<_, 1>(s, masks, &mut totals, job),
                2 => pass.count::<_, 2>(s, masks, &mut totals, job),
                3 => pass.count::<_, 3>(s, masks, &mut totals, job),
                _ => pass.count::<_, 4>(s, masks, &mut totals, job),
            })?;
        }
        Ok(totals)
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Counter([u16; LANES]);

/// The nodes of a 4-ary tree above `level`.
const fn nodes_above(level: usize) -> usize {
    ((1 << (2 * level)) - 1) / 3
}

/// The counter of the first `level + 1` digits of a key of `digits` digits.
#[inline(always)]
fn counter_of(part: usize, level: usize, digits: usize) -> usize {
    let prefix = (part >> (2 * (digits - 1 - level))) & ((4 << (2 * level)) - 1);
    (nodes_above(level) + prefix / 4) * NODE + prefix % 4
}

impl Pass {
    #[inline(always)]
    fn count<S: Simd, const DIGITS: usize>(
        &self,
        s: S,
        masks: &[u32],
        totals: &mut [u64; LANES],
        job: &Job,
    ) -> Result<()> {
        let mut tree = vec![Counter([0; LANES]); nodes_above(DIGITS) * NODE];
        let tree = &mut tree[..nodes_above(DIGITS) * NODE];
        let mut earlier = Vec::new();
        // Even and odd lanes. A chunk's worth of rows cannot overflow them.
        let (mut sums, mut summed) = ([u32x16::splat(s, 0); 2], 0);
        let (mut start, mut done) = (0, 0);
        for &end in &self.ends {
            let run = std::mem::replace(&mut start, end as usize)..end as usize;
            let long = run.len() > CHUNK;
            if long {
                earlier = vec![[0; LANES]; 1 << (2 * DIGITS)];
            }
            for parts in self.parts[run].chunks(CHUNK) {
                if summed + parts.len() > CHUNK {
                    job.check()?;
                    drain(s, &mut sums, totals);
                    summed = 0;
                }
                summed += parts.len();
                for (index, &part) in parts.iter().enumerate() {
                    let member = mask16x32::from_bitmask(
                        s,
                        simd::fetched(masks, &self.addresses, done + index).into(),
                    );
                    let mut greater = u16x32::splat(s, 0);
                    for level in 0..DIGITS {
                        let place = counter_of(part.into(), level, DIGITS);
                        let node = &mut tree[place..place + 4];
                        let own = u16x32::load_array_ref(s, &node[0].0);
                        node[0].0 = member.select(own + 1, own).to_array();
                        greater += u16x32::load_array_ref(s, &node[1].0)
                            + u16x32::load_array_ref(s, &node[2].0)
                            + u16x32::load_array_ref(s, &node[3].0);
                    }
                    let pairs: u32x16<S> = member.select(greater, u16x32::splat(s, 0)).bitcast();
                    sums = [sums[0] + (pairs & 0xffff), sums[1] + (pairs >> 16)];
                }
                done += parts.len();
                if long {
                    across_chunks(tree, DIGITS, &mut earlier, totals);
                }
                for node in tree.as_chunks_mut::<NODE>().0 {
                    for counter in &mut node[..4] {
                        u16x32::splat(s, 0).store_array(&mut counter.0);
                    }
                }
            }
        }
        drain(s, &mut sums, totals);
        Ok(())
    }
}

#[inline(always)]
fn drain<S: Simd>(s: S, sums: &mut [u32x16<S>; 2], totals: &mut [u64; LANES]) {
    let arrays = [sums[0].to_array(), sums[1].to_array()];
    totals
        .iter_mut()
        .enumerate()
        .for_each(|(lane, total)| *total += u64::from(arrays[lane % 2][lane / 2]));
    *sums = [u32x16::splat(s, 0); 2];
}

/// Adds the inversions between the chunk counted in `tree` and the chunks counted in `earlier`,
/// and then the chunk to those.
fn across_chunks(
    tree: &[Counter],
    digits: usize,
    earlier: &mut [[u64; LANES]],
    totals: &mut [u64; LANES],
) {
    let mut greater = [0; LANES];
    for (part, earlier) in earlier.iter_mut().enumerate().rev() {
        let leaf = &tree[counter_of(part, digits - 1, digits)].0;
        for lane in 0..LANES {
            totals[lane] += greater[lane] * u64::from(leaf[lane]);
            greater[lane] += earlier[lane];
            earlier[lane] += u64::from(leaf[lane]);
        }
    }
}
