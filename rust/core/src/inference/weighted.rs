//! A statistic of weighted scores on any set of rows, eight rows at a time.
//!
//! The search does this hundreds of times. So no rows are copied: those outside the set are masked.

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::estimand::Linearised;
use super::{Estimate, Powers, Scores, Statistic};
use crate::data::Cover;
use crate::{Job, simd};

/// The features of a statistic, and each row's weight, for all rows of a table.
#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    features: [&'a [f32]; 2],
    weights: Option<&'a [f32]>,
}

/// Eight values from `start` on, with zeros past the end.
#[inline(always)]
fn eight<S: Simd>(s: S, values: &[f32], start: usize) -> f64x8<S> {
    let (mut wide, values) = ([0.0; 8], &values[start..]);
    if values.len() >= 8 {
        for lane in 0..8 {
            wide[lane] = values[lane].into();
        }
        return f64x8::load_array_ref(s, &wide);
    }
    let mut last = [0.0; 8];
    last.iter_mut().zip(values).for_each(|(wide, &value)| *wide = value.into());
    f64x8::load_array_ref(s, &last)
}

/// Which of the eight rows from `start` on are in `words`.
#[inline(always)]
fn bits(words: &[u64], start: usize) -> u8 {
    (words[start / 64] >> (start % 64)) as u8
}

impl<'a> Weighted<'a> {
    pub fn new([u, v]: &'a [Scores; 2], weights: Option<&'a Scores>) -> Self {
        Self { features: [u, v], weights: weights.map(|weights| &weights[..]) }
    }

    /// One column, without weights.
    pub fn single(values: &'a [f32]) -> Self {
        Self { features: [values; 2], weights: None }
    }

    /// Both features and the weight of eight rows.
    #[inline(always)]
    fn load<S: Simd>(&self, s: S, start: usize) -> [f64x8<S>; 3] {
        let weight = match self.weights {
            Some(weights) => eight(s, weights, start),
            None => f64x8::splat(s, 1.0),
        };
        [eight(s, self.features[0], start), eight(s, self.features[1], start), weight]
    }

    /// The weighted sums over `rows` up to the second powers, and the sum of the squared weights.
    pub fn sums(&self, rows: &Cover) -> (Powers, f64) {
        let (mut totals, words, blocks) = ([0.0; 8], rows.words(), rows.table_rows().div_ceil(8));
        simd::dispatch!(|s| {
            let zero = f64x8::splat(s, 0.0);
            let mut sums = [zero; 7];
            for block in 0..blocks {
                let (start, bits) = (8 * block, bits(words, 8 * block));
                let [u, v, weight] = self.load(s, start);
                let weight = mask64x8::from_bitmask(s, bits.into()).select(weight, zero);
                let (a, b) = (weight * u, weight * v);
                let terms = [weight, a, b, a * u, b * v, a * v, weight * weight];
                for lane in 0..7 {
                    sums[lane] += terms[lane];
                }
            }
            for lane in 0..7 {
                totals[lane] = sums[lane].reduce_sum();
            }
        });
        let squared_weights = std::mem::take(&mut totals[6]);
        (totals, squared_weights)
    }

    /// The weighted influence of eight rows.
    #[inline(always)]
    fn influence<S: Simd>(&self, s: S, form: &Linearised, start: usize) -> f64x8<S> {
        let ([u, v, weight], [a, b, c, d]) = (self.load(s, start), form.coefficients);
        let (u, v) = (u - form.means[0], v - form.means[1]);
        weight * (u * (v * b + u * c + a) + v * v * d)
    }

    /// The weighted influence of every row of the table on the statistic of `rows`.
    pub fn influences(&self, statistic: Statistic, rows: &Cover) -> Option<Vec<f32>> {
        let form = statistic.linearise(&self.sums(rows).0)?;
        let mut values = vec![0.0; rows.table_rows().next_multiple_of(8)];
        simd::dispatch!(|s| {
            for (index, block) in values.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                let wide = self.influence(s, &form, 8 * index).to_array();
                for lane in 0..8 {
                    block[lane] = wide[lane] as f32;
                }
            }
        });
        values.truncate(rows.table_rows());
        Some(values)
    }

    /// The estimate on each of two sides, if both are defined.
    pub fn both(
        &self,
        statistic: Statistic,
        [a, b]: [&Cover; 2],
        job: &Job,
    ) -> Option<[Estimate; 2]> {
        let (a, b) = job.join(|| self.estimate(statistic, a), || self.estimate(statistic, b));
        Some([a?, b?])
    }

    /// `None` where the statistic of `rows` is undefined.
    pub fn estimate(&self, statistic: Statistic, rows: &Cover) -> Option<Estimate> {
        let (sums, squared_weights) = self.sums(rows);
        // Kish's effective size. Fisher's variance loses three rows of it.
        let size = sums[0] * sums[0] / squared_weights;
        let form = statistic.linearise(&sums).filter(|_| size > 3.0)?;
        let share = size / (size - 1.0) / sums[0];
        let mut influence = vec![0.0; rows.size() + 8];
        let (words, blocks) = (rows.words(), rows.table_rows().div_ceil(8));
        simd::dispatch!(|s| {
            let (influence, mut filled) = (&mut influence[..], 0);
            for block in 0..blocks {
                let (start, bits) = (8 * block, bits(words, 8 * block));
                (self.influence(s, &form, start) * share)
                    .compress(mask64x8::from_bitmask(s, bits.into()))
                    .store_slice(&mut influence[filled..filled + 8]);
                filled += bits.count_ones() as usize;
            }
        });
        influence.truncate(rows.size());
        let least_variance = form.normal_variance / (size - 3.0);
        Some(Estimate { value: form.value, tested: form.tested, influence, least_variance })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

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
            let everywhere = weighted.influences(Statistic::Correlation, &cover).unwrap();
            assert!((estimate.tested - fisher_z(&points)).abs() < 1e-12);
            let total: f64 = points.iter().map(|point| point[2]).sum();
            let size = crate::data::effective_size(points.iter().map(|point| point[2]));
            for (place, row) in cover.iter().enumerate() {
                let mut moved = points.clone();
                moved[place][2] *= 1.0 + 1e-6;
                let slope = (fisher_z(&moved) - fisher_z(&points)) / 1e-6;
                assert!((estimate.influence[place] - slope * size / (size - 1.0)).abs() < 1e-6);
                assert!((f64::from(everywhere[row]) / total - slope).abs() < 1e-6);
            }
        }
    }
}
