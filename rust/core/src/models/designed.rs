//! Any model class under a study design: sampling weights, covariates and dependent rows.
//!
//! The class itself searches what the covariates leave of the targets. What is reported of a
//! subgroup is estimated here, with the weights, and with the covariates fitted anew on each side.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::correlation::zou_interval;
use super::kernels::linear::{self, Linear};
use super::regression::quadratic;
use super::{Fit, Model, Score, Spec, Traits, Variety};
use crate::adjust::{Adjusted, Basis, standardise};
use crate::data::{Cover, Design, Parent, Sample, Split, shares_of};
use crate::inference::tails::{bonferroni, deflated};
use crate::inference::{Contrast, Estimand, Estimate, Estimated, Estimator, Inference, Layout};
use crate::measures::{Method, designed};
use crate::rank::Levels;
use crate::simd::dot;
use crate::{Error, Job, Result};

/// The estimator that a class comes down to.
enum Form {
    Correlation(Method),
    Mean {
        against_all: bool,
    },
    Slope,
    /// With the coefficients that count.
    Regression(Vec<usize>),
    Logistic,
    /// None with influence values. Such a class takes no weights.
    Other,
}

struct Fitted {
    form: Form,
    inner: Box<dyn Model>,
    /// Whether the class has a test of its own that holds for independent rows alone.
    has_own_test: bool,
    sample: Sample,
    /// The targets at the mean of the covariates.
    adjusted: Vec<Vec<f64>>,
    basis: Option<Basis>,
    /// Whether the covariates act along lines alone in the whole table.
    is_linear: bool,
    /// For a logistic model, the covariates' part of each row's log-odds.
    offsets: Option<Vec<f64>>,
    shares: Vec<f64>,
    inference: Inference,
}

pub fn build(spec: &Spec, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
    let design = &sample.design;
    let (form, has_own_test) = match spec {
        Spec::Effect(_) => return spec.build_class(sample, job),
        Spec::Correlation(class) => (Form::Correlation(class.method), false),
        Spec::Mean(class) => (Form::Mean { against_all: class.against_all }, false),
        Spec::Rate(class) => (Form::Mean { against_all: class.against_all }, true),
        Spec::Slope(_) => (Form::Slope, false),
        Spec::Regression(class) => (Form::Regression(class.coefficients.clone()), false),
        Spec::Logistic(_) => (Form::Logistic, true),
        Spec::Hyperplane(_) => (Form::Other, false),
        _ => (Form::Other, true),
    };
    if !(design.moves_estimates() || has_own_test) {
        return spec.build_class(sample, job);
    }
    let shares = design.shares(sample.rows());
    let (mut adjusted, mut basis, mut offsets) = (sample.targets.to_vec(), None, None);
    let mut is_linear = true;
    if !design.covariates.is_empty() {
        let is_ordinal = match spec {
            Spec::Correlation(class) => class.method.is_ordinal(),
            Spec::Dependence(class) => class.method.is_ordinal(),
            _ => false,
        };
        if is_ordinal {
            let columns = [&adjusted[0][..], &adjusted[1]];
            let levels = designed::ranked(columns, job)?;
            let scores = designed::scores(columns, Some(levels.each_ref()), design, &shares, job)?;
            (adjusted, is_linear) = (scores.columns, scores.is_linear);
        } else {
            let (fit, scales) = Adjusted::under(design, adjusted, &shares, job)?;
            is_linear = fit.basis.is_linear();
            (adjusted, basis) = (fit.residuals, Some(fit.basis));
            for (column, (mean, spread)) in adjusted.iter_mut().zip(scales) {
                column.iter_mut().for_each(|value| *value = mean + *value * spread);
            }
        }
        if adjusted.iter().any(|column| column.iter().all(|value| *value == column[0])) {
            return Err(Error::Invalid(
                "The columns in adjust determine a target, so nothing of it is left to compare."
                    .into(),
            ));
        }
        if let (Form::Logistic, Some(basis)) = (&form, &basis) {
            offsets = Some(linear::offsets(&sample.targets, basis, &shares, job)?);
            adjusted = sample.targets.to_vec();
        }
    }
    let plain = Design { covariates: Arc::default(), ..design.clone() };
    let searched = Sample { targets: Arc::new(adjusted.clone()), design: plain, seed: sample.seed };
    let (inner, inference) = (spec.build_class(&searched, job)?, Inference::new(design));
    let sample = sample.clone();
    Ok(Box::new(Fitted {
        form,
        inner,
        has_own_test,
        sample,
        adjusted,
        basis,
        is_linear,
        offsets,
        shares,
        inference,
    }))
}

impl Fitted {
    /// Bends that most of the table had would have shown in the whole, and are not looked for again.
    fn design_of(&self, rows: &Cover) -> Design {
        let design = self.sample.design.take(&rows.rows());
        let is_known = self.is_linear && 4 * rows.size() >= 3 * rows.table_rows();
        Design { linear: design.linear || is_known, ..design }
    }

