//! The one number that a model class compares, on the rows of a window.

use std::sync::Arc;

use super::{Local, Windows};
use crate::adjust::{Adjusted, standardise};
use crate::data::{Covariate, Design, Sample, effective_size, shares_of, take};
use crate::inference::tails::Z_95;
use crate::inference::{Estimate, proportions};
use crate::measures::designed::{self, Pair};
use crate::measures::{Measure, Method, fisher};
use crate::models::kernels::linear::Linear;
use crate::models::{Spec, effect};
use crate::simd::dot;
use crate::{Error, Job, Result};

/// A window's own column is held fixed where it explains this share of a target's variance there.
/// Less than that moves a correlation by less than that.
const LEAST_SHARE: f64 = 0.02;
/// Backfitting ends when no cell's mean moves by this many standard deviations, or after so many
/// rounds: enough for a column whose correlation with the covariates is 0.97.
const SETTLED: f64 = 1e-7;
const MOST_ROUNDS: usize = 200;

pub enum Estimator {
    Measure(Measure),
    Slope,
    /// With the target at the mean of the covariates, if there are any.
    Mean {
        is_rate: bool,
        adjusted: Option<Vec<f64>>,
    },
    /// The scores are fitted to the whole table, as for a finding.
    Effect(Box<effect::Fitted>),
}

impl Estimator {
    pub fn of(spec: &Spec, sample: &Sample, job: &Job) -> Result<Self> {
        Ok(match spec {
            Spec::Correlation(class) => Self::Measure(class.method.into()),
            Spec::Dependence(class) => Self::Measure(class.method.into()),
            Spec::Slope(_) => Self::Slope,
            Spec::Mean(_) => Self::Mean { is_rate: false, adjusted: None },
            Spec::Rate(_) => Self::Mean { is_rate: true, adjusted: None },
            Spec::Effect(class) => Self::Effect(class.fitted(sample, job)?.into()),
            _ => return Err(Error::Invalid("This model compares more than one number.".into())),
        })
    }

    /// Its method, if it is a correlation with a variance.
    pub fn correlation(&self) -> Option<Method> {
        let Self::Measure(Measure { method, .. }) = *self else { return None };
        fisher::variance(method, 0.0).map(|_| method)
    }

    /// A rough time for one window.
    pub fn nanos(&self, rows: usize) -> f64 {
        let own = if let Self::Measure(measure) = self { measure.nanos(rows) } else { 0.0 };
        1000.0 + 30.0 * rows as f64 + own
    }

    /// The estimator for these windows, where it depends on them. A mean is adjusted by a fit that
    /// gives each stretch of the column its own level; else the covariates would take part of the
    /// curve. That is an analysis of covariance, solved by backfitting.
    pub fn along(&self, sample: &Sample, windows: &Windows, job: &Job) -> Result<Option<Self>> {
        let (&Self::Mean { is_rate, .. }, false) = (self, sample.design.covariates.is_empty())
        else {
            return Ok(None);
        };
        let (shares, mut cells) = (sample.design.shares(sample.rows()), vec![0; sample.rows()]);
        let firsts = windows.spaced(|size| size / 4);
        let mut starts = firsts.iter().map(|&window| windows.span(window).start).peekable();
        let mut cell = 0;
        for (place, &row) in windows.order.iter().enumerate() {
            cell += usize::from(starts.next_if_eq(&place).is_some());
            cells[row as usize] = cell;
        }
        let (fit, scales) = Adjusted::under(&sample.design, sample.targets.to_vec(), &shares, job)?;
        let projection = fit.basis.projection(&shares, job)?;
        let (mut left, mut levels) = (fit.residuals.concat(), vec![0.0; cell + 1]);
        for _ in 0..MOST_ROUNDS {
            job.check()?;
            let mut sums = vec![[0.0, f64::MIN_POSITIVE]; levels.len()];
            for ((&cell, value), share) in cells.iter().zip(&left).zip(&shares) {
                sums[cell] = [sums[cell][0] + value * share, sums[cell][1] + share];
            }
            let moves: Vec<f64> = sums.iter().map(|[sum, share]| sum / share).collect();
            if moves.iter().all(|step| step.abs() < SETTLED) {
                break;
            }
            levels.iter_mut().zip(&moves).for_each(|(level, step)| *level += step);
            left.iter_mut().zip(&cells).for_each(|(value, &cell)| *value -= moves[cell]);
            projection.take_from(&mut left);
        }
        let (mean, spread) = scales[0];
        let value = |(value, &cell): (&f64, &usize)| mean + (value + levels[cell]) * spread;
        let adjusted = Some(left.iter().zip(&cells).map(value).collect());
        Ok(Some(Self::Mean { is_rate, adjusted }))
    }

