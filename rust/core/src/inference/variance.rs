//! The variance of an estimate, from each row's influence on it.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::data::bits;
use crate::simd::{dot, sum};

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

    /// The mean of values that have these `shares` of the weight.
    pub fn weighted_mean(mut values: Vec<f64>, shares: &[f64]) -> Self {
        let mean = dot(&values, shares);
        for (value, share) in values.iter_mut().zip(shares) {
            *value = (*value - mean) * share / (1.0 - share);
        }
        Self::new(mean, values)
    }

    /// A correlation, to be tested as Fisher's z of `r`: its value, but short of perfect.
    pub fn as_fisher_z(mut self, r: f64, least_variance: f64) -> Self {
        let slope = 1.0 / (1.0 - r * r);
        self.influence.iter_mut().for_each(|change| *change *= slope);
        Self { tested: r.atanh(), least_variance, ..self }
    }
}

/// What a test needs to know of an estimate on a set of rows.
pub trait Estimated {
    /// As it is reported, and as it is tested.
    fn values(&self) -> [f64; 2];

    /// For independent rows.
    fn variance(&self) -> Variance;

    /// The sum of its rows' squared influences.
    fn squares(&self) -> f64;

    /// The influences of the rows in word number `index` of its cover, each put at its bit. `place`
    /// rows come before those.
    fn influences(&self, index: usize, word: u64, place: usize, block: &mut [f64; 64]);
}

impl Estimated for Estimate {
    fn values(&self) -> [f64; 2] {
        [self.value, self.tested]
    }

    fn variance(&self) -> Variance {
        let jackknife = Variance::jackknife(&self.influence);
        Variance { value: jackknife.value.max(self.least_variance), ..jackknife }
    }

    fn squares(&self) -> f64 {
        sum(&self.influence, |own| own * own)
    }

    fn influences(&self, _index: usize, word: u64, place: usize, block: &mut [f64; 64]) {
        bits(word, 0).zip(&self.influence[place..]).for_each(|(bit, &own)| block[bit] = own);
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
        Self::of_some(changes, changes.len())
    }

    /// The same where only so many `units` take part. The change of each of the others is 0.
    pub fn of_some(changes: &[f64], units: usize) -> Self {
        let (absent, units) = ((changes.len() - units) as f64, units as f64);
        let mean = sum(changes, |change| change) / units;
        let second = sum(changes, |change| (change - mean).powi(2)) - absent * mean.powi(2);
        let fourth = sum(changes, |change| (change - mean).powi(4)) - absent * mean.powi(4);
        Self::of_powers(units, second, fourth)
    }

    /// The same, from the sums of the second and fourth powers of the centred changes.
    pub fn of_powers(units: f64, second: f64, fourth: f64) -> Self {
        let freedom = 2.0 / (fourth / (second * second) - 1.0 / units).max(0.0);
        Self { value: second * (units - 1.0) / units, freedom: freedom.min(units - 1.0).max(1.0) }
    }

    /// The variance with which a normal interval at this `confidence` is as wide as Student's.
    pub fn as_known(self, confidence: f64) -> f64 {
        let level = (1.0 + confidence) / 2.0;
        let normal = Normal::standard().inverse_cdf(level);
        match StudentsT::new(0.0, 1.0, self.freedom) {
            Ok(_) if self.freedom.is_infinite() => self.value,
            // The first terms of Fisher's (1925) series, which is far quicker, and good to 0.1% here.
            Ok(_) if self.freedom > 4.0 * (1.0 + normal * normal) => {
                let (z, small) = (normal * normal, self.freedom.recip());
                let ratio =
                    1.0 + small * ((z + 1.0) / 4.0 + small * ((5.0 * z + 16.0) * z + 3.0) / 96.0);
                self.value * ratio * ratio
            }
            Ok(student) if normal != 0.0 => {
                self.value * (student.inverse_cdf(level) / normal).powi(2)
            }
            _ => self.value,
        }
    }

    /// Of the sum or difference of two independent estimates (Welch 1947).
    pub fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        let part = |side: Self| (side.value / value).powi(2) / side.freedom;
        Self { value, freedom: (part(self) + part(other)).recip() }
    }
}
