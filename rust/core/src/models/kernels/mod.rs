//! The vectorised work of the models: exact statistics for every cut of a parent at once.

pub mod cosines;
mod counts;
mod inversions;
mod kendall;
mod lanes;
pub mod linear;
mod midranks;
pub mod moments;
mod orders;
mod pearson;
mod spearman;
mod subset;
pub mod sums;
pub mod tabular;

pub use kendall::Kendall;
pub use orders::Orders;
pub use pearson::Pearson;
pub use spearman::Spearman;
pub use tabular::Tabular;

use super::{Score, Traits};
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::inference::ratio::{change, leave_one_out, ratio};
use crate::measures::Method;
use crate::{Job, Result};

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