    /// The value in one window, and the ends of its interval if there is a `band`.
    pub fn point(&self, sample: &Sample, local: &Local, band: bool, job: &Job) -> Result<[f64; 3]> {
        let alone = |value: f64| [value, f64::NAN, f64::NAN];
        if let Self::Measure(measure) = self
            && !(band && self.correlation().is_some())
        {
            let columns = [0, 1].map(|target| take(&sample.targets[target], local.rows));
            return Ok(alone(match local.design.moves_estimates() {
                true => Pair { columns, design: local.design.clone() }.value(measure, job)?,
                false => measure.of(&columns[0], &columns[1], job)?.0,
            }));
        }
        let Some(estimate) = self.estimate(sample, local, job)? else { return Ok(alone(f64::NAN)) };
        let (value, variance) = (estimate.value, local.variance(&estimate));
        let margin = Z_95 * variance.sqrt();
        let (value, (low, high)) = match self {
            _ if variance.is_nan() => return Ok(alone(value)),
            Self::Measure(_) => (value, fisher::interval(value, variance, 0.95)),
            Self::Mean { is_rate: true, .. } => {
                // Wilson's interval, on as many independent rows as would give this variance.
                let (rate, rows) = (value.clamp(0.0, 1.0), local.rows.len());
                let most = effective_size(local.design.shares(rows));
                let worth = rate * (1.0 - rate) / variance;
                (rate, proportions::wilson(rate, if worth > 1.0 { worth.min(most) } else { most }))
            }
            _ => (value, (value - margin, value + margin)),
        };
        Ok([value, low, high])
    }

    /// `None` where it is undefined on these rows.
    pub fn estimate(&self, sample: &Sample, local: &Local, job: &Job) -> Result<Option<Estimate>> {
        let Local { rows, design, offsets } = local;
        let shares = design.shares(rows.len());
        let columns = || sample.targets.iter().map(|all| take(all, rows)).collect::<Vec<_>>();
        let estimate = match self {
            _ if rows.is_empty() => None,
            Self::Measure(measure) => {
                let columns = columns();
                let (pair, design) =
                    ([&columns[0][..], &columns[1]], local.held(&columns, &shares));
                Some(designed::estimate(measure.method, pair, None, &design, job)?.0)
            }
            Self::Slope => {
                let columns = columns();
                let design = local.held(&columns, &shares);
                Linear::least_squares(columns, &design, &shares, job)?.map(|line| line.slope(0))
            }
            Self::Mean { adjusted, .. } => {
                let values = take(adjusted.as_ref().unwrap_or(&sample.targets[0]), rows);
                // A local line, since at either end all of a window lies to one side of its centre.
                let line = offsets.as_ref().map(|offsets| {
                    let columns = vec![offsets.clone(), values.clone()];
                    Linear::least_squares(columns, &Design::default(), &shares, job)
                });
                let line = line.transpose()?.flatten();
                let height =
                    line.map(|line| line.height(&[0.0])).filter(|own| own.value.is_finite());
                Some(height.unwrap_or_else(|| Estimate::weighted_mean(values.clone(), &shares)))
            }
            Self::Effect(fitted) => {
                // The scores' weights have the sampling weights in them already.
                let tapers = shares.iter().zip(*rows);
                let tapers = tapers.map(|(share, &row)| share / sample.design.weight(row as usize));
                fitted.effect_in(rows, &shares_of(tapers.collect()))
            }
        };
        Ok(estimate.filter(|estimate| !estimate.value.is_nan()))
    }
}

impl Local<'_> {
    /// The design, with the column itself held fixed where it moves a target within the window.
    /// Else that shift would pass for a relation.
    fn held(&self, targets: &[Vec<f64>], shares: &[f64]) -> Design {
        let mut design = self.design.clone();
        // Chance explains this share once in twenty times.
        let least = LEAST_SHARE + Z_95 * Z_95 * dot(shares, shares);
        let moves = |offsets: &&Vec<f64>| {
            let share = |target: &Vec<f64>| {
                let mut pair = [target.clone(), offsets.to_vec()];
                pair.iter_mut().for_each(|column| _ = standardise(column, shares));
                pair[0].iter_mut().zip(shares).for_each(|(value, share)| *value *= share);
                dot(&pair[0], &pair[1]).powi(2)
            };
            targets.iter().any(|target| share(target) > least)
        };
        if let Some(offsets) = self.offsets.as_ref().filter(moves) {
            design.linear |= design.covariates.is_empty();
            let own = Covariate { values: offsets.clone(), is_label: false };
            Arc::make_mut(&mut design.covariates).push(own);
        }
        design
    }
}
