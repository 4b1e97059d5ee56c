//! Ranking by comparing all pairs, which has no branch to mispredict.

use fearless_simd::prelude::*;

use super::Levels;
use crate::simd;

pub const MOST_ROWS: usize = 128;

pub fn rank(values: &[f64]) -> Levels {
    let smaller = simd::dispatch!(|s| count_smaller(s, values));
    Levels::from_codes(smaller, values.len())
}

#[inline(always)]
fn count_smaller<S: Simd>(simd: S, values: &[f64]) -> Vec<u32> {
    let lanes = S::f64s::LEN;
    let mut padded = [0.0; MOST_ROWS];
    padded[..values.len()].copy_from_slice(values);
    let zero = S::f64s::splat(simd, 0.0);
    for block in padded.chunks_exact_mut(4 * lanes).take(values.len().div_ceil(4 * lanes)) {
        let mut own = [zero; 4];
        for (vector, part) in own.iter_mut().zip(block.chunks_exact(lanes)) {
            *vector = S::f64s::from_slice(simd, part);
        }
        let mut counts = [zero; 4];
        for &other in values {
            for (count, vector) in counts.iter_mut().zip(own) {
                *count = vector.simd_gt(other).select(*count + 1.0, *count);
            }
        }
        for (count, part) in counts.iter().zip(block.chunks_exact_mut(lanes)) {
            count.store_slice(part);
        }
    }
    padded[..values.len()].iter().map(|&count| count as u32).collect()
}
