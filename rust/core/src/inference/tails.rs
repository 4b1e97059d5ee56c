//! Tail probabilities.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};
use statrs::function::erf::erfc_inv;

/// The standard normal quantile of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The two-sided tail of the standard normal distribution.
pub fn two_sided(z: f64) -> f64 {
    libm::erfc(z.abs() / std::f64::consts::SQRT_2)
}

/// The logarithm of the upper tail of the standard normal distribution, for any `z`.
pub fn ln_upper_tail(z: f64) -> f64 {
    if z < 30.0 {
        return (libm::erfc(z / std::f64::consts::SQRT_2) / 2.0).ln();
    }
    // Mills' ratio, to a part in a million.
    -z * z / 2.0 - (z * std::f64::consts::TAU.sqrt()).ln() - 1.0 / (z * z)
}

pub fn ln_two_sided(z: f64) -> f64 {
    std::f64::consts::LN_2 + ln_upper_tail(z.abs())
}

/// The inverse of [`ln_two_sided`]; only its leading term where the tail would underflow.
pub fn z_of_ln_two_sided(ln_p: f64) -> f64 {
    if ln_p > -600.0 { -normal_quantile(ln_p.min(0.0).exp() / 2.0) } else { (-2.0 * ln_p).sqrt() }
}

pub fn normal_quantile(p: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erfc_inv(2.0 * p)
}

/// A two-sided p-value, had its variance been `effect` times as large, and known with this `freedom`.
pub fn deflated(p_value: f64, effect: f64, freedom: f64) -> f64 {
    student_two_sided(erfc_inv(p_value.max(1e-300)) * (2.0 / effect).sqrt(), freedom)
}

/// The two-sided tail of Student's distribution.
pub fn student_two_sided(t: f64, freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom) {
        Ok(student) if freedom < 1e4 && !t.is_nan() => 2.0 * student.sf(t.abs().min(1e100)),
        _ => two_sided(t),
    }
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
