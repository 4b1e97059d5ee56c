//! Each row's influence on an estimand, and the test that a set of rows has none on average.

use std::ops::RangeInclusive;

use super::Scope;
use super::histogram::{Histogram, each_histogram, histogram, minus, plus};
use crate::data::coded::Kind;
use crate::data::{Coded, Cover};
use crate::inference::{Estimand, Scores, Weighted, sum_and_squares};
use crate::{Job, Result};

/// Sums over rows of 1, the influence and its square. A fourth lane fills the vector.
pub type Sums = [f64; 4];

/// By row of the table. Over the rows that it was made for, it has mean 0 and variance 1.
#[derive(Clone)]
pub struct Influence {
    values: Vec<f32>,
    pub free_noise: bool,
}

impl Influence {
    /// `None` where the statistic is undefined, or no row moves it.
    pub fn of(estimand: &Estimand, columns: &[Scores; 2], scope: &Scope) -> Option<Self> {
        let Estimand { statistic, free_noise, .. } = *estimand;
        let (features, weights) =
            (statistic.features(columns), estimand.weights_under(scope.design));
        let weighted = Weighted::new(&features, weights.as_ref());
        Some(Self { values: weighted.standard_influences(statistic, &scope.active)?, free_noise })
    }

    pub fn standardised(mut self, rows: &Cover) -> Option<Self> {
        let [count, sum, squares, _] = self.total(rows);
        let mean = sum / count;
        let (mean, scale) = (mean as f32, (squares / count - mean * mean).sqrt().recip() as f32);
        self.values.iter_mut().for_each(|value| *value = (*value - mean) * scale);
        scale.is_finite().then_some(self)
    }

    #[inline(always)]
    pub fn sums(&self, row: usize) -> Sums {
        Self::terms(&self.values)(row)
    }

    #[inline(always)]
    fn terms(values: &[f32]) -> impl Fn(usize) -> Sums + Copy {
        #[inline(always)]
        move |row| {
            let value = f64::from(values[row]);
            [1.0, value, value * value, 0.0]
        }
    }

    /// [`Influence::sums`] by the codes of each of `columns`, as [`each_histogram`] visits them.
    pub fn each_histogram<T>(
        &self,
        columns: &[&Coded],
        rows: &[u32],
        job: &Job,
        visit: impl FnMut(usize, Histogram<4>) -> T,
    ) -> Result<Vec<T>> {
        each_histogram(columns, rows, Self::terms(&self.values), job, visit)
    }

    pub fn histogram(&self, column: &Coded, rows: &[u32], job: &Job) -> Result<Histogram<4>> {
        histogram(column, rows, Self::terms(&self.values), job)
    }

    pub fn total(&self, rows: &Cover) -> Sums {
        let [sum, squares] = sum_and_squares(&self.values, rows);
        [rows.size() as f64, sum, squares, 0.0]
    }

    /// Takes out the mean at each value of `column`, so that the column shows nothing more.
    pub fn discount(&mut self, column: &Coded, rows: &[u32], job: &Job) -> Result<()> {
        /// Neighbouring buckets share a mean until it rests on this many rows. Taking it out then
        /// costs 2% of any other effect.
        const LEAST_ROWS: f64 = 50.0;
        let bins = self.histogram(column, rows, job)?;
        let ordered = matches!(column.kind, Kind::Ordered { .. });
        let (mut means, mut cell) = (Vec::with_capacity(bins.len()), [0.0; 4]);
        for (code, &bin) in bins.iter().enumerate() {
            cell = plus(cell, bin);
            if !ordered || cell[0] >= LEAST_ROWS || code + 2 >= bins.len() {
                means.resize(code + 1, (cell[1] / cell[0].max(1.0)) as f32);
                cell = [0.0; 4];
            }
        }
        self.values
            .iter_mut()
            .zip(&column.codes)
            .for_each(|(v, &code)| *v -= means[usize::from(code)]);
        Ok(())
    }
}

/// The score test of a subgroup among `rows` rows, and the subgroups that may be reported.
#[derive(Clone)]
pub struct ScoreTest {
    pub rows: f64,
    pub sizes: RangeInclusive<f64>,
    /// The sign that a subgroup's influence must have, or 0.
    pub sign: f64,
    /// As for [`Estimand`].
    pub free_noise: bool,
}

impl ScoreTest {
    #[inline(always)]
    pub fn allows(&self, [size, sum, ..]: Sums) -> bool {
        self.sizes.contains(&size) & (sum * self.sign >= 0.0)
    }

    /// z² on the variance of all rows: what least squares would maximise.
    #[inline(always)]
    pub fn pooled(&self, [size, sum, ..]: Sums) -> f64 {
        sum * sum * self.rows / (size * (self.rows - size))
    }

    /// z², allowing for the smaller side's own spread; 0 for a subgroup that is not allowed.
    ///
    /// With free noise, that side's variance counts in full, so that a noisier group does not pass
    /// for a difference. Otherwise a third of its squares is enough for tails as light as normal
    /// ones, whatever the distribution (Delyon 2009), and a strong effect is not taken for noise.
    #[inline(always)]
    pub fn squared(&self, sums: Sums) -> f64 {
        let whole = [self.rows, 0.0, self.rows, 0.0];
        let [size, sum, squares, _] =
            if 2.0 * sums[0] > self.rows { minus(whole, sums) } else { sums };
        // The variance of `sum - size × the other side's mean`.
        let others = self.rows - size;
        let own =
            if self.free_noise { squares - sum * sum / size } else { (2.0 * size + squares) / 3.0 };
        let variance = size.max(own) + size * size / others;
        if self.allows(sums) { (sum * self.rows / others).powi(2) / variance } else { 0.0 }
    }

    /// Whether [`ScoreTest::squared`] could exceed `bar`, told without a division.
    #[inline(always)]
    pub fn may_exceed(&self, [size, sum, ..]: Sums, bar: f64) -> bool {
        sum * sum * self.rows > bar * size * (self.rows - size)
    }
}
