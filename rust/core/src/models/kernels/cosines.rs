//! A cheap picture of how targets are distributed: the cosines `cos(k π u)` of each target's ranks
//! `u`, which run from 0 to 1.
//!
//! The correlations between two targets' cosines are the first Fourier coefficients of their copula:
//! a line shows in the first of each, a parabola in x's second, a ring in both seconds. They are
//! sums over rows, so every cut of a column costs one pass. They are bounded, so a test on them
//! holds far into its tail, where a few dozen random splits tell nothing.

use std::sync::Arc;

use super::moments::Moments;
use crate::data::{Cover, Design, Parent, Sample, Split};
use crate::inference::Contrast;
use crate::inference::tails::bonferroni;
use crate::models::Score;
use crate::rank::Levels;
use crate::{Job, Result};

pub struct Cosines {
    moments: Moments,
    design: Design,
    /// The pairs of cosines that belong to different targets.
    pairs: Vec<(usize, usize)>,
}

impl Cosines {
    /// Up to `count` cosines of each target.
    pub fn new(sample: &Sample, count: usize, job: &Job) -> Result<Self> {
        let (mut columns, mut owners) = (Vec::new(), Vec::new());
        for (target, values) in sample.targets.iter().enumerate() {
            let Levels { dense, starts, .. } = &Levels::of(values, job)?;
            let step = std::f64::consts::FRAC_PI_2 / dense.len() as f64;
            // A target of L levels is told completely by L - 1 cosines.
            let cosines = job.map(count.min(starts.len().saturating_sub(2)).max(1), |k| {
                let cosine =
                    |ends: &[u32]| ((k + 1) as f64 * step * f64::from(ends[0] + ends[1])).cos();
                let of_level: Vec<f64> = starts.windows(2).map(cosine).collect();
                job.check()?;
                Ok(dense.iter().map(|&level| of_level[level as usize]).collect::<Vec<_>>())
            })?;
            owners.extend(cosines.iter().map(|_| target));
            columns.extend(cosines);
        }
        let pairs = (0..owners.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
        let pairs = pairs.filter(|&(i, j)| owners[i] != owners[j]).collect();
        job.check()?;
        Ok(Self { moments: Moments::new(&Arc::new(columns)), design: sample.design.clone(), pairs })
    }

    /// For every cut, how far its cosines correlate otherwise than the rest's.
    pub fn screen(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<f64>> {
        let scores = self.moments.each_cut(parent, splits, job, |inside, rest| {
            let gaps =
                self.pairs.iter().map(|&(i, j)| inside.correlation(i, j) - rest.correlation(i, j));
            let squares: f64 = gaps.filter(|gap| !gap.is_nan()).map(|gap| gap * gap).sum();
            Score { score: squares / (inside.rows.recip() + rest.rows.recip()), ..Score::UNDEFINED }
        })?;
        Ok(scores.iter().map(|score| score.score).collect())
    }

    /// The test that the targets depend on each other alike on both sides; with `margins`, also
    /// that each is distributed alike.
    pub fn p_value(&self, cover: &Cover, margins: bool, job: &Job) -> Result<f64> {
        let covers = [cover, &cover.complement()];
        let mut p_values =
            self.moments.correlation_tests(covers, &self.pairs, &self.design, job)?;
        for cosine in self.moments.targets.iter().filter(|_| margins) {
            job.check()?;
            let sides = covers.map(|cover| cover.gather(cosine));
            p_values.push(Contrast::of_means(sides, covers, &self.design).p_value);
        }
        Ok(bonferroni(&p_values))
    }
}
