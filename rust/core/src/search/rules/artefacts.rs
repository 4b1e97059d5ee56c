//! Findings of the kinds `range` and `shift`: the differences that a plain search would lead with.

use super::Scope;
use super::explanations::examine;
use super::fitter::Fitter;
use super::held::Held;
use super::histogram::{each_powers, minus, total};
use super::influence::Influence;
use super::judge::{Judged, Subject};
use super::terms::Buckets;
use super::thresholds;
use crate::data::coded::Kind as Coding;
use crate::data::{Coded, Description, Test};
use crate::inference::tails::ln_two_sided;
use crate::inference::{Powers, Statistic, Weighted};
use crate::search::findings::Kind;
use crate::search::multiplicity::ALPHA;
use crate::{Job, Result};

/// A single condition, by the plain difference that it makes.
pub struct Cut {
    pub rule: Description,
    squared: f64,
    /// Whether the estimand has the other sign in these rows than in all of them.
    reversed: bool,
}

/// For each of `movers` its strongest condition, one that reverses the sign if there is such.
/// Those come first, groups before numbers as they tell a paradox more plainly; then the strongest.
pub fn cuts(subject: &Subject, movers: &[usize], scope: &Scope, job: &Job) -> Result<Vec<Cut>> {
    let statistic = subject.estimand.statistic;
    let (features, test) = (statistic.features(&subject.estimand.columns), scope.score_test(false));
    let coded: Vec<&Coded> = movers.iter().map(|&column| scope.coded(column)).collect();
    // Under normal theory: the value and its variance.
    let normal = |sums: &Powers| {
        let form = statistic.linearise(sums).filter(|_| sums[0] > 3.0)?;
        Some((form.tested, form.normal_variance / (sums[0] - 3.0)))
    };
    let best = each_powers(&coded, &scope.rows, &features, job, |place, bins| {
        let all = total(&bins);
        let whole = normal(&all)?;
        let rate = |inside: Powers| {
            let (a, b) = (normal(&inside)?, normal(&minus(all, inside))?);
            let clear = |(value, variance): (f64, f64)| value * value > CLEAR * variance;
            let reversed = a.0 * whole.0 < 0.0 && clear(a) && clear(whole);
            let squared = (a.0 - b.0).powi(2) / (a.1 + b.1);
            test.allows([inside[0], a.0 - b.0, 0.0, 0.0]).then_some((reversed, squared))
        };
        let better = |a: &(bool, f64), b: &(bool, f64)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
        let ((reversed, squared), tests) = match &coded[place].kind {
            Coding::Ordered { edges } => {
                let buckets = Buckets::new(&bins);
                let rated =
                    buckets.half_lines().filter_map(|run| Some((rate(buckets.sums(&run))?, run)));
                let (rating, run) = rated.max_by(|a, b| better(&a.0, &b.0))?;
                (rating, buckets.tests(edges, &run))
            }
            Coding::Nominal { levels } => {
                let rated = (0..levels.len()).filter_map(|level| Some((rate(bins[level])?, level)));
                let (rating, level) = rated.max_by(|a, b| better(&a.0, &b.0))?;
                (rating, vec![Test::In([level as u16].into())])
            }
        };
        Some(Cut { rule: Description::default().with(movers[place], tests), squared, reversed })
    })?;
    let mut cuts: Vec<Cut> = best.into_iter().flatten().collect();
    let tier = |cut: &Cut| (cut.reversed, cut.reversed && has_groups(scope, &cut.rule));
    cuts.sort_by(|a, b| tier(b).cmp(&tier(a)).then(b.squared.total_cmp(&a.squared)));
    Ok(cuts)
}

/// Whether the column of `rule` has levels, or so few numbers that they stand for such.
fn has_groups(scope: &Scope, rule: &Description) -> bool {
    let coded = scope.coded(rule.columns()[0]);
    !coded.levels().is_empty() || coded.counts.iter().filter(|&&rows| rows > 0).count() <= 20
}

/// A sign is clear from two standard errors on.
const CLEAR: f64 = 4.0;

/// `cut` as a finding, if a range or a shift accounts for its difference, or if its
/// column makes a Simpson's paradox.
pub fn judge(
    index: usize,
    subject: &Subject,
    cut: &Cut,
    scope: &Scope,
    job: &Job,
) -> Result<Option<Judged>> {
    let (estimand, ln_tries) =
        (&subject.estimand, scope.price(&cut.rule) / 2.0 + scope.ln_searches);
    let Some(influence) = Influence::of(estimand, &estimand.columns, scope) else {
        return Ok(None);
    };
    let mut fitter = Fitter::new(scope, &influence, job);
    fitter.test.sign = 0.0;
    let rule = thresholds::round(&fitter, &cut.rule)?;
    let (held, inside) = (subject.held(&rule, scope, job)?, scope.cover(&rule));
    let sides = [&inside, &scope.active.without(&inside)];
    let Some(verdict) = examine(estimand, &held, sides, scope.design, job) else {
        return Ok(None);
    };
    let plain = verdict.plain;
    // Groups can agree with each other and not with the whole. A number that does so is mostly one
    // that the targets add up to, so its subgroup must differ as well.
    let counts = has_groups(scope, &rule) || plain.ln_tail() + ln_tries < ALPHA.ln();
    let reversal = cut.reversed
        && counts
        && is_paradox(subject, &held, &rule, plain.values[0], ln_tries, scope);
    let Some(kind) = verdict.kind.filter(|_| verdict.explained || reversal) else {
        return Ok(None);
    };
    let judged = Judged {
        subject: index,
        rule,
        kind: if reversal { Kind::Shift } else { kind },
        sign: plain.difference().signum(),
        values: plain.values,
        ln_p: plain.ln_tail(),
        ln_tries,
        explained: true,
        reversal,
    };
    Ok(Some(judged))
}

/// Whether the estimand has the sign of `own` with the rule's column held fixed, beyond chance, and
/// clearly the other sign without. Neither may be next to nothing.
fn is_paradox(
    subject: &Subject,
    held: &Held,
    rule: &Description,
    own: f64,
    ln_tries: f64,
    scope: &Scope,
) -> bool {
    /// A weaker correlation is none to a reader, whatever its sign.
    const LEAST: f64 = 0.1;
    let inflation = scope.inflation.at(rule.columns()[0], 0.0);
    let z = |columns| {
        let (sums, _) = Weighted::new(columns, None).sums(&scope.active);
        let r = Statistic::Correlation.linearise(&sums).filter(|r| r.value.abs() >= LEAST);
        r.map_or(0.0, |r| own.signum() * r.tested * (sums[0] / inflation).sqrt())
    };
    let (whole, within) = (z(&subject.estimand.columns), z(&held.columns));
    matches!(subject.estimand.statistic, Statistic::Slope | Statistic::Correlation)
        && whole < -CLEAR.sqrt()
        && within > 0.0
        && ln_two_sided(within) + ln_tries < ALPHA.ln()
}
