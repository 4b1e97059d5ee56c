//! The null distributions of `distance`, `hoeffding` and `rdc` on long columns.
//!
//! Each measure pairs a centred kernel `k` of x with one of y. With eigenvalues `λ` and `μ`, the
//! first two tend to `Σ λ_i μ_j Z_ij²` for independent normal `Z_ij`, and RDC to the largest
//! singular value of the matrix `Z`.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;
use statrs::function::gamma::gamma_ur;

use super::{Measure, Method, Side, distance, rdc};
use crate::{Job, Result};

/// Shorter columns are shuffled, which takes them a fraction of a second.
const LEAST_ROWS: usize = 1000;
const DRAWS: usize = 9999;

/// What the limit needs to know of one column's kernel.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The sums of its eigenvalues, of their squares and of their cubes.
    pub traces: [f64; 3],
    /// The mean of `k(x, x)²`, which a few rows that stand far apart make large.
    pub diagonal: f64,
}

/// The chance of at least `value` under independence, unless the limit cannot be trusted.
pub fn upper_tail(
    measure: &Measure,
    sides: [&Side; 2],
    value: f64,
    job: &Job,
) -> Result<Option<f64>> {
    let n = sides[0].levels.rows() as f64;
    if n < LEAST_ROWS as f64 {
        return Ok(None);
    }
    // Cochran's rule, for any kernel. For two-valued columns it asks for five rows to be expected
    // in the rarest cell.
    let holds =
        |[a, b]: [Kernel; 2]| 5.0 * a.diagonal * b.diagonal <= n * a.traces[1] * b.traces[1];
    Ok(match measure.method {
        Method::Distance => {
            let [a, b] = [distance::kernel(sides[0], job)?, distance::kernel(sides[1], job)?];
            let covariance = value * value * (a.traces[1] * b.traces[1]).sqrt();
            holds([a, b]).then(|| quadratic_form(n * covariance, [a, b]))
        }
        // Blum, Kiefer and Rosenblatt (1961): the eigenvalues are 1 / (π j)².
        Method::Hoeffding if sides.iter().all(|side| !side.levels.has_ties()) => {
            let bridge =
                Kernel { traces: [1.0 / 6.0, 1.0 / 90.0, 1.0 / 945.0], diagonal: 1.0 / 30.0 };
            Some(quadratic_form(n * value / 30.0 + 1.0 / 36.0, [bridge; 2]))
        }
        Method::Rdc => {
            let kernels = rdc::kernels(sides.map(|side| &side.levels), measure, job)?;
            let shape = kernels.map(|kernel| kernel.traces[0] as usize);
            let tail = || singular_value(value * n.sqrt(), shape, measure.seed, job);
            holds(kernels).then(tail).transpose()?
        }
        _ => None,
    })
}

/// The upper tail of the shifted gamma distribution with the first three moments of the form:
/// Pearson's approximation, as in Berschneider and Böttcher (arXiv 1808.07280).
fn quadratic_form(observed: f64, [a, b]: [Kernel; 2]) -> f64 {
    let [mean, squares, cubes] = std::array::from_fn(|i| a.traces[i] * b.traces[i]);
    let freedom = squares.powi(3) / (cubes * cubes);
    let chi_square = freedom + (observed - mean) * squares / cubes;
    if chi_square > 0.0 { gamma_ur(freedom / 2.0, chi_square / 2.0) } else { 1.0 }
}

/// The share of seeded normal matrices, and of the observed one, that reach `observed`.
fn singular_value(observed: f64, [rows, columns]: [usize; 2], seed: u64, job: &Job) -> Result<f64> {
    let base = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
    let reached = job.map(DRAWS, |draw| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(draw as u64));
        let box_muller = |_, _| {
            (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt()
                * (TAU * random.random::<f64>()).cos()
        };
        let normal = DMatrix::from_fn(rows, columns, box_muller);
        // Only a matrix whose singular values are all below `observed` leaves this positive definite.
        let left = DMatrix::from_diagonal_element(columns, columns, observed * observed);
        Ok((left - normal.tr_mul(&normal)).cholesky().is_none())
    })?;
    Ok((1 + reached.into_iter().filter(|&reached| reached).count()) as f64 / (1 + DRAWS) as f64)
}
