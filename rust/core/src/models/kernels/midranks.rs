//! Spearman's rho of one set of rows with each row's influence, without sorting them again.

use super::{change, ratio};
use crate::data::Cover;
use crate::inference::Estimate;
use crate::rank::{Counted, Levels};
use crate::{Job, Result, simd};

/// Rows of one parallel task.
const CHUNK: usize = 1 << 14;
/// The most cells along a target. Their sums then stay in the cache.
const CELLS: usize = 1 << 13;

/// One target, ranked within a set of rows.
struct Ranked {
    /// Twice each midrank, less one. Their mean is the number of rows.
    ranks: Vec<u32>,
    /// A rank loses this many bits to give its cell.
    shift: u32,
    /// The rows in each cell, and the sum of their ranks.
    cells: Vec<[u64; 2]>,
}

impl Ranked {
    fn new(levels: &Levels, cover: &Cover) -> Self {
        let (mut ranks, rows) = (cover.gather(&levels.dense), cover.size());
        let width = rows.div_ceil(CELLS).next_power_of_two();
        let (shift, mut below) = (1 + width.ilog2(), 0);
        let mut cells = vec![[0; 2]; rows / width + 1];
        // The rank of the next run of rows.
        let mut enter = |count: u32| {
            let rank = 2 * below + count;
            let [rows, ranks] = &mut cells[(rank >> shift) as usize];
            (*rows, *ranks) =
                (*rows + u64::from(count), *ranks + u64::from(count) * u64::from(rank));
            below += count;
            rank
        };
        if levels.has_ties() {
            let mut table = vec![0; levels.distinct()];
            ranks.iter().for_each(|&level| table[level as usize] += 1);
            table.iter_mut().for_each(|entry| *entry = enter(*entry));
            ranks.iter_mut().for_each(|rank| *rank = table[*rank as usize]);
        } else {
            if rows < levels.rows() {
                Counted::renumber(&mut ranks, levels.rows());
            }
            ranks.iter_mut().for_each(|rank| *rank = 2 * *rank + 1);
            for start in (0..rows).step_by(width) {
                enter(width.min(rows - start) as u32);
            }
        }
        Self { ranks, shift, cells }
    }

    /// For a row at any rank, the `other` target's centred ranks below it less those above it: in
    /// each cell an intercept and a slope. Third comes what leaving it out takes from the squares.
    ///
    /// In more than [`CELLS`] rows neighbours share a cell, within which the balance is taken as a
    /// line, and the ranks as tied. That errs by far less than the first order itself can matter: by
    /// about the root of a cell's rows, where an influence is of the size of all rows.
    fn balances(&self, other: &Self) -> Vec<[f64; 3]> {
        let (mut sums, all) = (vec![0u64; self.cells.len()], self.ranks.len() as f64);
        for (&rank, &theirs) in self.ranks.iter().zip(&other.ranks) {
            sums[(rank >> self.shift) as usize] += u64::from(theirs);
        }
        let mut below = 0.0;
        let line = |(&[rows, ranks], sum): (&[u64; 2], u64)| {
            let (rows, share) = (rows as f64, (rows.max(1) as f64).recip());
            let sum = sum as f64 - rows * all;
            let (at_mean, slope) = (2.0 * below + sum, sum * share);
            below += sum;
            [at_mean - slope * (ranks as f64 * share), slope, (all - rows) * (all + rows)]
        };
        self.cells.iter().zip(sums).map(line).collect()
    }
}

/// The sums of the centred ranks' products, and of their squares.
fn products(x: &[u32], y: &[u32]) -> [f64; 3] {
    let mean = x.len() as i32;
    let mut totals = [0i128; 3];
    // A search has at most 2^27 rows, so this many products fit in 64 bits.
    simd::dispatch!(|_| for (x, y) in x.chunks(256).zip(y.chunks(256)) {
        let (mut uv, mut uu, mut vv) = (0, 0, 0);
        for (&u, &v) in x.iter().zip(y) {
            let (u, v) = (i64::from(u as i32 - mean), i64::from(v as i32 - mean));
            (uv, uu, vv) = (uv + u * v, uu + u * u, vv + v * v);
        }
        totals = [totals[0] + uv as i128, totals[1] + uu as i128, totals[2] + vv as i128];
    });
    totals.map(|total| total as f64)
}

