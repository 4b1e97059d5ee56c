//! An unusual logistic classifier, by the Wald statistic of the difference in coefficients.
//!
//! Fitting both sides of every candidate would take minutes. The search ranks by the score test of
//! the same hypothesis, which needs only sums at the whole table's fit; results get full fits.

use nalgebra::{DMatrix, DVector};
use serde::Deserialize;

use super::kernels::moments::{Moments, Side};
use super::kernels::sums::{self, Features};
use super::regression::{in_own_units, invert, quadratic};
use super::{Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::tails::chi_squared_tail;
use crate::inference::{Estimand, standard_scores};
use crate::{Error, Job, Result};

const MOST_STEPS: usize = 50;
/// Rows enough to show, nearly always, that the classes of a larger set overlap.
const PROBE_ROWS: usize = 512;

/// Standardised predictors row by row, each row led by a 1, and the response.
struct Observations {
    terms: usize,
    rows: Vec<f64>,
    response: Vec<f64>,
}

/// The gradient and the lower triangle of the information, row by row.
struct Derivatives<'a, F> {
    observations: &'a Observations,
    /// The fitted chance of a yes in a row.
    chance: F,
}

impl<F: Fn(usize) -> f64 + Sync> Features for Derivatives<'_, F> {
    fn count(&self) -> usize {
        self.observations.terms * (self.observations.terms + 3) / 2
    }

    #[inline(always)]
    fn write(&self, rows: &[u32], stride: usize, out: &mut [f64]) {
        let Observations { terms, rows: values, response } = self.observations;
        for (out, &row) in out.chunks_exact_mut(stride).zip(rows) {
            let x = &values[row as usize * terms..][..*terms];
            let chance = (self.chance)(row as usize);
            let (gradient, information) = out.split_at_mut(*terms);
            for (i, &value) in x.iter().enumerate() {
                gradient[i] = value * (response[row as usize] - chance);
                let weighted = value * chance * (1.0 - chance);
                let line = &mut information[i * (i + 1) / 2..][..=i];
                line.iter_mut().zip(x).for_each(|(entry, other)| *entry = weighted * other);
            }
        }
    }
}

