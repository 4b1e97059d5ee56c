//! The test of a difference between two estimates. It assumes neither normal nor untied data.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::tails::{Z_95, ln_two_sided, two_sided};
use super::{Estimate, Variance};
use crate::data::{Cover, Design};
use crate::{Job, Result};

/// A model's estimates on any set of rows.
pub trait Estimator {
    /// The same number of estimates for every set, or none where the model is undefined.
    fn estimates(&self, rows: &Cover, job: &Job) -> Result<Vec<Estimate>>;
}

/// The contrasts of one estimator. It keeps what they share: the whole table's variances.
pub struct Inference {
    design: Design,
    whole: OnceLock<Vec<f64>>,
}

impl Inference {
    pub fn new(design: &Design) -> Self {
        Self { design: design.clone(), whole: OnceLock::new() }
    }

    /// Each estimate on the rows of `cover` against that on the rest.
    pub fn contrasts(
        &self,
        estimator: &impl Estimator,
        cover: &Cover,
        job: &Job,
    ) -> Result<Vec<Contrast>> {
        if self.whole.get().is_none() {
            let whole = estimator.estimates(&Cover::all(cover.table_rows()), job)?;
            self.whole.get_or_init(|| whole.iter().map(|e| e.variance().value).collect());
        }
        let rest = cover.complement();
        let sides = estimator.estimates(cover, job)?.into_iter();
        let sides = sides.zip(estimator.estimates(&rest, job)?);
        let contrast = |((inside, outside), &whole): ((Estimate, Estimate), &f64)| {
            Contrast::of([&inside, &outside], [cover, &rest], whole, &self.design)
        };
        Ok(sides.zip(self.whole.get().into_iter().flatten()).map(contrast).collect())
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
}

impl Contrast {
    /// `rows` are those of each side, and `whole` is the variance of the estimate on both together.
    pub fn of(sides: [&Estimate; 2], rows: [&Cover; 2], whole: f64, design: &Design) -> Self {
        let [inside, outside] = sides.map(Estimate::variance);
        let [size, others] = rows.map(|rows| rows.size() as f64);
        let pooled = whole * (size + others).powi(2) / (size * others);
        let mut own = inside.plus(outside);
        if let Some(groups) = &design.groups {
            let clustered = by_group(sides, rows, groups);
            own = if clustered.value > own.value { clustered } else { own };
        }
        let difference = sides[0].tested - sides[1].tested;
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
        Self {
            values: sides.map(|side| side.value),
            tested: sides.map(|side| side.tested),
            variances: [inside.value, outside.value],
            p_value,
            margin,
            error: own.value.max(pooled).sqrt(),
        }
    }

    /// The test of a difference in means, from the values on each side.
    pub fn of_means(values: [Vec<f64>; 2], rows: [&Cover; 2], design: &Design) -> Self {
        let whole = Estimate::mean(values.concat()).variance().value;
        Self::of(values.map(Estimate::mean).each_ref(), rows, whole, design)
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
        if ln_p.is_nan() { 0.0 } else { ln_p }
    }

    /// The 95% interval of the difference, in units of `unit`.
    pub fn interval(&self, unit: f64) -> (f64, f64) {
        ((self.difference() - self.margin) * unit, (self.difference() + self.margin) * unit)
    }
}

/// The cluster-robust variance of a difference: each group's rows are left out together.
fn by_group(sides: [&Estimate; 2], rows: [&Cover; 2], groups: &[u32]) -> Variance {
    let mut changes = vec![0.0; groups.iter().max().map_or(0, |&last| last as usize + 1)];
    for ((side, rows), sign) in sides.into_iter().zip(rows).zip([1.0, -1.0]) {
        for (row, influence) in rows.iter().zip(&side.influence) {
            changes[groups[row] as usize] += sign * influence;
        }
    }
    Variance::jackknife(&changes)
}
