//! Sorting and ranking, shared by the measures and the search.
//!
//! A short column is ranked by comparing all pairs, one with few distinct values through a hash
//! table, and any other by a radix sort.

mod counted;
mod few;
mod inversions;
mod radix;
mod short;

use std::sync::OnceLock;

pub(crate) use counted::Counted;
pub use inversions::inversions;

use crate::runtime::reserve;
use crate::{Job, Result};

/// The memory that ranking takes at its peak.
const BYTES_PER_ROW: f64 = 32.0;

/// A key whose unsigned order is the numeric order of `value`. Both zeros get one key.
#[inline(always)]
pub fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

/// A column as levels: its distinct values, numbered upwards from 0.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The level of each row.
    pub dense: Vec<u32>,
    /// For each level the number of rows below it, and last the number of rows.
    pub starts: Vec<u32>,
    /// Filled on first use where no sort produced it, as tied data seldom needs it.
    order: OnceLock<Vec<u32>>,
}

impl Levels {
    /// Ranks `values`, which hold no NaN. Goes parallel above 65,536 rows.
    pub fn of(values: &[f64], job: &Job) -> Result<Self> {
        if values.len() <= short::MOST_ROWS {
            return Ok(short::rank(values));
        }
        reserve(BYTES_PER_ROW * values.len() as f64)?;
        let sample = sorted_sample(values);
        if sample.windows(2).any(|pair| pair[0] == pair[1])
            && let Some(levels) = few::rank(values, job)?
        {
            return Ok(levels);
        }
        radix::rank(values, &sample, job)
    }

    /// Ranks whole numbers below `bound` in linear time.
    pub fn from_codes(mut codes: Vec<u32>, bound: usize) -> Self {
        let mut table = vec![0u32; bound];
        codes.iter().for_each(|&code| table[code as usize] += 1);
        let mut starts = vec![0; bound + 1];
        let (mut level, mut rows) = (0, 0);
        for entry in &mut table {
            let count = std::mem::replace(entry, level as u32);
            rows += count;
            starts[level + 1] = rows;
            level += usize::from(count > 0);
        }
        starts.truncate(level + 1);
        codes.iter_mut().for_each(|code| *code = table[*code as usize]);
        Self { dense: codes, starts, order: OnceLock::new() }
    }

    /// The same levels in a third less memory. Their order is made again if it is asked for.
    pub fn without_order(self) -> Self {
        Self { order: OnceLock::new(), ..self }
    }

    /// The same column with its rows in another order.
    pub fn permuted(&self, rows: &[u32]) -> Self {
        let dense = rows.iter().map(|&row| self.dense[row as usize]).collect();
        Self { dense, starts: self.starts.clone(), order: OnceLock::new() }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.dense.len()
    }

    #[inline(always)]
    pub fn distinct(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        self.distinct() < self.rows()
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> impl Iterator<Item = u32> {
        self.starts.windows(2).map(|pair| pair[1] - pair[0])
    }

    /// Twice the distance of a level's midrank from the mean rank: a whole number.
    #[inline(always)]
    pub fn centred_rank(&self, level: u32) -> i64 {
        let (start, end) = match self.has_ties() {
            true => (self.starts[level as usize], self.starts[level as usize + 1]),
            false => (level, level + 1),
        };
        i64::from(start) + i64::from(end) - self.rows() as i64
    }

    /// Row numbers by ascending value; equal values keep their row order.
    pub fn order(&self) -> &[u32] {
        self.order.get_or_init(|| {
            let mut next = self.starts.clone();
            let mut order = vec![0; self.rows()];
            for (row, &level) in self.dense.iter().enumerate() {
                order[take_next(&mut next[level as usize])] = row as u32;
            }
            order
        })
    }
}

/// The position that `cursor` points at, which then moves on.
#[inline(always)]
pub(crate) fn take_next(cursor: &mut u32) -> usize {
    *cursor += 1;
    *cursor as usize - 1
}

/// `count` rows of `rows`, spread by the golden ratio so that no period in the data hides from them.
pub(crate) fn spread_rows(rows: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count as u32)
        .map(move |i| ((u64::from(i.wrapping_mul(0x9E37_79B9)) * rows as u64) >> 32) as _)
}

/// The value nearest to a `share` of the way through `values`, and the lower of two as near. It is
/// 0 if there are none.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let place = ((last as f64 * share - 0.5).ceil() as usize).min(last);
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

fn sorted_sample(values: &[f64]) -> Vec<f64> {
    let rows = spread_rows(values.len(), values.len().isqrt().min(1024));
    let mut sample: Vec<f64> = rows.map(|row| values[row]).collect();
    sample.sort_unstable_by_key(|&value| key_of(value));
    sample
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn every_path_equals_a_comparison_sort() {
        let shapes: [fn(f64, usize) -> f64; 11] = [
            |u, _| u - 0.5,
            |u, _| (u * 10.0).floor(),
            |u, _| (u * 30_000.0).floor(),
            |u, _| (1400.0 * (u - 0.5)).exp(),
            |u, i| if i % 5 == 0 { u } else { 0.0 },
            |u, i| [u * 1e-310, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY][i % 5],
            |u, i| [f64::MAX * u, f64::MIN * u][i % 2],
            |u, i| (i % 3) as f64 * 1e6 + u * 1e-6,
            |u, _| 1.0 + (u * 500.0).floor() * f64::EPSILON,
            |u, i| if i % 9 == 0 { u } else { f64::INFINITY },
            |_, i| -(i as f64),
        ];
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        for rows in [0, 1, 2, 33, 128, 129, 1000, 20_000, 140_000] {
            for (index, shape) in shapes.iter().enumerate() {
                let values: Vec<f64> = (0..rows).map(|i| shape(random.random(), i)).collect();
                let mut order: Vec<u32> = (0..rows as u32).collect();
                order
                    .sort_by(|&a, &b| values[a as usize].partial_cmp(&values[b as usize]).unwrap());
                let (mut dense, mut starts) = (vec![0; rows], vec![0]);
                for run in order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]) {
                    run.iter().for_each(|&row| dense[row as usize] = starts.len() as u32 - 1);
                    starts.push(starts[starts.len() - 1] + run.len() as u32);
                }
                let levels = Job::run(1 + index % 3, |job| Levels::of(&values, job)).unwrap();
                assert!(levels.order() == order, "order of shape {index}, {rows} rows");
                assert!(levels.dense == dense && levels.starts == starts, "shape {index}, {rows}");
            }
        }
    }

    #[test]
    fn unused_codes_leave_no_level() {
        let levels = Levels::from_codes(vec![5, 1, 5, 3], 8);
        assert_eq!((&levels.dense[..], &levels.starts[..]), (&[2, 0, 2, 1][..], &[0, 1, 2, 4][..]));
    }
}
