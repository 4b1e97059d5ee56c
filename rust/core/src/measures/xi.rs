//! Chatterjee's xi (2021).
//!
//! Chatterjee breaks ties in x at random. This is the exact mean over all ways to break them, so
//! the value depends on neither a seed nor the order of the rows.

use super::joint::{self, Cell};
use crate::rank::Levels;
use crate::{Job, Result};

pub fn xi(x: &Levels, y: &Levels, job: &Job) -> Result<f64> {
    let rank = |level: u32| if y.has_ties() { y.starts[level as usize + 1] } else { level + 1 };
    let steps = if x.has_ties() {
        mean_steps(&joint::cells(x, y, job)?, |cell| f64::from(rank(cell.y)))
    } else {
        let mut ranks = joint::sequence(x, y, job)?;
        ranks.iter_mut().for_each(|level| *level = rank(*level));
        ranks.windows(2).map(|pair| u64::from(pair[0].abs_diff(pair[1]))).sum::<u64>() as f64
    };
    Ok(1.0 - x.rows() as f64 * steps / (2.0 * spread(y)))
}

/// The sum over rows of `l (n - l)`, where `l` rows have a value at least as large.
fn spread(y: &Levels) -> f64 {
    let n = y.rows() as u64;
    if !y.has_ties() {
        return (u128::from(n) * u128::from(n * n - 1) / 6) as f64;
    }
    let term = |(count, &below): (u32, &u32)| {
        u128::from(count) * u128::from(u64::from(below) * (n - u64::from(below)))
    };
    y.counts().zip(&y.starts).map(term).sum::<u128>() as f64
}

/// The mean of the sum of `|r_(i+1) - r_i|` over all orders within the ties of x. Each step joins
/// two random rows of one tie, or a random row of one tie to a random row of the next.
fn mean_steps(cells: &[Cell], rank: impl Fn(&Cell) -> f64) -> f64 {
    let mut total = 0.0;
    let (mut before, mut before_rows, mut before_sum): (&[Cell], f64, f64) = (&[], 1.0, 0.0);
    for tie in cells.chunk_by(|a, b| a.x == b.x) {
        let (mut rows, mut sum, mut within, mut across) = (0.0, 0.0, 0.0, 0.0);
        let (mut passed, mut lower_rows, mut lower_sum) = (0, 0.0, 0.0);
        for cell in tie {
            let (weight, r) = (f64::from(cell.weight), rank(cell));
            within += weight * (r * rows - sum);
            (rows, sum) = (rows + weight, sum + weight * r);
            while let Some(other) = before.get(passed).filter(|other| other.y < cell.y) {
                lower_rows += f64::from(other.weight);
                lower_sum += f64::from(other.weight) * rank(other);
                passed += 1;
            }
            across +=
                weight * (r * (2.0 * lower_rows - before_rows) + before_sum - 2.0 * lower_sum);
        }
        total += (2.0 * within + if before.is_empty() { 0.0 } else { across / before_rows }) / rows;
        (before, before_rows, before_sum) = (tie, rows, sum);
    }
    total
}

/// The variance of xi under independence, for large samples without ties in x (Theorems 2.1, 2.3).
pub fn null_variance(y: &Levels) -> f64 {
    let n = y.rows() as f64;
    if !y.has_ties() {
        return 0.4 / n;
    }
    let (mut i, mut running, mut a, mut b, mut c) = (0.0, 0.0, 0.0, 0.0, 0.0);
    for (count, &rank) in y.counts().zip(&y.starts[1..]) {
        let u = f64::from(rank);
        for _ in 0..count {
            i += 1.0;
            running += u;
            a += (2.0 * (n - i) + 1.0) * u * u;
            b += (running + (n - i) * u).powi(2);
            c += (2.0 * (n - i) + 1.0) * u;
        }
    }
    let (a, b, c, d) = (a / n.powi(4), b / n.powi(5), c / n.powi(3), spread(y) / n.powi(3));
    (a - 2.0 * b + c * c) / (d * d) / n
}
