//! Weighted least-squares and logistic fits, with each row's influence on the coefficients.

use nalgebra::{DMatrix, DVector};

use crate::adjust::{Adjusted, Basis, standardise};
use crate::data::{Design, shares_of};
use crate::inference::Estimate;
use crate::models::regression::invert;
use crate::simd::dot;
use crate::{Error, Job, Result};

/// Newton's steps shrink within ten or so, unless the predictors separate the classes.
const MOST_STEPS: usize = 50;

/// A fit of the last column on the others, all standardised, with the intercept first.
pub struct Linear {
    coefficients: DVector<f64>,
    /// A row's change to each coefficient.
    changes: DMatrix<f64>,
    /// The mean and standard deviation of each column.
    scales: Vec<(f64, f64)>,
}

fn with_intercept(predictors: &[Vec<f64>], rows: usize) -> DMatrix<f64> {
    DMatrix::from_vec(rows, predictors.len(), predictors.concat()).insert_column(0, 1.0)
}

/// Each row of `x`, times the inverse of X'WX. `None` where the predictors are dependent.
fn pulls(x: &DMatrix<f64>, weights: &DVector<f64>) -> Option<DMatrix<f64>> {
    let mut weighted = (x.nrows() > x.ncols()).then(|| x.clone())?;
    weighted.column_iter_mut().for_each(|mut column| column.component_mul_assign(weights));
    Some(x * invert(x.tr_mul(&weighted))?)
}

/// The change that leaving out each row makes, given its weighted residual: the HC3 estimator.
fn changes(
    mut pulls: DMatrix<f64>,
    x: &DMatrix<f64>,
    weights: &DVector<f64>,
    residuals: DVector<f64>,
) -> DMatrix<f64> {
    let leverage = pulls.component_mul(x).column_sum().component_mul(weights);
    let left_out = residuals.zip_map(&leverage, |residual, h| residual / (1.0 - h).max(1e-9));
    pulls.column_iter_mut().for_each(|mut column| column.component_mul_assign(&left_out));
    pulls
}

