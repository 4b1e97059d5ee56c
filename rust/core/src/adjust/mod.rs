//! Holding covariates fixed, by weighted least squares.
//!
//! A number enters as a line and a label as a mean for each level. Bends, steps and products of two
//! covariates are added where a target clearly needs them, as in MARS (Friedman 1991).

mod projection;
mod selection;
mod terms;

pub use projection::{Projection, standardise};
use terms::{Factor, Term};

use crate::data::{Covariate, Design};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Error, Job, Result};

/// The most terms, besides the levels of the label that has the most. Time grows as their square.
const MOST_TERMS: usize = 256;

/// What the covariates are turned into before a fit.
pub struct Basis {
    /// Numbers are standardised, and labels have no unused code.
    covariates: Vec<Covariate>,
    /// The label with the most levels, which is taken out by its means and needs no terms.
    absorbed: Option<usize>,
    terms: Vec<Term>,
}

/// What is left of some targets once the covariates are held fixed.
pub struct Adjusted {
    /// With a mean of 0, in standard deviations of the target.
    pub residuals: Vec<Vec<f64>>,
    /// The degrees of freedom that the covariates took.
    pub lost: usize,
    pub basis: Basis,
}

impl Basis {
    fn linear(mut covariates: Vec<Covariate>, shares: &[f64]) -> Result<Self> {
        let mut levels = vec![0; covariates.len()];
        for (covariate, levels) in covariates.iter_mut().zip(&mut levels) {
            if covariate.is_label {
                let codes: Vec<u32> = covariate.values.iter().map(|&code| code as u32).collect();
                let bound = codes.iter().max().map_or(0, |&last| last as usize + 1);
                // A few rows of a label with many levels are quicker to sort than to count.
                let dense = match bound <= 4 * codes.len() {
                    true => Levels::from_codes(codes, bound),
                    false => Levels::of(&covariate.values, &Job::serial())?,
                };
                *levels = dense.distinct();
                covariate.values = dense.dense.into_iter().map(f64::from).collect();
            } else {
                standardise(&mut covariate.values, shares);
            }
        }
        let absorbed = (0..levels.len()).filter(|&c| levels[c] > 0).max_by_key(|&c| levels[c]);
        let mut terms = Vec::new();
        for column in (0..levels.len()).filter(|&column| Some(column) != absorbed) {
            match levels[column] {
                0 => terms.push(vec![(column, Factor::Power(1))]),
                all => terms.extend((1..all).map(|l| vec![(column, Factor::Level(l as f64))])),
            }
        }
        if terms.len() > MOST_TERMS {
            return Err(Error::Limit(format!(
                "adjust takes at most {MOST_TERMS} numbers and levels of labels, besides those of \
                 the label with the most; got {}.",
                terms.len()
            )));
        }
        reserve(8.0 * (shares.len() * (terms.len() + 8)) as f64)?;
        Ok(Self { covariates, absorbed, terms })
    }

    /// Whether it has nothing but lines and levels.
    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|term| matches!(term[..], [(_, Factor::Power(1) | Factor::Level(_))]))
    }

    /// The fit to rows with these `shares` of the weight. Rows without a share are only predicted.
    pub fn projection<'a>(&self, shares: &'a [f64], job: &Job) -> Result<Projection<'a>> {
        let labels = self.absorbed.map(|column| &self.covariates[column].values[..]);
        let mut projection = Projection::new(shares, labels);
        for term in &self.terms {
            job.check()?;
            projection.add(terms::values(term, &self.covariates));
        }
        Ok(projection)
    }
}

impl Adjusted {
    /// `targets` are standardised on these `shares`. `linear` leaves out all bends.
    pub fn of(
        mut targets: Vec<Vec<f64>>,
        covariates: Vec<Covariate>,
        shares: &[f64],
        linear: bool,
        job: &Job,
    ) -> Result<Self> {
        let mut basis = Basis::linear(covariates, shares)?;
        let mut projection = basis.projection(shares, job)?;
        targets.iter_mut().for_each(|target| projection.take_from(target));
        if !linear {
            selection::extend(&mut basis, &mut projection, &mut targets, job)?;
        }
        for target in targets.iter_mut().filter(|target| projection.is_rounding(target)) {
            target.fill(0.0);
        }
        Ok(Self { residuals: targets, lost: projection.rank() - 1, basis })
    }

    /// Of targets on any scale, and the mean and standard deviation of each.
    pub fn under(
        design: &Design,
        mut targets: Vec<Vec<f64>>,
        shares: &[f64],
        job: &Job,
    ) -> Result<(Self, Vec<(f64, f64)>)> {
        let scales = targets.iter_mut().map(|target| standardise(target, shares)).collect();
        Ok((Self::of(targets, design.covariates.to_vec(), shares, design.linear, job)?, scales))
    }
}
