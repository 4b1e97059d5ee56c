//! The variance of an estimate, from each row's influence on it.

use crate::simd::sum;

/// One number that a model estimates on a set of rows.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// As it is reported.
    pub value: f64,
    /// The same on the scale on which it is tested, such as Fisher's z for a correlation.
    pub tested: f64,
    /// For each of the rows in ascending order, `tested` less its value without that row.
    pub influence: Vec<f64>,
    /// The variance under normal theory, for models where a smaller one is mostly luck; else 0.
    pub least_variance: f64,
}

impl Estimate {
    /// An estimate that is tested as it is.
    pub fn new(value: f64, influence: Vec<f64>) -> Self {
        Self { value, tested: value, influence, least_variance: 0.0 }
    }

    pub fn mean(mut values: Vec<f64>) -> Self {
        let rows = values.len() as f64;
        let (mean, share) = (sum(&values, |value| value) / rows, 1.0 / (rows - 1.0));
        values.iter_mut().for_each(|value| *value = (*value - mean) * share);
        Self::new(mean, values)
    }

    /// The variance for independent rows.
    pub fn variance(&self) -> Variance {
        let jackknife = Variance::jackknife(&self.influence);
        Variance { value: jackknife.value.max(self.least_variance), ..jackknife }
    }
}

/// A variance, and the degrees of freedom with which it is known.
#[derive(Clone, Copy, Debug)]
pub struct Variance {
    pub value: f64,
    pub freedom: f64,
}

impl Variance {
    /// From the change that leaving out each unit makes. Where a few units make most of the
    /// variance, the degrees of freedom are few (Satterthwaite 1946).
    pub fn jackknife(changes: &[f64]) -> Self {
        let units = changes.len() as f64;
        let mean = sum(changes, |change| change) / units;
        let second = sum(changes, |change| (change - mean).powi(2));
        let fourth = sum(changes, |change| (change - mean).powi(4));
        let freedom = 2.0 / (fourth / (second * second) - 1.0 / units).max(0.0);
        Self { value: second * (units - 1.0) / units, freedom: freedom.min(units - 1.0).max(1.0) }
    }

    /// Of the sum or difference of two independent estimates (Welch 1947).
    pub fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        let part = |side: Self| (side.value / value).powi(2) / side.freedom;
        Self { value, freedom: (part(self) + part(other)).recip() }
    }
}
