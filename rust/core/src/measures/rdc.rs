//! The randomized dependence coefficient (Lopez-Paz, Hennig and Schölkopf 2013).
//!
//! It is the largest canonical correlation between random sinusoids of the two columns' ranks.
//! Both columns get the same sinusoids, which makes the measure symmetric.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::limits::Kernel;
use super::{Measure, joint};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::simd::dot;
use crate::{Job, Result};

/// A feature adds nothing if the earlier ones leave less than this share of its norm. The features
/// are nearly collinear, so this is part of the measure: the authors' code gets it from R's `qr`.
const TOLERANCE: f64 = 1e-7;
const CHUNK: usize = 1 << 12;

pub fn rdc(x: &Levels, y: &Levels, settings: &Measure, job: &Job) -> Result<f64> {
    let (a, b) = bases([x, y], settings, job)?;
    let b = b.as_ref().unwrap_or(&a);
    // With no more rows than dimensions the spaces must meet, whatever the data.
    if a.is_empty() || b.is_empty() || (x.rows() <= a.len() + b.len()) {
        return Ok(f64::NAN);
    }
    let cells = joint::cells(x, y, job)?;
    let parts = job.map_parts(cells.chunks(CHUNK), |cells| {
        let gather = |basis: &[Vec<f64>], entry: &dyn Fn(&[f64], &joint::Cell) -> f64| {
            let column = |vector: &Vec<f64>| cells.iter().map(|cell| entry(vector, cell)).collect();
            basis.iter().map(column).collect::<Vec<Vec<f64>>>()
        };
        let left = gather(&a, &|vector, cell| vector[cell.x as usize] * f64::from(cell.weight));
        let right = gather(b, &|vector, cell| vector[cell.y as usize]);
        Ok(DMatrix::from_fn(a.len(), b.len(), |i, j| dot(&left[i], &right[j])))
    })?;
    Ok(parts.into_iter().sum::<DMatrix<f64>>().singular_values().max().min(1.0))
}

/// For each column, the projection onto its basis.
pub fn kernels(columns: [&Levels; 2], settings: &Measure, job: &Job) -> Result<[Kernel; 2]> {
    let (a, b) = bases(columns, settings, job)?;
    let kernel = |levels: &Levels, basis: &Basis| {
        let leverage = |level: usize| basis.iter().map(|vector| vector[level].powi(2)).sum::<f64>();
        let squares =
            levels.counts().enumerate().map(|(i, rows)| f64::from(rows) * leverage(i).powi(2));
        Kernel {
            traces: [basis.len() as f64; 3],
            diagonal: levels.rows() as f64 * squares.sum::<f64>(),
        }
    };
    Ok([kernel(columns[0], &a), kernel(columns[1], b.as_ref().unwrap_or(&a))])
}

type Basis = Vec<Vec<f64>>;

/// The basis of x, and that of y if it differs. Columns without ties have the same.
fn bases([x, y]: [&Levels; 2], settings: &Measure, job: &Job) -> Result<(Basis, Option<Basis>)> {
    let waves = waves(settings);
    let (a, b) = match x.starts == y.starts {
        true => (basis(x, &waves, job), None),
        false => job.join(|| basis(x, &waves, job), || Some(basis(y, &waves, job))),
    };
    Ok((a?, b.transpose()?))
}

/// The frequency and phase of each sinusoid: normal, with standard deviation `s / 2`.
pub(super) fn waves(settings: &Measure) -> Vec<(f64, f64)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
    let box_muller = |_| {
        let radius = settings.s / 2.0 * (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
        let (sin, cos) = (TAU * random.random::<f64>()).sin_cos();
        (radius * sin, radius * cos)
    };
    (0..settings.k).map(box_muller).collect()
}

/// Functions of the level that span the centred features, orthonormal over the rows.
fn basis(levels: &Levels, waves: &[(f64, f64)], job: &Job) -> Result<Basis> {
    let n = levels.rows() as f64;
    let roots: Vec<f64> = levels.counts().map(|count| f64::from(count).sqrt()).collect();
    let mut basis = vec![roots.iter().map(|root| root / n.sqrt()).collect::<Vec<_>>()];
    let mut feature = vec![0.0; roots.len()];
    for &(frequency, phase) in waves {
        let parts = feature.chunks_mut(CHUNK).zip(roots.chunks(CHUNK)).enumerate();
        job.map_parts(parts, |(chunk, (feature, roots))| {
            for ((out, root), level) in feature.iter_mut().zip(roots).zip((chunk * CHUNK) as u32..)
            {
                let share = (levels.centred_rank(level) as f64 + n + 1.0) / (2.0 * n);
                *out = root * (frequency * share + phase).sin();
            }
            Ok(())
        })?;
        let whole = remove(&mut feature, &basis[..1], job)?;
        // Gram-Schmidt needs a second round to be orthogonal to working precision.
        if remove(&mut feature, &basis[1..], job)? > TOLERANCE * whole {
            let norm = remove(&mut feature, &basis, job)?;
            // The size of a basis shows only as it grows, and the other column's grows beside it.
            reserve(64.0 * feature.len() as f64)?;
            basis.push(feature.iter().map(|value| value / norm).collect());
        }
        if basis.len() == roots.len() {
            break;
        }
    }
    basis.remove(0);
    for vector in &mut basis {
        vector.iter_mut().zip(&roots).for_each(|(value, root)| *value /= root);
    }
    Ok(basis)
}

/// Takes the orthonormal `vectors` out of `feature`, and returns the norm that is left.
fn remove(feature: &mut [f64], vectors: &[Vec<f64>], job: &Job) -> Result<f64> {
    for vector in vectors {
        job.check()?;
        let share = dot(feature, vector);
        feature.iter_mut().zip(vector).for_each(|(value, unit)| *value -= share * unit);
    }
    Ok(dot(feature, feature).sqrt())
}
