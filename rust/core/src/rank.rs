//! Sorting and ranking, shared by the measures and the search.

use crate::Job;

/// A key whose unsigned order is the numeric order of `value`. Both zeros get one key.
#[inline(always)]
pub fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

/// The order of one column.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// Row numbers by ascending value; equal values keep their row order.
    pub order: Vec<u32>,
    /// For each row, the number of distinct smaller values.
    pub dense: Vec<u32>,
    /// The number of distinct values.
    pub distinct: usize,
}

impl Ranking {
    /// Ranks `values`, which hold no NaN.
    pub fn of(values: &[f64], _job: &Job) -> Self {
        let mut keyed: Vec<(u64, u32)> = values.iter().map(|&v| key_of(v)).zip(0..).collect();
        keyed.sort_unstable();
        let mut dense = vec![0; values.len()];
        let mut distinct = 0;
        for group in keyed.chunk_by(|a, b| a.0 == b.0) {
            group.iter().for_each(|&(_, row)| dense[row as usize] = distinct as u32);
            distinct += 1;
        }
        Self { order: keyed.iter().map(|&(_, row)| row).collect(), dense, distinct }
    }
}
