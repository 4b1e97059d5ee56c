//! Exact correlations of a window that gains and loses one row at a time.
//!
//! No window is sorted. A row that enters or leaves is compared with the others, sixteen at once,
//! and that moves each of their ranks by a half or a whole.

use std::ops::Range;

use fearless_simd::{i32x16, prelude::*};

use super::Windows;
use crate::measures::Method;
use crate::rank::Levels;
use crate::{Job, Result, simd};

const LANES: usize = 16;
/// One task moves its window on by this many rows, or by `SPANS` times its size if that is more.
/// Its rows are then ranked within the cache, and filling its first window costs little.
const TASK_ROWS: usize = 1 << 13;
const SPANS: usize = 4;

/// A rough time to move a window of `size` along `rows`.
pub fn nanos(method: Method, rows: usize, size: usize) -> f64 {
    rows as f64 * (30.0 + if method == Method::Pearson { 0.0 } else { 0.5 * size as f64 })
}

/// The correlation of each window. `columns` are in the windows' order.
pub fn correlations(
    method: Method,
    columns: [&[f64]; 2],
    windows: &Windows,
    job: &Job,
) -> Result<Vec<f64>> {
    let mut firsts = windows.spaced(|size| TASK_ROWS.max(SPANS * size));
    firsts.push(windows.count());
    job.plan(windows.count() as u64);
    let parts = job.map(firsts.len() - 1, |task| {
        let own = firsts[task]..firsts[task + 1];
        let rows = windows.span(own.start).start..windows.span(own.end - 1).end;
        let spans = own.map(|window| windows.span(window));
        let spans = spans.map(|span| span.start - rows.start..span.end - rows.start);
        let columns = columns.map(|column| &column[rows.clone()]);
        if method == Method::Pearson {
            return slide(
                &mut Queue { columns, older: Vec::new(), newer: NONE, rows: 0..0 },
                spans,
                job,
            );
        }
        let size = spans.clone().map(|span| span.len()).max().unwrap_or(0);
        let [x, y] = columns.map(|column| Levels::of(column, &job.task()));
        let levels = [x?.dense, y?.dense];
        simd::dispatch!(|s| match method {
            Method::Kendall => slide(&mut Ring::<_, true>::new(s, &levels, size), spans, job),
            _ => slide(&mut Ring::<_, false>::new(s, &levels, size), spans, job),
        })
    })?;
    Ok(parts.concat())
}

/// Rows enter in ascending order, and leave in that order.
trait Window {
    fn enter(&mut self, row: usize);
    fn leave(&mut self, row: usize);
    /// The numerator of the correlation, and the two squares under its root.
    fn sums(&self) -> [f64; 3];
}

#[inline(always)]
fn slide(
    window: &mut impl Window,
    spans: impl Iterator<Item = Range<usize>>,
    job: &Job,
) -> Result<Vec<f64>> {
    let (mut rows, mut values) = (0..0, Vec::with_capacity(spans.size_hint().0));
    for span in spans {
        for row in rows.start..span.start.min(rows.end) {
            job.check()?;
            window.leave(row);
        }
        for row in rows.end.max(span.start)..span.end {
            job.check()?;
            window.enter(row);
        }
        let [product, x, y] = window.sums();
        values.push((product / (x.sqrt() * y.sqrt())).clamp(-1.0, 1.0));
        rows = span;
    }
    job.advance(values.len() as u64);
    Ok(values)
}

/// The count, both means, and the sums of products and of squares about them.
type Moments = (f64, [f64; 2], [f64; 3]);
const NONE: Moments = (0.0, [0.0; 2], [0.0; 3]);

/// Of two sets of rows together (Chan, Golub and LeVeque 1983).
#[inline(always)]
fn merged(a: Moments, b: Moments) -> Moments {
    let rows = a.0 + b.0;
    let (share, [x, y]) = (b.0 / rows.max(1.0), [b.1[0] - a.1[0], b.1[1] - a.1[1]]);
    let (u, v) = (a.0 * share * x, a.0 * share * y);
    let sums = [a.2[0] + b.2[0] + u * y, a.2[1] + b.2[1] + u * x, a.2[2] + b.2[2] + v * y];
    (rows, [a.1[0] + share * x, a.1[1] + share * y], sums)
}

