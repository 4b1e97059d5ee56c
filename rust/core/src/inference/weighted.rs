//! A statistic of weighted scores on any set of rows.
//!
//! The search does this hundreds of times. So no rows are copied: those outside the set are masked.

use fearless_simd::prelude::*;

use super::estimand::Linearised;
use super::{Estimated, Powers, Scores, Statistic, Variance};
use crate::data::{Blocks, Cover};
use crate::{Job, simd};

/// The features of a statistic, and each row's weight, for all rows of a table.
#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    features: [&'a [f32]; 2],
    weights: Option<&'a [f32]>,
}

/// The statistic of one set of rows. It works out a row's influence when asked, and stores none.
pub struct Side<'a> {
    weighted: Weighted<'a>,
    form: Linearised,
    /// What turns the weighted product of the form's factors into an influence.
    unit: f64,
    squares: f64,
    variance: Variance,
}

/// One vector of a block of rows.
#[inline(always)]
fn vector<S: Simd>(s: S, block: &[f32; 64], part: usize) -> S::f32s {
    S::f32s::from_slice(s, &block[part * S::f32s::LEN..][..S::f32s::LEN])
}

/// The same of `values`, with zeros in the rows that `word` lacks.
#[inline(always)]
fn masked<S: Simd>(s: S, values: S::f32s, word: u64, part: usize) -> S::f32s {
    let mask = S::mask32s::from_bitmask(s, word >> (part * S::f32s::LEN));
    mask.select(values, S::f32s::splat(s, 0.0))
}

/// The sum of `values` over `rows`, and that of their squares.
pub fn sum_and_squares(values: &[f32], rows: &Cover) -> [f64; 2] {
    #[inline(always)]
    fn kernel<S: Simd>(s: S, values: Blocks<f32>, rows: &Cover) -> [f64; 2] {
        let [mut a, mut b, mut aa, mut bb] = [S::f64s::splat(s, 0.0); 4];
        for (index, word) in rows.filled_words() {
            for part in 0..64 / S::f32s::LEN {
                let (low, high) = masked(s, vector(s, values.at(index), part), word, part).widen();
                (a, b, aa, bb) = (a + low, b + high, low.mul_add(low, aa), high.mul_add(high, bb));
            }
        }
        [(a + b).reduce_sum(), (aa + bb).reduce_sum()]
    }
    simd::dispatch!(|s| kernel(s, Blocks::new(values), rows))
}

impl<'a> Weighted<'a> {
    pub fn new([u, v]: &'a [Scores; 2], weights: Option<&'a Scores>) -> Self {
        Self { features: [u, v], weights: weights.map(|weights| &weights[..]) }
    }

    #[inline(always)]
    fn blocks(&self) -> [Blocks<'a, f32>; 3] {
        let [u, v] = self.features;
        [Blocks::new(u), Blocks::new(v), Blocks::new(self.weights.unwrap_or_default())]
    }

    /// The weighted sums over `rows` up to the second powers, and the sum of the squared weights.
    pub fn sums(&self, rows: &Cover) -> (Powers, f64) {
        let mut sums = match self.weights {
            Some(_) => simd::dispatch!(|s| self.moments::<_, true>(s, rows)),
            None => simd::dispatch!(|s| self.moments::<_, false>(s, rows)),
        };
        let squared_weights = std::mem::take(&mut sums[6]);
        (sums, squared_weights)
    }

    #[inline(always)]
    fn moments<S: Simd, const WEIGHTED: bool>(&self, s: S, rows: &Cover) -> Powers {
        let [us, vs, weights] = self.blocks();
        let [mut w, mut u, mut v, mut uu, mut vv, mut uv, mut ww] = [S::f64s::splat(s, 0.0); 7];
        for (index, word) in rows.filled_words() {
            for part in 0..64 / S::f32s::LEN {
                let (x, y) = (vector(s, us.at(index), part), vector(s, vs.at(index), part));
                if WEIGHTED {
                    let weight = masked(s, vector(s, weights.at(index), part), word, part).widen();
                    let (x, y) = (x.widen(), y.widen());
                    for (weight, x, y) in [(weight.0, x.0, y.0), (weight.1, x.1, y.1)] {
                        let (a, b) = (weight * x, weight * y);
                        (w, u, v, ww) = (w + weight, u + a, v + b, weight.mul_add(weight, ww));
                        (uu, vv, uv) = (a.mul_add(x, uu), b.mul_add(y, vv), a.mul_add(y, uv));
                    }
                } else {
                    let (x, y) =
                        (masked(s, x, word, part).widen(), masked(s, y, word, part).widen());
                    for (x, y) in [(x.0, y.0), (x.1, y.1)] {
                        (u, v) = (u + x, v + y);
                        (uu, vv, uv) = (x.mul_add(x, uu), y.mul_add(y, vv), x.mul_add(y, uv));
                    }
                }
            }
        }
        let size = rows.size() as f64;
        let (w, ww) = if WEIGHTED { (w.reduce_sum(), ww.reduce_sum()) } else { (size, size) };
        let (uu, vv, uv) = (uu.reduce_sum(), vv.reduce_sum(), uv.reduce_sum());
        [w, u.reduce_sum(), v.reduce_sum(), uu, vv, uv, ww, 0.0]
    }

