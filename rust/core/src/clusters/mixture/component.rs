//! One Gaussian of the mixture, and the sample that it is fitted to.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use nalgebra::{DMatrix, DVector};

use super::units::Units;
use crate::clusters::moments::Moments;
use crate::clusters::table::Tiles;
use crate::clusters::tree::Tree;
use crate::clusters::{Quadratic, Table};
use crate::{Job, Result};

/// Up to this many columns a full covariance is cheap, and every component has one.
const NARROW: usize = 12;
const MAX_LOW_RANK: usize = 8;
/// Only a thin flat gets the low price of a low rank. Otherwise cheap round components would tile
/// any cloud that is not Gaussian.
const THIN_VARIANCE: f64 = 1e-3;

/// Scaled rows. Near rows share a tile, so a thin component can skip most tiles.
pub struct Sample {
    pub tiles: Tiles,
    blur: Vec<f64>,
}

impl Sample {
    pub fn new(job: &Job, table: Table, units: &Units, rows: &[usize]) -> Result<Self> {
        let (blur, values) = (units.blur(), units.scale(table, rows));
        let tree = Tree::new(job, Table::by_rows(&values, blur.len()), (0..rows.len()).collect())?;
        Ok(Self { tiles: tree.tiles, blur })
    }

    /// The fewest rows that make any component.
    pub fn min_size(&self) -> f64 {
        2.0 * (self.tiles.width.min(NARROW) + 2) as f64
    }

    /// What a component with `rank` axes and a share `share` of the rows must gain: BIC's price of
    /// its parameters, and the further optimism of a fit to few rows (Hurvich and Tsai, 1989).
    fn price(&self, share: f64, rank: usize) -> f64 {
        let (rows, width, rank) = (self.tiles.rows as f64, self.tiles.width as f64, rank as f64);
        let parameters = width + 2.0 + rank * (width - (rank - 1.0) / 2.0);
        parameters * (rows.ln() / 2.0 + (rank + 3.0) / (share * rows - rank - 3.0).max(0.01))
    }

    /// A component's price and the part of its rows' cost that depends on its covariance.
    fn cost(&self, share: f64, rank: usize, log_volume: f64) -> f64 {
        share * self.tiles.rows as f64 * log_volume + self.price(share, rank)
    }
}

#[derive(Clone)]
pub struct Component {
    /// Its weight is the component's share of the rows.
    pub moments: Moments,
    /// Half the squared Mahalanobis distance.
    pub form: Quadratic,
    /// The negative log density at the mean.
    pub peak: f64,
    /// The axes with a variance of their own. One less than the width is a full covariance.
    rank: usize,
}

impl Component {
    /// Rows count as blurred, which adds to the covariance and to each row's expected distance.
    pub fn new(moments: Moments, sample: &Sample) -> Option<Self> {
        let width = sample.tiles.width;
        let mut covariance = moments.covariance.clone();
        for (column, blur) in sample.blur.iter().enumerate() {
            covariance[(column, column)] += blur + 1e-13 * covariance[(column, column)];
        }
        let low = if width > NARROW { low_rank(&covariance, moments.weight, sample) } else { None };
        let (mut rank, mut lower) = (width - 1, covariance.cholesky()?.unpack());
        if let Some((low, model, cost)) = low
            && cost < sample.cost(moments.weight, rank, log_volume(&lower))
        {
            (rank, lower) = (low, model.cholesky()?.unpack());
        }
        let inverse = lower.solve_lower_triangular(&DMatrix::identity(width, width))?;
        let blurred =
            inverse.column_iter().zip(&sample.blur).map(|(c, blur)| c.norm_squared() * blur);
        let peak = log_volume(&lower) + (width as f64 * TAU.ln() + blurred.sum::<f64>()) / 2.0;
        let axes = (inverse.transpose() * FRAC_1_SQRT_2).as_slice().to_vec();
        let form = Quadratic { triangular: true, ..Quadratic::projections(moments.centre(), axes) };
        Some(Self { moments, form, peak, rank })
    }

    /// The fewest rows that can support its covariance.
    pub fn min_size(&self) -> f64 {
        2.0 * (self.rank + 3) as f64
    }

    pub fn price(&self, sample: &Sample) -> f64 {
        sample.price(self.share(), self.rank)
    }

    pub fn share(&self) -> f64 {
        self.moments.weight
    }
}

/// The cheapest covariance with a few axes and round noise (Tipping and Bishop, 1999): its rank,
/// itself, and its cost as [`Sample::cost`] gives it.
fn low_rank(
    covariance: &DMatrix<f64>,
    share: f64,
    sample: &Sample,
) -> Option<(usize, DMatrix<f64>, f64)> {
    // Subspace iteration from the widest columns. It is slow only where no gap makes it matter.
    let width = covariance.nrows();
    let mut widest: Vec<usize> = (0..width).collect();
    widest.sort_by(|&a, &b| covariance[(b, b)].total_cmp(&covariance[(a, a)]));
    let basis = (covariance * covariance.select_columns(&widest[..MAX_LOW_RANK]).qr().q()).qr().q();
    let inner = basis.tr_mul(&(covariance * &basis));
    let axes =
        Moments { weight: share, mean: DVector::zeros(MAX_LOW_RANK), covariance: inner }.axes();

    let trace = covariance.trace();
    let noise = |rank: usize| {
        let rest = trace - axes.variances[..rank].iter().sum::<f64>();
        rest.max(1e-13 * trace) / (width - rank) as f64
    };
    let cost = |rank: usize| {
        let along: f64 = axes.variances[..rank].iter().map(|v| v.max(noise(rank)).ln()).sum();
        sample.cost(share, rank, (along + (width - rank) as f64 * noise(rank).ln()) / 2.0)
    };
    let rank = (0..=MAX_LOW_RANK)
        .filter(|&rank| noise(rank) < THIN_VARIANCE)
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?;
    let mut model = DMatrix::from_diagonal_element(width, width, noise(rank));
    for (vector, variance) in
        axes.vectors.as_chunks::<MAX_LOW_RANK>().0.iter().zip(&axes.variances).take(rank)
    {
        let axis = &basis * DVector::from_column_slice(vector);
        model.ger((variance - noise(rank)).max(0.0), &axis, &axis, 1.0);
    }
    Some((rank, model, cost(rank)))
}

fn log_volume(lower: &DMatrix<f64>) -> f64 {
    lower.diagonal().iter().map(|value| value.ln()).sum()
}
