//! Unusual regression coefficients, by Cook's distance (Duivesteijn, Feelders and Knobbe 2012).

use nalgebra::{DMatrix, DVector};
use serde::Deserialize;

use super::kernels::moments::{Moments, Side};
use super::slope::EXACT_FIT;
use super::{Fit, Model, Score, Traits, Variety};
use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::tails::bonferroni;
use crate::inference::{Estimand, Estimate, Estimator, Inference, Statistic, standard_scores};
use crate::{Error, Job, Result};

/// A least-squares fit in *standard* terms: every target is measured in the whole table's standard
/// deviations from the whole table's mean. The intercept comes first.
struct Line {
    coefficients: DVector<f64>,
    /// The inverse of X'X.
    inverse: DMatrix<f64>,
    /// The share of the whole table's variance that is left in the residuals.
    unexplained: f64,
}

#[derive(Clone, Deserialize)]
pub struct Regression {
    /// The coefficients that count, 0 being the intercept. Empty for all.
    pub coefficients: Vec<usize>,
}

struct Fitted {
    inference: Inference,
    moments: Moments,
    whole: Side,
    line: Line,
    /// The residual variance of the whole table.
    noise: f64,
    /// One row for each coefficient that counts, as a combination of the standard ones.
    chosen: DMatrix<f64>,
    coefficients: Vec<usize>,
}

/// The inverse of a symmetric matrix, unless it is singular or nearly so at any scale.
pub fn invert(matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let diagonal = matrix.diagonal();
    let factor = matrix.cholesky()?;
    let pivots = factor.l_dirty().diagonal();
    pivots
        .iter()
        .zip(&diagonal)
        .all(|(pivot, full)| pivot * pivot > 1e-10 * full)
        .then(|| factor.inverse())
}

/// `vector' matrix⁻¹ vector`; NaN where the matrix is singular.
pub fn quadratic(vector: &DVector<f64>, matrix: DMatrix<f64>) -> f64 {
    invert(matrix).map_or(f64::NAN, |inverse| vector.dot(&(inverse * vector)))
}

/// Coefficients of standardised predictors, intercept first, in the predictors' own units.
pub fn in_own_units(standard: &DVector<f64>, moments: &Moments, whole: &Side) -> Vec<f64> {
    let slopes: Vec<f64> =
        standard.iter().skip(1).zip(&whole.spreads).map(|(b, spread)| b / spread).collect();
    let means =
        moments.centres().iter().zip(&whole.offsets).map(|(centre, offset)| centre + offset);
    let intercept = standard[0] - slopes.iter().zip(means).map(|(b, mean)| b * mean).sum::<f64>();
    [vec![intercept], slopes].concat()
}

impl Line {
    /// The residual variance on the side that it was fitted to.
    fn noise(&self, side: &Side) -> f64 {
        self.unexplained * side.rows / (side.rows - self.coefficients.len() as f64)
    }

    fn of(side: &Side, whole: &Side) -> Option<Self> {
        let count = side.spreads.len() - 1;
        let ratio = |i: usize| side.spreads[i] / whole.spreads[i];
        let shift = |i: usize| (side.offsets[i] - whole.offsets[i]) / whole.spreads[i];
        let covariance = |i: usize, j: usize| match ratio(i) * ratio(j) {
            0.0 => 0.0,
            scale => side.correlation(i, j) * scale,
        };
        let precision = invert(DMatrix::from_fn(count, count, covariance))?;
        let with_response = DVector::from_fn(count, |i, _| covariance(i, count));
        let slopes = &precision * &with_response;
        let unexplained = covariance(count, count) - slopes.dot(&with_response);
        let means = DVector::from_fn(count, |i, _| shift(i));
        let lever = &precision * &means;
        let inverse = DMatrix::from_fn(count + 1, count + 1, |i, j| match (i, j) {
            (0, 0) => 1.0 + lever.dot(&means),
            (0, k) | (k, 0) => -lever[k - 1],
            _ => precision[(i - 1, j - 1)],
        }) / side.rows;
        let intercept = shift(count) - slopes.dot(&means);
        (side.rows > count as f64 + 1.0).then(|| Self {
            coefficients: slopes.insert_row(0, intercept),
            inverse,
            unexplained,
        })
    }
}

impl Regression {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        let targets = &sample.targets;
        let moments = Moments::new(targets);
        let whole = moments.side(&moments.everything());
        let line = Line::of(&whole, &whole).ok_or_else(|| {
            Error::Invalid("The predictors depend linearly on each other: leave one out.".into())
        })?;
        let terms = targets.len();
        let noise = if line.unexplained < EXACT_FIT { f64::NAN } else { line.noise(&whole) };
        // Only the span of the rows matters, and with every slope in it the intercept is the level.
        let mut chosen = DMatrix::identity(terms, terms);
        if !self.coefficients.is_empty() {
            for i in (1..terms).filter(|i| !self.coefficients.contains(i)) {
                chosen[(0, i)] =
                    -(moments.centres()[i - 1] + whole.offsets[i - 1]) / whole.spreads[i - 1];
            }
            chosen = chosen.select_rows(&self.coefficients);
        }
        let inference = Inference::new(&sample.design);
        let every = self.coefficients.is_empty();
        let coefficients = if every { (0..terms).collect() } else { self.coefficients.clone() };
        Ok(Box::new(Fitted { inference, moments, whole, line, noise, chosen, coefficients }))
    }
}

