//! Judging one proposed rule: its final form, its kind, and its p-value after the search.

use super::explanations::{Verdict, examine, is_mixture};
use super::fitter::{Fitter, Proposal};
use super::held::Held;
use super::influence::{Influence, Sums};
use super::terms::Buckets;
use super::thresholds::{self, Edge};
use super::{
    Scope,
    histogram::{each_histogram, total},
};
use crate::data::{Coded, Cover, Description, Test};
use crate::inference::Estimand;
use crate::inference::tails::ln_two_sided;
use crate::search::findings::Kind;
use crate::search::multiplicity::{self, ALPHA, INTERVAL_SHARE};
use crate::{Job, Result};

/// What the rows' influence no longer shows, because it has been reported or explained.
#[derive(Clone, PartialEq)]
pub enum Discount {
    /// All change along an ordered column that a claim describes.
    Trend(usize),
    /// All change along an ordered column, where its best cut was an artefact.
    Column(usize),
    /// The differences between the cells of a rule.
    Cells(Description),
}

impl Discount {
    pub fn names(&self, column: usize) -> bool {
        match self {
            Self::Trend(own) | Self::Column(own) => *own == column,
            Self::Cells(rule) => rule.mentions(column),
        }
    }
}

/// An estimand, and what the search has learned about it.
#[derive(Clone)]
pub struct Subject {
    pub estimand: Estimand,
    /// Boxes of descriptors in which the targets' means shift, once they have been looked for.
    pub boxes: Option<Vec<Description>>,
    pub discounts: Vec<Discount>,
    /// The descriptors that move its scores in all rows.
    pub movers: Option<Vec<usize>>,
}

/// How much of a rule is still open.
#[derive(Clone, Copy, PartialEq)]
pub enum Freedom {
    Everything,
    /// Its terms have earned their place in a sample. All rows may show one that it missed.
    Thresholds,
    Nothing,
}

#[derive(Clone)]
pub struct Judged {
    pub subject: usize,
    pub rule: Description,
    pub kind: Kind,
    /// The sign of the difference.
    pub sign: f64,
    /// The subgroup's own value of the estimand, and the rest's.
    pub values: [f64; 2],
    /// The logarithms of its p-value, and of the tries that the search had for it.
    pub ln_p: f64,
    pub ln_tries: f64,
    pub explained: bool,
    pub reversal: bool,
}

impl Judged {
    /// The logarithm of the bound on its p-value after the search.
    pub fn ln_bound(&self) -> f64 {
        self.ln_p + self.ln_tries
    }

    pub fn stands_out(&self) -> bool {
        self.reversal || self.is_significant()
    }

    pub fn is_significant(&self) -> bool {
        self.ln_bound() < ALPHA.ln()
    }
}

impl Subject {
    /// Whether a rule on these columns alone has nothing more to say.
    pub fn is_done_with(&self, columns: &[usize]) -> bool {
        let &[column] = columns else { return false };
        [Discount::Trend(column), Discount::Column(column)]
            .iter()
            .any(|d| self.discounts.contains(d))
    }

    /// The influence on the `held` scores, less the trends, and less the other discounts that
    /// name a column which is `concerned`.
    pub fn influence(
        &self,
        held: &Held,
        concerned: impl Fn(usize) -> bool,
        scope: &Scope,
        job: &Job,
    ) -> Result<Option<Influence>> {
        let Some(mut influence) = Influence::of(&self.estimand, &held.columns, scope) else {
            return Ok(None);
        };
        for discount in &self.discounts {
            match discount {
                Discount::Column(column) if !concerned(*column) => {}
                Discount::Trend(column) | Discount::Column(column) => {
                    influence.discount(scope.coded(*column), &scope.rows, job)?;
                }
                Discount::Cells(rule) if rule.columns().into_iter().any(&concerned) => {
                    influence.discount(&scope.table.cells(rule), &scope.rows, job)?;
                }
                Discount::Cells(_) => {}
            }
        }
        Ok(if self.discounts.is_empty() {
            Some(influence)
        } else {
            influence.standardised(&scope.active)
        })
    }

    /// The best term on a column that moves the targets, with only that column held fixed.
    pub fn best_alone(&self, column: usize, scope: &Scope, job: &Job) -> Result<Option<Proposal>> {
        if self.is_done_with(&[column]) {
            return Ok(None);
        }
        let held = Held::for_all(&self.estimand, &[column], &[], scope, job)?;
        let influence = self.influence(&held, |other| other == column, scope, job)?;
        let Some(influence) = influence.filter(|_| held.moved) else { return Ok(None) };
        Ok(Fitter::new(scope, &influence, job)
            .extensions(&Description::default(), &[column])?
            .pop())
    }

    /// The scores with the columns of `rule` held fixed.
    pub fn held(&self, rule: &Description, scope: &Scope, job: &Job) -> Result<Held> {
        Held::new(&self.estimand).and_rule(
            rule,
            self.boxes.as_deref().unwrap_or_default(),
            scope,
            job,
        )
    }

