//! The test of a difference between two estimates. It assumes neither normal nor untied data.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::tails::{Z_95, ln_two_sided, student_two_sided, two_sided};
use super::{Clustered, Estimate, Estimated, Layout, Variance};
use crate::data::{Cover, Design};
use crate::runtime::Lazy;
use crate::{Job, Result};

/// A model's estimates on any set of rows.
pub trait Estimator: Sync {
    /// The same number of estimates for every set, or none where the model is undefined.
    fn estimates(&self, rows: &Cover, job: &Job) -> Result<Vec<Estimate>>;
}

/// The contrasts of one estimator. It keeps what they share: the whole table's variances.
pub struct Inference {
    design: Design,
    whole: Lazy<Vec<f64>>,
}

impl Inference {
    pub fn new(design: &Design) -> Self {
        Self { design: design.clone(), whole: Lazy::default() }
    }

    /// Each estimate on the rows of `cover` against that on the rest.
    pub fn contrasts(
        &self,
        estimator: &impl Estimator,
        cover: &Cover,
        job: &Job,
    ) -> Result<Vec<Contrast>> {
        let covers = [cover, &cover.complement()];
        let sides = || Ok((estimator.estimates(cover, job)?, estimator.estimates(covers[1], job)?));
        let (whole, sides) = job.join(|| self.whole(estimator, cover, job), sides);
        let (inside, rest) = whole.and(sides)?;
        self.contrasts_of(estimator, [&inside, &rest], covers, job)
    }

    /// The variance of each estimate on the table that `cover` is of.
    fn whole(&self, estimator: &impl Estimator, cover: &Cover, job: &Job) -> Result<&Vec<f64>> {
        self.whole.get(|| {
            let whole = estimator.estimates(&Cover::all(cover.table_rows()), job)?;
            Ok(whole.iter().map(|estimate| estimate.variance().value).collect())
        })
    }

    /// The same, from the estimates on both sides.
    pub fn contrasts_of(
        &self,
        estimator: &impl Estimator,
        sides: [&[Estimate]; 2],
        covers: [&Cover; 2],
        job: &Job,
    ) -> Result<Vec<Contrast>> {
        let each = sides[0].iter().zip(sides[1]).zip(self.whole(estimator, covers[0], job)?);
        let layout = Layout::new(&covers, &self.design);
        Ok(each.map(|((a, b), &whole)| Contrast::of([a, b], &layout, whole)).collect())
    }

    /// Half the width of the 95% interval of one estimate on its `rows`.
    pub fn margin(&self, estimate: &Estimate, rows: &Cover) -> f64 {
        let (variance, _) =
            Layout::new(&[rows], &self.design).variance(&[estimate], estimate.variance());
        Z_95 * variance.as_known(0.95).sqrt()
    }
}

/// A difference is believed only as far as two tests both do: Welch's, on each side's own variance,
/// and a z-test on the pooled one. The second covers a small side that lacks the rare rows which
/// make the spread.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    /// Each side's estimate as it is reported, and on the scale of the test.
    pub values: [f64; 2],
    pub tested: [f64; 2],
    /// Each side's variance for independent rows.
    pub variances: [f64; 2],
    pub p_value: f64,
    /// Half the width of the 95% interval, on the scale of the test.
    pub margin: f64,
    /// The larger of the two standard errors.
    pub error: f64,
    /// The p-value by the number of clusters alone, which no far tail may fall below.
    by_clusters: f64,
}

impl Contrast {
    /// `whole` is the variance of the estimate on both sides together.
    pub fn of([a, b]: [&dyn Estimated; 2], layout: &Layout, whole: f64) -> Self {
        let [inside, outside] = [a.variance(), b.variance()];
        let (own, clustered) = layout.variance(&[a, b], inside.plus(outside));
        let effect = clustered.map_or(1.0, |clustered| clustered.effect.max(1.0));
        let pooled = whole * pooling([layout.rows[0], layout.rows[1]], layout.design) * effect;
        Self::of_variances([a.values(), b.values()], [inside, outside], own, pooled, clustered)
    }

