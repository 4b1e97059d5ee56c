//! Which descriptors the relation depends on: one test for each, corrected for their number.
//!
//! A column is first judged alone, as a claim on it would be. Those that pass are then taken in
//! turn, strongest first, and each must still pass with the change along the others taken out.

use super::fitter::{Fitter, Proposal};
use super::held::Held;
use super::influence::Influence;
use super::judge::{Freedom, Subject};
use super::{Scope, artefacts, explanations};
use crate::data::coded::Kind as Coding;
use crate::data::{Coded, Cover, Description, shares_of};
use crate::inference::tails::ln_two_sided;
use crate::inference::{Contrast, Estimand, Estimate, Layout};
use crate::search::findings::Kind;
use crate::search::multiplicity::ALPHA;
use crate::{Job, Result};

/// The share of the error rate that goes to straight trends: what rules on one column leave.
const TREND_SHARE: f64 = 0.3;

/// One column of a claim: the claim's rows, and those that fail only the test of this column.
pub struct Term {
    pub column: usize,
    pub sides: [Cover; 2],
    /// The logarithm of the claim's `p_adjusted`.
    pub ln_p: f64,
}

#[derive(Clone, Copy)]
pub struct Driver {
    pub column: usize,
    /// For a column that is no driver, the artefact that it makes, if any.
    pub kind: Option<Kind>,
    /// The logarithm of the bound on its corrected p-value. It may be above 0.
    pub ln_p: f64,
    /// For a column that passes only alone, the driver that accounts for most of that.
    pub proxy_for: Option<usize>,
}

impl Driver {
    fn passes(&self) -> bool {
        self.ln_p < ALPHA.ln()
    }
}

struct Screening<'a> {
    scope: &'a Scope<'a>,
    subjects: Vec<Subject>,
    /// Each subject's influence with nothing held, which serves all columns that move no target.
    plain: Vec<Option<Influence>>,
}

/// A verdict on each column of `scope`, in its order.
pub fn drivers(
    scope: &Scope,
    estimands: Vec<Estimand>,
    terms: &[Term],
    job: &Job,
) -> Result<Vec<Driver>> {
    let screening = Screening::new(scope, estimands, job)?;
    let columns = scope.columns;
    job.plan(columns.len() as u64);
    let alone = job.map(columns.len(), |place| {
        let driver = screening.alone(columns[place], &job.task());
        job.advance(1);
        driver
    })?;
    let named = |places: &[usize], but: usize| {
        Vec::from_iter(places.iter().filter(|&&place| place != but).map(|&place| columns[place]))
    };
    let given = |place: usize, others: &[usize], job: &Job| {
        let ln_p = screening.given(columns[place], &named(others, place), job)?;
        Ok(Driver { ln_p: ln_p.max(alone[place].ln_p), ..alone[place] })
    };

    let (mut drivers, mut chosen) = (alone.clone(), Vec::new());
    let mut open: Vec<usize> = (0..columns.len()).filter(|&place| alone[place].passes()).collect();
    loop {
        open.sort_by(|&a, &b| drivers[b].ln_p.total_cmp(&drivers[a].ln_p));
        let Some(best) = open.pop() else { break };
        chosen.push(best);
        let tests = job.map(open.len(), |index| given(open[index], &chosen, &job.task()))?;
        open.iter().zip(tests).for_each(|(&place, test)| drivers[place] = test);
        open.retain(|&place| drivers[place].passes());
    }
    // A column of a claim counts, unless the other drivers make most of its difference.
    let mut in_claims = vec![f64::INFINITY; columns.len()];
    let mut echoes: Vec<bool> = alone.iter().map(Driver::passes).collect();
    for term in terms {
        let Some(place) = columns.iter().position(|&column| column == term.column) else {
            continue;
        };
        if screening.is_echo(term, &named(&chosen, place), job)? {
            echoes[place] = true;
        } else {
            in_claims[place] = in_claims[place].min(screening.within_claim(term, job));
            chosen.extend(Some(place).filter(|place| !chosen.contains(place)));
        }
    }
    // An early choice may only have stood for later ones together.
    for place in chosen.clone() {
        if chosen.len() > 1 && alone[place].passes() {
            drivers[place] = given(place, &chosen, job)?;
        }
        drivers[place].ln_p = drivers[place].ln_p.min(in_claims[place]);
        chosen.retain(|&other| other != place || drivers[place].passes());
    }

    job.map(columns.len(), |place| {
        let (mut driver, job) = (drivers[place], &job.task());
        if driver.passes() {
            let is_trend = driver.kind == Some(Kind::Trend) && alone[place].passes();
            driver.kind = Some(if is_trend { Kind::Trend } else { Kind::Relation });
        } else if echoes[place] {
            let mut most = f64::NEG_INFINITY;
            for other in named(&chosen, place) {
                let left = screening.given(columns[place], &[other], job)?;
                if left > most {
                    (most, driver.proxy_for) = (left, Some(other));
                }
            }
            driver.kind = None;
        } else {
            driver.kind = screening.artefact(columns[place], job)?;
        }
        Ok(driver)
    })
}

