//! ORCLUS: Aggarwal and Yu, "Finding Generalized Projected Clusters in High Dimensional Spaces"
//! (SIGMOD 2000).
//!
//! Many seeds are merged down to the wanted number, while each cluster's subspace shrinks from all
//! directions to its weak ones. The merging sees a sample; then every row joins its nearest flat.

use rand::SeedableRng;

use super::moments::Moments;
use super::quadratic::nearest_in;
use super::table::Tiles;
use super::{Quadratic, Rng, Table, forks, nearest, sample};
use crate::{Job, Result};

/// The paper's k₀ over k.
const SEEDS_PER_CLUSTER: usize = 15;
const ROWS_PER_SEED: usize = 70;
const MAX_POLISH_STEPS: usize = 20;

pub struct Settings {
    pub clusters: usize,
    /// The strong directions of each cluster. The paper's l is the width less this.
    pub dim: usize,
    /// Independent runs, of which the one with the rows nearest to their flats is kept.
    pub runs: usize,
    pub seed: u64,
}

/// Each row's label, and the flats that gave it.
pub fn orclus(job: &Job, table: Table, settings: &Settings) -> Result<(Vec<i32>, Vec<Quadratic>)> {
    let mut rng = Rng::seed_from_u64(settings.seed);
    let seeds = (SEEDS_PER_CLUSTER * settings.clusters).min(table.rows / (table.width + 1));
    let seeds = seeds.max(settings.clusters);
    let tiles =
        table.tiles(&sample(&mut rng, table.rows, ROWS_PER_SEED.max(3 * table.width) * seeds));
    let rngs = forks(&mut rng, settings.runs);
    job.plan((settings.runs * (seeds - settings.clusters)) as u64);
    let runs =
        job.map(settings.runs, |index| run(job, &tiles, seeds, settings, rngs[index].clone()))?;
    let flats = runs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default().0;
    Ok((nearest(job, table, &flats, &vec![0.0; flats.len()])?, flats))
}

/// The flats of one run, and the sum of the rows' distances from them.
fn run(
    job: &Job,
    tiles: &Tiles,
    seeds: usize,
    settings: &Settings,
    mut rng: Rng,
) -> Result<(Vec<Quadratic>, f64)> {
    let starts = sample(&mut rng, tiles.rows, seeds);
    let mut flats: Vec<_> = starts.iter().map(|&row| Quadratic::ball(tiles.row(row))).collect();
    let fit = |groups: &[Moments], dim: usize| {
        job.map(groups.len(), |k| Ok(Quadratic::flat(groups[k].centre(), &groups[k].axes(), dim)))
    };
    // Halving the clusters in each round, the weak directions fall geometrically to their number.
    let rounds = (seeds as f64 / settings.clusters as f64).log2().ceil() as usize;
    let last_share = 1.0 - settings.dim as f64 / tiles.width as f64;
    for round in 1..=rounds {
        let weak = tiles.width as f64 * last_share.powf(round as f64 / rounds as f64);
        let weak = weak.round() as usize;
        let wanted = seeds.div_ceil(1 << round).max(settings.clusters);
        let groups = merge(job, assign(job, tiles, &flats)?.0, wanted, weak)?;
        job.advance((seeds.div_ceil(1 << (round - 1)) - wanted) as u64);
        flats = fit(&groups, tiles.width - weak)?;
    }
    let (mut groups, mut total) = assign(job, tiles, &flats)?;
    for _ in 0..MAX_POLISH_STEPS {
        flats = fit(&groups, settings.dim)?;
        let before = total;
        (groups, total) = assign(job, tiles, &flats)?;
        if (before - total).abs() <= 1e-3 * total {
            break;
        }
    }
    Ok((flats, total))
}

/// The moments of the rows nearest to each flat that has any, and the sum of their distances.
fn assign(job: &Job, tiles: &Tiles, flats: &[Quadratic]) -> Result<(Vec<Moments>, f64)> {
    let (mut members, mut total) = (vec![Vec::new(); flats.len()], 0.0);
    for (row, (k, square)) in
        nearest_in(job, tiles, flats, &vec![0.0; flats.len()])?.into_iter().enumerate()
    {
        members[k].push(row);
        total += square.max(0.0).sqrt();
    }
    members.retain(|rows| !rows.is_empty());
    Ok((job.map(members.len(), |k| Ok(Moments::of(&tiles.select(&members[k]))))?, total))
}

/// Merges the pair with the least projected energy until `wanted` groups are left.
fn merge(job: &Job, mut groups: Vec<Moments>, wanted: usize, weak: usize) -> Result<Vec<Moments>> {
    let energy = |first: &Moments, second: &Moments| {
        job.check()?;
        let mut variances = first.merged(second).covariance.symmetric_eigenvalues();
        variances.as_mut_slice().sort_by(f64::total_cmp);
        Ok(variances.iter().take(weak).sum::<f64>())
    };
    let against = |groups: &[Moments], own: &Moments| -> Result<Vec<f64>> {
        groups.iter().map(|other| energy(own, other)).collect()
    };
    // energies[i][j] is for the pair j < i. Merged groups go to the end, and the used stay as gaps.
    let mut energies = job.map(groups.len(), |i| against(&groups[..i], &groups[i]))?;
    let mut live: Vec<usize> = (0..groups.len()).collect();
    while live.len() > wanted {
        let pairs =
            live.iter().enumerate().flat_map(|(at, &i)| live[..at].iter().map(move |&j| (i, j)));
        let Some((i, j)) = pairs.min_by(|a, b| energies[a.0][a.1].total_cmp(&energies[b.0][b.1]))
        else {
            break;
        };
        let union = groups[i].merged(&groups[j]);
        live.retain(|&k| k != i && k != j);
        let mut row = vec![f64::INFINITY; groups.len()];
        for &k in &live {
            row[k] = energy(&union, &groups[k])?;
        }
        live.push(groups.len());
        groups.push(union);
        energies.push(row);
    }
    Ok(live.into_iter().map(|k| groups[k].clone()).collect())
}
