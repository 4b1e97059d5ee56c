//! The correlation of two normal variables, of which one (polyserial) or both (polychoric) are seen
//! only as ordered levels. Both are two-step estimates (Olsson 1979; Olsson, Drasgow and Dorans
//! 1982): the thresholds come from each column alone, and rho then maximises the likelihood.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::sync::LazyLock;

use super::joint::{self, Cell};
use super::{Method, Side};
use crate::inference::Variance;
use crate::inference::tails::normal_quantile;
use crate::rank::Levels;
use crate::{Job, Result};

/// A column with more levels is pooled into this many of about equal size. The means of such
/// levels keep 99% of the variance of a normal variable, and the estimate stays consistent.
const MOST_LEVELS: usize = 31;
/// The bound on atanh(rho), at which rho is 1 to nine digits.
const MOST_Z: f64 = 11.0;
/// The secant method converges faster than linearly, so the error is far below the last step.
const LAST_STEP: f64 = 1e-7;
/// Cells in one parallel task.
const CHUNK: usize = 1 << 13;

pub struct Latent {
    pub value: f64,
    /// Of atanh(rho).
    pub variance: Option<Variance>,
    /// The score statistic for a correlation of 0, which is standard normal over all pairings.
    pub z: f64,
}

/// How far to go. What is left out is NaN or `None`.
#[derive(Clone, Copy, PartialEq)]
pub enum Upto {
    Score,
    Value,
    Variance,
}

/// Both columns must vary. For `polyserial`, the one with fewer values is the ordinal one.
pub fn fit(method: Method, x: &Side, y: &Side, upto: Upto, job: &Job) -> Result<Latent> {
    let of = |x: &Side, y: &Side| {
        let likelihood = Likelihood::of(method, x, y, job)?;
        let undefined = Latent { value: f64::NAN, variance: None, z: f64::NAN };
        likelihood.map_or(Ok(undefined), |likelihood| likelihood.maximise(upto, job))
    };
    match x.levels.distinct().cmp(&y.levels.distinct()) {
        _ if method == Method::Polychoric => of(x, y),
        std::cmp::Ordering::Less => of(y, x),
        std::cmp::Ordering::Greater => of(x, y),
        std::cmp::Ordering::Equal => {
            let (a, b) = (of(x, y)?, of(y, x)?);
            let variance = a.variance.zip(b.variance).map(|(a, b)| match a.value > b.value {
                true => a,
                false => b,
            });
            Ok(Latent { value: (a.value + b.value) / 2.0, variance, z: (a.z + b.z) / 2.0 })
        }
    }
}

/// The share of the rows below each level of an ordinal column, and its normal quantile.
struct Thresholds {
    shares: Vec<f64>,
    cuts: Vec<f64>,
}

impl Thresholds {
    fn of(levels: &Levels) -> Self {
        let rows = levels.rows() as f64;
        let shares: Vec<f64> = levels.starts.iter().map(|&start| f64::from(start) / rows).collect();
        Self { cuts: shares.iter().map(|&share| normal_quantile(share)).collect(), shares }
    }

    /// The mean of the normal variable in each level.
    fn means(&self) -> Vec<f64> {
        let levels = self.cuts.windows(2).zip(self.shares.windows(2));
        levels.map(|(cut, at)| (density(cut[0]) - density(cut[1])) / (at[1] - at[0])).collect()
    }
}

fn pooled(levels: &Levels) -> Option<Levels> {
    let (rows, most) = (levels.rows() as f64, MOST_LEVELS as f64);
    (levels.distinct() > MOST_LEVELS).then(|| {
        // By midranks, rounded alike on both sides of the middle, so that reversal flips the sign.
        let pool = |&level: &u32| {
            let place = levels.centred_rank(level) as f64 / (2.0 * rows) * most;
            (place.round() + (most - 1.0) / 2.0) as u32
        };
        Levels::from_codes(levels.dense.iter().map(pool).collect(), MOST_LEVELS)
    })
}

