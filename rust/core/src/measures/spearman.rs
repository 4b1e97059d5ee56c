//! Spearman's rho: Pearson's r of the midranks, in whole numbers up to the last division.

use super::{CHUNK, joint, tie_sum};
use crate::rank::Levels;
use crate::{Job, Result};

pub fn spearman(x: &Levels, y: &Levels, job: &Job) -> Result<f64> {
    let products: i128 = match joint::table(x, y, job)? {
        Some(table) => {
            let line = |(a, counts): (u32, &[u32])| {
                let ranks =
                    (0..).zip(counts).map(|(b, &count)| y.centred_rank(b) * i64::from(count));
                i128::from(x.centred_rank(a)) * i128::from(ranks.sum::<i64>())
            };
            (0..).zip(table.chunks_exact(y.distinct())).map(line).sum()
        }
        None => {
            let chunks = x.dense.chunks(CHUNK).zip(y.dense.chunks(CHUNK));
            let product =
                |(a, b): (&u32, &u32)| i128::from(x.centred_rank(*a) * y.centred_rank(*b));
            let sum = |(a, b): (&[u32], &[u32])| Ok(a.iter().zip(b).map(product).sum::<i128>());
            job.map_parts(chunks, sum)?.iter().sum()
        }
    };
    let cubic = |t: u128| t * t * t - t;
    let squares = |side: &Levels| ((cubic(side.rows() as u128) - tie_sum(side, cubic)) / 3) as f64;
    Ok((products as f64 / (squares(x) * squares(y)).sqrt()).clamp(-1.0, 1.0))
}
