//! The variance of Fisher's z for independent rows of equal weight, at little more than the cost of
//! the measure itself.

use super::designed::{self, ALMOST_PERFECT};
use super::{Method, fisher, joint};
use crate::data::{Design, take};
use crate::inference::ratio::leave_one_out;
use crate::inference::{Estimate, Estimated, Variance};
use crate::rank::{Levels, inversions, spread_rows, take_next};
use crate::runtime::reserve;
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
    let rows = levels[0].rows();
    // Beside a huge tie or a nearly perfect relation, a few rows make the variance.
    let is_spread = |side: &&Levels| {
        !side.has_ties() || side.counts().all(|count| count as usize <= rows / 4 * 3)
    };
    if rows <= 2 * SAMPLE || value.abs() > 0.9 || !levels.iter().all(is_spread) {
        return of_all_rows(method, levels, job);
    }
    let sample: Vec<u32> = spread_rows(rows, SAMPLE).map(|row| row as u32).collect();
    let [x, y] = levels.map(|side| Levels::from_codes(take(&side.dense, &sample), side.distinct()));
    let variance = of_all_rows(method, [&x, &y], job)?;
    Ok(Variance { value: variance.value * SAMPLE as f64 / rows as f64, ..variance })
}

fn of_all_rows(method: Method, [x, y]: [&Levels; 2], job: &Job) -> Result<Variance> {
    if method != Method::Kendall {
        let (estimate, _) =
            designed::estimate(method, [&[]; 2], Some([x, y]), &Design::default(), job)?;
        return Ok(estimate.variance());
    }
    reserve(64.0 * x.rows() as f64)?;
    let estimate = kendall(x, y, job)?;
    let least = fisher::variance(method, x.rows() as f64).unwrap_or(f64::NAN);
    let r = estimate.value.clamp(-ALMOST_PERFECT, ALMOST_PERFECT);
    Ok(estimate.as_fisher_z(r, least).variance())
}

/// What [`weighted`](super::weighted) gives for equal weights, from whole numbers. The influences
/// are in the order of x.
fn kendall(x: &Levels, y: &Levels, job: &Job) -> Result<Estimate> {
    let (x, y) = if x.distinct() >= y.distinct() { (x, y) } else { (y, x) };
    let (rows, levels) = (x.rows() as u32, joint::sequence(x, y, job)?);
    // Ties of y keep their order, so that only discordant pairs are inversions.
    let mut next = y.starts.clone();
    let places = levels.iter().map(|&level| take_next(&mut next[level as usize]) as u32);
    let discordant = inversions(&places.collect::<Vec<_>>(), job)?;
    // For each row, its concordant less discordant pairs, and the rows that differ in x and in y.
    let (mut parts, mut sums) = (Vec::with_capacity(levels.len()), [0; 3]);
    for tie in x.starts.windows(2) {
        for cell in levels[tie[0] as usize..tie[1] as usize].chunk_by(|a, b| a == b) {
            let (level, apart_in_x) = (cell[0] as usize, i64::from(rows - (tie[1] - tie[0])));
            let apart_in_y = i64::from(rows - (y.starts[level + 1] - y.starts[level]));
            let untied = apart_in_x + apart_in_y - i64::from(rows) + cell.len() as i64;
            for &against in &discordant[parts.len()..][..cell.len()] {
                let part = [untied - 2 * i64::from(against), apart_in_x, apart_in_y];
                sums = [sums[0] + part[0], sums[1] + part[1], sums[2] + part[2]];
                parts.push([part[0] as f64, part[1] as f64, part[2] as f64]);
            }
        }
    }
    Ok(leave_one_out(sums.map(|sum: i64| sum as f64 / 2.0), parts.into_iter()))
}

#[cfg(test)]
mod tests {
    use super::super::twins::related;
    use super::*;

    #[test]
    fn whole_numbers_give_the_variance_of_equal_weights() {
        let (job, design) = (&Job::serial(), &Design::default());
        for rows in [9, 64, 65, 1025, 20_000] {
            for levels in [[3.0, 9.0], [1e12, 9.0], [500.0, 900.0], [1e12, 1e12]] {
                let (x, y) = related(rows, levels, rows as u64);
                let sides = designed::ranked([&x, &y], job).unwrap();
                let method = Method::Kendall;
                let fast = of_all_rows(method, sides.each_ref(), job).unwrap().value;
                let slow = designed::estimate(method, [&x, &y], None, design, job).unwrap().0;
                assert!((fast / slow.variance().value - 1.0).abs() < 1e-9, "{rows} {levels:?}");
            }
        }
    }
}
