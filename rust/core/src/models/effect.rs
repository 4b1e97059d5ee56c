//! For whom a treatment works: an unusual difference between the mean outcomes of two arms.
//!
//! With covariates, each arm's mean is that of cross-fitted doubly robust scores (Robins, Rotnitzky
//! and Zhao 1994; Chernozhukov et al. 2018). Rows count by `e (1 - e)`, where `e` is their chance of
//! treatment (Li, Morgan and Zaslavsky 2018), so no rare row carries a huge weight.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;

use super::kernels::linear::{chance, linearised, start};
use super::slope::Slope;
use super::{Fit, Model, Score, Traits, Variety};
use crate::adjust::Adjusted;
use crate::data::{Cover, Design, Parent, Sample, Split, shares_of, take};
use crate::inference::{Estimand, Estimate, Estimator, Inference};
use crate::simd::dot;
use crate::{Error, Job, Result};

/// Each part of the rows is predicted from the others.
const FOLDS: usize = 5;
/// In each stage of the fit of the propensities. Where an arm has no rows, each step moves the
/// log-odds by 1 or more, and so past the limit below.
const NEWTON_STEPS: usize = 3;
/// A row has no counterpart where its odds of treatment are this many times above or below the
/// table's. With equal arms, that is the usual limit of 5% and 95%.
const MOST_ODDS: f64 = 19.0;
/// The rows with a counterpart that each arm of each side needs, for its spread to be known.
const FEWEST_IN_ARM: usize = 5;

/// The targets are the arm, 1 for treated and 0 for control, and the outcome.
#[derive(Clone, Deserialize)]
pub struct Effect {}

pub(crate) struct Fitted {
    /// The slope of the outcome on the arm, less what covariates predict of each (Robinson 1988).
    /// It has the same aim as the scores, and serves the search.
    slope: Box<dyn Model>,
    /// The rows of the treated and of the controls, and those with a counterpart.
    arms: [Cover; 2],
    matched: Cover,
    /// For each arm, each row's score for its outcome under that arm, and its weight.
    scores: [Vec<f64>; 2],
    weights: [Vec<f64>; 2],
    inference: Inference,
}

/// Each row's fold. Rows that depend on each other share one.
fn folds(sample: &Sample) -> Vec<usize> {
    let clusters = sample.design.clusters.iter().find(|clusters| clusters.count >= 2 * FOLDS);
    let mut folds: Vec<usize> =
        (0..clusters.map_or(sample.rows(), |c| c.count)).map(|i| i % FOLDS).collect();
    folds.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(sample.seed));
    clusters.map(|clusters| take(&folds, &clusters.of)).unwrap_or(folds)
}

/// Predictions of `target` for every row, from the rows of other folds that have a weight.
fn cross_fit(
    target: &[f64],
    design: &Design,
    weights: &[f64],
    folds: &[usize],
    job: &Job,
) -> Result<Vec<f64>> {
    let basis =
        Adjusted::under(design, vec![target.to_vec()], &shares_of(weights.to_vec()), job)?.0.basis;
    let residuals = job.map(FOLDS, |held| {
        let others =
            weights.iter().zip(folds).map(|(weight, &fold)| weight * f64::from(fold != held));
        let (shares, mut residuals) = (shares_of(others.collect()), target.to_vec());
        basis.projection(&shares, job)?.take_from(&mut residuals);
        Ok(residuals)
    })?;
    Ok((0..target.len()).map(|row| target[row] - residuals[folds[row]][row]).collect())
}

