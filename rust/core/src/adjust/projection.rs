//! Weighted least squares by Gram-Schmidt, which takes one term at a time.

use crate::simd::{self, dot, sum_pairs};

/// A part of a sum of squares below this is rounding.
const ROUNDING: f64 = 1e-20;

/// Gives `values` the mean 0 and the variance 1, and returns the mean and standard deviation that
/// they had. Constant values become 0.
pub fn standardise(values: &mut [f64], shares: &[f64]) -> (f64, f64) {
    let mean = |values: &[f64]| dot(values, shares);
    // Bits order as magnitudes do, and whole numbers let the compiler use vectors.
    let widest = simd::dispatch!(|_| {
        values.iter().fold(0, |widest, value| value.abs().to_bits().max(widest))
    });
    let scale = libm::scalbn(1.0, -libm::ilogb(f64::from_bits(widest)).clamp(-1000, 1000));
    // From a member first, so that a constant gives exact zeros and an offset costs no digits.
    let origin =
        shares.iter().position(|&share| share > 0.0).map_or(0.0, |row| values[row] * scale);
    apply(values, |value| value * scale - origin);
    let offset = mean(values);
    let spread = sum_pairs(values, shares, |value, share| (value - offset).powi(2) * share).sqrt();
    let factor = if spread == 0.0 { 0.0 } else { spread.recip() };
    apply(values, |value| (value - offset) * factor);
    ((origin + offset) / scale, spread / scale)
}

#[inline(always)]
fn apply(values: &mut [f64], change: impl Fn(f64) -> f64) {
    simd::dispatch!(|_| values.iter_mut().for_each(|value| *value = change(*value)));
}

/// The span of a constant, or of a label's levels, and of some further columns.
pub struct Projection<'a> {
    pub shares: &'a [f64],
    /// Each row's level, and each level's share of the weight.
    labels: Option<(Vec<u32>, Vec<f64>)>,
    /// Orthonormal under the shares.
    columns: Vec<Vec<f64>>,
}

impl<'a> Projection<'a> {
    pub fn new(shares: &'a [f64], labels: Option<&[f64]>) -> Self {
        let labels = labels.map(|labels| {
            let labels: Vec<u32> = labels.iter().map(|&label| label as u32).collect();
            let mut totals = vec![0.0; labels.iter().max().map_or(0, |&last| last as usize + 1)];
            labels.iter().zip(shares).for_each(|(&label, share)| totals[label as usize] += share);
            (labels, totals)
        });
        Self { shares, labels, columns: Vec::new() }
    }

    pub fn rank(&self) -> usize {
        let used = |totals: &[f64]| totals.iter().filter(|&&total| total > 0.0).count();
        self.columns.len() + self.labels.as_ref().map_or(1, |(_, totals)| used(totals))
    }

    pub fn mean_square(&self, values: &[f64]) -> f64 {
        sum_pairs(values, self.shares, |value, share| value * value * share)
    }

    /// Whether nothing is left of a standardised column.
    pub fn is_rounding(&self, residuals: &[f64]) -> bool {
        self.mean_square(residuals) < ROUNDING
    }

    /// Adds a column, unless the others span it.
    pub fn add(&mut self, mut column: Vec<f64>) {
        let before = self.mean_square(&column);
        self.take_from(&mut column);
        if self.mean_square(&column) < 1e-4 * before {
            // After such a cancellation, rounding has left a part along the others.
            self.take_from(&mut column);
        }
        let after = self.mean_square(&column);
        if after > ROUNDING * before {
            let scale = after.sqrt().recip();
            apply(&mut column, |value| value * scale);
            self.columns.push(column);
        }
    }

    /// Turns `values` into their residuals.
    pub fn take_from(&self, values: &mut [f64]) {
        let mean = dot(values, self.shares);
        apply(values, |value| value - mean);
        if let Some((labels, totals)) = &self.labels {
            let mut means = vec![0.0; totals.len()];
            for ((&label, value), share) in labels.iter().zip(&*values).zip(self.shares) {
                means[label as usize] += value * share;
            }
            means
                .iter_mut()
                .zip(totals)
                .for_each(|(sum, total)| *sum /= total.max(f64::MIN_POSITIVE));
            values
                .iter_mut()
                .zip(labels)
                .for_each(|(value, &label)| *value -= means[label as usize]);
        }
        self.take_columns(0, values);
    }

    /// The number of columns so far.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// As [`Self::take_from`], for the residuals of the `first` columns.
    pub fn take_columns(&self, first: usize, values: &mut [f64]) {
        if first == self.columns.len() {
            return;
        }
        let weighted: Vec<f64> =
            values.iter().zip(self.shares).map(|(v, share)| v * share).collect();
        for column in &self.columns[first..] {
            let along = dot(column, &weighted);
            simd::dispatch!(|_| {
                values.iter_mut().zip(column).for_each(|(value, unit)| *value -= along * unit);
            });
        }
    }
}