struct Likelihood {
    cells: Vec<Cell>,
    /// The thresholds of x, if it is ordinal, and for each of its levels the standardised value.
    x: Option<Thresholds>,
    values: Vec<f64>,
    y: Thresholds,
}

impl Likelihood {
    /// `None` if a measured value is infinite.
    fn of(method: Method, x: &Side, y: &Side, job: &Job) -> Result<Option<Self>> {
        let is_ordinal = method == Method::Polychoric;
        let pools = [is_ordinal.then(|| pooled(&x.levels)).flatten(), pooled(&y.levels)];
        let a = pools[0].as_ref().unwrap_or(&x.levels);
        let b = pools[1].as_ref().unwrap_or(&y.levels);
        let thresholds = is_ordinal.then(|| Thresholds::of(a));
        let values = match &thresholds {
            Some(thresholds) => Some(thresholds.means()),
            None => x.level_values(job)?.map(|values| standardised(values, a)),
        };
        let (cells, y) = (joint::cells(a, b, job)?, Thresholds::of(b));
        Ok(values.map(|values| Self { cells, x: thresholds, values, y }))
    }

    fn maximise(mut self, upto: Upto, job: &Job) -> Result<Latent> {
        let means = self.y.means();
        let [mut rows, mut xy, mut xx, mut yy] = [0.0; 4];
        for cell in &self.cells {
            let (x, y) = (self.values[cell.x as usize], means[cell.y as usize]);
            let n = f64::from(cell.weight);
            [rows, xy, xx, yy] = [rows + n, xy + n * x * y, xx + n * x * x, yy + n * y * y];
        }
        let z = xy * ((rows - 1.0) / (xx * yy)).sqrt();
        if upto == Upto::Score {
            return Ok(Latent { value: f64::NAN, variance: None, z });
        }
        // With no pair of rows against the trend, the likelihood rises to the boundary.
        let runs = || self.cells.chunk_by(|a, b| a.x == b.x);
        let steps = || runs().zip(runs().skip(1));
        let rises = steps().all(|(a, b)| a[a.len() - 1].y <= b[0].y);
        if rises || steps().all(|(a, b)| a[0].y >= b[b.len() - 1].y) {
            let variance = Some(Variance { value: f64::INFINITY, freedom: f64::INFINITY });
            return Ok(Latent { value: if rises { 1.0 } else { -1.0 }, variance, z });
        }

        // The secant method in a bracket, from one step of Fisher's scoring at 0.
        let mut at = (xy * rows / (xx * yy)).clamp(-0.95, 0.95).atanh();
        let (mut low, mut high, mut before) = (-MOST_Z, MOST_Z, None);
        for _ in 0..100 {
            let [score, information] = self.scores(at, None, job)?;
            *(if score > 0.0 { &mut low } else { &mut high }) = at;
            let curvature = before.map_or(information, |(z, s): (f64, f64)| (s - score) / (at - z));
            before = Some((at, score));
            let next = at + (score / curvature).clamp(-1.0, 1.0);
            let next = if (low..=high).contains(&next) { next } else { (low + high) / 2.0 };
            if (next - std::mem::replace(&mut at, next)).abs() < LAST_STEP {
                break;
            }
        }
        let variance =
            (upto == Upto::Variance).then(|| self.variance(at, rows, job)).transpose()?;
        Ok(Latent { value: at.tanh(), variance, z })
    }

