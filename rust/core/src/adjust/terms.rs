//! The functions of the covariates that a fit is made of.

use crate::data::Covariate;

/// A function of one covariate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Factor {
    Power(i32),
    /// 1 from this value on.
    Step(f64),
    /// The excess over this value.
    Hinge(f64),
    /// 1 at this label.
    Level(f64),
}

impl Factor {
    #[inline(always)]
    pub fn at(self, value: f64) -> f64 {
        match self {
            Self::Power(1) => value,
            Self::Power(power) => value.powi(power),
            Self::Step(start) => f64::from(value >= start),
            Self::Hinge(start) => (value - start).max(0.0),
            Self::Level(level) => f64::from(value == level),
        }
    }
}

/// A product of factors, each with the number of its covariate.
pub type Term = Vec<(usize, Factor)>;

pub fn values(term: &Term, covariates: &[Covariate]) -> Vec<f64> {
    let mut product = vec![1.0; covariates[0].values.len()];
    for &(column, factor) in term {
        product.iter_mut().zip(&covariates[column].values).for_each(|(p, &v)| *p *= factor.at(v));
    }
    product
}
