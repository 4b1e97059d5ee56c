//! The diverse result list: each finding says something that the others do not.

use nalgebra::{DMatrix, DVector};

use super::candidate::{Candidate, Context, Queue};
use super::plain::Seen;
use super::{Condition, Cover, Description, Parent, Split};
use crate::{Job, Result};

/// No two findings share more than this share of their joint rows (Jaccard), mirrored or not.
const MOST_OVERLAP: f64 = 0.7;
/// A finding stands on its own if other findings explain at most this share of its strength.
const NEGLIGIBLE: f64 = 0.25;
/// The share of an explained strength that may be an error of the linear approximation.
const SLACK: f64 = 0.3;

struct Entry {
    candidate: Candidate,
    cover: Cover,
}

/// Up to `top` findings out of `pool`, taken by falling score.
pub fn choose(context: &Context, mut pool: Vec<Candidate>, job: &Job) -> Result<Vec<Candidate>> {
    let top = context.settings.top;
    // Some scores, such as Cook's distance, reward a small subgroup for its noise. There, findings
    // beyond chance come first, and no other may outscore them.
    let by_strength = context.model.traits().scored_by_strength;
    let tier =
        |c: &Candidate| u8::from(by_strength || c.score.strength.abs() >= chance(context, c));
    let rank = |candidate: &Candidate| (tier(candidate), candidate.score.score);
    let mut queue = Queue::new(&pool, rank);
    let mut seen = Seen::default();
    let mut list: Vec<Entry> = Vec::new();
    let mut patience = 2000 + 50 * top;
    while let Some(index) = queue.pop().filter(|_| list.len() < top && patience > 0) {
        let candidate = pool[index].clone();
        let outscores =
            |e: &Entry| tier(&e.candidate) == 1 && candidate.score.score > e.candidate.score.score;
        if tier(&candidate) == 0 && list.iter().any(outscores) {
            continue;
        }
        patience -= 1;
        let entry = Entry { cover: context.cover(&candidate, job)?, candidate };
        if list.iter().any(|other| near_copies(&entry.cover, &other.cover)) {
            continue;
        }
        if explained(context, &entry, &list) || !context.admits(&entry.candidate, &entry.cover) {
            continue;
        }
        if let Some(simpler) = without_idle_condition(context, &entry.candidate, job)? {
            if seen.insert((simpler.conditions, context.cover(&simpler, job)?.fingerprint().1)) {
                queue.push(pool.len(), &simpler, rank(&simpler));
                pool.push(simpler);
            }
            continue;
        }
        list.push(smaller_side(context, entry, job)?);
    }
    Ok(list.into_iter().map(|entry| entry.candidate).collect())
}

/// The strength that chance seldom gives a description of this length.
fn chance(context: &Context, candidate: &Candidate) -> f64 {
    (context.chance_gain(1) * (1.0 + candidate.conditions as f64)).sqrt()
}

fn near_copies(a: &Cover, b: &Cover) -> bool {
    let close = |shared: usize, first: usize, second: usize| {
        shared as f64 > MOST_OVERLAP * (first + second - shared) as f64
    };
    let (shared, rows) = (a.overlap(b), a.table_rows());
    let (small, large) = (a.size().min(b.size()), a.size().max(b.size()));
    close(shared, small, large) || close(small - shared, small, rows - large)
}

