//! A caller's own score of the targets on each side.

use super::chance::Chance;
use super::waves::Waves;
use super::{columns, cover_of, cuts_of};
use crate::models::contrast::two_sided;
use crate::models::{Fit, Function, Model, Score, Spec, Targets, Traits};
use crate::search::{Cover, Parent, Split};
use crate::{Error, Job, Result};

pub struct Own {
    function: Function,
    against_all: bool,
    targets: Targets,
    chance: Chance,
    waves: Waves,
}

pub fn function(targets: &Targets, spec: &Spec, job: &Job) -> Result<Own> {
    let missing = || Error::Invalid("No function was given.".into());
    let mut own = Own {
        function: spec.function.clone().ok_or_else(missing)?,
        against_all: spec.against_all,
        targets: targets.clone(),
        chance: Chance::default(),
        waves: Waves::new(targets, (20 / targets.len()).clamp(1, 4), job)?,
    };
    let rows = targets[0].len();
    own.chance = Chance::of(&Cover::all(rows).rows(), false, spec.seed, job, |chosen, _| {
        own.call(&cover_of(chosen, rows))
    })?;
    Ok(own)
}

impl Own {
    fn call(&self, cover: &Cover) -> Result<f64> {
        let reference = if self.against_all {
            self.targets.to_vec()
        } else {
            columns(&self.targets, &cover.complement())
        };
        (self.function)(columns(&self.targets, cover), reference)
    }

    fn score_of(&self, cover: &Cover) -> Result<Score> {
        let rest = cover.table_rows() - cover.size();
        let score = if cover.size().min(rest) > 0 { self.call(cover)? } else { f64::NAN };
        if !score.is_finite() {
            return Ok(Score::UNDEFINED);
        }
        // Only a high score is evidence. Where chance gives no spread, the score must serve.
        let strength = match self.chance.is_unknown() {
            true => score,
            false => self.chance.standardise(score, cover.size(), rest),
        };
        Ok(Score { score, strength: strength.max(0.0), ..Score::UNDEFINED })
    }
}

impl Model for Own {
    fn traits(&self) -> Traits {
        Traits {
            signed: false,
            scored_by_strength: false,
            nanos_per_candidate: 2e4,
            nanos_per_row: 1.0,
            nanos_per_table_row: 3.0 * self.targets.len() as f64,
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let cuts = cuts_of(splits);
        job.map(cuts.len(), |i| self.score_of(&cuts[i].0.cover(parent, cuts[i].1)))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let Score { score, strength, .. } = self.score_of(cover)?;
        let p_value = match (score.is_nan(), self.chance.is_unknown()) {
            (true, _) => f64::NAN,
            (false, true) => self.waves.p_value(cover, true, job)?,
            (false, false) => self.waves.p_value(cover, true, job)?.max(two_sided(strength)),
        };
        Ok(Fit::of_numbers(score, &[], p_value, None))
    }
}
