//! Spearman's rho: Pearson's r of the midranks, in whole numbers up to the last division.

use super::{CHUNK, tie_sum};
use crate::rank::{Levels, map_parts};
use crate::{Job, Result};

pub fn spearman(x: &Levels, y: &Levels, job: &Job) -> Result<f64> {
    let middle = x.rows() as i64 - 1;
    let tied = x.has_ties() || y.has_ties();
    let parts = map_parts(job, x.dense.chunks(CHUNK).zip(y.dense.chunks(CHUNK)), |(a, b)| {
        let untied = |level: u32| 2 * i64::from(level) - middle;
        let pairs = a.iter().zip(b);
        Ok(match tied {
            true => pairs.map(|(&a, &b)| i128::from(x.centred_rank(a) * y.centred_rank(b))).sum(),
            false => pairs.map(|(&a, &b)| i128::from(untied(a) * untied(b))).sum::<i128>(),
        })
    })?;
    let cubic = |t: u128| t * t * t - t;
    let squares = |side: &Levels| ((cubic(side.rows() as u128) - tie_sum(side, cubic)) / 3) as f64;
    Ok((parts.iter().sum::<i128>() as f64 / (squares(x) * squares(y)).sqrt()).clamp(-1.0, 1.0))
}
