//! The products of all pairs of columns, in blocks that stay in the cache.

use fearless_simd::prelude::*;

use super::pearson::{Spread, from_sums};
use crate::{Job, Result, simd};

/// Rows in a block.
const DEPTH: usize = 256;
/// Columns in a panel; one task multiplies two panels.
const PANEL: usize = 128;
/// Columns on each side of the products that are held in registers.
const TILE: usize = 4;

/// A block of one column, aligned for whole cache lines. The padding keeps the columns of a tile
/// from competing for one set of the cache.
#[derive(Clone)]
#[repr(align(64))]
struct Block([f64; DEPTH + 8]);

/// Writes Pearson's r for each pair of `width` columns to the upper triangle of `out`, which
/// holds zeros. It is NaN where a column has NaN or needs a more careful sum.
///
/// `fill(column, first_row, block)` supplies values, which should be roughly centred.
pub fn correlations(
    width: usize,
    rows: usize,
    fill: impl Fn(usize, usize, &mut [f64]) + Sync,
    out: &mut [f64],
    job: &Job,
) -> Result<()> {
    let panels = width.div_ceil(PANEL);
    let panel = |index: usize| index * PANEL..width.min((index + 1) * PANEL);
    // The division of the rows depends on the shape alone, so that threads change no sum.
    let segment = rows.div_ceil((32 / panels).max(1)).next_multiple_of(DEPTH).max(4 * DEPTH);
    let segments = rows.div_ceil(segment);
    let mut sums = vec![0.0; width];
    job.plan((panels * (panels + 1) / 2 * segments) as u64);
    for first in 0..panels {
        let parts = job.map((panels - first) * segments, |task| {
            let (left, right) = (panel(first), panel(first + task / segments));
            let blocks = |count: usize| vec![Block([0.0; _]); count.next_multiple_of(TILE)];
            let (mut a, mut b) =
                (blocks(left.len()), blocks(if left == right { 0 } else { right.len() }));
            let mut products = vec![0.0; a.len() * right.len().next_multiple_of(TILE)];
            let mut sums = vec![0.0; b.is_empty() as usize * left.len()];
            let start = task % segments * segment;
            for row in (start..rows.min(start + segment)).step_by(DEPTH) {
                job.check()?;
                let depth = DEPTH.min(rows - row);
                for (block, column) in
                    a.iter_mut().zip(left.clone()).chain(b.iter_mut().zip(right.clone()))
                {
                    fill(column, row, &mut block.0[..depth]);
                    block.0[depth..depth.next_multiple_of(8)].fill(0.0);
                }
                let depth = depth.next_multiple_of(8);
                simd::dispatch!(|s| multiply(s, &a, &b, depth, &mut products, &mut sums));
            }
            job.advance(1);
            Ok((right, products, sums))
        })?;
        for (right, products, part_sums) in parts {
            let lines = products.chunks_exact(right.len().next_multiple_of(TILE));
            for (i, line) in panel(first).zip(lines) {
                out[i * width..][right.clone()].iter_mut().zip(line).for_each(|(a, b)| *a += b);
            }
            sums[panel(first)].iter_mut().zip(part_sums).for_each(|(a, b)| *a += b);
        }
    }

    let n = rows as f64;
    let spreads = (0..width).map(|i| Spread { n, sum: sums[i], squares: out[i * width + i] });
    let centred: Vec<_> =
        spreads.map(|s| if s.is_sound() { s.centred() } else { f64::NAN }).collect();
    job.map_parts(out.chunks_exact_mut(width).enumerate(), |(i, line)| {
        let own = (sums[i], centred[i]);
        simd::dispatch!(|_| {
            for ((value, &sum), &centred) in line[i..].iter_mut().zip(&sums[i..]).zip(&centred[i..])
            {
                *value = from_sums(n, *value, [own.0, sum], [own.1, centred]);
            }
        });
        Ok(())
    })?;
    Ok(())
}

/// Adds the products of the columns of `a` and `b`. With `b` empty, it adds those of `a` with
/// itself, on and above the diagonal, and the sums of its columns.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    a: &[Block],
    b: &[Block],
    depth: usize,
    products: &mut [f64],
    sums: &mut [f64],
) {
    let lanes = S::f64s::LEN;
    let zero = S::f64s::splat(simd, 0.0);
    let depth = depth.min(DEPTH);
    for (sum, block) in sums.iter_mut().zip(a) {
        let mut total = zero;
        for part in block.0[..depth].chunks_exact(lanes) {
            total += S::f64s::from_slice(simd, part);
        }
        *sum += total.reduce_sum();
    }
    let (b, diagonal) = if b.is_empty() { (a, true) } else { (b, false) };
    for (i, left) in a.as_chunks::<TILE>().0.iter().enumerate() {
        for (j, right) in b.as_chunks::<TILE>().0.iter().enumerate().skip(i * usize::from(diagonal))
        {
            let mut tile = [[zero; TILE]; TILE];
            for step in 0..depth / lanes {
                let rows = step * lanes..(step + 1) * lanes;
                for (line, left) in tile.iter_mut().zip(left) {
                    let x = S::f64s::from_slice(simd, &left.0[rows.clone()]);
                    for (total, right) in line.iter_mut().zip(right) {
                        *total =
                            x.mul_add(S::f64s::from_slice(simd, &right.0[rows.clone()]), *total);
                    }
                }
            }
            for (u, line) in tile.iter().enumerate() {
                let out = &mut products[(i * TILE + u) * b.len() + j * TILE..][..TILE];
                for (product, total) in out.iter_mut().zip(line) {
                    *product += total.reduce_sum();
                }
            }
        }
    }
}