    /// The least-squares or logistic fit of the last target on `rows`.
    fn line(&self, rows: &Cover, job: &Job) -> Result<Option<Linear>> {
        let (columns, shares) =
            (rows.gather_each(&self.adjusted), shares_of(rows.gather(&self.shares)));
        match self.form {
            Form::Logistic => Linear::logistic(
                columns,
                self.offsets.as_ref().map(|all| rows.gather(all)),
                &shares,
                job,
            ),
            _ => Linear::least_squares(columns, &self.design_of(rows), &shares, job),
        }
    }

    /// The contrast of two means. With covariates it is that of an analysis of covariance, since
    /// their fit to the whole table has taken up some of a subgroup that goes with them.
    fn means(&self, covers: [&Cover; 2], job: &Job) -> Result<Contrast> {
        let Some(basis) = &self.basis else {
            return Ok(self.inference.contrasts(self, covers[0], job)?[0]);
        };
        let (shares, projection) = (&self.shares, basis.projection(&self.shares, job)?);
        let mut member: Vec<f64> =
            (0..shares.len()).map(|row| covers[0].contains(row).into()).collect();
        let part = dot(&member, shares);
        projection.take_from(&mut member);
        let spread = if projection.is_rounding(&member) {
            f64::NAN
        } else {
            projection.mean_square(&member)
        };
        let whole = Estimate::weighted_mean(self.adjusted[0].clone(), shares);
        let kept = 1.0 - projection.rank() as f64 / shares.len() as f64;
        let rows = || member.iter().zip(&self.adjusted[0]).zip(shares);
        let gap = rows().map(|((m, y), share)| m * (y - whole.value) * share).sum::<f64>() / spread;
        let changes = rows().map(|((m, y), share)| {
            let pull = m * share / spread;
            pull * (y - whole.value - gap * m) / ((1.0 - pull * m).max(1e-9) * kept.sqrt())
        });
        let changes: Vec<f64> = changes.collect();
        let inside = Estimate::new(whole.value + gap * (1.0 - part), covers[0].gather(&changes));
        let rest = Estimate::new(
            whole.value - gap * part,
            covers[1].iter().map(|row| -changes[row]).collect(),
        );
        let variance = whole.variance().value * part * (1.0 - part) / spread / kept;
        Ok(Contrast::of([&inside, &rest], &Layout::new(&covers, &self.sample.design), variance))
    }

    /// The p-value of a test for independent rows, under the design effect of the targets' means.
    /// That bounds the effect on any statistic of them which is a mean of products.
    fn deflate(&self, p_value: f64, covers: [&Cover; 2], job: &Job) -> Result<f64> {
        let (mut worst, layout) = (p_value, Layout::new(&covers, &self.sample.design));
        for column in &self.adjusted {
            let levels = Levels::of(column, job)?;
            let ranks = crate::measures::weighted::ranks(&levels, &self.shares);
            let [inside, rest] = covers.map(|rows| Estimate::mean(rows.gather(&ranks)));
            let independent = inside.variance().plus(rest.variance());
            let (variance, clustered) = layout.variance(&[&inside, &rest], independent);
            if clustered.is_some_and(|clustered| clustered.has_too_few_units()) {
                return Ok(1.0);
            }
            let effect =
                (variance.value / independent.value).max(clustered.map_or(1.0, |c| c.effect));
            let freedom = if variance.freedom < independent.freedom {
                variance.freedom
            } else {
                f64::INFINITY
            };
            worst = worst.max(deflated(p_value, effect, freedom));
        }
        Ok(if p_value.is_nan() { p_value } else { worst })
    }

    fn estimated(&self, covers: [&Cover; 2], job: &Job) -> Result<Fit> {
        let signed = |contrast: &Contrast, variance: f64, values, interval| {
            let z = contrast.difference() / variance.sqrt();
            Fit { z, interval: Some(interval), ..Fit::new(z.abs(), values, contrast.p_value) }
        };
        let both = |contrast: &Contrast| contrast.variances[0] + contrast.variances[1];
        if let Form::Mean { against_all } = self.form {
            let contrast = self.means(covers, job)?;
            let ([inside, rest], part) =
                (contrast.values, covers[1].gather(&self.shares).iter().sum());
            let (reference, share) =
                if against_all { (inside + (rest - inside) * part, part) } else { (rest, 1.0) };
            return Ok(signed(
                &contrast,
                both(&contrast),
                [vec![inside], vec![reference]],
                contrast.interval(share),
            ));
        }
        if let Form::Correlation(_) = self.form {
            let contrast = self.inference.contrasts(self, covers[0], job)?[0];
            return Ok(signed(
                &contrast,
                both(&contrast),
                contrast.values.map(|r| vec![r]),
                zou_interval(&contrast),
            ));
        }
        let lines = [self.line(covers[0], job)?, self.line(covers[1], job)?];
        let [inside, rest] = lines.each_ref().map(|line| self.tested(line.as_ref()));
        let contrasts = self.inference.contrasts_of(self, [&inside, &rest], covers, job)?;
        let terms = self.adjusted.len();
        let coefficients = |line: &Option<Linear>| {
            line.as_ref().map_or(vec![f64::NAN; terms], Linear::coefficients)
        };
        let mut values = lines.each_ref().map(coefficients);
        let p_value =
            bonferroni(&Vec::from_iter(contrasts.iter().map(|contrast| contrast.p_value)));
        if let Form::Slope = self.form {
            values.iter_mut().for_each(|line| line.reverse());
            return Ok(match contrasts.first() {
                Some(contrast) => signed(contrast, both(contrast), values, contrast.interval(1.0)),
                None => Fit {
                    interval: Some((f64::NAN, f64::NAN)),
                    ..Fit::new(f64::NAN, values, p_value)
                },
            });
        }
        if let Form::Regression(_) = self.form {
            values[1] = coefficients(&self.line(&Cover::all(self.shares.len()), job)?);
        }
        // Wald's statistic, on the jackknife covariance of both sides.
        let count = contrasts.len();
        let covariance = DMatrix::from_fn(count, count, |i, j| {
            let product = |side: &[Estimate]| dot(&side[i].influence, &side[j].influence);
            product(&inside) + product(&rest)
        });
        let differences = DVector::from_iterator(count, contrasts.iter().map(Contrast::difference));
        let score = if count == 0 { f64::NAN } else { quadratic(&differences, covariance) };
        Ok(Fit::new(score, values, p_value))
    }

