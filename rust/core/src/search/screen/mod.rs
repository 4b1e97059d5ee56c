//! Which pairs of columns are worth a search, from a look at all of them at once.
//!
//! One Gram matrix of the scores in each cell of a descriptor gives every pair's correlation on
//! both sides of every cut. The scores are centred within the cells, so a descriptor that only moves
//! the means shows no difference. The screen only puts pairs in order: no p-value comes from it.

mod gram;
mod grid;
mod tally;
#[cfg(test)]
mod twin;

use fearless_simd::prelude::*;
use gram::{Block, Grams, PANEL, Panel, ZEROS};
use grid::{Axis, Grid};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use tally::Tally;

use crate::data::Table;
use crate::inference::{normal_scores, standard_scores};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Job, Result, simd};

/// Pairs of descriptors are screened on at most as many rows as the search pairs them on, and on
/// fewer if that would take longer than this on one core. Below the least rows it is left out.
const CROSSED_ROWS: std::ops::RangeInclusive<usize> = 2000..=1 << 14;
const CROSSED_NANOS: f64 = 1e10;
/// The rows of all the grids that are held at once.
const BATCH_ROWS: usize = 1 << 21;

/// The pairs `(i, j)` of columns with `i < leading` and `i < j`, in that order.
pub struct Pairs<'a> {
    /// With NaN for a missing value.
    pub columns: &'a [&'a [f64]],
    pub leading: usize,
    /// For each column, the descriptors that are made from it.
    pub barred: &'a [Vec<usize>],
    /// Whether the correlation is of ranks, or else of values.
    pub ranked: bool,
    pub min_size: usize,
    /// Whether a rule may have more than one condition.
    pub compound: bool,
}

/// What the screen saw of one pair.
#[derive(Clone, Copy, Default)]
pub struct Screened {
    /// The z² of its best subgroup, less twice the logarithm of the number of such subgroups.
    pub promise: f32,
    /// The z² of a correlation that has the other sign once a descriptor is held fixed.
    pub reversal: f32,
    /// The z² of the most that its correlation changes once a descriptor is held fixed.
    pub shift: f32,
    /// Whether its correlation may be 1 or -1.
    pub is_tight: bool,
}

