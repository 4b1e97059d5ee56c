//! The count of concordant and discordant pairs, behind Kendall's taus, gamma and Somers' D.

use fearless_simd::prelude::*;

use super::sweep::{LEAF, Sweep};
use super::{Method, joint, tie_sum};
use crate::rank::{Levels, take_next};
use crate::{Job, Result, simd};

/// How the pairs of rows divide. There are fewer than 2^61 of them.
pub struct Concordance {
    pub concordant: u64,
    pub discordant: u64,
    /// Pairs that differ in x.
    untied_x: u64,
    untied_y: u64,
    rows: u64,
    fewest_levels: usize,
}

fn pairs(rows: u64) -> u64 {
    rows * rows.saturating_sub(1) / 2
}

impl Concordance {
    /// Counts the pairs. Goes parallel above 4,096 rows.
    pub fn of(x: &Levels, y: &Levels, job: &Job) -> Result<Self> {
        let rows = x.rows() as u64;
        let untied = |side| pairs(rows) - tie_sum(side, |t| pairs(t as u64).into()) as u64;
        let (untied_x, untied_y) = (untied(x), untied(y));
        // The count is symmetric, and cheapest in order of the column with fewer ties.
        let (x, y) = if x.distinct() >= y.distinct() { (x, y) } else { (y, x) };
        let (discordant, tied_both) = match joint::table(x, y, job)? {
            Some(table) => count_table(&table, y.distinct()),
            None => count_sequence(x, y, job)?,
        };
        let concordant = untied_x + untied_y + tied_both - pairs(rows) - discordant;
        Ok(Self { concordant, discordant, untied_x, untied_y, rows, fewest_levels: y.distinct() })
    }

    /// Concordant minus discordant pairs.
    pub fn surplus(&self) -> f64 {
        (self.concordant as i64 - self.discordant as i64) as f64
    }

    /// One of the measures for which [`Method::is_concordance`] holds.
    pub fn value(&self, method: Method) -> f64 {
        let (x, y) = (self.untied_x as f64, self.untied_y as f64);
        let (n, k) = (self.rows as f64, self.fewest_levels as f64);
        let denominator = match method {
            Method::KendallA => pairs(self.rows) as f64,
            Method::KendallC => n * n * (k - 1.0) / (2.0 * k),
            Method::Gamma => (self.concordant + self.discordant) as f64,
            Method::SomersD => x,
            Method::SomersDSymmetric => (x + y) / 2.0,
            _ => (x * y).sqrt(),
        };
        (self.surplus() / denominator).clamp(-1.0, 1.0)
    }
}

/// The discordant pairs, and those tied in both columns.
fn count_table(table: &[u32], width: usize) -> (u64, u64) {
    let mut earlier = vec![0u64; width];
    let (mut discordant, mut tied) = (0, 0);
    for row in table.chunks_exact(width) {
        let mut higher = 0;
        for (&count, earlier) in row.iter().zip(&mut earlier).rev() {
            discordant += u64::from(count) * higher;
            tied += pairs(count.into());
            higher += *earlier;
            *earlier += u64::from(count);
        }
    }
    (discordant, tied)
}

/// As [`count_table`]. With ties in each column ordered by the other, the discordant pairs are the
/// inversions of a permutation (Knight 1966).
fn count_sequence(x: &Levels, y: &Levels, job: &Job) -> Result<(u64, u64)> {
    let mut sequence = joint::sequence(x, y, job)?;
    let mut tied = 0;
    if y.has_ties() {
        for tie in x.starts.windows(2).filter(|tie| tie[1] - tie[0] > 1) {
            let mut run = 0;
            for pair in sequence[tie[0] as usize..tie[1] as usize].windows(2) {
                run = if pair[0] == pair[1] { run + 1 } else { 0 };
                tied += run;
            }
        }
        let mut next = y.starts.clone();
        sequence.iter_mut().for_each(|level| *level = take_next(&mut next[*level as usize]) as u32);
    }
    // Rising positions at the end add no inversion, and make every run a whole number of vectors.
    sequence.extend(x.rows() as u32..x.rows().next_multiple_of(LEAF) as u32);
    Ok((Inversions.total(&mut sequence, job)?, tied))
}

struct Inversions;

impl Sweep for Inversions {
    type Point = u32;
    type Total = u64;

    fn split(&self, points: &mut [u32], upper: &mut [u32], bit: u32) -> u64 {
        simd::dispatch!(|s| split(s, points, upper, bit))
    }

    fn leaf(&self, points: &[u32]) -> u64 {
        simd::dispatch!(|_| {
            let (mut seen, mut inversions) = (0u64, 0);
            for &position in points {
                inversions += u64::from((seen >> (position % 64)).count_ones());
                seen |= 1 << (position % 64);
            }
            inversions
        })
    }
}

/// A lower point is inverted with each upper point before it, so with as many as the places it
/// moves forward. The sum of the lower points' old places therefore gives the count.
#[inline(always)]
fn split<S: Simd>(simd: S, points: &mut [u32], upper: &mut [u32], bit: u32) -> u64 {
    let lanes = S::u32s::LEN;
    let lane_numbers = S::u32s::from_fn(simd, |lane| lane as u32);
    let mut lane_sums = S::u32s::splat(simd, 0);
    let (mut lows, mut places) = (0, 0u64);
    for start in (0..points.len()).step_by(lanes) {
        let vector = S::u32s::from_slice(simd, &points[start..start + lanes]);
        let is_low = (vector & bit).simd_eq(0);
        vector.compress(is_low).store_slice(&mut points[lows..lows + lanes]);
        vector.compress(!is_low).store_slice(&mut upper[start - lows..start - lows + lanes]);
        let count = is_low.to_bitmask().count_ones() as usize;
        lane_sums = is_low.select(lane_sums + lane_numbers, lane_sums);
        places += (count * start) as u64;
        lows += count;
    }
    places + lane_sums.as_slice().iter().map(|&sum| u64::from(sum)).sum::<u64>()
        - pairs(lows as u64)
}
