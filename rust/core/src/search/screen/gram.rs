//! For each cell of a grid, the Gram matrices of two panels of scores, centred within the cell.

use fearless_simd::{f32x16, prelude::*};

use super::grid::{Grid, Point, RUN};
use crate::simd::is_widest;

/// Columns that lie side by side in memory: two vectors.
pub const PANEL: usize = 32;
pub const LANES: usize = 16;
/// Lines of a product that are summed at once.
const LINES: usize = 4;

/// One number for each column of a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Line(pub [f32; PANEL]);
/// One number for each pair of a left and a right column.
pub type Block = [Line; PANEL];
pub const ZEROS: Line = Line([0.0; PANEL]);

impl Line {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[half * LANES..][..LANES])
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, half: usize, values: f32x16<S>) {
        values.store_slice(&mut self.0[half * LANES..][..LANES]);
    }
}

/// The scores of up to [`PANEL`] columns, row by row, with NaN for a missing one.
pub struct Panel<'a> {
    pub rows: Vec<Line>,
    pub has_gaps: bool,
    /// For each column, the descriptors that are made from it.
    pub barred: &'a [Vec<usize>],
}

/// One run of a panel.
struct Centred {
    values: [Line; RUN],
    squares: [Line; RUN],
    /// 1 for a value and 0 for a gap.
    present: [Line; RUN],
}

impl Centred {
    /// Takes each column's mean and its slopes along the axes out of the `points`, and adds what is
    /// left of its squares to `total`. A column that is 0 in `allowed` counts as missing.
    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        panel: &Panel,
        allowed: &Line,
        points: &[Point],
        total: &mut Line,
    ) {
        let zero = f32x16::splat(simd, 0.0);
        for half in 0..2 {
            let allowed = allowed.get(simd, half);
            let (mut count, mut sum) = (zero, zero);
            let (mut offsets, mut spreads, mut moments) = ([zero; 2], [zero; 2], [zero; 2]);
            for (place, point) in points.iter().enumerate() {
                let value = panel.rows[point.row as usize].get(simd, half);
                let known = value.simd_eq(value);
                let (value, present) = (known.select(value, zero), known.select(allowed, zero));
                self.values[place].set(half, value);
                self.present[place].set(half, present);
                (count, sum) = (count + present, sum + value);
                for axis in 0..2 {
                    let along = point.along[axis];
                    offsets[axis] = present.mul_add(along, offsets[axis]);
                    spreads[axis] = present.mul_add(along * along, spreads[axis]);
                    moments[axis] = value.mul_add(along, moments[axis]);
                }
            }
            // Without gaps the offsets are 0 and the spreads 1, and this is least squares.
            let mean = sum / count.max(1.0);
            let first = (mean * offsets[0] - moments[0]) / spreads[0].max(0.1);
            let second = (mean * offsets[1] - moments[1]) / spreads[1].max(0.1);
            let mut squares = zero;
            for (place, point) in points.iter().enumerate() {
                let value = self.values[place].get(simd, half) - mean;
                let value = second.mul_add(point.along[1], first.mul_add(point.along[0], value));
                let value = value * self.present[place].get(simd, half);
                self.values[place].set(half, value);
                self.squares[place].set(half, value * value);
                squares += value * value;
            }
            total.set(half, total.get(simd, half) + squares);
        }
    }
}

/// Over the rows that have both `x` and `y`: the sums of `x y`, `x² y²`, `x²` and `y²`, and the
/// degrees of freedom.
pub type Sums<S> = [f32x16<S>; 5];

#[derive(Clone)]
struct Cell {
    /// As [`Sums`], with a count of the rows. Without gaps the last three are not used.
    products: [Block; 5],
    squares: [Line; 2],
    rows: f32,
    lost: f32,
}

pub struct Grams<'a> {
    pub panels: [&'a Panel<'a>; 2],
    /// How many of the left panel's columns are wanted.
    pub lines: usize,
    cells: Vec<Cell>,
    runs: Box<[Centred; 2]>,
}

