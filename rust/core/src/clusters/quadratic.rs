//! Squared distances of every kind that the algorithms use, as one type.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use super::kernels::evaluate;
use super::moments::Axes;
use super::table::{LANES, Lanes, Table, Tiles};
use crate::{Job, Result};

/// `round * |x - origin|² + axial * Σ (axis · (x - origin))²`.
#[derive(Clone)]
pub struct Quadratic {
    pub origin: Vec<f64>,
    /// One after another, each as long as `origin`.
    pub axes: Vec<f64>,
    pub round: f64,
    pub axial: f64,
    /// Whether axis `i` is zero past entry `i`.
    pub(super) triangular: bool,
}

impl Quadratic {
    /// The squared Euclidean distance.
    pub(super) fn ball(origin: Vec<f64>) -> Self {
        Self { origin, axes: Vec::new(), round: 1.0, axial: 0.0, triangular: false }
    }

    /// The sum of the squared projections onto `axes`.
    pub fn projections(origin: Vec<f64>, axes: Vec<f64>) -> Self {
        Self { origin, axes, round: 0.0, axial: 1.0, triangular: false }
    }

    /// Weighs the first `dim` axes by `strong` and the others by `weak`, storing the fewer of them.
    pub(super) fn weighted(
        origin: Vec<f64>,
        axes: &Axes,
        dim: usize,
        strong: f64,
        weak: f64,
    ) -> Self {
        let (first, others) = axes.vectors.split_at(dim * origin.len());
        let (axes, round, axial) = if first.len() < others.len() {
            (first, weak, strong - weak)
        } else {
            (others, strong, weak - strong)
        };
        Self { origin, axes: axes.to_vec(), round, axial, triangular: false }
    }

    /// The squared distance from the flat through `origin` that the first `dim` axes span.
    pub(super) fn flat(origin: Vec<f64>, axes: &Axes, dim: usize) -> Self {
        Self::weighted(origin, axes, dim, 0.0, 1.0)
    }

    #[inline]
    pub(super) fn at(&self, point: &[f64]) -> f64 {
        let offset = point.iter().zip(&self.origin).map(|(x, origin)| x - origin);
        let along =
            |axis: &[f64]| offset.clone().zip(axis).map(|(x, a)| x * a).sum::<f64>().powi(2);
        let length = if self.round == 0.0 { 0.0 } else { offset.clone().map(|x| x * x).sum() };
        let mut total = 0.0;
        for axis in self.axes.chunks_exact(self.origin.len()) {
            total += along(axis);
        }
        self.round * length + self.axial * total
    }

    /// The value at every row.
    pub(super) fn over(&self, tiles: &Tiles) -> Vec<f64> {
        let (mut all, mut values) = (Vec::with_capacity(tiles.count() * LANES), Lanes::default());
        for tile in 0..tiles.count() {
            evaluate(self, tiles.tile(tile), 0.0, &mut values);
            all.extend(values.0.map(|value| value.max(0.0)));
        }
        all.truncate(tiles.rows);
        all
    }
}

/// For each row, the first `k` with the least `forms[k] + offsets[k]`, and that sum.
pub(super) fn nearest_in(
    job: &Job,
    tiles: &Tiles,
    forms: &[Quadratic],
    offsets: &[f64],
) -> Result<Vec<(usize, f64)>> {
    let (mut found, mut values) = (Vec::with_capacity(tiles.count() * LANES), Lanes::default());
    for tile in 0..tiles.count() {
        job.check()?;
        let (mut best, mut least) = ([0; LANES], [f64::INFINITY; LANES]);
        for (index, (form, offset)) in forms.iter().zip(offsets).enumerate() {
            evaluate(form, tiles.tile(tile), 0.0, &mut values);
            for ((best, least), value) in best.iter_mut().zip(&mut least).zip(&values.0) {
                let closer = value + offset < *least;
                *best = if closer { index } else { *best };
                *least = if closer { value + offset } else { *least };
            }
        }
        found.extend(best.into_iter().zip(least));
    }
    found.truncate(tiles.rows);
    Ok(found)
}

/// For each row, the first `k` with the least `forms[k] + offsets[k]`. Runs in parallel.
pub fn nearest(job: &Job, table: Table, forms: &[Quadratic], offsets: &[f64]) -> Result<Vec<i32>> {
    const BLOCK: usize = 512;
    // A list for each block would lodge between the freed tiles, and keep their memory from reuse.
    let labels: Vec<_> = (0..table.rows).map(|_| AtomicI32::new(0)).collect();
    job.map(table.rows.div_ceil(BLOCK), |block| {
        let start = block * BLOCK;
        let rows = BLOCK.min(table.rows - start);
        let tiles = Tiles::from_fn(rows, table.width, |row, column| table.get(start + row, column));
        for (label, (k, _)) in labels[start..].iter().zip(nearest_in(job, &tiles, forms, offsets)?)
        {
            label.store(k as i32, Relaxed);
        }
        Ok(())
    })?;
    Ok(labels.into_iter().map(AtomicI32::into_inner).collect())
}
