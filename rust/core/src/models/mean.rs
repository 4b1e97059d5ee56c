//! Classic subgroup discovery: an unusual mean or rate, or the rule that best picks out a class.

use statrs::function::factorial::ln_binomial;

use super::contrast::{Contrast, Z_95};
use super::moments::{rescale, rough_median};
use super::{Fit, Model, Score, Spec, Targets, Traits, sums};
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Mean,
    /// The mean of zeros and ones.
    Rate,
    /// The F1 score of the subgroup as a prediction of the ones.
    Rule,
}

/// `z` is the difference in means over its standard error, on the whole table's variance.
pub struct Mean {
    goal: Goal,
    against_all: bool,
    targets: Targets,
    /// The target in standard deviations from its mean.
    standard: Vec<f64>,
    mean: f64,
    deviation: f64,
}

impl Mean {
    pub fn new(targets: &Targets, goal: Goal, spec: &Spec) -> Self {
        let mut standard = targets[0].clone();
        let rows = standard.len() as f64;
        let centre = rough_median(&standard);
        let (unit, _) = rescale(&mut standard, centre);
        let offset = standard.iter().sum::<f64>() / rows;
        let freedom = if goal == Goal::Mean { rows - 1.0 } else { rows };
        let spread = (standard.iter().map(|v| (v - offset).powi(2)).sum::<f64>() / freedom).sqrt();
        standard.iter_mut().for_each(|value| *value = (*value - offset) / spread);
        let (mean, deviation) = (centre + offset * unit, spread * unit);
        Self {
            goal,
            against_all: spec.against_all,
            targets: targets.clone(),
            standard,
            mean,
            deviation,
        }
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

impl Model for Mean {
    fn traits(&self) -> Traits {
        Traits { scored_by_strength: self.goal != Goal::Rule, ..Traits::ADDITIVE }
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
        let rest = cover.complement();
        let sides = [cover, &rest].map(|side| side.gather(&self.standard));
        let score = self.score_of(sides[0].iter().sum(), cover.size());
        let [inside, outside] = [cover, &rest].map(|side| average(side.gather(&self.targets[0])));
        let [size, others] = [cover.size(), rest.size()].map(|rows| rows as f64);
        let (p_value, (low, high)) = if self.goal == Goal::Mean {
            let Contrast { p_value, margin } = Contrast::of_means(&sides[0], &sides[1]);
            let margin = margin * self.deviation;
            (p_value, (inside - outside - margin, inside - outside + margin))
        } else {
            (
                fisher_exact([inside * size, outside * others], [size, others]),
                newcombe([inside, outside], [size, others]),
            )
        };
        // The gap to the whole table is a fixed share of the gap to the rest: one test serves both.
        let share = if self.against_all { others / (size + others) } else { 1.0 };
        let names = match (self.goal, self.against_all) {
            (Goal::Rule, _) => {
                let recall = inside * size / (inside * size + outside * others);
                return Ok(Fit::of_numbers(
                    score.score,
                    &[("precision", inside), ("recall", recall)],
                    p_value,
                    None,
                ));
            }
            (Goal::Mean, false) => ["mean", "mean_complement"],
            (Goal::Mean, true) => ["mean", "mean_all"],
            (Goal::Rate, false) => ["rate", "rate_complement"],
            (Goal::Rate, true) => ["rate", "rate_all"],
        };
        let reference = if self.against_all { self.mean } else { outside };
        let numbers = [(names[0], inside), (names[1], reference), ("z", score.strength)];
        Ok(Fit::of_numbers(score.score, &numbers, p_value, Some((low * share, high * share))))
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

/// Fisher's exact test, as twice the smaller tail.
fn fisher_exact(ones: [f64; 2], sizes: [f64; 2]) -> f64 {
    if sizes.contains(&0.0) {
        return f64::NAN;
    }
    // The side with the higher rate, whose upper tail is the smaller.
    let high = usize::from(ones[1] * sizes[0] > ones[0] * sizes[1]);
    let [mut own, mut other] = [high, 1 - high].map(|side| ones[side].round());
    let (size, others) = (sizes[high], sizes[1 - high]);
    let ways = |rows: f64, chosen: f64| ln_binomial(rows as u64, chosen as u64);
    let mut term = (ways(size, own) + ways(others, other) - ways(size + others, own + other)).exp();
    let mut tail = 0.0;
    while term > tail * 1e-17 {
        tail += term;
        term *= (size - own) * other / ((own + 1.0) * (others - other + 1.0));
        (own, other) = (own + 1.0, other - 1.0);
    }
    (2.0 * tail).min(1.0)
}

/// Newcombe's (1998) interval for a difference of rates, from Wilson's interval for each.
fn newcombe(rates: [f64; 2], sizes: [f64; 2]) -> (f64, f64) {
    let [(below, above), (other_below, other_above)] = [0, 1].map(|side| {
        let (rate, pull) = (rates[side], Z_95 * Z_95 / sizes[side]);
        let middle = (rate + pull / 2.0) / (1.0 + pull);
        let half = (pull * (rate * (1.0 - rate) + pull / 4.0)).sqrt() / (1.0 + pull);
        (rate - middle + half, middle + half - rate)
    });
    let difference = rates[0] - rates[1];
    (difference - below.hypot(other_above), difference + above.hypot(other_below))
}