impl<'a> Screening<'a> {
    fn new(scope: &'a Scope, estimands: Vec<Estimand>, job: &Job) -> Result<Self> {
        let (mut subjects, mut plain) = (Vec::new(), Vec::new());
        for estimand in estimands {
            let movers = Held::movers(&estimand, scope, job)?;
            let mut held = Held::for_all(&estimand, &movers, &[], scope, job)?;
            let boxes = Some(held.hold_boxes(&movers, scope, job)?);
            plain.push(Influence::of(&estimand, &estimand.columns, scope));
            subjects.push(Subject { estimand, boxes, discounts: Vec::new(), movers: Some(movers) });
        }
        Ok(Self { scope, subjects, plain })
    }

    fn moves(&self, subject: usize, column: usize) -> bool {
        self.subjects[subject].movers.as_ref().is_some_and(|movers| movers.contains(&column))
    }

    /// The influence with the columns `held` fixed, less its mean along each of the `others`.
    fn influence(
        &self,
        subject: usize,
        held: &[usize],
        others: &[usize],
        job: &Job,
    ) -> Result<Option<Influence>> {
        let (scope, estimand) = (self.scope, &self.subjects[subject].estimand);
        let movers = Vec::from_iter(held.iter().copied().filter(|&c| self.moves(subject, c)));
        let influence = match movers.is_empty() {
            true => self.plain[subject].clone(),
            false => {
                let held = Held::for_all(estimand, &movers, &[], scope, job)?;
                Influence::of(estimand, &held.columns, scope)
            }
        };
        let Some(mut influence) = influence else { return Ok(None) };
        // Columns that go together disturb each other's means, so each gets two turns.
        for &other in others.iter().chain(others.iter().filter(|_| others.len() > 1)) {
            influence.discount(scope.coded(other), &scope.rows, job)?;
        }
        Ok(if others.is_empty() { Some(influence) } else { influence.standardised(&scope.active) })
    }

    /// The best term on `column`, and the logarithm of the bound that its score test gives.
    fn best_term(
        &self,
        influence: &Influence,
        column: usize,
        job: &Job,
    ) -> Result<Option<(Description, f64)>> {
        let (scope, fitter) = (self.scope, Fitter::new(self.scope, influence, job));
        let best = fitter.extensions(&Description::default(), &[column])?.pop();
        Ok(best.filter(|best| best.worth.is_finite()).map(|Proposal { rule, .. }| {
            let squared = fitter.test.squared(fitter.sums(&rule));
            let z = (squared / scope.inflation.at(column, squared)).sqrt();
            let ln_p = ln_two_sided(z) + scope.price(&rule) / 2.0 + scope.ln_searches;
            (rule, ln_p)
        }))
    }

    /// The logarithm of the bound for a straight trend in the ranks of `column`. It is the more
    /// powerful test of a gradual change, but cannot allow for a range, so it leaves out movers.
    fn trend(&self, subject: usize, influence: &Influence, column: usize) -> f64 {
        let (scope, coded) = (self.scope, self.scope.coded(column));
        let Some(ranks) = centred_ranks(coded).filter(|_| !self.moves(subject, column)) else {
            return f64::INFINITY;
        };
        let rank = |row: usize| ranks[usize::from(coded.codes[row])];
        let (mut moment, mut lengths, mut squares) = (0.0, 0.0, 0.0);
        for row in scope.rows.iter().map(|&row| row as usize) {
            moment += rank(row) * influence.sums(row)[1];
            (lengths, squares) = (lengths + rank(row).abs(), squares + rank(row).powi(2));
        }
        let ln_tries = (scope.columns.len() as f64 / TREND_SHARE).ln() + scope.ln_searches;
        let for_independent_rows = ln_two_sided(moment / squares.sqrt()) + ln_tries;
        if for_independent_rows > 0.0 {
            return for_independent_rows;
        }
        // The same moment, as the contrast of two weighted means.
        let sides = [1.0, -1.0].map(|sign| {
            Cover::from_fn(scope.table.rows, |row| sign * rank(row) > 0.0).and(&scope.active)
        });
        if sides.iter().any(|side| side.size() < scope.settings.min_size) {
            return f64::INFINITY;
        }
        let means = sides.each_ref().map(|side| {
            let shares = shares_of(side.iter().map(|row| rank(row).abs()).collect());
            Estimate::weighted_mean(
                side.iter().map(|row| influence.sums(row)[1]).collect(),
                &shares,
            )
        });
        let whole = squares / (lengths * lengths);
        let contrast = Contrast::of(
            [&means[0], &means[1]],
            &Layout::new(&sides.each_ref(), scope.design),
            whole,
        );
        for_independent_rows.max(contrast.ln_tail() + ln_tries)
    }