    /// Fits `rule` with its own columns held fixed, as far as it is free, and tests it.
    pub fn judge(
        &self,
        subject: usize,
        rule: &Description,
        freedom: Freedom,
        scope: &Scope,
        job: &Job,
    ) -> Result<Option<Judged>> {
        let (mut rule, mut freedom) = (rule.clone(), freedom);
        // The columns of each form that it has had. It grows into none of them twice.
        let (may_grow, mut forms) = (freedom == Freedom::Thresholds, Vec::new());
        loop {
            let (held, columns) = (self.held(&rule, scope, job)?, rule.columns());
            let influence = self.influence(&held, |column| rule.mentions(column), scope, job)?;
            let Some(influence) = influence else { return Ok(None) };
            let fitter = Fitter::new(scope, &influence, job);
            forms.push(columns.clone());
            if freedom != Freedom::Nothing {
                let best = fitter.polish(fitter.rated(rule.clone(), fitter.sums(&rule)))?;
                if !best.worth.is_finite() {
                    return Ok(None);
                }
                if may_grow
                    && best.rule.columns() == columns
                    && let Some(longer) = fitter.clearly_longer(&best)?
                    && !forms.contains(&longer.columns())
                {
                    (rule, freedom) = (longer, Freedom::Everything);
                    continue;
                }
                let polished = best.rule;
                let shorter = match polished.columns() == columns {
                    true if freedom == Freedom::Thresholds => None,
                    true => self.without_idle_term(&polished, &held, scope, job),
                    false => Some(polished.clone()),
                };
                if let Some(shorter) = shorter {
                    rule = shorter;
                    continue;
                }
                rule = thresholds::refine(&fitter, &polished)?;
            }
            let inside = scope.cover(&rule);
            let sides = [&inside, &scope.active.without(&inside)];
            let Some(verdict) = examine(&self.estimand, &held, sides, scope.design, job) else {
                return Ok(None);
            };
            let Verdict { plain, mut ln_p, ln_p_in_range, mut explained, kind: mut named } =
                verdict;
            if freedom != Freedom::Thresholds && ln_p + scope.price(&rule) / 2.0 < 0.0 {
                for column in self.confounders(&rule, &inside, scope, job)? {
                    let mut held = Held::new(&self.estimand);
                    if !held.hold_mover(column, scope, job)? {
                        continue;
                    }
                    let held = held.and_rule(&rule, &[], scope, job)?;
                    if is_mixture(&self.estimand, &held, &plain, sides, scope.design, job) {
                        (ln_p, explained, named) = (0.0, true, None);
                        break;
                    }
                }
            }
            // The test of the influence knows of the discounts, which the other does not.
            let sums = fitter.sums(&rule);
            let agree = sums[1] * plain.difference() > 0.0;
            let own = if agree { ln_two_sided(fitter.test.squared(sums).sqrt()) } else { 0.0 };
            let kind = match explained {
                true => named.unwrap_or(Kind::Shift),
                false if is_trend(&fitter, &rule, sums)? => Kind::Trend,
                false => Kind::Relation,
            };
            let ln_p = if self.discounts.is_empty() && agree { ln_p } else { ln_p.max(own) };
            let ln_tries = tries(&fitter, &rule, sums, if own < 0.0 { ln_p / own } else { 0.0 })?;
            let ln_p = ln_p.max((ln_p_in_range + scope.tries_in_range() - ln_tries).min(0.0));
            let (sign, values) = (plain.difference().signum(), plain.values);
            let reversal = false;
            return Ok(Some(Judged {
                subject,
                rule,
                kind,
                sign,
                values,
                ln_p,
                ln_tries,
                explained,
                reversal,
            }));
        }
    }

    /// The two other descriptors that move the targets and go most closely with the rule.
    fn confounders(
        &self,
        rule: &Description,
        inside: &Cover,
        scope: &Scope,
        job: &Job,
    ) -> Result<Vec<usize>> {
        /// A column that explains less of who is in the subgroup mixes both sides about alike.
        const LEAST_SHARE: f64 = 0.1;
        let movers = self.movers.iter().flatten().copied();
        let movers: Vec<usize> = movers.filter(|&column| !rule.mentions(column)).collect();
        let coded: Vec<&Coded> = movers.iter().map(|&column| scope.coded(column)).collect();
        let words = inside.words();
        let member = move |row: usize| [1.0, f64::from((words[row / 64] >> (row % 64)) as u8 & 1)];
        let mut shares = each_histogram(&coded, &scope.rows, member, job, |place, bins| {
            let ([rows, size], filled) = (total(&bins), bins.iter().filter(|bin| bin[0] > 0.0));
            let within: f64 = filled.clone().map(|[rows, size]| size * (1.0 - size / rows)).sum();
            // The adjusted R² of the membership.
            let left = within
                / (rows - filled.count() as f64)
                / (size * (rows - size) / rows / (rows - 1.0));
            (1.0 - left, movers[place])
        })?;
        shares.retain(|&(share, _)| share >= LEAST_SHARE);
        shares.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(shares.into_iter().take(2).map(|(_, column)| column).collect())
    }

