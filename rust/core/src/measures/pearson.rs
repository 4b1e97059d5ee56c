//! Pearson's r in one pass, without the cancellation of raw sums.
//!
//! The sums are taken about a value from the data, so an offset costs no digits and a constant
//! column has a variance of exactly zero. Where that value proves far from the mean, or a square
//! leaves the range of a float, the pass is repeated in a better frame.

use fearless_simd::prelude::*;

use crate::inference::Variance;
use crate::inference::ratio::change;
use crate::rank::spread_rows;
use crate::{Job, Result, simd};

const CHUNK: usize = 1 << 14;

/// A value `v` enters the sums as `v * scale - shift`.
#[derive(Clone, Copy)]
struct Frame {
    scale: f64,
    shift: f64,
}

/// The sums of one column over `n` rows.
#[derive(Clone, Copy)]
pub struct Spread {
    pub n: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Spread {
    /// The squares about the mean.
    pub fn centred(&self) -> f64 {
        self.squares - self.sum * self.sum / self.n
    }

    /// Whether centring loses at most four bits, and the product of two such spreads is in range.
    pub fn is_sound(&self) -> bool {
        (1e-140..1e140).contains(&self.squares) && self.centred() * 16.0 > self.squares
    }
}

/// The correlation, given the sum of the products and each column's sum and centred squares.
#[inline(always)]
pub fn from_sums(n: f64, products: f64, sums: [f64; 2], centred: [f64; 2]) -> f64 {
    ((products - sums[0] * sums[1] / n) / (centred[0] * centred[1]).sqrt()).clamp(-1.0, 1.0)
}

/// Pearson's r over the rows where neither value is NaN, and the number of those rows.
pub fn pearson(x: &[f64], y: &[f64], job: &Job) -> Result<(f64, usize)> {
    framed(x, y, job).map(|(r, rows, _)| (r, rows))
}

/// As [`pearson`], with the jackknife variance of r. It keeps nothing for each row.
pub fn with_variance(x: &[f64], y: &[f64], job: &Job) -> Result<(f64, usize, Option<Variance>)> {
    const BLOCK: usize = 512;
    let (r, rows, frames) = framed(x, y, job)?;
    let Some(frames) = frames else { return Ok((r, rows, None)) };
    let part = 1.0 / (rows as f64 - 1.0);
    let parts = job.map(x.len().div_ceil(CHUNK), |chunk| {
        let (own, mut sums) = (chunk * CHUNK..x.len().min((chunk + 1) * CHUNK), [0.0; 3]);
        let mut changes = [0.0; BLOCK];
        for (x, y) in x[own.clone()].chunks(BLOCK).zip(y[own].chunks(BLOCK)) {
            simd::dispatch!(|_| for ((place, x), y) in changes.iter_mut().zip(x).zip(y) {
                let (x, y) = (frames[0].of(*x), frames[1].of(*y));
                let change = change(r, [r, 1.0, 1.0], [x * y * part, x * x * part, y * y * part]);
                *place = if (x + y).is_nan() { 0.0 } else { change };
            });
            let changes = &changes[..x.len()];
            sums[0] += simd::sum(changes, |change| change);
            sums[1] += simd::sum(changes, |change| change * change);
            sums[2] += simd::sum(changes, |change| (change * change) * (change * change));
        }
        Ok(sums)
    })?;
    let [first, second, fourth]: [f64; 3] =
        std::array::from_fn(|i| parts.iter().map(|part| part[i]).sum());
    Ok((
        r,
        rows,
        Some(Variance::of_powers(rows as f64, second - first * first / rows as f64, fourth)),
    ))
}

/// A frame, and then the mean and the inverse standard deviation in it.
#[derive(Clone, Copy)]
struct Standard(Frame, f64, f64);

impl Standard {
    #[inline(always)]
    fn of(self, value: f64) -> f64 {
        (value * self.0.scale - self.0.shift - self.1) * self.2
    }
}

/// As [`pearson`], and what standardises each column where r is defined.
fn framed(x: &[f64], y: &[f64], job: &Job) -> Result<(f64, usize, Option<[Standard; 2]>)> {
    let complete = |&row: &usize| !x[row].is_nan() && !y[row].is_nan();
    let Some(first) = (0..x.len()).find(complete) else { return Ok((f64::NAN, 0, None)) };
    let columns = [x, y];
    let mut frames = columns.map(|values| Frame {
        scale: 1.0,
        shift: pivot(x.len(), |row| values[if complete(&row) { row } else { first }]),
    });
    let (mut spreads, mut products) = moments(x, y, frames, job)?;
    let rows = spreads[0].n as usize;
    if !spreads.iter().all(Spread::is_sound) {
        for (frame, values) in frames.iter_mut().zip(columns) {
            let (low, high) = (first..x.len())
                .filter(complete)
                .fold((values[first], values[first]), |(low, high), row| {
                    (low.min(values[row]), high.max(values[row]))
                });
            if low == high || low.is_infinite() || high.is_infinite() {
                return Ok((f64::NAN, rows, None));
            }
            frame.scale = unit_scale(low, high);
            frame.shift *= frame.scale;
        }
        (spreads, _) = moments(x, y, frames, job)?;
        for (frame, spread) in frames.iter_mut().zip(spreads) {
            frame.shift += spread.sum / spread.n;
        }
        (spreads, products) = moments(x, y, frames, job)?;
    }
    let r = from_sums(spreads[0].n, products, spreads.map(|s| s.sum), spreads.map(|s| s.centred()));
    let standard =
        |frame, own: Spread| Standard(frame, own.sum / own.n, (own.n / own.centred()).sqrt());
    Ok((r, rows, Some([0, 1].map(|i| standard(frames[i], spreads[i])))))
}

/// A value near the middle of a column that has rows.
pub fn pivot(rows: usize, value: impl Fn(usize) -> f64) -> f64 {
    let mut sample = [0.0; 7];
    sample.iter_mut().zip(spread_rows(rows, 7)).for_each(|(slot, row)| *slot = value(row));
    sample.sort_unstable_by(f64::total_cmp);
    sample[3]
}

/// A power of two that brings the range from `low` to `high` near 1, changing no digit.
pub fn unit_scale(low: f64, high: f64) -> f64 {
    libm::scalbn(1.0, -libm::ilogb(low.abs().max(high.abs())).clamp(-1000, 1000))
}

fn moments(x: &[f64], y: &[f64], frames: [Frame; 2], job: &Job) -> Result<([Spread; 2], f64)> {
    let parts = job.map(x.len().div_ceil(CHUNK), |chunk| {
        let rows = chunk * CHUNK..x.len().min((chunk + 1) * CHUNK);
        Ok(simd::dispatch!(|s| sums(s, &x[rows.clone()], &y[rows], frames)))
    })?;
    let [n, x, y, xx, yy, xy] = std::array::from_fn(|i| parts.iter().map(|part| part[i]).sum());
    Ok(([Spread { n, sum: x, squares: xx }, Spread { n, sum: y, squares: yy }], xy))
}

#[inline(always)]
fn sums<S: Simd>(simd: S, x: &[f64], y: &[f64], frames: [Frame; 2]) -> [f64; 6] {
    let lanes = S::f64s::LEN;
    let mut totals = [S::f64s::splat(simd, 0.0); 6];
    for (x, y) in x.chunks_exact(lanes).zip(y.chunks_exact(lanes)) {
        add(simd, &mut totals, x, y, frames);
    }
    let whole = x.len() - x.len() % lanes;
    let mut tails = [[f64::NAN; 8]; 2];
    tails[0][..x.len() - whole].copy_from_slice(&x[whole..]);
    tails[1][..x.len() - whole].copy_from_slice(&y[whole..]);
    add(simd, &mut totals, &tails[0][..lanes], &tails[1][..lanes], frames);
    let mut sums = [0.0; 6];
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = total.reduce_sum();
    }
    sums
}

#[inline(always)]
fn add<S: Simd>(simd: S, totals: &mut [S::f64s; 6], x: &[f64], y: &[f64], frames: [Frame; 2]) {
    let zero = S::f64s::splat(simd, 0.0);
    let (x, y) = (S::f64s::from_slice(simd, x), S::f64s::from_slice(simd, y));
    let complete = x.simd_eq(x) & y.simd_eq(y);
    let x = complete.select(x.mul_sub(frames[0].scale, frames[0].shift), zero);
    let y = complete.select(y.mul_sub(frames[1].scale, frames[1].shift), zero);
    let [n, sx, sy, xx, yy, xy] = *totals;
    let n = complete.select(n + 1.0, n);
    *totals = [n, sx + x, sy + y, x.mul_add(x, xx), y.mul_add(y, yy), x.mul_add(y, xy)];
}
