//! Tail probabilities.

use statrs::distribution::{ChiSquared, ContinuousCDF};

/// The standard normal quantile of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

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
pub fn bonferroni(p_values: &[f64]) -> f64 {
    let least = p_values.iter().copied().fold(f64::NAN, f64::min);
    (least * p_values.len() as f64).clamp(0.0, 1.0)
}