    /// The weighted product of the `factors` in one vector of rows.
    #[inline(always)]
    fn products<S: Simd>(
        &self,
        s: S,
        [[a, b, c], [d, e, f]]: [[f32; 3]; 2],
        [us, vs, weights]: [&[f32; 64]; 3],
        part: usize,
    ) -> S::f32s {
        let (u, v) = (vector(s, us, part), vector(s, vs, part));
        let product = u.mul_add(b, v.mul_add(c, a)) * u.mul_add(e, v.mul_add(f, d));
        if self.weights.is_some() { product * vector(s, weights, part) } else { product }
    }

    /// The sums over `rows` of those products, their squares and their fourth powers.
    fn powers(&self, form: &Linearised, rows: &Cover) -> [f64; 3] {
        #[inline(always)]
        fn kernel<S: Simd>(s: S, own: &Weighted, factors: [[f32; 3]; 2], rows: &Cover) -> [f64; 3] {
            let ([us, vs, weights], mut totals) = (own.blocks(), [S::f64s::splat(s, 0.0); 3]);
            for (index, word) in rows.filled_words() {
                let blocks = [us.at(index), vs.at(index), weights.at(index)];
                let mut sums = [S::f32s::splat(s, 0.0); 3];
                for part in 0..64 / S::f32s::LEN {
                    let product = masked(s, own.products(s, factors, blocks, part), word, part);
                    let square = product * product;
                    sums = [sums[0] + product, sums[1] + square, square.mul_add(square, sums[2])];
                }
                for power in 0..3 {
                    let (low, high) = sums[power].widen();
                    totals[power] += low + high;
                }
            }
            [totals[0].reduce_sum(), totals[1].reduce_sum(), totals[2].reduce_sum()]
        }
        simd::dispatch!(|s| kernel(s, self, form.narrow_factors(), rows))
    }

    /// The weighted influence of every row of the table on the statistic of `rows`, with a mean of 0
    /// and a variance of 1 in those. `None` where it is undefined, or no row moves it.
    pub fn standard_influences(&self, statistic: Statistic, rows: &Cover) -> Option<Vec<f32>> {
        #[inline(always)]
        fn fill<S: Simd>(
            s: S,
            own: &Weighted,
            factors: [[f32; 3]; 2],
            line: [f32; 2],
            all: &mut [f32],
        ) {
            let [us, vs, weights] = own.blocks();
            for (index, block) in all.as_chunks_mut::<64>().0.iter_mut().enumerate() {
                let blocks = [us.at(index), vs.at(index), weights.at(index)];
                for part in 0..64 / S::f32s::LEN {
                    ((own.products(s, factors, blocks, part) - line[0]) * line[1])
                        .store_slice(&mut block[part * S::f32s::LEN..][..S::f32s::LEN]);
                }
            }
        }
        let form = statistic.linearise(&self.sums(rows).0)?;
        let [mean, squares, _] = self.powers(&form, rows).map(|sum| sum / rows.size() as f64);
        // Less spread than this is the rounding of single precision.
        let variance = Some(squares - mean * mean).filter(|&variance| variance > 1e-6 * squares)?;
        let (factors, line) =
            (form.narrow_factors(), [mean as f32, variance.sqrt().recip() as f32]);
        let mut values = vec![0.0; 64 * rows.words().len()];
        simd::dispatch!(|s| fill(s, self, factors, line, &mut values));
        values.truncate(rows.table_rows());
        Some(values)
    }

    /// The estimate on each of two sides, if both are defined.
    pub fn both(
        &self,
        statistic: Statistic,
        [a, b]: [&Cover; 2],
        job: &Job,
    ) -> Option<[Side<'a>; 2]> {
        let (a, b) = job.join(|| self.estimate(statistic, a), || self.estimate(statistic, b));
        Some([a?, b?])
    }

    /// `None` where the statistic of `rows` is undefined.
    pub fn estimate(&self, statistic: Statistic, rows: &Cover) -> Option<Side<'a>> {
        let (sums, squared_weights) = self.sums(rows);
        // Kish's effective size. Fisher's variance loses three rows of it.
        let size = sums[0] * sums[0] / squared_weights;
        let form = statistic.linearise(&sums).filter(|_| size > 3.0)?;
        let (unit, count) = (form.scale * size / (size - 1.0) / sums[0], rows.size() as f64);
        let [sum, squares, fourth] = self.powers(&form, rows);
        let second = (squares - sum * sum / count).max(0.0);
        let own = Variance::of_powers(count, second, fourth);
        let value = (own.value * unit * unit).max(form.normal_variance / (size - 3.0));
        let (squares, variance) = (squares * unit * unit, Variance { value, ..own });
        Some(Side { weighted: *self, form, unit, squares, variance })
    }
}