impl<'a> Grams<'a> {
    pub fn new(panels: [&'a Panel; 2], lines: usize) -> Self {
        let empty =
            || Centred { values: [ZEROS; RUN], squares: [ZEROS; RUN], present: [ZEROS; RUN] };
        Self { panels, lines, cells: Vec::new(), runs: Box::new([empty(), empty()]) }
    }

    #[inline(always)]
    fn has_gaps(&self) -> bool {
        self.panels[0].has_gaps || self.panels[1].has_gaps
    }

    #[inline(always)]
    fn is_diagonal(&self) -> bool {
        std::ptr::eq(self.panels[0], self.panels[1])
    }

    /// The halves of the right panel that hold a partner of the left column `line`.
    #[inline(always)]
    pub fn halves(&self, line: usize) -> std::ops::Range<usize> {
        let first = if self.is_diagonal() { line / LANES } else { 0 };
        first..self.panels[1].barred.len().div_ceil(LANES)
    }

    /// Replaces the sums by those of `grid`.
    #[inline(always)]
    pub fn sum<S: Simd>(&mut self, simd: S, grid: &Grid) {
        let (used, diagonal) = (if self.has_gaps() { 5 } else { 2 }, self.is_diagonal());
        let count = grid.shape[0] * grid.shape[1];
        if self.cells.len() < count {
            let empty =
                Cell { products: [[ZEROS; PANEL]; 5], squares: [ZEROS; 2], rows: 0.0, lost: 0.0 };
            self.cells.resize(count, empty);
        }
        for cell in &mut self.cells[..count] {
            cell.products[..used].iter_mut().for_each(|block| block.fill(ZEROS));
            (cell.squares, cell.rows, cell.lost) = ([ZEROS; 2], 0.0, 0.0);
        }
        let allowed = self.panels.map(|panel| {
            let is_free =
                |barred: &Vec<usize>| !barred.iter().any(|d| grid.descriptors.contains(d));
            Line(std::array::from_fn(|i| f32::from(panel.barred.get(i).is_some_and(is_free))))
        });
        let halves: [_; PANEL / LINES] = std::array::from_fn(|tile| self.halves(tile * LINES));
        for run in &grid.runs {
            let (points, cell) = (&grid.points[run.points.clone()], &mut self.cells[run.cell]);
            (cell.rows, cell.lost) = (cell.rows + points.len() as f32, cell.lost + run.lost);
            for (side, allowed) in allowed.iter().enumerate().take(2 - usize::from(diagonal)) {
                self.runs[side].fill(
                    simd,
                    self.panels[side],
                    allowed,
                    points,
                    &mut cell.squares[side],
                );
            }
            let (x, y) = (&self.runs[0], &self.runs[usize::from(!diagonal)]);
            let factors = [
                (&x.values, &y.values),
                (&x.squares, &y.squares),
                (&x.squares, &y.present),
                (&x.present, &y.squares),
                (&x.present, &y.present),
            ];
            for (product, &(a, b)) in factors[..used].iter().enumerate() {
                let (a, b, out) =
                    (&a[..points.len()], &b[..points.len()], &mut cell.products[product]);
                for (tile, halves) in halves[..self.lines.div_ceil(LINES)].iter().enumerate() {
                    // Only AVX-512 has the registers for the sums of both halves.
                    if halves.len() == 2 && is_widest(simd) {
                        multiply::<S, 2>(simd, a, b, tile * LINES, 0, out);
                        continue;
                    }
                    for half in halves.clone() {
                        multiply::<S, 1>(simd, a, b, tile * LINES, half % 2, out);
                    }
                }
            }
        }
    }

    /// The sums of one cell, for the left column `line` and one half of the right panel.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, cell: usize, line: usize, half: usize) -> Sums<S> {
        let Cell { products, squares, rows, lost } = &self.cells[cell];
        let [xy, fourth, xx, yy, count] = products;
        let (xy, fourth) = (xy[line].get(simd, half), fourth[line].get(simd, half));
        if self.has_gaps() {
            let freedom = (count[line].get(simd, half) - *lost).max(0.0);
            return [xy, fourth, xx[line].get(simd, half), yy[line].get(simd, half), freedom];
        }
        let yy = squares[usize::from(!self.is_diagonal())].get(simd, half);
        let freedom = f32x16::splat(simd, (rows - lost).max(0.0));
        [xy, fourth, f32x16::splat(simd, squares[0].0[line]), yy, freedom]
    }
}

/// Adds the products of [`LINES`] columns of `a`, from `first` on, with `HALVES` halves of `b`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "fixed indices keep the sums in registers")]
fn multiply<S: Simd, const HALVES: usize>(
    simd: S,
    a: &[Line],
    b: &[Line],
    first: usize,
    half: usize,
    out: &mut Block,
) {
    let mut sums = [[f32x16::splat(simd, 0.0); HALVES]; LINES];
    for row in 0..a.len() {
        let left = &a[row].0[first..][..LINES];
        for part in 0..HALVES {
            let right = b[row].get(simd, half + part);
            for line in 0..LINES {
                sums[line][part] = right.mul_add(left[line], sums[line][part]);
            }
        }
    }
    for (line, sums) in sums.into_iter().enumerate() {
        for (part, sum) in sums.into_iter().enumerate() {
            let out = &mut out[first + line];
            out.set(half + part, out.get(simd, half + part) + sum);
        }
    }
}
