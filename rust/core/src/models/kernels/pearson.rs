//! Pearson's r, from moments.

use super::moments::Moments;
use super::{Kernel, leave_one_out};
use crate::data::Targets;
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::{Job, Result};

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
        let [xs, ys] = [0, 1].map(|target| self.0.standardised(target, cover, &side));
        let weight = 1.0 / (side.rows - 1.0);
        let shares =
            xs.iter().zip(&ys).map(|(x, y)| [x * y * weight, x * x * weight, y * y * weight]);
        Ok(leave_one_out([side.correlation(0, 1), 1.0, 1.0], shares))
    }
}
