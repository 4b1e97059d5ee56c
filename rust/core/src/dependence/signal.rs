//! A target on a bounded scale, so that a few wild values cannot hide or fake a resemblance.

use crate::rank::{quantile, spread_rows};
use crate::simd;

/// The rows from which the scale is taken.
const SAMPLE: usize = 1024;

pub struct Signal<'a> {
    pub values: &'a [f64],
    centre: f64,
    width: f64,
    mean: f64,
    scale: f64,
}

impl<'a> Signal<'a> {
    pub fn new(values: &'a [f64]) -> Self {
        let rows = || spread_rows(values.len(), SAMPLE.min(values.len()));
        let mut sample: Vec<f64> =
            rows().map(|row| values[row]).filter(|v| v.is_finite()).collect();
        let centre = quantile(&mut sample, 0.5);
        sample.iter_mut().for_each(|value| *value = (*value - centre).abs());
        sample.retain(|&distance| distance > 0.0);
        let width = (2.0 * quantile(&mut sample, 0.5)).max(f64::MIN_POSITIVE);
        let raw = Self { values, centre, width, mean: 0.0, scale: 1.0 };
        let count = rows().count() as f64;
        let mean = rows().map(|row| raw.at(row)).sum::<f64>() / count;
        let variance = rows().map(|row| (raw.at(row) - mean).powi(2)).sum::<f64>() / count;
        Self { mean, scale: if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }, ..raw }
    }

    /// A row's score: about 0 on average with a variance of about 1, and 0 where it is missing.
    #[inline(always)]
    pub fn at(&self, row: usize) -> f64 {
        self.score(self.values[row])
    }

    #[inline(always)]
    fn score(&self, value: f64) -> f64 {
        let distance = (value - self.centre).clamp(-1e300, 1e300);
        let score = (distance / (distance.abs() + self.width) - self.mean) * self.scale;
        if score.is_nan() { 0.0 } else { score }
    }

    /// The score of every row, with a mean of exactly 0 and a variance of 1.
    pub fn scores(&self) -> Vec<f64> {
        let mut scores = vec![0.0; self.values.len()];
        simd::dispatch!(|_| for (score, &value) in scores.iter_mut().zip(self.values) {
            *score = self.score(value);
        });
        standard(scores)
    }
}

pub fn standard(mut values: Vec<f64>) -> Vec<f64> {
    let rows = values.len() as f64;
    let mean = simd::sum(&values, |value| value) / rows;
    let spread = (simd::sum(&values, |value| (value - mean).powi(2)) / rows).sqrt();
    let scale = if spread > 1e-9 { spread.recip() } else { 0.0 };
    values.iter_mut().for_each(|value| *value = (*value - mean) * scale);
    values
}
