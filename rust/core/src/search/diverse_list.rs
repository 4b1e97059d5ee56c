//! The diverse result list: each finding says something that the others do not.

use std::cmp::Ordering;

use nalgebra::{DMatrix, DVector};

use super::candidate::{Candidate, Context, Queue};
use super::plain::Seen;
use crate::data::{Condition, Cover, Description, Parent, Split};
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

impl Entry {
    fn strength(&self) -> f64 {
        self.candidate.score.strength
    }

    fn could_be_result(&self, context: &Context, job: &Job) -> bool {
        context.reports(&self.candidate) && context.admits(&self.candidate, &self.cover, job)
    }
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
        if explained(context, &entry, &list) || !context.admits(&entry.candidate, &entry.cover, job)
        {
            continue;
        }
        if let Some(Entry { candidate: simpler, cover }) =
            without_idle_condition(context, &entry, job)?
        {
            if seen.insert((simpler.conditions, cover.fingerprint().1)) {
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

/// What some subgroups say about the strength of another.
///
/// To first order a strength is a standardised sum over the subgroup's rows. So two strengths
/// correlate as their subgroups' indicators do, and regressing one on the others needs nothing but
/// the sizes of the overlaps.
struct Account {
    /// The part of the strength that the others predict.
    explained: f64,
    /// The share of the indicator's variance that they leave open.
    open: f64,
}

impl Account {
    fn of(context: &Context, entry: &Entry, others: &[&Entry]) -> Option<Self> {
        let related = |a: &Entry, b: &Entry| {
            let (a, b) = (&a.cover, &b.cover);
            let [rows, shared, a, b] =
                [a.table_rows(), a.overlap(b), a.size(), b.size()].map(|n| n as f64);
            (rows * shared - a * b) / (a * (rows - a) * b * (rows - b)).sqrt()
        };
        // Only the closest few can matter, which keeps a long list cheap.
        let mut closest: Vec<(f64, &Entry)> =
            others.iter().map(|&other| (related(entry, other), other)).collect();
        let pull = |(link, other): &(f64, &Entry)| (link * other.strength()).abs();
        closest.sort_by(|a, b| pull(b).total_cmp(&pull(a)));
        closest.truncate(6);
        let count = closest.len();
        let among = DMatrix::from_fn(count, count, |i, j| match i.cmp(&j) {
            Ordering::Greater => related(closest[i].1, closest[j].1),
            Ordering::Equal => 1.0 + 1e-6,
            Ordering::Less => 0.0,
        });
        let links = DVector::from_fn(count, |i, _| closest[i].0);
        let weights = among.cholesky()?.solve(&links);
        let parts =
            closest.iter().zip(&weights).map(|((_, other), weight)| weight * other.strength());
        let explained = if context.model.traits().signed {
            parts.sum::<f64>() * entry.strength().signum()
        } else {
            parts.map(|part| part * part).sum::<f64>().sqrt()
        };
        Some(Self { explained, open: (1.0 - weights.dot(&links)).max(0.02) })
    }
}

/// Whether `others` account for a finding, up to chance.
fn explained(context: &Context, entry: &Entry, others: &[Entry]) -> bool {
    Account::of(context, entry, &others.iter().collect::<Vec<_>>()).is_none_or(|account| {
        let strength = entry.strength().abs();
        let left = strength - account.explained;
        let needed = chance(context, &entry.candidate) * account.open.sqrt();
        left < needed.max(SLACK * account.explained) && account.explained > NEGLIGIBLE * strength
    })
}

/// Whether a finding is just where two separate effects meet. Were it one effect, its two parts
/// would leave the open share of its strength unexplained; as a sum, they leave nothing.
fn is_sum(context: &Context, entry: &Entry, parts: [&Entry; 2]) -> bool {
    Account::of(context, entry, &parts).is_some_and(|Account { explained, open }| {
        let strength = entry.strength().abs();
        let (left, as_one) = (strength - explained, open * strength);
        left < as_one / 2.0 && left < as_one - 3.0 * open.sqrt()
    })
}

fn scored(context: &Context, descriptions: &[Description], job: &Job) -> Result<Vec<Entry>> {
    let covers: Vec<Cover> = descriptions.iter().map(|d| context.table.cover(d)).collect();
    let splits: Vec<Split> = covers.iter().map(Split::of_cover).collect();
    let everything = Parent::new(Cover::all(context.table.rows));
    let scores = context.model.score(&everything, &splits.iter().collect::<Vec<_>>(), job)?;
    let entry = |((description, cover), score): ((_, Cover), _)| Entry {
        candidate: Candidate::of(description, score, cover.size()),
        cover,
    };
    Ok(descriptions.iter().zip(covers).zip(scores).map(entry).collect())
}

/// The finding less one condition, if that adds no more than chance would, or only another effect.
fn without_idle_condition(context: &Context, entry: &Entry, job: &Job) -> Result<Option<Entry>> {
    let description = entry.candidate.description();
    let count = description.conditions().len();
    if count == 1 {
        return Ok(None);
    }
    let mut parts: Vec<_> = (0..count).map(|index| description.without(index)).collect();
    if context.model.separates_effects() {
        parts
            .extend(description.conditions().iter().map(|alone| Description::default().and(alone)));
    }
    let mut parts = scored(context, &parts, job)?;
    let gain = |index: usize| entry.strength().powi(2) - parts[index].strength().powi(2);
    let idle = |&index: &usize| {
        let simpler = &parts[index];
        simpler.strength() * entry.strength() >= 0.0
            && (gain(index) < context.chance_gain(count)
                || parts
                    .get(count + index)
                    .is_some_and(|alone| is_sum(context, entry, [simpler, alone])))
            && simpler.could_be_result(context, job)
    };
    let least = (0..count).filter(idle).min_by(|&a, &b| gain(a).total_cmp(&gain(b)));
    Ok(least.map(|index| parts.swap_remove(index)))
}

/// The mirror image of a finding that covers most of the table, where that is as good a result.
fn smaller_side(context: &Context, entry: Entry, job: &Job) -> Result<Entry> {
    let description = entry.candidate.description();
    if let [Condition { column, test }] = description.conditions()
        && 2 * entry.cover.size() > context.table.rows
        && let Some(test) = context.table.columns[*column].opposite(test)
        && let mirror = Description::default().and(&Condition { column: *column, test })
        && let Some(mirror) = scored(context, &[mirror], job)?.pop()
        && mirror.could_be_result(context, job)
        && mirror.candidate.score.score >= 0.99 * entry.candidate.score.score
    {
        return Ok(mirror);
    }
    Ok(entry)
}