fn unpack(sums: &[f64], terms: usize) -> (DVector<f64>, DMatrix<f64>) {
    let entry = |i: usize, j: usize| sums[terms + i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
    (DVector::from_column_slice(&sums[..terms]), DMatrix::from_fn(terms, terms, entry))
}

/// The maximum of the likelihood.
struct Maximum {
    coefficients: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl Observations {
    #[inline(always)]
    fn chance(&self, row: usize, coefficients: &DVector<f64>) -> f64 {
        let x = &self.rows[row * self.terms..][..self.terms];
        let logit: f64 = x.iter().zip(coefficients.as_slice()).map(|(x, b)| x * b).sum();
        1.0 / (1.0 + (-logit).exp())
    }

    /// Twice the negative log-likelihood of `cover`, under the fitted `chance` of each row.
    fn deviance(&self, cover: &Cover, chance: impl Fn(usize) -> f64) -> f64 {
        let likelihood = |row: usize| (1.0 - self.response[row] - chance(row)).abs();
        -2.0 * cover.iter().map(|row| likelihood(row).max(f64::EPSILON).ln()).sum::<f64>()
    }

    /// Newton's method. `None` where the predictors are dependent or separate the classes, as the
    /// steps then never shrink.
    fn fit(&self, rows: &[u32], job: &Job) -> Result<Option<Maximum>> {
        let mut coefficients = DVector::zeros(self.terms);
        for _ in 0..MOST_STEPS {
            job.check()?;
            let chance = |row| self.chance(row, &coefficients);
            let sums = sums::total(&Derivatives { observations: self, chance }, rows);
            let (gradient, information) = unpack(&sums, self.terms);
            let Some(covariance) = invert(information) else { break };
            let step = &covariance * gradient;
            coefficients += &step;
            if step.iter().zip(&coefficients).all(|(step, b)| step.abs() < 1e-8 * (1.0 + b.abs())) {
                return Ok(Some(Maximum { coefficients, covariance }));
            }
        }
        Ok(None)
    }
}

#[derive(Clone, Deserialize)]
pub struct Logistic {}

struct Fitted {
    moments: Moments,
    whole: Side,
    observations: Observations,
    /// The whole table's fit to each row.
    chances: Vec<f64>,
    /// The sums of [`Derivatives`] over the whole table.
    totals: Vec<f64>,
}

impl Logistic {
    pub(super) fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        let targets = &sample.targets;
        let moments = Moments::new(targets);
        job.check()?;
        let everything = moments.everything();
        let mut whole = moments.side(&everything);
        // Predictors are measured from their medians. One wild value would carry a mean so far off
        // that the other rows looked constant.
        whole.offsets.fill(0.0);
        let terms = targets.len();
        let mut rows = vec![1.0; everything.size() * terms];
        for target in 0..terms - 1 {
            job.check()?;
            let values = moments.standardised(target, &everything, &whole);
            rows.chunks_exact_mut(terms)
                .zip(values)
                .for_each(|(row, value)| row[target + 1] = value);
        }
        let observations = Observations { terms, rows, response: targets[terms - 1].clone() };
        let Some(Maximum { coefficients, .. }) = observations.fit(&everything.rows(), job)? else {
            return Err(Error::Invalid(
                "No logistic model fits the whole table: the predictors depend linearly on each \
                 other, or separate the two classes perfectly."
                    .into(),
            ));
        };
        let chances: Vec<f64> =
            everything.iter().map(|row| observations.chance(row, &coefficients)).collect();
        job.check()?;
        let derivatives =
            Derivatives { observations: &observations, chance: |row: usize| chances[row] };
        let totals = sums::total(&derivatives, &everything.rows());
        Ok(Box::new(Fitted { moments, whole, observations, chances, totals }))
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        let terms = self.observations.terms as f64;
        let nanos_per_candidate = 1000.0 + 5.0 * terms.powi(3);
        Traits {
            signed: false,
            nanos_per_candidate,
            nanos_per_row: 0.1 + 0.02 * terms * terms,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let derivatives = Derivatives {
            observations: &self.observations,
            chance: |row: usize| self.chances[row],
        };
        let terms = self.observations.terms;
        sums::each_cut(
            &derivatives,
            &parent.rows,
            splits,
            job,
            || (),
            |(), _, _, inside, rest| {
                rest.iter_mut()
                    .zip(&self.totals)
                    .zip(inside)
                    .for_each(|((rest, all), own)| *rest = all - own);
                let sides = [inside, rest].map(|sums| unpack(sums, terms));
                let statistic = sides
                    .into_iter()
                    .map(|(gradient, information)| quadratic(&gradient, information))
                    .sum();
                Score::of_chi_squared(statistic, statistic, terms)
            },
        )
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let inside = self.observations.fit(&cover.rows(), job)?;
        let others = cover.complement();
        let rest = self.observations.fit(&others.rows(), job)?;
        let score = inside.as_ref().zip(rest.as_ref()).map_or(f64::NAN, |(a, b)| {
            quadratic(&(&a.coefficients - &b.coefficients), &a.covariance + &b.covariance)
        });
        // Where a small subgroup has many of a rare class, the Wald statistic overstates the
        // evidence. The likelihood ratio does not, so the smaller of the two is tested.
        let gain = |side: &Cover, fit: &Maximum| {
            self.observations.deviance(side, |row| self.chances[row])
                - self
                    .observations
                    .deviance(side, |row| self.observations.chance(row, &fit.coefficients))
        };
        let ratio = match (&inside, &rest) {
            (Some(inside), Some(rest)) => gain(cover, inside) + gain(&others, rest),
            _ => f64::NAN,
        };
        let terms = self.observations.terms;
        let own = |estimate: Option<Maximum>| {
            let known = |e: Maximum| in_own_units(&e.coefficients, &self.moments, &self.whole);
            estimate.map_or(vec![f64::NAN; terms], known)
        };
        Ok(Fit::new(score, [inside, rest].map(own), chi_squared_tail(score.min(ratio), terms)))
    }

    /// The rows' contributions to the score of each coefficient, made uncorrelated.
    fn estimands(&self, job: &Job) -> Result<Vec<Estimand>> {
        let Observations { terms, rows, response } = &self.observations;
        let information = unpack(&self.totals, *terms).1.cholesky();
        let Some(whitening) = information.and_then(|factor| factor.l().try_inverse()) else {
            return Ok(Vec::new());
        };
        let predictor = |target: usize| (target, standard_scores(&self.moments.targets[target]));
        let ranges: Vec<_> = (0..terms - 1).map(predictor).collect();
        job.map(*terms, |term| {
            let part = |((x, yes), chance): ((&[f64], &f64), &f64)| {
                whitening.row(term).iter().zip(x).map(|(a, x)| a * x).sum::<f64>() * (yes - chance)
            };
            let parts: Vec<f64> =
                rows.chunks_exact(*terms).zip(response).zip(&self.chances).map(part).collect();
            // A rare class has tiny parts in most rows, so they are scaled by their mean square.
            let scale = (parts.len() as f64).sqrt();
            let scores = parts.iter().map(|part| (part * scale) as f32).collect::<Vec<_>>();
            Ok(Estimand {
                ranges: ranges.clone(),
                free_noise: false,
                ..Estimand::mean(scores.into())
            })
        })
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn admits(&self, cover: &Cover, variety: Variety, job: &Job) -> bool {
        let fits = |rows: &[u32]| matches!(self.observations.fit(rows, job), Ok(Some(_)));
        let overlaps = |side: &Cover| {
            let rows = side.rows();
            let probe: Vec<u32> =
                rows.iter().copied().step_by(rows.len() / PROBE_ROWS + 1).collect();
            fits(&probe) || (probe.len() < rows.len() && fits(&rows))
        };
        variety.is_in(&self.moments.targets, cover)
            && overlaps(cover)
            && overlaps(&cover.complement())
    }
}
