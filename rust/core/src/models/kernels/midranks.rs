//! Spearman's rho of one set of rows with each row's influence, without sorting them again.

use std::borrow::Cow;

use super::{change, ratio};
use crate::data::Cover;
use crate::inference::Estimate;
use crate::rank::Levels;
use crate::{Job, Result, simd};

/// Rows of one parallel task. What they look up stays in the cache until it is used.
const CHUNK: usize = 1 << 12;
/// The most cells along a target. Their sums then stay in the cache.
const CELLS: usize = 1 << 13;

/// For a row at any rank of one target, the other target's ranks below it less those above it.
///
/// Ranks are centred and doubled. In more than [`CELLS`] rows neighbours share a cell, within which
/// the balance is taken as a line. That errs by far less than the first order itself can matter: by
/// about the root of a cell's rows, where an influence is of the size of all rows.
struct Balances {
    /// A rank, measured from the lowest, loses this many bits to give its cell.
    shift: u32,
    lowest: i64,
    lines: Vec<[f64; 2]>,
    products: i128,
    squares: i128,
}

impl Balances {
    fn new(own: &Levels, other: &Levels) -> Self {
        let (span, lowest) = (2 * own.rows(), -(own.rows() as i64));
        let shift = 1 + own.rows().div_ceil(CELLS).next_power_of_two().ilog2();
        let mut cells = vec![[0i64; 3]; (span >> shift) + 1];
        let (mut products, mut squares) = (0, 0);
        for (&i, &j) in own.dense.iter().zip(&other.dense) {
            let (rank, theirs) = (own.centred_rank(i), other.centred_rank(j));
            let [rows, ranks, sum] = &mut cells[(rank - lowest) as usize >> shift];
            (*rows, *ranks, *sum) = (*rows + 1, *ranks + rank, *sum + theirs);
            products += i128::from(rank * theirs);
            squares += i128::from(rank * rank);
        }
        let mut below = 0;
        let line = |[rows, ranks, sum]: [i64; 3]| {
            let (rows, at_mean) = (rows.max(1) as f64, (2 * below + sum) as f64);
            let slope = sum as f64 / rows;
            below += sum;
            [at_mean - slope * (ranks as f64 / rows), slope]
        };
        Self { shift, lowest, lines: cells.into_iter().map(line).collect(), products, squares }
    }

    #[inline(always)]
    fn at(&self, rank: i64) -> f64 {
        let [intercept, slope] = self.lines[(rank - self.lowest) as usize >> self.shift];
        intercept + slope * rank as f64
    }
}

/// To first order, which is all that a variance needs. Leaving out a row moves the centred ranks
/// above it down and those below it up, so the sum of products loses the row's own and the other
/// target's ranks above the row less those below. A sum of squares loses `n² - t²` for a row in a
/// run of `t`.
pub fn jackknife(levels: &[Levels; 2], cover: &Cover, job: &Job) -> Result<Estimate> {
    let ranked = |target: usize| match &levels[target] {
        all if all.rows() == cover.size() => Cow::Borrowed(all),
        all => Cow::Owned(all.among(cover.gather(&all.dense))),
    };
    let (x, y) = job.join(|| ranked(0), || ranked(1));
    let (x, y, rows) = (&*x, &*y, cover.size() as f64);
    job.check()?;
    let (along_x, along_y) = job.join(|| Balances::new(x, y), || Balances::new(y, x));
    let sums = [along_x.products, along_x.squares, along_y.squares].map(|sum| sum as f64);
    let (rho, mut influence) = (ratio(sums[0], sums[1], sums[2]), vec![0.0; cover.size()]);
    let parts = influence.chunks_mut(CHUNK).zip(x.dense.chunks(CHUNK).zip(y.dense.chunks(CHUNK)));
    job.map_parts(parts, |(lost, (xs, ys))| {
        for (lost, (&i, &j)) in lost.iter_mut().zip(xs.iter().zip(ys)) {
            let (u, v) = (x.centred_rank(i), y.centred_rank(j));
            *lost = (u * v) as f64 - along_x.at(u) - along_y.at(v);
        }
        let runs = |target: &Levels, levels: &[u32]| -> Vec<u32> {
            let run =
                |&level: &u32| target.starts[level as usize + 1] - target.starts[level as usize];
            if target.has_ties() { levels.iter().map(run).collect() } else { vec![1; levels.len()] }
        };
        let (x_runs, y_runs) = (runs(x, xs), runs(y, ys));
        simd::dispatch!(|_| for ((lost, &s), &t) in lost.iter_mut().zip(&x_runs).zip(&y_runs) {
            let (s, t) = (f64::from(s), f64::from(t));
            *lost = change(rho, sums, [*lost, (rows - s) * (rows + s), (rows - t) * (rows + t)]);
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
            let balances = Balances::new(&x, &y);
            for &level in &x.dense[..50] {
                let pairs = x.dense.iter().zip(&y.dense);
                let signed = pairs.map(|(i, &j)| level.cmp(i) as i64 * y.centred_rank(j));
                let error = balances.at(x.centred_rank(level)) - signed.sum::<i64>() as f64;
                let allowed = if rows < CELLS { 1e-12 } else { 1e-4 * noise };
                assert!(error.abs() < allowed * (rows * rows) as f64, "{error} in {rows} rows");
            }
        }
    }
}
