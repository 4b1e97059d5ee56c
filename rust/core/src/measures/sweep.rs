//! Sums over all pairs of points in O(n log n) time.
//!
//! The points come in order of x, and each knows its position in order of y. A stable split at the
//! middle position settles every pair with one point on each side in a single pass, and leaves two
//! problems of the same kind. It is a merge sort run backwards, with no comparisons.

use std::ops::Add;

use super::CHUNK;
use crate::{Job, Result};

/// Runs of this many positions are not split further.
pub const LEAF: usize = 64;
const LEAST_PARALLEL: usize = 1 << 12;

pub trait Sweep: Sync {
    type Point: Copy + Send + Default;
    type Total: Add<Output = Self::Total> + Send;

    /// Moves the points whose position lacks `bit` to the front of `points`, and the others to the
    /// front of `upper`, keeping their order. Returns the share of the pairs that this parts.
    fn split(&self, points: &mut [Self::Point], upper: &mut [Self::Point], bit: u32)
    -> Self::Total;

    /// The share of at most [`LEAF`] points whose positions differ only in the last six bits.
    fn leaf(&self, points: &[Self::Point]) -> Self::Total;

    /// The total over `points`, whose positions are a permutation of `0..points.len()`. The order of
    /// the additions does not depend on the number of threads.
    fn total(&self, points: &mut [Self::Point], job: &Job) -> Result<Self::Total> {
        let mut spare = Vec::with_capacity(points.len());
        while spare.len() < points.len() {
            job.check()?;
            spare.resize(points.len().min(spare.len() + CHUNK), Self::Point::default());
        }
        self.descend(points, &mut spare, job)
    }

    fn descend(
        &self,
        points: &mut [Self::Point],
        spare: &mut [Self::Point],
        job: &Job,
    ) -> Result<Self::Total> {
        let size = points.len();
        if size <= LEAF {
            return Ok(self.leaf(points));
        }
        let half = size.next_power_of_two() / 2;
        let across = self.split(points, spare, half as u32);
        let (lower, upper_spare) = points.split_at_mut(half);
        let (upper, lower_spare) = spare.split_at_mut(size - half);
        let mut first = || self.descend(lower, lower_spare, job);
        let mut second = || self.descend(upper, upper_spare, job);
        let (first, second) = if size < LEAST_PARALLEL {
            (first(), second())
        } else {
            job.check()?;
            job.join(first, second)
        };
        Ok(across + first? + second?)
    }
}
