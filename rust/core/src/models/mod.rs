//! Model classes: what makes a subgroup exceptional.
//!
//! A new class is a file with a [`Model`], and one line in [`build`].

mod bayes_net;
mod calibrated;
mod contrast;
mod correlation;
mod hyperplane;
mod logistic;
mod mean;
mod moments;
mod problem;
mod regression;
mod slope;
mod sums;
mod variety;

use std::sync::Arc;

pub use problem::{Problem, shuffled_maxima};
pub use variety::Variety;

use crate::measures::Method;
use crate::search::{Cover, Parent, Split};
use crate::{Error, Job, Result};

/// The target columns. No value is NaN; classes are coded 0, 1, 2, ...
pub type Targets = Arc<Vec<Vec<f64>>>;

/// A caller's own score of the target columns inside a subgroup and outside it.
pub type Function = Arc<dyn Fn(Vec<Vec<f64>>, Vec<Vec<f64>>) -> Result<f64> + Send + Sync>;

/// A model class and its settings.
#[derive(Clone, Default)]
pub struct Spec {
    pub name: String,
    /// Compare with the whole table, not with the rest.
    pub against_all: bool,
    /// For Cook's distance: which coefficients count, 0 being the intercept. Empty for all.
    pub coefficients: Vec<usize>,
    pub function: Option<Function>,
    pub seed: u64,
}

pub fn build(spec: &Spec, targets: &Targets, job: &Job) -> Result<Box<dyn Model>> {
    Ok(match spec.name.as_str() {
        "pearson" => correlation::pearson(targets),
        "spearman" => correlation::ranked(Method::Spearman, targets, job)?,
        "kendall" => correlation::ranked(Method::Kendall, targets, job)?,
        "mean" => Box::new(mean::Mean::new(targets, mean::Goal::Mean, spec)),
        "rate" => Box::new(mean::Mean::new(targets, mean::Goal::Rate, spec)),
        "rule" => Box::new(mean::Mean::new(targets, mean::Goal::Rule, spec)),
        "slope" => Box::new(slope::Slope::new(targets)),
        "regression" => Box::new(regression::Regression::new(targets, spec)?),
        "logistic" => Box::new(logistic::Logistic::new(targets, job)?),
        "bayes_net" => Box::new(bayes_net::BayesNet::new(targets)?),
        "hyperplane" => Box::new(hyperplane::Hyperplane::new(targets)),
        "function" => Box::new(calibrated::function(targets, spec, job)?),
        name => {
            let unknown = |_| Error::Invalid(format!("Unknown model {name:?}."));
            Box::new(calibrated::dependence(
                name.parse::<Method>().map_err(unknown)?,
                targets,
                spec,
                job,
            )?)
        }
    })
}

/// A model class, fitted to the targets of one table.
pub trait Model: Send + Sync {
    fn traits(&self) -> Traits;

    /// The score of every cut of `splits`, in order.
    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>>;

    /// Everything that is reported of one subgroup.
    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit>;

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
    /// Whether the score is the size of the strength.
    pub scored_by_strength: bool,
    /// The rough cost of a candidate: fixed, for each row of its parent, and of the table.
    pub nanos_per_candidate: f64,
    pub nanos_per_row: f64,
    pub nanos_per_table_row: f64,
}

impl Traits {
    /// A z-test on sums.
    const ADDITIVE: Self = Self {
        signed: true,
        scored_by_strength: true,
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
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Closeness {
    Loose,
    Near,
    /// Without any error.
    Perfect,
}

impl Closeness {
    fn of(correlation: f64, is_perfect: bool) -> Self {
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

/// A fitted value.
#[derive(Clone, Debug)]
pub enum Value {
    Number(f64),
    Numbers(Vec<f64>),
    /// Directed edges between targets.
    Edges(Vec<(usize, usize)>),
}

/// What is reported of one subgroup.
#[derive(Clone, Debug)]
pub struct Fit {
    pub score: f64,
    pub values: Vec<(&'static str, Value)>,
    /// For this subgroup alone, as if it had been chosen in advance.
    pub p_value: f64,
    /// The 95% interval of the difference from the reference, where that is one number.
    pub interval: Option<(f64, f64)>,
}

impl Fit {
    fn of_numbers(
        score: f64,
        numbers: &[(&'static str, f64)],
        p_value: f64,
        interval: Option<(f64, f64)>,
    ) -> Self {
        let values = numbers.iter().map(|&(name, number)| (name, Value::Number(number))).collect();
        Self { score, values, p_value, interval }
    }
}
