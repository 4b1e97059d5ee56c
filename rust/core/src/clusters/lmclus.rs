//! LMCLUS: Haralick and Harpaz, "Linear manifold clustering in high dimensional spaces by
//! stochastic search" (Pattern Recognition, 2007).
//!
//! Flats through random rows are tried until the histogram of distances from one has a deep valley.
//! The rows before the valley are searched again, until nothing more splits off.

use rand::{RngExt, SeedableRng};

use super::moments::Moments;
use super::table::Tiles;
use super::{NOISE, Quadratic, Rng, Table, forks, sample};
use crate::{Job, Result};

/// The accepted chance ε that no trial draws all its rows from one cluster.
const MISS_CHANCE: f64 = 1e-4;
const MAX_TRIALS: usize = 10_000;
const TRIALS_PER_TASK: usize = 32;
/// Trials are ranked on this many rows, or enough to hold 20 of the smallest cluster,
/// and the best few are then judged on all.
const TRIAL_ROWS: usize = 512;
const FINALISTS: usize = 6;
const MAX_BINS: usize = 50;
/// Rows lie on a flat if their variance along it is this many times that across it.
const THIN: f64 = 6.0;
/// The density must fall by this factor at a threshold. A line near the edge of an evenly filled
/// plane has a fall of 2, which the criterion alone takes for a valley.
const FALL: f64 = 4.0;

pub struct Settings {
    /// The highest dimensionality K to look for.
    pub max_dim: usize,
    pub min_size: usize,
    /// The least goodness Γ of a separation.
    pub sensitivity: f64,
    /// A guess S at the number of clusters, which sets the number of trials.
    pub sampling_level: usize,
    pub seed: u64,
}

/// The least share of the rows that a separation must keep, and its least goodness.
#[derive(Clone, Copy)]
struct Demand {
    share: f64,
    goodness: f64,
}

struct Separation {
    flat: Quadratic,
    threshold: f64,
    goodness: f64,
}

impl Separation {
    /// The rows before the threshold, if there are any.
    fn near(&self, tiles: &Tiles) -> Option<Vec<usize>> {
        let squares = self.flat.over(tiles);
        let near: Vec<_> =
            (0..tiles.rows).filter(|&row| squares[row].sqrt() < self.threshold).collect();
        (!near.is_empty()).then_some(near)
    }
}

/// Each row's label. The rows from which nothing can be separated are noise.
pub fn lmclus(job: &Job, table: Table, settings: &Settings) -> Result<Vec<i32>> {
    job.plan(table.rows as u64);
    let mut rng = Rng::seed_from_u64(settings.seed);
    let mut labels = vec![NOISE; table.rows];
    for label in 0.. {
        let mut rows: Vec<usize> = (0..table.rows).filter(|&row| labels[row] == NOISE).collect();
        let unclustered = rows.len();
        for dim in 1..=settings.max_dim {
            while let Some(near) = separate(job, table, &rows, dim, settings, &mut rng)? {
                rows = near;
            }
        }
        job.advance(rows.len() as u64);
        if rows.len() < unclustered || is_flat(table, &rows, settings) {
            rows.iter().for_each(|&row| labels[row] = label);
        }
        if rows.len() == unclustered {
            break;
        }
    }
    Ok(labels)
}

/// Whether the last rows are a cluster themselves, as they are in data without noise.
fn is_flat(table: Table, rows: &[usize], settings: &Settings) -> bool {
    rows.len() >= settings.min_size && {
        let variances = Moments::of(&table.tiles(rows)).axes().variances;
        variances.windows(2).take(settings.max_dim).any(|pair| pair[0] > THIN * pair[1])
    }
}

/// The rows near the best separating flat of dimensionality `dim`, if it is good enough.
fn separate(
    job: &Job,
    table: Table,
    rows: &[usize],
    dim: usize,
    settings: &Settings,
    rng: &mut Rng,
) -> Result<Option<Vec<usize>>> {
    if rows.len() <= settings.min_size.max(dim + 1) {
        return Ok(None);
    }
    let tiles = table.tiles(rows);
    let few =
        tiles.select(&sample(rng, rows.len(), TRIAL_ROWS.max(20 * rows.len() / settings.min_size)));
    let least_share = settings.min_size as f64 / rows.len() as f64;
    let demand = Demand { share: least_share, goodness: settings.sensitivity };
    let hit = least_share.max((settings.sampling_level as f64).recip()).powi(dim as i32);
    let trials = ((MISS_CHANCE.ln() / (-hit).ln_1p()) as usize).clamp(1, MAX_TRIALS);
    let rngs = forks(rng, trials.div_ceil(TRIALS_PER_TASK));
    let by_goodness = |a: &Separation, b: &Separation| a.goodness.total_cmp(&b.goodness);

    // A flat that only grazes a cluster also piles up rows at one distance. Fitting the flat to its
    // near rows removes such a valley, and deepens a real one.
    let refit = |rough: &Separation, judges: &Tiles| {
        let near = Moments::of(&few.select(&rough.near(&few)?));
        let axes = near.axes();
        let is_thin = axes.variances[dim - 1] > THIN * axes.variances[dim];
        judge(is_thin.then(|| Quadratic::flat(near.centre(), &axes, dim))?, judges, demand)
    };
    let found = job.map(rngs.len(), |task| {
        let mut rng = rngs[task].clone();
        let flats = (0..TRIALS_PER_TASK).filter_map(|_| random_flat(&tiles, dim, &mut rng));
        let flats = flats.take_while(|_| job.check().is_ok());
        let mut found: Vec<_> = flats.filter_map(|flat| judge(flat, &few, demand)).collect();
        found.sort_by(|a, b| by_goodness(b, a));
        Ok(found.iter().take_while(|_| job.check().is_ok()).find_map(|rough| refit(rough, &few)))
    })?;
    let mut found: Vec<Separation> = found.into_iter().flatten().collect();
    found.sort_by(|a, b| by_goodness(b, a));
    let finalists =
        job.map(found.len().min(FINALISTS), |index| Ok(refit(&found[index], &tiles)))?;
    let best = finalists.into_iter().flatten().max_by(by_goodness);
    let near = best.and_then(|best| best.near(&tiles));
    Ok(near
        .filter(|near| near.len() < rows.len())
        .map(|near| near.iter().map(|&at| rows[at]).collect()))
}