/// Each row's chance of treatment, by logistic regression. Newton's method runs on all rows, first
/// with lines alone, and its last step is cross-fitted.
fn propensities(
    arm: &[f64],
    design: &Design,
    shares: &[f64],
    folds: &[usize],
    job: &Job,
) -> Result<Vec<f64>> {
    let (overall, least) = start(arm, shares);
    let mut logits = vec![overall; arm.len()];
    for linear in [true, false] {
        let (working, weights) = linearised(arm, &logits, shares, least);
        let design = Design { linear, ..design.clone() };
        let basis = Adjusted::under(&design, vec![working], &weights, job)?.0.basis;
        for _ in 0..NEWTON_STEPS {
            let (working, weights) = linearised(arm, &logits, shares, least);
            logits.clone_from(&working);
            basis.projection(&weights, job)?.take_from(&mut logits);
            logits.iter_mut().zip(working).for_each(|(residual, z)| *residual = z - *residual);
        }
    }
    let (working, weights) = linearised(arm, &logits, shares, least);
    Ok(cross_fit(&working, design, &weights, folds, job)?.into_iter().map(chance).collect())
}

impl Effect {
    pub(super) fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        Ok(Box::new(self.fitted(sample, job)?))
    }

    pub(crate) fn fitted(&self, sample: &Sample, job: &Job) -> Result<Fitted> {
        let (design, rows) = (&sample.design, sample.rows());
        let (arm, outcome) = (&sample.targets[0], &sample.targets[1]);
        let arms = [1.0, 0.0].map(|own| Cover::from_fn(rows, |row| arm[row] == own));
        let shares = design.shares(rows);
        let in_arm = |own: &Cover| {
            Vec::from_iter((0..rows).map(|row| shares[row] * f64::from(own.contains(row))))
        };
        let mut weights = arms.each_ref().map(in_arm);
        let (mut scores, mut matched) = ([outcome.clone(), outcome.clone()], Cover::all(rows));
        let mut searched = sample.targets.to_vec();
        if !design.covariates.is_empty() {
            let folds = folds(sample);
            let chances = propensities(arm, design, &shares, &folds, job)?;
            let overall = dot(arm, &shares);
            let odds = |row: usize| chances[row] / (1.0 - chances[row]) * (1.0 - overall) / overall;
            matched =
                Cover::from_fn(rows, |row| (MOST_ODDS.recip()..=MOST_ODDS).contains(&odds(row)));
            if arms.iter().any(|own| own.overlap(&matched) < 2 * FEWEST_IN_ARM) {
                return Err(Error::Invalid(
                    "Too few rows have a counterpart in the other arm: the columns in adjust all \
                     but decide who is treated, or an arm is tiny."
                        .into(),
                ));
            }
            let [treated, control] =
                weights.each_ref().map(|own| cross_fit(outcome, design, own, &folds, job));
            let (treated, control) = (treated?, control?);
            for row in 0..rows {
                let (e, t, y) = (chances[row], arm[row], outcome[row]);
                let values = [
                    shares[row] * e * (1.0 - e),
                    treated[row] + t * (y - treated[row]) / e,
                    control[row] + (1.0 - t) * (y - control[row]) / (1.0 - e),
                    t - e,
                    y - e * treated[row] - (1.0 - e) * control[row],
                ];
                [
                    weights[0][row],
                    scores[0][row],
                    scores[1][row],
                    searched[0][row],
                    searched[1][row],
                ] = if matched.contains(row) { values } else { [0.0; 5] };
                weights[1][row] = weights[0][row];
            }
        }
        let plain = Design { covariates: Arc::default(), ..design.clone() };
        let searched =
            Sample { targets: Arc::new(searched), design: plain.clone(), seed: sample.seed };
        // The pooled test must know which rows count.
        let counted = (!design.covariates.is_empty()).then(|| weights[0].clone().into());
        let inference =
            Inference::new(&Design { weights: counted.or(plain.weights.clone()), ..plain });
        Ok(Fitted {
            slope: Slope {}.build(&searched, job)?,
            arms,
            matched,
            scores,
            weights,
            inference,
        })
    }
}

impl Fitted {
    /// The treated's and the controls' mean on `rows`.
    fn means(&self, rows: &Cover) -> [Estimate; 2] {
        let matched = rows.and(&self.matched);
        [0, 1].map(|arm| {
            let shares = shares_of(rows.gather(&self.weights[arm]));
            let mean = Estimate::weighted_mean(rows.gather(&self.scores[arm]), &shares);
            if self.arms[arm].overlap(&matched) > 0 {
                mean
            } else {
                Estimate { value: f64::NAN, ..mean }
            }
        })
    }