    /// From each side's estimate, as reported and as tested, and its variance for independent rows;
    /// and from the variance of their difference, by each side's `own` and by the `pooled` one.
    pub fn of_variances(
        sides: [[f64; 2]; 2],
        [inside, outside]: [Variance; 2],
        own: Variance,
        pooled: f64,
        clustered: Option<Clustered>,
    ) -> Self {
        let difference = sides[0][1] - sides[1][1];
        let normal =
            |variance: f64| (two_sided(difference / variance.sqrt()), Z_95 * variance.sqrt());
        let (p_value, margin) = match StudentsT::new(0.0, 1.0, own.freedom.min(1e4)) {
            _ if own.value == 0.0 => normal(pooled),
            Ok(student) if !(difference + own.value).is_nan() => {
                let (p_value, margin) = normal(pooled);
                let t = (difference.abs() / own.value.sqrt()).min(1e100);
                (
                    (2.0 * student.sf(t)).max(p_value).min(1.0),
                    (student.inverse_cdf(0.975) * own.value.sqrt()).max(margin),
                )
            }
            _ => normal(f64::NAN),
        };
        let by_clusters = match clustered {
            Some(clustered) if clustered.has_too_few_units() => 1.0,
            Some(clustered) => {
                student_two_sided(difference / own.value.sqrt(), clustered.freedom())
            }
            None => 0.0,
        };
        Self {
            by_clusters,
            values: sides.map(|[value, _]| value),
            tested: sides.map(|[_, tested]| tested),
            variances: [inside.value, outside.value],
            p_value: if by_clusters > p_value { by_clusters } else { p_value },
            margin,
            error: own.value.max(pooled).sqrt(),
        }
    }

    /// The test of a difference in means, from the values on each side.
    pub fn of_means(values: [Vec<f64>; 2], rows: [&Cover; 2], design: &Design) -> Self {
        let whole = Estimate::mean(values.concat()).variance().value;
        let [a, b] = values.map(Estimate::mean);
        Self::of([&a, &b], &Layout::new(&rows, design), whole)
    }

    pub fn difference(&self) -> f64 {
        self.tested[0] - self.tested[1]
    }

    /// For a mean that fixes its own noise, such as a rate. A side with many of a rare event has a
    /// large variance *because* it differs, so two thirds of the error are the other side's, as in
    /// Delyon's (2009) inequality.
    pub fn with_pooled_noise(self, rows: [&Cover; 2]) -> Self {
        let sizes = rows.map(|rows| rows.size() as f64);
        let [small, large] = if sizes[0] < sizes[1] { [0, 1] } else { [1, 0] };
        let (own, other) = (self.variances[small], self.variances[large]);
        let usual = other * sizes[large] / sizes[small];
        let squares = own + self.difference().powi(2) / sizes[small];
        let share = ((2.0 * usual + squares) / 3.0 + other) / (own + other);
        Self { error: self.error * share.min(1.0).sqrt(), ..self }
    }

    /// The logarithm of the p-value that a correction for the search multiplies. With the larger
    /// of the two variances the normal tail holds that far out, where Student's is much too heavy.
    pub fn ln_tail(&self) -> f64 {
        let ln_p = ln_two_sided((self.difference() / self.error).clamp(-1e8, 1e8));
        if ln_p.is_nan() { 0.0 } else { ln_p.max(self.by_clusters.ln()) }
    }

    /// The 95% interval of the difference, in units of `unit`.
    pub fn interval(&self, unit: f64) -> (f64, f64) {
        ((self.difference() - self.margin) * unit, (self.difference() + self.margin) * unit)
    }
}

/// How many times the variance of a difference of two means is that of the mean of both sides.
fn pooling(rows: [&Cover; 2], design: &Design) -> f64 {
    let [(a, a_squares), (b, b_squares)] = rows.map(|rows| match &design.weights {
        Some(weights) => rows
            .iter()
            .map(|row| weights[row])
            .fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w)),
        None => (rows.size() as f64, rows.size() as f64),
    });
    (a_squares / (a * a) + b_squares / (b * b)) * (a + b).powi(2) / (a_squares + b_squares)
}
