//! Pearson's r for all pairs of many short columns, where the matrix is larger than the table.
//!
//! Each column is scaled once, so that a product is a correlation, and each tile of products goes
//! straight to both of its places.

use fearless_simd::prelude::*;

use super::pearson::Spread;
use crate::runtime::reserve;
use crate::{Job, Result, simd};

/// Columns that lie side by side in memory.
const STRIP: usize = 16;
/// Columns on each side of one task's block of the matrix.
const PANEL: usize = 16 * STRIP;
/// Lines of the matrix that are summed at once, two vectors of each.
const LINES: usize = 4;

/// One row of a strip.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([f64; STRIP]);

/// A block of the matrix, line by line.
type Block<'a> = Vec<&'a mut [f64]>;

/// Whether a table is wide enough to gain, and short enough for two strips to stay in the cache.
pub fn suits(width: usize, rows: usize) -> bool {
    width > PANEL && rows <= 2048
}

/// As [`super::gram::correlations`], but it writes both triangles. Returns whether any is NaN.
pub fn correlations(
    width: usize,
    rows: usize,
    fill: impl Fn(usize, usize, &mut [f64]) + Sync,
    out: &mut [f64],
    job: &Job,
) -> Result<bool> {
    reserve(8.0 * (width * rows) as f64)?;
    let strips = job.map(width.div_ceil(STRIP), |strip| {
        let (mut packed, mut values) = (vec![Row([0.0; STRIP]); rows], vec![0.0; rows]);
        for (lane, column) in (strip * STRIP..width).take(STRIP).enumerate() {
            fill(column, 0, &mut values);
            let (n, sum) = (rows as f64, simd::sum(&values, |value| value));
            let spread = Spread { n, sum, squares: simd::sum(&values, |value| value * value) };
            let scale = if spread.is_sound() { spread.centred().sqrt().recip() } else { f64::NAN };
            let mean = sum / n;
            packed
                .iter_mut()
                .zip(&values)
                .for_each(|(row, value)| row.0[lane] = (value - mean) * scale);
        }
        Ok(packed)
    })?;

    let panels = width.div_ceil(PANEL);
    let mut blocks: Vec<Block> = (0..panels * panels).map(|_| Vec::new()).collect();
    for (i, line) in out.chunks_exact_mut(width).enumerate() {
        let band = &mut blocks[i / PANEL * panels..];
        band.iter_mut().zip(line.chunks_mut(PANEL)).for_each(|(block, part)| block.push(part));
    }
    let mut take = |i: usize, j: usize| std::mem::take(&mut blocks[i * panels + j]);
    let pairs = (0..panels).flat_map(|i| (i..panels).map(move |j| (i, j)));
    let tasks: Vec<_> = pairs.map(|(i, j)| ([i, j], take(i, j), take(j, i))).collect();
    job.plan(tasks.len() as u64);
    job.map_parts(tasks.into_iter(), |(panels, mut upper, mut lower)| {
        let [left, right] =
            panels.map(|panel| strips.chunks(PANEL / STRIP).nth(panel).unwrap_or_default());
        let diagonal = lower.is_empty();
        for (i, a) in left.iter().enumerate() {
            for (j, b) in right.iter().enumerate().skip(if diagonal { i } else { 0 }) {
                simd::dispatch!(|s| {
                    let tile = multiply(s, a, b);
                    write(&mut upper, [i, j], |u, v| tile[u].0[v]);
                    write(if diagonal { &mut upper } else { &mut lower }, [j, i], |u, v| {
                        tile[v].0[u]
                    });
                });
            }
        }
        job.advance(1);
        Ok(())
    })?;
    let mut any_nan = false;
    for own in out.iter_mut().step_by(width + 1) {
        any_nan |= own.is_nan();
        *own = if own.is_nan() { *own } else { 1.0 };
    }
    Ok(any_nan)
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, a: &[Row], b: &[Row]) -> [Row; STRIP] {
    let lanes = S::f64s::LEN;
    let mut tile = [Row([0.0; STRIP]); STRIP];
    for first in (0..STRIP).step_by(LINES) {
        for start in (0..STRIP).step_by(2 * lanes) {
            let halves = [start..start + lanes, start + lanes..start + 2 * lanes];
            let mut sums = [[S::f64s::splat(simd, 0.0); 2]; LINES];
            for row in 0..a.len() {
                let (a, b) = (&a[row], &b[row]);
                let low = S::f64s::from_slice(simd, &b.0[halves[0].clone()]);
                let high = S::f64s::from_slice(simd, &b.0[halves[1].clone()]);
                for (line, sum) in sums.iter_mut().enumerate() {
                    let x = a.0[first + line];
                    *sum = [low.mul_add(x, sum[0]), high.mul_add(x, sum[1])];
                }
            }
            for (line, sum) in tile[first..].iter_mut().zip(sums) {
                sum[0].store_slice(&mut line.0[halves[0].clone()]);
                sum[1].store_slice(&mut line.0[halves[1].clone()]);
            }
        }
    }
    tile
}

/// Writes the tile of strips `i` and `j`, as far as the block reaches.
#[inline(always)]
fn write(block: &mut Block, [i, j]: [usize; 2], value: impl Fn(usize, usize) -> f64) {
    for (u, line) in block[i * STRIP..].iter_mut().take(STRIP).enumerate() {
        let values: [f64; STRIP] = std::array::from_fn(|v| value(u, v).clamp(-1.0, 1.0));
        let line = &mut line[j * STRIP..];
        match line.first_chunk_mut() {
            Some(whole) => *whole = values,
            None => line.copy_from_slice(&values[..line.len()]),
        }
    }
}