/// The flat through `dim + 1` random rows, unless they span less.
fn random_flat(tiles: &Tiles, dim: usize, rng: &mut Rng) -> Option<Quadratic> {
    let mut draw = || tiles.row(rng.random_range(0..tiles.rows));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut flat = Quadratic { axial: -1.0, ..Quadratic::ball(draw()) };
    for _ in 0..dim {
        let mut axis: Vec<f64> = draw().iter().zip(&flat.origin).map(|(x, o)| x - o).collect();
        let before = dot(&axis, &axis);
        for earlier in flat.axes.chunks_exact(tiles.width) {
            let along = dot(&axis, earlier);
            axis.iter_mut().zip(earlier).for_each(|(x, e)| *x -= along * e);
        }
        let after = dot(&axis, &axis);
        if after <= 1e-12 * before {
            return None;
        }
        flat.axes.extend(axis.iter().map(|x| x / after.sqrt()));
    }
    Some(flat)
}

/// The nearest threshold on the distances from `flat` that meets `demand`.
fn judge(flat: Quadratic, tiles: &Tiles, demand: Demand) -> Option<Separation> {
    let squares = flat.over(tiles);
    let farthest = squares.iter().copied().fold(0.0, f64::max);
    // On a flat that holds every row, the distances are rounding errors.
    let extent = Quadratic::ball(flat.origin.clone()).at(&tiles.row(0));
    if farthest <= 1e-12 * extent || farthest == 0.0 {
        return None;
    }
    let bins = (tiles.rows / 8).clamp(8, MAX_BINS);
    let per_bin = bins as f64 / farthest.sqrt();
    let mut counts = [0_u32; MAX_BINS];
    for square in squares {
        counts[((square.sqrt() * per_bin) as usize).min(bins - 1)] += 1;
    }
    let (cut, goodness) = first_valley(&counts[..bins], demand)?;
    Some(Separation { flat, threshold: cut as f64 / per_bin, goodness })
}

/// The number of bins before the first good minimum of the criterion of Kittler and Illingworth
/// (1986), and its goodness: the discriminability of the two sides times the minimum's depth.
fn first_valley(counts: &[u32], demand: Demand) -> Option<(usize, f64)> {
    let powers = |bin: usize| [0, 1, 2].map(|p| f64::from(counts[bin]) * (bin.pow(p) as f64));
    let add = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let all = (0..counts.len()).map(powers).fold([0.0; 3], add);
    // A side's share, mean and variance. The width of a bin adds 1/12 to the variance.
    let side = |[count, sum, squares]: [f64; 3]| {
        (count / all[0], sum / count, squares / count - (sum / count).powi(2) + 1.0 / 12.0)
    };
    let term = |(share, _, variance): (f64, f64, f64)| {
        if share > 0.0 { share * (variance / (share * share)).ln() } else { 0.0 }
    };
    let mut near = [0.0; 3];
    let cuts: Vec<_> = (0..=counts.len())
        .map(|cut| {
            let (left, right) = (side(near), side(add(all, near.map(|sum| -sum))));
            near = if cut < counts.len() { add(near, powers(cut)) } else { near };
            let apart = (left.1 - right.1).powi(2) / (left.2 + right.2);
            (term(left) + term(right), apart, left.0)
        })
        .collect();
    let mean = |bins: &[u32]| f64::from(bins.iter().sum::<u32>()) / bins.len() as f64;
    (1..counts.len())
        .filter(|&cut| (demand.share..1.0).contains(&cuts[cut].2) && cuts[cut].0 < cuts[cut - 1].0)
        .filter(|&cut| {
            FALL * mean(&counts[cut..counts.len().min(cut + cut.div_ceil(2))])
                < mean(&counts[..cut])
        })
        .map(|cut| {
            let (bottom, apart, _) = cuts[cut];
            let left = climb(cuts[..cut].iter().rev().map(|cut| cut.0), bottom);
            let rim = left.min(climb(cuts[cut..].iter().map(|cut| cut.0), bottom));
            let empty = counts[cut..].iter().take_while(|&&count| count == 0).count();
            (cut + empty / 2, apart * (rim - bottom))
        })
        .find(|&(_, goodness)| goodness > demand.goodness)
}

/// The first local maximum of `values`, going on from `bottom`.
fn climb(mut values: impl Iterator<Item = f64>, bottom: f64) -> f64 {
    let top = values.try_fold(bottom, |top, value| if value >= top { Ok(value) } else { Err(top) });
    top.unwrap_or_else(|top| top)
}