impl Pairs<'_> {
    /// The pairs of panels, each with the number of the left one's columns that lead.
    fn blocks(&self) -> Vec<([usize; 2], usize)> {
        let panels = self.columns.len().div_ceil(PANEL);
        let lines = |left: usize| (self.leading - left * PANEL).min(PANEL);
        let band = |left| (left..panels).map(move |right| ([left, right], lines(left)));
        (0..self.leading.div_ceil(PANEL)).flat_map(band).collect()
    }

    /// A rough time for one grid on one core. Testing its boxes takes as long as 2,000 rows.
    fn grid_nanos(&self, rows: usize) -> f64 {
        let per_row: f64 = self.blocks().iter().map(|&(_, lines)| 8.0 + 0.6 * lines as f64).sum();
        (rows + 2000) as f64 * (10.0 + per_row)
    }

    /// The rows on which pairs of descriptors are screened, if they are.
    fn crossed_rows(&self, rows: usize, descriptors: usize) -> Option<usize> {
        let grids = (descriptors as f64).powi(2) / 2.0;
        let most = rows.min(*CROSSED_ROWS.end());
        let least = most.min(*CROSSED_ROWS.start());
        let halved =
            std::iter::successors(Some(most), |&rows| (rows > least).then(|| least.max(rows / 2)));
        halved
            .into_iter()
            .find(|&rows| self.compound && grids * self.grid_nanos(rows) <= CROSSED_NANOS)
    }

    /// A rough time for [`Pairs::screen`] on one core.
    pub fn nanos(&self, rows: usize, descriptors: usize) -> f64 {
        let count = descriptors as f64;
        let crossed = self
            .crossed_rows(rows, descriptors)
            .map_or(0.0, |rows| self.grid_nanos(rows) * count / 2.0);
        count * (self.grid_nanos(rows) + crossed)
    }

    pub fn screen(&self, table: &Table, job: &Job) -> Result<Vec<Screened>> {
        let (rows, count, blocks) = (table.rows, table.columns.len(), self.blocks());
        let per_row = 4 * self.columns.len() + 8 * PANEL + 2 * count + 32 * job.threads();
        reserve((rows * per_row + 3 * blocks.len() * size_of::<Tally>()) as f64)?;
        // In a random order, the first rows are a sample, and so is each run of a cell.
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
        let panels =
            (0..self.columns.len()).step_by(PANEL).map(|first| self.panel(first, &order, job));
        let panels = panels.collect::<Result<Vec<_>>>()?;
        let codes = job.map(count, |d| {
            let codes = &table.columns[d].coded.codes;
            Ok(order.iter().map(|&row| codes[row as usize]).collect::<Vec<_>>())
        })?;
        let grams = |block: usize| Grams::new(blocks[block].0.map(|p| &panels[p]), blocks[block].1);
        let one_cell = Grid::new(&[], rows, 0);
        let whole = job.map(blocks.len(), |block| {
            Ok(correlations(grams(block), &one_cell, 2 * self.min_size))
        })?;

        let crossed = self.crossed_rows(rows, count);
        // About 40 rows a cell at the least, as the centring takes three. An even number of cells
        // has a cut at the median.
        let side = (crossed.unwrap_or(0) / 40).isqrt().clamp(2, 6) & !1;
        let axes = job.map(count, |d| {
            let coded = table.columns[d].coded;
            Ok((Axis::fine(d, coded, self.min_size), Axis::coarse(d, coded, side)))
        })?;
        let mut plans: Vec<_> = (0..count).map(|d| (vec![&axes[d].0], rows)).collect();
        let gapped = (0..count).filter(|&d| table.columns[d].coded.has_nulls());
        let nulls: Vec<Axis> = gapped.map(|d| Axis::nulls(d, table.columns[d].coded)).collect();
        plans.extend(nulls.iter().map(|axis| (vec![axis], rows)));
        let singles = plans.len();
        if let Some(rows) = crossed {
            let axes = &axes;
            plans.extend(
                (0..count).flat_map(|a| (0..a).map(move |b| (vec![&axes[a].1, &axes[b].1], rows))),
            );
        }
        job.plan(plans.iter().map(|plan| (plan.1 * blocks.len()) as u64).sum());
        let mut tallies = vec![Tally::default(); blocks.len()];
        let batch = |rows: usize| (BATCH_ROWS / rows).clamp(job.threads().min(4), 256);
        let batches = plans[..singles]
            .chunks(batch(rows))
            .chain(plans[singles..].chunks(batch(crossed.unwrap_or(1))));
        for plans in batches {
            let grids = job.map(plans.len(), |plan| {
                let (axes, rows) = &plans[plan];
                let axes: Vec<_> =
                    axes.iter().map(|&axis| (axis, &codes[axis.descriptor][..])).collect();
                Ok(Grid::new(&axes, *rows, self.min_size * rows / table.rows))
            })?;
            let parts = (4 * job.threads()).div_ceil(blocks.len()).min(grids.len());
            let more = job.map(blocks.len() * parts, |task| {
                let (mut grams, mut tally) = (grams(task / parts), Tally::default());
                for grid in grids.iter().skip(task % parts).step_by(parts) {
                    job.check()?;
                    simd::dispatch!(|s| grams.sum(s, grid));
                    simd::dispatch!(|s| tally.add(s, &grams, grid, &whole[task / parts]));
                    job.advance(grid.points.len() as u64);
                }
                Ok(tally)
            })?;
            more.iter().enumerate().for_each(|(task, tally)| tallies[task / parts].merge(tally));
        }

        let one = 2.0 * (count.max(1) as f32).ln();
        let two = if self.compound { 2.0 * one - 2.0 * 2f32.ln() } else { f32::INFINITY };
        let mut screened = Vec::new();
        for i in 0..self.leading {
            let diagonal = blocks.partition_point(|block| block.0[0] < i / PANEL);
            screened.extend((i + 1..self.columns.len()).map(|j| {
                let block = diagonal + j / PANEL - i / PANEL;
                let (tally, at) = (&tallies[block], |block: &Block| block[i % PANEL].0[j % PANEL]);
                if at(&whole[block]).is_nan() {
                    return Screened { promise: f32::NEG_INFINITY, ..Screened::default() };
                }
                // Each condition of a box shows by itself too, with about a third of the box's z².
                let compound = (at(&tally.best) + at(&tally.second)).max(at(&tally.crossed));
                Screened {
                    promise: (at(&tally.best) - one).max(compound - two),
                    reversal: at(&tally.reversal),
                    shift: at(&tally.shift),
                    is_tight: at(&whole[block]).abs() >= tally::CLOSEST,
                }
            }));
        }
        Ok(screened)
    }

    /// The scores of the columns from `first` on, with their rows in `order`.
    fn panel(&self, first: usize, order: &[u32], job: &Job) -> Result<Panel<'_>> {
        let barred = &self.barred[first..self.columns.len().min(first + PANEL)];
        let scores = job.map(barred.len(), |lane| {
            let values = self.columns[first + lane];
            let present: Vec<f64> =
                values.iter().copied().filter(|value| !value.is_nan()).collect();
            let scores = match self.ranked {
                true => normal_scores(&Levels::of(&present, &job.task())?),
                false => standard_scores(&present),
            };
            let mut scores = scores.iter().copied();
            let score = |value: &f64| {
                if value.is_nan() { f32::NAN } else { scores.next().unwrap_or(f32::NAN) }
            };
            let scores: Vec<f32> = values.iter().map(score).collect();
            let shuffled: Vec<f32> = order.iter().map(|&row| scores[row as usize]).collect();
            Ok((shuffled, present.len() < values.len()))
        })?;
        let mut rows = vec![ZEROS; order.len()];
        for (row, line) in rows.iter_mut().enumerate() {
            for (lane, own) in scores.iter().enumerate() {
                line.0[lane] = own.0[row];
            }
        }
        let has_gaps = scores.iter().any(|own| own.1);
        Ok(Panel { rows, has_gaps, barred })
    }
}

/// The correlations in a grid of one cell. A pair with fewer than `least` rows has NaN.
fn correlations(mut grams: Grams, grid: &Grid, least: usize) -> Block {
    let least = least as f32 - grid.runs.iter().map(|run| run.lost).sum::<f32>();
    let mut block = [ZEROS; PANEL];
    simd::dispatch!(|s| {
        grams.sum(s, grid);
        for (line, out) in block[..grams.lines].iter_mut().enumerate() {
            for half in grams.halves(line) {
                let sums @ [.., freedom] = grams.get(s, 0, line, half);
                let r = tally::correlation(s, sums).0;
                out.set(half, freedom.simd_ge(least).select(r, r * f32::NAN));
            }
        }
    });
    block
}