/// To first order, which is all that a variance needs. Leaving out a row moves the centred ranks
/// above it down and those below it up, so the sum of products loses the row's own and the other
/// target's ranks above the row less those below. A sum of squares loses `n² - t²` for a row in a
/// run of `t`.
pub fn jackknife(levels: &[Levels; 2], cover: &Cover, job: &Job) -> Result<Estimate> {
    /// What these rows look up stays in the nearest cache until it is used.
    const BLOCK: usize = 256;
    let (x, y) = job.join(|| Ranked::new(&levels[0], cover), || Ranked::new(&levels[1], cover));
    job.check()?;
    let (along_x, along_y) = job.join(|| x.balances(&y), || y.balances(&x));
    let (sums, mean) = (products(&x.ranks, &y.ranks), cover.size() as f64);
    let (rho, mut influence) = (ratio(sums[0], sums[1], sums[2]), vec![0.0; cover.size()]);
    let parts = influence.chunks_mut(CHUNK).zip(x.ranks.chunks(CHUNK).zip(y.ranks.chunks(CHUNK)));
    job.map_parts(parts, |(lost, (xs, ys))| {
        let (mut x_squares, mut y_squares) = ([0.0; BLOCK], [0.0; BLOCK]);
        let blocks = lost.chunks_mut(BLOCK).zip(xs.chunks(BLOCK).zip(ys.chunks(BLOCK)));
        simd::dispatch!(|_| for (lost, (xs, ys)) in blocks {
            let (along_x, along_y, shift) = (&along_x[..], &along_y[..], x.shift);
            let (mean, rho, sums) = (mean, rho, sums);
            let squares = x_squares.iter_mut().zip(&mut y_squares);
            for ((lost, (&i, &j)), (s, t)) in lost.iter_mut().zip(xs.iter().zip(ys)).zip(squares) {
                let (a, b) = (along_x[(i >> shift) as usize], along_y[(j >> shift) as usize]);
                let (u, v) = (f64::from(i), f64::from(j));
                *lost = (u - mean) * (v - mean) - (a[0] + a[1] * u) - (b[0] + b[1] * v);
                (*s, *t) = (a[2], b[2]);
            }
            for ((lost, &s), &t) in lost.iter_mut().zip(&x_squares).zip(&y_squares) {
                *lost = change(rho, sums, [*lost, s, t]);
            }
        });
        Ok(())
    })?;
    Ok(Estimate::new(rho, influence))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn balances_in_cells_are_close_to_those_row_by_row() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for (rows, noise, steps) in [(300, 1.0, 40.0), (100_000, 1.0, 1e15), (100_000, 1e-3, 1e4)] {
            let x: Vec<f64> = (0..rows).map(|_| rng.random::<f64>().max(0.2)).collect();
            let y: Vec<f64> = x.iter().map(|x| x + noise * rng.random::<f64>()).collect();
            let [x, y] = [x, y].map(|values| {
                let values: Vec<f64> = values.iter().map(|value| (value * steps).floor()).collect();
                Levels::of(&values, &Job::serial()).unwrap()
            });
            let [own, other] = [&x, &y].map(|levels| Ranked::new(levels, &Cover::all(rows)));
            let lines = own.balances(&other);
            for (&level, &rank) in x.dense[..50].iter().zip(&own.ranks) {
                let pairs = x.dense.iter().zip(&y.dense);
                let signed = pairs.map(|(i, &j)| level.cmp(i) as i64 * y.centred_rank(j));
                let [intercept, slope, _] = lines[(rank >> own.shift) as usize];
                let error = intercept + slope * f64::from(rank) - signed.sum::<i64>() as f64;
                let allowed = if rows < CELLS { 1e-12 } else { 1e-4 * noise };
                assert!(error.abs() < allowed * (rows * rows) as f64, "{error} in {rows} rows");
            }
        }
    }
}
