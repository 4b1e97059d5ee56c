//! What a search reports, and in which order.

use super::multiplicity::ALPHA;
use crate::data::{Cover, Description};
use crate::inference::conditional_interval;
use crate::inference::tails::{Z_95, z_of_ln_two_sided};
use crate::models::Fit;

/// The most findings of the kinds `range` and `shift` in a result. They only warn the reader.
pub const MOST_ARTEFACTS: usize = 3;
/// The most rules that do not stand out in one search. They show what chance gives, and fresh rows
/// may yet confirm one.
pub const MOST_RUNNERS_UP: usize = 3;
/// Two subgroups are one finding if they share more than this of their joint rows (Jaccard).
const MOST_OVERLAP: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The targets relate differently, and neither a range nor a shift accounts for it.
    Relation,
    /// The relation changes gradually along one column.
    Trend,
    /// One relation, over another range of the target with this number.
    Range(usize),
    /// The rule's columns move the targets' means. With them held fixed, the relation is the same.
    Shift,
}

pub struct Finding {
    pub description: Description,
    pub cover: Cover,
    pub fit: Fit,
    /// `None` in the plain list, which has no `p_adjusted` here either.
    pub kind: Option<Kind>,
    pub p_adjusted: f64,
    /// What is compared with the greatest evidence of shuffled searches. It is never negative.
    pub evidence: f64,
    /// Whether the rule's column makes a Simpson's paradox.
    pub reversal: bool,
}

impl Finding {
    /// A finding whose test gave `ln_p`, as the best of `ln_tries`.
    pub fn selected(
        description: Description,
        cover: Cover,
        mut fit: Fit,
        kind: Kind,
        [ln_p, ln_tries]: [f64; 2],
    ) -> Self {
        let p_adjusted = adjusted(fit.p_value, [ln_p, ln_tries]);
        let widen =
            |own| widened(fit.values[0][0] - fit.values[1][0], own, p_adjusted, [ln_p, ln_tries]);
        fit.interval = fit.interval.map(widen);
        let evidence = evidence(ln_p, ln_tries);
        Self { description, cover, fit, kind: Some(kind), p_adjusted, evidence, reversal: false }
    }
}

/// The bound after the search. It is never below the subgroup's own `p_value`.
pub fn adjusted(p_value: f64, [ln_p, ln_tries]: [f64; 2]) -> f64 {
    (ln_p + ln_tries).exp().max(p_value).min(1.0)
}

/// The interval of a `difference`, allowing for the search having picked it.
pub fn widened(
    difference: f64,
    (low, high): (f64, f64),
    p_adjusted: f64,
    [ln_p, ln_tries]: [f64; 2],
) -> (f64, f64) {
    let (z, cut) = (z_of_ln_two_sided(ln_p), z_of_ln_two_sided(ALPHA.ln() - ln_tries));
    let end = |end: f64, errors: f64| difference + (end - difference) * errors / Z_95;
    if p_adjusted >= ALPHA || low.is_nan() {
        return (end(low, cut), end(high, cut));
    }
    let own = (2.0 * Z_95 * difference.abs() / (high - low)).min(1e3);
    let (near, far) = conditional_interval(own, (own - (z - cut)).max(0.0));
    // The ends in standard errors: towards no difference, and away from it. A claim already states
    // the sign, at the error rate of the search, so its interval stops at 0.
    let (inward, outward) = ((own - near).max(Z_95), far - own);
    match difference > 0.0 {
        true => (end(low, inward).max(0.0), end(high, outward)),
        false => (end(low, outward), end(high, inward).min(0.0)),
    }
}

/// It grows as the bound `p × tries` falls, also where that is above 1.
pub fn evidence(ln_p: f64, ln_tries: f64) -> f64 {
    let surprise = -(ln_p + ln_tries);
    if surprise > 30.0 { surprise } else { surprise.exp().ln_1p() }
}

/// Whether two subgroups are nearly the same rows, or one is nearly the other's rest.
pub fn near_copies(a: &Cover, b: &Cover) -> bool {
    let close = |shared: usize, first: usize, second: usize| {
        shared as f64 > MOST_OVERLAP * (first + second - shared) as f64
    };
    let (shared, rows) = (a.overlap(b), a.table_rows());
    let (small, large) = (a.size().min(b.size()), a.size().max(b.size()));
    close(shared, small, large) || close(small - shared, small, rows - large)
}

/// What decides a finding's place in a result.
#[derive(Clone, Copy)]
pub struct Standing {
    /// Whether its kind is `range` or `shift`.
    pub artefact: bool,
    pub reversal: bool,
    pub p_adjusted: f64,
    pub score: f64,
}

/// The places of the first `top` findings: the claims, a few artefacts that stand out, and then the
/// others, each by falling score. A paradox stands out even where the subgroup is like the rest.
pub fn order(findings: &[Standing], top: usize) -> Vec<usize> {
    let tier = |finding: &Standing| match (finding.artefact, finding.p_adjusted < ALPHA) {
        (false, true) => 0,
        (true, _) if finding.reversal => 1,
        (true, true) => 2,
        _ => 3,
    };
    let mut places: Vec<usize> = (0..findings.len()).collect();
    places.sort_by(|&a, &b| {
        let (a, b) = (&findings[a], &findings[b]);
        tier(a).cmp(&tier(b)).then(b.score.total_cmp(&a.score))
    });
    let mut artefacts = 0;
    places.retain(|&place| {
        artefacts += usize::from(findings[place].artefact);
        !findings[place].artefact || artefacts <= MOST_ARTEFACTS
    });
    places.truncate(top);
    places
}