pub fn chance(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// The response and the shares whose least-squares fit is Newton's step from these `logits`.
///
/// No row's variance counts as less than `least`. That leaves the solution as it is, and keeps one
/// row against all odds from throwing a step far off.
pub fn linearised(y: &[f64], logits: &[f64], shares: &[f64], least: f64) -> (Vec<f64>, Vec<f64>) {
    let row = |((y, &logit), share): ((&f64, &f64), &f64)| {
        let p = chance(logit);
        let variance = (p * (1.0 - p)).max(least);
        (logit + (y - p) / variance, variance * share)
    };
    let (working, weights) = y.iter().zip(logits).zip(shares).map(row).unzip();
    (working, shares_of(weights))
}

/// The log-odds of all rows together, and a `least` for [`linearised`]: that of a row whose odds
/// are some 50 to 200 times off those.
pub fn start(y: &[f64], shares: &[f64]) -> (f64, f64) {
    let rate = dot(y, shares);
    ((rate / (1.0 - rate)).ln(), rate * (1.0 - rate) / 50.0)
}

impl Linear {
    /// With the covariates of `design` held fixed (Frisch and Waugh 1933).
    pub fn least_squares(
        columns: Vec<Vec<f64>>,
        design: &Design,
        shares: &[f64],
        job: &Job,
    ) -> Result<Option<Self>> {
        let (Adjusted { mut residuals, lost, .. }, scales) =
            Adjusted::under(design, columns, shares, job)?;
        let y = DVector::from_vec(residuals.pop().unwrap_or_default());
        let (x, weights) =
            (with_intercept(&residuals, y.len()), DVector::from_column_slice(shares));
        let Some(pulls) = pulls(&x, &weights) else { return Ok(None) };
        job.check()?;
        let coefficients = pulls.tr_mul(&y.component_mul(&weights));
        let kept = 1.0 - lost as f64 / y.len() as f64;
        let residuals = (y - &x * &coefficients).component_mul(&weights) / kept.sqrt();
        Ok(Some(Self { changes: changes(pulls, &x, &weights, residuals), coefficients, scales }))
    }

    /// `offsets` are added to the log-odds.
    pub fn logistic(
        mut columns: Vec<Vec<f64>>,
        offsets: Option<Vec<f64>>,
        shares: &[f64],
        job: &Job,
    ) -> Result<Option<Self>> {
        let y = DVector::from_vec(columns.pop().unwrap_or_default());
        let mut scales: Vec<_> =
            columns.iter_mut().map(|column| standardise(column, shares)).collect();
        scales.push((0.0, 1.0));
        let (x, shares) = (with_intercept(&columns, y.len()), DVector::from_column_slice(shares));
        let offsets = offsets.map_or(DVector::zeros(y.len()), DVector::from_vec);
        let mut coefficients = DVector::zeros(x.ncols());
        for _ in 0..MOST_STEPS {
            job.check()?;
            let chances = (&x * &coefficients + &offsets).map(chance);
            let weights = chances.zip_map(&shares, |p, share| p * (1.0 - p) * share);
            let Some(pulls) = pulls(&x, &weights) else { break };
            let residuals = (&y - chances).component_mul(&shares);
            let step = pulls.tr_mul(&residuals);
            coefficients += &step;
            if step.amax() < 1e-8 {
                return Ok(Some(Self {
                    changes: changes(pulls, &x, &weights, residuals),
                    coefficients,
                    scales,
                }));
            }
        }
        Ok(None)
    }

    /// A combination of the standard coefficients, in the response's units and plus `base`.
    fn combined(&self, factors: &DVector<f64>, base: f64) -> Estimate {
        let factors = factors * self.scales[self.scales.len() - 1].1;
        Estimate::new(base + self.coefficients.dot(&factors), (&self.changes * factors).data.into())
    }

    pub fn slope(&self, predictor: usize) -> Estimate {
        let mut factors = DVector::zeros(self.scales.len());
        factors[predictor + 1] = self.scales[predictor].1.recip();
        self.combined(&factors, 0.0)
    }

    /// The fitted value where the predictors have these values.
    pub fn height(&self, at: &[f64]) -> Estimate {
        let standard = at.iter().zip(&self.scales).map(|(at, (mean, spread))| (at - mean) / spread);
        let factors = DVector::from_vec([1.0].into_iter().chain(standard).collect());
        self.combined(&factors, self.scales[at.len()].0)
    }

    /// In the columns' own units.
    pub fn coefficients(&self) -> Vec<f64> {
        let count = self.scales.len() - 1;
        let slopes = (0..count).map(|predictor| self.slope(predictor).value);
        [self.height(&vec![0.0; count]).value].into_iter().chain(slopes).collect()
    }
}

/// The covariates' part of each row's log-odds, about its mean, in the logistic fit of the last
/// column on the others and on `basis`. It is found by iteratively reweighted least squares.
pub fn offsets(columns: &[Vec<f64>], basis: &Basis, shares: &[f64], job: &Job) -> Result<Vec<f64>> {
    let (y, rows) = (&columns[columns.len() - 1], shares.len());
    let mut predictors = columns[..columns.len() - 1].to_vec();
    predictors.iter_mut().for_each(|column| _ = standardise(column, shares));
    let (overall, least) = start(y, shares);
    let (mut logits, mut offsets) = (vec![overall; rows], Vec::new());
    for _ in 0..MOST_STEPS / 2 {
        let (working, weights) = linearised(y, &logits, shares, least);
        let projection = basis.projection(&weights, job)?;
        let mut left = [&predictors[..], std::slice::from_ref(&working)].concat();
        left.iter_mut().for_each(|column| projection.take_from(column));
        let target = DVector::from_vec(left.pop().unwrap_or_default());
        let (x, weights) = (with_intercept(&left, rows), DVector::from_column_slice(&weights));
        let dependent = || Error::Invalid("The columns in adjust determine a predictor.".into());
        let slopes =
            pulls(&x, &weights).ok_or_else(dependent)?.tr_mul(&target.component_mul(&weights));
        let (residuals, own) = (target - x * &slopes, with_intercept(&predictors, rows) * slopes);
        let next: Vec<f64> =
            working.iter().zip(&residuals).map(|(z, residual)| z - residual).collect();
        let moved: f64 = (0..rows).map(|i| weights[i] * (next[i] - logits[i]).powi(2)).sum();
        offsets = next.iter().zip(&own).map(|(logit, own)| logit - own).collect();
        logits = next;
        if moved < 1e-8 {
            break;
        }
    }
    let mean: f64 = offsets.iter().zip(shares).map(|(offset, share)| offset * share).sum();
    Ok(offsets.into_iter().map(|offset| offset - mean).collect())
}