/// Pearson's, from a queue of two stacks. Nothing is subtracted, so a wild value leaves no trace.
struct Queue<'a> {
    columns: [&'a [f64]; 2],
    /// For each of the older rows, the moments of it and of those among them that came later.
    older: Vec<Moments>,
    newer: Moments,
    /// The newer rows.
    rows: Range<usize>,
}

impl Queue<'_> {
    #[inline(always)]
    fn of_row(&self, row: usize) -> Moments {
        (1.0, [self.columns[0][row], self.columns[1][row]], [0.0; 3])
    }
}

impl Window for Queue<'_> {
    #[inline(always)]
    fn enter(&mut self, row: usize) {
        self.rows = if self.rows.is_empty() { row } else { self.rows.start }..row + 1;
        self.newer = merged(self.newer, self.of_row(row));
    }

    #[inline(always)]
    fn leave(&mut self, _: usize) {
        if self.older.is_empty() {
            let mut later = NONE;
            for row in std::mem::take(&mut self.rows).rev() {
                later = merged(later, self.of_row(row));
                self.older.push(later);
            }
            self.newer = NONE;
        }
        self.older.pop();
    }

    #[inline(always)]
    fn sums(&self) -> [f64; 3] {
        merged(self.older.last().copied().unwrap_or(NONE), self.newer).2
    }
}

/// Sixteen places of a ring.
#[derive(Clone, Copy)]
struct Block<S: Simd> {
    levels: [i32x16<S>; 2],
    /// Twice the distance of each midrank from the mean rank; 0 in an empty place.
    ranks: [i32x16<S>; 2],
    /// 1 where there is a row.
    filled: i32x16<S>,
}

/// The rank measures. Each row has the place `row % places`.
struct Ring<'a, S: Simd, const KENDALL: bool> {
    simd: S,
    levels: &'a [Vec<u32>; 2],
    blocks: Vec<Block<S>>,
    /// Kendall's concordant less discordant pairs, and the pairs that each column does not tie.
    pairs: [i64; 3],
}

impl<'a, S: Simd, const KENDALL: bool> Ring<'a, S, KENDALL> {
    #[inline(always)]
    fn new(simd: S, levels: &'a [Vec<u32>; 2], size: usize) -> Self {
        let zero = i32x16::splat(simd, 0);
        let empty = Block { levels: [zero; 2], ranks: [zero; 2], filled: zero };
        Self { simd, levels, blocks: vec![empty; size.div_ceil(LANES).max(1)], pairs: [0; 3] }
    }

    /// Compares `row` with those in the ring, and then gives it its place, or takes that away.
    #[inline(always)]
    fn toggle<const ENTERS: bool>(&mut self, row: usize) {
        let s = self.simd;
        let zero = i32x16::splat(s, 0);
        let x = i32x16::splat(s, self.levels[0][row] as i32);
        let y = i32x16::splat(s, self.levels[1][row] as i32);
        let mut sums = [zero; 3];
        for block in &mut self.blocks {
            let (up, down) = (block.filled, zero - block.filled);
            let a = (block.levels[0] - x).min(up).max(down);
            let b = (block.levels[1] - y).min(up).max(down);
            if KENDALL {
                sums = [sums[0] + a * b, sums[1] + (a & up), sums[2] + (b & up)];
            } else if ENTERS {
                block.ranks = [block.ranks[0] + a, block.ranks[1] + b];
                sums = [zero, sums[1] - a, sums[2] - b];
            } else {
                block.ranks = [block.ranks[0] - a, block.ranks[1] - b];
            }
        }
        let sums = [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum()];
        if KENDALL {
            for (pairs, sum) in self.pairs.iter_mut().zip(sums) {
                *pairs += i64::from(if ENTERS { sum } else { -sum });
            }
        }
        // Whole vectors are written, as one that follows a store to a single lane would wait for it.
        let own = i32x16::from_fn(s, |lane| lane as i32).simd_eq((row % LANES) as i32);
        let place = (row / LANES) as u32 % self.blocks.len() as u32;
        let block = &mut self.blocks[place as usize];
        block.filled = own.select(i32x16::splat(s, ENTERS.into()), block.filled);
        block.levels = [own.select(x, block.levels[0]), own.select(y, block.levels[1])];
        for column in 0..2 {
            let rank = i32x16::splat(s, sums[1 + column]);
            block.ranks[column] = own.select(rank, block.ranks[column]);
        }
    }
}

