//! The Hilbert-Schmidt independence criterion (Gretton et al. 2005), normalised to [0, 1].
//!
//! The kernels are Gaussian, `exp(-d² / 2σ²)`, and σ is the median distance between unequal values.
//! The biased statistic needs only sums over each row of the two kernel matrices, so neither is
//! stored, and equal rows are visited once. Centring removes a constant, so `1 - kernel` stands in
//! for the kernel: it cancels less where most values are equal.

use fearless_simd::prelude::*;

use super::{Side, joint};
use crate::rank::Levels;
use crate::{Job, Result, simd};

const ROWS_PER_TASK: usize = 32;

pub fn hsic(x: &Side, y: &Side, job: &Job) -> Result<f64> {
    let (Some(a), Some(b)) = (x.level_values(job)?, y.level_values(job)?) else {
        return Ok(f64::NAN);
    };
    let widths = job.join(|| median_distance(&x.levels, &a), || median_distance(&y.levels, &b));
    let rates = [widths.0, widths.1].map(|width| (0.5f64.sqrt() / width).min(f64::MAX));
    let cells = joint::cells(&x.levels, &y.levels, job)?;
    let mut columns = [(); 3].map(|()| vec![0.0; cells.len().next_multiple_of(8)]);
    for (i, cell) in cells.iter().enumerate() {
        (columns[0][i], columns[1][i]) = (a[cell.x as usize], b[cell.y as usize]);
        columns[2][i] = f64::from(cell.weight);
    }

    let n = x.levels.rows() as f64;
    let tasks = cells.len().div_ceil(ROWS_PER_TASK);
    job.plan(tasks as u64);
    let parts = job.map(tasks, |task| {
        let mut totals = [0.0; 5];
        for i in task * ROWS_PER_TASK..cells.len().min((task + 1) * ROWS_PER_TASK) {
            let [k, l, kk, ll, kl] = simd::dispatch!(|s| row_sums(s, &columns, i, rates));
            let row = [k, l, kk - 2.0 * k * k / n, ll - 2.0 * l * l / n, kl - 2.0 * k * l / n];
            totals.iter_mut().zip(row).for_each(|(total, term)| *total += columns[2][i] * term);
        }
        job.advance(1);
        Ok(totals)
    })?;
    let [k, l, kk, ll, kl] = std::array::from_fn(|i| parts.iter().map(|part| part[i]).sum::<f64>());
    let (k, l) = (k / n, l / n);
    Ok(((kl + k * l) / ((kk + k * k) * (ll + l * l)).sqrt()).clamp(0.0, 1.0))
}

/// The median of the positive distances between rows, by bisection on the bits of the distance.
fn median_distance(levels: &Levels, values: &[f64]) -> f64 {
    let starts = &levels.starts;
    // The pairs of unequal rows at most `reach` apart, the widest such gap and the next wider one.
    let survey = |reach: f64| {
        let (mut low, mut pairs, mut widest, mut next) = (0, 0, 0f64, f64::INFINITY);
        for (high, &value) in values.iter().enumerate() {
            while value - values[low] > reach {
                low += 1;
            }
            pairs +=
                u64::from(starts[high + 1] - starts[high]) * u64::from(starts[high] - starts[low]);
            widest = widest.max(value - values[low]);
            next = if low > 0 { next.min(value - values[low - 1]) } else { next };
        }
        (pairs, widest, next)
    };
    let (all, mut high, _) = survey(f64::INFINITY);
    let mut low = 0f64;
    while low < high {
        match survey(f64::from_bits(low.to_bits().midpoint(high.to_bits()))) {
            (pairs, widest, _) if pairs >= all.div_ceil(2) => high = widest,
            (_, _, next) => low = next,
        }
    }
    let (pairs, _, next) = survey(high);
    if pairs > all / 2 { high } else { high.midpoint(next) }
}

/// The weighted sums of k, l, k², l² and kl over row `i` of the two matrices.
#[inline(always)]
fn row_sums<S: Simd>(simd: S, columns: &[Vec<f64>; 3], i: usize, rates: [f64; 2]) -> [f64; 5] {
    let lanes = S::f64s::LEN;
    let [xs, ys, weights] = columns;
    let mut totals = [S::f64s::splat(simd, 0.0); 5];
    let rows = xs.chunks_exact(lanes).zip(ys.chunks_exact(lanes)).zip(weights.chunks_exact(lanes));
    for ((x, y), weight) in rows {
        let k = one_minus_bell(simd, (S::f64s::from_slice(simd, x) - xs[i]) * rates[0]);
        let l = one_minus_bell(simd, (S::f64s::from_slice(simd, y) - ys[i]) * rates[1]);
        let weight = S::f64s::from_slice(simd, weight);
        let (wk, wl) = (weight * k, weight * l);
        let [sk, sl, kk, ll, kl] = totals;
        totals = [sk + wk, sl + wl, wk.mul_add(k, kk), wl.mul_add(l, ll), wk.mul_add(l, kl)];
    }
    let mut sums = [0.0; 5];
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = total.reduce_sum();
    }
    sums
}

/// `1 - exp(-t²)`, to within 1e-15: a power of two times a Taylor series of the remainder.
#[inline(always)]
fn one_minus_bell<S: Simd>(simd: S, t: S::f64s) -> S::f64s {
    use std::f64::consts::{LN_2, LOG2_E};
    // Adding this rounds to a whole number and leaves it, biased as an exponent, in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    const SERIES: [f64; 13] = {
        let (mut terms, mut i) = ([1.0; 13], 1);
        while i < 13 {
            terms[i] = terms[i - 1] / i as f64;
            i += 1;
        }
        terms
    };
    let power = -(t * t).min(50.0);
    let rounded = power.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, power);
    let mut series = S::f64s::splat(simd, SERIES[12]);
    for &term in SERIES[..12].iter().rev() {
        series = series.mul_add(rest, term);
    }
    (-series).mul_add(S::f64s::from_bits(rounded.to_bits() << 52), 1.0)
}
