//! The test of every box of a grid, and each pair's best results over all grids.

use fearless_simd::{f32x16, prelude::*};

use super::gram::{Block, Grams, Line, PANEL, Sums};
use super::grid::Grid;

/// Single precision cannot tell closer correlations apart.
pub const CLOSEST: f32 = 0.9999;
/// Scores have a variance of about 1. Below this one, a column is constant but for rounding.
const LEAST_VARIANCE: f32 = 1e-4;
/// A correlation with fewer degrees of freedom is not near enough to Fisher's normal limit.
const LEAST_FREEDOM: f32 = 5.0;
/// The sign of the whole table's correlation is clear from this z² on.
const CLEAR: f32 = 9.0;

/// Each figure is a z², for the pairs of two panels. Those of boxes are less twice the logarithm
/// of the number of boxes in their grid, which is about what chance gives the best one.
#[derive(Clone)]
pub struct Tally {
    /// The best box of any one descriptor, and the best of any other.
    pub best: Block,
    pub second: Block,
    /// The best box of two descriptors.
    pub crossed: Block,
    /// With a descriptor held fixed: a correlation of the other sign than the whole table's.
    pub reversal: Block,
    /// With a descriptor held fixed: the change from the whole table's correlation.
    pub shift: Block,
}

impl Default for Tally {
    // Inlined into a loop, these are 1,280 stores, which take the compiler minutes to analyse.
    #[inline(never)]
    fn default() -> Self {
        let none = [Line([f32::NEG_INFINITY; PANEL]); PANEL];
        Self { best: none, second: none, crossed: none, reversal: none, shift: none }
    }
}

impl Tally {
    /// The order of merging makes no difference.
    pub fn merge(&mut self, other: &Self) {
        for i in 0..PANEL {
            for j in 0..PANEL {
                let (own, best) = (self.best[i].0[j], other.best[i].0[j]);
                let second = own.min(best).max(other.second[i].0[j]);
                let raise =
                    |block: &mut Block, value: f32| block[i].0[j] = block[i].0[j].max(value);
                raise(&mut self.best, best);
                raise(&mut self.second, second);
                raise(&mut self.crossed, other.crossed[i].0[j]);
                raise(&mut self.reversal, other.reversal[i].0[j]);
                raise(&mut self.shift, other.shift[i].0[j]);
            }
        }
    }

    /// Tests the boxes of `grid`, whose sums are in `grams`. `whole` has the table's correlations.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, grams: &Grams, grid: &Grid, whole: &Block) {
        let zero = f32x16::splat(simd, 0.0);
        let ([height, width], boxes) = (grid.shape, grid.boxes.len().max(1) as f32);
        let corner = |i: usize, j: usize| i * (width + 1) + j;
        // The sums of all cells above and left of each corner.
        let mut before = vec![[zero; 5]; corner(height, width) + 1];
        for line in 0..grams.lines {
            for half in grams.halves(line) {
                for i in 0..height {
                    let mut across = [zero; 5];
                    for j in 0..width {
                        across = plus(across, grams.get(simd, i * width + j, line, half));
                        before[corner(i + 1, j + 1)] = plus(before[corner(i, j + 1)], across);
                    }
                }
                let all = before[corner(height, width)];
                let (mut best, mut total) = (zero, zero);
                for [down, across] in &grid.boxes {
                    let (top, bottom) = (corner(down.start, 0), corner(down.end, 0));
                    let inside = minus(
                        minus(before[bottom + across.end], before[bottom + across.start]),
                        minus(before[top + across.end], before[top + across.start]),
                    );
                    let (a, b) = (correlation(simd, inside), correlation(simd, minus(all, inside)));
                    let squared = squared_distance(a.0, b.0) / (a.1 + b.1);
                    (best, total) = (best.max(squared), total + squared);
                }
                if grid.has_levels {
                    // Many levels may each differ a little. This is Fisher's z for a χ² variable.
                    let z = ((total * 2.0).sqrt() - (2.0 * boxes - 1.0).sqrt()).max(0.0);
                    best = if boxes > 4.0 { best.max(z * z) } else { best };
                }
                let best = best - 2.0 * boxes.ln();
                if grid.descriptors.len() == 2 {
                    raise(&mut self.crossed[line], half, best);
                    continue;
                }
                raise(&mut self.second[line], half, best.min(self.best[line].get(simd, half)));
                raise(&mut self.best[line], half, best);
                let ((within, variance), whole) =
                    (correlation(simd, all), whole[line].get(simd, half));
                raise(&mut self.shift[line], half, squared_distance(within, whole) / variance);
                let reversed =
                    (within * whole).simd_lt(0.0) & (whole * whole).simd_gt(variance * CLEAR);
                let strength = squared_distance(within, zero) / variance;
                raise(&mut self.reversal[line], half, reversed.select(strength, zero));
            }
        }
    }
}

#[inline(always)]
fn raise<S: Simd>(line: &mut Line, half: usize, values: f32x16<S>) {
    line.set(half, line.get(values.simd, half).max(values));
}

#[inline(always)]
fn plus<S: Simd>(a: Sums<S>, b: Sums<S>) -> Sums<S> {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]]
}

#[inline(always)]
fn minus<S: Simd>(a: Sums<S>, b: Sums<S>) -> Sums<S> {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4]]
}

/// The correlation and the variance of its Fisher's z; 0 and infinity where it is undefined.
///
/// For normal columns `Σ x² y²` is `(Σ x² Σ y² + 2 (Σ x y)²) / n`. Where it is more, a few rows
/// carry the correlation, and the variance grows in proportion.
#[inline(always)]
pub fn correlation<S: Simd>(
    simd: S,
    [xy, fourth, xx, yy, freedom]: Sums<S>,
) -> (f32x16<S>, f32x16<S>) {
    let defined = xx.min(yy).simd_gt(freedom * LEAST_VARIANCE) & freedom.simd_ge(LEAST_FREEDOM);
    let (one, squares) = (f32x16::splat(simd, 1.0), xx * yy);
    let r = (xy / squares.sqrt()).max(-CLOSEST).min(CLOSEST);
    let variance = (fourth / (xy * xy).mul_add(2.0, squares)).max(one / (freedom - 1.0));
    (defined.select(r, one * 0.0), defined.select(variance, one * f32::INFINITY))
}

/// About `(atanh a - atanh b)²`, from the tanh of that difference by a Padé approximant. It is
/// within 6% up to a difference of 1, and never more than 3.
#[inline(always)]
fn squared_distance<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    let (gap, scale) = (a - b, (a * b).mul_add(-1.0, 1.0));
    gap * gap / (gap * gap).mul_add(-2.0 / 3.0, scale * scale)
}
