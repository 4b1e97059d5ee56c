//! The rank measures of targets with few values, as functions of a contingency table.

use super::{Kernel, change, ratio};
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::rank::Levels;
use crate::{Job, Result};

/// Kendall's tau-b, or else Spearman's rho.
pub struct Tabular<const KENDALL: bool> {
    /// The levels of `y`: the length of a line of the table.
    width: usize,
    cell_of: Vec<u32>,
    totals: Vec<u32>,
}

/// Whether a table for each cut is cheaper than the passes over the rows.
pub fn suits([x, y]: &[Levels; 2]) -> bool {
    x.distinct() * y.distinct() <= (x.rows() / 100).min(4096)
}

/// For each place, the sum of the values before it less the sum of those after it.
fn below_less_above(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().scan(-values.iter().sum::<f64>(), |balance, value| {
        *balance += 2.0 * value;
        Some(*balance - value)
    })
}

impl<const KENDALL: bool> Tabular<KENDALL> {
    pub fn new([x, y]: &[Levels; 2]) -> Self {
        let width = y.distinct();
        let cell_of: Vec<u32> =
            x.dense.iter().zip(&y.dense).map(|(x, y)| x * width as u32 + y).collect();
        let mut totals = vec![0; x.distinct() * width];
        cell_of.iter().for_each(|&cell| totals[cell as usize] += 1);
        Self { width, cell_of, totals }
    }

    /// The `[a, b, c]` of `r = a / sqrt(b c)`, and what leaving out a row of each cell takes.
    fn parts(&self, counts: impl Iterator<Item = u32>) -> ([f64; 3], Vec<[f64; 3]>) {
        let counts: Vec<f64> = counts.map(f64::from).collect();
        let lines = || counts.chunks_exact(self.width);
        // Each column's counts, summed with a weight for each line.
        let down = |weights: &[f64]| {
            let mut sums = vec![0.0; self.width];
            for (line, weight) in lines().zip(weights) {
                sums.iter_mut().zip(line).for_each(|(sum, count)| *sum += count * weight);
            }
            sums
        };
        let xs: Vec<f64> = lines().map(|line| line.iter().sum()).collect();
        let ys = down(&vec![1.0; xs.len()]);
        let rows: f64 = xs.iter().sum();
        let v: Vec<f64> = below_less_above(&ys).collect();
        let mut shares = Vec::with_capacity(counts.len());
        if KENDALL {
            // Within each column's balance, the lines before less the lines after.
            let mut balances: Vec<f64> = v.iter().map(|v| -v).collect();
            for (line, x) in lines().zip(&xs) {
                for ((own, balance), y) in below_less_above(line).zip(&mut balances).zip(&ys) {
                    shares.push([*balance + own, rows - x, rows - y]);
                    *balance += 2.0 * own;
                }
            }
        } else {
            let u: Vec<f64> = below_less_above(&xs).collect();
            let across: Vec<f64> =
                lines().map(|line| line.iter().zip(&v).map(|(n, v)| n * v).sum()).collect();
            let y_moves: Vec<f64> = below_less_above(&down(&u)).collect();
            for ((u, x), x_move) in u.iter().zip(&xs).zip(below_less_above(&across)) {
                let share = |((v, y), y_move): ((&f64, &f64), &f64)| {
                    [u * v - x_move - y_move, (rows - x) * (rows + x), (rows - y) * (rows + y)]
                };
                shares.extend(v.iter().zip(&ys).zip(&y_moves).map(share));
            }
        }
        // Kendall's sums are over pairs of rows and Spearman's over triples.
        let members = if KENDALL { 2.0 } else { 3.0 };
        let add = |sums: [f64; 3], (share, count): (&[f64; 3], &f64)| {
            [0, 1, 2].map(|i| sums[i] + share[i] * count)
        };
        (shares.iter().zip(&counts).fold([0.0; 3], add).map(|sum| sum / members), shares)
    }

    fn correlation(&self, counts: impl Iterator<Item = u32>) -> f64 {
        let [a, b, c] = self.parts(counts).0;
        ratio(a, b, c)
    }
}

impl<const KENDALL: bool> Kernel for Tabular<KENDALL> {
    const METHOD: Method = if KENDALL { Method::Kendall } else { Method::Spearman };
    const TRAITS: Traits =
        Traits { nanos_per_candidate: 800.0, nanos_per_table_row: 0.05, ..Traits::ADDITIVE };

    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        let cells: Vec<u32> = parent.rows.iter().map(|&row| self.cell_of[row as usize]).collect();
        let scores = job.map(splits.len(), |index| {
            splits[index].each_tally(&cells, self.totals.len(), job, |cut, counts| {
                let rest = self.totals.iter().zip(counts).map(|(all, own)| all - own);
                score(cut.size, self.correlation(counts.iter().copied()), self.correlation(rest))
            })
        })?;
        Ok(scores.concat())
    }

    fn jackknife(&self, cover: &Cover, _: &Job) -> Result<Estimate> {
        let cells = cover.gather(&self.cell_of);
        let mut counts = vec![0; self.totals.len()];
        cells.iter().for_each(|&cell| counts[cell as usize] += 1);
        let (totals, shares) = self.parts(counts.into_iter());
        let r = ratio(totals[0], totals[1], totals[2]);
        let changes: Vec<f64> = shares.into_iter().map(|share| change(r, totals, share)).collect();
        Ok(Estimate::new(r, cells.iter().map(|&cell| changes[cell as usize]).collect()))
    }
}
