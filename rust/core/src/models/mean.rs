//! Classic subgroup discovery: an unusual mean or rate, or the rule that best picks out a class.

use serde::Deserialize;

use super::kernels::moments::{rescale, rough_median};
use super::kernels::sums;
use super::{Fit, Model, Score, Traits};
use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::proportions::{fisher_exact, newcombe};
use crate::inference::{Contrast, Estimand, standard_scores};
use crate::{Job, Result};

#[derive(Clone, Deserialize)]
pub struct Mean {
    /// Compare with the whole table, not with the rest.
    pub against_all: bool,
}

/// The mean of zeros and ones.
#[derive(Clone, Deserialize)]
pub struct Rate {
    pub against_all: bool,
}

/// The F1 score of the subgroup as a prediction of the ones.
#[derive(Clone, Deserialize)]
pub struct Rule {}

impl Mean {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        Ok(Fitted::boxed(sample, Goal::Mean, self.against_all))
    }
}

impl Rate {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        Ok(Fitted::boxed(sample, Goal::Rate, self.against_all))
    }
}

impl Rule {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        Ok(Fitted::boxed(sample, Goal::Rule, false))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Mean,
    Rate,
    Rule,
}

/// `z` is the difference in means over its standard error, on the whole table's variance.
struct Fitted {
    goal: Goal,
    against_all: bool,
    sample: Sample,
    /// The target in standard deviations from its mean.
    standard: Vec<f64>,
    mean: f64,
    deviation: f64,
}

impl Fitted {
    fn boxed(sample: &Sample, goal: Goal, against_all: bool) -> Box<dyn Model> {
        let mut standard = sample.targets[0].clone();
        let rows = standard.len() as f64;
        let centre = rough_median(&standard);
        let (unit, _) = rescale(&mut standard, centre);
        let offset = standard.iter().sum::<f64>() / rows;
        let freedom = if goal == Goal::Mean { rows - 1.0 } else { rows };
        let spread = (standard.iter().map(|v| (v - offset).powi(2)).sum::<f64>() / freedom).sqrt();
        standard.iter_mut().for_each(|value| *value = (*value - offset) / spread);
        let (mean, deviation) = (centre + offset * unit, spread * unit);
        Box::new(Self { goal, against_all, sample: sample.clone(), standard, mean, deviation })
    }

    fn score_of(&self, sum: f64, size: usize) -> Score {
        let (size, rows) = (size as f64, self.standard.len() as f64);
        let outside = if self.against_all { 1.0 } else { 1.0 - size / rows };
        let mean = self.mean + self.deviation * sum / size;
        let score = Score::of_z(sum / (size * outside).sqrt(), mean);
        match self.goal {
            Goal::Rule => Score {
                score: 2.0 * (mean * size).round() / (size + (self.mean * rows).round()),
                ..score
            },
            _ => score,
        }
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        Traits { ranks_by_score: self.goal == Goal::Rule, ..Traits::ADDITIVE }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        sums::each_cut(
            &self.standard,
            &parent.rows,
            splits,
            job,
            || (),
            |(), _, cut, inside, _| self.score_of(inside[0], cut.size),
        )
    }

    fn fit(&self, cover: &Cover, _: &Job) -> Result<Fit> {
        let covers = [cover, &cover.complement()];
        let sides = covers.map(|side| side.gather(&self.standard));
        let score = self.score_of(sides[0].iter().sum(), cover.size());
        let [inside, outside] = covers.map(|side| average(side.gather(&self.sample.targets[0])));
        let [size, others] = covers.map(|side| side.size() as f64);
        let ones = [inside * size, outside * others];
        let (p_value, (low, high)) = if self.goal == Goal::Mean {
            let contrast = Contrast::of_means(sides, covers, &self.sample.design);
            let margin = contrast.margin * self.deviation;
            (contrast.p_value, (inside - outside - margin, inside - outside + margin))
        } else {
            (fisher_exact(ones, [size, others]), newcombe([inside, outside], [size, others]))
        };
        if self.goal == Goal::Rule {
            let recall = ones[0] / (ones[0] + ones[1]);
            return Ok(Fit::new(score.score, [vec![inside, recall], Vec::new()], p_value));
        }
        // The gap to the whole table is a fixed share of the gap to the rest: one test serves both.
        let (reference, share) =
            if self.against_all { (self.mean, others / (size + others)) } else { (outside, 1.0) };
        Ok(Fit {
            z: score.strength,
            interval: Some((low * share, high * share)),
            ..Fit::new(score.score, [vec![inside], vec![reference]], p_value)
        })
    }

    fn estimands(&self, _: &Job) -> Result<Vec<Estimand>> {
        let mean = || Estimand {
            free_noise: self.goal == Goal::Mean,
            ..Estimand::mean(standard_scores(&self.sample.targets[0]))
        };
        Ok(Vec::from_iter((self.goal != Goal::Rule).then(mean)))
    }

    fn influence(&self, _: &Job) -> Option<Vec<f64>> {
        Some(self.standard.clone())
    }
}

fn average(mut values: Vec<f64>) -> f64 {
    let centre = rough_median(&values);
    let (unit, _) = rescale(&mut values, centre);
    centre + values.iter().sum::<f64>() / values.len() as f64 * unit
}
