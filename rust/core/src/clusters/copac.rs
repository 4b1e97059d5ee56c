//! COPAC and ERiC, which both sort rows by the dimensionality of their nearest neighbours and then
//! join rows whose local flats agree.
//!
//! Achtert, Böhm, Kriegel, Kröger and Zimek: "Robust, Complete, and Efficient Correlation
//! Clustering" (SDM 2007), and "On Exploring Complex Relationships of Correlation Clusters"
//! (SSDBM 2007).

use super::dbscan::{Neighbourhood, cluster};
use super::kernels::evaluate;
use super::table::{Lanes, Tiles};
use super::tree::{Node, Tree};
use super::{NOISE, Quadratic, Table};
use crate::rank::quantile;
use crate::{Job, Result};

pub struct Settings {
    /// The neighbours k that give a row its local flat, itself and all ties included.
    pub neighbours: usize,
    /// The share α of the variance that the strong directions cover.
    pub alpha: f64,
    /// How far a row may be from a neighbour's flat: COPAC's ε and ERiC's affine bound. `None`
    /// takes it from the scatter of the neighbourhoods.
    pub eps: Option<f64>,
    /// ERiC's bound Δ on how far a unit strong vector may leave a neighbour's flat; `None` is COPAC.
    pub tilt: Option<f64>,
    /// The neighbours μ that a core row needs, itself included.
    pub min_samples: usize,
}

pub struct Found {
    pub labels: Vec<i32>,
    /// Each row's local correlation dimensionality.
    pub dims: Vec<i32>,
    pub eps: f64,
}

struct Local {
    dim: usize,
    flat: Quadratic,
    /// The strong vectors, if a tilt is to be measured.
    strong: Vec<f64>,
    /// The neighbours' root mean square distance from the flat, with a floor for exact data.
    scatter: f64,
}

impl Local {
    fn at(tree: &Tree, position: usize, settings: &Settings) -> Self {
        // The slack keeps rows that tie with the last neighbour but for rounding.
        let reach = tree.reach(position, settings.neighbours) * (1.0 + 1e-12);
        let axes = tree.moments_within(position, reach).axes();
        // Identical rows have no variance, whatever rounding makes of their mean.
        let total: f64 = if reach > 0.0 { axes.variances.iter().sum() } else { 0.0 };
        let (mut dim, mut covered) = (0, 0.0);
        while covered < settings.alpha * total {
            covered += axes.variances[dim];
            dim += 1;
        }
        let kept = if settings.tilt.is_some() { dim * tree.tiles.width } else { 0 };
        Self {
            dim,
            flat: Quadratic::flat(tree.tiles.row(position), &axes, dim),
            strong: axes.vectors[..kept].to_vec(),
            scatter: (total - covered).max(1e-10 * total).sqrt(),
        }
    }
}

/// What ERiC needs to compare the directions of flats of one dimensionality.
struct Tilts {
    /// Each row's flat, moved to the origin.
    flats: Vec<Quadratic>,
    /// For each strong direction, every row's vector.
    vectors: Vec<Tiles>,
    limit: f64,
}

impl Tilts {
    fn of(rows: &[&Local], width: usize, tilt: f64) -> Self {
        let moved = |row: &&Local| Quadratic { origin: vec![0.0; width], ..row.flat.clone() };
        let vectors = |axis: usize| {
            Tiles::from_fn(rows.len(), width, |row, column| rows[row].strong[axis * width + column])
        };
        Self {
            flats: rows.iter().map(moved).collect(),
            vectors: (0..rows[0].dim).map(vectors).collect(),
            limit: tilt * tilt,
        }
    }
}

struct Flats<'a> {
    rows: Vec<&'a Local>,
    /// The centre and the radius of each node's box.
    balls: Vec<(Vec<f64>, f64)>,
    eps: f64,
    tilts: Option<Tilts>,
}

impl Neighbourhood for Flats<'_> {
    fn distance(&self, position: usize) -> &Quadratic {
        &self.rows[position].flat
    }

    fn limit(&self) -> f64 {
        self.eps * self.eps
    }

    fn may_reach(&self, _: &Tree, position: usize, node: Node) -> bool {
        let (centre, radius) = &self.balls[node.index];
        // With an ε near zero, rounding must not hide a row at the corner of its own box.

        self.distance(position).at(centre) <= (radius * (1.0 + 1e-9) + self.eps).powi(2)
    }

    fn narrow(&self, position: usize, tile: usize, mut among: u32) -> u32 {
        let Some(tilts) = &self.tilts else { return among };
        // The last strong vector is the least steady, and so rules out most.
        for vectors in tilts.vectors.iter().rev() {
            if among != 0 {
                among &= evaluate(
                    &tilts.flats[position],
                    vectors.tile(tile),
                    tilts.limit,
                    &mut Lanes::default(),
                );
            }
        }
        among
    }

    fn suits(&self, position: usize, other: usize) -> bool {
        self.tilts.as_ref().is_none_or(|tilts| {
            let flat = &tilts.flats[other];
            let mut vectors = self.rows[position].strong.chunks_exact(flat.origin.len());
            vectors.all(|vector| flat.at(vector) <= tilts.limit)
        })
    }
}

/// Rows whose neighbours fill the whole space are noise.
pub fn copac(job: &Job, table: Table, settings: &Settings) -> Result<Found> {
    job.plan(3 * table.rows as u64);
    let whole = Tree::new(job, table, (0..table.rows).collect())?;
    // ERiC copies each flat, and its strong vectors.
    let copies = 1 + usize::from(settings.tilt.is_some());
    let floats = |(_, local): &(usize, Local)| {
        copies * (table.width + local.flat.axes.len() + local.strong.len())
    };
    let mut locals =
        whole.map_large(job, floats, |at| (whole.order[at], Local::at(&whole, at, settings)))?;
    drop(whole);
    locals.sort_unstable_by_key(|&(row, _)| row);
    let locals: Vec<Local> = locals.into_iter().map(|(_, local)| local).collect();

    let eps = settings.eps.unwrap_or_else(|| {
        let thin = locals.iter().filter(|local| (1..table.width).contains(&local.dim));
        2.0 * quantile(&mut thin.map(|local| local.scatter).collect::<Vec<_>>(), 0.5)
    });
    let mut labels = vec![NOISE; table.rows];
    for dim in 0..=table.width {
        let rows: Vec<usize> = (0..table.rows).filter(|&row| locals[row].dim == dim).collect();
        if dim == table.width || rows.len() < settings.min_samples {
            job.advance(2 * rows.len() as u64);
            continue;
        }
        let tree = Tree::new(job, table, rows)?;
        let rows: Vec<_> = tree.order.iter().map(|&row| &locals[row]).collect();
        let tilts = settings.tilt.map(|tilt| Tilts::of(&rows, table.width, tilt));
        let flats = Flats { rows, balls: tree.balls(), eps, tilts };
        cluster(job, &tree, &flats, settings.min_samples, &mut labels)?;
    }
    Ok(Found { labels, dims: locals.iter().map(|local| local.dim as i32).collect(), eps })
}
