//! Hoeffding's D (1948), times 30, with midranks and the tie weights of Hollander and Wolfe.

use super::joint;
use super::sweep::{LEAF, Sweep};
use crate::rank::Levels;
use crate::{Job, Result, simd};

#[derive(Clone, Copy, Default)]
struct Point {
    position: u32,
    weight: u32,
    /// Twice the midranks R and S.
    ranks: [u32; 2],
    /// Four times the bivariate rank Q - 1, once the sweep has added the rows to the lower left.
    quarters: i64,
}

pub fn hoeffding(x: &Levels, y: &Levels, job: &Job) -> Result<f64> {
    if x.rows() < 5 {
        return Ok(f64::NAN);
    }
    let cells = joint::cells(x, y, job)?;
    let doubled = |side: &Levels, level| (side.centred_rank(level) + side.rows() as i64 + 1) as u32;
    // The sweep counts in full the earlier rows that are tied in one column; they are worth half.
    let mut same_y = vec![0u32; if y.has_ties() { y.distinct() } else { 0 }];
    let (mut level, mut same_x) = (0, 0);
    let mut points = Vec::with_capacity(cells.len());
    for (cell, position) in cells.iter().zip(joint::positions(&cells, y)) {
        job.check()?;
        same_x = if cell.x == level { same_x } else { 0 };
        let mut tied = same_x;
        (level, same_x) = (cell.x, same_x + cell.weight);
        if let Some(same_y) = same_y.get_mut(cell.y as usize) {
            tied += *same_y;
            *same_y += cell.weight;
        }
        let ranks = [doubled(x, cell.x), doubled(y, cell.y)];
        let quarters = i64::from(cell.weight) - 1 - 2 * i64::from(tied);
        points.push(Point { position, weight: cell.weight, ranks, quarters });
    }
    drop(cells);
    let n = x.rows() as f64;
    let total = Terms { n }.total(&mut points, job)?;
    Ok((30.0 * total / (n * (n - 1.0) * (n - 2.0) * (n - 3.0) * (n - 4.0))).min(1.0))
}

struct Terms {
    n: f64,
}

impl Sweep for Terms {
    type Point = Point;
    type Total = f64;

    fn split(&self, points: &mut [Point], upper: &mut [Point], bit: u32) -> f64 {
        let (mut lows, mut below) = (0, 0);
        for index in 0..points.len() {
            let point = points[index];
            let is_low = point.position & bit == 0;
            points[lows] = point;
            upper[index - lows] = Point { quarters: point.quarters + 4 * below, ..point };
            below += i64::from(point.weight) * i64::from(is_low);
            lows += usize::from(is_low);
        }
        0.0
    }

    fn leaf(&self, points: &[Point]) -> f64 {
        let n = self.n;
        simd::dispatch!(|_| {
            let (mut below, mut total) = ([0u32; LEAF], 0.0);
            for point in points {
                let place = point.position % LEAF as u32;
                let q = point.quarters as f64 / 4.0 + f64::from(below[place as usize]);
                for (other, below) in (0..LEAF as u32).zip(&mut below) {
                    *below += if other > place { point.weight } else { 0 };
                }
                let (r, s) = (f64::from(point.ranks[0]) / 2.0, f64::from(point.ranks[1]) / 2.0);
                let term = (n - 2.0) * (n - 3.0) * q * (q - 1.0)
                    + (r - 2.0) * (s - 2.0) * ((r - 1.0) * (s - 1.0) - 2.0 * (n - 2.0) * q);
                total += f64::from(point.weight) * term;
            }
            total
        })
    }
}