    /// The test of `column` with no regard to the others.
    fn alone(&self, column: usize, job: &Job) -> Result<Driver> {
        /// A score test that misses by this factor may still pass once its threshold is fitted.
        const LN_NEAR: f64 = 1.0;
        let mut best = Driver { column, kind: None, ln_p: f64::INFINITY, proxy_for: None };
        for (index, subject) in self.subjects.iter().enumerate() {
            let Some(influence) = self.influence(index, &[column], &[], job)? else { continue };
            let Some((rule, rough)) = self.best_term(&influence, column, job)? else { continue };
            let trend = self.trend(index, &influence, column);
            let (kind, ln_p) = match rough.min(trend) < LN_NEAR {
                false => (None, rough.min(trend)),
                true => match subject.judge(index, &rule, Freedom::Everything, self.scope, job)? {
                    Some(judged) if judged.explained => (None, judged.ln_tries),
                    // The cut says which it is, unless only the line is beyond doubt.
                    Some(judged) if judged.is_significant() || judged.ln_bound() < trend => {
                        (Some(judged.kind), judged.ln_bound().min(trend))
                    }
                    _ => (Some(Kind::Trend), trend),
                },
            };
            if ln_p < best.ln_p {
                (best.kind, best.ln_p) = (kind, ln_p);
            }
        }
        Ok(best)
    }

    /// The logarithm of the bound for `column`, with the `others` held fixed and the change along
    /// them taken out.
    fn given(&self, column: usize, others: &[usize], job: &Job) -> Result<f64> {
        let (held, mut least) = ([others, &[column]].concat(), f64::INFINITY);
        for subject in 0..self.subjects.len() {
            if let Some(influence) = self.influence(subject, &held, others, job)? {
                let cut = self.best_term(&influence, column, job)?.map_or(least, |(_, ln_p)| ln_p);
                least = least.min(cut).min(self.trend(subject, &influence, column));
            }
        }
        Ok(least)
    }

    /// Whether the change along the `others` is over half of the difference that a claim's column
    /// makes. They must go closely with it for that: a correlation of 0.7 leaves half.
    fn is_echo(&self, term: &Term, others: &[usize], job: &Job) -> Result<bool> {
        let rows = term.sides.each_ref().map(|side| side.and(&self.scope.active));
        let gap = |subject: usize, others: &[usize]| -> Result<f64> {
            let Some(influence) = self.influence(subject, &[term.column], others, job)? else {
                return Ok(0.0);
            };
            let [inside, outside] = rows.each_ref().map(|rows| influence.total(rows));
            Ok(inside[1] / inside[0] - outside[1] / outside[0])
        };
        let (mut widest, mut left) = (0.0f64, 0.0);
        for subject in (0..self.subjects.len()).filter(|_| !others.is_empty()) {
            let plain = gap(subject, &[])?;
            if plain.abs() > widest {
                (widest, left) = (plain.abs(), plain.signum() * gap(subject, others)?);
            }
        }
        Ok(left < widest / 2.0)
    }

    /// The logarithm of the bound for one column of a claim. It may show only together with the
    /// claim's other columns, so it is tested among the rows that meet those.
    fn within_claim(&self, term: &Term, job: &Job) -> f64 {
        let Scope { active, design, columns, .. } = self.scope;
        let sides = term.sides.each_ref().map(|side| side.and(active));
        let layout = Layout::new(&sides.each_ref(), design);
        let tests = self.subjects.iter().filter_map(|Subject { estimand, .. }| {
            let features = estimand.statistic.features(&estimand.columns);
            explanations::contrast(estimand, &features, &layout, job)
        });
        match tests.map(|contrast| contrast.ln_tail()).reduce(f64::min) {
            Some(least) => term.ln_p.max(least + (columns.len() as f64).ln()),
            None => term.ln_p,
        }
    }

    /// For a column that is no driver and yet makes a plain difference, what stands in its way.
    fn artefact(&self, column: usize, job: &Job) -> Result<Option<Kind>> {
        let scope = self.scope;
        for (index, subject) in self.subjects.iter().enumerate() {
            let movers = Vec::from_iter(self.moves(index, column).then_some(column));
            for artefacts::Cut { rule, .. } in artefacts::cuts(subject, &movers, scope, job)? {
                let (held, inside) = (subject.held(&rule, scope, job)?, scope.cover(&rule));
                let sides = [&inside, &scope.active.without(&inside)];
                let verdict =
                    explanations::examine(&subject.estimand, &held, sides, scope.design, job);
                let bar = ALPHA.ln() - scope.price(&rule) / 2.0 - scope.ln_searches;
                if let Some(verdict) = verdict.filter(|verdict| verdict.plain.ln_tail() < bar) {
                    return Ok(verdict.kind);
                }
            }
        }
        Ok(None)
    }
}

/// For each code of an ordered column with three values or more, its midrank less the mean rank.
/// That of null is 0.
fn centred_ranks(coded: &Coded) -> Option<Vec<f64>> {
    let counts = &coded.counts[..usize::from(coded.null())];
    let is_ordered = matches!(coded.kind, Coding::Ordered { .. });
    let mut below = -counts.iter().map(|&count| f64::from(count)).sum::<f64>() / 2.0;
    let ranks = counts.iter().map(|&count| {
        below += f64::from(count);
        below - f64::from(count) / 2.0
    });
    (is_ordered && counts.iter().filter(|&&count| count > 0).count() > 2)
        .then(|| ranks.chain([0.0]).collect())
}