    /// The effect in `rows` with these further weights, if they have enough of both arms.
    pub(crate) fn effect_in(&self, rows: &[u32], tapers: &[f64]) -> Option<Estimate> {
        let means = [0, 1].map(|arm| {
            let counts = |row: &usize| self.arms[arm].contains(*row) && self.matched.contains(*row);
            let size = rows.iter().map(|&row| row as usize).filter(counts).count();
            let weights = take(&self.weights[arm], rows).into_iter().zip(tapers);
            let shares = shares_of(weights.map(|(weight, taper)| weight * taper).collect());
            (size >= FEWEST_IN_ARM)
                .then(|| Estimate::weighted_mean(take(&self.scores[arm], rows), &shares))
        });
        let [treated, control] = means;
        Some(effect(&[treated?, control?]))
    }

    fn has_both_arms(&self, rows: &Cover) -> bool {
        let matched = rows.and(&self.matched);
        self.arms.iter().all(|arm| arm.overlap(&matched) >= FEWEST_IN_ARM)
    }
}

fn effect([treated, control]: &[Estimate; 2]) -> Estimate {
    let influence = treated.influence.iter().zip(&control.influence).map(|(a, b)| a - b);
    Estimate::new(treated.value - control.value, influence.collect())
}

impl Estimator for Fitted {
    fn estimates(&self, rows: &Cover, _: &Job) -> Result<Vec<Estimate>> {
        Ok(vec![effect(&self.means(rows))])
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        self.slope.traits()
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.slope.score(parent, splits, job)
    }

    /// The values are the effect, its interval, the arms' means and sizes, and the rows that have
    /// no counterpart.
    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let covers = [cover, &cover.complement()];
        let means = covers.map(|rows| self.means(rows));
        let effects = means.each_ref().map(|means| vec![effect(means)]);
        let contrast =
            self.inference.contrasts_of(self, [&effects[0], &effects[1]], covers, job)?[0];
        let is_known = covers.iter().all(|rows| self.has_both_arms(rows));
        let known = |value: f64| if is_known { value } else { f64::NAN };
        let values = [0, 1].map(|side| {
            let (rows, effect) = (covers[side], &effects[side][0]);
            let margin = if self.has_both_arms(rows) {
                self.inference.margin(effect, rows)
            } else {
                f64::NAN
            };
            let sizes = self.arms.each_ref().map(|arm| arm.overlap(rows) as f64);
            let unmatched = (rows.size() - rows.overlap(&self.matched)) as f64;
            let [treated, control] = means[side].each_ref().map(|mean| mean.value);
            let effect = effect.value;
            vec![
                effect,
                effect - margin,
                effect + margin,
                treated,
                control,
                sizes[0],
                sizes[1],
                unmatched,
            ]
        });
        let z = known(contrast.difference() / contrast.variances.iter().sum::<f64>().sqrt());
        let (low, high) = contrast.interval(1.0);
        Ok(Fit {
            z,
            interval: Some((known(low), known(high))),
            ..Fit::new(z.abs(), values, known(contrast.p_value))
        })
    }

    /// The share of the treated is no range: it does not excuse a difference.
    fn estimands(&self, job: &Job) -> Result<Vec<Estimand>> {
        let estimands = self.slope.estimands(job)?.into_iter();
        Ok(estimands.map(|estimand| Estimand { ranges: Vec::new(), ..estimand }).collect())
    }

    fn admits(&self, cover: &Cover, _: Variety, _: &Job) -> bool {
        self.has_both_arms(cover) && self.has_both_arms(&cover.complement())
    }

    fn influence(&self, job: &Job) -> Option<Vec<f64>> {
        self.slope.influence(job)
    }
}