impl Estimated for Side<'_> {
    fn values(&self) -> [f64; 2] {
        [self.form.value, self.form.tested]
    }

    fn variance(&self) -> Variance {
        self.variance
    }

    fn squares(&self) -> f64 {
        self.squares
    }

    fn influences(&self, index: usize, _word: u64, _place: usize, block: &mut [f64; 64]) {
        let (Weighted { features: [us, vs], weights }, first) = (self.weighted, 64 * index);
        simd::dispatch!(|_| {
            let ([[a, b, c], [d, e, f]], unit) = (self.form.factors, self.unit);
            for ((own, &u), &v) in block.iter_mut().zip(&us[first..]).zip(&vs[first..]) {
                let (u, v) = (f64::from(u), f64::from(v));
                *own = unit * (a + b * u + c * v) * (d + e * u + f * v);
            }
            for (own, &weight) in block.iter_mut().zip(weights.map_or(&[][..], |all| &all[first..]))
            {
                *own *= f64::from(weight);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn influence(side: &Side, row: usize) -> f64 {
        let mut block = [0.0; 64];
        side.influences(row / 64, !0, 0, &mut block);
        block[row % 64]
    }

    /// Fisher's z of weighted points, by the textbook's two passes.
    fn fisher_z(points: &[[f64; 3]]) -> f64 {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            points.iter().map(|&[u, v, weight]| weight * term(u, v)).sum()
        };
        let (m, n) = (sum(&|u, _| u) / sum(&|_, _| 1.0), sum(&|_, v| v) / sum(&|_, _| 1.0));
        let spreads = sum(&|u, _| (u - m).powi(2)) * sum(&|_, v| (v - n).powi(2));
        (sum(&|u, v| (u - m) * (v - n)) / spreads.sqrt()).atanh()
    }

    #[test]
    fn influence_is_the_derivative_by_a_row_s_weight() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for (rows, has_weights) in [(29, true), (64, false), (333, true), (333, false)] {
            let [u, v, w]: [Scores; 3] =
                [(); 3].map(|()| Vec::from_iter((0..rows).map(|_| rng.random::<f32>())).into());
            let chosen = (0..rows).filter(|row| !(64..192).contains(row) && rng.random_bool(0.6));
            let cover = Cover::from_rows(&chosen.collect::<Vec<_>>(), rows as usize);
            let point = |row: usize| [u[row], v[row], if has_weights { w[row] } else { 1.0 }];
            let points: Vec<[f64; 3]> = cover.iter().map(|row| point(row).map(f64::from)).collect();
            let features = [u.clone(), v.clone()];
            let weighted = Weighted::new(&features, has_weights.then_some(&w));
            let estimate = weighted.estimate(Statistic::Correlation, &cover).unwrap();
            let everywhere = weighted.standard_influences(Statistic::Correlation, &cover).unwrap();
            assert!((estimate.values()[1] - fisher_z(&points)).abs() < 1e-12);
            let size = crate::data::effective_size(points.iter().map(|point| point[2]));
            let slope = |place: usize| {
                let mut moved = points.clone();
                moved[place][2] *= 1.0 + 1e-6;
                (fisher_z(&moved) - fisher_z(&points)) / 1e-6 * size / (size - 1.0)
            };
            let slopes: Vec<f64> = (0..points.len()).map(slope).collect();
            let spread = (simd::sum(&slopes, |slope| slope * slope) / slopes.len() as f64).sqrt();
            for (row, slope) in cover.iter().zip(&slopes) {
                assert!((influence(&estimate, row) - slope).abs() < 1e-6);
                assert!((f64::from(everywhere[row]) - slope / spread).abs() < 1e-5);
            }
            let expected = Variance::jackknife(&slopes);
            let own = estimate.variance();
            assert!((own.value / expected.value.max((size - 3.0).recip()) - 1.0).abs() < 1e-5);
            assert!((own.freedom / expected.freedom - 1.0).abs() < 1e-4);
            let [sum, squares] = sum_and_squares(&everywhere, &cover);
            assert!(sum.abs() < 1e-4 && (squares - slopes.len() as f64).abs() < 1e-3);
        }
    }

    #[test]
    fn a_nearly_perfect_correlation_keeps_its_variance() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let u: Vec<f32> = (0..500).map(|_| rng.random::<f32>().powi(4)).collect();
        let v: Vec<f32> = u.iter().map(|u| u * (1.0 + 1e-3 * rng.random::<f32>())).collect();
        let (features, all) = ([u.into(), v.into()], Cover::all(500));
        let side = Weighted::new(&features, None).estimate(Statistic::Correlation, &all).unwrap();
        let in_double: Vec<f64> = (0..500).map(|row| influence(&side, row)).collect();
        assert!(side.values()[0] > 1.0 - 1e-6);
        assert!((side.variance().value / Variance::jackknife(&in_double).value - 1.0).abs() < 1e-3);
    }
}
