//! Pearson's r, from moments.

use super::moments::Moments;
use super::{Kernel, change};
use crate::data::Targets;
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::{Job, Result, simd};

pub struct Pearson(Moments);

impl Pearson {
    pub fn new(targets: &Targets) -> Self {
        Self(Moments::new(targets))
    }
}

impl Kernel for Pearson {
    const METHOD: Method = Method::Pearson;
    const TRAITS: Traits = Traits::ADDITIVE;

    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        self.0.each_cut(parent, splits, job, |inside, rest| {
            score(inside.rows as usize, inside.correlation(0, 1), rest.correlation(0, 1))
        })
    }

    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Estimate> {
        let side = self.0.side(cover);
        job.check()?;
        let [mut xs, ys] = [0, 1].map(|target| self.0.standardised(target, cover, &side));
        let (r, weight) = (side.correlation(0, 1), 1.0 / (side.rows - 1.0));
        simd::dispatch!(|_| for (x, y) in xs.iter_mut().zip(&ys) {
            *x = change(r, [r, 1.0, 1.0], [*x * y * weight, *x * *x * weight, y * y * weight]);
        });
        Ok(Estimate::new(r, xs))
    }
}
