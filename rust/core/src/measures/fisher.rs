//! Fisher's transformation `atanh r`, on which correlations are compared.

use statrs::function::erf::erfc_inv;

use super::Method;

/// The variance of `atanh r` over `n` rows, for the measures that have one. Those for ranks are
/// from Fieller, Hartley and Pearson (1957). It is infinite where the rows are too few.
#[inline]
pub fn variance(method: Method, n: f64) -> Option<f64> {
    let (factor, lost) = match method {
        Method::Pearson => (1.0, 3.0),
        Method::Spearman => (1.06, 3.0),
        Method::Kendall => (0.437, 4.0),
        _ => return None,
    };
    Some(factor / (n - lost).max(0.0))
}

/// As [`variance`], for a correlation of `r`. That of Spearman's rho grows with it (Bonett and Wright
/// 2000): at 0.97, intervals on the constant one hold the truth in 91% of normal samples.
pub fn variance_at(method: Method, r: f64, n: f64) -> Option<f64> {
    let growth = if method == Method::Spearman { (1.0 + r * r / 2.0) / 1.06 } else { 1.0 };
    Some(variance(method, n)? * growth.max(1.0))
}

/// The two-sided confidence interval of one correlation.
pub fn interval(r: f64, variance: f64, confidence: f64) -> (f64, f64) {
    if variance.is_infinite() && !r.is_nan() {
        return (-1.0, 1.0);
    }
    let margin = erfc_inv(1.0 - confidence) * (2.0 * variance).sqrt();
    ((r.atanh() - margin).tanh(), (r.atanh() + margin).tanh())
}

/// The confidence interval of `r1 - r2` for independent samples (Zou 2007).
pub fn zou_interval(
    r1: f64,
    variance1: f64,
    r2: f64,
    variance2: f64,
    confidence: f64,
) -> (f64, f64) {
    let (low1, high1) = interval(r1, variance1, confidence);
    let (low2, high2) = interval(r2, variance2, confidence);
    (r1 - r2 - (r1 - low1).hypot(high2 - r2), r1 - r2 + (high1 - r1).hypot(r2 - low2))
}
