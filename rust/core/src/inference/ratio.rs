//! The jackknife of a correlation, which is a ratio of sums.

use super::Estimate;
use crate::simd;

/// The correlation `a / sqrt(b c)`, from `[a, b, c]` and what leaving out each row takes from them.
pub fn leave_one_out(sums: [f64; 3], shares: impl ExactSizeIterator<Item = [f64; 3]>) -> Estimate {
    let r = ratio(sums[0], sums[1], sums[2]);
    let mut changes = vec![0.0; shares.len()];
    simd::dispatch!(|_| for (place, share) in changes.iter_mut().zip(shares) {
        *place = change(r, sums, share);
    });
    Estimate::new(r, changes)
}

#[inline(always)]
pub fn change(r: f64, [a, b, c]: [f64; 3], [da, db, dc]: [f64; 3]) -> f64 {
    let without = ratio(a - da, b - db, c - dc);
    // A row without which a target is constant takes the whole correlation with it.
    if without.is_nan() { r } else { r - without }
}

#[inline(always)]
pub fn ratio(a: f64, b: f64, c: f64) -> f64 {
    let r = (a / (b * c).sqrt()).clamp(-1.0, 1.0);
    if (b > 0.0) & (c > 0.0) { r } else { f64::NAN }
}
