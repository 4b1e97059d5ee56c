//! Scoring 32 cuts in one pass: each cut is a SIMD lane, and each row a mask of the lanes it is in.

use std::ops::Range;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::orders::Tie;
use super::subset::{Subset, View};
use crate::data::{Cut, Split};
use crate::runtime::Buffer;
use crate::{Job, Result, simd};

pub const LANES: usize = 32;
/// Masks are put together this many at a time, in the nearest cache.
const BLOCK: usize = 2048;

pub struct Batch {
    /// The rows in each lane in use.
    pub sizes: Vec<usize>,
    /// The mask of each of the parent's rows by address, and then an empty one.
    pub masks: Buffer<u32>,
}

impl Batch {
    fn new(cuts: &[(&Split, &Cut)], subset: &Subset) -> Self {
        let mut lane = 0;
        let mut tables = Vec::new();
        for column in cuts.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let split = column[0].0;
            let mut by_slot = vec![0u32; split.sizes.len()];
            for (_, cut) in column {
                cut.slots.runs(by_slot.len(), |run, inside| {
                    by_slot[run].iter_mut().for_each(|mask| *mask |= u32::from(inside) << lane);
                });
                lane += 1;
            }
            let by_cell: Vec<u32> =
                split.slot_of.iter().map(|&slot| by_slot[usize::from(slot)]).collect();
            tables.push((&split.cells[..], by_cell));
        }
        let rows = tables[0].0.len();
        let mut masks = subset.pool.filled(0, rows + 1);
        let places = &mut masks[..];
        match &subset.addresses {
            None => add_lanes(&tables, 0, places),
            Some(addresses) => {
                for (addresses, start) in addresses.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
                    let mut block = [0; BLOCK];
                    add_lanes(&tables, start, &mut block);
                    addresses
                        .iter()
                        .zip(block)
                        .for_each(|(&address, mask)| places[address as usize] = mask);
                }
            }
        }
        Self { sizes: cuts.iter().map(|(_, cut)| cut.size).collect(), masks }
    }
}

/// Adds to `masks`, which are those from local number `start` on, the lanes of each column: its
/// cells, and the mask of each cell.
fn add_lanes(columns: &[(&[u16], Vec<u32>)], start: usize, masks: &mut [u32]) {
    let (pairs, odd) = columns.as_chunks::<2>();
    for [(cells, table), (more_cells, more_table)] in pairs {
        for ((mask, &a), &b) in masks.iter_mut().zip(&cells[start..]).zip(&more_cells[start..]) {
            *mask |= table[usize::from(a)] | more_table[usize::from(b)];
        }
    }
    for (cells, table) in odd {
        masks
            .iter_mut()
            .zip(&cells[start..])
            .for_each(|(mask, &cell)| *mask |= table[usize::from(cell)]);
    }
}

/// `score(first cut, batch)` for the cuts of `splits` in batches; the results in order.
pub fn each_batch<T: Send>(
    splits: &[&Split],
    subset: &Subset,
    job: &Job,
    score: impl Fn(usize, &Batch) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let cuts = Split::cuts_of(splits);
    let batches: Vec<_> = cuts.chunks(LANES).collect();
    let scored =
        job.map(batches.len(), |index| score(index * LANES, &Batch::new(batches[index], subset)))?;
    Ok(scored.into_iter().flatten().collect())
}

/// A number for each lane.
pub type Lanes<S> = [u32x16<S>; 2];

/// `counts` with one more in each lane of `mask`.
#[inline(always)]
pub fn count<S: Simd>(s: S, [low, high]: Lanes<S>, mask: u32) -> Lanes<S> {
    [
        mask32x16::from_bitmask(s, mask.into()).select(low + 1, low),
        mask32x16::from_bitmask(s, (mask >> 16).into()).select(high + 1, high),
    ]
}

/// The runs of equal values of one order, as they meet a parent.
pub struct Ties<const CUBIC: bool> {
    /// The parent's positions in each run that it touches, and the run's whole length.
    touched: Vec<(Range<u32>, f64)>,
    /// The terms of the runs that it does not touch.
    untouched: f64,
}

impl<const CUBIC: bool> Ties<CUBIC> {
    /// What a run of `t` rows takes from a measure's scale: `t³ - t` or `t² - t`.
    #[inline(always)]
    pub fn term(t: f64) -> f64 {
        if CUBIC { (t * t - 1.0) * t } else { (t - 1.0) * t }
    }

    pub fn new(ties: &[Tie], view: &View) -> Self {
        let mut found = Self { touched: Vec::new(), untouched: 0.0 };
        simd::dispatch!(|_| for tie in ties {
            match view.within(tie) {
                run if run.is_empty() => found.untouched += Self::term(tie.len() as f64),
                run => found.touched.push((run.start as u32..run.end as u32, tie.len() as f64)),
            }
        });
        found
    }

    /// The terms summed for each lane, and for each lane's rest. `mask_at` gives the mask at a
    /// position in the view.
    pub fn sums(&self, mask_at: impl Fn(usize) -> u32) -> [[f64; LANES]; 2] {
        let (mut inside, mut rest) = ([0.0; LANES], [self.untouched; LANES]);
        simd::dispatch!(|s| for (run, whole) in &self.touched {
            let mut counts = [u32x16::splat(s, 0); 2];
            for position in run.clone() {
                counts = count(s, counts, mask_at(position as usize));
            }
            let counts = [counts[0].to_array(), counts[1].to_array()];
            for (lane, &count) in counts.as_flattened().iter().enumerate() {
                let count = f64::from(count as i32);
                inside[lane] += Self::term(count);
                rest[lane] += Self::term(whole - count);
            }
        });
        [inside, rest]
    }
}