    /// The coefficients that count. The intercept is the height where those predictors have their
    /// means in the whole table, and the others are 0.
    fn tested(&self, line: Option<&Linear>) -> Vec<Estimate> {
        let Some(line) = line else { return Vec::new() };
        let chosen: Vec<usize> = match &self.form {
            Form::Slope => vec![1],
            Form::Regression(chosen) if !chosen.is_empty() => chosen.clone(),
            _ => (0..self.adjusted.len()).collect(),
        };
        let mean = |term: usize| match chosen.contains(&term) {
            true => dot(&self.adjusted[term - 1], &self.shares),
            false => 0.0,
        };
        let estimate = |&term: &usize| match term {
            0 => line.height(&Vec::from_iter((1..self.adjusted.len()).map(mean))),
            _ => line.slope(term - 1),
        };
        chosen.iter().map(estimate).collect()
    }
}

impl Estimator for Fitted {
    fn estimates(&self, rows: &Cover, job: &Job) -> Result<Vec<Estimate>> {
        Ok(match self.form {
            Form::Correlation(method) => {
                let (columns, design) =
                    (rows.gather_each(&self.sample.targets), self.design_of(rows));
                vec![designed::estimate(method, [&columns[0], &columns[1]], None, &design, job)?.0]
            }
            Form::Mean { .. } => {
                let shares = shares_of(rows.gather(&self.shares));
                vec![Estimate::weighted_mean(rows.gather(&self.adjusted[0]), &shares)]
            }
            _ => self.tested(self.line(rows, job)?.as_ref()),
        })
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        self.inner.traits()
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.inner.score(parent, splits, job)
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let covers = [cover, &cover.complement()];
        if let Form::Other = self.form {
            let fit = self.inner.fit(cover, job)?;
            let is_deflated = self.has_own_test && !self.sample.design.clusters.is_empty();
            let p_value =
                if is_deflated { self.deflate(fit.p_value, covers, job)? } else { fit.p_value };
            return Ok(Fit { p_value, ..fit });
        }
        let estimated = self.estimated(covers, job)?;
        if self.sample.design.moves_estimates() {
            return Ok(estimated);
        }
        // The class's own test covers rare events, and the other one the clusters.
        let own = self.inner.fit(cover, job)?;
        let widest = |(a, b): ((f64, f64), (f64, f64))| (a.0.min(b.0), a.1.max(b.1));
        let p_value =
            if own.p_value.is_nan() { own.p_value } else { own.p_value.max(estimated.p_value) };
        Ok(Fit { p_value, interval: own.interval.zip(estimated.interval).map(widest), ..own })
    }

    /// The class's own, but a logistic model's knows of neither weights nor offsets.
    fn estimands(&self, job: &Job) -> Result<Vec<Estimand>> {
        let mut estimands = self.inner.estimands(job)?;
        if matches!(self.form, Form::Logistic) && self.sample.design.moves_estimates() {
            let whole = self.estimates(&Cover::all(self.shares.len()), job)?;
            for (estimand, estimate) in estimands.iter_mut().zip(whole) {
                let mut scores = estimate.influence;
                scores.iter_mut().zip(&self.shares).for_each(|(score, share)| *score /= share);
                standardise(&mut scores, &self.shares);
                estimand
                    .columns
                    .fill(Arc::new(scores.into_iter().map(|score| score as f32).collect()));
            }
        }
        Ok(estimands)
    }

    fn admits(&self, cover: &Cover, variety: Variety, job: &Job) -> bool {
        self.inner.admits(cover, variety, job)
    }

    fn separates_effects(&self) -> bool {
        self.inner.separates_effects()
    }

    fn influence(&self, job: &Job) -> Option<Vec<f64>> {
        self.inner.influence(job)
    }
}