impl<S: Simd, const KENDALL: bool> Window for Ring<'_, S, KENDALL> {
    #[inline(always)]
    fn enter(&mut self, row: usize) {
        self.toggle::<true>(row);
    }

    #[inline(always)]
    fn leave(&mut self, row: usize) {
        self.toggle::<false>(row);
    }

    #[inline(always)]
    fn sums(&self) -> [f64; 3] {
        if KENDALL {
            return [self.pairs[0] as f64, self.pairs[1] as f64, self.pairs[2] as f64];
        }
        let places = (LANES * self.blocks.len()) as u64;
        // The squares of the ranks sum to under a third of the cube of their number.
        if places.saturating_pow(3) / 3 <= i32::MAX as u64 {
            let mut lanes = [i32x16::splat(self.simd, 0); 3];
            for &Block { ranks: [a, b], .. } in &self.blocks {
                lanes = [lanes[0] + a * b, lanes[1] + a * a, lanes[2] + b * b];
            }
            let [product, x, y] = lanes;
            return [product.reduce_sum().into(), x.reduce_sum().into(), y.reduce_sum().into()];
        }
        let [mut products, mut x, mut y] = [[0.0; LANES]; 3];
        for Block { ranks: [a, b], .. } in &self.blocks {
            for (lane, (&a, &b)) in a.as_slice().iter().zip(b.as_slice()).enumerate() {
                let (a, b) = (f64::from(a), f64::from(b));
                products[lane] += a * b;
                x[lane] += a * a;
                y[lane] += b * b;
            }
        }
        [products, x, y].map(|lanes| lanes.iter().sum())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::measures::correlate;

    #[test]
    fn each_window_has_the_correlation_of_its_rows() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for (rows, size, step, levels) in [
            (9000, 16, 2, 3),
            (400, 37, 60, 1000),
            (9000, 3500, 900, 50),
            (20_000, 200, 90, 1 << 30),
        ] {
            let mut column =
                || Vec::from_iter((0..rows).map(|_| rng.random_range(0..levels).into()));
            let (x, mut y): (Vec<f64>, Vec<f64>) = (column(), column());
            y.iter_mut().zip(&x).for_each(|(y, x)| *y += x);
            y[100] = 1e30;
            let (mut starts, mut stops) = (vec![0], vec![size]);
            while stops[stops.len() - 1] < rows {
                let start = starts[starts.len() - 1] + rng.random_range(0..=step);
                let stop = (start + rng.random_range(size / 2..=size)).max(stops[stops.len() - 1]);
                starts.push(start.min(rows));
                stops.push(stop.min(rows));
            }
            let windows = Windows { order: &[], starts: &starts, stops: &stops, taper: None };
            for method in [Method::Pearson, Method::Spearman, Method::Kendall] {
                let found = Job::run(2, |job| correlations(method, [&x, &y], &windows, job));
                for (window, found) in found.unwrap().into_iter().enumerate() {
                    let span = windows.span(window);
                    let exact = correlate(method, &x[span.clone()], &y[span], &Job::serial());
                    let exact = exact.unwrap_or(f64::NAN);
                    let same = (found - exact).abs() < 1e-10 || found.is_nan() && exact.is_nan();
                    assert!(same, "{method:?}, window {window} of {size}: {found} for {exact}");
                }
            }
        }
    }
}
