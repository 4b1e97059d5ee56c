//! A test of the difference between two estimates that assumes neither normal nor untied data.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

use crate::simd::sum;

/// The standard normal quantile of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The variance of an estimate, and the degrees of freedom with which that is known.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub variance: f64,
    freedom: f64,
}

impl Spread {
    /// The jackknife's, from the change in the estimate that leaving out each row makes. Where a
    /// few rows make most of it, the degrees of freedom are few (Satterthwaite 1946).
    pub fn jackknife(changes: &[f64]) -> Self {
        let rows = changes.len() as f64;
        let mean = sum(changes, |change| change) / rows;
        let second = sum(changes, |change| (change - mean).powi(2));
        let fourth = sum(changes, |change| (change - mean).powi(4));
        let freedom = 2.0 / (fourth / (second * second) - 1.0 / rows).max(0.0);
        Self { variance: second * (rows - 1.0) / rows, freedom: freedom.min(rows - 1.0).max(1.0) }
    }

    /// The spread of the estimate times `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self { variance: self.variance * factor * factor, ..self }
    }

    pub fn at_least(self, variance: f64) -> Self {
        Self { variance: self.variance.max(variance), ..self }
    }

    /// The variance of a difference between parts of `rows` and `other` rows, were both like the
    /// whole that this is the spread of.
    pub fn pooled(self, rows: usize, other: usize) -> f64 {
        self.variance * ((rows + other) as f64).powi(2) / (rows as f64 * other as f64)
    }
}

/// A difference is believed only as far as two tests both do: Welch's, on each side's own spread,
/// and a z-test on the whole table's. The second covers a small side that lacks the rare rows
/// which make the spread.
pub struct Contrast {
    pub p_value: f64,
    /// Half the width of the 95% interval.
    pub margin: f64,
}

impl Contrast {
    pub fn of(difference: f64, sides: [Spread; 2], pooled: f64) -> Self {
        let variance = sides[0].variance + sides[1].variance;
        let inverse: f64 = sides.iter().map(|s| (s.variance / variance).powi(2) / s.freedom).sum();
        let student = StudentsT::new(0.0, 1.0, inverse.recip().min(1e4));
        let (Ok(student), false) = (student, (difference + variance).is_nan()) else {
            return Self::of_normal(difference, if variance == 0.0 { pooled } else { f64::NAN });
        };
        let whole = Self::of_normal(difference, pooled);
        let t = (difference.abs() / variance.sqrt()).min(1e100);
        Self {
            p_value: (2.0 * student.sf(t)).max(whole.p_value).min(1.0),
            margin: (student.inverse_cdf(0.975) * variance.sqrt()).max(whole.margin),
        }
    }

    fn of_normal(difference: f64, variance: f64) -> Self {
        Self { p_value: two_sided(difference / variance.sqrt()), margin: Z_95 * variance.sqrt() }
    }

    /// The test of a difference in means.
    pub fn of_means(inside: &[f64], outside: &[f64]) -> Self {
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let spread =
            |values: &[f64]| Spread::jackknife(values).scaled(1.0 / (values.len() as f64 - 1.0));
        let pooled = spread(&[inside, outside].concat()).pooled(inside.len(), outside.len());
        Self::of(mean(inside) - mean(outside), [spread(inside), spread(outside)], pooled)
    }
}

/// The two-sided tail of the standard normal distribution.
pub fn two_sided(z: f64) -> f64 {
    libm::erfc(z.abs() / std::f64::consts::SQRT_2)
}

/// The upper tail of a chi-squared distribution.
pub fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    match ChiSquared::new(freedom as f64) {
        Ok(distribution) if !statistic.is_nan() => distribution.sf(statistic.clamp(0.0, 1e100)),
        _ => f64::NAN,
    }
}

/// The least of several p-values, corrected for their number.
pub fn least_of(p_values: &[f64]) -> f64 {
    let least = p_values.iter().copied().fold(f64::NAN, f64::min);
    (least * p_values.len() as f64).clamp(0.0, 1.0)
}
