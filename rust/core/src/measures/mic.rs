//! The maximal information coefficient: the approximation of Reshef et al. (2011), or MICe (2016).
//!
//! For each number of rows, one axis is cut into rows of equal mass and the other into the columns
//! that give the most mutual information. Information is a sum over columns, so dynamic programming
//! finds the best cuts among the candidates.

use fearless_simd::{f64x8, prelude::*};

use super::{Measure, joint};
use crate::rank::Levels;
use crate::{Error, Job, Result, simd};

/// Settings may ask for about four times the work that the defaults take at the limit on rows.
const MOST_STEPS: f64 = 4e11;

pub fn mic(x: &Levels, y: &Levels, settings: &Measure, job: &Job) -> Result<f64> {
    let n = x.rows();
    if n < 4 {
        return Ok(f64::NAN);
    }
    let cells = (n as f64).powf(settings.alpha).max(4.0);
    let cuts = (settings.c * cells / 2.0).min(x.distinct().max(y.distinct()) as f64);
    if cuts * cuts * cells + 10.0 * cells * n as f64 > MOST_STEPS {
        let Measure { alpha, c, .. } = settings;
        return Err(Error::Limit(format!(
            "mic with alpha={alpha} and c={c} is past the limit on work for {n} rows. Lower one."
        )));
    }
    let entropy: Vec<f64> =
        (0..=n).map(|count| count as f64 * (count.max(1) as f64).ln()).collect();
    let turns = [(joint::cells(x, y, job)?, y), (joint::cells(y, x, job)?, x)];
    let tasks = 2 * ((cells / 2.0) as usize - 1);
    job.plan(tasks as u64);
    let scores = job.map(tasks, |task| {
        let (rows, turn) = (task / 2 + 2, task % 2);
        let columns = (cells / rows as f64) as usize;
        let (points, fixed) = &turns[turn];
        let grid = Grid::of(points, fixed, rows, ((settings.c * columns as f64) as usize).max(1));
        // MICe cuts the finer axis evenly. As in minepy, that is x when the grid is square.
        let columns = if settings.mic_e { columns.min(rows - 1 + turn) } else { columns };
        let score = grid.best_score(columns, &entropy, job);
        job.advance(1);
        score
    })?;
    Ok(scores.into_iter().fold(0.0, f64::max).min(1.0))
}

/// For each run of points, its part among at most `parts` of about equal mass.
fn equipartition(sizes: impl Iterator<Item = u32>, total: u32, parts: usize) -> Vec<u32> {
    let (mut part, mut held, mut left) = (0, 0.0, f64::from(total));
    let mut target = left / parts as f64;
    let assign = |size: u32| {
        let size = f64::from(size);
        if held > 0.0 && (held + size - target).abs() >= (held - target).abs() {
            (part, held) = (part + 1, 0.0);
            target = left / (parts - part) as f64;
        }
        (held, left) = (held + size, left - size);
        part as u32
    };
    sizes.map(assign).collect()
}

/// Fixed rows and candidate cuts between columns.
struct Grid {
    /// For each row, its points left of each cut.
    rows: Vec<Vec<u32>>,
    /// All points left of each cut. The first cut has none and the last has all.
    totals: Vec<u32>,
}

impl Grid {
    fn of(points: &[joint::Cell], fixed: &Levels, rows: usize, most_clumps: usize) -> Self {
        let n = fixed.rows() as u32;
        let row_of = equipartition(fixed.counts(), n, rows);
        // A clump is a run of points in one row, which no best cut divides, or a tie across rows.
        let mut clumps: Vec<u32> = Vec::new();
        let mut open_row = None;
        for tie in points.chunk_by(|a, b| a.x == b.x) {
            let row = row_of[tie[0].y as usize];
            let row = (row == row_of[tie[tie.len() - 1].y as usize]).then_some(row);
            let size: u32 = tie.iter().map(|cell| cell.weight).sum();
            match clumps.last_mut() {
                Some(last) if row.is_some() && row == open_row => *last += size,
                _ => clumps.push(size),
            }
            open_row = row;
        }
        let merged = match clumps.len() > most_clumps {
            true => equipartition(clumps.iter().copied(), n, most_clumps),
            false => (0..clumps.len() as u32).collect(),
        };
        let mut totals = vec![0; merged[merged.len() - 1] as usize + 2];
        merged.iter().zip(clumps).for_each(|(&part, size)| totals[part as usize + 1] += size);
        let accumulate =
            |counts: &mut Vec<u32>| (1..counts.len()).for_each(|i| counts[i] += counts[i - 1]);
        accumulate(&mut totals);

        let mut rows = vec![vec![0; totals.len()]; row_of[row_of.len() - 1] as usize + 1];
        let (mut cut, mut passed) = (0, 0);
        for cell in points {
            cut += usize::from(passed == totals[cut]);
            rows[row_of[cell.y as usize] as usize][cut] += cell.weight;
            passed += cell.weight;
        }
        rows.iter_mut().for_each(accumulate);
        Self { rows, totals }
    }

    /// The highest normalised information with up to `columns` columns. `entropy[c]` is `c ln c`.
    fn best_score(&self, columns: usize, entropy: &[f64], job: &Job) -> Result<f64> {
        let last = self.totals.len() - 1;
        let columns = columns.min(last);
        if columns < 2 || self.rows.len() < 2 {
            return Ok(0.0);
        }
        // best[l][t]: minus the entropy of the rows given l + 1 columns up to cut t, times its points.
        let stride = (last + 1).next_multiple_of(8);
        let mut best = vec![0.0; columns * stride];
        let mut gain = vec![f64::NEG_INFINITY; stride];
        for t in 1..=last {
            job.check()?;
            for (gain, &before) in gain.iter_mut().zip(&self.totals[..t]) {
                *gain = -entropy[(self.totals[t] - before) as usize];
            }
            for row in &self.rows {
                for (gain, &before) in gain.iter_mut().zip(&row[..t]) {
                    *gain += entropy[(row[t] - before) as usize];
                }
            }
            best[t] = gain[0];
            let gain = &gain[..t.next_multiple_of(8)];
            simd::dispatch!(|s| {
                for l in 1..columns {
                    best[l * stride + t] = largest_sum(s, &best[(l - 1) * stride..], gain);
                }
            });
        }
        let n = f64::from(self.totals[last]);
        let score = |l: usize| {
            (best[l * stride + last] - best[last]) / n / ((l + 1).min(self.rows.len()) as f64).ln()
        };
        Ok((1..columns).map(score).fold(0.0, f64::max))
    }
}

#[inline(always)]
fn largest_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut largest = [f64x8::splat(simd, f64::NEG_INFINITY); 2];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        // Taking turns between two maxima halves the chain of dependent instructions.
        let sum = f64x8::from_slice(simd, a) + f64x8::from_slice(simd, b);
        largest = [largest[1], largest[0].max(sum)];
    }
    largest[0].max(largest[1]).reduce_max()
}