/// Whether `others` account for a finding, up to chance.
///
/// To first order a strength is a standardised sum over the subgroup's rows. So two strengths
/// correlate as their subgroups' indicators do, and regressing one on the others needs nothing but
/// the sizes of the overlaps.
fn explained(context: &Context, entry: &Entry, others: &[Entry]) -> bool {
    let count = others.len();
    let related = |a: &Cover, b: &Cover| {
        let [rows, shared, a, b] =
            [a.table_rows(), a.overlap(b), a.size(), b.size()].map(|n| n as f64);
        (rows * shared - a * b) / (a * (rows - a) * b * (rows - b)).sqrt()
    };
    let links = DVector::from_fn(count, |i, _| related(&entry.cover, &others[i].cover));
    // Only the closest few can matter, which keeps a long list cheap.
    let mut closest: Vec<usize> = (0..count).collect();
    let pull = |i: usize| (links[i] * others[i].candidate.score.strength).abs();
    closest.sort_by(|&a, &b| pull(b).total_cmp(&pull(a)));
    closest.truncate(6);
    let count = closest.len();
    let among = DMatrix::from_fn(count, count, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Greater => {
            related(&others[closest[i]].cover, &others[closest[j]].cover)
        }
        std::cmp::Ordering::Equal => 1.0 + 1e-6,
        std::cmp::Ordering::Less => 0.0,
    });
    let links = links.select_rows(&closest);
    let Some(factor) = among.cholesky() else { return true };
    let weights = factor.solve(&links);
    let parts = closest.iter().zip(&weights).map(|(&i, w)| w * others[i].candidate.score.strength);
    let strength = entry.candidate.score.strength;
    let explained = if context.model.traits().signed {
        parts.sum::<f64>() * strength.signum()
    } else {
        parts.map(|part| part * part).sum::<f64>().sqrt()
    };
    let left = strength.abs() - explained;
    let spread = (1.0 - weights.dot(&links)).max(0.02).sqrt();
    let significant =
        left >= chance(context, &entry.candidate) * spread && left >= SLACK * explained;
    !significant && explained > NEGLIGIBLE * strength.abs()
}

/// The descriptions that could be results, scored.
fn scored(context: &Context, descriptions: &[Description], job: &Job) -> Result<Vec<Candidate>> {
    let covers: Vec<Cover> = descriptions.iter().map(|d| context.table.cover(d)).collect();
    let splits: Vec<Split> = covers.iter().map(Split::of_cover).collect();
    let everything = Parent::new(Cover::all(context.table.rows));
    let scores = context.model.score(&everything, &splits.iter().collect::<Vec<_>>(), job)?;
    let candidates =
        descriptions.iter().zip(&covers).zip(scores).filter_map(|((d, cover), score)| {
            let candidate = Candidate::of(d, score, cover.size());
            (context.reports(&candidate) && context.admits(&candidate, cover)).then_some(candidate)
        });
    Ok(candidates.collect())
}

/// The candidate less the condition that adds least, if that adds no more than chance would.
fn without_idle_condition(
    context: &Context,
    candidate: &Candidate,
    job: &Job,
) -> Result<Option<Candidate>> {
    if candidate.conditions == 1 {
        return Ok(None);
    }
    let description = candidate.description();
    let simpler: Vec<_> =
        (0..candidate.conditions).map(|index| description.without(index)).collect();
    let strength = candidate.score.strength;
    let gain = |simpler: &Candidate| strength.powi(2) - simpler.score.strength.powi(2);
    let idle = |simpler: &Candidate| {
        simpler.score.strength * strength >= 0.0
            && gain(simpler) < context.chance_gain(candidate.conditions)
    };
    let scored = scored(context, &simpler, job)?.into_iter();
    Ok(scored.filter(idle).min_by(|a, b| gain(a).total_cmp(&gain(b))))
}

/// The mirror image of a finding that covers most of the table, where that is as good a result.
fn smaller_side(context: &Context, entry: Entry, job: &Job) -> Result<Entry> {
    let description = entry.candidate.description();
    if let [Condition { column, test }] = description.conditions()
        && 2 * entry.cover.size() > context.table.rows
        && let Some(test) = context.table.columns[*column].opposite(test)
        && let mirror = Description::default().and(&Condition { column: *column, test })
        && let Some(candidate) = scored(context, &[mirror], job)?.pop()
        && candidate.score.score >= 0.99 * entry.candidate.score.score
    {
        return Ok(Entry { candidate, cover: entry.cover.complement() });
    }
    Ok(entry)
}