impl Fitted {
    fn cook(&self, side: &Side) -> Score {
        let Some(line) = Line::of(side, &self.whole) else { return Score::UNDEFINED };
        // An outlier bends a small subgroup's fit, and shows in its residuals: that is no evidence.
        let doubt = (line.noise(side) / self.noise).max(1.0);
        let shift = &self.chosen * (line.coefficients - &self.line.coefficients);
        let weigh = |covariance: &DMatrix<f64>| {
            quadratic(&shift, &self.chosen * covariance * self.chosen.transpose()) / self.noise
        };
        let count = self.chosen.nrows();
        Score::of_chi_squared(
            weigh(&self.line.inverse) / count as f64,
            weigh(&(line.inverse - &self.line.inverse)) / doubt,
            count,
        )
    }

    fn coefficients(&self, line: Option<&Line>) -> Vec<f64> {
        let last = self.whole.spreads.len() - 1;
        let Some(line) = line else { return vec![f64::NAN; last + 1] };
        let mut own = in_own_units(
            &(&line.coefficients * self.whole.spreads[last]),
            &self.moments,
            &self.whole,
        );
        own[0] += self.moments.centres()[last] + self.whole.offsets[last];
        own
    }
}

impl Estimator for Fitted {
    /// Each chosen coefficient. Its jackknife variance is the HC3 estimator.
    fn estimates(&self, rows: &Cover, job: &Job) -> Result<Vec<Estimate>> {
        let Some(line) = Line::of(&self.moments.side(rows), &self.whole) else {
            return Ok(Vec::new());
        };
        let terms = line.coefficients.len();
        let mut columns =
            job.map(terms, |t| Ok(self.moments.standardised(t, rows, &self.whole)))?;
        let response = DVector::from_vec(columns.pop().unwrap_or_default());
        let design =
            DMatrix::from_vec(rows.size(), terms - 1, columns.concat()).insert_column(0, 1.0);
        job.check()?;
        let pulls = &design * &line.inverse;
        let leverage = pulls.component_mul(&design).column_sum();
        job.check()?;
        let left_out = (response - design * &line.coefficients)
            .zip_map(&leverage, |e, h| e / (1.0 - h).max(1e-9));
        let changes = pulls * self.chosen.transpose();
        let values = &self.chosen * &line.coefficients;
        job.map(values.len(), |i| {
            Ok(Estimate::new(values[i], changes.column(i).component_mul(&left_out).data.into()))
        })
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        let terms = self.whole.spreads.len() as f64;
        let nanos_per_candidate = 1000.0 + 10.0 * terms.powi(3);
        Traits {
            signed: false,
            nanos_per_candidate,
            nanos_per_row: 0.02 * terms * terms,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.moments.each_cut(parent, splits, job, |inside, _| self.cook(inside))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let contrasts = self.inference.contrasts(self, cover, job)?;
        let p_values: Vec<f64> = contrasts.iter().map(|contrast| contrast.p_value).collect();
        let side = self.moments.side(cover);
        let own = Line::of(&side, &self.whole);
        let values = [own.as_ref(), Some(&self.line)].map(|line| self.coefficients(line));
        Ok(Fit::new(self.cook(&side).score, values, bonferroni(&p_values)))
    }

    /// The mean of the residuals for the intercept. For a predictor, their slope on the part of it
    /// that the other predictors leave (Frisch and Waugh 1933).
    fn estimands(&self, job: &Job) -> Result<Vec<Estimand>> {
        let (terms, all) = (self.whole.spreads.len(), self.moments.everything());
        let mut columns =
            job.map(terms, |t| Ok(self.moments.standardised(t, &all, &self.whole)))?;
        let mut residuals = columns.pop().unwrap_or_default();
        let add = |sums: &mut [f64], weight: &dyn Fn(usize) -> f64| {
            for (column, weight) in columns.iter().zip((1..).map(weight)) {
                sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += weight * value);
            }
        };
        add(&mut residuals, &|term| -self.line.coefficients[term]);
        let residuals = standard_scores(&residuals);
        let ranges: Vec<_> =
            columns.iter().map(|column| standard_scores(column)).enumerate().collect();
        job.map(self.coefficients.len(), |index| {
            let own = self.coefficients[index];
            if own == 0 {
                return Ok(Estimand {
                    ranges: ranges.clone(),
                    ..Estimand::mean(residuals.clone())
                });
            }
            let mut part = vec![0.0; all.size()];
            add(&mut part, &|term| self.line.inverse[(own, term)]);
            let columns = [standard_scores(&part), residuals.clone()];
            Ok(Estimand { ranges: ranges.clone(), ..Estimand::of_pair(Statistic::Slope, &columns) })
        })
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        let targets = &self.moments.targets;
        variety.is_in(&targets[..targets.len() - 1], cover)
    }
}
