//! An unusual correlation: Fisher's z of the subgroup against the rest (Downar 2014, section 4.3).

use serde::Deserialize;

use super::kernels::{Kendall, Kernel, Orders, Pearson, Spearman, Tabular, tabular};
use super::{Closeness, Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Parent, Sample, Split, Targets};
use crate::inference::tails::Z_95;
use crate::inference::{
    Contrast, Estimand, Estimate, Estimator, Inference, Scores, Statistic, normal_scores,
    standard_scores,
};
use crate::measures::{Method, fisher};
use crate::rank::Levels;
use crate::{Job, Result};

/// A correlation this close to ±1 is perfect but for rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Deserialize)]
pub struct Correlation {
    /// Pearson's, Spearman's or Kendall's.
    pub method: Method,
}

impl Correlation {
    /// The model, on the kernel that suits the targets.
    pub(super) fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        let targets = &sample.targets;
        if self.method == Method::Pearson {
            let scores = [0, 1].map(|target| standard_scores(&targets[target]));
            return Ok(Fitted::boxed(Pearson::new(targets), sample, scores));
        }
        let (x, y) = job.join(|| Levels::of(&targets[0], job), || Levels::of(&targets[1], job));
        let levels = [x?, y?];
        let scores = job.join(|| normal_scores(&levels[0]), || normal_scores(&levels[1])).into();
        Ok(match (self.method, tabular::suits(&levels)) {
            (Method::Kendall, true) => Fitted::boxed(Tabular::<true>::new(&levels), sample, scores),
            (_, true) => Fitted::boxed(Tabular::<false>::new(&levels), sample, scores),
            (Method::Kendall, false) => {
                Fitted::boxed(Kendall::new(Orders::new(&levels, job)?), sample, scores)
            }
            _ if levels.iter().any(Levels::has_ties) => {
                Fitted::boxed(Spearman::<2>::new(levels), sample, scores)
            }
            _ => Fitted::boxed(Spearman::<1>::new(levels), sample, scores),
        })
    }
}

struct Fitted<K> {
    kernel: K,
    targets: Targets,
    scores: [Scores; 2],
    inference: Inference,
}

fn is_perfect(r: f64) -> bool {
    1.0 - r.abs() < ROUNDING
}

/// Zou's interval of a difference, with both variances raised to the caution of the test.
pub fn zou_interval(contrast: &Contrast) -> (f64, f64) {
    let caution = (contrast.margin / Z_95).powi(2) / contrast.variances.iter().sum::<f64>();
    let [(a, u), (b, v)] =
        [0, 1].map(|side| (contrast.tested[side].tanh(), contrast.variances[side] * caution));
    fisher::zou_interval(a, u, b, v, 0.95)
}

impl<K: Kernel> Fitted<K> {
    fn boxed(kernel: K, sample: &Sample, scores: [Scores; 2]) -> Box<dyn Model> {
        let inference = Inference::new(&sample.design);
        Box::new(Self { kernel, targets: sample.targets.clone(), scores, inference })
    }

    fn variance(rows: usize) -> f64 {
        fisher::variance(K::METHOD, rows as f64).unwrap_or(f64::NAN)
    }

    /// A perfect correlation has an infinite z. It counts as half a swap of neighbours short of
    /// perfect, or as far short as rounding reaches.
    fn tempered(r: f64, rows: usize) -> f64 {
        if !is_perfect(r) {
            return r;
        }
        let n = rows as f64;
        let gap = match K::METHOD {
            Method::Spearman => 6.0 / (n * (n * n - 1.0)),
            Method::Kendall => 2.0 / (n * (n - 1.0)),
            _ => 0.0,
        };
        (1.0 - gap.max(ROUNDING)).copysign(r)
    }

    fn compare(&self, size: usize, inside: f64, rest: f64) -> Score {
        let others = self.targets[0].len() - size;
        let variance = Self::variance(size) + Self::variance(others);
        let perfect = [inside, rest].map(is_perfect);
        if variance.is_infinite() || (perfect == [true; 2] && inside * rest > 0.0) {
            return Score::UNDEFINED;
        }
        let (a, b) = (Self::tempered(inside, size), Self::tempered(rest, others));
        // atanh a - atanh b in one logarithm, and such that mirror images get the very same score.
        let (up, down) = ((1.0 + a) * (1.0 - b), (1.0 - a) * (1.0 + b));
        let difference = if up > down { 0.5 * (up / down).ln() } else { -0.5 * (down / up).ln() };
        Score {
            closeness: [Closeness::of(inside, perfect[0]), Closeness::of(rest, perfect[1])],
            ..Score::of_z(difference / variance.sqrt(), inside)
        }
    }
}

impl<K: Kernel> Estimator for Fitted<K> {
    fn estimates(&self, rows: &Cover, job: &Job) -> Result<Vec<Estimate>> {
        let estimate = self.kernel.jackknife(rows, job)?;
        let r = Self::tempered(estimate.value, rows.size());
        Ok(vec![estimate.as_fisher_z(r, Self::variance(rows.size()))])
    }
}

impl<K: Kernel> Model for Fitted<K> {
    fn traits(&self) -> Traits {
        K::TRAITS
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.kernel
            .each_cut(parent, splits, job, |size, inside, rest| self.compare(size, inside, rest))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let contrast = self.inference.contrasts(self, cover, job)?[0];
        let [inside, rest] = contrast.values;
        let score = self.compare(cover.size(), inside, rest);
        let (low, high) = zou_interval(&contrast);
        let defined = |value: f64| if score.score.is_nan() { f64::NAN } else { value };
        Ok(Fit {
            z: if score.is_perfect() { f64::NAN } else { score.strength },
            closeness: score.closeness,
            interval: Some((defined(low), defined(high))),
            ..Fit::new(score.score, [vec![inside], vec![rest]], defined(contrast.p_value))
        })
    }

    fn estimands(&self, _: &Job) -> Result<Vec<Estimand>> {
        Ok(vec![Estimand::of_pair(Statistic::Correlation, &self.scores)])
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        variety.is_in(&self.targets, cover)
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn influence(&self, job: &Job) -> Option<Vec<f64>> {
        Some(self.kernel.jackknife(&Cover::all(self.targets[0].len()), job).ok()?.influence)
    }
}
