//! The vectorised work of the models: exact statistics for every cut of a parent at once.

pub mod cosines;
mod counts;
mod inversions;
mod kendall;
mod lanes;
pub mod moments;
mod orders;
mod pearson;
mod spearman;
mod subset;
pub mod sums;
pub mod tabular;

use fearless_simd::dispatch;
pub use kendall::Kendall;
pub use orders::Orders;
pub use pearson::Pearson;
pub use spearman::Spearman;
pub use tabular::Tabular;

use super::{Score, Traits};
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::{Job, Result, simd};

/// One measure of correlation, computed many subgroups at a time.
pub trait Kernel: Send + Sync + 'static {
    const METHOD: Method;
    const TRAITS: Traits;

    /// `score(size, r of the cut, r of the rest)` for every cut.
    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>>;

    /// The correlation of one set of rows, and how much of it is owed to each.
    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Estimate>;
}

/// The correlation `a / sqrt(b c)`, from `[a, b, c]` and what leaving out each row takes from them.
fn leave_one_out(sums: [f64; 3], shares: impl ExactSizeIterator<Item = [f64; 3]>) -> Estimate {
    let r = ratio(sums[0], sums[1], sums[2]);
    let mut changes = vec![0.0; shares.len()];
    dispatch!(simd::level(), _s => for (place, share) in changes.iter_mut().zip(shares) {
        *place = change(r, sums, share);
    });
    Estimate::new(r, changes)
}

#[inline(always)]
fn change(r: f64, [a, b, c]: [f64; 3], [da, db, dc]: [f64; 3]) -> f64 {
    let without = ratio(a - da, b - db, c - dc);
    // A row without which a target is constant takes the whole correlation with it.
    if without.is_nan() { r } else { r - without }
}

#[inline(always)]
fn ratio(a: f64, b: f64, c: f64) -> f64 {
    let r = (a / (b * c).sqrt()).clamp(-1.0, 1.0);
    if (b > 0.0) & (c > 0.0) { r } else { f64::NAN }
}
