//! Means, covariances and principal axes.

use nalgebra::{DMatrix, DVector};

use super::kernels::{Partial, accumulate, accumulate_masked};
use super::table::{Lanes, Tiles};

/// Running sums of rows. They are measured from a point near the rows, so little cancels.
pub struct Sums<'a> {
    origin: &'a [f64],
    partials: Vec<Partial>,
}

impl<'a> Sums<'a> {
    pub fn around(origin: &'a [f64]) -> Self {
        let width = origin.len();
        Self { origin, partials: vec![Partial::default(); (width + 1) * (width + 2) / 2] }
    }

    pub fn add(&mut self, tile: &[Lanes], mask: u32) {
        accumulate_masked(tile, self.origin, mask, &mut self.partials);
    }

    pub fn add_weighted(&mut self, tile: &[Lanes], weights: &Lanes) {
        accumulate(tile, self.origin, weights, &mut self.partials);
    }

    pub fn finish(&self) -> Moments {
        let width = self.origin.len();
        let total = |index: usize| self.partials[index].0.iter().sum::<f64>();
        let start = |column: usize| (column + 1) * (column + 2) / 2;
        let weight = total(0);
        let share = if weight > 0.0 { weight.recip() } else { 0.0 };
        let mut mean = DVector::from_fn(width, |column, _| total(start(column)) * share);
        let mut covariance = DMatrix::zeros(width, width);
        for i in 0..width {
            for j in 0..=i {
                let value = total(start(i) + 1 + j) * share - mean[i] * mean[j];
                (covariance[(i, j)], covariance[(j, i)]) = (value, value);
            }
        }
        mean.iter_mut().zip(self.origin).for_each(|(mean, origin)| *mean += origin);
        Moments { weight, mean, covariance }
    }
}

#[derive(Clone)]
pub struct Moments {
    pub weight: f64,
    pub mean: DVector<f64>,
    pub covariance: DMatrix<f64>,
}

impl Moments {
    /// The moments of at least one row.
    pub fn of(tiles: &Tiles) -> Self {
        let origin = tiles.row(0);
        let mut sums = Sums::around(&origin);
        (0..tiles.count()).for_each(|tile| sums.add(tiles.tile(tile), tiles.filled(tile)));
        sums.finish()
    }

    /// The moments of both sets of rows together.
    pub fn merged(&self, other: &Self) -> Self {
        let weight = self.weight + other.weight;
        let share = if weight > 0.0 { other.weight / weight } else { 0.0 };
        let shift = &other.mean - &self.mean;
        let mut covariance =
            self.covariance.zip_map(&other.covariance, |own, its| own + share * (its - own));
        covariance.ger(share * (1.0 - share), &shift, &shift, 1.0);
        Self { weight, mean: &self.mean + shift * share, covariance }
    }

    pub fn centre(&self) -> Vec<f64> {
        self.mean.as_slice().to_vec()
    }

    pub fn axes(&self) -> Axes {
        let eigen = self.covariance.clone().symmetric_eigen();
        let mut order: Vec<usize> = (0..self.mean.len()).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let vector =
            |&index: &usize| &eigen.eigenvectors.as_slice()[index * order.len()..][..order.len()];
        Axes {
            variances: order.iter().map(|&index| eigen.eigenvalues[index].max(0.0)).collect(),
            vectors: order.iter().flat_map(vector).copied().collect(),
        }
    }
}

/// Principal axes, widest first.
pub struct Axes {
    pub variances: Vec<f64>,
    /// One after another.
    pub vectors: Vec<f64>,
}
