//! 4C: Böhm, Kailing, Kröger and Zimek, "Computing Clusters of Correlation Connected Objects"
//! (SIGMOD 2004).

use super::dbscan::{Neighbourhood, cluster};
use super::tree::{Node, Tree};
use super::{NOISE, Quadratic, Table};
use crate::rank::quantile;
use crate::{Job, Result};

pub struct Settings {
    /// The radius ε of a neighbourhood; `None` to take it from the data.
    pub eps: Option<f64>,
    /// The neighbours μ that a core row needs, itself included.
    pub min_samples: usize,
    /// An eigenvalue is strong from this share δ of the largest.
    pub delta: f64,
    /// The most strong eigenvalues λ that a core row may have.
    pub max_dim: usize,
    /// The weight κ of the weak directions, at least 1.
    pub kappa: f64,
}

struct Ellipsoids {
    /// Each row's distance, and whether it has few enough strong directions.
    rows: Vec<(Quadratic, bool)>,
    limit: f64,
}

impl Neighbourhood for Ellipsoids {
    fn distance(&self, position: usize) -> &Quadratic {
        &self.rows[position].0
    }

    fn limit(&self) -> f64 {
        self.limit
    }

    fn may_reach(&self, tree: &Tree, position: usize, node: Node) -> bool {
        tree.gap(node, &self.distance(position).origin) <= self.limit
    }

    fn may_be_core(&self, position: usize) -> bool {
        self.rows[position].1
    }
}

/// Each row's label, and the ε used.
pub fn four_c(job: &Job, table: Table, settings: &Settings) -> Result<(Vec<i32>, f64)> {
    job.plan(3 * table.rows as u64);
    let tree = Tree::new(job, table, (0..table.rows).collect())?;
    let eps = settings.eps.map_or_else(|| typical_radius(job, &tree, settings), Ok)?;
    let limit = eps * eps;
    let floats = |(distance, _): &(Quadratic, bool)| table.width + distance.axes.len();
    let rows = tree.map_large(job, floats, |position| {
        let axes = tree.moments_within(position, limit).axes();
        let dim = strong_count(&axes.variances, settings.delta);
        let distance =
            Quadratic::weighted(tree.tiles.row(position), &axes, dim, 1.0, settings.kappa);
        (distance, dim <= settings.max_dim)
    })?;
    let mut labels = vec![NOISE; table.rows];
    cluster(job, &tree, &Ellipsoids { rows, limit }, settings.min_samples, &mut labels)?;
    Ok((labels, eps))
}

fn strong_count(variances: &[f64], delta: f64) -> usize {
    variances.iter().filter(|&&variance| variance >= delta * variances[0] && variance > 0.0).count()
}

/// A radius that gives most rows enough neighbours, and whose flattened neighbourhoods are still
/// thicker than the clusters.
fn typical_radius(job: &Job, tree: &Tree, settings: &Settings) -> Result<f64> {
    let rows = tree.order.len();
    let (step, few) = (rows.div_ceil(300), 3 * settings.min_samples);
    let probes = job.map(rows / step, |index| {
        let position = index * step;
        let wide = tree.moments_within(position, tree.reach(position, few.max(rows / 30)));
        let variances = wide.axes().variances;
        let scatter: f64 = variances[strong_count(&variances, settings.delta)..].iter().sum();
        Ok((tree.reach(position, few), scatter))
    })?;
    let (mut reaches, mut scatters): (Vec<_>, Vec<_>) = probes.into_iter().unzip();
    let thick_enough = 2.5 * (settings.kappa * quantile(&mut scatters, 0.5)).sqrt();
    Ok(quantile(&mut reaches, 0.6).sqrt().max(thick_enough))
}
