//! Measures for labels, whose order means nothing: Cramér's V and the correlation ratio.

use statrs::function::beta::beta_reg;

use super::pearson::unit_scale;
use super::{CHUNK, joint};
use crate::inference::tails::chi_squared_tail;
use crate::rank::Levels;
use crate::{Job, Result};

pub fn cramers_v(x: &Levels, y: &Levels, job: &Job) -> Result<f64> {
    let rows = x.rows() as u64;
    let size = |side: &Levels, level: u32| {
        u64::from(side.starts[level as usize + 1] - side.starts[level as usize])
    };
    // Chi-squared times the rows. An empty cell adds what was expected there, so only the occupied
    // ones are visited.
    let (mut occupied, mut empty) = (0.0, rows * rows);
    for cell in joint::cells(x, y, job)? {
        let expected = size(x, cell.x) * size(y, cell.y);
        let excess = (u64::from(cell.weight) * rows).abs_diff(expected) as f64;
        occupied += excess * excess / expected as f64;
        empty -= expected;
    }
    let most = (rows * rows) as f64 * (x.distinct().min(y.distinct()) - 1) as f64;
    Ok(((occupied + empty as f64) / most).sqrt().min(1.0))
}

/// The p-value of Pearson's chi-squared test, unless a cell expects too few rows for it: one, as
/// Cochran (1954) asks, and five in a 2 × 2 table.
pub fn cramers_v_tail(v: f64, x: &Levels, y: &Levels) -> Option<f64> {
    let (rows, [a, b]) = (x.rows() as f64, [x, y].map(|side| side.distinct() - 1));
    let rarest = |side: &Levels| f64::from(side.counts().min().unwrap_or(0));
    let expected = rarest(x) * rarest(y) / rows;
    (expected >= 1.0 && expected * (a * b) as f64 >= 5.0)
        .then(|| chi_squared_tail(v * v * rows * a.min(b) as f64, a * b))
}

/// The root of the share of the variance of `values` that lies between the means of the `groups`.
pub fn eta(groups: &Levels, values: &[f64], job: &Job) -> Result<f64> {
    let widen = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
    let ranges = job.map_parts(values.chunks(CHUNK), |part| {
        Ok(part.iter().map(|&value| (value, value)).fold((part[0], part[0]), widen))
    })?;
    let (low, high) = ranges.into_iter().reduce(widen).unwrap_or_default();
    if groups.distinct() < 2 || low == high || low.is_infinite() || high.is_infinite() {
        return Ok(f64::NAN);
    }
    // Measured from one of the values, squares lose no more digits than the count of rows has.
    let scale = unit_scale(low, high);
    let origin = super::pearson::pivot(values.len(), |row| values[row]) * scale;
    let chunk = CHUNK.max(8 * groups.distinct());
    let parts =
        job.map_parts(groups.dense.chunks(chunk).zip(values.chunks(chunk)), |(at, part)| {
            let (mut sums, mut squares) = (vec![0.0; groups.distinct()], 0.0);
            for (&group, value) in at.iter().zip(part) {
                let value = value * scale - origin;
                sums[group as usize] += value;
                squares += value * value;
            }
            Ok((sums, squares))
        })?;
    let sum_of = |group: usize| parts.iter().map(|(sums, _)| sums[group]).sum::<f64>();
    let rows = values.len() as f64;
    let mean = (0..groups.distinct()).map(sum_of).sum::<f64>() / rows;
    let total = parts.iter().map(|(_, squares)| squares).sum::<f64>() - rows * mean * mean;
    let sizes = groups.counts().map(f64::from).enumerate();
    let between: f64 = sizes.map(|(group, n)| n * (sum_of(group) / n - mean).powi(2)).sum();
    Ok((between / total).sqrt().min(1.0))
}

/// The p-value of the one-way analysis of variance.
pub fn eta_tail(eta: f64, groups: &Levels) -> f64 {
    let (within, between) = (groups.rows() - groups.distinct(), groups.distinct() - 1);
    match within {
        0 => 1.0,
        _ => beta_reg(within as f64 / 2.0, between as f64 / 2.0, (1.0 - eta) * (1.0 + eta)),
    }
}