    /// The inverse of the information, or the sandwich estimate where that is larger. A row also
    /// has an influence through the first step: the thresholds, and the mean and spread of x.
    fn variance(&mut self, z: f64, rows: f64, job: &Job) -> Result<Variance> {
        const STEP: f64 = 1e-4;
        let [score, _] = self.scores(z, None, job)?;
        let slope = |own: &Self, step: f64| -> Result<f64> {
            Ok((own.scores(z, None, job)?[0] - score) / (step * rows))
        };
        let mut pulls = [vec![0.0; self.values.len()], vec![0.0; self.y.cuts.len() - 1]];
        for (side, pull) in pulls.iter_mut().enumerate() {
            let Some(shares) = self.thresholds(side).map(|own| own.shares.clone()) else {
                continue;
            };
            for (k, near) in (1..).zip(shares.windows(3)) {
                let step = 1e-3 * (near[2] - near[1]).min(near[1] - near[0]);
                self.move_threshold(side, k, near[1] + step);
                let slope = slope(self, step)?;
                self.move_threshold(side, k, near[1]);
                for (level, pull) in pull.iter_mut().enumerate() {
                    *pull += slope * (f64::from(level < k) - near[1]);
                }
            }
        }
        if self.x.is_none() {
            let values = std::mem::take(&mut self.values);
            self.values = values.iter().map(|value| value - STEP).collect();
            let of_mean = slope(self, STEP)?;
            self.values = values.iter().map(|value| value / (1.0 + STEP)).collect();
            let of_spread = slope(self, STEP)?;
            pulls[0] =
                values.iter().map(|v| of_mean * v + of_spread * (v * v - 1.0) / 2.0).collect();
            self.values = values;
        }
        let [above, squares] = self.scores(z + STEP, Some(&pulls), job)?;
        let curvature = ((score - above) / STEP).max(0.0);
        Ok(Variance { value: (squares / curvature).max(1.0) / curvature, freedom: f64::INFINITY })
    }

    fn thresholds(&mut self, side: usize) -> Option<&mut Thresholds> {
        if side == 0 { self.x.as_mut() } else { Some(&mut self.y) }
    }

    fn move_threshold(&mut self, side: usize, k: usize, share: f64) {
        if let Some(own) = self.thresholds(side) {
            (own.shares[k], own.cuts[k]) = (share, normal_quantile(share));
        }
    }

    /// Over the rows, the sums of the log likelihood's slope in atanh(rho), and of its square once
    /// the `pulls` of the row's levels of x and y are added.
    fn scores(&self, z: f64, pulls: Option<&[Vec<f64>; 2]>, job: &Job) -> Result<[f64; 2]> {
        let (rho, spread) = (z.tanh(), z.cosh().recip());
        let table = self.x.as_ref().map(|x| Corners::of(x, &self.y, rho, spread));
        let parts = job.map_parts(self.cells.chunks(CHUNK), |cells| {
            let mut sums = [0.0; 2];
            for cell in cells {
                let (i, j, n) = (cell.x as usize, cell.y as usize, f64::from(cell.weight));
                let score = match &table {
                    Some(table) => table.score(i, j),
                    None => serial_score(self.values[i], &self.y.cuts[j..j + 2], rho, spread),
                };
                let influence = score + pulls.map_or(0.0, |[x, y]| x[i] + y[j]);
                sums = [sums[0] + n * score, sums[1] + n * influence * influence];
            }
            Ok(sums)
        })?;
        Ok([0, 1].map(|i| parts.iter().map(|part| part[i]).sum()))
    }
}

fn standardised(mut values: Vec<f64>, levels: &Levels) -> Vec<f64> {
    let rows = levels.rows() as f64;
    let weighted = || values.iter().zip(levels.counts().map(f64::from));
    let mean = weighted().map(|(value, n)| n * value).sum::<f64>() / rows;
    let spread = (weighted().map(|(v, n)| n * (v - mean).powi(2)).sum::<f64>() / rows).sqrt();
    values.iter_mut().for_each(|value| *value = (*value - mean) / spread);
    values
}

fn density(z: f64) -> f64 {
    (-z * z / 2.0).exp() / TAU.sqrt()
}

