//! Model classes: what makes a subgroup exceptional.
//!
//! A class is one file: a struct of its settings, whose `build` gives a [`Model`].

pub mod bayes_net;
pub mod correlation;
pub mod dependence;
mod designed;
pub mod effect;
pub mod function;
pub mod hyperplane;
pub(crate) mod kernels;
pub mod logistic;
pub mod mean;
pub mod regression;
pub mod slope;
mod variety;

use serde::Deserialize;
pub use variety::Variety;

use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::Estimand;
use crate::{Job, Result};

macro_rules! classes {
    ($($file:ident::$class:ident,)*) => {
        /// A model class with its settings. In JSON, `name` is that of the class in snake case.
        #[derive(Clone, Deserialize)]
        #[serde(tag = "name", rename_all = "snake_case")]
        pub enum Spec {
            $($class($file::$class),)*
        }

        impl Spec {
            fn build_class(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
                match self {
                    $(Self::$class(class) => class.build(sample, job),)*
                }
            }
        }
    };
}

classes! {
    bayes_net::BayesNet,
    correlation::Correlation,
    dependence::Dependence,
    effect::Effect,
    function::Function,
    hyperplane::Hyperplane,
    logistic::Logistic,
    mean::Mean,
    mean::Rate,
    mean::Rule,
    regression::Regression,
    slope::Slope,
}

impl Spec {
    pub fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        match sample.design.is_plain() {
            true => self.build_class(sample, job),
            false => designed::build(self, sample, job),
        }
    }
}

/// A model class, fitted to the targets of one table.
pub trait Model: Send + Sync {
    fn traits(&self) -> Traits;

    /// The score of every cut of `splits`, in order.
    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>>;

    /// Everything that is reported of one subgroup.
    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit>;

    /// What the default search fits its rules to. A model without influence values has none, and
    /// takes the exact search.
    fn estimands(&self, _job: &Job) -> Result<Vec<Estimand>> {
        Ok(Vec::new())
    }

    /// Whether a subgroup and the rest both bear a fit.
    fn admits(&self, _cover: &Cover, _variety: Variety, _job: &Job) -> bool {
        true
    }

    /// Whether rows where two effects merely add up are reported as those two effects. For a mean
    /// they are not, as "large and new" is the very answer that is wanted.
    fn separates_effects(&self) -> bool {
        false
    }

    /// How far each row pulls the signed strength of a subgroup, on any scale. `job` is serial.
    fn influence(&self, _job: &Job) -> Option<Vec<f64>> {
        None
    }
}

/// What the search needs to know of a model class.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Whether a strength says on which side of the rest the subgroup lies.
    pub signed: bool,
    /// Whether the best finding is that with the highest score, however weak its evidence.
    pub ranks_by_score: bool,
    /// A candidate that scores no more than this may be refined, but is no finding.
    pub least_score: f64,
    /// Whether the model sees patterns that its estimands miss.
    pub finer_than_estimands: bool,
    /// The rough cost of a candidate: fixed, for each row of its parent, and of the table.
    pub nanos_per_candidate: f64,
    pub nanos_per_row: f64,
    pub nanos_per_table_row: f64,
}

impl Traits {
    /// A z-test on sums.
    const ADDITIVE: Self = Self {
        signed: true,
        ranks_by_score: false,
        least_score: f64::NEG_INFINITY,
        finer_than_estimands: false,
        nanos_per_candidate: 300.0,
        nanos_per_row: 0.1,
        nanos_per_table_row: 0.0,
    };
}

/// The verdict on one candidate.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    /// Orders the candidates; NaN where the model is undefined.
    pub score: f64,
    /// The evidence, on the scale of a standard normal variable.
    pub strength: f64,
    /// The subgroup's own correlation, mean or slope.
    pub value: f64,
    /// Of the subgroup's fit, and of the rest's.
    pub closeness: [Closeness; 2],
}

/// A few rows or values can fit closely by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    Loose,
    Near,
    /// Without any error.
    Perfect,
}

impl Closeness {
    pub(crate) fn of(correlation: f64, is_perfect: bool) -> Self {
        match is_perfect {
            true => Self::Perfect,
            false if correlation.abs() > 0.99 => Self::Near,
            false => Self::Loose,
        }
    }
}

impl Score {
    pub fn is_perfect(&self) -> bool {
        self.closeness.contains(&Closeness::Perfect)
    }

    const UNDEFINED: Self = Self {
        score: f64::NAN,
        strength: f64::NAN,
        value: f64::NAN,
        closeness: [Closeness::Loose; 2],
    };

    fn of_z(z: f64, value: f64) -> Self {
        if z.is_finite() {
            Self { score: z.abs(), strength: z, value, closeness: [Closeness::Loose; 2] }
        } else {
            Self::UNDEFINED
        }
    }

    /// A score whose evidence is a chi-squared statistic. Each degree of freedom past the first
    /// adds its share of noise, which is taken off.
    fn of_chi_squared(score: f64, chi_squared: f64, freedom: usize) -> Self {
        if !(score.is_finite() && chi_squared.is_finite()) {
            return Self::UNDEFINED;
        }
        let extra = freedom.saturating_sub(1) as f64;
        let strength = (chi_squared - extra - 2.0 * extra.sqrt()).max(0.0).sqrt();
        Self { score, strength, value: f64::NAN, closeness: [Closeness::Loose; 2] }
    }
}

/// What is reported of one subgroup.
#[derive(Clone, Debug)]
pub struct Fit {
    pub score: f64,
    /// The fitted values of the subgroup and of its reference, in an order that the class fixes.
    pub values: [Vec<f64>; 2],
    /// The score with the sign of the difference; NaN where there is none.
    pub z: f64,
    /// For this subgroup alone, as if it had been chosen in advance.
    pub p_value: f64,
    /// The 95% interval of the difference from the reference, where that is one number.
    pub interval: Option<(f64, f64)>,
    pub closeness: [Closeness; 2],
}

impl Fit {
    fn new(score: f64, values: [Vec<f64>; 2], p_value: f64) -> Self {
        Self {
            score,
            values,
            z: f64::NAN,
            p_value,
            interval: None,
            closeness: [Closeness::Loose; 2],
        }
    }
}