    /// `rule` less the weakest term that does not stand out among the rows that meet the others.
    fn without_idle_term(
        &self,
        rule: &Description,
        held: &Held,
        scope: &Scope,
        job: &Job,
    ) -> Option<Description> {
        let (terms, inside) = (rule.terms(), scope.cover(rule));
        let doubt = |(column, tests): &(usize, Vec<Test>)| {
            let outside = scope.cover(&rule.without_column(*column)).without(&inside);
            let verdict = examine(&self.estimand, held, [&inside, &outside], scope.design, job);
            let tries = multiplicity::of_tests(scope.coded(*column), tests);
            let tries = tries + (scope.columns.len() as f64).ln();
            let doubt =
                |v: &Verdict| (v.ln_p + tries).max(v.ln_p_in_range + scope.tries_in_range());
            let (doubt, plain) = verdict.map_or((tries, 0.0), |v| (doubt(&v), v.plain.ln_tail()));
            (doubt, plain, *column)
        };
        let idle = terms.iter().filter(|_| terms.len() > 1).map(doubt).filter(|d| d.0 > ALPHA.ln());
        idle.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(.., column)| rule.without_column(column))
    }
}

/// The logarithm of the tries behind `rule`, its fitted thresholds included.
///
/// The cuts of a column are combined by the harmonic mean of their p-values, which holds however
/// they depend on each other (Wilson 2019). So a threshold costs the inverse of the share of cuts
/// that do about as well. `discount` is the part of each z² that survived the other tests.
fn tries(fitter: &Fitter, rule: &Description, sums: Sums, discount: f64) -> Result<f64> {
    let (scope, terms) = (fitter.scope, rule.terms());
    let ln_p = |sums: Sums| ln_two_sided((discount * fitter.test.squared(sums)).sqrt());
    let mut tries = multiplicity::of_columns(scope.columns.len(), terms.len());
    tries += multiplicity::of_sides(terms.len());
    let mut index = 0;
    for (column, tests) in terms {
        let (coded, mut alike) = (scope.coded(column), Vec::new());
        for _ in &tests {
            if let Some(edge) = Edge::new(fitter, rule, index)? {
                let cuts = edge.sums.get(1..edge.sums.len() - 1).unwrap_or_default();
                let same_side = cuts.iter().filter(|cut| cut[1] * sums[1] > 0.0);
                let ratios = same_side.map(|&cut| (ln_p(sums) - ln_p(cut)).min(2.0).exp());
                alike.push(ratios.sum::<f64>().max(1.0));
            }
            index += 1;
        }
        let cuts = coded.counts[..coded.counts.len() - 1].iter().filter(|&&rows| rows > 0).count();
        let cuts = (cuts as f64 - 1.0).max(1.0);
        tries += match alike[..] {
            [one] => (cuts / one / (1.0 - INTERVAL_SHARE)).ln() - multiplicity::of_values(coded),
            [a, b] => {
                (cuts * cuts / 2.0 / (a * b) / INTERVAL_SHARE).ln() - multiplicity::of_values(coded)
            }
            _ => multiplicity::of_tests(coded, &tests),
        }
        .max(0.0);
    }
    Ok(tries + scope.ln_searches)
}

/// Whether one cut stands for a gradual change: a line through the ranks fits better than the
/// step, or the change goes on beyond doubt within a side.
fn is_trend(fitter: &Fitter, rule: &Description, step: Sums) -> Result<bool> {
    /// One side in 700 has such a z by chance.
    const BEYOND_DOUBT: f64 = 3.0;
    let [condition] = rule.conditions() else { return Ok(false) };
    let rising = match condition.test {
        Test::AtLeast(_) => 1.0,
        Test::AtMost(_) => -1.0,
        _ => return Ok(false),
    };
    let bins = fitter.profile(&Description::default(), condition.column)?;
    let buckets = Buckets::new(&bins[..]);
    // The z of the slope over a run of buckets, in the direction of the step.
    let slope = |run: std::ops::Range<usize>| {
        let ([rows, _, squares, _], start) = (buckets.sums(&run), buckets.before[run.start][0]);
        let parts = run.map(|place| {
            let [size, sum, ..] = bins[buckets.codes[place]];
            let rank = buckets.before[place][0] + size / 2.0 - start - rows / 2.0;
            [rank * sum, rank * rank * size]
        });
        let [moment, spread] = total(&parts.collect::<Vec<_>>());
        rising * step[1].signum() * moment / (spread * (squares / rows).max(1.0)).sqrt()
    };
    let below = if rising > 0.0 { buckets.before[buckets.count()][0] - step[0] } else { step[0] };
    // The bucket that the threshold runs through belongs to neither side.
    let low = buckets.before.partition_point(|sums| sums[0] <= below) - 1;
    let high = buckets.before.partition_point(|sums| sums[0] < below).min(buckets.count());
    let line = slope(0..buckets.count());
    Ok((buckets.count() > 2 && line > 0.0 && line * line > fitter.test.pooled(step))
        || slope(0..low) > BEYOND_DOUBT
        || slope(high..buckets.count()) > BEYOND_DOUBT)
}
