//! The variance of Fisher's z for independent rows of equal weight, at little more than the cost of
//! the measure itself.

use super::designed::{self, ALMOST_PERFECT};
use super::{Method, fisher};
use crate::data::{Design, take};
use crate::inference::Variance;
use crate::rank::{Levels, spread_rows};
use crate::{Job, Result};

/// A rank's influence is bounded, so this many rows give a standard error to about 1%.
const SAMPLE: usize = 1 << 14;

pub fn pearson(x: &[f64], y: &[f64], job: &Job) -> Result<(f64, usize, Option<Variance>)> {
    let (r, rows, variance) = super::pearson::with_variance(x, y, job)?;
    let slope = 1.0 / (1.0 - r.abs().min(ALMOST_PERFECT).powi(2));
    let least = fisher::variance(Method::Pearson, rows as f64).unwrap_or(f64::NAN);
    let of_z = |of_r: Variance| Variance { value: (of_r.value * slope * slope).max(least), ..of_r };
    Ok((r, rows, variance.map(of_z)))
}

/// For Spearman's or Kendall's correlation, whose `value` is known.
pub fn of_ranks(method: Method, value: f64, levels: [&Levels; 2], job: &Job) -> Result<Variance> {
    let (rows, design) = (levels[0].rows(), Design::default());
    // Beside a huge tie or a nearly perfect relation, a few rows make the variance.
    let is_spread = |side: &&Levels| {
        !side.has_ties() || side.counts().all(|count| count as usize <= rows / 4 * 3)
    };
    if rows <= 2 * SAMPLE || value.abs() > 0.9 || !levels.iter().all(is_spread) {
        return Ok(designed::estimate(method, [&[]; 2], Some(levels), &design, job)?.0.variance());
    }
    let sample: Vec<u32> = spread_rows(rows, SAMPLE).map(|row| row as u32).collect();
    let [x, y] =
        levels.map(|side| Vec::from_iter(take(&side.dense, &sample).into_iter().map(f64::from)));
    let variance = designed::estimate(method, [&x, &y], None, &design, job)?.0.variance();
    Ok(Variance { value: variance.value * SAMPLE as f64 / rows as f64, ..variance })
}