/// The score of a row with this `value`, whose other variable lies between two `cuts`.
fn serial_score(value: f64, cuts: &[f64], rho: f64, spread: f64) -> f64 {
    // An end of the interval in conditional standard deviations, and its slope in atanh(rho).
    let end = |cut: f64| [(cut - rho * value) / spread, (rho * cut - value) / spread];
    let (mut near, mut far) = (end(cuts[0]), end(cuts[1]));
    // Upper tails keep their digits.
    if near[0] + far[0] < 0.0 {
        (near, far) = ([-far[0], -far[1]], [-near[0], -near[1]]);
    }
    if near[0] > 30.0 {
        return -(near[0] + near[0].recip()) * near[1]; // Mills' ratio, to a part in 400,000.
    }
    let terms = |[z, slope]: [f64; 2]| match z.is_finite() {
        true => [libm::erfc(z / SQRT_2) / 2.0, density(z) * slope],
        false => [0.0; 2],
    };
    let (near, far) = (terms(near), terms(far));
    (far[1] - near[1]) / (near[0] - far[0])
}

/// The nodes and weights of tanh-sinh quadrature from 0 to 1, which crowds them at both ends.
static NODES: LazyLock<Vec<[f64; 2]>> = LazyLock::new(|| {
    const STEP: f64 = 1.0 / 16.0;
    let node = |t: f64| {
        let u = PI * t.sinh();
        [1.0 / (1.0 + (-u).exp()), STEP * PI * t.cosh() / (2.0 + 2.0 * u.cosh())]
    };
    (-44..=44).map(|k| node(f64::from(k) * STEP)).collect()
});

/// The bivariate normal distribution at the corners of a table's cells.
///
/// Its slope in rho is the density (Plackett 1954), which is integrated from rho to the nearer of
/// ±1. Unlike differences of the distribution function, that keeps the digits of a cell far from the
/// diagonal, where one careless answer can have a chance of 1e-30.
struct Corners<'a> {
    x: &'a Thresholds,
    y: &'a Thresholds,
    sign: f64,
    /// At each corner the integral, and its integrand at rho.
    values: Vec<[f64; 2]>,
}

impl<'a> Corners<'a> {
    fn of(x: &'a Thresholds, y: &'a Thresholds, rho: f64, spread: f64) -> Self {
        // In the angle acos |rho|, the density has no pole.
        let (sign, end) = (rho.signum(), spread.atan2(rho.abs()));
        let factors = |angle: f64| [0.5 / angle.sin().powi(2), 1.0 / (1.0 + angle.cos())];
        let nodes: Vec<_> = NODES.iter().map(|[at, w]| (factors(at * end), w * end)).collect();
        let corner = |h: f64, k: f64| {
            if h.is_infinite() || k.is_infinite() {
                return [0.0; 2];
            }
            let height = |[a, b]: [f64; 2]| (-(h - k).powi(2) * a - h * k * b).exp() / TAU;
            let area = nodes.iter().map(|&(at, weight)| weight * height(at)).sum();
            [area, height(factors(end)) * spread]
        };
        let line = |&h: &f64| y.cuts.iter().map(move |k| corner(h, sign * k));
        Self { x, y, sign, values: x.cuts.iter().flat_map(line).collect() }
    }

    fn score(&self, i: usize, j: usize) -> f64 {
        let at = |i: usize, j: usize| self.values[i * self.y.cuts.len() + j];
        let [area, slope] = [0, 1]
            .map(|k| (at(i, j)[k] - at(i, j + 1)[k]) - (at(i + 1, j)[k] - at(i + 1, j + 1)[k]));
        // At ±1 a cell holds the overlap of its levels' shares.
        let (a, b) = (&self.x.shares[i..], &self.y.shares[j..]);
        let b = if self.sign > 0.0 { [b[0], b[1]] } else { [1.0 - b[1], 1.0 - b[0]] };
        let overlap = a[1].min(b[1]) - a[0].max(b[0]);
        let chance = if overlap > f64::EPSILON { overlap } else { 0.0 } - self.sign * area;
        // A cell whose chance is lost to underflow pulls as hard as the last that has one.
        if chance > 1e-300 { slope / chance } else { -1400.0 * self.sign }
    }
}
