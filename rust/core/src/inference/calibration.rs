//! What random splits of a table give, at each size of subgroup.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{Job, Result};

/// Random splits at each size.
const DRAWS: usize = 48;
/// The smallest side that is tried. Sizes double from here, and so meet the default `min_size`.
pub const FEWEST: usize = 10;
/// How far past the sizes that gave a spread it is still trusted, in log-odds: a doubling or so.
const REACH: f64 = 1.0;

struct Point {
    log_odds: f64,
    mean: f64,
    log_spread: f64,
}

#[derive(Default)]
pub struct NullCalibration {
    rows: usize,
    mirrored: bool,
    points: Vec<Point>,
}

fn log_odds(size: usize, rows: usize) -> f64 {
    (size as f64 / (rows - size) as f64).ln()
}

impl NullCalibration {
    /// `statistic(chosen, job)` for random choices among `rows`. It is `mirrored` if the other rows
    /// give its negative.
    pub fn of(
        rows: &[u32],
        mirrored: bool,
        seed: u64,
        job: &Job,
        statistic: impl Fn(&[u32], &Job) -> Result<f64> + Sync,
    ) -> Result<Self> {
        let count = rows.len();
        let small = std::iter::successors(Some(FEWEST), |size| Some(size * 2))
            .take_while(|size| 5 * size < 2 * count);
        let mut sizes: Vec<usize> =
            small.flat_map(|size| [size, count - size]).chain([count / 2]).collect();
        sizes.retain(|size| !mirrored || 2 * size <= count);
        sizes.sort_unstable();
        let values = job.map(sizes.len() * DRAWS, |index| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(1 + index as u64));
            statistic(
                rows.to_vec().partial_shuffle(&mut random, sizes[index / DRAWS]).0,
                &job.task(),
            )
        })?;
        let point = |(&size, values): (&usize, &[f64])| {
            let values: Vec<f64> = values.iter().copied().filter(|v| v.is_finite()).collect();
            let draws = values.len() as f64;
            let mean = values.iter().sum::<f64>() / draws;
            let variance = values.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / (draws - 1.0);
            let known = values.len() >= DRAWS / 4 && variance > 1e-24 * mean * mean;
            let log_spread = variance.ln() / 2.0;
            known.then_some(Point { log_odds: log_odds(size, count), mean, log_spread })
        };
        let points = sizes.iter().zip(values.chunks(DRAWS)).filter_map(point).collect();
        Ok(Self { rows: count, mirrored, points })
    }

    /// Whether no size gave a spread.
    pub fn is_unknown(&self) -> bool {
        self.points.is_empty()
    }

    /// How many standard deviations `value` lies from what chance gives with sides of these sizes.
    /// Of a table larger than the one measured, only the smaller side counts.
    pub fn standardise(&self, value: f64, inside: usize, rest: usize) -> f64 {
        if self.mirrored && inside > rest {
            return -self.standardise(-value, rest, inside);
        }
        let smaller = log_odds(inside.min(rest).min(self.rows / 2), self.rows);
        let at = if inside <= rest { smaller } else { -smaller };
        let Some(last) = self.points.len().checked_sub(1) else { return f64::NAN };
        let upper = self.points.partition_point(|point| point.log_odds < at).max(1).min(last);
        let (low, high) = (&self.points[upper.saturating_sub(1)], &self.points[upper]);
        if at < low.log_odds - REACH || at > high.log_odds + REACH {
            return f64::NAN;
        }
        let share =
            if upper > 0 { (at - low.log_odds) / (high.log_odds - low.log_odds) } else { 0.0 };
        let between = |low: f64, high: f64| low + share * (high - low);
        (value - between(low.mean, high.mean)) / between(low.log_spread, high.log_spread).exp()
    }
}
