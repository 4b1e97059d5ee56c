//! The diverse beam, in which a weak effect survives beside a strong one.
//!
//! A strong effect has hundreds of variants: other thresholds, or one idle condition more. Both
//! kinds are told from the *shape* of a description, without a look at its rows.

use foldhash::HashMap;

use super::candidate::{Candidate, Context, Queue, beam_priority};
use super::plain::Seen;
use crate::{Job, Result};

/// Each further variant of one shape counts for this share of the one before.
const VARIANT_DISCOUNT: f64 = 0.7;

/// The greatest strength of a possible result, for each shape and sign.
#[derive(Default)]
pub struct Records(HashMap<(u64, bool), f64>);

impl Records {
    pub fn note(&mut self, candidate: &Candidate) {
        let strength = candidate.score.strength;
        let record = self.0.entry((candidate.shape, strength > 0.0)).or_default();
        *record = record.max(strength.abs());
    }

    /// Whether the squared strength is at least `gain` above that of every simpler shape on record.
    pub fn gains(&self, candidate: &Candidate, gain: f64) -> bool {
        let strength = candidate.score.strength;
        let beats = |simpler: f64| strength * strength - simpler * simpler >= gain;
        let beats_shape = |shape| self.0.get(&(shape, strength > 0.0)).is_none_or(|&s| beats(s));
        let beats_parent = candidate.parent.strength.is_none_or(|s| s * strength < 0.0 || beats(s));
        beats_parent
            && (candidate.conditions == 1
                || candidate.description().conditions().iter().all(|condition| {
                    let shape = condition.shape();
                    beats_shape(shape) && beats_shape(candidate.shape.wrapping_sub(shape))
                }))
    }
}

/// Up to `count` distinct row sets that are not in `skip`. Candidates that gain on their simpler
/// shapes come first.
pub fn choose(
    context: &Context,
    candidates: &[Candidate],
    records: &Records,
    count: usize,
    skip: &Seen,
    job: &Job,
) -> Result<Vec<Candidate>> {
    let settings = context.settings;
    let rank = |candidate: &Candidate, variants: i32| {
        let right_way = settings.points_right_way(&candidate.score);
        let gains = right_way && records.gains(candidate, context.chance_gain(1) / 2.0);
        let priority = beam_priority(candidate, settings);
        (
            u8::from(gains),
            if priority > 0.0 { priority * VARIANT_DISCOUNT.powi(variants) } else { priority },
        )
    };
    let mut queue = Queue::new(candidates, |candidate| rank(candidate, 0));
    let mut taken: HashMap<(u64, bool), i32> = HashMap::default();
    let mut discounted = vec![0; candidates.len()];
    let mut seen = skip.clone();
    let mut chosen = Vec::new();
    while let Some(index) = queue.pop().filter(|_| chosen.len() < count) {
        let candidate = &candidates[index];
        let variants = taken.entry((candidate.shape, candidate.score.strength > 0.0)).or_default();
        if discounted[index] < *variants {
            discounted[index] = *variants;
            queue.push(index, candidate, rank(candidate, *variants));
            continue;
        }
        let cover = context.cover(candidate, job)?;
        if seen.insert(cover.fingerprint()) && context.admits(candidate, &cover, job) {
            *variants += 1;
            chosen.push(candidate.clone());
        }
    }
    Ok(chosen)
}
