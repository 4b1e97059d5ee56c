//! A caller's own score of the targets on each side.

use std::sync::Arc;

use serde::Deserialize;

use super::kernels::cosines::Cosines;
use super::{Fit, Model, Score, Traits};
use crate::data::{Cover, Parent, Sample, Split, Targets};
use crate::inference::NullCalibration;
use crate::inference::tails::two_sided;
use crate::{Error, Job, Result};

/// The score of the target columns inside a subgroup and outside it.
pub type Callback = Arc<dyn Fn(Vec<Vec<f64>>, Vec<Vec<f64>>) -> Result<f64> + Send + Sync>;

#[derive(Clone, Deserialize)]
pub struct Function {
    #[serde(skip)]
    pub score: Option<Callback>,
    /// Compare with the whole table, not with the rest.
    pub against_all: bool,
}

impl Function {
    pub(super) fn build(&self, sample: &Sample, job: &Job) -> Result<Box<dyn Model>> {
        let (rows, missing) = (sample.rows(), || Error::Invalid("No function was given.".into()));
        let mut model = Fitted {
            function: self.score.clone().ok_or_else(missing)?,
            against_all: self.against_all,
            targets: sample.targets.clone(),
            null: NullCalibration::default(),
            cosines: Cosines::new(sample, (20 / sample.targets.len()).clamp(1, 4), job)?,
        };
        let score = |chosen: &[u32], _: &Job| model.call(&Cover::from_rows(chosen, rows));
        model.null = NullCalibration::of(&Cover::all(rows).rows(), false, sample.seed, job, score)?;
        Ok(Box::new(model))
    }
}

struct Fitted {
    function: Callback,
    against_all: bool,
    targets: Targets,
    null: NullCalibration,
    cosines: Cosines,
}

impl Fitted {
    fn call(&self, cover: &Cover) -> Result<f64> {
        let reference = match self.against_all {
            true => self.targets.to_vec(),
            false => cover.complement().gather_each(&self.targets),
        };
        (self.function)(cover.gather_each(&self.targets), reference)
    }

    fn score_of(&self, cover: &Cover) -> Result<Score> {
        let rest = cover.table_rows() - cover.size();
        let score = if cover.size().min(rest) > 0 { self.call(cover)? } else { f64::NAN };
        if !score.is_finite() {
            return Ok(Score::UNDEFINED);
        }
        // Only a high score is evidence. Where chance gives no spread, the score must serve.
        let strength = match self.null.is_unknown() {
            true => score,
            false => self.null.standardise(score, cover.size(), rest),
        };
        Ok(Score { score, strength: strength.max(0.0), ..Score::UNDEFINED })
    }
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        Traits {
            signed: false,
            nanos_per_candidate: 2e4,
            nanos_per_row: 1.0,
            nanos_per_table_row: 3.0 * self.targets.len() as f64,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let cuts = Split::cuts_of(splits);
        job.map(cuts.len(), |i| self.score_of(&cuts[i].0.cover(parent, cuts[i].1)))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let Score { score, strength, .. } = self.score_of(cover)?;
        let p_value = match (score.is_nan(), self.null.is_unknown()) {
            (true, _) => f64::NAN,
            (false, true) => self.cosines.p_value(cover, true, job)?,
            (false, false) => self.cosines.p_value(cover, true, job)?.max(two_sided(strength)),
        };
        Ok(Fit::new(score, Default::default(), p_value))
    }
}
