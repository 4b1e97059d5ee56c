//! The plain choice: the best distinct row sets.

use foldhash::{HashMap, HashSet};

use super::candidate::{Candidate, Context, Queue};
use crate::{Job, Result};

/// Fingerprints of row sets.
pub type Seen = HashSet<(usize, u64)>;

/// The `count` best row sets that are not in `skip`, each under its simplest description.
pub fn best(
    context: &Context,
    candidates: &[Candidate],
    priority: impl Fn(&Candidate) -> f64,
    count: usize,
    skip: &Seen,
    job: &Job,
) -> Result<Vec<Candidate>> {
    let mut queue = Queue::new(candidates, |candidate| (0, priority(candidate)));
    let mut chosen: Vec<Candidate> = Vec::new();
    let mut places = HashMap::default();
    while let Some(index) = queue.pop() {
        let candidate = &candidates[index];
        // One row set reached by two routes scores the same but for rounding, so look a little
        // past the last place for a simpler description.
        let full = chosen.len() >= count;
        if full
            && chosen.last().is_none_or(|last| clearly_below(priority(candidate), priority(last)))
        {
            break;
        }
        let cover = context.cover(candidate, job)?;
        let fingerprint = cover.fingerprint();
        if let Some(&place) = places.get(&fingerprint) {
            let holder: &mut Candidate = &mut chosen[place];
            if candidate.description().simplicity() < holder.description().simplicity() {
                *holder = candidate.clone();
            }
        } else if !full && !skip.contains(&fingerprint) && context.admits(candidate, &cover, job) {
            places.insert(fingerprint, chosen.len());
            chosen.push(candidate.clone());
        }
    }
    Ok(chosen)
}

pub fn clearly_below(score: f64, other: f64) -> bool {
    score < other - 1e-10 * other.abs()
}
