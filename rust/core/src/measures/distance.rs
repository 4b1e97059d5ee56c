//! Distance correlation (Székely, Rizzo and Bakirov 2007) in O(n log n) time.
//!
//! The sum of `|dx| |dy|` over pairs is the sum of `dx dy`, which is a covariance, plus twice the
//! share of the discordant pairs, which a sweep finds (compare Huo and Székely 2016).

use fearless_simd::{f64x8, prelude::*};

use super::limits::Kernel;
use super::sweep::{LEAF, Sweep};
use super::{CHUNK, Side, joint};
use crate::{Job, Result, simd};

/// What one column contributes alone. Distances are `a_ij = |x_i - x_j|`.
struct Margin {
    /// For each level, its value and its mean distance to all rows.
    levels: Vec<[f64; 2]>,
    mean: f64,
    mean_distance: f64,
    /// The squared distance variance.
    variance: f64,
}

impl Margin {
    /// `None` if a value is infinite.
    fn of(side: &Side, job: &Job) -> Result<Option<Self>> {
        let Some(values) = &side.level_values(job)? else { return Ok(None) };
        let levels = &side.levels;
        let n = levels.rows() as f64;
        let weights = || levels.counts().map(f64::from);
        let total: f64 = weights().zip(values).map(|(weight, value)| weight * value).sum();
        let (mut rows, mut sum) = (0.0, 0.0);
        let mut entries = Vec::with_capacity(values.len());
        let (mut squares, mut distances, mut distance_squares) = (0.0, 0.0, 0.0);
        for (weight, &value) in weights().zip(values) {
            job.check()?;
            let distance = (value * (2.0 * rows - n) + total - 2.0 * sum) / n;
            (rows, sum) = (rows + weight, sum + weight * value);
            squares += weight * value * value;
            distances += weight * distance;
            distance_squares += weight * distance * distance;
            entries.push([value, distance]);
        }
        let (mean, mean_distance) = (total / n, distances / n);
        let variance =
            2.0 * ((squares - distance_squares) / n - mean * mean) + mean_distance * mean_distance;
        Ok(Some(Self { levels: entries, mean, mean_distance, variance }))
    }
}

/// The doubly centred distances of a column, on the scale of [`Side::level_values`].
///
/// They have the eigenvalues of the matrix `2 w_s F_s (1 - F_t)` for `s ≤ t`, over the gaps between
/// values, with widths `w` and shares `F` of the rows below. So running sums give its traces.
pub fn kernel(side: &Side, job: &Job) -> Result<Kernel> {
    let Some(Margin { levels, mean_distance, variance, .. }) = Margin::of(side, job)? else {
        return Ok(Kernel { traces: [f64::NAN; 3], diagonal: f64::NAN });
    };
    let share = |count: u32| f64::from(count) / side.levels.rows() as f64;
    let own =
        |(level, count): (&[f64; 2], u32)| share(count) * (2.0 * level[1] - mean_distance).powi(2);
    let diagonal = levels.iter().zip(side.levels.counts()).map(own).sum();
    // Sums over the earlier gaps, and over pairs of them, each counted in all its orders.
    let (mut singles, mut pairs, mut cubes) = (0.0, 0.0, 0.0);
    for (ends, &below) in levels.windows(2).zip(&side.levels.starts[1..]) {
        let (width, below) = (2.0 * (ends[1][0] - ends[0][0]), share(below));
        let above = 1.0 - below;
        let [low, middle, high] = [below * below, below * above, above * above].map(|p| width * p);
        cubes += high * (3.0 * pairs + middle * (3.0 * singles + low));
        pairs += middle * (2.0 * singles + low);
        singles += low;
    }
    Ok(Kernel { traces: [mean_distance, variance, cubes], diagonal })
}

#[derive(Clone, Copy, Default)]
struct Point {
    position: u32,
    weight: u32,
    x: f64,
    y: f64,
}

pub fn distance(x: &Side, y: &Side, job: &Job) -> Result<f64> {
    let (a, b) = job.join(|| Margin::of(x, job), || Margin::of(y, job));
    let (Some(a), Some(b)) = (a?, b?) else { return Ok(f64::NAN) };
    let cells = joint::cells(&x.levels, &y.levels, job)?;
    let mut points = Vec::with_capacity(cells.len());
    for position in joint::positions(&cells, &y.levels) {
        job.check()?;
        points.push(Point { position, ..Point::default() });
    }
    let parts =
        job.map_parts(points.chunks_mut(CHUNK).zip(cells.chunks(CHUNK)), |(points, cells)| {
            let mut sum = 0.0;
            for (point, cell) in points.iter_mut().zip(cells) {
                let ([x, from_x], [y, from_y]) =
                    (a.levels[cell.x as usize], b.levels[cell.y as usize]);
                *point = Point { weight: cell.weight, x, y, ..*point };
                sum += f64::from(cell.weight) * (x * y - from_x * from_y);
            }
            Ok(sum)
        })?;
    drop(cells);
    let n = x.levels.rows() as f64;
    let covariance = 2.0 * (parts.iter().sum::<f64>() / n - a.mean * b.mean)
        + a.mean_distance * b.mean_distance
        + 4.0 * Discordant.total(&mut points, job)? / (n * n);
    Ok((covariance / (a.variance * b.variance).sqrt()).clamp(0.0, 1.0).sqrt())
}

/// Sums `|dx| |dy|` over the discordant pairs.
struct Discordant;

impl Sweep for Discordant {
    type Point = Point;
    type Total = f64;

    fn split(&self, points: &mut [Point], upper: &mut [Point], bit: u32) -> f64 {
        let (mut lows, mut total) = (0, 0.0);
        let (mut rows, mut xs, mut ys, mut products) = (0.0, 0.0, 0.0, 0.0);
        for index in 0..points.len() {
            let point @ Point { x, y, .. } = points[index];
            let is_low = point.position & bit == 0;
            (points[lows], upper[index - lows]) = (point, point);
            lows += usize::from(is_low);
            let low = f64::from(point.weight * u32::from(is_low));
            let high = f64::from(point.weight) - low;
            total += low * (x * (ys - rows * y) + (y * xs - products));
            rows += high;
            xs += high * x;
            ys += high * y;
            products += high * x * y;
        }
        total
    }

    fn leaf(&self, points: &[Point]) -> f64 {
        simd::dispatch!(|s| all_pairs(s, points))
    }
}

#[inline(always)]
fn all_pairs<S: Simd>(simd: S, points: &[Point]) -> f64 {
    let (mut xs, mut ys, mut weights) = ([0.0; LEAF], [0.0; LEAF], [0.0; LEAF]);
    for (i, point) in points.iter().enumerate() {
        (xs[i], ys[i], weights[i]) = (point.x, point.y, f64::from(point.weight));
    }
    let mut total = f64x8::splat(simd, 0.0);
    for start in (0..points.len()).step_by(8) {
        let x = f64x8::from_slice(simd, &xs[start..start + 8]);
        let y = f64x8::from_slice(simd, &ys[start..start + 8]);
        let mut sum = f64x8::splat(simd, 0.0);
        for i in 0..start + 8 {
            sum += (x - xs[i]).max(0.0) * (-y + ys[i]).max(0.0) * weights[i];
        }
        total += sum * f64x8::from_slice(simd, &weights[start..start + 8]);
    }
    total.reduce_sum()
}
